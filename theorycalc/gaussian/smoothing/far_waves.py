"""A smoothed formula far from 0, as a local mean plus waves whose amplitudes vary slowly.

Beyond its kinks, and beyond the reach of its exponential tails, many a formula is a sum of terms s(x)·exp(iνx) with an
analytic s. Such a term is smoothed to exp(−ν²/2)·E s(t + iν + z)·exp(iνt). That costs the same at any t, and keeps its
digits however much the wave is damped.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.floats import EPS, Array
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.constants import constant_value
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
from theorycalc.gaussian.periodic_parts import Product
from theorycalc.gaussian.quadrature.convolution import hermite_rule
from theorycalc.gaussian.quadrature.mesh import resolve
from theorycalc.gaussian.smoothing.damped_series import NEGLIGIBLE_WAVE

Complexes = NDArray[np.complex128]

_STARTS = [2.0**k for k in range(13)]  # the distances from which a far form is tried
_VANISHED = 1e-30  # a function this near its limit is replaced by that
_HIGHEST_DEGREE = 8
_NODES = 6  # of Gauss–Hermite's rule: exact for that degree, and otherwise off by 720/distance¹²
_CLEARANCE = 64.0  # t is at least this, so that such a singularity, near 0, costs under 1e-18
_WINDOW = 10.0  # deviations beyond the start, where 1e-22 of the near part is left
_OFF_LINE = 8  # t is at least so many times ν, so that t + iν stays clear of branch cuts
_SLOW = 0.45  # a slow factor needs no panels shorter than this share of their distance from 0, as log x needs none
_FARTHEST = 1e12  # as far as the mesh of any activation goes
_SAME_FREQUENCY = 8 * EPS
_INTERVAL_BITS = 160
_PROBES = np.array([1.0137, 1.2361, 1.5279, 2.382, 5.071, 17.29, 103.7])  # times the start


class FarJets(NamedTuple):
    """A function and two derivatives, a row each, with bounds on their errors."""

    values: NDArray[Any]
    errors: Array


class _Slow:
    """A factor that does not oscillate."""

    def __init__(self, expr: Expr) -> None:
        first = derivative(expr)
        forms = [collected(form) for form in (expr, first, derivative(first))]
        self._plain = [Program(form, ("x",), array_library()) for form in forms]
        self._nudged = [stable_values.nudged_program(f) if stable_values.may_cancel(f) else None for f in forms]
        self._varies = bool(expr.symbols)

    def smoothed(self, t: NDArray[Any]) -> FarJets:
        """E s(t + z), for real or complex t."""
        z, weights = hermite_rule(_NODES) if self._varies else (np.zeros(1), np.ones(1))
        points = t[..., None] + z
        values, errors = np.empty((3, *t.shape), dtype=t.dtype), np.empty((3, *t.shape))
        for order, (plain, nudged) in enumerate(zip(self._plain, self._nudged, strict=True)):
            found = np.broadcast_to(plain(points), points.shape)
            values[order], errors[order] = found @ weights, 4 * EPS * (np.abs(found) @ weights)
            if nudged is not None:
                errors[order] += EPS / stable_values.NUDGE * np.abs(nudged(points[..., 0]) - found[..., 0])
        return FarJets(values, errors)


class _Part(NamedTuple):
    """``weight``, which is right to ``error``, times a slow factor."""

    slow: _Slow
    weight: complex
    error: float = 0.0


class FarSide:
    """From ``start`` outwards on one side, h(t) = mean(t) + Re Σ amplitude(ν, t)·exp(iνt) over the ``frequencies``."""

    def __init__(self, start: float, mean: list[_Part], waves: dict[float, list[_Part]]) -> None:
        self.start, self.frequencies, self._mean, self._waves = start, sorted(waves), mean, waves

    def mean(self, t: Array) -> FarJets:
        return _summed(self._mean, t)

    def amplitude(self, frequency: float, t: NDArray[Any]) -> FarJets:
        """It is analytic, so t may be complex."""
        return _summed(self._waves[frequency], t + 1j * frequency)

    def wave(self, frequency: float, t: NDArray[Any]) -> FarJets:
        """The jets of amplitude·exp(iνt), over that exponential."""

        def by_leibniz(jets: NDArray[Any], rate: complex) -> NDArray[Any]:
            level, slope, bend = jets
            return np.array([level, slope + rate * level, bend + rate * (2 * slope + rate * level)])

        values, errors = self.amplitude(frequency, t)
        return FarJets(by_leibniz(values, 1j * frequency), by_leibniz(errors, frequency))

    def variance(self, t: Array) -> FarJets:
        """The local mean square of the waves."""
        values, errors = np.zeros((2, 3, len(t)))
        for frequency in self.frequencies:
            (level, slope, bend), doubts = self.amplitude(frequency, t)
            size, steepness = np.abs(level), np.abs(slope)
            with np.errstate(all="ignore"):
                values += size**2 / 2, (level.conj() * slope).real, steepness**2 + (level.conj() * bend).real
                errors[:2] += size * doubts[0], size * doubts[1] + steepness * doubts[0]
        return FarJets(values, errors)

    def jets(self, t: Array) -> FarJets:
        """Those of h itself."""
        values, errors = self.mean(t)
        for frequency in self.frequencies:
            wave = self.wave(frequency, t)
            values += (wave.values * np.exp(1j * frequency * t)).real
            errors += wave.errors + EPS * np.abs(frequency * t * wave.values)
        return FarJets(values, errors)


def _summed(parts: list[_Part], t: NDArray[Any]) -> FarJets:
    values, errors = np.zeros((3, *t.shape), dtype=t.dtype), np.zeros((3, *t.shape))
    with np.errstate(all="ignore"):
        for slow, weight, error in parts:
            jets = slow.smoothed(t)
            values += weight * jets.values
            errors += abs(weight) * jets.errors + error * np.abs(jets.values)
    return FarJets(values, errors)


def far_side(expr: Expr, side: int, constant: Expr) -> FarSide | None:
    """For the formula less the constant, as x → side·∞; None if it has no such form."""
    try:
        for start in _STARTS:
            form = _straightened(expr, side, start)
            terms = periodic_parts.products(form)
            if terms is not None and all(_is_analytic(term.slow) for term in terms):
                return _expanded(terms, side, start, constant) if _agree(expr, form, side * start) else None
    except TheoryCalcError:
        pass
    return None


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

    span = half_line(side, start)
    with working_precision(_INTERVAL_BITS):
        for _ in range(expr.depth):
            before, expr = expr, collected(tree.rewritten(far_form(expr, side, start), without_tail))
            if expr == before:
                break
    return expr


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


def _expanded(terms: tuple[Product, ...], side: int, start: float, constant: Expr) -> FarSide | None:
    if (mean := periodic_parts.mean_of(terms)) is None:
        return None
    steady = collected(mean - constant, expand=True)
    means: list[_Part] = [_Part(_Slow(steady), 1.0)]
    waves: dict[float, list[_Part]] = {}
    for term in terms:
        if not term.frequencies:
            continue
        if (series := periodic_parts.series(term.periodic, term.frequencies)) is None:
            return None
        slow = _Slow(term.slow)
        if series.coefficients[0] and recognise(term.periodic) is None:  # then its mean is a rounded one
            means.append(_Part(slow, 0.0, series.error))
        rates = series.frequency * np.arange(1, len(series.coefficients))
        damping = np.exp(-rates * rates / 2)
        weights = series.coefficients[1:] * damping
        for k in np.flatnonzero(np.abs(weights) > NEGLIGIBLE_WAVE * np.abs(weights).max()).tolist():
            rate = float(rates[k])
            rate = next((known for known in waves if math.isclose(known, rate, rel_tol=_SAME_FREQUENCY)), rate)
            waves.setdefault(rate, []).append(_Part(slow, complex(weights[k]), series.error * float(damping[k])))
    start += _WINDOW
    for factor in {steady, *(term.slow for term in terms if term.frequencies)}:
        if not is_polynomial(factor):
            start = max(_slow_from(factor, side, start), _CLEARANCE, _OFF_LINE * max(waves, default=0.0))
    return FarSide(start, means, waves)


def _slow_from(slow: Expr, side: int, start: float) -> float:
    """The distance from which a factor has no feature of its own."""
    mesh = resolve(Activation(repr(slow), tree.substitute(slow, {"x": side * tree.X})), start, _FARTHEST)
    lengths = mesh.lengths(float(mesh.heights[0]))
    sharp = ~(lengths >= _SLOW * mesh.edges[1:]) & (mesh.edges[1:] < _FARTHEST)
    return float(mesh.edges[1:][sharp].max(initial=start))
