"""Taylor coefficients of a closed form, in ball arithmetic."""

from typing import Any

from flint import arb, arb_series, ctx

from theorycalc.core.precision import working_precision
from theorycalc.formula.evaluate import Library, Program, kernels
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.tree import Expr


def scaled_taylor_coefficients(expr: Expr, order: int) -> list[float] | None:
    """h⁽ⁿ⁾(0)/√n! for n = 0 … order, each to the last bit; None if cancellation defeats the precision."""
    cap = ctx.cap
    ctx.cap = order + 1
    try:
        for bits in (128 + order, 512 + 4 * order, 2048 + 8 * order):
            with working_precision(bits):
                series = Program(expr, ("x",), _SERIES)(arb_series([0, 1])) + arb_series([0])
                found = [*series.coeffs(), *[arb(0)] * (order + 1)][: order + 1]
                balls = [c * arb.fac_ui(n).sqrt() for n, c in enumerate(found)]
                tiny = max(ball.abs_upper() for ball in balls) * arb(2) ** -300
                if all(ball.rel_accuracy_bits() > 60 or ball.rad() < tiny for ball in balls):
                    return [0.0 if ball.contains(0) else float(ball.mid()) for ball in balls]
    finally:
        ctx.cap = cap
    return None


def _constant(node: Expr) -> Any:
    return ball_function(node, ())()


_SERIES = Library(_constant, kernels(arb_series, {"Phi": lambda x: (-x / arb(2).sqrt()).erfc() / 2}))
