"""Check one relation that has arrays, sums, recursions or integrals."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verification.claims.means.existence import settle_means
from verification.claims.means.rules import has_chances, is_sampled
from verification.claims.means.sampled import check_sampled
from verification.claims.question import EmptyDomain, Question
from verification.claims.search.past_floats import underflowed
from verification.claims.search.problem import Case, Readings
from verification.claims.structured.confirmation import Confirmation, Judged, empty_domain, explored
from verification.claims.structured.exploration import Exploration
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.ratios import Ratios, side_with_constant, with_sharpest
from verification.claims.structured.report import coverage, curves, shown
from verification.claims.structured.shrinking import generated_witness, refuted
from verification.claims.verdict import Verdict, written

_TIGHT_CANDIDATES = 6
_NOWHERE = "no case was found at which both sides are defined."
_UNREADABLE = "no case could be evaluated accurately enough to tell."


class BestRatio(NamedTuple):
    """The largest ratio of the left side to the right that was found, and the ``case`` that has it.

    ``constant`` is that ratio rounded up; infinite if it seems unbounded, and None if no multiple of the right side
    serves. ``gain`` is the part of it that is due to the cases nearest to where the search ended.
    """

    constant: float | None
    case: dict[str, Any] | None
    gain: float
    cases: int
    notes: tuple[str, ...]


def check_structured(question: Question) -> Verdict:
    """Search for a case in which the relation fails. Only the judge refutes it."""
    if is_sampled(question):
        return check_sampled(question)
    try:
        return _searched(question)
    except EmptyDomain:
        # Floats miss a set that is thin and curved, on which Hypothesis's exact cases may lie.
        judge, thin = CaseJudge(question), any(link.relation == "==" for link in question.conditions)
        if not thin or (case := generated_witness(question, judge)) is None:
            raise
        return refuted(Verdict(statement=question.statement, verdict="refuted", cases=1), question, case, judge(case))


def _searched(question: Question) -> Verdict:
    with np.errstate(all="ignore"):
        exploration, confirmation = explored(question)
        side = side_with_constant(exploration)
        ratios = Ratios(exploration, confirmation, side) if side else None
        if not exploration.any_failing():
            exploration.refine()
        failing = exploration.any_failing()
        # Once it fails, what is left to find is the constant, and smaller sizes.
        exploration.improve(ratios.scaling.score if ratios and failing else exploration.score)
        exploration.follow_outwards(ratios.scaling.score if ratios else lambda readings: readings.safe_slack)
        confirmation.read_blanks()
        if ratios or not exploration.any_failing():
            confirmation.read_lost(ratios.scaling.score if ratios else exploration.score)
        reported = confirmation.simplest(confirmation.witness()) or _tightest(exploration, confirmation)
        verdict = _verdict(exploration, confirmation, reported)
        verdict = with_sharpest(verdict, ratios, exploration, reported.judgement) if ratios and reported else verdict
        return settle_means(exploration, confirmation.judge, verdict)


def best_ratio(question: Question) -> BestRatio:
    """Search for the least C with left ≤ C·right, whatever the question's relation. Both sides must be numbers."""
    with np.errstate(all="ignore"):
        question = replace(question, link=question.link._replace(relation="<="))
        exploration, confirmation = explored(question)
        ratios = Ratios(exploration, confirmation, "right")
        exploration.improve(ratios.scaling.score)
        confirmation.read_blanks()
        confirmation.read_lost(ratios.scaling.score)
        counts = _cases(exploration, confirmation), coverage(exploration, confirmation.blanks, confirmation.lost)
        if (found := ratios.extreme()) is None:
            return BestRatio(None, None, 0.0, *counts)
        judged = ratios.judged(found[0].point)
        return BestRatio(found[1], shown(judged.layout, judged.point), found[0].gain, *counts)


def _cases(exploration: Exploration, confirmation: Confirmation) -> int:
    """Those that floats compared, and those that balls did in their place."""
    regions = confirmation.lost.search.regions if confirmation.lost else ()
    compared = sum(int(_compared(group.readings, confirmation).sum()) for group in exploration.groups)
    return compared + sum(region.compared for region in regions)


def _compared(readings: Readings, confirmation: Confirmation) -> NDArray[np.bool_]:
    """The cases that were counted, without those whose sides seem equal only because both underflow."""
    if confirmation.lost is None or not confirmation.lost.has_underflow:
        return readings.counted
    return readings.counted & ~underflowed(readings)


def _tightest(exploration: Exploration, confirmation: Confirmation) -> Judged | None:
    """The case of least slack that the judge finds in the domain. Among those that are as tight, the smallest."""
    options = []
    of_chances = has_chances(exploration.question) and any(
        np.isfinite(exploration.score(group.readings)[group.readings.counted]).any() for group in exploration.groups
    )
    any_compared = any(_compared(group.readings, confirmation).any() for group in exploration.groups)
    for group in exploration.groups:
        readings = group.readings
        counted = _compared(readings, confirmation) if any_compared else readings.counted
        # Far out in a tail every slack is small, so a bound on a probability is tight where the ratio is.
        slack = exploration.score(readings) if of_chances else readings.safe_slack
        slack = np.where(counted, np.maximum(slack, 0), np.inf)
        rows = np.flatnonzero(counted & np.isfinite(slack) if of_chances else counted)
        for rank, row in enumerate([np.argmin(slack), rows[len(rows) // 2]] if len(rows) else []):
            tie = readings.unsure[row] or not slack[row]
            options.append(((rank, 0 if tie else slack[row], group.order), group.layout, readings.points[row]))
    options.sort(key=lambda option: option[0])
    firsts, others = ([option for option in options if option[0][0] == rank] for rank in (0, 1))
    half = _TIGHT_CANDIDATES // 2
    statuses = set()
    for _, layout, point in firsts[:half] + sorted(others, key=lambda option: option[0][2])[: 2 * half]:
        judged = confirmation.estimate(layout, point)
        statuses.add(judged.judgement.status)
        if judged.judgement.status not in ("excluded", "undefined"):
            return confirmation.sharpened(judged)
    # Floats can meet a condition by rounding alone, but no exact case may be at hand for an equation that they meet.
    if statuses == {"excluded"} and not exploration.plan.has_equations:
        raise empty_domain(exploration)
    return Judged(*options[0][1:], {}, Case("unresolved")) if options else None


def _verdict(exploration: Exploration, confirmation: Confirmation, reported: Judged | None) -> Verdict:
    undefined = [judged for judged in confirmation.blanks if judged.judgement.status == "undefined"]
    verdict = Verdict(
        statement=exploration.question.statement,
        verdict="held",
        cases=_cases(exploration, confirmation),
        undefined=len(undefined),
        undefined_at=shown(undefined[0].layout, undefined[0].point) if undefined else None,
    )
    notes = coverage(exploration, confirmation.blanks, confirmation.lost)
    if reported is None:
        return replace(verdict, verdict="inconclusive", notes=(_NOWHERE if undefined else _UNREADABLE, *notes))
    if not verdict.cases and reported.judgement.status not in ("violated", "holds", "tie"):
        return replace(verdict, verdict="inconclusive", notes=(_UNREADABLE, *notes))
    layout, point, case, judgement = reported
    verdict = replace(verdict, _curves=curves(exploration, layout, point))
    if judgement.status == "violated":
        return refuted(verdict, exploration.question, case, judgement)
    if not math.isfinite(judgement.slack):
        judgement = layout.survey(point[None]).first("unresolved")
    verdict = replace(
        verdict, tightest=shown(layout, point), left=judgement.left, right=judgement.right, slack=judgement.slack
    )
    if not confirmation.doubts:
        return replace(verdict, notes=notes)
    doubt = confirmation.doubts[0]
    excluded = doubt.judgement.status == "excluded"
    cause = (
        "it seems to fail, but no exact case near it meets the conditions" if excluded else "it is beyond the precision"
    )
    place = written(shown(doubt.layout, doubt.point))
    note = f"{f'the case {place}' if place else 'it'} could not be decided: {cause}."
    return replace(verdict, verdict="inconclusive", notes=(note, *notes))
