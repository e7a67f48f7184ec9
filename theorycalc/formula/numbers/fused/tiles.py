"""Replay a tape on the processor: in place, on tiles that stay in the cache, with a few buffers for all its steps."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from theorycalc.formula.numbers.fused.tape import Step, Tape, branches

# Three or four buffers of this size stay in a core's second- or third-level cache. Smaller ones would leave threads
# waiting for the interpreter's lock, which each step takes once.
TILE_BYTES = 1 << 19
# NumPy takes three times as long over these with a constant as with an array that is filled with it.
_SLOW_WITH_CONSTANTS = (np.maximum, np.minimum)
_MOST_ITERATED = 64  # arrays, in NumPy before 2.3
_LINE_BYTES = 64
_ALIGNED_FROM = 1 << 16  # bytes; a smaller array does not repay the asking for its address


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """``np.empty``, from the start of a cache line. A sum or a product takes a third longer on arrays that are not."""
    size = math.prod(shape) * dtype.itemsize
    if size < _ALIGNED_FROM:
        return np.empty(shape, dtype)
    raw = np.empty(size + _LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % _LINE_BYTES)


class Tiled:
    """A tape for arguments of given ``extents``: for each, the set of the result's axes along which it varies.

    Steps that vary along fewer axes than the result come first, at their own smaller shapes. With ``overwrite``, the
    result replaces the first argument, which must be contiguous and of its shape. The first choice of a ``where`` is
    computed only on tiles in which its condition holds somewhere, so a form for rare cases costs next to nothing.
    """

    def __init__(self, tape: Tape, extents: Sequence[frozenset[int]], *, overwrite: bool) -> None:
        axes, whole = dict(zip(tape.arguments, extents, strict=True)), frozenset[int]().union(*extents)
        *earlier, result = tape.steps
        for step in earlier:
            axes[step] = frozenset[int]().union(*(axes[source] for source in step.sources))
        self._arguments, self._dtype = tape.arguments, result.dtype
        self._small = [step for step in earlier if axes[step] != whole]
        steps = [*(step for step in earlier if axes[step] == whole), result]
        owners, places = branches(steps), {step: k for k, step in enumerate(steps)}
        self._steps = steps = sorted(steps, key=lambda step: places[owners.get(step) or step])
        self._overwrite = overwrite and tape.arguments[0].dtype == result.dtype
        made = set(steps)
        given = dict.fromkeys(source for step in steps for source in step.sources if source not in made)
        replaced = tape.arguments[0] if self._overwrite else None
        self._streamed = [step for step in given if axes[step] and step is not replaced]
        self._single = [step for step in given if not axes[step]]
        self._tile = TILE_BYTES // max(step.dtype.itemsize for step in steps)
        self._allocate(steps, replaced, owners)

    def _allocate(self, steps: list[Step], replaced: Step | None, owners: Mapping[Step, Step]) -> None:
        """Give each value a slot: 0 for the result's tile, then the given values, then constants and buffers.

        A step writes over a value that nothing later reads.
        """
        slots = {step: k for k, step in enumerate([*self._streamed, *self._single], 1)}
        self._first_own = len(slots) + 1
        self._own: list[Any] = []  # a constant, a tile that is filled with one, or the type of a buffer
        last_reader = {source: step for step in steps for source in step.sources}
        free: dict[np.dtype[Any], list[int]] = {step.dtype: [] for step in steps}
        writable = set(steps)
        if replaced in last_reader:
            slots[replaced] = 0
            writable.add(replaced)
        else:
            free[self._dtype].append(0)

        def new_slot(content: Any) -> int:
            self._own.append(content)
            return self._first_own + len(self._own) - 1

        def constant(value: Any, step: Step) -> int:
            slow = step.operation in _SLOW_WITH_CONSTANTS
            return new_slot(_filled(value.tobytes(), value.dtype, self._tile) if slow else np.asarray(value))

        self._code: list[_Instruction] = []
        branch: list[_Instruction] = []
        for step in steps:
            reads = [slots[item] if isinstance(item, Step) else constant(item, step) for item in step.operands]
            # NumPy's sign takes eight times as long if it writes over its operand.
            spare = free[step.dtype]
            apart = step.operation is np.sign and step is not steps[-1]
            if apart:
                slots[step] = spare.pop() if spare else new_slot(step.dtype)
            for source in dict.fromkeys(step.sources):
                if source in writable and last_reader[source] is step:
                    free[source.dtype].append(slots[source])
            if not apart:
                slots[step] = 0 if step is steps[-1] else spare.pop() if spare else new_slot(step.dtype)
            if step in owners:
                branch.append(_Instruction(step.operation, reads, slots[step], []))
            else:
                self._code.append(_Instruction(step.operation, reads, slots[step], branch))
                branch = []

    def __call__(self, arrays: Sequence[Any], shape: tuple[int, ...]) -> Any:
        values = dict(zip(self._arguments, arrays, strict=True))
        for step in self._small:
            values[step] = np.empty(np.broadcast_shapes(*(values[item].shape for item in step.sources)), step.dtype)
            step.run(values, out=values[step])
        result = arrays[0] if self._overwrite else aligned_empty(shape, self._dtype)
        # A lone ufunc has nothing to keep in the cache.
        first, *later = self._steps
        if not later and isinstance(first.operation, np.ufunc) and not any(item.ndim for item in self._own):
            first.run(values, out=result)
            return result
        # Equal tiles leave no short one at the end, and whole lines keep each one aligned.
        length = -(-result.size // -(-result.size // self._tile))
        length = min(length + -length % _LINE_BYTES, self._tile, result.size)
        singles = [values[step].reshape(()) for step in self._single]
        own = [
            aligned_empty((length,), item) if isinstance(item, np.dtype) else _cut(item, length) for item in self._own
        ]
        for tiles in _tiles([result, *(values[step] for step in self._streamed)], length):
            if len(tiles[0]) == length:
                slots = [*tiles, *singles, *own]
            else:
                slots = [*tiles, *singles, *(_cut(item, len(tiles[0])) for item in own)]
            _run(self._code, slots)
        return result


class _Instruction(NamedTuple):
    """An operation on slots. A ``where`` has the ``branch`` that makes its first choice."""

    operation: Callable[..., Any]
    reads: list[int]
    target: int
    branch: list["_Instruction"]


def _run(code: list[_Instruction], slots: list[Any]) -> None:
    for operation, reads, target, branch in code:
        if branch:
            if not slots[reads[0]].any():
                np.copyto(slots[target], slots[reads[2]])
                continue
            _run(branch, slots)
        operation(*[slots[k] for k in reads], out=slots[target])


@lru_cache(maxsize=16)
def _filled(value: bytes, dtype: np.dtype[Any], length: int) -> Any:
    """A read-only tile of one number. Its bytes are the key, since 0.0 and −0.0 are equal."""
    return np.frombuffer(value * length, dtype)


def _cut(item: Any, length: int) -> Any:
    return item[:length] if item.ndim else item


def _tiles(arrays: list[Any], length: int) -> Iterator[Any]:
    """Flat pieces of all the arrays together, broadcast to the shape of the first, which is written to."""
    size = arrays[0].size
    if len(arrays) > _MOST_ITERATED:
        arrays = [arrays[0], *(np.broadcast_to(array, arrays[0].shape).ravel() for array in arrays[1:])]
    if all(array.size == size and array.flags.c_contiguous for array in arrays):
        flat = [array.reshape(-1) for array in arrays]
        for start in range(0, size, length):
            yield [array[start : start + length] for array in flat]
        return
    modes: Any = [["readwrite"], *[["readonly"]] * (len(arrays) - 1)]
    with np.nditer(arrays, ["external_loop", "buffered"], modes, buffersize=length) as pieces:
        yield from pieces
