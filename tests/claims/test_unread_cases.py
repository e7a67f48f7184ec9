"""Cases of a Python claim that floats cannot read, or that cost too much to read again."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import linalg

from verification.claims import Integer, Vector, check_claim

DESIGNS = {"A": Vector(3, 2)}
RIDGE = np.eye(2)


@pytest.mark.slow
def test_wrapped_integers_are_not_called_an_overflow_and_the_advice_works():
    # The sum exceeds the integral of x⁵ from 0 to n, and outgrows 64 bits near n = 2,000.
    domain = {"n": Integer(1, 5000)}
    result = check_claim(lambda n: (n**6 / 6, np.sum(np.arange(1, n + 1) ** 5)), domain)
    (note,) = result.notes
    assert result.verdict == "inconclusive"
    assert "wrap around" in note
    assert "within the work allowed" in note
    assert "overflow" not in note
    assert "n = 1," not in note
    assert check_claim(lambda n: (n**6 / 6, sum(k**5 for k in range(1, n + 1))), domain).verdict == "held"


@pytest.mark.parametrize(
    "solve",
    [
        np.linalg.solve,
        pytest.param(lambda matrix, right: np.linalg.inv(matrix) @ right, marks=pytest.mark.slow),
        pytest.param(lambda matrix, right: linalg.cho_solve(linalg.cho_factor(matrix), right), marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 8, 9))])
def test_a_matrix_that_rounding_makes_singular_is_no_error(solve, seed):
    # The trace is the sum of s²/(s² + 1) over the two singular values.
    def claim(A):
        A = A.astype(float)  # on balls there is no noise to draw the search to the singular cases
        return np.trace(A @ solve(A.T @ A + RIDGE, A.T)), 2

    result = check_claim(claim, DESIGNS, rtol=1e-9, seed=seed)
    assert result.verdict != "refuted"
    assert "linear algebra fails" in result.notes[-1]
    assert result.constant in (None, pytest.approx(1))


def test_a_false_claim_is_refuted_beside_singular_cases():
    def claim(A):
        return np.trace(A @ np.linalg.solve(A.T @ A + RIDGE, A.T)), 1.9

    squares = linalg.svdvals(check_claim(claim, DESIGNS, rtol=1e-9, effort=0.1).witness["A"]) ** 2
    assert np.sum(squares / (squares + 1)) > 1.9


def test_ordinary_singular_cases_leave_a_claim_open_until_they_are_left_out():
    def check(**options):
        def claim(t):
            return np.linalg.cholesky([[1, t], [t, 1]])[1, 1], 1

        return check_claim(claim, {"t": (0, 2)}, rtol=1e-9, effort=0.05, **options).verdict

    assert (check(), check(given=lambda t: t < 0.99)) == ("inconclusive", "held")


@pytest.mark.parametrize("claim", [lambda A: (np.linalg.inv(A), 1), lambda A: (np.linalg.inv(0 * RIDGE), 1)])
def test_linear_algebra_that_can_never_work_is_the_claims_own_error(claim):
    with pytest.raises(np.linalg.LinAlgError):
        check_claim(claim, DESIGNS, effort=0.02)


def test_a_search_does_not_repeat_its_cases():
    calls = Counter()

    def claim(n):
        calls[n if isinstance(n, int) else None] += 1
        return n, n + 1

    assert check_claim(claim, {"n": Integer(1, 20000)}, effort=0.2).verdict == "held"
    assert calls.total() < 1.2 * len(calls)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_a_costly_claim_is_not_searched_past_a_certain_failure(seed):
    calls = []

    def claim(n):
        calls.append(n)
        return math.factorial(n), 1000**n

    result = check_claim(claim, {"n": Integer(1, 10000)}, seed=seed)
    assert math.lgamma(result.witness["n"] + 1) > result.witness["n"] * math.log(1000)
    assert result.constant is None
    assert "stopped" in result.notes[0]
    assert len(calls) < 500
