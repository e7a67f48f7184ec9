"""The search for a counterexample: sample, descend, confirm, simplify."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.language.logic import STRICT
from verification.claims.question import EmptyDomain
from verification.claims.ranges import Integer
from verification.claims.search.coverage import still_closing_note, too_small_note, unread_cases, where_it_ended
from verification.claims.search.curves import curves_through
from verification.claims.search.descent import descend, spread_starts
from verification.claims.search.outwards import MOST_DIGITS, Course, edge_ray, followed, space_ray, typical
from verification.claims.search.past_floats import LostRegion, PastFloats, rescaled, underflowed
from verification.claims.search.problem import Budget, Case, Problem, Readings
from verification.claims.search.sharpness import NONE_GIVEN, STILL_RISING, Extreme, Scaling
from verification.claims.search.shrinking import generate, lower_dimensions, roundings, shorten
from verification.claims.search.space import complexity, distinct
from verification.claims.verdict import Curve, Verdict, written

Score = Callable[[Readings], Array]
_POLISHED = 2
_ORDINARY = 30
_MODERATE = 300
_NEAR_ZERO = 1e-6  # below this, a variable may be what makes the sides underflow
_PLACE = re.compile(r" at( or near)? \{\}")  # of a sentence, which a statement without variables does not need
_NOWHERE = "no case was found at which both sides are defined."
_UNREADABLE = "no case could be evaluated accurately enough to tell."


class Search:
    """One search. ``bound`` names the side, ``left`` or ``right``, whose sharpest factor is wanted.

    After ``run``, ``point`` and ``case`` are the reported case, ``doubts`` the suspects that could be neither
    confirmed nor cleared, and ``closest`` the cases of least slack in different parts of the domain. ``readings`` are
    all the cases read, and ``extreme`` is the one that ``scaling`` finds the hardest for the bound.
    """

    def __init__(
        self,
        problem: Problem,
        budget: Budget,
        rng: np.random.Generator,
        bound: str | None = None,
        edge_gap: Callable[[Array], float] = lambda _: math.inf,
    ) -> None:
        """``edge_gap`` tells how near a case is, relatively, to the edge of a strict condition."""
        self._edge_gap = edge_gap
        self._problem, self._space, self._budget, self._rng = problem, problem.space, budget, rng
        self._bound = None if problem.relation == "==" else bound
        self.scaling: Scaling | None = None
        self.extreme: Extreme | None = None
        self.readings = Readings.of(np.empty((0, self._space.size)), [])
        self._log: list[Readings] = []
        self._cases: dict[bytes, Case] = {}
        self._undefined: dict[bytes, Array] = {}
        self.past_floats = PastFloats([], _relative, budget.past_floats)
        self._ray, self._course = self.readings, Course()
        self.closest: list[Array] = []
        self.doubts: list[tuple[Array, Case]] = []
        self.point, self.case = np.zeros(self._space.size), Case("unresolved")

    def run(self, statement: str, hints: Array | None = None) -> Verdict:
        """``hints`` are cases to try as well, which are followed if one is tighter than all that the search found."""
        with np.errstate(all="ignore"):
            readings = self._explore(hints)
            witness = self._confirm(readings)
            if self._space.reach < MOST_DIGITS and (witness is None or self.scaling):
                remote = self._follow_outwards(readings)
                witness = remote if witness is None else witness
            if self._budget.past_floats[0] and (witness is None or self.scaling):
                lost = self._search_lost(readings)
                witness = lost if witness is None else witness
            if witness is None:
                self.point = self._tightest(readings)
                witness = self.point if self._examine(self.point).status == "violated" else None
            witness = self._simplest(witness)
            self.point = self.point if witness is None else witness
            self.case = self._examine(self.point)
            return self._report(statement, readings)

    def doubted(self, verdict: Verdict, sentence: str) -> Verdict:
        """The verdict made inconclusive, with a sentence that has a place for the simplest case in doubt."""
        case = self._space.values(min((point for point, _ in self.doubts), key=complexity))
        note = sentence.format(written(case)) if case else _PLACE.sub("", sentence.replace("the case {}", "it"))
        return replace(verdict, verdict="inconclusive", notes=(note, *verdict.notes))

    def _explore(self, hints: Array | None) -> Readings:
        space, budget = self._space, self._budget
        members = space.members(4 * budget.samples)
        first = self._refined(
            self._problem.survey(space.sample(self._rng, budget.samples) if members is None else members)
        )
        self._log.append(first)
        for _ in range(3 if members is None else 0):  # walk into a domain so thin that no sample fell in it
            if not any((part.shortfall == 0).any() for part in self._log):
                self._descend(self._problem.survey, [_absolute], 8, 2 * budget.generations, 1.0)
        first = Readings.joined(self._log)
        scores: list[Score] = [_absolute, _relative]
        if self._bound:
            self.scaling = Scaling(self._problem.relation, self._bound, first)
            if np.isfinite(self.scaling.score(first)).any():
                scores[1] = self.scaling.score
        if members is None:
            self._descend(self._problem.survey, scores, budget.walkers // 2, budget.generations, 1.0)
            if space.dimensions and not budget.costly:
                known = Readings.joined(self._log)
                self._walk(self._problem.survey, scores, np.array([self._lowest(known, s) for s in scores]), 0.3)
            if hints is not None and len(hints):
                self._follow(self._problem.survey(hints), scores)
            if budget.precise:
                self._descend(self._precise, scores, _POLISHED, budget.generations, 1e-5)
        readings = Readings.joined(self._log[::-1])
        inside = readings.points[readings.shortfall == 0]
        # Floats can meet a condition by rounding alone, as exp(-x) <= 0 is met at x = 1000.
        candidates = sorted(inside[:: 1 + len(inside) // 40], key=complexity)
        if all(self._examine(point).status == "excluded" for point in candidates):
            raise EmptyDomain(
                f"none of the {len(distinct(readings.points)):,} cases tried meets the side conditions, so the domain "
                "seems empty. Check the conditions; if they describe a thin set, narrow the ranges to it."
            )
        return readings.take(distinct(readings.points)[::-1])

    def _follow(self, hints: Readings, scores: Sequence[Score]) -> None:
        least = min(part.safe_slack.min() for part in self._log)
        if hints.safe_slack.min() + 1e-6 * abs(hints.safe_slack.min()) + 1e-14 < least:
            self._log.append(hints)
            self._walk(self._problem.survey, scores, hints.points[[hints.safe_slack.argmin()] * len(scores)], 1e-4)

    def _descend(
        self, read: Callable[[Array], Readings], scores: Sequence[Score], walkers: int, generations: int, step: float
    ) -> None:
        known = Readings.joined(self._log)
        inside = known.shortfall == 0
        known = known.take(inside) if inside.any() else known
        starts = []
        for score in scores:
            values = score(known) if inside.any() else known.shortfall
            starts.append(np.resize(spread_starts(known.points, values, max(walkers, 16 * (step < 1))), walkers))
        self._walk(read, scores, known.points[np.concatenate(starts)], step, generations)

    def _walk(
        self,
        read: Callable[[Array], Readings],
        scores: Sequence[Score],
        starts: Array,
        step: float,
        generations: int = 0,
    ) -> None:
        """Descend from the starts, of which each score has an equal share."""

        def combined(readings: Readings) -> Array:
            owner = np.arange(len(readings.points)) * len(scores) // len(readings.points)
            return np.asarray(np.choose(owner, [score(readings) for score in scores]))

        generations = generations or self._budget.generations
        self._log += descend(self._space, read, combined, starts, self._rng, generations=generations, step=step)

    def _lowest(self, known: Readings, score: Score) -> Array:
        """The best case, in as few dimensions as keep its score: a walker converges far sooner there."""
        best = known.points[np.argmin(score(known))]
        options = self._problem.survey(self._space.project(np.array([*lower_dimensions(self._space, best), best])))
        scores = score(options)
        return np.asarray(options.points[np.argmax(scores <= scores[-1] + 1e-6 * abs(scores[-1]))])

    def _precise(self, points: Array) -> Readings:
        return Readings.of(points, [self._noted(p, self._problem.examine(p, thorough=False)) for p in points])

    def _refined(self, readings: Readings) -> Readings:
        """The readings, with the first of those that floats cannot settle read again in high precision."""
        unsure = np.flatnonzero(readings.unsure)[: self._budget.precise]
        for field, better in zip(readings, self._precise(readings.points[unsure]), strict=True):
            field[unsure] = better
        return readings

    def _noted(self, point: Array, case: Case) -> Case:
        if case.status == "undefined":
            self._undefined[point.tobytes()] = point
        return case

    def _examine(self, point: Array) -> Case:
        if point.tobytes() not in self._cases:
            self._cases[point.tobytes()] = self._noted(point, self._problem.examine(point))
        return self._cases[point.tobytes()]

    def _recheck(self, point: Array) -> Case:
        return Case("unresolved") if self._budget.costly else self._examine(point)

    def _confirm(self, readings: Readings) -> Array | None:
        """A suspect that a rigorous judgement finds violated: first the clear ones, then those within the error."""
        limit = self._budget.confirmations
        clear = readings.take(readings.usable & (readings.slack < -readings.error))
        # Extreme cases are the likeliest to be beyond confirmation, so moderate ones come first.
        moderate = np.abs(np.log10(np.abs(clear.points) + (clear.points == 0))).max(axis=1, initial=0) // 4
        order = np.lexsort([_relative(clear), moderate])
        suspects = [*clear.points[order[:2]], *clear.points[order[:: max(1, -(-len(order) // limit))]]]
        close = readings.points[readings.usable & readings.unsure]
        if self._problem.relation in STRICT or self._budget.precise:
            suspects += sorted(close[:: 1 + len(close) // 3000], key=complexity)[: 1 + limit // 4]
        for k, point in enumerate(suspects):
            case = self._examine(point)
            if case.status == "violated":
                return np.asarray(point)
            strict_tie = case.status == "tie" and self._problem.relation in STRICT
            if strict_tie or (case.status == "unresolved" and k < min(len(order), limit)):
                self.doubts.append((point, case))
        return self._probe_blanks(readings)

    def _follow_outwards(self, readings: Readings) -> Array | None:
        """Follow the most extreme case beyond the reach of the search, and give one that fails if there is any."""
        score = self.scaling.score if self.scaling else _absolute
        point = readings.points[np.argmin(scores := score(readings))]
        edge = edge_ray(point, typical(readings, scores), self._edge_gap(point))
        edge = self._space.project(edge) if len(edge) else edge
        ray, self._course = followed(edge, space_ray(self._space, point), self._problem.survey, score)
        self._ray = self._ray if ray is None else ray
        suspects = self._ray.points[self._ray.safe_slack < 0][:1]
        if found := [point for point in suspects if self._examine(point).status == "violated"]:
            return np.asarray(found[0])
        self.doubts += [(point, case) for point in suspects if (case := self._examine(point)).status == "unresolved"]
        return None

    def _search_lost(self, readings: Readings) -> Array | None:
        """Search the cases that overflow or underflow, and give one that fails if there is any."""
        scalars = enumerate(self._space.scalars.values())
        numbers = {k: isinstance(scalar, Integer) for k, scalar in scalars if scalar.low < scalar.high}
        is_box = len(numbers) < 2 or not (readings.shortfall > 0).any()
        if self._budget.costly:  # an integral that has only lost its digits is as hard in balls
            readings = readings.take(readings.usable | ~np.isfinite(readings.left + readings.right))

        def cost(points: Array) -> Array:
            is_slow = self._budget.costly & (np.abs(points).max(axis=1, initial=0) > _MODERATE)
            return np.where(is_slow, np.inf, 1.0)

        region = LostRegion(
            readings=readings,
            cost=cost,
            numbers=numbers,
            is_box=is_box,
            project=self._space.project,
            survey=self._problem.survey,
            judge=lambda point, _: (self._problem.examine(point, thorough=False), 1),
        )
        score = self.scaling.score if self.scaling else _relative
        self.past_floats = PastFloats([region], score, self._budget.past_floats)
        self.past_floats.run()
        suspects = region.violated[: self._budget.confirmations]
        return next((point for point in suspects if self._examine(point).status == "violated"), None)

    def _probe_blanks(self, readings: Readings) -> Array | None:
        """Judge a few cases that floats could not read. If ordinary ones stay unresolved, a region is untested."""
        blank = readings.points[readings.blank]
        ordinary = blank[(np.abs(blank) <= _ORDINARY).all(axis=1) & ((np.abs(blank) > 1e-3) | (blank == 0)).all(axis=1)]
        unresolved = []
        for point in [*sorted(blank[:100], key=complexity)[:2], *ordinary[:: 1 + len(ordinary) // 6]]:
            case = self._examine(point)
            if case.status == "violated":
                return np.asarray(point)
            if case.status == "unresolved" and np.abs(point).max(initial=0) <= _ORDINARY:
                unresolved.append((point, case))
        self.doubts += unresolved if len(unresolved) > 2 else []
        # Quadrature in floats sees nothing of an expectation whose mass lies far out, as that of exp(40·z) does.
        unsure = readings.points[readings.unsure]
        sizes = np.abs(unsure).max(axis=1, initial=0)
        order = np.argsort(sizes, kind="stable")[: (sizes <= _MODERATE).sum()]
        spread = np.linspace(len(order) - 1, 0, min(self._budget.probes, len(order)), endpoint=False).astype(int)
        return next((point for point in unsure[order[spread]] if self._examine(point).status == "violated"), None)

    def _tightest(self, readings: Readings) -> Array:
        scores = np.where(readings.counted, _absolute(readings), np.inf)
        order = np.argsort(scores, kind="stable")[:4]
        if self._problem.relation in STRICT:
            self.closest = list(readings.points[spread_starts(readings.points, scores, 16)])
        for index in order if math.isfinite(scores[order[0]]) else ():
            point, least = readings.points[index], readings.slack[index]
            if self._examine(point).status in ("excluded", "undefined"):
                continue
            if self._examine(point).status == "violated":
                return np.asarray(point)
            if least < -readings.error[index]:
                least = np.fmax(least, self._examine(point).slack)
            ceiling = least + 1e-10 * abs(least) + min(readings.error[index], 1e-12) + 1e-100

            def as_tight(candidate: Array, ceiling: float = ceiling) -> bool:
                reading = self._problem.survey(candidate[None])
                if not (reading.counted & (reading.slack - reading.error <= ceiling))[0]:
                    return False
                return not self._budget.precise or self._examine(candidate).slack <= ceiling

            return shorten(self._space, point, as_tight)
        inside = readings.points[readings.shortfall == 0]
        return np.asarray(min(inside[:200], key=complexity))

    def _simplest(self, witness: Array | None) -> Array | None:
        def fails(point: Array) -> bool:
            reading = self._problem.survey(point[None])
            if reading.shortfall[0] > 0 or reading.slack[0] > reading.error[0]:
                return False
            if reading.unsure[0] and witness is None and self._budget.precise:
                return self._problem.examine(point, thorough=False).status == "violated"
            worth_it = not reading.unsure[0] or self._budget.precise or self._problem.relation in STRICT or subtle
            return bool(worth_it) and self._examine(point).status == "violated"

        if not self._space.size:
            return witness
        subtle = self._budget.probes and witness is not None and self._problem.survey(witness[None]).unsure[0]
        near = self.point if witness is None else witness
        found = generate(self._space, near, fails, examples=self._budget.examples, seed=int(self._rng.integers(2**63)))
        failing = [point for point in (found, witness) if point is not None]
        if not failing:
            return None
        witness = min(failing, key=complexity)
        return shorten(self._space, witness, fails)

    def _report(self, statement: str, readings: Readings) -> Verdict:
        space, case = self._space, self.case
        cases = int(readings.counted.sum())
        refuted = case.status == "violated"
        notes = (
            () if refuted else self._left_out(readings) if cases else (_NOWHERE if self._undefined else _UNREADABLE,)
        )
        self.readings = Readings.joined([Readings.of(self.point[None], [case]), readings])
        constant = self._sharpest() if cases or refuted else None
        if constant is not None and math.isfinite(constant) and self.extreme and self.extreme.rising:
            notes = (*notes, STILL_RISING)
        if self.extreme and self.extreme.slowing:
            notes = (*notes, NONE_GIVEN)
        if not math.isfinite(case.slack) and not refuted:
            reading = self._problem.survey(self.point[None])
            case = reading.first(case.status)
        valued = bool(cases or refuted) and not math.isnan(case.slack)
        verdict = Verdict(
            statement=statement,
            verdict="refuted" if refuted else "held" if cases else "inconclusive",
            witness=space.values(self.point) if refuted else None,
            tightest=space.values(self.point) if valued and not refuted else None,
            left=case.left if valued else None,
            right=case.right if valued else None,
            slack=case.slack if valued else None,
            cases=max(cases, refuted),
            constant=constant,
            notes=notes,
            _curves=self.curves(self.point) if valued else (),
        )
        if not self._undefined:
            return verdict
        example = space.values(min(self._undefined.values(), key=complexity))
        return replace(verdict, undefined=len(self._undefined), undefined_at=example)

    def _left_out(self, readings: Readings) -> tuple[str, ...]:
        def has_value(point: Array) -> bool:
            if point.tobytes() in self._undefined or (self._budget.costly and self._undefined):
                return False
            status = "unresolved" if self._budget.costly else self._problem.examine(point, thorough=False).status
            return status not in ("undefined", "excluded")

        counted = readings.counted
        ended = where_it_ended(self._space, readings.points[counted])
        if not ended and self._course.gain:
            ended = (still_closing_note(self._space.values(self._ray.points[self._course.last])),)
        return (*ended, *self._too_small(), *unread_cases(self._space, readings, counted, has_value))

    def _too_small(self) -> tuple[str, ...]:
        """A note on the underflow that remains. Near 0 any power underflows, and limits are taken there instead."""
        for region in self.past_floats.regions:
            left = region.unjudged
            ordinary = (np.abs(left.points) > _NEAR_ZERO).all(axis=1)
            if (count := int((underflowed(left) & ordinary).sum())) and region.has_underflow:
                return (too_small_note(count, some_judged=bool(region.compared)),)
        return ()

    def _sharpest(self) -> float | None:
        if self.scaling is None:
            return None
        # A descent only nears a corner or a kink, and these tend to lie at round numbers.
        best = self.readings.points[np.argmin(self.scaling.score(self.readings))]
        rounded = self._space.project(np.array(list(roundings(best))))
        self.readings = Readings.joined([self.readings, self._problem.survey(rounded[distinct(rounded)]), self._ray])
        past = self.past_floats
        if past.matters:
            self.readings = Readings.joined([self.readings, *(region.scaled for region in past.regions)])
        self.extreme = self.scaling.extreme(self.readings, self._space, lambda point: rescaled(self._recheck(point)))
        self.extreme = self.extreme and self.extreme.along(self._course)
        if self.extreme and past.is_lower and not past.is_open:  # a descent ended there, so it is no pole
            self.extreme = self.extreme._replace(unsettled=False)
        return None if self.extreme is None else self.scaling.factor(self.extreme, self.readings)

    def curves(self, point: Array) -> tuple[Curve, ...]:
        """The sides along each variable through a case. Call it with NumPy's warnings off."""

        def read(points: Array) -> Readings:
            readings = self._problem.survey(points)
            return self._refined(readings) if self._budget.precise else readings

        return curves_through(self._space, point, self._budget.curve, read)


def _absolute(readings: Readings) -> Array:
    return readings.safe_slack


def _relative(readings: Readings) -> Array:
    ratio = _absolute(readings) / (np.abs(readings.left) + np.abs(readings.right) + 1e-300)
    return np.where(np.isnan(ratio), np.inf, ratio)
