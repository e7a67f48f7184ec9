"""The smoothed function h(t) = E σ(t + z) in ball arithmetic: at points, on complex boxes and towards infinity."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

from flint import acb, arb, ctx

from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.core.precision import working_precision
from theorycalc.formula.asymptotics.envelopes import Growth, growth, linear, tail
from theorycalc.formula.calculus import derivative
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.balls import BALLS, ball, on_balls
from theorycalc.formula.numbers.boxes import around, on_boxes, size
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import EVERYTHING, Interval
from theorycalc.formula.tree import Expr, X, nodes
from theorycalc.gaussian.closed.recognition import smoothed
from theorycalc.gaussian.precise.majorant import Majorant, density, majorant, upper_tail
from theorycalc.gaussian.precise.patches import Patch, Patches, Spend, closed_patch, continuation

_WINDOW = 8  # of z, outside which σ is replaced by its majorant
_PATCHED = 41  # up to this |t| a closed form is replaced by patches


@lru_cache(maxsize=64)
def smoothing(expr: Expr) -> BallSmoothing:
    """h for the formula σ. Its methods work at the precision in force when they are called."""
    return metered_smoothing(expr, None)


def metered_smoothing(expr: Expr, spend: Spend | None) -> BallSmoothing:
    """The same, shared with no other caller, so that the work it reports does not depend on what ran before."""
    closed = smoothed(expr)
    if closed is not None:
        return ClosedBallSmoothing(expr, closed)
    bound = majorant(expr)
    if bound is None:
        raise AccuracyError(
            f"{quoted(repr(expr))} has no closed-form smoothing, and is not proved to grow at most exponentially."
        )
    return PatchedSmoothing(expr, bound, spend)


class BallSmoothing:
    def __init__(self, expr: Expr) -> None:
        self.expr, self.majorant = expr, majorant(expr)

    def values(self) -> Callable[[arb], arb]:
        """h on real balls."""
        raise NotImplementedError

    def jets(self) -> Callable[[arb], Sequence[arb]]:
        """h, h′ and h″ on real balls."""
        raise NotImplementedError

    def over(self, box: acb) -> acb:
        """An enclosure of h on a complex box. h is entire."""
        raise NotImplementedError

    def square_growth(self, stretch: Interval, start: arb) -> Growth:
        """A bound of h², h′² and h″² at t = s·u, for every s in ``stretch``."""
        assert self.majorant is not None
        return self.majorant.growth(stretch.size, start) ** 2

    def between(self, span: Interval) -> Interval:
        """An enclosure of h on a finite interval."""
        result = EVERYTHING
        if self.majorant is not None and span.size > _WINDOW:
            inside = values_over(self.expr, span + Interval(-_WINDOW, _WINDOW))
            spill = self.majorant.size(span.size) * self.majorant.spill(_WINDOW)
            result = inside * Interval(1 - 2 * upper_tail(_WINDOW), 1) + Interval(-spill, spill)
            if result.high - result.low < result.size * 2.0**-30:
                return result
        # Parts no longer than 1/4 fit in one patch.
        width = span.high - span.low
        count, function = (1 + int(float(width.min(8)) * 4) if span.size < 2 * _PATCHED else 1), self.values()
        parts = [
            Interval(function((span.low + width * k / count).union(span.low + width * (k + 1) / count)))
            for k in range(count)
        ]
        return result.meet(reduce(Interval.hull, parts))

    def beyond(self, side: int, start: arb) -> Interval:
        """An enclosure of h(side·t) for all t ≥ start ≥ 0."""
        result = values_over(self.expr, EVERYTHING)
        if self.majorant is not None and not self.majorant.power and self.majorant.rate.is_zero():
            result = result.meet(Interval(-1, 1) * Interval(self.majorant.size(0) * self.majorant.spill(0)))
        if self.majorant is not None and start >= 2:
            # The share of σ below start − window only falls as t moves on.
            for window in {float((start / 2).lower()), min(float((start / 2).lower()), 8.0)}:
                edge = arb(min(window, 2.0**20))
                inside = tail(self.expr, side, (start - edge).lower()).span * Interval(1 - upper_tail(edge), 1)
                spill = self.majorant.size(start) * self.majorant.spill(edge)
                result = result.meet(inside + Interval(-spill, spill))
        return result


class ClosedBallSmoothing(BallSmoothing):
    def __init__(self, expr: Expr, closed: Expr) -> None:
        super().__init__(expr)
        self.closed = closed
        self._slopes = derivative(closed), derivative(derivative(closed))
        # An error function costs as much as a polynomial of degree 100.
        self._costly = any(node.op == "Phi" for node in nodes(closed))
        self._patches: dict[int, dict[int, Patch | None]] = {}

    def values(self) -> Callable[[arb], arb]:
        direct, bound = on_balls(self.closed), self.majorant
        if bound is None or not self._costly:
            return direct
        patches = self._patches.setdefault(ctx.prec, {})

        def evaluate(t: arb) -> arb:
            if not abs(t) < _PATCHED:
                return direct(t)
            centre = 2 * round(float(t) / 2)
            if centre not in patches:
                patches[centre] = closed_patch(self.closed, centre, bound.size(abs(centre)) * arb(2) ** -ctx.prec)
            patch = patches[centre]
            if patch is None or not abs(offset := t - patch.centre) <= patch.reach:
                return direct(t)
            return patch.polynomials[0](offset) + arb(0, patch.error)

        return evaluate

    def jets(self) -> Callable[[arb], Sequence[arb]]:
        program = Program(self.closed, ("x",), BALLS, watch=(self.closed, *self._slopes))
        return lambda t: program.trace(t)[1]

    def over(self, box: acb) -> acb:
        return on_boxes(self.closed)(box)

    def square_growth(self, stretch: Interval, start: arb) -> Growth:
        if self.majorant is not None and self.majorant.rate.is_zero():
            return super().square_growth(stretch, start)
        a, b, c = (growth(expr, start, {X: linear(stretch, start)}) ** 2 for expr in (self.closed, *self._slopes))
        return a + b + c

    def beyond(self, side: int, start: arb) -> Interval:
        result = super().beyond(side, start)
        return result.meet(tail(self.closed, side, start).span) if start >= 1 else result


class PatchedSmoothing(BallSmoothing):
    def __init__(self, expr: Expr, bound: Majorant, spend: Spend | None = None) -> None:
        super().__init__(expr)
        self._spend = spend
        with working_precision(128):
            self._bound, self._spill = bound, bound.spill(0)
        self._patches: dict[int, Patches] = {}

    def _evaluator(self, count: int) -> Callable[[arb], list[arb]]:
        # Patches cost far more to build than to use, so they come in few precisions.
        precision = 64 if ctx.prec <= 64 else max(192, -(-ctx.prec // 64) * 64)
        if precision > 192:
            precision = min(
                (built for built in self._patches if precision <= built <= 2 * precision), default=precision
            )
        if precision not in self._patches:
            self._patches[precision] = Patches(self.expr, self._bound, precision, self._spend)
        find = self._patches[precision].at

        def evaluate(t: arb) -> list[arb]:
            if not t.is_finite():
                return [arb.nan()] * count
            centre, reach, polynomials, error = find(t)
            offset = t - centre
            if not abs(offset) <= reach:
                return [ball(arb(0), self._bound.size(abs(t)) * self._spill)] * count
            slack = arb(0, error)
            return [polynomial(offset) + slack for polynomial in polynomials[:count]]

        return evaluate

    def values(self) -> Callable[[arb], arb]:
        evaluate = self._evaluator(1)
        return lambda t: evaluate(t)[0]

    def jets(self) -> Callable[[arb], Sequence[arb]]:
        return self._evaluator(3)

    def over(self, box: acb) -> acb:
        """|φ(x + iy)| = φ(x)·exp(y²/2) gives one bound. Lifting the path of integration gives a better one where σ
        is analytic on a wider box."""
        height, real = box.imag.abs_upper(), Interval(box.real)
        lift, scale = (height * height / 2).exp(), self._bound.size(real.size)
        best = around(0, lift * scale * self._spill)
        if height > 1.5 or abs(real).low > height + 6:
            for window in (height + 6, height + 2):
                _, values = continuation(self.expr, real.low - window, real.high + window, height)
                if values.is_finite():
                    middle = values.real.mid()
                    radius = size(values - middle) * (1 + 2 * height * density(window) * lift)
                    radius += lift * (scale + abs(middle)) * self._bound.spill(window)
                    if not radius > best.real.rad():
                        return around(middle, radius)
        return best
