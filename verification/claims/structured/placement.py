"""One variable's values in a batch: drawn afresh, or moved to the nearest that meet its constraints."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.language.floats.batch import Batch, Rows
from theorycalc.language.floats.small_matrices import eigensystem
from theorycalc.language.parts import free
from verification.claims.ranges import Real
from verification.claims.structured.constraints import SEMIDEFINITE_SETS, SYMMETRIC, Level, Variable
from verification.claims.structured.sampling import REACH, ArraySampler, lengths, symmetrised

DEFINITE = 1e-11  # the least eigenvalue of a definite matrix, beside its largest; floats could not invert one with less
_ON_THE_SET = 1e-12  # the relative distance from a set that rounding explains
_LARGEST = 1e150  # an entry whose square is still a float
_ROUNDS = 12  # of projections on a set and on its conditions in turn
_OPEN_END = 1e-12  # how near, relatively, a value comes to an open end that varies


def reach_within(longest: float) -> int:
    """The digits that a number may have. A count has more in a stage that is longer than other numbers reach."""
    return max(REACH, math.ceil(math.log10(longest))) if math.isfinite(longest) else REACH


class Placement:
    """The ``batch`` holds the variables that come earlier. A count stays within ``longest`` in size.

    No number has more digits than ``reach``, if that is given in place of the usual.
    """

    def __init__(
        self, variable: Variable, shape: tuple[int, int], batch: Batch, longest: float = math.inf, reach: int = 0
    ) -> None:
        self._variable, self._shape, self._batch, self._longest = variable, shape, batch, longest
        self._reach = reach or reach_within(longest)
        self._low, self._high = self._ends()

    def _ends(self) -> tuple[Array, Array]:
        """The ends of the entries."""
        variable, batch = self._variable, self._batch
        if variable.kind == "corners":
            return batch(variable.ends[0]).value, batch(variable.ends[1]).value
        first, last = variable.span.limits(self._reach)
        low = np.full((1, 1, 1), first if math.isfinite(variable.span.low) else -math.inf)
        high = np.full((1, 1, 1), last if math.isfinite(variable.span.high) else math.inf)
        for bound in variable.bounds:
            slope, rest = batch(bound.slope).value, batch(bound.rest).value
            end = -rest / slope
            if bound.strict:
                end = end + np.sign(slope) * (_OPEN_END * np.abs(end) + 10.0**-REACH)
            # A bound that has no value, or that no value meets, leaves an empty range.
            end = np.where(np.isnan(slope + rest) | ((slope == 0) & (rest < 0)), np.nan, end)
            low = np.where((slope > 0) | (np.isnan(end) & (rest != 0)), np.maximum(low, end), low)
            high = np.where(slope < 0, np.minimum(high, end), high)
        if math.isfinite(self._longest):
            low, high = np.maximum(low, -self._longest), np.minimum(high, self._longest)
        if variable.extent.integer and variable.bounds:
            return np.ceil(low - 4 * EPS * np.abs(low)), np.floor(high + 4 * EPS * np.abs(high))
        return low, high

    def drawn(self, sampler: ArraySampler, others: list[tuple[Variable, Array]]) -> tuple[Array, Array]:
        """New values, some of them made from the ``others`` of the same shape, and their shortfalls."""
        variable = self._variable
        if variable.solution is not None:
            return self.nearest(np.zeros((sampler.count, *self._shape)))
        if variable.matrix_bounds:
            return self._constrained(*self._between_matrices(sampler))
        stack = self._of_the_set(sampler) if variable.shape else self._number(sampler)
        semidefinite = variable.kind in SEMIDEFINITE_SETS
        others = [pair for pair in others if not semidefinite or pair[0].kind in SEMIDEFINITE_SETS]
        for _, other in others[-2:]:
            if variable.shape:
                stack = sampler.related(stack, other, signed=not semidefinite)
            else:
                stack = np.where(sampler.rng.random(stack.shape) < 0.04, other, stack)
        if variable.kind == "pd":
            ridge = 10 ** -((math.sqrt(-math.log10(DEFINITE)) * sampler.rng.random((len(stack), 1, 1))) ** 2)
            size = lengths(stack)
            stack = stack + np.where(size > 0, ridge * size, 1) * np.eye(self._shape[0])
        return self._constrained(*((stack, np.zeros(len(stack))) if semidefinite else self._in_the_set(stack)))

    def nearest(self, stack: Array) -> tuple[Array, Array]:
        """Values near these that meet the constraints, and by how much each still falls short of its set."""
        if self._variable.solution is None:
            return self._constrained(*self._in_the_set(stack))
        stack = self._batch(self._variable.solution).value + np.zeros(stack.shape)
        return stack, self._distance(stack)

    def _number(self, sampler: ArraySampler) -> Array:
        rng, count, low, high = sampler.rng, sampler.count, self._low, self._high
        own = self._variable.span.sample(rng, count, REACH).reshape(-1, 1, 1)
        if not self._variable.bounds and math.isinf(self._longest):
            return own
        step = Real(0).sample(rng, count, REACH).reshape(-1, 1, 1)
        share = sampler.fractions(1, 1)
        if math.isfinite(self._longest):  # counts are spread over their digits as well
            share = np.where(rng.random(share.shape) < 0.3, (high - low + 1) ** -rng.random(share.shape), share)
        within = np.where(share == 1, high, low + share * (high - low))
        moved = np.where(np.isfinite(low), np.where(np.isfinite(high), within, low + step), high - step)
        return np.where((own < low) | (own > high) | ((rng.random(own.shape) < 0.6) & np.isfinite(moved)), moved, own)

    def _of_the_set(self, sampler: ArraySampler) -> Array:
        kind, (rows, columns) = self._variable.kind, self._shape
        if kind in ("box", "corners"):
            return sampler.between(self._low, self._high, rows, columns)
        if kind in SYMMETRIC:
            return (sampler.symmetric if kind == "sym" else sampler.semidefinite)(rows) * sampler.scales()
        if kind == "orthogonal":
            return (sampler.bases(max(rows, columns)) @ sampler.bases(max(rows, columns)).mT)[:, :rows, :columns]
        if kind == "projection":
            return sampler.contractions(rows)
        stack = sampler.general(rows, columns)
        if kind == "ball":
            return _unit(stack) * np.minimum(1.5 * sampler.fractions(1, 1), 1)
        return np.abs(stack) if kind == "simplex" else stack

    def _matrix_limits(self) -> tuple[Array | None, Array | None]:
        bounds = self._variable.matrix_bounds
        limits = (bounds.get(1, ZERO if self._variable.kind in SEMIDEFINITE_SETS else None), bounds.get(-1))
        floor, ceiling = (None if f is None else self._batch(f).value + np.zeros(self._shape) for f in limits)
        return floor, ceiling

    def _between_matrices(self, sampler: ArraySampler) -> tuple[Array, Array]:
        floor, ceiling = self._matrix_limits()
        if floor is not None and ceiling is not None:
            root, _, shortfall = _root(ceiling - floor)
            inner = sampler.contractions(self._shape[0])
            inner = inner + self._margin * (np.eye(self._shape[0]) - inner)
            return floor + symmetrised(root @ inner @ root.mT), shortfall + _unusable(floor)
        limit, side = (floor, 1) if floor is not None else (ceiling, -1)
        assert limit is not None
        step = sampler.semidefinite(self._shape[0]) * sampler.scales()
        return limit + side * step, _unusable(limit)

    @property
    def _margin(self) -> float:
        return DEFINITE if self._variable.kind == "pd" and 1 not in self._variable.matrix_bounds else 0.0

    def _in_the_set(self, stack: Array) -> tuple[Array, Array]:
        """The nearest members, and the shortfall of the cases in which there is none."""
        variable, none = self._variable, np.zeros(len(stack))
        if variable.matrix_bounds or variable.kind in SEMIDEFINITE_SETS:
            return self._in_matrix_bounds(symmetrised(_tame(stack)))
        if variable.kind == "box":
            largest = 10.0**self._reach
            stack = np.clip(np.round(stack) if variable.extent.integer else stack, -largest, largest)
            excess = np.where(self._low <= self._high, 0, np.nan_to_num(self._low - self._high, nan=1)).sum(axis=(1, 2))
            return np.clip(stack, self._low, self._high) + 0.0, none + excess
        if variable.kind == "corners":
            return np.where(2 * stack > self._low + self._high, self._high, self._low), none
        if variable.kind == "simplex":
            stack = np.maximum(stack, 0)
            stack = np.where(stack.any(axis=1, keepdims=True), stack, 1)
            return stack / stack.sum(axis=1, keepdims=True), none
        if variable.kind == "orthogonal":
            left, _, right = np.linalg.svd(_tame(stack), full_matrices=False)
            return left @ right, none
        if variable.kind == "projection":
            return _with_eigenvalues(symmetrised(stack), lambda values: np.where(values > 0.5, 1.0, 0.0)), none
        if variable.kind == "sym":
            return symmetrised(stack), none
        return (_unit(stack) if variable.kind == "sphere" else stack / np.maximum(lengths(stack), 1)), none

    def _in_matrix_bounds(self, stack: Array) -> tuple[Array, Array]:
        floor, ceiling = self._matrix_limits()
        if floor is not None and ceiling is not None:
            root, inverse, shortfall = _root(ceiling - floor)
            inner = _with_eigenvalues(inverse @ (stack - floor) @ inverse.mT, lambda s: np.clip(s, self._margin, 1))
            return floor + symmetrised(root @ inner @ root.mT), shortfall + _unusable(floor)
        limit, side = (floor, 1) if floor is not None else (ceiling, -1)
        assert limit is not None

        def positive(values: Array) -> Array:
            largest: Array = np.abs(values).max(axis=1, keepdims=True)
            return np.maximum(values, self._margin * (largest + 10.0**-REACH))

        return limit + side * _with_eigenvalues(side * (stack - limit), positive), _unusable(limit)

    def _distance(self, stack: Array) -> Array:
        member, shortfall = self._in_the_set(stack)
        distance = np.nan_to_num(lengths(member - stack) / (lengths(stack) + 1e-300), nan=1)[:, 0, 0]
        outside_open_end = ((stack == 0) & (member != 0)).any(axis=(1, 2)) & (self._variable.kind == "box")
        return np.asarray(shortfall + np.where(distance > _ON_THE_SET, distance, np.where(outside_open_end, EPS, 0)))

    def _constrained(self, stack: Array, shortfall: Array) -> tuple[Array, Array]:
        variable = self._variable
        if not (variable.levels or variable.residuals):
            return stack, shortfall + np.zeros(len(stack))
        moves: list[Callable[[Array], Array]] = [self._onto_equations()] if variable.residuals else []
        moves += [partial(self._scaled, level) for level in variable.levels]
        stays = variable.is_cone and not (variable.bounds or variable.matrix_bounds or variable.residuals)
        stays = stays and all(level.centre == ZERO for level in variable.levels)
        for _ in range(_ROUNDS):
            for move in moves:
                stack = move(stack)
            if stays or (variable.is_unrestricted and not variable.matrix_bounds):
                return stack, shortfall + np.zeros(len(stack))
            if np.mean((distance := self._distance(stack)) > shortfall) < 0.1:
                break
            stack = np.where(distance[:, None, None] > 0, self._in_the_set(stack)[0], stack)
        return stack, distance

    def _at(self, formula: Expr, stack: Array, rows: Rows) -> Array:
        values = {self._variable.name: Noisy(stack, np.zeros(stack.shape))}
        return np.asarray(self._batch.inner(rows, values)(formula).value)

    def _scaled(self, level: Level, stack: Array) -> Array:
        centre, limit = self._batch(level.centre).value, self._batch(level.limit).value
        measure = self._at(level.measure, stack - centre, np.arange(len(stack)))
        factor = (limit / measure) ** (1 / self._batch(level.degree).value)
        needed = (level.side * (measure - limit) < 0) | (level.side == 0)
        return np.where(
            needed & np.isfinite(factor) & (limit / measure >= 0), centre + factor * (stack - centre), stack
        )

    def _onto_equations(self) -> Callable[[Array], Array]:
        """The orthogonal projection on the solutions of the linear equations."""
        variable, width = self._variable, math.prod(self._shape)
        names = frozenset().union(*map(free, variable.residuals)) - {variable.name, *self._batch.sizes}
        count = self._batch.count if names else 1
        probes = np.eye(width + 1, width).reshape(-1, *self._shape)
        probes = np.tile(symmetrised(probes) if variable.kind in SYMMETRIC else probes, (count, 1, 1))
        rows = np.repeat(np.arange(count), width + 1)
        images = [self._at(residual, probes, rows).reshape(count, width + 1, -1) for residual in variable.residuals]
        if variable.kind == "simplex":
            images.append(probes.sum(axis=1).reshape(count, width + 1, 1) - 1)
        image = _tame(np.concatenate(images, axis=2))
        offset, slopes = image[:, -1:], image[:, :-1] - image[:, -1:]
        single = slopes.shape[2] == 1
        inverse = slopes.mT / (lengths(slopes) ** 2 + 1e-300) if single else np.linalg.pinv(slopes, rcond=_ON_THE_SET)

        def projected(stack: Array) -> Array:
            flat = stack.reshape(-1, 1, width)
            moved = flat - (flat @ slopes + offset) @ inverse
            # What is left of an array that lay across the solutions is rounding error.
            moved = np.where(lengths(moved) > _ON_THE_SET * lengths(flat), moved, 0)
            return np.asarray(moved - (moved @ slopes + offset) @ inverse).reshape(stack.shape)

        return projected


def _tame(stack: Array, fill: float = 0) -> Array:
    """The stack without the entries that LAPACK would refuse, or overflow on."""
    return np.where(np.abs(stack) < _LARGEST, stack, fill)


def _unit(stack: Array) -> Array:
    stack = np.where(lengths(stack) > 0, stack, np.eye(*stack.shape[1:]))
    return stack / lengths(stack)


def _unusable(limit: Array) -> Array:
    """1 for a limit that is not a symmetric matrix, and otherwise 0."""
    return np.where(lengths(limit - limit.mT) <= _ON_THE_SET * lengths(limit), 0.0, 1.0)[:, 0, 0]


def _with_eigenvalues(stack: Array, change: Callable[[Array], Array]) -> Array:
    values, vectors = eigensystem(_tame(stack))
    return symmetrised(vectors * change(values)[:, None] @ vectors.mT)


def _root(gap: Array) -> tuple[Array, Array, Array]:
    """R with R·R′ the gap, its pseudo-inverse, and how far the gap is from semidefinite."""
    gap = _tame(gap, -1)
    diagonal = np.einsum("nii->ni", gap)
    values, vectors = diagonal, np.eye(gap.shape[1])
    if np.count_nonzero(gap) > np.count_nonzero(diagonal):
        values, vectors = eigensystem(gap)
    noise = _ON_THE_SET * np.abs(values).max(axis=1, keepdims=True)
    roots = np.sqrt(np.maximum(values, 0))[:, None]
    inverse = (vectors * np.where((values > noise)[:, None], 1 / roots, 0)).mT
    return vectors * roots, inverse, np.where(values < -noise, -values, 0).sum(axis=1) + _unusable(gap)
