"""The bulk of the gradient: averages over the spectrum of M = Xᵀ diag(y²) X/n, by the Marchenko–Pastur equation."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.means import gaussian_rule
from theorycalc.gaussian.quadrature.panels import Panels


@dataclass(frozen=True, eq=False)
class Labels:
    """The joint law of the index z and the label y, scaled to E y² = 1, on a few values of y².

    The masses are those of 1, y², y²z² and yz. They give the mean of each against 1/(1 + x·y²), which is
    analytic in log y² whatever the teacher is. All but 1e-5 of the teacher's power has |z| within ``reach``.
    """

    squares: Array
    masses: Array
    reach: float


def label_law(teacher: Activation, noise_std: float, power: float) -> Labels:
    """The law of y = σ*(z) + Gaussian noise, whose second moment is ``power``."""
    nodes, probabilities = gaussian_rule(teacher)
    draws = np.linspace(-6, 6, 49) if noise_std else np.zeros(1)
    chances = np.exp(-(draws**2) / 2)
    atoms = Panels(np.arange(-30.0, 21.0, 2.0), 8)
    masses = np.zeros((4, len(atoms.nodes)))
    for part in np.array_split(np.arange(len(nodes)), len(nodes) // 2048 + 1):
        z = nodes[part, None]
        y = (teacher(z) + noise_std * draws) / math.sqrt(power)
        weights = probabilities[part, None] * chances / chances.sum()
        to_atoms = atoms.interpolation(np.log(np.maximum(y * y, 1e-300)).ravel())
        masses += [to_atoms.gather(np.ravel(weights * factor)) for factor in (1, y * y, (y * z) ** 2, y * z)]
    inward = np.argsort(-np.abs(nodes))
    tails = np.cumsum((np.sqrt(probabilities) * teacher(nodes))[inward] ** 2)
    return Labels(np.exp(atoms.nodes), masses, float(abs(nodes[inward[np.searchsorted(tails, 1e-5 * tails[-1])]])))


class Bulk:
    """F, F₁ and F_θ of docs/risk-theory.md for ℓ in [0, largest], as Chebyshev series in log(1 + ℓ/min(ψ₁, 1))."""

    def __init__(self, labels: Labels, psi1: float, largest: float) -> None:
        self.scale = min(psi1, 1.0)
        self.span = max(math.log1p(largest / self.scale), 1e-3)
        self.degrees = np.arange(16 + math.ceil(4 * self.span))
        points = chebyshev.chebpts1(len(self.degrees))
        values = _averages(labels, psi1, self.scale * np.expm1((points + 1) * self.span / 2))
        self.series = chebyshev.chebvander(points, len(points) - 1).T @ np.log(values).T * (2 / len(points))
        self.series[0] /= 2

    def __call__(self, ell: Array) -> Array:
        """The three functions, one to a row."""
        angle = np.arccos(np.minimum(np.log1p(np.maximum(ell, 0) / self.scale) * (2 / self.span) - 1, 1))
        return np.asarray(np.exp(np.cos(angle[:, None] * self.degrees) @ self.series).T)


def _averages(labels: Labels, psi1: float, ell: Array) -> Array:
    """Solve F·(1 + ℓ E[y²K]) = 1, whose left side is concave in F, so that Newton's method climbs to the root."""
    _, power, _, overlap = labels.masses
    f = 1 / (1 + ell)
    for _ in range(200):
        damping = 1 / (1 + (ell * f / psi1)[:, None] * labels.squares)
        step = (1 - f * (1 + ell * (damping @ power))) / (1 + ell * ((damping * damping) @ power))
        if np.all(np.abs(step) <= 1e-9 * f):
            _, first, squared, linear = labels.masses @ damping.T
            along = (1 + psi1 * overlap.sum() ** 2) / (1 + ell * squared + psi1 * linear**2 / (f * first))
            return np.array([f, f * first, along])
        f = f + step
    raise AccuracyError("the spectrum of the gradient's bulk did not converge. Take a smaller eta.")
