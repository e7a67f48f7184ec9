"""The loss of a student's local mean, which says where the loss of the oscillating student itself can be low."""

import math

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.onestep.tau import tolerances as tol


class AveragedLoss:
    """``changes`` holds L − E target² at −κ and +κ, for increasing ``kappas`` that cover all that could matter."""

    def __init__(self, kappas: Array, changes: Array) -> None:
        self._kappas, self._changes = kappas, changes

    @property
    def best(self) -> tuple[float, float]:
        """The |κ| of the lowest value, and that value."""
        least = self._changes.min(axis=0)
        return float(self._kappas[np.argmin(least)]), float(least.min())

    def at(self, kappas: Array) -> Array:
        """The values at −κ and +κ, for increasing κ. Beyond the grid they stay at its last."""
        from scipy.interpolate import make_interp_spline

        grid, points = np.log(self._kappas), np.log(np.clip(kappas, *self._kappas[[0, -1]]))
        first, last = np.searchsorted(grid, points[[0, -1]])
        near = slice(max(first - tol.STENCIL, 0), last + tol.STENCIL)
        degree = min(tol.SPLINE_DEGREE, len(grid[near]) - 1)
        return np.asarray(make_interp_spline(grid[near], self._changes[:, near], degree, axis=1)(points))

    def last_below(self, level: float, *, fading: Array | float = 0.0) -> float:
        """A |κ| past every one whose value may be below level + fading/|κ|, where each side has its own fading."""
        # Between two points a well can dip below both, by less than the second difference there.
        bends = np.pad(np.maximum(np.diff(self._changes, 2), 0), ((0, 0), (1, 1)))
        below = np.flatnonzero((self._changes - bends < level + fading / self._kappas).any(axis=0))
        return float(np.append(self._kappas, math.inf)[below[-1] + 1]) if len(below) else 0.0
