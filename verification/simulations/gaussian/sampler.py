"""Importance sampling of one Gaussian variable, so that narrow features and far tails are drawn too."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from theorycalc.core.floats import EPS
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature import fitted
from verification.montecarlo.backends import Backend
from verification.montecarlo.streams import Stream

# In standard deviations: the widest cell, the reach that a bounded function needs, and where the density underflows.
_STEP = 0.125
_LEAST_REACH = 8.0
_MOST_REACH = 38.0
# Where |f|^power times the density is below this share of its peak, no sample of any size could miss it.
_NEGLIGIBLE = 1e-13


class Sampler:
    """Draws z, with weights that make the mean of weight·g(z) unbiased for E g(z) under the standard normal law.

    Half the draws follow that law. The rest go where f(mean + std·z) is large or has fine structure. The calculator's
    mesh only says where to look: were it wrong, or cut off too soon, the estimate would still be unbiased.
    """

    def __init__(
        self,
        f: Activation,
        backend: Backend,
        *,
        mean: float = 0.0,
        std: float = 1.0,
        power: int = 2,
        edges: Sequence[float] = (),
    ) -> None:
        rule = fitted.fit(f, mean=mean, std=std, power=power)
        reach = max(rule.reach, _reach(f, mean, std, power))
        own = fitted.normal_edges(reach, rule.edges, np.array(edges))
        cells = fitted.normal_edges(reach, own, step=_STEP)
        width = np.diff(cells)
        fine = fitted.rule_on(rule.mesh, cells, mean, std)
        normal = fine.weights.reshape(len(width), -1).sum(axis=1)
        mass = ((np.abs(fine.values) * fine.weights ** (1 / power)) ** power).reshape(len(width), -1).sum(axis=1)
        parent = np.searchsorted(own, cells[:-1], side="right") - 1
        detail = width / np.diff(own)[parent] * (np.abs(cells[:-1]) < 6)
        chance = sum(share * part / (part.sum() or 1) for share, part in ((2, normal), (1, mass), (1, detail)))
        chance = np.asarray(chance) / np.sum(chance)
        self.panels = len(own)
        # What the working type's rounding of x and of f can shift a mean of f by.
        self.rounding = float(fine.weights @ fine.noise) * float(np.finfo(backend.dtype).eps) / EPS
        self._backend = backend
        tables = np.cumsum(chance)[:-1], cells[:-1], width, width / np.maximum(chance, 1e-300) / math.sqrt(2 * math.pi)
        self._cumulative, self._left, self._width, self._factor = (backend.xp.asarray(table) for table in tables)

    def draw(self, stream: Stream, count: int) -> tuple[Any, Any]:
        """The draws and their weights, in the back end's working type."""
        backend, xp = self._backend, self._backend.xp
        cell = xp.searchsorted(self._cumulative, backend.wide(stream.uniform(count)), side="right")
        # The half step keeps a draw off a cell's edge, where the function may be singular.
        z = self._left[cell] + self._width[cell] * (backend.wide(stream.uniform(count)) + 2.0**-55)
        return z.astype(backend.dtype), (self._factor[cell] * xp.exp(-0.5 * z * z)).astype(backend.dtype)


def _reach(f: Activation, mean: float, std: float, power: int) -> float:
    """How many deviations carry weight, by f's own values: a tail that the calculator drops must still be drawn."""
    z = np.arange(-_MOST_REACH, _MOST_REACH, _STEP) + _STEP / 2
    with np.errstate(all="ignore"):
        logs = power * np.log(np.abs(f(mean + std * z))) - z * z / 2
    z, logs = z[np.isfinite(logs)], logs[np.isfinite(logs)]
    return float(np.abs(z[logs > logs.max(initial=-np.inf) + math.log(_NEGLIGIBLE)]).max(initial=_LEAST_REACH))
