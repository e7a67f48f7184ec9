"""From a relation over a domain to the goals that prove it, and from their outcome to a verdict."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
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
from verification.claims.proof.budget import LONGEST, MeteredEvaluator
from verification.claims.proof.elimination import Elimination
from verification.claims.proof.goals import REAL_LINE, Edge, Goal, Sign, exact_end, is_whole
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
        return not_proved(verdict, "a side is undefined on part of the domain. Leave that part out of the range")
    if any(mean.symbols for mean in means):
        return not_proved(verdict, "proofs do not cover an expectation that depends on a variable")
    with working_precision(BITS):
        box, conditions = box_around(domain)
        sides = [link.left, link.right]
        for k, mean in enumerate(means):
            span = Interval.of(enclose_mean(mean.args[0], _MEAN_BITS))
            if not span.defined:
                return not_proved(verdict, f"no bound was found for {mean!r}")
            box[f"[mean {k}]"] = Edge(exact_end(span.low), exact_end(span.high))
            sides = [replaced(side, mean, tree.symbol(f"[mean {k}]")) for side in sides]
        meter = MeteredEvaluator(round(OPERATIONS * effort))
        outcome, node = prove_links(meter, box, conditions, [Link(sides[0], link.relation, sides[1])])
        if outcome.left_open:
            obstacle = f"{quoted(repr(node))} could not be shown to be defined" if node else ""
            return _fall_back(problem, verdict, outcome, obstacle)
    return replace(verdict, verdict="proved", notes=())


def box_around(domain: Domain) -> tuple[dict[str, Edge], list[Link]]:
    """A box with rational ends around the domain. The ends that are not rational join the conditions."""
    box, conditions = {}, list(domain.conditions)
    for name, extent in domain.extents.items():
        span = Interval.between(extent.low, extent.high)
        box[name] = REAL_LINE._replace(integer=extent.integer)
        for end, side in ((span.low, 1), (span.high, -1)):
            if end.is_finite():
                box[name] = box[name].cut(Fraction(exact_end(end)), side)
        for limit in domain.limits(name):
            if limit.right.op == "number":
                side = 1 if limit.relation.startswith(">") else -1
                box[name] = box[name].cut(limit.right.value, side, strictly=limit.relation in STRICT)
            else:
                conditions.append(limit)
    return box, conditions


def _signs(link: Link) -> list[Sign]:
    gap = link.right - link.left if link.relation.startswith("<") else link.left - link.right
    if link.relation == "!=":
        return [Sign(tree.call("abs", gap), strict=True)]
    return [Sign(gap), Sign(-gap)] if link.relation == "==" else [Sign(gap, link.relation in STRICT)]


def _condition_cases(conditions: list[Link]) -> Iterator[tuple[Sign, ...]]:
    """The conditions as signs, with ``!=`` split into its two cases. To leave one out only asks for more."""
    usable = [link for link in conditions if _is_usable(link)]
    signs = [sign for link in usable if link.relation != "!=" for sign in _signs(link)]
    unequal = [link.left - link.right for link in usable if link.relation == "!="][:_MOST_UNEQUAL]
    for choice in itertools.product(*([Sign(gap, True), Sign(-gap, True)] for gap in unequal)):
        yield *signs, *choice


def _is_usable(condition: Link) -> bool:
    return condition.left.size + condition.right.size < LONGEST and not means_in(condition.left, condition.right)


def prove_links(
    meter: MeteredEvaluator,
    box: Mapping[str, Edge],
    conditions: list[Link],
    links: Sequence[Link],
    defined: Sequence[Expr] = (),
) -> tuple[ProofOutcome, Expr | None]:
    """Show that the links' sides and the formulas in ``defined`` have values, and then that the links hold.

    With the outcome comes the subformula that could not be shown to have a value, if that is what failed.
    """
    formulas = [*defined, *(side for link in links for side in (link.left, link.right))]
    claims = [claim for link in links for claim in _signs(link)]
    prover = Prover(meter)
    for case in _condition_cases(conditions):
        domain = Goal(Sign(tree.ZERO), box, case)
        algebra = Elimination(meter, domain, formulas)
        for node in tree.nodes(*formulas):
            outcome = ProofOutcome()
            for needs in _requirements(node, domain):
                outcome = _prove_all(prover, algebra, domain, needs)
                if not outcome.left_open:
                    domain = domain.assuming(*(need for need in needs if _is_worth_assuming(need.expr)))
                    break
            if outcome.left_open:
                return outcome, node
        if (outcome := _prove_all(prover, algebra, domain, claims)).left_open:
            return outcome, None
    return ProofOutcome(), None


def _is_worth_assuming(fact: Expr) -> bool:
    return bool(fact.symbols) and fact.op != "abs" and fact.size < LONGEST


def _prove_all(prover: Prover, algebra: Elimination, domain: Goal, claims: list[Sign]) -> ProofOutcome:
    for claim in claims:
        goal = domain._replace(claim=claim)
        if claim.expr.op == "number" and (claim.expr.value > 0 if claim.strict else claim.expr.value >= 0):
            continue
        if claim.expr.symbols and algebra.shows(claim):
            continue
        if (outcome := prover.run(goal) if claim.expr.size < LONGEST else ProofOutcome([goal])).left_open:
            return outcome
    return ProofOutcome()


def _requirements(node: Expr, domain: Goal) -> list[list[Sign]]:
    """Alternative sets of facts, each of which makes the node defined if its arguments are."""
    if not singularities.is_partial(node):
        return []
    u, exponent = node.args[0], node.args[-1]
    if node.op == "pow" and exponent.op != "number":
        whole = [[Sign(exponent)], *_nonzero(u)[1:]] if is_whole(exponent, domain.box) else []
        return [[Sign(u, strict=True)], [Sign(u), Sign(exponent)], *whole]
    inside = [Sign(*limit) for limit in singularities.domain_limits(node)]
    poles, guard = singularities.poles(node), singularities.pole_guard(node)
    if poles is None or guard is None:
        return [inside]
    beyond = [] if poles.first == poles.last else [[Sign(u - poles.last, strict=True)]]
    return [[*inside, *clear] for clear in (*beyond, *_nonzero(guard))]


def _nonzero(u: Expr) -> list[list[Sign]]:
    return [[Sign(size, strict=True)] for size in (u, -u, tree.call("abs", u))]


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
    return replace(not_proved(verdict, obstacle), open_region=region or None)


def _outward(low: Fraction | float, high: Fraction | float) -> tuple[float, float]:
    """Ends of few digits that hold the interval, and still show its width."""
    width, size = high - low, max(-low, high)
    digits = 4 + (min(math.ceil(math.log10(size / width)), 11) if 0 < width < math.inf else 11)
    return (
        float(decimal_below(low, digits)) if isinstance(low, Fraction) else low,
        float(decimal_above(high, digits)) if isinstance(high, Fraction) else high,
    )


def not_proved(verdict: Verdict, reason: str) -> Verdict:
    return replace(verdict, notes=(*verdict.notes, f"not proved: {reason}."))
