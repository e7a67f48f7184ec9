"""BLAS on one thread while a simulation runs, and as it was afterwards.

Some libraries have one limit for the process, as OpenBLAS usually does. Others have one for each thread: MKL, OpenBLAS
on OpenMP, and Accelerate. Which it is also depends on the version of threadpoolctl, so it is found by trying.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

_ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
_ACCELERATE_THREADED, _ACCELERATE_SERIAL = 0, 1
_UNLIMITED = sys.maxsize


class BlasLibrary(NamedTuple):
    """A loaded library, with the functions that read and set its number of threads."""

    path: str
    threads: Callable[[], int | None]
    set_threads: Callable[[int], object]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread, since a threaded product rounds differently for each number of threads.

    The engine's maps and a back end's linear algebra do this themselves. Put any other product inside it, in the
    thread that computes it.
    """
    try:
        _LIMITS.hold()
        yield
    finally:
        _LIMITS.release()


def allowed_threads() -> int:
    """The fewest threads that a BLAS library may use, apart from ``serial_blas``."""
    return _LIMITS.allowed()


# By a library's path: the library, and its threads before it was limited.
_Saved = dict[str, tuple[BlasLibrary, int]]


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.depth = 0
        self.saved: _Saved = {}


class _Limits:
    """A thread's own limits are lifted when its outermost block ends, and the process's when the last thread's does."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders: set[int] = set()
        self._saved: _Saved = {}
        self._own = _ThreadState()
        self._is_shared: dict[str, bool] = {}

    def allowed(self) -> int:
        libraries = _libraries()
        with self._lock:
            before = {path: count for path, (_, count) in (self._saved | self._own.saved).items()}
            return min((before.get(each.path) or each.threads() or 1 for each in libraries), default=_UNLIMITED)

    def hold(self) -> None:
        self._own.depth += 1
        libraries = _libraries()
        with self._lock:
            self._holders.add(threading.get_ident())
            for library in libraries:
                if (count := library.threads() or 1) > 1:
                    if library.path not in self._is_shared:
                        self._is_shared[library.path] = _limit_reaches_other_threads(library)
                    saved = self._saved if self._is_shared[library.path] else self._own.saved
                    saved.setdefault(library.path, (library, count))
                    library.set_threads(1)

    def release(self) -> None:
        self._own.depth -= 1
        if self._own.depth == 0:
            with self._lock:
                _restore(self._own.saved)
                self._holders.discard(threading.get_ident())
                if not self._holders:
                    _restore(self._saved)

    def after_fork(self) -> None:
        """Only the thread that forked lives on in the child."""
        self._lock = threading.RLock()
        self._holders &= {threading.get_ident()}
        if not self._holders:
            _restore(self._saved)


def _restore(saved: _Saved) -> None:
    while saved:
        library, count = saved.popitem()[1]
        library.set_threads(count)


def _limit_reaches_other_threads(library: BlasLibrary) -> bool:
    other = threading.Thread(target=library.set_threads, args=(1,))
    other.start()
    other.join()
    return library.threads() == 1


def _libraries() -> list[BlasLibrary]:
    return _scan("scipy.linalg._fblas" in sys.modules)


@cache
def _scan(with_scipy: bool) -> list[BlasLibrary]:
    """The loaded BLAS libraries. A scan takes milliseconds, so it is repeated only once SciPy has brought its own."""
    import numpy  # noqa: F401
    from threadpoolctl import ThreadpoolController

    # threadpoolctl 3.8 gives OpenBLAS to the first thread that sets it, and ignores the rest. Here one thread may set
    # the limit and another lift it, so the setter beneath that rule is used where there is one.
    return _accelerate() + [
        BlasLibrary(each.filepath, each.get_num_threads, getattr(each, "_real_set_num_threads", each.set_num_threads))
        for each in ThreadpoolController().select(user_api="blas").lib_controllers
    ]


def _accelerate() -> list[BlasLibrary]:
    """Apple's BLAS, which threadpoolctl does not know. Since macOS 15 a thread can choose between one and many."""
    if sys.platform == "darwin":
        with suppress(OSError, AttributeError):
            framework = ctypes.CDLL(_ACCELERATE)
            read, write = framework.BLASGetThreading, framework.BLASSetThreading
            return [
                BlasLibrary(
                    _ACCELERATE,
                    lambda: 1 if read() == _ACCELERATE_SERIAL else _UNLIMITED,
                    lambda count: write(_ACCELERATE_SERIAL if count == 1 else _ACCELERATE_THREADED),
                )
            ]
    return []


_LIMITS = _Limits()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LIMITS.after_fork)
