import math

import numpy as np
import pytest
from scipy import stats

from theorycalc.cli.output import Report
from theorycalc.core.errors import AccuracyError, InputError
from verification.montecarlo.agreement import FALSE_ALARM, compare, compare_proportion
from verification.montecarlo.estimates import Estimate, mean_of
from verification.montecarlo.intervals import binomial_interval, bootstrap_interval, fit_slope
from verification.montecarlo.verdicts import overall


@pytest.mark.parametrize(
    ("fields", "options", "verdict", "reason"),
    [
        ({"value": 1.039}, {}, "agrees", "3.9 standard errors"),
        ({"value": 1.041}, {}, "disagrees", "4.1 standard errors"),
        ({"value": 1.06}, {"bias": 0.03}, "agrees", "bias allowance of 0.03"),
        ({"value": 1.08}, {"bias": 0.03}, "disagrees", "5 standard errors off beyond"),
        ({"value": 1.0}, {"bias": 0.5}, "inconclusive", "allowance for bias is too wide"),
        ({"value": 1.0, "stderr": 0.03}, {}, "inconclusive", "error of 0.12 would pass"),
        ({"value": 1.0, "stderr": 0.03}, {"resolution": 0.2}, "agrees", "0 standard errors"),
        ({"value": 1.0, "stderr": 0.03}, {"scale": 2}, "agrees", "0 standard errors"),
        ({"value": 2.0, "stderr": 0.03}, {}, "disagrees", "33 standard errors"),
        ({"value": 1.06, "samples": 10}, {}, "agrees", "6 standard errors"),
        ({"value": 2.0, "reliable": False}, {}, "inconclusive", "heavy tails"),
        ({"value": 0.0, "stderr": 0.0}, {}, "inconclusive", "rare events"),
    ],
)
def test_verdicts(fields, options, verdict, reason):
    agreement = compare(Estimate(**{"stderr": 0.01, **fields}), 1.0, **options)
    assert agreement.verdict == verdict
    assert reason in agreement.reason
    assert Report(None, agreement).status == (verdict == "disagrees")


def test_a_mean_of_zero_is_judged_against_the_spread_of_one_sample():
    verdicts = [compare(Estimate(value=0.0, stderr=n**-0.5, samples=n), 0).verdict for n in (100, 10**6)]
    assert verdicts == ["inconclusive", "agrees"]


def test_many_entries_raise_no_false_alarm_but_one_wrong_entry_is_found():
    values = 1 + 0.01 * np.random.default_rng(0).standard_normal((500, 400))
    assert np.abs(values - 1).max() > 0.04
    assert compare(Estimate(value=values, stderr=0.01), 1).verdict == "agrees"
    values[3, 7] = 1.07
    agreement = compare(Estimate(value=values, stderr=0.01), 1, quantity="g")
    assert (agreement.verdict, agreement.reason) == ("disagrees", "7 standard errors off at g[3, 7]")
    assert len(repr(agreement).splitlines()) < 8


def test_a_reliable_entry_can_disagree_beside_an_unreliable_one():
    estimate = Estimate(value=np.array([2.0, 9.0]), stderr=0.01, reliable=np.array([True, False]))
    assert compare(estimate, [1, 1], labels=["μ₀", "μ₁"]).reason.endswith("at μ₀")
    assert compare(estimate, [2, 1]).verdict == "inconclusive"


@pytest.mark.parametrize(("law", "mean", "count"), [("standard_normal", 0, 4), ("standard_exponential", 1, 1000)])
def test_few_or_skewed_samples_raise_no_false_alarm(law, mean, count):
    estimate = mean_of(getattr(np.random.default_rng(1), law)((count, 1000)))
    assert all(compare(estimate.at(k), mean).verdict != "disagrees" for k in range(1000))


def test_the_record_has_the_documented_keys():
    record = compare(Estimate(value=1.0, stderr=0.01), 1).to_dict()
    assert list(record) == ["value", "stderr", "verdict", "expected", "deviation", "reason"]
    with pytest.raises(AccuracyError, match="not finite"):
        compare(Estimate(value=1.0, stderr=0.01), math.nan)


@pytest.mark.parametrize(
    ("hits", "expected", "verdict"),
    [
        (5000, 0.05, "agrees"),
        (5000, 0.055, "disagrees"),
        (0, 1e-9, "inconclusive"),
        (0, 1e-3, "disagrees"),
        (1, 0.0, "disagrees"),
        (100_000, 1.0, "agrees"),
    ],
)
def test_proportions(hits, expected, verdict):
    assert compare_proportion(hits, 100_000, expected).verdict == verdict


def test_the_least_favourable_verdict_stands():
    cases = (["agrees"], ["agrees", "inconclusive"], ["inconclusive", "disagrees"], [])
    assert list(map(overall, cases)) == ["agrees", "inconclusive", "disagrees", "inconclusive"]


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (3, 10), (10, 10), (7, 10**9)])
@pytest.mark.parametrize("tail", [0.025, FALSE_ALARM / 2])
def test_the_binomial_interval_has_exact_tails(hits, trials, tail):
    low, high = binomial_interval(hits, trials, confidence=1 - 2 * tail)
    assert stats.binom.sf(hits - 1, trials, low) == pytest.approx(tail if hits else 1, rel=1e-5)
    assert stats.binom.cdf(hits, trials, high) == pytest.approx(tail if hits < trials else 1, rel=1e-5)


def test_the_bootstrap_matches_scipy_and_ignores_order():
    values = np.random.default_rng(2).exponential(size=40)
    reference = stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert bootstrap_interval(values) == pytest.approx(tuple(reference), abs=0.15 * stats.sem(values))
    assert bootstrap_interval(values[::-1]) == bootstrap_interval(values)
    assert np.isnan(bootstrap_interval([1.0])).all()


def test_a_fitted_slope_matches_other_routes():
    x = np.arange(8.0)
    y = 2 - 0.5 * x + 0.1 * np.random.default_rng(3).standard_normal(8)
    fit, reference = fit_slope(x, y), stats.linregress(x, y)
    assert fit[:3] == pytest.approx((reference.slope, reference.intercept, reference.stderr))
    assert (fit.low, fit.high) == pytest.approx(stats.t.interval(0.95, 6, reference.slope, reference.stderr))
    line, covariance = np.polyfit(x, y, 1, w=1 / (1 + x), cov="unscaled")
    assert fit_slope(x, y, stderr=1 + x)[:3] == pytest.approx((*line, math.sqrt(covariance[0, 0])))


@pytest.mark.parametrize(("x", "y"), [([1, 2], [1, 2]), ([1, 1, 1], [1, 2, 3]), ([1, 2, 3], [1, 2])])
def test_points_that_give_no_interval_are_refused(x, y):
    with pytest.raises(InputError, match="needs"):
        fit_slope(x, y)
