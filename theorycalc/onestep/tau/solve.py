"""τ* and κ* for a pair of activations."""

import math
from dataclasses import dataclass
from typing import Any

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS
from theorycalc.core.results import Result, Row
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.activation import ActivationLike, as_activation
from theorycalc.gaussian.closed.presentation import presentable
from theorycalc.onestep.tau import hypotheses, search, tolerances as tol
from theorycalc.onestep.tau.exact import Exact, exact_forms
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.refine import is_sharp
from theorycalc.onestep.tau.search import LossSearch

_LONGEST_EXACT = 60  # characters: a longer exact form would not fit its row
_STATUS = {
    "unique": "one global minimiser",
    "tied": "several global minimisers",
    "flat": "every κ gives the same loss",
    "unattained": "approached only as |κ| grows",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class TauStar(Result):
    """The infimum ``tau`` of L(κ), with an ``error`` that covers its true error, and where it lies.

    ``kappa`` is the minimiser: the positive one of a tie, 0 if L is flat, and ±inf if the infimum is unattained, in
    which case ``minimizers`` is empty and ``kappa_near`` is a finite κ that comes within ``tolerance``.
    ``kernel_bound`` is ‖P>1 f*‖², and ``beats_kernel`` says whether 10τ* is below it. The exact forms are SymPy
    expressions, or None.
    """

    student: str
    teacher: str
    center: bool
    tau: float
    kappa: float
    error: float
    kappa_error: float
    status: str
    minimizers: tuple[float, ...]
    kappa_near: float | None
    tolerance: float
    tau_exact: Any
    kappa_exact: Any
    kernel_bound: float
    beats_kernel: bool
    tau_digits: str | None = None
    kappa_digits: str | None = None
    enclosure: tuple[str, str] | None = None
    kappa_enclosure: tuple[str, str] | None = None
    beats_kernel_proved: bool = False

    def title(self) -> str:
        return f"τ* for student {self.student} and teacher {self.teacher}{', both centred' if self.center else ''}"

    def rows(self) -> list[Row]:
        rows = _quantity("τ*", self.tau, self.tau_exact, self.tau_digits, f"± {self.error:.1e}", 13)
        rows += _quantity("κ*", self.kappa, self.kappa_exact, self.kappa_digits, "", 11)
        for label, ends in (("τ* proved", self.enclosure), ("κ* proved", self.kappa_enclosure)):
            rows += [Row(f"{label} ≥", ends[0]), Row(f"{label} ≤", ends[1])] if ends else []
        rows.append(Row("status", self.status, f"({_STATUS[self.status]})"))
        if self.status == "tied":
            rows.append(Row("minimisers", self.minimizers, digits=11))
        if self.kappa_near is not None:
            rows.append(Row("finite κ", self.kappa_near, f"(its loss is within {self.tolerance:g} of τ*)"))
        remarks = ["proved"] if self.beats_kernel_proved else []
        if self.beats_kernel and not self.failed_hypotheses:
            remarks.append("features beat every kernel as d → ∞ at large n/d")
        remark = ", ".join(remarks)
        return [
            *rows,
            Row("‖P>1 f*‖²", self.kernel_bound, "(the kernel lower bound)"),
            Row("10τ* < ‖P>1 f*‖²", self.beats_kernel, f"({remark})" if remark else ""),
        ]


def _quantity(label: str, value: float, exact: Any, digits: str | None, error: str, shown: int) -> list[Row]:
    if exact is None or len(str(exact)) > _LONGEST_EXACT:
        return [Row(label, digits or value, "" if digits else error, shown)]
    if exact.is_Integer:
        return [Row(label, exact, "(exact)")]
    return [Row(label, exact, f"= {digits or format(value, f'.{shown}g')}")]


def tau_star(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    center: bool = False,
    digits: int | None = None,
    certify: bool = False,
    tolerance: float = 1e-6,
) -> TauStar:
    """τ* = inf over all real κ of E (σ*(x) − E σ(κx + z))², for independent standard normal x and z.

    This is equation (2.6) of Ba et al.; σ is the student and σ* the teacher. τ* is right to a relative 1e-12 (or an
    absolute 1e-22) and κ* to 1e-9. The errors are careful estimates; ``certify`` adds intervals that are proved, and
    ``digits`` that many correct digits. ``center`` subtracts each activation's Gaussian mean first. ``tolerance``
    is how close the finite κ must come to an infimum that is not attained; the result states a
    wider one if this one is out of reach.

    Raises InputError where τ* is undefined, and AccuracyError where it is out of reach.
    """
    pair = as_activation(student, "student"), as_activation(teacher, "teacher")
    center, certify = checks.flag("center", center), checks.flag("certify", certify)
    tolerance = checks.real("tolerance", tolerance, above=0)
    if digits is not None or certify:
        from theorycalc.core.digits import checked_digits

        digits = None if digits is None else checked_digits(digits)
        for f in pair:
            f.formula("certify" if certify else "digits")
    loss = Loss(*pair, center=center)
    named: dict[float, Exact] = {}

    def name(point: LossPoint) -> Exact:
        if point.kappa not in named:
            named[point.kappa] = exact_forms(loss, point)
        return named[point.kappa]

    found = search.minimise(loss, lambda point: name(point).tau is not None)
    exact = name(found.minimum.best)
    minimum = found.minimum.with_best(_adopted(found.minimum.best, exact))
    near = None
    if minimum.status == "unattained":
        near, tolerance = _finite_kappa(loss, found, minimum.best, tolerance)
    notes = () if is_sharp(minimum.best) else (_shortfall(loss, minimum.best),)
    kernel_bound = loss.moments.mu2**2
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
        error=minimum.best.error,
        kappa_error=minimum.best.step_error,
        status=minimum.status,
        minimizers=minimum.minimizers,
        kappa_near=near,
        tolerance=tolerance,
        tau_exact=presentable(exact.tau),
        kappa_exact=presentable(exact.kappa),
        kernel_bound=kernel_bound,
        failed_hypotheses=hypotheses.failed_hypotheses(loss),
        notes=notes,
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
    found = f"τ* = {best.value:.6g} ± {best.error:.1e} at κ = {best.kappa:.6g} ± {best.step_error:.1e}"
    if loss.has_formulas:
        raise AccuracyError(f"for {loss.student} and {loss.teacher} the search reaches only {found}.")
    if best.error > tol.CALLABLE_TAU * loss.target_norm**2 + tol.TAU_ABSOLUTE:
        raise AccuracyError(f"float64 gives only {found}, and a callable allows no more. Give formulas instead.")
    return f"a callable is limited to float64, which gives only {found}; formulas get the full accuracy"


def _finite_kappa(loss: Loss, found: LossSearch, best: LossPoint, tolerance: float) -> tuple[float, float]:
    """A finite κ and the tolerance that it meets: the one asked for, unless that lies beyond reach."""
    oscillates = found.tails.kind == "oscillates"
    farthest = tol.FARTHEST_FINITE
    if oscillates:
        farthest = max(tol.FARTHEST_FREQUENCY / max(loss.h.frequencies or [1.0]), tol.FARTHEST_AT_LEAST)
    kappa = math.copysign(1.0, best.kappa)
    tried: list[tuple[float, float]] = []
    while abs(kappa) <= farthest:
        try:
            point = found.evaluate(kappa)
        except AccuracyError:  # the student cannot be followed so far out
            if not tried:
                raise
            break
        tried.append((point.value + point.error - best.value + best.error, kappa))
        if tried[-1][0] <= tolerance or point.value - point.error <= best.value + best.error:
            break
        # A student that settles usually closes the gap like 1/κ.
        kappa *= (
            2 if oscillates else 10.0 ** math.ceil(math.log10(min(max(tried[-1][0] / tolerance, 2), tol.MOST_STRIDE)))
        )
    gap, kappa = min(tried)
    return kappa, tolerance if gap <= tolerance else float(f"{tol.GAP_MARGIN * gap:.2g}")
