"""What there is to prove: that a formula is not negative on a box, under some conditions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from flint import arb

from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.numbers.balls import INFINITY
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import Expr
from verification.claims.search.simple_constants import simplest_between

End = Fraction | float  # a float is an infinity


class Edge(NamedTuple):
    """One variable's range in a box. ``cuts`` counts how often it has been halved."""

    low: End
    high: End
    open_low: bool = False
    open_high: bool = False
    integer: bool = False
    cuts: int = 0

    @property
    def empty(self) -> bool:
        return self.low > self.high or (self.low == self.high and (self.open_low or self.open_high))

    @property
    def bounded(self) -> bool:
        return isinstance(self.low, Fraction) and isinstance(self.high, Fraction)

    def interval(self) -> Interval:
        low = Interval.of(self.low).low if isinstance(self.low, Fraction) else -INFINITY
        high = Interval.of(self.high).high if isinstance(self.high, Fraction) else INFINITY
        return Interval(low, high, self.open_low, self.open_high)

    def cut(self, at: Fraction, side: int, *, strictly: bool = False) -> Edge:
        """The part on the given side of a point: above it for +1, below it for -1."""
        if side < 0:
            return self._mirrored().cut(-at, 1, strictly=strictly)._mirrored()
        if self.integer:
            at, strictly = Fraction(math.floor(at) + 1 if strictly else math.ceil(at)), False
        return self._replace(low=at, open_low=strictly) if (at, strictly) > (self.low, self.open_low) else self

    def _mirrored(self) -> Edge:
        return Edge(-self.high, -self.low, self.open_high, self.open_low, self.integer, self.cuts)

    def pivot(self) -> Fraction:
        """A simple member near the middle. Cutting there soon puts the points where sides touch on a box's ends."""
        low, high = self.low, self.high
        if low < 0 < high or low == high:
            return Fraction(0 if low < high else low)
        if high <= 0:
            return -self._mirrored().pivot()
        assert isinstance(low, Fraction)
        if not isinstance(high, Fraction) or high > 64 * (low + 1):
            return Fraction(math.ceil(low) * 4 or 1)
        if self.integer:
            return Fraction((low + high) // 2)
        return simplest_between((3 * low + high) / 4, (low + 3 * high) / 4)

    def halves(self) -> list[Edge]:
        pivot, counted = self.pivot(), self._replace(cuts=self.cuts + 1)
        upward = self.integer and pivot < self.high
        return [counted.cut(pivot, -1, strictly=self.integer and not upward), counted.cut(pivot, 1, strictly=upward)]


REAL_LINE = Edge(-math.inf, math.inf, open_low=True, open_high=True)


def exact_end(end: arb) -> End:
    """The end of an interval, as that of an edge."""
    if not end.is_finite():
        return float(end)
    mantissa, exponent = map(int, end.man_exp())
    if abs(exponent) > tree.MAX_BITS:
        raise OverflowError
    return mantissa * Fraction(2) ** exponent


class Sign(NamedTuple):
    """The fact that a formula is defined and at least 0, or with ``strict`` above 0."""

    expr: Expr
    strict: bool = False


class Goal(NamedTuple):
    """``claim`` is to hold at each point of ``box`` that meets the ``conditions``.

    Whoever sets a goal has already shown that its formula is defined at those points.
    """

    claim: Sign
    box: Mapping[str, Edge]
    conditions: tuple[Sign, ...] = ()

    @property
    def variables(self) -> list[str]:
        """The variables that matter."""
        used = self.claim.expr.symbols.union(*(condition.expr.symbols for condition in self.conditions))
        return [name for name in self.box if name in used]

    @property
    def positive(self) -> frozenset[str]:
        return frozenset(name for name, edge in self.box.items() if (edge.low, edge.open_low) > (0, False))

    def about(self, expr: Expr, *, strict: bool = False) -> Goal:
        return self._replace(claim=Sign(expr, strict))

    def assuming(self, *conditions: Sign) -> Goal:
        return self._replace(conditions=tuple(dict.fromkeys((*self.conditions, *conditions))))

    def within(self, name: str, edge: Edge) -> Goal:
        return self._replace(box={**self.box, name: edge})

    def without(self, name: str) -> Goal:
        """The goal under only the conditions that do not mention the variable."""
        return self._replace(conditions=tuple(c for c in self.conditions if name not in c.expr.symbols))

    def rescaled(self) -> Goal | None:
        """The same goal with a positive variable set to 1, if scaling it along with another changes no sign."""
        cones = [
            name
            for name in self.variables
            if not (edge := self.box[name]).integer and {edge.low, edge.high} <= {0, math.inf, -math.inf}
        ]
        for pair in itertools.combinations(cones, 2):
            units = self.positive.intersection(pair)
            if units and all(_degree(sign.expr, pair) is not None for sign in (self.claim, *self.conditions)):
                return self.within(min(units), Edge(Fraction(1), Fraction(1)))
        return None

    def tidied(self) -> Goal | None:
        """The same goal with its fixed variables put in and its simple bounds moved into the box; None if empty."""
        box, conditions = dict(self.box), []
        if any(edge.empty for edge in box.values()):
            return None
        fixed = {
            name: tree.number(Fraction(box[name].low)) for name in self.variables if box[name].low == box[name].high
        }
        for expr, strict in self.conditions:
            try:
                expr = folded(expr, fixed) if fixed else expr
            except Undefined:
                return None
            name = min(expr.symbols, default="")
            parts = affine_parts(expr, name) if len(expr.symbols) == 1 else None
            if parts and parts[0].op == parts[1].op == "number" and parts[0].value:
                slope, rest = parts[0].value, parts[1].value
                box[name] = box[name].cut(-rest / slope, 1 if slope > 0 else -1, strictly=strict)
            else:
                conditions.append(Sign(expr, strict))
        claim = self.claim._replace(expr=folded(self.claim.expr, fixed)) if fixed else self.claim
        goal = Goal(claim, box, tuple(conditions))
        return goal if box == self.box else goal.tidied()


def _degree(expr: Expr, names: tuple[str, ...]) -> Fraction | None:
    """k, if by the formula's form scaling the variables by any c > 0 multiplies it by cᵏ and keeps it defined."""
    degrees: dict[Expr, Fraction] = {}
    for node in tree.nodes(expr):
        inner = [degrees[arg] for arg in node.args]
        if node.op == "mul":
            degrees[node] = sum(inner, Fraction(0))
        elif node.op == "pow" and node.args[1].op == "number":
            degrees[node] = inner[0] * node.args[1].value
        elif node.op in ("add", "abs", "max", "min") and len(set(inner)) == 1:
            degrees[node] = inner[0]
        elif any(inner):
            return None
        else:
            degrees[node] = Fraction(1 if node.name in names else 0)
    return degrees[expr]


def is_whole(expr: Expr, box: Mapping[str, Edge]) -> bool:
    """Whether the formula's form makes it a whole number all over the box."""
    if expr.op in ("add", "mul") or (singularities.whole_exponent(expr) or 0) > 0:
        return all(is_whole(arg, box) for arg in expr.args)
    if expr.op == "number":
        return expr.value.denominator == 1
    return singularities.is_staircase(expr) or (expr.op == "symbol" and box[expr.name].integer)


def pieces(node: Expr, span: Interval) -> Iterator[tuple[Expr, tuple[Sign, ...]]]:
    """The smooth pieces of a kink or a jump, each with its conditions, that cover a ``span`` of the switch."""
    parts = singularities.branches(node)
    if parts is None:
        u, first, last = node.args[0], int(span.low.floor().fmpz()), int(span.high.floor().fmpz())
        for k in range(first, last if span.below(last, strictly=True) else last + 1):
            yield tree.number(k), (Sign(u - k), Sign(k + 1 - u, strict=True))
        return
    u = parts.switch
    if not span.below() or (span.above() and not parts.jumps):
        yield parts.above, (Sign(u, strict=parts.jumps),)
    if not span.above():
        yield parts.below, (Sign(-u, strict=parts.jumps),)
    if parts.jumps and not span.nonzero:
        yield parts.at, (Sign(u), Sign(-u))
