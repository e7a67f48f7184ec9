"""Domains as Hypothesis strategies, checked with NumPy and with Hypothesis's health checks on."""

import random

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, find, given, seed, settings
from numpy.linalg import eigvalsh, matrix_rank, norm

import verification as vf
from theorycalc.core.errors import InputError
from verification.claims import Integer, Real, Vector

TOLERANCE = 1e-12  # of rounding, relative to the size of what is compared


def close(a, b, scale=1):
    return np.all(np.abs(a - b) <= TOLERANCE * (scale + np.abs(b)))


def psd(matrix, *sizes):
    return eigvalsh(matrix)[0] >= -TOLERANCE * max(map(norm, (matrix, *sizes))) and (matrix == matrix.T).all()


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


DOMAINS = [
    (["d in 1..5", "A, B in psd(d)"], "A <<= B", lambda d, A, B: A.shape == (d, d) and psd(A) and psd(B - A, B)),
    (["m in [0.01,10]", "h in (0,1/m]", "t in 0..inf"], (), lambda m, h, t: 0 < h * m < 1 + TOLERANCE and t // 1 == t),
    (["n in 2..9", "x in R^n"], ["norm(x) == 2", "sum(x) == 0"], lambda n, x: close(norm(x), 2) and close(x.sum(), 0)),
    (
        {
            "d": Integer(1, 6),
            "w": Vector("d", norm=(2, 3)),
            "K": Vector("d", 1, entries=Integer(0, 4)),
            "s": Real(0, 1),
        },
        (),
        lambda d, w, K, s: 2 - TOLERANCE < norm(w) < 3 + TOLERANCE and K.shape == (d, 1) and set(K.flat) <= {*range(5)},
    ),
    slow(["d in 1..4", "A in pd(d)"], "A <<= I", lambda d, A: eigvalsh(A)[0] > 0 and psd(np.eye(d) - A, 1)),
    slow(
        ["A in sym(3)", "0 < m <= 1", "L > m"],
        "m*I <<= A <<= L*I",
        lambda A, m, L: psd(A - m * np.eye(3), A) and psd(L * np.eye(3) - A, L),
    ),
    slow(["A, B in psd(3)"], "A^2 <<= B^2", lambda A, B: psd(B @ B - A @ A, B @ B)),
    slow(["d in 1..6", "Q in orthogonal(d)"], (), lambda d, Q: close(Q.T @ Q, np.eye(d))),
    slow(["d in 2..6", "u, v in sphere(d)"], "dot(u, v) == 0", lambda d, u, v: close(norm(v), 1) and close(u @ v, 0)),
    slow(
        ["d in 1..inf", "u in ball(d)", "p in simplex(d)"],
        (),
        lambda d, u, p: norm(u) < 1 + TOLERANCE and p.min() >= 0 and close(p.sum(), 1),
    ),
    slow(["n in 1..9", "x, y in (0,1]^n"], "x < y", lambda n, x, y: ((x > 0) & (x < y) & (y <= 1)).all()),
    slow(["x, y in R^4"], "norm(x - y) <= 0.001", lambda x, y: norm(x - y) <= 0.001 + TOLERANCE * norm(x)),
    slow(
        ["s in {-1,1}^30", "A in R^(2,30)", "b in R^2"],
        "A*s == b",
        lambda s, A, b: (abs(s) == 1).all() and close(A @ s, b, norm(A)),
    ),
    slow(["A in psd(3)"], "tr(A) == 1", lambda A: psd(A) and close(np.trace(A), 1)),
    slow(["A in psd(40)"], (), lambda A: psd(A)),
    slow("p, q > 1", "1/p + 1/q == 1", lambda p, q: close(1 / p + 1 / q, 1)),
    slow("x, y in R", "x^2 + y^2 == 1", lambda x, y: close(x * x + y * y, 1)),
    slow("x, y >= 0", "x + y <= 1", lambda x, y: x >= 0 and y >= 0 and x + y <= 1 + TOLERANCE),
    slow(["x in [0, y]", "y in [x, pi]"], "x < 1 or y > 3", lambda x, y: 0 <= x <= y <= np.pi and (x < 1 or y > 3)),
    slow(["n, m in 0..50"], "n + m == 37", lambda n, m: n + m == 37 and min(n, m) >= 0),
    slow({"u": Vector(3, norm=(1, 1)), "x": (0, 3)}, lambda x: x != 1, lambda u, x: close(norm(u), 1) and x != 1),
]


@pytest.mark.parametrize(
    ("domain", "conditions", "belongs"), DOMAINS, ids=lambda value: str(value)[:30] * (not callable(value))
)
def test_cases_lie_in_the_domain(domain, conditions, belongs):
    seen = set()

    @seed(1)
    @settings(max_examples=40, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow])
    @given(vf.claims.strategy(domain, given=conditions))
    def check(case):
        assert belongs(**case)
        seen.add(repr(case))

    check()
    assert len(seen) >= 10


def simplest(domain, condition, conditions=(), phases=(Phase.generate, Phase.shrink)):
    options = settings(max_examples=500, database=None, deadline=None, phases=phases)
    cases = vf.claims.strategy(domain, given=conditions)
    return find(cases, lambda case: condition(**case), settings=options, random=random.Random(0))


@pytest.mark.slow
def test_cases_shrink_to_small_whole_matrices():
    case = simplest(["d in 1..5", "A, B in psd(d)"], lambda d, A, B: not psd(B @ B - A @ A, B @ B), "A <<= B")
    assert case["d"] == 2
    assert {*case["A"].flat, *case["B"].flat} <= {*range(-4, 5)}


def test_the_simplest_case_and_its_types():
    case = simplest(["n in 2..9", "x in (0,inf)^n", "t in [-3, 3]"], lambda **_: True)
    assert (repr(case["n"]), repr(case["t"]), case["x"].tolist()) == ("2", "0.0", [1, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("domain", "structure"),
    [
        ("A in R^(6,6)", lambda A: matrix_rank(A) == 2 and np.count_nonzero(A) > 20),
        ("x, y in R^30", lambda x, y: (x == y).all() and x.std() > 0),
        ("x, y in R^30", lambda x, y: 0 < norm(x - y) < 0.01 * norm(x)),
        ("x in R^30", lambda x: np.count_nonzero(x) == 1),
        ("x in R^30", lambda x: x[0] != 0 and (x == x[0]).all()),
        ("x in [-1,1]^30", lambda x: x[0] != 0 and close(x * np.sqrt(np.arange(1, 31)), x[0])),
        (["n in 1..inf", "x in R^n"], lambda n, x: n > 100),
    ],
)
def test_structured_cases_are_reached(domain, structure):
    assert structure(**simplest(domain, structure, phases=[Phase.generate]))


@pytest.mark.parametrize(
    ("domain", "conditions", "cause"),
    [("x in R^d", (), "d"), ({"x": Vector("d")}, (), "size d of x has no range"), ("x > 0", "x <~ 1", "whole domain")],
)
def test_a_bad_domain_is_refused_at_once(domain, conditions, cause):
    with pytest.raises(InputError, match=cause):
        vf.claims.strategy(domain, given=conditions)
