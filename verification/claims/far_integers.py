"""How far the integers of a Python claim are searched."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from verification.claims.judge.ball_claims import BallJudge
from verification.claims.ranges import Integer
from verification.claims.search.problem import Case
from verification.claims.search.space import Space

# A case is a row of floats, which end a little past 10 to this power.
_LAST_REACH = 308
# Without an end, integers go to 10 to this power: far past 2⁶⁴, while a tenth power still fits in a float.
_OPEN_REACH = 30


class _FarInteger(Integer):
    """Integers that are searched to their ends, or far out if they have none, whatever the reach of other variables."""

    def limits(self, reach: int) -> tuple[float, float]:
        to_the_ends, far = super().limits(_LAST_REACH), super().limits(max(reach, _OPEN_REACH, self._digits))
        return (far if math.isinf(self.low) else to_the_ends)[0], (far if math.isinf(self.high) else to_the_ends)[1]

    @property
    def _digits(self) -> int:
        return min(max((len(f"{end:.0f}") for end in self.anchors), default=0), _LAST_REACH)


def whole_space(claim: Callable[..., Any], given: Callable[..., Any] | None, space: Space) -> Space:
    """The space with its bounded integers searched to their ends, and the others further if balls can read them there.

    Floats cannot tell such integers from their neighbours, so nothing is gained for a claim that stays in floats.
    """

    def widened(is_wanted: Callable[[Integer], bool]) -> Space:
        far = {
            name: _FarInteger(r.low, r.high, open_low=r.open_low, open_high=r.open_high)
            for name, r in space.scalars.items()
            if isinstance(r, Integer) and is_wanted(r)
        }
        ranges = {**space.scalars, **space.vectors, **far}
        return Space({name: ranges[name] for name in space.names}, space.reach)

    bounded = widened(lambda r: math.isfinite(r.high - r.low))
    endless = [k for k, r in enumerate(space.scalars.values()) if isinstance(r, Integer) and math.isinf(r.high - r.low)]
    if not endless:
        return bounded
    further, scalars = widened(lambda _: True), list(space.scalars.values())
    # Where the other variables are 1, a sum may be empty. So they are tried at their upper ends too.
    corners = np.ones((2, space.size))
    corners[1, : len(scalars)] = [scalar.high if math.isfinite(scalar.high) else 2 for scalar in scalars]
    corners[:, endless] = [math.inf if math.isinf(scalars[k].high) else -math.inf for k in endless]
    judge = BallJudge(claim, given, further, "<=", 0, 0)
    with np.errstate(all="ignore"):
        cases = [judge(corner, Case("unresolved")) for corner in further.project(corners)]
    is_read = all(cases) and any(case and case.status in ("holds", "violated", "tie") for case in cases)
    return further if is_read else bounded
