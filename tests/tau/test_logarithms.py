"""Students that vary like a function of log |t| far out, whose wells can lie beyond the floats."""

import json
import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, strategies as st

import theorycalc as tc
import verification as vf
from tests.tau import generator, oracle
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.log_forms import log_form
from theorycalc.formula.numbers.multiprecision import mpmath_function

MEAN_LOG = -(np.euler_gamma + math.log(2)) / 2  # E log |x|; its variance is π²/8


def log_kappa(result):
    return result.log_kappa or math.log(abs(result.kappa))


def far_loss(student, teacher, kappa, breaks=()):
    """L without the smoothing, which changes it by about 1/κ. mpmath's exponents have no limit."""

    def both_sides(s):
        x = mp.exp(s)
        return sum((teacher(side * x) - student(side * kappa * x)) ** 2 for side in (-1, 1)) * mp.npdf(x) * x

    return mp.quad(both_sides, sorted([-60, -30, -12, -5, -2, 0, 1, 2, 2.7, *breaks]), method="gauss-legendre")


@pytest.mark.parametrize("height", [150, 200, 218, 219.5, 400, 709, 711, 1000, -1000])
def test_a_step_is_met_where_the_mean_logarithm_has_its_height(height):
    """The scans end at log κ = 218.7, and the floats at 709.8."""
    result = tc.tau_star("asinh(x)", f"{height}*sign(x)+He2(x)")
    assert result.tau == pytest.approx(2 + math.pi**2 / 8, rel=1e-12)
    assert log_kappa(result) == pytest.approx(abs(height) - math.log(2) - MEAN_LOG, abs=1e-10)
    assert (result.status, np.sign(result.kappa)) == ("unique", np.sign(height))
    assert math.isinf(result.kappa) == (abs(height) > 710) == (result.log_kappa is not None) == bool(result.notes)


@pytest.mark.parametrize(
    ("student", "values", "teacher", "target"),
    [
        (
            "atan(asinh(x))",
            lambda t: mp.atan(mp.asinh(t)),
            "1.569*sign(x)+0.01*(x^2-1)",
            lambda x: mp.mpf("1.569") * mp.sign(x) + (x * x - 1) / 100,
        ),
        ("asinh(asinh(x))", lambda t: mp.asinh(mp.asinh(t)), "10*tanh(3x)+2x", lambda x: 10 * mp.tanh(3 * x) + 2 * x),
        (
            "softplus(0.001*asinh(x-3))",
            lambda t: mp.log(1 + mp.exp(mp.asinh(t - 3) / 1000)),
            "exp(-x)",
            lambda x: mp.exp(-x),
        ),
        (
            "log(1+x^2)*(1+atan(x)/2)",
            lambda t: mp.log(1 + t * t) * (1 + mp.atan(t) / 2),
            "900*abs(x+1)",
            lambda x: 900 * abs(x + 1),
        ),
    ],
)
def test_remote_wells_against_quadrature(student, values, teacher, target):
    result = tc.tau_star(student, teacher)
    u = log_kappa(result)
    assert u > 220
    with mp.workdps(25):
        step, sign = mp.mpf(u) / 10**6, math.copysign(1, result.kappa)
        left, middle, right = (far_loss(values, target, sign * mp.exp(u + k * step)) for k in (-1, 0, 1))
        assert abs(step * (right - left) / 2 / (left - 2 * middle + right)) < 1e-10 * u
        assert far_loss(values, target, -sign * mp.exp(u)) > middle
    assert abs(result.tau - middle) <= result.error <= 1e-12 * middle


def test_a_well_at_a_remote_kink():
    """The student is too large for all κ up to e⁹⁰⁰, and again from e¹¹⁰⁰ on."""
    result = tc.tau_star("abs(log(1+x^2)/2-1000)", "1+x")

    def loss(u):
        return far_loss(lambda t: abs(mp.log(1 + t * t) / 2 - 1000), lambda x: 1 + x, mp.exp(u), [1000 - u])

    with mp.workdps(20):
        left, middle, right = (loss(mp.mpf(result.log_kappa) + k * mp.mpf(1e-5)) for k in (-1, 0, 1))
        assert abs(1e-5 * (right - left) / 2 / (left - 2 * middle + right)) < 1e-9
        assert min(map(loss, (998, 1000, 1002))) > middle
    assert result.tau == pytest.approx(float(middle), rel=1e-12)
    assert (result.status, result.minimizers) == ("tied", (-math.inf, math.inf))


def test_the_best_scale_has_remote_wells_too():
    """The ratio of the two sides passes through that of the teacher near log κ = 500."""
    result = tc.tau_star("1+atan(asinh(x)/500)", "1+pi/4*sign(x)+He2(x)/10", rescale=True)

    def student(t):
        return result.scale * (1 + mp.atan(mp.asinh(t) / 500))

    def target(x):
        return 1 + mp.pi / 4 * mp.sign(x) + (x * x - 1) / 10

    assert 450 < log_kappa(result) < 550
    with mp.workdps(20):
        left, middle, right = (far_loss(student, target, result.kappa * mp.exp(k)) for k in (-1e-3, 0, 1e-3))
        assert left > middle < right
    assert result.tau == pytest.approx(float(middle), rel=1e-12)


@pytest.mark.parametrize("place", [(11001, 1543), (11003, 1145), (11004, 1419), (11008, 831), (11013, 637)])
def test_generated_pairs_against_the_oracle(place):
    student, teacher = generator.pair(*place)
    result = tc.tau_star(student.text, teacher.text)
    assert oracle.verdict(student, teacher, result) is None
    assert oracle.verdict(student, teacher, result.__class__(**vars(result) | {"tau": result.tau * (1 + 1e-7)}))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("asinh(x)*(1+sin(asinh(x)))", lambda x: np.arcsinh(x) * (1 + np.sin(np.arcsinh(x)))),
        ("exp(2.5*asinh(x))", lambda x: np.exp(2.5 * np.arcsinh(x))),
    ],
)
def test_a_form_that_swings_or_overflows_leaves_the_near_wells_alone(text, values):
    student, teacher = generator.Function(text, values, 3), generator.Function("tanh(x)", np.tanh)
    assert oracle.verdict(student, teacher, tc.tau_star(text, teacher.text)) is None


def test_a_limit_that_no_remote_well_beats():
    result = tc.tau_star("atan(asinh(x))", "2*sign(x)")
    assert (result.status, result.log_kappa) == ("unattained", None)
    assert result.tau == pytest.approx((2 - math.pi / 2) ** 2, rel=1e-12)


def test_a_minimiser_beyond_the_floats_in_every_output():
    pair = "0.01*asinh(x)", "-100*tanh(x)"
    result = tc.tau_star(*pair)
    assert "log(−κ*)" in str(result)
    assert "beyond float64" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["log_kappa"] == result.log_kappa
    assert tc.tau_curve(*pair).loss.min() > result.tau
    table = tc.tau_table("a*asinh(x)", pair[1], at={"a": [0.01, 1, 2, 3, 4]})
    assert table.log_kappa[0] == pytest.approx(result.log_kappa, rel=1e-12)
    assert table.log_kappa[1:].isna().all()
    for call in (vf.verify_tau, lambda *p: tc.tau_star(*p, digits=20), lambda *p: tc.tau_star(*p, certify=True)):
        with pytest.raises(tc.AccuracyError, match=f"τ\\* is {result.tau:.12g}"):
            call(*pair)


def test_a_student_that_grows_too_slowly_even_so():
    with pytest.raises(tc.AccuracyError, match=r"beyond log \|κ\| = 1e\+100"):
        tc.tau_star("asinh(asinh(x))", "1000*tanh(x)")


def test_a_form_that_the_values_do_not_bear_out_is_not_used():
    """x^(−1/100) is still 0.1 at x = 1e100."""
    with pytest.raises(tc.AccuracyError, match="still falling"):
        tc.tau_star("asinh(x)*(1+(1+x^2)^(-1/200))", "1000*tanh(x)")


@pytest.mark.parametrize(
    ("student", "teacher"),
    [
        ("((1+x^2)^0.001-2)^2", "2+tanh(x)"),
        ("(0.002*log(2+x^2+sin(x))-1)^2", "2+tanh(x)"),
        ("atan(asinh(x))+0.01*sin(x)", "1.569*sign(x)+0.01*He2(x)"),
        pytest.param("tanh(x)+sigmoid(asinh(x)-400)+0.01*sin(x)", "0.5*step(x)+tanh(3*x)", marks=pytest.mark.slow),
    ],
)
def test_a_remote_well_without_a_form_is_not_passed_over(student, teacher):
    with pytest.raises(tc.AccuracyError, match=r"still changing|has not settled"):
        tc.tau_star(student, teacher)


def test_a_logarithm_that_changes_its_sign_late_cannot_be_rescaled():
    with pytest.raises(tc.AccuracyError, match="no steady shape"):
        tc.tau_star("tanh(x)-0.001*log1p(abs(x))", "tanh(5*x)", rescale=True)


PARTS = st.sampled_from(["asinh(3x-1)", "log(2+x^2)", "tanh(x)", "softsign(x+1)", "asinh(x*asinh(x))", "log1p(x^4)"])
OUTER = st.sampled_from(["({})", "atan({})", "relu({})", "asinh({})", "({})^2", "gelu(({})/100)", "max({}, 2)"])


@given(OUTER, PARTS, st.sampled_from("+-*"), PARTS, st.sampled_from([-1, 1]))
def test_a_form_has_the_values_of_its_formula(outer, first, sign, second, side):
    expr = tc.activation(outer.format(first + sign + second)).expr
    form = log_form(expr, side, 130)
    with mp.workdps(40):
        for s in map(mp.mpf, (140, 2000)):
            found = mpmath_function(form + 0 * tree.X)(s)
            assert abs(found - mpmath_function(expr)(side * mp.exp(s))) < 1e-30 * (1 + abs(found))


@pytest.mark.parametrize(
    ("spelt_out", "plain"),
    [
        ("log(exp(x)+exp(2x))-2*relu(x)", "x+softplus(x)-2*relu(x)"),
        ("log(exp(x)+exp(-x))*log(sigmoid(x))", "(x-softplus(2x))*softplus(-x)"),
    ],
)
def test_logarithms_of_exponentials(spelt_out, plain):
    one, other = (tc.tau_star(student, "tanh") for student in (spelt_out, plain))
    assert (one.tau, one.kappa) == pytest.approx((other.tau, other.kappa), rel=1e-11)
