"""Ridge regression along a whole path of λ, from one decomposition."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, lapack, solveh_banded

from verification.montecarlo.backends import Backend
from verification.montecarlo.blocks import require_finite

# The most that rounding may be of the smallest eigenvalue. It perturbs the fit at random, so the risk moves by less.
_ROUNDING_SHARE = 0.03
# Below this share of the largest, an eigenvalue is rounding: float64's own, or float32's in the features, squared.
_NULL = 1e-13


def ridge_path(features: Any, labels: Any, ridges: Sequence[float], backend: Backend) -> Any:
    """For each λ, a column b that minimises |labels − features·b|²/n + λ|b|². For λ = 0, the shortest such b.

    The smaller of the two Gram matrices is decomposed: in the working type if that resolves the smallest λ, and
    otherwise in float64.
    """
    if backend.xp is np:
        solutions = _by_tridiagonal(*_normal_equations(features, labels, backend), ridges)
        if solutions is not None:
            return _coefficients(features, solutions)
    wide = backend.wide(features)
    gram, right = _normal_equations(wide, backend.wide(labels), backend)
    values, vectors = backend.eigh(gram)
    shifted = values[:, None] + backend.wide(np.array(ridges))
    gains = (values > _NULL * values[-1])[:, None] / backend.xp.maximum(shifted, 1e-300)
    return backend.asarray(_coefficients(wide, vectors @ (gains * (vectors.T @ right)[:, None])))


def _normal_equations(features: Any, labels: Any, backend: Backend) -> tuple[Any, Any]:
    samples, width = features.shape
    gram, right = (features.T @ features, labels @ features) if samples >= width else (features @ features.T, labels)
    gram /= samples
    require_finite(backend, gram, right)
    return gram, right / samples


def _coefficients(features: Any, solutions: Any) -> Any:
    return solutions if features.shape[0] >= features.shape[1] else features.T @ solutions


def _by_tridiagonal(gram: Any, right: Any, ridges: Sequence[float]) -> Any:
    """The solutions by gram = Q T Qᵀ, the first half of an eigendecomposition; None if rounding would show.

    A shift keeps T tridiagonal, so each λ costs one banded solve, and no eigenvector is ever formed.
    """
    size = len(gram)
    if size < 3:
        return None
    sytrd, workspace, ormqr = lapack.get_lapack_funcs(("sytrd", "sytrd_lwork", "ormqr"), (gram,))
    packed, diagonal, beside, scales, _ = sytrd(gram.T, lower=1, lwork=int(workspace(size)[0]), overwrite_a=1)
    bands = np.array([diagonal, [*beside, 0]], dtype=np.float64)
    least, most = (
        eigvalsh_tridiagonal(bands[0], bands[1, :-1], select="i", select_range=(k, k))[0] for k in (0, size - 1)
    )
    if not np.finfo(gram.dtype).eps * most < _ROUNDING_SHARE * (least + min(ridges)):
        return None
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotated(block: Any, transpose: str) -> Any:
        block = np.array(block, dtype=gram.dtype)
        block[1:] = ormqr("L", transpose, reflectors, scales, block[1:], 64 * (block.shape[1] + 65))[0]
        return block

    inner = rotated(right[:, None], "T")[:, 0].astype(np.float64)
    columns = [solveh_banded(bands + np.array([[ridge], [0]]), inner, lower=True) for ridge in ridges]
    return rotated(np.array(columns).T, "N")
