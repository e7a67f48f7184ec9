"""τ* and the risk find their moments by different routes, and must name the same failures."""

import numpy as np
import pytest

import theorycalc as tc
from theorycalc.onestep.pair import checked_pair

NOT_SMOOTH = "the student is not smooth: its first three derivatives are not all bounded"


@pytest.mark.parametrize(
    ("student", "teacher", "failures"),
    [
        # sin(ax) has μ₁ = a·exp(−a²/2): below rounding for a = 10, and below the least float for a = 40.
        ("sin(40x)", "tanh", []),
        ("tanh", "sin(40x)", []),
        ("sin(10x)", "sin(10x)", []),
        ("x+sin(40x)", "x", []),
        ("cos(40x)", "cos(10x)", ["the student has μ₁ = 0", "the teacher has μ₁* = 0"]),
        ("tanh", "sin(x)-x*exp(-1/2)", ["the teacher has μ₁* = 0"]),
        ("x^3-3x", "tanh", [NOT_SMOOTH, "the student has μ₁ = 0"]),
        ("2x+1", "sign", ["the student has μ₂ = 0: it is linear", "the teacher is not Lipschitz"]),
        (lambda x: 2 * x, np.abs, ["the student has μ₂ = 0: it is linear", "the teacher has μ₁* = 0"]),
        ("relu", np.tanh, [NOT_SMOOTH]),
    ],
)
def test_tau_and_the_risk_name_the_same_failures(student, teacher, failures):
    assert list(checked_pair(student, teacher, 0, True).failed_hypotheses) == failures
    found = tc.tau_star(student, teacher, center=True).failed_hypotheses
    assert [sentence for sentence in found if sentence != "the student is not bounded"] == failures
