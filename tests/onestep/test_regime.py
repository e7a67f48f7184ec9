"""No result claims to beat kernels, or calls a step small, at a dimension where that is not so."""

import numpy as np
import pytest

import theorycalc as tc
import verification as vf
from theorycalc.onestep import regime
from theorycalc.onestep.pair import checked_pair

TEACHER = "tanh(x)+0.3*He2(x)"
FAR = ("tanh", TEACHER, "--dim", 20, "--eta", 2, "--large-step")
OUTSIDE = "no longer proportional"


def quadratic_regression_risk(dim, samples):
    x = np.random.default_rng(0).standard_normal((samples + 4000, dim))
    y, (i, j) = np.tanh(x[:, 0]) + 0.3 * (x[:, 0] ** 2 - 1), np.triu_indices(dim)
    design = np.column_stack([np.ones(len(x)), x, x[:, i] * x[:, j]])
    train = design[:samples]
    fit = np.linalg.solve(train.T @ train + np.eye(train.shape[1]), train.T @ y[:samples])
    return np.mean((design[samples:] @ fit - y[samples:]) ** 2)


def test_a_kernel_that_wins_is_not_said_to_be_beaten():
    result = tc.large_step_risk("tanh", TEACHER, dim=20, psi1=100, psi2=2, ridge=0.01, eta=2)
    floor = regime.kernel_floor(checked_pair("tanh", TEACHER, 0, False), 100, 20)
    assert floor < quadratic_regression_risk(20, 2000) < result.r1 < result.kernel_bound
    assert result.beats_kernel is None
    assert OUTSIDE in result.failed_hypotheses[-1]
    assert "not known" in repr(result)


@pytest.mark.parametrize(("teacher", "polynomials"), [("x+He2(x)", 30 * 31 // 2), ("x+He3(x)", 30 * 31 * 32 // 6)])
def test_the_reach_follows_the_teachers_degree(teacher, polynomials):
    pair = checked_pair("tanh", teacher, 0, False)
    assert regime.largest_ratio(pair, 30) == pytest.approx(polynomials / 10 / 30, rel=5e-3)
    assert regime.kernel_floor(pair, 4, 10**12) == pytest.approx(pair.kernel_bound)


def test_the_threshold_is_not_sought_past_the_reach():
    result = tc.onestep.kernel_threshold("tanh", TEACHER, dim=20, eta=2, ridge=0.01)
    assert (result.status, result.psi1_searched) == ("not reached", pytest.approx(1.18, abs=0.02))
    assert OUTSIDE in result.reason


def test_curves_and_plots_end_the_bound(cli, tmp_path):
    run = cli("risk", *FAR, "--psi1", "0.5,1,100", "--json", "--plot", tmp_path / "curve.svg")
    assert [row["kernel_bound_holds"] for row in run.json] == [True, True, False]
    assert OUTSIDE in run.err
    assert "only while n is of order d" in (tmp_path / "curve.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    ["--psi1 20", "--psi1 1,20", "--measure equivalence", "--measure corollary", "--measure second-layer --window 2"],
)
def test_simulations_say_so(cli, options):
    assert OUTSIDE in " ".join(cli("simulate", "one-step", *FAR, "--repeats", 2, *options.split()).out.split())


def test_a_simulated_crossing_counts_only_within_the_reach():
    result = vf.onestep.measure_corollary("tanh", "tanh", dim=10, psi1=(50, 100, 200), repeats=3)
    assert result.curve.r1.max() < result.kernel_bound
    assert result.beats_kernel_from is None


def test_a_step_of_order_root_n_is_not_called_small(cli):
    setting = {"psi1": 16, "psi2": 2, "ridge": 0.01}
    assert "0.716·√N" in tc.one_step_risk("tanh", "tanh", eta=800**0.45, **setting).notes[0]
    assert "large step" in tc.onestep.learning_curve("tanh", "tanh", eta=[1, 20], **setting).attrs["notes"][0]
    assert tc.one_step_risk("tanh", "tanh", eta=4, **setting).notes == ()
    assert "at d = 10, η = 4" in vf.simulate_one_step("tanh", "tanh", dim=10, eta=4, repeats=2, **setting).notes[-1]
    for psi1 in ("2", "1,2"):
        run = cli("risk", "tanh", "tanh", "--eta", 4, "--psi1", psi1, "--verify", "--dim", 10, "--repeats", 2)
        assert "at d = 10, η = 4" in run.out


def test_theorem_5_says_when_it_is_vacuous_or_out_of_reach():
    few, many = (tc.onestep.risk_bound("tanh", "tanh", psi1=psi1, psi2=2, dim=20) for psi1 in (2, 100))
    assert (few.vacuous, few.kernel_bound_holds, many.vacuous, many.kernel_bound_holds) == (True, True, False, False)
    assert OUTSIDE in many.failed_hypotheses[0]
    assert OUTSIDE in few.notes[-1]
