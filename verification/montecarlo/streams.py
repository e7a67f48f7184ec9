"""Random streams. A stream is named by a seed and a key, so it does not matter who draws from it, or when."""

import hashlib
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.formula.numbers.fused.function import Fused

Shape = int | tuple[int, ...]
Key = int | str

# Normal numbers come in runs, whose length is part of what a seed means. A few are made at once: they stay in the
# cache, and threads seldom wait for the interpreter's lock.
_RUN, _RUNS_AT_ONCE = 1 << 16, 4


def check_seed(seed: object) -> int:
    """The seed as a whole number that is not negative."""
    return checks.integer("seed", seed)


def derive_seed(seed: int, *key: Key, bits: int = 63) -> int:
    """A seed of its own for the part of a job that the key names."""
    parts = [part if isinstance(part, str) else int(part) for part in key]
    name = f"{check_seed(seed):x}{parts!a}".encode()
    return int.from_bytes(hashlib.blake2b(name, digest_size=16).digest()) >> (128 - bits)


class Stream:
    """Random arrays on a back end, in its working type. Get one from ``Backend.stream``.

    Both working types get the same numbers, so two runs that differ only in ``dtype`` differ only by rounding.
    """

    def __init__(self, generator: Any, xp: Any, dtype: np.dtype[Any]) -> None:
        self._generator, self._xp, self._dtype = generator, xp, dtype

    def normal(self, shape: Shape) -> Any:
        """Standard normal numbers, of float32's resolution."""
        size = math.prod(shape) if isinstance(shape, tuple) else shape
        return _box_muller(self._generator.bit_generator, size, self._dtype).reshape(shape)

    def uniform(self, shape: Shape) -> Any:
        """Uniform numbers strictly between 0 and 1."""
        return _inside(self._generator.random(shape), self._dtype)

    def exponential(self, shape: Shape) -> Any:
        """Exponential numbers of mean 1."""
        return self._typed(self._generator.standard_exponential(shape))

    def chisquare(self, degrees: float, shape: Shape) -> Any:
        """Chi-square numbers; zeros for no degrees of freedom."""
        if degrees == 0:
            return self._xp.zeros(shape, dtype=self._dtype)
        return self._typed(self._generator.chisquare(float(degrees), shape))

    def binomial(self, trials: int, chance: float, shape: Shape) -> Any:
        """Binomial counts, in the working type."""
        return self._from_host(lambda generator: generator.binomial(trials, chance, shape))

    def poisson(self, mean: float, shape: Shape) -> Any:
        """Poisson counts, in the working type."""
        return self._from_host(lambda generator: generator.poisson(mean, shape))

    def _from_host(self, draw: Callable[[np.random.Generator], Any]) -> Any:
        """NumPy draws counts for both back ends, so that one tested sampler serves any size of parameter."""
        return self._typed(draw(self._generator))

    def integers(self, stop: int, shape: Shape) -> Any:
        """Whole numbers from 0 to ``stop`` − 1, in int64."""
        return self._generator.integers(0, int(stop), shape, dtype=np.int64)

    def signs(self, shape: Shape) -> Any:
        """−1 and 1, equally likely."""
        return self._typed(2 * self.integers(2, shape) - 1)

    def _typed(self, array: Any) -> Any:
        return array.astype(self._dtype, copy=False)


class CupyStream(Stream):
    """The same on a GPU. Philox's uniform numbers have only 32 random bits, so two of them make one of ours."""

    def normal(self, shape: Shape) -> Any:
        return self._typed(self._generator.standard_normal(shape, dtype=np.float32))

    def uniform(self, shape: Shape) -> Any:
        return self._from_pairs(_inside, shape)

    def exponential(self, shape: Shape) -> Any:
        return self._from_pairs(_exponential, shape)

    def _from_pairs(self, finish: Callable[[Any, np.dtype[Any]], Any], shape: Shape) -> Any:
        high, low = self._generator.random((2, *shape) if isinstance(shape, tuple) else (2, shape))
        return _joining(finish, self._dtype, self._xp)(high, low)

    def _from_host(self, draw: Callable[[np.random.Generator], Any]) -> Any:
        host = np.random.default_rng(int(self.integers(2**62, 1)[0]))
        return self._xp.asarray(draw(host).astype(self._dtype))


@cache
def _joining(finish: Callable[[Any, np.dtype[Any]], Any], dtype: np.dtype[Any], xp: Any) -> Fused:
    return Fused(lambda high, low: finish(np.floor(high * 2**26) / 2**26 + np.floor(low * 2**27) / 2**53, dtype), xp)


def _inside(uniform: Any, dtype: np.dtype[Any]) -> Any:
    """Numbers of 53 random bits, in this type and off the ends."""
    return np.clip(uniform.astype(dtype, copy=False), 2.0**-54, 1 - float(np.finfo(dtype).epsneg))


def _exponential(uniform: Any, dtype: np.dtype[Any]) -> Any:
    return -np.log(_inside(uniform, uniform.dtype)).astype(dtype)


def _box_muller(bits: Any, size: int, dtype: np.dtype[Any]) -> Any:
    """Normal numbers, two from each 64 random bits, out to 6.66 standard deviations (a tail of 3·10⁻¹¹).

    NumPy vectorises the float32 logarithm and sine but not its own sampler, which takes half as long again.
    """
    result = np.empty(size + size % 2, dtype)
    whole = result.size - result.size % _RUN
    for start in range(0, whole, _RUNS_AT_ONCE * _RUN):
        _fill_runs(bits, result[start : min(start + _RUNS_AT_ONCE * _RUN, whole)].reshape(-1, 2, _RUN // 2))
    if whole < result.size:
        _fill_runs(bits, result[whole:].reshape(1, 2, -1))
    return result[:size]


def _fill_runs(bits: Any, runs: Any) -> None:
    """In each run the first half of the words gives the radii and the second the angles; likewise cosines and sines."""
    words = bits.random_raw(runs.size // 2).view(np.uint32).reshape(runs.shape)
    # Odd words, and a factor just under 2⁻³², keep both logarithm and result from 0, which would break sin(x)/x.
    words |= 1
    radius = words[:, 0].astype(np.float32)
    radius *= 2.0**-32 - 2.0**-56
    np.log(radius, out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    angle = words[:, 1].view(np.int32).astype(np.float32)
    angle *= math.pi * 2.0**-31
    del words
    np.multiply(np.cos(angle), radius, out=runs[:, 0])
    np.multiply(np.sin(angle, out=angle), radius, out=runs[:, 1])
