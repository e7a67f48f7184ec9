"""Algorithm 1 against plain NumPy, and its memory on three million samples.

Run ``python -m benchmarks.layerwise``, with ``speed`` or ``memory`` for one part alone.
"""

import sys
import time

import numpy as np

import verification as vf
from benchmarks.harness import best_time, peak_memory, report, speedup

DIM, WIDTH, SAMPLES = 100, 1000, 10**5
VALIDATION, TEST = 10**4, 10**5
ETAS = np.exp(np.arange(-3, 4))
RIDGES = 2.0 ** (np.arange(-48, 73) / 4)


def plain_numpy(seed=0):
    """The test risks from float64 NumPy, on all cores: each learning rate in turn, with one eigendecomposition."""
    rng = np.random.default_rng(seed)
    u = np.eye(DIM)[0]
    half = rng.standard_normal((WIDTH // 2, DIM))
    half *= np.sqrt(rng.exponential(2, (WIDTH // 2, 1))) / np.linalg.norm(half, axis=1, keepdims=True)
    signs = rng.choice([-1.0, 1.0], WIDTH // 2)
    w0, a0 = np.vstack([half, half]), np.concatenate([signs, -signs])
    x, x_valid, x_test = (rng.standard_normal((n, DIM)) for n in (SAMPLES, VALIDATION, TEST))
    y, y_valid, y_test = (np.sin(inputs @ u) for inputs in (x, x_valid, x_test))
    risks = []
    for eta in ETAS:
        w = eta * a0[:, None] * (np.cos(x @ w0.T).T @ (y[:, None] * x)) / SAMPLES
        features = np.sin(x @ w.T)
        values, vectors = np.linalg.eigh(features.T @ features / SAMPLES)
        layers = vectors @ ((vectors.T @ (features.T @ y) / SAMPLES)[:, None] / (values[:, None] + RIDGES))
        losses = np.mean((np.sin(x_valid @ w.T) @ layers - y_valid[:, None]) ** 2, axis=0)
        risks.append(np.mean((np.sin(x_test @ w.T) @ layers[:, np.argmin(losses)] - y_test) ** 2) / 2)
    return np.array(risks)


def speed():
    tables = []
    ours = best_time(
        lambda: tables.append(vf.simulate_layerwise(dim=DIM, u_norm=1, samples=SAMPLES, etas=ETAS, width=WIDTH))
    )
    start = time.perf_counter()
    risks = plain_numpy()
    baseline = time.perf_counter() - start
    # The two draw different data, so their risks agree only as two seeds do.
    apart = np.exp(np.abs(np.log(tables[0].risk[:-1] / risks)).max())
    fast = speedup("seven learning rates, N = 1e5, d = 100, m = 1000 (ours adds random features)", baseline, ours, 12)
    return report("the same risks", f"within a factor of {apart:.2f}", "3", apart < 3) and fast


def memory():
    call = f"vf.simulate_layerwise(dim=300, u_norm=1, samples=3 * 10**6, etas={ETAS.tolist()})"
    start = time.perf_counter()
    peak = peak_memory(f"import verification as vf\n{call}")
    measured = f"{peak:.0f} MB in {time.perf_counter() - start:.0f} s"
    return report("seven learning rates, N = 3e6, d = 300, m = 1000", measured, "under 1000 MB", peak < 1000)


if __name__ == "__main__":
    parts = {"speed": speed, "memory": memory}
    outcomes = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(outcomes) else 1)
