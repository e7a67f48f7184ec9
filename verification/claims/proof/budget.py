"""Enclosures and algebra for one proof, paid for from a budget of operations."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Generic, Protocol, TypeVar, cast

from flint import arb

from theorycalc.formula import tree
from theorycalc.formula.exact import identities
from theorycalc.formula.like_terms import collected_derivative
from theorycalc.formula.numbers.balls import INFINITY, ball_function, rational_ball
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import ZERO, Interval
from theorycalc.formula.tree import Expr
from verification.claims.proof.goals import Goal, Sign

Value = TypeVar("Value", arb, Interval)
Spans = Mapping[str, Interval] | Mapping[str | Expr, Interval]  # by a variable's name, or by a subformula
LONGEST = 30_000  # nodes of a formula written out in full, past which only its polynomials are worked with


class Exhausted(Exception):
    """The budget is spent."""


class _Program(Protocol[Value]):
    def __call__(self, *values: Value) -> Value: ...


class _Arithmetic(Generic[Value]):
    """The formulas compiled for one kind of number, with their inputs and sizes, and the price of an operation."""

    def __init__(self, compiler: Callable[[Expr, list[str | Expr]], _Program[Value]], price: float) -> None:
        self.compiler: Callable[[Expr, list[str | Expr]], _Program[Value]] = compiler
        self.price = price
        self.programs: dict[tuple[Expr, tuple[Expr, ...]], tuple[_Program[Value], list[str | Expr], int]] = {}


class MeteredEvaluator:
    """Use it within one ``working_precision``. Work is counted, not timed, so that every machine gets one verdict."""

    def __init__(self, operations: int) -> None:
        self._left = operations
        self._intervals = _Arithmetic[Interval](interval_function, 1)
        self._balls = _Arithmetic[arb](ball_function, 0.3)
        self._matches: dict[tuple[Expr, tuple[Sign, ...]], list[tuple[Expr, Interval]]] = {}
        self._paid: set[Hashable] = set()

    def spend(self, operations: int, once: Hashable = None) -> None:
        """Pay for some work; for work that is cached under the key ``once``, only the first time."""
        if once is None or once not in self._paid:
            self._paid.add(once)
            self._left -= operations
        if self._left < 0:
            raise Exhausted

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Let a block spend this fraction of what is left. If that runs out the block ends, and the proof goes on."""
        reserve = round(self._left * (1 - fraction))
        self._left -= reserve
        try:
            with suppress(Exhausted):
                yield
        finally:
            self._left += reserve

    def _run(
        self, arithmetic: _Arithmetic[Value], expr: Expr, values: Mapping[str, Value] | Mapping[str | Expr, Value]
    ) -> Value:
        supplied: tuple[Expr, ...] = tuple(key for key in values if isinstance(key, Expr))
        key = (expr, supplied)
        if key not in arithmetic.programs:
            inputs: list[str | Expr] = [*sorted(expr.symbols), *supplied]
            size = sum(len(node.args) for node in tree.nodes(expr)) + 2
            arithmetic.programs[key] = arithmetic.compiler(expr, inputs), inputs, size
            self.spend(2 * size)
        program, inputs, size = arithmetic.programs[key]
        self.spend(round(arithmetic.price * size))
        given = cast("Mapping[str | Expr, Value]", values)  # a mapping by names has no subformula among its inputs
        return program(*(given[name] for name in inputs))

    def over(self, expr: Expr, spans: Spans) -> Interval:
        """The values on a whole box; undefined unless the formula is surely defined all over it."""
        return self._run(self._intervals, expr, spans)

    def at(self, expr: Expr, point: Mapping[str, arb]) -> arb:
        """The ball around the value at one point."""
        return self._run(self._balls, expr, point)

    def within(self, expr: Expr, goal: Goal, spans: Spans) -> Interval:
        """The values where the goal's conditions hold, for a formula that is known to be defined there."""
        known: dict[str | Expr, Interval] = dict(spans.items())
        for node, half_line in self._bounded_parts(expr, goal.conditions):
            known[node] = self.over(node, known).meet(half_line)
        return self.over(expr, known)

    def _bounded_parts(self, expr: Expr, conditions: tuple[Sign, ...]) -> list[tuple[Expr, Interval]]:
        """The subformulas whose sign a condition states."""
        if (expr, conditions) not in self._matches:
            self._matches[expr, conditions] = [
                (node, Interval(ZERO, INFINITY, strict, True) * sign)
                for node in (tree.nodes(expr) if conditions else ())
                for gap, strict in conditions
                for sign in (1, -1)
                if node.symbols == gap.symbols and node.op != "number" and self._equal(node, sign * gap)
            ]
        return self._matches[expr, conditions]

    def _equal(self, a: Expr, b: Expr) -> bool:
        probe = {name: arb(k + 2).log() / 2 for k, name in enumerate(sorted(a.symbols))}
        return a == b or (self.at(a, probe).overlaps(self.at(b, probe)) and self.vanishes(a - b))

    def vanishes(self, expr: Expr, positive: frozenset[str] = frozenset()) -> bool:
        positive &= expr.symbols
        self.spend(100 + 5 * min(expr.size, LONGEST), once=("vanishes", expr, positive))
        return expr.size < LONGEST and identities.vanishes(expr, positive)

    def factored(self, expr: Expr, positive: frozenset[str]) -> tuple[tuple[Expr, int], ...] | None:
        positive &= expr.symbols
        self.spend(100 + 5 * min(expr.size, LONGEST), once=("factored", expr, positive))
        return identities.factored(expr, positive) if expr.size < LONGEST else None

    def derivative(self, expr: Expr, variable: str, order: int) -> Expr | None:
        result = collected_derivative(expr, variable, order) if expr.size < LONGEST else None
        self.spend(min(result.size, LONGEST) if result else 1, once=(expr, variable, order))
        return result


def spans_of(goal: Goal) -> dict[str, Interval]:
    return {name: goal.box[name].interval() for name in goal.variables}


def pivots_of(goal: Goal) -> dict[str, arb]:
    return {name: rational_ball(goal.box[name].pivot()) for name in goal.variables}
