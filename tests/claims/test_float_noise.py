"""Cancellation, overflow and wrapped integers in a user's function neither refute a true claim nor hide a false one."""

import math

import mpmath
import numpy as np
import pytest
from scipy import linalg, special, stats

from verification.claims import Integer, Real, Vector, check_claim, check_probability, check_trend
from verification.claims.judge.ball_claims import BallValue

slow = pytest.mark.slow
QUICK = {"rtol": 1e-9, "effort": 0.03}


def least_eigenvalue(matrix):
    return np.linalg.eigvalsh(matrix)[0]


def normal_tail(x):
    return 1 - special.ndtr(np.float64(x))  # which stays in floats


# Each left side is at least the right one, and less than the last number somewhere.
CANCELLING = [
    # Gordon's bound on Mills's ratio, which is itself below 1/x.
    (lambda x: ((1 - stats.norm.cdf(x)) / stats.norm.pdf(x), x / (1 + x * x)), {"x": (1, 10)}, 0.05),
    (lambda x: (normal_tail(x) * np.exp(x * x / 2) * (2 * np.pi) ** 0.5, x / (1 + x * x)), {"x": (1, 10)}, 0.05),
    (lambda x: (1 + normal_tail(x) * np.exp(x * x / 2) * x, 1.2), {"x": (1, 12)}, 0.1),
    # A matrix of equal positive entries has rank 1.
    (lambda n: (least_eigenvalue(np.ones((n, n))), 0), {"n": range(2, 60)}, 1e-8),
    (lambda n: (least_eigenvalue(np.full((n, n), 1000.0)), 0), {"n": range(2, 60)}, 1e-6),
    # The binomial theorem, and Pascal's matrix, a product of two unit triangular ones.
    (lambda n: (-abs(sum(special.comb(n, k) * (-1) ** k for k in range(n + 1))), 0), {"n": range(1, 80)}, 1e-6),
    (lambda n: (np.linalg.det(linalg.pascal(n).astype(float)), 1), {"n": range(1, 25)}, 1e-6),
    (lambda n: (-np.linalg.slogdet(linalg.pascal(n))[1], 0), {"n": range(1, 25)}, 1e-6),
    # log x − ψ(x) lies between 1/(2x) and 1/(2x) + 1/(12x²).
    (lambda x: (x * (np.log(x) - special.digamma(x)), 0.5), {"x": (1, 1e9)}, 1e-4),
    (lambda n: (math.floor(math.log(10**n, 10)), n - 0.5), {"n": range(1, 20)}, 1),
    (lambda n: (special.zeta(2) * math.floor(0.29 * n), special.zeta(2) * (29 * n // 100)), {"n": range(1, 200)}, 0.1),
    (lambda n: (special.exp1(1) * n * ((1 + 1 / n) - 1), 0.2), {"n": Integer(1, 10**18)}, 0.1),
    (lambda n: (np.trace(np.linalg.matrix_power(np.ones((3, 3), int), n)) / 3.0**n, 1), {"n": range(1, 60)}, 0.1),
]


@pytest.mark.parametrize("atol", [1e-12, pytest.param(None, marks=slow)])
@pytest.mark.parametrize(("claim", "domain", "_excess"), CANCELLING)
def test_noise_does_not_refute(claim, domain, _excess, atol):
    result = check_claim(claim, domain, relation=">=", atol=atol, **QUICK)
    assert result.verdict != "refuted"
    assert "atol" not in " ".join(result.notes)


@slow
@pytest.mark.parametrize(("claim", "domain", "excess"), CANCELLING)
def test_a_false_claim_of_the_same_shape_is_refuted(claim, domain, excess):
    def false(**case):
        left, right = claim(**case)
        return left, right + excess

    assert check_claim(false, domain, relation=">=", rtol=1e-9, effort=0.3).verdict == "refuted"


def test_a_condition_number_does_not_shield_a_false_claim():
    # The entries of the inverse of Hilbert's matrix sum to n².
    result = check_claim(lambda n: (np.linalg.inv(linalg.hilbert(n)).sum(), 50), {"n": range(1, 9)}, rtol=1e-4)
    assert result.witness == {"n": 8}


@pytest.mark.parametrize("whole", [math.floor, int, pytest.param(np.floor, marks=slow)])
def test_a_number_rounded_at_a_step_may_lie_on_either_side(whole):
    def check(value):
        return check_claim(lambda x: (whole(0.29 * 100) * x, value * x), {"x": (1, 2)}, relation="==", effort=0.01)

    assert (check(29).verdict, check(30).verdict) == ("held", "refuted")


@pytest.mark.parametrize(
    "claim",
    [
        lambda n: bool(least_eigenvalue(np.ones((n, n))) >= 0),
        lambda n: (0, np.exp(n) * least_eigenvalue(np.ones((n, n)))),
    ],
)
def test_noise_does_not_become_exact_by_meeting_a_ball(claim):
    assert check_claim(claim, {"n": range(2, 30)}).verdict != "refuted"


@pytest.mark.parametrize(
    "function",
    [
        lambda x: special.erfcx(x) + special.erfinv(x) + 2 * special.erfcinv(x) + special.logit(x),
        lambda x: special.log_ndtr(x) + 2 * special.log_ndtr(-x) + special.ndtri(x),
        lambda x: special.digamma(x) + special.rgamma(x) + special.loggamma(x) + special.betaln(x, 2),
        lambda x: special.gammainc(2.5, x) + 3 * special.gammaincc(2, x),
        lambda x: special.comb(7 + x, 3) + special.comb(2, 3) + special.binom(x, 2) + special.factorial(x),
        lambda x: special.iv(2, x) + special.jv(1, x) + special.kv(1.5, x) + special.yv(0, x),
        lambda x: special.i0(x) + 2 * special.i1(x),
        lambda x: stats.norm.pdf(x, 1, 2) + stats.norm(1, scale=3).cdf(x) + 2 * stats.norm.sf(x, loc=1),
        lambda x: stats.norm.logpdf(x) + stats.norm.logcdf(x) + 2 * stats.norm.logsf(x, 1, 2),
        lambda x: stats.norm.ppf(x, 1, 2) + 3 * stats.norm.isf(x, 1, 2),
        lambda x: np.linalg.det([[x, 1], [2, 3]]) + linalg.inv([[x, 1], [2, 3]])[0, 1],
        lambda x: np.linalg.solve([[x, 1], [2, 3]], [1, 5])[0],
        lambda x: math.floor(-9 * x) + 10 * math.ceil(9 * x) + 100 * int(-9 * x) + 1000 * round(9 * x) + x,
    ],
)
def test_ball_versions_agree_with_their_libraries(function):
    assert BallValue("it", function, ["x"])({"x": 0.3}) == pytest.approx(function(0.3), rel=1e-13)


LOSING = [
    (
        lambda x: (special.iv(1, x) / special.iv(0, x), 0.9995),
        5000,
        lambda x: mpmath.besseli(1, x) / mpmath.besseli(0, x),
    ),
    (lambda x: (np.exp(-x) ** 0.5 * np.exp(x / 2) * x, 800), 1000, lambda x: x),
    (lambda x: (math.exp(-x) ** 0.5 * math.exp(x / 2) * x, 800), 1000, lambda x: x),
    (lambda x: (np.exp(x / 2) / np.sqrt(1 + np.exp(x)) * x, 800), 1000, lambda x: x),
    pytest.param(
        lambda x: (x * stats.norm.sf(x) / stats.norm.pdf(x), 0.9995),
        100,
        lambda x: x * mpmath.ncdf(-x) / mpmath.npdf(x),
        marks=slow,
    ),
]


@pytest.mark.parametrize(("claim", "end", "truth"), LOSING)
def test_a_failure_among_lost_cases_is_found_or_left_open(claim, end, truth):
    assert truth(check_claim(claim, {"x": (1, end)}, effort=0.02).witness["x"]) > claim(1.0)[1]
    in_floats = check_claim(lambda x: claim(np.float64(x)), {"x": (1, end)}, effort=0.02)
    assert in_floats.verdict == "inconclusive"
    assert "overflow or underflow" in in_floats.notes[-1]


@slow
def test_a_determinant_that_underflows_is_read_on_balls():
    result = check_claim(
        lambda n: (np.log(np.linalg.det(np.eye(n) * 1e-3)) + 8 * n, 150), {"n": range(1, 200)}, rtol=1e-9
    )
    assert result.witness["n"] * (8 - 3 * math.log(10)) > 150


def test_a_harmless_underflow_and_a_true_pole_leave_no_doubt():
    assert check_claim(lambda x: (1 / (1 + np.exp(-np.float64(x))), 1.5), {"x": (0, 1000)}, **QUICK).notes == ()
    result = check_claim(lambda x: (special.sici(x)[0] / np.sin(x), 2), {"x": (0, 1)}, **QUICK)
    assert (result.verdict, result.undefined_at) == ("held", {"x": 0})


@pytest.mark.parametrize(
    ("given", "end", "most"),
    [(lambda n: special.gamma(n + 1) / special.gamma(n) >= 1, 300, 200), (lambda n: np.power(2, n) >= n, 100, 70)],
)
def test_an_overflow_in_a_condition_excludes_nothing(given, end, most):
    assert check_claim(lambda n: (n, most), {"n": range(1, end)}, given=given, effort=0.1).witness["n"] > most


def test_a_condition_that_cannot_be_read_leaves_the_claim_open():
    def given(n):
        return special.poch(1, n + 1) / special.poch(1, n) >= 1

    assert check_claim(lambda n: (n, 200), {"n": range(1, 300)}, given=given, effort=0.1).verdict == "inconclusive"


@pytest.mark.parametrize("log", [math.log, np.log])
@pytest.mark.parametrize("values", [Integer(2, 10**30), Integer(2)])
def test_integers_are_searched_past_those_of_floats(values, log):
    n = check_claim(lambda n: (n**0.1, 2 * log(n)), {"n": values}, effort=0.05).witness["n"]
    assert mpmath.root(n, 10) > 2 * mpmath.log(n)


@pytest.mark.parametrize(
    "claim", [lambda n: (special.sici(n)[0], 2), lambda n: (np.random.default_rng(0).integers(n) / 2, n)]
)
def test_integers_that_a_library_refuses_are_not_passed_over(claim):
    assert check_claim(claim, {"n": Integer(1, 10**30)}, **QUICK).verdict == "inconclusive"


def test_a_ratio_of_overflows_does_not_decide_a_comparison():
    def claim(n):  # the ratio is n + 1
        return bool(special.poch(1, n + 1) / special.poch(1, n) >= 1.5)

    assert check_claim(claim, {"n": range(1, 200)}, rtol=1e-9, effort=0.1).verdict == "inconclusive"


def test_far_integers_do_not_stretch_the_other_ranges():
    result = check_claim(lambda n, x: (0, n + x), {"n": Integer(1, 10**30), "x": Real(0)}, effort=0.05)
    assert result.notes[0] == "the search ended at x = 1e+12."


@slow
def test_a_claim_that_refuses_balls_is_soon_spared_them():
    refused = []

    def claim(n, s):
        kernel = np.exp(-(np.subtract.outer(np.arange(n), np.arange(n)) ** 2) / s)
        refused.append(kernel.dtype == object)
        return least_eigenvalue(kernel), 0

    assert check_claim(claim, {"n": range(2, 60), "s": (1, 1000)}, relation=">=", rtol=1e-9).verdict == "inconclusive"
    assert sum(refused) < 200


@slow
def test_linear_algebra_on_balls_needs_no_tolerance():
    # 2|ad − bc| ≤ a² + b² + c² + d², with equality for a rotation.
    def check(factor):
        return check_claim(lambda A: (np.linalg.det(A), factor * (A**2).sum()), {"A": Vector(2, 2)}, effort=0.2).verdict

    assert (check(0.5), check(0.49)) == ("held", "refuted")


def middle(rng, size, n):
    return rng.binomial(n, 0.5, size) == n // 2


@pytest.mark.parametrize(
    ("factorial", "verdict"),
    [
        (lambda n: np.prod(np.arange(1, n + 1)), "held"),
        (lambda n: np.linspace(1, n, n).astype(int).prod(), "inconclusive"),
    ],
)
def test_a_bound_that_wraps_around_refutes_nothing(factorial, verdict):
    def check(factor):  # at a factor of 1 the bound is the probability
        def bound(n):
            return factor * factorial(n) / math.factorial(n // 2) / math.factorial(n - n // 2) / 2**n

        return check_probability(middle, {"n": range(1, 26)}, at_most=bound).verdict

    assert (check(1.2), check(0.8)) == (verdict, "refuted")


@pytest.mark.parametrize(
    ("tail", "verdict"),
    [pytest.param(lambda x: 1 - stats.norm.cdf(x), "held", marks=slow), (normal_tail, "inconclusive")],
)
def test_a_bound_that_cancels_neither_refutes_nor_hides_a_failure(tail, verdict):
    def check(chance):
        def mills_ratio(x):
            return tail(x) * np.exp(x * x / 2) * (2 * np.pi) ** 0.5

        return check_probability(
            lambda rng, size: rng.random(size) < chance, {"x": (1, 10)}, at_most=mills_ratio, effort=0.3
        )

    assert check(0.01).verdict == verdict
    x = check(0.3).witness["x"]
    assert mpmath.ncdf(-x) / mpmath.npdf(x) < 0.3


def test_linear_algebra_that_fails_in_an_event_or_a_measure_is_no_error():
    def positive(rng, size, t):
        return rng.standard_normal((size, 2)) @ np.linalg.cholesky([[1, t], [t, 1]])[1] > 0

    result = check_probability(positive, {"t": (0, 2)}, at_most=0.6, effort=0.1)
    assert result.verdict == "inconclusive"
    assert "linear algebra fails" in result.notes[-1]
    assert check_probability(positive, {"t": (0, 2)}, at_most=0.4, effort=0.1).witness["t"] < 1
    with pytest.raises(np.linalg.LinAlgError):
        check_probability(positive, {"t": (2, 3)}, at_most=0.6, effort=0.1)

    def measure(rng, n):
        return np.linalg.inv([[1, 1], [1, 1 + 10.0**-n]])[0, 0]

    assert "size 16, 32 linear algebra fails" in check_trend(measure, [2, 4, 8, 16, 32]).notes[0]
    with pytest.raises(np.linalg.LinAlgError):
        check_trend(measure, [20, 30, 40, 50])


def divergence(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


@pytest.mark.parametrize("high", [None, 10**18])
@pytest.mark.parametrize(
    "claim",
    [
        lambda n: ((1 - 1 / n) ** (n // 2), np.exp(-(n // 2) / n)),
        lambda n: (n * divergence(2 / n, 1 / n), math.log(2)),
    ],
)
def test_a_reciprocal_that_is_lost_beside_one_refutes_nothing(claim, high):
    assert check_claim(claim, {"n": Integer(10, high)}, effort=0.1).verdict != "refuted"


def test_a_cache_of_the_claim_keeps_only_its_own_numbers():
    memo = {}

    def factorial(n):
        return memo.setdefault(n, special.factorial(n))

    result = check_claim(lambda n: (n * np.log(n) - n, np.log(factorial(n))), {"n": Integer(160, 200)}, **QUICK)
    assert result.verdict != "refuted"
    assert all(type(n) is int and value == special.factorial(n) for n, value in memo.items())
    assert memo[200] == math.inf


def test_mills_ratio_far_out():
    def claim(t):
        return stats.norm.pdf(t) / stats.norm.sf(t), t + 1

    assert check_claim(claim, {"t": (1e5, 1e7)}, effort=0.03).verdict == "held"


def test_an_incomplete_gamma_function_has_no_value_at_a_negative_number():
    assert check_claim(lambda t: (special.gammaincc(1, t), 1), {"t": (-1, 1)}, effort=0.03).verdict == "held"


def test_a_list_that_a_claim_reaches_in_two_ways_stays_one_list():
    history = []
    record = history.append

    def claim(x):
        history.clear()
        record(x * x)
        return sum(history), 2 * x

    assert check_claim(claim, {"x": (0, 3)}, effort=0.03).verdict == "refuted"
    assert check_claim(claim, {"x": (0, 2)}, effort=0.03).constant == 1
