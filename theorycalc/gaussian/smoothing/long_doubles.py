"""A smoothed formula in long doubles: three digits beyond float64, at a small part of the cost of ball arithmetic.

The formula's own values come from balls. As in ``near_panels``, they are projected onto the nodes of short cells.
"""

import math

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.long_doubles import LONG_EPS, Longs
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.panels import ORDER, long_legendre
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.smoothing.near_panels import NEIGHBOURS, WIDTH, projected

MAX_VALUES = 60_000  # of a formula, in balls: about a second
_BITS = 128  # leaves room for a formula that cancels 19 digits
_SUM_ULPS = 4  # the rounding of a weighted sum of values
_TRUNCATION = 1e-20  # of the mean of |f|·exp(−z²/4): what the cells' polynomials and the window's ends leave out
_BLOCK = 256  # points at a time, which keeps the arrays in the cache
_SLIVER = 1e-6  # a panel this narrow lies at a singularity, where refinement has given up


def long_values(expr: Expr, edges: Array) -> tuple[Longs, Array]:
    """The formula at the unrounded Gauss nodes between the edges, a row a panel, and bounds on the errors."""
    from flint import arb

    from theorycalc.formula.numbers.balls import ball_function

    if (len(edges) - 1) * ORDER > MAX_VALUES:
        raise AccuracyError(f"{expr!r} would be needed at over {MAX_VALUES:,} points, the limit.")
    parts = []
    with working_precision(_BITS):
        function = ball_function(expr, ("x",))
        nodes = [arb(float(node)) + float(node - float(node)) for node in long_legendre()[0]]
        for left, right in zip(map(arb, edges[:-1].tolist()), edges[1:].tolist(), strict=True):
            width = right - left
            for node in nodes:
                value = function(left + width * node)
                head = float(value)
                parts.append((head, float(value - head), float(value.rad())))
    heads, tails, radii = np.reshape(parts, (-1, ORDER, 3)).transpose(2, 0, 1)
    if not np.isfinite(parts).all():
        raise AccuracyError(f"{expr!r} is beyond the range of long doubles.")
    return heads.astype(np.longdouble) + tails, radii + LONG_EPS * np.abs(heads)


class LongSmoothing:
    """h(t) = E f(t + z) for |t| ≤ ``limit``. Raises AccuracyError where that is too much work, or f has a pole."""

    def __init__(self, f: Activation, limit: float) -> None:
        self.limit, self._count = limit, math.ceil(limit / WIDTH) + NEIGHBOURS + 1
        most, end = MAX_VALUES // ORDER, WIDTH * self._count
        if 2 * self._count > most:
            raise AccuracyError(f"{f} would be needed at over {MAX_VALUES:,} points, the limit.")
        mesh = resolve(f, -end, end, budget=(0, most))
        if len(mesh.poles) and f.expr is not None and not np.isfinite(f(mesh.poles)).all():
            raise AccuracyError(f"{f} has a pole.")
        cells = WIDTH * np.arange(-self._count, self._count + 1, dtype=np.float64)
        edges = np.union1d(cells, mesh.edges)
        values, errors = long_values(f.formula("long doubles"), edges)
        weights = long_legendre()[1]
        self._masses = projected(values, edges, cells, long_legendre()) * weights * WIDTH
        sizes = _SUM_ULPS * LONG_EPS * np.abs(values).astype(float) + errors
        # A jump lies on an edge only to the rounding of a float, and a sliver at a singularity is not resolved.
        jumps = np.abs(mesh.samples[1:, 0] - mesh.samples[:-1, -1]) * np.isin(mesh.edges[1:-1], mesh.kinks)
        slivers = np.where(np.diff(mesh.edges) < _SLIVER, mesh.errors * np.diff(mesh.edges), 0.0)
        misplaced = slivers + np.append(0, EPS * np.abs(mesh.edges[1:-1]) * jumps)
        self._noise, self._sizes = (
            np.bincount(np.searchsorted(cells, starts, "right") - 1, amounts, len(cells) - 1)
            for starts, amounts in (
                (np.append(edges[:-1], mesh.edges[:-1]), np.append(sizes.mean(axis=1) * np.diff(edges), misplaced)),
                (edges[:-1], np.abs(values).mean(axis=1).astype(float) * np.diff(edges)),
            )
        )

    def jets(self, t: Longs) -> tuple[Longs, Array]:
        """h with two derivatives, and a bound on the errors of h and of h′."""
        jets, errors = np.empty((3, len(t)), dtype=np.longdouble), np.empty(len(t))
        around, root = np.arange(-NEIGHBOURS, NEIGHBOURS + 1), np.sqrt(8 * np.arctan(np.longdouble(1)))
        for start in range(0, len(t), _BLOCK):
            block = slice(start, start + _BLOCK)
            cells = np.floor(t[block] / WIDTH).astype(np.intp)[:, None] + around
            z = (WIDTH * cells - t[block, None])[:, :, None] + WIDTH * long_legendre()[0]
            terms = self._masses[cells + self._count] * np.exp(z * z / -2)
            once = terms * z
            level, slope, bend = (part.reshape(len(cells), -1).sum(axis=1) / root for part in (terms, once, once * z))
            jets[:, block] = level, slope, bend - level
            middle = z[:, :, ORDER // 2].astype(float)
            # This envelope covers the density and its slope all over a cell.
            doubt = self._noise[cells + self._count] + _TRUNCATION * self._sizes[cells + self._count]
            errors[block] = (doubt * np.exp(-middle * middle / 4)).sum(axis=1) / 2
        return jets, errors
