"""Descent by finite differences, for cases with too many entries for an evolution strategy."""

from collections.abc import Callable

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.search.problem import Readings
from verification.claims.structured.layout import Layout

_NUDGE = 1e-5  # of a stride: the step of a finite difference
_LINE = 3.0 ** np.arange(-8, 3)  # the steps that are tried along a direction, in strides


def follow_gradient(layout: Layout, score: Callable[[Readings], Array], start: Array, *, steps: int) -> list[Readings]:
    """The readings along the lines searched. Each step tries the gradient, its signs, and one for relative changes."""
    history, point, previous = [], start, start
    for _ in range(steps):
        (strides,) = layout.strides(point[None])
        values = score(layout.survey(layout.project(point + np.diag(_NUDGE * strides))))
        # The last column has no stride, so the last case is the point itself.
        slopes = np.nan_to_num(values - values[-1], posinf=0, neginf=0)
        directions = np.array([slopes, np.sign(slopes), slopes * np.abs(point) / (strides + 1e-300)])
        directions *= -strides / (np.sqrt((directions**2).mean(axis=1, keepdims=True)) + 1e-300)
        directions = np.concatenate([directions, [directions[0] * 0.1 + point - previous]])
        history.append(line := layout.survey(layout.project(point + np.kron(directions, _LINE[:, None]))))
        best = np.argmin(scores := score(line))
        if not scores[best] < values[-1]:
            break
        point, previous = line.points[best], point
    return history
