"""Mixed G for whole-number weights: the coefficients of ∏ 1/(1 − 2x^b)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 6e8
_SLICE = 12  # below this length a Python loop beats a NumPy slice
# Work is counted in operations, each one NumPy's handling of one machine word. Python's integers take several.
_ENTRY_OPERATIONS = 5  # to make an entry
_ADDITION_OPERATIONS = 4  # to add two entries, and one more for each word of their length
_BITS_PER_OPERATION = 50  # about a word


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


def operations(weights: list[int], length: int) -> float:
    """About how many operations ``coefficients`` takes; infinite if it would need too much memory."""
    if length > MAX_BYTES:
        return np.inf
    if length * (50 + length / weights[0] / 14) > MAX_BYTES:
        return np.inf
    # A weight b takes length − 2b additions, of entries that have about length/b bits.
    additions = ((length - 2 * b, length / b) for b in weights if 2 * b < length)
    return _ENTRY_OPERATIONS * length + sum(
        count * (_ADDITION_OPERATIONS + bits / _BITS_PER_OPERATION) for count, bits in additions
    )


def _divide(series: NDArray[Any], weight: int) -> None:
    """Divide by 1 − 2x^weight in place, where the constant term 1 is implied."""
    series[weight] += 2
    for start in range(2 * weight, len(series), weight):
        block = series[start : start + weight]
        block += series[start - weight : start - weight + len(block)] << 1
