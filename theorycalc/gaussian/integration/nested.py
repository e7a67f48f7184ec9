"""An iterated integral over a window, for many cases at once.

Each axis is integrated for a whole table of *rows*: the cases, times the nodes of the axes outside it. A panel is split
until its error, weighted as its row is, is small beside the heaviest panel of its case. Every sum carries a scale of
its own, so nothing underflows however far out the mass lies.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts, derivative
from theorycalc.formula.numbers import rescue
from theorycalc.formula.numbers.overflow import without_overflow
from theorycalc.formula.numbers.wide import widened
from theorycalc.formula.respelling import respelt
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.gaussian.integration.densities import NORMAL, Axis, log_normal_mass
from theorycalc.gaussian.integration.features import features_by_axis
from theorycalc.gaussian.integration.lattices import MOST_NODES, Lattice, lattice_of, node_counts, spectrum_of
from theorycalc.gaussian.integration.marks import Marker, Marks
from theorycalc.gaussian.integration.panels import LOG, OPEN, PanelRule, RowPanels, first_panels, remainder, rule_of
from theorycalc.gaussian.integration.polynomials import only_jumps
from theorycalc.gaussian.integration.roots import TooManyZeros
from theorycalc.gaussian.integration.scaled import NOTHING, Columns, Formulas, formulas, taken

_BULK_EDGES = (2.6, 5.2)  # radii at which the first panels end, besides 0
_FAR_EDGES = np.array([*range(10, 40, 6), *(40 * 1.5 ** np.arange(32))])
_NODES_AT_ONCE = 1 << 15  # so that they stay in the cache
_ROWS_AT_ONCE = 1 << 13
_SPARE = 3  # in the logarithm, as are the next two: by so much a light row's inner integral may outweigh another's
_LEAST = 5  # depth of any row
_SECOND_TRY = 6
_LATTICE_SLACK = 4  # a row stands for about so many panels
_MOST_ROUNDS = 64
_FEWEST_POINTS = 60  # along one axis
_HOPELESS = 1e8  # first panels of one row, times the points inside each of their nodes
_ROUNDING = 32 * EPS  # of a panel's sum and of the estimate of its error
_LINEAR_WITHIN = 1e-8  # of a zero, relatively, a guard's tangent is more accurate than its rounded value
_AT_ZERO = 1e-13
_LOST_WITHIN = 1e-6  # of a singular point, a value that is not finite is put down to rounding
_LOST_LENGTH = 30  # what is lost there is at most the last value over so many units of the logarithm


class ScaledSums(NamedTuple):
    """Integrals, their errors and the integrals of the absolute value, each times exp(``scale``)."""

    value: Array
    error: Array
    mass: Array
    scale: Array


class Rows(NamedTuple):
    """Each row's case, the logarithm of its weight in that case's integral, and its variables."""

    case: NDArray[np.intp]
    weight: Array
    columns: Columns

    def at(self, picks: NDArray[np.intp]) -> Rows:
        return Rows(self.case[picks], self.weight[picks], taken(self.columns, picks))


@dataclass
class Effort:
    """The state of one integration. Each array has an entry for each case.

    A panel may err by exp(``tolerance``) of the ``heaviest``, as long as points are ``left``. ``brink`` is the weight
    of the integrand where the window, of that ``radius``, cuts it off. Those three are logarithms. If ``wide``, the
    body is evaluated in a form that does not overflow.
    """

    order: int
    wide: bool
    radius: Array
    tolerance: Array
    left: Array
    heaviest: Array
    brink: Array
    marking: float  # what the search for kinks may still cost, over all the cases


class _Level:
    """One axis, with the ``factor`` of the body in which it is the innermost variable."""

    def __init__(self, body: Expr, axes: tuple[Axis, ...], depth: int, factor: Expr, exact: dict[str, Expr]) -> None:
        self._whole, self._depth, axis = (body, axes), depth, axes[depth]
        self.axis, self.factor = axis, factor
        self.exact = {key: (guard, affine_parts(guard, axis.name) is not None) for key, guard in exact.items()}
        inner, is_plain = frozenset(other.name for other in axes[depth + 1 :]), axis.density is NORMAL and not exact
        self.is_steps = is_plain and not inner and only_jumps(factor, axis.name)
        self.spectrum = spectrum_of(body, axis.name, inner) if is_plain else None

    @cached_property
    def marker(self) -> Marker:
        return Marker(self.axis.name, _features(*self._whole)[self._depth].features)

    @cached_property
    def complete(self) -> bool:
        return _features(*self._whole)[self._depth].complete

    @cached_property
    def law(self) -> Formulas:
        """The spread, and the parameters."""
        return formulas(self.axis.density.bulk(*self.axis.parameters)[1], *self.axis.parameters)


_features = lru_cache(maxsize=256)(features_by_axis)


@lru_cache(maxsize=256)
def levels_of(body: Expr, axes: tuple[Axis, ...]) -> tuple[_Level, ...]:
    """The body as a product with one factor for each axis.

    A guard that vanishes at a singular point becomes a symbol, which its axis works out from the exact offset.
    """
    body = respelt(body)
    whole, nodes, guards = body, set(tree.nodes(body)), {}
    has_poles = any(singularities.is_partial(node) and node.args[0].op != "cosh" for node in nodes)
    for depth, own in enumerate(_features(body, axes) if has_poles else ()):
        for feature in own.features:
            if feature.singular and feature.guard.args and feature.guard in nodes:
                guards[feature.guard] = depth
    keys = {guard: f"[guard {k}]" for k, guard in enumerate(sorted(guards, key=lambda guard: -guard.size))}
    depths = {axis.name: k for k, axis in enumerate(axes)} | {keys[guard]: k for guard, k in guards.items()}
    if any(map(rescue.is_exponential, guards)):  # a symbol would hide that its overflow can be undone
        body = without_overflow(body)
    for guard, key in keys.items():
        body = tree.replaced(body, guard, tree.symbol(key))
    factors: list[list[Expr]] = [[] for _ in axes]
    for factor in body.args if body.op == "mul" else (body,):
        factors[max((depths.get(name, 0) for name in factor.symbols), default=0)].append(factor)
    exact = [{keys[g]: g for g in guards if guards[g] == k and keys[g] in body.symbols} for k in range(len(axes))]
    return tuple(_Level(whole, axes, k, tree.mul(*factors[k]), exact[k]) for k in range(len(axes)))


def integrated(levels: Sequence[_Level], rows: Rows, effort: Effort) -> ScaledSums:
    """For each row, the integral over the axes of the levels."""
    if levels[0].spectrum is None or effort.wide:
        return _by_panels(levels, rows, effort)
    depth, top = -effort.tolerance.min(), np.full(len(effort.left), NOTHING)
    np.fmax.at(top, rows.case, rows.weight)
    # A light row gets fewer nodes at first.
    found, again = _by_lattices(
        levels, rows, effort, np.clip(rows.weight - top[rows.case] + _SPARE, _LEAST - depth, 0) + depth
    )
    if len(again):
        found[:, again], still = _by_lattices(levels, rows.at(again), effort, np.full(len(again), depth + _SECOND_TRY))
        if len(again := again[still]):
            found[:, again] = _by_panels(levels, rows.at(again), effort)
    return ScaledSums(*found)


def _by_lattices(levels: Sequence[_Level], rows: Rows, effort: Effort, depths: Array) -> tuple[Array, NDArray[np.intp]]:
    """The sums, by steps that aim at errors of exp(−depth), and the rows for which that has not been enough."""
    assert levels[0].spectrum is not None
    radius = effort.radius.max()
    sizes = node_counts(levels[0].spectrum.frequency(rows.columns, depths), radius)
    order = np.argsort(sizes, kind="stable")
    found, end = np.full((5, len(order)), np.nan), int(np.count_nonzero(sizes <= MOST_NODES))
    while end:  # rows that need about as many nodes go together
        size = int(sizes[order[end - 1]])
        start = max(end - _NODES_AT_ONCE // size, 0)
        picks, end = order[start:end], start
        found[:, picks] = _by_lattice(levels, rows.at(picks), effort, lattice_of(size, radius))
    _, error, mass, scale, floor = found
    weight = rows.weight + scale
    np.fmax.at(effort.heaviest, rows.case, weight + np.log(mass))
    error += mass * np.exp(-depths)
    allowed = _LATTICE_SLACK * np.exp((effort.tolerance + effort.heaviest)[rows.case] - weight)
    floor += mass * _ROUNDING
    again = np.flatnonzero(~(error <= np.maximum(allowed, floor)))
    error += floor
    return found[:4], again


def _by_lattice(levels: Sequence[_Level], rows: Rows, effort: Effort, lattice: Lattice) -> tuple[Array, ...]:
    """The sums, and apart from them the error of the inner integrals."""
    columns = {**rows.columns, levels[0].axis.name: lattice.nodes}
    values = _factor(levels[0], columns, effort)[0]
    scale = floor = np.zeros(len(rows.case))
    if np.shape(values) != (shape := (len(lattice.nodes), len(rows.case))):
        values = np.broadcast_to(values, shape)
    sizes = np.abs(values)
    if levels[1:]:
        weights = rows.weight + np.log(sizes * lattice.weights[:, None])
        columns[levels[0].axis.name] = np.broadcast_to(lattice.nodes, shape)
        inner = _inner(levels[1:], effort, rows.case, weights, columns)
        scale = np.fmax.reduce(inner.scale, axis=0)
        values = values * np.exp(inner.scale - scale)
        floor = lattice.weights @ np.where(np.isinf(inner.error), np.inf, np.abs(values) * inner.error)
        values, sizes = values * inner.value, np.abs(values) * inner.mass
    else:
        effort.left -= np.bincount(rows.case, minlength=len(effort.left)) * len(lattice.nodes)
    edge = np.maximum(sizes[0], sizes[-1]) * lattice.weights[0]
    np.fmax.at(effort.brink, rows.case, rows.weight + scale + np.log(edge))
    value, error = lattice.sums(values)
    return value, error, lattice.weights @ sizes, scale, floor


def _by_panels(levels: Sequence[_Level], rows: Rows, effort: Effort) -> ScaledSums:
    level, count = levels[0], len(rows.case)
    spread, *parameters = level.law(rows.columns)
    edges, marks = _edges_and_marks(level, rows, effort, spread, parameters)
    if level.is_steps:
        return _by_steps(level, rows, effort, edges, marks)
    panels, rule = first_panels(edges, marks), rule_of(effort.order, not level.complete)
    if len(panels.row) * _FEWEST_POINTS ** (len(levels) - 1) > _HOPELESS * count:
        raise TooManyZeros
    owners, kept = [], []
    for round_ in range(_MOST_ROUNDS):
        sums, floor, ends = _evaluated(levels, rows, effort, panels, rule, parameters)
        case, weight = rows.case[panels.row], rows.weight[panels.row] + sums.scale
        np.fmax.at(effort.heaviest, case, weight + np.log(sums.mass))
        if round_ == 0:
            _note_brink(level, effort, panels, case, weight + np.log(ends), edges, parameters)
        allowed = np.exp(effort.tolerance[case] + effort.heaviest[case] - weight)
        again = (sums.error > allowed) & (sums.error > floor) & (effort.left[case] > 0) & (round_ < _MOST_ROUNDS - 1)
        sums.error[...] += floor
        if not again.any():
            owners.append(panels.row)
            kept.append(sums)
            break
        owners.append(panels.row[~again])
        kept.append(ScaledSums(*(field[~again] for field in sums)))
        panels = panels.at(again).halves()
    return _totals(np.concatenate(owners), _joined(kept), count)


def _joined(pieces: Sequence[ScaledSums]) -> ScaledSums:
    return pieces[0] if len(pieces) == 1 else ScaledSums(*map(np.concatenate, zip(*pieces, strict=True)))


def _totals(owners: NDArray[np.intp], sums: ScaledSums, count: int) -> ScaledSums:
    """The sums of each row, on the scale of the largest."""
    size = sums.mass + np.where(np.isfinite(sums.error), sums.error, 0)
    logs, scale = np.fmax(sums.scale + np.log(size), NOTHING), np.full(count, NOTHING)
    np.maximum.at(scale, owners, logs)
    factor = np.exp(np.minimum(sums.scale - scale[owners], 700))
    error = np.where(np.isinf(sums.error), np.inf, sums.error * factor)
    terms = sums.value * factor, error, sums.mass * factor
    value, error, mass = (np.bincount(owners, a, count).astype(float, copy=False) for a in terms)
    return ScaledSums(value, error, mass, scale)


def _edges_and_marks(
    level: _Level, rows: Rows, effort: Effort, spread: Any, parameters: list[Any]
) -> tuple[Array, Marks]:
    density, radius = level.axis.density, effort.radius[rows.case][:, None]
    parameters = [np.reshape(parameter, (-1, 1)) for parameter in parameters]
    far = [*_BULK_EDGES, *_FAR_EDGES[effort.radius.max() - 1 > _FAR_EDGES]]
    edges = np.empty((len(radius), 2 * len(far) + 3))
    edges[:, :1], edges[:, -1:] = density.window(radius, *parameters)
    inner = density.place(np.array([*(-r for r in far[::-1]), 0, *far]), *parameters)
    edges[:, 1:-1] = np.minimum(np.maximum(inner, edges[:, :1]), edges[:, -1:])
    effort.marking -= level.marker.cost * len(edges)
    if effort.marking < 0:
        raise TooManyZeros
    marks = level.marker(rows.columns, edges, spread)
    if density.has_singular_ends:
        ends = [end for end in density.support(*parameters) if math.isfinite(end)]
        marks = marks._replace(singular=np.concatenate([marks.singular, np.tile(ends, (len(edges), 1))], axis=1))
    return edges, marks


def _note_brink(
    level: _Level,
    effort: Effort,
    panels: RowPanels,
    case: NDArray[np.intp],
    logs: Array,
    edges: Array,
    parameters: list[Any],
) -> None:
    """Record the integrand's weight in the first and last panel of each row, unless the law ends there."""
    counts = np.bincount(panels.row, minlength=len(edges))
    last = np.cumsum(counts) - 1
    low, high = level.axis.density.support(*parameters)
    outer = np.concatenate(
        [(last - counts + 1)[(edges[:, 0] > low) & (counts > 0)], last[(edges[:, -1] < high) & (counts > 0)]]
    )
    np.fmax.at(effort.brink, case[outer], logs[outer])


def _factor(level: _Level, columns: Columns, effort: Effort) -> tuple[Any, Any]:
    """The level's factor as a number times e to a power, which is None if it is 0."""
    number, exponent = widened(level.factor) if effort.wide else (level.factor, ZERO)
    if exponent == ZERO:
        return formulas(number)(columns)[0], None
    number, exponent = formulas(number, exponent)(columns)
    return number, np.where(number == 0, NOTHING, exponent)


def _by_steps(level: _Level, rows: Rows, effort: Effort, edges: Array, marks: Marks) -> ScaledSums:
    """Along a normal axis on which the body only jumps, each stretch has its exact probability."""
    points = np.sort(np.concatenate([edges[:, :1], marks.points, edges[:, -1:]], axis=1), axis=1)
    real = points[:, :-1] < points[:, 1:]
    row, low, high = np.nonzero(real)[0], points[:, :-1][real], points[:, 1:][real]
    number, exponent = _factor(level, {**taken(rows.columns, row), level.axis.name: (low + high) / 2}, effort)
    effort.left -= np.bincount(rows.case[row], minlength=len(effort.left)) * effort.order / 2
    counts = np.broadcast_to(number != 0, row.shape)
    row, low, high, value = row[counts], low[counts], high[counts], np.broadcast_to(number, row.shape)[counts]
    logs = log_normal_mass(low, high)
    # What rounding of the two ends may move.
    blur = 2 * EPS * sum(np.abs(x) * np.exp(NORMAL.log(x, x, x) - logs) for x in (low, high))
    scale = logs if exponent is None else logs + exponent[counts] if np.ndim(exponent) else logs + exponent
    found = ScaledSums(value, np.abs(value) * blur, np.abs(value), scale)
    # Two jumps that rounding has made one may hide a stretch, as those of |z − 3| < 1e-20 do.
    own, k = np.nonzero((points[:, 1:-1] == points[:, 2:]) & (points[:, 2:] != 0))
    if len(own):
        x, zero = points[own, k + 1], np.zeros(len(own))
        row, hidden = np.concatenate([row, own]), ScaledSums(zero, 2 * EPS * np.abs(x), zero, NORMAL.log(x, x, x))
        found = _joined([found, hidden])
    return _totals(row, found, len(rows.case))


def _evaluated(
    levels: Sequence[_Level], rows: Rows, effort: Effort, panels: RowPanels, rule: PanelRule, parameters: list[Any]
) -> tuple[ScaledSums, Array, Array]:
    """For each panel: its sums, the error that splitting would not lessen, and the smaller of its outermost values."""
    step = (_ROWS_AT_ONCE if levels[1:] else _NODES_AT_ONCE) // len(rule.nodes)
    found = np.empty((6, len(panels.row)))
    for start in range(0, len(panels.row), step):
        own = panels.at(slice(start, start + step))
        law = [parameter[own.row] if np.ndim(parameter) else parameter for parameter in parameters]
        found[:, start : start + step] = _panel_sums(levels, rows, effort, own, rule, law)
    if len(levels) == 1:
        effort.left -= np.bincount(rows.case[panels.row], minlength=len(effort.left)) * len(rule.nodes)
    return ScaledSums(*found[:4]), found[4] + found[2] * (_ROUNDING + panels.blur()), found[5]


def _panel_sums(
    levels: Sequence[_Level], rows: Rows, effort: Effort, panels: RowPanels, rule: PanelRule, law: list[Any]
) -> tuple[Array, ...]:
    level = levels[0]
    offsets, spacing = panels.offsets(rule.nodes)
    x = panels.anchor + offsets
    columns = _with_axis(level, taken(rows.columns, panels.row), x, panels.anchor, offsets)
    number, exponent = _factor(level, columns, effort)
    logs = level.axis.density.log(x, panels.anchor, offsets, *law)
    logs += spacing
    if exponent is not None:
        logs += exponent
    inner = None
    if levels[1:]:
        weights = rows.weight[panels.row] + logs + np.log(np.abs(number) / len(rule.nodes))
        inner = _inner(levels[1:], effort, rows.case[panels.row], weights, columns)
        logs += inner.scale
    top = np.fmax.reduce(logs, axis=0, initial=NOTHING)
    logs -= top
    values = np.exp(logs, out=logs)
    values *= number
    lost = _drop_lost(values, inner, panels, offsets) if panels.kind.any() else None
    if inner is None:
        value, error, mass = rule.sums(values)
        floor = np.zeros(len(top))
    else:
        sizes = np.abs(values)
        values *= inner.value
        value, error, _ = rule.sums(values)
        mass = rule.weights @ (sizes * inner.mass)
        floor = rule.weights @ np.where(np.isinf(inner.error), 0, sizes * inner.error)
        floor[np.isinf(inner.error).any(axis=0)] = np.inf
    if len(own := np.flatnonzero(panels.kind == OPEN)):
        rest, doubt = remainder(values[:, own], rule.nodes, panels.at(own))
        value[own] += rest
        error[own] += doubt if lost is None else np.where(lost[own] > 0, 0, doubt)
    if panels.kind.any():
        # However little such a panel shows, there may be any amount nearer to its singular point.
        error[(panels.kind > 0) & (panels.near == 0) & rule.blows_up(values)] = np.inf
    if lost is not None:
        error, floor = error + np.where(np.isinf(lost), lost, 0), floor + np.where(np.isinf(lost), 0, lost)
    return value, error, mass, top, floor, np.minimum(np.abs(values[0]), np.abs(values[-1]))


def _with_axis(level: _Level, columns: Columns, x: Array, anchor: Array, offsets: Array) -> Columns:
    """The columns with the axis's nodes, and its singular guards there."""
    name = level.axis.name
    found = {**columns, name: x}
    for key, (guard, is_affine) in level.exact.items():
        start, slope = formulas(guard, _slope(guard, name))({**columns, name: anchor})
        vanishes = np.abs(start) <= _AT_ZERO * np.abs(slope * anchor)
        if is_affine:
            found[key] = np.where(vanishes, 0, start) + slope * offsets
        else:
            close = vanishes & (np.abs(offsets) < _LINEAR_WITHIN * np.abs(anchor)) & (slope != 0)
            found[key] = np.where(close, slope * offsets, formulas(guard)(found)[0])
    return found


_slope = lru_cache(maxsize=256)(derivative)


def _inner(
    levels: Sequence[_Level], effort: Effort, case: NDArray[np.intp], weights: Array, columns: Columns
) -> ScaledSums:
    """The inner integrals at the nodes, but for those whose weight is 0."""
    node, panel = np.nonzero(weights > NOTHING / 2)
    own = {
        name: column[node, panel] if column.ndim == 2 else column[panel] if column.ndim else column
        for name, column in columns.items()
    }
    found = np.zeros((4, *weights.shape))
    found[3] = NOTHING
    if len(node):
        found[:, node, panel] = integrated(levels, Rows(case[panel], weights[node, panel], own), effort)
    return ScaledSums(*found)


def _drop_lost(values: Array, inner: ScaledSums | None, panels: RowPanels, offsets: Array) -> Array | None:
    """Put 0 for the values that rounding has spoilt beside a singular point, and bound what they might have added.

    The bound is infinite for a panel that should be split to find a better one.
    """
    spoilt = ~np.isfinite(values if inner is None else values + inner.value + inner.error)
    if not spoilt.any():
        return None
    spoilt &= (panels.kind > 0) & (np.abs(offsets) < _LOST_WITHIN * np.maximum(np.abs(panels.anchor), 1))
    values[spoilt] = 0
    sizes = np.abs(values)
    if inner is not None:
        for field in inner[:3]:
            field[spoilt] = 0
        sizes *= inner.mass
    length = np.log(panels.far / panels.near)
    nearest = sizes[np.argmax(~spoilt, axis=0), np.arange(len(length))]
    settled = (panels.kind >= LOG) & ((length < 2) | spoilt.all(axis=0))
    return np.where(spoilt.any(axis=0), np.where(settled, _LOST_LENGTH * nearest / length, np.inf), 0)
