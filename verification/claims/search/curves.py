"""The two sides of a statement along each variable through a case, for plots."""

import math
from collections.abc import Callable

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.search.problem import Readings
from verification.claims.search.space import Space, distinct
from verification.claims.verdict import Curve

_MOST_CURVES = 4


def curves_through(space: Space, point: Array, count: int, read: Callable[[Array], Readings]) -> tuple[Curve, ...]:
    """Each has up to ``count`` cases. A vector varies in its length."""
    curves: list[Curve] = []
    for name in space.names if count else ():
        points = np.tile(point, (count, 1))
        if name in space.vectors:
            length = float(np.linalg.norm(point[space.block[name]]))
            points[:, space.block[name]] *= np.linspace(0, 3, count)[:, None]
            points = space.project(points)
            label, at, values = f"‖{name}‖", length, np.linalg.norm(points[:, space.block[name]], axis=1)
        else:
            scalar, at = space.scalars[name], float(point[space.column[name]])
            span = 3 * max(abs(at), 1) if math.isinf(scalar.high - scalar.low) else math.inf
            grid = np.linspace(max(scalar.low, at - span), min(scalar.high, at + span), count)
            grid[np.argmin(np.abs(grid - at))] = at
            points[:, space.column[name]] = grid
            points = space.project(points)
            label, values = name, points[:, space.column[name]]
        if name not in space.dimensions and np.ptp(values) > 1e-9 * abs(at) and len(curves) < _MOST_CURVES:
            keep = distinct(values[:, None])
            readings = read(points[keep])
            sides = (np.where(readings.usable, field, np.nan) for field in readings[1:4])
            curves.append(Curve(label, at, values[keep], *sides))
    return tuple(curves)
