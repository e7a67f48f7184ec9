"""A claim's whole domain, with each case laid out as one row of floats."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import Array
from verification.claims.ranges import Integer, Real, Vector, scalar_range, whole_number

MAX_COORDINATES = 2000


class Space:
    """The scalars come first, a column each. A vector has columns for its largest size; those unused hold zero.

    Unbounded ranges are searched up to 10^``reach``.
    """

    def __init__(self, domain: Mapping[str, Any], reach: int) -> None:
        if not isinstance(domain, Mapping) or not all(isinstance(name, str) for name in domain):
            raise InputError(f'domain must map names to ranges, as in {{"x": (0, 3)}}, but it is {quoted(domain)}.')
        self.names, self.reach = list(domain), reach
        self.scalars = {name: scalar_range(name, r) for name, r in domain.items() if not isinstance(r, Vector)}
        self.vectors = {name: r for name, r in domain.items() if isinstance(r, Vector)}
        self.column = {name: k for k, name in enumerate(self.scalars)}
        self._shapes = {name: [self._largest(name, n) for n in v.shape] for name, v in self.vectors.items()}
        starts = list(itertools.accumulate(map(math.prod, self._shapes.values()), initial=len(self.scalars)))
        self.block = {name: slice(starts[k], starts[k + 1]) for k, name in enumerate(self.vectors)}
        self.size = starts[-1]
        if self.size > MAX_COORDINATES:
            raise InputError(f"the domain has up to {self.size:,} coordinates; the limit is {MAX_COORDINATES:,}.")
        self.dimensions = {n for vector in self.vectors.values() for n in vector.shape if isinstance(n, str)}

    def _largest(self, name: str, size: int | str) -> int:
        if not isinstance(size, str):
            return size
        sizes = self.scalars.get(size)
        if not isinstance(sizes, Integer) or sizes.limits(self.reach)[0] < 1 or math.isinf(sizes.high):
            raise InputError(
                f"the size {quoted(size)} of the vector {name} needs a bounded range of positive integers: "
                f"add {quoted(size)}: Integer(1, 10) to the domain."
            )
        return int(sizes.limits(self.reach)[1])

    def used(self, name: str, points: Array) -> NDArray[np.bool_]:
        """Which of a vector's columns each case uses."""
        mask = np.ones((len(points), math.prod(self._shapes[name])), dtype=bool)
        for size, index in zip(self.vectors[name].shape, np.indices(self._shapes[name]), strict=True):
            if isinstance(size, str):
                mask &= index.ravel() < points[:, [self.column[size]]]
        return mask

    def project(self, points: Array, reach: int = 0) -> Array:
        """The nearest cases of the domain, with numbers of the usual digits or of up to ``reach``."""
        points, reach = np.nan_to_num(points), reach or self.reach
        for k, scalar in enumerate(self.scalars.values()):
            points[:, k] = scalar.project(points[:, k], reach)
        for name, block in self.block.items():
            points[:, block] = self.vectors[name].project(points[:, block], self.used(name, points), reach)
        return points

    def members(self, limit: int) -> Array | None:
        """Every case, if there are at most ``limit``."""
        ends = [scalar.limits(self.reach) for scalar in self.scalars.values()]
        discrete = all(isinstance(r, Integer) or r.low == r.high for r in self.scalars.values())
        if self.vectors or not discrete or math.prod(high - low + 1 for low, high in ends) > limit:
            return None
        cases = list(itertools.product(*(low + np.arange(high - low + 1) for low, high in ends)))
        return np.array(cases, dtype=float).reshape(len(cases), self.size)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        """Distinct cases: corners first, then a mixture that reaches edges, diagonals and every scale."""
        points = np.zeros((count, self.size))
        for k, scalar in enumerate(self.scalars.values()):
            points[:, k] = scalar.sample(rng, count, self.reach)
            if k:
                diagonal = np.flatnonzero(rng.random(count) < 0.05)
                points[diagonal, k] = scalar.project(points[diagonal, rng.integers(k, size=len(diagonal))], self.reach)
        corners = self._corners(rng, count // 4)
        points[: len(corners), : len(self.scalars)] = corners
        for name, block in self.block.items():
            alike = [
                points[:, self.block[other]]
                for other, shape in self._shapes.items()
                if self.block[other].start < block.start and shape == self._shapes[name]
            ]
            points[:, block] = self.vectors[name].sample(rng, self.used(name, points), self.reach, alike)
        return points[distinct(points)]

    def _corners(self, rng: np.random.Generator, limit: int) -> Array:
        def marks(scalar: Real, extra: list[float]) -> list[float]:
            return sorted(set(scalar.project(np.array([*scalar.anchors, *extra]), self.reach).tolist()))

        for extra in ([1.0, -1.0, 0.5, 2.0, -math.inf, math.inf], [1.0], []):
            axes = [marks(scalar, extra) for scalar in self.scalars.values()]
            if math.prod(map(len, axes)) <= limit:
                return np.array(list(itertools.product(*axes)))
        return np.array([rng.choice(axis, limit) for axis in axes]).T.reshape(limit, len(axes))

    def strides(self, points: Array) -> Array:
        """The size of a first local step in each column. Dimensions stay as they are."""
        strides = np.zeros_like(points)
        for k, (name, scalar) in enumerate(self.scalars.items()):
            if name not in self.dimensions and scalar.low < scalar.high:
                strides[:, k] = scalar.stride(points[:, k])
        for name, block in self.block.items():
            used = self.used(name, points)
            typical = np.sqrt((points[:, block] ** 2).sum(axis=1) / used.sum(axis=1))[:, None]
            strides[:, block] = 0.2 * np.where(typical > 0, typical, 0.1) * used
        return strides

    def remote(self, points: Array) -> NDArray[np.bool_]:
        """The cases that are over halfway, in digits, to where the search stops short of infinity or of zero."""
        sizes = [(scalar, np.abs(points[:, k])) for k, scalar in enumerate(self.scalars.values())]
        sizes += [(v.entries or v.norm, np.abs(points[:, self.block[n]]).max(axis=1)) for n, v in self.vectors.items()]
        far, remote = 10.0 ** (self.reach / 2), np.zeros(len(points), dtype=bool)
        for scalar, size in sizes:
            remote |= (size > far) & math.isinf(scalar.high - scalar.low)
            remote |= (size > 0) & (size < 1 / far) & (scalar.low <= 0 <= scalar.high)
        return remote

    def values(self, point: Array) -> dict[str, Any]:
        """One case as a claim's arguments: floats, ints and arrays."""
        values: dict[str, Any] = {
            name: whole_number(value) if isinstance(scalar, Integer) else value
            for (name, scalar), value in zip(self.scalars.items(), point.tolist(), strict=False)
        }
        for name, block in self.block.items():
            sizes = (values[size] if isinstance(size, str) else size for size in self.vectors[name].shape)
            values[name] = point[block].reshape(self._shapes[name])[tuple(map(slice, sizes))].copy()
        return {name: values[name] for name in self.names}


def distinct(points: Array) -> NDArray[np.intp]:
    """The index of the first of each distinct row, in order."""
    keys = np.zeros(len(points), dtype=np.uint64)
    for column in np.ascontiguousarray(points.T).view(np.uint64):
        keys = (keys ^ column) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return np.sort(np.unique(keys, return_index=True)[1])


def complexity(point: Array) -> tuple[int, float]:
    """Orders cases from the simplest: by how many characters they take to write out, then by size."""
    return sum(len(np.format_float_positional(x, trim="-")) for x in point if x), float(np.abs(point).sum())
