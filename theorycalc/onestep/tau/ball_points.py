"""Points of L from ball arithmetic, in the form that the search takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS
from theorycalc.core.precision import working_precision
from theorycalc.formula.singularities import is_staircase, is_wave
from theorycalc.gaussian.quadrature.landmarks import repeating_parts
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint

if TYPE_CHECKING:
    from flint import arb


def precise_evaluator(loss: Loss, bits: int = tol.BITS) -> Evaluator:
    """L in ball arithmetic, for two formulas."""
    from flint import arb

    from theorycalc.onestep.tau.precise import PreciseLoss
    from theorycalc.onestep.tau.precise.scaled import PreciseScaledLoss

    pair, zero = (loss.student.formula("this"), loss.teacher.formula("this")), arb(0)
    kind = PreciseScaledLoss if loss.rescaled else PreciseLoss
    precise = cache(lambda: kind(*pair, center=loss.center, bits=bits, most_nodes=tol.MOST_BALL_NODES))

    kinks = int((abs(loss.rule.mesh.kinks) < loss.rule.reach).sum())
    stairs = filter(is_staircase, repeating_parts(pair[0]))
    climbs_waves = any(is_wave(part) for stair in stairs for part in repeating_parts(stair.args[0]))

    def balls(kappa: float) -> Sequence[arb]:
        if kinks > tol.MOST_BALL_KINKS:
            raise AccuracyError(
                f"float64 does not settle the minimum near κ = {kappa:.6g}, and {loss.teacher} has {kinks:,} kinks or "
                f"steps. The limit for ball arithmetic is {tol.MOST_BALL_KINKS}."
            )
        if climbs_waves and loss.h.frequencies:  # locating its steps all along the line takes minutes
            raise AccuracyError(
                f"float64 does not settle the minimum near κ = {kappa:.6g}, and ball arithmetic cannot follow "
                f"{loss.student}, a staircase of a wave, in reasonable time."
            )
        if loss.h.frequencies and loss.h.form is None and tol.MOST_BALL_KAPPA < abs(kappa) < math.inf:
            raise AccuracyError(
                f"float64 does not settle the minimum near κ = {kappa:.6g}, and ball arithmetic follows the "
                f"oscillations of {loss.student} only up to |κ| = {tol.MOST_BALL_KAPPA}, the limit."
            )
        if math.isfinite(kappa):
            return zero, *precise().at(kappa)
        plain = precise()
        assert isinstance(plain, PreciseLoss)  # the limits at the best scale stay in float64
        return zero, plain.limit(1 if kappa > 0 else -1), zero, zero

    return lambda kappa: ball_point(balls, kappa)


def ball_point(balls: Callable[[float], Sequence[arb]], kappa: float) -> LossPoint:
    """The point at κ, from a function that gives a constant, and L less that constant with its two derivatives."""
    from flint import arb

    with working_precision(2 * tol.BITS):
        constant, change, slope, bend = map(arb, balls(kappa))
        total = constant + change
        if not total.is_finite():
            return LossPoint.overflowing(kappa)
        step, step_error = (math.nan, math.inf) if math.isfinite(kappa) else (0.0, 0.0)
        if bend > 0 and math.isfinite(kappa):
            newton = -slope / bend
            step, step_error = float(newton.mid()), float(newton.rad())
            if abs(step) < tol.AT_FLOOR * abs(kappa):
                change += slope * newton / 2  # the floor of the well, which no float κ hits exactly
        value = 0.0 if total.contains(0) else float(total.mid())
        error = 2 * float(total.rad()) + EPS * value + float(abs(constant + change - total).mid()) * 2
        change += arb(0, (abs(change) * tol.TIE).abs_upper())
        direction = 1 if slope > 0 else -1 if slope < 0 else 0
        return LossPoint(kappa, value, error, change, 0.0, direction, step, step_error, float(slope.mid()))
