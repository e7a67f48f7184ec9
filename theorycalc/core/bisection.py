"""Bisection: the place at which a condition begins to hold, given that it goes on holding from there."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from theorycalc.core.floats import Array

T = TypeVar("T")

_HALVINGS = 56  # take a float64 bracket below the spacing of its larger end


def bisect(holds: Callable[[T], bool], before: T, after: T, middle: Callable[[T, T], T | None]) -> tuple[T, T]:
    """The bracket, narrowed until ``middle`` gives None. The condition fails at ``before`` and holds at ``after``."""
    while (point := middle(before, after)) is not None:
        before, after = (before, point) if holds(point) else (point, after)
    return before, after


def first_integer(holds: Callable[[int], bool], before: int, after: int) -> int:
    """The least integer above ``before`` at which the condition holds. It is not asked about either end."""
    return bisect(holds, before, after, lambda low, high: (low + high) // 2 if high - low > 1 else None)[1]


def first_float(holds: Callable[[float], bool], before: float, after: float) -> float:
    """The least float above ``before`` at which the condition holds. It is not asked about either end."""

    def middle(low: float, high: float) -> float | None:
        point = low + (high - low) / 2
        return point if low < point < high else None

    return bisect(holds, before, after, middle)[1]


def bisect_arrays(
    is_before: Callable[[Array], NDArray[np.bool_]], before: Array, after: Array, *, halvings: int = _HALVINGS
) -> tuple[Array, Array]:
    """Many brackets narrowed at once. One closes on ``before`` if ``is_before`` never holds, on ``after`` if always."""
    import numpy as np

    for _ in range(halvings):
        point = before + (after - before) / 2
        early = is_before(point)
        before, after = np.where(early, point, before), np.where(early, after, point)
    return before, after
