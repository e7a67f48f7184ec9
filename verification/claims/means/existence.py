"""Means that are infinite on part of a domain with arrays or laws, which nodes and samples take for finite."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.expectations.existence import existences_at
from theorycalc.gaussian.integration.existence import always_exists
from theorycalc.language.laws import means_of
from theorycalc.language.logic import Link
from theorycalc.language.parts import shape_of
from verification.claims.search.infinite_means import INFINITE_MEAN
from verification.claims.search.problem import Case
from verification.claims.search.sharpness import ON_CONSTANT
from verification.claims.search.stated_constant import bound_side, split_factor
from verification.claims.structured.confirmation import varied
from verification.claims.structured.exploration import Exploration
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.rationalise import exact_case_of
from verification.claims.structured.report import shown
from verification.claims.structured.shrinking import refuted
from verification.claims.verdict import Verdict, at_case, written

_GROUPS = 4  # the smallest ones, beside the largest that is not too large
_WIDEST = 200  # entries of a case
_EXTREME_ENTRIES = 6
_DIGITS = 3
_UNKNOWN = (
    "an expectation is not shown to be finite{}. The verdict takes it to be finite, and may be wrong if it is not."
)


def settle_means(exploration: Exploration, judge: CaseJudge, verdict: Verdict) -> Verdict:
    """The verdict after a look at the growth and the poles of each mean, at cases of every kind."""
    question = exploration.question
    means = means_of(question.link.left, question.link.right)
    doubtful = {mean for mean in means if not always_exists(mean, question.scope)}
    is_refuted = verdict.verdict == "refuted"
    if is_refuted and doubtful and verdict.slack == -math.inf:
        witnessed = judge(verdict.exact_case(), thorough=False)
        if witnessed.status == "violated" and witnessed.balls is None:  # infinite, and not just past the floats
            return with_infinite_mean(verdict, question.link, witnessed)
    # A refutation stands whatever the means do elsewhere, but its sharpest constant does not.
    if not doubtful or (is_refuted and verdict.constant is None):
        return verdict
    groups = [group for group in sorted(exploration.groups, key=lambda g: g.order) if group.layout.width <= _WIDEST]
    doubt, unknown = None, None
    for group in groups[:_GROUPS] + groups[_GROUPS:][-1:]:
        layout, readings = group.layout, group.readings
        if not len(inside := readings.points[readings.shortfall == 0]):
            continue
        columns = inside[:, : min(layout.width, _EXTREME_ENTRIES)]
        ends = inside[np.concatenate([columns.argmin(axis=0), columns.argmax(axis=0)])]
        for point in (*varied(layout, readings.points[readings.blank]), *varied(layout, inside), *ends):
            case = exact_case_of(layout, point, _DIGITS)
            found = [own for side in question.link[0:3:2] for own in existences_at(case, side, doubtful)]
            if any(own.kind == "unknown" for own in found) and not judge.fault(case):
                unknown = unknown or _UNKNOWN.format(at_case(shown(layout, point)))
            if not any(own.fails for own in found) or (judgement := judge(case)).status in ("excluded", "undefined"):
                continue
            place = written(shown(layout, point))
            note = f"at {place}, {judgement.basis}" if place else judgement.basis
            if judgement.status == "violated":
                verdict = with_infinite_mean(verdict, question.link, judgement)
                if is_refuted:
                    return replace(verdict, notes=(*verdict.notes, note))
                return refuted(verdict, question, case, judgement)
            doubt = doubt or note
    if doubt is not None and is_refuted:
        return replace(verdict, constant=None, notes=(*_others(verdict), doubt))
    if doubt is not None:
        return replace(verdict, verdict="inconclusive", constant=None, notes=(doubt, *_others(verdict)))
    return replace(verdict, notes=(*verdict.notes, unknown)) if unknown else verdict


def _others(verdict: Verdict) -> tuple[str, ...]:
    """The notes that are not about the sharpest constant."""
    return tuple(note for note in verdict.notes if note not in ON_CONSTANT)


def with_infinite_mean(verdict: Verdict, link: Link, judgement: Case) -> Verdict:
    """The verdict with no finite constant, given a case that an infinite mean makes fail.

    The constant is infinite if the bound is finite and positive there, and should lie above.
    """
    blank = replace(verdict, constant=None, stated_constant=None, notes=_others(verdict), _no_constant=INFINITE_MEAN)
    if (
        link.relation not in ("<", "<=", ">", ">=")
        or shape_of(link.left - link.right)
        or not (side := bound_side(link))
    ):
        return blank
    stated = constant_value(split_factor(getattr(link, side))[0])
    is_upper = link.relation.startswith("<") == (side == "right")
    if is_upper and 0 < getattr(judgement, side) < math.inf and 0 < stated < math.inf:
        return replace(blank, constant=math.inf, stated_constant=stated)
    return blank
