"""Every place where the global minimum of L could be: brackets around its wells, and the limits κ → ±∞."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.fitted import REACH, density
from theorycalc.onestep.tau.closed_loss import ClosedLoss
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.points import PointScan
from theorycalc.onestep.tau.scan import Scan, student_length
from theorycalc.onestep.tau.tails import Tails

_MOST_WELLS = 40
_HIGHEST_FREQUENCY = 6000
_SHARPEST_SCANNED = 0.015
_MOST_UNSEEN = 1e-5  # of the activations' variation: the noise under which a slope may pass for zero


class Well(NamedTuple):
    """L falls at ``low`` and rises at ``high``; ``guess`` is near the minimum between them."""

    low: float
    high: float
    guess: float


class Landscape(NamedTuple):
    """The wells that could be the deepest, and the signs of the infinities towards which L could be falling."""

    wells: list[Well]
    ends: list[int]


def scanned(loss: Loss, tails: Tails) -> Landscape:
    """The landscape from scans that go as far as the student's tails require."""
    steepness = max(abs(loss.student_mu1), loss.h.floor) / (loss.target_norm or 1.0)
    low = 1e-10 / min(max(steepness, 1.0), 1e40)
    scans: Sequence[Scan | PointScan]
    if tails.kind == "oscillates":
        scans = _until_quiet(loss, tails, low)
    else:
        reach = _growing_reach(loss, tails.reach) if tails.kind == "grows" else loss.rule.reach
        low = min(low, 1e-6 * tails.reach)
        if loss.h.frequencies:
            # An oscillating student needs a step that shrinks as κ grows, so the smaller κ get scans of their own.
            stops = [low, *(tails.reach / 4**k for k in (3, 2, 1) if tails.reach > 4 ** (k + 1)), tails.reach]
            scans = [Scan(loss, start, stop, reach) for start, stop in pairwise(stops)]
        elif (length := student_length(loss, tails.reach, reach)) < _SHARPEST_SCANNED:
            scans = [PointScan(loss, low, tails.reach, reach)]
        else:
            scans = [Scan(loss, low, tails.reach, reach, length)]
    kappas = _joined([np.array([-scan.kappas, scan.kappas]) for scan in scans])
    slopes, noise = (_joined([scan.slopes[k] * np.ones((2, 1)) for scan in scans]) for k in (0, 1))
    slopes = np.where(np.abs(slopes) > noise, slopes / kappas, 0.0)
    falls, rises = _turns(kappas, slopes, loss.symmetric)
    unseen = np.where((slopes == 0) & (np.abs(kappas) > 1e-7), noise, 0.0)  # the search looks closer at κ ≈ 0 itself
    variation = math.hypot(loss.moments.mu1, loss.moments.mu2, loss.h.floor) ** 2
    if len(falls) > 1 or unseen.max() > _MOST_UNSEEN * variation:
        changes, noise = (_joined([scan.changes[k] * np.ones((2, 1)) for scan in scans]) for k in (0, 1))
        falls, rises = _deepest(kappas, slopes, changes, noise, falls, rises)
        if unseen[changes - noise - unseen <= (changes + noise).min()].max() > _MOST_UNSEEN * variation:
            raise AccuracyError(
                f"rounding hides the shape of the loss of {loss.student} and {loss.teacher}: they vary too little "
                "beside their size, or beside the gap between their means."
            )
    signs = np.sign(slopes[slopes != 0])
    ends = [end for end, k in ((1, -1), (-1, 0)) if len(signs) and (tails.kind == "oscillates" or signs[k] * end < 0)]
    return Landscape(_wells(kappas, slopes, falls, rises), ends[:1] if loss.symmetric else ends)


def _growing_reach(loss: Loss, kappa: float) -> float:
    """The deviations of x to scan: those that matter at the largest κ, short of where the student overflows."""
    reach = loss.reach(kappa)
    if math.isfinite(reach):
        return reach
    x = np.arange(loss.rule.reach, REACH + 1)
    sizes = np.abs(loss.h.jets(kappa * np.concatenate([x, -x]), 1)[0]).reshape(2, -1).max(axis=0)
    return float(x[sizes < 1e110 * (loss.target_norm or 1.0)].max(initial=loss.rule.reach))


def closed_form(loss: ClosedLoss, *, symmetric: bool) -> Landscape:
    kappas, (changes, slopes) = loss.kappas, loss.landscape()
    slopes = np.where(np.abs(slopes) > 1e-290, slopes, 0.0)
    falls, rises = _turns(kappas, slopes, symmetric)
    falls, rises = _deepest(kappas, slopes, changes, 1e-9 * np.abs(changes), falls, rises)
    ends = ([1] if symmetric else [1, -1]) if loss.bounded else []
    return Landscape(_wells(kappas, slopes, falls, rises), ends)


def _joined(parts: list[Array]) -> Array:
    """Rows for −κ and +κ from successive scans, as one row in the order of κ."""
    both = np.concatenate([part[:, 1 if k else 0 :] for k, part in enumerate(parts)], axis=1)
    return np.concatenate([both[0, ::-1], both[1]])


def _turns(kappas: Array, slopes: Array, symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
    """The places where L last falls and next rises, passing over slopes that are lost in noise."""
    known = np.flatnonzero(slopes)
    turns = (slopes[known[:-1]] < 0) & (slopes[known[1:]] > 0)
    if symmetric:
        turns &= kappas[known[1:]] > 0
    return known[:-1][turns], known[1:][turns]


def _deepest(
    kappas: Array, slopes: Array, changes: Array, noise: Array, falls: np.ndarray, rises: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The wells whose floor, judged by the slopes at their ends, could be below every value on the grid."""
    drop = (np.abs(slopes[falls]) + np.abs(slopes[rises])) * (kappas[rises] - kappas[falls])
    floors = np.minimum((changes - noise)[falls], (changes - noise)[rises]) - drop
    order = np.argsort(floors)
    order = order[floors[order] <= np.nanmin(changes + noise)][:_MOST_WELLS]
    return falls[order], rises[order]


def _wells(kappas: Array, slopes: Array, falls: np.ndarray, rises: np.ndarray) -> list[Well]:
    low, high = kappas[falls], kappas[rises]
    guesses = np.where(low * high < 0, 0.0, low + (high - low) * slopes[falls] / (slopes[falls] - slopes[rises]))
    for k, fall in enumerate(falls):
        near = slice(max(fall - 4, 0), fall + 6)
        if guesses[k] and rises[k] == fall + 1 and slopes[near].all():
            width = high[k] - low[k]
            root = _interpolated_root((kappas[near] - low[k]) / width, slopes[near], (guesses[k] - low[k]) / width)
            guesses[k] = low[k] + root * width if 0 < root < 1 else guesses[k]
    return [Well(*map(float, well)) for well in zip(low, high, guesses, strict=True)]


def _interpolated_root(points: Array, values: Array, start: float) -> float:
    """The zero near ``start`` of the polynomial through the points. It is so good that one evaluation of L ends it."""
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, ZeroDivisionError):
        coefficients = np.linalg.solve(np.vander(points), values / np.abs(values).max()).tolist()
        for _ in range(3):
            value = slope = 0.0
            for coefficient in coefficients:
                value, slope = value * start + coefficient, slope * start + value
            start = float(start - value / slope)
    return start


def _until_quiet(loss: Loss, tails: Tails, low: float) -> list[Scan]:
    """For an oscillating student: scan outwards until the teacher has no finer detail that could make a deeper well."""
    assert loss.h.frequencies
    mesh = loss.rule.mesh
    lengths, detail = _details(loss)
    amplitude = math.sqrt(2 * tails.spreads.max()) + float(np.abs(np.diff(tails.means))[0])
    limit = min(limits(loss, tails, [1, -1]), key=lambda point: point.change)
    # Kinks a distance g apart make L swing about its limit, with a period of 2π/(g·frequency) in κ.
    beat = float(np.diff(np.union1d(mesh.kinks[np.abs(mesh.kinks) < loss.rule.reach], [0.0])).min(initial=math.inf))
    scans: list[Scan] = []
    lowest, high = math.inf, 12 / max(loss.h.frequencies)
    while True:
        scans.append(Scan(loss, low, high, loss.rule.reach))
        changes, noise = scans[-1].changes
        lowest = min(lowest, float((changes + noise).min()))
        allowed = max((limit.change - limit.change_error - lowest) / 2, 1e-13 * amplitude * loss.target_norm)
        recent = scans[-1].kappas > high / 2
        gaps = limit.change - changes
        swung = high * min(loss.h.frequencies) * beat >= 14
        dip = float(((gaps if swung else np.abs(gaps)) - limit.change_error - noise)[:, recent].max())
        covered = high * min(loss.h.frequencies)
        unseen, unreachable = (
            2 * amplitude * detail[lengths * top < 10].sum() for top in (covered, _HIGHEST_FREQUENCY)
        )
        if max(dip, unseen) <= allowed and covered >= 12 * (1 - 1e-9):
            return scans
        if covered > (100 if unreachable > allowed else _HIGHEST_FREQUENCY):
            raise AccuracyError(
                f"{loss.teacher} has detail beyond the frequency {_HIGHEST_FREQUENCY // 2:,}, the limit, which the "
                f"oscillating {loss.student} could match. Only polynomials times sines, on both sides, have no limit."
            )
        low, high = high, 2 * high


def _details(loss: Loss) -> tuple[Array, Array]:
    """For each of the teacher's panels, the length of its detail, and a bound on that detail's mean absolute size.

    The stretch between two kinks is a detail too, however plain the function is on it.
    """
    mesh = loss.rule.mesh
    left, right = mesh.edges[:-1], mesh.edges[1:]
    kinks = np.concatenate([[-math.inf], mesh.kinks, [math.inf]])
    stretch = np.diff(kinks)[np.searchsorted(kinks, (left + right) / 2) - 1]
    with np.errstate(all="ignore"):
        jumps = np.abs(mesh.samples[1:, 0] - mesh.samples[:-1, -1])
        # Each panel of a stretch is charged with the largest jump at the stretch's ends.
        owner = np.cumsum(np.append(0, np.diff(np.searchsorted(kinks, (left + right) / 2)) > 0))
        steps = np.zeros(owner[-1] + 1)
        for side in (owner[:-1], owner[1:]):
            np.fmax.at(steps, side, jumps)
        nearest = np.maximum(np.maximum(left, -right), 0)
        sizes = np.nan_to_num((np.ptp(mesh.samples, axis=1) + steps[owner]) * (right - left) * density(nearest))
    unrelated = loss.student_parity * loss.teacher_parity < 0
    return np.minimum(mesh.lengths(loss.teacher_norm), 2 * stretch), 0 * sizes if unrelated else sizes


def limits(loss: Loss, tails: Tails, ends: list[int]) -> list[LossPoint]:
    return [loss.limit(end, tails.means, tails.spreads, tails.error) for end in ends]


def from_signs(kappas: Array, signs: Array, symmetric: bool) -> list[Well]:
    """The wells that the signs of L′ at increasing κ reveal."""
    return _wells(kappas, signs, *_turns(kappas, signs, symmetric))
