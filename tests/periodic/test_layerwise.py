import math
import tracemalloc

import numpy as np
import pytest

import theorycalc as tc
import verification as vf
from tests.periodic.oracles import FUNCTIONS, gaussian_grid
from verification.montecarlo.blocks import for_each_block
from verification.montecarlo.threads import use_threads
from verification.simulations.periodic import training
from verification.simulations.periodic.experiment import experiment

SMALL = {"dim": 2, "u_norm": 1, "samples": 60, "width": 12, "validation": 200}


def stored_data(run, name, samples):
    blocks = []
    for_each_block(run.draw, samples, blocks.append, backend=run.backend, seed=0, key=(name,), rows=run.rows)
    return np.vstack([x for x, _ in blocks])


def algorithm_1(run, target, eta, ridges, steps=None, eta2=None):
    """The paper's algorithm word for word, on all m neurons and stored data; returns the risk, distance and λ₂."""

    def teacher(x):
        return FUNCTIONS[target](x @ run.u.T).sum(axis=1)

    x, x_valid = stored_data(run, "train", run.setup.samples), stored_data(run, "validate", run.setup.validation)
    y, n = teacher(x), len(x)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(run.initial))
    w, start = np.vstack([run.initial, run.initial]), np.concatenate([signs, -signs])
    if not math.isnan(eta):
        gradient = w / eta
        for x_j, y_j in zip(x, y, strict=True):
            gradient = gradient - (y_j - start @ np.sin(w @ x_j)) * np.outer(start * np.cos(w @ x_j), x_j) / n
        w = w - eta * gradient
    features, fits = np.sin(x @ w.T), []
    for ridge in ridges:
        a = start if steps else np.linalg.solve(features.T @ features / n + ridge * np.eye(len(w)), features.T @ y / n)
        rate = eta2 or 1 / (np.linalg.norm(features, 2) ** 2 / n + ridge)
        for _ in range(steps or 0):
            a = a - rate * (features.T @ (features @ a - y) / n + ridge * a)
        fits.append((np.mean((np.sin(x_valid @ w.T) @ a - teacher(x_valid)) ** 2), ridge, a))
    _, ridge, a = min(fits, key=lambda fit: fit[0])
    grid, weights = gaussian_grid(2)
    risk = weights @ (teacher(grid) - np.sin(grid @ w.T) @ a) ** 2 / 2
    return risk, max(np.linalg.norm(w - u, axis=1).min() for u in run.u), ridge


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"samples": 5},
        {"samples": 5, "steps": 40},
        {"steps": 101, "eta2": 0.3},
        {"steps": 3, "eta2": 0.3, "ridge": [0.01, 3.0, 50.0]},
        {"target": "He5(sin(x))/sqrt(120)", "indices": 2},
        {"target": "cos(2*x + 1) + sin(x/3)", "u_norm": 0.5},
        {"target": "tanh(x/2) + x^2", "indices": 2},
    ],
    ids=str,
)
def test_against_a_literal_transcription(change, monkeypatch):
    monkeypatch.setattr("verification.montecarlo.backends.Backend.block_rows", lambda *_, **__: 16)
    setting = {**SMALL, "target": "sin", "ridge": 4.0 ** np.arange(-6, 1), "dtype": "float64", **change}
    table = vf.simulate_layerwise(**setting, etas=[0.5, 2.5])
    run = training.Training(experiment(**setting))
    for row in table.itertuples():
        literal = algorithm_1(
            run, setting["target"], row.eta, setting["ridge"], change.get("steps"), change.get("eta2")
        )
        assert (row.risk, row.distance, row.ridge) == pytest.approx(literal, rel=1e-9)
        assert row.ridge_at_floor == (row.ridge == min(setting["ridge"]))
    assert table.eta.isna().tolist() == [False, False, True]


def test_the_initial_norms_make_the_damping_uniform():
    initial = training.Training(experiment(dim=3, u_norm=1, samples=1, width=4000)).initial
    damping = np.exp(-(initial**2).sum(axis=1) / 2)
    assert abs(damping.mean() - 0.5) < 4 * math.sqrt(1 / 12 / len(damping))


@pytest.mark.parametrize(
    ("samples", "risks", "distances"),
    [
        (1000, [0.013, 0.0059, 0.0024, 0.020, 0.059], [0.78, 0.45, 0.35, 0.88, 0.98]),
        (10_000, [0.0074, 0.0013, 4.1e-5, 4.7e-4, 0.037], [0.78, 0.40, 0.13, 0.32, 0.99]),
        (30_000, [0.0060, 6.9e-4, 1.2e-5, 1.0e-4, 0.036], [0.78, 0.40, 0.07, 0.20, 0.95]),
    ],
)
def test_against_an_independent_implementation_at_the_papers_width(samples, risks, distances):
    """The figures are means of two seeds. The spreads are the standard deviations of the logarithm between seeds."""
    risk_spreads, distance_spreads = np.array([[0.07, 0.1, 0.22, 0.16, 0.05], [0.01, 0.02, 0.07, 0.05, 0.02]])
    table = vf.simulate_layerwise(dim=100, u_norm=1, samples=samples, etas=np.exp([-1, 0, 1, 2]))
    assert (np.abs(np.log(table.risk / risks)) < 4 * risk_spreads).all()
    assert (np.abs(np.log(table.distance / distances)) < 4 * distance_spreads).all()


@pytest.mark.parametrize("change", [{}, {"samples": 20}, {"steps": 50, "eta2": 0.02}, {"target": "tanh"}], ids=str)
def test_float32_matches_float64_on_every_back_end(backend, change):
    setting = {"dim": 10, "u_norm": 1, "samples": 3000, "width": 60, "etas": [1, 2.7], "validation": 500, **change}
    single, double = (
        vf.simulate_layerwise(**setting, backend=backend, dtype=dtype) for dtype in ("float32", "float64")
    )
    assert single.risk.tolist() == pytest.approx(double.risk.tolist(), rel=5e-3)
    assert single.distance.tolist() == pytest.approx(double.distance.tolist(), rel=1e-4)


def test_a_tiny_ridge_runs_in_float64():
    setting = {**SMALL, "etas": [1], "ridge": 1e-11}
    assert vf.simulate_layerwise(**setting).equals(vf.simulate_layerwise(**setting, dtype="float64"))


def test_a_result_depends_on_the_seed_alone(monkeypatch):
    setting = {"dim": 40, "u_norm": 1, "samples": 9000, "width": 40, "validation": 100}
    with use_threads(1):
        first = vf.simulate_layerwise(**setting, etas=[1, 2])
    monkeypatch.setattr(training, "_GRAM_NUMBERS", 1)
    with use_threads(3):
        assert vf.simulate_layerwise(**setting, etas=[1, 2]).equals(first)
    assert vf.simulate_layerwise(**setting, etas=2).risk.tolist() == first.risk[1:].tolist()
    assert vf.simulate_layerwise(**setting, etas=[]).risk.tolist() == first.risk[2:].tolist()
    assert not vf.simulate_layerwise(**setting, etas=[1, 2], seed=1).equals(first)


def test_memory_does_not_grow_with_the_samples():
    def peak(samples):
        tracemalloc.start()
        with use_threads(1):
            vf.simulate_layerwise(dim=40, u_norm=1, samples=samples, width=20, etas=1, validation=100)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(200_000) < 1.2 * peak(10_000)


def test_progress_rises_to_its_total():
    calls = []
    vf.simulate_layerwise(**{**SMALL, "samples": 30_000}, etas=[1, 2], progress=lambda *pair: calls.append(pair))
    done, totals = zip(*calls, strict=True)
    assert len(done) > 5
    assert list(done) == sorted(set(done))
    assert set(totals) == {done[-1]}


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"width": 11}, tc.InputError, "width must be even"),
        ({"samples": 0}, tc.InputError, "samples"),
        ({"etas": [1, math.nan]}, tc.InputError, "etas"),
        ({"etas": [0]}, tc.InputError, "etas"),
        ({"u_norm": math.inf}, tc.InputError, "u_norm"),
        ({"ridge": 0}, tc.InputError, "ridge"),
        ({"eta2": 0.1}, tc.InputError, "needs steps"),
        ({"steps": 10, "eta2": 100}, tc.InputError, "diverge"),
        ({"target": "log(x)"}, tc.InputError, "not real"),
        ({"ridge": 1e-20}, tc.AccuracyError, "rounding"),
        ({"width": 10**6}, tc.AccuracyError, "limit"),
        ({"target": "1e100*sin(x)"}, tc.AccuracyError, "float64"),
    ],
)
def test_bad_input_and_limits(change, error, message):
    with pytest.raises(error, match=message):
        vf.simulate_layerwise(**{**SMALL, "etas": [1], **change})


def test_needed_samples_brackets_the_simulation():
    setting = {"dim": 10, "u_norm": 1, "width": 40}
    found = vf.periodic.needed_samples(**setting, eps=0.02, delta=0.2, repeats=5)
    assert found.successes >= 4
    assert found.samples == tc.sample_size(eps=0.02, delta=0.2, u_norm=1, dim=10).samples
    assert found.log10_ratio == pytest.approx(math.log10(found.samples / found.simulated_samples))

    def median_risk(samples):
        runs = [vf.simulate_layerwise(**setting, samples=samples, etas=found.eta, seed=seed) for seed in range(3)]
        return np.median([run.risk[0] for run in runs])

    assert median_risk(found.simulated_samples // 4) > 0.02 > median_risk(2 * found.simulated_samples)


def test_needed_samples_says_when_the_most_are_too_few():
    found = vf.periodic.needed_samples(eps=1e-9, delta=0.1, u_norm=1, dim=3, width=4, max_samples=50)
    assert (found.simulated_samples, found.log10_ratio) == (None, None)
    assert "too few" in found.notes[-1]
