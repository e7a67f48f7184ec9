"""BLAS, memory and cores. MKL, Accelerate, Windows and the trees of cgroups are stand-ins; OpenBLAS is real."""

import ctypes
import math
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from theorycalc.core.errors import AccuracyError
from verification.montecarlo import blas, cgroups, memory
from verification.montecarlo.backends import get_backend
from verification.montecarlo.blocks import map_ordered
from verification.montecarlo.threads import core_count, serial_blas, use_threads


def most_blas_threads():
    return max((info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"), default=None)


def overlap(read):
    """What two threads read as the first enters, the second enters, the first leaves and the second leaves."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        one, other = serial_blas(), serial_blas()
        seen = []
        for thread, step in (
            (first, one.__enter__),
            (second, other.__enter__),
            (first, lambda: one.__exit__(None, None, None)),
            (second, lambda: other.__exit__(None, None, None)),
        ):
            thread.submit(step).result()
            seen.append((first.submit(read).result(), second.submit(read).result()))
    return seen


def test_overlapping_simulations_limit_openblas_and_leave_it_as_it_was():
    if {info.get("threading_layer") for info in threadpool_info() if info["user_api"] == "blas"} != {"pthreads"}:
        pytest.skip("needs an OpenBLAS with one limit for the process")
    with threadpool_limits(2):
        assert overlap(most_blas_threads) == [(1, 1), (1, 1), (1, 1), (2, 2)]
    with threadpool_limits(2), serial_blas():
        pass
    with ThreadPoolExecutor(1) as pool:

        def limited_elsewhere():
            with threadpool_limits(3):
                return most_blas_threads()

        assert pool.submit(limited_elsewhere).result() == 3


@pytest.fixture(params=["MKL", "Accelerate"])
def is_threaded(request, monkeypatch):
    """Install a library that has a limit for each thread. The value tells whether it is lifted in this thread."""
    state = threading.local()
    if request.param == "MKL":
        library = blas.BlasLibrary("mkl", lambda: getattr(state, "n", 8), lambda n: setattr(state, "n", n))
    else:
        framework = SimpleNamespace(
            BLASGetThreading=lambda: getattr(state, "n", 0), BLASSetThreading=lambda n: setattr(state, "n", n)
        )
        with monkeypatch.context() as mac:
            mac.setattr(sys, "platform", "darwin")
            mac.setattr(ctypes, "CDLL", lambda _: framework)
            (library,) = blas._accelerate()
    monkeypatch.setattr(blas, "_libraries", lambda: [library])
    return lambda: getattr(state, "n", None) != 1


def test_a_limit_for_each_thread_is_set_and_lifted_in_each(is_threaded):
    assert overlap(is_threaded) == [(False, True), (False, False), (True, False), (True, True)]
    with use_threads(3):
        assert map_ordered(lambda _: is_threaded(), range(9), backend=get_backend()) == [False] * 9
    assert is_threaded()
    with serial_blas():
        assert blas.allowed_threads() >= 8


SECOND_VERSION = {
    "job/memory.max": "5000",
    "job/memory.stat": "anon 2000\nfile 2500",
    "job/cpu.max": "50000 100000",
    "job/step/memory.max": "4000",
    "job/step/memory.stat": "anon 100",
    "job/step/task/memory.max": "max",
    "job/step/task/cpu.max": "max 100000",
    "other/memory.max": "1",
    "other/memory.stat": "anon 0",
}
FIRST_VERSION = {
    "memory/job/memory.limit_in_bytes": "5000",
    "memory/job/memory.stat": "rss 0\ntotal_rss 2000",
    "memory/job/step/memory.limit_in_bytes": "9223372036854771712",
    "memory/job/step/memory.stat": "total_rss 100",
    "cpu/cpu.cfs_quota_us": "-1",
    "cpu/work/cpu.cfs_quota_us": "50000",
    "cpu/work/cpu.cfs_period_us": "100000",
}
CONTAINER = {"memory.max": "5000", "memory.stat": "anon 2000", "cpu.max": "50000 100000"}


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step/task", SECOND_VERSION),
        ("4:memory:/job/step\n2:cpu,cpuacct:/work\n0::/", FIRST_VERSION),
        ("0::/a/path/on/the/host", CONTAINER),
    ],
)
def test_the_tightest_of_nested_cgroups_binds(tmp_path, monkeypatch, membership, files):
    for cached in ("core_quota", "_limit_files"):
        monkeypatch.setattr(cgroups, cached, getattr(cgroups, cached).__wrapped__)
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    assert cgroups.spare_memory() == cgroups.core_quota() == math.inf
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (memory.free_memory(), cgroups.core_quota(), core_count()) == (3000, 0.5, 1)


@pytest.mark.parametrize(("physical", "to_commit"), [(3000, 7000), (7000, 3000)])
def test_windows_is_asked_for_its_free_memory(monkeypatch, physical, to_commit):
    def fill(pointer):
        assert ctypes.string_at(pointer, 4) == struct.pack("I", 64)
        ctypes.memmove(pointer, struct.pack("2I7Q", 64, 1, 2, physical, 3, to_commit, 4, 5, 0), 64)
        return 1

    windll = SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=fill))
    monkeypatch.setattr(ctypes, "windll", windll, raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    memory.require_memory(3000, "it", "Ask for less")
    with pytest.raises(AccuracyError, match="of memory"):
        memory.require_memory(3001, "it", "Ask for less")
