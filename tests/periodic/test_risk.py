import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import theorycalc as tc
from tests.periodic.oracles import FUNCTIONS, REFERENCE, TARGETS, gaussian_grid

periodic = tc.periodic
W, A = np.array([[0.9, -0.4], [0.2, 0.8], [-1.1, -0.3], [1e-3, 0]]), np.array([0.5, -1.2, 0.3, 40])
U = np.array([[0.5, 0.7], [0.8, -0.3]])
X, WEIGHTS = gaussian_grid(2)


def labels(target, u):
    return FUNCTIONS[target](X @ np.atleast_2d(u).T).sum(axis=1)


@pytest.mark.parametrize("target", FUNCTIONS)
@pytest.mark.parametrize("u", [U[0], U], ids=["single", "multi"])
def test_risk_is_its_definition(target, u):
    result = periodic.network_risk(W, A, u, target=target)
    exact = WEIGHTS @ (labels(target, u) - np.sin(X @ W.T) @ A) ** 2 / 2
    assert result.risk == pytest.approx(exact, rel=1e-12)
    assert result.error < 1e-11


def test_risk_of_a_wide_network():
    rng = np.random.default_rng(0)
    w, a = rng.normal(size=(400, 2)), rng.normal(size=400) / 20
    exact = WEIGHTS @ (labels("sin", U[0]) - np.sin(X @ w.T) @ a) ** 2 / 2
    assert periodic.network_risk(w, a, U[0]).risk == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize("u_norm", [1e-9, 1, 1000])
def test_a_tiny_risk_keeps_its_digits(u_norm):
    w = u_norm * (1 + 2.0**-40)
    with mpmath.workdps(120):
        p, q = mpmath.mpf(w), mpmath.mpf(u_norm)
        cross = mpmath.exp(-((p - q) ** 2) / 2) - mpmath.exp(-((p + q) ** 2) / 2)
        exact = (1 - mpmath.exp(-2 * p * p) / 2 - mpmath.exp(-2 * q * q) / 2 - cross) / 2
    assert periodic.network_risk([w], 1, [u_norm]).risk == pytest.approx(float(exact), rel=1e-14, abs=0)


def test_a_risk_lost_in_rounding_says_so():
    assert periodic.network_risk([[1, 0], [3, 0]], [0.75, -0.25], [1, 0], target="sin(x)^3").risk == 0
    result = periodic.network_risk([1, 0], 1, [1, 0], target=np.sin)
    assert result.risk <= result.error
    assert "known only to" in result.notes[0]


@pytest.mark.parametrize("target", ["sin(x)^3", "tanh(x/2) + x^2"])
@pytest.mark.parametrize("ridge", [0, 0.01])
def test_best_second_layer_is_least_squares(target, ridge):
    w = np.vstack([W[:3], -W[0], W[1], [0, 0]])
    roots, features, y = np.sqrt(WEIGHTS), np.sin(X @ w.T), labels(target, U)
    system = np.vstack([roots[:, None] * features, math.sqrt(ridge) * np.eye(len(w))])
    exact = np.linalg.lstsq(system, np.append(roots * y, np.zeros(len(w))), rcond=1e-10)[0]
    result = periodic.best_second_layer(w, U, target=target, ridge=ridge)
    assert result.a == pytest.approx(exact, abs=1e-11)
    assert result.risk == pytest.approx(WEIGHTS @ (y - features @ exact) ** 2 / 2, rel=1e-11)
    assert not result.notes


def test_nearly_dependent_neurons_are_named():
    result = periodic.best_second_layer(np.linspace(0.1, 2, 40)[:, None], [1.234])
    assert result.risk < 1e-14
    assert any("nearly dependent" in note for note in result.notes)


@pytest.mark.parametrize("target", FUNCTIONS)
def test_lemma_14_by_nested_means(target):
    result = periodic.risk_decomposition(W, A, [1.1, 0], target=target)
    values, weights = (np.sin(X @ W.T) @ A).reshape(80, 80), WEIGHTS.reshape(80, 80)
    given_z = (weights * values).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    bias = (weights * (labels(target, [1.1, 0]).reshape(80, 80) - given_z) ** 2).sum() / 2
    assert result.bias == pytest.approx(bias, rel=1e-12)
    assert result.variance == pytest.approx((weights * (values - given_z) ** 2).sum() / 2, rel=1e-12)


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), log_norm=st.floats(-8, 3))
def test_bias_and_variance_add_up(seed, log_norm):
    rng = np.random.default_rng(seed)
    w, u = (10**log_norm * rng.normal(size=shape) for shape in ((5, 3), 3))
    result = periodic.risk_decomposition(w, rng.normal(size=5), u)
    assert result.bias + result.variance == pytest.approx(result.risk, rel=1e-8, abs=0)


def test_lemma_8():
    w, u = W[0], U[0]
    printed = math.exp((w @ w - u @ u) / 2) * math.sinh(u @ w) / math.sinh(w @ w)
    fit = periodic.single_neuron_fit(w, u)
    assert fit.a == pytest.approx(printed, rel=1e-14)
    assert fit.risk == pytest.approx(WEIGHTS @ (np.sin(X @ u) - printed * np.sin(X @ w)) ** 2 / 2, rel=1e-12)
    assert "10000" in fit.failed_hypotheses[0]
    near = periodic.single_neuron_fit([1, 1e-9], [1, 0])
    assert near.risk == pytest.approx(1e-18 * (1 + math.exp(-2)) / 4, rel=1e-12, abs=0)
    assert (near.bound, near.failed_hypotheses) == (pytest.approx(4 * math.sqrt(1e-9)), ())
    far = periodic.single_neuron_fit([100, 0], [100, 0])
    assert (far.a, far.risk, len(far.failed_hypotheses)) == (1, 0, 1)


@pytest.mark.parametrize("case", REFERENCE["baselines"])
@pytest.mark.parametrize("route", ["closed form", "quadrature"])
def test_baselines(case, route):
    target = TARGETS[case["target"]]
    result = periodic.baseline_risks(
        u_norm=case["u_norm"], target=FUNCTIONS[target] if route == "quadrature" else target
    )
    for name in ("zero_risk", "linear_risk", "linear_coefficient"):
        assert getattr(result, name) == pytest.approx(float(case[name]), rel=1e-13)


def test_baselines_with_an_intercept_and_at_a_tiny_norm():
    even = periodic.baseline_risks(u_norm=1, target="cos")
    assert (even.intercept, even.linear_risk) == pytest.approx((math.exp(-0.5), (1 - math.exp(-1)) ** 2 / 4))
    assert periodic.baseline_risks(u_norm=1e-8).linear_risk == pytest.approx(1e-48 / 12, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: periodic.network_risk(W, A[:2], U), "one weight for each"),
        (lambda: periodic.network_risk(W, A * math.inf, U), "a must be finite"),
        (lambda: periodic.best_second_layer(W, [1, 2, 3]), "same dimension"),
        (lambda: periodic.best_second_layer(W, U, ridge=-1), "ridge"),
        (lambda: periodic.risk_decomposition(W, A, U), "one vector"),
        (lambda: periodic.risk_decomposition(W, A, [0, 0]), "not zero"),
        (lambda: periodic.single_neuron_fit(W, U[0]), "one vector"),
        (lambda: periodic.baseline_risks(u_norm=0), "u_norm"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(tc.InputError, match=message):
        call()


def test_a_linear_risk_that_is_lost_in_rounding_says_so():
    assert "known only to" in tc.periodic.baseline_risks(u_norm=1e-9, target="tanh").notes[0]
    assert not tc.periodic.baseline_risks(u_norm=0.01, target="tanh").notes
