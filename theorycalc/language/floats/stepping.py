"""A quick way to run the recursions whose rules reach back a fixed number of steps.

All that does not depend on earlier terms is worked out for every step at once. The loop that is left runs on bare
floats, beside a twin whose inputs are moved by their errors; the distance between the two estimates the error.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import Expr
from theorycalc.language.floats.batch import Batch, Rows, stacked
from theorycalc.language.parts import Part, Recursion, free

Term = Callable[[int], Array]  # the value at a step, of the shape (2, cases, rows, columns) or one that broadcasts

_OPERATIONS: dict[str, Callable[..., Array]] = {
    "matmul": np.matmul,
    "transpose": lambda stack: stack.mT,
    "total": lambda stack: stack.sum(axis=(-2, -1), keepdims=True),
}
_TWIN = np.array([1, 1 + 4 * EPS]).reshape(2, 1, 1, 1)  # a step's own rounding
_SAFETY = 4  # the twin is one sample of the error, not a bound
_FADED = 1e-100  # after a term this small, a 0 is taken to have underflowed
_UNDERFLOW = 1e-307  # the error of such a 0


def lag(recall: Part, index: str) -> int | None:
    """How many steps back a term of the sequence lies; None if that varies."""
    line = affine_parts(recall.operands[0], index)
    return int(-line[1].value) if line and line[0] == tree.ONE and line[1].op == "number" else None


def _recalls(formula: Expr, part: Part) -> bool:
    return not free(formula).isdisjoint(part.binds - {part.bound})


@lru_cache(maxsize=256)
def can_step(part: Part) -> bool:
    def known(formula: Expr) -> bool:
        if not _recalls(formula, part):
            return True
        if isinstance(formula, Part) and formula.kind == "recall":
            return (back := lag(formula, part.bound)) is not None and back >= 0
        if isinstance(formula, Part):
            return formula.kind in _OPERATIONS and all(map(known, formula.operands))
        return all(map(known, formula.args))

    return all(map(known, part.operands[: part.scoped]))


def histories(batch: Batch, part: Part, rows: Rows, total: int) -> Noisy:
    """The wanted sequence's first terms for the cases at the rows, of the shape (steps, cases, rows, columns)."""
    assert isinstance(part.data, Recursion)
    members, wanted = part.data
    stepper = _Stepper(batch, part, rows, total)
    firsts, work = iter(part.operands[len(members) : -1]), []
    for member, rule in zip(members, part.operands, strict=False):
        history, begin = stepper.kept[member.name], member.first - stepper.start
        for step in range(begin, begin + member.given):
            history[step : min(step + 1, total)] = stepper.term(next(firsts))(0)
        work.append((history, begin + member.given, stepper.term(rule)))
    for step in range(total):
        for history, begin, term in work:
            if step >= begin:
                np.multiply(term(step), _TWIN, out=history[step])
    batch.reading.charge(total * stepper.operations // 8, stepper.kept[wanted].size * stepper.operations // 8)
    value, twin = stepper.kept[wanted][:total, 0], stepper.kept[wanted][:total, 1]
    # The twins underflow together, so their distance does not show what was lost.
    faded = np.logical_or.accumulate((value != 0) & (np.abs(value) < _FADED), axis=0)
    return Noisy(value, _SAFETY * np.abs(twin - value) + np.where(faded, _UNDERFLOW, 0))


class _Stepper:
    """Turns formulas into terms. A history has one more step than is run, which stands for those before the first."""

    def __init__(self, batch: Batch, part: Part, rows: Rows, total: int) -> None:
        assert isinstance(part.data, Recursion)
        self._batch, self._part, self._rows, self._total = batch, part, rows, total
        self.start, self.operations = min(member.first for member in part.data.members), 1
        self.kept = {
            member.name: np.full((total + 1, 2, len(rows), *batch.dimensions(Part("ones", shape=member.shape))), np.nan)
            for member in part.data.members
        }

    def term(self, formula: Expr) -> Term:
        if not _recalls(formula, self._part):
            return self._known(formula)
        if isinstance(formula, Part) and formula.kind == "recall":
            history, back = self.kept[str(formula.data)], lag(formula, self._part.bound) or 0
            return lambda step: history[max(step - back, -1)]
        function, operands = self._operation(formula)
        terms = list(map(self.term, operands))
        self.operations += len(terms)
        return lambda step: function(*[term(step) for term in terms])

    def _operation(self, formula: Expr) -> tuple[Callable[..., Array], list[Expr]]:
        if isinstance(formula, Part):
            return _OPERATIONS[formula.kind], list(formula.operands)
        operands = [arg for arg in formula.args if _recalls(arg, self._part)]
        if formula.op in ("add", "mul"):
            combine, function = (tree.add, np.add) if formula.op == "add" else (tree.mul, np.multiply)
            others = [arg for arg in formula.args if arg not in operands] or [operands.pop()]
            return function, [combine(*operands), combine(*others)]
        operands = [arg for arg in formula.args if arg.symbols]
        names = {arg: tree.symbol(f"[{k}]") for k, arg in enumerate(operands)}
        plain = tree.rebuilt(formula, tuple(names.get(arg, arg) for arg in formula.args))
        return Program(plain, list(names.values()), array_library()), list(names)

    def _known(self, formula: Expr) -> Term:
        names = free(formula) - set(self._batch.sizes)
        steps = self._total if self._part.bound in names else 1
        rows = self._rows if names - {self._part.bound} else self._rows[:1]
        index = stacked(np.repeat(self.start + np.arange(float(steps)), len(rows)))
        found = self._batch.inner(np.tile(rows, steps), {self._part.bound: index})(formula)
        pair = np.broadcast_to([found.value, found.value + found.error], (2, steps * len(rows), *found.value.shape[1:]))
        table = pair.reshape(2, steps, len(rows), *pair.shape[2:]).swapaxes(0, 1)
        only = table[0]
        return table.__getitem__ if steps > 1 else lambda _: only
