"""What a function that stays in floats owes to rounding, to overflow and to underflow."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.binding import bind
from verification.claims.judge.disturbance import MARGIN, Trial, disturbed, followed, trying
from verification.claims.ranges import Integer
from verification.claims.search.problem import Case
from verification.claims.search.space import Space

_SEEDS = 4  # pairs of opposite disturbances
# Changes that opposite disturbances do not undo count this many times. The reading may then be all noise, of which a
# logarithm shows only a little.
_LOPSIDED = 30
# Steps from a failure, as shares of the longest over which a smooth function's second difference is far below it.
_JITTERS = np.geomspace(0.03, 1, 14)

Loss = Literal["unseen", "harmless", "harmful"]


class FloatProbe:
    """Runs a user's function in disturbed floats. ``measure`` turns what it returns into the numbers that matter."""

    def __init__(
        self, what: str, function: Callable[..., Any], names: list[str], measure: Callable[[Any], Any] = float
    ) -> None:
        self._copy, self._measure = bind(what, disturbed(function), names), measure

    def doubt(self, values: Mapping[str, Any], reading: Any) -> Array:
        """How far rounding, or an integer that wraps around, may have moved each number of the plain ``reading``."""
        ups, downs = (
            np.array([self._change(values, Trial(sign, seed), reading) for seed in range(_SEEDS)]) for sign in (1, -1)
        )
        changes = MARGIN * np.abs([self._change(values, Trial(widens=True), reading), *ups, *downs])
        # A disturbance may step off the edge of a function's domain. Its opposite then shows the noise.
        return np.asarray(np.fmax.reduce([np.zeros(np.shape(reading)), *changes, *(_LOPSIDED * np.abs(ups + downs))]))

    def loss(self, values: Mapping[str, Any], reading: Any = math.nan, allowed: Any = 0.0) -> Loss:
        """Whether a value leaves the range of floats on the way, and if so whether that moves the ``reading``."""
        trial = Trial(fills=True)
        change = self._change(values, trial, reading)
        return "unseen" if not trial.left_range else "harmless" if np.all(np.abs(change) <= allowed) else "harmful"

    def _change(self, values: Mapping[str, Any], trial: Trial, reading: Any) -> Array:
        with np.errstate(all="ignore"), trying(trial):
            try:
                answer = self._measure(self._copy({name: followed(value) for name, value in values.items()}))
                return np.asarray(np.broadcast_to(answer, np.shape(reading)) - reading)
            except Exception:  # whatever the user's code raises when it meets a disturbed number
                return np.full(np.shape(reading), np.nan)


def extremes(points: Array, space: Space) -> Array:
    """The cases at which a scalar is least or greatest, or all are large: where floats are likeliest to give out."""
    if not points.size:
        return points
    columns = np.column_stack([points[:, : len(space.scalars)], np.abs(points).sum(axis=1)])
    return np.asarray(points[np.unique([columns.argmin(axis=0), columns.argmax(axis=0)])])


def largest_integers(points: Array, space: Space, count: int) -> list[int]:
    """The indices of the cases whose integers are largest, and so likeliest to wrap around; none without integers."""
    whole = _whole_columns(space)
    return np.argsort(-np.abs(points[:, whole]).sum(axis=1), kind="stable")[:count].tolist() if whole else []


def _whole_columns(space: Space) -> list[int]:
    return [k for k, scalar in enumerate(space.scalars.values()) if isinstance(scalar, Integer)]


def is_smooth_at(point: Array, rough: Case, space: Space, slack_at: Callable[[Array], float]) -> bool:
    """Whether a failure is beyond the noise at nearby cases. This sees inside code that no disturbance reaches."""
    failure = -rough.slack
    rates = np.linspace(1, 0.5, space.size)
    rates[_whole_columns(space)] = 0
    longest = min(0.1 * math.sqrt(failure / max(abs(rough.left), abs(rough.right))), 0.01)
    tried = False
    # One smooth direction is enough, since a true jump lies on one side only.
    for sign in (1, -1):
        rays = [space.project(point * (1 + sign * h * np.outer([1, 2], rates))) for h in longest * _JITTERS]
        bends = [abs(rough.slack - 2 * slack_at(near) + slack_at(far)) for near, far in rays if (near != point).any()]
        if known := [bend for bend in bends if math.isfinite(bend)]:
            if MARGIN * max(known) < failure:
                return True
            tried = True
    return not tried
