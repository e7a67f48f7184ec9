"""A map over parameters, whose students are searched together, against each student alone and against the oracle."""

import numpy as np
import pytest

import theorycalc as tc
from tests.tau import generator, oracle
from theorycalc.onestep.tau import tables
from theorycalc.onestep.tau.correlation import correlate
from theorycalc.onestep.tau.loss import Loss

GRID = {"a": [0.5, 1.1, 2], "b": [-0.4, 0.3, 1.5]}
SAME = ["status", "beats_kernel", "failed_hypotheses", "kernel_bound"]


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: calls.append(args) or original(*args, **options))
    return calls


def assert_rows_are_those_of_single_calls(table, student, teacher, **options):
    for row in table.itertuples():
        at = {name: getattr(row, name) for name in table.attrs["parameters"]}
        alone = tc.tau_star(student, teacher, at=at, **options)
        assert abs(row.tau - alone.tau) <= row.error + alone.error
        assert row.error <= max(1e-12 * row.tau, 1e-22)
        assert row.minimizers == pytest.approx(alone.minimizers, rel=1e-10, abs=1e-12)
        assert [getattr(row, name) for name in SAME] == [getattr(alone, name) for name in SAME]


@pytest.mark.parametrize(
    ("student", "teacher", "center"),
    [
        ("tanh(a*x+b)", "tanh", False),
        ("a*erf(b*x)", "sign(x-1)", False),
        ("a*leaky_relu(x-b,0.1)+b", "gelu", False),
        ("a*softplus(x-b)", "relu", True),
        pytest.param("x*sigmoid(a*x)+b*atan(x)", "abs", False, marks=pytest.mark.slow),
        pytest.param("asinh(x/a+a-b)", "erf(3x)", True, marks=pytest.mark.slow),
        pytest.param("exp(-(a*x)^2)*b", "cos", False, marks=pytest.mark.slow),
        pytest.param("step(x-b)+tanh(20*a*x)", "x*cos(x)", False, marks=pytest.mark.slow),
    ],
)
def test_a_map_has_the_results_of_single_calls(monkeypatch, student, teacher, center):
    alone = counted(monkeypatch, tables, "solved")
    table = tc.tau_table(student, teacher, at=GRID, center=center)
    assert len(alone) < len(table) / 2
    assert_rows_are_those_of_single_calls(table, student, teacher, center=center)


def test_a_cohort_needs_no_value_of_the_loss_beyond_its_joint_one_and_meets_the_oracle(monkeypatch):
    values = counted(monkeypatch, Loss, "on_rule")
    table = tc.tau_table("tanh(a*x+b)", "erf", at=GRID)
    assert not values
    teacher = next(f for f in generator.ACTIVATIONS if f.text == "erf(@)")
    for row in table[::4].itertuples():
        student = generator.Function("", lambda x, row=row: np.tanh(row.a * x + row.b))
        assert oracle.objection(student, teacher, row.tau, row.kappa) is None


@pytest.mark.parametrize(
    ("student", "teacher", "values"),
    [
        ("leaky_relu(x,b)", "tanh", [0, 0.25, 0.5, 1, -1]),  # one is linear, and one even
        ("erf(b*x)", "erf", [0, 1, 2, 3]),  # one is constant, and the others fit exactly
        ("tanh(x-b)", "tanh", [0, 1, 2, 45, 300]),  # features far from 0
        ("tanh(x)+exp(-(1000*(x-b))^2)", "tanh", [0.37, 1, 2, 3]),  # a bump between any samples
        ("softplus(x)-b*softplus(x-1)", "tanh", [0, 0.5, 1, 2]),  # growth that cancels
        ("b*tanh(x)", "sign", [0.25, 0.5, 1, 2]),  # infima that are not attained
        ("tanh(x)+x*exp(b*x)", "tanh", [0, 0.1, 0.2, 0.3]),  # values that overflow
    ],
)
@pytest.mark.slow
def test_members_that_are_unlike_the_rest(student, teacher, values):
    assert_rows_are_those_of_single_calls(tc.tau_table(student, teacher, at={"b": values}), student, teacher)


def test_a_member_that_is_undefined_costs_only_its_own_row():
    table = tc.tau_table("tanh(x/b)+log(a)", "tanh", at={"a": [-1, 2], "b": [0, 1, 2]})
    assert table.status.tolist() == ["failed"] * 4 + ["unique"] * 2


def test_students_are_sorted_by_their_teachers():
    table = tc.tau_table("tanh(a*x)", "erf(b*x)", at={"a": [0.5, 1, 2, 3], "b": [1, 2]})
    assert_rows_are_those_of_single_calls(table, "tanh(a*x)", "erf(b*x)")


@pytest.mark.parametrize(("length", "width"), [(9, 9), (70, 5), (1301, 650)])
def test_correlations_by_blocks(length, width):
    rng = np.random.default_rng(0)
    signals, weights = rng.random((3, length)), rng.random(width)
    plain = np.array([np.correlate(signal, weights) for signal in signals])
    assert correlate(signals, weights, np.inf) == pytest.approx(plain, rel=1e-13)
    assert correlate(signals[0], weights, np.inf) == pytest.approx(plain[0], rel=1e-13)
    bound = correlate(signals, weights, np.inf, bound=True)
    assert (bound >= plain * (1 - 1e-13)).all()
    assert (bound <= weights.sum() * (1 + 1e-13)).all()


def test_long_correlations_are_taken_in_parts():
    rng = np.random.default_rng(3)
    signal, weights = rng.random(30_001), rng.random(12_345)
    signal[9000:] = 0
    assert correlate(signal, weights, np.inf) == pytest.approx(np.correlate(signal, weights), rel=1e-12)
