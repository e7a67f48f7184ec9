"""A mean by sampling: roughly for many cases at once, or with a standard error or an interval for one."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.core.progress import Progress
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import Expr
from theorycalc.language.floats.batch import Batch
from theorycalc.language.laws import means_of
from theorycalc.language.parts import Part
from verification.montecarlo.agreement import threshold
from verification.montecarlo.backends import Backend, get_backend
from verification.montecarlo.estimates import Estimate, estimate_mean
from verification.montecarlo.intervals import binomial_interval
from verification.simulations.expectations import narrowing
from verification.simulations.expectations.integrand import Integrand, is_indicator

MAX_WIDTH = 10**7  # numbers in one sample
DEFAULT_SAMPLES, _FEWEST = 1_000_000, 1000
_DEFAULT_WORK = 3e8  # as a reading counts it: a few seconds
_PILOT = 4
_TRIAL, _TRIAL_MARGIN = 4096, 0.9  # samples that tell the spread of the body, and the share of it that is counted on
_NUMBERS_AT_ONCE = 1 << 19  # of a rough reading, over its cases and samples
_LEAST_BLOCK = 64
_ENOUGH_BLOCKS, _LONGEST_BLOCK = 32, 4  # to share among threads; and in usual blocks, beyond which nothing is gained
_SHIFT_SAMPLES = 2000
_MOST_SHIFTS = 64  # entries of inner means whose errors are followed
_EXACT = 1e-9  # a relative error of an inner mean that no sample could notice


def rough_mean(batch: Batch, mean: Part, samples: int, seed: int) -> Noisy:
    """Each case's mean and its standard error. All cases get the same samples, so that they can be compared."""
    backend = get_backend("numpy", "float64")
    width = Integrand(batch.alone(np.arange(1)), mean, backend).width
    rows = min(samples, max(_NUMBERS_AT_ONCE // (width * batch.count), _LEAST_BLOCK))
    step = max(_NUMBERS_AT_ONCE // (width * rows), 1)
    found = []
    for start in range(0, batch.count, step):
        cases = batch.alone(np.arange(start, min(start + step, batch.count)))
        integrand = Integrand(cases, mean, backend)
        centre, first, second, blocks = None, 0.0, 0.0, range(-(-samples // rows))
        for block in blocks:
            values = integrand(backend.stream(seed, "rough", mean.name, block), rows)
            centre = values[:, :, :1].copy() if centre is None else centre
            values = np.subtract(values, centre, order="C")
            first, second = first + values.sum(axis=2), second + np.einsum("cns,cns->cn", values, values)
        count = rows * len(blocks)
        assert centre is not None
        error = np.sqrt(np.maximum(second / count - (first / count) ** 2, 0) / count)
        if is_indicator(mean.operands[0]):  # an event that was never drawn may still have a chance of about 1/count
            error = np.maximum(error, 1 / count)
        value = centre[:, :, 0] + first / count
        found.append((integrand.assembled(value), integrand.assembled(error, sizes=True)))
    return Noisy(*map(np.concatenate, zip(*found, strict=True)))


def work_of_sample(batch: Batch, mean: Part) -> float:
    """What one sample of one case costs, as a reading counts it."""
    backend = get_backend("numpy", "float64")
    integrand, reading = Integrand(batch.alone(np.arange(1)), mean, backend), batch.reading
    integrand(backend.stream(0, "cost"), 1)  # this pays for what is not random
    before = reading.entries
    integrand(backend.stream(0, "cost"), _PILOT)
    return (reading.entries - before) / _PILOT + integrand.width


@dataclass
class Sampling:
    """A rule for the means of a batch of one case. The error that it gives is a standard error.

    With ``tail`` the error is instead the half-width of an interval, which misses the mean with that chance, and is
    infinite where the samples cannot be trusted. ``estimates`` keeps what each mean came to. Without a number of
    ``samples``, each mean gets as many as take a few seconds, up to a million. With ``may_narrow``, a mean is
    sampled in float32 if that is shown to be harmless.
    """

    samples: int | None
    seed: int
    backend: Backend
    key: str = "mean"
    tail: float | None = None
    progress: Progress | None = None
    may_narrow: bool = False
    estimates: dict[Part, Estimate] = field(default_factory=dict)

    def __call__(self, batch: Batch, mean: Part) -> Noisy:
        if batch.count > 1:  # under a sum or an integral
            found = [self(batch.alone(np.array([k])), mean) for k in range(batch.count)]
            return Noisy(np.concatenate([f.value for f in found]), np.concatenate([f.error for f in found]))
        integrand = Integrand(batch, mean, self.backend)
        if integrand.width > MAX_WIDTH:
            raise AccuracyError(f"one sample holds {integrand.width:,} numbers, and the limit is {MAX_WIDTH:,}.")
        samples = self.samples or int(np.clip(_DEFAULT_WORK / work_of_sample(batch, mean), _FEWEST, DEFAULT_SAMPLES))
        numbers = self._in_float32(batch, mean, integrand, samples) or self._averaged(integrand, mean, samples)
        drift = integrand.rounding(self.backend.stream(self.seed, self.key, mean.name, "rounding"))
        numbers = replace(numbers, rounding=numbers.rounding + drift)
        value, error = self._with_error(numbers, is_indicator(mean.operands[0]) and not integrand.in_span_of_vectors)
        error = error + self._inner_error(integrand, mean)
        result = Noisy(integrand.assembled(value[None]), integrand.assembled(error[None], sizes=True))
        self.estimates[mean] = Estimate(
            value=result.value[0],
            stderr=result.error[0],
            samples=samples,
            reliable=bool(np.all(numbers.reliable)),
            skew=float(np.abs(numbers.skew).max()),
            rounding=integrand.assembled(numbers.rounding[None], sizes=True)[0],
        )
        return result

    def _averaged(self, integrand: Integrand, mean: Part, samples: int) -> Estimate:
        return estimate_mean(
            lambda stream, count: integrand(stream, count)[0],
            samples,
            backend=integrand.backend,
            seed=self.seed,
            key=(self.key, mean.name),
            rows=self._block_rows(integrand.width, samples),
            progress=self.progress,
        )

    def _in_float32(self, batch: Batch, mean: Part, wide: Integrand, samples: int) -> Estimate | None:
        """That estimate, if its bias is within bounds: by a trial's spread, and by its own."""
        if not self.may_narrow or samples < narrowing.LEAST_SAMPLES:
            return None
        hoped = 0.0
        for bias in narrowing.float32_biases(batch, mean):
            hoped = hoped or _TRIAL_MARGIN * self._spread(wide, mean) / math.sqrt(samples)
            if bias < narrowing.LARGEST_BIAS * hoped:
                found = self._averaged(Integrand(batch, mean, self.backend.in_float32()), mean, samples)
                return found if bias < narrowing.LARGEST_BIAS * found.stderr.item() else None
        return None

    def _spread(self, integrand: Integrand, mean: Part) -> float:
        trial = integrand(self.backend.stream(self.seed, self.key, mean.name, "spread"), _TRIAL)
        return float(self.backend.to_host(trial).std())

    def _block_rows(self, width: int, samples: int) -> int:
        """Formulas work in tiles anyway, so on the processor a long run takes longer blocks, and pays for fewer."""
        rows = self.backend.block_rows(width)
        longer = min(samples // (_ENOUGH_BLOCKS * rows), _LONGEST_BLOCK) if self.backend.xp is np and width == 1 else 1
        return rows * max(longer, 1)

    def _with_error(self, numbers: Estimate, is_event: bool) -> tuple[Array, Array]:
        if self.tail is None:
            return numbers.value, numbers.stderr
        if is_event:
            confidence = 1 - self.tail / len(numbers.value)
            hits = np.rint(numbers.value * numbers.samples).astype(int).tolist()
            low, high = np.array([binomial_interval(k, numbers.samples, confidence=confidence) for k in hits]).T
            return (low + high) / 2, (high - low) / 2 + numbers.rounding
        counts = np.full(len(numbers.value), numbers.samples)
        reach = threshold(len(counts), counts, numbers.skew, self.tail) * numbers.stderr + numbers.rounding
        # Samples that are all alike cannot tell a constant from an event too rare to have been drawn.
        return numbers.value, np.where(numbers.reliable & (numbers.stderr > 0), reach, np.inf)

    def _inner_error(self, integrand: Integrand, mean: Part) -> Array | float:
        """How far the errors of the means inside the body can move the result. Each is shifted on the same samples."""
        fixed, backend = integrand.fixed, self.backend
        shifts: list[tuple[Expr, tuple[int, ...], float]] = []
        for formula in (formula for formula in list(fixed.known) if means_of(formula)):
            inner = fixed.batch(formula)
            uncertain = np.argwhere(~(inner.error <= _EXACT * np.abs(inner.value).max()))
            shifts += [(formula, (0, 0, i, j), float(inner.error[0, i, j])) for _, i, j in uncertain.tolist()]
        if not shifts:
            return 0.0
        if len(shifts) > _MOST_SHIFTS or not all(math.isfinite(size) for *_, size in shifts):
            return math.inf
        count = min(_SHIFT_SAMPLES, max(backend.block_rows(integrand.width), _LEAST_BLOCK))

        def sampled() -> Any:
            return backend.to_host(integrand(backend.stream(self.seed, self.key, mean.name, "shift"), count)[0])

        base, total = sampled(), 0.0
        for formula, place, size in shifts:
            kept, moves = fixed.known[formula], []
            for step in (size, -size):
                fixed.known[formula] = kept.copy()
                fixed.known[formula][place] += step
                change = sampled() - base
                moves.append(np.abs(change.mean(axis=1)) + 3 * change.std(axis=1) / math.sqrt(count))
            fixed.known[formula], total = kept, total + np.nan_to_num(np.maximum(*moves), nan=np.inf)
        return total
