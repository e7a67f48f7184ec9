"""Check one relation between scalar formulas."""

from dataclasses import replace
from typing import Any

import numpy as np

from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.language.logic import STRICT
from verification.claims.domain import Domain
from verification.claims.idle_arrays import with_idle_arrays
from verification.claims.question import Question
from verification.claims.relation import Relation, beyond_floats
from verification.claims.search.counterexamples import Search
from verification.claims.search.far_cases import far_limits, settle_far_cases
from verification.claims.search.infinite_means import settle_means
from verification.claims.search.landmarks import find_zeros, hints, settle_open_ends, settle_zeros
from verification.claims.search.problem import Budget, random_stream
from verification.claims.search.stated_constant import bound_side, with_constant
from verification.claims.search.tangency import settle_contact
from verification.claims.verdict import Verdict

_PLAIN = Budget(
    samples=20_000,
    walkers=64,
    generations=80,
    examples=30,
    confirmations=12,
    precise=800,
    past_floats=(200, 6000),
    curve=201,
)
_WITH_MEANS = Budget(
    samples=1000,
    walkers=8,
    generations=50,
    examples=15,
    confirmations=4,
    probes=3,
    past_floats=(4, 12),
    curve=81,
    costly=True,
)
_INTEGERS_PER_SAMPLE = 50


def check_scalars(question: Question) -> Verdict:
    region = Domain(question.scope, question.conditions)
    problem = Relation(region.reduced(question.link), region)
    verdict = _check(problem, question)
    return with_idle_arrays(in_own_variables(verdict, region), question)


def _check(problem: Relation, question: Question) -> Verdict:
    link, effort = problem.link, question.effort
    side = question.bound or bound_side(link)
    budget = budget_for(problem, effort)
    search = Search(problem, budget, random_stream(question.seed), side, problem.edge_gap)
    zeros = find_zeros(problem)
    landmarks = hints(problem, zeros, _INTEGERS_PER_SAMPLE * budget.samples)
    verdict = search.run(question.statement, landmarks)
    if verdict.verdict == "refuted":
        verdict = problem.refuted(verdict, problem.domain.exact(search.point), search.case)
    if link.relation in STRICT and verdict.verdict == "held":
        verdict = settle_contact(problem, search, verdict)
    verdict = settle_means(problem, search, zeros, landmarks, verdict)
    verdict = settle_zeros(problem, zeros, settle_open_ends(problem, search.point, verdict))
    limits = far_limits(problem, search, budget.samples)
    verdict = with_constant(problem, search, limits, settle_far_cases(problem, search, limits, verdict))
    if verdict.verdict == "held" and search.doubts:
        cause = "an expectation may be infinite there" if problem.has_means else "it is beyond the precision"
        verdict = search.doubted(verdict, f"the case {{}} could not be decided: {cause}.")
    if question.prove and verdict.verdict != "refuted":
        from verification.claims.proof.attempt import attempt_proof

        verdict = attempt_proof(problem, verdict, effort)
    verdict = beyond_floats(link, verdict, verdict.exact_witness() or problem.domain.exact(search.point))
    witness = np.array([constant_value(value) for value in verdict.exact_witness().values()])
    if len(witness) and not np.array_equal(witness, search.point):
        with np.errstate(all="ignore"):
            return replace(verdict, _curves=search.curves(witness) if np.isfinite(witness).all() else ())
    return verdict


def budget_for(problem: Relation, effort: float) -> Budget:
    """The work of a search. A very long statement gets less, so that it too is answered in seconds."""
    size = len(tree.nodes(*(side for link in (problem.link, *problem.domain.conditions) for side in link[0:3:2])))
    return (_WITH_MEANS if problem.has_means else _PLAIN).scaled(min(1, max(150 / size, 0.01))).scaled(effort)


def in_own_variables(verdict: Verdict, region: Domain) -> Verdict:
    cases: dict[str, Any] = {
        name: region.shown(case)
        for name in ("witness", "tightest", "undefined_at")
        if (case := getattr(verdict, name)) is not None
    }
    exact = verdict.exact_witness()
    return replace(verdict, **cases, _case=region.completed(exact) if verdict.witness and exact else {})
