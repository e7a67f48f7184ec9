"""A guard that refuses work too large for memory before any of it is done."""

import math
import os
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from theorycalc.core.errors import AccuracyError


def require_memory(size: float, what: str, cure: str, *, available: float | None = None) -> None:
    """Raise an AccuracyError unless ``size`` bytes are free, as in "<what> needs 80 GB of memory ... <cure>."."""
    available = free_memory() if available is None else available
    if size > available:
        raise AccuracyError(f"{what} needs {_gigabytes(size)} of memory, but {_gigabytes(available)} is free. {cure}.")


def free_memory() -> float:
    """The bytes of main memory that this process could still take; infinite where the system does not say."""
    limits = [math.inf]
    with suppress(AttributeError, OSError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError, KeyError):
        limits.append(1024 * _entries("/proc/meminfo")["MemAvailable:"])
    with suppress(OSError, ValueError, KeyError):
        limits.append(
            int(Path("/sys/fs/cgroup/memory.max").read_text()) - _entries("/sys/fs/cgroup/memory.stat")["anon"]
        )
    return min(limits)


def _entries(path: str) -> dict[str, int]:
    return {words[0]: int(words[1]) for words in map(str.split, Path(path).read_text().splitlines())}


def _gigabytes(size: float) -> str:
    amount = Decimal(size) / 10**9
    return f"{amount:,.0f} GB" if 100 <= amount < 10**9 else f"{amount:.2g} GB"
