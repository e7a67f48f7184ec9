"""Intervals with exact ends, which may be open or infinite.

A ball is the wrong shape for a wide range: it cannot hold [1e-30, 1] without holding zero, nor a half-line at all, and
it cannot say that a square is at least 0 exactly. Here balls serve only to bound a result at an interval's ends.
"""

from __future__ import annotations

from fractions import Fraction

from flint import arb

from theorycalc.core.outward import outward_floats
from theorycalc.formula.numbers.balls import INFINITY, constant_ball, lower, rational_ball, upper
from theorycalc.formula.tree import Expr

ZERO, ONE = arb(0), arb(1)

Number = arb | Fraction | int  # no float, whose rounding would go unrecorded


class Interval:
    """Holds every value of a real quantity. An open end is not attained. An interval is never changed.

    The operators enclose a result wherever it exists, so 1/[0, 1] is [1, ∞). ``UNDEFINED`` stands for a quantity that
    may have no value somewhere: it spreads through every operation, and all its comparisons are false.
    """

    __slots__ = ("high", "low", "open_high", "open_low")

    def __init__(
        self, low: Number, high: Number | None = None, open_low: bool = False, open_high: bool = False
    ) -> None:
        """From the least number of one ball to the greatest of another. A ball that is not finite bounds nothing."""
        first = _ball(low)
        self.low, self.high = lower(first), upper(first if high is None else _ball(high))
        self.open_low, self.open_high = open_low, open_high

    @classmethod
    def of(cls, value: Number) -> Interval:
        """The interval around one number; ``UNDEFINED`` for a ball that is not finite."""
        ball = _ball(value)
        return cls(ball) if ball.is_finite() else UNDEFINED

    @classmethod
    def between(cls, low: Expr | None, high: Expr | None) -> Interval:
        """The closed interval between two constants; ``None`` is an infinite end."""
        return cls(-INFINITY if low is None else constant_ball(low), INFINITY if high is None else constant_ball(high))

    def __repr__(self) -> str:
        ends = ", ".join(end.str(10, radius=False) for end in (self.low, self.high))
        return f"{'(' if self.open_low else '['}{ends}{')' if self.open_high else ']'}"

    @property
    def defined(self) -> bool:
        return self is not UNDEFINED

    @property
    def finite(self) -> bool:
        return self.low.is_finite() and self.high.is_finite()

    @property
    def sign(self) -> int:
        """The sign that the members and both ends share, or 0."""
        return 1 if self.low > 0 else -1 if self.high < 0 else 0

    @property
    def size(self) -> arb:
        """The largest absolute value."""
        return max(self.low.neg(exact=True), self.high)

    @property
    def nonzero(self) -> bool:
        return self.above(strictly=True) or self.below(strictly=True)

    def above(self, level: arb | int = ZERO, *, strictly: bool = False) -> bool:
        return self.low > level or (self.low == level and (self.open_low or not strictly))

    def below(self, level: arb | int = ZERO, *, strictly: bool = False) -> bool:
        return self.high < level or (self.high == level and (self.open_high or not strictly))

    def ball(self) -> arb:
        return self.low.union(self.high) if self.finite else arb.nan()

    def floats(self) -> tuple[float, float]:
        """Floats on either side."""
        return outward_floats(self.low, self.high)

    def with_ends(self, *, open_low: bool, open_high: bool) -> Interval:
        return _exactly(self.low, self.high, open_low, open_high) if self.defined else self

    def hull(self, other: Interval) -> Interval:
        if self is UNDEFINED or other is UNDEFINED:
            return UNDEFINED
        low, open_low = min((self.low, self.open_low), (other.low, other.open_low))
        high, closed = max((self.high, not self.open_high), (other.high, not other.open_high))
        return _exactly(low, high, open_low, not closed)

    def meet(self, other: Interval) -> Interval:
        """What two enclosures of one quantity say together. If they share nothing it has no value, and any will do."""
        if self is UNDEFINED or other is UNDEFINED:
            return other if other.defined else self
        low, open_low = max((self.low, self.open_low), (other.low, other.open_low))
        high, closed = min((self.high, not self.open_high), (other.high, not other.open_high))
        return _exactly(low, high, open_low, not closed) if low <= high else EVERYTHING

    def __neg__(self) -> Interval:
        if self is UNDEFINED:
            return self
        return _exactly(self.high.neg(exact=True), self.low.neg(exact=True), self.open_high, self.open_low)

    def __add__(self, other: Operand) -> Interval:
        other = _interval(other)
        if self is UNDEFINED or other is UNDEFINED:
            return UNDEFINED
        low, high = lower(self.low + other.low), upper(self.high + other.high)
        return _exactly(low, high, self.open_low or other.open_low, self.open_high or other.open_high)

    def __sub__(self, other: Operand) -> Interval:
        return self + -_interval(other)

    def __mul__(self, other: Operand) -> Interval:
        other = _interval(other)
        if self is UNDEFINED or other is UNDEFINED:
            return UNDEFINED
        a, b, c, d = self.low, self.high, other.low, other.high
        if b <= 0 and a < 0:
            return -(-self * other)
        if d <= 0 and c < 0:
            return -(self * -other)
        if a >= 0 and c >= 0:
            low = lower(_times(a, c))
            open_low = self.open_low or other.open_low
            if low.is_zero():
                open_low = (self.open_low or a > 0) and (other.open_low or c > 0)
            return _exactly(low, upper(_times(b, d)), open_low, (self.open_high or other.open_high) and b > 0 and d > 0)
        a, c = min(a, ZERO), min(c, ZERO)
        low, high = min(lower(_times(a, d)), lower(_times(b, c))), max(upper(_times(b, d)), upper(_times(a, c)))
        return _exactly(low, high, False, False)

    __rmul__ = __mul__

    def __truediv__(self, other: Interval) -> Interval:
        return self * other.inverse()

    def inverse(self) -> Interval:
        """The reciprocals of the members other than 0."""
        if self.low >= 0 and self.high > 0:
            low = lower(1 / self.high) if self.high.is_finite() else ZERO
            high = upper(1 / self.low) if self.low > 0 else INFINITY
            return _exactly(low, high, self.open_high or low.is_zero(), self.open_low)
        if self.high <= 0 and self.low < 0:
            return -(-self).inverse()
        return EVERYTHING if self.defined else self

    def __pow__(self, exponent: int) -> Interval:
        if self is UNDEFINED:
            return self
        if exponent <= 0:
            return (self**-exponent).inverse() if exponent else Interval(1)
        base = self if exponent % 2 else abs(self)
        low, high = (end**exponent if end.is_finite() else end for end in (base.low, base.high))
        result = Interval(low, high, base.open_low, base.open_high)
        return result if exponent % 2 or result.low >= 0 else _exactly(ZERO, result.high, False, base.open_high)

    def __abs__(self) -> Interval:
        if self.low >= 0 or self is UNDEFINED:
            return self
        return -self if self.high <= 0 else _exactly(ZERO, self.size, False, False)


Operand = Interval | Number


def _exactly(low: arb, high: arb, open_low: bool, open_high: bool) -> Interval:
    """The interval with ends that are already exact."""
    interval = object.__new__(Interval)
    interval.low, interval.high, interval.open_low, interval.open_high = low, high, open_low, open_high
    return interval


def _ball(value: Number) -> arb:
    return value if isinstance(value, arb) else rational_ball(value) if isinstance(value, Fraction) else arb(value)


def _interval(value: Operand) -> Interval:
    return value if isinstance(value, Interval) else Interval(value)


def _times(a: arb, b: arb) -> arb:
    """The product of two ends. An infinite end is never attained, so zero times it is zero."""
    if a.is_finite() and b.is_finite():
        return a * b
    return ZERO if a.is_zero() or b.is_zero() else INFINITY if (a > 0) == (b > 0) else -INFINITY


UNDEFINED = _exactly(arb.nan(), arb.nan(), False, False)
EVERYTHING = Interval(-INFINITY, INFINITY)
