"""Gaussian expectations with parameters: quickly for many cases at once, and rigorously for one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from flint import arb

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.divergence import Convergence, convergence
from theorycalc.gaussian.quadrature.panels import legendre, to_legendre_series

_EDGES = np.array([0, 1.5, 3, 5, 7, 10, 14, 20, 28, 37])
_ORDER = 20
_NODES, _WEIGHTS = legendre(_ORDER)
# The last Legendre coefficients of the interpolant say whether a panel is resolved.
_TAIL = to_legendre_series(_ORDER)[-3:].T
_LEVELS = 14
_MOST_PANELS = 120  # of one case
_MOST_FEATURES = 8
_CASES_AT_ONCE = 256


class Mean:
    """An ``E`` node as a function of the cases' columns, by adaptive Gauss–Legendre panels.

    Panels start at the kinks and the transitions of every function whose argument is affine in z, however narrow.
    The error is infinite where the integrand has not died away by |z| = 37.
    """

    def __init__(self, node: Expr, names: Sequence[str]) -> None:
        self._columns = [k for k, name in enumerate(names) if name in node.symbols]
        used = [names[k] for k in self._columns]
        self._body = array_function(node.args[0], ["z", *used])
        self._features = [
            (array_function(slope, used), array_function(offset, used), np.array(marks))
            for (slope, offset), marks in list(_features(node.args[0]).items())[:_MOST_FEATURES]
        ]

    def __call__(self, points: Array) -> Noisy:
        cases, back = np.unique(points[:, self._columns], axis=0, return_inverse=True)
        parts = [self._integrate(cases[k : k + _CASES_AT_ONCE]) for k in range(0, len(cases), _CASES_AT_ONCE)]
        return Noisy(*np.concatenate(parts, axis=1)[:, back.ravel()])

    def _integrate(self, cases: Array) -> Array:
        count = len(cases)
        edges = [np.tile(np.concatenate([-_EDGES[:0:-1], _EDGES]), (count, 1))]
        for slope, offset, marks in self._features:
            a, b = (np.broadcast_to(part(*cases.T), count)[:, None] for part in (slope, offset))
            edges.append(np.clip(np.nan_to_num((marks - b) / a), -_EDGES[-1], _EDGES[-1]))
        grid = np.sort(np.concatenate(edges, axis=1), axis=1)
        owner, panel = np.nonzero(np.diff(grid, axis=1) > 0)
        low, high = grid[owner, panel], grid[owner, panel + 1]
        ends = self._integrand(np.tile([-_EDGES[-1], _EDGES[-1]], (count, 1)), cases)
        total, error, mass = np.zeros((3, count))
        for level in range(_LEVELS):
            width = high - low
            values = self._integrand(low[:, None] + width[:, None] * _NODES, cases[owner])
            size = width * (np.abs(values) @ _WEIGHTS)
            scale = mass + np.bincount(owner, size, count)
            tail = width / 2 * np.abs(values @ _TAIL).sum(axis=1)
            crowded = np.bincount(owner, minlength=count)[owner] > _MOST_PANELS
            split = (tail > 1e-13 * scale[owner]) & ~crowded & (level < _LEVELS - 1)
            for sums, terms in ((total, width * (values @ _WEIGHTS)), (error, tail), (mass, size)):
                sums += np.bincount(owner[~split], terms[~split], count)
            if not split.any():
                break
            middle, owner = (low + width / 2)[split], np.tile(owner[split], 2)
            low, high = np.concatenate([low[split], middle]), np.concatenate([middle, high[split]])
        escapes = ~(np.abs(ends).sum(axis=1) <= 1e-18 * mass)
        return np.array([total, np.where(escapes, np.inf, error + 16 * EPS * mass + 1e-300)])

    def _integrand(self, z: Array, cases: Array) -> Array:
        return np.asarray(self._body(z, *cases.T[:, :, None]) * np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


def _features(body: Expr) -> dict[tuple[Expr, Expr], tuple[float, ...]]:
    """Each argument a·z + b of a function that bends, with the values of it at which panels should end."""
    found: dict[tuple[Expr, Expr], tuple[float, ...]] = {}
    bending = [node for node in tree.nodes(body) if node.op not in ("add", "mul")]
    nested = {inner for node in bending for inner in tree.nodes(*node.args)}
    for node in bending:
        if "z" not in node.symbols or node.op in ("symbol", "He") or singularities.is_wave(node):
            continue
        parts = affine_parts(singularities.switch(node) or node.args[0], "z")
        if parts is not None:
            gradual = node.op == "pow" or ((facts := primitive(node.op)) and facts.active)
            reach: tuple[float, ...] = (2.0, 8.0, 40.0) if gradual else ()
            if node in nested and node.op in ("pow", "abs"):  # an outer function may magnify it, as in exp(-1e8*z^2)
                reach = (1e-8, 1e-6, 1e-4, 1e-2, 2.0)
            marks = (0.0, *reach, *(-x for x in reach))
            found[parts] = max(marks, found.get(parts, ()), key=len)
    return found


def mean_convergence(body: Expr) -> Convergence:
    """Whether E[body] is finite, for a formula in z alone."""
    return convergence(tree.substitute(body, {"z": tree.X}))


@lru_cache(maxsize=256)
def enclose_mean(body: Expr, bits: int) -> arb:
    """A ball that holds E[body], a formula in z alone; not finite if no bound can be proved."""
    from theorycalc.gaussian.precise.integrals import mean

    try:
        return mean(tree.substitute(body, {"z": tree.X}), bits=bits)
    except TheoryCalcError:
        return arb.nan()
