"""One block's share of ĝ, as sums over its batches of samples.

The variance of single samples would cost a third matrix product, while that of the batches' sums is nearly free.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from verification.montecarlo import memory
from verification.montecarlo.backends import Backend
from verification.montecarlo.blocks import require_finite
from verification.montecarlo.estimates import LEAST_SAMPLES, Estimate, from_power_sums
from verification.montecarlo.reductions import POWERS, power_sums_memory, power_sums_of_rows
from verification.montecarlo.streams import Stream
from verification.montecarlo.threads import serial_blas

LEAST_BATCHES = 256
_LONGEST_BATCH = 1024
_LEAST_PILOT = 64
_LEAST_GROUP = 16
# Bytes of main memory for each entry of ĝ: for the result and its diagnostics, and for each thread's blocks.
_RESULT_BYTES, _THREAD_BYTES = 160, 120


@dataclass(frozen=True)
class Tiling:
    """How the work is cut. A ``block`` of samples is made of batches of ``batch``, and the neurons of groups of
    ``group``. One tile of σ′ covers a group and ``together`` batches.
    """

    device: Backend
    width: int
    dim: int
    samples: int
    block: int
    batch: int
    group: int
    together: int

    @classmethod
    def of(cls, width: int, dim: int, samples: int, slope: Activation, device: Backend) -> Self:
        block = _power_of_two(8 * device.block_rows(max(dim, 32), at_least=8))
        batches = min(max(2**20 // (width * dim), LEAST_BATCHES), 2**14)
        batch = _power_of_two(min(samples // batches, _LONGEST_BATCH, block))
        in_block = min(block, samples) // batch
        # On the processor a tile, and then a group's batch sums, stay in the cache. BLAS copies x anew for each group.
        room = (8 if device.name == "numpy" else 4) * device.block_rows()
        group = _equal_part(width, max(_LEAST_GROUP, room // (in_block * dim)))
        tile = room // 2 if device.name == "numpy" else 2 * room // (1 + math.ceil(device.extra_arrays(slope)))
        return cls(device, width, dim, samples, block, batch, group, _equal_part(in_block, tile // (batch * group)))

    def require_memory(self, indices: int, slope: Activation, target: Activation, what: str) -> None:
        device, cure, entries = self.device, "Pass fewer neurons at a time", self.width * self.dim
        memory.require_memory(entries * (_RESULT_BYTES + _THREAD_BYTES * device.threads), what, cure)
        if device.name == "numpy":
            return
        rows, item = min(self.block, self.samples), device.dtype.itemsize
        batches = rows // self.batch
        data = rows * ((1 + device.normal_copies) * self.dim + indices * (2 + device.extra_arrays(target)) + 1)
        tile = max(self.together * self.batch, _LEAST_PILOT) * self.group * (1 + device.extra_arrays(slope))
        sums = item * batches * self.group * self.dim + power_sums_memory(self.group * self.dim, batches)
        work, totals = item * (data + tile) + sums, 8 * entries * (POWERS + 1)
        # The totals begin after the first block, in memory that it has freed.
        passing = work + totals if self.samples > self.block else max(work, totals)
        device.require_memory(memory.POOL_SLACK * (passing + entries * (4 * item + 8 * POWERS)), what, cure)


@dataclass(frozen=True)
class _Neurons:
    """Some neurons, in columns. Powers of (batch sum − ``centre``)·``inverse`` neither cancel nor overflow."""

    neurons: Any
    centre: Any
    inverse: Any


class GradientSums:
    """Called on a block, it gives two arrays for each group of neurons, with the axes coordinate and neuron.

    They are the sums of four powers of its whole batches' standardised sums, and the sum over the samples left over.
    """

    def __init__(
        self, plan: Tiling, neurons: Array, indices: Array, slope: Activation, target: Activation, pilot: Stream
    ) -> None:
        self._plan, self._device, self._xp = plan, plan.device, plan.device.xp
        self._indices = self._device.asarray(indices)
        self._slope, self._target = slope.on(self._xp), target.on(self._xp)
        parts = np.split(neurons, range(plan.group, plan.width, plan.group))
        with serial_blas(), np.errstate(all="ignore"):
            data = self._data(pilot, max(plan.batch, _LEAST_PILOT))
            self._groups = [self._calibrated(self._device.asarray(part.T.copy()), *data) for part in parts]
        require_finite(self._device, *(group.centre for group in self._groups))

    def _calibrated(self, neurons: Any, x: Any, labels: Any) -> _Neurons:
        xp = self._xp
        sums = self._sums(x, self._weighted(x, labels, len(x)), neurons)[0]
        largest = xp.abs(sums).max(axis=0)
        inverse = xp.where(largest > float(np.finfo(sums.dtype).tiny), 1 / largest, xp.ones_like(largest))
        return _Neurons(neurons, sums * (self._plan.batch / len(x)), inverse * xp.ones_like(sums))

    def __call__(self, stream: Stream, count: int) -> list[Any]:
        x, labels = self._data(stream, count)
        rest = count % self._plan.batch
        whole, found = count - rest, list[Any]()
        batches = self._weighted(x[:whole], labels[:whole], self._plan.batch) if whole else None
        left = self._weighted(x[whole:], labels[whole:], rest) if rest else None
        for group in self._groups:
            found.append(None if batches is None else self._powers(x[:whole], batches, group))
            found.append(None if left is None else self._sums(x[whole:], left, group.neurons)[0])
        return found

    def estimate(self, totals: Sequence[Any], shape: tuple[int, ...]) -> Estimate:
        """The estimate, from the sums of what the blocks gave."""
        plan, powers = self._plan, self._joined(totals[::2])
        centre = self._joined([group.centre for group in self._groups])
        inverse = self._joined([group.inverse for group in self._groups])
        batches, rest = divmod(plan.samples, plan.batch)
        spread = from_power_sums(powers, batches)
        value = (powers[0] / inverse + batches * centre + (self._joined(totals[1::2]) if rest else 0)) / plan.samples
        stderr = spread.stderr / inverse * math.sqrt(batches / (plan.batch * plan.samples))
        size = np.hypot(value, stderr * math.sqrt(plan.samples))
        return Estimate(
            value=value.reshape(shape),
            stderr=stderr.reshape(shape),
            samples=batches,
            reliable=spread.reliable.reshape(shape) & (plan.samples >= LEAST_SAMPLES),
            skew=spread.skew.reshape(shape),
            rounding=8 * float(np.finfo(self._device.dtype).eps) * size.reshape(shape),
        )

    def _joined(self, parts: Sequence[Any]) -> Array:
        """The groups' arrays as one on the host, with a neuron a row."""
        whole = np.concatenate([self._device.to_host(part) for part in parts], axis=-1)
        return np.ascontiguousarray(whole.swapaxes(-1, -2), dtype=np.float64)

    def _powers(self, x: Any, weighted: Any, group: _Neurons) -> Any:
        return power_sums_of_rows(self._xp, self._sums(x, weighted, group.neurons), group.centre, group.inverse)

    def _data(self, stream: Stream, count: int) -> tuple[Any, Any]:
        x = stream.normal((count, self._plan.dim))
        labels = self._target(x @ self._indices.T, overwrite=True)
        return x, labels[:, 0] if labels.shape[1] == 1 else labels.sum(axis=1)

    def _weighted(self, x: Any, labels: Any, batch: int) -> Any:
        """f*·x, with the axes batch, coordinate and sample.

        NumPy keeps the layout of x, which BLAS reads transposed. CuPy writes it as its batched product needs it.
        """
        return x.reshape(-1, batch, self._plan.dim).swapaxes(1, 2) * labels.reshape(-1, 1, batch)

    def _sums(self, x: Any, weighted: Any, neurons: Any) -> Any:
        """Σ σ′(⟨w,x⟩)·f*·x over each batch, with the axes batch, coordinate and neuron."""
        xp, together, (batches, dim, batch), width = self._xp, self._plan.together, weighted.shape, neurons.shape[1]
        sums = self._device.empty((batches, dim, width))
        tile = self._device.empty((min(together, batches) * batch, width))
        for start in range(0, batches, together):
            part, rows = slice(start, start + together), x[start * batch : (start + together) * batch]
            slopes = self._slope(xp.matmul(rows, neurons, out=tile[: len(rows)]), overwrite=True)
            xp.matmul(weighted[part], slopes.reshape(-1, batch, width), out=sums[part])
            del slopes
        return sums


def _power_of_two(limit: int) -> int:
    """The greatest power of two within the limit, or 1."""
    return 1 << max(limit.bit_length() - 1, 0)


def _equal_part(whole: int, limit: int) -> int:
    """The size of the fewest nearly equal parts that are within the limit, or 1."""
    return math.ceil(whole / math.ceil(whole / max(limit, 1)))
