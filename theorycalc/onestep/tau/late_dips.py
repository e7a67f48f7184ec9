"""How far L may yet fall below its limit, for an oscillating student that nears its final form more slowly than 1/t.

The local mean of tanh(x·sin²x) does so like 1/√t, and so does that of sin(x·cos x), from the points where its phase
stands still. The excess of L over its limit is then like a/κ − c/κᵖ, which can look settled for decades before it dips.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import ending
from theorycalc.formula.constants import constant_value
from theorycalc.formula.like_terms import collected
from theorycalc.gaussian.periodic_parts import oscillates
from theorycalc.gaussian.quadrature.fitted import density
from theorycalc.gaussian.stable_values import StableValues
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.scan import WaveScan
from theorycalc.onestep.tau.tails import Tails


class _Departure(NamedTuple):
    """v's local mean, or its variance, is ``sizes``·(distance/|t|)^``power`` above its limit on the left and right."""

    sizes: Array
    distance: float
    power: float
    of_variance: bool


def late_dip(loss: Loss, tails: Tails, scan: WaveScan, limits: Sequence[LossPoint]) -> float:
    """The depth, beyond the last scan, below the lower of the ``limits``, which are those at −∞ and +∞."""
    levels, high = np.array([[float(limit.change)] for limit in limits]), float(scan.kappas[-1])
    excesses = ((scan.changes[0] - levels) * scan.kappas / high)[:, scan.kappas > high / 2].min(axis=1).clip(0)
    deepest = 0.0
    for departure in _slow_departures(loss, tails, high * loss.rule.reach):
        for power in (departure.power - tol.POWER_DOUBT, departure.power + tol.POWER_DOUBT):
            for limit, excess in zip(limits, excesses.tolist(), strict=True):
                if (gain := _gain(loss, tails, limit, departure._replace(power=power), high)) > 0:
                    # The most of gain·uᵖ − (excess + gain)·u, where u is the last κ over a later one.
                    dip = (1 - power) * gain * (power * gain / (excess + gain)) ** (power / (1 - power))
                    deepest = max(deepest, dip - (float(limit.change) - levels.min()) - limit.error)
    return deepest


def beyond_reach(loss: Loss, kappa: float) -> AccuracyError:
    return AccuracyError(
        f"{loss.student} nears its final form so slowly that, for {loss.teacher}, the loss may have a well beyond "
        f"|κ| = {kappa:.3g}, which is as far as the student's oscillations can be followed."
    )


def _gain(loss: Loss, tails: Tails, limit: LossPoint, departure: _Departure, kappa: float) -> float:
    """By how much the departure lowers L at this |κ|, to the first order; 0 if its two sides cancel."""
    rule, scale = loss.rule, limit.scale
    side = (math.copysign(1, limit.kappa) * rule.nodes > 0).astype(int)
    residuals = rule.values - loss.offset - scale * (tails.means[side] - (loss.baseline if loss.rescaled else 0.0))
    shape = departure.sizes[side] * (departure.distance / np.abs(kappa * rule.nodes)) ** departure.power
    gains = scale * (-scale if departure.of_variance else 2 * residuals) * shape * rule.weights
    return float(gains.sum()) if abs(gains.sum()) > tol.FAINTEST_DEPARTURE * np.abs(gains).sum() else 0.0


def _slow_departures(loss: Loss, tails: Tails, end: float) -> Iterator[_Departure]:
    """Those that fall more slowly than 1/t, between Gaussian windows around a third and two thirds of the ``end``."""
    width = end / (3 * tol.DEPARTURE_DEVIATIONS)
    offsets = np.arange(-end / 3, end / 3, tol.DEPARTURE_STEP)
    weights = density(offsets / width) * (tol.DEPARTURE_STEP / width)
    t = np.multiply.outer([-1, 1], np.add.outer([end / 3, 2 * end / 3], offsets))
    gaps = loss.h.jets(t.ravel(), 1)[0].reshape(t.shape) - tails.means[:, None, None]
    size, means = float(np.abs(gaps).max()), gaps @ weights
    noise = tol.FAINTEST_DEPARTURE * size + tails.error
    for values, least, of_variance in (
        (means, noise, False),
        (means - _steady_gaps(loss, t) @ weights, noise, False),
        (gaps**2 @ weights - means**2 - tails.variances[:, None], 2 * size * noise, True),
    ):
        near, far = np.abs(values.T)
        shares = np.where(far > least, far / np.maximum(near, far + least), 0.0)
        if shares.max() > tol.SLOW_DEPARTURE:
            sizes = np.where(shares > shares.max() * 0.5**tol.POWER_DOUBT, values[:, 1], 0.0)
            yield _Departure(sizes, 2 * end / 3, max(-math.log2(shares.max()), 2 * tol.POWER_DOUBT), of_variance)


def _steady_gaps(loss: Loss, t: Array) -> Array:
    """How far the terms without a wave are from their limits, at rows of t for each side. That can hide the rest."""
    terms = () if loss.h.formula is None else tree.terms(collected(loss.h.formula, expand=True))
    steady = tree.add(*(term for term in terms if not oscillates(term)))
    left, right = (ending(steady, side).limit for side in (-1, 1))
    if not steady.symbols or left is None or right is None:
        return np.zeros(t.shape)
    values = StableValues(replace(loss.student, expr=steady))(t)
    return np.asarray(values - np.reshape([constant_value(left), constant_value(right)], (2, 1, 1)))
