"""Operations on stacks of small matrices, of shape (cases, rows, columns), with estimates of their errors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.language.floats import small_matrices

_UNSYMMETRIC_LOSS = 1e3  # an eigenvalue of a matrix that is not symmetric moves by more than the matrix does
_NEARLY_SINGULAR = 0.1  # the share of the distance to a singular matrix that the error may reach


def each(value: Noisy, function: Callable[[Array], Array]) -> Noisy:
    """A rearrangement or a sum, applied to the values and to their errors."""
    return Noisy(function(value.value), function(value.error))


def _frobenius(stack: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("nij,nij->n", stack, stack))[:, None, None])


def _slack(matrix: Noisy) -> Array:
    """How far a factorisation may be from the true matrix, in norm."""
    return np.asarray(_frobenius(matrix.error) + 2 * max(matrix.value.shape[1:]) * EPS * _frobenius(matrix.value))


def _readable(matrix: Noisy, usable: NDArray[np.bool_] | None = None) -> tuple[Array, Array]:
    """The stack with I in place of the matrices that LAPACK would refuse, and the error: NaN for those."""
    slack = _slack(matrix)
    good = np.isfinite(slack) if usable is None else np.isfinite(slack) & usable
    if good.all():
        return matrix.value, slack
    return np.where(good, matrix.value, np.eye(*matrix.value.shape[1:])), np.where(good, slack, np.nan)


def _with_error(value: Array, error: Array) -> Noisy:
    return Noisy(np.where(np.isnan(error), np.nan, value), np.broadcast_to(error, value.shape))


def _is_symmetric(stack: Array, slack: Array) -> NDArray[np.bool_]:
    return np.asarray(_frobenius(stack - stack.mT) <= 4 * slack)


def matmul(left: Noisy, right: Noisy) -> Noisy:
    a, b = np.abs(left.value), np.abs(right.value)
    error = a @ (right.error + a.shape[2] * EPS * b) + left.error @ (b + right.error)
    return Noisy(left.value @ right.value, error)


def total(array: Noisy) -> Noisy:
    rounding = EPS * np.sqrt(array.value[0].size) * np.abs(array.value)
    sums = each(Noisy(array.value, array.error + rounding), lambda stack: np.einsum("nij->n", stack)[:, None, None])
    # A sum of squares that may be 0 is taken just above it, where a root has a value.
    small = np.flatnonzero((sums.value < sums.error) & (sums.value >= 0) & np.isfinite(sums.error))
    small = small[(array.value[small] >= 0).all(axis=(1, 2))]
    sums.value[small] = sums.error[small] = (sums.value[small] + sums.error[small]) / 2
    return sums


def extreme(array: Noisy, side: int) -> Noisy:
    """The largest entry for ``side`` +1, and the smallest for −1."""
    value = (side * array.value).max(axis=(1, 2), keepdims=True)
    return Noisy(
        side * value, (side * array.value + array.error).max(axis=(1, 2), keepdims=True) - value + EPS * abs(value)
    )


def determinant(matrix: Noisy) -> Noisy:
    # By Hadamard's inequality, row by row.
    rows = np.sqrt(np.einsum("nij,nij->ni", matrix.value, matrix.value))
    moved = np.einsum("nij->ni", matrix.error) + 2 * rows.shape[1] * EPS * rows + 1e-300
    error = (rows + moved).prod(axis=1) * (moved / (rows + moved)).sum(axis=1)
    return Noisy(np.linalg.det(matrix.value)[:, None, None], error[:, None, None])


def inverse(matrix: Noisy) -> Noisy:
    try:
        stack, slack = _readable(matrix)
        value = np.asarray(np.linalg.inv(stack), dtype=float)
    except np.linalg.LinAlgError:
        stack, slack = _readable(matrix, np.abs(np.linalg.slogdet(matrix.value).sign)[:, None, None] == 1)
        value = np.asarray(np.linalg.inv(stack), dtype=float)
    size = _frobenius(value)
    return _with_error(value, np.where(size * slack > _NEARLY_SINGULAR, np.inf, 2 * size * size * slack))


def power(matrix: Noisy, exponent: Array) -> Noisy:
    """The power by whole exponents, one for each case."""
    valid = (exponent == np.round(exponent)) & (np.abs(exponent) < 2.0**62)
    if (exponent < 0).any():
        matrix = chosen(exponent < 0, inverse(matrix), matrix)
    left, result = np.where(valid, np.abs(exponent), 0).astype(np.int64), None
    unit = Noisy(np.eye(matrix.value.shape[1])[None], np.zeros((1, 1, 1)))
    while left.any():
        if (odd := left % 2 == 1).any():
            factor = matrix if odd.all() else chosen(odd, matrix, unit)
            result = factor if result is None else matmul(result, factor)
        left = left // 2
        matrix = matmul(matrix, matrix) if left.any() else matrix
    result = result or matrix * 0 + unit
    return result if valid.all() else Noisy(np.where(valid, result.value, np.nan), result.error)


def chosen(condition: NDArray[np.bool_], then: Noisy, otherwise: Noisy) -> Noisy:
    return Noisy(np.where(condition, then.value, otherwise.value), np.where(condition, then.error, otherwise.error))


def eigenvalues(matrix: Noisy, *, symmetric_only: bool) -> Noisy:
    stack, slack = _readable(matrix)
    values = small_matrices.eigenvalues(stack)[:, ::-1, None]
    if not (symmetric := _is_symmetric(stack, slack)[:, 0, 0] | np.isnan(slack[:, 0, 0])).all():
        slack = np.where(symmetric[:, None, None], slack, np.nan if symmetric_only else _UNSYMMETRIC_LOSS * slack)
        if not symmetric_only:
            roots = np.linalg.eigvals(stack[~symmetric])
            real = np.abs(roots.imag).max(axis=1, keepdims=True) <= slack[~symmetric, 0]
            values[~symmetric, :, 0] = np.where(real, np.sort(roots.real)[:, ::-1], np.nan)
    return _with_error(values, slack)


def singular_values(matrix: Noisy) -> Noisy:
    """As many as the matrix's shorter side."""
    stack, slack = _readable(matrix)
    return _with_error(small_matrices.singular_values(stack)[:, :, None], slack)


def spectral(matrix: Noisy, function: Callable[[Noisy], Noisy]) -> Noisy:
    """A function of a symmetric matrix. ``function`` takes the eigenvalues as a stack of vectors."""
    stack, slack = _readable(matrix)
    slack = np.where(_is_symmetric(stack, slack), slack, np.nan)
    values, vectors = small_matrices.eigensystem(stack)
    # An eigenvalue that may be 0 is taken just above it, where a root has a value.
    values = np.where(np.abs(values[:, :, None]) <= slack, slack, values[:, :, None])
    image = function(Noisy(values, np.broadcast_to(slack, values.shape)))
    error = (image.error + values.shape[1] * EPS * np.abs(image.value)).sum(axis=1, keepdims=True)
    return _with_error(vectors * image.value.mT @ vectors.mT, error + 0 * slack)


def exponential(matrix: Noisy) -> Noisy:
    result = spectral(matrix, lambda x: Noisy(value := np.exp(x.value), value * np.expm1(x.error)))
    stack, slack = _readable(matrix)
    general = (~_is_symmetric(stack, slack) & np.isfinite(slack))[:, 0, 0]
    if not general.any():
        return result
    from scipy.linalg import expm

    value, error = result.value, result.error.copy()
    value[general] = expm(stack[general])
    error[general] = _UNSYMMETRIC_LOSS * (slack[general] + EPS) * _frobenius(value[general])
    return Noisy(value, error)
