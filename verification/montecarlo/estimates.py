"""Estimates with their standard errors, and with what is known of how far those can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.progress import Progress
from theorycalc.core.results import Record, Row
from verification.montecarlo.backends import Backend
from verification.montecarlo.blocks import Draw, not_finite, sum_blocks, try_block
from verification.montecarlo.reductions import power_sums, power_sums_memory
from verification.montecarlo.streams import Key, Stream

# A variance that is owed to fewer samples than this is itself too uncertain to judge by.
LEAST_EFFECTIVE_SAMPLES = 50
HEAVY_KURTOSIS = 8
# With fewer single samples than this, a skewed law is too often mistaken for a tame one.
LEAST_SAMPLES = HEAVY_KURTOSIS * LEAST_EFFECTIVE_SAMPLES


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Estimate(Record):
    """A simulated ``value`` and its ``stderr``: two floats, or two arrays of one shape.

    The other fields serve ``compare``; each may be an array. ``samples`` counts the independent values behind the
    standard error. ``reliable`` is false where heavy tails, rare events or too few samples make that error
    untrustworthy. ``skew`` is the estimate's own skewness, and ``rounding`` the bias that the working type may cause.
    """

    value: Any
    stderr: Any
    samples: Any = math.inf
    reliable: Any = True
    skew: Any = 0.0
    rounding: Any = 0.0

    def title(self) -> str:
        return "Monte Carlo estimate"

    def rows(self) -> list[Row]:
        return [Row("value", self.value, digits=6), Row("standard error", self.stderr, digits=2)]

    def remarks(self) -> list[str]:
        if np.all(self.reliable):
            return []
        return ["Note: a few samples make up most of the variance, so the standard error may be far too small."]

    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in super().fields().items() if name not in _DIAGNOSTICS}

    def __str__(self) -> str:
        return self.render() if np.ndim(self.value) else f"{self.value:.6g} ± {self.stderr:.2g}"

    def at(self, index: Any) -> "Estimate":
        """The entries of an array estimate that a NumPy index picks."""
        return Estimate(**{name: unwrapped(array[index]) for name, array in self._arrays().items()})

    def affine(self, factor: Any = 1.0, offset: Any = 0.0) -> "Estimate":
        """The estimate of factor × value + offset, for known constants."""
        parts = self._arrays()
        parts["value"], parts["skew"] = parts["value"] * factor + offset, parts["skew"] * np.sign(factor)
        parts["stderr"], parts["rounding"] = parts["stderr"] * np.abs(factor), parts["rounding"] * np.abs(factor)
        return Estimate(**{name: unwrapped(array) for name, array in parts.items()})

    def _arrays(self) -> dict[str, Any]:
        names = ("value", "stderr", *_DIAGNOSTICS)
        return {name: np.broadcast_to(getattr(self, name), np.shape(self.value)) for name in names}


_DIAGNOSTICS = ("samples", "reliable", "skew", "rounding")


def estimate_mean(
    draw: Draw,
    samples: int,
    *,
    backend: Backend,
    seed: int,
    key: Sequence[Key] = (),
    rows: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """The mean of independent values. ``draw(stream, count)`` returns them along the **last** axis of an array.

    A shape (count,) gives floats, and (k, count) gives arrays of k. A block has ``backend.block_rows()`` samples unless
    ``rows`` says otherwise. No sample can reveal mass that is never drawn: reach a far tail by importance sampling.
    """
    key = (key,) if isinstance(key, str) else key
    # Powers about a typical value, in a typical unit, neither cancel nor overflow.
    block = min(rows or backend.block_rows(), samples)

    def sums_memory(values: Any) -> int:
        return power_sums_memory(math.prod(values.shape[:-1]), block)

    pilot = backend.to_host(try_block(draw, backend.stream(seed, *key, "pilot"), block, backend, sums_memory))
    coarse = pilot.dtype == np.float32 or (backend.dtype == np.float32 and pilot.dtype.kind == "f")
    pilot = pilot.astype(np.float64)
    if not np.isfinite(pilot).all():
        raise not_finite(backend)
    centre, unit = np.sort(pilot)[..., pilot.shape[-1] // 2], np.abs(pilot).max(axis=-1)
    unit = np.where(unit > 1e-300, unit, 1.0)

    def summed(unit: Any) -> Any:
        standard = backend.wide(centre), backend.wide(1 / unit)

        def powers(stream: Stream, count: int) -> list[Any]:
            return [power_sums(backend.xp, draw(stream, count), *standard)]

        (sums,) = sum_blocks(
            powers, samples, backend=backend, seed=seed, key=key, rows=rows, progress=progress, checked=False
        )
        return backend.to_host(sums)

    sums = summed(unit)
    if np.isfinite(sums[0]).all() and not np.isfinite(sums).all():  # rare values dwarf all those of the pilot
        unit = unit * np.maximum(np.abs(sums[0]), 1)
        sums = summed(unit)
    if not np.isfinite(sums).all():
        raise not_finite(backend)
    estimate = from_power_sums(sums, samples).affine(unit, centre)
    size = np.hypot(estimate.value, estimate.stderr * math.sqrt(samples))
    rounding = 8 * float(np.finfo(np.float32 if coarse else np.float64).eps) * size
    reliable = estimate.reliable & (samples >= LEAST_SAMPLES)
    return replace(estimate, samples=samples, reliable=reliable, rounding=unwrapped(rounding))


def from_power_sums(sums: Any, count: int) -> Estimate:
    """The mean of ``count`` values from the host sums of their first four powers, along the first axis."""
    mean, raw2, raw3, raw4 = np.asarray(sums, dtype=np.float64) / count
    square = mean * mean
    variance = np.maximum(raw2 - square, 0)
    third = raw3 - mean * (3 * raw2 - 2 * square)
    fourth = raw4 - 4 * mean * raw3 + square * (6 * raw2 - 3 * square)
    with np.errstate(all="ignore"):
        kurtosis, skew = fourth / variance**2, third / (variance * np.sqrt(variance * count))
    return Estimate(
        value=unwrapped(mean),
        stderr=unwrapped(np.sqrt(variance / (count - 1))),
        samples=count,
        reliable=unwrapped((variance == 0) | is_reliable(kurtosis, count)),
        skew=unwrapped(np.clip(np.nan_to_num(skew), -1, 1)),
    )


def is_reliable(kurtosis: Any, count: int) -> Any:
    """Whether a variance from ``count`` values can be trusted: count / kurtosis of them, in effect, make it up."""
    return kurtosis <= max(HEAVY_KURTOSIS, count / LEAST_EFFECTIVE_SAMPLES)


def mean_of(values: Any) -> Estimate:
    """The mean of a few independent host values, such as repeats, along the **first** axis.

    ``compare`` allows for their small number by Student's t. One value has no standard error, and is refused.
    """
    array = np.asarray(values, dtype=np.float64)
    if len(array) < 2:
        raise InputError(f"a standard error needs at least 2 repeats, but there is {len(array)}.")
    if not np.isfinite(array).all():
        raise AccuracyError("a repeat of the simulation gave a value that is not finite.")
    centre = np.median(array, axis=0)
    unit = np.abs(array - centre).max(axis=0)
    unit = np.where(unit > 0, unit, 1)
    scaled = from_power_sums([(((array - centre) / unit) ** k).sum(axis=0) for k in (1, 2, 3, 4)], len(array))
    # The skewness of a few values is mostly noise, which Student's t already allows for.
    skew = scaled.skew if len(array) >= 100 else 0.0
    return replace(scaled.affine(unit, centre), samples=len(array), skew=skew)


def stack(estimates: Sequence[Estimate]) -> Estimate:
    """Estimates of one shape as one array estimate, to be compared together."""
    parts = [estimate._arrays() for estimate in estimates]
    return Estimate(**{name: np.stack([part[name] for part in parts]) for name in parts[0]})


def unwrapped(array: Any) -> Any:
    """A Python scalar for an array of no dimensions, and otherwise an array of its own."""
    return np.array(array) if np.ndim(array) else np.asarray(array).item()
