"""Check a statement that is written as text."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.language.statement import STRICT, Link, parse_relations
from verification.claims.domain import Domain
from verification.claims.relation import Relation
from verification.claims.search.counterexamples import Search
from verification.claims.search.far_cases import far_limits, settle_far_cases
from verification.claims.search.infinite_means import settle_means
from verification.claims.search.landmarks import find_zeros, hints, settle_open_ends, settle_zeros
from verification.claims.search.problem import Budget, random_stream
from verification.claims.search.stated_constant import bound_side, with_constant
from verification.claims.search.tangency import settle_contact
from verification.claims.verdict import Verdict

_PLAIN = Budget(samples=20_000, walkers=64, generations=80, examples=30, confirmations=12, precise=800, curve=201)
_WITH_MEANS = Budget(
    samples=1000, walkers=8, generations=50, examples=15, confirmations=4, probes=3, curve=81, costly=True
)
_INTEGERS_PER_SAMPLE = 50
_ORDER = ("refuted", "inconclusive", "held", "proved")


def check_lemma(
    statement: str | Callable[..., Any],
    domain: Mapping[str, Any] | str | Sequence[str],
    *,
    given: str | Sequence[str] | Callable[..., Any] | None = None,
    seed: int = 0,
    prove: bool = False,
    effort: float = 1,
) -> Verdict:
    """Search for a case of the domain in which the statement fails, as in ``check_lemma("x <= x^2", {"x": (0, 3)})``.

    The statement compares formulas with ``<=``, ``<``, ``>=``, ``>`` or ``==``, in chains if need be, and may hold
    expectations ``E[...]`` over a standard normal z. ``domain`` maps each variable to a pair of ends or to text such
    as ``"(0, inf)"`` or ``"1..10"``. ``given`` holds side conditions. ``effort`` multiplies the work.

    ``refuted`` rests on ball arithmetic at the witness, whose floats stand for their shortest decimals. ``held`` is
    no proof. With ``prove``, a statement that held goes on to branch and bound, and may come back ``proved``.
    A statement that is a Python function goes to ``check_claim``.
    """
    prove = checks.flag("prove", prove)
    if callable(statement):
        from verification.claims.callables import check_claim

        if prove:
            raise InputError("prove needs a statement written as text, but this one is a Python function.")
        return check_claim(statement, domain, given=given, seed=seed, effort=effort)  # type: ignore[arg-type]
    region = Domain(domain, given)
    links = parse_relations(statement, region.names)
    verdicts = []
    for link in links:
        verdicts.append(_check(Relation(region.reduced(link), region), statement, seed, effort, prove))
        if verdicts[-1].verdict == "refuted":
            break
    verdict = _in_own_variables(_combined(verdicts, links), region)
    return replace(verdict, domain=region.range_texts, conditions=region.condition_texts, seed=int(seed))


def _check(problem: Relation, statement: str, seed: int, effort: float, prove: bool) -> Verdict:
    link = problem.link
    size = len(tree.nodes(link.left, link.right, *(side for c in problem.domain.conditions for side in c[0:3:2])))
    side = bound_side(link)
    budget = _lightened(_WITH_MEANS if problem.has_means else _PLAIN, size).scaled(effort)
    search = Search(problem, budget, random_stream(seed), side)
    zeros = find_zeros(problem)
    landmarks = hints(problem, zeros, _INTEGERS_PER_SAMPLE * budget.samples)
    verdict = search.run(statement, landmarks)
    if verdict.verdict == "refuted":
        verdict = problem.refuted(verdict, problem.domain.exact(search.point), search.case)
    if link.relation in STRICT and verdict.verdict == "held":
        verdict = settle_contact(problem, search, verdict)
    verdict = settle_means(problem, search, landmarks, verdict)
    verdict = settle_zeros(problem, zeros, settle_open_ends(problem, search.point, verdict))
    limits = far_limits(problem, search, budget.samples)
    verdict = with_constant(problem, search, limits, settle_far_cases(problem, search, limits, verdict))
    if verdict.verdict == "held" and search.doubts:
        cause = "an expectation may be infinite there" if problem.has_means else "it is beyond the precision"
        verdict = search.doubted(verdict, f"the case {{}} could not be decided: {cause}.")
    if prove and verdict.verdict != "refuted":
        from verification.claims.proof.attempt import attempt_proof

        verdict = attempt_proof(problem, verdict, effort)
    verdict = problem.beyond_floats(verdict, verdict.exact_witness() or problem.domain.exact(search.point))
    witness = np.array([constant_value(value) for value in verdict.exact_witness().values()])
    if len(witness) and not np.array_equal(witness, search.point):
        with np.errstate(all="ignore"):
            return replace(verdict, _curves=search.curves(witness) if np.isfinite(witness).all() else ())
    return verdict


def _lightened(budget: Budget, size: int) -> Budget:
    """Less work for a very long statement, so that it too is answered in seconds."""
    return budget.scaled(min(1, max(150 / size, 0.01)))


def _combined(verdicts: list[Verdict], links: list[Link]) -> Verdict:
    """The verdict on a chain: that of its weakest relation, or among equals of the tightest."""
    if len(links) == 1:
        return verdicts[0]
    ranks = [(_ORDER.index(v.verdict), math.inf if v.slack is None else v.slack, -k) for k, v in enumerate(verdicts)]
    index = ranks.index(min(ranks))
    gaps = max(verdicts, key=lambda verdict: verdict.undefined)
    # How far the other relations were searched does not bear on a refutation.
    noted = [v for v in verdicts if verdicts[index].verdict != "refuted" or v is verdicts[index] or v.undefined]
    return replace(
        verdicts[index],
        part=links[index].text,
        cases=verdicts[index].cases if verdicts[index].verdict == "refuted" else min(v.cases for v in verdicts),
        undefined=gaps.undefined,
        undefined_at=gaps.undefined_at,
        notes=tuple(dict.fromkeys(note for verdict in (verdicts[index], *noted) for note in verdict.notes)),
    )


def _in_own_variables(verdict: Verdict, region: Domain) -> Verdict:
    cases: dict[str, Any] = {
        name: region.shown(case)
        for name in ("witness", "tightest", "undefined_at")
        if (case := getattr(verdict, name)) is not None
    }
    return replace(verdict, **cases)
