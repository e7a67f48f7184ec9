"""The rigorous judgement of a relation with arrays or binders at one exact case."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq

from theorycalc.core.errors import InputError, quoted
from theorycalc.core.precision import raise_precision
from theorycalc.formula import tree
from theorycalc.formula.exact.identities import vanishes
from theorycalc.formula.exact.ratios import as_fraction
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import Expr
from theorycalc.language import shapes
from theorycalc.language.balls.case import ExactCase
from theorycalc.language.balls.evaluate import MAX_TERMS, Value, exact_case
from theorycalc.language.balls.numbers import Grid, Real, entries, whole
from theorycalc.language.declarations import Scope
from theorycalc.language.laws import means_as_parts
from theorycalc.language.logic import SEMIDEFINITE, STRICT, Link
from theorycalc.language.membership import range_links
from theorycalc.language.parts import BINDERS, Part, all_parts, free, infinite_side, is_scalar, leaves_of, shape_of
from theorycalc.language.writing import domain_texts
from verification.claims.exact_cases import numbers_of
from verification.claims.judge.cases import Judge, compare
from verification.claims.means.rules import JudgedMeans, NoFiniteMean, without_finite_mean
from verification.claims.question import Question
from verification.claims.search.problem import Case, slack_of
from verification.claims.structured.membership import set_fault

_BITS = (128, 512, 4096)
_COSTLY_BITS = (80, 200)  # for integrals, series and extremes, whose work grows quickly with the precision
_MOST_TERM_BITS = 5_000_000  # terms of sums times bits: past it, a tie is not worth another rung
_WORK_PER_VARIABLE, _COSTLY_WORK = 8, 2000
_SHARP = 1e-13  # the relative error of a slack whose printed digits are all right
_LEAST_GAIN = 2.0**-20  # a rung that shrinks the error by less has met a limit other than the precision


class _Rung(NamedTuple):
    """The judgement at one precision. ``fault`` says why a case is excluded; ``final`` that more bits are no use."""

    case: Case
    fault: str = ""
    final: bool = True


class CaseJudge:
    """Judges the question's relation at exact cases. One that is not proved to lie in the domain is ``excluded``."""

    def __init__(self, question: Question) -> None:
        self._question, self._scope, self._link = question, question.scope, _comparable(question.link)
        self._demands = [
            *_ranges(question.scope),
            *((_comparable(link), f"the condition {quoted(link.text)}") for link in question.conditions),
        ]
        self.costly = any(map(_is_costly, all_parts(*question.with_means_as_parts().formulas)))
        self.work = 0  # of all the judgements so far, in units of about one term of a sum
        self.terms = 0  # the part of it that went into sums, recursions and integrals

    def __call__(self, case: Mapping[str, Value], *, thorough: bool = True) -> Case:
        """For arrays, the numbers are those of the worst entry. Without ``thorough`` it settles for a tie sooner."""
        return self._judged(case, self._link, thorough).case

    def briefly(self, case: Mapping[str, Value], terms: int) -> Case:
        """A judgement that is not thorough, and is ``unresolved`` if it needs more terms of sums than these."""
        return self._judged(case, self._link, thorough=False, terms=min(terms, MAX_TERMS)).case

    def fault(self, case: Mapping[str, Value]) -> str | None:
        """Why the case is not shown to lie in the domain; None if it is."""
        return self._judged(case, Link(tree.ZERO, "==", tree.ZERO), thorough=True).fault or None

    def _judged(self, values: Mapping[str, Value], link: Link, thorough: bool, terms: int = MAX_TERMS) -> _Rung:
        """Where samples leave the case open, a thorough judgement looks again with more."""
        means = JudgedMeans(self._question)
        rung = self._looked(values, link, thorough, means, terms)
        while thorough and rung.case.status not in ("holds", "violated", "undefined") and means.look_again():
            rung = self._looked(values, link, thorough, means, terms)
        return rung._replace(case=rung.case._replace(basis=rung.case.basis or means.sentence()))

    def _looked(self, values: Mapping[str, Value], link: Link, thorough: bool, means: JudgedMeans, terms: int) -> _Rung:
        errors = [math.inf]

        def attempt(bits: int) -> _Rung:
            case = exact_case(values, terms, rules={"mean": means})
            self.work += _COSTLY_WORK if self.costly else sum(map(_array_work, case.values.values()))
            if excluded := self._exclusion(case, values, thorough):
                return excluded
            if is_scalar(link.left, link.right):
                return _Rung(_scalar_judgement(link, values, thorough))
            found = _judgement(link, case, values, algebra=thorough and link.relation in (*STRICT, "!="))
            used = terms - case.judging.left
            self.work, self.terms = self.work + used, self.terms + used
            if means.basis or found.basis:
                return _Rung(means.loosely(found))
            if found.status in ("holds", "violated"):
                stalled = found.error > _LEAST_GAIN * errors[-1]
                final = self.costly or stalled or not thorough or found.error <= _SHARP * abs(found.slack)
            elif found.status == "tie":
                long = used * bits > _MOST_TERM_BITS
                final = long or not thorough or found.error > _LEAST_GAIN * errors[-1]
            else:
                final = found.status == "undefined"
            errors.append(found.error)
            return _Rung(found, final=final)

        ladder = _COSTLY_BITS if self.costly else _BITS
        rungs = ladder if thorough else ladder[:-1]
        return raise_precision(attempt, rungs, until=lambda found: found.final or bool(means.basis))

    def _exclusion(self, case: ExactCase, values: Mapping[str, Value], thorough: bool) -> _Rung | None:
        if fault := self._form_fault(case, values):
            return _Rung(Case("excluded"), fault)
        undecided, out_of_range = None, None
        for link, wording in self._demands:
            try:
                if is_scalar(link.left, link.right):
                    status = _scalar_judgement(link, values, thorough).status
                else:
                    status = _judgement(link, case, values, algebra=thorough).status
            except InputError as error:  # a later condition may be what keeps an index in its range
                out_of_range = out_of_range or error
                continue
            if status in ("violated", "undefined"):
                return _Rung(Case("excluded"), f"{wording} is not met")
            if status != "holds":
                undecided = _Rung(Case("excluded"), f"{wording} could not be confirmed", final=False)
        if out_of_range and not undecided:
            raise out_of_range
        return undecided

    def _form_fault(self, case: ExactCase, values: Mapping[str, Value]) -> str | None:
        """What is wrong with a whole number, a shape or a named set."""
        for name, extent in self._scope.extents.items():
            if isinstance(value := values[name], Sequence):
                return f"{name} must be a number"
            number = tree.number(value)
            if extent.integer and not (number.op == "number" and number.value.denominator == 1):
                return f"{name} must be a whole number"
        for name, members in self._scope.arrays.items():
            rows, array, shape = values[name], case.values[name], case.dimensions(Part("ones", shape=members.shape))
            if not isinstance(rows, Sequence) or array.shape != shape:
                return f"{name} must be {shapes.described(shape)}"
            if members.entries.integer and any(whole(item) is None for item in entries(array)):
                return f"the entries of {name} must be whole numbers"
            if members.kind not in ("box", "corners") and (fault := set_fault(members.kind, rows, array)):
                return f"{name} is not in {members.kind}({members.shape[0]}): {fault}"
        return None


def _is_costly(part: Part) -> bool:
    if part.kind in ("sum", "product"):
        return any(map(infinite_side, part.operands[1:]))
    return part.kind in (*BINDERS, "mean")


def _comparable(link: Link) -> Link:
    """The relation as one between numbers, or entry by entry. Only the scalar judge knows of E[...]."""
    if is_scalar(link.left, link.right):
        return link
    link = link.between_numbers() if link.relation == SEMIDEFINITE else link
    return link._replace(left=means_as_parts(link.left), right=means_as_parts(link.right))


def _array_work(array: Grid) -> int:
    """A few operations on each entry, and some cubic ones in compiled code."""
    return _WORK_PER_VARIABLE + int(array.size * (1 + min(array.shape) // 4))


def _ranges(scope: Scope) -> list[tuple[Link, str]]:
    """All the ranges as relations, each with its wording. Those with constant ends come first."""
    links = [(name, link) for name in (*scope.extents, *scope.arrays) for link in range_links(name, scope)]
    texts = domain_texts(scope)
    links.sort(key=lambda pair: len(free(pair[1].right)))
    return [(_comparable(link), f'the range "{name} in {texts[name]}"') for name, link in links]


@lru_cache(maxsize=256)
def _scalar_judge(link: Link) -> Judge:
    return Judge(link, sorted(link.left.symbols | link.right.symbols))


def _scalar_judgement(link: Link, values: Mapping[str, Value], thorough: bool) -> Case:
    return _scalar_judge(link)(numbers_of(values), thorough=thorough, settle_ties=True)


def _judgement(link: Link, case: ExactCase, values: Mapping[str, Value], *, algebra: bool) -> Case:
    """The relation at the precision in force. With ``algebra``, a tie is tested for exact equality."""
    try:
        left, right = np.broadcast_arrays(case(link.left), case(link.right))
    except Undefined:
        return Case("undefined")
    except NoFiniteMean as error:
        return without_finite_mean(link, case, error)
    pairs = list(zip(entries(left), entries(right), strict=True))
    # Of the entries that are exact, only the worst needs a closer look.
    exact = [k for k, (a, b) in enumerate(pairs) if isinstance(a, fmpq) and isinstance(b, fmpq)]
    kept = set(range(len(pairs))).difference(exact)
    worst = max if link.relation == "!=" else min
    kept.update([worst(exact, key=lambda k: slack_of(link.relation, *pairs[k]))] if exact else [])
    judged = []
    for k in sorted(kept):
        found = _compared(link.relation, *pairs[k], equal=link.left == link.right)
        if found.status == "tie" and algebra and _is_equality(link, case, values, divmod(k, left.shape[1])):
            found = _compared(link.relation, *pairs[k], equal=True)
        judged.append(found)
    order = ("violated", "unresolved", "tie", "holds")
    return worst(judged, key=lambda found: (order.index(found.status), _rank(found)))


def _rank(found: Case) -> float:
    """Among entries of one status, the least is the worst."""
    return -found.error if found.status == "unresolved" else found.slack


def _compared(relation: str, left: Real, right: Real, *, equal: bool) -> Case:
    """A case that is ``unresolved`` only because the balls are wide keeps its sides and their error."""
    found = compare(relation, arb(left), arb(right), arb(0) if equal else arb(left - right))
    if found.status == "unresolved" and (difference := arb(left - right)).is_finite():
        return found._replace(left=float(arb(left)), right=float(arb(right)), error=float(difference.rad()))
    return found


def _is_equality(link: Link, case: ExactCase, values: Mapping[str, Value], place: tuple[int, int]) -> bool:
    """Whether the sides are functions of exact numbers which algebra shows to be equal, such as √2·√8 and 4."""
    known: dict[str, Expr] = {}
    for leaf in (*leaves_of(link.left), *leaves_of(link.right)):
        i, j = place if shape_of(leaf) else (0, 0)
        given = values.get(str(leaf.data) if isinstance(leaf, Part) and leaf.kind == "variable" else leaf.name)
        if given is not None:
            known[leaf.name] = tree.number(given[i][j] if isinstance(given, Sequence) else given)
        elif isinstance(value := case(leaf)[i, j], fmpq):
            known[leaf.name] = tree.number(as_fraction(value))
    try:
        difference = folded(link.left, known) - folded(link.right, known)
    except (Undefined, InputError):
        return False
    return difference == tree.ZERO or (not difference.symbols and vanishes(difference))
