"""Products, inverses, eigenvalues and functions of matrices, exact or enclosed.

A matrix of balls counts as symmetric unless two entries are shown to differ: balls can say no more of X·A·Xᵀ. Its
eigenvalues are enclosed even if it is not quite symmetric.
"""

from collections.abc import Callable
from functools import reduce
from itertools import combinations

import numpy as np
from flint import acb_mat, arb, arb_mat, ctx, fmpq, fmpq_mat

from theorycalc.formula.numbers.balls import ball, real_roots, upper
from theorycalc.formula.numbers.rationals import Undefined
from theorycalc.language.balls.numbers import Grid, Real, entries, grid, is_exact

_LARGEST_EXACT = 12  # rows: beyond it no characteristic polynomial is factored, and eigenvectors stay in floats
_MOST_SWEEPS = 12  # of Jacobi's method, each of which doubles the digits


def _balls(matrix: Grid) -> arb_mat:
    return arb_mat([[arb(item) for item in row] for row in matrix])


def _unresolved(rows: int, columns: int) -> Grid:
    return grid([[arb.nan()] * columns] * rows)


def identity(size: int) -> Grid:
    return grid([fmpq(1 if i == j else 0) for j in range(size)] for i in range(size))


def matmul(left: Grid, right: Grid) -> Grid:
    if is_exact(left) and is_exact(right):
        return grid((fmpq_mat(left.tolist()) * fmpq_mat(right.tolist())).tolist())
    return grid((_balls(left) * _balls(right)).tolist())


def determinant(matrix: Grid) -> Real:
    return fmpq_mat(matrix.tolist()).det() if is_exact(matrix) else _balls(matrix).det()


def inverse(matrix: Grid) -> Grid:
    try:
        return grid((fmpq_mat(matrix.tolist()) if is_exact(matrix) else _balls(matrix)).inv().tolist())
    except ZeroDivisionError:
        if is_exact(matrix):
            raise Undefined from None
        return _unresolved(*matrix.shape)


def power(matrix: Grid, exponent: int) -> Grid:
    if exponent < 0:
        return power(inverse(matrix), -exponent)
    result = identity(len(matrix))
    for bit in bin(exponent)[2:]:
        result = matmul(result, result)
        result = matmul(result, matrix) if bit == "1" else result
    return result


def exponential(matrix: Grid) -> Grid:
    return grid(_balls(matrix).exp().tolist())


def _is_symmetric(matrix: Grid) -> bool:
    return not any(
        matrix[i, j] < matrix[j, i] or matrix[i, j] > matrix[j, i] for i, j in combinations(range(len(matrix)), 2)
    )


def eigenvalues(matrix: Grid, *, symmetric_only: bool = False) -> list[Real]:
    """The largest first. Raises Undefined if one is not real."""
    symmetric = _is_symmetric(matrix)
    if symmetric_only and not symmetric:
        raise Undefined
    if is_exact(matrix) and (len(matrix) <= _LARGEST_EXACT or not symmetric):
        return _roots(fmpq_mat(matrix.tolist()))
    if not all(arb(item).is_finite() for item in entries(matrix)):
        return [arb.nan()] * len(matrix)
    if symmetric:
        _, values, distance = _decomposed(matrix)
        enclosed: list[Real] = [ball(value, distance) for value in values]
        small = [k for k, value in enumerate(values) if not abs(value) > distance]
        if small and is_exact(matrix) and len(small) == len(matrix) - fmpq_mat(matrix.tolist()).rank():
            return [fmpq(0) if k in small else value for k, value in enumerate(enclosed)]
        return enclosed
    roots = acb_mat(_balls(matrix)).eig(nonstop=True)
    if any(root.is_finite() and not root.imag.contains(0) for root in roots):
        raise Undefined
    # Each ball holds one root and no other. If its mirror image meets no other ball, that root is its own conjugate.
    if not all(root.is_finite() for root in roots) or any(a.real.overlaps(b.real) for a, b in combinations(roots, 2)):
        return [arb.nan()] * len(matrix)
    return sorted((root.real for root in roots), key=arb.mid, reverse=True)


def least_sign(symmetric: fmpq_mat) -> int:
    """The sign of the least eigenvalue, exactly.

    The roots of the characteristic polynomial are real, so none is negative just if its coefficients alternate in sign.
    """
    size = symmetric.nrows()
    if size > _LARGEST_EXACT:
        least = eigenvalues(grid(symmetric.tolist()))[-1]
        if least > 0 or least < 0 or least == 0:
            return 1 if least > 0 else -1 if least < 0 else 0
    coefficients = symmetric.charpoly().coeffs()
    if any(coefficient * (-1) ** (size - k) < 0 for k, coefficient in enumerate(coefficients)):
        return -1
    return 0 if coefficients[0] == 0 else 1


def _roots(matrix: fmpq_mat) -> list[Real]:
    """The roots of the characteristic polynomial, so that an eigenvalue of 0 is exactly 0."""
    roots: list[Real] = []
    for factor, count in matrix.charpoly().factor()[1]:
        roots += [-factor[0] / factor[1]] * count if factor.degree() == 1 else [*real_roots(factor)] * count
    if len(roots) < matrix.nrows():
        raise Undefined
    roots.sort(key=lambda root: arb(root).mid(), reverse=True)
    # Distinct roots that the precision cannot order may stand either way round.
    return [
        reduce(arb.union, [arb(other) for other in roots if arb(other).overlaps(arb(root))])
        if any(other is not root and arb(other).overlaps(arb(root)) for other in roots)
        else root
        for root in roots
    ]


def singular_values(matrix: Grid, root: Callable[[Real], Real]) -> list[Real]:
    """As many as the matrix's shorter side, the largest first. ``root`` is the square root."""
    gram = matmul(matrix.T, matrix) if matrix.shape[1] <= matrix.shape[0] else matmul(matrix, matrix.T)
    return [
        root(value) if value >= 0 else arb(0).union(upper(arb(value)).sqrt()).nonnegative_part()
        for value in eigenvalues(gram)
    ]


def _frobenius(matrix: arb_mat) -> arb:
    return upper(sum((item.abs_upper() ** 2 for item in matrix.entries()), arb(0)).sqrt())


def _decomposed(matrix: Grid) -> tuple[arb_mat, list[arb], arb]:
    """Q, falling numbers D and ε, such that ‖A − U·D·Uᵀ‖ ≤ ε in the Frobenius norm for an orthogonal U near Q.

    U is the orthogonal factor of Q, so ‖Q − U‖ ≤ δ = ‖QᵀQ − I‖, and ‖Q·D·Qᵀ − U·D·Uᵀ‖ ≤ (2δ + δ²)·max|D|. By Weyl's
    inequality each eigenvalue of a symmetric A is then within ε of its number. By Kahan's, those of any A are within √2
    times that, so ε includes this factor where the entries are balls.
    """
    given = _balls(matrix)
    whole = (given + given.transpose()) / 2
    size = max((item.abs_upper() for item in whole.entries()), default=arb(0))
    scale = size if size > 0 else arb(1)
    vectors = arb_mat(np.linalg.eigh(np.array((whole / scale).mid().tolist(), dtype=float))[1].tolist())
    if len(matrix) <= _LARGEST_EXACT:
        vectors = _jacobi(whole.mid(), vectors, scale)
    turned = vectors.transpose() * whole * vectors
    order = sorted(range(len(matrix)), key=lambda k: turned[k, k].mid(), reverse=True)
    values, vectors = (
        [turned[k, k].mid() for k in order],
        arb_mat([[row[k] for k in order] for row in vectors.tolist()]),
    )
    skew = _skew(vectors)
    residual = _frobenius(given - _recomposed(vectors, values))
    distance = residual + skew * (2 + skew) * max(map(abs, values))
    return vectors, values, upper(distance if is_exact(matrix) else distance * arb(2).sqrt())


def _skew(vectors: arb_mat) -> arb:
    return _frobenius(vectors.transpose() * vectors - _balls(identity(vectors.nrows())))


def _recomposed(vectors: arb_mat, values: list[arb]) -> arb_mat:
    scaled = [[item * value for item, value in zip(row, values, strict=True)] for row in vectors.tolist()]
    return arb_mat(scaled) * vectors.transpose()


def _jacobi(matrix: arb_mat, vectors: arb_mat, scale: arb) -> arb_mat:
    """Eigenvectors to the precision in force, from those in floats. Nothing here need be rigorous."""
    size, unit = matrix.nrows(), _balls(identity(matrix.nrows()))
    for _ in range(max(ctx.prec // 40, 1).bit_length()):  # Newton's method for the orthogonal factor
        vectors = (vectors * (unit * 3 - vectors.transpose() * vectors) / 2).mid()
    a, q = (np.array(m.mid().tolist(), dtype=object) for m in (vectors.transpose() * matrix * vectors, vectors))
    middle = np.frompyfunc(arb.mid, 1, 1)
    for _ in range(_MOST_SWEEPS):
        pairs = [(i, j) for i, j in combinations(range(size), 2) if abs(a[i, j]) > scale * arb(2) ** (16 - ctx.prec)]
        for i, j in pairs:
            gap = (a[j, j] - a[i, i]).mid()
            angle = arb.pi() / 4 if gap.is_zero() else (2 * a[i, j] / gap).atan() / 2
            sin, cos = angle.sin_cos()
            for columns in (a, a.T, q):
                u, v = columns[:, i], columns[:, j]
                columns[:, i], columns[:, j] = middle(u * cos - v * sin), middle(u * sin + v * cos)
        if not pairs:
            break
    return arb_mat(q.tolist())


def spectral(matrix: Grid, function: Callable[[Real], Real]) -> Grid:
    """A function of a symmetric matrix.

    With B = U·D·Uᵀ as above, and cᵢⱼ the cosine between A's i-th eigenvector and U's j-th column,
    ‖f(A) − U·F·Uᵀ‖² = Σ (f(λᵢ) − Fⱼ)²·cᵢⱼ² for any diagonal F, and each cᵢⱼ² is at most 1 and at most ε²/(λᵢ − Dⱼ)².
    So f needs no bound on its slope, and the root of a singular matrix is enclosed too.
    """
    size = len(matrix)
    roots = eigenvalues(matrix, symmetric_only=True)
    if all(matrix[i, j] == 0 for i in range(size) for j in range(size) if i != j):
        return grid([function(matrix[i, i]) if i == j else fmpq(0) for j in range(size)] for i in range(size))
    images = [arb(function(root)) for root in roots]
    if not all(image.is_finite() for image in images):
        return _unresolved(size, size)
    vectors, values, distance = _decomposed(matrix)
    centres, square = [image.mid() for image in images], arb(0)
    for root, image in zip(roots, images, strict=True):
        for value, centre in zip(values, centres, strict=True):
            gap = (root - value).abs_lower()
            square += ((image - centre).abs_upper() * (distance / gap if gap > distance else 1)).abs_upper() ** 2
    skew = _skew(vectors)
    error = upper(square).sqrt() + skew * (2 + skew) * max(map(abs, centres))
    return grid([ball(item, error) for item in row] for row in _recomposed(vectors, centres).tolist())
