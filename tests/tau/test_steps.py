"""The parts of the search, each against a route of its own."""

import math

import numpy as np
import pytest
from scipy.special import gamma, hyp1f1

import theorycalc as tc
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.tree import X
from theorycalc.gaussian.closed.recognition import recognise
from theorycalc.gaussian.quadrature.convolution import convolve
from theorycalc.gaussian.quadrature.mesh import SAMPLE_POINTS
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.smoothing import smoothing
from theorycalc.gaussian.smoothing.near_panels import NearPanels
from theorycalc.gaussian.traits import traits
from theorycalc.onestep.tau import search, tolerances
from theorycalc.onestep.tau.ball_points import precise_evaluator
from theorycalc.onestep.tau.closed_loss import wave_change
from theorycalc.onestep.tau.long_loss import LongLoss
from theorycalc.onestep.tau.loss import Loss
from theorycalc.onestep.tau.scan import Scan, WaveScan
from theorycalc.onestep.tau.tails import classify
from theorycalc.onestep.tau.teacher import Teacher


@pytest.mark.parametrize(
    ("student", "kinds", "means", "variance"),
    [
        ("tanh", ("settles", "settles"), (-1, 1), 0),
        (lambda x: np.clip(x, -1, 2), ("settles", "settles"), (-1, 2), 0),
        ("sin(2x)", ("oscillates", "oscillates"), (0, 0), math.exp(-4) / 2),
        ("relu", ("unknown", "grows"), (math.nan, math.nan), math.nan),
        ("asinh(x)", ("grows", "grows"), (math.nan, math.nan), math.nan),
    ],
)
def test_each_tail_is_classified(student, kinds, means, variance):
    tails = classify(smoothing(tc.activation(student)))
    assert (tails.left.kind, tails.right.kind) == kinds
    assert tails.means == pytest.approx(means, abs=1e-13, nan_ok=True)
    assert tails.variances == pytest.approx([variance] * 2, abs=1e-13, nan_ok=True)


@pytest.mark.parametrize("teacher", ["sin(3x+1)", "x^5-x^2+2", "x^3*cos(2x-1)+x^2*sin(x)"])
@pytest.mark.parametrize("varying", ["cos(x)", "sin(pi*x+1)+cos(sqrt(2)*x)", "x*sin(x)+x^2"])
def test_the_closed_loss_of_waves_matches_the_trapezoid_rule(varying, teacher):
    v, target = tc.activation(varying), tc.activation(teacher)
    change = array_function(wave_change(recognise(target.expr), recognise(v.expr), X))
    kappas, x = np.array([-1.7, 0.0, 0.4, 3.0]), np.linspace(-14, 14, 1401)
    values = v(np.outer(kappas, x))
    expected = values * (values - 2 * target(x)) @ np.exp(-x * x / 2) * 0.02 / math.sqrt(2 * math.pi)
    assert change(kappas) == pytest.approx(expected, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(("student", "teacher"), [("x*cos(x)+tanh(x)", "relu(x-0.1)"), ("sin(x+1)", "sigmoid(30x-1)")])
def test_a_scan_in_two_bands_agrees_with_single_evaluations(student, teacher):
    loss = Loss(tc.activation(student), Teacher(tc.activation(teacher)), center=False)
    scan, evaluate = WaveScan(loss, 20, 40, 10, 10**6), loss.evaluator()
    assert scan.points < Scan(loss, 20, 40, 10).points
    for k in (0, len(scan.kappas) // 3, -1):
        for row, kappa in enumerate(scan.kappas[k] * np.array([-1, 1])):
            point = evaluate(kappa)
            assert abs(scan.changes[0][row, k] - point.change) <= scan.changes[1][k] + point.change_error
            assert abs(scan.slopes[0][row, k] - kappa * point.slope / 2) <= scan.slopes[1][k] + 20 * point.slope_error


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="long doubles are only doubles here")
@pytest.mark.parametrize(
    ("student", "teacher", "center", "rescale"),
    [
        ("tanh(2*x)", "erf(x)", False, False),
        pytest.param("softsign(x-0.3)+1", "relu(x-0.1)", True, True, marks=pytest.mark.slow),
    ],
)
def test_long_doubles_meet_balls_within_their_errors(student, teacher, center, rescale):
    loss = search.loss_of(tc.activation(student), Teacher(tc.activation(teacher)), center=center, rescale=rescale)
    kappa = search.minimise(loss, None).minimum.kappa * (1 + 1e-9)
    rough, long = loss.evaluator()(kappa), LongLoss(loss, kappa).evaluate(kappa)
    exact = precise_evaluator(loss, 88)(kappa)
    assert abs(long.value - exact.value) <= long.error < rough.error / 10
    assert abs(long.step - exact.step) <= long.step_error < rough.step_error / 100


@pytest.mark.parametrize(
    "student",
    ["tanh(7*x+1)", "sqrt(abs(x))", "relu(tanh(x)-0.3)", "exp(6*x)*tanh(x)", "tanh(x+1e-17)", "atan(abs(x-1e-20))"],
)
def test_the_fixed_maps_near_zero_meet_quadrature_at_each_point(student):
    mesh, edges = resolve(tc.activation(student), -100, 100), np.array([-60, -48, -24, -3, 0, 0.75, 1.5, 3, 9])
    t = edges[:-1, None] + np.diff(edges)[:, None] * SAMPLE_POINTS
    assert NearPanels(mesh, 1.0)(t) == pytest.approx(convolve(mesh, t), rel=2e-15, abs=2e-15)


@pytest.mark.parametrize("student", ["tanh(x+b)", "softplus(x+b)", "tanh(abs(x+b)+x/2)"])
@pytest.mark.parametrize("shift", [0.1 + 0.2 - 0.3, -1e-20, 1e-200])
def test_a_shift_of_a_rounding_changes_nothing(student, shift):
    shifted, plain = (tc.tau_star(student, "gelu", at={"b": b}).tau for b in (shift, 0))
    assert shifted == pytest.approx(plain, rel=1e-13)


def scan_misfit(student, teacher):
    """The largest gap between a scan's slopes and those of single values of L, in units of their errors."""
    loss = search.loss_of(tc.activation(student), Teacher(tc.activation(teacher)), center=False, rescale=False)
    scan, evaluate = Scan(loss, 1e-3, 1e5, 10), loss.evaluator()
    (slopes, noise), chosen = scan.slopes, slice(None, None, len(scan.kappas) // 20)
    points = [evaluate(kappa) for kappa in scan.kappas[chosen]]
    true, errors = np.array([(p.slope, p.slope_error) for p in points]).T * scan.kappas[chosen] / 2
    return (np.abs(slopes[1, chosen] - true) / (noise[chosen] + errors)).max()


@pytest.mark.parametrize("pair", [("sign(x-0.3)", "tanh(x+1)"), ("step(x-9)", "x+1"), ("atan(x+1)", "sign(x-1e-6)+2")])
def test_three_points_stand_for_the_decades_near_zero(pair):
    assert scan_misfit(*pair) < 1


def test_too_long_a_stretch_for_those_points_shows(monkeypatch):
    monkeypatch.setattr(tolerances, "POLYNOMIAL_STRETCH", 0.2)
    assert scan_misfit("sign(x-0.3)", "tanh(x+1)") > 10


@pytest.mark.parametrize("size", [1e-2, 1e-4, 1e-6, 1e-8])
def test_a_well_near_zero_lies_within_the_scan(size):
    """h = 4t + O(t²), so κ* is a quarter of the teacher's slope, to first order."""
    result = tc.tau_star("x+x^3+exp(-x^2)-1/sqrt(3)", f"{size}*x")
    assert result.kappa == pytest.approx(size / 4, rel=size)


@pytest.mark.parametrize(
    ("touching", "clear"),
    [
        ("floor(2x/(1+x^2))", "step(x)-1"),
        ("floor(4x*(1-x))", "floor(-(2x-1)^2)+1"),
        ("floor(relu(x)*(x-3)^2/4)", "step(x-4)*floor(x*(x-3)^2/4)"),
    ],
)
def test_an_argument_that_only_touches_a_step(touching, clear):
    assert tc.tau_star("tanh", touching).tau == pytest.approx(tc.tau_star("tanh", clear).tau, rel=1e-12)


def test_an_argument_that_nears_a_step_for_ever():
    """4·u/(1 + |u|) passes k at u = k/(4 − |k|), and never reaches ±4."""
    steps = "+".join(f"step(x+2-({k})/{4 - abs(k)})" for k in range(-3, 4))
    one, other = (tc.tau_star(student, "100x^2") for student in ("floor(4*softsign(x+2))", f"{steps}-4"))
    assert (one.tau, one.kappa) == pytest.approx((other.tau, other.kappa), rel=1e-10)


@pytest.mark.parametrize(("rise", "is_lipschitz"), [("1", True), ("1e8", True), ("1-1e-12", False)])
def test_a_smooth_staircase_is_told_from_one_with_tiny_jumps(rise, is_lipschitz):
    tread = "(x-floor(x))^2*(3-2*(x-floor(x)))"
    text = f"{rise}*(floor(x)+{tread})" if is_lipschitz else f"floor(x)+({rise})*{tread}"
    assert traits(text).lipschitz == is_lipschitz


def test_a_teacher_that_is_shifted_by_next_to_nothing_has_no_fine_feature():
    assert tc.tau_star("erf", "tanh(x + 1e-90)").tau == pytest.approx(tc.tau_star("erf", "tanh").tau, rel=1e-12)


@pytest.mark.parametrize("power", ["-0.45", "-0.1"])
def test_the_error_of_a_smoothed_pole_covers_what_floats_cannot_reach(power):
    """E |m + z|^p is a confluent hypergeometric function of m."""
    t, p = np.array([-3.0, 0.0, 0.9, 1.0, 2.5, 7.0]), float(power)
    true = 2 ** (p / 2) * gamma((p + 1) / 2) / math.sqrt(math.pi) * hyp1f1(-p / 2, 0.5, -((t - 1) ** 2) / 2)
    (values,), (errors,) = smoothing(tc.activation(f"abs(x - 1)^({power})")).jets(t, 1)
    assert np.all(np.abs(values - true) <= errors + 1e-14 * true)
    assert errors.max() < 1e-5
