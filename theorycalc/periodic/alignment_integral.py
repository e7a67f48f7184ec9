"""The probability that one gradient step lands within ε of u, as an integral over the initial neuron.

Write the neuron as a ≥ 0 along u and b ≥ 0 across it; g is even, so the sign of a does not matter. In units of ‖u‖
the step's squared miss is (αs − 1)² + (βbs)², where s = exp(−b²/2) and α, β depend on a alone. In b this has at most
one local maximum and then one local minimum, so for each a the hits form at most two intervals, with ends that
bisection cannot miss. The integral over a is split wherever the intervals appear, vanish or merge.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from flint import arb
from numpy.typing import NDArray

from theorycalc.core.bisection import bisect_arrays
from theorycalc.core.floats import Array
from theorycalc.core.precision import working_precision

Mask = NDArray[np.bool_]

_FAR = 38.0  # The density exp(−r²/2) underflows a little further out.
_TOLERANCE = 1e-10
_ZOOM = np.linspace(0, 1, 65)


@dataclass(frozen=True)
class Landing:
    """The event ‖ηg(w) − u‖ ≤ ε; with ``either_sign``, the event that ηg(w) or −ηg(w) lands there."""

    dim: int
    u_norm: float
    eta: float
    eps: float
    either_sign: bool = False

    def probability(self) -> tuple[float, float]:
        """The probability, and an estimate of its error."""
        with np.errstate(all="ignore"):
            edges = self._edges()
            value, error = self._on_the_line(edges) if self.dim == 1 else self._in_the_plane(edges)
        # The ends of the intervals are known to the rounding of α, which a small ball around u magnifies.
        return min(value, 1.0), error + 1e-15 * value * (1 + self.u_norm / self.eps)

    def _coefficients(self, a: Array) -> tuple[Array, Array]:
        """α and β, in the form that neither overflows nor cancels."""
        gap = self.u_norm - a
        scale = self.eta / 2 * np.exp(-gap * gap / 2)
        rest = -np.expm1(-2 * a * self.u_norm) / self.u_norm
        alpha = scale * (rest * gap + 2 * np.exp(-2 * a * self.u_norm))
        return np.abs(alpha) if self.either_sign else alpha, scale * rest

    def _reversal(self) -> Array:
        """The one a at which α changes sign, where |α| has a kink."""
        u, signed = np.array([self.u_norm]), replace(self, eta=1.0, either_sign=False)
        return _boundary(lambda a: signed._coefficients(a)[0] > 0, u, u + 1)

    def _excess(self, alpha: Array, beta: Array, b: Array | float) -> Array:
        """The squared miss less ε², in units of ‖u‖²."""
        s, radius = np.exp(-b * b / 2), min(self.eps / self.u_norm, 1e150)
        along, across = alpha * s, beta * b * s
        if radius < 0.5:
            return np.asarray((along - 1) ** 2 + across * across - radius * radius)
        # At ε = ‖u‖ the tiniest step decides, and adding 1 to it would hide it.
        return np.asarray(along * (along - 2) + across * across + (1 - radius) * (1 + radius))

    def _corners(self, alpha: Array, beta: Array) -> Array:
        """Four values of b, from 0 up, between which the miss is monotone."""
        # The miss rises with b where α·exp(b²/2) − α² + β²(1 − b²) > 0: a convex function of b², or a falling one.
        far = np.sqrt(2 * (45 + np.log(np.maximum(1, np.maximum(np.abs(alpha), beta)))))
        lowest = np.sqrt(np.fmax(2 * np.log(2 * beta * beta / alpha), 0))
        lowest = np.where(alpha > 0, np.minimum(lowest, far), far)
        sign = np.array([[1.0], [-1.0]])
        turns = _boundary(
            lambda b: sign * (alpha * (np.exp(b * b / 2) - alpha) + beta * beta * (1 - b * b)) > 0,
            np.stack([0 * far, lowest]),
            np.stack([lowest, far]),
        )
        return np.stack([0 * far, *turns, far])

    def _margins(self, a: Array) -> Array:
        """The excess at each corner. The shape of the set of hits changes where one of these changes sign."""
        alpha, beta = self._coefficients(a.ravel())
        corners = np.zeros((1, a.size)) if self.dim == 1 else self._corners(alpha, beta)[:3]
        return self._excess(alpha, beta, corners).reshape(-1, *a.shape)

    def _edges(self) -> Array:
        """The values of a between which the mass of the hits is a smooth function of a."""
        end = min(_FAR, self.u_norm + math.sqrt(2 * (45 + max(0, math.log(self.eta)))))
        reversal = self._reversal()
        grid = np.unique(np.concatenate([np.linspace(0, end, 600), np.geomspace(1e-14, 1, 100), reversal]))
        margins = self._margins(grid)
        # An island narrower than the grid shows as a margin that turns back just short of zero.
        size, sign = np.abs(margins), np.sign(margins)
        sides = np.stack([size[:, :-2], size[:, 2:]])
        kinds, places = np.nonzero((size[:, 1:-1] <= sides.min(axis=0)) & (size[:, 1:-1] < 0.8 * sides.max(axis=0)))
        if places.size:
            low, high, own = grid[places], grid[places + 2], np.arange(len(places))
            for _ in range(10):
                points = low[:, None] + (high - low)[:, None] * _ZOOM
                best = np.argmin(self._margins(points)[kinds, own] * sign[kinds, places + 1][:, None], axis=1)
                low, high = points[own, np.maximum(best - 1, 0)], points[own, np.minimum(best + 1, len(_ZOOM) - 1)]
            grid = np.unique(np.concatenate([grid, points[own, best]]))
            margins = self._margins(grid)
        inside = margins <= 0
        kinds, places = np.nonzero(inside[:, :-1] != inside[:, 1:])
        low, high, own = grid[places], grid[places + 1], np.arange(len(places))
        for _ in range(9 if places.size else 0):
            points = low[:, None] + (high - low)[:, None] * _ZOOM
            changed = (self._margins(points)[kinds, own] <= 0) != inside[kinds, places][:, None]
            changed[:, 0], changed[:, -1] = False, True
            first = np.argmax(changed, axis=1)
            low, high = points[own, first - 1], points[own, first]
        scales = 4.0 ** np.arange(20) / math.sqrt(self.dim)
        return np.unique(np.concatenate([[0, end], high, scales[scales < end], reversal]))

    def _on_the_line(self, edges: Array) -> tuple[float, float]:
        low, high = edges[:-1], edges[1:]
        hit = self._margins((low + high) / 2)[0] <= 0
        masses = np.exp(-low * low / 2) * -np.expm1(-(high - low) * (high + low) / 2)
        return float(masses[hit].sum()), float((2e-16 * edges**2 * np.exp(-edges * edges / 2)).sum())

    def _in_the_plane(self, edges: Array) -> tuple[float, float]:
        """Double-exponential rules absorb the square roots at the panels' ends. A panel is refined until it settles."""
        low, high = edges[:-1], edges[1:]
        total = error = 0.0
        previous = self._panels(low, high, 3)
        for level in (4, 5, 6, 7):
            values = self._panels(low, high, level)
            changes = np.abs(values - previous)
            tolerance = max(_TOLERANCE, 1e-16 * self.u_norm / self.eps) * (total + values.sum())
            settled = (changes <= tolerance) | (level == 7)
            total, error = total + values[settled].sum(), error + changes[settled].sum()
            low, high, previous = low[~settled], high[~settled], values[~settled]
            if not low.size:
                break
        with working_precision(128):
            half = arb(self.dim) / 2
            sphere = 2 * float((half.lgamma() - (half - 0.5).lgamma()).exp()) / math.sqrt(math.pi)
        return float(sphere * total), float(sphere * error)

    def _panels(self, low: Array, high: Array, level: int) -> Array:
        nodes, weights = _tanh_sinh(level)
        a = (low[:, None] + (high - low)[:, None] * nodes).ravel()
        alpha, beta = self._coefficients(a)
        corners = self._corners(alpha, beta)
        inside = self._excess(alpha, beta, corners) <= 0
        roots = _boundary(lambda b: (self._excess(alpha, beta, b) <= 0) == inside[:-1], corners[:-1], corners[1:])
        starts, stops = np.where(inside[:-1], corners[:-1], roots), np.where(inside[1:], corners[1:], roots)
        piece, owner = np.nonzero(stops > starts)
        masses = self._mass(a[owner], starts[piece, owner], stops[piece, owner], min(level, 6))
        return np.asarray(np.bincount(owner, masses, a.size).reshape(len(low), -1) @ weights * (high - low))

    def _mass(self, a: Array, start: Array, stop: Array, level: int) -> Array:
        """∫ exp(−r²/2)·(b/r)^(d−2) db, with r² = a² + b². The integrand is log-concave, so it is split at its peak."""
        nodes, weights = _tanh_sinh(level)
        power = (self.dim - 2) / 2
        peak = np.clip(np.sqrt(a * (np.sqrt(a * a + 8 * power) - a) / 2), start, stop)
        total = np.zeros_like(a)
        for low, high in ((np.maximum(start, peak - 10), peak), (peak, np.minimum(stop, peak + 10))):
            used = high > low
            b = low[used, None] + (high - low)[used, None] * nodes
            slant = np.log1p(np.minimum((a[used, None] / b) ** 2, 1e300))
            total[used] += np.exp(-b * b / 2 - power * slant) @ weights * (high - low)[used]
        return np.asarray(total * np.exp(-a * a / 2))


def _boundary(is_before: Callable[[Array], Mask], low: Array, high: Array) -> Array:
    """Where a condition that holds up to a point stops holding: ``low`` if it never holds, ``high`` if always."""
    return bisect_arrays(is_before, low, high)[0]


@cache
def _tanh_sinh(level: int) -> tuple[Array, Array]:
    """Takahasi and Mori's rule on [0, 1], with the step 2^−level."""
    t = np.arange(-3.25 * 2**level, 3.25 * 2**level + 1) / 2**level
    stretched = np.pi * np.sinh(t)
    return 1 / (1 + np.exp(-stretched)), np.pi * np.cosh(t) / (2 + 2 * np.cosh(stretched)) / 2**level
