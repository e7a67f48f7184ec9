"""The fields of a result that go beyond float64: correct digits, and proved intervals."""

import math

from theorycalc.core.digits import correct_digits, exact_digits
from theorycalc.core.errors import AccuracyError
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.onestep.tau import precise, tolerances as tol
from theorycalc.onestep.tau.exact import Exact
from theorycalc.onestep.tau.loss import Loss
from theorycalc.onestep.tau.precise.scaled import scaled_digits
from theorycalc.onestep.tau.search import Minimum


def high_precision(
    loss: Loss, minimum: Minimum, exact: Exact, digits: int | None, certify: bool
) -> tuple[dict[str, object], Minimum | None]:
    """The fields, and the true minimum if it is not the one of the float64 search. No certificate relies on that."""
    best, status, corrected = minimum.best, minimum.status, None
    pair = loss.student.formula("digits"), loss.teacher.formula("digits")
    if best.log_kappa is not None:
        raise AccuracyError(
            f"ball arithmetic cannot reach the minimum at log |κ| = {best.log_kappa:.6g}. In float64, τ* is "
            f"{best.value:.12g}."
        )
    fields: dict[str, object] = {}
    if loss.rescaled and digits is not None:
        return _rescaled_digits(loss, minimum, exact, digits), None
    if digits is not None:
        # Ball arithmetic cannot show that τ* is exactly zero. In every other case it also compares the rival wells.
        if exact.tau == ZERO and exact.kappa is not None:
            found = "0", _digits(exact.kappa, digits)
        else:
            found = precise.tau_digits(*pair, center=loss.center, digits=digits, kappa=best.kappa, status=status)
        perfect = exact.tau is not None and constant_sign(exact.tau) == 0
        fields |= {"tau_digits": "0" if perfect else found[0], "kappa_digits": found[1]}
        if digits >= tol.DECIDING_DIGITS and status != "flat":
            corrected = _corrected(minimum, float(found[1]), unique=False)
    if certify:
        certificate = precise.certify(*pair, center=loss.center, kappa=best.kappa)
        low, high = map(float, certificate.enclosure)
        if not low - best.error <= best.value <= high + best.error:
            raise AccuracyError(
                f"τ* is proved to lie in [{certificate.enclosure[0]}, {certificate.enclosure[1]}], but the float64 "
                f"search found {best.value!r}, so κ* and the status are not known. Please report this pair."
            )
        fields |= {"enclosure": certificate.enclosure, "kappa_enclosure": certificate.kappa_enclosure}
        if ends := certificate.kappa_enclosure:
            left, right = map(float, ends)
            corrected = _corrected(minimum, min(max(best.kappa, left), right), unique=status != "unique") or corrected
        if certificate.beats_linear is not None:
            fields |= {"beats_kernel": certificate.beats_linear, "beats_kernel_proved": True}
    return fields, corrected


def _rescaled_digits(loss: Loss, minimum: Minimum, exact: Exact, digits: int) -> dict[str, object]:
    if exact.tau == ZERO and exact.kappa is not None:
        return {"tau_digits": "0", "kappa_digits": _digits(exact.kappa, digits)}
    if minimum.status in ("unattained", "flat"):
        raise AccuracyError(
            f"with rescale, digits need a well to refine, but the status is {minimum.status}. In float64, "
            f"τ* is {minimum.best.value:.12g}."
        )
    pair, kappa = (loss.student.formula("digits"), loss.teacher.formula("digits")), minimum.kappa
    found = scaled_digits(*pair, center=loss.center, digits=digits, kappa=kappa, fixed=exact.kappa == ZERO)
    return dict(zip(("tau_digits", "kappa_digits", "scale_digits"), found, strict=True))


def _corrected(minimum: Minimum, proved: float, *, unique: bool) -> Minimum | None:
    """The minimum at the proved κ, where higher precision tells wells apart that the search could not."""
    if not math.isfinite(proved) or (math.isclose(minimum.kappa, proved, rel_tol=tol.SAME_KAPPA) and not unique):
        return None
    best = minimum.best._replace(kappa=proved, step_error=tol.DECIDED_KAPPA * abs(proved))
    return Minimum(best, symmetric=minimum.symmetric)


def _digits(kappa: Expr, digits: int) -> str:
    if kappa.op == "number":
        return exact_digits(kappa.value, digits)
    return correct_digits(lambda bits: ball_function(kappa, ())(), digits, what="κ*")
