"""One scan for all the students of a cohort."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.smoothing.stack import Stack
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss, Sums
from theorycalc.onestep.tau.scan import Scan, Scanned, finest_length, signed_slopes


class JointScan(Scan):
    """One ``Scan`` for the students at these ``places`` of a stack. They have an axis of their own, before the grid's.

    The teacher is measured from the first student's level, and each student's own level corrects its sums.
    """

    def __init__(
        self, losses: Sequence[Loss], stack: Stack, places: NDArray[np.intp], low: float, high: float, reach: float
    ) -> None:
        self._losses, self._stack, self._places = losses, stack, places
        table = replace(stack.table, samples=stack.table.samples[places])
        length = finest_length(table, stack.floors[places, None], high * reach, math.inf)
        if length < tol.SHARPEST_SCANNED:
            raise AccuracyError("a student has too sharp a feature for a scan.")
        super().__init__(losses[0], low, high, reach, length)

    def _rate(self) -> float:
        return max(loss.rate for loss in self._losses)

    def _symmetry(self) -> tuple[float, bool, bool]:
        levels = np.array([[loss.target_baseline, loss.offset_error] for loss in self._losses])
        offset, has_even, has_odd = super()._symmetry()
        if len({loss.student_parity for loss in self._losses}) > 1:
            offset, has_even, has_odd = float(levels[0, 0]), True, self.loss.teacher_parity != 1
        elif self.loss.student_parity == -1:
            levels[:] = 0
        self._shifts = (levels[:, :1] - offset) / self._unit
        self._shift_sizes = np.abs(self._shifts) + levels[:, 1:] / (tol.SCAN_NOISE * self._unit)
        return offset, has_even, has_odd

    def _student(self, t: Array) -> tuple[Array, Array]:
        jets, errors = self._stack.jets(t, 2, self._places)
        jets[0] -= np.array([[loss.baseline] for loss in self._losses])
        jets /= self._unit
        errors /= self._unit
        return jets.reshape(2, len(self._losses), 2, -1), errors.reshape(2, len(self._losses), 2, -1)

    def _sums(self, linear: Array, linear_error: Array, square: Array, square_error: Array, times: int) -> Sums:
        """A student's own level meets the plain weights, as its square does, so it is counted with that."""
        if self._shifts.any():
            square += times * self._shifts[..., None] * linear
            square_error += times * self._shift_sizes[..., None] * linear_error
        return super()._sums(linear, linear_error, square, square_error, times)

    @cached_property
    def joined_slopes(self) -> tuple[Array, Array, Array]:
        """``signed_slopes``, with a row for each student."""
        slopes, noise = self.slopes
        sides = (self.kappas, self.kappas), slopes, (noise, noise)
        return signed_slopes(*(np.concatenate([left[..., ::-1], right], axis=-1) for left, right in sides))

    def of_student(self, row: int) -> "StudentScan":
        return StudentScan(self, row, self._losses[row])


class StudentScan(Scanned):
    """One student's row of a ``JointScan``."""

    def __init__(self, joint: JointScan, row: int, loss: Loss) -> None:
        self._joint, self._row, self.loss, self.kappas = joint, row, loss, joint.kappas

    @property
    def values(self) -> Sums:
        return self._own(self._joint.values)

    @property
    def rates(self) -> Sums:
        return self._own(self._joint.rates)

    @property
    def joined_slopes(self) -> tuple[Array, Array, Array]:
        kappas, slopes, noise = self._joint.joined_slopes
        return kappas, slopes[self._row], noise[self._row]

    def _own(self, sums: Sums) -> Sums:
        factor = (self._joint.loss.unit / self.loss.unit) ** 2
        return Sums(*(factor * part[..., self._row, :] for part in sums))
