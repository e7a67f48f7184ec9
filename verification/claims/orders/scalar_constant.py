"""The best constant of f ≲ g between scalar formulas, as far as a search and limits along paths tell."""

from __future__ import annotations

import math
from dataclasses import replace

from theorycalc.formula import tree
from verification.claims.orders.divergence import (
    candidate_paths,
    divergence,
    refuted_along,
    refuted_at,
    refuted_by_signs,
)
from verification.claims.orders.outcomes import (
    GROWING,
    NO_CONSTANT,
    SLOWEST_GROWTH,
    failing_constant,
    inconclusive,
    proved_constant,
    shortened,
    with_factor,
)
from verification.claims.orders.rays import ray_through
from verification.claims.question import Question
from verification.claims.relation import Relation
from verification.claims.scalars import budget_for, check_scalars, in_own_variables
from verification.claims.search.counterexamples import Search
from verification.claims.search.far_cases import far_limits
from verification.claims.search.problem import random_stream
from verification.claims.search.sharpness import STILL_RISING
from verification.claims.search.stated_constant import with_constant
from verification.claims.verdict import Verdict

_PATHS_NEAR = 20


def search_scalars(question: Question, problem: Relation, *, decided: bool) -> Verdict:
    """The verdict of a search for the greatest ratio. ``problem`` is left ≤ right; a ``decided`` bound is true."""
    budget, domain = budget_for(problem, question.effort), problem.domain
    search = Search(problem, budget, random_stream(question.seed), None if problem.link.right == tree.ZERO else "right")
    plain_verdict = search.run(question.statement)
    if (refutation := refuted_by_signs(question.statement, problem, search.readings)) is not None:
        return replace(refutation, cases=plain_verdict.cases)
    extreme = search.extreme
    point = search.point if extreme is None else extreme.point
    near = domain.space.values(point)
    if not decided:
        candidates = candidate_paths(problem.link, domain, [ray_through(near)], _PATHS_NEAR, near)
        if found := divergence(problem.link, domain, candidates):
            return refuted_along(question.statement, problem, found)
    limits = far_limits(problem, search, budget.samples)
    if found := divergence(problem.link, domain, (limit.path for limit in limits if math.isinf(limit.value))):
        return refuted_along(question.statement, problem, found)
    case = problem.examine(point)
    valued = not math.isnan(case.left)
    verdict = replace(
        plain_verdict,
        verdict="held",
        witness=None,
        tightest=near if valued else None,
        left=case.left if valued else None,
        right=case.right if valued else None,
        slack=None,
        _curves=(),
    )
    verdict = with_constant(problem, search, limits, verdict, as_factor=True)
    constant = verdict.constant if verdict.constant is not None and math.isfinite(verdict.constant) else None
    explained = constant is not None and STILL_RISING not in verdict.notes
    growing = any(limit.swells for limit in limits) or bool(
        extreme and extreme.ratio > 0 and not explained and (extreme.unsettled or extreme.gain > SLOWEST_GROWTH)
    )
    verdict = in_own_variables(replace(verdict, constant=constant, stated_constant=None, _no_constant=""), domain)
    if decided:
        return verdict
    if constant is None and plain_verdict.verdict != "held" and not growing:
        unread = plain_verdict.verdict == "inconclusive"
        return replace(verdict, verdict="inconclusive") if unread else inconclusive(verdict, NO_CONSTANT)
    # Where the bound is negative, it is a smaller constant that leaves room.
    room = 2 if search.scaling is None or search.scaling.sign > 0 else 0.5
    best = constant or (extreme.ratio if extreme and 0 < extreme.ratio < 1e300 else 1)
    factor = shortened(room * best)
    check = check_scalars(with_factor(question, factor))
    if check.witness is not None and check.right is not None and (room - 1) * check.right < 0:
        # A bound that changes sign leaves no room on either side, as in log(x) ≲ x − 1.
        for tight in dict.fromkeys((constant or shortened(best), shortened(best))):
            if again := check_scalars(with_factor(question, tight)):
                verdict, factor, check = replace(verdict, constant=tight), tight, again
                break
    return _confirmed(question, problem, verdict, (factor, check), growing=growing)


def _confirmed(
    question: Question, problem: Relation, verdict: Verdict, trial: tuple[float, Verdict], *, growing: bool
) -> Verdict:
    """The verdict once left ≤ factor·right has been through the whole checker, which visits zeros and ends too."""
    factor, check = trial
    if check.verdict == "proved":
        note = proved_constant(factor)
        return replace(verdict, verdict="proved", notes=(note, *(n for n in verdict.notes if n == STILL_RISING)))
    if check.witness is not None:
        if (refutation := refuted_at(question.statement, problem, dict(check.exact_witness()))) is not None:
            return refutation
        return inconclusive(verdict, GROWING if growing else failing_constant(factor, check.witness))
    verdict = replace(verdict, open_region=check.open_region, notes=tuple(n for n in check.notes if n != STILL_RISING))
    return inconclusive(verdict, GROWING) if growing else replace(verdict, verdict=check.verdict)
