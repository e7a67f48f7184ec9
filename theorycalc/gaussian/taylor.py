"""The Hermite coefficients of a function, from the Taylor series of its smoothed closed form."""

from flint import arb

from theorycalc.core.precision import raise_precision
from theorycalc.formula.numbers.series import taylor
from theorycalc.formula.tree import Expr

_FLOAT_BITS = 60
_NEGLIGIBLE_BITS = 300  # below the largest coefficient, a ball around zero counts as zero


def scaled_taylor_balls(expr: Expr, order: int) -> list[arb] | None:
    """h⁽ⁿ⁾(0)/√n! for n = 0 … order, at the precision in force."""
    series = taylor(expr, arb(0), order + 2)
    return series and [term * arb.fac_ui(n).sqrt() for n, term in enumerate(series[: order + 1])]


def scaled_taylor_coefficients(expr: Expr, order: int) -> list[float] | None:
    """The same numbers, each to the last bit; None if cancellation defeats the precision."""

    def attempt(_: int) -> list[float] | None:
        balls = scaled_taylor_balls(expr, order)
        if balls is None:
            return None
        tiny = max(ball.abs_upper() for ball in balls) * arb(2) ** -_NEGLIGIBLE_BITS
        if not all(ball.rel_accuracy_bits() > _FLOAT_BITS or ball.rad() < tiny for ball in balls):
            return None
        return [0.0 if ball.contains(0) else float(ball.mid()) for ball in balls]

    return raise_precision(attempt, (128 + order, 512 + 4 * order, 2048 + 8 * order))
