"""One exact case, and the values of formulas at it. Use it within one ``working_precision``.

A formula that surely has no value raises Undefined, and an index out of range InputError. A value that the precision or
the work allowed does not reach is a ball that is not finite.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
from flint import arb, fmpq

from theorycalc.formula import tree
from theorycalc.formula.tree import Expr
from theorycalc.language.balls import matrices
from theorycalc.language.balls.numbers import Grid, Real, entries, grid, real_function, tamed, whole
from theorycalc.language.parts import Part, free, leaves_of, shape_of

Rule = Callable[["ExactCase", Part], Grid]


@dataclass
class Judging:
    """What a case and those inside it share: the ``rules`` for the kinds of part, and the terms that are ``left``."""

    rules: Mapping[str, Rule]
    left: int


class ExactCase:
    """``values`` gives the variables, sizes included. A case inside another takes the rest from its ``parent``."""

    def __init__(self, values: Mapping[str, Grid], judging: Judging, parent: ExactCase | None = None) -> None:
        self.values, self.judging, self._parent = values, judging, parent
        self._done: dict[Expr, Grid] = {}

    def inner(self, name: str, value: Real) -> ExactCase:
        """The case with a value for a bound variable."""
        return ExactCase({name: grid([[value]])}, self.judging, self)

    def home(self, names: frozenset[str]) -> ExactCase:
        """The outermost case in which the names mean what they do here."""
        return self._parent.home(names) if self._parent is not None and names.isdisjoint(self.values) else self

    def dimensions(self, part: Part) -> tuple[int, int]:
        rows, columns = (
            whole(self.number(tree.symbol(n))) or 0 if isinstance(n, str) else n for n in part.shape or (1, 1)
        )
        return rows, columns

    def unresolved(self, part: Part) -> Grid:
        rows, columns = self.dimensions(part)
        return grid([[arb.nan()] * columns] * rows)

    def number(self, formula: Expr) -> Real:
        value: Real = self(formula)[0, 0]
        return value

    def __call__(self, formula: Expr) -> Grid:
        if (home := self.home(free(formula))) is not self:
            return home(formula)
        if formula not in self._done:
            self._done[formula] = self._computed(formula)
        return self._done[formula]

    def _computed(self, formula: Expr) -> Grid:
        if isinstance(formula, Part):
            return self.judging.rules[formula.kind](self, formula)
        if formula.op == "symbol":
            return self.values[formula.name]
        leaves = leaves_of(formula)
        function, values = real_function(formula, leaves), list(map(self, leaves))
        if not shape_of(formula):
            return grid([[function(*(value[0, 0] for value in values))]])
        return grid(np.frompyfunc(function, len(leaves), 1)(*values))


def checked_index(case: ExactCase, part: Part, formula: Expr, first: int, last: int | None) -> int | None:
    """An index that lies in its range; None if the precision does not tell what it is."""
    value = case.number(formula)
    index = whole(value)
    if index is None and isinstance(value, arb) and (value.contains_integer() or not value.is_finite()):
        return None
    if index is None or index < first or (last is not None and index > last):
        shown = value.str(6, radius=False) if isinstance(value, arb) and index is None else str(index or value)
        limits = f"from {first}" + ("" if last is None else f" to {last}")
        raise part.error(
            f"the index {shown} is out of range: here it must be a whole number {limits}. Narrow the range of the "
            "index, or start the size higher"
        )
    return index


def _entry(case: ExactCase, part: Part) -> Grid:
    array = case(part.operands[0])
    i, j = (checked_index(case, part, index, 1, n) for index, n in zip(part.operands[1:], array.shape, strict=True))
    return case.unresolved(part) if i is None or j is None else array[i - 1 : i, j - 1 : j]


def _where(case: ExactCase, part: Part) -> Grid:
    indicator, result = case(part.operands[0]), case.unresolved(part)
    for flag, branch in zip((1, 0), part.operands[1:], strict=True):
        if (chosen := indicator == flag).any():
            result = np.where(chosen, case(branch), result)
    return result


def _tabulate(case: ExactCase, part: Part) -> Grid:
    (body,), (rows, columns) = part.operands, case.dimensions(part)
    pieces = [case.inner(part.bound, fmpq(k + 1))(body) for k in range(columns if shape_of(body) else rows)]
    return np.concatenate(pieces, axis=1 if shape_of(body) else 0)


def _power(case: ExactCase, part: Part) -> Grid:
    exponent = whole(case.number(part.operands[1]))
    return case.unresolved(part) if exponent is None else matrices.power(case(part.operands[0]), exponent)


def _column(values: list[Real]) -> Grid:
    return grid([value] for value in values)


def _of_two(name: str) -> Callable[[Real, Real], Real]:
    x, y = tree.symbol("x"), tree.symbol("y")
    return lambda a, b: real_function(tree.call(name, x, y), (x, y))(a, b)


def _singular_values(case: ExactCase, part: Part) -> list[Real]:
    return matrices.singular_values(case(part.operands[0]), real_function(tree.X ** (tree.ONE / 2), (tree.X,)))


def _diagonal_matrix(vector: Grid) -> Grid:
    return grid([item if i == j else fmpq(0) for j in range(vector.size)] for i, item in enumerate(entries(vector)))


def _reducing(function: Callable[[Real, Real], Real]) -> Rule:
    return lambda case, part: grid([[reduce(function, entries(case(part.operands[0])))]])


def _of_operands(function: Callable[..., Grid]) -> Rule:
    return lambda case, part: function(*map(case, part.operands))


ARRAY_RULES: dict[str, Rule] = {
    "variable": lambda case, part: case(tree.symbol(str(part.data))),
    "identity": lambda case, part: matrices.identity(case.dimensions(part)[0]),
    "ones": lambda case, part: np.full(case.dimensions(part), fmpq(1), dtype=object),
    "literal": lambda case, part: _column(list(map(case.number, part.operands))).reshape(case.dimensions(part)),
    "entry": _entry,
    "transpose": _of_operands(np.transpose),
    "diagonal": _of_operands(lambda matrix: _column(list(matrix.diagonal()))),
    "diagonal_matrix": _of_operands(_diagonal_matrix),
    "matmul": _of_operands(matrices.matmul),
    "inverse": _of_operands(matrices.inverse),
    "determinant": _of_operands(lambda matrix: grid([[matrices.determinant(matrix)]])),
    "exponential": _of_operands(matrices.exponential),
    "matrix_power": _power,
    "total": _reducing(lambda a, b: tamed(a + b)),
    "largest": _reducing(_of_two("max")),
    "smallest": _reducing(_of_two("min")),
    "eigenvalues": lambda case, part: _column(
        matrices.eigenvalues(case(part.operands[0]), symmetric_only=bool(part.data))
    ),
    "singular_values": lambda case, part: _column(
        (_singular_values(case, part) + [fmpq(0)] * case.dimensions(part)[0])[: case.dimensions(part)[0]]
    ),
    "least_singular_value": lambda case, part: _column(_singular_values(case, part)[-1:]),
    "spectral": lambda case, part: matrices.spectral(
        case(part.operands[1]), lambda value: case.inner(part.bound, value).number(part.operands[0])
    ),
    "where": _where,
    "tabulate": _tabulate,
}
