"""Whether an exact array lies in its set. Only what is proved counts."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq_mat

from theorycalc.core.errors import AccuracyError
from theorycalc.formula import tree
from theorycalc.formula.exact import signs
from theorycalc.formula.tree import Expr
from theorycalc.language.balls import matrices
from theorycalc.language.balls.evaluate import Exact
from theorycalc.language.balls.numbers import Grid, Real, entries, is_exact
from theorycalc.language.declarations import SetKind


def set_fault(kind: SetKind, rows: Sequence[Sequence[Exact]], values: Grid) -> str | None:
    """Why the array is not shown to lie in a named set; None if it is. ``values`` are its rows as numbers."""
    rational = is_exact(values)
    array = values if rational else np.array([[tree.number(item) for item in row] for row in rows], dtype=object)
    try:
        if kind in ("sphere", "ball"):
            excess = _sign((array * array).sum() - 1)
            return (
                "its norm is over 1" if excess > 0 else "its norm is under 1" if excess and kind == "sphere" else None
            )
        if kind == "simplex":
            if any(_sign(item) < 0 for item in entries(array)):
                return "an entry is negative"
            return "its entries do not add up to 1" if _sign(array.sum() - 1) else None
        if kind == "orthogonal":
            gram = matrices.matmul(array.T, array) if rational else array.T @ array
            return None if _vanishes(gram - np.eye(len(array), dtype=int)) else "its columns are not orthonormal"
        if not _vanishes(array - array.T):
            return "it is not symmetric"
    except AccuracyError:
        return "its entries are beyond the precision"
    if kind == "sym":
        return None
    if rational:
        least = matrices.least_sign(fmpq_mat(values.tolist()))
        inside = least > 0 or (least == 0 and kind == "psd")
    else:
        lowest = matrices.eigenvalues(values)[-1]
        inside = lowest >= 0 if kind == "psd" else lowest > 0
    return None if inside else f"its least eigenvalue is not shown to be {'positive' if kind == 'pd' else 'at least 0'}"


def _sign(value: Real | Expr) -> int:
    return signs.sign(value) if isinstance(value, Expr) else 1 if value > 0 else -1 if value < 0 else 0


def _vanishes(array: Grid) -> bool:
    return not any(map(_sign, entries(array)))
