"""How the smoothed student behaves far out on the line, which decides how far κ must be searched."""

import math
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, density
from theorycalc.gaussian.quadrature.panels import panel_rule
from theorycalc.onestep.tau.loss import Loss

MAX_KAPPA = 1e95
_DISTANCES = np.concatenate([4.0 ** np.arange(-1, 24), [1e20, 1e30, 1e45, 1e60, 1e90, 1e135]])
_PROBES = np.multiply.outer(np.outer(_DISTANCES, [-1, 1]), [1.0, 1.2361, 1.5279, 1.9443, 2.3820, 2.8541])


class Tails(NamedTuple):
    """``kind`` is ``grows``, ``settles`` or ``oscillates``.

    For a student that grows, L is too large beyond |κ| = ``reach``; for one that settles, L has its asymptotic form
    there. ``means`` and ``spreads`` are v's far mean and variance, left and right, each right to about ``error``.
    """

    kind: str
    reach: float = math.inf
    means: Array = np.zeros(2)
    spreads: Array = np.zeros(2)
    error: float = 0.0


def classify(loss: Loss) -> Tails:
    values = loss.h.outline(_PROBES)
    if loss.student.expr is None and np.isnan(values).any():
        values = values[: np.argmax(np.isnan(values).any(axis=(1, 2)))]
        if len(values) < 4:
            raise InputError(f"{loss.student} returned NaN near x = ±{_DISTANCES[len(values)]:g}.")
    with np.errstate(all="ignore"):
        sizes = np.fmin(np.sqrt((values**2).mean(axis=2)), np.inf)
        steady = np.ptp(values[-1], axis=1) <= 0.1 * sizes[-1]
        growing = np.isinf(sizes[-1]) | (sizes[-1] > np.where(steady, 1.05, 3) * sizes[-2])
    if (growing & (sizes[-1] > 1e-30 * loss.h.floor)).any():
        return Tails("grows", _hopeless(loss, sizes.max(axis=1)))
    if loss.h.frequencies:
        return _averages(loss)
    ends = values[-1, :, 0]
    error = float(np.abs(values[-2:] - ends[:, None]).max() + EPS * np.abs(ends).max())
    gaps = np.abs(values - ends[:, None]).max(axis=(1, 2))
    settled = max(_DISTANCES[np.flatnonzero(gaps >= 0.05 * gaps.max())[-1]] if gaps.max() else 1.0, loss.h.extent)
    edges = np.abs(loss.rule.edges)
    finest = max(float(edges[edges > 0].min()), 1e-12 if 0.0 in loss.rule.mesh.poles else 0.0)
    # L − L(∞) is a series in 1/κ, so a well this far beyond every scale is shallower than 1e-14.
    reach = 1e7 * settled / min(finest, 1.0)
    if len(values) < len(_DISTANCES):
        reach = min(reach, _DISTANCES[len(values) - 1] / (2 * REACH))
    if error > 0.05 * max(gaps.max(), loss.h.floor):
        raise AccuracyError(
            f"{loss.student} neither settles nor oscillates steadily far out, so L has no limit to go by."
        )
    if reach > MAX_KAPPA:
        raise AccuracyError(
            f"the scales of {loss.student} and {loss.teacher} call for a κ beyond {MAX_KAPPA:g}, the limit."
        )
    return Tails("settles", reach, ends, error=error)


def _hopeless(loss: Loss, sizes: Array) -> float:
    """A |κ| beyond which ‖v(κx)‖ is so large that L exceeds L(0)."""
    needed = 2 * (2 * loss.target_norm + abs(loss.origin)) + 1e-3 * loss.h.floor
    small = np.flatnonzero(sizes < 3 * needed)
    if len(small) and small[-1] + 1 == len(sizes):
        return MAX_KAPPA
    kappa = min(float(_DISTANCES[small[-1] + 1 if len(small) else 0]), MAX_KAPPA)
    reach = BULK if loss.h.frequencies else REACH
    x = np.linspace(-reach, reach, 77) + 0.1
    weights = np.sqrt(density(x) * (x[1] - x[0]))
    for _ in range(200):
        trials = kappa * 0.75 ** np.arange(12)
        with np.errstate(all="ignore"):
            values = loss.h.jets(np.outer(trials, x).ravel(), 1)[0].reshape(len(trials), -1)
            # Overflow where the density has all but vanished says nothing about the norm.
            values = np.where(np.isfinite(values) | (np.abs(x) < BULK), values, 0.0)
            large = ~(np.linalg.norm(values * weights, axis=1) < needed)
        if large.all():
            kappa = float(trials[-1])
        elif large[0] or kappa >= MAX_KAPPA:
            return float(trials[max(int(np.argmin(large)) - 1, 0)])
        else:
            kappa *= 4
    raise AccuracyError(f"{loss.student} is too large beside {loss.teacher} at every κ that float64 can hold.")


def _averages(loss: Loss) -> Tails:
    """v's mean and variance under wide Gaussian windows, at two distances whose difference gives the error."""
    frequencies = loss.h.frequencies
    assert frequencies
    width = 9 / _slowest_beat(frequencies) if loss.h.form is not None else 12 / min(frequencies)
    tails = _window_averages(loss, width, max(frequencies) if loss.h.form is not None else 4.0)
    while tails.error > 1e-13 * loss.h.floor and width < 25:  # a part that dies away may need more distance
        width *= 4
        tails = _window_averages(loss, width, 4.0 + max(frequencies))
    return tails


def _window_averages(loss: Loss, width: float, frequency: float) -> Tails:
    pieces = math.ceil(min(18 * width * frequency / 8, 2e4)) + 9
    z, weights = panel_rule(np.linspace(-9, 9, pieces + 1))
    weights = weights * density(z)
    start = 2 * loss.h.extent if loss.h.form is not None else 0.0
    t = np.multiply.outer([-1, 1], np.add.outer(start + width * np.array([12, 24]), width * z))
    values = loss.h.jets(t.ravel(), 1)[0].reshape(t.shape)
    means = values @ weights
    spreads = (values - means[..., None]) ** 2 @ weights
    # Rounding differs from point to point, so the two windows' disagreement shows it too.
    error = 4 * max(np.abs(np.diff(means)).max(), np.abs(np.diff(np.sqrt(spreads))).max())
    error += 4 * EPS * np.abs(values).max()
    return Tails("oscillates", math.inf, means[:, 1], spreads[:, 1], float(error))


def _slowest_beat(frequencies: list[float]) -> float:
    gaps = np.diff(np.unique([0.0, *frequencies]))
    return float(gaps[gaps > 1e-9 * max(frequencies)].min())
