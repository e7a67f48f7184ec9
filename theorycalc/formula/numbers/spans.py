"""Interval arithmetic on the two ends, which may be infinite.

A ball cannot hold [1e-30, 1] without holding zero, nor a half-line at all. A span encloses the values of a formula
wherever the formula is defined: an argument is cut to its function's domain.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from flint import arb, ctx

from theorycalc.formula.evaluate import Kernel, Library, Program
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.tree import Expr, X, call

INFINITY = arb.pos_inf()
_ZERO, _ONE = arb(0), arb(1)


def ball(centre: Any, radius: Any) -> Any:
    """The numbers within ``radius`` of the ball ``centre``."""
    return centre + arb(0, radius.abs_upper()) if radius.is_finite() else arb.nan()


def upper(value: Any) -> Any:
    """An exact upper bound of a ball, infinite if the ball is undefined."""
    return value.upper() if value.is_finite() else value if value < 0 else INFINITY


def lower(value: Any) -> Any:
    return value.lower() if value.is_finite() else value if value > 0 else -INFINITY


class Span:
    """The closed interval from the least number of one ball to the greatest of another."""

    __slots__ = ("high", "low")

    def __init__(self, low: Any, high: Any = None) -> None:
        self.low, self.high = lower(arb(low)), upper(arb(low if high is None else high))

    def __repr__(self) -> str:
        return f"Span({self.low.str(10, radius=False)}, {self.high.str(10, radius=False)})"

    @property
    def finite(self) -> bool:
        return bool(self.low.is_finite() and self.high.is_finite())

    @property
    def sign(self) -> int:
        """The sign of every member, or 0 if they have no common one."""
        return 1 if self.low > 0 else -1 if self.high < 0 else 0

    @property
    def size(self) -> Any:
        return max(-self.low, self.high)

    def ball(self) -> Any:
        return self.low.union(self.high) if self.finite else arb.nan()

    def hull(self, other: Span) -> Span:
        return Span(min(self.low, other.low), max(self.high, other.high))

    def meet(self, other: Span) -> Span:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Span(low, high) if low <= high else EVERYTHING

    def __neg__(self) -> Span:
        return Span(-self.high, -self.low)

    def __add__(self, other: Span | int) -> Span:
        other = _span(other)
        return Span(self.low + other.low, self.high + other.high)

    def __sub__(self, other: Span | int) -> Span:
        return self + -_span(other)

    def __mul__(self, other: Span | int) -> Span:
        other = _span(other)
        ends = [_times(a, b) for a in (self.low, self.high) for b in (other.low, other.high)]
        return Span(min(map(lower, ends)), max(map(upper, ends)))

    __rmul__ = __mul__

    def __truediv__(self, other: Span) -> Span:
        return self * other.inverse()

    def __abs__(self) -> Span:
        return Span(max(self.low, -self.high, _ZERO), self.size)

    def inverse(self) -> Span:
        if self.low >= 0 and self.high > 0:
            return Span(1 / self.high if self.high.is_finite() else 0, 1 / self.low if self.low > 0 else INFINITY)
        return -(-self).inverse() if self.high <= 0 and self.low < 0 else EVERYTHING

    def __pow__(self, exponent: int) -> Span:
        if exponent <= 0:
            return (self**-exponent).inverse() if exponent else Span(1)
        base = self if exponent % 2 else abs(self)
        return Span(*(end**exponent if end.is_finite() else end for end in (base.low, base.high)))


EVERYTHING = Span(-INFINITY, INFINITY)


def _span(value: Span | int) -> Span:
    return value if isinstance(value, Span) else Span(value)


def _times(a: Any, b: Any) -> Any:
    if a.is_finite() and b.is_finite():
        return a * b
    return _ZERO if a.is_zero() or b.is_zero() else INFINITY if (a > 0) == (b > 0) else -INFINITY


def _half_pi() -> Any:
    return arb.pi() / 2


# Each increasing function's domain, and its values at the two ends of the domain.
_INCREASING: dict[str, Callable[[], tuple[Any, Any, Any, Any]]] = {
    **dict.fromkeys(("sinh", "asinh", "floor"), lambda: (-INFINITY, INFINITY, -INFINITY, INFINITY)),
    **dict.fromkeys(("exp", "softplus"), lambda: (-INFINITY, INFINITY, _ZERO, INFINITY)),
    **dict.fromkeys(("tanh", "erf", "sign"), lambda: (-INFINITY, INFINITY, -_ONE, _ONE)),
    **dict.fromkeys(("Phi", "sigmoid", "step"), lambda: (-INFINITY, INFINITY, _ZERO, _ONE)),
    "expm1": lambda: (-INFINITY, INFINITY, -_ONE, INFINITY),
    "atan": lambda: (-INFINITY, INFINITY, -_half_pi(), _half_pi()),
    "log": lambda: (_ZERO, INFINITY, -INFINITY, INFINITY),
    "log1p": lambda: (-_ONE, INFINITY, -INFINITY, INFINITY),
    "asin": lambda: (-_ONE, _ONE, -_half_pi(), _half_pi()),
    "atanh": lambda: (-_ONE, _ONE, -INFINITY, INFINITY),
    "acosh": lambda: (_ONE, INFINITY, _ZERO, INFINITY),
}


@lru_cache(maxsize=512)
def _compiled(expr: Expr, _precision: int) -> Kernel:
    return ball_function(expr)


def on_balls(expr: Expr) -> Kernel:
    """The formula as a function of real balls, at the precision in force."""
    return _compiled(expr, ctx.prec)


def constant_ball(expr: Expr) -> Any:
    return on_balls(expr)(_ZERO)


_CALLS = {name: call(name, X) for name in _INCREASING}


def _increasing(name: str, span: Span) -> Span:
    start, end, least, most = _INCREASING[name]()
    if span.high < start or span.low > end:
        return EVERYTHING
    function = on_balls(_CALLS[name])
    low, high = (least if x <= start else most if x >= end else function(x) for x in (span.low, span.high))
    return Span(low, high).meet(Span(least, most))


def _wave(name: str, span: Span) -> Span:
    return Span(getattr(span.ball(), name)()).meet(Span(-1, 1)) if span.finite else Span(-1, 1)


def _power(base: Span, exponent: Span) -> Span:
    if base.low < 0 and exponent.ball().contains_integer():
        whole = exponent.low == exponent.high and exponent.size < 2**20
        return base ** int(exponent.low.unique_fmpz()) if whole else EVERYTHING
    if base.low < 0 and not exponent.finite:
        return EVERYTHING
    return _increasing("exp", exponent * _increasing("log", base))


def _cosh(span: Span) -> Span:
    return Span(*(end.cosh() if end.is_finite() else end for end in (abs(span).low, span.size)))


KERNELS: dict[str, Kernel] = {
    **{name: partial(_increasing, name) for name in _INCREASING},
    "sin": partial(_wave, "sin"),
    "cos": partial(_wave, "cos"),
    "cosh": _cosh,
    "acos": lambda span: Span(_half_pi()) - _increasing("asin", span),
    "abs": abs,
    "max": lambda a, b: Span(max(a.low, b.low), max(a.high, b.high)),
    "min": lambda a, b: Span(min(a.low, b.low), min(a.high, b.high)),
    "pow": _power,
    "sqrt": lambda span: _power(span, Span(0.5)),
}
_SPANS = Library(lambda node: Span(constant_ball(node)), KERNELS.get)


@lru_cache(maxsize=512)
def _program(expr: Expr, _precision: int) -> Program:
    return Program(expr, ("x",), _SPANS)


def values_over(expr: Expr, span: Span) -> Span:
    """An enclosure of the formula's values for x in the span."""
    result: Span = _program(expr, ctx.prec)(span)
    return result
