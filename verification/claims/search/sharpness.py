"""The sharpest constant: by what factor one side of an inequality can be scaled, as far as samples tell."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.core.outward import decimal_above, decimal_below
from verification.claims.search.outwards import Course
from verification.claims.search.problem import Case, Readings
from verification.claims.verdict import CONSTANT_DIGITS, SAME_RATIO

Side = TypeVar("Side")

HUGE_RATIO = 1e9
STILL_RISING = "the ratio of the sides was still moving where the search ended, so the constant may be too weak."
PEAKS_BEYOND = "the ratio of the sides is more extreme beyond the cases that the search can read"
NONE_GIVEN = f"no sharpest constant is given: {PEAKS_BEYOND}."
OF_SEARCHED_RANGE = "the sharpest constant is that of the sizes and counts that were searched; no limit was taken."
ON_CONSTANT = (STILL_RISING, NONE_GIVEN, OF_SEARCHED_RANGE)  # the notes that go when the constant is replaced
_SIMPLE_DENOMINATOR, _LARGEST_SIMPLE = (
    8,
    10,
)  # so few fractions that hardly one constant in 10,000 is near one by chance
_STOPPED_SHORT = 1e-6  # relative
_GROWTH = 0.1  # the gain among the remote cases from which a ratio seems unbounded; a logarithm doubles there


class SearchedDomain(Protocol):
    """A domain, as far as the search went."""

    def members(self, limit: int) -> Array | None:
        """Every case, if there are at most ``limit``."""

    def remote(self, points: Array) -> NDArray[np.bool_]:
        """The cases that lie near to where the search stops short."""


class Extreme(NamedTuple):
    """The most extreme ``ratio`` that was read, at ``point`` and to within ``error``.

    ``gain`` is the part of it that is due to the remote cases. An ``unsettled`` ratio is huge and stands alone. One
    that is ``slowing`` gains much, but less and less.
    """

    ratio: float
    point: Array
    error: float
    gain: float
    unsettled: bool
    slowing: bool = False

    def along(self, course: Course) -> "Extreme":
        """With what its case shows on the way outwards."""
        if course.trend == "settled":
            return self._replace(gain=0.0, unsettled=False) if self.seems_unbounded else self
        found = self._replace(gain=max(self.gain, course.gain))
        return found._replace(slowing=course.trend in ("slowing", "cut") and found.seems_unbounded)

    @property
    def rising(self) -> bool:
        return self.gain > SAME_RATIO

    @property
    def seems_unbounded(self) -> bool:
        return self.unsettled or self.gain > _GROWTH


class Scaling:
    """Follows the ratio of the other side to the bound, which is the ``left`` or the ``right`` side.

    Only cases where the bound has ``sign`` have a ratio. The claim is the harder, the larger ``direction`` times it.
    """

    def __init__(self, relation: str, side: str, first: Readings) -> None:
        self._side = side
        self._upper = relation.startswith("<") == (side == "right")
        bound = getattr(first, side)[first.usable]
        self.sign = -1 if (bound < 0).any() and not (bound > 0).any() else 1
        self.direction = self.sign if self._upper else -self.sign

    def ordered(self, left: Side, right: Side) -> tuple[Side, Side]:
        """The other side, and the bound."""
        return (left, right) if self._side == "right" else (right, left)

    def score(self, readings: Readings) -> Array:
        """Lowest where the ratio is most extreme even after allowing for its error."""
        other, bound = self.ordered(readings.left, readings.right)
        ratio = other / bound
        error = readings.error * (1 + np.abs(ratio)) / np.abs(bound)
        known = readings.usable & (self.sign * bound > 1e-290) & np.isfinite(error)
        known &= error <= 1e-3 * (1 + np.abs(ratio))
        return np.where(known, error - self.direction * ratio, np.inf)

    def extreme(self, readings: Readings, space: SearchedDomain, examine: Callable[[Array], Case]) -> Extreme | None:
        """The most extreme ratio that a judgement bears out, if there is one."""
        scores = self.score(readings)
        order = np.argsort(scores, kind="stable")[: np.isfinite(scores).sum()]
        # The most extreme readings may be rounding noise that their error did not show.
        for rank in [rank for rank in (0, 1, 4, 16, 64, 256, 1024) if rank < len(order)]:
            case = examine(readings.points[order[rank]])
            exact = Readings.of(readings.points[order[[rank]]], [case])
            if case.status == "unresolved" or np.isclose(self.score(exact)[0], scores[order[rank]], rtol=1e-3):
                order = order[rank:]
                break
        else:
            return None
        best = float(scores[order[0]])
        reading = readings.take(order[:1]) if case.status == "unresolved" else exact
        ratio = float(np.divide(*self.ordered(reading.left, reading.right))[0]) + 0.0
        nearer = scores[order][~space.remote(readings.points[order])].min(initial=math.inf)
        alone = space.members(len(scores)) is None and scores[order[:6][-1]] - best > _GROWTH * abs(best)
        return Extreme(
            ratio,
            readings.points[order[0]],
            abs(best + self.direction * ratio),
            gain=float((nearer - best) / abs(nearer)) if best < nearer < math.inf else 0.0,
            unsettled=bool(abs(ratio) > HUGE_RATIO and alone),
        )

    def factor(self, extreme: Extreme, readings: Readings) -> float | None:
        """The extreme ratio rounded outward, if the bound times it holds in every case read.

        It is infinite if the ratio seems unbounded.
        """
        if extreme.slowing:
            return None
        if extreme.seems_unbounded:
            return math.copysign(math.inf, extreme.ratio) if self.direction * extreme.ratio > 0 else None
        if extreme.ratio < 1 / HUGE_RATIO or not self.serves(extreme.ratio, readings):
            return None
        # The quotient of two floats is this far off, which must not turn a ratio of 1 into 1.00000001.
        return sampled_constant(Fraction(extreme.ratio * (1 - self.direction * 2 * EPS)), self.direction)

    def serves(self, factor: float, readings: Readings) -> bool:
        """Whether the bound times the factor holds in the cases that have no ratio."""
        with np.errstate(all="ignore"):
            other, bound = self.ordered(readings.left, readings.right)
            excess = (other - factor * bound) * (1 if self._upper else -1)
            allowance = 1e-6 * np.abs(other) + (1 + abs(factor)) * (readings.error + 1e-280)
            return not (readings.usable & np.isinf(self.score(readings)) & (excess > allowance)).any()


def sampled_constant(value: Fraction, direction: int) -> float:
    """``rounded_outward``, or a simple fraction just beyond: noise stops a descent short of a limit such as 1/2."""
    simple = value.limit_denominator(_SIMPLE_DENOMINATOR)
    is_near = 0 < direction * (simple - value) < _STOPPED_SHORT * abs(value) and abs(value) < _LARGEST_SIMPLE
    return rounded_outward(simple if is_near else value, direction)


def rounded_outward(value: Fraction, direction: int) -> float:
    """The value to the digits that are printed, rounded up or, for a negative direction, down."""
    return float((decimal_above if direction > 0 else decimal_below)(value, CONSTANT_DIGITS))
