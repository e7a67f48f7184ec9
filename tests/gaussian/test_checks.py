"""The simulations behind --verify agree with right values, and catch slightly wrong ones."""

from dataclasses import replace

import pytest

import theorycalc as tc
import verification as vf
from verification.montecarlo.backends import get_backend
from verification.simulations.gaussian.moments import check_hermite, check_kernel, check_mean
from verification.simulations.gaussian.tau import SAMPLES, check_tau


def options(backend="numpy", samples=200_000, dtype="float64"):
    return {"samples": samples, "seed": 0, "backend": get_backend(backend, dtype)}


@pytest.mark.parametrize("text", ["softplus", "step(x-7)", "sech(1e5*(x-0.37))", "exp(5x)"])
def test_mean(text, backend):
    result = tc.gaussian_mean(text)
    assert check_mean(result, text, **options(backend)).verdict == "agrees"
    assert check_mean(replace(result, value=1.05 * result.value), text, **options(backend)).verdict == "disagrees"


def test_hermite(backend):
    result = tc.hermite("gelu")
    wrong = (*result.coefficients[:4], -result.coefficients[4], *result.coefficients[5:])
    assert check_hermite(result, "gelu", **options(backend)).verdict == "agrees"
    for broken in (replace(result, coefficients=wrong), replace(result, mu2=1.1 * result.mu2)):
        assert check_hermite(broken, "gelu", **options(backend)).verdict == "disagrees"


def test_kernel(backend):
    result = tc.dual_kernel("tanh", "relu", rho=[-1, 0.2, 0.9], std=(1, 2))
    assert check_kernel(result, "tanh", "relu", **options(backend)).verdict == "agrees"
    assert check_kernel(replace(result, std=(1, 2.1)), "tanh", "relu", **options(backend)).verdict == "disagrees"


def test_the_check_of_tau_has_power():
    result = tc.tau_star("tanh", "tanh")

    def check(**changes):
        return check_tau(replace(result, **changes), "tanh", "tanh", **options(samples=SAMPLES // 2))

    right = check()
    assert right.verdict == "agrees"
    assert right.stderr < 0.01 * result.tau
    assert check(tau=1.1 * result.tau).verdict == check(tau=0.9 * result.tau).verdict == "disagrees"
    # The loss is right for this κ, so only the slope gives it away.
    kappa = 1.002 * result.kappa
    beside = check(kappa=kappa, tau=tc.tau_curve("tanh", "tanh", kappa=kappa).loss[0])
    assert beside.verdict == "disagrees"
    assert "not a minimiser" in beside.reason


def test_the_wrong_well_is_caught():
    pair = "sin", "sin(x)+2sin(4x)"
    curve = tc.tau_curve(*pair, kappa=[1 + k / 1000 for k in range(300)])
    kappa, loss, _ = curve.iloc[curve.loss.argmin()]
    local = replace(tc.tau_star(*pair), kappa=kappa, tau=loss)
    assert "not the global minimiser" in check_tau(local, *pair, **options(samples=20_000)).reason


@pytest.mark.parametrize(
    ("pair", "center"), [(("sign", "tanh(2x)"), False), (("relu", "softplus"), True), (("tanh", "2sign(x)"), False)]
)
def test_tau_on_every_back_end(pair, center, backend):
    result = tc.tau_star(*pair, center=center)
    check = check_tau(result, *pair, **options(backend, 8000, "float32"))
    assert check.verdict != "disagrees"
    assert abs(check.value - result.tau) < 4 * check.stderr < result.tau


def test_what_sampling_cannot_see_is_inconclusive():
    pair = "tanh(x)+1e3*exp(-1e8*(x-0.37)^2)", "tanh"
    assert vf.verify_tau(*pair, samples=5000).verdict == "inconclusive"
    far = tc.gaussian_mean("sin", mean=1000000.1)
    assert check_mean(far, "sin", **options(dtype="float32")).verdict == "inconclusive"


def test_a_tau_too_small_to_simulate_is_inconclusive():
    pair = "erf", "erf(x)+1e-6*x"
    assert vf.verify_tau(*pair, samples=5000).verdict == "inconclusive"
