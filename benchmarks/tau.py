"""τ* against the usual recipe, and the start-up time of the command."""

import json
import math
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from sympy.core.cache import clear_cache

import theorycalc as tc
from benchmarks.harness import best_time, bounded_caches, report, speedup

REFERENCE = Path(__file__).parent.parent / "tests" / "tau" / "reference.json"


def sign(x):
    return math.copysign(1.0, x)


# What a researcher would write by hand for each activation of the reference pairs.
BY_HAND = {
    "erf": math.erf,
    "tanh": math.tanh,
    "sin": math.sin,
    "cos": math.cos,
    "abs": abs,
    "sign": sign,
    "identity": lambda x: x,
    "1": lambda x: 1.0,
    "softplus": lambda x: max(x, 0.0) + math.log1p(math.exp(-abs(x))),
    "relu": lambda x: max(x, 0.0),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "elu": lambda x: x if x > 0 else math.expm1(x),
    "hardtanh": lambda x: max(-1.0, min(x, 1.0)),
    "max(x-1,0)": lambda x: max(x - 1, 0.0),
    "sign(x-0.3)": lambda x: sign(x - 0.3),
    "2*sign(x)": lambda x: 2 * sign(x),
    "sign(x)*sqrt(abs(x))": lambda x: sign(x) * math.sqrt(abs(x)),
    "sin(x)+sin(4*x)": lambda x: math.sin(x) + math.sin(4 * x),
    "sin(10*x)": lambda x: math.sin(10 * x),
    "sin(20*x)": lambda x: math.sin(20 * x),
    "x^3-3*x": lambda x: x**3 - 3 * x,
    "x^2": lambda x: x * x,
    "-tanh(x)": lambda x: -math.tanh(x),
    "tanh(20*x)": lambda x: math.tanh(20 * x),
    "tanh(1000*x)": lambda x: math.tanh(1000 * x),
    "erf(x)+1e-6*x": lambda x: math.erf(x) + 1e-6 * x,
    "exp(x/2)": lambda x: math.exp(min(x / 2, 300)),
    "exp(x^2/8)": lambda x: math.exp(min(x * x / 8, 300)),
    "exp(x^2/5)": lambda x: math.exp(min(x * x / 5, 300)),
}


class TooSlow(Exception):
    pass


def nested_quad(student, teacher, patience=20):
    """The usual recipe. It is stopped after ``patience`` seconds, which only lowers its median."""
    deadline = time.perf_counter() + patience

    def mean(f):
        return quad(lambda z: f(z) * math.exp(-z * z / 2), -math.inf, math.inf)[0] / math.sqrt(2 * math.pi)

    def loss(kappa):
        if time.perf_counter() > deadline:
            raise TooSlow
        kappa = float(kappa)
        return mean(lambda x: (teacher(x) - mean(lambda z: student(kappa * x + z))) ** 2)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return minimize_scalar(loss).fun
        except (TooSlow, OverflowError, RuntimeError):
            return math.nan


def from_text(student, teacher):
    """τ* and its time, after emptying the caches that could hold anything of a user's formula."""
    for cache in bounded_caches():
        cache.cache_clear()
    clear_cache()
    start = time.perf_counter()
    return tc.tau_star(student, teacher).tau, time.perf_counter() - start


def correct_digits(value, true):
    error = abs(value - true) / (true or 1)
    return 0.0 if not error < 1 else min(16.0, -math.log10(error or 1e-16))


def main():
    tc.tau_star("erf", "erf")  # imports are timed below, with the whole process
    rows = []
    for case in json.loads(REFERENCE.read_text()):
        pair, true = (case["student"], case["teacher"]), float(case["tau"])
        start = time.perf_counter()
        usual = nested_quad(*(BY_HAND[name] for name in pair))
        slow = time.perf_counter() - start
        found, fast = min((from_text(*pair) for _ in range(3)), key=lambda run: run[1])
        rows.append((slow, fast, correct_digits(usual, true), correct_digits(found, true)))
        print("{:>12} / {:<22}{:9.3f} s {:8.4f} s  digits {:4.1f} {:4.1f}".format(*pair, *rows[-1]), flush=True)
    slow, fast, usual, ours = zip(*rows, strict=True)
    for name, digits in (("nested quad", usual), ("theorycalc", ours)):
        wrong = sum(d < 6 for d in digits)
        print(f"{name}: median {statistics.median(digits):.1f} digits, least {min(digits):.1f}, {wrong} pairs below 6")
    met = speedup("tau*, median over the pairs", statistics.median(slow), statistics.median(fast), 100)

    def process(*words):
        return best_time(lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 7)

    importing, command = process("-c", "import scipy.optimize"), process("-m", "theorycalc", "tau", "tanh", "tanh")
    measured = f"{command:.3f} s against {importing:.3f} s: {command / importing:.2f} of it"
    return report("whole process against importing scipy.optimize", measured, "2", command <= 2 * importing) and met


if __name__ == "__main__":
    sys.exit(not main())
