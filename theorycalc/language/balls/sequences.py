"""Finite sums, products and recursions at one exact case."""

import numpy as np
from flint import arb, fmpq

from theorycalc.formula import tree
from theorycalc.formula.tree import Expr
from theorycalc.language.balls import matrices
from theorycalc.language.balls.case import ExactCase, checked_index
from theorycalc.language.balls.numbers import Grid, grid, whole
from theorycalc.language.parts import Part, Recursion

_LONGEST_EXACT = 2000  # terms: in a longer run the index is a ball, which spares the search for exact values


def whole_end(case: ExactCase, end: Expr, side: int) -> int | None:
    """The first index (``side`` −1) or the last (+1) of a range; None if the precision does not tell."""
    index = whole(case.number(tree.call("floor", side * end)))
    return None if index is None else side * index


def _affords(case: ExactCase, terms: int) -> bool:
    if terms > case.judging.left:
        return False
    case.judging.left -= max(terms, 0)
    return True


def finite_sum(case: ExactCase, part: Part) -> Grid:
    """A sum or a product. The factors of a product of matrices stand from left to right by rising index."""
    first, last = whole_end(case, part.operands[1], -1), whole_end(case, part.operands[2], 1)
    return case.unresolved(part) if first is None or last is None else between(case, part, first, last)


def between(case: ExactCase, part: Part, first: int, last: int) -> Grid:
    """The sum or product of the part's body from one index to another."""
    if not _affords(case, last - first + 1):
        return case.unresolved(part)
    shape, number = case.dimensions(part), fmpq if last - first < _LONGEST_EXACT else arb
    result = np.full(shape, fmpq(0), dtype=object) if part.kind == "sum" else matrices.identity(shape[0])
    for index in range(first, last + 1):
        term = case.inner(part.bound, number(index))(part.operands[0])
        result = grid(result + term) if part.kind == "sum" else grid(result @ term)
    return result


def recursion(case: ExactCase, part: Part) -> Grid:
    assert isinstance(part.data, Recursion)
    members, wanted = part.data
    last = checked_index(case, part, part.operands[-1], next(m.first for m in members if m.name == wanted), None)
    start = min(member.first for member in members)
    if last is None or not _affords(case, (last - start) * len(members)):
        return case.unresolved(part)
    firsts = iter(part.operands[len(members) : -1])
    histories = {m.name: {m.first + k: case(next(firsts)) for k in range(m.given)} for m in members}
    # A case's values are arrays, so each history rides in one.
    carriers = {f"{name}[]": np.array([[history]], dtype=object) for name, history in histories.items()}
    frame = ExactCase(carriers, case.judging, case)
    for index in range(start, last + 1):
        now = frame.inner(part.bound, fmpq(index))
        for member, rule in zip(members, part.operands, strict=False):
            if index >= member.first + member.given:
                histories[member.name][index] = now(rule)
    return histories[wanted][last]


def recall(case: ExactCase, part: Part) -> Grid:
    name = f"{part.data}[]"
    history: dict[int, Grid] = case.home(frozenset([name])).values[name][0, 0]
    first = next(iter(history))
    index = checked_index(case, part, part.operands[0], first, first + len(history) - 1)
    return case.unresolved(part) if index is None else history[index]
