"""The Gaussian smoothing of Fourier series, without their constant terms: frequency ν is damped by exp(−ν²/2)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.periodic_parts import Series

FAINTEST_EXPONENT = -230  # about 1e-100: a smaller amplitude is raised to this, which keeps the loss's shape
NEGLIGIBLE_WAVE = EPS / 16  # of the strongest harmonic, or of what the waves stand beside
SAME_FREQUENCY = 8 * EPS  # two that differ by no more than this share are one
_TILE = 2048  # points whose powers stay in the cache
_PLAIN = math.log(1e-4)  # of the strongest: a fainter harmonic is resolved by panels that are twice too wide for it


class DampedSeries:
    """``frequencies`` are those that remain beside a function of the given size, and ``fastest`` the last plain one."""

    def __init__(self, series: Sequence[Series], *, beside: float) -> None:
        rates = [one.frequency * np.arange(len(one.coefficients), dtype=np.float64) for one in series]
        with np.errstate(divide="ignore"):
            levels = [np.log(np.abs(one.coefficients)) - nu**2 / 2 for one, nu in zip(series, rates, strict=True)]
            top = max(float(level[1:].max()) for level in levels)
            least = max(top, float(np.log(beside))) + math.log(NEGLIGIBLE_WAVE)
        lift = max(FAINTEST_EXPONENT - top, 0.0)
        self.frequencies: list[float] = []
        self.fastest = 0.0
        self._series: list[tuple[Array, Series, Array]] = []
        for one, nu, level in zip(series, rates, levels, strict=True):
            if (kept := (level > least) & (nu > 0)).any():
                used = slice(1, np.flatnonzero(kept)[-1] + 1)
                damping = np.exp(np.where(kept, lift - nu**2 / 2, -np.inf))[used]
                self._series.append((nu[used], one._replace(coefficients=one.coefficients[used] * damping), damping))
                self.frequencies += nu[kept].tolist()
                self.fastest = max(self.fastest, nu[kept & (level > top + _PLAIN)].max(initial=0), nu[kept][-1] / 2)

    def variance(self) -> tuple[float, float]:
        """That of the sum over the whole line, and the error of its root."""
        rates = np.concatenate([rates for rates, _, _ in self._series])
        order = rates.argsort()
        firsts = np.flatnonzero(np.diff(rates[order], prepend=0.0) > SAME_FREQUENCY * rates[order])
        sums = np.add.reduceat(np.concatenate([one.coefficients for _, one, _ in self._series])[order], firsts)
        return float(np.vdot(sums, sums).real / 2), float(self.jets(np.zeros(1), 1)[1][0, 0])

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        """The sum and its derivatives, ``count`` rows in all, and bounds on their errors."""
        values, errors = np.zeros((2, count, len(t)))
        for rates, (frequency, coefficients, error), damping in self._series:
            values += _summed(np.array([coefficients * (1j * rates) ** k for k in range(count)]), frequency * t)
            for k in range(count):
                # The coefficients are rounded independently, so their errors add in quadrature.
                errors[k] += 2 * EPS * np.abs(coefficients) @ rates**k + error * np.linalg.norm(damping * rates**k)
        return values, errors


def _summed(coefficients: NDArray[np.complex128], phases: Array) -> Array:
    """Re Σ cₙ·exp(i·n·phase) from n = 1 on, for each row. Runs of about √n terms are summed by one matrix product."""
    rows, count = coefficients.shape
    run = min(count, math.isqrt(2 * rows * count))
    padded = np.concatenate([coefficients, np.zeros((rows, -count % run))], axis=1)
    runs = padded.reshape(rows, -1, run).swapaxes(0, 1).reshape(-1, run)
    sums = np.empty((rows, len(phases)))
    for start in range(0, len(phases), _TILE):
        powers = np.empty((run, len(part := phases[start : start + _TILE])), dtype=complex)
        powers[0].real, powers[0].imag = np.cos(part), np.sin(part)
        for n in range(1, run):
            np.multiply(powers[n - 1], powers[0], out=powers[n])
        total, *earlier = (runs @ powers).reshape(-1, rows, len(part))[::-1]
        for terms in earlier:
            total *= powers[-1]
            total += terms
        sums[:, start : start + _TILE] = total.real
    return sums
