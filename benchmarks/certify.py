"""Certifying τ* for tanh/tanh, and computing 30 digits of it, against one value of L by nested mpmath.quad."""

import subprocess
import sys
import time

from mpmath import mp

from benchmarks.harness import speedup

KAPPA = "1.58826795092911004188753583913428"
TAU = "9.45265066327690973176177919153e-5"


def smoothed(t):
    return mp.quad(lambda z: mp.tanh(t + z) * mp.npdf(z), [-mp.inf, mp.inf])


def baseline():
    start = time.perf_counter()
    with mp.workdps(30):
        kappa = mp.mpf(KAPPA)
        value = mp.quad(lambda x: (mp.tanh(x) - smoothed(kappa * x)) ** 2 * mp.npdf(x), [-mp.inf, mp.inf])
    print(f"nested mpmath.quad gives L(κ*) = {mp.nstr(value, 30)}")
    return time.perf_counter() - start


def cold_time(option, check):
    """The best time of one call in a new process, with its imports and with no cache filled."""
    code = (
        "import time; start = time.perf_counter(); import theorycalc as tc\n"
        f"result = tc.tau_star('tanh', 'tanh', {option})\n"
        f"assert {check}\n"
        "print(time.perf_counter() - start)"
    )
    runs = [subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True) for _ in range(2)]
    return min(float(run.stdout) for run in runs)


def main():
    slow = baseline()
    met = [
        speedup("certify tanh/tanh", slow, cold_time("certify=True", f"result.enclosure[0] == '{TAU}'"), 20),
        speedup("30 digits of tanh/tanh", slow, cold_time("digits=30", f"result.tau_digits == '{TAU}'"), 20),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
