"""How many threads the engine may use, and a single-threaded BLAS beneath them."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from theorycalc.core import checks
from verification.montecarlo import cgroups
from verification.montecarlo.blas import allowed_threads, serial_blas as serial_blas

VARIABLE = "THEORYCALC_THREADS"
MAX_THREADS = 1024
# Past this many, threads mostly wait for the interpreter's lock, and each still holds a block in memory.
_MOST_BY_DEFAULT = 16

_chosen: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The threads to use: as ``use_threads`` says, or else ``THEORYCALC_THREADS``, or else one a core.

    The default honours a limit on BLAS, which is how batch systems, joblib and Dask say that cores are shared.
    """
    if (chosen := _chosen.get()) is not None:
        return chosen
    if text := os.environ.get(VARIABLE, "").strip():
        return checks.integer(VARIABLE, text, at_least=1, at_most=MAX_THREADS)
    return min(core_count(), allowed_threads(), _MOST_BY_DEFAULT)


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Run the engine on this many threads inside the block. Results do not depend on the number."""
    token = _chosen.set(checks.integer("threads", count, at_least=1, at_most=MAX_THREADS))
    try:
        yield
    finally:
        _chosen.reset(token)


def core_count() -> int:
    """The cores that this process may use, given its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, cgroups.core_quota())))
