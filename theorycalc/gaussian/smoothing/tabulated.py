"""A smoothed activation as a table of polynomial panels."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import ending
from theorycalc.formula.calculus import parity
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.singularities import is_partial
from theorycalc.gaussian import heuristics, periodic_parts, wave_limits
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature import cells, fitted
from theorycalc.gaussian.quadrature.convolution import hermite_rule
from theorycalc.gaussian.quadrature.fitted import BULK, REACH
from theorycalc.gaussian.quadrature.landmarks import far_frequencies
from theorycalc.gaussian.quadrature.mesh import SAMPLE_POINTS, Mesh
from theorycalc.gaussian.quadrature.panels import ORDER
from theorycalc.gaussian.quadrature.refinement import MAX_PANELS, resolve, tabulate
from theorycalc.gaussian.slow_parts import remote_feature
from theorycalc.gaussian.smoothing.base import OFFSETS, Smoothing, checked_panels
from theorycalc.gaussian.smoothing.far_sides import FarSide
from theorycalc.gaussian.smoothing.far_waves import far_side
from theorycalc.gaussian.smoothing.near_panels import NEAR, NearPanels
from theorycalc.gaussian.stable_values import StableValues

MAX_SOURCE_PANELS = 150_000  # of an oscillating function, over all the stretches of its table: about two seconds
_COSTLY_PANELS = 10_000  # in one stretch: they cost as much as a far form does
_SLOW_REACH = 3000  # the first mesh has some hundred panels a side, so if it gets this far, they are ten wide
_MOST_SLOW_PANELS = 16_000  # of such a function: about two seconds
FASTEST_SMOOTHED = 4.0  # smoothing damps this frequency 3,000-fold, so of a faster one only slower beats can remain
SLOPE_ULPS = 64  # the rounding that ``StableValues`` leaves unrepaired
_MOST_FINE_POINTS = 20_000  # only waves need more, and beside theirs the slope of a tail hardly counts
_REPAIRED_SHARE = 1 / 16  # of v's size: the scale to which f's own values are kept accurate
_PEAK = 0.4  # of the normal density
_EVEN_WEIGHTS = np.full(ORDER, 1 / ORDER)
_TABLE_SURPLUS = 4  # from the deviations of x that a scan needs to all that a value of the loss looks at
_SOURCE_END, _PAST_FEATURE = 1e12, 1e3  # of the first mesh of f: at least, and in times its farthest feature
_USUAL_TABLE = 1.5 * 2.0**39  # the last edge within the mesh of f, which spans the scans of an ordinary pair
_OUTGROWN, _LEAST_TABLE = 3e3, 768.0  # times the scale; and the end of a first table at least
_UNKNOWN_FREQUENCY = 0.25  # taken as the slowest, if neither a formula nor a spectrum shows one


class TabulatedSmoothing(Smoothing):
    source: Mesh

    def __init__(self, f: Activation, scale: float, problem: str, *, core: float = BULK) -> None:
        """Within ±``core`` the function is resolved at any cost. If it cannot be beyond, it is taken to oscillate."""
        super().__init__(f, scale)
        self._core = -core, core
        self._tabulated = f
        if f.expr is not None and wave_limits.may_die_away(f.expr):
            bulk = np.abs(StableValues(f)(OFFSETS / 4 + 0.1))
            self._tabulated = replace(f, expr=wave_limits.without_dead_waves(f.expr, min(scale, bulk.max())))
        self._remote = 0.0 if f.expr is None or far_frequencies(f.expr) else remote_feature(f.expr)
        end = max(_SOURCE_END, _PAST_FEATURE * self._remote)
        self.source = resolve(self._tabulated, -end, end, core=self._core)
        self.own_mesh = self.source if self._tabulated.expr == f.expr else None
        # A jump where the values overflow looks like a pole, which only a formula with a partial function can have.
        if f.expr is None or any(node.symbols and is_partial(node) for node in tree.nodes(f.expr)):
            fitted.check_poles(self.source, 1, problem)
        if f.expr is None:
            fitted.fit(f, power=1)
        values = self.source.function
        assert isinstance(values, StableValues)
        self._values, self._typical = values if self.own_mesh else StableValues(f), values.floor
        self._values.floor = self._typical
        # The function's typical size can be far below its bumps, and values so fine would be repaired for nothing.
        values.floor = max(self._typical, _REPAIRED_SHARE * self.floor)
        self._series = np.empty((0, 0, 0))
        self._source_panels = 0
        self._densities: list[float] = []  # panels of f in a cell, at the outer end of each stretch
        self._cells = np.empty((0, 3, ORDER)), np.empty((0, 3))
        self._rough = not (self.source.is_resolved or self.source.resolved[np.isfinite(self.source.heights)].all())

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        mesh = self.mesh(float(np.abs(t).max(initial=0)))
        panel = mesh.locate(t)
        return mesh.interpolate(t, self._series[:count], panel), self._errors[:count].take(panel, axis=1)

    def fine_jets(self, t: Array) -> tuple[Array, Array]:
        """The table's slopes are only as good as v's rounding, which swamps those of a tail like 1 − 1/t.

        So wherever f is one polynomial around t, they are taken from the derivative of its formula.
        """
        jets, errors = self.jets(t, 3)
        if self._tabulated.expr is None or self._rough or len(t) > _MOST_FINE_POINTS:
            return jets, errors
        far = np.flatnonzero(self._is_plain_around(t))
        z, weights = hermite_rule()
        slopes = StableValues(self._tabulated.derivative())(t[far, None] + z)
        with np.errstate(all="ignore"):
            slope, error = slopes @ weights, SLOPE_ULPS * EPS * (np.abs(slopes) @ weights)
            better = (error < errors[1, far]) & (np.abs(slope - jets[1, far]) <= SLOPE_ULPS * errors[1, far])
        jets[1, far[better]], errors[1, far[better]] = slope[better], error[better]
        return jets, errors

    def _is_plain_around(self, t: Array) -> np.ndarray:
        """Whether the bulk around each point holds no kink, and no panel narrower than itself."""
        source, kinks = self.source, self.source.kinks
        wide = source.resolved & (np.diff(source.edges) >= 2 * BULK)
        kinked = np.searchsorted(kinks, t - BULK) < np.searchsorted(kinks, t + BULK, "right")
        return np.asarray(
            wide[source.locate(t - BULK)] & wide[source.locate(t)] & wide[source.locate(t + BULK)] & ~kinked
        )

    def outline(self, t: Array) -> Array:
        return self._values(t)

    @cached_property
    def floor(self) -> float:
        """Samples can miss every bump of f, but its panels do not. Smoothing lowers a bump that is narrow."""
        source, scale = self.source, self.scale or math.inf
        with np.errstate(all="ignore"):
            bumps = np.abs(source.samples) @ _EVEN_WEIGHTS * np.minimum(source.widths, 1) * _PEAK
        size = float(bumps[np.isfinite(bumps)].max(initial=0))
        return scale if size >= scale else max(self._sampled_size(), size)

    def _frequencies(self) -> list[float]:
        if not self._rough:
            return []
        found = far_frequencies(self.f.expr) if self.f.expr is not None else heuristics.slowest_tone(self.f)
        return [min(frequency, FASTEST_SMOOTHED) for frequency in found] or [_UNKNOWN_FREQUENCY]

    @property
    def is_constant(self) -> bool:
        return self._is_constant

    @cached_property
    def _is_constant(self) -> bool:
        finite = self.source.samples[np.isfinite(self.source.samples)]
        if not float(finite.max()) - float(finite.min()) <= 64 * EPS * self.floor:
            return False
        if self.f.expr is None:
            return True
        first, *others = (tree.substitute(self.f.expr, {"x": Fraction(k, 7)}) for k in (-11, 2, 5, 23))
        ends = [ending(self.f.expr, side) for side in (-1, 1)]  # it may stir only beyond the mesh
        others += [end.limit for end in ends if end.limit is not None]
        return all(end.kind != "grows" for end in ends) and not any(constant_sign(other - first) for other in others)

    @property
    def extent(self) -> float:
        edges = self.source.edges
        far = np.maximum(np.abs(edges[:-1]), np.abs(edges[1:]))
        varies = self.source.spreads > 1e-13 * np.maximum(self.source.heights, self.floor)
        marked = far[varies & (self.source.widths < 0.3 * far) & (far < 1e11)]
        return float(max(1.0, *marked.tolist(), *np.abs(self.source.kinks).tolist(), self._remote))

    def _tabulate(self, limit: float) -> Mesh:
        sign = 0 if self.f.expr is None else parity(self.f.expr)
        mesh = self._on_cells(limit, sign) if self._rough and not self._is_slow else self._adaptively(limit, sign)
        if mesh.heights[mesh.edges[1:-1].searchsorted(0.0, side="right")] == math.inf:
            raise AccuracyError(f"the smoothed {self.f} overflows float64.")
        return mesh

    @cached_property
    def _is_slow(self) -> bool:
        """Whether f's waves are so long that its own panels are far fewer than cells would be."""
        source = self.source
        unresolved = np.abs(source.edges[:-1][~source.resolved])
        return bool(unresolved.min() > _SLOW_REACH and not (np.abs(source.kinks) > _SLOW_REACH / 8).any())

    def _covering(self, low: float, high: float, budget: tuple[int, int] = (0, MAX_PANELS)) -> Mesh:
        """A mesh of f that is resolved from low to high."""
        source = self.source
        if high <= source.edges[-1] and source.is_resolved:
            return source
        needed = (source.edges[1:] > low) & (source.edges[:-1] < high) & np.isfinite(source.heights)
        if high <= source.edges[-1] and source.resolved[needed].all():
            return source
        if not self._rough:
            return resolve(self._tabulated, low, high, core=self._core, budget=budget)
        values = source.function if isinstance(source.function, StableValues) else None
        return resolve(self._tabulated, low, high, budget=budget, values=values)

    def _on_cells(self, limit: float, sign: int) -> Mesh:
        """The table of a function that has detail all along the line, and this parity. It extends the last one."""
        done, count = len(self._cells[0]) // 2, checked_panels(self.f, limit, cells.WIDTH)
        sides = 1 if sign else 2
        far = self._far_sides if self._panels_for(count - done, sides) > _COSTLY_PANELS else None
        seam = count if far is None else min(max(math.ceil(max(side.start for side in far) / cells.WIDTH), done), count)
        self._check_room(done, seam, sides)

        def stretch(first: int, last: int) -> tuple[Array, Array]:
            if first == last:
                return self._cells[0][:0], self._cells[1][:0]
            if far is not None and min(abs(first), abs(last)) >= seam:
                return _far_cells(far[last > 0], first, last)
            ends = first * cells.WIDTH - cells.MARGIN, last * cells.WIDTH + cells.MARGIN
            source = self._covering(*ends, budget=(self._source_panels, MAX_SOURCE_PANELS))
            self._source_panels += 0 if source is self.source else len(source.errors)
            end, span = (last if last > 0 else first) * cells.WIDTH, cells.MARGIN
            self._densities.append(np.count_nonzero(np.abs(source.edges - end) < span) * cells.WIDTH / (2 * span))
            jets, errors = cells.smoothed_cells(source, first, last)
            if len(source.poles):
                errors += fitted.missed_at_poles(source, cells.WIDTH * np.arange(first, last + 1.0))[:, None]
            return jets, errors

        right = [stretch(done, seam), stretch(seam, count)]
        mirror = sign * np.array([[1], [-1], [1]])
        left = [(mirror * jets[::-1, :, ::-1], errors[::-1]) for jets, errors in reversed(right) if sign]
        left = left or [stretch(-count, -seam), stretch(-seam, -done)]
        jets, errors = (np.concatenate(column) for column in zip(*left, self._cells, *right, strict=True))
        edges = cells.WIDTH * np.arange(-count, count + 1, dtype=np.float64)
        mesh = Mesh(
            edges, jets[:, 0], errors[:, 0], np.ones(len(errors), dtype=bool), edges[:0], edges[:0], self.outline
        )
        self._series = np.stack([replace(mesh, samples=jets[:, order]).series() for order in range(3)])
        self._cells, self._errors = (jets, errors), errors.T
        return mesh

    @cached_property
    def _far_sides(self) -> tuple[FarSide, FarSide] | None:
        """Far forms on two scales. Their cells cost less than those of f itself, which has ever sharper features."""
        if self.f.expr is None or periodic_parts.products(self.f.expr) is not None:
            return None
        left, right = (far_side(self.f.expr, side, tree.ZERO) for side in (-1, 1))
        return None if left is None or right is None else (left, right)

    def _panels_for(self, count: int, sides: int) -> float:
        """Those of f on so many further cells, if it needs no more on each than at the last ends."""
        return count * sum(self._densities[-sides:])

    def _check_room(self, done: int, count: int, sides: int) -> None:
        if self._source_panels + self._panels_for(count - done, sides) > MAX_SOURCE_PANELS:
            raise AccuracyError(
                f"the oscillations of {self.f} would have to be followed out to |t| = {count * cells.WIDTH:.3g}, which "
                f"takes over {MAX_SOURCE_PANELS:,} panels, the limit."
            )

    def _first_limit(self) -> float:
        """How far a search is likely to need v: not much beyond where it has outgrown the scale."""
        edges, large = self.source.edges, self.source.heights > _OUTGROWN * (self.scale or math.inf)
        nearest = min(-edges[large.argmin()], edges[-1 - large[::-1].argmin()])
        return min(max(float(nearest), _LEAST_TABLE), _USUAL_TABLE)

    def _adaptively(self, limit: float, sign: int) -> Mesh:
        """The table on panels that widen where little happens."""
        if self.source.is_resolved and np.isfinite(self.source.heights).all():
            # Far panels cost little, and a second table would cost as much as this one.
            usual = _USUAL_TABLE if self._table is not None else self._first_limit()
            limit = _TABLE_SURPLUS * limit if limit > usual else usual
        span = limit * (1 + 1e-9) + REACH
        source = self._covering(-span, span, (0, _MOST_SLOW_PANELS if self._rough else MAX_PANELS))
        # The table starts from a thinned copy of σ's edges, so that it sees σ's far features.
        low, high = source.varying_span(REACH)
        low, high = max(min(low, -NEAR), -limit), min(max(high, NEAR), limit)
        edges = source.edges[(np.abs(source.edges) > 24) & (source.edges > low) & (source.edges < high)]
        seeds = [*(np.rint(edges / 3) * 3).tolist(), -NEAR, -18, -9, -4.5, 4.5, 9, 18, NEAR]
        floor = max(self.floor, self._typical)
        mesh = tabulate(
            NearPanels(source, floor),
            0.0 if sign else low,
            high,
            name=f"the smoothed {self.f}",
            seeds=seeds,
            tolerance=1e-15,
            floor=floor,
            finest=0.75,
            is_plain=lambda left, right: source.is_deep_inside(left, right, REACH),
        )
        mesh = (mesh.mirrored(sign) if sign else mesh).continued(limit, source.samples[[0, -1], [0, -1]])
        self._series = mesh.jet_series()
        middle = (mesh.edges[:-1] + mesh.edges[1:]) / 2
        self._errors = table_errors(mesh, np.minimum(source.heights[source.locate(middle)], floor))
        if len(source.poles):
            self._errors += fitted.missed_at_poles(source, mesh.edges)
        return mesh


def _far_cells(side: FarSide, first: int, last: int) -> tuple[Array, Array]:
    """``smoothed_cells``, from a far form."""
    t = cells.WIDTH * np.add.outer(np.arange(first, last), SAMPLE_POINTS)
    jets, errors = (rows.reshape(3, *t.shape).swapaxes(0, 1) for rows in side.jets(t.ravel()))
    return jets, errors.max(axis=2)


def table_errors(table: Mesh, inherited: Array) -> Array:
    """Those of v and two derivatives on each panel. ``inherited`` is the size of the values averaged there."""
    with np.errstate(all="ignore"):
        error = np.where(table.spreads > 0, table.errors / 2 + EPS * np.maximum(table.heights, inherited), 0.0)
        gain = 100 / table.widths
        return np.array([error, error * gain, error * (gain * gain)])
