"""Factorisations of stacks of matrices. LAPACK takes microseconds over each, so sides of 1 and 2 have closed forms."""

import numpy as np

from theorycalc.core.floats import Array


def _circle(stack: Array) -> tuple[Array, Array, Array]:
    """Of symmetric 2 × 2 matrices: the mean of the diagonal, half its difference, and the other entry."""
    return stack[:, 0, 0] / 2 + stack[:, 1, 1] / 2, stack[:, 0, 0] / 2 - stack[:, 1, 1] / 2, stack[:, 1, 0]


def eigenvalues(stack: Array) -> Array:
    """Of symmetric matrices, the least first."""
    if stack.shape[1] == 1:
        return stack[:, 0].copy()
    if stack.shape[1] > 2:
        return np.asarray(np.linalg.eigvalsh(stack), dtype=float)
    mean, half, corner = _circle(stack)
    radius = np.hypot(half, corner)
    return np.stack([mean - radius, mean + radius], axis=1)


def eigensystem(stack: Array) -> tuple[Array, Array]:
    """Those eigenvalues, and the eigenvectors as columns."""
    if stack.shape[1] > 2:
        values, vectors = np.linalg.eigh(stack)
        return np.asarray(values, dtype=float), np.asarray(vectors, dtype=float)
    if stack.shape[1] == 1:
        return eigenvalues(stack), np.ones(stack.shape)
    _, half, corner = _circle(stack)
    angle = np.arctan2(corner, half) / 2
    cosine, sine = np.cos(angle), np.sin(angle)
    return eigenvalues(stack), np.stack([-sine, cosine, cosine, sine], axis=1).reshape(stack.shape)


def singular_values(stack: Array) -> Array:
    """The largest first."""
    if stack.shape[1:] == (1, 1):
        return np.abs(stack[:, 0])
    if stack.shape[1:] != (2, 2):
        return np.asarray(np.linalg.svd(stack, compute_uv=False), dtype=float)
    # A 2 × 2 matrix is a multiple of a rotation plus a multiple of a reflection.
    a, b, c, d = (stack.reshape(-1, 4) / 2).T
    rotation, reflection = np.hypot(a + d, c - b), np.hypot(a - d, b + c)
    return np.stack([rotation + reflection, np.abs(rotation - reflection)], axis=1)
