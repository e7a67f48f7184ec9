"""Mixed G for whole-number weights: the coefficients of ∏ 1/(1 − 2x^b)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 6e8
_SLICE = 12  # below this length a Python loop beats a NumPy slice


def coefficients(weights: list[int], length: int) -> NDArray[np.object_]:
    """Entry n, below the length, is Σ 2^|s| over ⟨weights, s⟩ = n, as a Python int. The weights do not decrease."""
    series: NDArray[Any] = np.zeros(length, dtype=np.int64)
    # The heavy weights go first, so the entries stay small for long, and those between 0 and the weight stay zero.
    remaining = [weight for weight in weights if weight < length]
    ceiling = 1
    while remaining and remaining[-1] >= _SLICE and length > 8 * _SLICE:
        growth = 2 << min(length // remaining[-1], 64)
        if ceiling * growth >> 63:
            ceiling = max(1, int(series.max()))
            if ceiling * growth >> 63:
                break
        ceiling *= growth
        _divide(series, remaining.pop())
    series = series.astype(object)
    while remaining and remaining[-1] >= _SLICE and length > 8 * _SLICE:
        _divide(series, remaining.pop())
    entries = series.tolist()
    del series
    for weight in reversed(remaining):
        entries[weight] += 2
        for n in range(2 * weight, length):
            entries[n] += entries[n - weight] << 1
    entries[0] = 1
    return np.array(entries, dtype=object)


def cost(weights: list[int], length: int) -> float:
    """Roughly the seconds that ``coefficients`` takes; infinite if it would need too much memory."""
    if length > MAX_BYTES:
        return np.inf
    if length * (50 + length / weights[0] / 14) > MAX_BYTES:
        return np.inf
    return 5e-8 * length + sum((length - 2 * b) * (4e-8 + 2e-10 * length / b) for b in weights if 2 * b < length)


def _divide(series: NDArray[Any], weight: int) -> None:
    """Divide by 1 − 2x^weight in place, where the constant term 1 is implied."""
    series[weight] += 2
    for start in range(2 * weight, len(series), weight):
        block = series[start : start + weight]
        block += series[start - weight : start - weight + len(block)] << 1
