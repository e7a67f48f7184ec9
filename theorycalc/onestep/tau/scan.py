"""L and L′ on a whole geometric grid of κ at once.

With x = ±eˢ and κ = ±eᵘ, every term of L is a correlation over s of a weight from the teacher with a function of s + u
from the student. So the student is evaluated once a grid point, not once a pair, and forty decades of κ cost about as
much as three values of L.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.correlation import Steep, correlate
from theorycalc.onestep.tau.loss import Loss, Sums

_BARYCENTRIC = np.array([(-1.0) ** k * math.comb(tol.STENCIL - 1, k) for k in range(tol.STENCIL)])


class Band(NamedTuple):
    """The share of an integral over x that lies above or below |x| = ``centre``, with a smooth change between."""

    centre: float
    above: bool

    def share(self, x: Array) -> Array:
        from scipy.special import ndtr

        return np.asarray(ndtr(np.log(np.abs(x) / self.centre) / (tol.BAND_EDGE if self.above else -tol.BAND_EDGE)))


class Scanned(ABC):
    """``slopes`` is κ·L′(κ)/2 and ``changes`` is L(κ) − E target², each with a bound on its noise."""

    loss: Loss
    kappas: Array

    @property
    @abstractmethod
    def values(self) -> Sums: ...

    @property
    @abstractmethod
    def rates(self) -> Sums: ...

    @cached_property
    def slopes(self) -> tuple[Array, Array]:
        return self.loss.scanned_slopes(self)

    @cached_property
    def changes(self) -> tuple[Array, Array]:
        return self.loss.scanned_changes(self)


class Scan(Scanned):
    """The grid covers low ≤ |κ| ≤ high. Arrays of two rows hold −κ, then +κ, and one row holds for both."""

    _is_capped = False

    def __init__(
        self,
        loss: Loss,
        low: float,
        high: float,
        reach: float,
        student: float | None = None,
        *,
        band: Band | None = None,
        step: float | None = None,
        most_points: int = tol.MAX_GRID,
    ) -> None:
        """``student`` is ``student_length``, if the caller has it. A given ``step`` must suit interpolation."""
        self._band, self._has_origin = band, band is None or not band.above
        self.loss = loss
        self._unit = unit = loss.unit
        self._offset, self._has_even, self._has_odd = self._symmetry()
        student = student or student_length(loss, high, reach)
        teacher = finest_length(loss.rule.mesh, loss.teacher_norm, reach, math.inf)
        # An even student sees nothing of an odd teacher, whose rounding could hide all that a faint one does see.
        is_unseen = loss.teacher_parity == -1 and not self._has_odd
        teacher, smooth = (tol.NO_FEATURE, True) if is_unseen else (teacher, not _has_kinks(loss, reach))
        # With a smooth teacher the trapezoid rule serves directly. With a rough one the student is interpolated.
        direct = 1 / (tol.TRAPEZOID_POINTS / student + tol.TRAPEZOID_POINTS / teacher) if smooth and not step else 0.0
        if loss.h.frequencies and not (step or smooth):
            # Waves are finest at the end of the reach, where x has so little weight that they may lose digits.
            student = min(student_length(loss, high, reach - tol.WEIGHTLESS), tol.MOST_RELAXED * student)
        interpolated = step or min(student / tol.INTERPOLATED_POINTS, tol.WIDEST_INTERPOLATED_STEP)
        self.step = step = min(max(direct, interpolated), tol.WIDEST_STEP)
        inner = band.centre / tol.BAND_OVERLAP if band and band.above else tol.INNERMOST / max(high, 1.0)
        self.points = math.ceil(math.log(high / low * reach / inner) / step)
        self.points += tol.PANEL_POINTS * len(loss.rule.edges) if direct < interpolated else 0
        if self.points > most_points:
            raise AccuracyError(
                f"searching |κ| up to {high:.3g} for {loss.student} and {loss.teacher} needs {self.points:,} more grid "
                f"points, and the limit leaves {most_points:,}: their features are too fine for how far out they lie."
            )
        count, outputs = (
            math.ceil(math.log(reach / inner) / step) + tol.STENCIL,
            math.ceil(math.log(high / low) / step) + 1,
        )
        top = reach * math.exp(step * tol.STENCIL / 2) if direct < interpolated else reach
        x = top * np.exp(step * np.arange(1 - count, 1))
        self.kappas = high * np.exp(step * np.arange(1 - outputs, 1))
        self._plain = step * x * fitted.density(x)
        if band:
            self._plain *= band.share(x)
        if self._has_origin:
            self._plain[0] /= -math.expm1(-step)  # all that lies below the grid
        with np.errstate(all="ignore"):
            if direct >= interpolated or is_unseen:
                values = np.zeros((2, 1)) if is_unseen else loss.rule.mesh.function(np.array([-x, x]))
                left, right = (np.where(np.isfinite(values), values, 0.0) - self._offset) * self._plain
                self._sizes = np.abs(left) + np.abs(right)
            else:
                (left, right), self._sizes = self._spread(x, reach)
        if self._has_even:
            self._sizes += loss.offset_error / tol.SCAN_NOISE * self._plain
        self._even, self._odd = (left + right) / (2 * unit), (right - left) / (2 * unit)
        self._sizes /= unit
        if self._has_origin and not loss.rescaled:
            count = self._gather(x, tol.POLYNOMIAL_STRETCH / (self._rate() * max(high, 1.0)))
        self._t = t = high * top * np.exp(step * np.arange(2 - count - outputs, 1))
        with np.errstate(all="ignore"):
            self._jets, self._errors = self._student(np.concatenate([-t, t]))

    def _rate(self) -> float:
        return self.loss.rate

    def _gather(self, x: Array, end: float) -> int:
        """Move the weights below ``end`` onto three points from there on, and give the length of the grid that is left.

        Down there the student is a short power series without a constant. So its even part is x² times a parabola in
        x², and its odd part x times one, and three values give each. That spares it half of the grid's decades.
        """
        stride = max(round(tol.GATHERING_STEP / self.step), 1)
        if not 0 < (first := int(x.searchsorted(end))) < len(x) - 2 * stride:
            return len(x)
        y, ratio = x[:first] / x[first], math.exp(stride * self.step)
        weights = np.array([self._plain, self._even, self._odd, self._sizes])
        a, b, c = squares = 1.0, ratio**2, ratio**4
        # Lagrange's polynomials in y², times y for the odd part and y² for the even. A size counts without its sign.
        odd = [1 / ((a - b) * (a - c)), 1 / ((b - a) * (b - c) * ratio), 1 / ((c - a) * (c - b) * b)]
        even = [odd[0], odd[1] / ratio, odd[2] / b]
        gaps = np.subtract.outer(squares, y * y)
        weights[:2, :first] *= y
        sums = weights[:, :first] @ (gaps[0] * gaps[1] * gaps[2] * y / gaps).T
        weights[:, first : first + 2 * stride + 1 : stride] += sums * [even, even, odd, [odd[0], -odd[1], odd[2]]]
        self._plain, self._even, self._odd, self._sizes = weights[:, first:]
        return len(x) - first

    def _symmetry(self) -> tuple[float, bool, bool]:
        """The level from which the teacher is measured, and whether the even and the odd parts meet anything."""
        student, teacher = self.loss.student_parity, self.loss.teacher_parity
        offset = 0.0 if student == -1 else self.loss.target_baseline
        return offset, student != -1 and (teacher != -1 or offset != 0), 1 not in (student, teacher)

    def _student(self, t: Array) -> tuple[Array, Array]:
        """v less its baseline and v′, and their errors, each with rows for the negative and the positive points.

        They are in units of the target's norm, and capped: for so large a student, only the size of L matters.
        """
        jets, errors = self.loss.h.jets(t, 2)
        jets[0] -= self.loss.baseline
        cap = tol.HUGE * self._unit
        self._is_capped = not float(np.abs(jets).max() + errors.max()) * max(float(t[-1]), 1.0) < cap
        if self._is_capped:
            jets, errors = np.fmax(np.fmin([jets, errors], cap), -cap)
        return jets.reshape(2, 2, -1) / self._unit, errors.reshape(2, 2, -1) / self._unit

    @cached_property
    def rates(self) -> Sums:
        v, lever = self._jets[0], self._jets[1] * np.array([-self._t, self._t])
        lever_error = self._t * self._errors[1]
        if self._is_capped:
            lever, lever_error = np.clip(lever, -tol.HUGE, tol.HUGE), np.minimum(lever_error, tol.HUGE)
        size = np.abs(lever)
        lever_error += tol.SCAN_NOISE * size
        size *= self._errors[0]
        size += np.abs(v) * lever_error
        return self._sums(lever, lever_error, v * lever, size, 1)

    @cached_property
    def values(self) -> Sums:
        v, size = self._jets[0], np.abs(self._jets[0])
        error = self._errors[0] + tol.SCAN_NOISE * size
        return self._sums(v, error, v * v, 2 * size * error, 2)

    @property
    def last_norm(self) -> float:
        """‖v(κx)‖ at the largest |κ|."""
        v = self._jets[0][:, -len(self._plain) :] + self.loss.baseline / self._unit
        return self._unit * math.sqrt(float((v * v).sum(axis=0) @ self._plain))

    def _sums(self, linear: Array, linear_error: Array, square: Array, square_error: Array, times: int) -> Sums:
        """E square(κx) and E target(x)·linear(κx), by even and odd parts, so that a symmetry holds exactly.

        L takes the second so many ``times``.
        """
        even, odd = self._has_even, self._has_odd
        squares, square_errors, linear_errors = (_folded(rows) for rows in (square, square_error, linear_error))
        cross_noise = np.zeros((*squares.shape[:-1], len(self.kappas)))
        usual = tol.DIRECT_WAVE_PRODUCTS if self.loss.h.frequencies else tol.DIRECT_PRODUCTS
        for direct in (usual, tol.MOST_DIRECT_PRODUCTS):
            summed = partial(correlate, direct=direct)
            with suppress(Steep):
                square_noise = summed(square_errors, np.abs(self._plain), bound=True)
                if even or odd:
                    cross_noise = summed(linear_errors, self._sizes, bound=True)
                break
        else:
            raise AccuracyError(f"{self.loss.student} has features too fine for the range of its values.")
        cross = np.zeros((2, *cross_noise.shape))
        if even:
            cross += summed(_folded(linear), self._even)
        if odd:
            part = summed(linear[..., 1, :] - linear[..., 0, :], self._odd)
            cross[0] -= part
            cross[1] += part
        return Sums(summed(squares, self._plain), cross, square_noise, cross_noise)

    def _spread(self, x: Array, reach: float) -> tuple[Array, Array]:
        """The teacher's weights on the grid, when each node of a proper rule is handed to its Lagrange stencil."""
        grid = x[tol.STENCIL // 2 :: tol.INTERPOLATED_POINTS]
        edges = fitted.normal_edges(reach, self.loss.rule.mesh.edges, grid, -grid)
        rule = fitted.rule_on(self.loss.rule.mesh, edges)
        mass = np.nan_to_num(rule.weights * (rule.values - self._offset), posinf=0, neginf=0)
        if self._band:
            mass *= self._band.share(rule.nodes)
        start, shares = _stencils(np.log(np.abs(rule.nodes) / x[0]) / self.step, len(x))
        slot = start + len(x) * (rule.nodes > 0)
        weights = sum(np.bincount(slot + k, mass * share, 2 * len(x)) for k, share in enumerate(shares))
        sizes = np.bincount(start + tol.STENCIL // 2, np.abs(mass), len(x))
        return np.reshape(weights, (2, -1)), np.asarray(tol.STENCIL_GAIN * sizes, dtype=float)


def signed_slopes(sizes: Array, slopes: Array, noise: Array) -> tuple[Array, Array, Array]:
    """From |κ|, κ·L′/2 and its noise, in the order of κ: κ itself, L′/2 or 0 where that is lost, and the noise."""
    sizes[: len(sizes) // 2] *= -1
    return sizes, np.where(np.abs(slopes) > noise, slopes / sizes, 0.0), noise


def _has_kinks(loss: Loss, reach: float) -> bool:
    """Whether the teacher has any within reach, other than at 0."""
    kinks = loss.rule.mesh.kinks
    return bool(len(kinks) and ((kinks != 0) & (np.abs(kinks) < reach)).any())


def _folded(rows: Array) -> Array:
    """The sum of the rows for the negative and the positive points."""
    return np.asarray(rows[..., 0, :] + rows[..., 1, :])


class WaveScan(Scanned):
    """A ``Scan`` for a student that oscillates, with ``room`` for so many points.

    Its step shrinks like 1/(κx), so only the largest x need the finest one. The many decades below get a coarser grid,
    and their share of L is interpolated in κ.
    """

    def __init__(self, loss: Loss, low: float, high: float, reach: float, room: int) -> None:
        fine, near = student_length(loss, high, reach), reach / tol.BAND_RATIO
        inner, coarse = None, 0.0
        is_plain = fine > tol.BANDED_LENGTH and not _has_kinks(loss, reach)
        if high <= tol.BAND_RATIO * low and not (is_plain and loss.shared.least_length > tol.PLAIN_LENGTH):
            coarse = min(student_length(loss, high, near) / tol.INTERPOLATED_POINTS, tol.WIDEST_BAND_STEP)
        if coarse < tol.LEAST_BAND_GAIN * fine / tol.INTERPOLATED_POINTS:
            outer = Scan(loss, low, high, reach, fine, most_points=room)
        else:
            centre = near / tol.BAND_OVERLAP
            outer = Scan(loss, low, high, reach, fine, band=Band(centre, above=True), most_points=room)
            margin = math.exp(coarse * tol.STENCIL / 2 + outer.step + coarse)
            inner = Scan(loss, low / margin, high * margin, near, fine, band=Band(centre, above=False), step=coarse)
        self.loss, self.kappas = loss, outer.kappas
        self.points = outer.points + (inner.points if inner else 0)
        # The scans themselves are large, and are not kept.
        self._values, self._rates = outer.values, outer.rates
        if inner:
            start, weights = _stencils(np.log(self.kappas / inner.kappas[0]) / inner.step, len(inner.kappas))
            shares = list(weights)
            self._values = _added(self._values, inner.values, start, shares)
            self._rates = _added(self._rates, inner.rates, start, shares)
        self.last_norm = outer.last_norm  # the band below adds little to a student that grows

    @property
    def values(self) -> Sums:
        return self._values

    @property
    def rates(self) -> Sums:
        return self._rates


def _added(fine: Sums, coarse: Sums, start: NDArray[np.intp], weights: list[Array]) -> Sums:
    """The sums on a grid, plus those of a coarser one, which are interpolated by these stencils."""
    values, noise = np.vstack([fine.square, fine.cross]), np.array(fine[2:])
    coarse_values, coarse_noise = np.vstack([coarse.square, coarse.cross]), np.array(coarse[2:])
    for k, weight in enumerate(weights):
        values += weight * coarse_values.take(start + k, axis=1)
        noise += np.abs(weight) * coarse_noise.take(start + k, axis=1)
    return Sums(values[0], values[1:], noise[0], noise[1])


def _stencils(place: Array, size: int) -> tuple[NDArray[np.intp], Iterator[Array]]:
    """For places on a grid of this size, counted in steps: where each stencil starts, and its Lagrange weights."""
    place = np.maximum(place, tol.STENCIL // 2 - 1)
    start = np.minimum(place.astype(np.intp) - (tol.STENCIL // 2 - 1), size - tol.STENCIL)
    offset = place - start
    offset[offset % 1 == 0] += tol.OFF_NODE
    total = sum(b / (offset - k) for k, b in enumerate(_BARYCENTRIC))
    return start, (b / ((offset - k) * total) for k, b in enumerate(_BARYCENTRIC))


def student_length(loss: Loss, high: float, reach: float) -> float:
    """The student's finest relative length, as far out as |κ| ≤ high brings it."""
    return finest_length(loss.h.mesh(tol.TABLE_MARGIN * high * reach), loss.h.floor, high * reach, tol.HUGE * loss.unit)


def finest_length(mesh: Mesh, floor: float | Array, limit: float, ceiling: float) -> float:
    """The finest length of the function within ±limit, relative to the distance from 0 at which it occurs."""
    far = np.maximum(-mesh.edges[:-1], mesh.edges[1:])
    counts = (far - mesh.widths < limit) & (mesh.heights < ceiling)
    return float((mesh.lengths(floor) / np.minimum(far, limit))[counts].min(initial=tol.NO_FEATURE))
