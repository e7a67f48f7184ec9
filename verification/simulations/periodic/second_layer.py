"""The second layer for every λ₂ at once, from one eigendecomposition.

The two neurons of a pair give the same feature up to sign, so the m weights act through m/2 combined ones, c. With
G the features' Gram matrix and b their correlation with the labels, a gradient step on the m weights is
c ← c − η₂·((2G + λ₂)c − 2b), and its limit is ridge regression with λ₂/2. Both are diagonal in G's eigenbasis.
"""

from typing import Any

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from verification.simulations.periodic.experiment import LayerwiseExperiment


def from_gram(setup: LayerwiseExperiment, gram: Any, start: float) -> Any:
    """The combined weights, a row for each λ₂. The last row of ``gram`` belongs to the labels.

    ``start`` is the value of each combined weight before the gradient steps.
    """
    backend = setup.backend
    values, vectors = backend.eigh(gram[:-1, :-1])
    curvature = 2 * np.maximum(backend.to_host(values), 0) + setup.ridges[:, None]
    weights = 2 * backend.to_host(gram[-1, :-1] @ vectors) / curvature
    if setup.steps is not None:
        initial = start * backend.to_host(vectors.sum(axis=0))
        left, covered = _descent(curvature, setup.steps, setup.eta2)
        weights = covered * weights + left * initial
    return backend.wide(weights) @ vectors.T


def from_features(setup: LayerwiseExperiment, features: Any) -> Any:
    """Exact ridge from the labelled features themselves, which is cheaper with fewer samples than features."""
    backend = setup.backend
    inputs, labels = backend.wide(features[:-1]), backend.wide(features[-1])
    values, vectors = backend.eigh(inputs.T @ inputs)
    shifted = np.maximum(backend.to_host(values), 0) + setup.samples * setup.ridges[:, None] / 2
    return backend.wide(backend.to_host(labels @ vectors) / shifted) @ vectors.T @ inputs.T


def _descent(curvature: Array, steps: int, eta2: float | None) -> tuple[Array, Array]:
    """The share of the way to the minimum that T steps leave in each direction, and the share that they cover.

    The default learning rate is one over the largest curvature. A λ₂ at which the steps diverge gets NaN.
    """
    largest = curvature.max(axis=1, keepdims=True)
    shrink = curvature / largest if eta2 is None else eta2 * curvature
    stable = shrink.max(axis=1, keepdims=True) <= 2
    if not stable.any():
        raise InputError(f"the gradient steps diverge with eta2 = {eta2:g}. It must be below {2 / largest.min():.3g}.")
    if steps == 0:
        return np.ones_like(shrink), np.zeros_like(shrink)
    exponent = steps * np.log1p(np.where(shrink <= 1, -shrink, shrink - 2))
    flips = (shrink > 1) & bool(steps % 2)
    left = np.where(flips, -1, 1) * np.exp(np.where(stable, exponent, np.nan))
    return left, np.where(flips, 1 - left, -np.expm1(exponent))
