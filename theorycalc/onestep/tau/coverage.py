"""How far κ must be scanned, given the student's tails, and the scans that cover that range."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, density
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss
from theorycalc.onestep.tau.points import PointScan
from theorycalc.onestep.tau.scan import Scan, student_length
from theorycalc.onestep.tau.tails import Tails


def covering_scans(loss: Loss, tails: Tails) -> Sequence[Scan | PointScan]:
    """Scans, in the order of |κ|, outside which L has no well that could be the deepest."""
    steepness = max(abs(loss.student_mu1), loss.h.floor) / (loss.target_norm or 1.0)
    low = tol.LEAST_KAPPA / min(max(steepness, 1.0), tol.MOST_STEEPNESS)
    if tails.kind == "oscillates":
        return _until_quiet(loss, tails, low)
    if tails.kind == "grows":
        high = _hopeless_kappa(loss, tails.sizes)
        reach = _growing_reach(loss, high)
    else:
        high, reach = _asymptotic_kappa(loss, tails), loss.rule.reach
    low = min(low, tol.LEAST_RANGE * high)
    if loss.h.frequencies:
        # An oscillating student needs a step that shrinks as κ grows, so the smaller κ get scans of their own.
        inner = [high / tol.SPLIT_RATIO**k for k in range(tol.SPLITS, 0, -1)]
        stops = [low, *(stop for stop in inner if stop > tol.SPLIT_RATIO), high]
        return [Scan(loss, start, stop, reach) for start, stop in pairwise(stops)]
    length = student_length(loss, high, reach)
    return [
        PointScan(loss, low, high, reach) if length < tol.SHARPEST_SCANNED else Scan(loss, low, high, reach, length)
    ]


def _asymptotic_kappa(loss: Loss, tails: Tails) -> float:
    """For a student that settles: a |κ| beyond which L has its asymptotic form."""
    edges = np.abs(loss.rule.edges)
    finest = max(float(edges[edges > 0].min()), tol.FINEST_POLE if 0.0 in loss.rule.mesh.poles else 0.0)
    kappa = min(tol.BEYOND_SCALES * tails.settled / min(finest, 1.0), tails.horizon / (2 * REACH))
    if kappa > tol.MAX_KAPPA:
        raise AccuracyError(
            f"the scales of {loss.student} and {loss.teacher} call for a κ beyond {tol.MAX_KAPPA:g}, the limit."
        )
    return kappa


def _hopeless_kappa(loss: Loss, sizes: Array) -> float:
    """For a student that grows: a |κ| beyond which ‖v(κx)‖ is so large that L exceeds L(0)."""
    needed = tol.HOPELESS_NORM * (2 * loss.target_norm + abs(loss.origin)) + tol.HOPELESS_FLOOR * loss.h.floor
    small = np.flatnonzero(sizes < tol.HOPELESS_SIZE * needed)
    if len(small) and small[-1] + 1 == len(sizes):
        return tol.MAX_KAPPA
    kappa = min(float(tol.DISTANCES[small[-1] + 1 if len(small) else 0]), tol.MAX_KAPPA)
    reach = BULK if loss.h.frequencies else REACH
    x = np.linspace(-reach, reach, tol.NORM_NODES) + tol.NORM_OFFSET
    weights = np.sqrt(density(x) * (x[1] - x[0]))
    for _ in range(tol.MOST_NORM_ROUNDS):
        trials = kappa * tol.NORM_TRIALS
        with np.errstate(all="ignore"):
            values = loss.h.jets(np.outer(trials, x).ravel(), 1)[0].reshape(len(trials), -1)
            # Overflow where the density has all but vanished says nothing about the norm.
            values = np.where(np.isfinite(values) | (np.abs(x) < BULK), values, 0.0)
            large = ~(np.linalg.norm(values * weights, axis=1) < needed)
        if large.all():
            kappa = float(trials[-1])
        elif large[0] or kappa >= tol.MAX_KAPPA:
            return float(trials[max(int(np.argmin(large)) - 1, 0)])
        else:
            kappa *= tol.NORM_STRIDE
    raise AccuracyError(f"{loss.student} is too large beside {loss.teacher} at every κ that float64 can hold.")


def _growing_reach(loss: Loss, kappa: float) -> float:
    """The deviations of x to scan: those that matter at the largest κ, short of where the student overflows."""
    reach = loss.reach(kappa)
    if math.isfinite(reach):
        return reach
    x = np.arange(loss.rule.reach, REACH + 1)
    sizes = np.abs(loss.h.jets(kappa * np.concatenate([x, -x]), 1)[0]).reshape(2, -1).max(axis=0)
    return float(x[sizes < tol.BELOW_HUGE * (loss.target_norm or 1.0)].max(initial=loss.rule.reach))


def _until_quiet(loss: Loss, tails: Tails, low: float) -> list[Scan]:
    """For an oscillating student: scan outwards until the teacher has no finer detail that could make a deeper well."""
    assert loss.h.frequencies
    mesh = loss.rule.mesh
    lengths, detail = _details(loss)
    amplitude = math.sqrt(2 * tails.variances.max()) + float(np.abs(np.diff(tails.means))[0])
    limit = min((loss.limit(end, tails) for end in (1, -1)), key=lambda point: point.change)
    # Kinks a distance g apart make L swing about its limit, with a period of 2π/(g·frequency) in κ.
    beat = float(np.diff(np.union1d(mesh.kinks[np.abs(mesh.kinks) < loss.rule.reach], [0.0])).min(initial=math.inf))
    scans: list[Scan] = []
    lowest, high = math.inf, tol.FIRST_FREQUENCY / max(loss.h.frequencies)
    while True:
        scans.append(Scan(loss, low, high, loss.rule.reach))
        changes, noise = scans[-1].changes
        lowest = min(lowest, float((changes + noise).min()))
        allowed = max(
            (limit.change - limit.change_error - lowest) / 2, tol.SHALLOWEST_WELL * amplitude * loss.target_norm
        )
        recent = scans[-1].kappas > high / 2
        gaps = float(limit.change) - changes
        swung = high * min(loss.h.frequencies) * beat >= tol.SWING_PHASE
        dip = float(((gaps if swung else np.abs(gaps)) - limit.change_error - noise)[:, recent].max())
        covered = high * min(loss.h.frequencies)
        unseen, unreachable = (
            2 * amplitude * detail[lengths * top < tol.DETAIL_PHASE].sum() for top in (covered, tol.HIGHEST_FREQUENCY)
        )
        if max(dip, unseen) <= allowed and covered >= tol.FIRST_FREQUENCY * (1 - tol.FREQUENCY_ROUNDING):
            return scans
        if covered > (tol.HOPELESS_FREQUENCY if unreachable > allowed else tol.HIGHEST_FREQUENCY):
            raise AccuracyError(
                f"{loss.teacher} has detail beyond the frequency {tol.HIGHEST_FREQUENCY // 2:,}, the limit, which "
                f"the oscillating {loss.student} could match. Only polynomials times sines, on both sides, have no "
                "limit."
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
