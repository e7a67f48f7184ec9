"""Check a relation with expectations: put in their closed forms, and see to it that they exist."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.expectations.substitution import Need, Substitution
from theorycalc.language.balls.evaluate import Value
from theorycalc.language.laws import means_of
from theorycalc.language.logic import AT_MOST_OF_ORDER, Link
from theorycalc.language.parts import all_parts, free, shape_of
from verification.claims.exact_cases import in_floats
from verification.claims.means.existence import with_infinite_mean
from verification.claims.means.identities import identity_note, is_identity
from verification.claims.question import EmptyDomain, Question
from verification.claims.search.problem import Case
from verification.claims.search.sharpness import rounded_outward
from verification.claims.search.stated_constant import bound_side, constant_remark, split_factor
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.shrinking import refuted
from verification.claims.verdict import Verdict, at_case

Engine = Callable[[Question], Verdict]


def has_means(question: Question) -> bool:
    formulas = [*question.formulas, *(each for part in all_parts(*question.formulas) for each in part.operands)]
    return bool(means_of(*formulas)) or any(node.op == "E" for node in tree.nodes(*formulas))


def check_means(question: Question, engine: Engine) -> Verdict:
    """The ``engine``'s verdict where the closed forms hold, and then what becomes of it where they do not."""
    closed, needs = in_closed_form(question)
    if question.is_scalar and (has_means(closed) or not (closed.is_scalar or question.prove)):
        return engine(question)  # the search among numbers is the keener one, and knows a mean over z
    is_proved = question.prove and is_identity(closed)
    conditions = closed.conditions + tuple(need.link for need in needs)
    side = None if shape_of(question.link.left - question.link.right) else bound_side(question.link)
    try:
        verdict = engine(replace(closed, conditions=conditions, prove=question.prove and not is_proved, bound=side))
    except EmptyDomain:
        if not needs:
            raise
        verdict = Verdict(statement=question.statement, verdict="inconclusive")
    verdict = _with_own_constant(verdict, question.link, side)
    if is_proved and verdict.verdict == "held" and not verdict.undefined:
        verdict = replace(verdict, verdict="proved", notes=(identity_note(question),))
    return _where_needs_fail(question, closed, needs, verdict, engine)


def judged_in_closed_form(question: Question, case: Mapping[str, Value]) -> Case:
    """The judgement of one case, by the closed forms of its means where these hold there."""
    if has_means(question) and not question.is_scalar:
        closed, needs = in_closed_form(question)
        found = CaseJudge(replace(closed, conditions=closed.conditions + tuple(need.link for need in needs)))(case)
        if found.status != "excluded":
            return found
    return CaseJudge(question)(case)


def in_closed_form(question: Question) -> tuple[Question, list[Need]]:
    """The question with closed forms in place of means, and what those of its relation need.

    A condition that has no value is not met, so what its closed forms need becomes a condition.
    """
    question = question.with_means_as_parts()
    of_link, of_conditions = (Substitution(question.scope, question.conditions) for _ in range(2))
    conditions = [_substituted(condition, of_conditions) for condition in question.conditions]
    conditions = [*(need.link for need in of_conditions.needs), *conditions]
    closed = replace(question, link=_substituted(question.link, of_link), conditions=tuple(conditions))
    used = frozenset().union(*(mean.binds for mean in means_of(*closed.formulas)))
    laws = {name: law for name, law in question.scope.laws.items() if name in used}
    needs = [need for need in of_link.needs if all(need.link[:3] != condition[:3] for condition in conditions)]
    # A size that only a law had may live on in a closed form, such as I/d.
    sizes = {size for part in all_parts(*closed.formulas) for size in part.shape if isinstance(size, str)}
    return replace(closed, scope=replace(question.scope, laws=laws, formula_sizes=sizes)), needs


def _substituted(link: Link, substitution: Substitution) -> Link:
    return link._replace(left=substitution(link.left), right=substitution(link.right))


def _where_needs_fail(
    question: Question, closed: Question, needs: Sequence[Need], verdict: Verdict, engine: Engine
) -> Verdict:
    """A case in which a need fails has a mean that is infinite, or an integrand with no value."""
    for k, need in enumerate(needs):
        conditions = closed.conditions + tuple(earlier.link for earlier in needs[:k])
        wanted = question.prove and verdict.verdict == "proved"
        try:
            outcome = engine(
                replace(closed, link=need.link, conditions=conditions, prove=wanted, constant_depends_on=())
            )
        except EmptyDomain:
            if k:
                break
            raise
        if outcome.verdict == "refuted":
            verdict = _outside(question, need, outcome, verdict)
        elif wanted and outcome.verdict != "proved":
            note = f"not proved: the expectation exists only if {need.link.text}, which was not proved."
            verdict = replace(verdict, verdict="held", proved_sizes=None, notes=(*verdict.notes, note))
    return verdict


def _outside(question: Question, need: Need, outcome: Verdict, verdict: Verdict) -> Verdict:
    case, link = outcome.exact_case(), question.link
    if link.relation == AT_MOST_OF_ORDER:
        question = replace(question, link=link._replace(relation="<="))
    if {*question.scope.extents, *question.scope.arrays} <= case.keys():
        judgement, shown = CaseJudge(question)(case), in_floats(case, question.scope)
    else:  # it is too large to write out
        judgement, shown = Case("unresolved"), outcome.witness or {}
    if judgement.status == "undefined":
        word = "held" if verdict.verdict == "proved" else verdict.verdict
        return replace(verdict, verdict=word, proved_sizes=None, undefined=verdict.undefined + 1, undefined_at=shown)
    cause = f": it needs {need.link.text}" if free(need.link.left - need.link.right) else ""
    note = f"an expectation has no finite value{at_case(shown)}{cause}."
    verdict = replace(verdict, constant=None, stated_constant=None, proved_sizes=None)
    if judgement.status == "violated" and judgement.slack == -float("inf"):
        verdict = with_infinite_mean(verdict, link, judgement)
        if verdict.verdict != "refuted":
            verdict = replace(refuted(verdict, question, case, judgement), notes=())
    elif verdict.verdict != "refuted":
        verdict = replace(verdict, verdict="inconclusive")
    return replace(verdict, notes=(note, *verdict.notes))


def _with_own_constant(verdict: Verdict, stated: Link, side: str | None) -> Verdict:
    """The sharpest constant in terms of the bound as it was written: a closed form may bring a factor of its own."""
    if verdict.stated_constant is None or stated.relation == AT_MOST_OF_ORDER:
        return verdict
    if side is None:
        return replace(verdict, constant=None, stated_constant=None, _no_constant="")
    factor, rest = split_factor(getattr(stated, side))
    own, constant = constant_value(factor), verdict.constant
    if constant == verdict.stated_constant:
        constant = own
    elif constant is not None and own != verdict.stated_constant:
        constant *= own / verdict.stated_constant
        if abs(constant) < float("inf"):
            # The constants that serve lie towards the stated one if the statement holds, and beyond if it does not.
            outward = (1 if own > constant else -1) * (-1 if verdict.verdict == "refuted" else 1)
            constant = rounded_outward(Fraction(constant), outward)
    remark = constant_remark(factor, rest, getattr(stated, f"{side}_text"))
    return replace(verdict, constant=constant, stated_constant=own, _sharpest=remark)
