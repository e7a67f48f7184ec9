"""τ* over many pairs, and the loss along κ, as DataFrames."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, TheoryCalcError
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation, ActivationLike, as_activation
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.ball_points import precise_evaluator
from theorycalc.onestep.tau.closed_grid import closed_loss
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.solve import TauStar, tau_star

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    "student",
    "teacher",
    "tau",
    "kappa",
    "error",
    "status",
    "minimizers",
    "kernel_bound",
    "beats_kernel",
    "failed_hypotheses",
)
_ON_REQUEST = ("tau_digits", "kappa_digits", "enclosure", "kappa_enclosure")


def table_row(result: TauStar) -> dict[str, Any]:
    """A result's entries in a table of pairs."""
    asked = [name for name in _ON_REQUEST if (result.tau_digits if "digits" in name else result.enclosure)]
    return {name: getattr(result, name) for name in (*_COLUMNS, *asked)}


def tau_table(
    students: Iterable[ActivationLike] | ActivationLike,
    teachers: Iterable[ActivationLike] | ActivationLike,
    *,
    center: bool = False,
) -> pd.DataFrame:
    """``tau_star`` for every student with every teacher, one row a pair. A pair that has no result raises."""
    import pandas as pd

    learners, targets = _activations(students, "student"), _activations(teachers, "teacher")
    return pd.DataFrame([table_row(tau_star(s, t, center=center)) for s in learners for t in targets])


def _activations(sources: Any, role: str) -> list[Activation]:
    several = checks.is_list(sources)
    found = [as_activation(source, role) for source in (sources if several else [sources])]
    if not found:
        raise InputError(f"there is no {role}: give at least one.")
    return found


def tau_curve(
    student: ActivationLike, teacher: ActivationLike, *, kappa: Any = None, center: bool = False
) -> pd.DataFrame:
    """L(κ) of equation (2.6) of Ba et al., with the columns ``kappa``, ``loss`` and ``error``.

    By default κ covers both signs, out to well past the minimiser. Where L diverges or is too large to compute,
    ``loss`` and ``error`` are inf.
    """
    import pandas as pd

    pair = as_activation(student, "student"), as_activation(teacher, "teacher")
    loss = Loss(*pair, center=checks.flag("center", center))
    kappas = default_kappas(tau_star(*pair, center=center)) if kappa is None else checks.array("kappa", kappa).ravel()
    if np.abs(kappas).max() > tol.MAX_CURVE_KAPPA:
        raise InputError(f"kappa must be at most {tol.MAX_CURVE_KAPPA:g} in size.".replace("+", ""))
    points = _points(loss, kappas.tolist())
    return pd.DataFrame({"kappa": kappas, "loss": [p.value for p in points], "error": [p.error for p in points]})


def _points(loss: Loss, kappas: list[float]) -> list[LossPoint]:
    """From the closed form if there is one, and otherwise in float64, with ball arithmetic where that overflows."""
    closed = closed_loss(loss)
    points = list(map(loss.evaluator() if closed is None else closed.evaluate, kappas))
    overflowing = sorted((k for k, point in enumerate(points) if math.isinf(point.value)), key=lambda k: abs(kappas[k]))
    if overflowing and closed is None and loss.has_formulas:
        with suppress(TheoryCalcError):  # L diverges from here on, or is out of reach
            evaluate = precise_evaluator(loss)
            for k in overflowing:
                points[k] = evaluate(kappas[k])
                if math.isinf(points[k].value):
                    break
    return [point._replace(error=math.inf) if math.isinf(point.value) else point for point in points]


def default_kappas(result: TauStar) -> Array:
    """A grid that shows the curve's shape, with more points around each minimiser."""
    finite = [abs(kappa) for kappa in result.minimizers if kappa]
    if finite:
        top = tol.CURVE_MARGIN * max(finite)
    elif math.isfinite(result.kappa):
        top = tol.CURVE_RANGE
    else:
        top = min(2 * abs(result.kappa_near or tol.CURVE_RANGE), tol.WIDEST_CURVE)
    shares = 1 + np.append(0, np.outer([-1, 1], np.geomspace(*tol.CURVE_CLOSE_UP)))
    close = [kappa * shares for kappa in result.minimizers]
    return np.unique(np.concatenate([np.linspace(-top, top, tol.CURVE_POINTS), *close]))
