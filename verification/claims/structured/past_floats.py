"""The lost cases of a search with arrays or sums, as regions that ball arithmetic can search."""

from __future__ import annotations

import itertools
import math
from contextlib import suppress

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from verification.claims.search.past_floats import LostRegion, PastFloats, Score, lost
from verification.claims.search.problem import Case, Readings
from verification.claims.search.space import distinct
from verification.claims.structured.exploration import Exploration, Group
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.layout import Layout
from verification.claims.structured.rationalise import exact_case_of
from verification.claims.verdict import SAME_RATIO

# Work is counted in terms of a sum in balls, of which a core does about 10,000 a second.
_WORK = (2500, 60_000)
_CASE, _COSTLY_CASE = 30, 300  # the work of any judgement, and of one with an integral or a mean
_COSTLY_TERMS = 15_000  # points that an integral may take, however little work is left
_ENTRIES_PER_TERM = 4  # of the arrays, which make a term cost as much again


class LostCases:
    """The ``search`` of the lost cases at up to three choices of the sizes, whose ``layouts`` match its regions."""

    def __init__(self, exploration: Exploration, judge: CaseJudge, score: Score) -> None:
        self._exploration, self._judge = exploration, judge
        self._score = score
        groups = sorted(exploration.groups, key=lambda group: group.order)
        merged = []
        for _, own in itertools.groupby(groups, key=lambda group: group.layout.stage.sizes):
            stages = list(own)
            readings = Readings.joined([group.readings for group in stages])
            if lost(readings).any():
                layout = exploration.layout(stages[-1].layout.stage._replace(longest=math.inf))
                merged.append((layout, readings.take(distinct(readings.points)) if stages[1:] else readings))
        tightest = sorted(range(len(merged)), key=lambda k: score(merged[k][1]).min())[:1]
        chosen = [merged[k] for k in dict.fromkeys([*tightest, len(merged) - 1, 0] if merged else [])]
        self.layouts = [layout for layout, _ in chosen]
        work = _WORK[0] * max(exploration.effort, 1), _WORK[1] * max(exploration.effort, 1)
        self.search = PastFloats([self._region(*pair) for pair in chosen], score, work)
        self._has_others = len(merged) > len(chosen)

    def run(self) -> None:
        reading = self._exploration.reading
        unread = reading.unread
        self.search.run([group.readings for group in self._exploration.groups], falling=self._falls_with_size())
        reading.unread = unread  # the cases that were only tried out are no part of the count

    def _falls_with_size(self) -> bool:
        """Whether the score is lowest at the largest arrays that have one, and larger ones are lost."""
        scored = self._scored() if self.layouts else []
        if not scored or not any(layout.bulk > scored[-1].layout.bulk for layout in self.layouts):
            return False
        *earlier, last = scored
        before = [self._score(group.readings).min() for group in earlier if group.layout.bulk < last.layout.bulk]
        least = self._score(last.readings).min()
        return bool(before and least + SAME_RATIO * abs(least) < min(before))

    def _scored(self) -> list[Group]:
        """The groups in which floats gave some case a score, the smallest first."""
        groups = sorted(self._exploration.groups, key=lambda group: group.order)
        return [group for group in groups if np.isfinite(self._score(group.readings)).any()]

    def _hints(self, layout: Layout) -> list[Array]:
        """The best case of the largest arrays below these that floats could read, brought to these sizes."""
        smaller = [group for group in self._scored() if group.layout.bulk < layout.bulk]
        return [
            point
            for group in smaller[-1:]
            for point in layout.resized(group.readings.points[np.argmin(self._score(group.readings))], group.layout)[
                ::-1
            ]
        ]

    @property
    def regions(self) -> list[tuple[Layout, LostRegion]]:
        return list(zip(self.layouts, self.search.regions, strict=True))

    @property
    def is_whole(self) -> bool:
        """Whether every case that floats lost was judged."""
        return not self._has_others and not any(len(region.unjudged.points) for region in self.search.regions)

    @cached_property
    def has_underflow(self) -> bool:
        return any(region.has_underflow for region in self.search.regions)

    def _region(self, layout: Layout, readings: Readings) -> LostRegion:
        plan, judge = layout.plan, self._judge
        numbers = [v for v in plan.variables if not v.shape and v.solution is None and v.span.low < v.span.high]
        entries = layout.width - sum(not variable.shape for variable in plan.variables)
        # A sum that no variable counts runs over the entries, and each of its terms is a number.
        weight = 1 + entries / _ENTRIES_PER_TERM if plan.counts else 1
        fixed = (_COSTLY_CASE if judge.costly else _CASE) + entries / _ENTRIES_PER_TERM

        def judged(point: Array, left: float) -> tuple[Case, float]:
            terms, before = max(int(left / weight), _COSTLY_TERMS if judge.costly else 0), judge.terms
            found = Case("unresolved")
            with suppress(InputError):  # an index out of range is reported with the blank cases
                found = judge.briefly(exact_case_of(layout, point), terms)
            # Quadrature in floats and samples underflow as the readings did.
            return Case("unresolved") if found.basis else found, fixed + weight * (judge.terms - before)

        is_tied = bool(self._exploration.question.conditions) or any(variable.bounds for variable in numbers)
        return LostRegion(
            readings=readings,
            numbers={layout.block[variable.name].start: variable.extent.integer for variable in numbers},
            is_box=not entries and not plan.sizes and not (is_tied and numbers[1:]),
            project=layout.project,
            survey=layout.survey,
            judge=judged,
            cost=lambda points: np.asarray(fixed + weight * layout.terms(points)),
            counts=[layout.block[name].start for name in plan.counts],
            hints=self._hints(layout),
        )
