"""τ* on generated pairs of activations, against an independent oracle. Times are CPU times, on one thread."""

import argparse
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

import theorycalc as tc
from benchmarks.harness import report
from tests.tau import generator, oracle

USUAL_SECONDS, MOST_SECONDS = 2, 5


class Outcome(NamedTuple):
    seconds: float
    refusal: str | None
    objection: str | None
    unchecked: bool = False


@cache
def warm_up():
    """Imports are no part of a pair's time."""
    import scipy.fft
    import scipy.interpolate  # noqa: F401

    tc.tau_star("erf", "erf")
    threadpool_limits(1)


def attempt(seed, rescale, index):
    warm_up()
    student, teacher = generator.pair(seed, index)
    start = time.process_time()
    try:
        result = tc.tau_star(student.text, teacher.text, rescale=rescale)
    except (tc.AccuracyError, tc.InputError) as error:
        outcome = Outcome(time.process_time() - start, str(error), None)
    else:
        seconds, judged = time.process_time() - start, oracle.can_judge(student)
        try:
            outcome = Outcome(seconds, None, oracle.verdict(student, teacher, result) if judged else None, not judged)
        except oracle.Unresolved as doubt:
            print(f"unchecked {index}: {student.text} / {teacher.text}  {doubt}", flush=True)
            outcome = Outcome(seconds, None, None, unchecked=True)
    if outcome.refusal or outcome.objection or outcome.seconds > USUAL_SECONDS:
        word = "WRONG" if outcome.objection else "refused" if outcome.refusal else "slow"
        reason = outcome.objection or outcome.refusal or ""
        print(f"{word} {index}, {outcome.seconds:.1f} s: {student.text} / {teacher.text}  {reason}", flush=True)
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=9500)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--rescale", action="store_true")
    options = parser.parse_args()
    count, work = options.count, partial(attempt, options.seed, options.rescale)
    if options.workers == 1:
        outcomes = list(map(work, range(count)))
    else:
        with ProcessPoolExecutor(options.workers) as pool:
            outcomes = list(pool.map(work, range(count), chunksize=10))
    seconds = [outcome.seconds for outcome in outcomes]
    wrong = sum(outcome.objection is not None for outcome in outcomes)
    refused = sum(outcome.refusal is not None for outcome in outcomes)
    quick = sum(time <= USUAL_SECONDS for time in seconds)
    print(f"{count} pairs of seed {options.seed}: median {1000 * statistics.median(seconds):.0f} ms")
    unchecked = sum(outcome.unchecked for outcome in outcomes)
    print(f"unchecked, or checked only to the oracle's own error: {unchecked}")
    met = [
        report("wrong", wrong, "0", not wrong),
        report("refused", f"{refused / count:.2%}", "at most 0.5%", refused <= 0.005 * count),
        report(f"within {USUAL_SECONDS} s", f"{quick / count:.2%}", "99%", quick >= 0.99 * count),
        report("slowest", f"{max(seconds):.1f} s", f"{MOST_SECONDS} s", max(seconds) <= MOST_SECONDS),
    ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
