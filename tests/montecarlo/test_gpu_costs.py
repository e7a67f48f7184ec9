"""What work costs on a GPU: launches and waits, which the stand-in counts, and memory, which needs the real CuPy."""

import gc

import numpy as np
import pytest

import theorycalc as tc
import verification as vf
from theorycalc.core.errors import AccuracyError
from verification.montecarlo import memory, reductions
from verification.montecarlo.backends import get_backend
from verification.montecarlo.blocks import sum_blocks
from verification.montecarlo.estimates import estimate_mean
from verification.simulations.gaussian.moments import check_hermite
from verification.simulations.onestep import network, ridge


def gradient(width, dim, samples, **options):
    w, u = np.random.default_rng(0).standard_normal((width, dim)) / dim**0.5, np.full(dim, dim**-0.5)
    return vf.estimate_gradient(w, u, samples=samples, backend="cupy", **options)


def test_the_launches_for_the_gradient_do_not_depend_on_the_activation(cupy_standin):
    def launches(activation, samples):
        cupy_standin.launches = 0
        gradient(4, 3, samples, activation=activation, target=activation)
        return cupy_standin.launches

    assert len({launches(activation, 4096) for activation in ("sin", "mish", "gelu", "relu")}) == 1


def test_small_fits_share_their_waits(cupy_standin):
    counts = []
    for repeats in (2, 8):
        cupy_standin.downloads = 0
        check = vf.smoothness.verify_rate("mixed", "i^2", max_samples=2**10, repeats=repeats, backend="cupy")
        counts.append(cupy_standin.downloads)
    assert counts == [2 * len(check.sizes)] * 2


def one_step(**options):
    setting = {"dim": 30, "psi1": 4, "psi2": 2, "ridge": 0.1, "eta": 1, "repeats": 2, "backend": "cupy"}
    return vf.simulate_one_step("tanh", "relu", **setting | options)


@pytest.mark.parametrize(("penalty", "waits"), [(0.1, 3), (0, 4)])
def test_small_networks_share_their_waits(cupy_standin, penalty, waits):
    for repeats in (2, 20):
        cupy_standin.downloads = 0
        one_step(dim=3, psi1=30, psi2=20, ridge=penalty, repeats=repeats)
        assert cupy_standin.downloads == waits


@pytest.mark.parametrize("features", ["real", "gaussian"])
def test_batches_of_runs_give_what_single_runs_do(backend, features, monkeypatch):
    results, calls = [], []
    for most in (1, 2):
        monkeypatch.setattr(network, "_MOST_IN_BATCH", most)
        options = {"dim": 10, "ridge": [0, 0.1], "repeats": 3, "features": features, "backend": backend}
        results.append(one_step(**options, progress=lambda *counts: calls.append(counts)))
        assert calls[-1] == (3, 3)
    for name in ("r0", "r1", "delta"):
        np.testing.assert_array_equal(*(getattr(result, name).value for result in results))


@pytest.mark.parametrize(("ridges", "dtype"), [([0.1], "float32"), ([0.1, 1], "float32"), ([0, 1], "float64")])
def test_a_large_fit_on_the_device_takes_float64_only_if_it_must(backend, ridges, dtype, monkeypatch):
    device, generator, types = get_backend(backend), np.random.default_rng(0), []
    features, labels = generator.normal(size=(60, 8)) @ generator.normal(size=(8, 20)) / 3, generator.normal(size=60)
    forming = ridge._normal_equations
    monkeypatch.setattr(ridge, "LARGEST_HOST_FIT", 10)
    monkeypatch.setattr(ridge, "_normal_equations", lambda x, y: types.append(x.dtype) or forming(x, y))
    found = device.to_host(ridge.ridge_path(device.asarray(features), device.asarray(labels), ridges, device))
    for each, column in zip(ridges, found.T, strict=True):
        stacked = np.vstack([features, (60 * each) ** 0.5 * np.eye(20)])
        np.testing.assert_allclose(column, np.linalg.lstsq(stacked, np.pad(labels, (0, 20)), 1e-10)[0], atol=1e-4)
    assert types[-1] == dtype


@pytest.mark.parametrize("shape", [(5,), (4096 * 3,), (2, 4096 * 2 + 77), (600, 4100)])
def test_a_sum_in_stages_misses_nothing(backend, shape):
    device, host = get_backend(backend), np.random.default_rng(0).integers(-9, 10, shape)
    np.testing.assert_array_equal(device.to_host(device.total(device.asarray(host))), host.sum(axis=-1))
    np.testing.assert_array_equal(device.to_host(device.total(device.asarray(host.T), axis=0)), host.sum(axis=-1))


@pytest.mark.parametrize("shape", [(1,), (140_001,), (3, 1000), (2, 3, 70)])
def test_sums_of_powers_miss_nothing(backend, shape):
    device, generator = get_backend(backend, "float64"), np.random.default_rng(0)
    values, centre = generator.integers(-9, 10, shape), generator.integers(-2, 3, shape[:-1])
    expected = [(((values - centre[..., None]) / 2) ** k).sum(axis=-1) for k in (1, 2, 3, 4)]
    standard = device.wide(centre), device.wide(np.full(shape[:-1], 0.5))
    along_last = reductions.power_sums(device.xp, device.asarray(values), *standard)
    along_first = reductions.power_sums_of_rows(device.xp, device.asarray(np.moveaxis(values, -1, 0)), *standard)
    np.testing.assert_array_equal(device.to_host(along_last), expected)
    np.testing.assert_array_equal(device.to_host(along_first), expected)


@pytest.mark.slow
def test_a_function_that_takes_only_device_arrays_serves_everywhere(backend):
    xp = get_backend(backend).xp

    def activation(t):
        return xp.tanh(t) * xp.ones(t.shape)

    found, formula = (
        vf.estimate_gradient([0.5, 1], [1, 0], samples=2000, activation=f, backend=backend)
        for f in (activation, "tanh")
    )
    np.testing.assert_allclose(found.value, formula.value, atol=1e-6)
    assert tc.gaussian_mean(activation, mean=1).value == pytest.approx(tc.gaussian_mean("tanh", mean=1).value)


def test_a_failed_allocation_is_explained():
    with pytest.raises(AccuracyError, match="ran out of memory"):
        sum_blocks(lambda stream, count: [np.empty(2**60, bool)], 10, backend=get_backend(), seed=0)


def wasteful_mean():
    def draw(stream, count):
        z = stream.normal(count)
        return sum([z**k for k in range(1, 9)])

    estimate_mean(draw, 2**21, backend=get_backend("cupy"), seed=0)


WORK = {
    "a mean with many temporaries": wasteful_mean,
    "a small gradient": lambda: gradient(3, 3, 1000),
    "a gradient with many samples": lambda: gradient(20, 10, 2**19, activation="gelu"),
    "a gradient with many neurons": lambda: gradient(2000, 100, 100, dtype="float64"),
    "a gradient of a callable": lambda: gradient(100, 4, 20_000, activation=np.tanh),
    "tau": lambda: vf.verify_tau("tanh", "tanh", samples=8000, backend="cupy"),
    "a rate": lambda: vf.smoothness.verify_rate("mixed", "i^2", max_samples=2**12, backend="cupy"),
    "a small network": lambda: vf.simulate_layerwise(dim=5, u_norm=1, samples=500, width=20, etas=1, backend="cupy"),
    "a network": lambda: vf.simulate_layerwise(
        dim=50, u_norm=1, samples=30_000, width=400, etas=[1, 2], backend="cupy"
    ),
    "alignment": lambda: vf.periodic.verify_alignment(0.1, dim=5, u_norm=1, eps=0.5, backend="cupy"),
    "a formula": lambda: vf.sample_expectation("tanh(x*y) + x^2", "x, y ~ N(0,1)", backend="cupy"),
    "a random matrix": lambda: vf.sample_expectation("norm(G)", "G ~ N(0,1)^(3,3)", samples=10**5, backend="cupy"),
    "a sampled lemma": lambda: vf.check_lemma("E[norm(G)] <= 2", "G ~ N(0,1)^(3,2)", effort=0.1, backend="cupy"),
    "Hermite coefficients": lambda: check_hermite(
        tc.hermite("gelu"), "gelu", samples=200_000, seed=0, backend=get_backend("cupy")
    ),
    "small runs": lambda: one_step(repeats=10),
    "runs with many samples": lambda: one_step(psi1=1500, features="gaussian"),
    "runs with many neurons": lambda: one_step(dim=100, psi1=1, psi2=20, dtype="float64"),
    "runs with a long test": lambda: one_step(dim=20, psi1=30, psi2=100, features="gaussian", dtype="float64"),
    "runs with large fits": lambda: one_step(psi1=40, psi2=35, repeats=1),
    "runs with the best ridge": lambda: one_step(psi1=40, psi2=35, repeats=1, ridge="best"),
    "a spike": lambda: vf.onestep.measure_spike("tanh", "tanh", repeats=1, backend="cupy"),
    "a second layer": lambda: vf.onestep.measure_second_layer("tanh", "tanh", dim=200, repeats=1, backend="cupy"),
    "training": lambda: vf.simulate_training(
        "relu", "z1 + z1*z2", dim=100, width=400, samples=4000, steps=2, eta=1, repeats=1, backend="cupy"
    ),
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", WORK)
def test_the_guard_asks_for_what_the_pools_take_and_less_than_twice_that(name, monkeypatch):
    import cupy

    get_backend("cupy")
    asked, taken, pool = [], [], cupy.get_default_memory_pool()

    class Watch(cupy.cuda.MemoryHook):
        def malloc_postprocess(self, **_):
            taken.append(pool.total_bytes())

    def note(size, *_, available=None):
        if available:  # of the GPU, beside what the work already holds
            asked.append(size + pool.used_bytes() - held)

    monkeypatch.setattr(memory, "require_memory", note)
    gc.collect()
    pool.free_all_blocks()
    before, held = pool.total_bytes(), pool.used_bytes()
    with Watch():
        WORK[name]()
    peak = max(taken) - before + 64 * reductions.DEVICE_THREADS  # the generator's state has a pool of its own
    assert peak <= max(asked) <= 2 * peak


@pytest.mark.gpu
def test_a_mean_is_refused_before_its_first_block(monkeypatch):
    import cupy

    class Nearly(cupy.cuda.Device):
        mem_info = (50 << 20, 8 << 30)

    get_backend("cupy")
    monkeypatch.setattr(cupy.cuda, "Device", Nearly)
    with pytest.raises(AccuracyError, match=r"on the GPU, a block of 2,097,152 samples needs 0\.\d+ GB"):
        wasteful_mean()


@pytest.mark.gpu
def test_simulations_give_their_memory_back():
    import cupy

    def free_after_a_run():
        gradient(2, 3, 1000)
        vf.sample_expectation("tanh(x)", "x ~ N(0,1)", samples=1000, backend="cupy")
        gc.collect()
        cupy.get_default_memory_pool().free_all_blocks()
        return cupy.cuda.Device().mem_info[0]

    first, *_, last = (free_after_a_run() for _ in range(4))
    assert first - last < 64 * reductions.DEVICE_THREADS  # less than one generator's state
