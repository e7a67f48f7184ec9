"""Sets of arrays as formulas in numbers that have plain ranges. A set's charts together cover it exactly."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from theorycalc.formula import tree
from theorycalc.formula.tree import ONE, ZERO, Expr
from theorycalc.language.declarations import ArraySet, Extent
from theorycalc.language.unroll import CannotUnroll, Table, Unroller, diagonal_matrix, table, transposed

_UNIT, _SIGNED_UNIT = Extent(ZERO, ONE), Extent(-ONE, ONE)
_MOST_CORNER_ENTRIES = 10


class Charts:
    """The charts of one array, in ``parameters`` that they all share. ``unroll`` knows the scalar variables."""

    def __init__(self, name: str, members: ArraySet, shape: tuple[int, int], unroll: Unroller) -> None:
        self._name, self._members, (self._rows, self._columns), self._unroll = name, members, shape, unroll
        self.parameters: dict[str, Extent] = {}
        kinds: dict[str, Callable[[], Iterator[Table]]] = {
            "box": self._box,
            "corners": self._corners,
            "sphere": self._sphere,
            "ball": self._ball,
            "simplex": self._simplex,
            "sym": self._symmetric,
            "psd": self._semidefinite,
            "pd": self._semidefinite,
            "orthogonal": self._orthogonal,
        }
        self.tables = list(kinds[members.kind]())

    def _new(self, extent: Extent) -> Expr:
        self.parameters[name := f"[{self._name} {len(self.parameters) + 1}]"] = extent
        return tree.symbol(name)

    def _filled(self, items: list[Expr]) -> Table:
        self._unroll.shared.spend(len(items))
        return table(items[i * self._columns : (i + 1) * self._columns] for i in range(self._rows))

    def _box(self) -> Iterator[Table]:
        extent = unrolled_extent(self._members.entries, self._unroll)
        yield self._filled([self._new(extent) for _ in range(self._rows * self._columns)])

    def _corners(self) -> Iterator[Table]:
        extent = unrolled_extent(self._members.entries, self._unroll)
        assert extent.low is not None
        assert extent.high is not None
        if self._rows * self._columns > _MOST_CORNER_ENTRIES:
            raise CannotUnroll(f"the corners of a cube are listed up to {_MOST_CORNER_ENTRIES} entries")
        for corner in itertools.product((extent.low, extent.high), repeat=self._rows * self._columns):
            yield self._filled(list(corner))

    def _sphere(self, radius: Expr = ONE) -> Iterator[Table]:
        """By stereographic projection from each pole, which takes the cube [−1, 1]ⁿ⁻¹ over the far hemisphere."""
        ts = [self._new(_SIGNED_UNIT) for _ in range(self._rows - 1)]
        square = tree.add(*(t**2 for t in ts))
        for side in (1, -1):
            yield self._filled([radius * item / (1 + square) for item in (*(2 * t for t in ts), side * (1 - square))])

    def _ball(self) -> Iterator[Table]:
        return self._sphere(self._new(_UNIT))

    def _simplex(self) -> Iterator[Table]:
        """Each entry takes a share of what those before it have left."""
        items, left = [], ONE
        for _ in range(self._rows - 1):
            share = self._new(_UNIT)
            items.append(left * share)
            left *= 1 - share
        yield self._filled([*items, left])

    def _symmetric(self) -> Iterator[Table]:
        lower = [[self._new(Extent()) for _ in range(i + 1)] for i in range(self._rows)]
        yield _mirrored(lower)

    def _semidefinite(self) -> Iterator[Table]:
        """As L·D·Lᵀ with 1 on L's diagonal. The determinant is then the product of D, whose sign is plain."""
        every, pivot = range(self._rows), Extent(ZERO, open_low=self._members.kind == "pd")
        factor = table((self._new(Extent()) if j < i else ONE if j == i else ZERO for j in every) for i in every)
        scaled = self._unroll.matmul(factor, diagonal_matrix([self._new(pivot) for _ in every]))
        yield _mirrored([list(row) for row in self._unroll.matmul(scaled, transposed(factor))])

    def _orthogonal(self) -> Iterator[Table]:
        """Givens rotations by at most a right angle bring any orthogonal matrix to a diagonal of signs."""
        product = diagonal_matrix([ONE] * self._rows)
        for i, j in itertools.combinations(range(self._rows), 2):
            t, rotation = self._new(_SIGNED_UNIT), [list(row) for row in diagonal_matrix([ONE] * self._rows)]
            rotation[i][i] = rotation[j][j] = (1 - t**2) / (1 + t**2)
            rotation[i][j], rotation[j][i] = -2 * t / (1 + t**2), 2 * t / (1 + t**2)
            product = self._unroll.matmul(product, table(rotation))
        for signs in itertools.product((ONE, -ONE), repeat=self._rows):
            yield self._unroll.matmul(product, diagonal_matrix(signs))


def unrolled_extent(extent: Extent, unroll: Unroller) -> Extent:
    low, high = (None if end is None else unroll.number(end) for end in (extent.low, extent.high))
    return replace(extent, low=low, high=high)


def _mirrored(lower: list[list[Expr]]) -> Table:
    return table((lower[max(i, j)][min(i, j)] for j in range(len(lower))) for i in range(len(lower)))
