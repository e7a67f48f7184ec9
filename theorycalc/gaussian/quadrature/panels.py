"""Gauss–Legendre panels, and the projection that lets their few nodes stand in for a much finer rule."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import Array

ORDER = 24  # nodes on a panel, unless a caller asks for another number; a mesh takes as many samples
_NEWTON_STEPS = 6  # each doubles the digits of a node, and the first guess has two


@cache
def _extended_rule(order: int) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """The nodes on [−1, 1] and weights that sum to 1, in long doubles. NumPy's weights are off by up to 1e-13."""
    x: NDArray[np.floating] = np.cos(np.pi * (np.arange(order, 0, -1) - 0.25) / (order + 0.5)).astype(np.longdouble)
    for _ in range(_NEWTON_STEPS):
        previous, current = np.ones_like(x), x
        for n in range(1, order):
            previous, current = current, ((2 * n + 1) * x * current - n * previous) / (n + 1)
        slope = order * (x * current - previous) / ((x - 1) * (x + 1))
        x = x - current / slope
    return x, 1 / ((1 - x) * (1 + x) * slope**2)


@cache
def legendre(order: int = ORDER) -> tuple[Array, Array]:
    """The Gauss–Legendre nodes and weights on [0, 1]."""
    x, weights = _extended_rule(order)
    return ((1 + x) / 2).astype(np.float64), weights.astype(np.float64)


@cache
def to_legendre_series(order: int) -> Array:
    """The matrix that takes the values at a panel's nodes to the Legendre coefficients of their interpolant."""
    x, weights = _extended_rule(order)
    return np.asarray((2 * np.arange(order) + 1)[:, None] * legvander(x, order - 1).T * weights, dtype=np.float64)


@cache
def long_legendre() -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """``legendre`` in long doubles."""
    nodes, weights = _extended_rule(ORDER)
    return (1 + nodes) / 2, weights


def distinct(edges: Array) -> Array:
    """``np.unique``, which takes three times as long on a short array."""
    edges, is_new = edges.copy(), np.empty(len(edges), dtype=bool)
    edges.sort()
    is_new[:1], is_new[1:] = True, edges[1:] != edges[:-1]
    return edges[is_new]


def panel_rule(edges: Array, order: int = ORDER) -> tuple[Array, Array]:
    """Flat nodes and weights for the plain integral over the panels between the edges."""
    nodes, weights = legendre(order)
    left, shape = edges[..., :-1, None], (*edges.shape[:-1], -1)
    width = edges[..., 1:, None] - left
    return (left + width * nodes).reshape(shape), (width * weights).reshape(shape)


@dataclass(frozen=True, eq=False)
class Panels:
    """A composite rule with ``order`` nodes between each two edges."""

    edges: Array
    order: int

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        return panel_rule(self.edges, self.order)

    @property
    def nodes(self) -> Array:
        return self._rule[0]

    @property
    def weights(self) -> Array:
        return self._rule[1]

    @cached_property
    def probabilities(self) -> Array:
        """The weights under the standard normal density, scaled to sum to 1."""
        masses = self.weights * np.exp(-(self.nodes**2) / 2)
        return np.asarray(masses / masses.sum())

    def halved(self) -> "Panels":
        return Panels(np.union1d(self.edges, (self.edges[1:] + self.edges[:-1]) / 2), self.order)

    def interpolation(self, points: Array) -> "Interpolation":
        """Polynomial interpolation within each panel, from the nodes to the points."""
        panel = np.clip(np.searchsorted(self.edges, points) - 1, 0, len(self.edges) - 2)
        low, high = self.edges[panel], self.edges[panel + 1]
        local = np.clip((2 * points - low - high) / (high - low), -1, 1)
        basis = legvander(local, self.order - 1) @ to_legendre_series(self.order)
        return Interpolation(panel[:, None] * self.order + np.arange(self.order), basis, len(self.nodes))


@dataclass(frozen=True, eq=False)
class Interpolation:
    """A sparse matrix: point i takes ``basis[i]`` of the nodes ``columns[i]``."""

    columns: np.ndarray[tuple[int, ...], np.dtype[np.intp]]
    basis: Array
    size: int

    def evaluate(self, values: Array) -> Array:
        """The values at the points, given those at the nodes."""
        return np.asarray(np.einsum("ij,ij->i", self.basis, values[self.columns]))

    def gather(self, masses: Array) -> Array:
        """Masses on the nodes that give every piecewise polynomial the same sum as these masses on the points."""
        return np.asarray(np.bincount(self.columns.ravel(), (self.basis * masses[:, None]).ravel(), self.size), float)
