"""The working precision of ball arithmetic, and the one ladder by which it is raised.

python-flint keeps its precision and its series length in the process, not in the thread. So both are set only here,
under one lock, and restored on the way out. Ball arithmetic holds the interpreter anyway, so the lock costs no speed.
"""

from collections.abc import Callable, Iterable
from threading import RLock
from typing import TypeVar

T = TypeVar("T")

_LOCK = RLock()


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
        try:
            ctx.prec = self._bits
            if self._terms is not None:
                ctx.cap = self._terms
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        from flint import ctx

        ctx.prec, ctx.cap = self._saved
        _LOCK.release()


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
