"""What the benchmarks share: timing, peak memory, and one line of report a target."""

import os
import subprocess
import sys
import time
from functools import lru_cache

# Seconds before each turn. JAX goes on freeing its buffers and BLAS's threads spin, on the next work's time.
SETTLING = 0.3


def best_time(work, repeats=3, clock=time.perf_counter):
    """The least time of several calls, in seconds: wall time, unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def best_times(works, rounds):
    """The least time of each work. They take turns, so that a busy spell of the host does not favour one.

    On one core, as under ``taskset -c 0``, these are CPU times, which other processes hardly disturb (Linux only).
    """
    clock = time.process_time if len(os.sched_getaffinity(0)) == 1 else time.perf_counter

    def settled(work):
        time.sleep(SETTLING)
        return best_time(work, 1, clock)

    times = [{name: settled(work) for name, work in works.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in times) for name in works}


def peak_memory(code):
    """The peak resident memory, in MB, of a new Python process that runs the code (Linux only)."""
    probe = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
    run = subprocess.run([sys.executable, "-c", f"{code}\n{probe}"], capture_output=True, text=True, check=True)
    return int(run.stdout.split()[-1]) / 1024


def speedup(work, baseline, ours, target):
    """Report two times and their ratio against its target; return whether it is met."""
    ratio = baseline / ours
    return report(work, f"{baseline:.4g} s against {ours:.4g} s: {ratio:.1f}x", f"{target:g}x", ratio >= target)


def report(work, measured, target, met):
    print(f"{'met   ' if met else 'MISSED'} {work}: {measured} (target {target})", flush=True)
    return met


def bounded_caches():
    """The caches that can hold anything of a user's formula. The unbounded ones hold only our own tables."""
    modules = [module for name, module in sys.modules.items() if name.startswith("theorycalc.")]
    cached = {item for module in modules for item in vars(module).values() if isinstance(item, _CACHED)}
    return [item for item in cached if item.cache_info().maxsize is not None]


_CACHED = type(lru_cache(abs))
