"""Interval arithmetic with exact ends, which may be open or infinite.

A ball is the wrong shape for a wide box: the ball around [0, 1] reaches below 0, so its square root is undefined, and
it cannot say that a square is at least 0 exactly. Here balls serve only to bound a function at an interval's ends.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from flint import arb

from theorycalc.formula.evaluate import Kernel, Library, Program
from theorycalc.formula.numbers.balls import BALLS, ball_function, rational_ball
from theorycalc.formula.tree import Expr

INF, ZERO, ONE = arb.pos_inf(), arb(0), arb(1)


def _down(ball: Any) -> Any:
    return ball.lower() if ball.is_finite() else -INF


def _up(ball: Any) -> Any:
    return ball.upper() if ball.is_finite() else INF


class Interval(NamedTuple):
    """Holds every value of a quantity that is real and finite throughout. An open end is not attained.

    ``UNDEFINED`` stands for a quantity that may have no value somewhere. All its comparisons are false.
    """

    low: Any
    high: Any
    open_low: bool = False
    open_high: bool = False

    @classmethod
    def of(cls, value: Any) -> Interval:
        """The interval around a ball, an integer or a fraction."""
        if isinstance(value, Interval):
            return value
        ball = rational_ball(Fraction(value)) if isinstance(value, (int, Fraction)) else value
        return cls(ball.lower(), ball.upper()) if ball.is_finite() else UNDEFINED

    @classmethod
    def between(cls, low: Expr | None, high: Expr | None) -> Interval:
        """The interval between two constants; ``None`` is an infinite end."""
        return cls(
            -INF if low is None else _down(ball_function(low, ())()),
            INF if high is None else _up(ball_function(high, ())()),
        )

    @property
    def defined(self) -> bool:
        return self is not UNDEFINED

    def above(self, level: Any = ZERO, *, strictly: bool = False) -> bool:
        return bool(self.low > level or (self.low == level and (self.open_low or not strictly)))

    def below(self, level: Any = ZERO, *, strictly: bool = False) -> bool:
        return bool(self.high < level or (self.high == level and (self.open_high or not strictly)))

    @property
    def nonzero(self) -> bool:
        return self.above(strictly=True) or self.below(strictly=True)

    def floats(self) -> tuple[float, float]:
        """Floats on either side."""
        if not self.defined:
            return -math.inf, math.inf
        low, high = float(self.low), float(self.high)
        return (
            low if arb(low) <= self.low else math.nextafter(low, -math.inf),
            high if arb(high) >= self.high else math.nextafter(high, math.inf),
        )

    def hull(self, other: Interval) -> Interval:
        if not (self.defined and other.defined):
            return UNDEFINED
        low, open_low = min((self.low, self.open_low), (other.low, other.open_low))
        high, closed = max((self.high, not self.open_high), (other.high, not other.open_high))
        return Interval(low, high, open_low, not closed)

    def meet(self, other: Interval) -> Interval:
        """What two enclosures of one quantity say together."""
        if not (self.defined and other.defined):
            return other if other.defined else self
        low, open_low = max((self.low, self.open_low), (other.low, other.open_low))
        high, closed = min((self.high, not self.open_high), (other.high, not other.open_high))
        return Interval(low, high, open_low, not closed)

    def __neg__(self) -> Interval:
        return Interval(-self.high, -self.low, self.open_high, self.open_low) if self.defined else self

    def __add__(self, other: Any) -> Interval:
        other = Interval.of(other)
        if self is UNDEFINED or other is UNDEFINED:
            return UNDEFINED
        low, high = _down(self.low + other.low), _up(self.high + other.high)
        return Interval(low, high, self.open_low or other.open_low, self.open_high or other.open_high)

    def __sub__(self, other: Any) -> Interval:
        return self + -Interval.of(other)

    def __mul__(self, other: Any) -> Interval:
        other = Interval.of(other)
        if self is UNDEFINED or other is UNDEFINED:
            return UNDEFINED
        if self.high <= 0 and self.low < 0:
            return -(-self).__mul__(other)
        if other.high <= 0 and other.low < 0:
            return -self.__mul__(-other)
        (a, b, open_a, open_b), (c, d, open_c, open_d) = self, other
        if a >= 0 and c >= 0:
            low = _down(a * c)
            open_low = (open_a or a > 0) and (open_c or c > 0) if low.is_zero() else open_a or open_c
            return Interval(low, _up(_times(b, d)), open_low, (open_b or open_d) and b > 0 and d > 0)
        a, c = min(a, ZERO), min(c, ZERO)
        return Interval(min(_down(_times(a, d)), _down(_times(b, c))), max(_up(_times(b, d)), _up(_times(a, c))))

    def __rmul__(self, other: Any) -> Interval:
        return self.__mul__(other)

    def __truediv__(self, other: Interval) -> Interval:
        return self * other.reciprocal()

    def __pow__(self, exponent: int) -> Interval:
        return _whole_power(self, exponent)

    def reciprocal(self) -> Interval:
        if self.below(strictly=True):
            return -(-self).reciprocal()
        if not self.above(strictly=True):
            return UNDEFINED
        low = _down(1 / self.high) if self.high.is_finite() else ZERO
        return Interval(low, _up(1 / self.low), self.open_high or low.is_zero(), self.open_low)

    def __abs__(self) -> Interval:
        if self.above() or not self.defined:
            return self
        return -self if self.below() else Interval(ZERO, max(-self.low, self.high))


UNDEFINED = Interval(arb.nan(), arb.nan())
_REALS = Interval(-INF, INF, True, True)
_POSITIVE, _NONNEGATIVE = Interval(ZERO, INF, True, True), Interval(ZERO, INF, False, True)
_UNIT, _OPEN_UNIT = Interval(-ONE, ONE), Interval(-ONE, ONE, True, True)
_PROBABILITIES = Interval(ZERO, ONE, True, True)


def _times(a: Any, b: Any) -> Any:
    """The product of two ends. An infinite end is never attained, so zero times it is zero."""
    return ZERO if a.is_zero() or b.is_zero() else a * b


def _rising(function: Kernel, domain: Interval = _REALS, image: Interval = _REALS) -> Kernel:
    """The kernel of a function that is strictly increasing on its ``domain``, with its values in ``image``."""

    def kernel(x: Interval) -> Interval:
        if not (x.above(domain.low, strictly=domain.open_low) or (x.defined and not domain.low.is_finite())):
            return UNDEFINED
        if domain.high.is_finite() and not x.below(domain.high, strictly=domain.open_high):
            return UNDEFINED
        low = _down(function(x.low)) if x.low.is_finite() else -INF
        high = _up(function(x.high)) if x.high.is_finite() else INF
        return Interval(low, high, x.open_low, x.open_high).meet(image)

    return kernel


def _whole_power(base: Interval, exponent: int) -> Interval:
    if exponent <= 0:
        return _whole_power(base, -exponent).reciprocal() if exponent else base * 0 + 1
    if exponent % 2:
        return _rising(lambda x: x**exponent)(base)  # type: ignore[no-any-return]
    return _rising(lambda x: x**exponent, image=_NONNEGATIVE)(abs(base))  # type: ignore[no-any-return]


def _power(base: Interval, exponent: Interval) -> Any:
    exp, log = _kernel("exp"), _kernel("log")
    if exponent.low == exponent.high and exponent.low.is_integer() and abs(exponent.low) < 2**53:
        return _whole_power(base, int(exponent.low.unique_fmpz()))
    if base.above(strictly=True):
        return exp(exponent * log(base))
    if not (base.above() and exponent.above(strictly=True)):
        return UNDEFINED
    return Interval(ZERO, exp(exponent * log(base._replace(open_low=True))).high if base.high > 0 else ZERO)


def _wave(name: str, crest: Fraction) -> Kernel:
    """The kernel of sin or cos, which has a maximum at ``crest``·π and is monotone between its extrema."""

    def kernel(x: Interval) -> Interval:
        if not x.defined or not x.high - x.low < 7:
            return _UNIT if x.defined else x
        ends = [Interval.of(getattr(end, name)()).meet(_UNIT) for end in x[:2]]
        first, last = (end / arb.pi() - rational_ball(crest) for end in x[:2])
        turns = [(_down((first - k) / 2).ceil(), _up((last - k) / 2).floor()) for k in (0, 1)]
        peak, trough = (not after > before for after, before in turns)
        if not (peak or trough) and x.low < x.high:
            ends = [end._replace(open_low=o, open_high=o) for end, o in zip(ends, x[2:], strict=True)]
        hull = ends[0].hull(ends[1])
        return Interval(-ONE if trough else hull.low, ONE if peak else hull.high, *(() if peak or trough else hull[2:]))

    return kernel


def _sign(x: Interval) -> Interval:
    low, high = (1 if y.above(strictly=True) else 0 if y.above() else -1 for y in (x, -x))
    return Interval(arb(low), arb(-high)) if x.defined else x


def _floor(x: Interval) -> Interval:
    top = x.high - 1 if x.open_high and x.high.is_finite() and x.high.is_integer() else x.high.floor()
    return Interval(_down(x.low.floor()), _up(top)) if x.defined else x


def _max(a: Interval, b: Interval) -> Interval:
    if not (a.defined and b.defined):
        return UNDEFINED
    return a.meet(b)._replace(high=a.hull(b).high, open_high=a.hull(b).open_high)


def _atan(x: Interval) -> Any:
    edge = _up(arb.pi() / 2)
    return _rising(arb.atan, image=Interval(-edge, edge, True, True))(x)


def _acos(x: Interval) -> Any:
    return _rising(lambda y: (-y).acos(), _UNIT, _NONNEGATIVE)(-x)


_SHAPES: dict[str, tuple[Interval, Interval]] = {
    "exp": (_REALS, _POSITIVE),
    "expm1": (_REALS, Interval(-ONE, INF, True, True)),
    "log": (_POSITIVE, _REALS),
    "log1p": (Interval(-ONE, INF, True, True), _REALS),
    "sqrt": (_NONNEGATIVE, _NONNEGATIVE),
    "sinh": (_REALS, _REALS),
    "tanh": (_REALS, _OPEN_UNIT),
    "asin": (_UNIT, _REALS),
    "asinh": (_REALS, _REALS),
    "acosh": (Interval(ONE, INF, False, True), _NONNEGATIVE),
    "atanh": (_OPEN_UNIT, _REALS),
    "erf": (_REALS, _OPEN_UNIT),
    "Phi": (_REALS, _PROBABILITIES),
    "sigmoid": (_REALS, _PROBABILITIES),
    "softplus": (_REALS, _POSITIVE),
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "sign": _sign,
    "step": lambda x: (_sign(x) + 1) * Fraction(1, 2),
    "floor": _floor,
    "max": _max,
    "min": lambda a, b: -_max(-a, -b),
    "pow": _power,
    "sin": _wave("sin", Fraction(1, 2)),
    "cos": _wave("cos", Fraction(0)),
    "cosh": lambda x: _rising(arb.cosh, image=Interval(ONE, INF))(abs(x)),
    "atan": _atan,
    "acos": _acos,
}


@cache
def _kernel(name: str) -> Kernel:
    if name in _OTHERS:
        return _OTHERS[name]
    return _rising(BALLS.kernel(name) or (lambda x: 1 / (1 + (-x).exp())), *_SHAPES[name])


def _constant(node: Expr) -> Interval | None:
    return Interval.of(node.value) if node.op == "number" else Interval.of(arb.pi()) if node.op == "pi" else None


INTERVALS = Library(_constant, _kernel, _whole_power)


def interval_function(expr: Expr, variables: Sequence[str | Expr]) -> Program:
    """The expression as a function of intervals. Make and call it at one ``flint.ctx`` precision."""
    return Program(expr, variables, INTERVALS)
