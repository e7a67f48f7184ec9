"""Every place where the rescaled loss could be least: wells, the limit κ → 0, and the limits κ → ±∞.

A scale undoes any growth of the student, so no large κ is hopeless: the scans go on until L has its limit.
"""

import math

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.fitted import BULK, REACH
from theorycalc.onestep.tau import brackets, coverage, log_wells, spans, tolerances as tol
from theorycalc.onestep.tau.brackets import Bracket, Landscape
from theorycalc.onestep.tau.coverage import Scans
from theorycalc.onestep.tau.loss import Evaluator, LossPoint
from theorycalc.onestep.tau.rescale import shapes
from theorycalc.onestep.tau.rescale.loss import ScaledLoss
from theorycalc.onestep.tau.tails import Tails


def landscape(loss: ScaledLoss, tails: Tails, evaluate: Evaluator) -> Landscape | None:
    """None if L is flat."""
    if not loss.target_norm or _are_orthogonal(loss):
        return None
    scans = _covering_scans(loss, tails)
    kappas, slopes, noise = brackets.joined_slopes(scans)
    changes, change_noise = brackets.joined_changes(scans)
    _check_visible(loss, kappas, np.where(slopes == 0, noise, 0.0), changes, change_noise)
    if not slopes.any():
        return None
    falls, rises = brackets.turns(kappas, slopes, loss.symmetric)
    falls, rises = brackets.deepest(kappas, slopes, changes, change_noise, falls, rises)
    wells, limits = [], []
    for well in brackets.bracketed(kappas, slopes, falls, rises):
        # Where the student vanishes at 0, so does the scans' accuracy, and single values of L look closer.
        around = loss.vanishes and well.low < 0 < well.high
        inner = brackets.wells_around_zero(evaluate, max(-well.low, well.high), loss.symmetric) if around else [well]
        wells += [one for one in inner if not (around and one.low < 0 < one.high)]
        limits += [loss.limit_at_zero()] if around else []
    known, remote = np.flatnonzero(slopes), log_wells.floors(loss, tails, scans) if tails.kind == "settles" else None
    for end, last in ((1, known[-1]), (-1, known[0]))[: 1 if loss.symmetric else 2]:
        if slopes[last] * end < 0 or loss.h.frequencies or remote is not None:
            limits.append(_limit(loss, tails, end, float(changes[-1 if end > 0 else 0])))
        if slopes[last] * end < 0 and not loss.h.frequencies and kappas[last] * end > 0:
            wells += _wells_beyond(evaluate, float(kappas[last]), float(kappas[-1]))
    return Landscape(wells, limits, remote)


def _are_orthogonal(loss: ScaledLoss) -> bool:
    odd_teacher = loss.teacher_parity == -1 and not loss.offset
    return (loss.student_parity, loss.teacher_parity) == (-1, 1) or (loss.student_parity == 1 and odd_teacher)


def _covering_scans(loss: ScaledLoss, tails: Tails) -> Scans:
    # The student's mean and its slope trade places where κ is about their ratio.
    ratio = abs(loss.student_mean) / (abs(loss.student_mu1) + loss.h.floor)
    low = tol.LEAST_VANISHING_KAPPA if loss.vanishes else tol.LEAST_KAPPA * min(max(ratio, 1 / tol.MOST_STEEPNESS), 1.0)
    grows = tails.kind == "grows"
    if loss.h.frequencies and not (grows and loss.is_explosive):
        averaged = coverage.averaged_loss(loss, 0.0 if grows else float(tails.variances.mean()), _covering_scans)
        return coverage.until_quiet(loss, tails, low, 2 * loss.target_norm, averaged)
    if not grows:
        return _single_scan(loss, low, spans.asymptotic_kappa(loss, tails), loss.rule.reach)
    high = min(shapes.last_finite(loss.h, tol.BELOW_HUGE * loss.unit) / REACH, tol.FARTHEST_FINITE)
    if not loss.is_explosive:
        usual = min(spans.asymptotic_kappa(loss, tails._replace(settled=loss.h.extent)), high)
        scans = _single_scan(loss, low, usual, spans.growing_reach(loss, usual))
        if usual == high or loss.added_degree:
            return scans
        limits = [float(loss.limit(end, tails).change) for end in (-1, 1)]
        if np.abs(scans[0].changes[0][:, -1] - limits).max() < tol.AT_LIMIT * loss.unit**2:
            return scans
    return _single_scan(loss, low, high, spans.growing_reach(loss, high))


def _check_visible(loss: ScaledLoss, kappas: Array, unseen: Array, changes: Array, noise: Array) -> None:
    """Refuse a loss whose minimum could lie where the student is lost in rounding, other than beside κ = 0."""
    hidden = (unseen > tol.MOST_UNSEEN * loss.unit**2) & (changes - noise - unseen <= (changes + noise).min())
    if hidden[np.abs(kappas) > (tol.BLIND_KAPPA if loss.vanishes else 0.0)].any():
        raise AccuracyError(
            f"rounding hides the shape of the rescaled loss of {loss.student} and {loss.teacher}: near "
            f"κ = {np.abs(kappas[hidden]).max():.2g} the smoothed student is too small beside its other values."
        )


def _limit(loss: ScaledLoss, tails: Tails, end: int, last_change: float) -> LossPoint:
    """The limit towards which L falls. If the scans stop short of it, its error covers a well beyond them."""
    limit = loss.limit(end, tails)
    if tails.kind != "grows":
        return limit
    gap = abs(last_change - float(limit.change))
    if loss.is_explosive:
        rule = loss.rule
        doubt = gap + float(rule.weights @ ((rule.values - loss.offset) ** 2 * (np.abs(rule.nodes) > BULK / 2)))
    elif loss.far_shape and loss.far_shape.slow:
        doubt = gap + loss.far_shape.error * loss.unit**2
    else:
        doubt = gap if gap > tol.AT_LIMIT * loss.unit**2 and not loss.h.frequencies else 0.0
    if limit.value <= tol.PERFECT_FIT * loss.unit**2:
        return limit._replace(error=tol.PERFECT_FIT * loss.unit**2) if doubt else limit  # nothing lies below 0
    return limit._replace(error=limit.error + doubt, change_error=limit.change_error + doubt)


def _wells_beyond(evaluate: Evaluator, start: float, highest: float) -> list[Bracket]:
    """The wells past the last κ at which a scan sees L fall. Single values see further if the residual is small."""
    kappas, signs = [start], [-math.copysign(1, start)]
    while abs(kappa := kappas[-1] * tol.INNER_RATIO) < highest and any(signs[-2:]):
        kappas.append(kappa)
        signs.append(evaluate(kappa).direction)
    order = np.argsort(kappas)
    return brackets.from_signs(np.array(kappas)[order], np.array(signs, dtype=float)[order], symmetric=False)


def _single_scan(loss: ScaledLoss, low: float, high: float, reach: float) -> Scans:
    return coverage.single_scan(loss, min(low, tol.LEAST_RANGE * high), high, reach)
