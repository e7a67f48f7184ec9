import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf

import theorycalc as tc
from tests.onestep import plain
from theorycalc.onestep import fixed_point, spiked

SETTING = {"psi1": 4, "psi2": 2, "ridge": 0.1, "eta": 1, "dim": 400}


@pytest.mark.parametrize(
    ("name", "noise_variance", "dim", "psi1", "psi2", "eta", "ridge", "expected"),
    [
        ("erf", 0, 480, 4, 2, 1, 0.1, 0.0422426),
        ("erf", 0, 480, 16, 1, 2, 0.001, 0.0167005),
        ("erf", 0, 480, 1, 1, 2, 0.001, 0.880918),
        ("erf", 0, 480, 4, 2, 0, 0.1, 0.112772),
        ("tanh", 0.1, 120, 1, 2, 2, 0.1, 0.201322),
        ("tanh", 0.1, 480, 16, 2, 0.5, 10, 0.119047),
    ],
)
def test_check_values(name, noise_variance, dim, psi1, psi2, eta, ridge, expected):
    options = {"psi1": psi1, "psi2": psi2, "ridge": ridge, "eta": eta, "dim": dim, "noise_std": noise_variance**0.5}
    assert tc.large_step_risk(name, name, **options).r1 == pytest.approx(expected, rel=3e-5)


@pytest.mark.parametrize(
    ("student", "teacher", "center", "noise_std", "psi1", "psi2", "eta", "ridge", "expected"),
    [
        ("relu", "relu", True, 0, 4, 2, 1, 0.1, 0.103687),
        ("relu", "relu", False, 0, 16, 1, 2, 0.001, 0.0562062),
        ("softplus", "softplus", True, 0.3, 16, 2, 2, 0.001, 0.0228293),
        ("relu", "softplus", False, 0, 1, 2, 2, 0.001, 0.281283),
        ("gelu", "tanh", True, 0.3, 4, 1, 0.5, 0.1, 0.119265),
        ("relu", "x+He2(x)/sqrt(2)", True, 0, 8, 2, 4, 0.1, 0.485936),
    ],
)
def test_check_values_of_other_students(student, teacher, center, noise_std, psi1, psi2, eta, ridge, expected):
    """These come from a separate program, on uniform grids."""
    options = {"psi1": psi1, "psi2": psi2, "ridge": ridge, "eta": eta, "noise_std": noise_std, "center": center}
    assert tc.large_step_risk(student, teacher, **options, dim=300).r1 == pytest.approx(expected, rel=3e-5)


def test_odd_students_keep_the_values_of_the_equations_for_them_alone():
    """Those equations have one eigenproblem in place of the matrix Dyson equation."""
    names = ("psi1", "psi2", "ridge", "eta", "dim", "noise_std")
    for student, teacher, *setting, expected in json.loads(Path(__file__).with_name("odd_values.json").read_text()):
        found = tc.large_step_risk(student, teacher, **dict(zip(names, setting, strict=True)), center=True)
        assert found.r1 == pytest.approx(expected, rel=1e-4), (student, teacher, setting)


@pytest.mark.parametrize("teacher", ["sin", "relu"])
def test_a_student_that_is_nearly_odd_meets_the_odd_one(teacher):
    """The one is solved on half of each grid and with single blocks, and the other in full."""
    odd, nearly = (tc.large_step_risk(f, teacher, **SETTING).r1 for f in ("tanh", "tanh(x) + 1e-6*cos(x)"))
    assert odd != nearly == pytest.approx(odd, rel=1e-5)


def test_reflections_and_scales_of_a_student_of_no_parity():
    expected = tc.large_step_risk("relu", "softplus", **SETTING).r1
    for student, teacher in [
        ("-relu(x)", "softplus"),
        ("relu(-x)", "-softplus(x)"),
        (lambda x: x * (x > 0), "softplus"),
    ]:
        assert tc.large_step_risk(student, teacher, **SETTING).r1 == pytest.approx(expected, rel=1e-6)
    tripled = tc.large_step_risk("3*relu(x)", "3*softplus(x)", **SETTING | {"ridge": 0.9, "eta": 1 / 9})
    assert tripled.r1 == pytest.approx(9 * expected, rel=1e-6)


def test_the_step_passes_from_small_to_large_with_its_power():
    options = {"psi1": 16, "psi2": 2, "ridge": 0.01, "eta": 2}
    curve = tc.onestep.learning_curve("relu", "relu", **options, eta_power=[0, 1 / 3, 0.5], dim=10**8)
    assert curve.r1[0] == pytest.approx(tc.one_step_risk("relu", "relu", **options).r1, rel=1e-4)
    assert curve.r1[2] == tc.large_step_risk("relu", "relu", **options, dim=10**8).r1
    assert curve.r1[0] > curve.kernel_bound[0] > curve.r1[1]
    quarter = tc.large_step_risk("relu", "relu", **options, eta_power=0.25, dim=128)
    assert quarter.r1 == pytest.approx(tc.large_step_risk("relu", "relu", **options | {"eta": 0.5}, dim=128).r1)
    assert "η = 2·N^0.25" in quarter.title()


def test_a_mean_is_a_failed_hypothesis_and_puts_r0_at_the_finite_dimension():
    result = tc.large_step_risk("tanh", "relu", **SETTING)
    assert [text[:26] for text in result.failed_hypotheses] == ["the teacher is not centred"]
    # An odd student fits none of a constant, which acts as more of the teacher's even part.
    as_even = tc.one_step_risk("tanh", "x/2 + sqrt(1/8)*He2(x)", psi1=4, psi2=2, ridge=0.1, eta=0)
    assert result.r0 == pytest.approx(as_even.r0, rel=1e-5)


ROUGH = {
    "few samples of a teacher with a heavy tail": (
        ("tanh", "x+He2(x)/sqrt(2)"),
        (np.tanh, lambda x: np.cosh(x) ** -2, lambda x: x + (x * x - 1) / np.sqrt(2)),
        {"psi1": 0.1, "psi2": 8, "ridge": 10, "eta": 2, "dim": 100},
        (0.15, 0.02, 0.005),
    ),
    "steep student": (
        ("tanh(20*x)", "tanh"),
        (lambda x: np.tanh(20 * x), lambda x: 20 / np.cosh(20 * x) ** 2, np.tanh),
        {},
        (0.15, 0.1, 0.01),
    ),
    "kinked student, teacher of no parity": (
        ("hardtanh", "relu"),
        (lambda x: np.clip(x, -1, 1), lambda x: 1.0 * (abs(x) < 1), lambda x: np.maximum(x, 0) - (2 * np.pi) ** -0.5),
        {"eta": 2},
        (0.15, 0.1, 0.01),
    ),
    "a jump that many samples leave sharp": (
        ("erf", "sign"),
        (erf, lambda x: 2 / np.sqrt(np.pi) * np.exp(-x * x), np.sign),
        {"psi1": 400, "psi2": 1, "eta": 2},
        (0.04, 0.1, 0.1),
    ),
    "oscillating student": (("sin", "tanh"), (np.sin, np.cos, np.tanh), {"psi1": 32, "eta": 6}, (0.05, 0.05, 0.1)),
}


@pytest.mark.parametrize("case", ROUGH)
@pytest.mark.slow
def test_rough_pairs_against_fine_uniform_grids(case):
    names, functions, change, steps = ROUGH[case]
    expected = plain.large_step(*functions, **SETTING | change, steps=steps)
    assert tc.large_step_risk(*names, **SETTING | change, center=True).r1 == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("student", "teacher", "center"),
    [("erf", "tanh", True), ("clip(9*x,-1,1)", "step(x-1)", True), ("gelu", "elu", True), ("relu", "softplus", False)],
)
@pytest.mark.parametrize(("psi1", "psi2", "ridge"), [(4, 2, 0.01), (2, 2, 1e-8), (0.5, 3, 0), (3, 0.5, 0)])
def test_a_small_step_in_a_huge_dimension_is_the_closed_form(student, teacher, center, psi1, psi2, ridge):
    options = {"psi1": psi1, "psi2": psi2, "ridge": ridge, "noise_std": 0.2, "center": center}
    result = tc.large_step_risk(student, teacher, eta=2 / math.sqrt(psi2 * 1e10), dim=10**10, **options)
    assert result.r1 == pytest.approx(tc.one_step_risk(student, teacher, eta=2, **options).r1, rel=2e-5)


def test_callables_signs_and_scales_agree_with_formulas():
    expected = tc.large_step_risk("hardtanh", "tanh", **SETTING).r1
    assert tc.large_step_risk(lambda x: np.clip(x, -1, 1), np.tanh, **SETTING).r1 == pytest.approx(expected, rel=1e-7)
    assert tc.large_step_risk("-hardtanh(x)", "-tanh(x)", **SETTING).r1 == pytest.approx(expected, rel=1e-7)
    half = SETTING | {"ridge": 0.025, "eta": 4}
    assert tc.large_step_risk("sigmoid(2*x)", "tanh(x)/2", **half, center=True).r1 == pytest.approx(
        tc.large_step_risk("tanh", "tanh", **SETTING).r1 / 4, rel=1e-7
    )


def test_it_is_labelled_as_a_heuristic_with_its_range():
    inside, outside = (tc.large_step_risk("erf", "erf", **SETTING | {"psi1": psi1}) for psi1 in (4, 64))
    assert inside.heuristic
    assert [("heuristic" in note, "5%" in note) for note in inside.notes] == [(True, True)]
    assert "ψ₁ > 16, outside" in outside.notes[1]
    assert (inside.beats_kernel, outside.beats_kernel) == (False, True)


def test_the_ridgeless_risk_diverges_at_the_interpolation_threshold():
    assert tc.large_step_risk("erf", "erf", **SETTING | {"psi1": 2, "ridge": 0}).r1 == math.inf


@pytest.mark.parametrize("student", ["erf", "relu"])
def test_a_fixed_point_that_does_not_converge_raises(student, monkeypatch):
    monkeypatch.setattr(fixed_point, "MAX_SWEEPS", 3)
    with pytest.raises(tc.AccuracyError, match="did not converge"):
        tc.large_step_risk(student, "erf", **SETTING)


def test_grids_that_do_not_converge_raise(monkeypatch):
    monkeypatch.setattr(spiked, "LEVELS", [spiked.LEVELS[0]._replace(order=order) for order in (2, 3)])
    with pytest.raises(tc.AccuracyError, match="still moves"):
        tc.large_step_risk("erf", "erf", **SETTING)


@pytest.mark.parametrize(("student", "eta"), [("sinh", 4), ("tanh", 1e6), ("sin", 1e25)])
def test_steps_past_the_limits_raise(student, eta):
    with pytest.raises(tc.AccuracyError, match="smaller eta"):
        tc.large_step_risk(student, "tanh", **SETTING | {"eta": eta, "psi1": 0.5})


@pytest.mark.parametrize(
    ("student", "change", "words"),
    [
        ("relu", {"eta_power": 1.5}, "eta_power"),
        ("relu", {"at": {"b": 1}}, "not a parameter"),
        ("relu(x - b)", {}, "b has no value"),
        ("cbrt", {}, "derivative"),
        ("0*x", {}, "constant"),
        ("erf", {"dim": 2.5}, "dim"),
        ("erf", {"psi1": 1e-3}, "no samples"),
    ],
)
def test_bad_input(student, change, words):
    with pytest.raises(tc.InputError, match=words):
        tc.large_step_risk(student, "tanh", **SETTING | change)


def test_a_curve_can_tune_its_ridge():
    options = {**SETTING, "large_step": True}
    (best,) = tc.onestep.learning_curve("erf", "tanh", **options | {"ridge": "best"}).itertuples()
    near = tc.onestep.learning_curve("erf", "tanh", **options | {"ridge": [best.ridge * f for f in (0.9, 1, 1.1)]})
    assert near.r1[0] > near.r1[1] == best.r1 < near.r1[2]


def test_a_teacher_s_far_tail_is_counted_or_refused():
    teacher, options = "tanh(x)+2e4*max(x-6.5,0)", {**SETTING, "psi1": 400, "center": True}
    del options["dim"]
    expected = tc.one_step_risk("tanh", teacher, **options | {"eta": 0}).r0
    assert tc.large_step_risk("tanh", teacher, **options | {"eta": 0}, dim=400).r1 == pytest.approx(expected, rel=1e-4)
    with pytest.raises(tc.AccuracyError, match="has weight out to"):
        tc.large_step_risk("tanh", "tanh(x)+1e12*step(x-10)", **options, dim=400)


@pytest.mark.parametrize(("eta", "delta"), [(0, 0), (0.5, math.inf), (8, -math.inf)])
def test_the_gain_diverges_with_the_ridgeless_risks(eta, delta):
    risk = tc.large_step_risk("erf", "erf", psi1=2, psi2=2, ridge=0, eta=eta, dim=400)
    assert (risk.r0, risk.r1, risk.delta) == (math.inf, math.inf, delta)
    assert "diverges" in risk.notes[-1]


def test_a_gain_below_the_numerical_error_is_zero():
    assert tc.large_step_risk("erf", "erf", psi1=2, psi2=2, ridge=1e-8, eta=1e-6, dim=400).delta == 0


@pytest.mark.parametrize("ridge", [1e-8, 0])
def test_a_wide_linear_student_without_a_ridge_is_least_squares(ridge):
    risk = tc.large_step_risk("x", "tanh", psi1=4, psi2=2, ridge=ridge, eta=1, dim=400)
    assert risk.r1 == pytest.approx(risk.kernel_bound * 4 / (4 - 1), rel=1e-4)


@pytest.mark.parametrize("student", ["x", "x+0.01*sin(x)", "tanh(x/5)"])
@pytest.mark.parametrize(("psi2", "ridge"), [(1e4, 1e-2), (2, 1e-8)])
def test_no_step_gives_random_features_where_a_nearly_linear_student_interpolates(student, psi2, ridge):
    setting = {"psi1": 1, "psi2": psi2, "ridge": ridge, "eta": 0}
    expected = tc.one_step_risk(student, "tanh", **setting).r0
    assert tc.large_step_risk(student, "tanh", **setting, dim=400).r1 == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("student", "teacher", "eta", "warned"),
    [
        ("abs", "He2", 2, True),
        ("abs", "x + He2(x)", 2, True),
        ("relu", "abs", 4, True),
        ("abs", "He2", 0.1, False),
        ("relu", "x/4 + He2(x)", 4, False),
        ("tanh", "He2", 4, False),
        ("relu", "He3", 4, False),
    ],
)
def test_a_step_without_a_spike_is_a_known_limit_where_it_can_learn_a_quadratic(student, teacher, eta, warned):
    risk = tc.large_step_risk(student, teacher, **SETTING | {"eta": eta})
    assert any("quadratic part" in note for note in risk.notes) == warned
    assert not warned or risk.beats_kernel is None


def test_a_perfect_fit_is_no_failure_to_converge():
    assert tc.large_step_risk("x+1", "x+3", psi1=4, psi2=2, ridge=0, eta=0.1, dim=50).r1 < 1e-12


FINITE_SIZE = {"psi1": 4, "psi2": 1, "ridge": 0.001, "eta": 2, "dim": 400}


@pytest.mark.parametrize(
    ("student", "change", "cause"),
    [
        ("relu", {}, None),
        ("sigmoid", {"psi1": 1}, None),
        ("relu", {"psi2": 0.05}, "n or N is below"),
        ("10 + relu(x)", {}, "initial output"),
        ("10 + relu(x)", {"dim": 40_000}, None),
        ("relu(x - 2)", {}, "a few samples"),
        ("tanh", {"psi1": 1.01, "ridge": 1e-6}, "close to N"),
    ],
)
def test_fluctuations_that_do_not_average_out_get_a_note(student, change, cause):
    notes = [note for note in tc.large_step_risk(student, "relu", **FINITE_SIZE | change).notes if "far more" in note]
    assert [cause in note for note in notes] == ([True] if cause else [])


def test_no_verdict_on_kernels_where_the_finite_size_could_reverse_it():
    near, far = (tc.large_step_risk("erf", "erf", dim=12, psi1=psi1, eta=2, ridge=0.05) for psi1 in (3, 1))
    assert near.kernel_bound < near.r1 < 2 * near.kernel_bound < far.r1
    assert (near.beats_kernel, far.beats_kernel) == (None, False)


def test_a_slope_whose_square_overflows_is_refused():
    with pytest.raises(tc.InputError, match="no finite second moment"):
        tc.large_step_risk("sqrt(abs(x + 1e-308))", "tanh", **SETTING)
