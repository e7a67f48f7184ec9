import math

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


ROUGH = {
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


@pytest.mark.parametrize(("student", "teacher"), [("erf", "tanh"), ("clip(9*x,-1,1)", "step(x-1)"), ("sin", "elu")])
@pytest.mark.parametrize(("psi1", "psi2", "ridge"), [(4, 2, 0.01), (2, 2, 1e-8), (0.5, 3, 0), (3, 0.5, 0)])
def test_a_small_step_in_a_huge_dimension_is_the_closed_form(student, teacher, psi1, psi2, ridge):
    options = {"psi1": psi1, "psi2": psi2, "ridge": ridge, "noise_std": 0.2, "center": True}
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


def test_a_fixed_point_that_does_not_converge_raises(monkeypatch):
    monkeypatch.setattr(fixed_point, "MAX_SWEEPS", 3)
    with pytest.raises(tc.AccuracyError, match="did not converge"):
        tc.large_step_risk("erf", "erf", **SETTING)


def test_grids_that_do_not_converge_raise(monkeypatch):
    monkeypatch.setattr(spiked, "LEVELS", ((2, 0, 5.5), (3, 0, 6.0)))
    with pytest.raises(tc.AccuracyError, match="still moves"):
        tc.large_step_risk("erf", "erf", **SETTING)


@pytest.mark.parametrize(("student", "eta"), [("sinh", 4), ("tanh", 1e6), ("sin", 1e25)])
def test_steps_past_the_limits_raise(student, eta):
    with pytest.raises(tc.AccuracyError, match="smaller eta"):
        tc.large_step_risk(student, "tanh", **SETTING | {"eta": eta, "psi1": 0.5})


@pytest.mark.parametrize(
    ("student", "change", "words"),
    [
        ("x^2-1", {}, "is even"),
        ("relu", {}, "neither odd nor even"),
        ("tanh(x)+1e-6*He2(x)", {}, "neither odd nor even"),
        ("sigmoid", {}, "--center"),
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
