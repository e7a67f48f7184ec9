"""Confidence intervals: for a probability, for a mean by the bootstrap, and for a fitted slope."""

import math
from typing import Any, NamedTuple

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError
from verification.montecarlo.streams import derive_seed

RESAMPLES = 4000


class Slope(NamedTuple):
    """A fitted line, with the standard error of its slope and the interval from ``low`` to ``high``."""

    slope: float
    intercept: float
    stderr: float
    low: float
    high: float


def binomial_interval(hits: int, trials: int, *, confidence: float = 0.95) -> tuple[float, float]:
    """Clopper and Pearson's interval for a probability. It covers at least as often as ``confidence`` says."""
    from scipy.special import betainccinv, betaincinv

    trials = checks.integer("trials", trials, at_least=1)
    hits = checks.integer("hits", hits, at_most=trials)
    tail = _tail(confidence)
    low = float(betaincinv(hits, trials - hits + 1, tail)) if hits else 0.0
    high = float(betainccinv(hits + 1, trials - hits, tail)) if hits < trials else 1.0
    return low, high


def bootstrap_interval(values: Any, *, confidence: float = 0.95, seed: int = 0) -> tuple[float, float]:
    """The percentile bootstrap interval for the mean of independent values, in whatever order they come.

    One value gives NaN, as it says nothing of the spread. With few values the interval is too narrow: at a nominal 95%
    it covers a normal mean about 84% of the time for 5 values, 90% for 10 and 92% for 20.
    """
    sample = np.sort(checks.array("values", values, ndim=(1,)))
    tail = _tail(confidence)
    if sample.size < 2:
        return math.nan, math.nan
    generator = np.random.default_rng(derive_seed(seed, "bootstrap"))
    rows = max(1, min(RESAMPLES, 2**20 // sample.size))
    offsets = sample - sample[0]
    means = [
        offsets[generator.integers(sample.size, size=(rows, sample.size))].mean(axis=1)
        for _ in range(0, RESAMPLES, rows)
    ]
    low, high = sample[0] + np.quantile(np.concatenate(means), [tail, 1 - tail])
    return float(low), float(high)


def fit_slope(x: Any, y: Any, *, stderr: Any = None, confidence: float = 0.95) -> Slope:
    """The least-squares line through the points, with Student's interval for its slope. Pass logarithms for a rate.

    The interval comes from the scatter about the line. If each y has a ``stderr``, the points are weighted by it, and
    the interval is no narrower than those errors imply.
    """
    from scipy.special import stdtrit

    x, y = checks.array("x", x, ndim=(1,)), checks.array("y", y, ndim=(1,))
    errors = np.ones_like(y) if stderr is None else checks.array("stderr", stderr, ndim=(1,))
    if not x.size == y.size == errors.size:
        raise InputError(f"a fit needs as many values of y and stderr as of x, which has {x.size}.")
    if x.size < 3 or x.min() == x.max():
        raise InputError(f"a slope's interval needs at least 3 points, not all at one x, but there are {x.size}.")
    if errors.min() <= 0:
        raise InputError(f"stderr must be positive, but one is {errors.min():g}.")
    weights = (errors.min() / errors) ** 2
    x_mean, y_mean = np.average(x, weights=weights), np.average(y, weights=weights)
    leverage = np.sum(weights * (x - x_mean) ** 2)
    slope = float(np.sum(weights * (x - x_mean) * (y - y_mean)) / leverage)
    scatter = math.sqrt(np.sum(weights * (y - y_mean - slope * (x - x_mean)) ** 2) / (x.size - 2))
    error = max(scatter, 0.0 if stderr is None else float(errors.min())) / math.sqrt(leverage)
    reach = -float(stdtrit(x.size - 2, _tail(confidence))) * error
    return Slope(slope, float(y_mean - slope * x_mean), error, slope - reach, slope + reach)


def _tail(confidence: float) -> float:
    return (1 - checks.real("confidence", confidence, above=0, below=1)) / 2
