"""Whole cases. The variables are drawn one by one, and each condition is met by the last variable that it mentions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache

import numpy as np
from flint import fmpq

from theorycalc.core.errors import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.exact.ratios import as_fraction
from theorycalc.formula.numbers.rationals import Undefined
from theorycalc.formula.tree import Expr
from theorycalc.language import shapes
from theorycalc.language.balls.evaluate import Value, exact_case
from theorycalc.language.balls.numbers import Real
from theorycalc.language.declarations import Extent, Scope
from theorycalc.language.laws import means_as_parts
from theorycalc.language.logic import SEMIDEFINITE, STRICT, Link
from theorycalc.language.membership import range_links, variable_of
from theorycalc.language.parts import free
from verification.claims.drawing import arrays, repair
from verification.claims.drawing.numbers import SIMPLE, Choose, NumberRange, draw_number
from verification.claims.means.rules import PROVED_MEANS
from verification.claims.question import Question
from verification.claims.structured.exact_points import Fractions
from verification.claims.structured.judge import CaseJudge

_BITS = 128
_TERMS = 3000  # of the sums in one end or one condition
_VARIED_SIDE, _VARIED_LENGTH = 24, 1000  # how far a size goes past its least value, for a matrix and a vector
_SIMPLE_SIZES = 3  # likewise, for a case that is not varied
_ROUNDING = Fraction(
    1, 10**14
)  # by how much, relatively, the sides of an equation with no rational solution may differ
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", SEMIDEFINITE: ">>="}

Drawn = Mapping[str, Fractions]  # a number is 1 × 1

_between_numbers = lru_cache(maxsize=256)(Link.between_numbers)
_means_as_parts = lru_cache(maxsize=256)(means_as_parts)


class CaseBuilder:
    """Builds a case from choices, or None if they lead to none. An equation may hold only to a float's digits.

    Unless it is ``varied``, a case has small sizes and is made from small whole numbers.
    """

    def __init__(self, scope: Scope, conditions: Sequence[Link], *, varied: bool) -> None:
        self._scope = scope
        self._steps: list[_Step] = []
        names, pending = [*scope.extents, *scope.arrays], list(conditions)
        while names:
            name = max(reversed(names), key=lambda name: _fitness_as_last(name, names, scope, pending))
            names.remove(name)
            # An end that mentions a later variable can only be met by that one.
            ends = range_links(name, scope)
            if any(name in _mentions(link) for other in names for link in range_links(other, scope)):
                scope, pending = _detached(scope, names, name, pending)
            own = [link for link in pending if name in _mentions(link) or not names]
            pending = [link for link in pending if link not in own]
            self._steps.insert(0, _Step(name, scope, ends, own, varied=varied))

    def __call__(self, choose: Choose, *, small: bool = False, given: Drawn | None = None) -> dict[str, Value] | None:
        """``small`` keeps free real numbers within ±1, which leaves room for a condition such as x² + y² = 1.

        The variables that are ``given`` keep their values.
        """
        drawn = dict(given or {})
        for step in (step for step in self._steps if step.name not in drawn):
            if (value := step.draw(choose, drawn, small=small)) is None:
                return None
            drawn[step.name] = value
        return as_case(drawn, self._scope)


def as_case(drawn: Drawn, scope: Scope) -> dict[str, Value]:
    return {
        name: tuple(map(tuple, value.tolist())) if name in scope.arrays else value[0, 0]
        for name, value in drawn.items()
    }


def _mentions(link: Link) -> frozenset[str]:
    return free(link.left) | free(link.right)


def _bound(link: Link, variable: Expr, name: str) -> tuple[str, Expr] | None:
    """The relation and the other side, if the variable stands alone on one side."""
    if link.relation in _MIRRORED and link.left == variable and name not in free(link.right):
        return link.relation, link.right
    if link.relation in _MIRRORED and link.right == variable and name not in free(link.left):
        return _MIRRORED[link.relation], link.left
    return None


def _fitness_as_last(name: str, names: list[str], scope: Scope, conditions: list[Link]) -> tuple[bool, ...]:
    """Best is a variable that no other's set needs, that stands alone in its conditions, and that moves freely."""
    others = [other for other in names if other != name]
    members = scope.arrays.get(name)
    return (
        not any(name in scope.arrays[other].shape for other in others if other in scope.arrays),
        not any(name in _mentions(link) for other in others for link in range_links(other, scope)),
        not (members.entries if members else scope.extents[name]).integer,
        all(_bound(link, variable_of(name, scope), name) for link in conditions if name in _mentions(link)),
        members is None or members.kind not in ("corners", "orthogonal"),
    )


def _detached(scope: Scope, names: list[str], last: str, conditions: list[Link]) -> tuple[Scope, list[Link]]:
    """The scope without those ends of the named variables that mention ``last``, and the conditions with them."""

    def kept(extent: Extent) -> Extent:
        low, high = (None if end is not None and last in free(end) else end for end in (extent.low, extent.high))
        return replace(extent, low=low, high=high)

    moved = [link for name in names for link in range_links(name, scope) if last in _mentions(link)]
    extents = {name: kept(extent) if name in names else extent for name, extent in scope.extents.items()}
    sets = {
        name: replace(members, kind="box", entries=entries)
        if name in names and (entries := kept(members.entries)) != members.entries
        else members
        for name, members in scope.arrays.items()
    }
    return replace(scope, extents=extents, arrays=sets), [*conditions, *moved]


class _Step:
    """Draws one variable, within its ``ends`` and under the ``conditions``, once the earlier ones are known."""

    def __init__(self, name: str, scope: Scope, ends: list[Link], conditions: list[Link], *, varied: bool) -> None:
        self.name, self._scope, self._varied = name, scope, varied
        # Scaling keeps a condition that has 0 for a side, so those are met first.
        self._conditions = sorted(conditions, key=lambda link: tree.ZERO not in (link.left, link.right))
        self._set = members = scope.arrays.get(name)
        self._kind = members.kind if members else "box"
        self._integer = (members.entries if members else scope.extents[name]).integer
        variable = variable_of(name, scope)
        self._ends = [bound for link in ends if (bound := _bound(link, variable, name))]
        self._bounds = [bound for link in conditions if (bound := _bound(link, variable, name))]
        alone = replace(
            scope, extents={} if members else {name: scope.extents[name]}, arrays={name: members} if members else {}
        )
        nothing = Link(tree.ZERO, "==", tree.ZERO)
        self._own_set = CaseJudge(
            Question(statement="", link=nothing, conditions=(), scope=alone, seed=0, effort=1, prove=False)
        )

    def draw(self, choose: Choose, drawn: Drawn, *, small: bool) -> Fractions | None:
        span = self._span(drawn)
        if small and span is not None and not (self._set or self._integer or self._conditions):
            inner = span.narrowed(">", Fraction(-1)).narrowed("<", Fraction(1))
            span = span if inner.nearest_member(Fraction(0)) is None else inner
        if span is None or (value := self._first_value(choose, span, drawn)) is None:
            return None
        if not self._conditions:
            return value
        for order in (self._conditions, self._conditions[::-1])[: len(self._conditions)]:
            if (repaired := self._repaired(value, order, span, drawn)) is not None:
                return repaired
        return None

    def _span(self, drawn: Drawn) -> NumberRange | None:
        span = NumberRange(integer=self._integer)
        for relation, end in self._ends:
            if (value := self._evaluated(end, drawn, relation)) is None:
                return None
            span = span.narrowed(relation, value[0, 0])
        return span

    def _first_value(self, choose: Choose, span: NumberRange, drawn: Drawn) -> Fractions | None:
        """A value that respects the conditions in which the variable stands alone."""
        found = [(relation, self._evaluated(side, drawn, relation)) for relation, side in self._bounds]
        bounds = [(relation, value) for relation, value in found if value is not None]
        if self._set is None:
            for relation, value in bounds:
                for end in value.ravel().tolist():
                    span = span.narrowed(relation, end)
            number = draw_number(choose, self._affordable(span), varied=self._varied)
            return None if number is None else arrays.fractions([[number]])
        rows, columns = (int(drawn[size][0, 0]) if isinstance(size, str) else size for size in self._set.shape)
        sides = dict(reversed(bounds))
        if "==" in sides:
            return np.broadcast_to(sides["=="], (rows, columns)).copy()
        if ">>=" in sides or SEMIDEFINITE in sides:
            floor = 0 * arrays.identity(rows) if self._kind in ("psd", "pd") else None
            return arrays.draw_between(choose, sides.get(">>=", floor), sides.get(SEMIDEFINITE), varied=self._varied)
        alike = [value for name, value in drawn.items() if self._scope.arrays.get(name) == self._set]
        array = arrays.draw_array(choose, self._kind, (rows, columns), span, alike, varied=self._varied)
        return _within(array, span, bounds) if self._kind == "box" else array

    def _affordable(self, span: NumberRange) -> NumberRange:
        """The range without the sizes, and for a simple case the whole numbers, that would make a case costly."""
        sized = [members.shape for members in self._scope.arrays.values() if self.name in members.shape]
        if sized:
            matrix = any(map(shapes.is_matrix, sized))
            reach = _SIMPLE_SIZES if not self._varied else _VARIED_SIDE if matrix else _VARIED_LENGTH
            span = span.narrowed(">=", Fraction(1))
            return span.narrowed(
                "<=", min(span.ends[0] + reach, Fraction(shapes.MAX_SIDE if matrix else shapes.MAX_LENGTH))
            )
        if self._varied or not span.integer or (centre := span.nearest_member(Fraction(0))) is None:
            return span
        return span.narrowed(">", centre - SIMPLE).narrowed("<", centre + SIMPLE)

    def _repaired(self, value: Fractions, order: list[Link], span: NumberRange, drawn: Drawn) -> Fractions | None:
        def fits(candidate: Fractions, links: list[Link]) -> bool:
            case = {**drawn, self.name: candidate}
            return all(self._meets(link, case) for link in links) and not self._own_set.fault(
                as_case(case, self._scope)
            )

        for k, link in enumerate(order):
            if not self._meets(link, {**drawn, self.name: value}):
                moves = self._moves(value, link, span, drawn)
                if (moved := next((move for move in moves if fits(move, order[: k + 1])), None)) is None:
                    return None
                value = moved
        return value if fits(value, []) else None

    def _moves(self, value: Fractions, link: Link, span: NumberRange, drawn: Drawn) -> Iterator[Fractions]:
        """Values that meet the condition, on lines through this one: toward 0, a like variable or an end, or shifts."""
        if self._kind in ("corners", "orthogonal"):
            return
        ones, corner = 0 * value + 1, 0 * value
        corner[0, 0] += 1
        unit = arrays.identity(len(value)) if self._kind in ("sym", "psd", "pd") else ones
        alike = [other for name, other in drawn.items() if name in _mentions(link) and other.shape == value.shape]
        for anchor in (0 * value, *alike, *(end * ones for end in span.ends), value - unit, value - corner):
            if (anchor == value).all():
                continue

            def moved(place: Fraction, anchor: Fractions = anchor) -> Fractions:
                return arrays.onto(self._kind, anchor + place * (value - anchor), arrays.FINE)

            def gap(place: Fraction) -> Fraction | None:
                sides = self._sides(link, {**drawn, self.name: moved(place)})
                return None if sides is None else sides[1] - sides[0]

            for place in repair.places(gap, equation=link.relation == "=="):
                found = (
                    arrays.fractions([[round(item) for item in row] for row in moved(place)])
                    if self._integer
                    else moved(place)
                )
                if found.any():
                    yield found
        yield 0 * value  # meets many conditions, and so comes last

    def _sides(self, link: Link, case: Drawn) -> tuple[Fraction, Fraction] | None:
        """Two numbers, of which the second is the larger where an inequality holds."""
        plain = _between_numbers(link)
        left, right = (self._evaluated(side, case) for side in (plain.left, plain.right))
        if left is None or right is None:
            return None
        if plain.relation == "!=":
            return Fraction(0), abs(left - right)[0, 0]
        return (right[0, 0], left[0, 0]) if plain.relation.startswith(">") else (left[0, 0], right[0, 0])

    def _meets(self, link: Link, case: Drawn) -> bool:
        if (sides := self._sides(link, case)) is None:
            return False
        lower, higher = sides
        if link.relation == "==":
            return abs(higher - lower) <= _ROUNDING * (max(abs(lower), abs(higher)) if higher * lower else _scale(link))
        return lower < higher if link.relation in (*STRICT, "!=") else lower <= higher

    def _evaluated(self, formula: Expr, case: Drawn, relation: str = "==") -> Fractions | None:
        """A formula's value, with an irrational one rounded so that what stands in the relation to it still does."""
        if formula.op == "number":
            return arrays.fractions([[formula.value]])
        needed = as_case({name: case[name] for name in free(formula)}, self._scope)
        with working_precision(_BITS):
            try:
                values = exact_case(needed, _TERMS, PROVED_MEANS)(_means_as_parts(formula))
            except (Undefined, InputError):
                return None
            rows = [[_rounded(item, relation) for item in row] for row in values]
        return None if any(item is None for row in rows for item in row) else np.array(rows, dtype=object)


def _scale(link: Link) -> int:
    """Against what the rounding of a side that should be 0 is measured."""
    return 1 if tree.ZERO in _between_numbers(link)[0:3:2] else 0


def _rounded(value: Real, relation: str) -> Fraction | None:
    if isinstance(value, fmpq):
        return as_fraction(value)
    if not math.isfinite(nearest := float(value)):
        return None
    if relation in ("<", "<=", ">", ">=") and not (value - nearest).is_zero():
        nearest = math.nextafter(nearest, -math.inf if relation.startswith("<") else math.inf)
    return Fraction(nearest)


def _within(array: Fractions, span: NumberRange, bounds: list[tuple[str, Fractions]]) -> Fractions | None:
    """The array with each entry that is outside its range or its bounds moved inside."""
    if span == NumberRange() and not bounds:
        return array
    array, limits = array.copy(), [(relation, np.broadcast_to(value, array.shape)) for relation, value in bounds]
    for i, j in np.ndindex(array.shape):
        own = span
        for relation, value in limits:
            own = own.narrowed(relation, value.item(i, j))
        if (member := own.nearest_member(array.item(i, j))) is None:
            return None
        array[i, j] = member
    return array
