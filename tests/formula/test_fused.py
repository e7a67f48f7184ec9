"""Fused formulas against the same formulas step by step, which NumPy computes one whole array at a time."""

import tracemalloc

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from scipy.special import ndtr

import theorycalc as tc
from tests.formula.strategies import formulas
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_function, array_library
from theorycalc.formula.numbers.fused import tiles
from theorycalc.formula.numbers.fused.function import Fused
from theorycalc.formula.parser import parse
from verification.montecarlo.backends import get_backend

ODD = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-30, -1e30, 1.0, -1.0]


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_BYTES", 64)


def step_by_step(expr, names, *arrays):
    with np.errstate(all="ignore"):
        return Program(expr, names, array_library())(*arrays)


@pytest.mark.slow
@settings(max_examples=60)
@given(formulas)
def test_tiles_change_no_bit(text):
    x = np.concatenate([ODD, np.linspace(-4, 4, 2**15 + 3)])
    for f in (tc.activation(text), tc.activation(text).derivative()):
        expected, given, spare = step_by_step(f.expr, ["x"], x), x.copy(), x.copy()
        np.testing.assert_array_equal(f.on(np)(given), expected)
        np.testing.assert_array_equal(given, x)
        np.testing.assert_array_equal(f.on(np)(spare, overwrite=True), expected)


def test_a_rare_choice_is_computed_only_on_the_tiles_that_take_it(small_tiles):
    seen = []

    def counted(values, out):
        seen.append(values.max())
        np.negative(values, out=out)

    x = np.arange(80.0)
    found = Fused(lambda t: np.where(t == 43, t.through(counted) + t * t, t + 1) - t * t, np)(x)
    np.testing.assert_array_equal(found, np.where(x == 43, -x, x + 1 - x * x))
    assert len(seen) == 1


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: np.where(x > 2, np.where(y > 0, np.exp(x), x * y), np.sin(y)),
        lambda x, y: np.where(x > 2, np.exp(y), x) + np.where(y > 1, np.exp(y), y),
        lambda x, y: np.where(x > 2, np.exp(y) + 1, np.where(y > 1, np.exp(y) * x, 0.5)),
        lambda x, y: np.where(np.where(x > 2, np.exp(y), x) > 1, x * y, x * y),
        lambda x, y: np.where(x > 2, x > y, x > 2) * np.where(y > 9, np.sign(x), x),
    ],
)
@pytest.mark.parametrize("shape", [(12, 40), (12, 1), (1, 1)])
def test_choices_that_nest_or_share_steps(small_tiles, function, shape, overwrite):
    generator = np.random.default_rng(0)
    one, other = 1.3 * generator.standard_normal((12, 40)), 1.3 * generator.standard_normal(shape)
    for x, y in ((one, other), (other, one)):
        np.testing.assert_array_equal(Fused(function, np)(x.copy(), y, overwrite=overwrite), function(x, y))


@pytest.mark.parametrize(
    "shapes",
    [
        [(41,), (41,), (41,)],
        [(5, 1), (1, 7), (5, 7)],
        [(3, 11), (1, 1), (11,)],
        [(), (2, 1, 9), (4, 1)],
        [(1,), (1,), (1,)],
        [(0, 3), (3,), ()],
    ],
)
@pytest.mark.parametrize("overwrite", [False, True])
def test_arguments_are_broadcast(backend, small_tiles, shapes, overwrite):
    device, generator = get_backend(backend, "float64"), np.random.default_rng(0)
    x, y, z = (generator.standard_normal(shape[::-1]).T for shape in shapes)

    def function(x, y, z):
        return np.where(x > y, np.exp(-y * y) * x, np.tanh(z) - x) - 3 * np.maximum(np.sin(z), x) * -np.cos(y)

    found = Fused(function, device.xp)(*(device.asarray(a.copy("K")) for a in (x, y, z)), overwrite=overwrite)
    assert found.shape == np.broadcast_shapes(*shapes)
    np.testing.assert_allclose(device.to_host(found), function(x, y, z), rtol=1e-13)


def test_a_formula_may_have_more_variables_than_a_kernel_has_parameters(backend, small_tiles):
    device, names = get_backend(backend), [f"a{k}" for k in range(70)]
    expr = parse(" + ".join(f"{a}*{b}" for a, b in zip(names, names[::-1], strict=True)), names)
    arrays = [np.random.default_rng(k).random((6, 1) if k == 3 else (6, 5)) for k in range(70)]
    found = array_function(expr, names, xp=device.xp)(*map(device.asarray, arrays), overwrite=True)
    np.testing.assert_allclose(device.to_host(found), step_by_step(expr, names, *arrays), rtol=1e-5)


@pytest.mark.parametrize("text", ["sign(x)", "step(x)", "relu(x)", "min(1, x)", "x*10^60 - x^9", "1/x", "x", "2"])
def test_zeros_infinities_and_nan_are_treated_as_numpy_treats_them(backend, text):
    device, f = get_backend(backend), tc.activation(text)
    expected = step_by_step(f.expr, ["x"], np.float32(ODD))
    np.testing.assert_array_equal(device.to_host(f.on(device.xp)(device.asarray(ODD))), expected)


def test_memory_does_not_grow_with_the_formula():
    f, x = tc.activation(" + ".join(f"tanh(x - {k}/7)" for k in range(40))).on(np), np.zeros(2**18)
    f(x)
    tracemalloc.start()
    f(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * x.nbytes


@pytest.mark.parametrize("text", ["sin", "mish", "gelu", "He9", "binom(2x, x)/4^x", "zeta(x)*digamma(x)"])
def test_a_formula_and_its_derivative_are_one_launch_each(cupy_standin, text):
    device, f = get_backend("cupy"), tc.activation(text)
    x = device.asarray([1.5, 2.5])
    f.on(device.xp)(x), f.derivative().on(device.xp)(x)
    assert cupy_standin.launches == 2


def test_the_normal_distribution_in_float32_keeps_its_lower_tail():
    phi, x = tc.activation("Phi").on(np), np.linspace(-12.9, 8, 200_001, dtype=np.float32)
    # Rounding x² alone moves the tail by x²/2 units in the last place.
    assert (np.abs(phi(x) / ndtr(x.astype(float)) - 1) < 5e-7 + 4e-8 * np.minimum(x, 0) ** 2).all()
    np.testing.assert_array_equal(
        phi(np.float32([-np.inf, -1e30, -20, 0, 9, 1e30, np.nan])), [0, 0, 0, 0.5, 1, 1, np.nan]
    )


@pytest.mark.parametrize("order", [0, 1, 5, 20])
def test_polygamma_far_out_and_of_high_order(backend, order):
    device, f, places = get_backend(backend, "float64"), tc.activation("digamma"), [1e-3, 0.5, 7.25, 40.0, 1e3, 1e12]
    for _ in range(order):
        f = f.derivative()
    with mpmath.workdps(60):
        expected = [float(mpmath.psi(order, x)) for x in places]
    np.testing.assert_allclose(device.to_host(f.on(device.xp)(device.asarray(places))), expected, rtol=1e-12)
