"""Gauss–Legendre panels, and the projection that lets their few nodes stand in for a much finer rule."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from theorycalc.core.floats import Array


@cache
def _reference(order: int) -> tuple[Array, Array, Array]:
    """The nodes and weights on [−1, 1], and the nodes' Lagrange polynomials in the Legendre basis."""
    nodes, weights = legendre.leggauss(order)
    return nodes, weights, (np.arange(order) + 0.5)[:, None] * legendre.legvander(nodes, order - 1).T * weights


@dataclass(frozen=True, eq=False)
class Panels:
    """A composite rule with ``order`` nodes between each two edges."""

    edges: Array
    order: int

    @cached_property
    def nodes(self) -> Array:
        half = np.diff(self.edges)[:, None] / 2
        return np.ravel(self.edges[:-1, None] + half * (1 + _reference(self.order)[0]))

    @cached_property
    def weights(self) -> Array:
        return np.ravel(np.diff(self.edges)[:, None] / 2 * _reference(self.order)[1])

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
        basis = legendre.legvander(local, self.order - 1) @ _reference(self.order)[2]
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
