"""The fields of a result that go beyond float64: correct digits, and proved intervals."""

import math
from typing import Any

from theorycalc.core.digits import correct_digits, exact_digits
from theorycalc.core.errors import AccuracyError
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.onestep.tau import precise
from theorycalc.onestep.tau.exact import Exact
from theorycalc.onestep.tau.loss import Loss, LossPoint


def high_precision_fields(
    loss: Loss, best: LossPoint, status: str, exact: Exact, digits: int | None, certify: bool
) -> dict[str, Any]:
    """``best`` and ``status`` come from the float64 search. A certificate does not rely on them."""
    pair = loss.student.formula("digits"), loss.teacher.formula("digits")
    fields: dict[str, Any] = {}
    if digits is not None:
        # Ball arithmetic cannot show that τ* is exactly zero. In every other case it also compares the rival wells.
        if exact.tau == ZERO and exact.kappa is not None:
            found = "0", _digits(exact.kappa, digits)
        else:
            found = precise.tau_digits(*pair, center=loss.center, digits=digits, kappa=best.kappa, status=status)
        perfect = exact.tau is not None and constant_sign(exact.tau) == 0
        fields |= {"tau_digits": "0" if perfect else found[0], "kappa_digits": found[1]}
        if digits >= 12 and status != "flat":
            fields |= _corrected(loss, best.kappa, float(found[1]), unique=False)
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
            fields |= _corrected(loss, best.kappa, min(max(best.kappa, left), right), unique=status != "unique")
        if certificate.beats_linear is not None:
            fields |= {"beats_kernel": certificate.beats_linear, "beats_kernel_proved": True}
    return fields


def _corrected(loss: Loss, searched: float, proved: float, *, unique: bool) -> dict[str, Any]:
    """The fields to change where higher precision tells wells apart that the search could not."""
    if not math.isfinite(proved) or (math.isclose(searched, proved, rel_tol=1e-9) and not unique):
        return {}
    tied = loss.symmetric and proved != 0
    return {
        "kappa": proved,
        "kappa_error": 1e-11 * abs(proved),
        "status": "tied" if tied else "unique",
        "minimizers": (-proved, proved) if tied else (proved,),
        "kappa_near": None,
        "tau_exact": None,
        "kappa_exact": None,
    }


def _digits(kappa: Expr, digits: int) -> str:
    if kappa.op == "number":
        return exact_digits(kappa.value, digits)
    return correct_digits(lambda bits: ball_function(kappa, ())(), digits, what="κ*")
