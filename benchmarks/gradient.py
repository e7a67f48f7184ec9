"""The speed and memory of ĝ, against plain NumPy, JAX and its own matrix products. Needs the ``bench`` extra."""

import sys

import numpy as np

import verification as vf
from benchmarks.harness import best_time, peak_memory, report, speedup

SAMPLES, DIM, WIDTH = 200_000, 100, 500
SETUP = f"""
import numpy as np
w = np.random.default_rng(0).standard_normal(({WIDTH}, {DIM})) / {DIM}**0.5
u = np.ones({DIM}) / {DIM}**0.5
"""
W = np.random.default_rng(0).standard_normal((WIDTH, DIM)) / DIM**0.5
U = np.ones(DIM) / DIM**0.5


def ours():
    return vf.estimate_gradient(W, U, samples=SAMPLES)


def plain_numpy():
    x = np.random.default_rng(1).standard_normal((SAMPLES, DIM))
    return np.cos(W @ x.T) @ (np.sin(x @ U)[:, None] * x) / SAMPLES


def compiled_jax():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def gradient(key, w, u):
        x = jax.random.normal(key, (SAMPLES, DIM), jnp.float32)
        return jnp.cos(w @ x.T) @ (jnp.sin(x @ u)[:, None] * x) / SAMPLES

    arguments = jax.random.key(1), jnp.asarray(W, jnp.float32), jnp.asarray(U, jnp.float32)
    return lambda: np.asarray(gradient(*arguments))


def matrix_products():
    """The two products in float32, with their operands and results ready, on BLAS's own threads."""
    x, w = np.random.default_rng(1).standard_normal((SAMPLES, DIM), np.float32), W.astype(np.float32)
    slopes = np.ones((WIDTH, SAMPLES), np.float32)
    return lambda: np.matmul(w, x.T, out=slopes) @ x


def main():
    estimate, time = ours(), best_time(ours, 7)
    work = f"ĝ at {SAMPLES:,} samples, d = {DIM}, {WIDTH} neurons"
    met = []
    for name, baseline, target in (("plain float64 NumPy", plain_numpy, 5), ("JAX jit in float32", compiled_jax(), 2)):
        # Two independent estimates of one quantity differ by √2 standard errors.
        gap = np.sqrt(np.mean(((baseline() - estimate.value) / estimate.stderr) ** 2) / 2)
        if not 0.7 < gap < 1.3:
            sys.exit(f"{name} computes something else: the gap is {gap:.2f} times what noise explains.")
        met.append(speedup(f"{work}, {name}", best_time(baseline), time, target))
    print(f"       ĝ takes {time / best_time(matrix_products(), 5):.2f} times as long as its matrix products alone")

    small, large = (
        peak_memory(f"{SETUP}import verification as vf\nvf.estimate_gradient(w, u, samples={samples})")
        for samples in (10**6, 10**7)
    )
    measured = f"{large:.0f} MB at 1e7 samples, {small:.0f} MB at 1e6"
    met.append(report("memory of ĝ", measured, "within 20%, under 500 MB", large <= 1.2 * small and large < 500))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
