"""The float side of the search: sample each stage, then descend in the most promising, all within a count of work."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from theorycalc.core import checks
from theorycalc.core.floats import EPS, Array
from theorycalc.formula.tree import ZERO
from theorycalc.language.logic import SEMIDEFINITE
from verification.claims.means.rules import search_reading
from verification.claims.question import Question
from verification.claims.search.descent import descend, spread_starts
from verification.claims.search.outwards import Course, edge_ray, followed, typical
from verification.claims.search.problem import MAX_EFFORT, Readings, random_stream
from verification.claims.search.space import distinct
from verification.claims.structured.constraints import Construction
from verification.claims.structured.gradients import follow_gradient
from verification.claims.structured.layout import Layout, Stage
from verification.claims.structured.stages import SizeChoice, Sizes

Score = Callable[[Readings], Array]

# Work is counted in operations on one entry, of which a core does about 10⁸ a second.
_STEP = 1000  # one operation on a whole stack, however small
_SAMPLING = 1.2e7
_DESCENT = 1.4e7
_COSTLIEST = 3e7  # of the least batch of a stage that an unbounded range need not reach
_COSTLIEST_BOUNDED = 3e8
_GENERATION = 20 * _STEP  # the evolution strategy's own work

_LENGTHS = (16, 128, 1000, 4000, 30_000, 250_000, 1_000_000)  # the stages of a variable that counts terms
_FAR = 1e15  # terms of a smooth sum; floats hold every whole number up to it
_FARTHEST = 1e100  # and of one whose range names an end beyond that
_FEWEST, _PILOT, _MOST = 3, 24, 30_000  # cases in a batch
_MOST_ENTRIES = 2_000_000  # of the variables of a batch
_GENERATIONS = 50
_REFINEMENTS = 3
_ADAPTED = 40  # entries, up to which the evolution strategy learns the shape of a valley
_TINY = 1e-200  # sides below this have lost their digits


@dataclass
class Group:
    """The cases read at one stage. A batch of them costs ``fixed``, and ``each`` more for each case."""

    layout: Layout
    log: list[Readings] = field(default_factory=list)
    fixed: float = 0
    each: float = 1
    tables: float = 0  # what the first batch cost, if it filled tables that later ones look up
    whole: bool = False  # it holds every case of its stage
    unread: bool = False  # some of its sums or recursions were too long
    is_ray: bool = False  # it follows one case beyond the reach of the search

    @property
    def readings(self) -> Readings:
        if len(self.log) > 1:
            joined = Readings.joined(self.log)
            self.log = [joined.take(distinct(joined.points)) if self.layout.width <= _ADAPTED else joined]
        return self.log[0]

    @property
    def order(self) -> tuple[int, Stage]:
        return self.layout.bulk, self.layout.stage


class Exploration:
    """``groups`` hold all that was read, and ``skipped`` the stages that would have cost too much."""

    def __init__(self, question: Question) -> None:
        self.question, self.plan = question, Construction(question)
        self.effort = checks.real("effort", question.effort, at_least=0.01, at_most=MAX_EFFORT)
        self.rng, self.reading = random_stream(question.seed), search_reading(question.seed)
        self.choice = SizeChoice(self.plan, self.rng, self.effort)
        self.groups: list[Group] = []
        self.skipped: list[Stage] = []
        self.course = Course()  # of the most extreme case, on its way outwards
        self.farthest: tuple[Layout, Array] | None = None  # the last case on that way, if its score still falls
        link = question.link
        self._sided = ZERO not in (link.left, link.right) or link.relation == SEMIDEFINITE

    def score(self, readings: Readings) -> Array:
        """The slack as a share of the sides; where one side is 0, of the terms, whose size the error shows."""
        scale = np.abs(readings.left) + np.abs(readings.right) if self._sided else readings.error / EPS
        ratio = readings.safe_slack / np.maximum(scale, np.abs(readings.slack))
        return np.where(np.isfinite(ratio) & ((scale > _TINY) | (ratio < 0)), ratio, np.inf)

    def layout(self, stage: Stage) -> Layout:
        return Layout(self.plan, self.question.link, stage, self.reading)

    def sample(self) -> None:
        """Read cases at every stage."""
        ladders = [self._stages(sizes) for sizes in self.choice.tuples]
        weights = [[_weight(stage) for stage in ladder] for ladder in ladders]
        unit = _SAMPLING * self.effort / max(sum(map(sum, weights)), 1)
        for ladder, shares in zip(ladders, weights, strict=True):
            for stage, share in zip(ladder, shares, strict=True):
                self._attempt(self.layout(stage), unit * share, endless=self._is_endless(stage, ladder[-1]))
            if ladder[-1].longest == _LENGTHS[-1] and not self.plan.has_recursions:
                for longest in self._far_lengths():
                    self._attempt_far(self.layout(ladder[-1]._replace(longest=longest)), unit)
        if self.plan.counts and not self.any_inside():
            self.skipped.clear()
            for sizes in self.choice.tuples[:1]:
                self.read(self.layout(Stage(sizes)), unit, _FEWEST)
        for group in self._varied(self.groups) if not self.any_inside() else ():
            self.descend(group, self.score, _DESCENT * max(self.effort, 1))

    @property
    def is_cut_short(self) -> bool:
        """Whether a size or a count may go on beyond the stages that were read."""
        return bool(self.skipped) or any(
            group.layout.stage.longest in (_LENGTHS[-1], _FAR, _FARTHEST) for group in self.groups
        )

    def any_failing(self) -> bool:
        return any((group.readings.safe_slack < 0).any() for group in self.groups)

    def any_inside(self) -> bool:
        return any((group.readings.shortfall == 0).any() for group in self.groups)

    def _stages(self, sizes: Sizes) -> list[Stage]:
        if not self.plan.counts:
            return [Stage(sizes)]
        layout = self.layout(Stage(sizes))
        points = layout.with_extreme_counts(layout.sample(self.rng, _PILOT), _PILOT)
        stacks = layout.stacks(points[points[:, -1] == 0])
        reach = max(np.abs(stacks[name]).max(initial=0) for name in self.plan.counts)
        lengths = [length for length in _LENGTHS if 2 * length < reach]
        # Without a cap, the last stage also holds the cases that these few did not show.
        last = [Stage(sizes, 2 * max(reach, _LENGTHS[0]))] if reach <= _LENGTHS[-1] else []
        return [Stage(sizes, length) for length in (lengths if last else _LENGTHS)] + last

    def _far_lengths(self) -> list[float]:
        spans = (variable.span for variable in self.plan.variables if variable.name in self.plan.counts)
        beyond = any(_FAR < abs(end) < math.inf for span in spans for end in (span.low, span.high))
        return [_FAR, _FARTHEST] if beyond else [_FAR]

    def _is_endless(self, stage: Stage, last: Stage) -> bool:
        beyond = last.longest == _LENGTHS[-1] and stage.longest > _LENGTHS[0]
        return beyond or any(name in self.plan.unbounded for name, _ in stage.sizes)

    def _attempt(self, layout: Layout, share: float, *, endless: bool) -> None:
        """Read a stage, unless the largest one below it shows that it would cost too much."""
        stage, each, fixed = layout.stage, float(layout.width), 0.0
        below = [g for g in self.groups if _is_below(g.layout.stage, stage) and (g.readings.shortfall == 0).any()]
        if below:
            base = max(below, key=lambda group: (group.layout.stage.longest, group.layout.bulk))
            longer = stage.longest / base.layout.stage.longest if self.plan.counts else 1
            each, fixed = base.each * longer * layout.bulk / max(base.layout.bulk, 1), base.fixed
            fixed = max(fixed, base.tables * longer, fixed * longer if self.plan.has_recursions else 0)
            unread = longer > 1 and base.unread
            limit = (_COSTLIEST if endless else _COSTLIEST_BOUNDED) * self.effort
            if fixed + _FEWEST * each > max(limit, 2 * (base.fixed + _FEWEST * base.each)) or unread:
                self.skipped.append(stage)
                return
        self.read(layout, share, int(np.clip(share / max(each, 1) / 4, _FEWEST, _PILOT)))

    def _attempt_far(self, layout: Layout, share: float) -> None:
        """Go far beyond the stages if the sums are smooth, and so need not be read term by term."""
        unread = self.reading.unread
        farthest = layout.survey(layout.with_extreme_counts(layout.sample(self.rng, _PILOT), _PILOT)[:_FEWEST])
        readable = self.reading.unread == unread and farthest.counted.any()
        self.reading.unread = unread  # the note on where the search ended covers these
        if readable:
            self.read(layout, share)

    def read(self, layout: Layout, share: float, pilot: int = _PILOT, hints: Array | None = None) -> Group:
        """Add a group: a few cases show their cost, and then as many are read as the share of work allows."""
        group = Group(layout)
        self.groups.append(group)
        points = layout.with_extreme_counts(layout.sample(self.rng, pilot), 1)
        points = np.concatenate([layout.with_patterns(points[0]), points]) if layout.width > _ADAPTED else points
        points = points if hints is None else np.concatenate([hints, points])
        kept = self._kept()
        self._measure(group, points)
        if self._kept() > kept:
            group.tables = group.fixed + len(points) * group.each
            self._measure(group, points)
        most = min(_MOST * self.effort, _MOST_ENTRIES * max(self.effort, 1) / (layout.width + 1))
        count, limit = int(min(share / group.each, most)), self._batch_limit(group)
        if (
            members := layout.members(max(2 * count, _MOST if share > _MOST * group.each / 8 else _PILOT * 4))
        ) is not None:
            group.log += map(layout.survey, np.array_split(members, 1 + len(members) // limit))
            group.whole = True
        elif count >= pilot:
            batches = 1 + count // limit
            group.log += [layout.survey(layout.sample(self.rng, count // batches)) for _ in range(batches)]
        return group

    def _batch_limit(self, group: Group) -> int:
        """The most cases whose sums one batch reads whole."""
        longest = group.layout.stage.longest
        return max(int(self.reading.work / min(group.each, longest * (group.layout.width + 1))), _FEWEST)

    def _kept(self) -> int:
        return sum(len(table.value) for table in self.reading.tables.values())

    def _measure(self, group: Group, points: Array) -> None:
        steps, entries, unread = self.reading.steps, self.reading.entries, self.reading.unread
        group.log.append(readings := group.layout.survey(points))
        group.unread = self.reading.unread > unread
        inside = max(int((readings.shortfall == 0).sum()), len(points) // 4, 1)
        group.fixed = (self.reading.steps - steps + 8 * len(self.plan.variables)) * _STEP
        group.each = (self.reading.entries - entries) / inside + 8 * group.layout.width + 30

    def _varied(self, groups: list[Group]) -> list[Group]:
        """The smallest group that is no degenerate case, and the largest."""
        ordered = sorted(groups, key=lambda group: (1 in group.layout.sizes.values(), group.order))
        return (
            ordered[:1] + [g for g in [max(groups, key=lambda group: group.order)] if g is not ordered[0]]
            if groups
            else []
        )

    def improve(self, score: Score, work: float = 1) -> None:
        """Descend at the small sizes, where it is quick, and at those where the score is lowest."""
        groups = [g for g in self.groups if np.isfinite(score(g.readings)).any() and g.layout.width and not g.whole]
        proper = [g for g in groups if 1 not in g.layout.sizes.values()] or groups
        small = sorted((g for g in proper if g.layout.width <= _ADAPTED), key=lambda group: group.order)
        chosen = [*small[:2], *sorted(groups, key=lambda group: _promise(group, score))[:1], *self._varied(proper)[1:]]
        chosen = list({id(group): group for group in chosen}.values())
        for group in chosen:
            self.descend(group, score, work * _DESCENT * self.effort / len(chosen))

    def descend(self, group: Group, score: Score, share: float) -> None:
        layout, known = group.layout, group.readings
        inside = known.shortfall == 0
        values = score(known) if inside.any() else known.shortfall
        gradient = 3 * group.fixed + (layout.width + 30) * group.each
        if inside.any() and layout.width > _ADAPTED / 4 and 2 * gradient < share:
            share /= 1 if layout.width > _ADAPTED else 2
            start = known.points[np.argmin(np.where(known.unsure, np.inf, values))]
            group.log += follow_gradient(layout, score, start, steps=min(int(share / gradient), _GENERATIONS))
            if layout.width > _ADAPTED:
                return
        brood = group.each * (6 + 2 * math.log(layout.width + 1))
        generations = min(int(share / (1.5 * (group.fixed + _GENERATION) + 2 * brood)), _GENERATIONS)
        generations = max(generations, 4 if group.fixed + 2 * brood < share else 0)
        if not generations or not layout.width:
            return
        walkers = int(np.clip((share / generations - group.fixed - _GENERATION) / brood, 2, 64 * self.effort + 2))
        # Cases in which the sides are equal would take every start, and lead nowhere.
        rows = np.flatnonzero(np.isfinite(values) & ~(known.unsure & inside.any()))
        rows = rows if len(rows) else np.arange(len(values))
        best = rows[spread_starts(known.points[rows], values[rows], walkers // 2)]
        starts = np.concatenate([best, self.rng.choice(rows, walkers)])[:walkers]
        group.log += descend(layout, layout.survey, score, known.points[starts], self.rng, generations=generations)

    def follow_outwards(self, score: Score) -> None:
        """Follow the most extreme case beyond the reach of the search."""
        group = min(self.groups, key=lambda group: score(group.readings).min(initial=math.inf))
        layout, scores = group.layout, score(group.readings)
        if not np.isfinite(scores).any():
            return
        point = group.readings.points[np.argmin(scores)]
        edge = edge_ray(point, typical(group.readings, scores), layout.edge_gap(point, self.question.conditions))
        ray, course = followed(layout.project(edge) if len(edge) else edge, layout.ray(point), layout.survey, score)
        if ray is None:
            return
        # A size without an end may hold what the numbers of one case do not show.
        self.course = course if course.trend == "growing" or self.plan.unbounded.isdisjoint(layout.sizes) else Course()
        if course.trend != "unknown":
            self.groups.append(Group(layout, [ray], group.fixed, group.each, is_ray=True))
        self.farthest = (layout, ray.points[course.last]) if course.gain else None

    def refine(self) -> None:
        """Search the sizes between the rungs beside the one at which the statement is tightest."""
        for _ in range(_REFINEMENTS if len(self.plan.sizes) == 1 and not self.choice.complete else 0):
            groups = sorted(self.groups, key=lambda group: group.layout.stage)
            best = min(groups, key=lambda group: _promise(group, self.score))
            ((name, size),) = best.layout.stage.sizes
            sizes = sorted({group.layout.sizes[name] for group in groups})
            if size in (sizes[0], sizes[-1]):
                return
            place = sizes.index(size)
            between = {(size + sizes[place + step]) // 2 for step in (-1, 1)} - set(sizes)
            for (middle,) in self.choice.allowed([(n,) for n in sorted(between)]) if between else ():
                self.probe(best.layout.stage._replace(sizes=((name, middle),)), best)

    def probe(self, stage: Stage, source: Group) -> Group:
        """Search one more stage, from samples and from the best case of another."""
        layout, known = self.layout(stage), source.readings
        hints = layout.resized(known.points[np.argmin(self.score(known))], source.layout)
        group = self.read(layout, _SAMPLING * self.effort / 30, _FEWEST, hints)
        if not (group.readings.safe_slack < 0).any():
            self.descend(group, self.score, _DESCENT * self.effort / 12)
        return group


def _promise(group: Group, score: Score) -> float:
    """The lowest score, apart from the cases in which the sides are equal."""
    return float(score(group.readings)[~group.readings.unsure].min(initial=math.inf))


def _weight(stage: Stage) -> float:
    """A stage's part of the work. Cases with a size of 1 are degenerate, and cheap too."""
    return 0.25 if any(size == 1 for _, size in stage.sizes) else 1


def _is_below(stage: Stage, other: Stage) -> bool:
    return all(a <= b for (_, a), (_, b) in zip(stage.sizes, other.sizes, strict=True))
