"""The speed and memory of ĝ, against plain NumPy, JAX and its own matrix products. Needs the ``bench`` extra."""

import math
import sys
from functools import partial

import numpy as np
import scipy.special

import verification as vf
from benchmarks.harness import best_times, peak_memory, report, speedup
from verification.montecarlo.backends import get_backend
from verification.montecarlo.blocks import map_ordered

SAMPLES, DIM, WIDTH = 200_000, 100, 500
SETUP = f"""
import numpy as np
w = np.random.default_rng(0).standard_normal(({WIDTH}, {DIM})) / {DIM}**0.5
u = np.ones({DIM}) / {DIM}**0.5
"""
W = np.random.default_rng(0).standard_normal((WIDTH, DIM)) / DIM**0.5
U = np.ones(DIM) / DIM**0.5
# σ′ by hand. ``f`` is the array module, and ``s`` that of special functions.
SLOPES = {
    "sin": lambda f, s, t: f.cos(t),
    "tanh": lambda f, s, t: 1 - f.tanh(t) ** 2,
    "gelu": lambda f, s, t: s.ndtr(t) + t * f.exp(-t * t / 2) / math.sqrt(2 * math.pi),
}
TARGETS = {"plain float64 NumPy": 5, "JAX jit in float32": 2}
MOST_OVER_PRODUCTS = 1.55  # for sin


def ours(activation):
    return vf.estimate_gradient(W, U, samples=SAMPLES, activation=activation)


def plain_numpy(slope):
    x = np.random.default_rng(1).standard_normal((SAMPLES, DIM))
    return slope(np, scipy.special, W @ x.T) @ (np.sin(x @ U)[:, None] * x) / SAMPLES


def compiled_jax(slope):
    import jax
    import jax.numpy as jnp
    import jax.scipy.special

    @jax.jit
    def gradient(key, w, u):
        x = jax.random.normal(key, (SAMPLES, DIM), jnp.float32)
        return slope(jnp, jax.scipy.special, w @ x.T) @ (jnp.sin(x @ u)[:, None] * x) / SAMPLES

    arguments = jax.random.key(1), jnp.asarray(W, jnp.float32), jnp.asarray(U, jnp.float32)
    return lambda: np.asarray(gradient(*arguments))


def matrix_products():
    """The two products in float32, with their operands and results ready, on BLAS's own threads."""
    x, w = np.random.default_rng(1).standard_normal((SAMPLES, DIM), np.float32), W.astype(np.float32)
    slopes = np.ones((WIDTH, SAMPLES), np.float32)
    return lambda: np.matmul(w, x.T, out=slopes) @ x


def cosines_and_normals():
    """The rest of what ĝ for sin cannot do without: in the cache, on the engine's threads."""
    backend, rows = get_backend("numpy", "float32"), 1000
    angles = np.random.default_rng(1).standard_normal((rows // 8, WIDTH), np.float32)

    def block(k):
        backend.stream(0, k).normal((rows, DIM))
        out = np.empty_like(angles)
        for _ in range(8):
            np.cos(angles, out=out)

    return lambda: map_ordered(block, range(SAMPLES // rows), backend=backend)


def speeds(activation, slope):
    """Whether each target for this activation is met."""
    estimate, work = ours(activation), f"ĝ for {activation} at {SAMPLES:,} samples, d = {DIM}, {WIDTH} neurons"
    baselines = dict(zip(TARGETS, [partial(plain_numpy, slope), compiled_jax(slope)], strict=True))
    for name, baseline in baselines.items():
        # Two independent estimates of one quantity differ by √2 standard errors.
        gap = np.sqrt(np.mean(((baseline() - estimate.value) / estimate.stderr) ** 2) / 2)
        if not 0.7 < gap < 1.3:
            sys.exit(f"{name} computes something else: the gap is {gap:.2f} times what noise explains.")
    parts = {"products": matrix_products()} | ({"rest": cosines_and_normals()} if activation == "sin" else {})
    times = best_times({"ours": partial(ours, activation)} | parts | baselines, 5)
    met = [speedup(f"{work}, {name}", times[name], times["ours"], target) for name, target in TARGETS.items()]
    ratio = times["ours"] / times["products"]
    measured = f"{ratio:.2f} times as long as its matrix products alone, {times['products']:.3g} s"
    if activation == "sin":
        measured += f"; with its cosines and random numbers they take {1 + times['rest'] / times['products']:.2f}"
        return [*met, report(work, measured, f"at most {MOST_OVER_PRODUCTS}", ratio <= MOST_OVER_PRODUCTS)]
    print(f"       {work}: {measured}", flush=True)
    return met


def main():
    met = [each for activation, slope in SLOPES.items() for each in speeds(activation, slope)]
    small, large = (
        peak_memory(f"{SETUP}import verification as vf\nvf.estimate_gradient(w, u, samples={samples})")
        for samples in (10**6, 10**7)
    )
    measured = f"{large:.0f} MB at 1e7 samples, {small:.0f} MB at 1e6"
    met.append(report("memory of ĝ", measured, "within 20%, under 500 MB", large <= 1.2 * small and large < 500))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
