"""E f(t + z) on a long stretch of t, for a function that has detail all along it.

The line is cut into equal cells. On each, the normal density is a polynomial to rounding, so f matters only through
masses at the cell's Gauss nodes. The smoothed function on a cell is then a fixed linear map of the masses nearby. So f
is evaluated once at each node, rather than once for each t whose window holds that node.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.quadrature.fitted import density
from theorycalc.gaussian.quadrature.mesh import SAMPLE_POINTS, Mesh
from theorycalc.gaussian.quadrature.panels import ORDER, distinct, legendre, to_legendre_series

WIDTH = 2.0  # of a cell: the density's Chebyshev coefficient of degree 24 is then below 1e-18
_NEIGHBOURS = 9  # cells on each side: room for the density, even where growth like exp(8y) shifts its peak
MARGIN = (_NEIGHBOURS + 1) * WIDTH  # how far beyond the stretch the mesh must go
_BLOCK_PANELS = 500  # keeps the arrays in the cache


def smoothed_cells(mesh: Mesh, first: int, last: int) -> tuple[Array, Array]:
    """For each cell from first·WIDTH to last·WIDTH, the values and two derivatives at ``SAMPLE_POINTS``, and errors."""
    masses, noise = _masses(mesh, WIDTH * np.arange(first - _NEIGHBOURS, last + _NEIGHBOURS + 1, dtype=np.float64))
    (kernels, sizes), count = _kernels(), last - first
    values = np.zeros((count, 3 * ORDER))
    with np.errstate(all="ignore"):
        for k, kernel in enumerate(kernels):
            values += masses[k : k + count] @ kernel
        errors = sliding_window_view(noise, len(kernels)) @ sizes
    return np.where(np.isnan(values), np.inf, values).reshape(count, 3, ORDER), errors


@cache
def _kernels() -> tuple[Array, Array]:
    """For each neighbour: from its masses to a cell's values and derivatives, and the mean size of those weights."""
    z = WIDTH * np.add.outer(np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1), legendre()[0][:, None] - SAMPLE_POINTS)
    kernels = np.stack([density(z), density(z) * z, density(z) * (z * z - 1)], axis=2)
    return kernels.reshape(len(z), ORDER, -1), np.abs(kernels).mean(axis=(1, 3))


def _masses(mesh: Mesh, cells: Array) -> tuple[Array, Array]:
    """Masses at each cell's nodes that give a polynomial the same integral as f does, and their rounding."""
    own = mesh.edges_for_cells(WIDTH)
    edges = distinct(np.concatenate([cells, own[(own > cells[0]) & (own < cells[-1])]]))
    owners, widths = cells.searchsorted(edges[:-1], "right") - 1, edges[1:] - edges[:-1]
    is_cut = np.bincount(owners) > 1
    (whole, moments), (noise, squares) = np.zeros((2, len(is_cut), ORDER)), np.empty((2, len(widths)))
    for start in range(0, len(widths), _BLOCK_PANELS):
        block = slice(start, start + _BLOCK_PANELS)
        owner, left, width = owners[block], edges[:-1][block, None], widths[block, None]
        nodes, cut = left + width * legendre()[0], is_cut[owner]
        with np.errstate(all="ignore"):
            values = mesh.function(nodes)
            masses = width * legendre()[1] * values
            noise[block] = EPS * np.abs(masses).sum(axis=1)
            # But f sees the rounded node, and a jump a rounded edge. Those errors are independent.
            moves = np.abs(values[:, 1:] - values[:, :-1]).sum(axis=1) / ORDER**0.5
            moves[1:] += np.abs(values[1:, 0] - values[:-1, -1])
            squares[block] = (EPS * nodes[:, 0] * moves) ** 2
            whole[owner[~cut]] = masses[~cut]
            if len(owner := owner[cut]):
                # Measured from the cell's edge, a node is not rounded to the spacing of floats far from 0.
                local = 2 * ((left[cut] - cells[owner, None]) + width[cut] * legendre()[0]) / WIDTH - 1
                (firsts,) = np.concatenate([[True], owner[1:] != owner[:-1]]).nonzero()
                moments[owner[firsts]] += np.add.reduceat(_legendre_moments(local, masses[cut]), firsts)
    with np.errstate(all="ignore"):
        whole[is_cut] = moments[is_cut] @ to_legendre_series(ORDER)
        return whole, np.asarray(np.bincount(owners, noise) + np.sqrt(np.bincount(owners, squares)), dtype=float)


def _legendre_moments(places: Array, masses: Array) -> Array:
    """Σ masses·Pₙ(places) along each row, for every n."""
    terms = np.empty((ORDER, *masses.shape))
    terms[0], terms[1] = masses, masses * places
    for n in range(1, ORDER - 1):
        np.multiply(places, terms[n], out=terms[n + 1])
        terms[n + 1] *= (2 * n + 1) / (n + 1)
        terms[n + 1] -= n / (n + 1) * terms[n - 1]
    return np.asarray((terms @ np.ones(ORDER)).T)
