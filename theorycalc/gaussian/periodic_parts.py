"""A formula as slowly varying factors times periodic ones, and the Fourier series of those."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import ending
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_value
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import ONE, ZERO, Expr
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed.recognition import recognise
from theorycalc.gaussian.closed.terms import to_expr
from theorycalc.gaussian.quadrature.landmarks import repeating_parts
from theorycalc.gaussian.quadrature.panels import panel_rule
from theorycalc.gaussian.quadrature.refinement import resolve

_MOST_PRODUCTS = 64  # of terms, when two sums are multiplied out
_MOST_HARMONICS = 256  # a longer series costs more to sum than a table costs to read
_INTERVAL_BITS = 128
_TILE = 1024  # nodes whose waves stay in the cache
_INAUDIBLE = 9.5  # smoothing damps this frequency to 3e-20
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
        steady = collected(steady_sum(parts[0]), expand=True)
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
    return bool(repeating_parts(expr)) and is_sum_of_periodic(expr) and has_no_pole(expr)


@lru_cache(maxsize=1024)
def oscillates(expr: Expr) -> bool:
    """Whether a wave or a staircase goes on far out, as that of sin(tanh x) does not."""
    phases = [node.args[0] for node in repeating_parts(expr)]
    if any((line := affine_parts(phase)) and line[0].op == "number" and line[0].value for phase in phases):
        return True
    return any(ending(phase, side).kind != "settles" for phase in phases for side in (1, -1))


def steady_sum(terms: Sequence[Product]) -> Expr:
    """The sum of those that have no periodic factor."""
    return tree.add(*(term.slow for term in terms if not term.frequencies))


def _is_periodic(terms: Sequence[Product]) -> bool:
    steady = collected(steady_sum(terms), expand=True)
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
    if period is None or not has_no_pole(periodic):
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
    coefficients = _harmonics(weights * values / half, frequency, x, len(orders))
    coefficients[0] /= 2
    error = _COEFFICIENT_ULPS * EPS * float(np.abs(values).max())
    # The phase of the n-th harmonic is rounded n times as coarsely.
    is_real = np.abs(coefficients) > error * (1 + orders / 4)
    first = frequency * orders[1:][is_real[1:]].min(initial=len(orders))
    if period.harmonics > _MOST_HARMONICS and math.hypot(first, _INAUDIBLE) > frequency * _MOST_HARMONICS:
        return None  # what is cut off could matter beside the first harmonic that is left
    return Series(frequency, np.where(is_real, coefficients, 0), error)


def _harmonics(masses: Array, frequency: float, x: Array, count: int) -> NDArray[np.complex128]:
    """Σ masses·exp(−i·n·frequency·x) for n < count. Each n is a multiple of about √count plus a rest."""
    run, sums = math.isqrt(count), np.zeros(count, dtype=complex)
    rates = -1j * frequency * np.concatenate([np.arange(run), np.arange(0, count, run)])[:, None]
    for start in range(0, len(x), _TILE):
        waves = np.exp(rates * x[start : start + _TILE])
        sums += (waves[run:] * masses[start : start + _TILE] @ waves[:run].T).ravel()[:count]
    return sums


def _may_be_singular(node: Expr) -> bool:
    if not node.symbols or not singularities.is_partial(node):
        return False
    from theorycalc.formula.numbers.interval_functions import values_over
    from theorycalc.formula.numbers.intervals import EVERYTHING

    with working_precision(_INTERVAL_BITS):
        return not all(values_over(guard.expr, EVERYTHING).low > 0 for guard in singularities.guards(node))


def has_no_pole(expr: Expr) -> bool:
    return not any(map(_may_be_singular, tree.nodes(expr)))


def mean_of_products(expr: Expr) -> Expr | None:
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
