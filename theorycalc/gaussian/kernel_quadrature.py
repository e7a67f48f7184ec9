"""The dual kernel by quadrature, for one pair of standard deviations."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.expansion import expansion
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.convolution import convolve
from theorycalc.gaussian.quadrature.refinement import tabulate

_MEHLER_ORDER = 400
FEW, MANY = 4, 100  # correlations, beyond which a series and then a table pay off


class Side(NamedTuple):
    """A function under N(0, std²), with its rule, its norm, and the ``noise`` that it puts on a kernel of norm 1."""

    f: Activation
    std: float
    rule: fitted.Rule
    norm: float
    noise: float


def side_of(f: Activation, std: float) -> Side:
    rule = fitted.fit(f, std=std)
    norm = fitted.norm(rule.values * np.sqrt(rule.weights))
    return Side(f, std, rule, norm, float(rule.weights * rule.noise @ (1 + np.abs(rule.values) / (norm or 1))))


class KernelQuadrature:
    ACCURACY = 1e-10  # of the product of the norms

    def __init__(self, first: Side, second: Side) -> None:
        self.pair, self.std = (first.f, second.f), (first.std, second.std)
        self.rules, self.norms = (first.rule, second.rule), (first.norm, second.norm)
        self.scale = first.norm * second.norm
        self.error = 8 * EPS * self.scale + second.norm * first.noise + first.norm * second.noise
        self.error += math.sqrt(first.rule.missed * second.rule.missed)
        if self.error > self.ACCURACY * self.scale:
            raise AccuracyError(f"float64 gives the kernel of {first.f} and {second.f} only to ± {self.error:.1e}.")

    def many(self, rho: Array) -> tuple[Array, Array]:
        distinct, back = np.unique(rho, return_inverse=True)
        value, error = np.full(len(distinct), np.nan), np.full(len(distinct), self.error)
        if len(distinct) > FEW:
            self._by_series(distinct, value, error)
        for sign in (-1.0, 1.0):
            left = np.flatnonzero(np.isnan(value) & (np.copysign(1, distinct) == sign))
            gaps = _gaps(distinct[left])
            if len(left) <= MANY:
                value[left] = list(map(self.at, distinct[left], np.sqrt(gaps * (2 - gaps))))
            else:
                value[left], extra = self._by_table(sign, 2 * np.arcsin(np.sqrt(gaps / 2)))
                error[left] += extra
        return value[back], error[back]

    def _by_series(self, rho: Array, value: Array, error: Array) -> None:
        """Mehler's formula, K = Σ aₙbₙρⁿ, wherever Cauchy–Schwarz bounds its tail by the rounding."""
        (a, _, _), (b, _, _) = (expansion(f, _MEHLER_ORDER, s) for f, s in zip(self.pair, self.std, strict=True))
        rests = [abs(norm**2 - c @ c) + 4 * EPS * norm**2 for norm, c in zip(self.norms, (a, b), strict=True)]
        tail = np.abs(rho) ** (_MEHLER_ORDER + 1) * math.sqrt(rests[0] * rests[1])
        good = tail <= 16 * EPS * self.scale
        value[good] = polyval(rho[good], np.trim_zeros(np.append(a * b, 0.0), "b").tolist() or [0.0])
        error[good] += tail[good] + 16 * EPS * self.scale

    def _by_table(self, sign: float, angles: Array) -> tuple[Array, Array]:
        """K is smooth in the angle arccos |ρ|, even where a kink makes it rough in ρ."""

        def kernel(points: Array) -> Array:
            return np.array([self.at(sign * math.cos(a), math.sin(a)) for a in points.ravel()]).reshape(points.shape)

        mesh = tabulate(
            kernel, 0.0, float(angles.max()), name="the kernel", tolerance=1e-14, floor=self.scale, finest=1e-9
        )
        return mesh.interpolate(angles, mesh.series()[None])[0], 4 * mesh.errors[mesh.locate(angles)]

    def at(self, rho: float, spread: float) -> float:
        """E f(s₁x)·h(x), where h is g smoothed by what is left of its input given x; ``spread`` is √(1 − ρ²)."""
        outer, inner = self.rules
        features = inner.mesh.edges / self.std[1]
        if spread:
            # Smoothing blurs each of g's edges over a few spreads, and merges those that are closer.
            cells = np.unique(np.round(features[np.abs(features) < 40] / (2 * spread)))
            features = 2 * spread * np.unique(np.add.outer(cells, [-6, -3, -1, 0, 1, 3, 6]))
        with np.errstate(all="ignore"):
            shifted = features / rho if rho else features[:0]
        edges = fitted.normal_edges(max(outer.reach, inner.reach), outer.mesh.edges / self.std[0], shifted)
        rule = fitted.rule_on(outer.mesh, edges, std=self.std[0])
        t = self.std[1] * rho * rule.z
        h = convolve(inner.mesh, t, self.std[1] * spread) if spread else inner.mesh.function(t)
        with np.errstate(all="ignore"):
            return float(np.sum(rule.weights * rule.values * h))


def _gaps(rho: Array) -> Array:
    """1 − |ρ|, of the decimal that each float stands for."""
    gaps = 1 - np.abs(rho)
    gaps[gaps < 1e-4] = [float(1 - abs(checks.exact("rho", r))) for r in rho[gaps < 1e-4]]
    return gaps
