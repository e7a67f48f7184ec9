"""The loss along κ, and the κ at which to show it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from theorycalc.core.errors import InputError, TheoryCalcError
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.ball_points import precise_evaluator
from theorycalc.onestep.tau.closed_grid import closed_loss
from theorycalc.onestep.tau.far_loss import Handover
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.search import loss_of
from theorycalc.onestep.tau.teacher import Teacher

if TYPE_CHECKING:
    import pandas as pd


def loss_curve(student: Activation, teacher: Activation, kappas: Array, *, center: bool, rescale: bool) -> pd.DataFrame:
    """``tau_curve`` for arguments that are checked."""
    import pandas as pd

    if np.abs(kappas).max() > tol.MAX_CURVE_KAPPA:
        raise InputError(f"kappa must be at most {tol.MAX_CURVE_KAPPA:g} in size.".replace("+", ""))
    points = _points(loss_of(student, Teacher(teacher), center=center, rescale=rescale), kappas.tolist())
    columns = {"kappa": kappas, "loss": [p.value for p in points], "error": [p.error for p in points]}
    return pd.DataFrame(columns | ({"scale": [p.scale for p in points]} if rescale else {}))


def _points(loss: Loss, kappas: list[float]) -> list[LossPoint]:
    """From the closed form if there is one, and otherwise in float64, with ball arithmetic where that overflows."""
    closed = closed_loss(loss)
    points = list(map(Handover(loss).evaluator() if closed is None else closed.evaluate, kappas))
    overflowing = sorted((k for k, point in enumerate(points) if math.isinf(point.value)), key=lambda k: abs(kappas[k]))
    if overflowing and closed is None and loss.has_formulas:
        with suppress(TheoryCalcError):  # L diverges from here on, or is out of reach
            evaluate = precise_evaluator(loss)
            for k in overflowing:
                points[k] = evaluate(kappas[k])
                if math.isinf(points[k].value):
                    break
    return [point._replace(error=math.inf) if math.isinf(point.value) else point for point in points]


def default_kappas(kappa: float, minimizers: Sequence[float], kappa_near: float | None) -> Array:
    """A grid that shows the curve's shape, with more points around each minimiser that a curve can reach."""
    minimizers = [place for place in minimizers if tol.CURVE_MARGIN * abs(place) <= tol.MAX_CURVE_KAPPA]
    finite = [abs(place) for place in minimizers if place]
    if finite:
        top = tol.CURVE_MARGIN * max(finite)
    elif math.isfinite(kappa):
        top = tol.CURVE_RANGE
    else:
        top = min(2 * abs(kappa_near or tol.CURVE_RANGE), tol.WIDEST_CURVE)
    shares = 1 + np.append(0, np.outer([-1, 1], np.geomspace(*tol.CURVE_CLOSE_UP)))
    close = [place * shares for place in minimizers]
    return np.unique(np.concatenate([np.linspace(-top, top, tol.CURVE_POINTS), *close]))
