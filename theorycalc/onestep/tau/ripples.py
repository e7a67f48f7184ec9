"""What the teacher's kinks add to L at a large κ, where a wave of the student meets them.

A fast wave is orthogonal to all that is smooth. At a kink b it leaves a term that swings like exp(iνκb). That is the
integral from b onwards of the *jump*, the difference of the teacher's two branches, times the wave. Along the imaginary
direction the wave decays like exp(−u), so Gauss–Laguerre's rule takes it at any frequency.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, laguerre, polynomial
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.quadrature.fitted import density
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.smoothing.far_sides import Complexes, FarSide
from theorycalc.onestep.tau import tolerances as tol

_TERMS = 14  # of a branch's Taylor series, and so many samples of it
_LAGUERRE_NODES = 12
_SAMPLE_ULPS = 8  # the rounding of the teacher's values


class Ripples(NamedTuple):
    """L and its two derivatives gain Re Σ ``amplitudes``·exp(i·``rates``·κ). ``errors`` are those of the first two."""

    rates: Array
    amplitudes: Complexes
    errors: Array

    @property
    def bound(self) -> float:
        """On what they add to L."""
        return float(np.abs(self.amplitudes[0]).sum() + self.errors[0])


class TeacherJumps:
    """The teacher's jump at each of these ``kinks``, as a series in y/``widths``, from samples within those widths."""

    def __init__(self, mesh: Mesh, kinks: Array, widths: Array) -> None:
        nodes, to_series = _stencil()
        right, left = (mesh.function(kinks[:, None] + side * widths[:, None] * nodes) for side in (1, -1))
        level = left[:, :1]
        series = (right - level) @ to_series - (left - level) @ to_series * (-1.0) ** np.arange(_TERMS)
        # The kink itself is rounded too, which moves each branch by its slope times that rounding.
        moves = np.abs(kinks) / widths * (np.ptp(right, axis=1) + np.ptp(left, axis=1))
        sizes = np.maximum(np.abs(right), np.abs(left)).max(axis=1) + moves
        noise = _SAMPLE_ULPS * EPS * np.outer(sizes, np.abs(to_series).sum(axis=0))
        # Leading terms that are lost in rounding are 0: the teacher is continuous there, or has a slope.
        real = np.logical_or.accumulate(np.abs(series) > noise, axis=1)
        kept = real.any(axis=1)
        self.kinks, self._widths = kinks[kept], widths[kept]
        self._series, self._noise = (series * real)[kept], (noise * real)[kept]

    def ripples(self, kappa: float, sides: tuple[FarSide, FarSide]) -> Ripples:
        found = [Ripples(np.empty(0), np.empty((3, 0), dtype=complex), np.zeros(2))]
        for sign, side in zip((-1, 1), sides, strict=True):
            if (met := sign * kappa * self.kinks > 0).any() and len(side.frequencies):
                found.append(self._of_side(kappa, side, met))
        rates, amplitudes, errors = zip(*found, strict=True)
        return _merged(np.concatenate(rates), np.hstack(amplitudes), np.sum(errors, axis=0))

    def _of_side(self, kappa: float, side: FarSide, met: np.ndarray) -> Ripples:
        """The axes are those of the frequencies, the kinks and the nodes."""
        frequencies = side.frequencies[:, None, None]
        (u, weights), step = _laguerre_rule(), 1j / (frequencies * kappa)
        x: NDArray[Any] = self.kinks[met, None] + step * u
        (level, slope, bend), doubts = side.waves(kappa * x)
        waves = np.array(np.broadcast_arrays(level, x * slope, x * x * bend))
        shares = step * u / self._widths[met, None]
        masses = -2 * step * weights * density(x)
        jumps = polynomial.polyval(shares, self._series[met].T[..., None], tensor=False)
        noise = polynomial.polyval(np.abs(shares), self._noise[met].T[..., None], tensor=False)
        errors = np.abs(masses) * (noise * np.abs(level) + np.abs(jumps) * doubts[0])
        errors = np.array([errors.sum(), (frequencies * errors * np.abs(x)).sum()])
        rates = np.outer(side.frequencies, self.kinks[met]).ravel()
        return Ripples(rates, (masses * jumps * waves).sum(axis=-1).reshape(3, -1), errors)


def _merged(rates: Array, amplitudes: Complexes, errors: Array) -> Ripples:
    """Ripples of one period are added up, for those of kinks at ±b can cancel."""
    distinct, places = np.unique(np.abs(rates), return_inverse=True)
    sums = np.zeros((len(distinct), 3), dtype=complex)
    np.add.at(sums, places, np.where(rates < 0, amplitudes.conj(), amplitudes).T)
    return Ripples(distinct, sums.T, errors)


def phase_errors(ripples: Ripples, kappa: float) -> Array:
    """The ``errors``, with what the rounding of the phases adds to them."""
    lost = np.minimum(tol.PHASE_ULPS * EPS * np.abs(ripples.rates * kappa), 2.0)
    return np.asarray(ripples.errors + np.abs(ripples.amplitudes[:2]) @ lost)


@cache
def _stencil() -> tuple[Array, Array]:
    """Chebyshev points inside (0, 1), and the matrix from values there to the Taylor coefficients at 0."""
    points = chebyshev.chebpts1(_TERMS)
    to_chebyshev = chebyshev.chebvander(points, _TERMS - 1) * np.where(np.arange(_TERMS), 2, 1) / _TERMS
    at_end = [
        chebyshev.chebval(-1.0, chebyshev.chebder(np.eye(_TERMS), k)) * 2**k / math.factorial(k) for k in range(_TERMS)
    ]
    return (1 + points) / 2, to_chebyshev @ np.transpose(at_end)


@cache
def _laguerre_rule() -> tuple[Array, Array]:
    return laguerre.laggauss(_LAGUERRE_NODES)
