"""Infinite series in the powers of a matrix, and others of whose terms only the size is known, at one exact case."""

from collections.abc import Iterator
from itertools import islice

from flint import arb, arb_mat

from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.numbers.balls import INFINITY, ball, upper
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.tree import Expr, X
from theorycalc.language import binders
from theorycalc.language.balls import divergence, matrices
from theorycalc.language.balls.bodies import Body
from theorycalc.language.balls.case import ExactCase
from theorycalc.language.balls.curves import BallCurve, CurveSetting
from theorycalc.language.balls.numbers import Grid, entries, grid, whole
from theorycalc.language.balls.sequences import between
from theorycalc.language.balls.tails import largest, tail
from theorycalc.language.parts import Part, free, shape_of

_SQUARINGS = 60  # after which the powers of a Neumann series must have begun to fall
_RATE_SQUARINGS = 7  # the norm of that power gives the rate at which the others fall
_LEAST_RATE = 2.0**-8
_LENGTHS = (16, 32, 64, 128, 256, 512)  # of the head, each of whose terms is a power of a matrix
_KEEP_ENTRIES = ("transpose", "diagonal", "diagonal_matrix", "entry", "largest", "smallest")


def _squares(matrix: Grid) -> Iterator[tuple[arb, arb]]:
    """A bound of the largest row sum, and the trace, of A, A², A⁴ and so on."""
    power = arb_mat(matrix.tolist())
    while True:
        yield max(upper(sum(map(abs, row), arb(0))) for row in power.tolist()), power.trace()
        power = power * power


def neumann_series(case: ExactCase, part: Part, matrix: Grid, first: int) -> Grid:
    for norm, trace in islice(_squares(matrix), _SQUARINGS):
        if norm < 1:
            rest = matrices.inverse(grid(matrices.identity(len(matrix)) - matrix))
            return matrices.matmul(matrices.power(matrix, first), rest)
        if abs(trace) >= len(matrix):
            finding = "the sum diverges, since the matrix has an eigenvalue of size 1 or more"
            raise divergence.infinite(case, part, finding, "give it a finite end")
    return case.unresolved(part)


def bounded_series(case: ExactCase, part: Part, first: int, setting: CurveSetting) -> Grid:
    """The first terms, and around them the tail of a scalar series that bounds every entry of the rest."""
    done = max(first, 0) + 1
    bound = _Majorant(case, part, done, setting)(part.operands[0])
    if bound is None:
        return case.unresolved(part)
    total, rest, curve = between(case, part, first, done - 1), arb.nan(), BallCurve(bound, setting)
    ends = [(done + length, tail(curve, 1, arb(done + length), summed=True)) for length in _LENGTHS]
    for end, rest in ends if ends[-1][1].is_finite() else ():
        total, done = grid(total + between(case, part, done, end - 1)), end
        if abs(rest) <= setting.share(largest(*map(arb, entries(total)))):
            break
    return grid([ball(arb(item), rest) for item in row] for row in total)


def _is_whole(exponent: Expr) -> bool:
    """Whether it is whole at every index, so that any base has that power."""
    line = affine_parts(exponent)
    return line is not None and all(item.op == "number" and item.value.denominator == 1 for item in line)


class _Majorant:
    """Gives a formula in x that bounds the size of each entry of a term, for the indices x from ``first`` on."""

    def __init__(self, case: ExactCase, part: Part, first: int, setting: CurveSetting) -> None:
        self._case, self._bound, self._first, self._setting = case, part.bound, first, setting
        self._body = Body.of(case, part, setting)

    def __call__(self, formula: Expr) -> Expr | None:
        if self._bound not in free(formula):
            return self._named(max(upper(abs(arb(item))) for item in entries(self._case(formula))))
        if isinstance(formula, Part):
            return self._of_part(formula)
        if formula.op in ("add", "mul"):
            sizes = [size for size in map(self, formula.args) if size is not None]
            return tree.rebuilt(formula, tuple(sizes)) if len(sizes) == len(formula.args) else None
        if not binders.moving_parts(formula, self._bound) and not shape_of(formula):
            entry = self._body.number(formula)
            return (
                self._of_scalar_power(*entry.args)
                if entry.op == "pow" and _is_whole(entry.args[1])
                else tree.call("abs", entry)
            )
        size = (
            self(formula.args[0])
            if formula.op == "abs" or (formula.op == "pow" and formula.args[1].value > 0)
            else None
        )
        return size if size is None or formula.op == "abs" else size ** formula.args[1]

    def _of_scalar_power(self, base: Expr, exponent: Expr) -> Expr:
        exponents = BallCurve(exponent, self._setting).over(Interval(self._first, INFINITY))
        if "x" in base.symbols or not exponents.above():
            return tree.call("abs", base) ** exponent
        return self._named(upper(abs(self._setting.value(base)))) ** exponent

    def _named(self, value: arb) -> Expr:
        name = f"c{len(self._setting.constants)}"
        self._setting.constants[name] = value
        return tree.symbol(name)

    def _of_part(self, part: Part) -> Expr | None:
        if part.kind == "matrix_power":
            return self._of_power(*part.operands)
        if part.kind not in ("matmul", "total", *_KEEP_ENTRIES) or (size := self(part.operands[0])) is None:
            return None
        rows, columns = self._case.dimensions(Part("ones", shape=shape_of(part.operands[0])))
        if part.kind == "matmul":
            other = self(part.operands[1])
            return other and columns * size * other
        return rows * columns * size if part.kind == "total" else size

    def _of_power(self, matrix: Expr, exponent: Expr) -> Expr | None:
        """‖Aⁿ‖ ≤ C·ρⁿ, by the binary digits of n."""
        line = binders.line_in(exponent, self._bound)
        slope, offset = (whole(self._case.number(item)) for item in line) if line else (None, None)
        if (
            self._bound in free(matrix)
            or slope is None
            or offset is None
            or min(slope, slope * self._first + offset) < 0
        ):
            return None
        *norms, last = (norm for norm, _ in islice(_squares(self._case(matrix)), _RATE_SQUARINGS + 1))
        rate = upper(last.max(arb(_LEAST_RATE) ** 2**_RATE_SQUARINGS).root(2**_RATE_SQUARINGS))
        factor = arb(1)
        for k, norm in enumerate(norms):
            factor *= (norm / rate**2**k).max(arb(1))
        return self._named(upper(factor)) * self._named(rate) ** (slope * X + offset)
