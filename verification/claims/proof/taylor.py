"""Taylor forms: how a goal is proved on a box where plain interval bounds are too wide, or its sides touch."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.numbers.intervals import UNDEFINED, Interval
from theorycalc.formula.numbers.rationals import folded
from theorycalc.formula.tree import Expr
from verification.claims.proof.budget import MeteredEvaluator, pivots_of, spans_of
from verification.claims.proof.goals import Edge, Goal, exact_end
from verification.claims.search.simple_constants import closed_forms

HIGHEST_ORDER = 16
_CENTRED_ORDER = 8


class Anchor(NamedTuple):
    """A place to expand about, as a formula in the other variables.

    ``sides`` are the signs that the variable's offset from it can have; if ``apart``, the offset is never 0.
    """

    place: Expr
    sides: tuple[int, ...]
    apart: bool = False


class TaylorForms:
    """The forms of one goal, whose formula f has no kink. ``prove(goal, boxes)`` attempts a subsidiary goal."""

    def __init__(self, goal: Goal, meter: MeteredEvaluator, prove: Callable[[Goal, int], bool]) -> None:
        self._goal, self._meter, self._prove = goal, meter, prove
        self._f, self._strict = goal.claim
        self._names = [name for name in goal.box if name in self._f.symbols]
        self._spans, self._sample = spans_of(goal), pivots_of(goal)
        self.spread: dict[str, float] = {}  # how much of the bound's width each variable causes

    def succeed(self) -> bool:
        if self._centred():
            return True
        return any(
            all(self._expansion(name, anchor, side) for side in anchor.sides)
            for anchors in (self._ends, self._inner)
            for name in self._names
            for anchor in anchors(name)
        )

    def _bound(self, name: str, order: int, spans: dict[str, Interval]) -> Interval:
        derivative = self._meter.derivative(self._f, name, order)
        return self._meter.over(derivative, spans) if derivative else UNDEFINED

    def _centred(self) -> bool:
        """The expansion about the box's middle: of the first order, or in one variable of ever higher ones."""
        edges, first = {name: self._goal.box[name] for name in self._names}, self._names[0]
        if not all(edge.bounded for edge in edges.values()) or not self._bound(first, 0, self._spans).defined:
            return False
        middle = {name: Interval.of(Fraction(edge.low + edge.high) / 2) for name, edge in edges.items()}
        offsets = {name: self._spans[name] - middle[name] for name in edges}
        terms = {name: self._bound(name, 1, self._spans) * offsets[name] for name in edges}
        self.spread = {name: -term.floats()[0] for name, term in terms.items()}
        total, remainder = self._bound(first, 0, middle), sum(terms.values(), Interval.of(0))
        for order in range(1, _CENTRED_ORDER + 1):
            if (total + remainder).above(strictly=self._strict):
                return True
            if len(edges) > 1 or not (remainder.defined and total.above()) or order == _CENTRED_ORDER:
                break
            weights = [offsets[first] ** k * Fraction(1, math.factorial(k)) for k in (order, order + 1)]
            total += self._bound(first, order, middle) * weights[0]
            remainder = self._bound(first, order + 1, self._spans) * weights[1]
        return False

    def _ends(self, name: str) -> Iterator[Anchor]:
        """The boundaries of the conditions that are affine in the variable, and the box's ends."""
        for gap, strict in self._goal.conditions:
            if name in gap.symbols and (parts := affine_parts(gap, name)):
                slope = self._meter.over(parts[0], self._spans)
                if slope.nonzero:
                    yield Anchor(-parts[1] / parts[0], (1 if slope.above() else -1,), strict)
        edge = self._goal.box[name]
        for end, side, is_open in ((edge.low, 1, edge.open_low), (edge.high, -1, edge.open_high)):
            if isinstance(end, Fraction):
                yield Anchor(tree.number(end), (side,), is_open)

    def _inner(self, name: str) -> Iterator[Anchor]:
        """Places where f is stationary, among the diagonals and the closed forms in the box; then the pivot."""
        edge, slope = self._goal.box[name], self._meter.derivative(self._f, name, 1)
        places = [sign * tree.symbol(other) for other in self._names if other != name for sign in (1, -1)]
        places += [tree.number(n) for n in (1, -1) if edge.low < n < edge.high]
        places += closed_forms(float(edge.low), float(edge.high)) if edge.bounded and edge.cuts > 1 else []
        for place in places if slope else ():
            value = self._meter.at(slope, {**self._sample, name: self._meter.at(place, self._sample)})  # type: ignore[arg-type]
            if value.contains(0) and value.rad() < 1e-40:
                yield Anchor(place, (1, -1))
        yield Anchor(tree.number(edge.pivot()), (1, -1))

    def _expansion(self, name: str, anchor: Anchor, side: int) -> bool:
        """Show that each term of f's expansion in one variable, and its remainder, is at least 0 on one side.

        With t the offset from the anchor a, f = Σ f⁽ᵏ⁾(a)·tᵏ/k! + f⁽ⁿ⁾(ξ)·tⁿ/n!, where the sum is over k < n and ξ lies
        strictly between. The coefficients f⁽ᵏ⁾(a) are goals in the other variables. With n = 1 this is monotonicity.
        """
        meter, place = self._meter, self._meter.over(anchor.place, self._spans)
        if not place.defined:
            return False
        own = self._spans[name]
        path = Interval(place.low, own.high, place.open_low, own.open_high)
        path = (path if side > 0 else Interval(own.low, place.high, own.open_low, place.open_high)).hull(place)
        closed = {**self._spans, name: path}
        inside = {**self._spans, name: path.with_ends(open_low=True, open_high=True) if path.low < path.high else path}
        foot = {**self._sample, name: meter.at(anchor.place, self._sample)}
        terms: list[Expr] = []
        touches = False
        for order in range(HIGHEST_ORDER):
            derivative, following = (meter.derivative(self._f, name, k) for k in (order, order + 1))
            if derivative is None or following is None:
                return False
            value = meter.at(derivative, foot) * side**order
            touches |= order == 0 and value.contains(0)
            if not value.is_finite() or (value < 0 and order != 1) or not meter.over(derivative, closed).defined:
                return False
            terms.append(derivative * side**order)
            remainder = meter.over(following, inside) * side ** (order + 1)
            if not value < 0 and (
                remainder.above() or (touches and self._is_signed(name, following, side, order, inside))
            ):
                apart = anchor.apart and remainder.above(strictly=True)
                # A strict claim that touches at an excluded anchor needs a remainder that is strictly signed.
                if apart or not (self._strict and anchor.apart and touches):
                    return self._coefficients(name, anchor, terms, self._strict and not apart)
            if order == 1 and remainder.low > 0 and self._completes_square(name, anchor, terms, remainder):
                return True
            if order and not value.contains(0):
                return False
        return False

    def _is_signed(self, name: str, following: Expr, side: int, order: int, spans: dict[str, Interval]) -> bool:
        """Whether a remainder that intervals cannot sign has its sign by a short proof of its own."""
        if order > 1 or not self._meter.over(following, spans).defined:
            return False
        edge = Edge(
            exact_end(spans[name].low), exact_end(spans[name].high), spans[name].open_low, spans[name].open_high
        )
        goal = self._goal.without(name).within(name, edge).about(following * side ** (order + 1))
        if len(self._names) == 1:
            return order == 0 and self._meter.vanishes(following, goal.positive)
        return self._prove(goal, 12 if following.symbols < self._f.symbols else 1)

    def _coefficients(self, name: str, anchor: Anchor, terms: list[Expr], strict: bool) -> bool:
        rest = self._goal.without(name)
        return all(
            self._prove(rest.about(folded(term, {name: anchor.place}), strict=strict and k == 0), 100)
            for k, term in enumerate(terms)
        )

    def _completes_square(self, name: str, anchor: Anchor, terms: list[Expr], curvature: Interval) -> bool:
        """If f″ ≥ m > 0, then f ≥ f(a) − f′(a)²/(2m): a goal with one variable less."""
        least = Fraction(exact_end(curvature.low))
        return self._coefficients(name, anchor, [2 * least * terms[0] - terms[1] ** 2], self._strict)
