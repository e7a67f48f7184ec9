"""The quicker functions for samples in float64, against mpmath."""

import mpmath
import numpy as np
import pytest

from theorycalc.formula.numbers import arrays
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.numbers.fused import sampled as substitutes
from theorycalc.formula.parser import parse

EPS = np.finfo(float).eps
COUNT = 1 << 15  # fewer are not fused


@pytest.fixture(autouse=True)
def _our_own_functions(monkeypatch):
    """All of them, on any processor."""
    monkeypatch.setattr(substitutes, "has_wide_vectors", lambda: False)
    arrays._fused.cache_clear()
    yield
    arrays._fused.cache_clear()


def sampled(text, x, dtype=float, **options):
    x = np.asarray(x, dtype=dtype)
    return array_function(parse(text), sampled=True)(np.resize(x, max(COUNT, len(x))), **options)[: len(x)]


def exact(function, x):
    with mpmath.workdps(40):
        return np.array([float(function(each)) for each in x.tolist()])


def spread(largest):
    generator = np.random.default_rng(0)
    sizes = [generator.uniform(0, min(largest, 8), 1500), np.geomspace(1e-300, 1, 50), np.geomspace(1, largest, 500)]
    return np.concatenate(sizes) * generator.choice([-1, 1], 2050)


@pytest.mark.parametrize("largest", [1e6, 1e300])
def test_sine_and_cosine(largest):
    x = np.concatenate([spread(largest), np.arange(-200, 200) * np.pi / 2])
    np.testing.assert_allclose(sampled("sin(x)", x), exact(mpmath.sin, x), rtol=2 * EPS)
    np.testing.assert_allclose(sampled("cos(x)", x), exact(mpmath.cos, x), rtol=0, atol=2 * EPS)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", ["tanh", "atan", "log1p"])
def test_functions_that_keep_their_relative_accuracy(name, dtype):
    between_points = (np.arange(-300, 300) + 0.5) / np.array([[1024], [256]])
    x = np.concatenate([spread(1e30), between_points.ravel(), np.linspace(18, 140, 500)]).astype(dtype)
    x = x[x > -1] if name == "log1p" else x
    found = sampled(f"{name}(x)", x, dtype)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, exact(getattr(mpmath, name), x), rtol=4 * np.finfo(dtype).eps)


def test_the_pole_of_log1p():
    np.testing.assert_array_equal(sampled("log1p(x)", [-1, -2, np.inf]), [-np.inf, np.nan, np.inf])


def test_erf():
    x = spread(1e10)
    np.testing.assert_allclose(sampled("erf(x)", x), exact(mpmath.erf, x), rtol=4 * EPS)


def test_the_normal_distribution_keeps_its_lower_tail():
    x = spread(37.5)
    # Rounding x² alone moves the tail by x²/4 units in the last place.
    assert (np.abs(sampled("Phi(x)", x) / exact(mpmath.ncdf, x) - 1) <= EPS * (5 + np.minimum(x, 0) ** 2 / 2)).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sin(x)", [0, np.nan, np.nan]),
        ("cos(x)", [1, np.nan, np.nan]),
        ("erf(x)", [0, -1, 1]),
        ("Phi(x)", [0.5, 0, 1]),
        ("tanh(x)", [0, -1, 1]),
        ("atan(x)", [0, -np.pi / 2, np.pi / 2]),
    ],
)
def test_zero_infinities_and_nan(text, expected):
    np.testing.assert_array_equal(sampled(text, [0, -np.inf, np.inf, np.nan]), [*expected, np.nan])
    assert sampled(text, [0]) == expected[0]


@pytest.mark.parametrize(
    "text", ["sin(x + pi/2)", "cos(x)", "sin(x - 7*pi/2)", "erf(6 + 1e7*x)", "Phi(8 + 1e7*x)", "tanh(18 + 2e7*x)"]
)
def test_no_value_passes_one(text):
    assert np.abs(sampled(text, np.linspace(-1e-7, 1e-7, COUNT))).max() == 1


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_argument_that_is_needed_again_is_kept(overwrite):
    x = np.linspace(-9, 9, 3 * COUNT + 1)
    for text, expected in {
        "sin(x)": np.sin(x),
        "tanh(x)": np.tanh(x),
        "atan(x)*tanh(x) + x": np.arctan(x) * np.tanh(x) + x,
        "x*cos(sin(2*x)) + sin(x)": x * np.cos(np.sin(2 * x)) + np.sin(x),
    }.items():
        np.testing.assert_allclose(sampled(text, x, overwrite=overwrite), expected, rtol=0, atol=50 * EPS)


def test_arguments_of_other_shapes():
    x, a, b = np.linspace(-9, 9, 2 * COUNT).reshape(-1, 2).T, np.array([[1.0], [2.0]]), np.array(3.0)
    found = array_function(parse("sin(x)*cos(a) + tanh(b)*atan(x)", variables=["x", "a", "b"]), "xab", sampled=True)(
        x, a, b
    )
    np.testing.assert_allclose(found, np.sin(x) * np.cos(a) + np.tanh(b) * np.arctan(x), rtol=0, atol=8 * EPS)
