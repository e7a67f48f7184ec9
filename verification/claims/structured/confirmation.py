"""From the readings to rigorous judgements: which cases go to the judge, and what it made of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.language.balls.evaluate import Value
from theorycalc.language.logic import STRICT
from verification.claims.means.rules import has_chances
from verification.claims.question import EmptyDomain, Question
from verification.claims.search.problem import Case
from verification.claims.search.space import complexity
from verification.claims.structured.exploration import Exploration, Group, Score
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.layout import Layout, Stage
from verification.claims.structured.past_floats import LostCases
from verification.claims.structured.rationalise import ALL_DIGITS, exact_case_of
from verification.claims.structured.shrinking import generated_witness, shrunk
from verification.claims.structured.simpler import floats_of

_DIGITS = (2, 4, 8, ALL_DIGITS)  # to which a suspect is rounded, in turn
_SUSPECTS = 4  # of one group
_FAILING_GROUPS = 4  # whose suspects are judged
_DEEP = 1e-6  # a relative violation that no rounding at the edge of a condition explains
_PRINTED = 1e-6  # the relative error of a reading that may stand for a judgement
_MODERATE = 2  # digits from 1, within which an integral is quick to judge
_MOST_PROBES = 18  # of sizes between a rung that holds and one that fails
_SMALL = 150  # entries of a case that is quick to judge
_LARGE = 1000  # entries of one that is slow to judge
_LONG = 500  # terms of one that is
_LINE = 32  # smaller counts that are tried at once


class Judged(NamedTuple):
    layout: Layout
    point: Array
    case: dict[str, Value]
    judgement: Case


class Confirmation:
    """``doubts`` are the cases that could be neither confirmed nor cleared, and ``blanks`` those unread in floats.

    ``lost`` is the search of the cases that overflow or underflow, once it has been made.
    """

    def __init__(self, exploration: Exploration) -> None:
        self._exploration, self.judge = exploration, CaseJudge(exploration.question)
        self._strict = exploration.question.link.relation in STRICT
        self._known: dict[tuple[Stage, bytes, int, bool], Judged] = {}
        self.doubts: list[Judged] = []
        self.blanks: list[Judged] = []
        self.lost: LostCases | None = None

    def examine(self, layout: Layout, point: Array, digits: int = ALL_DIGITS, *, thorough: bool = False) -> Judged:
        key = layout.stage, point.tobytes(), digits, thorough
        if key not in self._known:
            case = exact_case_of(layout, point, digits)
            self._known[key] = Judged(layout, point, case, self.judge(case, thorough=thorough))
        return self._known[key]

    def estimate(self, layout: Layout, point: Array) -> Judged:
        """The judgement of a case on which no verdict rests; ``unresolved`` if it would take long."""
        if self.judge.costly or layout.width > _LARGE or layout.terms(point[None])[0] > _LONG:
            return Judged(layout, point, {}, Case("unresolved"))
        return self.examine(layout, point)

    def sharpened(self, judged: Judged) -> Judged:
        """An estimate that was spared as costly, judged after all if floats give its sides too few digits to print."""
        reading = judged.layout.survey(judged.point[None]).first("unresolved")
        is_rough = reading.error > _PRINTED * (abs(reading.left) + abs(reading.right)) > 0
        if judged.case or not is_rough or not has_chances(self._exploration.question):
            return judged
        found = self.examine(judged.layout, judged.point)
        return found if found.judgement.status in ("holds", "tie", "violated") else judged

    def _groups(self) -> list[Group]:
        return sorted(self._exploration.groups, key=lambda group: group.order)

    def read_blanks(self) -> None:
        """Judge some cases that have no value in floats. An index out of range or a divergent sum raises here."""
        found = []
        for group in self._groups():
            readings = group.readings
            blank = readings.points[readings.blank | group.layout.without_value(readings)]
            blank = blank[group.layout.terms(blank) <= _LONG] if group.unread else blank
            if len(blank):
                found.append((group.layout, blank))
        for k, (layout, points) in enumerate(found):
            if k in (0, 1, len(found) // 2, len(found) - 1):
                count = 1 if layout.width > _SMALL else 2 if self.judge.costly else 6
                short = points[layout.terms(points) <= max(layout.terms(points).min(), _LONG)]
                self.blanks += [self.examine(layout, point) for point in varied(layout, short)[:count]]
        counted = sum(group.readings.counted.sum() for group in self._groups())
        if sum(len(points) for _, points in found) > counted:  # most of the domain went unread
            self.doubts += [judged for judged in self.blanks if judged.judgement.status == "unresolved"]

    def read_lost(self, score: Score) -> None:
        """Lower the score, in balls, over the cases that overflow or underflow."""
        self.lost = LostCases(self._exploration, self.judge, score)
        self.lost.run()

    def witness(self) -> Judged | None:
        """A case that the judge finds violated, at the least sizes at which one is found."""
        failing = [group for group in self._groups() if (group.readings.safe_slack < 0).any()]
        # The first groups may fail by rounding alone, so the one that fails the most has its turn too.
        deepest = sorted(failing, key=lambda group: self._exploration.score(group.readings).min())[:1]
        groups = [*map(self._at_least_sizes, failing[:1]), *failing[:_FAILING_GROUPS], *deepest]
        for group in {id(group): group for group in groups}.values():
            for point in self._suspects(group):
                if found := self._confirmed(group.layout, point):
                    return found
        violated = (judged for judged in self.blanks if judged.judgement.status == "violated")
        return next(violated, None) or self._among_lost() or self._among_ties()

    def _among_lost(self) -> Judged | None:
        for layout, region in sorted(self.lost.regions, key=lambda pair: pair[0].bulk) if self.lost else ():
            for point in region.violated[:1]:
                return Judged(layout, point, exact_case_of(layout, point), region.judged[point.tobytes()][1])
        return None

    def simplest(self, witness: Judged | None) -> Judged | None:
        """The witness shrunk; without one, any that Hypothesis finds."""
        exploration, question = self._exploration, self._exploration.question
        case = shrunk(question, self.judge, witness.case) if witness else generated_witness(question, self.judge)
        if case is None or (witness and case == witness.case):
            return witness
        if (judgement := self.judge(case)).status != "violated":
            return witness
        layout = exploration.layout(Stage(tuple((n, int(floats_of(case[n]).item())) for n in exploration.plan.sizes)))
        point = np.concatenate([*(floats_of(case[name]).ravel() for name in layout.block), [0.0]])
        return Judged(layout, point, case, judgement)

    def _suspects(self, group: Group) -> list[Array]:
        """The clear violations: the worst among the cases of moderate size first, and then others of every depth."""
        clear = group.readings.take(group.readings.safe_slack < 0)
        order = np.lexsort([self._exploration.score(clear), _extremeness(clear.points) // 3])
        picks = dict.fromkeys(order[np.linspace(0, len(order) - 1, min(_SUSPECTS, len(order))).astype(int)].tolist())
        return [clear.points[k] for k in picks]

    def _confirmed(self, layout: Layout, point: Array) -> Judged | None:
        point = _with_least_counts(layout, point)
        for digits in _DIGITS[1::2] if self.judge.costly or layout.width > _SMALL else _DIGITS:
            judged = self.examine(layout, point, digits, thorough=digits == ALL_DIGITS)
            if judged.judgement.status == "violated":
                return judged
        status, deep = judged.judgement.status, self._exploration.score(layout.survey(point[None]))[0] < -_DEEP
        if status == "unresolved" or (status == "excluded" and (deep or self._exploration.plan.has_equations)):
            self.doubts.append(judged)
        return None

    def _at_least_sizes(self, group: Group) -> Group:
        """Bisect each size between the least that fails and the largest below it that was searched."""
        exploration, probes = self._exploration, 0
        for name in group.layout.sizes:
            rest = {other: size for other, size in group.layout.sizes.items() if other != name}
            searched = (g.layout.sizes[name] for g in exploration.groups if rest.items() <= g.layout.sizes.items())
            high = group.layout.sizes[name]
            low = max((size for size in searched if size < high), default=exploration.choice.ends[name][0] - 1)
            while high - low > 1 and probes < _MOST_PROBES:
                middle = (low + high) // 2
                sizes = {**group.layout.sizes, name: middle}
                if exploration.choice.allowed([tuple(sizes.values())]):
                    probes += 1
                    probe = exploration.probe(group.layout.stage._replace(sizes=tuple(sizes.items())), group)
                    group = probe if (probe.readings.safe_slack < 0).any() else group
                low, high = (low, middle) if group.layout.sizes[name] == middle else (middle, high)
        return group

    def _among_ties(self) -> Judged | None:
        """Floats cannot tell a tie from a slight violation, and in a strict relation a tie is a violation."""
        tied = [g for g in self._groups() if g.layout.width <= _SMALL and (g.readings.usable & g.readings.unsure).any()]
        worth_it = self._strict or self._exploration.question.link.relation == "=="
        for group in tied[: 3 if not self.judge.costly else 1 if worth_it else 0]:
            points = group.readings.points[group.readings.usable & group.readings.unsure]
            points = points[_extremeness(points) <= _MODERATE] if self.judge.costly and not self._strict else points
            for point in varied(group.layout, points)[: 4 if self._strict else 1]:
                judged = self.examine(group.layout, point, thorough=self._strict)
                if judged.judgement.status == "violated":
                    return judged
                if judged.judgement.status == "tie" and self._strict:
                    self.doubts.append(judged)
        return None


def explored(question: Question) -> tuple[Exploration, Confirmation]:
    """The first readings at every stage, and what will judge them."""
    exploration = Exploration(question.with_means_as_parts())
    confirmation = Confirmation(exploration)
    exploration.sample()
    if not exploration.any_inside():
        confirmation.read_blanks()
        raise empty_domain(exploration)
    return exploration, confirmation


def empty_domain(exploration: Exploration) -> EmptyDomain:
    tried = sum(len(group.readings.points) for group in exploration.groups)
    found = f"none of the {tried:,} cases tried meets" if tried else "no sizes were found that meet"
    return EmptyDomain(
        f"{found} the side conditions, so the domain seems empty. Check the conditions; if they describe a thin set, "
        "narrow the ranges to it."
    )


def _with_least_counts(layout: Layout, point: Array) -> Array:
    """The suspect with sums and recursions as short as still fail, since the judge takes long over each term."""
    for name in layout.plan.counts:
        column, low = layout.block[name].start, 0.0
        while point[column] - low > max(1, _LINE * np.spacing(point[column])):
            points = np.tile(point, (_LINE, 1))
            points[:, column] = grid = np.floor(np.linspace(low, point[column], _LINE, endpoint=False))
            readings = layout.survey(layout.project(points))
            failing = np.flatnonzero((readings.safe_slack < 0) & (readings.points[:, column] == grid))
            first = failing[0] if len(failing) else _LINE
            point, low = readings.points[first] if len(failing) else point, grid[first - 1] if first else grid[0]
    return point


def _extremeness(points: Array) -> Array:
    """The most digits that an entry lies from 1."""
    return np.asarray(np.abs(np.log10(np.abs(points) + (points == 0))).max(axis=1))


def varied(layout: Layout, points: Array) -> list[Array]:
    """The simplest case, those with the least and the largest whole numbers, and some others of moderate size."""
    if not len(points):
        return []
    points = points[np.argsort(_extremeness(points), kind="stable")]
    few = points[: max(2000 // (layout.width + 1), 1)]
    whole = [layout.block[v.name].start for v in layout.plan.variables if v.extent.integer]
    picks = [int(pick(points[:, column])) for column in whole for pick in (np.argmax, np.argmin)]
    picks += [len(points) // 2, len(points) // 4, 3 * len(points) // 4, len(points) - 1]
    chosen = [min(few, key=complexity) if len(few) > 1 else few[0], *points[picks]]
    return list({point.tobytes(): point for point in chosen}.values())
