"""E f(t + std·z) at many points t, by quadrature on f's own panels."""

import math
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebval
from numpy.polynomial.hermite_e import hermegauss

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, density
from theorycalc.gaussian.quadrature.mesh import SAMPLE_POINTS, Mesh
from theorycalc.gaussian.quadrature.panels import ORDER, legendre

MAX_EVALUATIONS = 400_000_000
_BLOCK_PANELS = 1500
_TRAPEZOID_WIDTHS = (5.9, 2.9, 1.4)
_FEW_NODES, _WIDE_PANEL = 3, 6000  # on a panel so wide, so few miss about 6·(4/width)⁶ of the function: under 1e-18
_CELL_WIDTH = 2.0  # deviations: on such a cell a panel's polynomial misses a smoothed function by 1e-19 of its size
_CELL_MARGIN = REACH / _CELL_WIDTH  # cells: the mesh must cover the windows of a whole cell
_MOST_CELLS = 1e6  # from 0: farther out a float places a point too coarsely within its cell


def convolve(mesh: Mesh, t: Array, std: float = 1.0) -> Array:
    """The smoothed function at the points, whose windows the mesh must cover. It is infinite where it overflows."""
    flat = t.ravel()
    return (_by_cells if mesh.is_table else _at_each)(mesh, flat, std).reshape(t.shape)


def _by_cells(mesh: Mesh, t: Array, std: float) -> Array:
    """Where points crowd, the smoothed function is interpolated, so that the cost is linear in the number of kinks."""
    width = _CELL_WIDTH * std
    cells, owner, counts = np.unique(np.floor(t / width), return_inverse=True, return_counts=True)
    crowded = (counts > ORDER) & (np.abs(cells) < _MOST_CELLS)
    crowded &= ((cells - _CELL_MARGIN) * width > mesh.edges[0]) & ((cells + 1 + _CELL_MARGIN) * width < mesh.edges[-1])
    result, inside = np.empty(len(t)), crowded[owner]
    if not inside.all():
        result[~inside] = _at_each(mesh, t[~inside], std)
    if inside.any():
        starts = cells[crowded, None] * width
        samples = _at_each(mesh, (starts + width * SAMPLE_POINTS).ravel(), std).reshape(-1, ORDER)
        row = (np.cumsum(crowded) - 1)[owner[inside]]
        # The cells are laid side by side, as the unit panels of a mesh of their own.
        series = replace(mesh, edges=np.arange(len(starts) + 1.0), samples=samples).series()
        result[inside] = chebval(2 * (t[inside] - starts[row, 0]) / width - 1, series[row].T, tensor=False)
    return result


def _at_each(mesh: Mesh, flat: Array, std: float) -> Array:
    result = np.empty(len(flat))
    first, last = mesh.locate(flat - BULK * std), mesh.locate(flat + BULK * std)
    width, least = mesh.widths, np.minimum(mesh.widths[first], mesh.widths[last])
    kinked = mesh.kinks.searchsorted(flat - BULK * std) < mesh.kinks.searchsorted(flat + BULK * std, "right")
    # Inside wide panels the function is one polynomial, which Gauss–Hermite integrates exactly.
    easy = ~kinked & (least >= 2 * BULK * std) & (last - first <= 1)
    with np.errstate(all="ignore"):
        constant = mesh.spreads == 0
        level = easy & constant[first] & constant[last]
        result[level] = mesh.samples[first[level], 0]
        left, easy = ~easy, easy & ~level
        if easy.any():
            result[easy] = _by_hermite(mesh, flat[easy], std, wide=least[easy] >= _WIDE_PANEL * std)
        if not left.any():
            return np.where(np.isnan(result), np.inf, result)
        for shortest in _TRAPEZOID_WIDTHS:
            narrow = (width < shortest).nonzero()[0]
            (chosen,) = (left & ~kinked & (narrow.searchsorted(last, "right") == narrow.searchsorted(first))).nonzero()
            if len(chosen):
                result[chosen], left[chosen] = _trapezoid(mesh, flat[chosen], std, min(shortest / (9 * std), 0.6))
            if not left.any():
                break
        pending = np.flatnonzero(left)
        for reach in (BULK, REACH):
            if len(pending):
                result[pending], spills = _windows(mesh, flat[pending], std, reach)
                pending = pending[spills]
    result[pending[np.abs(result[pending]) > 1e30]] = np.inf
    return np.where(np.isnan(result), np.inf, result)


def _by_hermite(mesh: Mesh, t: Array, std: float, *, wide: np.ndarray) -> Array:
    """For windows in which the function is one polynomial. On a ``wide`` panel few of its terms show in a window."""
    groups = [(wide, *hermite_rule(_FEW_NODES)), (~wide, *hermite_rule())]
    points = [t[chosen, None] + std * nodes for chosen, nodes, _ in groups]
    found, result = mesh.function(np.concatenate([part.ravel() for part in points])), np.empty(len(t))
    for (chosen, _, weights), values in zip(groups, (found[: points[0].size], found[points[0].size :]), strict=True):
        rows = values.reshape(-1, len(weights))
        middle = np.where(np.isfinite(rows[:, :1]), rows[:, :1], 0.0)
        result[chosen] = middle[:, 0] + (rows - middle) @ weights
    return result


@cache
def hermite_rule(count: int = ORDER // 2) -> tuple[Array, Array]:
    """Nodes and weights under N(0, 1). By default they are exact for the polynomial of a panel."""
    nodes, weights = hermegauss(count)
    return nodes, weights / weights.sum()


def _trapezoid(mesh: Mesh, t: Array, std: float, step: float) -> tuple[Array, np.ndarray]:
    """As ``_windows``, for a function that is analytic for nine steps around each window, where this rule is exact."""
    if step < 0.1:
        return np.zeros(len(t)), np.ones(len(t), dtype=bool)
    z, weights = _trapezoid_rule(step)
    totals, spills = np.empty(len(t)), np.empty(len(t), dtype=bool)
    for start in range(0, len(t), 512):
        block = slice(start, start + 512)
        values = mesh.function(t[block, None] + std * z)
        middle, sizes = values[:, len(z) // 2], np.abs(values)
        totals[block] = middle + (values - middle[:, None]) @ weights
        spills[block] = ~((sizes[:, 0] + sizes[:, -1]) * weights[0] < 1e-17 * (sizes @ weights))
    return totals, spills


@lru_cache(maxsize=16)
def _trapezoid_rule(step: float) -> tuple[Array, Array]:
    z = step * np.arange(-math.floor(BULK / step), math.floor(BULK / step) + 1, dtype=np.float64)
    return z, density(z) / density(z).sum()


class _PanelValues:
    """The function at the Gauss nodes of panels. A whole panel of its mesh lies in many windows, and is taken once."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._values, self._known = np.empty(mesh.samples.shape), np.zeros(len(mesh.samples), dtype=bool)

    def at(self, left: Array, width: Array, *, shared: np.ndarray) -> Array:
        """A row for each panel, of which the ``shared`` ones are the mesh's own."""
        own = self._mesh.locate(left[shared])
        new, first = np.unique(own, return_index=True)
        new, first = new[~self._known[new]], np.flatnonzero(shared)[first[~self._known[new]]]
        needed = ~shared
        needed[first] = True
        values = np.empty((len(left), ORDER))
        values[needed] = self._mesh.function(left[needed, None] + width[needed] * legendre()[0])
        self._values[new], self._known[new] = values[first], True
        values[shared] = self._values[own]
        return values


def _windows(mesh: Mesh, t: Array, std: float, reach: float) -> tuple[Array, np.ndarray]:
    """The integrals over t ± reach·std, and whether the integrand still matters at a window's ends."""
    grid = np.linspace(-reach, reach, 2 * math.ceil(reach / 3.5) + 1)
    first = np.searchsorted(mesh.edges, t - reach * std, "right")
    counts = np.maximum(np.searchsorted(mesh.edges, t + reach * std) - first, 0)
    work = np.cumsum(counts + len(grid))
    if work[-1] * ORDER > MAX_EVALUATIONS:
        raise AccuracyError(f"smoothing would take over {MAX_EVALUATIONS:,} evaluations: the function is too rough.")
    totals, spills = np.empty(len(t)), np.empty(len(t), dtype=bool)
    (nodes, weights), known = legendre(), _PanelValues(mesh)
    for block in np.split(np.arange(len(t)), np.flatnonzero(np.diff(work // _BLOCK_PANELS)) + 1):
        # Each window's edges are kept both in z and in y = t + std·z: z is exact on the grid, and y at f's edges.
        inner = np.repeat(block, counts[block])
        own = mesh.edges[first[inner] + np.arange(len(inner)) - np.searchsorted(inner, inner)]
        owner = np.concatenate([np.repeat(block, len(grid)), inner])
        z = np.concatenate([np.tile(grid, len(block)), (own - t[inner]) / std])
        y = np.concatenate([(t[block, None] + std * grid).ravel(), own])
        exact = np.arange(len(z)) >= len(block) * len(grid)
        order = np.lexsort((y, z, owner))
        owner, z, y, exact = owner[order], z[order], y[order], exact[order]
        width = np.where(exact[1:] & exact[:-1], np.diff(y) / std, np.diff(z))
        panels = np.flatnonzero((owner[1:] == owner[:-1]) & (width > 0))
        width = width[panels, None]
        values = known.at(y[panels], std * width, shared=exact[panels] & exact[panels + 1])
        integrand = values * density(z[panels, None] + width * nodes)
        starts = np.searchsorted(owner[panels], block)
        totals[block] = np.add.reduceat(integrand @ weights * width[:, 0], starts)
        sizes = np.add.reduceat(np.abs(integrand) @ weights * width[:, 0], starts)
        ends = np.abs(integrand[starts, 0]) + np.abs(integrand[np.append(starts[1:], len(panels)) - 1, -1])
        spills[block] = (ends > 1e-17 * sizes) | (sizes == 0)
    return totals, spills
