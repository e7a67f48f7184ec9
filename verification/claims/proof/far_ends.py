"""The sign of a formula in one variable up to an end that no box reaches: infinity, or a point where it has no value.

A function that rises from a limit of at least 0 is positive, and so is one that falls to such a limit. The derivative's
sign is found in the same way, and algebra between the steps makes it simpler than the function.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from theorycalc.core.caching import cached_property
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.expansions import Expansion
from theorycalc.formula.asymptotics.leading import expand
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.grammar import template
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import rational_ball
from theorycalc.formula.numbers.rationals import folded
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr
from verification.claims.proof.budget import MeteredEvaluator
from verification.claims.proof.goals import Edge

_MOST_DERIVATIVES = 4
_LONGEST = 600  # nodes
_MOST_DIVISORS = 6
_PRICE_OF_A_LIMIT = 30  # operations for each node
_STAND_IN = tree.symbol("[function]")


class SignsBetweenEnds:
    """Strict signs on the inside of an edge, whose numbers are all taken as real. A sign of 0 means "not shown"."""

    def __init__(self, meter: MeteredEvaluator, name: str, edge: Edge) -> None:
        self._meter, self._name, self._x = meter, name, tree.symbol(name)
        self._edge = Edge(edge.low, edge.high, open_low=True, open_high=True)
        self._spans = {name: self._edge.interval()}
        self._positive = frozenset([name] if edge.low >= 0 else [])
        self._signs: dict[tuple[Expr, int], int] = {}

    def is_positive(self, f: Expr) -> bool:
        return next(filter(None, (self._sign(f, depth) for depth in range(_MOST_DERIVATIVES + 1))), 0) > 0

    def _sign(self, f: Expr, depth: int) -> int:
        """By at most ``depth`` derivatives."""
        if (f, depth) not in self._signs:
            self._signs[f, depth] = 0
            self._signs[f, depth] = (depth and self._sign(f, depth - 1)) or self._found(f, depth)
        return self._signs[f, depth]

    def _found(self, f: Expr, depth: int) -> int:
        if not self._is_smooth(f) or self._changes_sign(f):
            return 0
        if depth == 0:
            return self._by_bounds(f) or self._by_largest_term(f) or self._by_factors(f, 0)
        return (
            self._by_slope(f, depth)
            or self._by_factors(f, depth)
            or next(filter(None, (self._by_slope(form, depth) for form in self._of_the_same_sign(f))), 0)
        )

    def _is_smooth(self, f: Expr) -> bool:
        if f.size > _LONGEST or any(node.symbols and singularities.has_kinks(node.op) for node in tree.nodes(f)):
            return False
        return self._meter.over(f, self._spans).defined

    @cached_property
    def _samples(self) -> list[Fraction]:
        lower, upper = self._edge.halves()
        return [lower.halves()[0].pivot(), self._edge.pivot(), upper.halves()[1].pivot()]

    def _changes_sign(self, f: Expr) -> bool:
        values = [self._meter.at(f, {self._name: rational_ball(x)}) for x in self._samples]
        return any(value > 0 for value in values) and any(value < 0 for value in values)

    def _by_bounds(self, f: Expr) -> int:
        span = self._meter.over(f, self._spans)
        return 0 if not span.nonzero else 1 if span.above() else -1

    def _by_largest_term(self, f: Expr) -> int:
        """Divided by its largest term a sum has bounded terms, where intervals would subtract ∞ from ∞."""
        terms = tree.terms(collected(f, expand=True))
        for term in terms[:_MOST_DIVISORS]:
            side = self._by_bounds(term)
            if side and (sign := self._by_bounds(collected(tree.add(*(other / term for other in terms))))):
                return side * sign
        return 0

    def _by_factors(self, f: Expr, depth: int) -> int:
        factors = self._meter.factored(f, self._positive)
        if factors is None or any(factor == f for factor, _ in factors):
            return 0
        sign = 1
        for factor, power in factors:
            sign *= self._sign(factor, depth) ** (2 - power % 2)
            if not sign:
                break
        return sign

    def _of_the_same_sign(self, f: Expr) -> Iterator[Expr]:
        """Formulas with f's sign, whose derivatives lose a logarithm, a normal tail or an exponential."""
        for node in tree.nodes(f):
            if _leaves_its_slope(node.op) and node.symbols:
                parts = affine_parts(tree.replaced(f, node, _STAND_IN), _STAND_IN.name)
                if parts and parts[0].symbols and (side := self._sign(parts[0], 0)):
                    yield side * collected(node + tree.add(*(term / parts[0] for term in tree.terms(parts[1]))))
        signed = [(self._by_bounds(term), term) for term in tree.terms(f)]
        if {side for side, _ in signed} == {1, -1}:
            gain, loss = (collected(tree.add(*(s * term for s, term in signed if s == side))) for side in (1, -1))
            yield self._log(gain) - self._log(loss)

    def _log(self, f: Expr) -> Expr:
        """The logarithm of a positive formula, as a sum if it is a product."""
        if f.op == "exp":
            return f.args[0]
        if f.op == "pow" and self._by_bounds(f.args[0]) > 0:
            return f.args[1] * self._log(f.args[0])
        if f.op == "mul" and all(self._by_bounds(factor) > 0 for factor in f.args):
            return tree.add(*map(self._log, f.args))
        return tree.call("log", f)

    def _by_slope(self, f: Expr, depth: int) -> int:
        slope = self._meter.derivative(f, self._name, 1) if self._is_smooth(f) else None
        rise = 0 if slope is None else self._sign(slope, depth - 1)
        if rise and self._ends_at_least_zero(rise * f, self._edge.low, 1):
            return rise
        return -rise if rise and self._ends_at_least_zero(-rise * f, self._edge.high, -1) else 0

    def _ends_at_least_zero(self, f: Expr, end: Fraction | float, inward: int) -> bool:
        """Whether the limit of a monotone formula at an end is at least 0."""
        if isinstance(end, Fraction) and not lacks_value(self._meter, f, self._name, self._edge, inward):
            value = self._meter.at(f, {self._name: rational_ball(end)})
            return value >= 0 or (not value < 0 and self._meter.vanishes(folded(f, {self._name: tree.number(end)})))
        path = end + inward / self._x if isinstance(end, Fraction) else -inward * self._x
        self._meter.spend(_PRICE_OF_A_LIMIT * f.size, once=("limit", f, path))
        far = expand(tree.substitute(f, {self._name: path}), self._name, until=_has_limit)
        return far is not None and (_tends_to_zero(far) or far.sign == 1)


def lacks_value(meter: MeteredEvaluator, f: Expr, name: str, edge: Edge, inward: int) -> bool:
    """Whether f may have no value at the edge's lower end (``inward`` = 1) or its upper end (−1), or just inside."""
    if (edge.low if inward > 0 else -edge.high) == -math.inf:
        return True
    closed = Edge(edge.low, edge.high, open_low=inward < 0, open_high=inward > 0)
    return not meter.over(f, {name: closed.interval()}).defined


def _tends_to_zero(far: Expansion) -> bool:
    return far.size is None or far.size.direction < 0


def _has_limit(far: Expansion) -> bool:
    return _tends_to_zero(far) or bool(far.sign)


def _leaves_its_slope(op: str) -> bool:
    """Whether a function is gone from its derivative for good, as a logarithm is and a sine is not."""
    facts = primitive(op)
    if facts is None or facts.kinks or facts.wave or facts.explosive:
        return False
    return all(node.op != op for node in tree.nodes(template(facts.derivative)))
