"""Means of functions with removable or integrable singularities, many features, or growth that only rules can see."""

import math

import numpy as np
import pytest
from scipy import integrate, special

import theorycalc as tc
from theorycalc.gaussian.quadrature.fitted import fit
from theorycalc.gaussian.smoothing import smoothing
from theorycalc.gaussian.wave_limits import local_mean


@pytest.mark.parametrize(
    ("text", "f"), [pytest.param("1/Gamma(x)", special.rgamma, marks=pytest.mark.slow), ("lgamma(x)", special.gammaln)]
)
def test_the_poles_of_gamma_do_not_hide_a_mean(text, f):
    starts = np.arange(-10.0, 10.0)
    parts = integrate.tanhsinh(lambda x: f(x) * np.exp(-x * x / 2), starts, starts + 1, atol=1e-14).integral
    assert tc.gaussian_mean(text).value == pytest.approx(parts.sum() / math.sqrt(2 * math.pi), rel=1e-11)


def test_a_function_that_rounds_to_its_limit_makes_no_false_jump():
    assert tc.gaussian_mean("floor(tanh(10x)*hardtanh(x))+1").value == pytest.approx(1, abs=1e-14)
    assert tc.gaussian_mean("step(exp(-1000*x^2))").value == pytest.approx(1, abs=1e-14)
    assert tc.gaussian_mean("floor(exp(-x^2))+1").value == pytest.approx(1, abs=1e-14)


def test_many_features_share_their_panels():
    shifts = np.arange(100) / 25
    f = tc.activation("+".join(f"tanh(x-{shift})" for shift in shifts))
    assert len(fit(f).mesh.edges) < 100
    x = np.linspace(-12, 12, 241)
    expected = np.tanh(x[:, None] - shifts).sum(axis=1) @ np.exp(-x * x / 2) / (10 * math.sqrt(2 * math.pi))
    assert tc.gaussian_mean(f).value == pytest.approx(expected, rel=1e-13)


@pytest.mark.slow
def test_too_many_digits_are_no_fault_of_the_integrand():
    with pytest.raises(tc.AccuracyError, match="fewer digits"):
        tc.gaussian_mean("mish", digits=1000)


@pytest.mark.parametrize("text", ["exp(1e-60*x^3)", "1/Phi(x)"])
def test_growth_beyond_every_sample_is_refused(text):
    with pytest.raises(tc.InputError, match="grows too fast"):
        tc.gaussian_mean(text)


@pytest.mark.parametrize("text", ["abs(sin(x))+tanh(x)", "floor(x/2)", "softsign(x)*sin(x)", "relu(x*cos(x))"])
def test_an_oscillating_function_is_smoothed_with_its_slope(text):
    f, t = tc.activation(text), np.array([-41.3, 0.2, 7.7])
    h = smoothing(f)
    values, slopes = h.jets(t, 2)[0] + [[float(h.exact_constant)], [0]]
    for k, centre in enumerate(t):
        assert values[k] == pytest.approx(tc.gaussian_mean(f, mean=centre).value, abs=1e-12)
        assert slopes[k] == pytest.approx(tc.gaussian_mean(f"({text})*(x-({centre}))", mean=centre).value, abs=1e-12)


@pytest.mark.parametrize(
    "text", ["floor(2x)*tanh(x)", "x*sin(x)^2+sin(tanh(x))", "softsign(floor(10x))", "cos(relu(3x))"]
)
def test_the_local_mean_is_the_average_under_a_wide_window(text):
    mean = tc.activation(local_mean(tc.activation(text).expr))
    for centre in (-70, 70):
        found, expected = (tc.gaussian_mean(f, mean=centre, std=4).value for f in (mean, text))
        assert found == pytest.approx(expected, abs=1e-7)
