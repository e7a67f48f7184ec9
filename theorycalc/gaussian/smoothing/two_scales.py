"""The harmonics, far from 0, of a formula that mixes its waves with its slow parts, as gelu(x·cos x) does.

Give the phases a variable y of their own. Then f(x) = F(x, x), where F is periodic in y, and its Fourier coefficients
cₙ(x) vary slowly. They are found by quadrature over a period, and tabulated on panels in log |x|.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import ending
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.evaluate import Program
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.tree import Expr, X
from theorycalc.gaussian import periodic_parts
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.convolution import hermite_rule
from theorycalc.gaussian.quadrature.landmarks import landmarks
from theorycalc.gaussian.quadrature.panels import ORDER, panel_rule
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.smoothing.damped_series import NEGLIGIBLE_WAVE
from theorycalc.gaussian.smoothing.far_sides import FAR_NODES
from theorycalc.gaussian.stable_values import StableValues

FARTHEST = 1e15  # beyond, the features of a period are narrower than floats can place
_Y = tree.symbol("y")
_SPAN = math.log(4)  # of a panel: a power of x loses at most a digit or two across it
_PLACES = -np.cos(np.pi * (np.arange(ORDER) + 0.5) / ORDER)
_TO_SERIES = chebyshev.chebvander(_PLACES, ORDER - 1) * np.where(np.arange(ORDER), 2, 1) / ORDER
_MOST_PANELS = 12_000  # on the periods of one panel's nodes together: about 0.1 s
_MOST_HARMONICS = 100
# On the first two panels, and on others. A formula that cancels on those, as x − x·cos x does, gets worse farther out.
_MOST_REPAIRS = 500, 20_000
_SIZE_PROBES = (np.arange(97) * 0.618034 % 1 - 0.5) * ORDER
_SUM_ULPS = 4  # the rounding of a coefficient, in units of EPS times the function's mean size
_SLOW_MISFIT = 1e-13  # of that size: a larger last term shows that the coefficients do not vary slowly yet
_SLOPE_GAIN = 150  # how much a derivative in log x magnifies the errors of a panel's series
_DISTANCES, _PHASES = 2.0 ** np.arange(4, 40, 0.25), (np.arange(9) * 0.618034 + 0.1) % 1


class Frozen(NamedTuple):
    """F(x, y), with the angular ``rates`` of its parts in y. The ``slow`` parts are its largest ones without a wave."""

    expr: Expr
    rates: frozenset[Expr] = frozenset()
    slow: frozenset[Expr] = frozenset()


def frozen(expr: Expr, side: int) -> Frozen | None:
    """None unless each phase is a line plus a bounded part, as x → side·∞."""
    if not periodic_parts.oscillates(expr):
        return Frozen(expr, slow=frozenset([expr] if expr.symbols else []))
    if not singularities.repeats(expr):
        parts = [part for arg in expr.args if (part := frozen(arg, side)) is not None]
        if len(parts) < len(expr.args):
            return None
        forms, rates, slow = zip(*parts, strict=True)
        return Frozen(tree.rebuilt(expr, forms), frozenset().union(*rates), frozenset().union(*slow))
    if (slope := ending(expr.args[0] / X, side).limit) is None:
        return None
    rest = collected(expr.args[0] - slope * X, expand=True)
    if ending(rest, side).kind not in ("settles", "bounded") or (inner := frozen(rest, side)) is None:
        return None
    node, is_wave = tree.call(expr.op, slope * _Y + inner.expr), singularities.is_wave(expr)
    own = [] if constant_sign(slope) == 0 else [slope if is_wave else 2 * tree.PI * slope]
    return Frozen(node if is_wave else (node - slope * _Y) + slope * X, inner.rates.union(own), inner.slow)


def last_crossing(form: Frozen, side: int) -> float:
    """How far out a sum in the formula still changes its sign at most phases, and so may put a bump into cₙ."""
    sums = [node for node in tree.nodes(form.expr) if node.op == "add" and "x" in node.symbols]
    period = 2 * math.pi / min(abs(constant_value(rate)) for rate in form.rates)
    x, y = np.broadcast_arrays(side * _DISTANCES, period * _PHASES[:, None])
    with np.errstate(all="ignore"):
        traced = Program(X, ("x", "y"), array_library(), watch=sums).trace(x, y)[1]
    lasts = ((np.diff(values > 0, axis=1) * _DISTANCES[1:]).max(axis=1) for values in traced)
    return max((float(np.median(last)) for last in lasts), default=0.0)


class _Panel(NamedTuple):
    """The Chebyshev series of E cₙ(x + z) and of its two derivatives, from n = 0 on, and the error of each."""

    series: NDArray[np.complex128]
    errors: Array
    is_slow: bool


class HarmonicTable:
    """For side·x ≥ ``start``, the smoothed formula is its mean plus Re Σ amplitude·exp(iνx) over the ``rates`` ν."""

    def __init__(self, form: Frozen, side: int, start: float, frequency: Expr, count: int) -> None:
        self._form, self._side, self.start, self._frequency = form, side, start, frequency
        self._orders, self._panels = np.arange(count + 1), dict[int, _Panel]()
        # A harmonic that a symmetry removes must not set the level against which the later ones are negligible.
        first = self._coefficients(0)
        sizes, rates = np.abs(first[0]).max(axis=1)[1:], constant_value(frequency) * self._orders[1:]
        levels = np.where(sizes > _SLOW_MISFIT * first[1].max(), sizes * np.exp(-rates * rates / 2), 0.0)
        self._orders = self._orders[: 2 + np.flatnonzero(levels >= NEGLIGIBLE_WAVE * levels.max()).max()]
        self.rates: Array = np.asarray(rates[: len(self._orders) - 1], dtype=float)
        self._panels[0] = self._smoothed(0, first[0][: len(self._orders)], first[1])

    @property
    def is_slow(self) -> bool:
        """Whether its first panels resolve the coefficients. If a later one does not, that shows in the errors."""
        return all(self._panel(index).is_slow for index in (0, 1))

    def mean(self, t: Array) -> tuple[Array, Array]:
        """Three rows of jets, and their errors."""
        values, errors = self._jets(t[None], slice(1))
        return values[:, 0].real, errors[:, 0]

    def amplitudes(self, t: NDArray[Any]) -> tuple[NDArray[Any], Array]:
        """The same, with a second axis for the rates. The first axis of t, which may be complex, goes with that."""
        return self._jets(t, slice(1, None))

    def _jets(self, t: NDArray[Any], rows: slice) -> tuple[NDArray[Any], Array]:
        shape, t = t.shape[1:], t.reshape(len(t), -1)
        indices = np.maximum(np.log(np.abs(t[0].real) / self.start) // _SPAN, 0).astype(int)
        values = np.empty((3, len(self._orders[rows]), t.shape[1]), dtype=complex)
        errors = np.empty(values.shape)
        for index in np.unique(indices).tolist():
            chosen, panel = indices == index, self._panel(index)
            basis = chebyshev.chebvander(self._local(t[:, chosen], index), ORDER - 1).swapaxes(1, 2)
            series = panel.series[:, rows]
            values[..., chosen] = series @ basis[0] if len(t) == 1 else (series[:, :, None] @ basis)[:, :, 0]
            # Off the real line a series' errors grow with its last polynomial.
            errors[..., chosen] = panel.errors[:, rows, None] * np.maximum(np.abs(basis[:, -1]), 1)
        return values.reshape(3, -1, *shape), errors.reshape(3, -1, *shape)

    def _local(self, t: NDArray[Any], index: int) -> NDArray[Any]:
        return np.asarray(np.log(t / self._middle(index)) * (2 / _SPAN))

    def _middle(self, index: int) -> float:
        return self._side * self.start * 2.0 ** (2 * index + 1)

    def _panel(self, index: int) -> _Panel:
        if index not in self._panels:
            self._panels[index] = self._smoothed(index, *self._coefficients(index))
        return self._panels[index]

    def _smoothed(self, index: int, coefficients: NDArray[np.complex128], sizes: Array) -> _Panel:
        """A wave c(x)·exp(iνx) is smoothed to exp(−ν²/2)·E c(t + iν + z)·exp(iνt)."""
        level = coefficients[:, ORDER // 2, None]
        series = (coefficients - level) @ _TO_SERIES
        misfits = np.abs(series[:, -3:]).max(axis=1)
        rates, x = constant_value(self._frequency) * self._orders, self._middle(index) * np.exp(_PLACES * _SPAN / 2)
        z, weights = hermite_rule(FAR_NODES)
        basis = chebyshev.chebvander(self._local(x[:, None] + z + 1j * rates[:, None, None], index), ORDER - 1)
        averaged = np.einsum("njzk,z->njk", basis, weights)
        rows = [np.einsum("njk,nk->nj", averaged, series) @ _TO_SERIES]
        for _ in range(2):
            slopes = chebyshev.chebval(_PLACES, chebyshev.chebder(rows[-1].T)) * (2 / _SPAN) / x
            rows.append(slopes @ _TO_SERIES)
        rows[0][:, :1] += level
        factors = np.where(self._orders, 2, 1) * np.exp(-rates * rates / 2)
        error = factors * (_SUM_ULPS * EPS * sizes.max() + 2 * misfits) * np.abs(averaged).max(axis=(1, 2))
        errors = error * (_SLOPE_GAIN / np.abs(x).min()) ** np.arange(3)[:, None]
        return _Panel(np.array(rows) * factors[:, None], errors, bool(misfits.max() <= _SLOW_MISFIT * sizes.max()))

    def _coefficients(self, index: int) -> tuple[NDArray[np.complex128], Array]:
        """cₙ at the panel's nodes, and the mean of |F| there. One mesh takes all their periods, laid side by side."""
        middle, half = self._middle(index), ORDER // 2
        if abs(middle) > 2 * FARTHEST:
            raise AccuracyError(f"the waves of the student would be needed beyond |t| = {FARTHEST:g}, the limit.")
        place = -tree.call("cos", tree.PI * (tree.call("floor", X) + half + Fraction(1, 2)) / ORDER)
        slow = Fraction(middle) * tree.call("exp", Fraction(_SPAN / 2) * place)
        expr = tree.substitute(self._form.expr, {"x": slow, "y": 2 * tree.PI / self._frequency * X})
        ends = np.arange(-half, half + 1.0)
        f = Activation("the student's waves", expr, kinks=tuple(ends.tolist()))
        careful = StableValues(f, landmarks(expr).watched)
        careful.floor = float(np.nan_to_num(np.abs(f(_SIZE_PROBES)), posinf=0).mean())
        careful.ration(_MOST_REPAIRS[index > 1])
        try:
            mesh = resolve(f, -half, half, budget=(0, _MOST_PANELS), values=careful)
            grid = np.linspace(-half, half, ORDER * math.ceil(len(self._orders) / 2) + 1)
            s, weights = panel_rule(np.unique(np.concatenate([mesh.edges, ends, grid])))
            values, firsts = careful.between(s), s.searchsorted(ends[:-1])
        except AccuracyError:
            raise AccuracyError(
                f"near |t| = {abs(middle):.2g} one period of the student has more detail than can be followed."
            ) from None
        # Less its mean, a function leaves no trace of that in the harmonics through the rounding of their phases.
        means = np.add.reduceat(weights * values, firsts)
        terms = (weights * (values - np.repeat(means, np.diff([*firsts, len(s)])))).astype(complex)
        turn, rows = np.exp(-2j * np.pi * (s - np.round(s))), [means]
        for _ in self._orders[1:]:
            terms *= turn
            rows.append(np.add.reduceat(terms, firsts))
        return np.array(rows), np.add.reduceat(weights * np.abs(values), firsts)


@lru_cache(maxsize=16)
def harmonics(form: Frozen, side: int, start: float) -> HarmonicTable | Literal[False] | None:
    """None if the waves have no short common period, or their coefficients do not vary slowly from the start on.

    It is False if one period has too much detail, which only gets worse farther out.
    """
    if (period := periodic_parts.common_period(form.rates)) is None or period.harmonics > _MOST_HARMONICS:
        return None
    try:
        found = HarmonicTable(form, side, start, period.frequency, period.harmonics)
        return found if found.is_slow else None
    except AccuracyError:  # it takes seconds to find out, so this is kept too
        return False
