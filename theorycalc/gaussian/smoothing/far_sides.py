"""A smoothed formula far from 0, as a local mean plus waves whose amplitudes vary slowly.

Beyond its kinks, and beyond the reach of its exponential tails, many a formula is a sum of terms s(x)·exp(iνx) with an
analytic s. Such a term is smoothed to exp(−ν²/2)·E s(t + iν + z)·exp(iνt). That costs the same at any t, and keeps its
digits however much the wave is damped. Where the s cannot be read from the formula, ``two_scales`` tabulates them.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.calculus import derivative
from theorycalc.formula.evaluate import Program
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.tree import Expr
from theorycalc.gaussian import cancellation
from theorycalc.gaussian.periodic_parts import Series
from theorycalc.gaussian.quadrature.convolution import hermite_rule
from theorycalc.gaussian.smoothing.damped_series import NEGLIGIBLE_WAVE, SAME_FREQUENCY

Complexes = NDArray[np.complex128]

FAR_NODES = 6  # of Gauss–Hermite's rule: exact for the degrees that are allowed, and otherwise off by 720/distance¹²
_POINTLIKE = 1e10  # from here on one node does as well
_TILE = 16_384  # points times frequencies at a time, which keeps the arrays in the cache


class FarJets(NamedTuple):
    """A function and two derivatives, a row each, with bounds on their errors."""

    values: NDArray[Any]
    errors: Array


class FarTerm(Protocol):
    """A part of h far out: a mean, and waves with the frequencies ``rates``. Jets of waves have an axis for those."""

    rates: Array

    def mean(self, t: Array) -> tuple[Array, Array]: ...
    def amplitudes(self, t: NDArray[Any]) -> tuple[NDArray[Any], Array]: ...


class SlowProduct:
    """A slow factor times a ``level`` and a Fourier series, of which the first may be off by ``level_error``."""

    def __init__(self, slow: Expr, level: float, level_error: float = 0.0, series: Series | None = None) -> None:
        first = derivative(slow)
        forms = [collected(form) for form in (slow, first, derivative(first))]
        self._plain = [Program(form, ("x",), array_library()) for form in forms]
        self._nudged = [cancellation.nudged_program(f) if cancellation.may_cancel(f) else None for f in forms]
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
        for chosen, count in ((is_near, FAR_NODES), (~is_near, 1)):
            z, weights = hermite_rule(count)
            points = t[chosen][:, None] + z
            for order, (plain, nudged) in enumerate(zip(self._plain, self._nudged, strict=True) if len(points) else ()):
                found = np.broadcast_to(plain(points), points.shape)
                values[order, chosen], errors[order, chosen] = found @ weights, 4 * EPS * (np.abs(found) @ weights)
                if nudged is not None:
                    errors[order, chosen] += EPS / cancellation.NUDGE * np.abs(nudged(points[:, 0]) - found[:, 0])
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

    def __init__(self, start: float, terms: Sequence[FarTerm], end: float = math.inf) -> None:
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
