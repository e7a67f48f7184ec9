"""Lower bounds on ‖v(κx)‖ for all κ beyond a point, which end the search for a student that grows."""

import math

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.fitted import density
from theorycalc.gaussian.smoothing import Smoothing
from theorycalc.onestep.tau import tolerances as tol


class Norms:
    """From the mean ``squares`` of v, over both sides, at increasing ``distances``, beyond which v does not fall."""

    def __init__(self, distances: Array, squares: Array) -> None:
        steps = np.gradient(np.log(distances))
        self._kappas = np.exp(np.arange(math.log(distances[0]), math.log(distances[-1]), tol.NORM_STEP))
        x = distances / self._kappas[:, None]
        weights, squares = 2 * x * density(x) * steps, np.fmin(squares, tol.HUGE_LOSS)
        beyond = np.where(x[:, -1] < tol.LONG_REACH, np.maximum(1 - weights.sum(axis=1), 0.0), 0.0)
        self._least = np.sqrt(np.minimum.accumulate((weights @ squares + beyond * squares[-1])[::-1])[::-1])

    def least_from(self, kappa: float) -> float:
        """The least norm at this |κ| and at all larger ones."""
        return float(np.interp(kappa, self._kappas, self._least))


def sampled_norms(h: Smoothing, kappa: float, known: float) -> Norms:
    """For a student that oscillates, and is known exactly out to a distance.

    Its size far out has to be that of v itself: smoothing can leave next to nothing of a wave that grows.
    """
    near = np.exp(np.arange(math.log(kappa / tol.NORM_INSIDE), math.log(known), tol.NORM_SAMPLING))
    values = h.jets(np.concatenate([-near, near]), 1)[0].reshape(2, -1)
    far = tol.DISTANCES[(known < tol.DISTANCES) & (tol.LAST_SAMPLED * max(kappa, 1.0) >= tol.DISTANCES)]
    with np.errstate(all="ignore"):
        squares = h.mean_squares(np.multiply.outer(np.outer(far, [-1, 1]), tol.PROBE_FACTORS).reshape(len(far), -1))
        # Each stretch between two probed distances gets the smaller of their values.
        between = np.exp(np.arange(math.log(known), math.log(far[-1]), tol.NORM_STEP / 2))
        place = np.searchsorted(far, between / tol.PROBE_FACTORS[-1]).clip(max=len(far) - 1)
        return Norms(np.append(near, between), np.append((values * values).mean(axis=0), squares[place]))
