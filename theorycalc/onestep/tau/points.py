"""L and L′ one κ at a time: the fallback for a student with a sharp feature far from 0.

Such a feature would need a very fine geometric grid, yet it makes L change fast only where it meets a sharp feature of
the teacher. So a coarse grid serves, with more points at those meetings.
"""

import math

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss


class PointScan:
    """It has the attributes of ``Scan``: ``kappas``, ``slopes`` and ``changes``."""

    def __init__(self, loss: Loss, low: float, high: float, reach: float) -> None:
        student = _features(loss.h.mesh(tol.TABLE_MARGIN * high * reach), loss.h.floor, high * reach)
        teacher = np.union1d(_features(loss.rule.mesh, loss.teacher_norm, reach), np.abs(loss.rule.mesh.kinks))
        teacher = teacher[(teacher > 0) & (teacher < reach)]
        # The grid is densest where the student's features pass through the bulk of x.
        start, stop = student.min(initial=1.0) / reach, tol.FINE_RANGE * student.max(initial=1.0)
        spans = (low, high, tol.COARSE_STEP), (start, stop, tol.FINE_STEP)
        grids = [np.geomspace(a, b, math.ceil(math.log(b / a) / step) + 1) for a, b, step in spans]
        if len(student) * len(teacher) > tol.MAX_POINTS:
            raise AccuracyError(
                f"{loss.student} and {loss.teacher} have too many sharp features far from 0: the search would need "
                f"over {tol.MAX_POINTS:,} values of κ, the limit."
            )
        kappas = np.unique(np.concatenate([*grids, np.divide.outer(student, teacher).ravel()]))
        self.kappas = kappas[(kappas >= low) & (kappas <= high)]
        _check_work(loss, self.kappas, reach)
        evaluate = loss.evaluator()
        right = [evaluate(kappa) for kappa in self.kappas.tolist()]
        left = [p._replace(slope=-p.slope) for p in right] if loss.symmetric else map(evaluate, (-self.kappas).tolist())
        table = np.array([[(p.slope, p.slope_error, p.change, p.change_error) for p in side] for side in (left, right)])
        slopes, noise, changes, errors = np.clip(np.moveaxis(table, 2, 0), -tol.HUGE_LOSS, tol.HUGE_LOSS)
        self.slopes = slopes * np.outer([-1, 1], self.kappas) / 2, noise * self.kappas / 2
        self.changes = changes, errors


def _check_work(loss: Loss, kappas: Array, reach: float) -> None:
    own = np.sort(np.abs(loss.h.mesh(kappas[-1] * reach).edges))
    panels = int(own.searchsorted(kappas * reach).sum() + len(kappas) * len(loss.rule.edges))
    if (panels := panels * (1 if loss.symmetric else 2)) > tol.MAX_POINT_PANELS:
        raise AccuracyError(
            f"{loss.student} has sharp features so far from 0 that κ must be searched one value at a time, and with "
            f"{loss.teacher} that takes {panels:,} panels in all. The limit is {tol.MAX_POINT_PANELS:,}."
        )


def _features(mesh: Mesh, floor: float, limit: float) -> Array:
    """The distances from 0 of the edges of the panels on which the function is sharp."""
    far = np.maximum(np.abs(mesh.edges[:-1]), np.abs(mesh.edges[1:]))
    sharp = (mesh.lengths(floor) < tol.SHARP_FEATURE * far) & (far < limit) & np.isfinite(mesh.heights)
    return np.unique(np.abs(np.concatenate([mesh.edges[:-1][sharp], mesh.edges[1:][sharp]])))
