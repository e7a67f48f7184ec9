"""Lower bounds on ‖v(κx)‖ for all κ beyond a point, which end the search for a student that grows."""

import math

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.fitted import BULK, density
from theorycalc.gaussian.smoothing import Smoothing
from theorycalc.onestep.tau import tolerances as tol

_STEPS = 1 / 8, 1 / 8.9  # of rules that are exact for a smooth wave of frequency up to 40
_NOISE_MARGIN = 3


class Norms:
    """From the mean ``squares`` of v, over both sides, at increasing ``distances``, beyond which v does not fall."""

    def __init__(self, distances: Array, squares: Array) -> None:
        steps = np.gradient(np.log(distances))
        self._kappas = np.exp(np.arange(math.log(distances[0] / BULK), math.log(distances[-1]), tol.NORM_STEP))
        x = distances / self._kappas[:, None]
        weights, squares = 2 * x * density(x) * steps, np.fmin(squares, tol.HUGE_LOSS)
        beyond = np.where(x[:, -1] < tol.LONG_REACH, np.maximum(1 - weights.sum(axis=1), 0.0), 0.0)
        self._least = np.sqrt(np.minimum.accumulate((weights @ squares + beyond * squares[-1])[::-1])[::-1])

    def least_from(self, kappa: float) -> float:
        """The least norm at this |κ| and at all larger ones."""
        return float(np.interp(kappa, self._kappas, self._least, left=0.0))


def sampled_norms(h: Smoothing, kappa: float, known: float) -> Norms:
    """For a tabulated student that oscillates, and is known exactly out to a distance.

    Its size beyond has to be that of v itself: smoothing can leave next to nothing of a wave that grows.
    """
    near = np.exp(np.arange(math.log(kappa / tol.NORM_INSIDE), math.log(known), tol.NORM_SAMPLING))
    values = h.jets(np.concatenate([-near, near]), 1)[0].reshape(2, -1)
    far, squares = _probed(h.f, known, kappa)
    with np.errstate(over="ignore"):
        return Norms(np.append(near, far), np.append((values * values).mean(axis=0), squares))


def least_square(f: Activation, kappa: float) -> float:
    """Roughly, and rather too low: the least mean square of the smoothed function at this |κ| and all larger ones."""
    return Norms(*_probed(f, kappa / tol.NORM_INSIDE, kappa)).least_from(kappa) ** 2


def _probed(f: Activation, start: float, kappa: float) -> tuple[Array, Array]:
    """Distances from the start, and at each the mean square of the smoothed function on the probes around it.

    That comes from two trapezoid rules with unrelated errors: their product shows the square, and their gap the noise.
    """
    centres = tol.DISTANCES[(start < 4 * tol.DISTANCES) & (tol.LAST_SAMPLED * max(kappa, 1.0) >= tol.DISTANCES)]
    t = np.multiply.outer(np.outer(centres, [-1, 1]), tol.PROBE_FACTORS).reshape(len(centres), -1, 1)
    grids = (step * np.arange(-round(tol.WINDOW_DEVIATIONS / step), tol.WINDOW_DEVIATIONS / step) for step in _STEPS)
    with np.errstate(all="ignore"):
        one, other = (f(t + z) @ (density(z) * (z[1] - z[0])) for z in grids)
        squares = np.maximum(np.mean(one * other - _NOISE_MARGIN * (one - other) ** 2, axis=-1), 0.0)
    distances = np.exp(np.arange(math.log(start), math.log(centres[-1]), tol.NORM_STEP / 2))
    # A distance takes the probes that lie just inside it, so that growth is not overrated.
    return distances, squares[np.maximum(centres.searchsorted(distances / tol.PROBE_FACTORS[-1]) - 1, 0)]
