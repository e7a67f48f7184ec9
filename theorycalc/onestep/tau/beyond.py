"""The fields of a result that go beyond float64: correct digits, and proved intervals."""

from typing import Any

from theorycalc.core.digits import correct_digits, exact_digits
from theorycalc.core.errors import AccuracyError
from theorycalc.formula.balls import ball_function
from theorycalc.formula.tree import Expr
from theorycalc.onestep.tau import precise
from theorycalc.onestep.tau.exact import Exact
from theorycalc.onestep.tau.loss import Loss, Point


def high_precision_fields(
    loss: Loss, best: Point, status: str, exact: Exact, digits: int | None, certify: bool
) -> dict[str, Any]:
    """``best`` and ``status`` come from the float64 search. A certificate does not rely on them."""
    pair = loss.student.formula("digits"), loss.teacher.formula("digits")
    fields: dict[str, Any] = {}
    if digits is not None:
        if exact.tau is not None and exact.kappa is not None:
            found = _digits(exact.tau, digits, "τ*"), _digits(exact.kappa, digits, "κ*")
        else:
            found = precise.tau_digits(*pair, center=loss.center, digits=digits, kappa=best.kappa, status=status)
        fields["tau_digits"] = found[0] if exact.tau is None else _digits(exact.tau, digits, "τ*")
        fields["kappa_digits"] = found[1]
    if certify:
        certificate = precise.certify(*pair, center=loss.center, kappa=best.kappa)
        low, high = map(float, certificate.enclosure)
        if not low - best.error <= best.value <= high + best.error:
            raise AccuracyError(
                f"τ* is proved to lie in [{certificate.enclosure[0]}, {certificate.enclosure[1]}], but the float64 "
                f"search found {best.value!r}, so κ* and the status are not known. Please report this pair."
            )
        fields |= {"enclosure": certificate.enclosure, "kappa_enclosure": certificate.kappa_enclosure}
        if certificate.beats_linear is not None:
            fields |= {"beats_kernel": certificate.beats_linear, "beats_kernel_proved": True}
    return fields


def _digits(expr: Expr, digits: int, what: str) -> str:
    if expr.op == "number":
        return exact_digits(expr.value, digits)
    return correct_digits(lambda bits: ball_function(expr, ())(), digits, what=what)
