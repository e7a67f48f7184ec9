"""How far κ must be scanned, for a student that settles or grows, and how many deviations of x that takes."""

import math
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, density
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.log_loss import log_loss
from theorycalc.onestep.tau.loss import Loss
from theorycalc.onestep.tau.tails import Tails

_NORM_NODES = np.linspace(-REACH, REACH, tol.NORM_NODES) + tol.NORM_OFFSET
_NORM_ROOTS = np.sqrt(density(_NORM_NODES) * (_NORM_NODES[1] - _NORM_NODES[0]))  # of their weights
_IN_BULK = np.abs(_NORM_NODES) < BULK


class ScanRange(NamedTuple):
    """What a scan must cover: ``low`` ≤ |κ| ≤ ``high``, and so many deviations of x."""

    low: float
    high: float
    reach: float


def _least_kappa(loss: Loss) -> float:
    steepness = max(abs(loss.student_mu1), loss.h.floor) / loss.unit
    return tol.LEAST_KAPPA / min(max(steepness, 1.0), tol.MOST_STEEPNESS)


def first_kappa(loss: Loss, high: float) -> float:
    """Where a scan that ends at ``high`` must begin. If L has a slope at 0, it has no well for some way around."""
    low = min(_least_kappa(loss), tol.LEAST_RANGE * high)
    own, other = abs(loss.student_mu1), abs(loss.moments.mu1)
    is_sloped = own > tol.CERTAIN_SLOPE * loss.student_errors[1] and other > tol.CERTAIN_SLOPE * loss.moments.error
    if not is_sloped or loss.stands_in:
        return low
    # |L′(0)|/2 = |μ₁·μ₁*|, and |L″|/2 ≤ v′² + √3·‖residual‖·|v″|.
    size = max(loss.sizes[1:])
    sloped = tol.SLOPED_SHARE * own / size * other / (size + 2 * (loss.target_norm + abs(loss.origin)))
    return max(low, min(sloped, tol.LAST_SLOPED, tol.LEAST_SLOPED_RANGE * high))


def plain_span(loss: Loss, tails: Tails) -> ScanRange:
    """For a student that does not oscillate."""
    high = hopeless_kappa(loss, tails.sizes) if tails.kind == "grows" else asymptotic_kappa(loss, tails)
    reach = growing_reach(loss, high) if tails.kind == "grows" else loss.rule.reach
    return ScanRange(first_kappa(loss, high), high, reach)


def asymptotic_kappa(loss: Loss, tails: Tails) -> float:
    """For a student that settles: a |κ| beyond which L has its asymptotic form."""
    beyond = tol.BEYOND_SCALES / min(loss.shared.finest, 1.0)
    # A gap that lingers is far larger than all that a κ beyond the teacher's largest can wrongly gain.
    kappa = max(min(beyond * tails.settled, loss.shared.largest_kappa), min(beyond * tails.lingers, tol.MAX_KAPPA))
    kappa = min(kappa, tails.horizon / (2 * REACH))
    return _last_scanned(loss) if kappa > tol.MAX_KAPPA else kappa


def _last_scanned(loss: Loss) -> float:
    """The end of the scans of a pair that needs a larger κ, if the search can go on in log |κ|."""
    if loss.stands_in or (far := log_loss(loss)) is None or not far.is_borne_out:
        raise AccuracyError(
            f"the scales of {loss.student} and {loss.teacher} call for a κ beyond {tol.MAX_KAPPA:g}, the limit."
        )
    return tol.MAX_KAPPA


def hopeless_kappa(loss: Loss, sizes: Array) -> float:
    """For a student that grows: a |κ| beyond which ‖v(κx)‖ is so large that L exceeds L(0).

    For one that also oscillates, this goes by the outline, whose waves are not damped: so it may come too early.
    """
    if len(sizes) and not sizes[: tol.DISTANCES.searchsorted(tol.MAX_KAPPA)].any():
        return _last_scanned(loss)
    needed = hopeless_norm(loss)
    if loss.h.frequencies:  # the far sizes count only if the near ones leave the range open
        trusted = sizes[: tol.DISTANCES.searchsorted(tol.LAST_PHASE)]
        sizes = trusted if (trusted[-2:] >= tol.HOPELESS_SIZE * needed).all() else sizes
    (small,) = (sizes < tol.HOPELESS_SIZE * needed).nonzero()
    if len(small) and small[-1] + 1 == len(sizes):
        return tol.MAX_KAPPA
    kappa = min(float(tol.DISTANCES[small[-1] + 1 if len(small) else 0]), tol.MAX_KAPPA)
    if not loss.h.frequencies and len(small := (sizes < tol.SLOW_SIZE * needed).nonzero()[0]):
        kappa = min(kappa, tol.SLOW_DISTANCES * float(tol.DISTANCES[small[-1] + 1]))
    for _ in range(tol.MOST_NORM_ROUNDS):
        trials = kappa * tol.NORM_TRIALS
        large = ~(_norms(loss, trials) < needed)
        if large.all():
            kappa = float(trials[-1])
        elif large[0] or kappa >= tol.MAX_KAPPA:
            return float(trials[max(int(large.argmin()) - 1, 0)])
        else:
            kappa *= tol.NORM_STRIDE
    if loss.h.frequencies:
        return tol.JUMP_KAPPA
    raise AccuracyError(f"{loss.student} is too large beside {loss.teacher} at every κ that float64 can hold.")


def hopeless_norm(loss: Loss) -> float:
    return float(tol.HOPELESS_NORM * (2 * loss.target_norm + abs(loss.origin)) + tol.HOPELESS_FLOOR * loss.h.floor)


def _norms(loss: Loss, kappas: Array) -> Array:
    """Roughly ‖v(κx)‖ at each κ."""
    t = kappas[:, None] * _NORM_NODES
    with np.errstate(all="ignore"):
        values = loss.h.outline(t) if loss.h.frequencies else loss.h.jets(t.ravel(), 1)[0].reshape(t.shape)
        if loss.h.frequencies:
            values = values + (loss.origin - loss.h.outline(np.zeros(1)))
        # Overflow where the density has all but vanished says nothing about the norm.
        values = np.where(np.isfinite(values) | _IN_BULK, values, 0.0) * _NORM_ROOTS
        return np.asarray(np.sqrt(np.vecdot(values, values)))


def growing_reach(loss: Loss, kappa: float) -> float:
    """The deviations of x to scan: those that matter at the largest κ, short of where the student overflows."""
    reach = loss.reach(kappa)
    if math.isfinite(reach):
        return reach
    x = np.arange(loss.rule.reach, REACH + 1)
    sizes = np.abs(loss.h.jets(kappa * np.concatenate([x, -x]), 1)[0]).reshape(2, -1).max(axis=0)
    return float(x[sizes < tol.BELOW_HUGE * loss.unit].max(initial=loss.rule.reach))
