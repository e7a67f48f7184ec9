"""The samples of a smoothed function on the usual panels near 0, as fixed linear maps of a few values of the function.

On a short cell the normal density is a polynomial to rounding, so f matters only through its projection onto the
polynomials, which its *values* at the cell's Gauss nodes stand for. A panel whose ends lie on the cells' edges then
has samples that are a matrix, which depends on nothing but the panel's width, times the values nearby. So f is taken
at some two thousand points in all, rather than at a hundred for each sample, and the density at none.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.convolution import convolve
from theorycalc.gaussian.quadrature.mesh import SAMPLE_POINTS, Mesh
from theorycalc.gaussian.quadrature.panels import ORDER, distinct, legendre, long_legendre

WIDTH = 1.5  # of a cell, as of a mesh's first panels. Its polynomial misses the density by 1e-22·exp(−z²/4)
NEIGHBOURS = 9  # cells on each side of a panel: beyond them the density is below 1e-20·exp(−z²/4)
_NEAR_CELLS = 40  # on each side of 0: the windows of points farther out meet wide panels, where Gauss–Hermite is cheap
NEAR = WIDTH * _NEAR_CELLS
_MOST_ENVELOPE = 100  # of the result: under this mean of |f|·exp(−z²/4), those two errors are far below rounding
_MOST_PIECES = 4000  # of cells that the mesh cuts: each takes a matrix
_MOST_MIDDLE = 4  # of the result: subtracting a larger value would cost digits
_OFF_NODE = 1e-30  # keeps a point off a node, where the barycentric formula divides by zero
_EDGES = WIDTH * np.arange(-_NEAR_CELLS - NEIGHBOURS, _NEAR_CELLS + NEIGHBOURS + 1, dtype=np.float64)


class NearPanels:
    """``convolve`` for the samples of panels. Errors far below a rounding of ``floor`` do not matter."""

    def __init__(self, mesh: Mesh, floor: float) -> None:
        self._mesh, self._floor = mesh, floor

    def __call__(self, t: Array) -> Array:
        if t.size % ORDER or self._values is None:
            return convolve(self._mesh, t)
        rows = t.reshape(-1, ORDER)
        result, pending = np.empty(rows.shape), np.ones(len(rows), dtype=bool)
        first, last = rows[:, 0] / WIDTH, rows[:, -1] / WIDTH
        usual = (first % 1 == 0) & (last % 1 == 0) & (first >= -_NEAR_CELLS) & (first < last) & (last <= _NEAR_CELLS)
        usual &= (rows == rows[:, :1] + (rows[:, -1:] - rows[:, :1]) * SAMPLE_POINTS).all(axis=1)
        if usual.any():
            result[usual], tame = from_cells(self._values, rows[usual, 0], rows[usual, -1], self._floor)
            pending[usual] = ~tame
        if pending.any():
            result[pending] = convolve(self._mesh, rows[pending])
        return result.reshape(t.shape)

    @cached_property
    def _values(self) -> Array | None:
        """The projection of f at each cell's nodes; None if f overflows there, or is cut into too many pieces."""
        edges = self._mesh.edges
        if (
            np.count_nonzero(np.abs(edges) < _EDGES[-1]) > _MOST_PIECES
            or edges[0] > _EDGES[0]
            or edges[-1] < _EDGES[-1]
        ):
            return None
        values = cell_values(self._mesh.function, self._mesh.edges_for_cells(WIDTH))
        return values if np.isfinite(values).all() else None


def cell_values(function: Callable[[Array], Array], edges: Array, near: float = NEAR) -> Array:
    """The projection at each cell's nodes of a function, or of several, that is resolved between the edges.

    The cells serve panels within ±``near``.
    """
    cells = _EDGES if near == NEAR else _EDGES[np.abs(_EDGES) <= near + WIDTH * NEIGHBOURS]
    edges = distinct(np.concatenate([cells, edges[np.abs(edges) < cells[-1]]]))
    values = function(edges[:-1, None] + (edges[1:] - edges[:-1])[:, None] * legendre()[0])
    with np.errstate(all="ignore"):
        return projected(values, edges, cells, legendre())


def from_cells(values: Array, left: Array, right: Array, floor: float | Array) -> tuple[Array, NDArray[np.bool_]]:
    """The samples on panels whose ends are edges of cells, and whether each panel's are right to rounding."""
    several, counts = values.shape[:-2], np.rint((right - left) / WIDTH).astype(np.intp)
    starts = np.rint(left / WIDTH).astype(np.intp) + (values.shape[-2] // 2 - NEIGHBOURS)
    # Measured from a value inside, a constant stretch stays exactly constant.
    flat, first = values.reshape(*several, -1), (starts + NEIGHBOURS) * ORDER
    middle, before, after = (flat.take(first + counts * offset, axis=-1) for offset in (ORDER // 2, 0, ORDER))
    is_level = np.maximum(np.abs(before - middle), np.abs(after - middle)) <= np.abs(middle) / 2
    middle = np.where(is_level, middle, 0.0)[..., None]
    samples, envelopes = np.empty((2, *several, len(left), ORDER))
    heights = np.abs(values).max(axis=-1)
    for count in set(counts.tolist()):
        chosen = (counts == count).nonzero()[0]
        weights, envelope = _kernel(count)
        cells = starts[chosen, None] + np.arange(len(weights))
        windows = values.take(cells, axis=-2)
        windows -= middle.take(chosen, axis=-2)[..., None]
        # Cell by cell, because one long sum would round several times as coarsely.
        rows = windows.reshape(-1, len(weights), ORDER).swapaxes(0, 1)
        by_cell = np.matmul(rows, weights, out=np.empty(rows.shape))
        samples[..., chosen, :] = by_cell.sum(axis=0).reshape(*several, -1, ORDER)
        envelopes[..., chosen, :] = heights.take(cells, axis=-1) @ envelope
    samples += middle
    sizes = np.maximum(np.abs(samples), floor)
    return samples, (np.maximum(envelopes / _MOST_ENVELOPE, np.abs(middle) / _MOST_MIDDLE) <= sizes).all(axis=-1)


def projected(values: NDArray[Any], edges: Array, cells: Array, rule: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    """From values at the nodes between the edges, those of the projection onto polynomials at each cell's nodes.

    The ``edges`` include those of the ``cells``. The values and the ``rule`` have one type, which is kept. The
    values of several functions have a further, first axis.
    """
    (nodes, weights), lefts = rule, edges[:-1].astype(values.dtype)
    width = (edges[1:] - lefts)[:, None]
    # Pieces are counted, for their widths would not tell: beside a sliver at 0, the rest rounds to a whole cell.
    starts, owners = edges.searchsorted(cells), cells.searchsorted(edges[:-1], "right") - 1
    result, (cut,) = values.take(starts[:-1], axis=-2), (starts[1:] - starts[:-1] > 1)[owners].nonzero()
    if len(cut):
        cell = owners[cut]
        (firsts,) = (cut == starts[cell]).nonzero()
        # Measured from its least size, a cell that is constant stays exactly so, and a spike costs no digits.
        pieces, level = values[..., cut, :], np.zeros(result.shape[:-1], dtype=values.dtype)
        least = np.minimum.reduceat(np.abs(pieces).min(axis=-1), firsts, axis=-1)
        level[..., cell[firsts]] = np.copysign(least, pieces[..., firsts, 0])
        gaps = (((lefts[cut] - cells[cell])[:, None] + width[cut] * nodes) / WIDTH)[:, :, None] - nodes
        basis = _barycentric().astype(values.dtype) / np.where(gaps == 0, _OFF_NODE, gaps)
        masses = (pieces - level[..., cell, None]) * (weights * (width[cut] / WIDTH) / basis.sum(axis=2))
        shares = np.add.reduceat(masses.reshape(-1, len(cut), ORDER).swapaxes(0, 1) @ basis, firsts).swapaxes(0, 1)
        shares = shares.reshape(*result.shape[:-2], -1, ORDER)
        result[..., cell[firsts], :] = level[..., cell[firsts], None] + shares / weights
    return result


@cache
def _kernel(count: int) -> tuple[Array, Array]:
    """For each cell around a panel of so many cells: from its values to the samples, and its weights in exp(−z²/4)."""
    nodes, weights = long_legendre()
    cells = np.arange(-NEIGHBOURS, count + NEIGHBOURS)
    z = WIDTH * (np.add.outer(cells, nodes).reshape(-1, 1) - count * SAMPLE_POINTS)
    plain = WIDTH * np.tile(weights, len(cells))[:, None]
    exponents = z * z / -2
    rounded = exponents.astype(float)  # an exponential in long doubles would take most of a first call's time
    masses, shape = plain * np.exp(rounded) * (exponents - rounded + 1), (-1, ORDER, ORDER)
    envelope = (plain.astype(float) * np.exp(rounded / 2)).reshape(shape).sum(axis=1)
    return (masses / masses.sum(axis=0)).astype(float).reshape(shape), envelope


@cache
def _barycentric() -> NDArray[Any]:
    """The weights of the barycentric formula at a cell's nodes."""
    nodes = long_legendre()[0]
    return np.asarray(1 / (nodes[:, None] - nodes + np.eye(ORDER)).prod(axis=1))
