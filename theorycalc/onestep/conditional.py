"""An activation's mean, slope and leftover variance under N(centre, std²), for many centres and spreads at once."""

import math
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.panels import Panels
from theorycalc.gaussian.quadrature.refinement import resolve

# Standard deviations kept on each side of a Gaussian.
WINDOW = 8.5
# The table's step, in units of the least std. The trapezoid rule's error is then exp(−π²/(2·0.42²)) < 1e-12.
_STEP = 0.42
_MAX_TABLE = 400_000
_BLOCK = 1 << 18


class ConditionalMoments(NamedTuple):
    """With g = f(centre + std·z): E g, E[z g], the variance that those two leave, and E[(z² − 1)g]."""

    mean: Array
    linear: Array
    residual: Array
    quadratic: Array


class Smoother:
    """Gaussian averages of f and f² over [−reach, reach], for any std of at least ``least_std``.

    Half of the least variance is applied once, by a rule fitted to f's kinks and narrow features. What comes out
    is analytic on a known scale, so the trapezoid rule applies the rest however rough f is.
    """

    def __init__(self, f: Activation, least_std: float, reach: float) -> None:
        self.step, self.variance = _STEP * least_std, least_std**2 / 2
        self.count = math.ceil(reach / self.step)
        if self.count > _MAX_TABLE:
            raise AccuracyError(
                f"the large-step prediction would need {f} on {self.count:,} points, and the limit is "
                f"{_MAX_TABLE:,}. Take a smaller eta or a less extreme psi1."
            )
        half = math.ceil(WINDOW * math.sqrt(self.variance) / self.step)
        end = (self.count + half) * self.step
        cells = np.linspace(-end, end, math.ceil(end / least_std) + 1)
        rule = Panels(np.union1d(resolve(f, -end, end).edges, cells), 16)
        offsets = np.arange(-half, half + 1)
        table = np.zeros((2, 2 * (self.count + 2 * half) + 1))
        for start in range(0, len(rule.nodes), _BLOCK // 32):
            x, weights = (part[start : start + _BLOCK // 32] for part in (rule.nodes, rule.weights))
            places = np.rint(x / self.step).astype(np.intp)[:, None] + offsets
            kernel = np.exp((x[:, None] - places * self.step) ** 2 / (-2 * self.variance))
            values, first = f(x), places[0, 0]
            for row, masses in zip(table, (weights * values, weights * values * values), strict=True):
                sums = np.bincount((places - first).ravel(), (kernel * masses[:, None]).ravel())
                row[first + self.count + 2 * half :][: len(sums)] += sums
        self.table = table[:, 2 * half : -2 * half] / math.sqrt(2 * math.pi * self.variance)

    def moments(self, centres: Array, std: float) -> ConditionalMoments:
        """The moments about each centre. Their windows must lie within the reach."""
        variance = std * std - self.variance
        half = math.ceil(WINDOW * math.sqrt(variance) / self.step)
        offsets = np.arange(-half, half + 1)
        result = np.empty((4, len(centres)))
        rows = max(1, _BLOCK // len(offsets))
        for start in range(0, len(centres), rows):
            centre = centres[start : start + rows, None]
            places = np.rint(centre / self.step).astype(np.intp) + offsets
            gap = places * self.step - centre
            spread = gap * gap
            kernel = np.exp(spread / (-2 * variance))
            places += self.count
            weighted = kernel * self.table[0][places]
            result[:, start : start + rows] = (
                weighted.sum(axis=1),
                np.einsum("ij,ij->i", weighted, gap),
                np.einsum("ij,ij->i", weighted, spread),
                np.einsum("ij,ij->i", kernel, self.table[1][places]),
            )
        mean, linear, second, square = result * (self.step / math.sqrt(2 * math.pi * variance))
        linear = linear * (std / variance)
        quadratic = (second / variance - mean) * (std * std / variance)
        return ConditionalMoments(mean, linear, np.maximum(square - mean * mean - linear * linear, 0), quadratic)
