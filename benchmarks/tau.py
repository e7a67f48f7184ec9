"""τ* against the usual recipe: on the reference pairs, on generated ones and over a map; and the command's start-up.

Times are CPU times. Every call is a first one, after the caches that could hold anything of a formula are emptied.
"""

import argparse
import itertools
import json
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

from sympy.core.cache import clear_cache
from threadpoolctl import threadpool_limits

import theorycalc as tc
from benchmarks.by_hand import function, nested_quad
from benchmarks.harness import best_time, bounded_caches, report, speedup
from tests.tau import generator

REFERENCE = Path(__file__).parent.parent / "tests" / "tau" / "reference.json"
MAPS = (("tanh(a*x+b)", "tanh"), ("a*erf(b*x)", "tanh"), ("a*leaky_relu(x,b)", "gelu"))
SIDE, QUAD_SAMPLES = 30, 5
PATIENCE = 5  # seconds for nested quad on a generated pair


def first_call(work, *arguments, **options):
    """The result, or None for a refusal, and its time."""
    for cache in bounded_caches():
        cache.cache_clear()
    clear_cache()
    start = time.process_time()
    try:
        result = work(*arguments, **options)
    except tc.TheoryCalcError:
        result = None
    return result, time.process_time() - start


def correct_digits(value, true):
    error = abs(value - true) / (true or 1)
    return 0.0 if not error < 1 else min(16.0, -math.log10(error or 1e-16))


def median_ratio(work, times):
    ratio = statistics.median(slow / fast for slow, fast in times)
    slow, fast = map(statistics.median, zip(*times, strict=True))
    return report(
        work, f"{ratio:.0f}x; the median times are {slow:.3g} s and {1e3 * fast:.1f} ms", "100x", ratio >= 100
    )


def reference(options):
    times, digits = [], []
    for case in json.loads(REFERENCE.read_text()):
        pair, true = (case["student"], case["teacher"]), float(case["tau"])
        (usual, slow), (found, fast) = nested_quad(*map(function, pair)), first_call(tc.tau_star, *pair)
        times.append((slow, fast))
        digits.append((correct_digits(usual, true), correct_digits(found.tau, true)))
    for name, column in zip(("nested quad", "theorycalc"), zip(*digits, strict=True), strict=True):
        wrong = sum(d < 6 for d in column)
        print(f"{name}: median {statistics.median(column):.1f} digits, least {min(column):.1f}, {wrong} pairs below 6")
    return median_ratio("the reference pairs", times)


def first_calls(kind, options, is_wanted):
    pairs = (generator.pair(options.seed, index) for index in itertools.count())
    times = []
    for pair in itertools.islice(filter(is_wanted, pairs), options.count):
        texts = [f.text for f in pair]
        (_, slow), (found, fast) = nested_quad(*map(function, texts), PATIENCE), first_call(tc.tau_star, *texts)
        times.append((slow, math.inf if found is None else fast))
    return median_ratio(f"{options.count} {kind}", times)


def generated(options):
    return first_calls("generated pairs", options, lambda pair: True)


def smooth(options):
    return first_calls("smooth generated pairs", options, lambda pair: not any(f.switches for f in pair))


def maps(options):
    met = True
    for student, teacher in MAPS:
        table, fast = first_call(tc.tau_table, student, teacher, at=f"a=0.5:2:{SIDE},b=0.1:1.5:{SIDE}")
        assert table.tau.notna().all()
        rows = table.sample(QUAD_SAMPLES, random_state=0).itertuples()
        slow = statistics.mean(nested_quad(function(student, a=r.a, b=r.b), function(teacher))[1] for r in rows)
        met &= speedup(f"each pair of the map of {student} against {teacher}", slow, fast / len(table), 300)
    return met


def start_up(options):
    def process(*words):
        return best_time(lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 7)

    importing, command = process("-c", "import scipy.optimize"), process("-m", "theorycalc", "tau", "tanh", "tanh")
    measured = f"{command:.3f} s against {importing:.3f} s: {command / importing:.2f} of it"
    return report("whole process against importing scipy.optimize", measured, "2", command <= 2 * importing)


PARTS = {part.__name__: part for part in (reference, generated, smooth, maps, start_up)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--count", type=int, default=100, help="generated pairs of each kind")
    parser.add_argument("--seed", type=int, default=32)
    options = parser.parse_args()
    import scipy.fft
    import scipy.interpolate  # noqa: F401

    threadpool_limits(1)
    tc.tau_table(["erf", "mish"], "erf")  # imports are timed with the whole process
    met = [part(options) for name, part in PARTS.items() if options.only in (None, name)]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
