"""Cut an interval into the panels of a mesh, by splitting those that do not resolve the function yet."""

from bisect import bisect
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian import heuristics
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.landmarks import (
    MAX_SWING,
    Landmarks,
    are_wide,
    crossings,
    grazes,
    landmarks,
    least_phase,
    least_steps,
    repeating_parts,
    wave_seeds,
)
from theorycalc.gaussian.quadrature.mesh import SAMPLE_POINTS, Mesh, misfits
from theorycalc.gaussian.quadrature.panels import ORDER, distinct
from theorycalc.gaussian.stable_values import StableValues

MAX_PANELS = 300_000
_OUTSKIRT_PANELS = 600
_PANELS_A_STEP = 1.25  # at least: panels are also halved on the way to the steps
_OCTAVES = sorted([0.0, *(side * 1.5 * 2.0**k for k in range(340) for side in (-1, 1))])
_GRADED = 0.5 ** np.arange(1, 17)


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
        if low < 0 < high and not len(mesh.kinks) and not marks.may_blow_up and mesh.is_resolved:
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
    refinement = _Refinement(
        _Own(name, function, floor), Landmarks({}, list(seeds), [], []), name, (low, high), tolerance
    )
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


def first_edges(low: float, high: float, places: Iterable[float]) -> Array:
    """The edges with which a mesh starts: the ends, 0, the octaves around it, and those of the places that fit."""
    edges = {low, high, *_OCTAVES[bisect(_OCTAVES, low) : bisect(_OCTAVES, high)]}
    return np.array(sorted(edges.union([place for place in places if low < place < high])), dtype=float)


class _Own(StableValues):
    """A function of ours, which needs none of the checks on a user's."""

    def __init__(self, name: str, function: Callable[[Array], Array], floor: float) -> None:
        self.f, self._function, self.floor = Activation(name, None, function), function, floor

    def trace(self, x: Array, *, typical: np.ndarray | None = None) -> tuple[Array, list[Array]]:
        self._take_floor(values := self._function(x.ravel()).reshape(x.shape), typical)
        return values, []

    def __call__(self, x: Array) -> Array:
        return self.f(x)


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
        edges = first_edges(low, high, [*self.core, *self.marks.roots, *self.marks.seeds])
        left, right = edges[:-1], edges[1:]
        kept: list[tuple[Array, ...]] = []
        count, outskirts = self.spent, 0
        with np.errstate(all="ignore"):
            while len(left):
                samples, errors, pieces, roots = self._examine(left, right, first=not kept)
                resolved = pieces == 1
                if np.count_nonzero(resolved) == len(left):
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
        width = right - left
        x = left[:, None] + width[:, None] * SAMPLE_POINTS
        if self.searches or len(self.kinks[0]):
            # On a kink itself the value belongs to neither side.
            x[:, 0] += np.minimum(np.maximum(4 * EPS * np.abs(left), 1e-17 * width), width / 512)
            x[:, -1] -= np.minimum(np.maximum(4 * EPS * np.abs(right), 1e-17 * width), width / 512)
        samples, watched = self.f.trace(
            x, typical=self._near_middle(left, right) if first and not self.f.floor else None
        )
        heights = np.abs(samples).max(axis=1)
        errors = misfits(samples)
        size = np.maximum(heights, self.f.floor)
        excess = errors / (self.tolerance * size + 1e-305)
        fits, suspects = excess <= 1, self.marks.suspects(watched, left, right)
        if suspects is None and not self.marks.guards and np.count_nonzero(fits) == len(left):
            return samples, errors, fits.astype(int), left[:0]
        pieces, extent = np.ones(len(left), dtype=int), np.maximum(np.abs(left), np.abs(right))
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
            pieces[partly & are_wide(left, right)] = 4
        if suspects is not None:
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
