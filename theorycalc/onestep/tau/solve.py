"""τ* and κ* for a pair of activations."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import EPS
from theorycalc.formula import assignments
from theorycalc.formula.assignments import At
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.activation import Activation, ActivationLike, as_pair
from theorycalc.onestep.tau import hypotheses, search, tolerances as tol
from theorycalc.onestep.tau.exact import Exact, exact_forms
from theorycalc.onestep.tau.general_forms import GeneralForms
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.refine import is_sharp
from theorycalc.onestep.tau.rescale.loss import ScaledLoss
from theorycalc.onestep.tau.result import TauStar
from theorycalc.onestep.tau.search import LossSearch
from theorycalc.onestep.tau.teacher import Teacher


def tau_star(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    at: At = None,
    center: bool = False,
    rescale: bool = False,
    digits: int | None = None,
    certify: bool = False,
    tolerance: float = 1e-6,
) -> TauStar:
    """τ* = inf over all real κ of E (σ*(x) − E σ(κx + z))², for independent standard normal x and z.

    This is equation (2.6) of Ba et al. τ* is right to a relative 1e-12 (or an absolute 1e-22) and κ* to 1e-9. The
    errors are careful estimates, not proofs.

    Parameters
    ----------
    student, teacher
        The activations σ and σ*.
    at
        The values of their parameters, as in ``{"b": 2}``.
    center
        Subtract each activation's Gaussian mean first.
    rescale
        Take the infimum over a factor on the student's output too, as a trained second layer does.
    digits
        Add so many correct digits.
    certify
        Add intervals that are proved. Not with ``rescale``.
    tolerance
        How close a finite κ must come to an infimum that is not attained. The result states a wider one if this one
        is out of reach.

    Returns
    -------
    TauStar
        With ``tau``, ``kappa``, ``scale``, ``error``, ``status`` and ``minimizers``.

    Raises
    ------
    InputError
        Where τ* is undefined, or a parameter has no value.
    AccuracyError
        Where τ* is out of reach.

    Examples
    --------
    >>> import theorycalc as tc
    >>> tc.tau_star("erf(b*x)", "erf", at={"b": 2}).kappa_exact
    3/2
    >>> round(tc.tau_star("atan", "tanh", rescale=True).scale, 6)
    0.730826
    """
    values = assignments.point(at)
    pair = as_pair(values, student=student, teacher=teacher)
    settings = checked_settings(center=center, rescale=rescale, digits=digits, certify=certify, tolerance=tolerance)
    result = solved(pair[0], Teacher(pair[1]), settings)
    return replace(result, **GeneralForms(student, teacher).at(values, result)) if values else result


class Settings(NamedTuple):
    """The options of ``tau_star`` that do not name the pair."""

    center: bool
    rescale: bool
    digits: int | None
    certify: bool
    tolerance: float


def checked_settings(*, center: bool, rescale: bool, digits: int | None, certify: bool, tolerance: float) -> Settings:
    center, rescale = checks.flag("center", center), checks.flag("rescale", rescale)
    if checks.flag("certify", certify) and rescale:
        raise InputError(
            "certify proves only the paper's τ*. Leave out rescale, and multiply the student by its scale."
        )
    if digits is not None:
        from theorycalc.core.digits import checked_digits

        digits = checked_digits(digits)
    return Settings(center, rescale, digits, bool(certify), checks.real("tolerance", tolerance, above=0))


def solved(student: Activation, teacher: Teacher, settings: Settings) -> TauStar:
    """``tau_star`` for arguments that are checked."""
    if settings.digits is not None or settings.certify:
        for f in (student, teacher.activation):
            f.formula("certify" if settings.certify else "digits")
    return concluded(search.loss_of(student, teacher, center=settings.center, rescale=settings.rescale), settings)


def concluded(loss: Loss, settings: Settings, start: search.Bracketed | None = None) -> TauStar:
    """The result for a loss, whose search may have had its ``start`` together with others."""
    center, rescale, digits, certify, tolerance = settings
    pair = loss.student, loss.teacher
    named: dict[float, Exact] = {}

    def name(point: LossPoint) -> Exact:
        if point.kappa not in named:
            named[point.kappa] = exact_forms(loss, point)
        return named[point.kappa]

    found = search.minimise(loss, lambda point: name(point).tau is not None, start)
    exact = name(found.minimum.best)
    minimum = found.minimum.with_best(_adopted(found.minimum.best, exact))
    has_no_well = minimum.best.is_limit or minimum.flat
    is_tiny_limit = rescale and has_no_well and minimum.best.error <= tol.LIMIT_ABSOLUTE * loss.unit**2
    notes: tuple[str, ...] = () if is_sharp(minimum.best) or is_tiny_limit else (_shortfall(loss, minimum.best),)
    if minimum.others and loss.has_formulas and isinstance(minimum.best.change, float):
        notes += (
            "the tied minimisers agree to float64's rounding; ball arithmetic, which could rank them, is out of reach",
        )
    kernel_bound = loss.moments.mu2**2
    if (
        isinstance(loss, ScaledLoss)
        and minimum.best.value > kernel_bound + 2 * minimum.best.error
        and loss.may_have_mean
    ):
        notes += (
            "the student's mean is within rounding of 0, and is taken as 0; with any other mean, a tiny κ and a huge "
            "scale may fit the teacher's mean and slope, and bring τ* down to the kernel bound",
        )
    near, log_kappa = None, minimum.best.log_kappa if math.isinf(minimum.kappa) else None
    if log_kappa is not None:
        notes += (f"κ* is finite, but beyond float64: log |κ*| = {log_kappa:.10g}",)
    if minimum.best.is_limit and not minimum.flat:
        near, tolerance = _finite_kappa(loss, found, minimum.best, tolerance)
    fields: dict[str, Any] = {"beats_kernel": 10 * minimum.best.value < kernel_bound}
    if digits is not None or certify:
        from theorycalc.onestep.tau.high_precision import high_precision

        precise_fields, corrected = high_precision(loss, minimum, exact, digits, certify)
        fields |= precise_fields
        if corrected is not None:
            minimum, exact, near = corrected, Exact(), None
    return TauStar(
        student=pair[0].label,
        teacher=pair[1].label,
        center=center,
        tau=minimum.best.value,
        kappa=minimum.kappa,
        error=float(minimum.best.error),
        kappa_error=minimum.best.step_error,
        log_kappa=log_kappa,
        status=minimum.status,
        minimizers=minimum.minimizers,
        kappa_near=None if near is None else near.kappa,
        rescale=rescale,
        scale=minimum.best.scale,
        scale_near=near.scale if near is not None and rescale else None,
        tolerance=tolerance,
        tau_exact=exact.tau,
        kappa_exact=exact.kappa,
        kernel_bound=kernel_bound,
        failed_hypotheses=hypotheses.failed_hypotheses(loss),
        notes=notes,
        _pair=pair,
        **fields,
    )


def _adopted(best: LossPoint, exact: Exact) -> LossPoint:
    """The point with the values of its exact forms, and with a τ* that is lost in its error set to zero."""
    if best.value < best.error / 2:
        best = best._replace(value=0.0, error=best.error + best.value)
    if exact.tau is not None:
        value = constant_value(exact.tau)
        best = best._replace(value=value, error=EPS * value)
    if exact.kappa is not None:
        kappa = constant_value(exact.kappa)
        best = best._replace(kappa=kappa, step_error=0.0)
    spacing = EPS * abs(best.kappa) if math.isfinite(best.kappa) else 0.0
    return best._replace(step_error=best.step_error + spacing)


def _shortfall(loss: Loss, best: LossPoint) -> str:
    """What to say of errors above the promised ones. They are tolerated only slightly, and only for callables."""
    place = f"log |κ| = {best.log_kappa:.6g}" if best.log_kappa and math.isinf(best.kappa) else f"κ = {best.kappa:.6g}"
    found = f"τ* = {best.value:.6g} ± {best.error:.1e} at {place} ± {best.step_error:.1e}"
    if loss.has_formulas:
        raise AccuracyError(f"for {loss.student} and {loss.teacher} the search reaches only {found}.")
    if best.error > tol.CALLABLE_TAU * loss.target_norm**2 + tol.TAU_ABSOLUTE:
        raise AccuracyError(f"float64 gives only {found}, and a callable allows no more. Give formulas instead.")
    return f"a callable is limited to float64, which gives only {found}; formulas get the full accuracy"


def _finite_kappa(loss: Loss, found: LossSearch, best: LossPoint, tolerance: float) -> tuple[LossPoint, float]:
    """The point at a finite κ, and the tolerance that it meets: the one asked for, unless that lies beyond reach."""
    if best.reached_at is not None:
        return found.evaluate(best.reached_at), max(tolerance, float(f"{2 * tol.GAP_MARGIN * best.error:.2g}"))
    oscillates = found.tails.kind == "oscillates" or bool(loss.rescaled and loss.h.frequencies)
    farthest = tol.FARTHEST_FINITE
    if oscillates:
        farthest = max(tol.FARTHEST_FREQUENCY / max(loss.h.frequencies or [1.0]), tol.FARTHEST_AT_LEAST)
    kappa = math.copysign(1.0, best.kappa)
    tried: list[tuple[float, LossPoint]] = []
    while tol.LEAST_KAPPA <= abs(kappa) <= farthest:
        try:
            point = found.evaluate(kappa)
        except AccuracyError:  # the student cannot be followed so far out
            if not tried:
                raise
            break
        if oscillates and point.value + point.error < best.value - best.error - tol.TAU_RELATIVE * best.value:
            raise AccuracyError(
                f"the loss of {loss.student} and {loss.teacher} falls below its limit near κ = {kappa:.3g}, in a well "
                "that lies beyond the scans."
            )
        tried.append((point.value + point.error - best.value + best.error, point))
        if tried[-1][0] <= tolerance or point.value - point.error <= best.value + best.error:
            break
        if best.kappa == 0:
            kappa /= tol.INWARD_STRIDE
        elif oscillates:
            kappa *= 2
        else:  # a student that settles usually closes the gap like 1/κ
            kappa *= 10.0 ** math.ceil(math.log10(min(max(tried[-1][0] / tolerance, 2), tol.MOST_STRIDE)))
    gap, point = min(tried, key=lambda trial: trial[0])
    if oscillates and gap > tolerance and not loss.rescaled:
        _check_approach(loss, best, [gap for gap, _ in tried])
    return point, tolerance if gap <= tolerance else float(f"{tol.GAP_MARGIN * gap:.2g}")


def _check_approach(loss: Loss, limit: LossPoint, gaps: list[float]) -> None:
    """Refuse a limit of the formula's rules that the values of L, at κ that double, level off above.

    A part of the gap that closes like 1/κ can hide that, so the gaps are judged without it too.
    """

    def stay(values: list[float]) -> bool:
        return min(values[-2:]) > tol.LEAST_APPROACH * max(*values[-tol.APPROACH_TRIALS :], gaps[-1] / 2)

    if len(gaps) > tol.APPROACH_TRIALS and (stay(gaps) or stay([2 * gap - last for last, gap in pairwise(gaps)])):
        raise AccuracyError(
            f"the loss of {loss.student} and {loss.teacher} should tend to {limit.value:.6g}, but as far as its "
            f"oscillations can be followed it stays {gaps[-1]:.2g} above that."
        )
