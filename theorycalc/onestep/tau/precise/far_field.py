"""L at large |κ|: its limits, and lower bounds on half-lines, by one argument for each class of student."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from flint import acb, arb, ctx

from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.envelopes import tail
from theorycalc.formula.numbers.balls import INFINITY, ball, constant_ball, lower
from theorycalc.formula.numbers.boxes import size
from theorycalc.formula.numbers.interval_functions import clipped, values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.tree import X
from theorycalc.gaussian.precise import rules
from theorycalc.gaussian.precise.integrals import mean
from theorycalc.gaussian.precise.majorant import density, upper_tail
from theorycalc.gaussian.precise.pieces import pieces, values_between
from theorycalc.gaussian.precise.smoothing import ClosedBallSmoothing
from theorycalc.onestep.tau.precise.pair import BallPair
from theorycalc.onestep.tau.precise.transform import Transform
from theorycalc.onestep.tau.precise.waves import Split, smoothed_waves, teacher_waves, wave_terms

_FAR = 2**40


class FarField:
    """The methods work at the precision in force."""

    argument: str

    def limit(self, sign: int) -> arb:
        """A ball around L(sign·∞)."""
        raise NotImplementedError

    def lower_bound(self, sign: int, span: Interval, slack: arb) -> arb:
        """A number below L(sign·k) for every k in the interval, which lies in [0, ∞].

        Where L approaches its limit from above, the bound for a far enough span is within about ``slack`` of it.
        """
        raise NotImplementedError


@lru_cache(maxsize=32)
def far_field(pair: BallPair) -> FarField:
    """The argument that fits the student."""
    waves = smoothed_waves(pair.student)
    if waves is not None:
        return Periodic(pair, waves)
    with working_precision(128):
        formulas = [pair.student, *([pair.h.closed] if isinstance(pair.h, ClosedBallSmoothing) else [])]
        if any(tail(f, side, arb(_FAR)).span.sign and _grows(f, side) for f in formulas for side in (1, -1)):
            return Growing(pair)
        if all(_level(pair, side) is not None for side in (1, -1)):
            return Saturating(pair)
    raise AccuracyError(
        f"there is no bound on L at large |κ|: the student {quoted(repr(pair.student))} is not proved to grow like a "
        "power, to tend to constants, or to be a sum of sine waves."
    )


def _grows(formula: tree.Expr, side: int) -> bool:
    form = tail(formula, side, arb(_FAR)).form
    if form is None or not form.factor.sign:
        return False
    return bool(form.rate.low > 0 or (form.rate.low >= 0 and form.power > 0))


def _level(pair: BallPair, side: int) -> arb | None:
    """A tight ball around the student's limit on one side, or None."""
    for start in (arb(_FAR), arb(2) ** (2 * ctx.prec)):
        span = tail(pair.student, side, start).span
        if span.finite and span.high - span.low <= arb(2) ** (16 - ctx.prec) * span.size.max(pair.scale.sqrt()):
            return span.ball()
    return None


class Growing(FarField):
    """If |h(κx)| ≥ m on a set of probability p, then √L ≥ m·√p − ‖target‖."""

    argument = "growing"

    def __init__(self, pair: BallPair) -> None:
        self._pair = pair

    def limit(self, sign: int) -> arb:
        return INFINITY

    def lower_bound(self, sign: int, span: Interval, slack: arb) -> arb:
        best = arb(0)
        if not span.finite:
            for start in (0.5, 1, 2, 4):
                least = [abs(self._pair.h.beyond(side, span.low * start)).low for side in (1, -1)]
                distance = (sum(m * m for m in least) * upper_tail(arb(start))).lower().max(0).sqrt() - self._pair.norm
                best = max(best, lower(distance * distance) if distance > 0 else best)
        return best


class Saturating(FarField):
    """Let h tend to c on one side, and d = h − c. With t = |κ|·x, that side's part of L(κ) − L(∞) is

        (1/|κ|)·∫ d(t)·(d(t) + 2c − 2f(t/|κ|))·φ(t/|κ|) dt.

    The integral is computed over cells of t, on each of which f and φ are frozen and their variation is bounded.
    """

    argument = "saturating"

    def __init__(self, pair: BallPair) -> None:
        self._pair = pair
        self._limits: dict[tuple[int, int], arb] = {}
        self._known_levels: dict[int, dict[int, arb | None]] = {}
        self._gaps: dict[tuple[int, float, float], arb] = {}
        self._integrals: dict[tuple[int, float, float], tuple[arb, arb]] = {}

    def _levels(self) -> dict[int, arb]:
        if ctx.prec not in self._known_levels:
            self._known_levels[ctx.prec] = {side: _level(self._pair, side) for side in (1, -1)}
        levels = {side: level for side, level in self._known_levels[ctx.prec].items() if level is not None}
        if len(levels) < 2:
            raise AccuracyError(f"the student {quoted(repr(self._pair.student))} nears its limits too slowly.")
        return levels

    def limit(self, sign: int) -> arb:
        if (sign, ctx.prec) not in self._limits:
            levels = self._levels()
            middle, step = (levels[1] + levels[-1]) / 2, sign * (levels[1] - levels[-1]) / 2
            odd = mean(self._pair.teacher * tree.call("sign", X), bits=ctx.prec)
            self._limits[sign, ctx.prec] = self._pair.square(middle) + step * (step - 2 * odd)
        return self._limits[sign, ctx.prec]

    def _gap(self, side: int, level: arb, start: float, end: float = math.inf) -> arb:
        """A bound of |d| on a cell."""
        if (side, start, end) not in self._gaps:
            if end == math.inf:
                values = self._pair.h.beyond(side, arb(start))
            else:
                with working_precision(64):
                    values = self._pair.h.between(Interval(arb(start), arb(end)) * side)
            bound = (values - Interval(level)).size
            self._gaps[side, start, end] = bound if end == math.inf else min(bound, self._gap(side, level, start))
        return self._gaps[side, start, end]

    def _integral(self, side: int, level: arb, start: float, end: float) -> tuple[arb, arb]:
        """∫ d and ∫ d² over a cell."""
        if (side, start, end) not in self._integrals:
            h, gap = self._pair.h, self._gap(side, level, 0)

            def envelope(_: acb, box: acb) -> arb:
                most = size(h.over(side * box) - level)
                return most * most / gap + most

            with working_precision(64 + self._pair.extra):
                rule = rules.fit(pieces(X, start, end), envelope, gap * 2.0**-30)
                function = h.values()
                gaps = [function(side * t) - level for t in rule.nodes]
            first = sum((w * d for w, d in zip(rule.weights, gaps, strict=True)), arb(0))
            second = sum((w * d * d for w, d in zip(rule.weights, gaps, strict=True)), arb(0))
            self._integrals[side, start, end] = ball(first, rule.error), ball(second, rule.error * gap)
        return self._integrals[side, start, end]

    def lower_bound(self, sign: int, span: Interval, slack: arb) -> arb:
        if not span.low > 0:
            return arb(0)
        levels, total, beyond = self._levels(), arb(0), arb(0)
        for side, level in levels.items():
            if not self._gap(side, level, 0).is_finite():
                return arb(0)
            edges = [0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0]
            while True:
                gap = self._gap(side, level, edges[-1])
                rest = gap * (gap + 2 * (abs(level) + self._pair.norm))
                if rest <= slack / 2 or edges[-1] > 2.0**200 or gap <= 4 * level.rad():
                    break
                fine = gap > self._gap(side, level, 0) * 2.0**-10
                edges += [edges[-1] * step for step in ((1.25, 1.5, 1.75, 2) if fine else (2,))]
            beyond += rest
            total += sum(self._cell(side, level, sign * side, cell, span) for cell in pairwise(edges))
        return lower(self.limit(sign) + (Interval(total * density(0)) / span).low - beyond)

    def _cell(self, side: int, level: arb, direction: int, cell: tuple[float, float], span: Interval) -> arb:
        """One cell's part of the integral, over φ(0), for every |κ| in the interval; x has the sign ``direction``."""
        gap, extent = self._gap(side, level, *cell), Interval(arb(cell[0]), arb(cell[1])) / span
        places, teacher = extent * direction, self._pair.teacher
        values = values_over(teacher, places)
        if extent.low.is_zero() and extent.high <= 1:
            values = values_between(teacher, places.low, places.high)  # a jump at 0 does not count
        excess = level + self._pair.shift() - values.ball()
        frozen, weight = excess.mid(), clipped("exp", extent**2 * Interval(Fraction(-1, 2))).ball()
        first, second = self._integral(side, level, *cell)
        variation = (gap + 2 * abs(frozen)) * weight.rad() + 2 * excess.rad()
        return ball((second + 2 * frozen * first) * weight.mid(), (arb(cell[1]) - cell[0]) * gap * variation)


class Periodic(FarField):
    """For h = level + waves, L is a constant, Gaussians in κ, and the Fourier transform of the teacher's rest."""

    argument = "periodic"

    def __init__(self, pair: BallPair, student: Split) -> None:
        teacher = teacher_waves(pair)
        self._pair, self._student, self._rest = pair, student, teacher.rest
        self._waves = wave_terms(student.waves, teacher.waves)
        self._transforms: dict[int, Transform] = {}

    def limit(self, sign: int) -> arb:
        far = values_over(self._waves, Interval(arb(2) ** 100_000, INFINITY) * sign)
        return self._pair.square(constant_ball(self._student.rest)) + far.ball()

    def lower_bound(self, sign: int, span: Interval, slack: arb) -> arb:
        level = constant_ball(self._student.rest)
        total = Interval(self._pair.square(level)) + values_over(self._waves, span * sign)
        waves = [[constant_ball(part) for part in wave] for wave in self._student.waves]
        strength = sum((2 * abs(amplitude) for amplitude, _, _ in waves), arb(0))
        for amplitude, frequency, phase in waves:
            # The slack is rounded down to one of few values, for the sake of the cache.
            bits = -(-max(int(rules.log2(strength) - rules.log2(slack)), 1) // 32) * 32
            if bits not in self._transforms:
                self._transforms[bits] = Transform(self._rest, level + self._pair.shift(), arb(2) ** -bits)
            turn = Interval(frequency).sign * sign
            if not turn:
                return arb(0)
            product = self._transforms[bits].against_wave(span * Interval(abs(frequency)), turn * phase)
            total = total + product * Interval(-2 * turn * amplitude)
        return total.low
