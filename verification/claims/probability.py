"""Check a claim that an event has at least, or at most, some probability."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import Array
from verification.claims.callables import bind, bind_condition, describe
from verification.claims.search.counterexamples import Search
from verification.claims.search.problem import Budget, Case, Readings, random_stream
from verification.claims.search.space import Space
from verification.claims.verdict import Verdict
from verification.montecarlo.intervals import binomial_interval
from verification.montecarlo.streams import check_seed, derive_seed

_REACH = 6
_BUDGET = Budget(samples=120, walkers=2, generations=10, examples=6, confirmations=4, curve=13, costly=True)
_LOOKS = 5
_MOST_AT_ONCE = 20_000

Bound = float | Callable[..., float] | None


def check_probability(
    event: Callable[..., Any],
    domain: Mapping[str, Any] | None = None,
    *,
    at_least: Bound = None,
    at_most: Bound = None,
    given: Callable[..., Any] | None = None,
    trials: int = 500,
    confidence: float = 0.999,
    seed: int = 0,
    effort: float = 1,
) -> Verdict:
    """Search the domain for parameters at which an event is rarer than ``at_least``, or likelier than ``at_most``.

    ``event(rng, size, ...)`` gets a NumPy generator, a count and the variables that it names. It returns ``size``
    independent bools that say whether the event happened. The bound is a number or a function of variables.

    The search screens cases with ``trials`` draws each. A suspect, and the tightest case, are judged on up to 256 times
    as many fresh draws by Clopper and Pearson's exact interval: ``refuted`` if it lies on the wrong side of the
    bound, ``held`` if on the right side, and ``inconclusive`` if it holds the bound. The intervals are widened for
    their number, so a true claim is refuted with probability at most 1 − ``confidence``.
    """
    if (at_least is None) == (at_most is None):
        raise InputError("give the claimed probability as either at_least or at_most.")
    problem = _Chance(
        event,
        Space({} if domain is None else domain, _REACH),
        (">=", at_least) if at_most is None else ("<=", at_most),
        given,
        checks.integer("trials", trials, at_least=10, at_most=10**7),
        checks.real("confidence", confidence, above=0, below=1),
        check_seed(seed),
    )
    search = Search(problem, _BUDGET.scaled(effort), random_stream(seed))
    verdict = search.run(describe(event))
    interval, draws = problem.intervals.get(search.point.tobytes(), (None, 0))
    verdict = replace(verdict, interval=interval, _labels=("probability", "claimed bound"))
    if search.case.status == "tie":
        note = f"after {draws:,} draws the interval still holds the claimed bound. More trials would narrow it."
        return replace(verdict, verdict="inconclusive", notes=(note,))
    return verdict


class _Chance:
    def __init__(
        self, event: Any, space: Space, bound: tuple[str, Any], given: Any, trials: int, confidence: float, seed: int
    ) -> None:
        self.space, (self.relation, claimed) = space, bound
        self._event = bind("the event", event, space.names, leading=2)
        self._given = bind_condition(given, space.names)
        self._claimed: Callable[..., Any] = (
            bind("the bound", claimed, space.names) if callable(claimed) else lambda case: claimed
        )
        self._trials, self._risk, self._seed = trials, 1 - confidence, seed
        self._sign = 1 if self.relation == ">=" else -1
        self._screened: dict[bytes, Case] = {}
        self.intervals: dict[bytes, tuple[tuple[float, float], int]] = {}

    def _hits(self, rng: np.random.Generator, draws: int, values: dict[str, Any]) -> int:
        hits, batch = 0, max(self._trials, min(16 * self._trials, _MOST_AT_ONCE))
        for start in range(0, draws, batch):
            size = min(draws - start, batch)
            outcomes = np.asarray(self._event(rng, size, values))
            if outcomes.shape != (size,) or outcomes.dtype != np.bool_:
                raise InputError(
                    f"the event must return {size} bools when its size is {size}, but it returned "
                    f"{quoted(outcomes.dtype)} values of shape {outcomes.shape}."
                )
            hits += int(outcomes.sum())
        return hits

    def _bound(self, values: dict[str, Any]) -> float:
        return checks.real("the claimed probability", self._claimed(values))

    def survey(self, points: Array) -> Readings:
        for point in points:
            if point.tobytes() not in self._screened:
                self._screened[point.tobytes()] = self._screen(self.space.values(point))
        return Readings.of(points, [self._screened[point.tobytes()] for point in points])

    def _screen(self, values: dict[str, Any]) -> Case:
        if not self._given(values):
            return Case("excluded")
        # Every case gets the same draws, so that differences between cases are not drowned in noise.
        rng = np.random.default_rng(derive_seed(self._seed, "screen"))
        share, bound = self._hits(rng, self._trials, values) / self._trials, self._bound(values)
        error = np.sqrt(share * (1 - share) / self._trials)
        return Case("unresolved", share, bound, self._sign * (share - bound), float(error))

    def examine(self, point: Array, *, thorough: bool = True) -> Case:
        values = self.space.values(point)
        if not self._given(values):
            return Case("excluded")
        number = len(self.intervals) + 1
        # The k-th case judged spends 1/(k(k+1)) of the risk, and these shares sum to 1.
        level = 1 - self._risk / (number * (number + 1) * _LOOKS)
        rng = np.random.default_rng(derive_seed(self._seed, "judge", number))
        bound, hits, draws = self._bound(values), 0, 0
        for look in range(_LOOKS):
            hits += self._hits(rng, self._trials * 4**look - draws, values)
            draws = self._trials * 4**look
            low, high = binomial_interval(hits, draws, confidence=level)
            worst, best = sorted(self._sign * (end - bound) for end in (low, high))
            if worst >= 0 or best < 0:
                break
        self.intervals[point.tobytes()] = (low, high), draws
        sides = hits / draws, bound, self._sign * (hits / draws - bound), (high - low) / 2
        return Case("holds" if worst >= 0 else "violated" if best < 0 else "tie", *sides)
