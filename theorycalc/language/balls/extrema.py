"""Suprema and infima at one exact case, by branch and bound."""

from __future__ import annotations

import heapq
from contextlib import suppress
from itertools import count

from flint import arb, arb_poly, ctx

from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities
from theorycalc.formula.calculus import derivative
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import INFINITY, lower, upper
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import Expr
from theorycalc.language.balls import divergence
from theorycalc.language.balls.approaches import Approach
from theorycalc.language.balls.bodies import Body
from theorycalc.language.balls.case import ExactCase
from theorycalc.language.balls.curves import GUARD_BITS, BallCurve, CurveSetting
from theorycalc.language.balls.integrals import demand_values
from theorycalc.language.balls.numbers import Grid, grid
from theorycalc.language.balls.stretches import CurveStretch, cuts, stretches
from theorycalc.language.balls.tails import shrinks
from theorycalc.language.parts import Part

_MOST_SPLITS = 1200
_MOST_OPAQUE_SPLITS = 60  # each costs inner integrals or series, and gains only one bit
_TERMS = 7  # of a Taylor form
_WIDE = 4  # a piece whose ends have a larger ratio is split at their geometric mean
_FARTHEST = 2**5000


def extremum(case: ExactCase, part: Part) -> Grid:
    sign, setting = 1 if part.kind == "sup" else -1, CurveSetting(case.judging)
    with working_precision(ctx.prec + GUARD_BITS):
        body = Body.of(case, part, setting)
        low, high = map(body.end, part.operands[1:])
        (curve,) = body.curves(sign * part.operands[0])
        if low is not None and high is not None:
            if low == high:
                return case.inner(part.bound, case.number(part.operands[1]))(part.operands[0])
            if setting.value(low) > setting.value(high):
                raise Undefined
            if not setting.value(low) < setting.value(high):
                return case.unresolved(part)
        points = cuts(curve, low, high)
        demand_values(case, part, curve, points)
        search = _Supremum(setting, [_at_cut(curve, point) for point in points if point is not None])
        for stretch in stretches(curve, points):
            if not search.add(stretch) and _is_unbounded(stretch):
                finding = f"the {part.kind} is {'+' if sign > 0 else '−'}∞, as {part.bound} → {stretch.place}"
                raise divergence.infinite(case, part, finding, "keep the range away from there")
        return grid([[sign * search.run(_MOST_OPAQUE_SPLITS if curve.opaque else _MOST_SPLITS)]])


def _at_cut(curve: BallCurve, point: Expr) -> Interval | None:
    """The value at a cut. None if it has none, or if it is continuous, so that the stretches on its sides tell."""
    with suppress(Undefined):
        value = curve.like(folded(curve.formula, {"x": point})).at(curve.setting.value(point))
        if value.is_finite() or singularities.may_jump(curve.formula):
            return Interval(value)
    return None


def _is_unbounded(stretch: CurveStretch) -> bool:
    found = divergence.lead(stretch.curve, 1 if stretch.high is None else -1)
    return found is not None and found.sign > 0 and found.scale.direction > 0


class _Supremum:
    """The supremum lies between a value that is ``reached``, and the highest bound of a piece of the range."""

    def __init__(self, setting: CurveSetting, values: list[Interval | None]) -> None:
        self._setting, self._order = setting, count()
        self._reached = max((value.low for value in values if value), default=-INFINITY)
        self._settled = max((value.high for value in values if value), default=-INFINITY)
        self._pieces: list[tuple[arb, int, CurveStretch, arb, arb]] = []
        self._size = arb(0)

    def add(self, stretch: CurveStretch) -> bool:
        """Take a stretch in, and tell whether a bound for its open end was found at once."""
        _, low, high, _ = stretch
        a, b = arb(0) if low is None else lower(low), INFINITY if high is None else upper(high)
        for end in (low, high):
            if end is not None and end.is_finite():
                self._size = max(self._size, lower(abs(self._visit(stretch.curve, end))))
        if low is not None and high is not None:
            self._push(stretch, a, b)
            return True
        edge = arb(2) ** (
            upper(a.log_base(2)).ceil().max(arb(0)) + 1
            if high is None
            else lower(b.log_base(2)).floor().min(arb(0)) - 1
        )
        bounds = self._push(stretch, a, edge), self._push(stretch, edge, b)
        return bool(bounds[1 if high is None else 0] < INFINITY)

    def run(self, splits: int) -> arb:
        for _ in range(splits):
            if not self._pieces or self._setting.judging.left <= 0 or self._is_close(-self._pieces[0][0]):
                break
            bound, _, stretch, a, b = heapq.heappop(self._pieces)
            middle = _middle(stretch, a, b)
            if not a < middle < b:
                self._settled = max(self._settled, bound.neg(exact=True))
                break
            # Of equal bounds the latest is split first, and a supremum that is a limit lies at the open end.
            for low, high in ((a, middle), (middle, b))[:: 1 if stretch.high is None else -1]:
                self._push(stretch, low, high, bound.neg(exact=True))
        top = max(self._settled, self._pieces[0][0].neg(exact=True) if self._pieces else -INFINITY)
        return Interval(self._reached, max(top, self._reached)).ball()

    def _is_close(self, bound: arb) -> bool:
        """A supremum of 0 has no relative accuracy, so there the body's usual size sets the goal."""
        share = self._setting.share
        allowed = share(self._reached) if not self._reached <= 0 <= bound else share(share(self._size))
        return bool(bound <= self._settled or bound - self._reached <= allowed)

    def _visit(self, curve: BallCurve, x: arb) -> arb:
        value = curve.at(x)
        self._reached = max(self._reached, lower(value))
        return value

    def _sample(self, stretch: CurveStretch, x: arb) -> arb:
        """The value at a point, which counts as reached if the point surely lies in the range."""
        curve, low, high, _ = stretch
        inside = (x > 0 if low is None else x >= low) and (high is None or x <= high)
        return self._visit(curve, x) if inside else curve.at(x)

    def _push(self, stretch: CurveStretch, a: arb, b: arb, known: arb = INFINITY) -> arb:
        if not (a.is_finite() and (b.is_finite() or stretch.high is None)):
            bound, final = INFINITY, True
        elif not b.is_finite() or (stretch.low is None and a.is_zero()):
            bound, final = self._towards_end(stretch, *((-1, b) if b.is_finite() else (1, a)))
        else:
            bound, final = self._between(stretch, a, b)
        bound = min(bound, known)
        if final:
            self._settled = max(self._settled, bound)
        elif bound > self._reached:
            heapq.heappush(self._pieces, (bound.neg(exact=True), -next(self._order), stretch, a, b))
        return bound

    def _towards_end(self, stretch: CurveStretch, side: int, edge: arb) -> tuple[arb, bool]:
        """A bound from the edge to the open end, and whether splitting cannot lower it."""
        at_edge, approach = self._sample(stretch, edge), Approach(stretch.curve, side, edge**side)
        formula = stretch.curve.without_kinks(approach.values).formula
        if not approach.is_real(formula):
            return INFINITY, bool(edge**side > _FARTHEST)
        bound = approach.values(formula).high
        if bound > self._reached and not singularities.may_jump(formula):
            slopes = approach.values(collected(side * derivative(formula), expand=True))
            if slopes.below() and at_edge.is_finite():
                return upper(at_edge), True
            if at_edge > 0 and shrinks(approach, formula):
                return upper(at_edge), True
        return bound, bool(edge**side > _FARTHEST)

    def _between(self, stretch: CurveStretch, a: arb, b: arb) -> tuple[arb, bool]:
        curve, span, middle = stretch.curve, Interval(a, b), _middle(stretch, a, b)
        values = curve.over(span)
        bound = values.high if values.defined else INFINITY
        if bound <= self._reached:
            return bound, True
        self._sample(stretch, middle)
        over = curve.taylor(span.ball(), _TERMS)
        at = over and curve.taylor(middle, _TERMS - 1)
        if not over or not at:
            return bound, False
        model, offset = arb_poly([*at, over[-1]]), span.ball() - middle
        remainder = arb_poly([*at[2:], over[-1]])(offset)
        slopes = over[1] if not over[1].contains(0) else model.derivative()(offset)
        if not slopes.contains(0):
            return upper(self._sample(stretch, b if slopes > 0 else a)), True
        if remainder < 0:  # the curve lies under a parabola, whose top is also the best place to look
            if a < (top := (middle - at[1] / (2 * at[2])).mid()) < b:
                self._sample(stretch, top)
            bound = min(bound, upper(at[0] - at[1] * at[1] / (4 * remainder.upper())))
        bound = min(bound, upper(model(offset)))
        return bound, bool(bound - at[0].upper() <= at[0].rad())


def _middle(stretch: CurveStretch, a: arb, b: arb) -> arb:
    """Where to split. An open end is approached by squaring, which keeps the edge a power of 2."""
    if not b.is_finite():
        return (a * a).mid()
    if stretch.low is None and a.is_zero():
        return (b * b).mid()
    near, far = sorted((abs(a), abs(b)))
    if a * b > 0 and far > _WIDE * near:
        return ((a * b).sqrt() * a.sgn()).mid()
    return ((a + b) / 2).mid()
