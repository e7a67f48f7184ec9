"""What an oscillating formula comes to far out: its limit, which may be periodic, and its local mean."""

import math
from functools import lru_cache

from theorycalc.core.errors import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import Ending, ending, magnitude, power_law
from theorycalc.formula.calculus import derivative
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import ZERO, Expr, X
from theorycalc.gaussian.disguises import only_touches_zero
from theorycalc.gaussian.periodic_parts import (
    Product,
    has_no_pole,
    is_plainly_periodic,
    is_sum_of_periodic,
    mean_of_products,
    oscillates,
    products,
    steady_sum,
)
from theorycalc.gaussian.quadrature.landmarks import repeating_parts

_HOLDING_POINTS = 16, 24, 32, 48, 64, 128, 256, 512
_INTERVAL_BITS = 128
_STILL = 1e-21  # five digits below rounding
_INNER = tree.symbol("inner")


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
    return _limit_of_products(_saturated(_with_slow_limits(_with_straight_phases(expr, side), side), side), side)


def _limit_of_products(expr: Expr, side: int) -> Expr | None:
    """The formula's terms with each slow factor at its limit; None unless all have one."""
    if (terms := products(expr)) is None:
        return None
    waves = [term for term in terms if term.frequencies]
    if not all(has_no_pole(term.periodic) for term in waves):
        return None
    steady = Product(steady_sum(terms))
    limits = [(ending(term.slow, side).limit, term.periodic) for term in (steady, *waves)]
    found = [limit * periodic for limit, periodic in limits if limit is not None]
    return tree.add(*found) if len(found) == len(limits) else None


def _with_straight_phases(expr: Expr, side: int) -> Expr:
    """The formula with each phase that approaches a line, as softplus(2x) does, replaced by that line.

    A wave's phase may keep a periodic part beside it, as x + tanh(x)·sin x does.
    """

    def straightened(node: Expr) -> Expr:
        if not node.symbols or not singularities.repeats(node) or products(node) is not None:
            return node
        phase = node.args[0]
        terms = products(phase) or ()
        swings = singularities.is_wave(node) and any(term.frequencies for term in terms)
        if (law := power_law(steady_sum(terms) if swings else phase, side)) is None or law.degree != 1:
            return node
        line = law.coefficient * side * X
        rest = _limit_of_products(phase - line, side) if swings else ending(phase - line, side).limit
        return node if rest is None else tree.call(node.op, line + rest)

    return tree.rewritten(expr, straightened)


def _with_slow_limits(expr: Expr, side: int) -> Expr:
    """The formula with each term like sigmoid(tanh(x) + sin x), whose slow parts all settle, taken at their limits."""

    def settled(node: Expr) -> Expr | None:
        if not oscillates(node):
            return ending(node, side).limit
        if singularities.repeats(node) and is_sum_of_periodic(node):
            return node
        parts = list(node.args)
        if node.op in ("add", "mul"):  # x and 1/(1 + |x|) settle only together
            slow = tuple(part for part in parts if not oscillates(part))
            parts = [tree.rebuilt(node, slow), *filter(oscillates, parts)]
        args = tuple(arg for arg in map(settled, parts) if arg is not None)
        if len(args) < len(parts) or singularities.has_jumps(node.op):
            return None
        if singularities.is_partial(node) and not (args[0].symbols and has_no_pole(Expr(node.op, args))):
            return None
        return tree.rebuilt(node, args)

    return tree.add(*(term if products(term) is not None else settled(term) or term for term in tree.terms(expr)))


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
                return (mean_of_products(shape) if _speeds_up(inner, side) else None) or expr
            low, high = (ending(shape, end).limit for end in (-1, 1))
            if low is not None and high is not None and has_no_pole(shape):
                return low if low == high else low + (high - low) * tree.call("step", swing)
    return expr


def _speeds_up(phase: Expr, side: int) -> bool:
    """Whether a phase turns ever faster: it outgrows x, or has swings that widen. Smoothing removes such a wave."""
    if singularities.may_jump(phase):  # floor(x)² outgrows x, but stands still between its steps
        return growing_swing(derivative(phase), side) is not None
    if (size := magnitude(phase, side)) and size.sign and size.size[0] > 1:
        return True
    swings = tree.add(*(term.slow * term.periodic for term in products(phase) or () if term.frequencies))
    return has_widening_swings(swings, side)


def is_growing_wave(expr: Expr, side: int) -> bool:
    """Whether it swings ever wider, through 0, and no more slowly than sin x."""
    if not ((size := magnitude(expr, side)) and size.reached and not size.sign and size.size > (0, 0)):
        return False
    phases = (magnitude(wave.args[0], side) for wave in repeating_parts(expr))
    return all(phase and phase.size >= (1, 0) for phase in phases)


def has_widening_swings(expr: Expr, side: int) -> bool:
    """Whether it is such a wave, or ends like a power of x times a periodic function that is not constant."""
    if is_growing_wave(expr, side):
        return True
    swing = growing_swing(expr, side)
    return swing is not None and bool(swing.symbols) and only_touches_zero(swing - tree.substitute(swing, {"x": 1}))


@lru_cache(maxsize=256)
def growing_swing(expr: Expr, side: int) -> Expr | None:
    """The periodic factor of the power of x by which the formula grows, if that factor vanishes only at points."""
    terms = products(expr) or ()
    if (weights := _leading_weights([term.slow for term in terms], side)) is None:
        return None
    swing = tree.add(*(weight * term.periodic for weight, term in zip(weights, terms, strict=True) if weight != ZERO))
    is_regular = has_no_pole(swing) and all(has_no_pole(term.periodic) for term in terms)
    return swing if is_regular and only_touches_zero(swing) else None


def _leading_weights(factors: list[Expr], side: int) -> list[Expr] | None:
    """The limits of the factors over the size of the largest; None unless that grows by a power of x."""
    laws = [law for factor in factors if (law := power_law(factor, side)) is not None]
    if len(laws) == len(factors):
        degree = max((law.degree for law in laws), default=0)
        return [law.coefficient if law.degree == degree else ZERO for law in laws] if degree > 0 else None
    # With a logarithm among them, one must outgrow all the others by a power.
    sizes = [size for factor in factors if (size := magnitude(factor, side)) is not None]
    top = max((size.size[0] for size in sizes), default=0)
    signs = [size.sign for size in sizes if size.size[0] == top]
    if len(sizes) < len(factors) or not 0 < top < math.inf or signs not in ([1], [-1]):
        return None
    return [tree.number(size.sign if size.size[0] == top else 0) for size in sizes]


def wave_ending(expr: Expr, side: int) -> Ending:
    """``ending``, with a short cut for waves that grow, whose expansions are slow."""
    is_plain = not repeating_parts(expr) or ((found := magnitude(expr, side)) and found.reached)
    return ending(expr, side) if is_plain or growing_swing(expr, side) is None else Ending("grows")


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
        return mean_of_products(expr)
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

    return mean_of_products(straightened(expr, summand=True))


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
    return mean_of_products(node) or tree.rebuilt(node, tuple(map(_with_inner_means, node.args)))
