"""The global minimum of L: polish each well, compare them, and raise the precision where float64 falls short."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS
from theorycalc.core.precision import working_precision
from theorycalc.onestep.tau import brackets
from theorycalc.onestep.tau.brackets import Well
from theorycalc.onestep.tau.closed_loss import closed_loss
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint
from theorycalc.onestep.tau.tails import Tails, classify

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, KAPPA_TOLERANCE = 1e-12, 1e-22, 1e-10
_ABSOLUTE_KAPPA_TOLERANCE = 5e-10  # half of what is promised; a minimum without curvature can be placed no better
_BITS = 160
_TIE = 1e-36  # wells whose depths agree to this share are tied

Candidate = tuple[Well | None, LossPoint]  # a limit has no well


class Minimum(NamedTuple):
    """``points`` attain or approach the infimum, with the one to report first. ``evaluate`` gives L at any κ."""

    status: str
    points: list[LossPoint]
    evaluate: Evaluator
    tails: Tails


def tolerance(tau: float) -> float:
    return max(RELATIVE_TOLERANCE * tau, ABSOLUTE_TOLERANCE)


def is_sharp(point: LossPoint) -> bool:
    """Whether the errors meet what is promised for τ* and κ*."""
    allowed = max(KAPPA_TOLERANCE * abs(point.kappa), _ABSOLUTE_KAPPA_TOLERANCE)
    return point.error <= tolerance(point.value) and point.step_error <= allowed


def minimise(loss: Loss, settled: Callable[[list[LossPoint]], bool]) -> Minimum:
    """``settled`` tells whether an exact form makes more digits of the best points needless."""
    if loss.h.is_constant:
        evaluate = loss.evaluator()
        return Minimum("flat", [evaluate(0.0)._replace(step_error=0.0)], evaluate, Tails("settles"))
    closed = closed_loss(loss)
    if closed is not None:
        tails = Tails("oscillates" if closed.bounded else "grows")
        landscape = brackets.closed_form(closed, symmetric=loss.symmetric)
        evaluate = in_balls(closed.balls)
        ends = [evaluate(end * math.inf) for end in landscape.ends]
    else:
        tails = classify(loss)
        landscape = brackets.scanned(loss, tails)
        evaluate = loss.evaluator()
        if not landscape.wells and not landscape.ends:
            origin = evaluate(0.0)
            raise AccuracyError(
                f"τ* is {origin.value:.10g}, but κ* cannot be located: the loss of {loss.student} and {loss.teacher} "
                "varies by less than float64 can show."
            )
        if tails.kind == "grows" and landscape.ends:
            raise AccuracyError(
                f"for {loss.student} and {loss.teacher}, L is still falling at |κ| = {tails.reach:.3g}."
            )
        ends = brackets.limits(loss, tails, landscape.ends)
    found: list[Candidate] = [(w, _polish(evaluate, w, loss.symmetric)) for w in landscape.wells]
    formulas = loss.student.expr is not None and loss.teacher.expr is not None
    # Where float64 overflows inside a well, it cannot say how deep the well is.
    unknown = [(well, point) for well, point in found if math.isinf(point.value) or math.isinf(point.step_error)]
    found = _lowest([*found, *((None, point) for point in ends)])
    if closed is None and formulas and tails.kind == "grows" and all(item in unknown for item in found):
        found = _sharpened(loss, [(well, point._replace(kappa=well.low)) for well, point in unknown if well])
    elif closed is None and formulas and (_hidden(found) or not settled([point for _, point in found])):
        found = _refined(loss, found)
    if not found or not math.isfinite(found[0][1].value):
        raise AccuracyError(f"near its minimum, the loss of {loss.student} and {loss.teacher} is beyond float64.")
    points = [point for _, point in found]
    points = [point for point in points if math.isfinite(point.kappa)] or points
    if loss.symmetric:
        points += [point._replace(kappa=-point.kappa) for point in points if point.kappa > 0]
    points.sort(key=lambda point: (point.kappa <= 0, abs(point.kappa)))
    status = "unattained" if math.isinf(points[0].kappa) else "unique" if len(points) == 1 else "tied"
    return Minimum(status, points, evaluate, tails)


def _hidden(found: list[Candidate]) -> bool:
    """Whether float64 could not see the slope of L over a stretch around 0 that is wide enough to matter."""
    return any(well and well.low < 0 < well.high and well.high - well.low > 1e-7 for well, _ in found)


def _refined(loss: Loss, found: list[Candidate]) -> list[Candidate]:
    """The candidates again, by the cheapest means that leaves one sharp minimum or a true tie."""
    well, point = found[0]
    if len(found) > 1 or _hidden(found):
        return _sharpened(loss, found)
    if well and not is_sharp(point):
        point = _polish(loss.evaluator(steady=True), well._replace(guess=point.kappa), loss.symmetric)
    if not is_sharp(point):
        return _sharpened(loss, [(well, point)])
    # A tiny κ* already meets the absolute tolerance, but it deserves its own digits where they can be had.
    unit = abs(point.kappa) or 1e-2 * loss.target_norm / max(abs(loss.student_mu1), loss.target_norm, 1e-300)
    if point.step_error > KAPPA_TOLERANCE * unit > 0:
        with suppress(AccuracyError):
            return _sharpened(loss, [(well, point)])
    return [(well, point)]


def _lowest(found: list[Candidate]) -> list[Candidate]:
    """Those that no other is certainly below, each place once."""
    kept: list[Candidate] = []
    for well, point in found:
        again = any(math.isclose(point.kappa, p.kappa, rel_tol=1e-9, abs_tol=1e-12) for _, p in kept)
        if not again and not any(other.below(point) for _, other in found):
            kept.append((well, point))
    return kept


def _polish(evaluate: Evaluator, well: Well, symmetric: bool) -> LossPoint:
    """Newton's method on L′, kept inside the bracket. An end of the bracket that proves wrong is moved outwards."""
    low, high, kappa = well
    ends, overflowed = [low, high], False
    for _ in range(200):
        point = evaluate(kappa)
        overflowed |= math.isinf(point.value)
        if kappa == 0 and symmetric:
            return point._replace(step_error=0.0)
        if point.direction == 0:
            # With no curvature to go by, the minimum can be anywhere in the bracket.
            return point._replace(step_error=min(point.step_error, high - low))
        low, high = (kappa, high) if point.direction < 0 else (low, kappa)
        if abs(point.step) <= 2 * EPS * abs(kappa):
            return point._replace(step_error=point.step_error + abs(point.step))
        if high - low <= 1e-3 * (well.high - well.low) and (low == ends[0] or high == ends[1]):
            if low == ends[0] and not low < kappa + point.step:
                low = ends[0] = low - (ends[1] - ends[0])
            if high == ends[1] and not kappa + point.step < high:
                high = ends[1] = high + (ends[1] - ends[0])
        if high - low <= 4 * EPS * abs(kappa):
            return point._replace(step_error=math.inf if overflowed else high - low)
        # L″ changes little across the scan's step, so a Newton step this short leaves only its square, and lowers L by
        # what the parabola says. Ball arithmetic records no slope, so there the iteration goes on.
        left = point.step * point.step / (well.high - well.low)
        fall = point.slope * point.step / 2
        doubt = abs(fall * point.step) / (well.high - well.low)
        short = (
            abs(point.step) < 1e-5 * (well.high - well.low) and left < 1e-13 * abs(kappa) and well.low * well.high > 0
        )
        if short and 0 < -fall < point.value / 2 and doubt < 0.1 * min(point.error, point.change_error):
            moved = point._replace(kappa=kappa + point.step, step_error=point.step_error + left)
            return moved._replace(value=point.value + fall, change=point.change + fall, error=point.error + doubt)
        kappa = kappa + point.step if low < kappa + point.step < high else (low + high) / 2
    return point._replace(step_error=high - low)


def precise_evaluator(loss: Loss) -> Evaluator:
    """L in ball arithmetic, for two formulas."""
    from theorycalc.onestep.tau.precise import PreciseLoss

    precise = PreciseLoss(loss.student.formula("this"), loss.teacher.formula("this"), center=loss.center, bits=_BITS)

    def balls(kappa: float) -> tuple[Any, ...]:
        return (0, *precise.at(kappa)) if math.isfinite(kappa) else (0, precise.limit(int(np.sign(kappa))), 0, 0)

    return in_balls(balls)


def _sharpened(loss: Loss, found: list[Candidate]) -> list[Candidate]:
    """The same candidates in ball arithmetic."""
    evaluate = precise_evaluator(loss)
    again: list[Candidate] = []
    for well, point in found:
        if well is None:
            try:
                again.append((None, evaluate(point.kappa)))
            except AccuracyError:  # ball arithmetic has no argument for this student's limit
                again.append((None, point._replace(change=point.value, change_error=point.error)))
            continue
        inner = _inner_wells(evaluate, well, loss.symmetric) if well.low < 0 < well.high else []
        again += [(w, _polish(evaluate, w, loss.symmetric)) for w in inner or [well._replace(guess=point.kappa)]]
    return _lowest(again)


def _inner_wells(evaluate: Evaluator, well: Well, symmetric: bool) -> list[Well]:
    """The wells around κ = 0, where float64 could not tell which way L slopes."""
    width = max(-well.low, well.high)
    if width < 1e-7:
        return []
    right = np.geomspace(1e-10, width, max(3, round(math.log(width / 1e-10, 8)))).tolist()
    signs = [evaluate(kappa).direction for kappa in right]
    mirrored = [-sign for sign in signs] if symmetric else [evaluate(-kappa).direction for kappa in right]
    kappas = np.array([-kappa for kappa in reversed(right)] + right)
    return brackets.from_signs(kappas, np.array(mirrored[::-1] + signs, dtype=float), symmetric)


def in_balls(balls: Callable[[float], tuple[Any, ...]]) -> Evaluator:
    """An evaluator from a function that gives a constant, and L less that constant with its two derivatives."""
    from flint import arb

    def evaluate(kappa: float) -> LossPoint:
        with working_precision(2 * _BITS):
            constant, change, slope, bend = map(arb, balls(kappa))
            total = constant + change
            if not total.is_finite():
                return LossPoint.overflowing(kappa)
            step, step_error = (math.nan, math.inf) if math.isfinite(kappa) else (0.0, 0.0)
            if bend > 0 and math.isfinite(kappa):
                newton = -slope / bend
                step, step_error = float(newton.mid()), float(newton.rad())
                if abs(step) < 1e-12 * abs(kappa):
                    change += slope * newton / 2  # the floor of the well, which no float κ hits exactly
            value = 0.0 if total.contains(0) else float(total.mid())
            error = 2 * float(total.rad()) + EPS * value + float(abs(constant + change - total).mid()) * 2
            change += arb(0, (abs(change) * _TIE).abs_upper())
            return LossPoint(kappa, value, error, change, 0.0, (slope > 0) - (slope < 0), step, step_error)

    return evaluate
