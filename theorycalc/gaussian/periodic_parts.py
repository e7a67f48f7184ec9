"""A formula as slowly varying factors times periodic ones, and the Fourier series of those."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.errors import InputError
from theorycalc.core.floats import EPS
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import Ending, ending, magnitude, power_law
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import ONE, ZERO, Expr, X
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed.recognition import recognise
from theorycalc.gaussian.closed.terms import to_expr
from theorycalc.gaussian.quadrature.landmarks import repeating_parts
from theorycalc.gaussian.quadrature.panels import panel_rule
from theorycalc.gaussian.quadrature.refinement import resolve

_MOST_PRODUCTS = 64  # of terms, when two sums are multiplied out
_MOST_HARMONICS = 256  # a longer series costs more to sum than a table costs to read
_INTERVAL_BITS = 128
_HOLDING_POINTS = 16, 24, 32, 48, 64, 128, 256, 512
_STILL = 1e-21  # five digits below rounding
_INAUDIBLE = 9.5  # smoothing damps this frequency to 3e-20
_INNER = tree.symbol("inner")
_ANY_PLACE = Fraction(37, 101)  # an analytic function that is not 0 here vanishes only at points
_COEFFICIENT_ULPS = 8  # the rounding of a coefficient, in units of EPS times the function's size


class Product(NamedTuple):
    """``slow`` does not oscillate. ``periodic`` is made of parts that have the angular ``frequencies``."""

    slow: Expr
    periodic: Expr = ONE
    frequencies: frozenset[Expr] = frozenset()


class Period(NamedTuple):
    """Its angular frequency, and how many harmonics of that smoothing may leave any weight."""

    frequency: Expr
    harmonics: int


class Series(NamedTuple):
    """The real part of Σ coefficients[n]·exp(i·n·frequency·x), as far as smoothing leaves it any weight.

    Each coefficient is right to ``error``, and one that is lost in that error is 0.
    """

    frequency: float
    coefficients: NDArray[np.complex128]
    error: float


@lru_cache(maxsize=1024)
def products(expr: Expr) -> tuple[Product, ...] | None:
    """Terms that add up to the formula; None if it has no such form, as tanh(x·sin x) and sin(x²) have none."""
    if not oscillates(expr):
        return (Product(expr),)
    parts = [terms for terms in map(products, expr.args) if terms is not None]
    if len(parts) < len(expr.args):
        return None
    if singularities.repeats(expr):
        # The argument must be a line, but for terms that are periodic themselves.
        steady = collected(tree.add(*(term.slow for term in parts[0] if not term.frequencies)), expand=True)
        if (line := affine_parts(steady)) is None or any(term.slow.symbols for term in parts[0] if term.frequencies):
            return None
        rate = line[0] if singularities.is_wave(expr) else 2 * tree.PI * line[0]
        rates = frozenset([rate] if steady.symbols else []).union(*(term.frequencies for term in parts[0]))
        if not rates:
            return None
        if singularities.is_wave(expr):
            return (Product(ONE, expr, rates),)
        return Product(steady), Product(ONE, expr - steady, rates)
    if expr.op not in ("add", "mul") and all(map(_is_periodic, parts)):
        return (Product(ONE, expr, frozenset().union(*(term.frequencies for terms in parts for term in terms))),)
    return combined(expr, parts)


def combined(expr: Expr, parts: list[tuple[Product, ...]]) -> tuple[Product, ...] | None:
    """The terms of a sum, a product or a whole power, from those of its arguments; None for any other node."""
    if expr.op == "add":
        return tuple(term for terms in parts for term in terms)
    count = singularities.whole_exponent(expr) or 0
    factors = parts if expr.op == "mul" else parts[:1] * min(count, _MOST_PRODUCTS)
    if not factors or count > _MOST_PRODUCTS or math.prod(map(len, factors)) > _MOST_PRODUCTS:
        return None
    return reduce(_multiplied, factors)


@lru_cache(maxsize=256)
def is_sum_of_periodic(expr: Expr) -> bool:
    return (terms := products(expr)) is not None and _is_periodic(terms)


def is_plainly_periodic(expr: Expr) -> bool:
    """Whether the formula has waves or staircases, and is a sum of periodic functions with no pole."""
    return bool(repeating_parts(expr)) and is_sum_of_periodic(expr) and _has_no_pole(expr)


@lru_cache(maxsize=1024)
def oscillates(expr: Expr) -> bool:
    """Whether a wave or a staircase goes on far out, as that of sin(tanh x) does not."""
    phases = [node.args[0] for node in repeating_parts(expr)]
    if any((line := affine_parts(phase)) and line[0].op == "number" and line[0].value for phase in phases):
        return True
    return any(ending(phase, side).kind != "settles" for phase in phases for side in (1, -1))


def _is_periodic(terms: Sequence[Product]) -> bool:
    steady = collected(tree.add(*(term.slow for term in terms if not term.frequencies)), expand=True)
    return not steady.symbols and not any(term.slow.symbols for term in terms if term.frequencies)


def _multiplied(left: Sequence[Product], right: Sequence[Product]) -> tuple[Product, ...]:
    return tuple(
        Product(a.slow * b.slow, a.periodic * b.periodic, a.frequencies | b.frequencies) for a in left for b in right
    )


def common_period(frequencies: frozenset[Expr]) -> Period | None:
    """That of parts with these angular frequencies; None unless their ratios are plainly rational."""
    first, *others = sorted(frequencies, key=repr)
    if not 0 < abs(constant_value(first)) < math.inf:
        return None
    ratios = [collected(other / first) for other in others]
    if any(ratio.op != "number" for ratio in ratios):
        return None
    multiples = [Fraction(1), *(abs(ratio.value) for ratio in ratios)]
    unit = Fraction(math.gcd(*(m.numerator for m in multiples)), math.lcm(*(m.denominator for m in multiples)))
    frequency = unit * first if constant_value(first) > 0 else -unit * first
    # The first harmonics can vanish by a symmetry, as those of sin²x and of |sin x| + |cos x| do.
    count = _INAUDIBLE / max(constant_value(frequency), EPS) + 8 * min(int(max(multiples) / unit), _MOST_HARMONICS)
    return Period(frequency, math.ceil(count))


@lru_cache(maxsize=256)
def series(periodic: Expr, frequencies: frozenset[Expr]) -> Series | None:
    """The Fourier series; None if the parts have no short common period, or the formula may have poles."""
    period = common_period(frequencies)
    if period is None or not _has_no_pole(periodic):
        return None
    frequency = constant_value(period.frequency)
    if period.harmonics > _MOST_HARMONICS and frequency * _MOST_HARMONICS < _INAUDIBLE:
        return None
    half, orders = math.pi / frequency, np.arange(min(period.harmonics, _MOST_HARMONICS) + 1)
    mesh = resolve(Activation(repr(periodic), periodic), -half, half)
    x, weights = panel_rule(np.union1d(mesh.edges, np.linspace(-half, half, len(orders))))
    values = mesh.function(x)
    if not np.isfinite(values).all():
        return None
    masses = weights * values / half
    coefficients = np.array([masses @ np.exp(-1j * n * frequency * x) for n in orders])
    coefficients[0] /= 2
    error = _COEFFICIENT_ULPS * EPS * float(np.abs(values).max())
    # The phase of the n-th harmonic is rounded n times as coarsely.
    is_real = np.abs(coefficients) > error * (1 + orders / 4)
    first = frequency * orders[1:][is_real[1:]].min(initial=len(orders))
    if period.harmonics > _MOST_HARMONICS and math.hypot(first, _INAUDIBLE) > frequency * _MOST_HARMONICS:
        return None  # what is cut off could matter beside the first harmonic that is left
    return Series(frequency, np.where(is_real, coefficients, 0), error)


def _may_be_singular(node: Expr) -> bool:
    if not node.symbols or not singularities.is_partial(node):
        return False
    from theorycalc.formula.numbers.interval_functions import values_over
    from theorycalc.formula.numbers.intervals import EVERYTHING

    with working_precision(_INTERVAL_BITS):
        return not all(values_over(guard.expr, EVERYTHING).low > 0 for guard in singularities.guards(node))


def may_die_away(expr: Expr) -> bool:
    """Whether the formula has an oscillating term that is not known to go on swinging."""
    return any(map(_may_die_away, tree.terms(expr)))


def _may_die_away(term: Expr) -> bool:
    if not oscillates(term):
        return False
    sizes = (magnitude(term, side) for side in (1, -1))
    return not any(found and found.reached and not found.sign and found.size[0] > -math.inf for found in sizes)


def without_dead_waves(expr: Expr, size: float) -> Expr:
    """The formula with each oscillating term held still from where it is constant to far below a rounding of ``size``.

    Such a term, as tanh(x + sin x) or exp(−x²)·sin x, then needs no panels far out.
    """
    from flint import arb

    from theorycalc.formula.asymptotics.envelopes import tail

    def held(term: Expr) -> Expr:
        def is_still(start: int) -> bool:
            spans = (tail(term, side, arb(start)).span for side in (1, -1))
            return all(span.high - span.low <= _STILL * size for span in spans)

        if not _may_die_away(term) or not is_still(_HOLDING_POINTS[-1]):
            return term
        start = next(filter(is_still, _HOLDING_POINTS))
        return tree.substitute(term, {"x": tree.call("max", -start, tree.call("min", X, start))})

    with working_precision(_INTERVAL_BITS):
        return tree.add(*map(held, tree.terms(expr)))


def periodic_limit(expr: Expr, side: int) -> Expr | None:
    """The sum of periodic functions that the formula approaches as x → side·∞; None if none is found.

    It may differ from that sum on stretches that shrink, or by waves that speed up: smoothing sees neither.
    """
    if (terms := products(_saturated(_with_slow_limits(_with_straight_phases(expr, side), side), side))) is None:
        return None
    waves = [term for term in terms if term.frequencies]
    if not all(_has_no_pole(term.periodic) for term in waves):
        return None
    steady = Product(tree.add(*(term.slow for term in terms if not term.frequencies)))
    limits = [(ending(term.slow, side).limit, term.periodic) for term in (steady, *waves)]
    found = [limit * periodic for limit, periodic in limits if limit is not None]
    return tree.add(*found) if len(found) == len(limits) else None


def _with_straight_phases(expr: Expr, side: int) -> Expr:
    """The formula with each phase that approaches a line, as softplus(2x) does, replaced by that line."""

    def straightened(node: Expr) -> Expr:
        repeats = node.symbols and singularities.repeats(node)
        if not repeats or affine_parts(phase := node.args[0]) or not (law := power_law(phase, side)):
            return node
        line = law.coefficient * side * X
        offset = ending(phase - line, side).limit if law.degree == 1 else None
        return node if offset is None else tree.call(node.op, line + offset)

    return tree.rewritten(expr, straightened)


def _with_slow_limits(expr: Expr, side: int) -> Expr:
    """The formula with each term like sigmoid(tanh(x) + sin x), whose slow parts all settle, taken at their limits."""

    def settled(node: Expr) -> Expr | None:
        if not oscillates(node):
            return ending(node, side).limit
        if singularities.repeats(node) and is_sum_of_periodic(node):
            return node
        args = [arg for arg in map(settled, node.args) if arg is not None]
        is_continuous = not singularities.has_jumps(node.op) and not singularities.is_partial(node)
        return tree.rebuilt(node, tuple(args)) if is_continuous and len(args) == len(node.args) else None

    terms = tree.terms(expr)
    return tree.add(*(term if products(term) is not None else settled(term) or term for term in terms))


def _saturated(expr: Expr, side: int) -> Expr:
    """The formula with each term that saturates on a growing wave replaced by its limit.

    So tanh(x·cos x) becomes a square wave, and exp(−(x·cos x)²) becomes 0. A periodic function of such a wave, as
    cos(x·cos x), swings ever faster about its mean, and becomes that.
    """
    if products(expr) is not None:
        return expr
    if expr.op == "add" or (expr.op == "mul" and sum(bool(arg.symbols) for arg in expr.args) == 1):
        return tree.rebuilt(expr, tuple(_saturated(arg, side) for arg in expr.args))
    if (limit := ending(expr, side).limit) is not None:
        return limit
    for inner in reversed(tree.nodes(expr)):
        outer = tree.replaced(expr, inner, _INNER)
        if outer.symbols == _INNER.symbols and (swing := growing_swing(inner, side)) is not None:
            shape = tree.replaced(outer, _INNER, X)
            if is_plainly_periodic(shape):
                # A phase that grows steadily, and no faster than x, makes a wave that smoothing does not remove.
                speeds_up = swing.symbols or ((size := magnitude(inner, side)) and size.sign and size.size[0] > 1)
                return (_mean_of_products(shape) if speeds_up else None) or expr
            low, high = (ending(shape, end).limit for end in (-1, 1))
            if low is not None and high is not None and _has_no_pole(shape):
                return low if low == high else low + (high - low) * tree.call("step", swing)
    return expr


@lru_cache(maxsize=256)
def growing_swing(expr: Expr, side: int) -> Expr | None:
    """The periodic factor of the power of x by which the formula grows, if that factor vanishes only at points."""
    terms = products(expr) or ()
    laws = [law for term in terms if (law := power_law(term.slow, side)) is not None]
    if len(laws) < len(terms) or (degree := max((law.degree for law in laws), default=0)) <= 0:
        return None
    swing = tree.add(
        *(law.coefficient * t.periodic for law, t in zip(laws, terms, strict=True) if law.degree == degree)
    )
    if any(singularities.has_kinks(node.op) for node in tree.nodes(swing)):
        return None
    is_regular = _has_no_pole(swing) and all(_has_no_pole(term.periodic) for term in terms)
    return swing if is_regular and constant_sign(tree.substitute(swing, {"x": _ANY_PLACE})) else None


def wave_ending(expr: Expr, side: int) -> Ending:
    """``ending``, with a short cut for waves that grow, whose expansions are slow."""
    is_plain = not repeating_parts(expr) or ((found := magnitude(expr, side)) and found.reached)
    return ending(expr, side) if is_plain or growing_swing(expr, side) is None else Ending("grows")


def _has_no_pole(expr: Expr) -> bool:
    return not any(map(_may_be_singular, tree.nodes(expr)))


@lru_cache(maxsize=64)
def local_mean(expr: Expr) -> Expr | None:
    """Far out, the formula's average over its oscillations, as a formula that has none; None if none is found."""
    try:
        left, right = (_averaged(expr, side) for side in (-1, 1))
    except InputError:  # a mean of 0 has come to stand in a denominator
        return None
    if left is None or right is None:
        return None
    return left if left == right else tree.call("step", -X) * left + tree.call("step", X) * right


def _averaged(expr: Expr, side: int) -> Expr | None:
    """A wave of an argument that grows is averaged as if that argument were a line, unless its term has another."""
    if products(expr) is not None:
        return _mean_of_products(expr)
    if expr.op == "add":
        parts = [part for term in expr.args if (part := _averaged(term, side)) is not None]
        if len(parts) == len(expr.args):
            return collected(tree.add(*parts))
    is_alone = len({node.args[0] for node in repeating_parts(expr)}) == 1
    expr = expr if is_alone else _with_straight_phases(expr, side)

    def straightened(node: Expr, *, summand: bool) -> Expr:
        if products(node) is not None:
            return node
        u, repeats = node.args[0], singularities.repeats(node)
        if repeats and is_alone and (law := power_law(u, side)) is not None and law.degree > 0 and not oscillates(u):
            line = law.coefficient * side * X
            return tree.call(node.op, line) + (u - line if singularities.is_staircase(node) else ZERO)
        if (limit := ending(node, side).limit) is None:
            if _straightens(node, side) and not oscillates(steady := _with_inner_means(node)):
                return steady
            summands = summand and node.op == "add"
            return tree.rebuilt(node, tuple(straightened(arg, summand=summands) for arg in node.args))
        # With the means of its inner parts, a node also shows how its limit is approached, if it keeps that limit.
        steady = _with_inner_means(node)
        if not oscillates(steady) and ending(steady, side).limit == limit:
            return steady
        return limit if summand or limit != ZERO else node  # a factor that vanishes may stand beside one that grows

    return _mean_of_products(straightened(expr, summand=True))


def _straightens(node: Expr, side: int) -> bool:
    """Whether the node is a function that is straight, to rounding, across the far swings of its argument.

    So it is where that argument runs off to one side, and the function grows no faster, as in softplus(x + sin x).
    """
    if len(node.args) > 1 or repeating_parts(node)[-1] == node:
        return False
    inner, outer = magnitude(node.args[0], side), magnitude(node, side)
    return bool(inner and outer and inner.sign and (0, 0) < inner.size >= outer.size)


def _with_inner_means(node: Expr) -> Expr:
    if not oscillates(node):
        return node
    return _mean_of_products(node) or tree.rebuilt(node, tuple(map(_with_inner_means, node.args)))


def _mean_of_products(expr: Expr) -> Expr | None:
    return None if (terms := products(expr)) is None else mean_of(terms)


def mean_of(terms: Sequence[Product]) -> Expr | None:
    """The sum of the terms, with each periodic factor replaced by its mean; None if one is not found."""
    means = [mean for mean in map(_mean, terms) if mean is not None]
    if len(means) < len(terms):
        return None
    return collected(tree.add(*(mean * term.slow for mean, term in zip(means, terms, strict=True) if mean != ZERO)))


def _mean(term: Product) -> Expr | None:
    if (form := recognise(term.periodic)) is not None:
        return to_expr({shape: p for shape, p in form.items() if not shape.wave})
    if (found := series(term.periodic, term.frequencies)) is not None:
        return tree.number(Fraction(found.coefficients[0].real))
    # Factors whose periods have no common multiple, as those of a staircase and of a sine, are independent.
    groups: dict[bool, list[Product]] = {True: [], False: []}
    for factor in term.periodic.args if term.periodic.op == "mul" else ():
        rates = frozenset().union(*(part.frequencies for part in products(factor) or ()))
        if factor.symbols and not rates:
            return None
        rational = all(collected(rate).op == "number" for rate in rates)
        if not rational and any(collected(rate / tree.PI).op != "number" for rate in rates):
            return None
        groups[rational].append(Product(ONE, factor, rates))
    if not all(any(part.frequencies for part in group) for group in groups.values()):
        return None
    first, second = (
        _mean(Product(ONE, tree.mul(*(p.periodic for p in group)), frozenset().union(*(p.frequencies for p in group))))
        for group in groups.values()
    )
    return ZERO if ZERO in (first, second) else first and second and first * second
