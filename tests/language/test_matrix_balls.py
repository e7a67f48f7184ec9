"""Enclosures of eigenvalues and of functions of matrices, against mpmath at far more digits."""

import mpmath as mp
import numpy as np
import pytest
from flint import arb, fmpq, fmpq_mat

from theorycalc.core.precision import working_precision
from theorycalc.language.balls import matrices
from theorycalc.language.balls.numbers import grid

BITS, DIGITS = 100, 70
REFERENCE_ERROR = "1e-60"  # mpmath's own, beside entries of up to 10⁶


def symmetric(kind, size):
    rng = np.random.default_rng(size)
    factor = rng.integers(-3, 4, (size, size if kind != "singular" else size // 2))
    gram = [[fmpq(int(item)) for item in row] for row in factor @ factor.T]
    if kind == "clustered":
        return [[item / 10**20 + (1 if i == j else 0) for j, item in enumerate(row)] for i, row in enumerate(gram)]
    if kind == "graded":
        return [[item / 10 ** (i + j) for j, item in enumerate(row)] for i, row in enumerate(gram)]
    return gram


def in_mpmath(rows):
    return mp.matrix([[mp.mpf(int(item.p)) / int(item.q) for item in row] for row in rows])


def assert_encloses(balls, references, radius):
    with working_precision(400):
        for ball, reference in zip(balls, references, strict=True):
            assert arb(ball).overlaps(arb(mp.nstr(reference, DIGITS), REFERENCE_ERROR))
            assert arb(ball).rad() < radius


@pytest.mark.parametrize("as_balls", [False, True])
@pytest.mark.parametrize("size", [4, 13])
@pytest.mark.parametrize("kind", ["plain", "singular", "clustered", "graded"])
def test_symmetric_matrices(kind, size, as_balls):
    rows, radius = symmetric(kind, size), 1e-20 if size == 4 else 1e-9
    with working_precision(BITS), mp.workdps(DIGITS):
        values, vectors = mp.eigsy(in_mpmath(rows))
        matrix = grid([arb(item) if as_balls else item for item in row] for row in rows)
        assert_encloses(matrices.eigenvalues(matrix), sorted(values, reverse=True), radius)
        sizes = vectors * mp.diag([abs(value - 1) for value in values]) * vectors.T
        assert_encloses(matrices.spectral(matrix, lambda x: abs(x - 1)).flat, sizes, radius)
        if kind == "singular" and not as_balls:
            roots = vectors * mp.diag([mp.sqrt(value) if value > 1e-50 else 0 for value in values]) * vectors.T
            assert_encloses(matrices.spectral(matrix, lambda x: arb(x).sqrt()).flat, roots, radius)


def test_other_matrices():
    rows = [[fmpq(item, 3) for item in row] for row in ([1, 7, 2], [1, -4, 5], [0, 2, 9])]
    with working_precision(BITS), mp.workdps(DIGITS):
        reference = in_mpmath(rows)
        values = sorted((value.real for value in mp.eig(reference, right=False)), reverse=True)
        for matrix in (grid(rows), grid(map(arb, row) for row in rows)):
            assert_encloses(matrices.eigenvalues(matrix), values, 1e-20)
            assert_encloses(matrices.exponential(matrix).flat, mp.expm(reference), 1e-20)
            assert_encloses(matrices.power(matrix, -3).flat, reference**-3, 1e-20)
            singular = matrices.singular_values(matrix[:2], lambda x: arb(x).sqrt())
            assert_encloses(singular, mp.svd_r(reference[:2, :], compute_uv=False), 1e-20)


def test_wide_balls_that_hide_an_asymmetry():
    """The balls hold [[0, 2], [2, 0]] as well as [[0, 4], [2, 0]], whose eigenvalues are ±√8."""
    with working_precision(BITS):
        matrix = grid([[arb(0), arb(3, 1)], [arb(2), arb(0)]])
        assert matrices.eigenvalues(matrix)[0].contains(arb(2).union(arb(8).sqrt()))


def test_an_entry_with_no_value_leaves_none():
    with working_precision(BITS):
        matrix = grid([[arb.nan(), arb(1)], [arb(1), arb(2)]])
        found = [*matrices.eigenvalues(matrix), *matrices.singular_values(matrix, arb.sqrt)]
        assert not any(value.is_finite() for value in (*found, *matrices.spectral(matrix, arb.tanh).flat))


@pytest.mark.parametrize("size", [4, 14])
@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_the_sign_of_the_least_eigenvalue_is_exact(size, shift):
    matrix = fmpq_mat(symmetric("singular", size)) + fmpq_mat(matrices.identity(size).tolist()) * fmpq(shift, 10**40)
    with working_precision(BITS):
        assert matrices.least_sign(matrix) == shift
