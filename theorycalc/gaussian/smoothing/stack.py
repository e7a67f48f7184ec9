"""The smoothings of many members of one family, as a *stack* of tables that have the same panels.

Each step of a single table is then one array operation for them all. A member that those panels do not suit is marked,
and is left to be smoothed by itself.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.quadrature.convolution import hermite_rule
from theorycalc.gaussian.quadrature.mesh import SAMPLE_POINTS, Mesh, misfits
from theorycalc.gaussian.quadrature.panels import ORDER
from theorycalc.gaussian.quadrature.refinement import resolve_together
from theorycalc.gaussian.smoothing import near_panels
from theorycalc.gaussian.smoothing.base import Smoothing
from theorycalc.gaussian.smoothing.tabulated import table_errors
from theorycalc.gaussian.smoothing.templates import Template

_NEAR = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32])  # edges, in the cells of ``near_panels``
_FAR = near_panels.WIDTH * _NEAR[-1] * 2.0 ** np.arange(36)  # and beyond those, out to 1.6e12
_EDGES = np.union1d(near_panels.WIDTH * np.union1d(-_NEAR, _NEAR), np.union1d(-_FAR, _FAR))
_CALM = 36.0  # from here on a member must have no kink and no fine feature: the far panels' windows reach in to 42
# Gauss–Hermite's rule of n nodes errs by about n!/w²ⁿ on panels of width w. From each w on, that is below 1e-17.
_WIDTHS, _NODES = np.array([12, 24, 48, 96, 192, 1e3, 2.5e4, 4e8]), np.array([12, 8, 7, 5, 4, 3, 2, 1])
_MOST_LENGTH = 8  # of its width: as far as a panel can tell that a function varies slowly
_MOST_MISFIT = 2e-15  # of a table's size on a panel: rounding alone leaves about a tenth of this
_BULK = np.linspace(-3, 3, 24) + 0.01  # where a member's typical size is read
_TILE, _BASIS_TILE = 16, 4  # members whose windows stay in the cache, and whose Chebyshev polynomials do
_MOST_PANELS = 600  # of the members' common mesh
_LEAST_DETAIL = 1e-9  # of the size: the coefficient of degree 5 that tells a function from a polynomial
_STEEPEST = 4  # the degree of growth, and so of a polynomial, that a member may have


class Stack:
    """``table`` has a first axis for the members. Only those that are ``sound`` may be used.

    Raises AccuracyError if the members need too many panels between them.
    """

    def __init__(self, template: Template, coefficients: Array, scale: float) -> None:
        self._template, self._coefficients, self.scale = template, coefficients, scale
        # Bound methods in the meshes would make cycles, and keep a cohort's arrays until the next full collection.
        self._values = partial(template.values, coefficients=coefficients)
        self._answers: dict[tuple[object, ...], Any] = {}
        with np.errstate(all="ignore"):
            self.sound = np.asarray(np.isfinite(coefficients).all(axis=1))
            self.kinks = template.kinks(coefficients)
            self.sound &= (np.abs(self.kinks) < _CALM).all(axis=1)
            typical = np.median(np.abs(self._values(_BULK)), axis=1)
            self.source = self._resolved(typical)
            sizes = np.minimum(scale or np.inf, self.source.heights.max(axis=1))
            self.table = self._tabulated(np.maximum(sizes, typical)[:, None])
            self.series = np.stack([self.table.series(order) for order in range(3)])
            self.floors = np.minimum(scale or np.inf, self.table.heights.max(axis=1))
            floors, middles = np.maximum(self.floors, typical)[:, None], self.table.edges[:-1] + self.table.widths / 2
            self.errors = table_errors(
                self.table, np.minimum(self.source.heights[:, self.source.locate(middles)], floors)
            )
            heights = np.maximum(self.table.heights, floors)
            self.sound &= (self.table.errors <= _MOST_MISFIT * heights).all(axis=1)
            # A polynomial has exact forms, and a steep member needs care far out.
            self.sound &= (np.abs(self.series[0, :, :, _STEEPEST + 1]) > _LEAST_DETAIL * heights).any(axis=1)
            self.sound &= self.table.heights.max(axis=1) < floors[:, 0] * (2 * _EDGES[-1]) ** _STEEPEST
        edges = self.source.edges
        far = np.maximum(np.abs(edges[:-1]), np.abs(edges[1:]))
        self.extent = float(far[np.diff(edges) < far / 2].max(initial=1.0))

    def _resolved(self, typical: Array) -> Mesh:
        """A mesh of all the sound members. Those that overflow or cancel on it are no longer sound."""
        template, coefficients = self._template, self._coefficients
        floors = np.where(typical > 0, typical, np.abs(self._values(_BULK)).max(axis=1))
        self.sound &= floors > 0

        def trace(x: Array) -> tuple[Array, list[Array]]:
            values, watched = template.trace(x, coefficients)
            self.sound &= np.isfinite(values).all(axis=(1, 2)) & ~template.cancels(x, coefficients, values, floors)
            if self.sound.all():
                return values, watched
            chosen = self.sound[:, None, None]
            return np.where(chosen, values, 0.0), [np.where(chosen, argument, 0.0) for argument in watched]

        marks = replace(template.marks, roots=dict.fromkeys(self.kinks[self.sound].ravel().tolist(), "kink"))
        mesh = resolve_together(trace, marks, np.where(self.sound, floors, 1.0), 2 * _EDGES[-1], _MOST_PANELS)
        return replace(mesh, function=self._values)

    def _tabulated(self, floors: Array) -> Mesh:
        low, high = self.source.varying_span(_FAR[0] - _CALM)
        kept = (np.abs(_EDGES) <= _FAR[0]) | (np.abs(_EDGES) == _EDGES[-1])
        edges = _EDGES[kept | ((2 * low < _EDGES) & (2 * high > _EDGES))]  # where all are constant, one panel serves
        samples = np.empty((len(floors), len(edges) - 1, ORDER))
        near = np.abs(edges[:-1] + edges[1:]) / 2 < _FAR[0]
        cells = near_panels.cell_values(self._values, self.source.edges, _FAR[0])
        ends = edges[:-1][near], edges[1:][near]
        for start in range(0, len(floors), _TILE):
            rows = slice(start, start + _TILE)
            samples[rows, near], tame = near_panels.from_cells(cells[rows], *ends, floors[rows, :, None])
            self.sound[rows] &= tame.all(axis=1)
        samples[:, ~near] = self._far_samples(edges[:-1][~near], edges[1:][~near], floors)
        nowhere = np.empty(0)
        return Mesh(edges, samples, misfits(samples), np.ones(len(near), dtype=bool), nowhere, nowhere, self._values)

    def _far_samples(self, left: Array, right: Array, floors: Array) -> Array:
        """Far out the members vary so slowly that a few values around each point give their smoothing."""
        source, margin = self.source, _FAR[0] - _CALM
        edges, lengths = source.edges, np.tile(source.widths, (len(floors), 1))
        far = np.maximum(-edges[:-1], edges[1:])
        # Many a panel is narrow only because an argument swept across it.
        if len(cut := np.flatnonzero((far > _CALM) & (source.widths < far / 2))):
            part = slice(cut[0], cut[-1] + 1)
            found = replace(source, edges=edges[cut[0] : cut[-1] + 2], samples=source.samples[:, part]).lengths(floors)
            lengths[:, part] = np.minimum(found, _MOST_LENGTH * lengths[:, part])
        lengths[:, (source.samples == source.samples[..., :1]).all(axis=0).all(axis=-1) & (far > 2 * _FAR[0])] = np.inf
        self.sound &= lengths[:, far > _CALM].min(axis=1) >= _WIDTHS[0]
        touched = (edges[:-1] < right[:, None] + margin) & (edges[1:] > left[:, None] - margin)
        widths = np.where(touched, lengths[self.sound].min(axis=0, initial=np.inf), np.inf).min(axis=1)
        counts = _NODES[np.searchsorted(_WIDTHS, widths, "right") - 1]
        t = left[:, None] + (right - left)[:, None] * SAMPLE_POINTS
        samples = np.empty((len(self.sound), *t.shape))
        for count in set(counts.tolist()):
            z, weights = hermite_rule(count)
            values = self._values(t[counts == count] + z[:, None, None])
            # Measured from one of its values, a constant stretch stays exactly constant.
            samples[:, counts == count] = values[:, 0] + np.einsum("n,mnps->mps", weights, values - values[:, :1])
        return samples

    def jets(self, t: Array, count: int, members: Any = slice(None)) -> tuple[Array, Array]:
        """``Smoothing.jets`` of some members at the same points. Their axis follows that of the derivatives."""
        _check_range(t)
        series = self.series[:count, members]
        values = self.table.interpolate(t, series.reshape(-1, *series.shape[-2:]))
        return values.reshape(*series.shape[:-2], -1), self.errors[:count, members].take(self.table.locate(t), axis=-1)

    def panel_jets(self, t: Array, members: np.ndarray) -> tuple[Array, Array]:
        """Three rows of jets, each member at points of its own. Each run along the last axis lies in one panel."""
        _check_range(t)
        panel = self.table.locate(t[..., ORDER // 2])
        series, values = np.moveaxis(self.series, 0, 2)[members[:, None], panel], np.empty((*panel.shape, 3, ORDER))
        for start in range(0, len(t), _BASIS_TILE):
            rows = slice(start, start + _BASIS_TILE)
            basis = self.table.basis(t[rows], panel[rows, :, None])
            np.matmul(series[rows], basis.transpose(1, 2, 0, 3), out=values[rows])
        errors = self.errors[:, members[:, None], panel]
        return np.moveaxis(values, 2, 0).reshape(3, len(t), -1), np.repeat(errors, t.shape[-1], axis=-1)

    def _outline(self, t: Array, members: Any = slice(None)) -> Array:
        with np.errstate(all="ignore"):
            return self._template.values(t, self._coefficients[members])

    def outline_of(self, place: int, t: Array) -> Array:
        found = self.shared((t.shape, t.tobytes()), lambda: self._outline(t))
        return np.array(self._outline(t, [place])[0] if found is None else found[place])

    def shared(self, question: tuple[object, ...], answer: Callable[[], Any]) -> Any:
        """The answer for all members, once a second one asks the same question; None the first time."""
        if question not in self._answers:
            self._answers[question] = None
        elif self._answers[question] is None:
            self._answers[question] = answer()
        return self._answers[question]


def _check_range(t: Array) -> None:
    if not np.abs(t).max(initial=0) <= _EDGES[-1]:
        raise AccuracyError("a member is needed beyond the end of its table.")


class StackedSmoothing(Smoothing):
    """The member at this ``place`` of a stack, given as an activation and its ``constant`` term."""

    def __init__(self, stack: Stack, place: int, f: Activation, constant: Expr) -> None:
        super().__init__(f.split()[1], stack.scale)
        self.activation, self.formula, self.exact_constant = f, f.expr, terms.coefficient(constant)
        self._stack, self.place = stack, place
        self.floor = float(stack.floors[place])
        table, nowhere, values = stack.table, stack.table.kinks, partial(stack.outline_of, place)
        samples, errors = table.samples[place], table.errors[place]
        self._table = Mesh(table.edges, samples, errors, table.resolved, nowhere, nowhere, values)
        source, kinks = stack.source, np.array(sorted(set(stack.kinks[place].tolist())))
        samples, errors = source.samples[place], source.errors
        self.own_mesh = Mesh(source.edges, samples, errors, source.resolved, kinks, nowhere, values)

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        stack = self._stack
        if found := stack.shared((count, t.tobytes()), lambda: stack.jets(t, count)):
            return found[0][:, self.place].copy(), found[1][:, self.place].copy()
        return stack.jets(t, count, self.place)

    def outline(self, t: Array) -> Array:
        return self._stack.outline_of(self.place, t)

    def _frequencies(self) -> list[float]:
        return []

    @property
    def extent(self) -> float:
        return self._stack.extent

    @property
    def is_constant(self) -> bool:
        return False

    def _tabulate(self, limit: float) -> Mesh:
        raise AccuracyError("a member is needed beyond the end of its table.")
