import math

import numpy as np
import pytest

import verification as vf
from theorycalc.core.errors import AccuracyError, InputError
from verification.montecarlo.agreement import compare
from verification.montecarlo.backends import get_backend
from verification.montecarlo.threads import use_threads

W = np.array([[0.3, -0.5, 0.2], [0.0, 0.0, 0.0], [1.0, 0.4, -0.7]])
U = np.array([0.6, 0.0, -0.8])


def printed_formula(w, u):
    product = (w @ u)[:, None]
    return np.exp(-((w * w).sum(axis=1, keepdims=True) + u @ u) / 2) * (np.cosh(product) * u - np.sinh(product) * w)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_papers_formula_agrees_and_a_slightly_wrong_one_does_not(backend, dtype):
    estimate = vf.estimate_gradient(W, U, samples=200_001, dtype=dtype, backend=backend)
    assert compare(estimate, printed_formula(W, U)).verdict == "agrees"
    assert compare(estimate, 1.03 * printed_formula(W, U)).verdict == "disagrees"


@pytest.mark.parametrize(("samples", "width"), [(2, 1), (37, 3), (5003, 70), (40_007, 5)])
def test_it_is_the_plain_sum_over_its_data(samples, width):
    generator = np.random.default_rng(0)
    w, u = generator.standard_normal((width, 32)) / 6, generator.standard_normal((2, 32)) / 6
    estimate = vf.estimate_gradient(w, u, samples=samples, target="x^2", activation="tanh", dtype="float64", seed=4)
    block, device = 2**14, get_backend("numpy", "float64")
    sizes = np.diff([*range(0, samples, block), samples]).tolist()
    x = np.vstack([device.stream(4, "gradient", k).normal((size, 32)) for k, size in enumerate(sizes)])
    slopes, weighted = np.cosh(w @ x.T) ** -2, ((x @ u.T) ** 2).sum(axis=1, keepdims=True) * x
    mean = slopes @ weighted / samples
    stderr = np.sqrt((slopes**2 @ weighted**2 / samples - mean**2) / (samples - 1))
    np.testing.assert_allclose(estimate.value, mean, atol=1e-13)
    np.testing.assert_allclose(estimate.stderr, stderr, rtol=1e-6 if samples < 512 else 0.2)
    assert np.mean(estimate.stderr / stderr) == pytest.approx(1, abs=0.01)


def test_kinks_callables_and_several_indices(backend):
    # For w ⊥ u, E[1(⟨w,x⟩ > 0)·⟨u,x⟩·x] = u/2, and E[1(⟨w,x⟩ > 0)·⟨w,x⟩·x] = w/2.
    w, u = [1.0, 0.0], [[0.0, 2.0], [1.0, 0.0]]
    estimate = vf.estimate_gradient(w, u, samples=1e5, target=lambda t: t, activation="relu", backend=backend)
    assert estimate.value.shape == estimate.stderr.shape == (2,)
    assert compare(estimate, [0.5, 1.0]).verdict == "agrees"


def test_threads_and_other_neurons_do_not_change_a_result():
    results = []
    for threads in (1, 3):
        with use_threads(threads):
            results.append(vf.estimate_gradient(W, U, samples=70_000).to_dict())
    assert results[0] == results[1]
    np.testing.assert_allclose(vf.estimate_gradient(W[2], U, samples=70_000).value, results[0]["value"][2], atol=1e-6)
    assert vf.estimate_gradient(W, U, samples=70_000, seed=1).to_dict() != results[0]


@pytest.mark.parametrize(("scale", "dtype"), [(1e-20, "float32"), (1e-200, "float64")])
def test_a_tiny_index_keeps_its_standard_error(scale, dtype):
    estimate = vf.estimate_gradient([0.0], [scale], samples=1e5, dtype=dtype)
    assert estimate.stderr[0] / scale == pytest.approx(math.sqrt(2e-5), rel=0.05)
    assert compare(estimate, [scale]).verdict == "agrees"


def test_heavy_tails_are_flagged():
    estimate = vf.estimate_gradient([0.0], [4.0], samples=1e5, target="exp(x)")
    assert compare(estimate, [4 * math.exp(8)]).verdict == "inconclusive"
    assert "far too small" in repr(estimate)


def test_nothing_crosses_to_the_host_inside_the_loop(cupy_standin, monkeypatch):
    monkeypatch.setattr("verification.montecarlo.backends.CupyBackend._block_numbers", 1024)
    counts = []
    for samples in (200, 5000):
        cupy_standin.uploads = cupy_standin.downloads = 0
        vf.estimate_gradient(W, U, samples=samples, backend="cupy")
        counts.append((cupy_standin.uploads, cupy_standin.downloads))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"u": [1, 2]}, InputError, "same dimension"),
        ({"samples": 1}, InputError, "samples must be at least 2"),
        ({"seed": -1}, InputError, "seed"),
        ({"target": "1/x"}, InputError, "target"),
        ({"target": "log(x)"}, InputError, "target"),
        ({"activation": "exp(x^2)"}, InputError, "activation"),
        ({"activation": "sign"}, InputError, "has a jump"),
        ({"w": [1e9, 1, 0]}, AccuracyError, "float64"),
        ({"u": [1e-60, 0, 0]}, AccuracyError, "float64"),
        ({"u": [1e-20, 0, 0], "target": "x^3"}, AccuracyError, "too small for float32"),
        ({"u": [30, 0, 0], "target": "exp(x)"}, AccuracyError, "too large for float32"),
    ],
)
def test_bad_input_is_refused(changes, error, cause):
    with pytest.raises(error, match=cause):
        vf.estimate_gradient(**{"w": W, "u": U, "samples": 5000, **changes})
