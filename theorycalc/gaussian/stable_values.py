"""Float64 values of an activation that are right even where its formula cancels or overflows on the way."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.core.precision import raise_precision
from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.numbers.overflow import without_overflow
from theorycalc.formula.singularities import has_jumps, has_kinks
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import Activation

if TYPE_CHECKING:
    from flint import arb

MAX_REPAIRS = 400_000
_NUDGE = 2.0**-44
_TOLERATED_ULPS = 64


class StableValues:
    """An activation that repairs its own values.

    Every inner result of the formula is nudged in its last bits. Where that moves the value much, or where the value
    is not finite, the point is recomputed in ball arithmetic. A value that truly overflows stays infinite, and one
    that is truly undefined stays NaN. ``floor`` is a size below which relative accuracy is not needed.
    Unless the inputs are exact, an error no larger than their own rounding would cause is left alone.
    """

    def __init__(self, f: Activation, watch: Sequence[Expr] = (), *, exact_inputs: bool = False) -> None:
        self.f, self.floor = f, 0.0
        self._exact_inputs = exact_inputs
        self._repairs = 0
        self._balls: dict[int, Callable[[arb], arb]] = {}
        self._program = self._nudged = None
        if f.expr is not None:
            self._program = Program(f.expr, ("x",), array_library(np), watch=watch)
            if _may_cancel(without_overflow(f.expr)):
                self._nudged = _nudged_program(without_overflow(f.expr))

    def __call__(self, x: Array) -> Array:
        return self.trace(x)[0]

    def trace(self, x: Array) -> tuple[Array, list[Array]]:
        """The values, and the plain float64 values of the watched subexpressions."""
        if self._program is None:
            return self.f(x), []
        with np.errstate(all="ignore"):
            value, watched = self._program.trace(x)
            if np.shape(value) != x.shape:
                return np.full(x.shape, value), watched
            doubtful = ~np.isfinite(value)
            if self._nudged is not None:
                moved = np.abs(self._nudged(x) - value)
                excess = moved - _TOLERATED_ULPS * _NUDGE * np.maximum(np.abs(value), self.floor)
                if not self._exact_inputs and (shaky := excess > 0).any():
                    excess[shaky] -= 8 * np.abs(self._program(x[shaky] * (1 + _NUDGE)) - value[shaky])
                doubtful |= ~(excess <= 0)
        if doubtful.any():
            value = value.copy()
            value[doubtful] = self.precisely(x[doubtful].tolist(), value[doubtful])
        return value, watched

    def precisely(self, points: Sequence[float | Fraction], rough: Array) -> list[float]:
        """A formula's values at exact points, in ball arithmetic; ``rough`` stands in where that fails."""

        from theorycalc.formula.numbers.balls import ball_function, rational_ball

        expr = self.f.expr
        assert expr is not None
        values: list[float] = rough.tolist()
        pending = [k for k, point in enumerate(points) if math.isfinite(point)]

        def settle(bits: int) -> list[int]:
            """Fill in the values that this precision settles, and give the places of the rest."""
            nonlocal pending
            self._repairs += len(pending) * bits // 128
            if self._repairs > MAX_REPAIRS:
                raise AccuracyError(
                    f"{self.f} cancels or overflows in float64 at too many points. Write it in a stabler form."
                )
            if bits not in self._balls:
                self._balls[bits] = ball_function(expr, ("x",))
            left = []
            for k in pending:
                ball = self._balls[bits](rational_ball(Fraction(points[k])))
                settled = ball.rel_accuracy_bits() > 54 or ball.rad() <= max(EPS / 4 * self.floor, 1e-300)
                if ball.is_finite() and settled:
                    values[k] = _float(ball)
                elif ball.is_finite() or bits < 512:
                    left.append(k)
            pending = left
            return left

        raise_precision(settle, (128, 512, 2048), until=lambda left: not left)
        return values


def _float(ball: arb) -> float:
    if abs(ball) > 1.7e308:
        return np.inf if ball > 0 else -np.inf
    return 0.0 if ball.contains(0) else float(ball.mid())


def _may_cancel(expr: Expr) -> bool:
    """Whether rounding can be amplified: not in a product of primitives of affine arguments."""
    for node in tree.nodes(expr):
        varying = [arg for arg in node.args if arg.symbols and affine_parts(arg) is None]
        selects = has_kinks(node.op) and not has_jumps(node.op)
        if varying and node.op != "mul" and not selects:
            return True
    return False


def _nudged_program(expr: Expr) -> Program:
    """The program in which each inner result is off by a few hundred units in the last place, in a fixed pattern."""
    turns = count()

    def nudge(node: Expr) -> Expr:
        # Factors from the golden-ratio sequence are distinct, so two nudges do not cancel each other.
        k = next(turns)
        return Expr("mul", (tree.number(Fraction(1 + _NUDGE * (-1) ** k * (0.5 + k * 0.6180339887 % 1))), node))

    nudged: dict[Expr, Expr] = {}
    for node in tree.nodes(expr):
        if affine_parts(node) is None:
            # An affine argument is as good as x itself, but as a term of a sum it can swamp the others.
            args = [nudged.get(arg) or (nudge(arg) if node.op == "add" else arg) for arg in node.args]
            inner = Expr(node.op, tuple(args))
            nudged[node] = inner if has_kinks(node.op) else nudge(inner)
    return Program(nudged[expr], ("x",), array_library(np))
