"""From a relation over a domain to the goals that prove it, and from their outcome to a verdict."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from theorycalc.core.errors import quoted
from theorycalc.core.outward import decimal_above, decimal_below
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.tree import Expr, replaced
from theorycalc.language.logic import STRICT, Link
from verification.claims.domain import Domain
from verification.claims.judge.cases import means_in
from verification.claims.judge.expectations import enclose_mean
from verification.claims.proof.budget import MeteredEvaluator
from verification.claims.proof.goals import Edge, Goal, Sign, exact_end
from verification.claims.proof.prover import ProofOutcome, Prover
from verification.claims.relation import Relation
from verification.claims.verdict import Verdict

OPERATIONS = 600_000
BITS = 256
_MEAN_BITS = 128
_MOST_UNEQUAL = 4


def attempt_proof(problem: Relation, verdict: Verdict, effort: float) -> Verdict:
    """The verdict of the search, made ``proved``, overturned, or left with a note of what stayed open."""
    link, domain = problem.link, problem.domain
    means = means_in(link.left, link.right)
    if verdict.undefined:
        return _unproved(verdict, "a side is undefined on part of the domain. Leave that part out of the range")
    if any(mean.symbols for mean in means):
        return _unproved(verdict, "proofs do not cover an expectation that depends on a variable")
    with working_precision(BITS):
        box, conditions = _box(domain)
        sides = [link.left, link.right]
        for k, mean in enumerate(means):
            span = Interval.of(enclose_mean(mean.args[0], _MEAN_BITS))
            if not span.defined:
                return _unproved(verdict, f"no bound was found for {mean!r}")
            box[f"[mean {k}]"] = Edge(exact_end(span.low), exact_end(span.high))
            sides = [replaced(side, mean, tree.symbol(f"[mean {k}]")) for side in sides]
        prover = Prover(MeteredEvaluator(round(OPERATIONS * effort)))
        for case in _condition_cases(conditions):
            outcome, obstacle = _prove(
                prover, Goal(Sign(tree.ZERO), box, case), Link(sides[0], link.relation, sides[1])
            )
            if outcome.left_open:
                return _fall_back(problem, verdict, outcome, obstacle)
    return replace(verdict, verdict="proved", notes=())


def _box(domain: Domain) -> tuple[dict[str, Edge], list[Link]]:
    """A box with rational ends around the domain. The exact ends join the conditions."""
    box, conditions = {}, list(domain.conditions)
    for name, extent in domain.extents.items():
        span = Interval.between(extent.low, extent.high)
        box[name] = Edge(-math.inf, math.inf, open_low=True, open_high=True, integer=extent.integer)
        for end, side in ((span.low, 1), (span.high, -1)):
            if end.is_finite():
                box[name] = box[name].cut(Fraction(exact_end(end)), side)
        conditions += domain.limits(name)
    return box, conditions


def _signs(link: Link) -> list[Sign]:
    gap = link.right - link.left if link.relation.startswith("<") else link.left - link.right
    return [Sign(gap), Sign(-gap)] if link.relation == "==" else [Sign(gap, link.relation in (*STRICT, "!="))]


def _condition_cases(conditions: list[Link]) -> Iterator[tuple[Sign, ...]]:
    """The conditions as signs, with ``!=`` split into its two cases. To leave one out only asks for more."""
    usable = [link for link in conditions if not means_in(link.left, link.right)]
    signs = [sign for link in usable if link.relation != "!=" for sign in _signs(link)]
    unequal = [_signs(link)[0].expr for link in usable if link.relation == "!="][:_MOST_UNEQUAL]
    for choice in itertools.product(*([Sign(gap, True), Sign(-gap, True)] for gap in unequal)):
        yield *signs, *choice


def _prove(prover: Prover, domain: Goal, link: Link) -> tuple[ProofOutcome, str]:
    """Show that both sides are defined, from the inside out, and then that the relation holds."""
    for node in tree.nodes(link.left, link.right):
        outcome = ProofOutcome()
        for needs in _requirements(node, domain):
            outcome = _prove_all(prover, domain, needs)
            if not outcome.left_open:
                domain = domain.assuming(*(need for need in needs if need.expr.op != "abs"))
                break
        if outcome.left_open:
            return outcome, f"{quoted(repr(node))} could not be shown to be defined"
    return _prove_all(prover, domain, _signs(link)), ""


def _prove_all(prover: Prover, domain: Goal, claims: list[Sign]) -> ProofOutcome:
    outcomes = (prover.run(domain._replace(claim=claim)) for claim in claims)
    return next((outcome for outcome in outcomes if outcome.left_open), ProofOutcome())


def _requirements(node: Expr, domain: Goal) -> list[list[Sign]]:
    """Alternative sets of facts, each of which makes the node defined if its arguments are."""
    if not singularities.is_partial(node):
        return []
    u, exponent = node.args[0], node.args[-1]
    if node.op == "pow" and exponent.op != "number":
        whole = [[Sign(exponent)], *_nonzero(u)[1:]] if _is_whole(exponent, domain) else []
        return [[Sign(u, strict=True)], [Sign(u), Sign(exponent)], *whole]
    inside = [Sign(*limit) for limit in singularities.domain_limits(node)]
    poles, guard = singularities.poles(node), singularities.pole_guard(node)
    if poles is None or guard is None:
        return [inside]
    beyond = [] if poles.first == poles.last else [[Sign(u - poles.last, strict=True)]]
    return [[*inside, *clear] for clear in (*beyond, *_nonzero(guard))]


def _nonzero(u: Expr) -> list[list[Sign]]:
    return [[Sign(size, strict=True)] for size in (u, -u, tree.call("abs", u))]


def _is_whole(expr: Expr, domain: Goal) -> bool:
    if expr.op in ("add", "mul"):
        return all(_is_whole(arg, domain) for arg in expr.args)
    if expr.op == "number":
        return expr.value.denominator == 1
    return singularities.is_staircase(expr) or (expr.op == "symbol" and domain.box[expr.name].integer)


def _fall_back(problem: Relation, verdict: Verdict, outcome: ProofOutcome, obstacle: str) -> Verdict:
    names = list(problem.domain.extents)
    if outcome.fails:
        values = {name: tree.number(outcome.left_open[0].box[name].pivot()) for name in names}
        case = problem.judge(values)
        if case.status == "violated":
            return problem.refuted(verdict, values, case)
        if case.status == "undefined":
            place = {name: float(value.value) for name, value in values.items()}
            verdict = replace(verdict, undefined=1, undefined_at=place)
    region = {
        name: _outward(min(edge.low for edge in edges), max(edge.high for edge in edges))
        for name in names
        if name in problem.domain.names and (edges := [goal.box[name] for goal in outcome.left_open])
    }
    if not obstacle:
        unbounded = any(math.isinf(end) for ends in region.values() for end in ends)
        obstacle = (
            "the region left open is unbounded" if unbounded else "the work allowed did not settle the region left open"
        )
    return replace(_unproved(verdict, obstacle), open_region=region or None)


def _outward(low: Fraction | float, high: Fraction | float) -> tuple[float, float]:
    """Ends of few digits that hold the interval, and still show its width."""
    width, size = high - low, max(-low, high)
    digits = 4 + (min(math.ceil(math.log10(size / width)), 11) if 0 < width < math.inf else 11)
    return (
        float(decimal_below(low, digits)) if isinstance(low, Fraction) else low,
        float(decimal_above(high, digits)) if isinstance(high, Fraction) else high,
    )


def _unproved(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, notes=(*verdict.notes, f"not proved: {reason}."))
