"""Proofs for the cases of ``or`` and ``implies`` in which the search found nothing to try."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from theorycalc.core.errors import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula.tree import Expr
from theorycalc.language.declarations import Scope
from theorycalc.language.logic import AT_MOST_OF_ORDER, SEMIDEFINITE, Link
from theorycalc.language.parts import is_scalar
from verification.claims.domain import Domain
from verification.claims.judge.cases import means_in
from verification.claims.proof.attempt import BITS, OPERATIONS, box_around, prove_links
from verification.claims.proof.budget import MeteredEvaluator
from verification.claims.question import Question

_SHARE = 0.25  # of a whole proof's work


def is_proved_empty(question: Question) -> bool:
    """Whether the conditions are proved to contradict each other on the ranges."""
    denials = [link.negated() for link in question.conditions if _is_plain(link)]
    return _one_holds(question, denials, given=(), defined=())


def is_one_proved(question: Question, alternatives: Sequence[Link]) -> bool:
    """Whether, under the conditions, all the alternatives are proved to be defined and one of them to hold."""
    sides = [side for link in alternatives for side in (link.left, link.right)]
    given = filter(_is_plain, question.conditions)
    return all(map(_is_plain, alternatives)) and _one_holds(question, alternatives, given, sides)


def _is_plain(link: Link) -> bool:
    numbers = link.relation not in (SEMIDEFINITE, AT_MOST_OF_ORDER) and is_scalar(link.left, link.right)
    return numbers and not means_in(link.left, link.right)


def _one_holds(question: Question, links: Sequence[Link], given: Iterable[Link], defined: Sequence[Expr]) -> bool:
    """Each link in turn is attempted where the others fail."""
    extents = question.scope.extents
    if not is_scalar(*(end for each in extents.values() for end in (each.low, each.high) if end is not None)):
        return False
    work = round(OPERATIONS * question.effort * _SHARE / (len(links) + 1))
    with working_precision(BITS):
        try:
            box, limits = box_around(Domain(Scope(extents)))
        except InputError:
            return False
        limits += given
        if prove_links(MeteredEvaluator(work), box, limits, [], defined)[0].left_open:
            return False
        for k in reversed(range(len(links))):
            others = [link.negated() for link in (*links[:k], *links[k + 1 :])]
            if not prove_links(MeteredEvaluator(work), box, limits + others, [links[k]])[0].left_open:
                return True
    return False
