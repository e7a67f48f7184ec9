"""tanh, atan, Φ and erf from a table and a short correction, in some twenty vectorised passes over a tile.

The argument is split exactly into the nearest point a of an even grid and a rest r. The function's own addition
formula then gives f(a + r) from f(a), so one or two lookups suffice where a piecewise polynomial would need five.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.formula.numbers.special import horner, library_function

_Function = Callable[[Array], Array]


class _Grid(NamedTuple):
    """The multiples of ``step``, a power of two, from ``low`` to ``high``."""

    low: float
    high: float
    step: float

    def nearest(self, x: Any) -> Any:
        """The nearest point, for an x within the ends."""
        return x + self._rounder(x.dtype) - self._rounder(x.dtype)

    def lookup(self, function: _Function, x: Any) -> Any:
        """The function at that point."""
        rounder = self._rounder(x.dtype)
        integers = np.dtype(f"i{x.dtype.itemsize}")
        first, table = x.dtype.type(rounder + self.low).view(integers), _table(function, self, x.dtype)
        return (x + rounder).through(lambda bits, out: table.take(bits.view(integers) - first, out=out, mode="clip"))

    def _rounder(self, dtype: np.dtype[Any]) -> float:
        """Adding this rounds to the grid, and leaves the number of steps in the last bits."""
        return 1.5 * 2.0 ** int(np.finfo(dtype).nmant) * self.step


_TANH = _Grid(-19.5, 19.5, 2.0**-10)  # beyond, it rounds to ±1
_ATAN = _Grid(-128.0, 128.0, 2.0**-8)  # beyond, the rest of the angle is below 1/128
_NORMAL = _Grid(-38.5, 8.5, 2.0**-11)  # beyond, Φ rounds to 0 or 1
_ERF = _Grid(-6.0, 6.0, 2.0**-11)
_RIGHT_ANGLE = 1e18  # the arctangent of anything larger rounds to π/2
# r/tanh(r) = 1 + r²/3 − r⁴/45 + …, with the last term folded into the second so that the error is evenly spread.
_TANH_BEND = 1 / 3 - (2 * math.sqrt(2) - 2) * (_TANH.step / 2) ** 2 / 45
_MEAN_DECAY = 1 / 120, -1 / 24, 1 / 6, -1 / 2, 1.0  # (1 − exp(−u))/u


@cache
def _table(function: _Function, grid: _Grid, dtype: np.dtype[Any]) -> Any:
    return function(np.arange(grid.low, grid.high + grid.step, grid.step)).astype(dtype)


def clipped(x: Any, low: float, high: float) -> Any:
    """In one pass, where a maximum and a minimum take two."""
    return x.through(lambda values, out: values.clip(low, high, out=out))


def tanh(x: Any) -> Any:
    x = clipped(x, _TANH.low, _TANH.high)
    rest, known = x - _TANH.nearest(x), _TANH.lookup(np.tanh, x)
    ratio = rest * rest * _TANH_BEND + 1.0
    return (known * ratio + rest) / (known * rest + ratio)


def arctan(x: Any) -> Any:
    x = clipped(x, -_RIGHT_ANGLE, _RIGHT_ANGLE)
    inside = clipped(x, _ATAN.low, _ATAN.high)
    point = _ATAN.nearest(inside)
    rest = (x - point) / (x * point + 1.0)
    angle = horner((1 / 5, -1 / 3, 1.0), rest * rest) * rest + _ATAN.lookup(np.arctan, inside)
    return clipped(angle, -math.pi / 2, math.pi / 2)


def _integral_of_bell(grid: _Grid, values: _Function, slopes: _Function, rate: float, x: Any) -> Any:
    """For a function whose slope is in proportion to exp(−rate·x²/2). The rest's square is counted by its mean."""
    x = clipped(x, grid.low, grid.high)
    point = grid.nearest(x)
    rest = x - point
    decay = [c * rate**k for c, k in zip(_MEAN_DECAY, reversed(range(len(_MEAN_DECAY))), strict=True)]
    return horner(decay, (rest * (1 / 3) + point) * rest) * rest * grid.lookup(slopes, x) + grid.lookup(values, x)


def _normal_values(x: Array) -> Array:
    """SciPy's own Φ loses digits in the lower tail, by rounding x/√2."""
    tail = library_function("erfcx")(np.abs(x) / math.sqrt(2)) / 2 * np.exp(x * x / -2)
    return np.asarray(np.where(x > 0, 1 - tail, tail))


def _normal_slopes(x: Array) -> Array:
    return np.asarray(np.exp(x * x / -2) / math.sqrt(2 * math.pi))


def _erf_slopes(x: Array) -> Array:
    return np.asarray(np.exp(-x * x) * (2 / math.sqrt(math.pi)))


ndtr = partial(_integral_of_bell, _NORMAL, _normal_values, _normal_slopes, 1.0)
erf = partial(_integral_of_bell, _ERF, library_function("erf"), _erf_slopes, 2.0)
