"""An exponential that leaves the floats inside a formula must not leave a finite value that is wrong."""

import mpmath as mp
import numpy as np
import pytest

import theorycalc as tc
import verification as vf
from theorycalc.formula.numbers import rescue
from theorycalc.formula.numbers.multiprecision import mpmath_function
from theorycalc.formula.parser import parse
from theorycalc.formula.respelling import respelt
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.smoothing.far_waves import far_side
from verification.montecarlo.backends import get_backend

# Each overflows or underflows on the way from |x| = 0.71 on, or in float32 from 0.09.
FORMULAS = {
    "tanh(log(1+exp(1000x))/1000)": lambda x: mp.tanh(mp.log1p(mp.exp(1000 * x)) / 1000),
    "atan(log(cosh(1000x))/1000)": lambda x: mp.atan(mp.log(mp.cosh(1000 * x)) / 1000),
    "tanh(log(exp(1000x)+exp(-500x))/1000)": lambda x: mp.tanh(mp.log(mp.exp(1000 * x) + mp.exp(-500 * x)) / 1000),
    "1/(1+asinh(exp(1000x))/1000)": lambda x: 1 / (1 + mp.asinh(mp.exp(1000 * x)) / 1000),
    "exp(log(sigmoid(1000x))/1000)": lambda x: (1 + mp.exp(-1000 * x)) ** mp.mpf("-0.001"),
    "sigmoid(log(softplus(1000x))/1000)": lambda x: mp.sigmoid(mp.log(mp.log1p(mp.exp(1000 * x))) / 1000),
    "tanh(log(Phi(60x))/1000)": lambda x: mp.tanh(mp.log(mp.ncdf(60 * x)) / 1000),
    "exp(500x)/sqrt(1+exp(1000x))": lambda x: (1 + mp.exp(-1000 * x)) ** -0.5,
    "exp(1000x-1)/(1+exp(1000x))": lambda x: 1 / mp.e / (1 + mp.exp(-1000 * x)),
    "tanh(exp(1000x)*exp(-999x))": lambda x: mp.tanh(mp.exp(x)),
    "x/(1+abs(x)^1000)^(1/1000)+1": lambda x: x / (1 + abs(x) ** 1000) ** mp.mpf("0.001") + 1,
    "tanh(log2(1+2^(1000x))/1000)": lambda x: mp.tanh(mp.log1p(2 ** (1000 * x)) / mp.log(2) / 1000),
    "tanh(log(log(1+exp(1000x)))/1000)": lambda x: mp.tanh(mp.log(mp.log1p(mp.exp(1000 * x))) / 1000),
    "tanh(Gamma(3/2)*log(cosh(1000x))/1000)": lambda x: mp.tanh(mp.gamma(1.5) * mp.log(mp.cosh(1000 * x)) / 1000),
    "tanh(log(1-sigmoid(1000x))/1000)": lambda x: mp.tanh(-mp.log1p(mp.exp(1000 * x)) / 1000),
    "tanh(log(1-tanh(500x)^2)/1000)": lambda x: mp.tanh(-mp.log(mp.cosh(500 * x)) / 500),
}
POINTS = np.array([-3, -0.8, -0.72, -0.05, 0, 0.002, 0.3, 0.7102, 0.73, 1, 4])


def true_mean(f):
    half = [0, 0.003, 0.03, 0.3, 0.97, 0.997, 1, 1.003, 1.03, 3, 9]
    return float(mp.quad(lambda x: (f(x) + f(-x)) * mp.npdf(x), half, method="gauss-legendre"))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-3)])
@pytest.mark.parametrize("text", FORMULAS)
def test_the_values_on_each_back_end(text, dtype, tolerance, backend):
    device = get_backend(backend, dtype)
    values = device.to_host(tc.activation(text).on(device.xp)(device.asarray(POINTS)))
    assert values.dtype == dtype
    assert values == pytest.approx([float(FORMULAS[text](mp.mpf(x))) for x in POINTS], abs=tolerance)


@pytest.mark.parametrize("text", FORMULAS)
def test_each_engine_gives_the_true_mean(text):
    true = true_mean(FORMULAS[text])
    assert tc.gaussian_mean(text).value == pytest.approx(true, rel=1e-11)
    assert tc.expectation(text, "x ~ N(0,1)").value == pytest.approx(true, rel=1e-10)
    sampled = vf.sample_expectation(text, "x ~ N(0,1)", samples=50_000)
    assert abs(sampled.value - true) < 4 * sampled.error


def test_without_the_second_form_the_value_is_wrong(monkeypatch):
    monkeypatch.setattr(rescue, "_carriers", lambda node: [])
    assert tc.activation("tanh(log(cosh(1001x))/1000)")(1.0) == 1.0


@pytest.mark.parametrize(
    ("spelt", "stable"),
    [
        ("tanh(log(1+exp(x))/1000)", "tanh(softplus(x)/1000)"),
        ("exp(x)/sqrt(1+exp(2x))", "sqrt(sigmoid(2x))"),
        ("tanh(x+log(1+exp(-50x))/50)", "tanh(softplus(50x)/50)"),
        ("floor(4*(exp(2x)-1)/(exp(2x)+1))", "floor(4*tanh(x))"),
        ("x+sin(pi*x)^2/pi", "x+(1-cos(2*pi*x))/(2*pi)"),
        ("tanh(log(1+exp(x))-log(1+exp(x-1)))", "tanh(softplus(x)-softplus(x-1))"),
    ],
)
def test_two_spellings_of_a_student_give_one_answer(spelt, stable):
    one, other = (tc.tau_star(student, "0.4*softsign(5x)+0.45") for student in (spelt, stable))
    assert (one.tau, one.kappa) == pytest.approx((other.tau, other.kappa), rel=1e-11)
    assert one.failed_hypotheses == other.failed_hypotheses


def test_what_is_undefined_or_truly_too_large_stays_so():
    assert np.isnan(tc.activation("log(1-exp(x))")([1.0, 800.0])).all()
    assert tc.activation("exp(2x)/sqrt(1+exp(x))")(800.0) == np.inf


def test_a_low_power_that_overflows_only_far_out():
    one = tc.tau_star("x/(1+x^4)^(1/4)", "tanh")
    other = tc.tau_star("hardtanh(x)/(1+min(abs(x),1/max(abs(x),1))^4)^(1/4)", "tanh")
    assert (one.tau, one.kappa) == pytest.approx((other.tau, other.kappa), rel=1e-10)
    assert one.failed_hypotheses == ()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_sum_of_exponentials_over_an_array(dtype, backend):
    for event, true in {
        "log(sum(exp(1000*x))) > 1000": 1 - mp.ncdf(1) ** 3,
        "norm(x, 1000) < 3": mp.erf(3 / 2**0.5) ** 3,
    }.items():
        found = vf.sample_expectation(event, "x ~ N(0,1)^3", samples=20_000, dtype=dtype, backend=backend)
        assert abs(found.value - float(true)) < 4 * found.error


def test_the_slope_of_a_quotient_in_float32():
    spelt, stable = (
        vf.estimate_gradient([1, 0.5], [0.3, 1], activation=f, samples=5000).value
        for f in ("exp(30x)/sqrt(1+exp(60x))", "exp(-softplus(-60x)/2)")
    )
    assert spelt == pytest.approx(stable, rel=1e-3)


def test_a_cancellation_that_no_rule_removes_is_counted_in_the_error():
    found = tc.expectation("log(1-sigmoid(20z)^3) > -40", "z ~ N(0,1)")
    assert 1e-3 < abs(found.value - float(mp.ncdf((40 + mp.log(3)) / 20))) < found.error
    assert found.notes


@pytest.mark.parametrize(
    "text",
    [
        *("log(1+exp(2x-1))", "log1p(exp(x))", "x/(1+exp(-x))", "exp(x-1)/(1+exp(x-1))", "exp(x)*(1+exp(x))^(-2)"),
        *("(exp(3x)-1)/(exp(3x)+1)", "(exp(x)-exp(-x))/(exp(x)+exp(-x))", "3*sinh(2x)/cosh(2x)"),
        *("log1p(-sigmoid(x))", "log(2-2*Phi(x))", "1/(3-3*tanh(x)^2)", "log((1+erf(x))/2)", "sqrt(1+tanh(x))"),
    ],
)
def test_a_respelling_is_an_identity(text):
    given, plain = parse(text), respelt(parse(text))
    assert plain != given
    with mp.workdps(40):
        assert all(
            abs(mpmath_function(plain)(x) / mpmath_function(given)(x) - 1) < 1e-30 for x in map(mp.mpf, (-2.3, 0.4, 3))
        )


@pytest.mark.parametrize(
    "text", ["log(2+exp(x))", "log(2-sigmoid(x))", "exp(2x)*sigmoid(-x)/x", "sinh(x)/cosh(2x)", "log(2-tanh(x)^2)"]
)
def test_what_only_resembles_one_is_left(text):
    assert respelt(parse(text)) == parse(text)


@pytest.mark.parametrize("text", ["asinh(gelu(5x-3))", "asinh(exp(x)*Phi(5x-3))", "log1p(exp(x)*Phi(x))"])
def test_a_tail_that_underflows_under_a_logarithm_leaves_a_student_smooth(text):
    assert resolve(tc.activation(text), -1e12, 1e12).resolved.all()


def test_a_wave_beside_the_logarithm_of_a_tail_that_vanishes():
    one, other = (tc.tau_star(f"sin(x)+{part}", "-10*relu(x)^2") for part in ("log(sigmoid(x))", "(-softplus(-x))"))
    assert (one.tau, one.kappa) == pytest.approx((other.tau, other.kappa), rel=1e-9)
    assert far_side(parse("sin(x)+log(sigmoid(x)*sigmoid(x+1))"), -1, parse("0")) is None
