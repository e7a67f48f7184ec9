"""The wells of L beyond the scans of an oscillating student, from its ``FarLoss``.

Without its ripples that loss is smooth in log κ, so a coarse grid shows its wells. Wherever the ripples could take L
below the lowest value so far, they are followed one by one.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.onestep.tau import brackets, tolerances as tol
from theorycalc.onestep.tau.brackets import Bracket, Landscape
from theorycalc.onestep.tau.coverage import Scans, outgrown_norm
from theorycalc.onestep.tau.far_loss import FarLoss
from theorycalc.onestep.tau.loss import LossPoint
from theorycalc.onestep.tau.ripples import Ripples
from theorycalc.onestep.tau.tails import Tails


def landscape(far: FarLoss, tails: Tails, scans: Scans) -> Landscape:
    """The wells within the scans and beyond them, and the limits of a student that does not grow."""
    loss, seam = far.loss, float(scans[-1].kappas[-1]) / tol.SEAM
    changes, noise = brackets.joined_changes(scans)
    signs = (1,) if loss.symmetric else (1, -1)
    limits = [] if tails.kind == "grows" else [loss.limit(sign, tails) for sign in signs[: 1 if tails.are_alike else 2]]
    search = _Search(far, float((changes + noise).min()), limits)
    grids = [search.outwards(sign * seam, tails) for sign in signs]
    found = [well for grid in grids for well in search.wells(grid)]
    wells = [well for well, floor in sorted(found, key=lambda pair: pair[1]) if floor <= search.lowest]
    wells = wells[: tol.MOST_WELLS] + brackets.scanned_wells(
        loss, tails, scans, brackets.joined_slopes(scans), search.lowest
    )
    limits = [limit for limit in limits if limit.change - limit.change_error <= search.lowest]
    if not wells and not limits:
        raise brackets.unlocated(loss, loss.target_norm**2 + search.lowest)
    return Landscape(wells, limits)


class _Sample(NamedTuple):
    """The loss without its ripples at one κ, and those."""

    point: LossPoint
    ripples: Ripples


class _Search:
    """``lowest`` bounds the least change of L from above."""

    def __init__(self, far: FarLoss, lowest: float, limits: list[LossPoint]) -> None:
        self._far, self._count = far, 0
        self.lowest = min([lowest, *(float(limit.change) + limit.change_error for limit in limits)])
        # As in the scans, a ripple must be deeper than rounding to count against a limit.
        depth = tol.SHALLOWEST_WELL * far.loss.target_norm**2
        self._rival = min([math.inf, *(float(limit.change) - limit.change_error - depth for limit in limits)])

    def outwards(self, start: float, tails: Tails) -> list[_Sample]:
        """Samples in the order of κ, out to where the student is too large, or L has long had its asymptotic form."""
        far, loss = self._far, self._far.loss
        last = min(tol.MAX_KAPPA, far.end, loss.shared.largest_kappa)
        if tails.kind != "grows":
            last = min(last, tol.BEYOND_SCALES * max(far.start, far.window_end))
        samples = [self._sample(start)]
        while tails.kind != "grows" or not self._is_outgrown(samples[-1].point.kappa):
            kappa = samples[-1].point.kappa
            if abs(kappa) >= last:
                if tails.kind == "grows":
                    raise brackets.still_falling(loss, abs(kappa))
                break
            widening = min(max(math.log(kappa / start) / tol.EVEN_RANGE, 1.0), tol.MOST_WIDENING)
            farther = min(abs(kappa) * math.exp(tol.COARSE_STEP * widening), last)
            samples.append(self._sample(math.copysign(farther, kappa)))
        return samples if start > 0 else samples[::-1]

    def _is_outgrown(self, kappa: float) -> bool:
        return self._far.least_norm(abs(kappa)) > outgrown_norm(self._far.loss, self.lowest)

    def _sample(self, kappa: float) -> _Sample:
        self._count += 1
        if self._count > tol.MOST_FAR_VALUES:
            loss = self._far.loss
            raise AccuracyError(
                f"near |κ| = {abs(kappa):.2g} the loss of {loss.student} and {loss.teacher} has too many wells of "
                f"nearly one depth: the search would need over {tol.MOST_FAR_VALUES:,} values, the limit."
            )
        point, ripples = self._far.without_ripples(kappa), self._far.ripples(kappa)
        self.lowest = min(self.lowest, float(point.change) + point.change_error + ripples.bound)
        return _Sample(point, ripples)

    def wells(self, samples: list[_Sample]) -> list[tuple[Bracket, float]]:
        """The wells between samples that could be the deepest, each with a lower bound on its floor."""
        found: list[tuple[Bracket, float]] = []
        known = [sample for sample in samples if sample.point.direction or self._has_ripples(sample)]
        for floor, left, right in sorted(((_floor(a, b), a, b) for a, b in pairwise(known)), key=lambda cell: cell[0]):
            low, high = left.point.kappa, right.point.kappa
            if floor > self.lowest:
                break
            if not (self._has_ripples(left) and self._has_ripples(right)):
                if left.point.direction < 0 < right.point.direction:
                    guess = low + (high - low) * left.point.slope / (left.point.slope - right.point.slope)
                    found.append((Bracket(low, high, guess), floor))
            elif floor + 2 * max(left.point.change_error, right.point.change_error) < self._rival:
                found += self._among_ripples(left, right)
        return found

    def _has_ripples(self, sample: _Sample) -> bool:
        """Whether they can be followed, and their slope shows above the noise."""
        point, ripples = sample
        return self._far.follows(ripples, point.kappa) and np.abs(ripples.amplitudes[1]).sum() > point.slope_error

    def _among_ripples(self, left: _Sample, right: _Sample) -> list[tuple[Bracket, float]]:
        low, high, rates = left.point.kappa, right.point.kappa, left.ripples.rates
        step = 2 * math.pi / (tol.RIPPLE_POINTS * float(np.abs(rates).max()))
        if (high - low) / step * len(rates) > tol.MOST_RIPPLE_TERMS or high - low > min(abs(low), abs(high)) / 2:
            inner = map(self._sample, np.linspace(low, high, tol.ZOOM + 1)[1:-1].tolist())
            return self.wells([left, *inner, right])
        model, error = self._interpolated(low, high)
        kappas = np.linspace(low, high, math.ceil((high - low) / step) + 1)
        slopes = model(kappas)[1]
        falls, rises = brackets.turns(kappas, slopes, symmetric=False)
        lows, highs, downs, ups = kappas[falls], kappas[rises], slopes[falls], slopes[rises]
        for _ in range(tol.SECANT_STEPS):
            floors = lows + (highs - lows) * downs / (downs - ups)
            changes, slopes = model(floors)
            is_down = slopes < 0
            lows, downs = np.where(is_down, floors, lows), np.where(is_down, slopes, downs)
            highs, ups = np.where(is_down, highs, floors), np.where(is_down, ups, slopes)
        self.lowest = min(self.lowest, float(changes.min(initial=math.inf)) + error)
        return [
            (Bracket(float(kappas[falls[k]]), float(kappas[rises[k]]), float(floors[k])), float(changes[k]) - error)
            for k in np.argsort(changes)[: tol.MOST_WELLS]
        ]

    def _interpolated(self, low: float, high: float) -> tuple[Callable[[Array], Array], float]:
        """The change of L and its slope on an interval, with polynomials for all but the phases; and its error."""
        nodes = chebyshev.chebpts1(tol.MODEL_POINTS)
        samples = [self._sample(kappa) for kappa in (low + (high - low) * (1 + nodes) / 2).tolist()]
        rates = np.append(0.0, samples[0].ripples.rates)
        table = [np.c_[[float(point.change), point.slope], ripples.amplitudes[:2]] for point, ripples in samples]
        series = chebyshev.chebfit(nodes, np.reshape(table, (len(nodes), -1)), len(nodes) - 1)

        def model(kappas: Array) -> Array:
            basis = chebyshev.chebvander((2 * kappas - low - high) / (high - low), len(nodes) - 1)
            slow = (basis @ series).reshape(len(kappas), 2, len(rates))
            return np.asarray(np.einsum("kdr,kr->dk", slow, np.exp(1j * np.outer(kappas, rates))).real)

        noise = max(point.change_error + ripples.errors[0] for point, ripples in samples)
        return model, tol.STENCIL_GAIN * noise + float(np.abs(series[-1, : len(rates)]).sum())


def _floor(left: _Sample, right: _Sample) -> float:
    """How low L can be between two samples. A well lies above the tangents at its ends."""
    one, other = left.point, right.point
    lowest = min(float(point.change) - point.change_error for point in (one, other))
    if one.slope < 0 < other.slope:
        lowest -= min(-one.slope, other.slope) * (other.kappa - one.kappa)
    return lowest - max(left.ripples.bound, right.ripples.bound)
