"""Sampling takes float32 by itself only where the result is as good as float64's."""

import numpy as np
import pytest

import verification as vf
from verification.simulations.expectations import estimates, narrowing

NORMAL = "x ~ N(0,1); y ~ N(0,1)"


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(narrowing, "LEAST_SAMPLES", 10_000)


def by_type(formula, domain, **options):
    """The results by default, in float32 and in float64."""
    options = {"samples": 20_000, **options}
    return [
        vf.sample_expectation(formula, domain.split("; "), dtype=t, **options) for t in (None, "float32", "float64")
    ]


@pytest.mark.parametrize(
    ("formula", "domain", "at"),
    [
        ("tanh(x + y/2)*exp(-x^2/4) + abs(x*y)", NORMAL, None),
        ("step(x)*log(exp(x) + exp(y))", NORMAL, None),
        ("sin(a*x)/u", "x ~ N(1, 4); u ~ uniform(1, b)", {"a": 0.7, "b": 3}),
        ("sqrt(x^2 + y^2) + exp(x)/(1 + exp(x) + exp(y))", NORMAL, None),
        ("exp(-(x - y)^2/2)*silu(x) + log(cosh(x + y))", NORMAL, None),
        ("log(u)", "u ~ uniform(1, 2)", None),
        ("norm(w)*gelu(x)", "x ~ N(0,1); w in R^d", {"w": [1, 2]}),
        ("Var[tanh(x + y)]", NORMAL, None),
    ],
)
def test_a_tame_formula_takes_float32(backend, formula, domain, at):
    default, narrow, wide = by_type(formula, domain, at=at, backend=backend)
    assert default.value == narrow.value != wide.value
    assert abs(default.value - wide.value) < 1e-3 * wide.error
    assert default.error == pytest.approx(wide.error, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "domain", "at"),
    [
        ("sin(x)^2", "x ~ N(1e9, 1)", None),
        ("(u - 1e7)^2", "u ~ uniform(1e7, 1e7 + 1)", None),
        ("cos(x + a - b)", NORMAL, {"a": 1e8 + 1, "b": 1e8}),
        ("(1 - cos(x/100))/x^2", NORMAL, None),
        ("1/3 + 1e-7*x", NORMAL, None),
        ("1e-60*x^2", NORMAL, None),
        ("(x + 3000)^2 - x*(x + 6000) + y/1000", NORMAL, None),
    ],
)
def test_float64_stays_where_float32_is_wrong(formula, domain, at):
    default, narrow, wide = by_type(formula, domain, at=at)
    assert abs(narrow.value - wide.value) > wide.error
    assert (default.value, default.error) == (wide.value, wide.error)


@pytest.mark.parametrize(
    ("formula", "domain", "options"),
    [
        ("tanh(x)", NORMAL, {"samples": 5000}),
        ("tanh(x + a)", NORMAL, {"at": {"a": [1, 1 + 1e-9]}}),
        ("tanh(x)", "x ~ exponential(1)", {}),
        ("tanh(sum(x))", "x ~ N(0,1)^3", {}),
    ],
)
def test_float64_stays_for_short_runs_several_cases_and_other_laws(formula, domain, options):
    default, _, wide = by_type(formula, domain, **options)
    np.testing.assert_array_equal(default.value, wide.value)


def test_a_trial_that_overstates_the_spread_does_not_decide(monkeypatch):
    monkeypatch.setattr(estimates.Sampling, "_spread", lambda *_: 1.0)
    default, _, wide = by_type("1/3 + 1e-7*x", NORMAL)
    assert default.value == wide.value
