"""A formula with parameters, evaluated for many of their values at once. Each set of values gives one *member*."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts, split_constant
from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr
from theorycalc.gaussian import cancellation
from theorycalc.gaussian.quadrature.landmarks import Landmarks


def is_plain(family: Expr) -> bool:
    """Whether no member can have a pole, a wave, or a kink whose place has to be searched for."""
    for node in tree.nodes(family):
        if "x" not in node.symbols:
            continue
        if singularities.is_partial(node) or singularities.repeats(node):
            return False
        if (parts := singularities.branches(node)) and affine_parts(parts.switch) is None:
            return False
    return "x" in family.symbols


class Template:
    """A plain family as its ``constant`` term, which has the parameters, plus a formula in x and in *coefficients*.

    Those are the largest parts without x. They are worked out exactly for each member, and rounded once.
    """

    def __init__(self, family: Expr) -> None:
        self.constant, rest = split_constant(family, "x")
        self._symbols: dict[Expr, Expr] = {}
        expr = self._with_coefficients(rest)
        variables = [tree.X, *self._symbols.values()]
        varying = [node for node in tree.nodes(expr) if "x" in node.symbols]
        active = [(node.args[0], *facts.active) for node in varying if (facts := primitive(node.op)) and facts.active]
        self.marks = Landmarks({}, [], [], active)
        self._program = Program(expr, variables, array_library(), watch=self.marks.watched)
        self._nudged = cancellation.nudged_program(expr, tuple(variables)) if cancellation.may_cancel(expr) else None
        switches = [parts.switch for node in varying if (parts := singularities.branches(node))]
        self._lines = [line for line in map(affine_parts, switches) if line is not None]
        self._variables, self.size = variables, len(self._symbols)

    def _with_coefficients(self, node: Expr) -> Expr:
        if "x" not in node.symbols:
            return self._symbols.setdefault(node, tree.symbol(f"c{len(self._symbols)}")) if node.symbols else node
        args = node.args
        if node.op in ("add", "mul"):
            fixed = tree.rebuilt(node, tuple(arg for arg in args if "x" not in arg.symbols))
            args = (fixed, *(arg for arg in args if "x" in arg.symbols))
        return tree.rebuilt(node, tuple(map(self._with_coefficients, args))) if args else node

    @property
    def may_cancel(self) -> bool:
        return self._nudged is not None

    def coefficients(self, values: Mapping[str, Expr]) -> list[float]:
        return [constant_value(tree.substitute(part, values)) for part in self._symbols]

    def trace(self, x: Array, coefficients: Array) -> tuple[Array, list[Array]]:
        """The values, and those of the arguments that ``marks`` watches. The first axis is that of the members."""
        shape = len(coefficients), *x.shape
        value, watched = self._program.trace(x, *_columns(coefficients, x))
        return np.broadcast_to(value, shape), [np.broadcast_to(argument, shape) for argument in watched]

    def values(self, x: Array, coefficients: Array) -> Array:
        return self.trace(x, coefficients)[0]

    def cancels(self, x: Array, coefficients: Array, values: Array, floors: Array) -> NDArray[np.bool_]:
        """For each member, whether rounding has cost any of its values some digits beside its floor."""
        if self._nudged is None:
            return np.zeros(len(coefficients), dtype=bool)
        sizes = np.maximum(np.abs(values), *_columns(floors[:, None], x))
        sound = np.abs(self._nudged(x, *_columns(coefficients, x)) - values) <= cancellation.TOLERATED_MOVE * sizes
        return np.asarray(~sound.reshape(len(coefficients), -1).all(axis=1))

    def kinks(self, coefficients: Array) -> Array:
        """A row for each member. A kink that it lacks, for want of a slope, is put at 0."""
        places = np.zeros((len(coefficients), len(self._lines)))
        for k, (slope, offset) in enumerate(self._lines):
            program = Program(offset, self._variables, array_library(), watch=[slope])
            level, (rise,) = program.trace(0.0, *coefficients.T)
            places[:, k] = np.where(rise == 0, 0.0, -np.divide(level, rise))
        return places


def _columns(coefficients: Array, x: Array) -> Sequence[Array]:
    return list(coefficients.T.reshape(coefficients.shape[1], len(coefficients), *[1] * x.ndim))
