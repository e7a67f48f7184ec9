"""The sharpest constant: by what factor one side of an inequality can be scaled."""

import math
from collections.abc import Callable

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.search.problem import Case, Readings
from verification.claims.search.space import Space

_HUGE = 1e9


class Scaling:
    """Follows the ratio of the other side to the bound, which is the ``left`` or the ``right`` side."""

    def __init__(self, relation: str, side: str, first: Readings) -> None:
        self._side = side
        self._upper = relation.startswith("<") == (side == "right")
        self._sign = 1 if (getattr(first, side)[first.usable] > 0).any() else -1
        self._direction = self._sign if self._upper else -self._sign

    def _sides(self, readings: Readings) -> tuple[Array, Array]:
        return (readings.left, readings.right) if self._side == "right" else (readings.right, readings.left)

    def score(self, readings: Readings) -> Array:
        """Lowest where the ratio is most extreme even after allowing for its error."""
        other, bound = self._sides(readings)
        ratio = other / bound
        error = readings.error * (1 + np.abs(ratio)) / np.abs(bound)
        known = readings.usable & (self._sign * bound > 1e-290) & np.isfinite(error)
        known &= error <= 1e-3 * (1 + np.abs(ratio))
        return np.where(known, error - self._direction * ratio, np.inf)

    def factor(self, readings: Readings, space: Space, examine: Callable[[Array], Case]) -> float | None:
        """The extreme ratio, if the bound times it holds in every case read; infinite if the ratio seems unbounded.

        It seems so if it still grows among the remote cases, as a logarithm does, or is huge and has not settled.
        """
        scores = self.score(readings)
        order = np.argsort(scores, kind="stable")[: np.isfinite(scores).sum()]
        # The most extreme readings may be rounding noise that their error did not show.
        for rank in [rank for rank in (0, 1, 4, 16, 64, 256, 1024) if rank < len(order)]:
            case = examine(readings.points[order[rank]])
            exact = Readings.of(readings.points[order[[rank]]], [case])
            if case.status == "unresolved" or np.isclose(self.score(exact)[0], scores[order[rank]], rtol=1e-3):
                order = order[rank:]
                break
        else:
            return None
        other, bound = self._sides(readings)
        best, factor = scores[order[0]], float(other[order[0]] / bound[order[0]]) + 0.0
        nearer = scores[order][~space.remote(readings.points[order])].min(initial=math.inf)
        unsettled = space.members(len(scores)) is None and scores[order[:6][-1]] - best > 0.1 * abs(best)
        if (abs(factor) > _HUGE and unsettled) or (nearer < math.inf and nearer - best > 0.1 * abs(nearer)):
            return math.copysign(math.inf, factor) if best < 0 else None
        excess = (other - factor * bound) * (1 if self._upper else -1)
        allowance = 1e-6 * np.abs(other) + (1 + abs(factor)) * (readings.error + 1e-280)
        broken = readings.usable & np.isinf(scores) & (excess > allowance)
        return None if factor < 1 / _HUGE or broken.any() else factor
