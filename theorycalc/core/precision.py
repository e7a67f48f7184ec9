"""The settings that libraries keep for the whole process, the lock that guards them, and the ladder of precisions.

python-flint keeps its precision and its series length in the process, not in the thread, and so do mpmath and
Matplotlib their settings. They are set only here, under the lock, and restored on the way out. That work holds the
interpreter anyway, so the lock costs no speed, and there is only one, so no two threads can take locks in opposite
orders. Three rules go with it:

- An operation that rounds a ball belongs inside ``working_precision``, and work with SymPy inside ``symbolic_work``.
- A thread that holds the lock never waits for another thread; see ``holds_lock``.
- Importing a module never takes the lock, since the thread that holds it may be waiting for that import.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import RLock
from typing import TypeVar

T = TypeVar("T")

_LOCK = RLock()
# What restores the settings of each open block, the innermost last.
_RESTORERS: list[Callable[[], object]] = []
_MPMATH_DEFAULT_BITS = 53


class working_precision:
    """A block that has flint to itself, at so many ``bits``, and with power series of ``terms`` terms if that is given.

    Blocks nest. This is a class rather than a generator because hot loops enter it.
    """

    __slots__ = ("_bits", "_saved", "_terms")

    def __init__(self, bits: int, *, terms: int | None = None) -> None:
        self._bits, self._terms = bits, terms

    def __enter__(self) -> None:
        from flint import ctx

        _LOCK.acquire()
        self._saved = ctx.prec, ctx.cap
        _RESTORERS.append(self._restore)
        try:
            ctx.prec = self._bits
            if self._terms is not None:
                ctx.cap = self._terms
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            self._restore()
            _RESTORERS.pop()
        finally:
            _LOCK.release()

    def _restore(self) -> None:
        from flint import ctx

        ctx.prec, ctx.cap = self._saved


@contextmanager
def exclusively(*settings: AbstractContextManager[object]) -> Iterator[None]:
    """A block that holds the lock, inside the given blocks, each of which changes a setting of the process."""
    with _LOCK, ExitStack() as stack:
        _RESTORERS.append(stack.close)
        stack.callback(_RESTORERS.pop)
        for setting in settings:
            stack.enter_context(setting)
        yield


@contextmanager
def symbolic_work() -> Iterator[None]:
    """A block, or a decorator, for SymPy, which changes mpmath's precision even to compare or to print numbers."""
    import mpmath

    with exclusively(mpmath.workprec(_MPMATH_DEFAULT_BITS)):
        yield


def holds_lock() -> bool:
    """Whether this thread is inside one of these blocks, and so must not hand work to other threads."""
    return bool(_LOCK._is_owned())  # type: ignore[attr-defined]


def _after_fork() -> None:
    """Only the thread that forked lives on in the child, so the blocks of any other would never end."""
    global _LOCK
    if not holds_lock():
        _LOCK = RLock()
        for restore in _RESTORERS[::-1]:
            restore()
        _RESTORERS.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _is_answer(result: object) -> bool:
    return result is not None


def raise_precision(
    attempt: Callable[[int], T], ladder: Iterable[int], *, until: Callable[[T], bool] = _is_answer
) -> T:
    """The first result of ``attempt(bits)`` that is good enough, for the rising ``bits`` of the ladder; else the last.

    Both functions run at that precision. By default any result but None is good enough.
    """
    for bits in ladder:
        with working_precision(bits):
            result = attempt(bits)
            if until(result):
                break
    return result
