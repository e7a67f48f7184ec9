"""The limits that Linux's control groups put on this process, as containers and batch systems do.

Groups nest, and the limit of every group above the process's own binds it too. Both versions of cgroups are read.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def spare_memory() -> float:
    """The bytes left under the tightest limit; infinite if there is none. Cached files give way, so they are free."""

    def second_version(group: Path) -> float:
        return int((group / "memory.max").read_text()) - counters(group / "memory.stat")["anon"]

    def first_version(group: Path) -> float:
        return int((group / "memory.limit_in_bytes").read_text()) - counters(group / "memory.stat")["total_rss"]

    return max(0, min([math.inf, *_limits("", second_version), *_limits("memory", first_version)]))


def core_quota() -> float:
    """The cores' worth of time that the tightest quota allows; infinite if there is none."""

    def second_version(group: Path) -> float:
        quota, period = (group / "cpu.max").read_text().split()
        return int(quota) / int(period)

    def first_version(group: Path) -> float:
        quota = int((group / "cpu.cfs_quota_us").read_text())
        return quota / int((group / "cpu.cfs_period_us").read_text()) if quota > 0 else math.inf

    return min([math.inf, *_limits("", second_version), *_limits("cpu", first_version)])


def counters(path: Path) -> dict[str, int]:
    """A file of the kernel's that has a name and a number on each line."""
    return {words[0]: int(words[1]) for words in map(str.split, path.read_text().splitlines())}


def _limits(controller: str, read: Callable[[Path], float]) -> Iterator[float]:
    """The limit of each group that has one, up to the root. The second version names no controller."""
    own = PurePosixPath("/")
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = PurePosixPath(path)
    for group in (own, *own.parents):
        # A container may see only its own group, at the root. A group with no limit holds the word "max".
        with suppress(OSError, ValueError, KeyError):
            yield read(_MOUNT / controller / group.relative_to("/"))
