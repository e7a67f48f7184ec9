"""Functions for the sweeps under test, which workers import by name."""

import os
import stat
import sys
import time
from pathlib import Path

import numpy as np

from theorycalc.core.errors import InputError


def noisy(level, spread=1.0, *, seed=0):
    return {"value": level + spread * np.random.default_rng(seed).standard_normal()}


def fussy(level):
    print("chatter on standard output")
    if level == 1:
        raise InputError("level must not be 1.")
    return {"value": 1 / level, "count": 2**62 + 1}


def fatal(level):
    if level == 1:
        os._exit(9)
    return level


def gated(level, folder, *, seed=0):
    """From level 3 on, leave this process's id in the folder and wait until a file "open" appears there."""
    deadline = time.monotonic() + 120
    if level >= 3 and not Path(folder, "open").exists():
        Path(folder, f"{os.getpid()}.pid").touch()
        while not Path(folder, "open").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
    return noisy(level, seed=seed)


def reads_input(level):
    return "a pipe" if stat.S_ISFIFO(os.fstat(0).st_mode) else sys.stdin.read()


def bulky(level):
    return {"text": str(level) * 5000}


def threads(level):
    from threadpoolctl import threadpool_info

    from verification.montecarlo.threads import thread_count

    return {"blas": max((info["num_threads"] for info in threadpool_info()), default=1), "engine": thread_count()}


def shapes(level):
    return {"level": level + 1, "huge": 7**9000, "ends": (-np.inf, np.float32(0.5)), "inner": {"flag": np.True_}}
