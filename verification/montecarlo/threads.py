"""How many threads the engine may use, and a single-threaded BLAS beneath them."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from theorycalc.core import checks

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
    return min(core_count(), _BLAS.outer_limit(), _MOST_BY_DEFAULT)


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Run the engine on this many threads inside the block. Results do not depend on the number."""
    token = _chosen.set(checks.integer("threads", count, at_least=1, at_most=MAX_THREADS))
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread, since a threaded product rounds differently for each number of threads.

    The engine's maps and a back end's linear algebra do this themselves. Put any other product inside it.
    """
    _BLAS.hold()
    try:
        yield
    finally:
        _BLAS.release()


def core_count() -> int:
    """The cores that this process may use, given its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores, math.ceil(int(quota) / int(period))))
    except (OSError, ValueError):
        return cores


class _BlasLimit:
    """The limit belongs to the process, so the first holder sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._outer = 1
        self._limits: dict[Any, Any] = {}

    def outer_limit(self) -> int:
        with self._lock:
            if not self._holders:
                self._outer = min((lib.num_threads or 1 for lib in _libraries().lib_controllers), default=MAX_THREADS)
            return self._outer

    def hold(self) -> None:
        with self._lock:
            self.outer_limit()
            libraries = _libraries()
            if libraries not in self._limits:
                self._limits[libraries] = libraries.limit(limits=1)
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            while self._limits and not self._holders:
                self._limits.popitem()[1].restore_original_limits()


def _libraries() -> Any:
    return _scan("scipy.linalg._fblas" in sys.modules)


@cache
def _scan(with_scipy: bool) -> Any:
    """The loaded BLAS libraries. A scan takes milliseconds, so it is repeated only once SciPy has brought its own."""
    import numpy  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_BLAS = _BlasLimit()
