"""Whether a case meets ``given``, where floats or NumPy's integers may get that wrong."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.binding import bind_condition, outgrows_numpy
from verification.claims.float_probe import FloatProbe, extremes, largest_integers
from verification.claims.judge.ball_claims import MOST_OPERATIONS, BallValue
from verification.claims.search.space import Space

# A comparison with a wrapped integer is still right half of the time, so it takes many cases to show one.
_SPOT_CHECKS = 12


class GivenCondition:
    """A user's condition on cases. It is read in floats, and on balls where those overflow, underflow or wrap."""

    def __init__(self, given: Callable[..., Any] | None, space: Space) -> None:
        self._space, self._in_floats = space, bind_condition(given, space.names)
        self._tools = given and (BallValue("given", given, space.names), FloatProbe("given", given, space.names))
        self._wraps = self._hides_losses = False

    def spot_check(self, points: Array) -> None:
        """Look among the extreme cases for faults that raise no flag, so that every case is examined for them."""
        if self._tools is None:
            return
        on_balls, probe = self._tools
        self._hides_losses = any(probe.loss(self._space.values(p)) != "unseen" for p in extremes(points, self._space))
        for values in map(self._space.values, points[largest_integers(points, self._space, _SPOT_CHECKS)]):
            try:
                met, flagged = self._read(values)
            except (ZeroDivisionError, ValueError):  # the case is dealt with when its turn comes
                continue
            self._wraps = not flagged and on_balls(values, whole_only=True) == float(not met)
            if self._wraps or on_balls.operations > MOST_OPERATIONS / 2:
                break

    def __call__(self, values: Mapping[str, Any]) -> bool | None:
        """Whether the case meets the condition; None if that cannot be told."""
        if self._tools is None:
            return True
        met, flagged = self._read(values)
        if not (flagged or self._wraps or self._hides_losses):
            return met
        on_balls, probe = self._tools
        loss = "harmful" if met is None or self._wraps else probe.loss(values, float(met))
        # An overflow that happens not to move this comparison may still have decided it.
        if (flagged or loss != "unseen") and on_balls.operations < MOST_OPERATIONS:
            exact = on_balls(values)
            exact = on_balls(values, whole_only=True) if math.isnan(exact) and self._wraps else exact
            if not math.isnan(exact):
                return bool(exact)
        return None if loss == "harmful" or (loss == "harmless" and "invalid value" in flagged) else met

    def may_be_unmet(self, values: Mapping[str, Any]) -> bool:
        """Whether rounding may be all that lets a case in."""
        if self._tools is None:
            return False
        on_balls, probe = self._tools
        return on_balls(values) == 0 if on_balls.doubt(values) == 0 else bool(probe.doubt(values, 1.0) > 0)

    def _read(self, values: Mapping[str, Any]) -> tuple[bool | None, set[str]]:
        flags: set[str] = set()
        try:
            with np.errstate(all="call", divide="ignore", call=lambda kind, _: flags.add(kind)):
                return bool(self._in_floats(values)), flags
        except (OverflowError, TypeError, AttributeError, ValueError) as fault:
            if not outgrows_numpy(fault, values):
                raise
            return None, {"overflow"}
