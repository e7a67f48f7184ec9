"""How far L may yet fall below its limit, for an oscillating student that nears its final form more slowly than 1/t.

The local mean of tanh(x·sin²x) does so like 1/√t, and so does that of sin(x·cos x), from the points where its phase
stands still. The excess of L over its limit is then like a/κ − c/√κ, which can look settled for decades before it dips.
"""

import math
from collections.abc import Sequence

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.fitted import density
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.scan import WaveScan
from theorycalc.onestep.tau.tails import Tails


def late_dip(loss: Loss, tails: Tails, scans: Sequence[WaveScan], limits: Sequence[LossPoint]) -> float:
    """The depth below the lower of the ``limits``, which are those at −∞ and +∞.

    The dip is c²/4a. That is below a/4κ while the excess is positive, and the largest κ·excess so far stands for a/2.
    """
    levels, high = np.array([float(limit.change) for limit in limits]), float(scans[-1].kappas[-1])
    peaks = np.max([((scan.changes[0] - levels[:, None]) * scan.kappas).max(axis=1) for scan in scans], axis=0)
    dips = peaks / (2 * high) - (levels - levels.min())
    means, squares = _slow_departures(loss, tails, high * loss.rule.reach)
    falls = [_is_gain(loss, tails, limit, means, squares) for limit in limits]
    return min(float(dips[falls].max(initial=0)), *(limit.value - limit.error for limit in limits))


def beyond_reach(loss: Loss, kappa: float) -> AccuracyError:
    return AccuracyError(
        f"{loss.student} nears its final form so slowly that, for {loss.teacher}, the loss may have a well beyond "
        f"|κ| = {kappa:.3g}, which is as far as the student's oscillations can be followed."
    )


def _is_gain(loss: Loss, tails: Tails, limit: LossPoint, means: Array, squares: Array) -> bool:
    """Whether c is positive: whether these departures, if they fall like 1/√t, take L below the limit."""
    rule, scale = loss.rule, limit.scale
    side = (math.copysign(1, limit.kappa) * rule.nodes > 0).astype(int)
    residuals = rule.values - loss.offset - scale * (tails.means[side] - (loss.baseline if loss.rescaled else 0.0))
    gains = scale * (2 * means[side] * residuals - scale * squares[side]) * rule.weights / np.sqrt(np.abs(rule.nodes))
    return bool(gains.sum() > tol.FAINTEST_DEPARTURE * np.abs(gains).sum())


def _slow_departures(loss: Loss, tails: Tails, end: float) -> tuple[Array, Array]:
    """On each side, how far v's local mean and variance are from their limits; 0 where that falls like 1/t or faster.

    They are taken under Gaussian windows that fill the way to the ``end``, around a third and two thirds of it.
    """
    width = end / (3 * tol.DEPARTURE_DEVIATIONS)
    offsets = np.arange(-end / 3, end / 3, tol.DEPARTURE_STEP)
    weights = density(offsets / width) * (tol.DEPARTURE_STEP / width)
    t = np.multiply.outer([-1, 1], np.add.outer([end / 3, 2 * end / 3], offsets))
    gaps = loss.h.jets(t.ravel(), 1)[0].reshape(t.shape) - tails.means[:, None, None]
    size = float(np.abs(gaps).max())
    noise = tol.FAINTEST_DEPARTURE * size + tails.error

    def slow(departures: Array, noise: float) -> Array:
        near, far = np.abs(departures.T)
        return np.where((far > tol.SLOW_DEPARTURE * near) & (far > noise), departures[:, 1], 0.0)

    return slow(gaps @ weights, noise), slow(gaps**2 @ weights - tails.variances[:, None], 2 * size * noise)
