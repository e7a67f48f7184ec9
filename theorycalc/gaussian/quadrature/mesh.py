"""Cut an interval into panels on which a function is, to rounding, a polynomial of degree below 24."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian import heuristics
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.landmarks import (
    MAX_SWING,
    Landmarks,
    crossings,
    grazes,
    landmarks,
    least_phase,
    least_steps,
    repeating_parts,
    wave_seeds,
)
from theorycalc.gaussian.quadrature.panels import ORDER, distinct
from theorycalc.gaussian.stable_values import StableValues

MAX_PANELS = 300_000
_OUTSKIRT_PANELS = 600
_PANELS_A_STEP = 1.25  # at least: panels are also halved on the way to the steps
_ANGLES = np.pi * np.arange(ORDER - 1, -1, -1) / (ORDER - 1)
SAMPLE_POINTS = (1 + np.cos(_ANGLES)) / 2  # Chebyshev points with both ends, so that nothing hides beside an edge
# The multiples of the angles are reduced as integers: as floats they would cost the coefficients a digit.
_TURNS = np.outer(np.arange(ORDER - 1, -1, -1), np.arange(ORDER)) % (2 * ORDER - 2)
_TO_SERIES = np.sin(np.pi * (np.abs(_TURNS - (ORDER - 1)) / (ORDER - 1) - 0.5)) * 2 / (ORDER - 1)
_TO_SERIES[[0, -1]] /= 2
_TO_SERIES[:, [0, -1]] /= 2
_LAST_TERMS = _TO_SERIES[:, -3:].copy()
_OCTAVES = 1.5 * 2.0 ** np.arange(340)
_SMALL_PART = 1 / 8  # of a panel: on such a part, its polynomial's last coefficients are far below rounding
_LONG_RUN = 64  # values in one panel, from which a matrix product repays its call
_TILE = 2048  # points whose Chebyshev polynomials stay in the cache
_GRADED = 0.5 ** np.arange(1, 17)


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

    def series(self, order: int = 0) -> Array:
        """The Chebyshev coefficients, a row a panel, of the derivative of this order."""
        with np.errstate(all="ignore"):
            if order:
                return np.asarray(self._varying @ _differentiation(order) * (2 / self.widths[:, None]) ** order)
            series = self._varying.copy()
            series[..., 0] += self.samples[..., ORDER // 2]
            return series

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
            relative = np.abs(self.series()) / np.maximum(self.heights, np.maximum(floor, 1e-300))[..., None]
            matters = relative > 1e-13
            matters[..., 0] = True
            degree = ORDER - 1 - matters[..., ::-1].argmax(axis=-1)
            last = relative.ravel()[np.arange(0, relative.size, ORDER) + degree.ravel()].reshape(degree.shape)
            radius = width / 4 * last ** (-1 / degree)
        return np.where(degree < 2, np.inf, np.fmax(radius, width))

    def mirrored(self, parity: int) -> "Mesh":
        """The mesh of an even (+1) or odd (−1) function without kinks on both sides, from the one that starts at 0."""
        return replace(
            self,
            edges=np.concatenate([-self.edges[:0:-1], self.edges]),
            samples=np.concatenate([parity * self.samples[::-1, ::-1], self.samples]),
            errors=np.concatenate([self.errors[::-1], self.errors]),
            resolved=np.concatenate([self.resolved[::-1], self.resolved]),
        )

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
    for first, last in pairwise([0, *starts.tolist(), len(panel)]):
        np.matmul(series[:, panel[first]], basis[:, first:last], out=result[:, first:last])


@cache
def _differentiation(order: int) -> Array:
    return np.pad(chebyshev.chebder(np.eye(ORDER), order, axis=1), ((0, 0), (0, order)))


def resolve(
    f: Activation,
    low: float,
    high: float,
    *,
    core: tuple[float, float] | None = None,
    budget: tuple[int, int] = (0, MAX_PANELS),
    values: StableValues | None = None,
) -> Mesh:
    """A mesh for an activation on [low, high], which heeds its kinks and the scales inside its formula.

    Outside ``core`` only a little work is spent, and panels may be left unresolved. Raises InputError where the
    function is not real. The ``budget`` is how many panels are spent already, and how many there may be in all.
    The ``values`` of an earlier mesh lend this one their floor, and their count of repairs.
    """
    marks = landmarks(f.expr)
    marks.roots.update({kink: "kink" for kink in f.kinks if kink not in marks.roots})
    careful = values or StableValues(f, marks.watched)
    refinement = _Refinement(careful, marks, str(f), core or (low, high), 1e-13)
    refinement.spent, refinement.most_panels = budget
    if f.expr is not None:
        if repeating_parts(f.expr):
            _check_repeats(f, *refinement.core, budget)
            marks.seeds += wave_seeds(f.expr, low, high)
        mesh = refinement.run(low, high)
        if low < 0 < high and not len(mesh.kinks) and not marks.may_blow_up and mesh.resolved.all():
            careful.spare_nudges(min(-low, high))
        return mesh
    if f.is_table:
        return replace(refinement.run(low, high), is_table=True)
    marks.seeds += heuristics.rough_spots(careful, *refinement.core)
    refinement.searches = True
    mesh = refinement.run(low, high)
    kinks = np.union1d(mesh.kinks, _broken_edges(mesh, careful.floor))
    return replace(mesh, kinks=kinks, poles=kinks)


def _check_repeats(f: Activation, low: float, high: float, budget: tuple[int, int]) -> None:
    """Refuse a staircase with too many steps, or a wave with too many turns, before the slow work of following it."""
    spent, most = budget
    if spent + (phase := least_phase(f.expr, low, high)) / MAX_SWING > most:  # a panel with more is always split
        raise AccuracyError(
            f"{f} oscillates too fast to be followed: between x = {low:.4g} and {high:.4g} its wave turns through "
            f"{phase:.3g} radians or more, which need over {most:,} panels, the limit."
        )
    if spent + _PANELS_A_STEP * (steps := least_steps(f.expr, low, high)) > most:
        raise AccuracyError(
            f"{f} has {steps:.3g} steps or more between x = {low:.4g} and {high:.4g}, which need over {most:,} panels, "
            "the limit."
        )


def _broken_edges(mesh: Mesh, floor: float) -> Array:
    """A callable's kinks that lie on an edge between two resolved panels."""
    sizes = np.maximum(mesh.heights, floor)
    broken = heuristics.broken_edges(mesh.edges, sizes, [mesh.series(order) for order in range(3)])
    return np.asarray(mesh.edges[1:-1][broken & mesh.resolved[1:] & mesh.resolved[:-1]])


def tabulate(
    function: Callable[[Array], Array],
    low: float,
    high: float,
    *,
    name: str,
    seeds: Iterable[float] = (),
    tolerance: float = 1e-13,
    floor: float = 0.0,
    finest: float = 0.0,
    is_plain: Callable[[Array, Array], np.ndarray] | None = None,
) -> Mesh:
    """A mesh for a smooth function whose features lie at the seeds; errors below tolerance·floor do not matter.

    No panel narrower than ``finest`` is split, nor one whose ends satisfy ``is_plain``: what it still misses is the
    function's own noise.
    """
    careful = StableValues(Activation(name, None, function))
    careful.floor = floor
    refinement = _Refinement(careful, Landmarks({}, list(seeds), [], []), name, (low, high), tolerance)
    refinement.finest, refinement.is_plain = finest, is_plain
    return refinement.run(low, high)


def resolve_together(
    trace: Callable[[Array], tuple[Array, list[Array]]], marks: Landmarks, floors: Array, limit: float, most: int
) -> Mesh:
    """One mesh on [−limit, limit], of at ``most`` so many panels, for several functions that have no guards.

    ``trace`` is that of ``StableValues``, with a first axis for the functions. ``floors`` are their typical sizes.
    """
    refinement = _JointRefinement(_Rows(trace, floors), marks, "the family", (-limit, limit), 1e-13)
    refinement.most_panels = most
    mesh = refinement.run(-limit, limit)
    return replace(mesh, samples=mesh.samples.reshape(-1, len(floors), ORDER).swapaxes(0, 1) * floors[:, None, None])


class _Rows(StableValues):
    """Several functions in units of their floors, each on its own copy of some panels."""

    def __init__(self, trace: Callable[[Array], tuple[Array, list[Array]]], floors: Array) -> None:
        self._trace, self.floors, self.floor = trace, floors, 1.0

    def trace(self, x: Array, *, typical: np.ndarray | None = None) -> tuple[Array, list[Array]]:
        values, watched = self._trace(x[: len(x) // len(self.floors)])
        return (values / self.floors[:, None, None]).reshape(x.shape), [rows.reshape(x.shape) for rows in watched]


class _Refinement:
    """Split panels, all at once in each round, until each passes both the samples' test and the structure's."""

    def __init__(
        self, f: StableValues, marks: Landmarks, name: str, core: tuple[float, float], tolerance: float
    ) -> None:
        self.f, self.marks, self.name, self.core, self.tolerance = f, marks, name, core, tolerance
        self.kinks = [np.array(list(marks.roots))]
        self.poles = [np.array([root for root, kind in marks.roots.items() if kind != "kink" or marks.may_blow_up])]
        self.finest, self.spent, self.most_panels = 1e-280, 0, MAX_PANELS
        self.is_plain: Callable[[Array, Array], np.ndarray] | None = None
        self.searches = bool(marks.guards)  # whether a kink may turn up where no guard crosses zero
        self.unit = min((core[1] - core[0]) / 20, 1.0)

    def run(self, low: float, high: float) -> Mesh:
        octaves = _OCTAVES[: _OCTAVES.searchsorted(max(-low, high))]
        edges = np.concatenate([[low, high, 0.0, *self.core], octaves, -octaves, self.kinks[0], self.marks.seeds])
        edges = distinct(edges[(edges >= low) & (edges <= high)])
        left, right = edges[:-1], edges[1:]
        kept: list[tuple[Array, ...]] = []
        count, outskirts = self.spent, 0
        with np.errstate(all="ignore"):
            while len(left):
                samples, errors, pieces, roots = self._examine(left, right, first=not kept)
                resolved = pieces == 1
                if resolved.all():
                    kept.append((left, samples, errors, resolved))
                    break
                outside = (right <= self.core[0]) | (left >= self.core[1])
                # The outskirts nearest the core are refined first, until their share is spent.
                nearest = (outside & ~resolved).nonzero()[0]
                before, outskirts = outskirts, outskirts + int(pieces[nearest].sum())
                if outskirts > _OUTSKIRT_PANELS:
                    nearest = nearest[np.argsort(np.abs(left[nearest] - sum(self.core) / 2))]
                    pieces[nearest[before + np.cumsum(pieces[nearest]) > _OUTSKIRT_PANELS]] = 1
                    errors = np.where(resolved, errors, np.abs(samples).max(axis=1))
                done, split = (pieces == 1).nonzero()[0], (pieces > 1).nonzero()[0]
                kept.append((left[done], samples[done], errors[done], resolved[done]))
                count += len(done)
                if count + pieces[split].sum() > self.most_panels:
                    raise AccuracyError(
                        f"{self.name} needs over {self.most_panels:,} panels near x = {left[np.argmax(pieces)]:.4g}, "
                        "the limit: it oscillates too fast there, or its values are noisy (as in float32) or underflow."
                    )
                left, right = self._split(left[split], right[split], pieces[split], roots)
        starts, samples, errors, flags = kept[0]
        if kept[1:]:
            columns = [np.concatenate(column) for column in zip(*kept, strict=True)]
            order = columns[0].argsort()
            starts, samples, errors, flags = (column[order] for column in columns)
        edges = np.concatenate([starts, [high]])
        mesh = Mesh(edges, samples, errors, flags, edges[:0], edges[:0], self.f)
        if not self.searches and not len(self.kinks[0]):
            return mesh
        known = np.unique(np.concatenate(self.kinks))
        found = heuristics.slivers(edges, self.unit)[:1000] if self.searches else edges[:0]
        if len(known) and len(found):
            found = found[np.abs(found[:, None] - known[:10_000]).min(axis=1) > 1e-6 * np.maximum(np.abs(found), 1)]
        return replace(mesh, kinks=np.union1d(known, found), poles=np.union1d(np.concatenate(self.poles), found))

    def _examine(self, left: Array, right: Array, *, first: bool) -> tuple[Array, Array, np.ndarray, Array]:
        """Each panel's samples and error, the number of pieces to cut it into, and the kinks found inside."""
        width, extent = right - left, np.maximum(np.abs(left), np.abs(right))
        x = left[:, None] + width[:, None] * SAMPLE_POINTS
        if self.searches or len(self.kinks[0]):
            # On a kink itself the value belongs to neither side.
            x[:, 0] += np.minimum(np.maximum(4 * EPS * np.abs(left), 1e-17 * width), width / 512)
            x[:, -1] -= np.minimum(np.maximum(4 * EPS * np.abs(right), 1e-17 * width), width / 512)
        samples, watched = self.f.trace(x, typical=self._near_middle(left, right) if first else None)
        heights = np.abs(samples).max(axis=1)
        errors = misfits(samples)
        size = np.maximum(heights, self.f.floor)
        excess = errors / (self.tolerance * size + 1e-305)
        pieces = np.ones(len(left), dtype=int)
        if (failing := (excess > 1).nonzero()[0]).size:
            # The rounding of x alone puts noise into a steep function; the median keeps a jump from counting as steep.
            rows, error, span = samples[failing], errors[failing], width[failing]
            steps = np.sort(np.abs(rows[:, 1:] - rows[:, :-1]))[:, ORDER // 2]
            noise = 4 * EPS * ORDER * extent[failing] * steps / span
            matters = (error > noise) & ~(
                error * span * size[failing] < 1e-19 * self.unit * self.f.floor * self.f.floor
            )
            pieces[failing[matters]] = np.where(excess[failing[matters]] > 1e5, 4, 2)
        if not np.isfinite(heights).all():
            self._refuse_nan(x, samples)
            partly = np.isfinite(samples).any(axis=1) & ~np.isfinite(heights)
            pieces[partly & (width > 1e-2 * extent)] = 4
        if (suspects := self.marks.suspects(watched)) is not None:
            pieces[suspects] = 4
        roots = [np.empty(0)]
        for guard, values in zip(self.marks.guards, self.marks.signs(watched), strict=True):
            if guard.kind == "domain" and (values < 0).any():
                place = min(x[values < 0], key=lambda point: abs(abs(point) - 1))
                raise InputError(f"{self.name} is not real at x = {place:.4g}: {guard.expr!r} is negative there.")
            rows, found = crossings(guard.expr, x, values)
            pieces[grazes(values)] = 4
            pieces[rows] = 2
            roots.append(found)
            touching = np.abs(values[:, [0, -1]]) < 1e-8 * np.abs(values[:, [1, -2]])
            found = np.concatenate([found, left[touching[:, 0]], right[touching[:, 1]]])  # zeros on the edges
            self.kinks.append(found)
            self.poles.append(found if self.marks.may_blow_up else found[:0])
        if pieces.max() > 1:
            pieces[width <= np.maximum(256 * EPS * extent, self.finest)] = 1
            if self.is_plain:
                pieces[self.is_plain(left, right)] = 1
        return samples, errors, pieces, np.concatenate(roots)

    def _near_middle(self, left: Array, right: Array) -> np.ndarray:
        """The panels around the middle of the core, by whose values errors are judged."""
        middle, reach = sum(self.core) / 2, 3 * self.unit
        return np.asarray((right >= middle - reach) & (left <= middle + reach))

    def _refuse_nan(self, x: Array, samples: Array) -> None:
        undefined = np.isnan(samples) & (x >= self.core[0]) & (x <= self.core[1])
        if self.f.f.expr is None and undefined.any():
            raise InputError(f"{self.name} returned NaN at x = {min(x[undefined], key=abs):.4g}.")

    def _split(self, left: Array, right: Array, pieces: np.ndarray, roots: Array) -> tuple[Array, Array]:
        if not len(left):
            return left, right
        width = right - left
        cuts = [left, right, roots, left + width / 2]
        cuts += [(left + width * share)[pieces > 2] for share in (0.25, 0.75)]
        poles = np.concatenate(self.poles)
        for end, direction in ((left, 1), (right, -1)) if len(poles) else ():
            beside = np.isin(end, poles) & (pieces > 2)
            steps = np.outer(width[beside], _GRADED)
            cuts.append((end[beside, None] + direction * steps)[steps > 128 * EPS * np.abs(end[beside, None])])
        edges = distinct(np.concatenate(cuts))
        parent = np.maximum(left.searchsorted(edges[:-1], side="right") - 1, 0)
        inside = (edges[:-1] >= left[parent]) & (edges[:-1] < right[parent])
        return edges[:-1][inside], edges[1:][inside]


class _JointRefinement(_Refinement):
    """A panel is split as finely as any of the functions needs. Its row holds their samples side by side."""

    f: _Rows

    def _examine(self, left: Array, right: Array, *, first: bool) -> tuple[Array, Array, np.ndarray, Array]:
        count = len(self.f.floors)
        samples, errors, pieces, roots = super()._examine(np.tile(left, count), np.tile(right, count), first=first)
        samples = samples.reshape(count, -1, ORDER).swapaxes(0, 1).reshape(len(left), -1)
        return samples, errors.reshape(count, -1).max(axis=0), pieces.reshape(count, -1).max(axis=0), roots
