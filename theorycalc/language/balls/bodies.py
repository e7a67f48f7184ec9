"""The body of a binder at one case, written out as a scalar formula in x for each of its entries."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial, reduce

import numpy as np
from flint import acb, acb_mat, arb, fmpq
from numpy.typing import NDArray

from theorycalc.core.errors import InputError
from theorycalc.formula import singularities, tree
from theorycalc.formula.exact.ratios import as_fraction
from theorycalc.formula.numbers.boxes import UNDEFINED, box_function
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import ZERO, Expr, X
from theorycalc.language.balls.case import ExactCase, checked_index
from theorycalc.language.balls.curves import BallCurve, CurveSetting, Opaque
from theorycalc.language.balls.numbers import Grid, Real, whole
from theorycalc.language.balls.quadrature import inner_integral
from theorycalc.language.balls.sequences import whole_end
from theorycalc.language.binders import is_endless
from theorycalc.language.parts import BINDERS, Part, free, infinite_side, leaves_of

Formulas = NDArray[np.object_]  # of Exprs, with two axes

_MOST_WRITTEN_TERMS = 300  # of an inner sum
_HIGHEST_WRITTEN_POWER = 6
_SPARE_BITS = 6  # of accuracy that are sought beyond that of the least accurate constant
_BINDER_COST = 400  # setting up an inner binder takes as long as so many terms
_INNER = tree.symbol("y")


class Body:
    """Writes formulas out at a case. The bound variables stay, as the symbols in ``variables``."""

    def __init__(self, case: ExactCase, variables: Mapping[str, Expr], setting: CurveSetting) -> None:
        self._case, self._variables, self.setting = case, variables, setting
        self._done: dict[Expr, Formulas] = {}

    @classmethod
    def of(cls, case: ExactCase, part: Part, setting: CurveSetting) -> Body:
        return cls(case, {part.bound: X}, setting)

    def curves(self, formula: Expr) -> list[BallCurve]:
        """Row by row."""
        return [BallCurve(entry, self.setting) for entry in self(formula).ravel().tolist()]

    def number(self, formula: Expr) -> Expr:
        entry: Expr = self(formula)[0, 0]
        return entry

    def end(self, end: Expr) -> Expr | None:
        """An end of the range, in which the bound variable means what it does outside. None is infinite."""
        return None if infinite_side(end) else Body(self._case, {}, self.setting).number(end)

    def __call__(self, formula: Expr) -> Formulas:
        if formula not in self._done:
            self._done[formula] = self._written(formula)
        return self._done[formula]

    def _written(self, formula: Expr) -> Formulas:
        if formula.op != "symbol":
            leaves = leaves_of(formula)

            def entry(*values: Expr) -> Expr:
                written = folded(formula, {leaf.name: value for leaf, value in zip(leaves, values, strict=True)})
                shorter = tree.rewritten(written, self._without_zero)
                return written if shorter == written else folded(shorter, {})

            return _each(entry, *map(self, leaves)) if leaves else _single(entry())
        if free(formula).isdisjoint(self._variables):
            return _each(self._constant, self._case(formula))
        if not isinstance(formula, Part):
            return _single(self._variables[formula.name])
        written = self._of_part(formula)
        return self._opaque(formula) if written is None else written

    def _without_zero(self, node: Expr) -> Expr:
        """0 for a multiple by 0 of what surely has a value."""
        if node.op != "mul" or node.args[0] != ZERO or not node.symbols.isdisjoint(self.setting.opaque):
            return node
        risky = (inner for inner in tree.nodes(node) if singularities.is_partial(inner))
        return node if any(inner.symbols or not self.setting.value(inner).is_finite() for inner in risky) else ZERO

    def _constant(self, value: Real) -> Expr:
        if isinstance(value, fmpq):
            return tree.number(as_fraction(value))
        if (count := whole(value)) is not None:
            return tree.number(count)
        constants = self.setting.constants
        name = next((name for name, known in constants.items() if known is value), f"c{len(constants)}")
        constants[name] = value
        if not value.contains(0) or value.rad() > 2.0**-self.setting.goal:
            self.setting.goal = min(self.setting.goal, max(value.rel_accuracy_bits(), 0) + _SPARE_BITS)
        return tree.symbol(name)

    def _is_fixed(self, *formulas: Expr) -> bool:
        return all(free(formula).isdisjoint(self._variables) for formula in formulas)

    def _of_part(self, part: Part) -> Formulas | None:
        kind, operands = part.kind, part.operands
        if kind in _OF_OPERANDS:
            return _OF_OPERANDS[kind](*map(self, operands))
        if kind == "literal":
            return np.concatenate(list(map(self, operands))).reshape(self._case.dimensions(part))
        if not self._is_fixed(*operands[1:]):
            return None
        if kind == "entry":
            array = self(operands[0])
            i, j = (checked_index(self._case, part, k, 1, n) for k, n in zip(operands[1:], array.shape, strict=True))
            return None if i is None or j is None else array[i - 1 : i, j - 1 : j]
        if kind == "matrix_power":
            count = whole(self._case.number(operands[1])) or 0
            return reduce(_matmul, [self(operands[0])] * count) if 0 < count <= _HIGHEST_WRITTEN_POWER else None
        if kind in ("sum", "product") and not is_endless(part):
            return self._of_terms(part)
        return self._of_separable(part) if kind in ("sum", "integral") and not part.shape else None

    def _of_terms(self, part: Part) -> Formulas | None:
        first, last = whole_end(self._case, part.operands[1], -1), whole_end(self._case, part.operands[2], 1)
        if first is None or last is None or not 0 <= last - first < _MOST_WRITTEN_TERMS:
            return None
        variables = {name: symbol for name, symbol in self._variables.items() if name != part.bound}
        cases = (self._case.inner(part.bound, fmpq(k)) for k in range(first, last + 1))
        terms = [Body(case, variables, self.setting)(part.operands[0]) for case in cases]
        return _each(tree.add, *terms) if part.kind == "sum" else reduce(_matmul, terms)

    def _of_separable(self, part: Part) -> Formulas | None:
        """An inner sum or integral out of which all that varies can be taken as a factor."""
        factors = _factors(part.operands[0])
        inside = tree.mul(*(factor for factor in factors if part.bound in free(factor)))
        if not (free(inside) - {part.bound}).isdisjoint(self._variables):
            return None
        outside = tree.mul(*(factor for factor in factors if part.bound not in free(factor)))
        return self(outside * part.rebuilt((inside, *part.operands[1:])))

    def _opaque(self, part: Part) -> Formulas:
        rows, columns = self._case.dimensions(part)
        latest: dict[int, tuple[arb, Grid]] = {}

        def on_ball(i: int, j: int, x: arb) -> arb:
            if len(self._variables) > 1 or self.setting.judging.left <= 0:
                return arb.nan()
            if id(x) not in latest:
                latest.clear()
                self.setting.judging.left -= _BINDER_COST if part.kind in BINDERS else 1
                try:
                    latest[id(x)] = x, self._case.inner(next(iter(self._variables)), x)(part)
                except (Undefined, InputError):
                    return arb.nan()
            return arb(latest[id(x)][1][i, j])

        def named(i: int, j: int) -> Expr:
            function = Opaque(partial(on_ball, i, j), self._on_boxes(part, i, j))
            name = f"f{len(self.setting.opaque)}"
            self.setting.opaque[name] = function
            return tree.symbol(name)

        return _each(named, *np.indices((rows, columns)))

    def _on_boxes(self, part: Part, i: int, j: int) -> Callable[[acb], acb] | None:
        """An entry of the part as an analytic function of x, if it is a function of a matrix or a finite integral."""
        if part.kind in _ON_COMPLEX_MATRICES and len(self._variables) == 1:
            curves, size = self.curves(part.operands[0]), len(self(part.operands[0]))

            def of_matrix(x: acb) -> acb:
                boxes = [curve.box(x) for curve in curves]
                finite = all(box.is_finite() for box in boxes)
                return _ON_COMPLEX_MATRICES[part.kind](acb_mat(size, size, boxes))[i, j] if finite else UNDEFINED

            return of_matrix
        if part.kind != "integral" or is_endless(part) or len(self._variables) > 1 or part.bound in self._variables:
            return None

        @cache
        def compiled() -> Callable[[acb, acb], acb] | None:
            low, high = map(self.number, part.operands[1:])
            inner = Body(self._case, {**self._variables, part.bound: low + (high - low) * _INNER}, self.setting)
            formula = inner(part.operands[0])[i, j] * (high - low)
            if not formula.symbols.isdisjoint(self.setting.opaque):
                return None
            constants = {name: acb(value) for name, value in self.setting.constants.items()}
            function = box_function(formula, ["x", _INNER.name, *constants])
            return lambda x, y: function(x, y, *constants.values())

        def on_box(x: acb) -> acb:
            function = compiled()
            return UNDEFINED if function is None else inner_integral(function, x, self.setting)

        return on_box


def _factors(formula: Expr) -> list[Expr]:
    if formula.op == "exp":
        inner = formula.args[0]
        scale, inner = inner.args if inner.op == "mul" and len(inner.args) == 2 else (tree.ONE, inner)
        return [tree.call("exp", scale * term) for term in inner.args] if inner.op == "add" else [formula]
    return [factor for arg in formula.args for factor in _factors(arg)] if formula.op == "mul" else [formula]


def _single(formula: Expr) -> Formulas:
    return np.full((1, 1), formula, dtype=object)


def _each(function: Callable[..., Expr], *arrays: NDArray[np.generic]) -> Formulas:
    arrays = tuple(np.broadcast_arrays(*arrays))
    result = np.empty(arrays[0].shape, dtype=object)
    for place in np.ndindex(result.shape):
        result[place] = function(*(array[place] for array in arrays))
    return result


def _matmul(left: Formulas, right: Formulas) -> Formulas:
    def entry(i: int, j: int) -> Expr:
        return tree.add(*(a * b for a, b in zip(left[i], right[:, j], strict=True)))

    return _each(entry, *np.indices((len(left), right.shape[1])))


def _reducing(function: Callable[[Expr, Expr], Expr]) -> Callable[[Formulas], Formulas]:
    return lambda array: _single(reduce(function, array.ravel().tolist()))


def _where(indicator: Expr, then: Expr, otherwise: Expr) -> Expr:
    return (
        then
        if indicator == tree.ONE
        else otherwise
        if indicator == ZERO
        else indicator * then + (1 - indicator) * otherwise
    )


_ON_COMPLEX_MATRICES: dict[str, Callable[[acb_mat], acb_mat]] = {
    "exponential": lambda matrix: matrix.exp(),
    "inverse": lambda matrix: matrix.inv(nonstop=True),
    "determinant": lambda matrix: acb_mat([[matrix.det()]]),
}
_OF_OPERANDS: dict[str, Callable[..., Formulas]] = {
    "transpose": np.transpose,
    "diagonal": lambda matrix: matrix.diagonal()[:, None],
    "matmul": _matmul,
    "total": _reducing(tree.add),
    "largest": _reducing(partial(tree.call, "max")),
    "smallest": _reducing(partial(tree.call, "min")),
    "where": partial(_each, _where),
}
