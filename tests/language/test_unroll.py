"""Unrolled formulas, at random exact cases, against the evaluation in balls."""

import random
from fractions import Fraction

import pytest
from flint import arb

from tests.language.test_values import formula
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.numbers.balls import constant_ball
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.language.balls.evaluate import exact_case
from theorycalc.language.unroll import CannotUnroll, Unroller, Unrolling, counts_in, entries

SMALL = ["eig(A)", "eigmin(A + A')", "eigmax(A)", "sv(M)", "sv(M')", "norm(M)", "svmin(M)", "nuclear(A)"]
ANY = [
    *("M*A'*x", "x*y' - c*I", "det(A)", "inv(A)", "0*inv(A)", "A^n", "A^(-2)", "diag(A)", "diag(x)*A", "tr(G*A)"),
    *("norm(x, 1)", "norm(M, inf)", "max(x) - min(M)", "softmax(x)", "f(x)", "prod(x)", "(1/x)[d]", "M[m, 1]"),
    *("[[c, 1], [2, x[1]]]*[1, n]", "sum(r[k], k, 0, n)", "sum(k*A^k, k, 1/2, n - 1/2)", "prod(A + k*A', k, 1, n)"),
    *("sum(sum(A[i,j]*i, j, i, d), i, 1, d)", "a[n]", "fib[n + 1]", "w[n]", "h[n]", "sum(a[k]*k, k, 0, n)"),
    *("where(x > 0, A*x, y)", "where(n > 0, x[1]/n, c)", "expm(diag(x))", "sqrtm(diag(x))", "diff(f(x), x)"),
]


def shapes(d, m):
    return {"c": (1, 1), "x": (d, 1), "y": (d, 1), "M": (m, d), "A": (d, d), "S": (d, d)}


def unrolled(text, sizes):
    values = {name: ((tree.number(size),),) for name, size in sizes.items()}
    for name, (rows, columns) in shapes(sizes["d"], sizes["m"]).items():
        values[name] = tuple(tuple(tree.symbol(f"{name}{i}{j}") for j in range(columns)) for i in range(rows))
    unroll = Unroller(values, Unrolling())
    return unroll(formula(text)), unroll.shared


@pytest.mark.parametrize("text", ANY + SMALL)
def test_it_has_the_values_and_the_gaps_of_the_formula(text):
    stream, compared = random.Random(text), 0
    for _ in range(8):
        sizes = {"d": stream.randint(1, 2 if text in SMALL else 3), "m": stream.randint(1, 3), "n": stream.randrange(4)}
        case = {
            name: [[Fraction(stream.choice([-3, 0, 1, 2, 5]), 2) for _ in range(columns)] for _ in range(rows)]
            for name, (rows, columns) in shapes(sizes["d"], sizes["m"]).items()
        }
        point = {
            f"{name}{i}{j}": tree.number(item)
            for name, rows in case.items()
            for i, row in enumerate(rows)
            for j, item in enumerate(row)
        }
        array, shared = unrolled(text, sizes)
        with working_precision(128):
            try:
                expected = exact_case(case | sizes)(formula(text))
            except Undefined:
                with pytest.raises(Undefined):
                    [folded(each, point) for each in shared.defined]
                continue
            assert all(constant_ball(folded(each, point)).is_finite() for each in shared.defined)
            assert (len(array), len(array[0])) == expected.shape
            for item, value in zip(entries(array), expected.flat, strict=True):
                assert abs(constant_ball(folded(item, point)) - arb(value)) < 1e-15
            compared += 1
    assert compared


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("eigmax(A)", "2 × 2"),
        ("expm(A)", "diagonal"),
        ("sum(2^-k, k, 1, inf)", "infinite"),
        ("sum(k, k, 1, c)", "real variable"),
        ("integral(t, t, 0, c)", "integral"),
        ("x[n]", "out of its range"),
        ("a[100*n]", "levels deep"),
    ],
)
def test_it_says_what_cannot_be_unrolled(text, cause):
    with pytest.raises(CannotUnroll, match=cause):
        unrolled(text, {"d": 3, "m": 1, "n": 4})


def test_counts_are_the_variables_that_shape_the_formula():
    assert counts_in(formula("sum(x[k]*c^m, k, 1, n)")) == {"d", "n"}
