"""Check a relation whose means only sampling reaches.

The search reads every case with the same few samples. The most suspect cases race, on more and fresh ones. The last few
go to the judge, whose samples are fresh again: since they had no part in choosing the case, its intervals keep their
stated chance of missing, however many cases were tried.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.language.laws import means_of
from theorycalc.language.logic import STRICT
from verification.claims.exact_cases import in_floats
from verification.claims.means.existence import settle_means
from verification.claims.means.rules import FALSE_REFUTATIONS, SEARCH_SAMPLES, has_chances, search_reading
from verification.claims.question import Question
from verification.claims.search.problem import Readings, slack_of
from verification.claims.structured.confirmation import Judged, explored
from verification.claims.structured.exploration import Exploration
from verification.claims.structured.layout import Layout
from verification.claims.structured.rationalise import exact_case_of
from verification.claims.structured.report import SMALLEST_SIDES, coverage, curves
from verification.claims.structured.shrinking import refuted
from verification.claims.structured.simpler import floats_of
from verification.claims.verdict import Verdict, at_case

_RACE = ((32, 8), (8, 48))  # the cases that enter each round, and its samples as a multiple of the search's
_FINALISTS = 3
_OF_ONE_GROUP = 4
_ROUND_WORK = 6e7  # as a reading counts it
_DIGITS = 3
_CLEAR = 3  # readings' errors, which are two standard errors each
_COARSEST = 0.05  # of the sides, or of 1: a tie with a larger error is no evidence
_SUSPECT = 0.7  # of the judge's interval: about 4.5 standard errors


class _Entrant(NamedTuple):
    """``margin`` is the slack in units of its error."""

    margin: float
    layout: Layout
    point: Array


class _Finalist(NamedTuple):
    margin: float
    judged: Judged


def check_sampled(question: Question) -> Verdict:
    with np.errstate(all="ignore"):
        exploration, confirmation = explored(question)
        exploration.improve(_margin)
        entrants = _entrants(exploration)
        for turn, (count, multiple) in enumerate(_RACE):
            entrants = _raced(exploration, entrants[:count], multiple, question.seed + 1 + turn)
        finalists: list[_Finalist] = []
        # Among the clear violations, the smallest case makes the best witness.
        entrants.sort(key=lambda entrant: (max(entrant.margin, -_CLEAR), entrant.layout.bulk))
        for margin, layout, point in entrants[:_FINALISTS]:
            case = exact_case_of(layout, point, _DIGITS)
            thorough = margin < -1 or not finalists
            judgement = confirmation.judge(case, thorough=thorough)
            # A first look that leaves its case open says little, where a thorough one at a more suspect case did not.
            if judgement.status == "violated" or (thorough and judgement.status != "excluded"):
                finalists.append(_Finalist(margin, Judged(layout, point, case, judgement)))
            if judgement.status == "violated":
                break
        verdict = _verdict(exploration, finalists)
        return settle_means(exploration, confirmation.judge, verdict)


def _margin(readings: Readings) -> Array:
    margin = readings.slack / readings.error
    compared = readings.usable & (np.abs(readings.left) + np.abs(readings.right) > SMALLEST_SIDES)
    # An event that was never drawn is no suspect, however small its bound.
    compared &= (readings.left * readings.right != 0) | (margin < 0) | (margin > 1)
    return np.where(compared & ~np.isnan(margin), margin, np.inf)


def _entrants(exploration: Exploration) -> list[_Entrant]:
    """The cases whose slack is least beside its error, by turns with those where it is least beside the sides.

    The first kind alone would be crowded by events too rare to be drawn, whose slack is always within its error.
    """
    rankings = []
    for score in (_margin, exploration.score):
        ranked = []
        for group in exploration.groups:
            scores, margins = score(group.readings), _margin(group.readings)
            rows = np.flatnonzero(group.readings.usable)
            most = max(_OF_ONE_GROUP, _RACE[0][0] // len(exploration.groups))
            for row in rows[np.argsort(scores[rows], kind="stable")[:most]]:
                ranked.append((scores[row], _Entrant(margins[row], group.layout, group.readings.points[row])))
        rankings.append([entrant for _, entrant in sorted(ranked, key=lambda pair: pair[0])])
    found: dict[object, _Entrant] = {}
    for entrant in (entrant for pair in zip(*rankings, strict=True) for entrant in pair):
        case = exact_case_of(entrant.layout, entrant.point, _DIGITS)
        point = np.concatenate([*(floats_of(case[name]).ravel() for name in entrant.layout.block), [0.0]])
        found.setdefault((entrant.layout.stage, point.tobytes()), entrant._replace(point=point))
        if len(found) == _RACE[0][0]:
            break
    return list(found.values())


def _raced(exploration: Exploration, entrants: list[_Entrant], multiple: int, seed: int) -> list[_Entrant]:
    """The entrants in their order by fresh samples. Those for which the work does not suffice keep their margins."""
    question, left, raced = exploration.question, _ROUND_WORK * exploration.effort, []
    groups = {group.layout.stage: group for group in exploration.groups}
    for stage in dict.fromkeys(entrant.layout.stage for entrant in entrants):
        own, group = [entrant for entrant in entrants if entrant.layout.stage == stage], groups[stage]
        affordable = min(multiple, int(left / (group.fixed + len(own) * group.each)))
        if affordable > 1:
            reading = search_reading(seed, affordable * SEARCH_SAMPLES)
            readings = Layout(exploration.plan, question.link, stage, reading).survey(np.array([e.point for e in own]))
            own = [entrant._replace(margin=margin) for entrant, margin in zip(own, _margin(readings), strict=True)]
            left -= reading.entries
        raced += own
    return sorted(raced, key=lambda entrant: entrant.margin)


def _verdict(exploration: Exploration, finalists: list[_Finalist]) -> Verdict:
    question, readings = exploration.question, [group.readings for group in exploration.groups]
    verdict = Verdict(statement=question.statement, verdict="held", cases=sum(int(r.usable.sum()) for r in readings))
    if not finalists:
        return replace(verdict, verdict="inconclusive", notes=("no case was found at which the samples have values.",))
    order = ("violated", "unresolved", "undefined", "tie", "holds")
    margin, (layout, point, case, judgement) = min(
        finalists, key=lambda each: order.index(each.judged.judgement.status)
    )
    verdict = replace(verdict, _curves=curves(exploration, layout, point))
    if judgement.status == "violated":
        return refuted(verdict, question, case, judgement)
    place = in_floats(case, question.scope)
    notes = (*_limits(exploration, judgement.error if judgement.status == "tie" else None), *coverage(exploration, []))
    at = at_case(place)
    if judgement.status in ("unresolved", "undefined"):
        cause = "heavy tails or rare events make the samples unreliable, or some of them have no value"
        return replace(verdict, verdict="inconclusive", notes=(f"it could not be decided{at}: {cause}.", *notes))
    if judgement.status == "tie" and judgement.error > _COARSEST * max(1, abs(judgement.left), abs(judgement.right)):
        note = f"it could not be decided{at}: noise or rounding leaves the sides uncertain by {judgement.error:.2g}."
        return replace(verdict, verdict="inconclusive", notes=(note, *notes))
    slack = slack_of(question.link.relation, judgement.left, judgement.right)
    verdict = replace(verdict, tightest=place, left=judgement.left, right=judgement.right, slack=slack, notes=notes)
    if judgement.status != "tie":
        return verdict
    is_suspect = slack < -_SUSPECT * judgement.error
    if has_chances(question) and not means_of(question.link.right):
        # The interval of a rare event is lopsided, so its middle overstates the chance.
        is_suspect &= margin < -1
        verdict = replace(
            verdict, interval=(max(judgement.left - judgement.error, 0), judgement.left + judgement.error)
        )
    if is_suspect or (question.link.relation in STRICT and margin < 0):
        note = f"it may fail{at}, but by too little for the samples to show. Raise the effort."
        return replace(verdict, verdict="inconclusive", notes=(note, *notes))
    return verdict


def _limits(exploration: Exploration, resolution: float | None) -> list[str]:
    """What the samples could not resolve."""
    readings = Readings.joined([group.readings._replace(points=group.readings.slack) for group in exploration.groups])
    close = int((readings.usable & (readings.slack < _CLEAR / 2 * readings.error)).sum())
    notes = [f"judged by sampling, which refutes a true statement with a chance below {FALSE_REFUTATIONS:g}."]
    if close:
        notes.append(
            f"in {close:,} of the cases the sides are within the noise of {SEARCH_SAMPLES} samples. Only the most "
            "suspect of them were given more."
        )
    if resolution is not None and math.isfinite(resolution):
        notes.append(f"at the tightest case, a violation smaller than {resolution:.2g} would not be seen.")
    if close and has_chances(exploration.question):
        notes.append(f"a bound on a probability is hardly tested where it is below {1 / SEARCH_SAMPLES:.1g}.")
    return notes
