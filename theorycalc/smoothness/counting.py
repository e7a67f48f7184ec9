"""G(T, γ) for the two kinds of Definition 2: exact where a method reaches, and otherwise enclosed."""

from dataclasses import dataclass

import numpy as np
from flint import arb, fmpz
from numpy.typing import NDArray

from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.core.precision import working_precision
from theorycalc.formula.constants import shown
from theorycalc.formula.exact import signs
from theorycalc.formula.tree import Expr
from theorycalc.smoothness import brackets, lattice, meet_in_middle
from theorycalc.smoothness.sequences import Smoothness

MAX_BITS = 2**24
MAX_RUNS = 30_000
MAX_OPERATIONS = 8e8  # as ``lattice`` counts them; past this, G is bracketed
_FEW_OPERATIONS = 5e6  # below this, planning a meeting would take about as long as the lattice itself
_MAX_UNIT = 10**7


@dataclass(frozen=True)
class Count:
    """G, or None and a ball that holds log₂G."""

    G: int | None
    enclosure: arb | None = None


def anisotropic(a: Smoothness, T: Expr, d_max: int) -> Count:
    """∏ (2^⌈T/aᵢ⌉ − 1), taken over runs of coordinates that share a factor."""
    if d_max > MAX_RUNS and signs.sign(a.term(MAX_RUNS) * MAX_RUNS - T) < 0:
        raise AccuracyError(
            f"anisotropic G for {quoted(a.text)} at T = {shown(T)} is past the limit: T must be at most "
            f"{MAX_RUNS:,} times term {MAX_RUNS:,} of the sequence. Lower T."
        )
    runs, done = [], 0
    while done < d_max:
        levels = signs.ceil(T / a.term(done + 1))
        stop = a.count_below(T / (levels - 1), known=done + 1)
        runs.append((levels, stop - done))
        done = stop
    if sum(levels * size for levels, size in runs) > MAX_BITS:
        with working_precision(128):
            logs = [size * (levels + (1 - arb(2) ** -levels).log_base(2)) for levels, size in runs]
            return Count(None, sum(logs, arb(0)))
    factors = [fmpz((1 << levels) - 1) ** size for levels, size in runs] or [fmpz(1)]
    while len(factors) > 1:
        factors = [x * y for x, y in zip(factors[::2], [*factors[1::2], fmpz(1)], strict=False)]
    return Count(int(factors[0]))


class MixedCounter:
    """Counts mixed G for one sequence. After one T, a lattice answers every smaller T at no further cost."""

    def __init__(self, a: Smoothness) -> None:
        self._a = a
        self._solved: tuple[Expr, int, NDArray[np.object_]] | None = None

    def __call__(self, T: Expr, d_max: int) -> Count:
        a = self._a
        if self._solved and signs.sign(T - self._solved[0]) <= 0:
            return Count(self._solved[2][signs.ceil(self._solved[1] * T / a.first) - 1])
        levels = signs.ceil(T / a.first)
        if d_max <= 1 and levels <= MAX_BITS:
            return Count((1 << levels) - 1)
        # A coordinate with aᵢ ≥ T − a₁ can only stand alone, with sᵢ = 1.
        shared = max(1, a.count_below(T - a.first))
        alone = 2 * (d_max - shared)
        fits = shared <= meet_in_middle.MAX_TERMS and levels**2 < 14 * lattice.MAX_BYTES
        weights = a.integer_ratios(d_max if d_max < 2 * shared else shared, _MAX_UNIT // levels) if fits else None
        length = signs.ceil(weights[0] * T / a.first) if weights else 0
        cost = lattice.operations(weights, length) if weights else np.inf
        may_meet = cost > _FEW_OPERATIONS and not _whole(weights)
        plan = meet_in_middle.plan(a, T, shared, min(cost, MAX_OPERATIONS)) if may_meet else None
        if plan and (total := meet_in_middle.count(a, T, plan)) is not None:
            return Count(total + alone)
        if weights and cost <= MAX_OPERATIONS:
            running = lattice.coefficients(weights, length)
            np.cumsum(running, out=running)
            if len(weights) == d_max:
                self._solved = T, weights[0], running
            return Count(running[-1] + 2 * (d_max - len(weights)))
        return Count(None, brackets.mixed_bracket(a, T, d_max))


def _whole(weights: list[int] | None) -> bool:
    """Whether every term is a multiple of a₁, which leaves nothing for the two halves of a meeting."""
    return weights is not None and weights[0] == 1
