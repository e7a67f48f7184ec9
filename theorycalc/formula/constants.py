"""Expressions that have no variable, as floats and in messages."""

import math
from functools import lru_cache

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.precision import raise_precision, working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.tree import Expr

_FLOAT_BITS = 61
_BELOW_EVERY_FLOAT = -1100  # as a power of two


def check_constant(expr: Expr) -> None:
    """Refuse a constant that is complex, infinite or absurdly large."""
    if any(node.op == "E" for node in tree.nodes(expr)):
        return
    if fault := _fault(expr):
        raise InputError(fault)


@lru_cache(maxsize=4096)
def _fault(expr: Expr) -> str | None:
    from flint import arb

    from theorycalc.formula.numbers.balls import constant_ball

    def is_small(value: arb) -> bool:
        return value.is_finite() and value.abs_upper() < arb(2) ** tree.MAX_BITS

    value = raise_precision(lambda _: constant_ball(expr), (96, 1536, 16_384), until=is_small)
    with working_precision(96):
        if is_small(value):
            return None
        from theorycalc.formula.numbers.interval_functions import interval_function

        may_overflow = singularities.is_explosive(expr) or expr.op == "pow"
        if value.is_finite() or (may_overflow and interval_function(expr, ())().defined):
            return "a number in it is too large: the limit is about 1e4500"
    return "a constant in it is not a finite real number"


def constant_value(expr: Expr) -> float:
    """The nearest float to a constant, free of cancellation; ±inf if it overflows, and NaN if it is not real."""
    if expr.op != "number":
        return _nearest_float(expr)
    try:
        above, below = expr.value.as_integer_ratio()
        return above / below
    except OverflowError:
        return math.inf if expr.value > 0 else -math.inf


@lru_cache(maxsize=4096)
def _nearest_float(expr: Expr) -> float:
    from flint import arb

    from theorycalc.formula.exact import signs
    from theorycalc.formula.numbers.balls import ball_function

    def attempt(_: int) -> float | None:
        value = ball_function(expr, ())()
        if value.is_finite() and value.rel_accuracy_bits() >= _FLOAT_BITS:
            return float(value.mid())
        return 0.0 if abs(value) < arb(2) ** _BELOW_EVERY_FLOAT else None

    if (quick := raise_precision(attempt, (96, 384, 1536))) is not None:
        return quick
    try:
        return float(signs.accurate_ball(expr, _FLOAT_BITS).mid())
    except signs.NotReal:
        return math.nan
    except AccuracyError:
        if (tiny := raise_precision(attempt, (16_384,))) is None:
            raise
        return tiny


def constant_sign(expr: Expr) -> int:
    """``signs.sign``, for callers that should not import flint to learn the sign of a plain number."""
    if expr.op == "number":
        return 1 if (above := expr.value.numerator) > 0 else -1 if above else 0
    from theorycalc.formula.exact import signs

    return signs.sign(expr)


def shown(expr: Expr) -> str:
    """A constant as a message shows it."""
    number = constant_value(expr)
    if 1e-300 < abs(number) < 1e300 or not constant_sign(expr):
        return f"{number:.15g}"
    from theorycalc.formula.exact import signs

    with working_precision(64):
        return signs.accurate_ball(expr, 30).str(6, radius=False)
