"""Tail bounds that are false or sharp, and trends that bend."""

import math

import numpy as np
import pytest
from scipy import stats

from verification.claims import Real, check_probability, check_trend

BINOMIAL = {"n": range(1, 101), "p": (0, 1), "D": Real(0, open_low=True)}
SIZES = [10, 100, 1000, 10**4]


def above_the_mean(rng, size, n, p, D):
    return rng.binomial(n, p, size) >= (1 + D) * n * p


def normal_tail(rng, size, t):
    return rng.standard_normal(size) >= t


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
def test_the_false_chernoff_bound_is_found(seed):
    result = check_probability(above_the_mean, BINOMIAL, at_most=lambda n, p, D: np.exp(-D * D * n * p / 3), seed=seed)
    n, p, D = result.witness.values()
    assert stats.binom.sf(math.ceil((1 + D) * n * p) - 1, n, p) > math.exp(-D * D * n * p / 3)


def test_a_true_bound_is_tightest_where_it_says_something():
    result = check_probability(above_the_mean, BINOMIAL, at_most=lambda n, p, D: np.exp(-D * D * n * p / (2 + D)))
    assert result.verdict == "held"
    assert 0 < result.left < result.right < 1


@pytest.mark.parametrize(("factor", "verdict", "note"), [(0.5, "held", "seems sharp"), (0.48, "refuted", "")])
def test_a_sharp_bound_holds_and_a_smaller_one_does_not(factor, verdict, note):
    result = check_probability(normal_tail, {"t": Real(0)}, at_most=lambda t: factor * math.exp(-t * t / 2))
    assert result.verdict == verdict
    assert note in " ".join(result.notes)


def test_a_failure_on_the_edge_of_a_condition():
    def event(rng, size, a, b):
        return rng.random(size) < (a * b < 1 + 1e-6)

    assert check_probability(event, {"a": (0, 7), "b": (0, 9)}, given=lambda a, b: a * b > 1, at_most=0.5).witness


def test_a_vacuous_bound_is_named():
    result = check_probability(normal_tail, {"t": (0, 1)}, at_most=lambda t: 2 * math.exp(-t * t / 2), effort=0.1)
    assert result.verdict == "held"
    assert "vacuous" in result.notes[0]


@pytest.mark.parametrize(("exponent", "verdict"), [(-0.6, "refuted"), (-2 / 3, "held"), (-0.75, "refuted")])
def test_an_exact_power_gets_no_tolerance_unless_one_is_given(exponent, verdict):
    def check(**options):
        return check_trend(lambda rng, n: n ** (-2 / 3), SIZES, relation="==", exponent=exponent, **options).verdict

    assert (check(), check(tolerance=0.1)) == (verdict, "held")


@pytest.mark.parametrize(
    ("quantity", "options", "verdict", "seen"),
    [
        (lambda n: 1 / math.log(n), {}, "inconclusive", "(log n)^-1"),
        (lambda n: 1 / math.log(math.log(n)), {}, "inconclusive", "logarithm"),
        (lambda n: 0.01 + n**-0.5, {}, "inconclusive", "a floor, 0.01 + c·n^-0.5"),
        (lambda n: math.log(n) / n, {}, "held", "logarithm"),
        (lambda n: math.log(n) / n, {"relation": "<=", "exponent": -1}, "inconclusive", "n^-1·(log n)^1"),
        (lambda n: math.log(n) / n, {"relation": ">=", "exponent": -1}, "held", "logarithm"),
        (lambda n: n**-0.5 + 1 / n, {"relation": "==", "exponent": -0.5}, "held", "fades"),
        (lambda n: math.exp(-(n**0.5)), {}, "held", "bends"),
        (lambda n: n**-0.05, {}, "held", ""),
        (lambda n: 2, {}, "refuted", ""),
    ],
)
def test_curvature_is_seen_and_named(quantity, options, verdict, seen):
    result = check_trend(lambda rng, n: quantity(n), SIZES, **options)
    assert result.verdict == verdict
    assert seen in result.notes[-1]


@pytest.mark.parametrize("seed", range(3))
def test_noise_does_not_hide_a_floor_or_a_logarithm(seed):
    def check(quantity):
        return check_trend(lambda rng, n: quantity(n) * rng.normal(1, 0.05), np.logspace(1, 5, 6), seed=seed).verdict

    assert check(lambda n: 0.01 + n**-0.5) != "held"
    assert check(lambda n: 1 / math.log(n)) != "refuted"


def coin(rng, size):
    return rng.random(size) < 0.5


@pytest.mark.parametrize("exp", [math.exp, np.exp])
def test_a_bound_that_overflows_or_underflows_is_read_on_balls(exp):
    def check(bound):
        return check_probability(coin, {"n": range(700, 900)}, at_most=bound, effort=0.3)

    assert check(lambda n: 0.6 * exp(n / 2) / exp(1.0 * n) * exp(n / 2)).verdict == "held"
    assert check(lambda n: 0.6 * exp(-n) * exp(n / 2) * exp(n / 2)).verdict == "held"
    assert check(lambda n: (0.6 if n < 800 else 0.4) * exp(n) / exp(n)).witness["n"] >= 800


def test_what_a_search_for_a_probability_left_out_is_named():
    result = check_probability(coin, {"t": Real(0)}, at_most=lambda t: 0.6 + 0 * math.exp(np.float64(t)), effort=0.1)
    assert result.verdict == "held"
    assert "overflows" in result.notes[0]
    assert "the search ended at t = " in result.notes[1]


def test_a_bound_that_rounds_past_one_or_has_no_value_refutes_nothing():
    assert check_probability(lambda rng, size: np.full(size, True), at_least=0.1 * 3 / 0.3).verdict != "refuted"
    result = check_probability(coin, {"n": range(3)}, at_most=lambda n: 0.6 + math.log(n))
    assert (result.verdict, result.undefined_at) == ("held", {"n": 0})


def test_a_large_correction_is_fitted():
    assert check_trend(lambda rng, n: 1 / (n + 3000), SIZES, relation="==", exponent=-1).verdict == "held"


def seeds(count):
    return [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, count))]


@pytest.mark.parametrize("seed", seeds(10))
def test_a_logarithm_that_fits_second_best_still_withholds_held(seed):
    # The largest of n normals has a mean of about √(2 log n), which is unbounded.
    def largest(rng, n):
        return rng.standard_normal(n).max() / n**0.5

    result = check_trend(largest, [2**k for k in range(5, 13)], relation="<=", exponent=-0.5, repeats=100, seed=seed)
    assert result.verdict != "held"


@pytest.mark.parametrize("seed", seeds(10))
def test_a_straight_line_that_is_surely_too_steep_is_not_held(seed):
    def measure(rng, n):
        return n**-0.47 * math.exp(0.12 * rng.standard_normal())

    result = check_trend(measure, SIZES, relation="<=", exponent=-0.5, seed=seed)
    assert result.verdict != "held" or result.interval[0] <= -0.5


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize(
    ("quantity", "relation", "exponent"),
    [
        (lambda n: 1 / (1 + n / 3000), "<=", -1),  # at most 3000/n
        (lambda n: (1 + n / 100) ** -3, "==", -3),
        (lambda n: math.exp(-n / 300), "<=", -5),
        (lambda n: n + n * n / 3000, ">=", 2),
        (lambda n: n / (1 + n / 3000), "<=", 0),  # at most 3000
    ],
)
def test_a_slope_that_still_bends_towards_a_true_claim_does_not_refute_it(quantity, relation, exponent, noise):
    def measure(rng, n):
        return quantity(n) * math.exp(noise * rng.standard_normal())

    assert check_trend(measure, [10, 30, 100, 300, 1000], relation=relation, exponent=exponent).verdict != "refuted"


def test_a_bend_decides_once_it_fades_or_where_it_leads_away():
    def check(quantity, **options):
        return check_trend(lambda rng, n: quantity(n), [10, 30, 100, 300, 1000], **options)

    assert check(lambda n: (1 + n / 10) ** -1.5, relation="<=", exponent=-2.5).verdict == "refuted"
    assert check(lambda n: 1 / (1 + n / 3000), relation=">=").verdict == "refuted"
    growing = check(lambda n: math.exp(n / 3000), relation="<=", exponent=1)
    assert growing.verdict == "inconclusive"
    assert "not seen to fade" in growing.notes[-1]


def near_zero(rng, size, t):
    return abs(rng.standard_normal(size)) <= t


@pytest.mark.parametrize("seed", seeds(10))
@pytest.mark.parametrize("values", [Real(0), (0, 1)])
def test_lucky_draws_at_a_tiny_bound_do_not_hide_a_plain_failure(values, seed):
    t = check_probability(near_zero, {"t": values}, at_most=lambda t: 0.7 * t, seed=seed).witness["t"]
    assert math.erf(t / math.sqrt(2)) > 0.7 * t


@pytest.mark.parametrize("seed", seeds(20))
def test_a_chi_square_tail_that_crosses_its_bound_far_out(seed):
    def event(rng, size, d, e):
        return abs(rng.chisquare(d, size) / d - 1) >= e

    domain = {"d": range(1, 1001), "e": Real(0)}
    d, e = check_probability(event, domain, at_most=lambda d, e: 2 * np.exp(-d * e * e / 8), seed=seed).witness.values()
    assert stats.chi2.sf(d * (1 + e), d) + stats.chi2.cdf(d * (1 - e), d) > 2 * math.exp(-d * e * e / 8)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_a_gamma_tail_crosses_a_gaussian_bound_and_not_its_own(seed):
    def check(bound):
        domain = {"n": range(1, 1000), "t": Real(0)}
        return check_probability(
            lambda rng, size, n, t: rng.gamma(n, 1 / n, size) - 1 >= t, domain, at_most=bound, seed=seed
        )

    n, t = check(lambda n, t: np.exp(-n * t * t / 4)).witness.values()
    assert stats.gamma.sf(n * (1 + t), n) > math.exp(-n * t * t / 4)
    assert check(lambda n, t: np.exp(-n * (t - np.log1p(t)))).verdict == "held"  # Chernoff's bound


@pytest.mark.slow
def test_a_bound_that_is_sharp_at_zero_is_mostly_held():
    # The normal density is at most 1/√(2π).
    verdicts = [
        check_probability(near_zero, {"t": Real(0)}, at_most=lambda t: math.sqrt(2 / math.pi) * t, seed=seed).verdict
        for seed in range(20)
    ]
    assert "refuted" not in verdicts
    assert verdicts.count("held") >= 10


@pytest.mark.parametrize("power", [1, 1.5])
def test_a_logarithm_does_not_mask_a_floor(power):
    def check(floor):
        return check_trend(lambda rng, n: floor + math.log(n) ** power / n**0.5, SIZES)

    assert (check(0).verdict, check(0.02).verdict) == ("held", "inconclusive")
    assert "floor near 0.02" in check(0.02).notes[-1]


DOUBLING = [100, 200, 400, 800, 1600]


@pytest.mark.parametrize(
    ("quantity", "noise", "sizes", "options", "is_true"),
    [
        (lambda n: math.exp(math.log(n) ** 0.5) / n, 0.02, DOUBLING, {"relation": "<=", "exponent": -0.9}, True),
        (lambda n: 1 - n**-0.25, 0.02, DOUBLING, {"relation": "<="}, True),
        (lambda n: n**-0.02, 0.2, [2**k for k in range(4, 13)], {"tolerance": 0.01}, True),
        (lambda n: 2, 0.1, SIZES, {}, False),
        (lambda n: n**-0.7, 0.02, DOUBLING, {"relation": "<=", "exponent": -0.9}, False),
        (lambda n: n**0.1, 0.02, SIZES, {"relation": "<="}, False),
        (lambda n: 2, 0.02, SIZES, {}, False),
    ],
)
def test_noise_refutes_only_what_the_sizes_can_tell(quantity, noise, sizes, options, is_true):
    def measure(rng, n):
        return quantity(n) * rng.normal(1, noise)

    refuted = {check_trend(measure, sizes, seed=seed, **options).verdict == "refuted" for seed in range(10)}
    assert refuted == {not is_true}
