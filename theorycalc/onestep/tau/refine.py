"""Step 3 of the search: polish each bracket and keep the lowest, at rising precision until the answer is sharp."""

import math
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS
from theorycalc.formula.numbers.long_doubles import LONG_EPS
from theorycalc.gaussian.quadrature.landmarks import repeating_parts
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.ball_points import precise_evaluator
from theorycalc.onestep.tau.brackets import Bracket, Landscape, wells_around_zero
from theorycalc.onestep.tau.far_loss import Handover
from theorycalc.onestep.tau.long_loss import LongLoss
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint
from theorycalc.onestep.tau.tails import Tails

_LONG_GAIN = EPS / LONG_EPS * tol.LONG_OPTIMISM if LONG_EPS < EPS else 0.0


class Precision(Enum):
    """The ways to evaluate L, from the cheapest."""

    FLOAT = auto()
    STEADIED = auto()  # float64, with the teacher's values taken at the unrounded nodes
    LONG = auto()  # long doubles
    BALLS = auto()


class _Candidate(NamedTuple):
    """The floor of a well with its bracket, or a remote one or a limit κ → ±∞ with none."""

    bracket: Bracket | None
    point: LossPoint


class _Pass(NamedTuple):
    """What to refine next, and how. If an ``optional`` pass fails, the last one's result stands."""

    precision: Precision
    landscape: Landscape
    optional: bool = False
    bits: int = tol.BITS


def refine(
    loss: Loss,
    tails: Tails,
    landscape: Landscape,
    precision: Precision,
    evaluate: Evaluator,
    is_exact: Callable[[LossPoint], bool] | None,
    handover: Handover | None = None,
) -> list[LossPoint]:
    """The lowest points of the landscape. The first pass uses ``evaluate``, which works at the given precision.

    With no ``is_exact`` it is the only one.
    """
    found = _polished(evaluate, landscape, loss.symmetric)
    if any(point.log_kappa is not None for _, point in _lowest(found)):
        is_exact = None
    if is_exact and handover and (far := _far_out(loss, handover, found)) is not None:
        found, is_exact = far, None
    while is_exact and (following := _next_pass(loss, tails, precision, found, is_exact)):
        precision = following.precision
        try:
            found = _run(loss, following)
        except AccuracyError:
            if not following.optional:
                raise
    points = [point for _, point in _lowest(found)]
    if not points or not math.isfinite(points[0].value):
        raise AccuracyError(f"near its minimum, the loss of {loss.student} and {loss.teacher} is beyond float64.")
    return points


def _far_out(loss: Loss, handover: Handover, found: list[_Candidate]) -> list[_Candidate] | None:
    """The last word on lowest wells that all lie where only a far loss can follow the student; None for any others."""
    lowest = _lowest(found)
    if not all(handover.holds_at(point.kappa) for _, point in lowest) or not lowest or handover.far is None:
        return None
    phase = max(abs(point.kappa) for _, point in lowest) * max(loss.h.frequencies or [0.0])
    if loss.h.form is not None and phase < tol.CLOSED_BALL_FREQUENCY:
        return None
    if len(lowest) == 1 and _excess(lowest[0].point) <= 1:
        return lowest
    for far in (handover.far, handover.far.finer()):
        with suppress(AccuracyError):
            lowest = _lowest(_polished(far.evaluate, _resumed(lowest), loss.symmetric))
        if len(lowest) == 1 and _excess(lowest[0].point) <= 1:
            break
    return lowest


def is_sharp(point: LossPoint) -> bool:
    """Whether the errors meet what is promised for τ* and κ*."""
    return _excess(point, tol.KAPPA_PROMISED) <= 1


def _excess(point: LossPoint, kappa_share: float = tol.KAPPA_RELATIVE) -> float:
    """By what factor the errors exceed those that are aimed at."""
    tau_error = max(tol.TAU_RELATIVE * point.value, tol.TAU_ABSOLUTE)
    size = point.log_kappa if math.isinf(point.kappa) and point.log_kappa else abs(point.kappa)
    kappa_error = max(kappa_share * size, tol.KAPPA_ABSOLUTE)
    shares = point.error / tau_error, point.step_error / kappa_error
    return math.inf if math.isnan(sum(shares)) else float(max(shares))


def _next_pass(
    loss: Loss, tails: Tails, done: Precision, found: list[_Candidate], is_exact: Callable[[LossPoint], bool]
) -> _Pass | None:
    """The cheapest higher precision that could leave one sharp minimum or a true tie; None if none is needed."""
    if done is Precision.BALLS or not loss.has_formulas:
        return None
    lowest = _lowest(found)
    bracket, point = lowest[0]
    if done is Precision.FLOAT:
        if tails.kind == "grows" and all(_overflowed(point) for _, point in lowest):
            # Where float64 overflows inside a well, it cannot say how deep the well is.
            wells = [well._replace(guess=well.low) for well, point in found if well and _overflowed(point)]
            return _Pass(Precision.BALLS, Landscape(wells, []))
        if len(lowest) > 1 or (bracket and _hides_wells(bracket)):
            # If balls are out of reach, wells that agree to rounding still give τ*, and each is as good a κ*.
            stands = all(well and not _hides_wells(well) and is_sharp(point) for well, point in lowest)
            if stands and min(abs(point.kappa) for _, point in lowest) > tol.FARTHEST_BALL_TIE:
                return None
            return _Pass(Precision.BALLS, _resumed(lowest), optional=stands)
        if is_exact(point):
            return None
        if (
            not bracket
            and loss.h.source is not None
            and tails.kind == "oscillates"
            and tails.error > tol.ROUGH_TAILS * loss.h.floor
        ):
            return None  # the formula gave no limit, so ball arithmetic has none either
        if bracket and _excess(point) > 1:
            return _Pass(Precision.STEADIED, _resumed(lowest))
    if is_sharp(point) and loss.h.form is None and abs(point.kappa) > tol.SMALL_KAPPA:
        return None  # with no closed form, balls cost a thousand times more than the search did
    if (excess := _excess(point)) > 1:
        if done is Precision.STEADIED and len(lowest) == 1 and _excess(point, tol.KAPPA_PROMISED) < _LONG_GAIN:
            return _Pass(Precision.LONG, _resumed(lowest), optional=True)
        is_deep = loss.rescaled or abs(loss.target_norm**2 - point.value) > tol.TAU_RELATIVE * point.value
        bits = tol.SHARPENING_BITS if excess < tol.NEARLY_SHARP and point.kappa and is_deep else tol.BITS
        return _Pass(Precision.BALLS, _resumed(lowest), bits=bits)
    # A tiny κ* already meets the absolute tolerance, but it deserves its own digits where they can be had.
    slope = max(abs(loss.student_mu1), loss.target_norm, tol.SMALLEST)
    unit = abs(point.kappa) or tol.ZERO_KAPPA_UNIT * loss.target_norm / slope
    intricate = len(loss.rule.edges) > tol.PLAIN_PANELS or loss.target_norm < tol.PLAIN_NORM * slope
    intricate = intricate or (loss.h.form is None and _is_costly_in_balls(loss))
    if point.step_error > tol.KAPPA_RELATIVE * unit > 0 and not intricate:
        is_near = point.kappa and point.step_error < _LONG_GAIN / tol.LONG_OPTIMISM * tol.KAPPA_RELATIVE * unit
        if is_near and done is not Precision.LONG and len(lowest) == 1:
            return _Pass(Precision.LONG, _resumed(lowest), optional=True)
        return _Pass(Precision.BALLS, _resumed(lowest), optional=True)
    return None


def _is_costly_in_balls(loss: Loss) -> bool:
    """Whether a student with no closed form has waves, or is so steep that its smoothing needs a wide window."""
    is_steep = abs(loss.origin) > tol.STEEP_ORIGIN * np.abs(loss.h.outline(tol.BULK_PROBES[1:4])).max()
    return bool(is_steep or repeating_parts(loss.student.expr))


def _overflowed(point: LossPoint) -> bool:
    return math.isinf(point.value) or math.isinf(point.step_error)


def _hides_wells(bracket: Bracket) -> bool:
    """Whether float64 could not see the slope of L over a stretch around 0 that is wide enough to matter."""
    return bracket.low < 0 < bracket.high and bracket.high - bracket.low > tol.NEAR_ZERO


def _resumed(found: list[_Candidate]) -> Landscape:
    """The landscape in which each well starts from the floor that was found."""
    wells = [bracket._replace(guess=point.kappa) for bracket, point in found if bracket]
    return Landscape(wells, [point for bracket, point in found if not bracket])


def _run(loss: Loss, step: _Pass) -> list[_Candidate]:
    if step.precision is Precision.STEADIED:
        return _polished(loss.evaluator(steady=True), step.landscape, loss.symmetric)
    if step.precision is Precision.LONG:
        return _polished(LongLoss(loss, step.landscape.wells[0].guess).evaluate, step.landscape, loss.symmetric)
    evaluate = precise_evaluator(loss, step.bits)
    wells = [inner for well in step.landscape.wells for inner in _inner_wells(evaluate, well, loss.symmetric) or [well]]
    limits = [_limit_in_balls(loss, evaluate, limit) for limit in step.landscape.limits]
    return _polished(evaluate, Landscape(wells, limits), loss.symmetric)


def _inner_wells(evaluate: Evaluator, bracket: Bracket, symmetric: bool) -> list[Bracket]:
    """The wells around κ = 0, where float64 could not tell which way L slopes."""
    width = max(-bracket.low, bracket.high)
    if not bracket.low < 0 < bracket.high or width < tol.NEAR_ZERO:
        return []
    return wells_around_zero(evaluate, width, symmetric)


def _limit_in_balls(loss: Loss, evaluate: Evaluator, limit: LossPoint) -> LossPoint:
    """Ball arithmetic has no argument for some students' limits, nor for any at the best scale."""
    if not loss.rescaled:
        with suppress(AccuracyError):
            return evaluate(limit.kappa)
    return limit._replace(change=limit.value, change_error=limit.error)


def _polished(evaluate: Evaluator, landscape: Landscape, symmetric: bool) -> list[_Candidate]:
    has_rivals = len(landscape.wells) + len(landscape.limits) > 1
    floors = [_Candidate(well, floor_of(evaluate, well, symmetric, has_rivals=has_rivals)) for well in landscape.wells]
    return floors + [_Candidate(None, point) for point in (*landscape.limits, *(landscape.remote or ()))]


def _lowest(found: list[_Candidate]) -> list[_Candidate]:
    """Those that no other is certainly below, each place once."""
    kept: list[_Candidate] = []
    for candidate in found:
        again = any(_same_place(candidate.point, point) for _, point in kept)
        if not again and not any(other.below(candidate.point) for _, other in found):
            kept.append(candidate)
    return kept


def _same_place(one: LossPoint, other: LossPoint) -> bool:
    if math.isinf(one.kappa) and not math.isclose(one.log_kappa or 0, other.log_kappa or 0, rel_tol=tol.SAME_KAPPA):
        return False
    return math.isclose(one.kappa, other.kappa, rel_tol=tol.SAME_KAPPA, abs_tol=tol.SAME_KAPPA_NEAR_ZERO)


def floor_of(evaluate: Evaluator, bracket: Bracket, symmetric: bool, *, has_rivals: bool = True) -> LossPoint:
    """Newton's method on L′, kept inside the bracket. An end of the bracket that proves wrong is moved outwards."""
    kappa = bracket.guess
    low, high = min(bracket.low, kappa), max(bracket.high, kappa)  # an earlier pass may have moved an end
    ends, overflowed = [low, high], False
    for _ in range(tol.MOST_NEWTON_STEPS):
        point = evaluate(kappa)
        overflowed |= math.isinf(point.value)
        if kappa == 0 and symmetric:
            return point._replace(step_error=0.0)
        if point.direction == 0:
            # With no curvature to go by, the minimum can be anywhere in the bracket.
            return point._replace(step_error=min(point.step_error, high - low))
        low, high = (kappa, high) if point.direction < 0 else (low, kappa)
        if symmetric and low < 0 < high < tol.SAME_KAPPA_NEAR_ZERO:  # a well as flat as κ⁶, which Newton nears slowly
            return evaluate(0.0)._replace(step_error=high)
        if abs(point.step) <= 2 * EPS * abs(kappa):
            return point._replace(step_error=point.step_error + abs(point.step))
        if high - low <= tol.STUCK_AT_END * (bracket.high - bracket.low):
            if low == ends[0] and not low < kappa + point.step:
                low = ends[0] = low - (ends[1] - ends[0])
            if high == ends[1] and not kappa + point.step < high:
                high = ends[1] = high + (ends[1] - ends[0])
        if high - low <= 4 * EPS * abs(kappa):
            return point._replace(step_error=math.inf if overflowed else high - low)
        if (moved := _after_short_step(point, bracket, has_rivals)) is not None:
            return moved
        kappa = kappa + point.step if low < kappa + point.step < high else (low + high) / 2
    return point._replace(step_error=high - low)


def _after_short_step(point: LossPoint, bracket: Bracket, has_rivals: bool) -> LossPoint | None:
    """The floor of the well without a further value of L, if Newton's step is short enough for that.

    L″ changes little across the scan's step, so a short step leaves only its square, and lowers L by what the parabola
    says. A ball that is to rank its well against rivals can take no doubt, so there the iteration goes on.
    """
    width = bracket.high - bracket.low
    left_open = point.step * point.step / width
    fall = point.slope * point.step / 2
    doubt = abs(fall * point.step) / width
    if not (
        bracket.low * bracket.high > 0
        and abs(point.step) < tol.SHORT_STEP * width
        and left_open < tol.SHORT_STEP_KAPPA * abs(point.kappa)
        and 0 < -fall < point.value / 2
        and doubt < tol.SHORT_STEP_LOSS * min(point.error, point.change_error if has_rivals else math.inf)
    ):
        return None
    moved = point._replace(kappa=point.kappa + point.step, step_error=point.step_error + left_open)
    return moved._replace(value=point.value + fall, change=point.change + fall, error=point.error + doubt)
