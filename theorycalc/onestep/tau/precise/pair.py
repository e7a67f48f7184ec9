"""A student and a teacher, and the quadrature of L(κ) = E (f(x) − h(κx))² with a proved error."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from flint import acb, arb, ctx

from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.asymptotics import envelopes
from theorycalc.formula.calculus import parity
from theorycalc.formula.numbers.balls import INFINITY, ball, on_balls, upper
from theorycalc.formula.numbers.boxes import around, density_bound, size
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.precise import rules
from theorycalc.gaussian.precise.integrals import mean
from theorycalc.gaussian.precise.patches import Spend
from theorycalc.gaussian.precise.pieces import pieces
from theorycalc.gaussian.precise.smoothing import ClosedBallSmoothing, metered_smoothing, smoothing

_MAX_EXTRA = 640
_PROBES = [sign * t for t in (0.37, 1.1, 3.3, 10.7, 97.0, 1e4, 1e8) for sign in (1, -1)]


def precision_for(scale: arb, tolerance: arb) -> int:
    """A working precision for sums of this size and this absolute error; one of few, for the sake of the caches."""
    return max(1, -(-int(rules.log2(scale) - rules.log2(tolerance) + 28) // 64)) * 64


class Samples(NamedTuple):
    """A quadrature rule under N(0, 1), with the target less h(0) at its nodes."""

    nodes: list[arb]
    weights: list[arb]
    targets: list[arb]
    error: arb


@lru_cache(maxsize=32)
def pair_of(student: Expr, teacher: Expr, center: bool) -> BallPair:
    return metered_pair(student, teacher, center, None)


def metered_pair(student: Expr, teacher: Expr, center: bool, spend: Spend | None) -> BallPair:
    if center:
        student, teacher = _without_constant(student), _without_constant(teacher)
    return BallPair(student, teacher, center, spend)


def _without_constant(expr: Expr) -> Expr:
    """Centring removes a constant term anyway, and a large one would cost precision."""
    return tree.add(*(term for term in expr.args if term.symbols)) if expr.op == "add" else expr


class BallPair:
    """The methods work at the precision in force.

    Centring both functions only shifts their difference, so the student is left alone, and the *target* is the
    teacher less that shift. ``scale`` is the size of L's terms, and ``swing`` that of its wells, which is far smaller
    for the student sin(20x) or where large constants cancel. Resolving it takes ``extra`` more bits of precision.
    """

    def __init__(self, student: Expr, teacher: Expr, center: bool, spend: Spend | None = None) -> None:
        self.student, self.teacher, self.center = student, teacher, center
        self._moments: dict[int, tuple[int, arb]] = {}
        self._tails: dict[int, arb] = {}
        with working_precision(128):
            self.h = smoothing(student) if spend is None else metered_smoothing(student, spend)
        closed = self.h.closed if isinstance(self.h, ClosedBallSmoothing) else None
        self.constant = not (closed or student).symbols
        self.even = 1 in (parity(student), parity(closed or student), parity(teacher))
        with working_precision(128 + _MAX_EXTRA if closed else 128):
            function = on_balls(closed) if closed else self.h.values()
            at_zero = function(arb(0))
            self._origin = arb(0) if at_zero.contains(0) else at_zero.mid()
            rise = max(upper(abs(function(arb(t)) - at_zero)) for t in _PROBES) if closed else INFINITY
        with working_precision(128):
            self.scale = upper(self.moment(2) + self._origin * self._origin)
            if self.scale.is_zero():
                self.scale = arb(1)
            start = self.square(self._origin)
        if start.contains(0):
            with working_precision(384):
                start = self.square(self.h.values()(arb(0)))
        with working_precision(128):
            self.norm = self.square(arb(0)).abs_upper().sqrt().upper()
            self.swing, self.extra = self.scale, 0
            swing = min(upper(rise * self.scale.sqrt()), upper(start) if start > 0 else INFINITY)
            if self.scale * 2.0**-_MAX_EXTRA < swing < self.scale * 2.0**-20:
                self.swing, self.extra = swing, precision_for(self.scale, swing * 2**28)

    def moment(self, order: int) -> arb:
        """E f^order for the teacher as it was given."""
        if self._moments.get(order, (0,))[0] < ctx.prec:
            self._moments[order] = ctx.prec, mean(self.teacher**order, bits=ctx.prec)
        return self._moments[order][1]

    def shift(self) -> arb:
        """The teacher less the target."""
        return self.moment(1) - self.h.values()(arb(0)) if self.center else arb(0)

    def square(self, constant: arb) -> arb:
        """E (target − constant)²."""
        offset = self.shift() + constant
        return self.moment(2) + offset * (offset - 2 * self.moment(1))

    def teacher_tails(self, start: int) -> arb:
        """A bound of E x²·(target² + h(0)²) over |x| > start."""
        if start not in self._tails:
            u, shift = arb(start), Interval(self.shift()) ** 2 + Interval(self._origin) ** 2
            squares = [envelopes.tail(self.teacher, side, u) ** 2 + envelopes.Growth(u, shift) for side in (1, -1)]
            self._tails[start] = sum(((square * _tail_weight(start)).integral() for square in squares), arb(0)) * 2
        return self._tails[start]

    def reach(self, kappa: Interval, tolerance: arb) -> tuple[int, arb]:
        """How far to integrate, and a bound of what the tails add to L, L′ or L″ for every κ in the interval."""

        def tails(start: arb) -> arb:
            whole = int(start.fmpz())
            total = 6 * self.teacher_tails(whole)
            if total <= tolerance:
                squares = [self.h.square_growth(kappa * side, start) for side in (1, -1)]
                total += 6 * sum((square * _tail_weight(whole)).integral() for square in squares)
            return total

        return rules.reach(tails, tolerance)

    def samples(
        self,
        kappa: arb,
        tolerance: arb,
        *,
        derivatives: bool = False,
        reach: tuple[int, arb] | None = None,
        most_panels: int = rules.MAX_PANELS,
    ) -> Samples:
        """A rule whose error holds for L at every κ in the ball, and for L′ and L″ if asked.

        With c = h(0), it integrates only the part that varies with κ, (h − c)·(h + c − 2·target).
        """
        origin, over, stretch = self._origin, self.h.over, acb(kappa)
        offset = self.shift() + origin

        def envelope(values: acb, box: acb) -> arb:
            # On a box wider by 1, Cauchy's estimates give |h′| ≤ M and |h″| ≤ 2M.
            rise = size(over(around(stretch * box, arb(int(derivatives)))) - origin)
            most = rise * (rise + 2 * size(values - offset)) * density_bound(box)
            return most * 6 * size(box).max(1) ** 2 if derivatives else most

        end, beyond = reach or self.reach(Interval(kappa), tolerance / 2)
        rule = rules.fit(pieces(self.teacher, -end, end), envelope, tolerance, most_panels=most_panels)
        return Samples(rule.nodes, rule.gaussian_weights(), [f - offset for f in rule.values], rule.error + beyond)

    def loss(self, samples: Samples, kappa: arb) -> arb:
        h, origin, total = self.h.values(), self._origin, arb(0)
        for x, weight, target in zip(*samples[:3], strict=True):
            rise = h(kappa * x) - origin
            total += weight * rise * (rise - target - target)
        return ball(self.square(origin) + total, samples.error)

    def jet(self, samples: Samples, kappa: arb) -> list[arb]:
        """L, L′ and L″."""
        h, value, slope, curvature = self.h.jets(), self.square(self._origin), arb(0), arb(0)
        for x, weight, target in zip(*samples[:3], strict=True):
            h0, h1, h2 = h(kappa * x)
            rise = h0 - self._origin
            residual = rise - target
            value += weight * rise * (residual - target)
            slope += weight * x * residual * h1
            curvature += weight * x * x * (h1 * h1 + residual * h2)
        return [ball(total, samples.error) for total in (value, 2 * slope, 2 * curvature)]


@lru_cache(maxsize=256)
def _tail_weight(start: int) -> envelopes.Growth:
    with working_precision(128):
        return envelopes.linear(Interval(1), arb(start)) ** 2 * envelopes.density(arb(start))
