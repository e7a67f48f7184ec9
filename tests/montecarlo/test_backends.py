import sys

import numpy as np
import pytest
from scipy import stats

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.gaussian.activation import as_activation
from verification.montecarlo import streams
from verification.montecarlo.backends import get_backend
from verification.montecarlo.cupy_setup import try_parts

NAMES = "identity relu leaky_relu abs sign step hardtanh erf tanh sigmoid softplus gelu silu elu selu mish sin cos He5"
ACTIVATIONS = [*NAMES.split(), "atan(x)^3*sqrt(1+x^2)", "x^11", "min(cosh(x),2)", "2^x", "3"]
# Two keys whose seeds share the 32 bits that CuPy keeps.
COLLISION = (26521, 94074)


@pytest.mark.parametrize(
    ("method", "arguments", "law"),
    [
        ("normal", (), stats.norm),
        ("uniform", (), stats.uniform),
        ("exponential", (), stats.expon),
        ("chisquare", (np.int64(7),), stats.chi2(7)),
    ],
)
def test_streams_follow_their_laws_in_both_types(backend, method, arguments, law):
    narrow, wide = (
        device.to_host(getattr(device.stream(0, "test"), method)(*arguments, (333, 301)))
        for device in (get_backend(backend, dtype) for dtype in ("float32", np.float64))
    )
    assert (narrow.dtype, wide.dtype, wide.shape) == (np.float32, np.float64, (333, 301))
    np.testing.assert_allclose(narrow, wide, rtol=1e-6)
    assert stats.kstest(wide.ravel(), law.cdf).pvalue > 1e-4


def test_signs_and_integers_are_even_handed(backend):
    device = get_backend(backend)
    stream = device.stream(0)
    for drawn, values in ((stream.signs(6000), [-1, 1]), (stream.integers(3, 6000), [0, 1, 2])):
        seen, counts = np.unique(device.to_host(drawn), return_counts=True)
        assert seen.tolist() == values
        assert stats.chisquare(counts).pvalue > 1e-4


def test_normal_numbers_have_the_right_tails_and_independent_pairs():
    z = get_backend("numpy", "float64").stream(1).normal((64, 2, streams._RUN // 2))
    for level in (1, 3, 4):
        assert stats.binomtest(int((np.abs(z) > level).sum()), z.size, 2 * stats.norm.sf(level)).pvalue > 1e-4
    for products in (z[:, 0] * z[:, 1], (z[:, 0] ** 2 - 1) * (z[:, 1] ** 2 - 1), z[..., 1:] * z[..., :-1]):
        assert abs(products.mean()) < 4 * stats.sem(products, axis=None)


@pytest.mark.parametrize("word", [0, 2**64 - 1])
def test_extreme_bits_give_normal_numbers_that_are_finite_and_not_zero(word):
    class Bits:
        def random_raw(self, size):
            return np.full(size, word, np.uint64)

    z = np.abs(streams._box_muller(Bits(), 4, np.dtype("float32")))
    assert 0 < z.min() <= z.max() < 6.7


def test_a_stream_depends_on_its_whole_name_and_nothing_else(backend):
    device = get_backend(backend)
    names = [(0,), (1,), (2**64,), (0, 0), (0, "0"), (0, 1, 23), (0, 12, 3)]
    draws = [device.to_host(device.stream(*name).normal(2)).tobytes() for name in [*names, (0, np.int64(0))]]
    assert len(set(draws)) == len(names)
    assert draws[-1] == draws[3]


def test_streams_that_cupy_would_confuse_stay_apart(cupy_standin):
    first, second = COLLISION
    alone = [get_backend("cupy").stream(0, key).normal(3).tolist() for key in COLLISION]
    assert alone[0] == alone[1]
    device = get_backend("cupy")
    together = [device.stream(0, key).normal(3).tolist() for key in (first, second, first, second)]
    assert together[0] != together[1]
    assert together[:2] == together[2:]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_activations_and_derivatives_stay_on_the_device_and_in_type(backend, dtype):
    device, x = get_backend(backend, dtype), np.linspace(-3.1, 3, 12)
    for f in map(as_activation, [*ACTIVATIONS, np.tanh]):
        for g in (f, f.derivative()):
            values = g.on(device.xp)(device.asarray(x))
            assert isinstance(values, device.xp.ndarray)
            assert values.dtype == dtype
            np.testing.assert_allclose(device.to_host(values), g(x), rtol=1e-4, atol=1e-5, err_msg=g.label)


def test_linear_algebra(backend):
    device = get_backend(backend, "float64")
    root = np.random.default_rng(0).standard_normal((5, 8))
    host = root @ root.T
    matrix, right = device.asarray(host), device.asarray(host @ root)
    values, vectors = device.eigh(matrix)
    factor = device.cholesky(matrix)
    for product in ((vectors * values) @ vectors.T, factor @ factor.T):
        np.testing.assert_allclose(device.to_host(product), host, atol=1e-12)
    for solve in (device.solve, device.solve_positive):
        np.testing.assert_allclose(device.to_host(solve(matrix, right)), root, atol=1e-12)


def test_linear_algebra_raises_on_failure(backend):
    device = get_backend(backend)
    right = device.asarray([1, 2])
    for work, matrix in (
        (device.cholesky, [[1, 2], [2, 1]]),
        (lambda a: device.solve_positive(a, right), [[1, 2], [2, 1]]),
        (lambda a: device.solve(a, right), [[1, 1], [1, 1]]),
        (device.eigh, [[1, np.nan], [np.nan, 1]]),
    ):
        with pytest.raises(AccuracyError, match=r"failed in the simulation.*float64"):
            work(device.asarray(matrix))


def test_work_too_large_for_memory_is_refused(backend):
    device = get_backend(backend)
    device.require_memory(1e6, "the matrix", "Shrink it")
    for size in (8e15, 10**400):
        with pytest.raises(AccuracyError, match=r"the matrix needs .* GB of memory, but .* is free\. Shrink it\.$"):
            device.require_memory(size, "the matrix", "Shrink it")


@pytest.mark.parametrize(("name", "dtype", "hint"), [("cuppy", "float32", '"cupy"'), ("numpy", "float16", "float64")])
def test_unknown_names_are_refused(name, dtype, hint):
    with pytest.raises(InputError, match=hint):
        get_backend(name, dtype)


def test_without_cupy_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match=r"not installed.*pip install .cupy-cuda12x\[ctk\]"):
        get_backend("cupy")


@pytest.mark.parametrize(
    ("broken", "error", "message"),
    [
        ("cupy.cuda.runtime.memGetInfo", RuntimeError("InsufficientDriver"), "no working GPU.*Insuff.*NVIDIA driver"),
        ("cupy.zeros", RuntimeError("libnvrtc.so.12"), r"a GPU and its driver, but .* NVRTC.*libnvrtc.*\[ctk\]"),
        ("cupy.linalg.cholesky", ImportError("libcusolver.so.11"), r"cannot use cuSOLVER.*libcusolver.*\[ctk\]"),
        ("cupy.zeros", MemoryError(), "no free memory"),
    ],
)
def test_the_error_names_the_part_of_cuda_that_is_missing(cupy_standin, monkeypatch, broken, error, message):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(broken, fail)
    try_parts.cache_clear()
    with pytest.raises(InputError, match=message):
        get_backend("cupy")


def test_uniform_numbers_have_53_random_bits(backend):
    device = get_backend(backend, "float64")
    words = (device.to_host(device.stream(0).uniform(4000)) * 2**53).astype(np.int64)
    ones = ((words[:, None] >> np.arange(53)) & 1).sum(axis=0)
    assert np.abs(ones - 2000).max() < 4.5 * 1000**0.5


def test_the_stand_in_refuses_what_cupy_refuses(cupy_standin):
    import cupy

    device, host = cupy.ones(2), np.ones(2)
    for mistake in (
        lambda: device + host,
        lambda: host * device,
        lambda: device @ host,
        lambda: cupy.sin(host),
        lambda: cupy.sin([1.0]),
        lambda: cupy.stack([device, host]),
        lambda: cupy.where(device > 0, host, 0),
        lambda: device.sum(where=True),
        lambda: np.asarray(device),
    ):
        with pytest.raises(TypeError):
            mistake()
    assert isinstance(device.sum(), cupy.ndarray)
