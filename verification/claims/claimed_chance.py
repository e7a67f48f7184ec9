"""The probability that a claim states at a case, read so that no overflow or cancellation passes for it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.floats import Array
from verification.claims.binding import bind, is_undefined
from verification.claims.float_probe import FloatProbe, extremes, largest_integers
from verification.claims.judge.ball_claims import MOST_OPERATIONS, BallValue
from verification.claims.search.space import Space
from verification.claims.side_condition import GivenCondition
from verification.claims.unread import Unread, is_breakdown

# Rounding explains this much of a bound, as when it lies just outside [0, 1].
_ROUNDING = 1e-12
# Bounds that differ by this much between floats and balls would send the search to different cases.
_GROSS = 1e-3
# So many of the cases with the largest integers are read on balls as well, to see whether one has wrapped around.
_SPOT_CHECKS = 3


class ClaimedChance:
    """A bound over a domain. ``lost`` holds the cases that overflowed unread, and ``undefined`` those with no bound."""

    def __init__(self, claimed: Any, given: Any, space: Space, unread: Unread) -> None:
        function: Callable[..., Any] = claimed if callable(claimed) else lambda: claimed
        self._space, self._unread, self._is_typed = space, unread, not callable(claimed)
        self._given = GivenCondition(given, space)
        self._plain = bind("the bound", function, space.names)
        self._on_balls = BallValue("the bound", function, space.names)
        self._probe = FloatProbe("the bound", function, space.names)
        self._misread = self._hides_losses = False
        self.lost: list[Array] = []
        self.undefined: list[dict[str, Any]] = []

    def spot_check(self, points: Array) -> None:
        """Look among the extreme cases for faults that raise no flag, so that every case is examined for them."""
        self._given.spot_check(points)
        largest = points[largest_integers(points, self._space, _SPOT_CHECKS)]
        for values in map(self._space.values, [*extremes(points, self._space), *largest]):
            with contextlib.suppress(ZeroDivisionError, ValueError):  # the case is dealt with when its turn comes
                if self._given(values):
                    bound, flags = self._in_floats(values)
                    both = np.clip([bound, self._on_balls(values)], 0, 1)
                    self._misread |= not flags and bool(np.ptp(both) > _GROSS)
                    self._hides_losses |= not flags and self._probe.loss(values, bound, _ROUNDING) == "harmful"

    def __call__(self, point: Array) -> float:
        """The bound; NaN outside the side conditions, or where there is none."""
        values = self._space.values(point)
        try:
            met = self._given(values)
            bound = self._read(values) if met else None if met is None else math.nan
        except ValueError as fault:
            if not is_breakdown(fault):
                raise
            self._unread.add_singular(point, fault)
            return math.nan
        if bound is None:
            self.lost.append(point)
            return math.nan
        if met and math.isnan(bound):
            self.undefined.append(values)
        return _clipped(bound)

    def refined(self, point: Array, bound: float) -> float:
        """The bound of a case that is to be judged. Python's floats underflow, and all cancel, without a flag."""
        exact = self._on_balls(self._space.values(point))
        return _clipped(exact) if abs(exact - bound) > _ROUNDING else bound

    def doubt(self, point: Array, bound: float) -> float:
        """How far rounding may have moved a refined bound; any distance if the case may be outside the domain."""
        values = self._space.values(point)
        if self._given.may_be_unmet(values):
            return math.inf
        if self._is_typed:
            return 0.0
        doubt = None if math.isnan(self._on_balls(values)) else self._on_balls.doubt(values)
        return float(self._probe.doubt(values, bound)) if doubt is None else doubt

    def _read(self, values: dict[str, Any]) -> float | None:
        """The bound; None if an overflow or an underflow has left nothing of it."""
        bound, flags = self._in_floats(values)
        # A power or a product can bring back what underflowed or overflowed, as in (e^δ/(1 + δ)^(1 + δ))^μ.
        suspect = bool(flags) or not 0 < bound < math.inf or self._hides_losses
        if not (suspect or (self._misread and self._on_balls.operations < MOST_OPERATIONS)):
            return bound
        if not math.isnan(exact := self._on_balls(values)):
            return exact
        return None if "overflow" in flags or self._probe.loss(values, bound, _ROUNDING) == "harmful" else bound

    def _in_floats(self, values: dict[str, Any]) -> tuple[float, list[str]]:
        """The bound, and whether there was an ``overflow`` or an ``underflow`` on the way."""
        flags: list[str] = []
        try:
            with np.errstate(over="call", under="call", call=lambda kind, _: flags.append(kind)):
                bound = self._plain(values)
        except OverflowError:
            return math.nan, ["overflow"]
        except (ZeroDivisionError, ValueError) as fault:
            if not is_undefined(fault):
                raise
            return math.nan, flags
        if np.ndim(bound) or np.asarray(bound).dtype.kind != "f":
            return checks.real("the claimed probability", bound), flags
        return float(bound), flags


def _clipped(bound: float) -> float:
    nearest = min(max(bound, 0.0), 1.0)
    return nearest if math.isinf(bound) or abs(bound - nearest) <= _ROUNDING else bound
