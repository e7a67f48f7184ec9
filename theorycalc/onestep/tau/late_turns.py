"""What a student may still do beyond the floats, if it varies so slowly there but has no form to go on by."""

from dataclasses import replace

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.numbers.rescue import shrinks
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.stable_values import StableValues
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.coverage import mean_formula
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.tails import Tails

_PLACES = np.outer([-1, 1], tol.LOG_DISTANCES[1:])  # by side and distance


def check_beyond(loss: Loss, tails: Tails, best: LossPoint) -> None:
    """Refuse a minimum that a well beyond the scans could beat."""
    formula = loss.h.formula
    if formula is None or not _is_slow(formula) or best.value <= tol.PERFECT_FIT * loss.unit**2:
        return
    sums = (node for node in tree.nodes(formula) if node.op == "add" and _is_slow(node))
    if any(_nears_zero(loss, node) for node in sums) or _passes_the_target(loss, tails, best):
        raise AccuracyError(
            f"{loss.student} is still changing at |x| = {tol.LOG_DISTANCES[-1]:g}, in a way that cannot be followed. "
            f"So a well beyond |κ| = {tol.MAX_KAPPA:g}, the limit, may lie below the loss of {best.value:.10g} at "
            f"κ = {best.kappa:.6g}."
        )


def _is_slow(expr: Expr) -> bool:
    return any(node.symbols and shrinks(node) for node in tree.nodes(expr))


def _nears_zero(loss: Loss, node: Expr) -> bool:
    """Whether a term of the sum grows slowly, and cancels the others between the two distances or is on its way to."""
    total, *terms = (_values(loss, part) for part in (node, *node.args))
    with np.errstate(all="ignore"):
        has_rising = np.any([term[:, 1] / term[:, 0] > tol.STEADY_GROWTH for term in terms], axis=0)
        is_steady = (np.abs(_values(loss, node, tol.PROBE_FACTORS[1]) / total - 1) < tol.STEADY_SPREAD).all(axis=1)
        return bool((has_rising & is_steady & (total[:, 1] / total[:, 0] < 1 - tol.SAME_KAPPA)).any())


def _passes_the_target(loss: Loss, tails: Tails, best: LossPoint) -> bool:
    """Whether the student's mean, on the rest of the way to its limits, fits the target better than at the best."""
    mean = mean_formula(loss) if loss.h.frequencies else loss.h.formula
    if tails.kind == "grows" or loss.rescaled or mean is None:
        return False
    last = _values(loss, mean - tree.number(loss.h.exact_constant))[:, 0]
    for sign in (1, -1):
        target, limits = loss.side_means[::sign], tails.means
        nearest = np.clip(target, np.fmin(last, limits), np.fmax(last, limits))
        gain = float(((target - limits) ** 2 - (target - nearest) ** 2).mean())
        limit = loss.limit(sign, tails)
        if limit.value - gain + limit.error < best.value * (1 - tol.TAU_RELATIVE) - best.error:
            return True
    return False


def _values(loss: Loss, expr: Expr, factor: float = 1.0) -> Array:
    return StableValues(replace(loss.student, expr=expr))(factor * _PLACES)
