"""Panels on which a function is, to rounding, a polynomial of degree below 24."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.panels import ORDER

_ANGLES = np.pi * np.arange(ORDER - 1, -1, -1) / (ORDER - 1)
SAMPLE_POINTS = (1 + np.cos(_ANGLES)) / 2  # Chebyshev points with both ends, so that nothing hides beside an edge
# The multiples of the angles are reduced as integers: as floats they would cost the coefficients a digit.
_TURNS = np.outer(np.arange(ORDER - 1, -1, -1), np.arange(ORDER)) % (2 * ORDER - 2)
_TO_SERIES = np.sin(np.pi * (np.abs(_TURNS - (ORDER - 1)) / (ORDER - 1) - 0.5)) * 2 / (ORDER - 1)
_TO_SERIES[[0, -1]] /= 2
_TO_SERIES[:, [0, -1]] /= 2
_LAST_TERMS = _TO_SERIES[:, -3:].copy()
_ROOTS = -1 / np.arange(ORDER).clip(1)  # of a coefficient, for the rate at which they fall
_SMALL_PART = 1 / 8  # of a panel: on such a part, its polynomial's last coefficients are far below rounding
_LONG_RUN = 64  # values in one panel, from which a matrix product repays its call
_JET_ORDERS = np.array([[[1.0]], [[2.0]]])
_TILE = 2048  # points whose Chebyshev polynomials stay in the cache


@dataclass(frozen=True)
class Mesh:
    """Panels between ``edges``, with the function's ``samples`` on each and a bound on what they miss.

    ``errors`` is how far the function may be from its polynomial on each panel. It is above rounding only on the
    slivers around a singularity, and on panels outside the core that are not ``resolved``. ``kinks`` are the points
    where the function may not be analytic, and ``poles`` those among them where it may be unbounded. The
    samples of several functions on the same panels have a further, first axis.
    """

    edges: Array
    samples: Array
    errors: Array
    resolved: np.ndarray
    kinks: Array
    poles: Array
    function: Callable[[Array], Array]
    is_table: bool = False  # then the function is linear between the kinks

    @cached_property
    def heights(self) -> Array:
        """The largest absolute value on each panel; infinite where the function overflows."""
        return np.asarray(np.fmin(np.abs(self.samples).max(axis=-1), np.inf))

    @cached_property
    def spreads(self) -> Array:
        """The largest value less the least on each panel."""
        with np.errstate(all="ignore"):
            return np.asarray(self.samples.max(axis=-1) - self.samples.min(axis=-1))

    @cached_property
    def is_resolved(self) -> bool:
        return bool(self.resolved.all())

    def series(self, order: int = 0) -> Array:
        """The Chebyshev coefficients, a row a panel, of the derivative of this order."""
        with np.errstate(all="ignore"):
            if order:
                return np.asarray(self._varying @ _differentiation(order) * (2 / self.widths[:, None]) ** order)
            series = self._varying.copy()
            series[..., 0] += self.samples[..., ORDER // 2]
            return series

    def jet_series(self) -> Array:
        """The ``series`` of the function and of two derivatives, stacked."""
        with np.errstate(all="ignore"):
            series = self._varying @ _jet_matrices()
            series[0, :, 0] += self.samples[:, ORDER // 2]
            series[1:] *= (2 / self.widths[:, None]) ** _JET_ORDERS
        return np.asarray(series)

    @cached_property
    def _varying(self) -> Array:
        """The series less a sample. Without its offset a constant stretch has a derivative of exactly zero."""
        return np.asarray((self.samples - self.samples[..., ORDER // 2, None]) @ _TO_SERIES)

    @cached_property
    def widths(self) -> Array:
        return np.asarray(self.edges[1:] - self.edges[:-1])

    def lengths(self, floor: float | Array) -> Array:
        """The length over which the function varies on each panel: about the distance to its nearest singularity.

        It comes from the last Chebyshev coefficient that matters beside ``floor``, so a panel that is narrow by
        accident does not count as a fine feature.
        """
        if isinstance(floor, np.ndarray):
            return self._lengths(floor)
        if floor not in self._known_lengths:
            self._known_lengths[floor] = self._lengths(floor)
        return self._known_lengths[floor]

    @cached_property
    def _known_lengths(self) -> dict[float, Array]:
        return {}

    def _lengths(self, floor: float | Array) -> Array:
        width = self.widths
        with np.errstate(all="ignore"):
            relative = np.abs(self._varying) / np.maximum(self.heights, floor + 1e-300)[..., None]
            matters = relative > 1e-13
            matters[..., 0] = True
            degree = ORDER - 1 - matters[..., ::-1].argmax(axis=-1)
            last = relative.ravel()[np.arange(0, relative.size, ORDER) + degree.ravel()].reshape(degree.shape)
            lengths = width * np.fmax(last ** _ROOTS.take(degree) / 4, 1.0)
        lengths[degree < 2] = np.inf
        return np.asarray(lengths)

    def mirrored(self, parity: int) -> "Mesh":
        """The mesh of an even (+1) or odd (−1) function without kinks on both sides, from the one that starts at 0."""
        edges = np.concatenate([-self.edges[:0:-1], self.edges])
        samples = np.concatenate([parity * self.samples[::-1, ::-1], self.samples])
        errors, resolved = (np.concatenate([row[::-1], row]) for row in (self.errors, self.resolved))
        return Mesh(edges, samples, errors, resolved, self.kinks, self.poles, self.function)

    def varying_span(self, margin: float) -> tuple[float, float]:
        """Edges at least the margin beyond where every function is exactly constant; infinite where one never is."""
        ends = []
        for side, end in ((1, 0), (-1, -1)):
            rows = self.samples[..., ::side, :]
            last = rows[..., 0, end, None, None]
            count = 0
            if (rows[..., 0, :] == last[..., 0]).all():
                is_level = (rows == last).all(axis=-1).reshape(-1, len(self.widths)).all(axis=0)
                count = int((is_level & self.resolved[::side]).argmin())
            outwards = -side * self.edges[::side]
            beyond = outwards[: count + 1][outwards[: count + 1] >= outwards[count] + margin]
            ends.append(-side * float(beyond.min(initial=np.inf)))
        return ends[0], ends[1]

    def continued(self, limit: float, levels: Array) -> "Mesh":
        """The mesh on [−limit, limit], for a function that is at these two levels beyond the present ends."""
        left, right = int(self.edges[0] > -limit), int(self.edges[-1] < limit)
        if not (left or right):
            return self
        edges = np.concatenate([[-limit] * left, self.edges, [limit] * right])
        samples, errors, resolved = (
            np.empty((len(edges) - 1, ORDER)),
            np.zeros(len(edges) - 1),
            np.ones(len(edges) - 1, bool),
        )
        samples[0], samples[-1] = levels
        own = slice(left, left + len(self.errors))
        samples[own], errors[own], resolved[own] = self.samples, self.errors, self.resolved
        return Mesh(edges, samples, errors, resolved, self.kinks, self.poles, self.function)

    def edges_for_cells(self, width: float) -> Array:
        """Those at which cells must be cut. Where there is no kink, one can straddle two panels at least as wide."""
        if len(self.kinks):
            return self.edges
        is_fine = self.widths < width
        return np.asarray(self.edges[1:-1][is_fine[:-1] | is_fine[1:]])

    def locate(self, x: Array) -> np.ndarray:
        """The panel of each point."""
        return np.asarray(self.edges[1:-1].searchsorted(x, side="right"))

    def is_deep_inside(self, left: Array, right: Array, margin: float) -> np.ndarray:
        """Whether each interval is a small part of one resolved panel, and at least the margin from that one's ends."""
        panel = self.locate(left)
        low, high = self.edges[panel], self.edges[panel + 1]
        inside = (left - low >= margin) & (high - right >= margin)
        return np.asarray(inside & self.resolved[panel] & (right - left <= _SMALL_PART * (high - low)))

    def interpolate(self, x: Array, series: Array, panel: np.ndarray | None = None) -> Array:
        """Sum stacked series, of shape (derivatives, panels, ORDER), at the points of a flat array.

        ``panel`` is that of each point, if the caller has located them.
        """
        result, panel = np.empty((len(series), len(x))), self.locate(x) if panel is None else panel
        with np.errstate(all="ignore"):
            for start in range(0, len(x), _TILE):
                part = slice(start, start + _TILE)
                _sum_series(series, panel[part], self.basis(x[part], panel[part]), result[:, part])
        return result

    def basis(self, x: Array, panel: np.ndarray) -> Array:
        """The Chebyshev polynomials of each point's panel, along a new first axis."""
        low, high = self.edges[panel], self.edges[panel + 1]
        basis = np.empty((ORDER, *x.shape))
        basis[0], basis[1] = 1, ((x - low) - (high - x)) / (high - low)
        # T(k + j) = 2·T(k)·T(j) − T(k − j) doubles the known degrees at each step.
        for k in (1, 2, 4, 8, 16):
            more = min(k, ORDER - 1 - k)
            new = np.multiply(2 * basis[k], basis[1 : more + 1], out=basis[k + 1 : k + more + 1])
            new -= basis[k - more : k][::-1]
        return basis


def misfits(samples: Array) -> Array:
    """How far a function may be from its polynomial on each panel, from the last Chebyshev coefficients."""
    last = np.abs((samples - samples[..., :1]) @ _LAST_TERMS)
    return np.asarray(np.maximum(np.maximum(last[..., 0], last[..., 1]), last[..., 2]))


def _sum_series(series: Array, panel: np.ndarray, basis: Array, result: Array) -> None:
    """Where points follow each other in one panel, they share a matrix product."""
    starts = (panel[1:] != panel[:-1]).nonzero()[0] + 1
    if len(starts) * _LONG_RUN > len(panel) * len(series):
        result[:] = np.einsum("dpk,kp->dp", series.take(panel, axis=1), basis)
        return
    ends = [0, *starts.tolist(), len(panel)]
    for own, (first, last) in zip(series.take(panel[ends[:-1]], axis=1).swapaxes(0, 1), pairwise(ends), strict=True):
        result[:, first:last] = own.dot(basis[:, first:last])


@cache
def _jet_matrices() -> Array:
    return np.array([_differentiation(order) for order in range(3)])


@cache
def _differentiation(order: int) -> Array:
    return np.pad(chebyshev.chebder(np.eye(ORDER), order, axis=1), ((0, 0), (0, order)))
