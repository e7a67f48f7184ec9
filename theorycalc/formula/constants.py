"""The values of expressions that have no variable."""

from functools import lru_cache
from typing import Any

from theorycalc.core.errors import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.tree import Expr


@lru_cache(maxsize=4096)
def _enclosure(expr: Expr) -> Any:
    """A ball around the value, at a precision that is raised until cancellation is overcome."""

    from theorycalc.formula.numbers.balls import ball_function

    for bits in (96, 384, 1536, 16384):
        with working_precision(bits):
            ball = ball_function(expr, ())()
        if ball.is_finite() and ball.rel_accuracy_bits() > 60:
            break
    return ball


def check_constant(expr: Expr) -> None:
    """Refuse a constant that is complex, infinite or absurdly large."""
    if any(node.op == "E" for node in tree.nodes(expr)):
        return
    from flint import arb

    ball = _enclosure(expr)
    limit = arb(2) ** tree.MAX_BITS
    if ball.is_finite() and ball.abs_upper() < limit:
        return
    if ball.is_finite() or expr.op in ("exp", "sinh", "cosh") or (expr.op == "pow" and _enclosure(expr.args[0]) > 0):
        raise InputError("a number in it is too large: the limit is about 1e4500")
    raise InputError("a constant in it is not a finite real number")


def constant_value(expr: Expr) -> float:
    """The nearest float to a constant, free of cancellation; ±inf if it overflows."""
    if expr.op == "number":
        try:
            return float(expr.value)
        except OverflowError:
            return float("inf") if expr.value > 0 else float("-inf")
    ball = _enclosure(expr)
    return 0.0 if ball.is_finite() and ball.contains(0) else float(ball.mid())


def constant_sign(expr: Expr) -> int:
    """The sign of a constant, however small; 0 if thousands of digits do not tell it from zero."""
    ball = expr.value if expr.op == "number" else _enclosure(expr)
    return int(ball > 0) - int(ball < 0)
