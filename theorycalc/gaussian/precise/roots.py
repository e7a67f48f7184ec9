"""Every zero of a formula on an interval, proved."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, lru_cache

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.formula.numbers.balls import on_balls, real_roots
from theorycalc.formula.numbers.interval_functions import clipped, values_over
from theorycalc.formula.numbers.intervals import EVERYTHING, Interval
from theorycalc.formula.numbers.series import polynomial, taylor
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr, X, call

MAX_STEPS = 30_000
_TERMS = 7


@dataclass(frozen=True, eq=False)
class RealPoint:
    """One real number, which lies in ``ball``. ``exact`` is its value if that is known to be rational.

    ``zeros`` has the formulas that vanish there, with multiplicities.
    """

    ball: arb
    exact: fmpq | None = None
    zeros: dict[Expr, int] = field(default_factory=dict)

    def same(self, other: RealPoint) -> bool:
        """Whether the two are proved to be one number."""
        if self.exact is not None and other.exact is not None:
            return bool(self.exact == other.exact)
        return self.ball is other.ball


def exactly(value: arb | int) -> RealPoint:
    """The point at an exact ball."""
    return RealPoint(arb(value), arb(value).fmpq())


def zeros(expr: Expr, span: Interval) -> tuple[list[RealPoint], list[Interval]]:
    """The zeros in the interval, and the short stretches in which there may be more. The formula is analytic inside."""
    if "x" not in expr.symbols or _never_vanishes(expr.op):
        return [], []
    if expr.op in ("mul", "pow") or _vanishes_only_at_zero(expr.op):
        parts = [zeros(arg, span) for arg in (expr.args if expr.op == "mul" else expr.args[:1])]
        return [point for part in parts for point in part[0]], [doubt for part in parts for doubt in part[1]]
    if polynomial(expr) is not None:
        points = _polynomial_zeros(expr, ctx.prec)
        return [point for point in points if not (point.ball < span.low or point.ball > span.high)], []
    return _search(expr, span.low.fmpq(), span.high.fmpq(), ctx.prec)


@cache
def _never_vanishes(op: str) -> bool:
    return primitive(op) is not None and clipped(op, EVERYTHING).nonzero


@cache
def _vanishes_only_at_zero(op: str) -> bool:
    facts = primitive(op)
    return facts is not None and facts.direction != 0 and not facts.jumps and on_balls(call(op, X))(arb(0)).is_zero()


@lru_cache(maxsize=256)
def _polynomial_zeros(expr: Expr, _precision: int) -> list[RealPoint]:
    points = []
    for factor, count in (polynomial(expr) or fmpq_poly()).factor()[1]:
        if factor.degree() == 1:
            root = -factor[0] / factor[1]
            points.append(RealPoint(arb(root), root, {expr: count}))
        else:
            monic = tuple((factor / factor[factor.degree()]).coeffs())
            points += [RealPoint(root, None, {expr: count}) for root in _real_roots(monic, ctx.prec)]
    return points


@lru_cache(maxsize=256)
def _real_roots(coefficients: tuple[fmpq, ...], _precision: int) -> list[arb]:
    """The roots of an irreducible polynomial. The cache makes each the same object wherever it is met."""
    return real_roots(fmpq_poly(list(coefficients)))


def multiplicity(expr: Expr, point: RealPoint) -> int:
    """How many of the formula's first Taylor coefficients are proved to vanish at the point."""
    if expr in point.zeros:
        return point.zeros[expr]
    exact = polynomial(expr)
    if exact is not None and point.exact is not None:
        count = 0
        while exact.degree() > 0 and exact(point.exact) == 0:
            exact, count = exact.derivative(), count + 1
        return count
    terms = taylor(expr, point.ball, _TERMS - 1) if point.ball.is_exact() else None
    return next((k for k, term in enumerate(terms or ()) if not term.is_zero()), 0)


@lru_cache(maxsize=256)
def _search(expr: Expr, low: fmpq, high: fmpq, _precision: int) -> tuple[list[RealPoint], list[Interval]]:
    span = Interval(arb(low), arb(high))
    function = on_balls(expr)
    points: list[RealPoint] = []
    doubts: list[Interval] = []

    def visit(x: arb) -> tuple[arb, arb, int]:
        value = function(x)
        count = multiplicity(expr, exactly(x)) if value.is_zero() else 0
        if count:
            points.append(RealPoint(x, x.fmpq(), {expr: count}))
        return x, value, count

    stack = [(visit(span.low), visit(span.high))]
    for _ in range(MAX_STEPS):
        if not stack:
            return points, doubts
        left, right = stack.pop()
        (a, at_a, zeros_a), (b, at_b, zeros_b) = left, right
        if values_over(expr, Interval(a, b)).sign:
            continue
        middle = arb(0) if a < 0 < b else ((a + b) / 2).mid()
        over, at = taylor(expr, a.union(b), _TERMS), taylor(expr, middle, _TERMS - 1)
        lost = False
        if over is not None and at is not None:
            # By Taylor's theorem, about the middle or about a zero at one end.
            model, offset = arb_poly([*at, over[-1]]), a.union(b) - middle
            values = model(offset)
            if not values.contains(0) or any(count and not over[count].contains(0) for count in (zeros_a, zeros_b)):
                continue
            if not (over[1].contains(0) or at_a.contains(0) or at_b.contains(0)) and (at_a * at_b).is_finite():
                if at_a * at_b < 0:
                    points.append(RealPoint(_newton(expr, a, b, at_a > 0), None, {expr: 1}))
                continue
            lost = at[0].contains(0) and values.rad() <= 4 * at[0].rad()
        if lost or b - a < arb(2) ** (8 - ctx.prec) * Interval(a, b).size.max(1):
            doubts.append(Interval(a, b))
        else:
            centre = visit(middle)
            stack += [(centre, right), (left, centre)]
    raise AccuracyError(f"the zeros of {quoted(repr(expr))}, where the formula has kinks or poles, cannot be isolated.")


def _newton(expr: Expr, a: arb, b: arb, falling: bool) -> arb:
    """A tight ball around the one zero between a and b, where the formula is monotone and changes sign."""
    function = on_balls(expr)
    for _ in range(ctx.prec):
        middle, width = ((a + b) / 2).mid(), b - a
        value, terms = function(middle), taylor(expr, a.union(b), 2)
        if value > 0 or value < 0:
            a, b = (middle, b) if (value > 0) == falling else (a, middle)
        if terms is not None and not terms[1].contains(0):
            step = Interval(middle - value / terms[1])
            a, b = max(a, step.low), min(b, step.high)
        if not b - a < width * 0.75:
            break
    return a.union(b)
