import math

import numpy as np
import pytest
from numpy.linalg import norm
from scipy import special, stats

import verification as vf
from theorycalc import InputError
from verification.claims import Integer, Real, Vector, check_claim, check_probability, check_trend

PAIRS = {"d": Integer(1, 6), "w": Vector("d"), "u": Vector("d")}


def gradient(w, u):
    return (np.exp(-(w - u) @ (w - u) / 2) * (u - w) + np.exp(-(w + u) @ (w + u) / 2) * (u + w)) / 2


def test_a_sharp_bound_holds_and_a_tighter_one_falls_in_the_least_dimension():
    sharp = check_claim(lambda w, u: (norm(gradient(w, u)), np.exp(-0.5)), PAIRS, effort=0.5)
    assert (sharp.verdict, sharp.constant) == ("held", pytest.approx(1))
    result = check_claim(lambda w, u: (norm(gradient(w, u)), np.exp(-0.5) - 1e-6), PAIRS, effort=0.5)
    assert result.to_dict()["witness"] == {"d": 1, "w": [0], "u": [1]}


def test_a_failure_that_needs_a_high_dimension():
    result = check_claim(lambda w: (np.abs(w).sum(), 2.1 * norm(w)), {"d": range(1, 9), "w": Vector("d")}, effort=0.3)
    assert result.witness["w"].shape == (5,)
    assert result.constant * 2.1 == pytest.approx(math.sqrt(8))


def test_matrices_entries_and_conditions():
    domain = {"m": range(1, 4), "d": range(1, 4), "W": Vector("m", "d", entries=(0, 1))}
    result = check_claim(lambda W: (W.sum(), 3.5), domain, given=lambda m, d: m != d, effort=0.2)
    assert sorted(result.witness["W"].shape) == [2, 3]
    assert 0 <= result.witness["W"].min() <= result.witness["W"].max() <= 1


@pytest.mark.parametrize(
    ("claim", "domain"),
    [
        (lambda x: (np.cosh(x) ** 2 - np.sinh(x) ** 2, 1), {"x": (0, 40)}),
        (lambda u: ((1e9 + u @ u) - 1e9, 1), {"d": range(1, 5), "u": Vector("d", norm=(1, 1))}),
        (lambda x: (np.sqrt(2) ** 2 * x, 2 * x), {"x": Real()}),
        (lambda w, u: ((w + u) - u, w), PAIRS),
        (lambda x: (x + 1e9) - 1e9 <= x, {"x": (0, 1)}),
    ],
)
def test_rounding_never_refutes(claim, domain):
    assert check_claim(claim, domain, relation="==", effort=0.1).verdict == "held"


def test_code_that_drops_to_floats_needs_a_stated_error():
    def claim(x):
        return np.sinh(np.float64(x)), 2 * x

    result = check_claim(claim, {"x": (0, 3)}, effort=0.1)
    assert result.verdict == "inconclusive"
    assert "rtol" in result.notes[0]
    assert check_claim(claim, {"x": (0, 3)}, rtol=1e-12, effort=0.1).witness == {"x": 3}
    assert check_claim(lambda x: (*claim(x), 5), {"x": (0, 3)}, effort=0.1).verdict != "refuted"


def hyperbolic_one(x):
    return math.cosh(x) ** 2 - math.sinh(x) ** 2


@pytest.mark.parametrize(
    ("claim", "domain", "witness"),
    [
        (lambda x: (math.sinh(x), 2 * x), {"x": (0, 3)}, {"x": 3}),
        (lambda x, scale=2: float(special.erf(x)) <= x / scale, {"x": (0, 3)}, {"x": 1}),
        (lambda n: (sum(1 / k**2 for k in range(1, n + 1)), 1.5), {"n": range(1, 9)}, {"n": 7}),
        (lambda x: (hyperbolic_one(x), 1), {"x": (0, 40)}, None),
        (lambda n, x: (x * (np.cosh(n) ** 2 - np.sinh(n) ** 2), x), {"n": range(1, 40), "x": (1, 2)}, None),
    ],
)
def test_plain_python_is_confirmed_in_high_precision(claim, domain, witness):
    result = check_claim(claim, domain, effort=0.1)
    assert (result.verdict, result.witness) == ("refuted" if witness else "held", witness)
    assert isinstance(hyperbolic_one(1), float)


def test_strict_claims_whose_sides_meet_do_not_hold():
    assert check_claim(lambda n: (n**2, 2**n), {"n": range(4, 9)}, relation="<").witness == {"n": 4}
    assert check_claim(lambda n: n**2 < 2**n, {"n": range(4, 9)}).witness == {"n": 4}
    result = check_claim(lambda x: x / 3 < 1 / 3, {"x": (0, 1)}, effort=0.1)
    assert (result.verdict, result.left, result.constant) == ("inconclusive", None, None)


def test_bools_integers_and_undefined_points():
    assert vf.check_lemma(lambda x: np.sinh(x) <= 2 * x, {"x": (0, 3)}, effort=0.1).witness == {"x": 3}
    assert check_claim(lambda n: (np.log(n), 2), {"n": range(1, 100)}).witness == {"n": 8}
    assert check_claim(lambda n: (math.factorial(n), 3**n), {"n": range(1, 30)}).witness == {"n": 7}
    result = check_claim(lambda x: (np.sin(x) / x, 1), {"x": (0, 1)}, effort=0.1)
    assert (result.verdict, result.undefined_at) == ("held", {"x": 0})


@pytest.mark.parametrize(
    ("claim", "domain", "cause"),
    [
        (lambda x, y: (x, y), {"x": (0, 1)}, '"y" of the claim has no range'),
        (lambda x: x, {"x": (0, 1)}, "must return"),
        (lambda x: (None, x), {"x": (0, 1)}, "real sides"),
        (lambda w: (0, 1), {"w": Vector("d")}, "bounded range of positive integers"),
        (lambda w: (0, 1), {"w": Vector(100, 100)}, "limit"),
        (lambda x: (x, 1), {"x": (1, 0)}, "reversed"),
        ("x <= 1", {"x": (0, 1)}, "Python function"),
    ],
)
def test_bad_claims(claim, domain, cause):
    with pytest.raises(InputError, match=cause):
        check_claim(claim, domain)


def test_a_fault_in_the_claim_is_not_taken_for_an_undefined_point():
    with pytest.raises(ValueError, match="called with"):
        check_claim(lambda w: (w @ np.ones(7), 1), {"w": Vector(2)})


def test_the_search_finds_parameters_at_which_a_tail_bound_fails():
    domain = {"d": range(1, 200), "t": (0, 5)}
    result = check_probability(
        lambda rng, size, d, t: rng.chisquare(d, size) >= d + t, domain, at_most=lambda t: np.exp(-t)
    )
    d, t = result.witness.values()
    assert math.exp(-t) < result.interval[0] < stats.chi2.sf(d + t, d) < result.interval[1]

    def repaired(rng, size, d, t):
        return np.sqrt(rng.chisquare(d, size)) < np.sqrt(d) + np.sqrt(2 * t)

    assert check_probability(repaired, domain, at_least=lambda t: 1 - np.exp(-t)).verdict == "held"


@pytest.mark.parametrize(("claimed", "verdict"), [(0.89, "held"), (0.9, "inconclusive"), (0.91, "refuted")])
def test_a_probability_is_judged_by_its_interval(claimed, verdict):
    assert check_probability(lambda rng, size: rng.random(size) < 0.9, at_least=claimed).verdict == verdict


def test_searching_does_not_refute_a_probability_that_is_exactly_right():
    def event(rng, size, shift):
        return (rng.random(size) + shift) % 1 < 0.5

    results = [
        check_probability(event, {"shift": (0, 1)}, at_least=0.5, trials=50, seed=s, effort=0.3) for s in range(8)
    ]
    assert {result.verdict for result in results} == {"inconclusive"}


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "held"),
        ({"relation": "==", "exponent": -0.5}, "held"),
        ({"relation": "<=", "exponent": -0.75}, "refuted"),
        ({"relation": ">="}, "refuted"),
        ({"relation": "==", "exponent": -0.5, "repeats": 3}, "inconclusive"),
    ],
)
def test_trends(options, verdict):
    result = check_trend(
        lambda rng, n: abs(rng.normal(size=n).mean()), [8, 64, 512, 4096], **{"repeats": 100, **options}
    )
    assert result.verdict == verdict
    assert result.interval[0] < -0.5 < result.interval[1]


def test_a_quantity_with_a_floor_does_not_tend_to_zero():
    assert check_trend(lambda rng, n: 1 + 1 / n, [100, 200, 400, 800], repeats=1).verdict == "refuted"


def test_bad_probabilities_and_trends():
    with pytest.raises(InputError, match="at_least or at_most"):
        check_probability(lambda rng, size: rng.random(size) < 1)
    with pytest.raises(InputError, match="bools"):
        check_probability(lambda rng, size: rng.random(size), at_least=0.5)
    with pytest.raises(InputError, match="at least 4"):
        check_trend(lambda rng, n: 1, [1, 2])
    with pytest.raises(InputError, match="positive"):
        check_trend(lambda rng, n: -1, [1, 2, 3, 4])
