"""A Python claim is held only if it was evaluated, and refuted only if no rounding or overflow is the cause."""

import math

import numpy as np
import pytest
from scipy import special, stats

from verification.claims import Real, check_claim

DIMENSIONS = {"d": range(1, 10**4 + 1)}
UP_TO_30 = {"n": range(1, 31)}
LEFT_OVER = math.sqrt(2) ** 2 - 2


@pytest.mark.parametrize("gamma", [math.gamma, pytest.param(special.gamma, marks=pytest.mark.slow)])
def test_cases_that_overflow_are_read_on_balls(gamma):
    def check(shift):
        def claim(d):
            return math.sqrt(2) * gamma((d + 1) / 2) / gamma(d / 2), math.sqrt(d - shift)

        return check_claim(claim, DIMENSIONS, relation=">=", effort=0.05)

    # The square of the left side is d − 1/2 + 1/(8d) + …
    assert check(0.4999).witness["d"] > 1 / (8 * 0.0001)
    assert check(0.5).verdict == "held"


@pytest.mark.parametrize(
    ("claim", "domain", "verdict"),
    [
        (lambda x: (np.exp(x), 1e300 * x**50), {"x": (1, 2000)}, "refuted"),
        (lambda x: (np.exp(x) / np.exp(x - 1), 3), {"x": (0, 2000)}, "held"),
        (lambda x: np.exp(x) / np.exp(x - 1) <= 3, {"x": (0, 2000)}, "held"),
        (lambda x: (1 + x, math.exp(x)), {"x": Real()}, "held"),
        (lambda n: (math.sqrt(2 * math.pi * n) * (n / math.e) ** n, math.factorial(n)), {"n": range(1, 250)}, "held"),
        (lambda n: (math.factorial(n), 80.0**n), {"n": range(1, 250)}, "refuted"),
        (lambda x: (np.log(x), x - 1), {"x": (0, 3)}, "held"),
        (lambda n: (np.prod(np.arange(1, n + 1)), 10**25), UP_TO_30, "refuted"),
    ],
)
def test_verdicts_past_the_range_of_floats(claim, domain, verdict):
    assert check_claim(claim, domain, effort=0.05).verdict == verdict


@pytest.mark.parametrize("function", [np.exp, math.exp, special.i0])
def test_an_overflow_that_cannot_be_read_is_reported(function):
    result = check_claim(lambda x: (x, function(np.float64(x))), {"x": (0, 1000)}, rtol=1e-9, effort=0.05)
    assert result.verdict == "inconclusive"
    assert "overflow" in result.notes[-1]


@pytest.mark.parametrize(
    "claim",
    [
        lambda n: (2 ** (n - 1), np.prod(np.arange(1, n + 1))),
        lambda n: np.prod(np.arange(1, n + 1)) >= 2 ** (n - 1),
        lambda n: (2 ** (n - 1), np.arange(1, n + 1).prod()),
        lambda n: (2 ** (n - 1), np.prod(list(range(1, n + 1)))),
        lambda n: (2.0**n, np.power(10, n)),
        lambda n: (n, (10 ** np.arange(n + 1)).sum()),
        lambda n: (n, np.int64(10) ** n),
    ],
)
@pytest.mark.parametrize("rtol", [None, 1e-9])
def test_integers_do_not_wrap_around(claim, rtol):
    assert check_claim(claim, UP_TO_30, rtol=rtol, effort=0.05).verdict == "held"


def test_integers_that_cannot_be_widened_refute_nothing():
    result = check_claim(lambda n: (0, np.multiply.reduce(np.arange(1, n + 1))), UP_TO_30, effort=0.05)
    assert result.verdict == "inconclusive"


def test_a_tolerance_does_not_switch_off_high_precision():
    assert check_claim(lambda x: (np.log(1 + x * x), x * x), {"x": (-2, 2)}, rtol=1e-9, effort=0.3).verdict == "held"
    assert check_claim(lambda x: (x + 1e-12, x), {"x": (1, 2)}, rtol=1e-9, effort=0.05).verdict == "held"
    assert check_claim(lambda x: (x + 1e-6, x), {"x": (1, 2)}, rtol=1e-9, effort=0.05).verdict == "refuted"


@pytest.mark.parametrize(
    ("sides", "domain"),
    [
        (lambda x: (np.log(1 + x * x), x * x), (-2, 2)),
        (lambda x: (x * x / 2, np.log(1 + x * x)), (-1, 1)),
        (lambda x: ((1 - np.cos(x)) / x**2, 0.5), (0, 1)),
        (lambda x: (0.4, (1 - np.cos(x)) / x**2), (0, 1)),
        (lambda x: (np.cosh(x) ** 2 - np.sinh(x) ** 2, 1), (0, 40)),
    ],
)
def test_cancellation_in_floats_does_not_refute_under_rtol(sides, domain):
    assert check_claim(lambda x: sides(np.float64(x)), {"x": domain}, rtol=1e-9, effort=0.2).verdict != "refuted"


@pytest.mark.parametrize(
    "claim",
    [
        lambda x: (x * (np.sqrt(2) ** 2 - 2), 0),
        lambda x: (x * LEFT_OVER, 0),
        lambda x: (x * (0.1 + 0.2 - 0.3), 0),
        lambda x: (x * (1 - 0.999999), x * 1e-6),
        lambda x: (x * ((1 - 0.999999) * 1e6), x),
        lambda x: (x * ((1e6 + 0.3) - 1e6), x * 0.3),
        lambda x: (x * (1 - np.cos(1e-7)), x * 2 * np.sin(5e-8) ** 2),
    ],
)
def test_a_constant_that_cancels_refutes_nothing(claim):
    assert check_claim(claim, {"x": (1, 2)}, relation="==", effort=0.02).verdict != "refuted"


TINY = 1e-20
NORMAL_TAIL = 1 - special.ndtr(10)


@pytest.mark.parametrize(
    "claim",
    [
        lambda x: (x * 1e-21, x * ((1 + 1e-20) - 1)),
        lambda x: (x * 1e-30, x * NORMAL_TAIL),
        lambda x: (x * TINY / 2, x * np.log(1 + TINY)),
    ],
)
def test_a_constant_that_was_rounded_to_0_or_1_refutes_nothing(claim):
    assert check_claim(claim, {"x": (0, 1)}, effort=0.02).verdict == "inconclusive"


def test_a_typed_zero_is_exact_and_a_computed_one_leaves_a_doubt():
    assert check_claim(lambda x: (x * x, 0.0), {"x": (-1, 2)}, relation=">", effort=0.05).witness == {"x": 0}
    result = check_claim(lambda x: (x * x, NORMAL_TAIL), {"x": (-1, 2)}, relation=">", effort=0.05)
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (lambda x: (stats.norm.cdf(x), 0.6), "refuted"),
        (lambda x: (min(x, math.inf), 0.6), "refuted"),
        (lambda x: (max(np.exp(x), np.exp(x)), 4), "inconclusive"),
    ],
)
def test_a_comparison_inside_a_false_claim_is_no_tie(claim, verdict):
    assert check_claim(claim, {"x": (0, 3)}, rtol=1e-9, effort=0.02).verdict == verdict


@pytest.mark.parametrize(
    "claim",
    [
        lambda n: (float(np.full(2 * n, 3).prod()), 2.0**n),
        lambda n: (np.linalg.matrix_power(np.array([[1, 1], [1, 0]]), 4 * n)[0, 0], 1.5**n),
        lambda n: (np.linspace(1, n, n).astype(int).prod(), 2 ** (n - 1)),
        lambda n: (float(np.full(2 * n, 3).prod()), 2.0**n, 1e-9),
    ],
)
def test_no_stated_error_lets_a_wrapped_integer_refute(claim):
    assert check_claim(claim, UP_TO_30, relation=">=", rtol=1e-9).verdict == "inconclusive"


def test_a_side_that_cancels_to_zero_is_not_within_a_relative_tolerance():
    def mills_ratio(x):
        return (1 - special.ndtr(np.float64(x))) * math.exp(x * x / 2) * math.sqrt(2 * math.pi), x / (1 + x * x)

    assert check_claim(mills_ratio, {"x": (0, 12)}, relation=">=", rtol=1e-9, effort=0.1).verdict == "inconclusive"


def test_sides_that_underflow_are_read_on_balls_or_named():
    result = check_claim(lambda x: (np.exp(-x), np.exp(900 - 2 * x)), {"x": (800, 1000)}, effort=0.05)
    assert result.witness["x"] > 900
    assert (result.left, result.right) == (0, 0)
    assert result.constant == pytest.approx(math.exp(100))
    unread = check_claim(lambda x: (special.k0(x), special.k1(x)), {"x": (600, 800)}, rtol=1e-9, effort=0.05)
    assert "underflow" in unread.notes[-1]


def test_a_maximum_of_equal_entries_clears_a_failure_by_rounding():
    def claim(x):
        return np.log(np.exp(x) + np.exp(x)) - max(x / 3 * 3, x) - np.log(2), 0

    assert check_claim(claim, {"x": (0, 30)}, effort=0.05).verdict == "held"
