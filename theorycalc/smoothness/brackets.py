"""A guaranteed bracket on mixed log₂G, for use beyond exact reach.

Measure in units of a₁, and give the block s = (s₂, s₃, …) at x = ⟨a, s⟩ the mass 2^(|s| − x). Summing over s₁,
G = 2^T Σ mass · φ(T − x) with φ(y) = (2^⌈y⌉ − 1)/2^y, which lies in [½, 2) for y > 0. G falls as any aᵢ grows, so
rounding a down and up to a grid brackets it. The masses are positive, so floats lose nothing to cancellation.
"""

import math
from itertools import pairwise

import numpy as np
from flint import arb
from numpy.typing import NDArray

from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.core.precision import working_precision
from theorycalc.formula.constants import shown
from theorycalc.formula.exact import signs
from theorycalc.formula.tree import Expr
from theorycalc.smoothness.sequences import Smoothness

MAX_TERMS = 50_000
MAX_CELLS = 2**21
_WORK = 1.5e8  # cell updates for each end of the bracket
_SHORT = 100  # below this weight, a few passes over all the cells beat a slice for each step
_MAX_SLICES = 2e6
_NEGLIGIBLE = 1e-7
_FINE = 2**20
# Under 10⁷ roundings lie on any path through the recurrence, and each power of 2 is good to 10⁻¹³.
_ROUNDING = 1e-6
_CROWDED = "T/a₁ is too large for terms that lie so close to a₁"


def mixed_bracket(a: Smoothness, T: Expr, d_max: int) -> arb:
    """A ball that holds log₂G."""
    levels = signs.ceil(T / a.first)
    kept, dropped = _kept_terms(a, d_max)
    if kept > MAX_TERMS:
        raise _beyond_reach(a, T, f"over {MAX_TERMS:,} coordinates count")
    ratios = np.array(a.on_grid(_FINE, range(2, kept + 1))[0], dtype=float) / _FINE
    reach = min(levels, _reach(ratios))
    unit = int(min(MAX_CELLS, max(_WORK / kept, 2e4)) // reach)
    if unit < 1 or np.sum(reach / ratios) > _MAX_SLICES:
        raise _beyond_reach(a, T, _CROWDED)
    unit -= unit % 60 if unit > 60 else 0
    down, up = a.on_grid(unit, range(2, kept + 1))
    budget = signs.ceil(unit * T / a.first)
    cells = min(budget, reach * unit)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        low, _ = _weighted_mass(up, unit, cells, budget)
        high, mass = _weighted_mass(down, unit, cells, budget)
        beyond = _far_mass(np.array(down, dtype=float) / unit, reach) if cells < budget else 0.0
    high += 2 * (beyond + (mass + beyond) * math.expm1(dropped))
    if not high < 1e250:
        raise _beyond_reach(a, T, _CROWDED if math.isinf(beyond) else "G exceeds 2^(T/a₁) by a factor of over 1e250")
    with working_precision(96):
        return arb(budget) / unit + arb(low * (1 - _ROUNDING)).log_base(2).union(
            arb(high * (1 + _ROUNDING)).log_base(2)
        )


def _beyond_reach(a: Smoothness, T: Expr, cause: str) -> AccuracyError:
    return AccuracyError(
        f"mixed G for {quoted(a.text)} at T = {shown(T)} is past the limit even for a bracket: {cause}. Lower T."
    )


def _kept_terms(a: Smoothness, d_max: int) -> tuple[int, float]:
    """How many coordinates matter, and a bound on the logarithm of the factor by which the others raise the mass."""
    edges = sorted({min(d_max, math.ceil(1.05**k)) for k in range(math.ceil(math.log(d_max, 1.05)) + 2)})
    ratios = a.on_grid(_FINE, [edge + 1 for edge in edges[:-1]])[0]
    dropped = 0.0
    for (start, stop), ratio in reversed(list(zip(pairwise(edges), ratios, strict=True))):
        z = 2.0 ** (1 - min(ratio, 1000 * _FINE) / _FINE)
        more = (stop - start) * z / (1 - z) if z < 1 else math.inf
        if dropped + more > (_NEGLIGIBLE if stop <= MAX_TERMS else 1e-2):
            return stop, dropped
        dropped += more
    return 1, dropped


def _chernoff(ratios: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Tilts β, the first of them 0, and log₂ Σ mass · 2^(βx) for each. The least ratio must exceed 1."""
    tilts = np.linspace(0, 0.95, 20) * (1 - 1 / ratios[0])
    return tilts, -np.log2(-np.expm1(math.log(2) * (1 - np.outer(1 - tilts, ratios)))).sum(axis=1)


def _reach(ratios: NDArray[np.float64]) -> int:
    """An x past which the mass is negligible."""
    if len(ratios) == 0:
        return 1
    if ratios[0] < 1.001:
        return 2**62
    tilts, logs = _chernoff(ratios)
    return math.ceil(float(np.min((logs[1:] - logs[0] - math.log2(_NEGLIGIBLE)) / tilts[1:])))


def _far_mass(ratios: NDArray[np.float64], reach: int) -> float:
    """A bound on the mass at x ≥ reach."""
    if len(ratios) == 0:
        return 0.0
    if ratios[0] <= 1:
        return math.inf
    tilts, logs = _chernoff(ratios)
    return float(2 * np.exp2(np.min(logs - tilts * reach)))


def _weighted_mass(weights: list[int], unit: int, cells: int, budget: int) -> tuple[float, float]:
    """Σ mass · φ and Σ mass over the first cells of the grid, where T is budget/unit."""
    mass = np.zeros(cells)
    mass[0] = 1.0
    for weight in reversed(weights):
        if weight < _SHORT:
            # 1/(1 − y) = (1 + y)(1 + y²)(1 + y⁴)⋯
            for k in range(((cells - 1) // weight).bit_length()):
                mass[weight << k :] += 2.0 ** (((unit - weight) << k) / unit) * mass[: -(weight << k)]
        elif weight < cells:
            z = 2.0 ** (1 - weight / unit)
            mass[weight] += z
            for start in range(2 * weight, cells, weight):
                block = mass[start : start + weight]
                block += z * mass[start - weight : start - weight + len(block)]
    # Only the fractional part of y matters once 2^(−y) has vanished, so whole steps come off a huge budget.
    near = budget - max(0, (budget - cells) // unit - 100) * unit
    room = near - np.arange(cells)
    phi = np.exp2((-room % unit) / unit) - np.exp2(-room / unit)
    return float(np.sum(mass * phi)), float(mass.sum())
