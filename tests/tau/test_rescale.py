"""τ* at the best output scale."""

import math
from dataclasses import replace

import numpy as np
import pytest

import theorycalc as tc
import verification as vf
from tests.tau import generator, oracle
from verification.montecarlo.backends import get_backend
from verification.simulations.gaussian.tau import check_tau


def rescaled(student, teacher, **options):
    return tc.tau_star(student, teacher, rescale=True, **options)


@pytest.mark.parametrize(("student", "tau", "scale"), [("atan", 2.40834e-5, 0.730826), ("tanh", 2.48645e-5, 0.973519)])
def test_known_values(student, tau, scale):
    result = rescaled(student, "tanh")
    assert (result.tau, result.scale) == pytest.approx((tau, scale), rel=3e-6)
    assert result.minimizers == (-result.kappa, result.kappa)
    plain = tc.tau_star(f"a*{student}(x)", "tanh", at={"a": result.scale})
    assert (plain.tau, plain.kappa, plain.scale) == pytest.approx((result.tau, result.kappa, 1), rel=1e-9)


@pytest.mark.parametrize("factor", [-3, 1e-8, 1e12])
def test_the_students_own_amplitude_does_not_matter(factor):
    usual, other = rescaled("softplus", "gelu"), rescaled(f"{factor}*softplus(x)", "gelu")
    assert (other.tau, other.kappa, factor * other.scale) == pytest.approx(
        (usual.tau, usual.kappa, usual.scale), rel=1e-9
    )


def test_a_scale_undoes_the_damping_of_a_wave():
    result = rescaled("sin(b*x)", "sin", at={"b": 3})
    assert (result.tau_exact, str(result.kappa_exact), str(result.kappa_formula)) == (0, "1/3", "1/b")
    assert result.scale == pytest.approx(math.exp(4.5), rel=1e-9)


@pytest.mark.parametrize(
    ("student", "teacher", "tau", "kappa"),
    [
        ("tanh(x)", "x", 0, 0),  # the student is a line only as κ → 0
        ("sin(x)", "x+x^2", 3, 0),
        ("softplus(x)", "relu", 0, math.inf),
        ("tanh(x)", "2*sign(x)", 0, math.inf),
        # x·(1 + cos x) has the mean x, and smoothing leaves its waves the variance x²/2e.
        ("x+x*cos(x)+5", "x", 1 - 1 / (1 + 0.5 / math.e), math.inf),
    ],
)
def test_limits(student, teacher, tau, kappa):
    result = rescaled(student, teacher)
    assert (result.status, result.kappa) == ("unattained", kappa)
    assert result.tau == pytest.approx(tau, abs=1e-12)
    near = tc.tau_curve(f"a*({student})", teacher, kappa=[result.kappa_near], at={"a": result.scale_near}).loss[0]
    assert near - result.tau <= result.tolerance


def test_growing_waves_have_a_limit():
    # Far out the student is −2x for x > 0, with waves of variance 2x²/e⁴ on both sides.
    result = rescaled("2*x*cos(2*x)-relu(2*x)", "leaky_relu(-2*x,0.1)")
    assert result.status == "unattained"
    assert result.tau == pytest.approx(2.02 - 4 / (2 + 2 * math.exp(-4)), rel=1e-11)


def test_flat_losses():
    assert (rescaled("tanh", "x^2").status, rescaled("tanh", "x^2").tau) == ("flat", pytest.approx(3))
    line = rescaled("x", "tanh")
    assert (line.status, line.tau) == ("flat", pytest.approx(line.kernel_bound, rel=1e-12))


def test_centring_and_callables():
    centred = rescaled("sigmoid", "relu", center=True)
    by_hand = rescaled("sigmoid(x)-1/2", "relu(x)-1/sqrt(2*pi)")
    assert centred.tau == pytest.approx(by_hand.tau, rel=1e-11)
    assert rescaled(np.arctan, np.tanh).tau == pytest.approx(rescaled("atan", "tanh").tau, rel=1e-10)


def test_digits_but_no_certificate():
    result = rescaled("erf", "tanh", digits=20)
    assert len(result.scale_digits) == 22
    assert [float(result.tau_digits), float(result.scale_digits)] == pytest.approx([result.tau, result.scale], rel=1e-9)
    with pytest.raises(tc.InputError, match="Leave out rescale"):
        rescaled("erf", "tanh", certify=True)


def test_simulation_checks_the_scale_and_the_well():
    def check(result):
        return check_tau(result, *result.activations, samples=10_000, seed=0, backend=get_backend("numpy", "float64"))

    assert (
        vf.verify_tau("atan(b*x)", "relu", at={"b": 2}, rescale=True, center=True, samples=10_000).verdict == "agrees"
    )
    # Each of these has the right loss for its κ and scale, and is stationary in κ.
    assert "scale is not the best" in check(replace(tc.tau_star("atan", "tanh"), rescale=True)).reason
    worst = replace(rescaled("relu", "x"), kappa=0.0, kappa_near=None, scale=0.0, scale_near=None, tau=1.0)
    assert "not the global minimiser" in check(worst).reason


@pytest.mark.parametrize("index", [0, 1, 2, *(pytest.param(k, marks=pytest.mark.slow) for k in range(3, 15))])
def test_generated_pairs_meet_the_oracle(index):
    student, teacher = generator.pair(1, index)
    assert oracle.verdict(student, teacher, rescaled(student.text, teacher.text)) is None


@pytest.mark.parametrize(
    ("student", "is_noted"),
    [("erf(x + 1e-30)", True), ("atan(x) + 1e-30", True), ("atan(x)", False), ("x + He2(x)/9 - He3(x)", False)],
)
def test_a_mean_that_is_taken_as_zero_is_noted(student, is_noted):
    found = rescaled(student, "gelu")
    assert found.tau > found.kernel_bound
    assert any("taken as 0" in note for note in found.notes) == is_noted


@pytest.mark.parametrize(
    ("student", "center"), [("floor(x)", True), ("floor(x)+1/2", False), ("floor(3x)", True), ("floor(x/2)", True)]
)
def test_the_rounding_of_a_staircases_mean_is_no_mean(student, center):
    found = tc.tau_star(student, "exp(-x^2)", center=center, rescale=True)
    assert (found.tau, found.status) == (pytest.approx(5**-0.5 - center / 3, rel=1e-12), "flat")
