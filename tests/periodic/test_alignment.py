import math

import numpy as np
import pytest
from scipy import optimize, stats

import theorycalc as tc
import verification as vf
from tests.periodic.oracles import REFERENCE, polar_alignment, printed_gradient, printed_jacobian

random_features = tc.periodic.random_feature_probability


@pytest.mark.parametrize("case", REFERENCE["lemma5"])
def test_reference_values(case):
    result = tc.alignment_probability(dim=case["d"], u_norm=case["u_norm"], eta=case["eta_value"], eps=case["eps"])
    assert abs(result.probability - float(case["probability"])) <= result.error + 1e-15 < 1e-10
    assert result.bound == pytest.approx(float(case["printed_lower_bound"]), rel=1e-14)
    assert not result.failed_hypotheses


@pytest.mark.parametrize(
    ("dim", "u_norm", "eta", "eps", "fineness"),
    [
        (2, 0.25, 10, 0.08, 5),  # a second island on the axis
        (3, 2.5, 8, 1.5, 8),  # η below its threshold: only neurons along u land
        (5, 1, 3, 1, 1),  # ε = ‖u‖, where the hits reach to infinity
        (10**6, 0.4, 1.02, 0.1, 1),
    ],
)
def test_against_polar_coordinates(dim, u_norm, eta, eps, fineness):
    exact = polar_alignment(dim, u_norm, eta, eps, fineness=fineness)
    assert exact > 1e-5
    value = tc.alignment_probability(dim=dim, u_norm=u_norm, eta=eta, eps=eps).probability
    assert value == pytest.approx(exact, rel=1e-8)


def test_a_tiny_ball_has_the_density_times_its_area():
    """In the plane w is standard normal, and 2g(w) = u at ±(0, r) and at ±(a, 0): four tiny ellipses land."""
    u, eps = np.array([1.0, 0]), 1e-7
    a = optimize.brentq(lambda a: 2 * printed_gradient([a, 0], u)[0] - 1, 0, 1, xtol=1e-15)
    zeros = np.array([[0, math.sqrt(2 * math.log(2) - 1)], [a, 0]])
    exact = sum(math.exp(-w @ w / 2) * eps**2 / abs(np.linalg.det(2 * printed_jacobian(w, u))) for w in zeros)
    assert tc.alignment_probability(dim=2, u_norm=1, eta=2, eps=eps).probability == pytest.approx(
        exact, rel=1e-8, abs=0
    )


def test_the_width_counts_both_neurons_of_a_pair():
    result = tc.alignment_probability(dim=2, u_norm=1, eta=8, eps=0.5, delta=1e-3)
    opposite = polar_alignment(2, 1, 8, 0.5, sign=-1, fineness=3)
    assert opposite > 1e-3
    assert result.pair_probability == pytest.approx(result.probability + opposite, rel=1e-8)
    for width, chance in ((result.width, result.pair_probability), (result.bound_width, result.bound)):
        assert width % 2 == 0
        assert (1 - chance) ** (width // 2) <= 1e-3 < (1 - chance) ** (width // 2 - 1)


def test_hypotheses():
    short = tc.alignment_probability(dim=1, u_norm=1, eta=1, eps=0.1)
    assert (short.probability, short.bound, short.width) == (0, None, None)
    assert "η ≥ exp" in short.failed_hypotheses[0]
    assert "ε ≤ 2‖u‖" in tc.alignment_probability(dim=1, u_norm=1, eps=3).failed_hypotheses[0]
    for u_norm in (0.1, 0.7, 1.9, 3.3):
        assert not tc.alignment_probability(
            dim=1, u_norm=u_norm, eta=math.exp(u_norm**2 / 2), eps=0.1
        ).failed_hypotheses


@pytest.mark.parametrize(("dim", "eps"), [(1, 0.25), (10**12, 0.1)])
def test_sampling_agrees_and_sees_a_wrong_value(backend, dim, eps):
    setting = {"dim": dim, "u_norm": 1, "eta": 2, "eps": eps}
    exact = tc.alignment_probability(**setting).probability
    verdicts = [
        vf.periodic.verify_alignment(factor * exact, **setting, samples=300_000, backend=backend).verdict
        for factor in (1, 1.05)
    ]
    assert verdicts == ["agrees", "disagrees"]


@pytest.mark.parametrize("case", REFERENCE["lemma15"])
def test_lemma_15(case):
    result = random_features(dim=case["d"], eps=case["eps"], width=case["n"], delta=case["delta"])
    names = ("p_single", "printed_single_bound", "p_any_within_eps", "printed_n_max")
    values = (result.probability, result.bound, result.any_probability, result.bound_width)
    assert values == pytest.approx([float(case[name]) for name in names], rel=1e-11, abs=0)
    assert result.holds == case["lemma_holds"] == (not result.failed_hypotheses)


@pytest.mark.parametrize(("dim", "eps"), [(1, 8), (2, 1e-5), (40, 1.9), (10**4, 1.3), (10**6, 1.414), (7, 50)])
def test_lemma_15_against_scipy(dim, eps):
    exact = stats.ncx2.cdf(dim * eps**2, dim, dim)
    assert random_features(dim=dim, eps=eps).probability == pytest.approx(exact, rel=1e-8, abs=0)


def test_lemma_15_below_the_smallest_float():
    result = random_features(dim=2, eps=1e-200, width=10**399)
    assert result.log10_probability == pytest.approx(-400 - 1 / math.log(10), rel=1e-14)
    assert result.any_probability == pytest.approx(-math.expm1(-0.1 / math.e), rel=1e-11)


def test_lemma_15_by_sampling(backend):
    exact = random_features(dim=3, eps=0.8).probability
    verdicts = [
        vf.periodic.verify_random_features(factor * exact, dim=3, eps=0.8, samples=300_000, backend=backend).verdict
        for factor in (1, 1.05)
    ]
    assert verdicts == ["agrees", "disagrees"]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"dim": 2.5}, tc.InputError),
        ({"u_norm": 0}, tc.InputError),
        ({"eta": -1}, tc.InputError),
        ({"eps": math.nan}, tc.InputError),
        ({"delta": 1}, tc.InputError),
        ({"u_norm": 50}, tc.AccuracyError),
        ({"eps": 1e-20}, tc.AccuracyError),
    ],
)
def test_bad_input_and_limits(change, error):
    with pytest.raises(error, match=next(iter(change))):
        tc.alignment_probability(**{"dim": 3, "u_norm": 1, "eta": 2, "eps": 0.1, **change})
