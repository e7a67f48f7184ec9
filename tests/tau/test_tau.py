import json
import math
from pathlib import Path

import numpy as np
import pytest
import sympy
from hypothesis import given, settings, strategies as st
from scipy.signal import fftconvolve
from scipy.special import erf

import theorycalc as tc
from theorycalc.onestep.tau.loss import Loss
from theorycalc.onestep.tau.scan import Scan
from theorycalc.onestep.tau.teacher import Teacher

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())
TANH, SINES = 9.452650663276909731762e-5, 0.077409060873087737194


def assert_matches(result, tau, kappa, status="unique"):
    assert abs(result.tau - tau) <= result.error + 1e-16 * tau
    assert result.error <= max(1e-12 * tau, 1e-22)
    assert result.kappa == pytest.approx(kappa, rel=1e-9, abs=1e-12)
    assert result.status == status


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: f"{case['student']}/{case['teacher']}")
def test_reference_pairs(case):
    result = tc.tau_star(case["student"], case["teacher"])
    assert_matches(result, float(case["tau"]), float(case["kappa"]), case["status"])
    if result.status == "tied":
        assert result.minimizers == (-result.kappa, result.kappa)
    if result.status == "unattained":
        near = tc.tau_curve(case["student"], case["teacher"], kappa=result.kappa_near).loss[0]
        assert -1e-15 <= near - result.tau <= result.tolerance == 1e-6


@pytest.mark.parametrize(
    ("student", "teacher", "tau", "kappa"),
    [
        ("sin", "sin(100*x)", SINES, 100),
        ("sin", "-sin(1e6*x)", SINES, -1e6),
        ("erf", "erf(1e6*x)", 0, math.sqrt(3) * 1e6),
        ("tanh(x)+1e-30*atan(x)", "tanh", TANH, 1.58826795092911),
        ("2*sigmoid(2x)-1", "(exp(x)-exp(-x))/(exp(x)+exp(-x))", TANH, 1.58826795092911),
        ("1e-6*x", "tanh", 0.027415326035430257156, 0.6057055096021588e6),
        ("1e9+tanh(x)", "tanh(x)+1e9", TANH, 1.58826795092911),
        ("1e12+erf(x)", "erf", 1e24, math.sqrt(3)),
        ("erf", "erf(1e80*x)", 0, math.sqrt(3) * 1e80),
        (np.tanh, np.tanh, TANH, 1.58826795092911),
        (np.sin, lambda x: np.sin(20 * x), SINES, 20),
        (lambda x: np.maximum(x, 0), lambda x: np.maximum(x - 1, 0), 0.1462265553180773814, 0.2669680622180076),
        (np.tanh, lambda x: np.sign(x - 0.3), 0.27968065704362766403, 3.61217801378206),
        (lambda x: 2 * np.exp(2 * x) / (1 + np.exp(2 * x)) - 1, "tanh", TANH, 1.58826795092911),
        (erf, erf, 0, math.sqrt(3)),
        (sympy.tanh(sympy.Symbol("t")), "TANH", TANH, 1.58826795092911),
    ],
)
def test_hard_cases_and_other_spellings(student, teacher, tau, kappa):
    assert_matches(tc.tau_star(student, teacher), tau, kappa)


@pytest.mark.parametrize("teacher", ["x+exp(-1e6*(x-0.37)^2)", "x+sech(1e4*(x+2.2))", "mish", "sqrt(abs(x))+x"])
def test_the_identity_student_leaves_what_is_not_linear(teacher):
    expansion = tc.hermite(teacher)
    result = tc.tau_star("identity", teacher)
    assert result.tau == pytest.approx(expansion.mu0**2 + expansion.mu2**2, rel=1e-12)
    assert result.kappa == pytest.approx(expansion.mu1, rel=1e-12)
    assert result.kernel_bound == pytest.approx(expansion.mu2**2, rel=1e-11)


def test_a_periodic_student_without_closed_form_finds_a_far_well():
    # At κ = 12 both sides are functions of one phase, which is uniform to within e⁻⁷².
    phase = np.linspace(0, 2 * math.pi, 64, endpoint=False)
    h = np.fft.irfft(np.fft.rfft(np.tanh(np.sin(phase))) * np.exp(-(np.arange(33) ** 2) / 2))
    assert_matches(tc.tau_star("tanh(sin(x))", "sin(12x)"), np.mean((np.sin(phase) - h) ** 2), 12)


@pytest.mark.parametrize("n", [2, 3, 6, 41])
def test_hermite_pairs(n):
    ratio = sympy.factorial(n) / sympy.factorial2(2 * n - 1)
    result = tc.tau_star(f"He{n}", f"He{n}")
    assert result.tau_exact == sympy.factorial(n) * (1 - ratio)
    assert result.kappa == pytest.approx(float(ratio) ** (1 / n), rel=1e-14)
    assert result.status == ("unique" if n % 2 else "tied")


@pytest.mark.parametrize(
    ("student", "teacher", "tau", "kappa"),
    [
        ("erf", "erf", "0", "sqrt(3)"),
        ("erf(2x)", "-erf(3x)", "0", "-9/2"),
        ("sign", "erf", "0", "sqrt(2)"),
        ("x^2", "x^2", "2/3", "sqrt(2/3)"),
        ("identity", "relu", "1/4", "1/2"),
        ("exp", "exp(2x+1/2)", "0", "2"),
        ("relu", "0", "1/(2*pi)", "0"),
    ],
)
def test_exact_forms(student, teacher, tau, kappa):
    result = tc.tau_star(student, teacher)
    assert sympy.simplify(result.tau_exact - sympy.S(tau)) == 0
    assert sympy.simplify(result.kappa_exact - sympy.S(kappa)) == 0


def test_a_stationary_point_beside_a_lower_one_is_not_called_exact():
    result = tc.tau_star("x^3-3x", "x^2+1e-50*x^3", digits=15)
    assert result.kappa_exact != 0
    assert float(result.kappa_digits) == pytest.approx(result.kappa, rel=1e-9, abs=0)
    assert result.kappa == pytest.approx(1e-50 ** (1 / 3), rel=1e-9, abs=0)


def test_a_certificate_breaks_a_tie_that_the_search_cannot():
    result = tc.tau_star("relu", "abs(x)-1e-45*x", certify=True)
    assert (result.status, result.minimizers) == ("unique", (result.kappa,))
    assert result.kappa == pytest.approx(-0.8064525951843456, rel=1e-12)


def test_a_near_match_is_not_called_exact():
    result = tc.tau_star("erf", "erf(x)+1e-14*x")
    assert result.tau_exact is None
    assert result.kappa_exact is None


@pytest.mark.parametrize("sign", [1, -1])
def test_wells_that_differ_below_float64_are_told_apart(sign):
    result = tc.tau_star("relu", f"abs(x)+{sign}e-18*x")
    assert_matches(result, 0.46087966985517710103, sign * 0.8064525951843456)


def test_a_tiny_kappa_has_its_own_digits():
    # For a tiny teacher h is linear, so κ* is the ratio of the two μ₁.
    assert tc.tau_star("tanh", "1e-30*tanh(x)").kappa == pytest.approx(1e-30, rel=1e-9, abs=0)


def test_a_sharp_feature_far_out():
    # h is Φ(t − 400), which misses the step by E min(Φ(y), Φ(−y))² = (√2 − 1)/√π over a width of 1/400.
    result = tc.tau_star("step(x-400)", "step(x-1)")
    assert result.kappa == pytest.approx(400, rel=1e-6)
    assert result.tau == pytest.approx(
        (2**0.5 - 1) / math.pi**0.5 * math.exp(-0.5) / (400 * (2 * math.pi) ** 0.5), rel=1e-4
    )


def test_a_well_that_a_kink_near_zero_puts_far_out():
    result = tc.tau_star("cos(x)+5", "relu(x-0.1)")
    assert result.status == "tied"
    assert 20 < result.kappa < 30
    assert result.tau < tc.tau_curve("cos(x)+5", "relu(x-0.1)", kappa=[500]).loss[0] - 1e-4


def test_a_teacher_whose_frequency_lies_in_its_kinks():
    # A square wave has E f·sin = 2/π.
    assert_matches(tc.tau_star("sin", "sign(sin(20x))"), 1 - 4 * math.exp(-0.5) / math.pi + math.exp(-1) / 2, 20)


def test_a_minimum_without_curvature_or_visible_symmetry():
    assert_matches(tc.tau_star("x^2 + x - x", "tanh", center=True), 0.3942944903978411744, 0)


def test_a_constant_in_disguise_is_flat():
    assert tc.tau_star("tanh(x)^2+sech(x)^2", "tanh").status == "flat"


@pytest.mark.parametrize(
    ("student", "cause"),
    [
        ("sin(sqrt(1+asinh(x)^2)^1.5)", "no limit"),
        ("1e12+sigmoid(x)", "rounding hides"),
        ("sin(x^2)+sin(x^3)", "followed out to"),
    ],
)
def test_what_is_out_of_reach_is_refused(student, cause):
    with pytest.raises(tc.AccuracyError, match=cause):
        tc.tau_star(student, "tanh")


def test_centring():
    centred = tc.tau_star("relu", "softplus", center=True)
    by_hand = tc.tau_star("relu(x)-1/sqrt(2*pi)", "softplus(x)-0.80605918334743978453")
    assert_matches(centred, by_hand.tau, by_hand.kappa)
    assert round(centred.tau, 4) == 0.0213


@pytest.mark.parametrize(
    ("student", "teacher", "center", "failures"),
    [
        ("tanh", "erf", False, []),
        ("sigmoid", "relu", False, ["student is not centred", "teacher is not centred"]),
        ("sigmoid", "relu", True, []),
        ("relu", "tanh", True, ["not bounded", "not smooth"]),
        ("cos", "abs", True, ["student has μ₁ = 0", "teacher has μ₁* = 0"]),
        ("x", "sign", False, ["not bounded", "μ₂ = 0", "not Lipschitz"]),
        ("sin(10x)", "tanh", False, []),
    ],
)
def test_failed_hypotheses(student, teacher, center, failures):
    found = tc.tau_star(student, teacher, center=center).failed_hypotheses
    assert len(found) == len(failures)
    assert all(words in sentence for words, sentence in zip(failures, found, strict=True))


def test_the_verdict():
    assert tc.tau_star("tanh", "tanh").beats_kernel
    assert not tc.tau_star("sin", "sin").beats_kernel


@pytest.mark.parametrize(
    ("student", "teacher", "cause"),
    [
        ("exp(x^2)", "tanh", "student .* no Gaussian smoothing .* grows"),
        ("1/x", "tanh", "student .* no Gaussian smoothing .* singular"),
        ("tanh", "sqrt(x)", "teacher .* not real"),
        ("identity", "exp(x^2/4)", "teacher .* no finite second moment"),
        ("tanh", np.log, "teacher .* NaN"),
        (lambda x: x[:1], "tanh", "student .* shape"),
    ],
)
def test_undefined_pairs(student, teacher, cause):
    with pytest.raises(tc.InputError, match=cause):
        tc.tau_star(student, teacher)


def test_a_callable_says_when_float64_falls_short():
    result = tc.tau_star(erf, lambda x: erf(x) + 1e-6 * x)
    assert abs(result.tau - 5.8591396918229529428e-13) <= result.error
    assert "limited to float64" in result.notes[0]


_NAMES = st.sampled_from(["relu", "hardtanh", "erf", "tanh", "softplus", "gelu", "elu", "mish", "sin", "cos", "He2"])
_ATOMS = st.builds(
    "{}*{}({}*x+{})".format,
    st.sampled_from([1, -1.5]),
    _NAMES,
    st.sampled_from([1, -0.5, 3]),
    st.sampled_from([0, 0.4, -2]),
)


@settings(max_examples=40)
@given(_ATOMS, st.lists(_ATOMS, min_size=1, max_size=2).map("+".join))
def test_no_kappa_beats_the_minimum_on_a_plain_grid(student, teacher):
    t, z, x = np.arange(-60_000, 60_001) / 200, np.arange(-1600, 1601) / 200, np.arange(-1400, 1401) / 200
    h = fftconvolve(tc.activation(student)(t), np.exp(-z * z / 2) / (200 * math.sqrt(2 * math.pi)), "same")
    target, weights = tc.activation(teacher)(x), np.exp(-x * x / 2) / (200 * math.sqrt(2 * math.pi))

    def loss(kappa):
        return weights @ (target - np.interp(kappa * x, t, h)) ** 2

    result = tc.tau_star(student, teacher)
    slack = 1e-4 * (weights @ target**2 + result.tau)  # the plain rules are of second order, with a step of 1/200
    assert min(map(loss, np.sinh(np.linspace(-4.3, 4.3, 201)))) > result.tau - slack
    assert abs(result.kappa) > 40 or abs(loss(result.kappa) - result.tau) < slack


def test_tables_and_curves():
    table = tc.tau_table(["erf", "tanh"], ["tanh", "erf", np.tanh])
    assert list(table.student) == ["erf"] * 3 + ["tanh"] * 3
    assert table.tau[[3, 5]].tolist() == pytest.approx([TANH, TANH], rel=1e-12)
    kappa = np.array([-3, 0, 0.5, 2])
    assert tc.tau_curve("x^2", "x^2", kappa=kappa).loss.tolist() == pytest.approx(2 - 4 * kappa**2 + 3 * kappa**4)
    assert tc.tau_curve("exp(x^2/8)", "tanh", kappa=[2]).loss[0] == math.inf
    assert tc.tau_curve("sin", "sin(1e6*x)", kappa=[1e6]).loss[0] == pytest.approx(SINES, rel=1e-14)
    assert tc.tau_curve("tanh", "tanh").loss.min() == pytest.approx(TANH, rel=1e-12)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("pair", [("hardtanh(-0.5x-2)", "relu(x-2)"), ("softplus(x)+3", "cos(2x+1)"), ("tanh", "gelu")])
def test_the_scan_agrees_with_single_evaluations(pair, center):
    loss = Loss(tc.activation(pair[0]), Teacher(tc.activation(pair[1])), center=center)
    scan, evaluate = Scan(loss, 0.01, 30, 10), loss.evaluator()
    for k in range(0, len(scan.kappas), len(scan.kappas) // 5):
        for side, kappa in enumerate((-scan.kappas[k], scan.kappas[k])):
            point = evaluate(kappa)
            assert scan.changes[0][side, k] == pytest.approx(point.change, rel=1e-10)
            assert scan.slopes[0][side, k] == pytest.approx(kappa * point.slope / 2, rel=1e-9, abs=1e-13)
