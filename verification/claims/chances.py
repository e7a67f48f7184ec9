"""The probability of an event at one case: a quick screening, and an exact judgement on fresh draws.

A *miss* is the outcome that the claim makes rare: the event under ``at_most``, and its absence under ``at_least``.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import Array
from verification.claims.binding import bind
from verification.claims.claimed_chance import ClaimedChance
from verification.claims.search.problem import Case, Readings
from verification.claims.search.space import Space
from verification.claims.unread import Unread, is_breakdown
from verification.montecarlo.intervals import binomial_interval
from verification.montecarlo.streams import derive_seed

_LOOKS = 5
_MOST_AT_ONCE = 20_000
# Draws can confirm a bound only if it allows about this many misses among them.
_FEWEST_MISSES = 50
# Draws cannot resolve this share of an allowance, so rounding within it hides no failure.
_STEADY = 1e-3
# A bound that is exactly right seems wrong at this level of confidence once in a hundred times.
_HINTING = 0.98


class ChanceProblem:
    """A claimed probability over a domain. ``resolution`` is the least chance of a miss that draws can confirm.

    ``unread`` holds the cases that have no bound or no draws, and ``unsteady`` those that fail only by as much as
    rounding may have moved their bound.
    """

    def __init__(
        self, event: Any, space: Space, bound: tuple[str, Any], given: Any, trials: int, confidence: float, seed: int
    ) -> None:
        self.space, (self.relation, claimed) = space, bound
        self._event = bind("the event", event, space.names, leading=2)
        self.unread = Unread(space)
        self.unsteady: list[Array] = []
        self.claimed = ClaimedChance(claimed, given, space, self.unread)
        self.trials, self._risk, self._seed = trials, 1 - confidence, seed
        self.resolution = _FEWEST_MISSES / (trials * 4 ** (_LOOKS - 1))
        self._sign = 1 if self.relation == ">=" else -1
        self._bounds: dict[bytes, float] = {}
        self._screened: dict[bytes, tuple[float, int]] = {}
        self._judged: dict[bytes, tuple[Case, tuple[float, float], int]] = {}

    def allowed(self, points: Array) -> Array:
        """The chance of a miss that the claim allows; NaN outside the side conditions, or where there is no bound."""
        return self._as_miss(np.array([self._bound(point) for point in points]))

    def excess(self, points: Array) -> Array:
        """The logarithm of the odds of a miss over those allowed, with the former a standard error low.

        Unlike the difference of the probabilities, or their ratio, this is not drawn to 0 ≤ 0 or to 1 ≤ 1.
        """
        shares, draws = self._screenings(points)
        misses, allowed = self._as_miss(shares) * draws, np.maximum(self.allowed(points), 1e-300)
        low = (misses + 0.5 - np.sqrt(misses * (1 - misses / draws) + 0.25)) / (draws + 1)  # Wilson
        return np.asarray(np.log(low / (1 - low)) - np.log(allowed / (1 - allowed)))

    def evidence(self, points: Array) -> Array:
        """By how many standard errors the share of misses lies above that allowed.

        It is taken on the arcsine scale, where that error depends on the draws alone and not on a few lucky misses.
        """
        shares, draws = self._screenings(points)
        seen, allowed = np.arcsin(np.sqrt(np.clip([self._as_miss(shares), self.allowed(points)], 0, 1)))
        return np.asarray(2 * (seen - allowed) * np.sqrt(draws))

    def is_suspect(self, point: Array) -> bool:
        """Whether the case is in the domain, and its screening lies on the wrong side of the bound."""
        return bool(self.allowed(point[None])[0] < 1 and self._sign * (self.screen(point)[0] - self._bound(point)) < 0)

    def has_draws(self, point: Array) -> bool:
        """Whether the event has not broken down at the case."""
        return point.tobytes() not in self.unread.singular

    def steady(self, points: Array) -> Array:
        """The cases whose bound is known well enough for draws to refute it."""
        doubts = [self.claimed.doubt(point, self.claimed.refined(point, self._bound(point))) for point in points]
        return np.asarray(points[np.array(doubts) < _STEADY * np.abs(self.allowed(points))])

    def screen(self, point: Array, length: int = 1) -> tuple[float, int]:
        """The event's share of at least ``length`` times the trials, and their number."""
        key, draws = point.tobytes(), length * self.trials
        if key not in self._screened or self._screened[key][1] < draws:
            # Every case gets the same draws, so that differences between cases are not drowned in noise.
            # A longer screening gets others, so that it does not inherit the luck for which its case was chosen.
            rng = np.random.default_rng(derive_seed(self._seed, "screen" if length == 1 else f"screen {length}"))
            hits = self._hits(rng, draws, point)
            # A case without draws is ranked as one without misses, so that the search leaves it.
            self._screened[key] = float(self.relation == ">=") if hits is None else hits / draws, draws
        return self._screened[key]

    def survey(self, points: Array) -> Readings:
        def read(point: Array) -> Case:
            if math.isnan(bound := self._bound(point)):
                return Case("excluded")
            share, draws = self.screen(point)
            if not self.has_draws(point):
                return Case("excluded")
            error = math.sqrt(share * (1 - share) / draws)
            return Case("unresolved", share, bound, self._sign * (share - bound), error)

        return Readings.of(points, [read(point) for point in points])

    def examine(self, point: Array, *, thorough: bool = True) -> Case:
        if point.tobytes() not in self._judged:
            self._judged[point.tobytes()] = self._judge(point)
        return self._judged[point.tobytes()][0]

    def interval(self, point: Array) -> tuple[tuple[float, float], int]:
        """The interval of a case that has been examined, and the number of draws behind it."""
        return self._judged[point.tobytes()][1:]

    def hints_at_failure(self, point: Array) -> bool:
        """Whether the draws of a case that has been examined would refute it at a lower level of confidence."""
        case, draws = self.examine(point), self.interval(point)[1]
        if case.status == "unresolved":
            return False
        ends = binomial_interval(round(case.left * draws), draws, confidence=_HINTING)
        return all(self._sign * (end - case.right) < 0 for end in ends)

    def _judge(self, point: Array) -> tuple[Case, tuple[float, float], int]:
        number = len(self._judged) + 1
        # The k-th case judged spends 1/(k(k+1)) of the risk, and these shares sum to 1.
        level = 1 - self._risk / (number * (number + 1) * _LOOKS)
        rng = np.random.default_rng(derive_seed(self._seed, "judge", number))
        bound, hits, draws = self.claimed.refined(point, self._bound(point)), 0, 0
        doubt = None
        for look in range(_LOOKS):
            if (more := self._hits(rng, self.trials * 4**look - draws, point)) is None:
                return Case("unresolved", right=bound), (0.0, 1.0), draws
            hits += more
            draws = self.trials * 4**look
            low, high = binomial_interval(hits, draws, confidence=level)
            worst, best = sorted(self._sign * (end - bound) for end in (low, high))
            if best < 0 and doubt is None:
                doubt = self.claimed.doubt(point, bound)
            if worst >= 0 or best + (doubt or 0) < 0:
                break
        sides = hits / draws, bound, self._sign * (hits / draws - bound), (high - low) / 2
        if best < 0 <= best + (doubt or 0):
            self.unsteady.append(point)
            return Case("unresolved", *sides), (low, high), draws
        return Case("holds" if worst >= 0 else "violated" if best < 0 else "tie", *sides), (low, high), draws

    def _screenings(self, points: Array) -> Array:
        return np.reshape([self.screen(point) for point in points], (-1, 2)).T

    def _as_miss(self, chances: Array) -> Array:
        return 1 - chances if self.relation == ">=" else chances

    def _bound(self, point: Array) -> float:
        if point.tobytes() not in self._bounds:
            self._bounds[point.tobytes()] = self.claimed(point)
        return self._bounds[point.tobytes()]

    def _hits(self, rng: np.random.Generator, draws: int, point: Array) -> int | None:
        """How often the event happens; None if linear algebra fails in it."""
        values, hits = self.space.values(point), 0
        batch = max(self.trials, min(16 * self.trials, _MOST_AT_ONCE))
        for start in range(0, draws, batch):
            size = min(draws - start, batch)
            try:
                outcomes = np.asarray(self._event(rng, size, values))
            except ValueError as fault:
                if not is_breakdown(fault):
                    raise
                self.unread.add_singular(point, fault)
                return None
            if outcomes.shape != (size,) or outcomes.dtype != np.bool_:
                raise InputError(
                    f"the event must return {size} bools when its size is {size}, but it returned "
                    f"{quoted(outcomes.dtype)} values of shape {outcomes.shape}."
                )
            hits += int(outcomes.sum())
        return hits
