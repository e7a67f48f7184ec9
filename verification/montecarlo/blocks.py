"""Work in blocks, on threads, in bounded memory, with a result that does not depend on the number of threads."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError
from theorycalc.core.memory import keep_freed_memory
from theorycalc.core.precision import holds_lock
from theorycalc.core.progress import Progress
from verification.montecarlo.backends import Backend
from verification.montecarlo.memory import POOL_SLACK, out_of_memory_explained
from verification.montecarlo.streams import Key, Stream, check_seed
from verification.montecarlo.threads import serial_blas, use_threads

Item = TypeVar("Item")
Value = TypeVar("Value")
Draw = Callable[[Stream, int], Any]
"""Called with a block's own stream and its number of samples."""

MAX_SAMPLES = 10**12
# A trial is long enough that the pool's rounding to 512 bytes does not show in it.
_TRIAL_SAMPLES, _TRIAL_SHARE = 255, 512


def check_samples(samples: object, *, at_least: int = 2, name: str = "samples") -> int:
    """A number of samples, as a whole number within the limit."""
    count = checks.integer(name, samples, at_least=at_least)
    if count > MAX_SAMPLES:
        raise AccuracyError(f"{name} is past the limit of {MAX_SAMPLES:.0e}, which already takes hours. Ask for fewer.")
    return count


def for_each(
    work: Callable[[Item], Value],
    items: Sequence[Item],
    consume: Callable[[Value], object],
    *,
    backend: Backend,
    progress: Progress | None = None,
    threads: int | None = None,
) -> None:
    """Run ``work`` on each item, on threads, and pass the results in order to ``consume``, on the caller's thread.

    At most two results a thread wait at any time; ``threads`` lowers the number of threads, for large items. Inside
    ``work``, BLAS and the engine use one thread, and NumPy does not warn of overflow: check the results instead.
    An error or Ctrl-C ends the run once the items in work are finished.
    """
    checks.callback("progress", progress)
    total = len(items)
    # Under the lock, as in a claim's function when it is judged, a thread that needed it would wait for ever.
    count = 1 if holds_lock() else min(backend.threads, total, threads or total)

    def run(item: Item) -> Value:
        with np.errstate(all="ignore"), out_of_memory_explained():
            return work(item)

    def run_alone(item: Item) -> Value:
        with use_threads(1), serial_blas():
            return run(item)

    def deliver(index: int, value: Value) -> None:
        consume(value)
        if progress is not None:
            progress(index + 1, total)

    keep_freed_memory()
    with serial_blas():
        if count <= 1:
            for index, item in enumerate(items):
                deliver(index, run(item))
            return
        pool = ThreadPoolExecutor(count, thread_name_prefix="theorycalc")
        try:
            waiting: deque[Future[Value]] = deque()
            for index in range(total):
                while len(waiting) < min(2 * count, total - index):
                    waiting.append(pool.submit(run_alone, items[index + len(waiting)]))
                deliver(index, waiting.popleft().result())
        finally:
            pool.shutdown(cancel_futures=True)


def map_ordered(
    work: Callable[[Item], Value],
    items: Sequence[Item],
    *,
    backend: Backend,
    progress: Progress | None = None,
    threads: int | None = None,
) -> list[Value]:
    """The results of ``work`` on each item, such as the repeats of an experiment. See ``for_each``."""
    results: list[Value] = []
    for_each(work, items, results.append, backend=backend, progress=progress, threads=threads)
    return results


def for_each_block(
    draw: Callable[[Stream, int], Value],
    samples: int,
    consume: Callable[[Value], object],
    *,
    backend: Backend,
    seed: int,
    key: Sequence[Key] = (),
    rows: int | None = None,
    progress: Progress | None = None,
) -> None:
    """``for_each`` over blocks of ``rows`` samples, the last one shorter. Progress is counted in samples.

    Block k draws from the stream (seed, *key, k), so a second pass with the same key and rows meets the same data.
    """
    checks.callback("progress", progress)
    seed, size = check_seed(seed), rows or backend.block_rows()
    key = (key,) if isinstance(key, str) else key

    def block(start: int) -> Value:
        return draw(backend.stream(seed, *key, start // size), min(size, samples - start))

    def report(done: int, _: int) -> None:
        if progress is not None:
            progress(min(done * size, samples), samples)

    for_each(block, range(0, samples, size), consume, backend=backend, progress=report)


def sum_blocks(
    draw: Callable[[Stream, int], Sequence[Any]],
    samples: int,
    *,
    backend: Backend,
    seed: int,
    key: Sequence[Key] = (),
    rows: int | None = None,
    progress: Progress | None = None,
    checked: bool = True,
) -> list[Any]:
    """Add up the tuples of arrays that ``draw`` returns for each block: in order, in float64, on the device.

    A block adds nothing where it has None. A sum that is not finite raises an AccuracyError, unless the caller
    saves that wait for a GPU by turning ``checked`` off. See ``for_each_block``.
    """
    totals: list[Any] = []

    def add(parts: Sequence[Any]) -> None:
        if not totals:
            totals.extend([None] * len(parts))
        with np.errstate(all="ignore"):
            for k, (total, part) in enumerate(zip(totals, parts, strict=True)):
                if part is not None and total is None:
                    totals[k] = backend.xp.asarray(part).astype(np.float64)
                elif part is not None:
                    total += part

    for_each_block(draw, samples, add, backend=backend, seed=seed, key=key, rows=rows, progress=progress)
    if checked:
        require_finite(backend, *(total for total in totals if total is not None))
    return totals


def try_block(draw: Draw, stream: Stream, rows: int, backend: Backend, besides: Callable[[Any], float]) -> Any:
    """The array that ``draw`` gives for a few samples. The run is refused if a block of ``rows`` would not fit a GPU.

    Whatever ``draw`` does, the memory that it takes here is scaled up to the block. ``besides`` gives the bytes that
    the caller will add, from that array.
    """
    count = min(rows, max(_TRIAL_SAMPLES, rows // _TRIAL_SHARE))
    with np.errstate(all="ignore"), out_of_memory_explained():
        values, taken = backend.measured(lambda: draw(stream, count))
    if backend.xp is not np:
        size = POOL_SLACK * taken * rows / count + besides(values)
        backend.require_memory(size, f"a block of {rows:,} samples", "Free some of it, or use the backend numpy")
    return values


def guard_blocks(draw: Draw, rows: int, backend: Backend, besides: float = 0) -> None:
    """``try_block`` for its refusal alone."""
    if backend.xp is not np:
        try_block(draw, backend.stream(0, "trial"), rows, backend, lambda _: besides)


def require_finite(backend: Backend, *arrays: Any) -> None:
    """Raise an AccuracyError if a simulation's arrays hold an infinity or a NaN."""
    if not backend.are_finite(*arrays):
        raise not_finite(backend)


def not_finite(backend: Backend) -> AccuracyError:
    cure = "Try the dtype float64, or rescale" if backend.dtype == np.float32 else "Rescale"
    return AccuracyError(
        f"the simulation met values that are undefined or too large for {backend.dtype}. {cure} the functions."
    )
