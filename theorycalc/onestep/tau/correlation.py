"""The correlations of a scan: as matrix products, or by the FFT if they are long."""

from functools import reduce

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.quadrature import fitted
from theorycalc.onestep.tau import tolerances as tol

_BLOCK = 32  # sums that share a window of the signal. Far more or fewer would cost more in copies than in products
_COARSENING = 4  # points of the grid that a bound takes together, which saves the square of this
_LEAST_PRODUCTS = 150_000  # fewer are cheaper as one dot product for each sum
_MOST_COPIED = 1 << 18  # numbers in the windows of one matrix product


class Steep(Exception):
    """The student grows too steeply for the FFT, whose rounding would drown the sums."""


def correlate(signal: Array, weights: Array, direct: float, *, bound: bool = False) -> Array:
    """Σⱼ weights[j]·signal[k + j] for each k. A ``bound`` includes the FFT's rounding, which is spread over all k.

    Up to ``direct`` products, and for rows of signals, the sums are taken as they stand.
    """
    products = (signal.shape[-1] - len(weights) + 1) * len(weights)
    if bound and (signal.ndim > 1 or _LEAST_PRODUCTS < products <= direct):
        return _coarse_bound(signal, weights)
    if signal.ndim > 1 or products <= direct:
        return _by_blocks(signal, weights)
    from scipy.fft import irfft, next_fast_len, rfft

    # The FFT's rounding is relative to the largest value in sight, so each few octaves of κ get their own.
    stride = max(len(weights) // 4, 1)
    length = next_fast_len(min(len(signal), stride + len(weights) - 1), real=True)
    spectrum, parts = np.conj(rfft(weights, length)), []
    for start in range(0, len(signal) - len(weights) + 1, stride):
        piece = signal[start : start + stride + len(weights) - 1]
        part = irfft(rfft(piece, length) * spectrum, length)[: len(piece) - len(weights) + 1]
        rounding = fitted.norm(piece) * fitted.norm(weights)
        if bound and rounding > tol.FFT_RANGE * part.max():
            raise Steep
        parts.append(np.abs(part) + 2 * EPS / tol.SCAN_NOISE * rounding if bound else part)
    return np.concatenate(parts)


def _coarse_bound(signal: Array, weights: Array) -> Array:
    """A bound of the sums of positive terms, from a coarser grid. It is close if the signal is not steep."""
    count = signal.shape[-1] - len(weights) + 1
    coarse = np.add.reduceat(weights, np.arange(0, len(weights), _COARSENING))
    padded = np.zeros((*signal.shape[:-1], (-(-count // _COARSENING) + len(coarse)) * _COARSENING))
    padded[..., : signal.shape[-1]] = signal
    peaks = reduce(np.maximum, (padded[..., k::_COARSENING] for k in range(_COARSENING)))
    return _by_blocks(np.maximum(peaks[..., :-1], peaks[..., 1:]), coarse).repeat(_COARSENING, axis=-1)[..., :count]


def _by_halves(signal: Array, weights: Array) -> Array:
    """For windows that would not fit the cache. A student is often exactly flat under most of them."""
    count = len(signal) - len(weights) + 1
    if not (signal.any() and weights.any()):
        return np.zeros(count)
    if count > len(weights):
        half = count // 2
        return np.append(_by_blocks(signal[: half + len(weights) - 1], weights), _by_blocks(signal[half:], weights))
    half = len(weights) // 2
    return _by_blocks(signal[: half + count - 1], weights[:half]) + _by_blocks(signal[half:], weights[half:])


def _by_diagonals(signal: Array, weights: Array) -> Array:
    """For long weights, whose shifted copies would cost more than the products: each diagonal of these is one sum."""
    count, runs = len(signal) - len(weights) + 1, -(-len(weights) // _BLOCK)
    width, item, spare = count + _BLOCK - 1, signal.itemsize, np.zeros(runs * _BLOCK - len(weights))
    windows = np.ndarray((runs, width), buffer=np.concatenate([signal, spare]), strides=(_BLOCK * item, item))
    products = np.concatenate([weights, spare]).reshape(runs, _BLOCK).T @ windows.copy()
    return np.asarray(np.ndarray((_BLOCK, count), buffer=products, strides=((width + 1) * item, item)).sum(axis=0))


def _by_blocks(signal: Array, weights: Array) -> Array:
    """Each window of the signal, times shifted copies of the weights, gives a block of successive sums."""
    *rows, length = signal.shape
    count, width = length - len(weights) + 1, len(weights) + _BLOCK - 1
    blocks = -(-count // _BLOCK)
    if not rows and count * len(weights) < _LEAST_PRODUCTS:
        return np.correlate(signal, weights)
    if not rows and max(count, _BLOCK) * len(weights) > _BLOCK * _MOST_COPIED:
        return _by_halves(signal, weights)
    if not rows and count < len(weights):
        return _by_diagonals(signal, weights)
    # Rows that are read one number too short each start one place later.
    shifted = np.zeros((_BLOCK, width + 1))
    shifted[:, : len(weights)] = weights
    shifted = shifted.ravel()[: _BLOCK * width].reshape(_BLOCK, width)
    padded = np.zeros((*rows, (blocks - 1) * _BLOCK + width))
    padded[..., :length] = signal
    if rows:  # there a window is a matrix already, and needs no copy
        sums = np.empty((*rows, blocks * _BLOCK))
        for start in range(0, count, _BLOCK):
            np.matmul(padded[..., start : start + width], shifted.T, out=sums[..., start : start + _BLOCK])
        return sums[..., :count]
    windows = np.ndarray((blocks, width), buffer=padded, strides=(_BLOCK * padded.itemsize, padded.itemsize))
    return np.asarray(windows.copy() @ shifted.T).ravel()[:count]
