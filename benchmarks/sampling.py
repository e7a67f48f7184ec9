"""The speed of a sampled expectation, against plain NumPy and JAX. Needs the ``bench`` extra."""

import math
import statistics
import sys
from functools import partial

import numpy as np
import scipy.special

import verification as vf
from benchmarks.harness import best_times, report

SAMPLES = 10**7
DOMAIN = ["x ~ N(0,1)", "y ~ N(0,1)"]
DTYPES, DEFAULT, PLAIN = ("float64", "float32"), "the default type", "plain float64 NumPy"
TARGETS = {(dtype, PLAIN): 4 for dtype in (DEFAULT, *DTYPES)} | {(DEFAULT, "JAX jit in float32"): 2}
TARGETS |= {(dtype, f"JAX jit in {dtype}"): 2 for dtype in DTYPES}
# Each has about ten operations. ``f`` is the array module, and ``s`` that of special functions.
FORMULAS = {
    "tanh(x + y/2)*exp(-x^2/4) + abs(x*y)": lambda f, s, x, y: f.tanh(x + y / 2) * f.exp(-(x**2) / 4) + f.abs(x * y),
    "sin(x*y)*tanh(x - y) + log(1 + x^2 + y^2)": (
        lambda f, s, x, y: f.sin(x * y) * f.tanh(x - y) + f.log(1 + x**2 + y**2)
    ),
    "relu(x)*relu(0.6*x + 0.8*y)/sqrt(1 + y^2)": (
        lambda f, s, x, y: f.maximum(x, 0) * f.maximum(0.6 * x + 0.8 * y, 0) / f.sqrt(1 + y**2)
    ),
    "(gelu(x + y) - sigmoid(2*x))^2*cos(y)": (
        lambda f, s, x, y: ((x + y) * s.ndtr(x + y) - s.expit(2 * x)) ** 2 * f.cos(y)
    ),
    "atan(x^2 - y)*max(x, y) + exp(-abs(x + 2*y))": (
        lambda f, s, x, y: f.arctan(x**2 - y) * f.maximum(x, y) + f.exp(-f.abs(x + 2 * y))
    ),
}


def plain(formula):
    """The mean and its standard error, as a researcher would write them."""
    generator = np.random.default_rng(1)
    values = formula(np, scipy.special, generator.standard_normal(SAMPLES), generator.standard_normal(SAMPLES))
    return float(values.mean()), float(values.std()) / math.sqrt(SAMPLES)


def compiled_jax(formula, dtype):
    import jax
    import jax.numpy as jnp
    import jax.scipy.special

    jax.config.update("jax_enable_x64", True)

    @jax.jit
    def estimate(key):
        x, y = (jax.random.normal(own, (SAMPLES,), dtype) for own in jax.random.split(key))
        values = formula(jnp, jax.scipy.special, x, y)
        return values.mean(), values.std() / math.sqrt(SAMPLES)

    return lambda: tuple(map(float, estimate(jax.random.key(1))))


def require_agreement(name, estimates, mean, stderr):
    for found in estimates:
        if abs(found.value - mean) > 5 * math.hypot(found.error, stderr):
            sys.exit(f"{name} computes something else: {mean} against our {found.value}.")


def ours(text, dtype):
    return vf.sample_expectation(text, DOMAIN, samples=SAMPLES, dtype=None if dtype == DEFAULT else dtype)


def main():
    ratios = {comparison: [] for comparison in TARGETS}
    for text, formula in FORMULAS.items():
        works = {dtype: partial(ours, text, dtype) for dtype in (DEFAULT, *DTYPES)}
        baselines = {PLAIN: partial(plain, formula)} | {f"JAX jit in {t}": compiled_jax(formula, t) for t in DTYPES}
        estimates = [work() for work in works.values()]
        for name, baseline in baselines.items():
            require_agreement(name, estimates, *baseline())
        times = best_times(works | baselines, 3)
        print(f"       E[{text}]: " + ", ".join(f"{name} {time:.3f} s" for name, time in times.items()), flush=True)
        for (dtype, name), found in ratios.items():
            found.append(times[name] / times[dtype])
    met = []
    for (dtype, name), found in ratios.items():
        measured, target = f"median {statistics.median(found):.1f}x, least {min(found):.1f}x", TARGETS[dtype, name]
        met.append(report(f"{SAMPLES:,} samples in {dtype}, {name}", measured, f"{target}x", min(found) >= target))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
