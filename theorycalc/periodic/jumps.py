"""Where a function jumps, and by how much: the point masses of its derivative."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.quadrature.fitted import REACH, Rule, density, norm
from theorycalc.gaussian.quadrature.mesh import Mesh

# How far a panel's second sample lies from its end, as a share of its width.
_FIRST_GAP = 0.0046


class Jumps(NamedTuple):
    places: Array
    sizes: Array

    def masses(self, scale: float) -> tuple[Array, Array]:
        """Nodes and weights for their share of E[f′(scale·s)·h(s)], with s standard normal."""
        felt = np.abs(self.places) < REACH * scale
        s = self.places[felt] / scale
        return s, self.sizes[felt] * density(s) / scale

    @property
    def at_zero(self) -> bool:
        return bool((np.abs(self.places) < 1e-45).any())


NO_JUMPS = Jumps(np.empty(0), np.empty(0))


def find_jumps(rule: Rule) -> Jumps:
    """The jumps of the function that a rule was fitted to. Each lies on an edge of its mesh, or within a sliver."""
    mesh = rule.mesh
    edges, samples, widths = mesh.edges, mesh.samples, np.diff(mesh.edges)
    # A panel's outer samples lie a few roundings inside it, so a slope alone leaves a small gap between two panels.
    inset = 4 * EPS * np.maximum(np.abs(edges[:-1]), np.abs(edges[1:])) / widths + 1e-17
    rises = np.abs(samples[:, [0, -1]] - samples[:, [1, -2]]) * np.minimum(inset / _FIRST_GAP, 1)[:, None]
    gaps = samples[1:, 0] - samples[:-1, -1]
    broken, inside = np.abs(gaps) > 100 * (rises[1:, 0] + rises[:-1, 1]), slivers(mesh)
    places = np.concatenate([edges[1:-1][broken], (edges[:-1] + widths / 2)[inside]])
    before = np.concatenate([samples[:-1, -1][broken], samples[inside, 0]])
    after = np.concatenate([samples[1:, 0][broken], samples[inside, -1]])
    noise = 1e-13 * (np.abs(before) + np.abs(after) + norm(rule.values * np.sqrt(rule.weights)))
    real = (np.abs(after - before) > noise) & (np.abs(places) <= rule.nodes[-1])
    return Jumps(places[real], (after - before)[real])


def slivers(mesh: Mesh) -> NDArray[np.bool_]:
    """The panels that a search has narrowed around a jump: most of their change falls between two samples."""
    narrow = np.diff(mesh.edges) < 1e-10 * np.maximum(np.abs(mesh.edges[1:]), 1)
    return np.asarray(narrow & (np.abs(np.diff(mesh.samples)).max(axis=1) > 0.9 * np.ptp(mesh.samples, axis=1)))
