"""The sum in Theorem 6 for θ > 2: Σ 2^(r(γ′(s) − γ(s))) over γ′(s) ≥ T, with r = 2θ/(θ − 2).

Written as a full product less its first terms, the sum cancels heavily. Here only positive terms are added, and in
logarithms.
"""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.errors import AccuracyError, InputError, quoted
from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.scales import Scale, compare
from theorycalc.formula.constants import constant_value
from theorycalc.formula.exact import signs
from theorycalc.formula.tree import ONE, Expr
from theorycalc.smoothness import constants
from theorycalc.smoothness.sequences import Smoothness

MAX_TERMS = 20_000
MAX_STEPS = 300_000
_WORK = 2e7
_MAX_CELLS = 2**20
_LN2 = math.log(2)
_BLOCK_GROWTH = 1.2577468869443696  # Σ log(1 + 1/k)/k: for a = i, log #{s : max aᵢsᵢ ≤ t} ~ this times t


def gaps(a: Smoothness, prime: Smoothness) -> Smoothness:
    """The sequence aᵢ − a′ᵢ."""
    if a.formula is not None and prime.formula is not None:
        return Smoothness(a.text, formula=a.formula - prime.formula)
    if a.length != prime.length:
        raise InputError(
            f"a_prime {quoted(prime.text)} must match {quoted(a.text)}: give two formulas, or two lists of one length."
        )
    return Smoothness(a.text, terms=tuple(x - y for x, y in zip(a.terms, prime.terms, strict=True)))


def first_excess(gap: Smoothness) -> str | None:
    """Where a′ᵢ < aᵢ fails, if the first terms or the leading term show that it does."""
    for i, value in enumerate(gap.floats(gap.length or 12), 1):
        if value <= 0:
            return f"at i = {i}"
    if gap.formula is None:
        return None
    from theorycalc.formula.numbers.arrays import array_function

    values = array_function(gap.formula, ("i",))(np.arange(1.0, 5 * MAX_TERMS))
    for i in np.flatnonzero(values <= 0)[:20].tolist():
        if signs.sign(gap.term(i + 1)) <= 0:
            return f"at i = {i + 1}"
    return "for large i" if gap.lead and gap.lead.sign < 0 else None


def log_tail(kind: str, a: Smoothness, prime: Smoothness, gap: Smoothness, T: Expr, r: Fraction) -> tuple[float, float]:
    """The logarithm of the sum, which is +∞ if it diverges, and how much too high that may be."""
    d_max = prime.count_below(T)
    if d_max > MAX_TERMS:
        raise AccuracyError(f"for θ > 2, d_max may be at most {MAX_TERMS:,}, but it is {d_max:,}. Lower T.")
    scaled = gap.mapped(lambda term: r * term)
    with constants.float_precision():
        later = constants.log_product(scaled, d_max + 1, constants.FLOAT_BITS)
    # The blocks with one sᵢ = 1 are common to both kinds, so this divergence is too.
    if not later.is_finite():
        return math.inf, 0.0
    if kind == "anisotropic":
        return _anisotropic(a, prime, T, float(r) * _LN2), 0.0
    costs = _LN2 * np.array(scaled.floats(d_max))
    levels = signs.ceil(T / prime.first)
    room = int(min(_MAX_CELLS, _WORK / max(d_max, 1)) // levels)
    if room < 1:
        raise AccuracyError(f"for θ > 2, T/a′₁ may be at most {_MAX_CELLS:,}, and d_max times it {_WORK:.0e}. Lower T.")
    exact = prime.integer_ratios(d_max, room)
    if exact is None:
        unit = room - room % 60 if room > 60 else room
        grids = prime.on_grid(unit, range(1, d_max + 1))
    else:
        unit, grids = exact[0] if exact else 1, (exact, exact)
    cells = signs.ceil(unit * T / prime.first)
    with constants.float_precision():
        log_later = float(later.expm1().log()) if later > 0 else -math.inf
    low = _mixed(grids[0], costs, cells, float(later), log_later)
    high = low if grids[0] == grids[1] else _mixed(grids[1], costs, cells, float(later), log_later)
    return high, max(high - low, 0.0)


def _log_sum(values: Array) -> float:
    top = float(np.max(values, initial=-math.inf))
    return top + math.log(np.sum(np.exp(values - top))) if math.isfinite(top) else top


def _mixed(weights: list[int], costs: NDArray[np.float64], cells: int, later: float, log_later: float) -> float:
    """Add the coordinates one by one, keeping the mass below T by position and the mass at or past T as one number."""
    below = np.full(cells, -np.inf)
    below[0], past = 0.0, -math.inf
    with np.errstate(under="ignore"):
        for weight, cost in zip(weights, costs, strict=True):
            rows = -(-cells // weight)
            table = np.pad(below, (0, rows * weight - cells), constant_values=-np.inf).reshape(rows, weight)
            steps = cost * np.arange(rows)[:, None]
            below = (np.logaddexp.accumulate(table + steps, axis=0) - steps).ravel()[:cells]
            past = np.logaddexp(past, _log_sum(below[-weight:]) - cost) - math.log(-math.expm1(-cost))
        return float(np.logaddexp(past + later, _log_sum(below) + log_later))


def _anisotropic(a: Smoothness, prime: Smoothness, T: Expr, decay: float) -> float:
    if a.lead is not None and a.lead.coefficient is not None:
        against_linear = compare(a.lead.scale, Scale.iterated_log(0))
        slope = constant_value(a.lead.coefficient)
        kept = (
            constant_value(prime.lead.coefficient or ONE)
            if prime.lead and compare(prime.lead.scale, a.lead.scale) == 0
            else 0
        )
        if against_linear < 0 or (against_linear == 0 and decay * (slope - kept) < _BLOCK_GROWTH):
            return math.inf
    horizon = 2 * constant_value(T * a.first / prime.first) + 4 * a.floats(1)[0] + 32 / decay
    while True:
        levels, terms = _steps(a, prime, T, horizon, decay)
        with np.errstate(under="ignore"):
            total = _log_sum(terms)
            if _log_sum(terms[levels > horizon / 2]) < total - 36:
                return total
        horizon *= 2


def _steps(a: Smoothness, prime: Smoothness, T: Expr, horizon: float, decay: float) -> tuple[Array, Array]:
    """Each value k·aᵢ of γ up to the horizon, and the logarithm of the sum over the blocks that this step admits."""
    refusal = AccuracyError(
        f"the sum for θ > 2 has not converged by γ = {horizon:.3g}, within the limit on its work. It may diverge; "
        "choose a smaller a_prime."
    )
    count = a.count_below(tree.number(Fraction(horizon)))
    if count > MAX_STEPS:
        raise refusal
    values, primes = np.array(a.floats(count)), np.array(prime.floats(count))
    if np.sum(horizon / values) > MAX_STEPS:
        raise refusal
    heights = (horizon // values).astype(int)
    owner = np.repeat(np.arange(count), heights)
    k = np.arange(len(owner)) - np.repeat(np.cumsum(heights) - heights, heights) + 1
    first_counted = np.ones(count)
    for i in range(min(count, prime.count_below(T))):
        first_counted[i] = signs.ceil(T / prime.term(i + 1))
    # Sorted by γ′, the admitted steps up to a place multiply to the number of blocks whose γ′ is at most that.
    order = np.lexsort((k * primes[owner], k >= first_counted[owner]))
    owner, k = owner[order], k[order]
    levels, worth = k * values[owner], np.where(k >= first_counted[owner], decay * k * primes[owner], -np.inf)
    growth, entering = np.zeros(len(k)), np.full(len(k), -np.inf)
    terms, whole, top, work = np.empty(len(k)), 0.0, 0, 0
    for step in np.argsort(levels, kind="stable").tolist():
        blocks, height = whole - math.log(k[step]), int(k[step])
        terms[step] = blocks + worth[step]
        if step < top:
            work += top - step + 1000
            if work > 10 * _WORK:
                raise refusal
            running = np.cumsum(growth[step : top + 1])
            with np.errstate(under="ignore"):
                above = _log_sum(running + entering[step : top + 1])
            terms[step] = blocks - running[-1] + np.logaddexp(worth[step], above)
        growth[step], entering[step] = math.log1p(1 / height), worth[step] - math.log1p(height)
        whole, top = whole + growth[step], max(top, step)
    return levels, terms - decay * levels
