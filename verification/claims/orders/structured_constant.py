"""The best constant of f ≲ g with arrays, sums or integrals, as far as a search tells."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal

from theorycalc.core.outward import decimal_above
from theorycalc.formula import tree
from theorycalc.language.logic import Link
from verification.claims.orders.divergence import WRONG_SIGNS
from verification.claims.orders.outcomes import (
    GROWING,
    NO_CONSTANT,
    SHORT_DIGITS,
    SLOWEST_GROWTH,
    failing_constant,
    inconclusive,
    proved_constant,
    shortened,
    with_factor,
)
from verification.claims.question import EmptyDomain, Question
from verification.claims.search.sharpness import STILL_RISING
from verification.claims.structured.check import best_ratio, check_structured
from verification.claims.verdict import CONSTANT_DIGITS, SAME_RATIO, Verdict


def search_structured(question: Question, *, decided: bool) -> Verdict:
    """The verdict of a search for the greatest ratio. A ``decided`` bound is true."""
    best = best_ratio(question)
    constant = best.constant if best.constant is not None and math.isfinite(best.constant) else None
    growing = best.constant == math.inf or best.gain > SLOWEST_GROWTH
    verdict = Verdict(
        statement=question.statement,
        verdict="held",
        tightest=best.case,
        cases=best.cases,
        constant=constant,
        notes=(*best.notes, STILL_RISING) if growing else best.notes,
        _sharpest=f"as a factor of {question.link.right_text}",
    )
    if constant is not None and (decided or not growing):
        constant, witness = _serving(question, constant, best.gain)
        if witness is not None:
            verdict = replace(verdict, constant=None)
            return verdict if decided else inconclusive(verdict, failing_constant(constant, witness))
        verdict = replace(verdict, constant=constant)
    if decided:
        return verdict
    if constant is None and (refutation := _refuted_by_signs(question)) is not None:
        return refutation
    if growing:
        return inconclusive(verdict, GROWING)
    if constant is None:  # as where the left side is never positive
        check = check_structured(with_factor(question, 1))
        if not check:
            return inconclusive(verdict, NO_CONSTANT)
    return _proved(question, verdict, shortened(2 * (constant or 1))) if question.prove else verdict


def _serving(question: Question, ratio: float, gain: float) -> tuple[float, Mapping[str, object] | None]:
    """The sharpest of a few constants that the whole checker lets pass; or the last, with a case in which it fails.

    A ratio that still rises is allowed the ``gain`` of the search's second half once more. That covers what is left
    if it nears its limit as fast as 1/log n nears 0.
    """
    allowed = float(decimal_above(ratio * (1 + gain), CONSTANT_DIGITS)) if gain > SAME_RATIO else ratio
    for factor in dict.fromkeys(
        (allowed, ratio, float(decimal_above(Decimal(repr(ratio)), SHORT_DIGITS)), shortened(2 * ratio))
    ):
        if (witness := check_structured(with_factor(question, factor)).witness) is None:
            break
    return factor, witness


def _proved(question: Question, verdict: Verdict, factor: float) -> Verdict:
    """The verdict once the prover has tried left ≤ factor·right."""
    from verification.claims.proof.unrolled import prove_unrolled

    proof = prove_unrolled(with_factor(question, factor), verdict)
    if proof.witness is not None:
        return inconclusive(verdict, failing_constant(factor, proof.witness))
    return replace(proof, notes=(proved_constant(factor),)) if proof.verdict == "proved" else proof


def _refuted_by_signs(question: Question) -> Verdict | None:
    """The refutation by a case in which right ≤ 0 ≤ left and the sides differ, if one is found."""
    link = question.link
    signs = (
        Link(link.right, "<=", tree.ZERO, link.right_text, "0"),
        Link(link.left, ">=", tree.ZERO, link.left_text, "0"),
    )
    try:
        # Where no case has these signs, it takes far longer to give up on them as conditions.
        if check_structured(replace(question, link=signs[0].negated(), constant_depends_on=())):
            return None
        verdict = check_structured(replace(with_factor(question, 1), conditions=(*question.conditions, *signs)))
    except EmptyDomain:
        return None
    if verdict.verdict != "refuted":
        return None
    return replace(verdict, slack=None, constant=None, stated_constant=None, notes=(WRONG_SIGNS,))
