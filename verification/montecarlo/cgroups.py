"""The limits that Linux's control groups put on this process, as containers and batch systems do.

Groups nest, and the limit of every group above the process's own binds it too. Both versions of cgroups are read.
"""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")
# The first version writes "no limit" as -1, or as nearly 2⁶³. The second writes "max".
_LARGEST_LIMIT = 2**62


def spare_memory() -> float:
    """The bytes left under the tightest limit; infinite if there is none. Cached files give way, so they are free."""
    spare = math.inf
    for controller, limit, used in (("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss")):
        for file in _limit_files(controller, limit):
            with suppress(OSError, ValueError, KeyError):
                spare = min(spare, _numbers(file)[0] - counters(file.with_name("memory.stat"))[used])
    return max(0, spare)


@cache
def core_quota() -> float:
    """The cores' worth of time that the tightest quota allows; infinite if there is none."""
    shares = [math.inf]
    with suppress(OSError, ValueError):
        shares += [quota / period for quota, period in map(_numbers, _limit_files("", "cpu.max"))]
        for file in _limit_files("cpu", "cpu.cfs_quota_us"):
            shares.append(_numbers(file)[0] / _numbers(file.with_name("cpu.cfs_period_us"))[0])
    return min(shares)


def counters(path: Path) -> dict[str, int]:
    """A file of the kernel's that has a name and a number on each line."""
    return {words[0]: int(words[1]) for words in map(str.split, path.read_text().splitlines())}


def _numbers(path: Path) -> list[int]:
    return [int(word) for word in path.read_text().split()]


@cache
def _limit_files(controller: str, name: str) -> list[Path]:
    """The file of this name in each group where it sets a limit. The second version names no controller."""
    own = PurePosixPath("/")
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = PurePosixPath(path)
    files = []
    for group in (own, *own.parents):
        # A container may see only its own group, at the root.
        with suppress(OSError, ValueError, IndexError):
            file = _MOUNT / controller / group.relative_to("/") / name
            if 0 <= _numbers(file)[0] < _LARGEST_LIMIT:
                files.append(file)
    return files
