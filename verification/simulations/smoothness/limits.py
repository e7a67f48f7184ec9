"""The exponent that least squares on the kept functions tends to. Nothing here uses the calculator's constants."""

import math
from dataclasses import dataclass

from theorycalc.core.precision import working_precision
from theorycalc.smoothness.sequences import Smoothness

# The terms of Σ 1/aᵢ are taken one by one up to here, and then in runs, each this share of the index long.
_SINGLE_TERMS = 256
_RUN = 0.1
_LAST_INDEX = 2**60
# The terms after index i are taken to add up to at most this many times i/aᵢ. For i·log²i it is log i, which is 42.
_TAIL = 100
# A tail below this share of the sum changes no exponent by as much as a simulation could see.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Limits:
    """With T = factor·log₂n, the squared bias falls as n^(−2(1 − vα)·factor), and the variance as n^(α·factor − 1).

    ``alphas`` are the ends of a bracket on α, and each method answers for both.
    """

    v: float
    alphas: tuple[float, float]

    def exponents(self, factor: float) -> list[float]:
        """The exponent of the risk, which is that of its slower part."""
        return [min(2 * (1 - self.v * alpha) * factor, 1 - alpha * factor) for alpha in self.alphas]

    def best_factors(self) -> list[float]:
        """The factor at which both parts fall alike, from the lesser to the greater."""
        return sorted(1 / (2 * (1 - self.v * alpha) + alpha) for alpha in self.alphas)


def limits(kind: str, a: Smoothness, p: float) -> Limits:
    """v and α from their definitions."""
    first = 1 / a.floats(1)[0]
    return Limits(max(0.0, 1 / p - 0.5), (first, first) if kind == "mixed" else _reciprocal_sum(a))


def _reciprocal_sum(a: Smoothness) -> tuple[float, float]:
    """A bracket on Σ 1/aᵢ. The terms never rise, so each one in a run lies between those at its two ends."""
    if a.length:
        total = math.fsum(1 / term for term in a.floats(a.length))
        return total, total
    low = high = last = 0.0
    i = 0
    with working_precision(128):
        while i < _LAST_INDEX and (not i or _TAIL * i * last > _NEGLIGIBLE * low):
            run = 1 if i < _SINGLE_TERMS else int(_RUN * i)
            term = float(1 / a.ball(i + run))
            low, high, last, i = low + run * term, high + (run - 1) * last + term, term, i + run
    return low, high + _TAIL * i * last
