"""Check a statement that is written as text."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.core.text import plain
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.tree import Expr
from theorycalc.language.statement import STRICT, Link, parse_relations
from verification.claims.domain import Domain
from verification.claims.judge.cases import means_in
from verification.claims.relation import Relation
from verification.claims.search.counterexamples import Search
from verification.claims.search.landmarks import find_zeros, hints, settle_open_ends, settle_zeros
from verification.claims.search.problem import Budget, random_stream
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
    return _in_own_variables(_combined(verdicts, links), region)


def _check(problem: Relation, statement: str, seed: int, effort: float, prove: bool) -> Verdict:
    link = problem.link
    size = len(tree.nodes(link.left, link.right, *(side for c in problem.domain.conditions for side in c[0:3:2])))
    side = _bound_side(link)
    budget = _lightened(_WITH_MEANS if problem.has_means else _PLAIN, size).scaled(effort)
    search = Search(problem, budget, random_stream(seed), side)
    zeros = find_zeros(problem)
    verdict = search.run(statement, hints(problem, zeros, _INTEGERS_PER_SAMPLE * budget.samples))
    if verdict.verdict == "refuted":
        verdict = problem.refuted(verdict, problem.domain.exact(search.point), search.case)
    if link.relation in STRICT and verdict.verdict == "held":
        verdict = settle_contact(problem, search, verdict)
    verdict = settle_zeros(problem, zeros, settle_open_ends(problem, search.point, verdict))
    verdict = _with_constant(verdict, link, side)
    if verdict.verdict == "held" and search.doubts:
        cause = "an expectation may be infinite there" if problem.has_means else "it is beyond the precision"
        verdict = search.doubted(verdict, f"the case {{}} could not be decided: {cause}.")
    if prove and verdict.verdict != "refuted":
        from verification.claims.proof.attempt import attempt_proof

        verdict = attempt_proof(problem, verdict, effort)
    if verdict.witness and (witness := list(verdict.witness.values())) != search.point.tolist():
        with np.errstate(all="ignore"):
            return replace(verdict, _curves=search.curves(np.array(witness)))
    return verdict


def _lightened(budget: Budget, size: int) -> Budget:
    """Less work for a very long statement, so that it too is answered in seconds."""
    return budget.scaled(min(1, max(150 / size, 0.01)))


def _split(side: Expr) -> tuple[Expr, Expr]:
    """A side as its constant factor and the rest."""
    factors = side.args if side.op == "mul" else (side,)
    varying = [factor for factor in factors if factor.symbols or means_in(factor)]
    return tree.mul(*(factor for factor in factors if factor not in varying)), tree.mul(*varying)


def _bound_side(link: Link) -> str | None:
    """The side that states the bound: a constant, or else the one with a constant factor, or else the right."""
    if tree.ZERO in (link.left, link.right) or _split(link.left)[1] == _split(link.right)[1] == tree.ONE:
        return None
    (left_factor, left_rest), (right_factor, right_rest) = _split(link.left), _split(link.right)
    if right_rest != tree.ONE and (left_rest == tree.ONE or (left_factor != tree.ONE and right_factor == tree.ONE)):
        return "left"
    return "right"


def _with_constant(verdict: Verdict, link: Link, side: str | None) -> Verdict:
    """Turn the factor by which the bound can be scaled into the number that replaces its constant."""
    if verdict.constant is None or side is None:
        return verdict
    factor, rest = _split(getattr(link, side))
    stated = constant_value(factor)
    constant = stated * verdict.constant
    if not stated or not math.isfinite(stated):
        return replace(verdict, constant=None)
    text = getattr(link, f"{side}_text")
    remark = f"as a factor of {text}" if factor == tree.ONE != rest else f"in place of {plain(stated, 9)} in {text}"
    if rest == tree.ONE:
        remark = f"in place of {text}"
    return replace(verdict, constant=constant, stated_constant=stated, _sharpest=remark)


def _combined(verdicts: list[Verdict], links: list[Link]) -> Verdict:
    """The verdict on a chain: that of its weakest relation, or among equals of the tightest."""
    if len(links) == 1:
        return verdicts[0]
    ranks = [(_ORDER.index(v.verdict), math.inf if v.slack is None else v.slack, -k) for k, v in enumerate(verdicts)]
    index = ranks.index(min(ranks))
    gaps = max(verdicts, key=lambda verdict: verdict.undefined)
    return replace(
        verdicts[index],
        part=links[index].text,
        cases=verdicts[index].cases if verdicts[index].verdict == "refuted" else min(v.cases for v in verdicts),
        undefined=gaps.undefined,
        undefined_at=gaps.undefined_at,
        notes=tuple(dict.fromkeys(note for verdict in verdicts for note in verdict.notes)),
    )


def _in_own_variables(verdict: Verdict, region: Domain) -> Verdict:
    cases: dict[str, Any] = {
        name: region.shown(case)
        for name in ("witness", "tightest", "undefined_at")
        if (case := getattr(verdict, name)) is not None
    }
    return replace(verdict, **cases)
