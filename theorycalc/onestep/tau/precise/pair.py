"""A student and a teacher, and the quadrature of L(κ) = E (f(x) − h(κx))² with a proved error."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

from flint import acb, arb, ctx

from theorycalc.formula.calculus import parity
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.precise import growth, rules
from theorycalc.gaussian.precise.boxes import around, density_bound, size
from theorycalc.gaussian.precise.integrals import mean
from theorycalc.gaussian.precise.pieces import pieces
from theorycalc.gaussian.precise.smoothing import ClosedSmoothing, smoothing
from theorycalc.gaussian.precise.spans import Span, ball, upper


def precision_for(scale: Any, tolerance: Any) -> int:
    """A working precision for sums of this size and this absolute error; one of few, for the sake of the caches."""
    return max(1, -(-int(rules.log2(scale) - rules.log2(tolerance) + 28) // 64)) * 64


class Samples(NamedTuple):
    """A quadrature rule under N(0, 1), with the target at its nodes."""

    nodes: list[Any]
    weights: list[Any]
    targets: list[Any]
    error: Any


@lru_cache(maxsize=32)
def pair_of(student: Expr, teacher: Expr, center: bool) -> Pair:
    return Pair(student, teacher, center)


class Pair:
    """The methods work at the precision in force.

    Centring both functions only shifts their difference, so the student is left alone, and the *target* is the
    teacher less that shift. ``scale`` is the size of L, to which absolute errors are compared.
    """

    def __init__(self, student: Expr, teacher: Expr, center: bool) -> None:
        self.student, self.teacher, self.center = student, teacher, center
        self._moments: dict[tuple[int, int], Any] = {}
        self._tails: dict[int, Any] = {}
        with ctx.workprec(128):
            self.h = smoothing(student)
            at_zero = self.h.values()(arb(0))
            self.scale = upper(self.moment(2) + at_zero * at_zero)
            if self.scale.is_zero():
                self.scale = arb(1)
            self.norm = upper(abs(self.square(arb(0))).abs_upper().sqrt())
        closed = self.h.closed if isinstance(self.h, ClosedSmoothing) else student
        self.constant = not closed.symbols
        self.even = 1 in (parity(student), parity(closed), parity(teacher))

    def moment(self, order: int) -> Any:
        """E f^order for the teacher as it was given."""
        key = order, ctx.prec
        if key not in self._moments:
            self._moments[key] = mean(self.teacher**order, bits=ctx.prec)
        return self._moments[key]

    def shift(self) -> Any:
        """The teacher less the target."""
        return self.moment(1) - self.h.values()(arb(0)) if self.center else arb(0)

    def square(self, constant: Any) -> Any:
        """E (target − constant)²."""
        offset = self.shift() + constant
        return self.moment(2) + offset * (offset - 2 * self.moment(1))

    def teacher_tails(self, start: int) -> Any:
        """A bound of E x²·(target² + shift²) over |x| > start."""
        if start not in self._tails:
            u, shift = arb(start), Span(self.shift()) ** 2
            squares = [growth.tail(self.teacher, side, u) ** 2 + growth.Growth(u, shift) for side in (1, -1)]
            self._tails[start] = sum((square * _tail_weight(start)).integral() for square in squares) * 2
        return self._tails[start]

    def reach(self, kappa: Span, tolerance: Any) -> tuple[int, Any]:
        """How far to integrate, and a bound of what the tails add to L, L′ or L″ for every κ in the span."""

        def tails(start: Any) -> Any:
            whole = int(start.unique_fmpz())
            total = 6 * self.teacher_tails(whole)
            if total <= tolerance:
                squares = [self.h.square_growth(kappa * side, start) for side in (1, -1)]
                total += 6 * sum((square * _tail_weight(whole)).integral() for square in squares)
            return total

        return rules.reach(tails, tolerance)

    def samples(
        self, kappa: Any, tolerance: Any, *, derivatives: bool = False, reach: tuple[int, Any] | None = None
    ) -> Samples:
        """A rule whose error holds for L at every κ in the ball, and for L′ and L″ if asked."""
        shift, over, stretch = self.shift(), self.h.over, acb(kappa)

        def envelope(values: Any, box: Any) -> Any:
            if not derivatives:
                residual = size(values - shift - over(stretch * box))
                return residual * residual * density_bound(box)
            # On a box wider by 1, Cauchy's estimates give |h′| ≤ M and |h″| ≤ 2M.
            most = size(values - shift) + size(over(around(stretch * box, arb(1))))
            return 6 * (most * size(box).max(1)) ** 2 * density_bound(box)

        end, beyond = reach or self.reach(Span(kappa), tolerance / 2)
        rule = rules.fit(pieces(self.teacher, -end, end), envelope, tolerance, power=2)
        return Samples(rule.nodes, rule.gaussian_weights(), [f - shift for f in rule.values], rule.error + beyond)

    def loss(self, samples: Samples, kappa: Any) -> Any:
        h, total = self.h.values(), arb(0)
        for x, weight, target in zip(*samples[:3], strict=True):
            residual = h(kappa * x) - target
            total += weight * residual * residual
        return ball(total, samples.error)

    def jet(self, samples: Samples, kappa: Any) -> list[Any]:
        """L, L′ and L″."""
        h, value, slope, curvature = self.h.jets(), arb(0), arb(0), arb(0)
        for x, weight, target in zip(*samples[:3], strict=True):
            h0, h1, h2 = h(kappa * x)
            residual = h0 - target
            value += weight * residual * residual
            slope += weight * x * residual * h1
            curvature += weight * x * x * (h1 * h1 + residual * h2)
        return [ball(total, samples.error) for total in (value, 2 * slope, 2 * curvature)]


@lru_cache(maxsize=256)
def _tail_weight(start: int) -> growth.Growth:
    return growth.linear(Span(1), arb(start)) ** 2 * growth.density(arb(start))
