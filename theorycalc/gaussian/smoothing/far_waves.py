"""A smoothed formula far from 0, as a local mean plus waves whose amplitudes vary slowly.

Beyond its kinks, and beyond the reach of its exponential tails, many a formula is a sum of terms s(x)·exp(iνx) with an
analytic s. Such a term is smoothed to exp(−ν²/2)·E s(t + iν + z)·exp(iνt). That costs the same at any t, and keeps its
digits however much the wave is damped. Where the s cannot be read from the formula, ``two_scales`` tabulates them.
"""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.floats import EPS, Array
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import derivative, split_constant
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.evaluate import Program
from theorycalc.formula.families import is_polynomial
from theorycalc.formula.grammar import template
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr
from theorycalc.gaussian import periodic_parts, stable_values
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed.recognition import recognise
from theorycalc.gaussian.periodic_parts import Product, Series
from theorycalc.gaussian.quadrature.convolution import hermite_rule
from theorycalc.gaussian.quadrature.mesh import resolve
from theorycalc.gaussian.smoothing import two_scales
from theorycalc.gaussian.smoothing.damped_series import NEGLIGIBLE_WAVE, SAME_FREQUENCY
from theorycalc.gaussian.smoothing.two_scales import HarmonicTable

Complexes = NDArray[np.complex128]

_STARTS = [2.0**k for k in range(13)]  # the distances from which a far form is tried
_MIXED_STARTS = 128.0, 512.0, 2048.0  # the same for one on two scales
_VANISHED = 1e-30  # a function this near its limit is replaced by that
_HIGHEST_DEGREE, _HIGHEST_MIXED_DEGREE = 8, 4
_NODES = 6  # of Gauss–Hermite's rule: exact for that degree, and otherwise off by 720/distance¹²
_POINTLIKE = 1e10  # from here on one node does as well
_TILE = 16_384  # points times frequencies at a time, which keeps the arrays in the cache
_CLEARANCE = 64.0  # t is at least this, so that such a singularity, near 0, costs under 1e-18
_WINDOW = 10.0  # deviations beyond the start, where 1e-22 of the near part is left
_OFF_LINE = 8  # t is at least so many times ν, so that t + iν stays clear of branch cuts
_SLOW = 0.45  # a slow factor needs no panels shorter than this share of their distance from 0, as log x needs none
_FARTHEST = 1e12  # as far as the mesh of any activation goes
_INTERVAL_BITS = 160
_PROBES = np.array([1.0137, 1.2361, 1.5279, 2.382, 5.071, 17.29, 103.7])  # times the start


class FarJets(NamedTuple):
    """A function and two derivatives, a row each, with bounds on their errors."""

    values: NDArray[Any]
    errors: Array


class _FarTerm(Protocol):
    """A part of h far out: a mean, and waves with the frequencies ``rates``. Jets of waves have an axis for those."""

    rates: Array

    def mean(self, t: Array) -> tuple[Array, Array]: ...
    def amplitudes(self, t: NDArray[Any]) -> tuple[NDArray[Any], Array]: ...


class _Product:
    """A slow factor times a ``level`` and a Fourier series, of which the first may be off by ``level_error``."""

    def __init__(self, slow: Expr, level: float, level_error: float = 0.0, series: Series | None = None) -> None:
        first = derivative(slow)
        forms = [collected(form) for form in (slow, first, derivative(first))]
        self._plain = [Program(form, ("x",), array_library()) for form in forms]
        self._nudged = [stable_values.nudged_program(f) if stable_values.may_cancel(f) else None for f in forms]
        self._varies, self._level, self._level_error = bool(slow.symbols), level, level_error
        self.rates = self._weights = self._errors = np.empty(0)
        if series is not None:
            rates = series.frequency * np.arange(1, len(series.coefficients))
            damping = np.exp(-rates * rates / 2)
            weights = series.coefficients[1:] * damping
            kept = np.abs(weights) > NEGLIGIBLE_WAVE * np.abs(weights).max()
            self.rates, self._weights, self._errors = rates[kept], weights[kept], series.error * damping[kept]

    def mean(self, t: Array) -> tuple[Array, Array]:
        if not (self._level or self._level_error):
            return np.zeros((3, 1)), np.zeros((3, 1))
        return _weighted(self._smoothed(t), self._level, self._level_error)

    def amplitudes(self, t: NDArray[Any]) -> tuple[NDArray[Any], Array]:
        rates, weights, errors = (_by_rate(row, t) for row in (self.rates, self._weights, self._errors))
        return _weighted(self._smoothed(t + 1j * rates if self._varies else t), weights, errors)

    def _smoothed(self, t: NDArray[Any]) -> FarJets:
        """E s(t + z), for real or complex t. A constant has one value for all."""
        if not self._varies:
            values = np.reshape([plain(1.0) for plain in self._plain], (3, *[1] * t.ndim))
            return FarJets(values, 4 * EPS * np.abs(values))
        values, errors = np.empty((3, *t.shape), dtype=t.dtype), np.zeros((3, *t.shape))
        is_near = np.abs(t) < _POINTLIKE
        for chosen, count in ((is_near, _NODES), (~is_near, 1)):
            z, weights = hermite_rule(count)
            points = t[chosen][:, None] + z
            for order, (plain, nudged) in enumerate(zip(self._plain, self._nudged, strict=True) if len(points) else ()):
                found = np.broadcast_to(plain(points), points.shape)
                values[order, chosen], errors[order, chosen] = found @ weights, 4 * EPS * (np.abs(found) @ weights)
                if nudged is not None:
                    errors[order, chosen] += EPS / stable_values.NUDGE * np.abs(nudged(points[:, 0]) - found[:, 0])
        return FarJets(values, errors)


def _weighted(jets: FarJets, weight: Any, error: Any) -> FarJets:
    return FarJets(weight * jets.values, np.abs(weight) * jets.errors + error * np.abs(jets.values))


def _by_rate(row: NDArray[Any], t: NDArray[Any]) -> NDArray[Any]:
    """A value for each frequency, along the first axis of t."""
    return row.reshape(-1, *[1] * (t.ndim - 1))


class FarSide:
    """From ``start`` outwards on one side, h(t) = mean(t) + Re Σ amplitude(ν, t)·exp(iνt) over the ``frequencies``.

    It has values only up to |t| = ``end``, if that is finite. Each factor of four in |t| then has a cost of its own.
    """

    def __init__(self, start: float, terms: Sequence[_FarTerm], end: float = math.inf) -> None:
        self.start, self.end, self._terms = start, end, terms
        rates = np.unique(np.concatenate([term.rates for term in terms]))
        self.frequencies = rates[np.diff(rates, prepend=0.0) > SAME_FREQUENCY * rates]
        self._rows = [self.frequencies.searchsorted(term.rates, "right") - 1 for term in terms]

    def mean(self, t: Array) -> FarJets:
        with np.errstate(all="ignore"):
            values, errors = (
                sum(column, np.zeros((3, len(t))))
                for column in zip(*(term.mean(t) for term in self._terms), strict=True)
            )
        return FarJets(values, errors)

    def _amplitudes(self, t: NDArray[Any]) -> FarJets:
        """An axis on which no amplitude varies has the length 1."""
        with np.errstate(all="ignore"):
            parts = [
                (rows, *term.amplitudes(t if len(t) == 1 else t[rows]))
                for term, rows in zip(self._terms, self._rows, strict=True)
                if len(rows)
            ]
            shape = (
                3,
                len(self.frequencies),
                *np.broadcast_shapes(*(part[1].shape[2:] for part in parts), (1,) * (t.ndim - 1)),
            )
            values, errors = np.zeros(shape, dtype=complex), np.zeros(shape)
            for rows, own, doubts in parts:
                values[:, rows] += own
                errors[:, rows] += doubts
        return FarJets(values, errors)

    def waves(self, t: NDArray[Any]) -> FarJets:
        """The jets of each amplitude·exp(iνt), over that exponential, with a second axis for the frequencies.

        The first axis of t goes with that. The amplitudes are analytic, so t may be complex.
        """

        def by_leibniz(jets: NDArray[Any], rate: NDArray[Any]) -> NDArray[Any]:
            level, slope, bend = jets
            return np.array([level, slope + rate * level, bend + rate * (2 * slope + rate * level)])

        (values, errors), rates = self._amplitudes(t), _by_rate(self.frequencies, t)
        return FarJets(by_leibniz(values, 1j * rates), by_leibniz(errors, rates))

    def variance(self, t: Array) -> FarJets:
        """The local mean square of the waves."""
        (level, slope, bend), doubts = self._amplitudes(t[None])
        size, steepness = np.abs(level), np.abs(slope)
        with np.errstate(all="ignore"):
            values = size**2 / 2, (level.conj() * slope).real, steepness**2 + (level.conj() * bend).real
            errors = size * doubts[0], size * doubts[1] + steepness * doubts[0], 0 * size
            return FarJets(*(np.broadcast_to(np.sum(rows, axis=1), (3, len(t))) for rows in (values, errors)))

    def jets(self, t: Array) -> FarJets:
        """Those of h itself."""
        values, errors = self.mean(t)
        stride = _TILE // max(len(self.frequencies), 1)
        for start in range(0, len(t), stride):
            part = slice(start, start + stride)
            waves, phases = self.waves(t[None, part]), np.outer(self.frequencies, t[part])
            values[:, part] += (waves.values.real * np.cos(phases) - waves.values.imag * np.sin(phases)).sum(axis=1)
            errors[:, part] += (waves.errors + EPS * np.abs(phases) * np.abs(waves.values)).sum(axis=1)
        return FarJets(values, errors)


def far_side(expr: Expr, side: int, constant: Expr) -> FarSide | None:
    """For the formula less the constant, as x → side·∞; None if it has no such form."""
    try:
        for start in _STARTS:
            form = _straightened(expr, side, start)
            if (terms := _analytic_products(form)) is not None:
                return _expanded(terms, side, start, constant) if _agree(expr, form, side * start) else None
        return _on_two_scales(expr, side, constant)
    except TheoryCalcError:
        return None


def _analytic_products(form: Expr) -> tuple[Product, ...] | None:
    terms = periodic_parts.products(form)
    return terms if terms is not None and all(_is_analytic(term.slow) for term in terms) else None


def _straightened(expr: Expr, side: int, start: float) -> Expr:
    """The formula beyond the start, without the kinks that it has passed and the tails that have vanished."""
    from theorycalc.formula.asymptotics.far_forms import far_form, half_line
    from theorycalc.formula.numbers.interval_functions import values_over

    def without_tail(node: Expr) -> Expr:
        if not node.symbols or (facts := primitive(node.op)) is None or facts.kinks:
            return node
        argument, values = values_over(node.args[0], span), values_over(node, span)
        far = None if argument.finite or not argument.sign else facts.limits[argument.sign > 0]
        return template(far.limit) if far and values.high - values.low < _VANISHED else node

    def simplified(node: Expr) -> Expr:
        factors = node.args if node.op == "mul" else (node,)
        if any(not factor.symbols and constant_sign(factor) == 0 for factor in factors):  # once a tail has gone
            return tree.ZERO
        return _divided_out(without_tail(node))

    span = half_line(side, start)
    with working_precision(_INTERVAL_BITS):
        for _ in range(expr.depth):
            before, expr = expr, collected(tree.rewritten(far_form(expr, side, start), simplified))
            if expr == before:
                break
    return expr


def _divided_out(node: Expr) -> Expr:
    """A quotient like u/(1 + u) as a constant plus what vanishes, since its slope would cancel far out."""
    factors = [factor for factor in node.args if factor.symbols] if node.op == "mul" else []
    for above, inverse in permutations(factors, 2):
        if singularities.whole_exponent(inverse) != -1:
            continue
        below = collected(inverse.args[0], expand=True)
        first = _terms(split_constant(collected(above, expand=True))[1])[0]
        for ratio in (collected(first / term) for term in _terms(below) if term.symbols):
            if ratio.op == "number" and not (rest := collected(above - ratio * below, expand=True)).symbols:
                others = list(node.args)
                others.remove(above)
                others.remove(inverse)
                return tree.mul(*others, ratio + rest * inverse)
    return node


def _terms(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if expr.op == "add" else (expr,)


def _agree(expr: Expr, form: Expr, start: float) -> bool:
    """A tail that has vanished can still decide a sign, or stand beside a factor that explodes."""
    true, found = (stable_values.StableValues(Activation("", f))(start * _PROBES) for f in (expr, form))
    return bool((np.abs(true - found) <= 1e-10 * np.maximum.accumulate(np.abs(true)) + 1e-25).all())


def _is_analytic(slow: Expr) -> bool:
    varying = [node for node in tree.nodes(slow) if node.symbols]
    return all(_is_gentle(node) and _degree(node) <= _HIGHEST_DEGREE for node in varying)


def _is_gentle(node: Expr) -> bool:
    """Whether it ends like a power or a logarithm, so that it is as smooth off the real line as on it."""
    if (facts := primitive(node.op)) is None:
        return node.op != "He" and not singularities.has_kinks(node.op) and not singularities.is_explosive(node)
    has_no_far_feature = facts.active is None or max(map(abs, facts.active)) <= 1
    return has_no_far_feature and not (facts.kinks or facts.poles or facts.explosive)


def _degree(node: Expr) -> float:
    """How many factors of x a term can hold, above or below the line."""
    if not node.symbols or node.op == "symbol":
        return len(node.symbols)
    if node.op == "pow":
        return abs(constant_value(node.args[1])) * max(_degree(node.args[0]), 1)
    degrees = list(map(_degree, node.args))
    return max(degrees) if node.op == "add" else sum(degrees) if node.op == "mul" else 0


def _expanded(
    terms: Sequence[Product], side: int, start: float, constant: Expr, mixed: HarmonicTable | None = None
) -> FarSide | None:
    if (mean := periodic_parts.mean_of(terms)) is None:
        return None
    steady = collected(mean - constant, expand=True)
    parts: list[_FarTerm] = [_Product(steady, 1.0)] if mixed is None else [_Product(steady, 1.0), mixed]
    for term in terms:
        if not term.frequencies:
            continue
        if (series := periodic_parts.series(term.periodic, term.frequencies)) is None:
            return None
        is_rounded = series.coefficients[0] and recognise(term.periodic) is None  # the mean that ``steady`` holds
        parts.append(_Product(term.slow, 0.0, series.error if is_rounded else 0.0, series))
    start += _WINDOW
    fastest = max(part.rates.max(initial=0.0) for part in parts)
    for factor in {steady, *(term.slow for term in terms if term.frequencies)}:
        if not is_polynomial(factor):
            start = max(_slow_from(factor, side, start), _CLEARANCE, _OFF_LINE * fastest)
    return FarSide(start, parts, two_scales.FARTHEST if mixed else math.inf)


def _on_two_scales(expr: Expr, side: int, constant: Expr) -> FarSide | None:
    """The terms that are no products are left to quadrature, from the first start at which they vary slowly."""
    for start in _MIXED_STARTS:
        form = _straightened(expr, side, start - 2 * _WINDOW)
        split = {term: _analytic_products(term) for term in _terms(form)}
        rest = tree.add(*(term for term, products in split.items() if products is None))
        if (
            not _is_tame(rest, side, start - 2 * _WINDOW)
            or (frozen := two_scales.frozen(rest, side)) is None
            or not frozen.rates
        ):
            continue
        is_past = 2 * two_scales.last_crossing(frozen, side) <= start and all(
            _is_analytic(slow) and (is_polynomial(slow) or _slow_from(slow, side, start) <= start)
            for slow in frozen.slow
        )
        if is_past and _agree(expr, form, side * start) and (mixed := two_scales.harmonics(frozen, side, start)):
            terms = [term for products in split.values() for term in products or ()]
            return _expanded(terms, side, start, constant, mixed)
    return None


def _is_tame(form: Expr, side: int, start: float) -> bool:
    """Whether from the start on it has no pole, and grows like a low power at most."""
    from theorycalc.formula.asymptotics.far_forms import half_line
    from theorycalc.formula.numbers.interval_functions import values_over

    span, nodes = half_line(side, start), [node for node in tree.nodes(form) if node.symbols]
    guards = [guard.expr for node in nodes for guard in singularities.guards(node) if guard.kind != "kink"]
    with working_precision(_INTERVAL_BITS):
        explodes = any(singularities.is_explosive(node) and not values_over(node, span).finite for node in nodes)
        is_regular = all(values_over(guard, span).nonzero for guard in guards)
    return is_regular and not explodes and _degree(form) <= _HIGHEST_MIXED_DEGREE


def _slow_from(slow: Expr, side: int, start: float) -> float:
    """The distance from which a factor has no feature of its own."""
    mesh = resolve(Activation(repr(slow), tree.substitute(slow, {"x": side * tree.X})), start, _FARTHEST)
    lengths = mesh.lengths(float(mesh.heights[0]))
    sharp = ~(lengths >= _SLOW * mesh.edges[1:]) & (mesh.edges[1:] < _FARTHEST)
    return float(mesh.edges[1:][sharp].max(initial=start))
