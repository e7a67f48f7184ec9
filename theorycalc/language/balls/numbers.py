"""Numbers that stay exact fractions as long as they can, and then become balls; and arrays of them."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import NDArray

from theorycalc.formula import singularities, tree
from theorycalc.formula.evaluate import Library, Program, kernel_of
from theorycalc.formula.exact.ratios import as_fraction
from theorycalc.formula.exact.signs import is_outside
from theorycalc.formula.numbers.balls import BALLS, constant_ball, on_balls
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import Expr

Real = fmpq | arb
Grid = NDArray[np.object_]  # of Reals, with two axes; a number is 1 × 1

_MOST_BITS = 6000  # of a fraction: a longer one costs more than its exactness is worth


def grid(rows: Iterable[Iterable[Real]]) -> Grid:
    listed = [[tamed(item) for item in row] for row in rows]
    result = np.empty((len(listed), len(listed[0])), dtype=object)
    result[:] = listed
    return result


def entries(array: Grid) -> list[Real]:
    """Row by row."""
    return list(array.ravel().tolist())


def real(value: Expr | Fraction | int) -> Real:
    """An exact constant, at the precision in force if it is not a fraction."""
    if not isinstance(value, Expr):
        return fmpq(*value.as_integer_ratio())
    return fmpq(*value.value.as_integer_ratio()) if value.op == "number" else constant_ball(value)


def tamed(value: Real) -> Real:
    return arb(value) if isinstance(value, fmpq) and value.height_bits() > _MOST_BITS else value


def is_exact(array: Grid) -> bool:
    return all(isinstance(item, fmpq) for item in array.flat)


def whole(value: Real) -> int | None:
    """The whole number that the value surely is."""
    if isinstance(value, fmpq):
        return int(value.p) if value.q == 1 else None
    return int(value.fmpz()) if value.is_exact() and value.is_integer() and abs(value) < arb(2) ** _MOST_BITS else None


def _divide(above: Real, below: Real) -> Real:
    if below == 0:
        raise Undefined
    return above / below


def _whole_power(base: Real, exponent: int) -> Real:
    if exponent < 0 and base == 0:
        raise Undefined
    if isinstance(base, fmpq) and (base.height_bits() - 1) * abs(exponent) < _MOST_BITS > abs(exponent):
        return base**exponent
    power: arb = BALLS.whole_power(arb(base), exponent)
    return power


def _node(name: str, args: Sequence[Expr]) -> Expr:
    return Expr("pow", (args[0], tree.ONE / 2)) if name == "sqrt" else Expr(name, tuple(args))


def _kernel(name: str) -> Callable[..., Real]:
    on_ball = kernel_of(name, BALLS)

    def kernel(*args: Real) -> Real:
        if name == "abs" and isinstance(args[0], fmpq):
            return abs(args[0])
        # An exact number that is surely the extreme stays exact, whatever the other is.
        if name in ("max", "min") and len(args) == 2 and (args[0] <= args[1] or args[0] >= args[1]):
            return args[1] if (args[0] <= args[1]) == (name == "max") else args[0]
        fractions = [tree.number(as_fraction(arg)) for arg in args if isinstance(arg, fmpq) and tamed(arg) is arg]
        node = _node(name, fractions) if len(fractions) == len(args) else None
        if node is not None and (exact := folded(node, {})).op == "number":
            return real(exact)
        value: arb = on_ball(*map(arb, args))
        if not value.is_finite() and (is_outside(node) if node else _is_outside(name, *map(arb, args))):
            raise Undefined
        return value

    return kernel


def _is_outside(name: str, x: arb, exponent: arb | None = None) -> bool:
    """Whether a ball surely lies outside a function's domain."""
    if name in ("pow", "sqrt"):
        return (x < 0 and not (exponent is not None and exponent.contains_integer())) or (
            x == 0 and (exponent or 1) < 0
        )
    limits = singularities.domain_limits(tree.call(name, tree.X)) if name not in ("max", "min") else []
    return any(on_balls(gap)(x) < 0 or (strict and on_balls(gap)(x) == 0) for gap, strict in limits)


_REALS = Library(lambda node: real(node) if node.op in ("number", "pi") else None, _kernel, _whole_power, _divide)


def real_function(formula: Expr, leaves: tuple[Expr, ...]) -> Callable[..., Real]:
    """The formula as a function of its leaves, at the precision in force. It may raise Undefined."""
    return _program(formula, leaves, ctx.prec)


@lru_cache(maxsize=1024)
def _program(formula: Expr, leaves: tuple[Expr, ...], _precision: int) -> Callable[..., Real]:
    return Program(formula, leaves, _REALS)
