"""Exact points of sets, near given floats. An exact array holds Fractions, and has two axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from theorycalc.core.floats import Array
from theorycalc.formula.exact.ratios import as_fraction

Fractions = NDArray[np.object_]

_NOISE = 1e-14  # the share of the largest entry or eigenvalue below which one may be rounding error
_SMALL_VECTORS = 200  # that are tried for a first rational point of a sphere


def decimals(array: Array, digits: int) -> Fractions:
    """Each entry to so many significant digits."""
    array = np.where(np.abs(array) > _NOISE * np.abs(array).max() * (digits < 15), array, 0)
    values, places = np.unique(array, return_inverse=True)
    items = [Fraction(Decimal(repr(x) if digits > 15 else f"{x:.{digits - 1}e}")) for x in values.tolist()]
    return np.array(items, dtype=object)[places].reshape(array.shape)


def _in_flint(array: Fractions) -> fmpq_mat:
    return fmpq_mat([[fmpq(*item.as_integer_ratio()) for item in row] for row in array.tolist()])


def _from_flint(matrix: fmpq_mat) -> Fractions:
    return np.array(list(map(as_fraction, matrix.entries())), dtype=object).reshape(matrix.nrows(), matrix.ncols())


def semidefinite(matrix: Array, digits: int, *, definite: bool = False) -> Fractions:
    """The rounded matrix if it is clearly definite, and otherwise G·G′ for a rounded factor G."""
    rounded = decimals((matrix + matrix.T) / 2, digits)
    values, vectors = np.linalg.eigh(matrix)
    noise = len(matrix) * _NOISE * np.abs(values).max()
    if np.linalg.eigvalsh(rounded.astype(float))[0] > noise and values[0] > noise:
        return rounded
    factor = _in_flint(decimals(vectors * np.sqrt(np.where(values > noise, values, 0)), digits))
    gram = _from_flint(factor * factor.transpose())
    ridge = Fraction(f"{max(values[0], noise):.0e}") if definite else 0
    return np.asarray(gram + ridge * np.eye(len(matrix), dtype=object))


def _root(square: Fraction) -> Fraction | None:
    root = Fraction(math.isqrt(abs(square.numerator)), math.isqrt(square.denominator))
    return root if root * root == square else None


def _square(array: Fractions) -> Fraction:
    return Fraction((array * array).sum())


def _reflected(array: Fractions, normal: Fractions) -> Fractions:
    """The columns' mirror images."""
    return array - normal * (2 * (normal.T @ array) / _square(normal)) if normal.any() else array


def on_sphere(
    target: Fractions, square: Fraction, within: Callable[[Fractions], Fractions], normals: Fractions
) -> Fractions | None:
    """A point near the target whose squared length is ``square``; None if no rational one is found.

    ``within`` maps any array to the subspace that is orthogonal to the rows of ``normals``. The line from one rational
    point through the target meets the sphere in another: this is the stereographic projection.
    """
    for start in map(within, _directions(target, normals)):
        if start.any() and (scale := _root(square / _square(start))) is not None:
            pole: Fractions = (start * scale).reshape(-1, 1)
            if start is target or not (start - target).any():
                return pole.reshape(target.shape)
            pole = -pole if (pole.ravel() @ target.ravel()) > 0 else pole
            return _reflected(pole, target.reshape(-1, 1) - pole).reshape(target.shape)
    return None


def _directions(target: Fractions, normals: Fractions) -> Iterator[Fractions]:
    """Arrays whose lengths may be rational."""
    yield target
    size, mirrors = target.size, list[Fractions]()

    def axis(k: int) -> Fractions:
        return np.asarray(np.eye(size, 1, -k, dtype=object) * Fraction(1))

    # Mirrors that take the normals to the first axes take the next axis to a unit vector orthogonal to them all.
    for normal in normals[:, :, None]:
        for mirror in mirrors:
            normal = _reflected(normal, mirror)
        rest = normal * (np.arange(size)[:, None] >= len(mirrors))
        if rest.any() and (length := _root(_square(rest))):
            mirrors.append(rest - length * axis(len(mirrors)))
    last = axis(len(mirrors) if mirrors else int(np.abs(target).argmax()))
    for mirror in reversed(mirrors):
        last = _reflected(last, mirror)
    yield last.reshape(target.shape)
    yield np.full(target.shape, Fraction(1))
    for row in np.random.default_rng(size).integers(-2, 3, (_SMALL_VECTORS, min(size, 6))).tolist():
        yield np.array([*map(Fraction, row), *[Fraction(0)] * (size - len(row))]).reshape(target.shape)


def unit_vector(vector: Array, digits: int) -> Fractions:
    point = on_sphere(decimals(vector, digits), Fraction(1), lambda array: array, np.empty((0, vector.size), object))
    assert point is not None  # an axis is a rational point
    return point


def orthogonal(matrix: Array, digits: int) -> Fractions:
    """Orthonormal columns, or rows if those are fewer, from the rounded Householder reflections of the matrix."""
    rest, (side, columns) = matrix.copy(), matrix.shape
    if side < columns:
        return orthogonal(matrix.T, digits).T
    result = _in_flint(np.eye(side, dtype=object))
    for k in range(min(side - 1, columns)):
        normal = rest[:, [k]] * (np.arange(side) >= k)[:, None]
        normal[k] += math.copysign(np.linalg.norm(normal), normal[k, 0])
        rest -= normal * (2 * normal.T @ rest / (normal.T @ normal))
        exact = decimals(normal, digits)
        result -= result * _in_flint(exact) * _in_flint(exact.T * (2 / _square(exact)))
    return np.asarray(_from_flint(result)[:, :columns] * np.where(rest.diagonal() < 0, -1, 1).astype(object))


def projection(matrix: Array, digits: int) -> Fractions:
    """The orthogonal projection on the span of the rounded eigenvectors whose eigenvalue is 1."""
    values, vectors = np.linalg.eigh(matrix)
    if values[-1] < 0.5:
        return np.full(matrix.shape, Fraction(0))
    basis = _in_flint(orthogonal(vectors[:, values >= 0.5], digits))
    return _from_flint(basis * basis.transpose())


def solving(slopes: Fractions, offset: Fractions, preferred: NDArray[np.intp]) -> Callable[[Fractions], Fractions]:
    """A function that makes slopes·x + offset vanish, if it can, by changing the first ``preferred`` entries of x."""
    reduced, rank = _in_flint(np.column_stack([slopes[:, preferred], offset])).rref()
    rows = [row for row in _from_flint(reduced)[:rank] if row[:-1].any()]

    def solved(array: Fractions) -> Fractions:
        flat = array.ravel().copy()
        for row in rows:
            flat[preferred[np.flatnonzero(row)[0]]] -= row[:-1] @ flat[preferred] + row[-1]
        return flat.reshape(array.shape)

    return solved
