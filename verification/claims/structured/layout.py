"""The cases that share their sizes, each laid out as one row of floats, and quick readings of them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.language.floats.batch import Batch, Reading, stacked
from theorycalc.language.logic import SEMIDEFINITE, STRICT, Link
from theorycalc.language.shapes import Shape
from verification.claims.search.outwards import MOST_DIGITS, POWERS, array_ray, edge_gap, inwards, moving, number_ray
from verification.claims.search.problem import Readings, slack_of
from verification.claims.search.space import distinct
from verification.claims.structured.constraints import Construction, Variable
from verification.claims.structured.placement import Placement, reach_within
from verification.claims.structured.sampling import REACH, ArraySampler, lengths

REMOTE_ARRAY = 1e3  # halfway, in digits, to the largest and the smallest scale of the arrays that are drawn
_LENGTHY = 1e4  # terms: a root of fewer shows no trend
_EQUAL = 1e-11  # the relative gap that a projection may leave in an equation
_NO_VALUE = 1e300  # the shortfall of a condition that has no value


class Stage(NamedTuple):
    """The sizes of the arrays, and the most that a variable which counts terms may be."""

    sizes: tuple[tuple[str, int], ...]
    longest: float = math.inf


class Layout:
    """The cases of one ``stage``. A row holds the variables' entries, and last how far they are from their sets.

    ``width`` counts those entries, and ``bulk`` adds those of the random arrays.
    """

    def __init__(self, plan: Construction, link: Link, stage: Stage, reading: Reading) -> None:
        self.plan, self.stage, self.sizes = plan, stage, dict(stage.sizes)
        self._link, self._reading = link, reading
        self.shapes = {variable.name: self._shape(variable.shape) for variable in plan.variables}
        starts = list(itertools.accumulate(map(math.prod, self.shapes.values()), initial=0))
        self.block = {name: slice(starts[k], starts[k + 1]) for k, name in enumerate(self.shapes)}
        self.width = starts[-1]
        self.bulk = self.width + sum(math.prod(self._shape(shape)) for shape in plan.random_shapes)

    def _shape(self, shape: Shape) -> tuple[int, int]:
        rows, columns = (self.sizes[size] if isinstance(size, str) else size for size in shape or (1, 1))
        return rows, columns

    def stacks(self, points: Array) -> dict[str, Array]:
        return {name: points[:, block].reshape(len(points), *self.shapes[name]) for name, block in self.block.items()}

    def _placed(
        self, count: int, place: Callable[[Variable, Placement, Array], tuple[Array, Array]], reach: int = 0
    ) -> Array:
        points, values = np.zeros((count, self.width + 1)), dict[str, Noisy]()
        batch = Batch(count, self.sizes, values, self._reading)
        for variable in self.plan.variables:
            longest = self.stage.longest if variable.name in self.plan.counts else math.inf
            stack, shortfall = place(
                variable, Placement(variable, self.shapes[variable.name], batch, longest, reach), points
            )
            points[:, self.block[variable.name]] = stack.reshape(count, -1)
            points[:, -1] += shortfall
            values[variable.name] = Noisy(stack, np.zeros(stack.shape))
            self._reading.charge(4, 2 * stack.size)
        lost = ~np.isfinite(points).all(axis=1)
        points[lost] = np.eye(1, self.width + 1, self.width) * _NO_VALUE
        return points

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        sampler = ArraySampler(rng, count)

        def place(variable: Variable, placement: Placement, points: Array) -> tuple[Array, Array]:
            earlier = self.plan.variables[: self.plan.variables.index(variable)]
            stacks = self.stacks(points)
            return placement.drawn(sampler, [(v, stacks[v.name]) for v in earlier if v.shape == variable.shape])

        return self._placed(count, place)

    def project(self, points: Array, reach: int = 0) -> Array:
        """Cases near these rows, with numbers of the usual digits or of up to ``reach``."""
        stacks = self.stacks(points)
        return self._placed(len(points), lambda variable, placement, _: placement.nearest(stacks[variable.name]), reach)

    def with_extreme_counts(self, points: Array, rows: int) -> Array:
        """The cases with every count at its farther end in the first rows, and at the other in the last."""
        for variable in (variable for variable in self.plan.variables if variable.name in self.plan.counts):
            end = 10.0 ** reach_within(self.stage.longest) * (-1 if -variable.span.low > variable.span.high else 1)
            points[-1, self.block[variable.name]], points[:rows, self.block[variable.name]] = -end, end
        return self.project(points) if self.plan.counts else points

    def with_patterns(self, point: Array) -> Array:
        """The case with its arrays constant, as the identity, and decaying: few random cases could miss these."""
        points = np.tile(point, (3, 1))
        for name in (variable.name for variable in self.plan.variables if variable.shape):
            ones, unit = np.ones(self.shapes[name]), np.eye(*self.shapes[name])
            decay = (ones if 1 in ones.shape else unit) / np.sqrt(1 + np.indices(ones.shape).max(axis=0))
            points[:, self.block[name]] = ones.ravel(), unit.ravel(), decay.ravel()
        return self.project(points)

    def ray(self, point: Array) -> Array:
        """The case's way outwards, which ends where the domain does."""
        rows = np.tile(point, (len(POWERS), 1))
        for variable in (variable for variable in self.plan.variables if variable.solution is None):
            block = self.block[variable.name]
            if variable.shape:
                rows[:, block] = array_ray(point[block], REMOTE_ARRAY)
            elif variable.name in self.plan.counts:
                if variable.name in self.plan.unbounded:
                    rows[:, block.start] = inwards(number_ray(variable.span, float(point[block.start]), _LENGTHY))
            else:
                rows[:, block.start] = number_ray(variable.span, float(point[block.start]), 10.0 ** (REACH / 2))
        return self.project(rows, MOST_DIGITS) if len(rows := moving(rows)) else rows

    def edge_gap(self, point: Array, conditions: Iterable[Link]) -> float:
        """How near the case is, relatively, to the edge of a strict condition, or to an open end that varies."""
        batch = Batch(
            1, self.sizes, {n: stacked(stack) for n, stack in self.stacks(point[None]).items()}, self._reading
        )
        sides = [_gauged(batch, link) for link in conditions if link.relation in STRICT]
        for variable in (variable for variable in self.plan.variables if not variable.shape):
            for bound in (bound for bound in variable.bounds if bound.strict):
                slope, rest = (batch(part).value.ravel() for part in (bound.slope, bound.rest))
                sides.append([slope * point[self.block[variable.name]], -rest])
        return edge_gap(sides)

    def members(self, limit: int) -> Array | None:
        """Every case, if the variables are whole numbers and there are at most ``limit``."""
        axes = []
        for variable in self.plan.variables:
            longest = self.stage.longest if variable.name in self.plan.counts else math.inf
            low, high = np.clip(variable.span.limits(REACH), -longest, longest)
            if variable.shape or not variable.extent.integer or high - low >= limit:
                return None
            axes.append(np.arange(low, high + 1))
        if not axes or not 0 < math.prod(map(len, axes)) <= limit:
            return None
        points = self.project(np.stack(np.meshgrid(*axes, np.zeros(1)), axis=-1).reshape(-1, self.width + 1))
        return points[distinct(points)]

    def terms(self, points: Array) -> Array:
        """The farthest index of a sum or a recursion in each case, as far as the variables set it."""
        columns = [points[:, self.block[name].start] for name in self.plan.counts]
        if columns:
            values = {name: stacked(stack) for name, stack in self.stacks(points).items()}
            columns += map(Batch(len(points), self.sizes, values, self._reading).numbers, self.plan.ends_of_runs)
        return np.asarray(np.fmax.reduce(np.abs([np.zeros(len(points)), *columns])))

    @staticmethod
    def without_value(readings: Readings) -> NDArray[np.bool_]:
        """The cases in which a condition has no value."""
        return readings.shortfall >= _NO_VALUE

    def strides(self, points: Array) -> Array:
        """The size of a first local step in each column."""
        strides, stacks = np.zeros_like(points), self.stacks(points)
        for variable in self.plan.variables:
            stack = stacks[variable.name]
            if variable.solution is not None or variable.span.low == variable.span.high:
                continue
            if variable.shape:
                typical = lengths(stack)[:, 0] / math.sqrt(stack[0].size)
                stride = 0.2 * np.where(typical > 0, typical, 0.1)
                coarse = variable.kind == "corners" or variable.extent.integer
                strides[:, self.block[variable.name]] = np.maximum(3 * stride, 0.4) if coarse else stride
            else:
                strides[:, self.block[variable.name]] = 2 * variable.span.stride(stack[:, 0])
        return strides

    def resized(self, point: Array, source: Layout) -> Array:
        """A case of other sizes, cut or padded with zeros, and stretched, to these."""
        points = np.zeros((2, self.width + 1))
        for name, (array,) in source.stacks(point[None]).items():
            shape = self.shapes[name]
            padded = np.pad(array, [(0, max(new - old, 0)) for new, old in zip(shape, array.shape, strict=True)])
            picks = np.ix_(*(np.arange(new) * old // new for new, old in zip(shape, array.shape, strict=True)))
            points[:, self.block[name]] = padded[: shape[0], : shape[1]].ravel(), array[picks].ravel()
        return self.project(points)

    def survey(self, points: Array) -> Readings:
        values = {name: stacked(np.ascontiguousarray(stack)) for name, stack in self.stacks(points).items()}
        batch = Batch(len(points), self.sizes, values, self._reading)
        shortfall = points[:, -1] + sum(shortfall_of(batch, link) for link in self.plan.checked)
        fields, inside = np.full((4, len(points)), np.nan), np.flatnonzero(shortfall == 0)
        if len(inside) == len(points):
            fields[:] = _gauged(batch, self._link)
        elif len(inside):
            kept: Mapping[str, Noisy] = {n: Noisy(v.value[inside], v.error[inside]) for n, v in values.items()}
            fields[:, inside] = _gauged(Batch(len(inside), self.sizes, kept, self._reading), self._link)
        return Readings(points, fields[0], fields[1], fields[2], fields[3], shortfall)


def shortfall_of(batch: Batch, condition: Link) -> Array:
    """By how much each case fails the condition. One on its edge is let in, since it may have been put there."""
    left, right, slack, error = _gauged(batch, condition)
    if condition.relation in (*STRICT, "!="):
        met = slack > error
    else:
        allowed = error + (_EQUAL * (np.abs(left) + np.abs(right)) if condition.relation == "==" else 0)
        met = (slack >= 0) | ((slack >= -allowed) & np.isfinite(allowed))
    return np.where(met | (slack == np.inf), 0, np.nan_to_num(np.abs(slack), nan=_NO_VALUE, posinf=_NO_VALUE) + 1e-300)


def _gauged(batch: Batch, link: Link) -> list[Array]:
    """The sides, the slack and its error; of arrays, at the worst entry. The sides of ``<<=`` are their lengths."""
    left, right = batch(link.left), batch(link.right)
    if link.relation == SEMIDEFINITE:
        least = batch(link.between_numbers().left)
        fields = [lengths(left.value), lengths(right.value), least.value, 2 * least.error]
    else:
        slack = slack_of(link.relation, left.value, right.value)
        fields = [left.value, right.value, slack, 2 * (left.error + right.error) + EPS * np.abs(slack)]
    _, rows, columns = fields[2].shape
    tables = [np.broadcast_to(field, (batch.count, rows, columns)).reshape(batch.count, -1) for field in fields]
    if rows * columns == 1:
        return [table[:, 0] for table in tables]
    # An entry with no value counts as the worst.
    worst = (
        np.argmax(tables[2] - tables[3], axis=1) if link.relation == "!=" else np.argmin(tables[2] + tables[3], axis=1)
    )
    return [table[np.arange(batch.count), worst] for table in tables]
