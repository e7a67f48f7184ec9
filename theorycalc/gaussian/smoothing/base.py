"""What every smoothed activation offers, and the panels that a wave needs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.closed.terms import Form
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.quadrature.refinement import first_edges

OFFSETS = np.array([-12, -6, -3, -1.5, 0, 1.5, 3, 6, 12])  # in widths, around a feature
_SIZE_PROBES = np.outer([-1, 1], 0.37 * 3.0 ** np.arange(12)).ravel()
MAX_WAVE_PANELS = 25_000  # on each side: about a second
_FIRST_WAVES = 32  # panels on each side, which serve the usual second scan too
WAVE_PHASE = 8.0  # radians on a panel: 24 samples resolve such a wave to rounding


class Smoothing(ABC):
    """h(t) = exact_constant + v(t). Keeping the constant apart preserves a variation v that is far smaller than it.

    ``scale`` is the size of the values that h will be compared with: errors far below it do not matter.
    """

    exact_constant: terms.Coefficient = terms.ZERO
    constant_error = 0.0  # the constant is exact, unless it holds the mean of a Fourier series
    form: Form | None = None  # of v
    source: Mesh | None = None  # of what is smoothed, if v is tabulated
    own_mesh: Mesh | None = None  # of the activation as it stands, less its constant, if one is at hand
    _table: Mesh | None = None

    def __init__(self, f: Activation, scale: float) -> None:
        self.f, self.scale = f, scale
        self.activation = f  # as it was given, with its constant term
        self.formula = f.expr  # of that, or of a function with the same smoothing that lacks its fast wave

    @abstractmethod
    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        """v and its derivatives, ``count`` rows in all, at the points of a flat array; and bounds on their errors."""

    def fine_jets(self, t: Array) -> tuple[Array, Array]:
        """Three rows of ``jets``, at a higher cost where that makes their errors smaller."""
        return self.jets(t, 3)

    @abstractmethod
    def outline(self, t: Array) -> Array:
        """A cheap function with v's behaviour far out on the line."""

    @cached_property
    def frequencies(self) -> list[float] | None:
        """The frequencies with which v goes on oscillating far out, as far as known; None if it does not."""
        return self._frequencies() or None

    @abstractmethod
    def _frequencies(self) -> list[float]: ...

    @property
    @abstractmethod
    def extent(self) -> float:
        """How far out v has kinks, bumps or steps."""

    @property
    @abstractmethod
    def is_constant(self) -> bool:
        """Whether the activation, and so h, is constant."""

    @abstractmethod
    def _tabulate(self, limit: float) -> Mesh: ...

    @cached_property
    def floor(self) -> float:
        """The size against which v's errors are judged."""
        return self._sampled_size()

    def _sampled_size(self) -> float:
        sizes = np.abs(self.outline(_SIZE_PROBES))
        return min(self.scale or math.inf, float(sizes[np.isfinite(sizes)].max(initial=0)))

    def known_height(self, limit: float) -> float:
        """A bound of |v| on [−limit, limit] that its panels give already; infinite if they do not reach so far."""
        if (table := self._table) is None or table.edges[-1] < limit:
            return math.inf
        first, last = table.locate(np.array([-limit, limit])).tolist()
        return float(table.heights[..., first : last + 1].max())

    def mesh(self, limit: float) -> Mesh:
        """Panels that resolve v on at least [−limit, limit]."""
        if self._table is None or self._table.edges[-1] < limit:
            self._table = self._tabulate(max(limit if self.frequencies else 1.25 * limit, 12.0))
        return self._table


def first_wave_limit(limit: float, frequency: float) -> float:
    """The end of a mesh of a wave that is to reach the limit. A few dozen panels cost little more than a few."""
    return max(limit, math.floor(_FIRST_WAVES * WAVE_PHASE / frequency))


def wave_edges(f: Activation, limit: float, frequency: float, seeds: Sequence[float] | Array) -> Array:
    """Edges of panels that resolve a wave on [−limit, limit], with the seeds among them.

    They divide the panels that a mesh starts with. An even grid would leave slivers beside those, and the noise on a
    sliver passes for a fine feature.
    """
    checked_panels(f, limit, width := WAVE_PHASE / frequency)
    edges = first_edges(-limit, limit, seeds)
    places = np.concatenate([[0], np.ceil((edges[1:] - edges[:-1]) / width).cumsum()])
    return np.asarray(np.interp(np.arange(places[-1] + 1), places, edges))


def checked_panels(f: Activation, limit: float, width: float) -> int:
    """How many panels of this width reach from 0 to the limit."""
    if limit > MAX_WAVE_PANELS * width:
        raise AccuracyError(
            f"the oscillations of {f} would have to be followed out to |t| = {limit:.3g}, which takes over "
            f"{MAX_WAVE_PANELS:,} panels on each side, the limit."
        )
    return math.ceil(limit / width)
