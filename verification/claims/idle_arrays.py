"""Arrays of the domain that a relation does not mention, as w is gone from the closed form of E[dot(w, x)²]."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from theorycalc.formula import tree
from verification.claims.drawing.cases import CaseBuilder
from verification.claims.exact_cases import case_lines, in_floats, numbers_of
from verification.claims.question import Question
from verification.claims.search.problem import random_stream
from verification.claims.verdict import Verdict

_MOST_ENTRIES = 10_000  # of an array that is worth writing out
_ATTEMPTS = 8  # at drawing the arrays; the first makes the simplest choices


def with_idle_arrays(verdict: Verdict, question: Question) -> Verdict:
    """A verdict on numbers, with a member of its set for each array in the witness. Any member will do."""
    scope, numbers = question.scope, numbers_of(verdict.exact_case())
    if verdict.witness is None or not scope.arrays or not scope.extents.keys() <= numbers.keys():
        return verdict
    shapes = ([verdict.witness.get(str(size), size) for size in members.shape] for members in scope.arrays.values())
    if max(map(math.prod, shapes)) > _MOST_ENTRIES:
        return verdict
    given = {name: np.full((1, 1), _plain(value), dtype=object) for name, value in numbers.items()}
    build, rng = CaseBuilder(scope, (), varied=False), random_stream(question.seed)
    choices = [lambda _: 0, *[lambda count: int(rng.integers(count))] * (_ATTEMPTS - 1)]
    if (built := next(filter(None, (build(choose, given=given) for choose in choices)), None)) is None:
        return verdict
    case = {name: built[name] for name in (*scope.extents, *scope.arrays)}
    witness = in_floats(case, scope) | verdict.witness
    return replace(verdict, witness=witness, _case=case, _witness_lines=case_lines(case, scope))


def _plain(value: tree.Expr) -> object:
    return value.value if value.op == "number" else value
