"""Step 2 of the search: every place where the global minimum could be, as brackets and as the limits κ → ±∞."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.closed_grid import ClosedLoss
from theorycalc.onestep.tau.coverage import Scans
from theorycalc.onestep.tau.joint_scan import StudentScan
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint
from theorycalc.onestep.tau.scan import signed_slopes
from theorycalc.onestep.tau.tails import Tails


class Bracket(NamedTuple):
    """L falls at ``low`` and rises at ``high``; ``guess`` is near the floor of the well between them."""

    low: float
    high: float
    guess: float


class Landscape(NamedTuple):
    """The wells that could be the deepest, and the limits towards which L could be falling.

    The floors of wells beyond the scans that were found in log |κ| are ``remote``. They are final as they stand.
    It is None if no such search was made.
    """

    wells: list[Bracket]
    limits: list[LossPoint]
    remote: Sequence[LossPoint] | None = None


def scanned(loss: Loss, tails: Tails, scans: Scans, remote: list[LossPoint] | None = None) -> Landscape:
    """The landscape from scans that go as far as the student's tails require, or to where ``remote`` wells begin."""
    kappas, slopes, _ = joined = joined_slopes(scans)
    wells = scanned_wells(loss, tails, scans, joined)
    signs = slopes[slopes != 0]
    ends = [end for end, k in ((1, -1), (-1, 0)) if len(signs) and (tails.kind == "oscillates" or signs[k] * end < 0)]
    if remote is not None:
        ends = [] if tails.kind == "grows" else [1, -1]
    elif tails.kind == "grows" and loss.h.frequencies:
        ends = []  # the scans may stop on the way into a well that is known to be too shallow
    elif tails.kind == "grows" and ends and wells and kappas[-1] < tol.MAX_KAPPA / 2:
        # The scan has stopped where the student is too large for good, so a fall from a bump leads to no rival.
        changes = joined_changes(scans)[0]
        ends = [end for end in ends if not changes[-1 if end > 0 else 0] > changes[len(changes) // 2]]
    if not wells and not ends and not remote:
        raise unlocated(loss, loss.evaluator()(0.0).value)
    if tails.kind == "grows" and ends:
        raise still_falling(loss, float(kappas[-1]))
    limits = [loss.limit(end, tails) for end in (ends[:1] if loss.symmetric or tails.are_alike else ends)]
    if not wells:
        _check_limits(loss, scans, [*limits, *(remote or ())])
    return Landscape(wells, limits, remote)


def _check_limits(loss: Loss, scans: Scans, limits: list[LossPoint]) -> None:
    """Scans that show no well must show no value below the limits either."""
    lowest = float(np.add(*joined_changes(scans)).min()) + tol.CLOSED_NOISE * loss.unit**2
    if all(lowest < limit.change - limit.change_error for limit in limits):
        raise AccuracyError(
            f"the loss of {loss.student} and {loss.teacher} falls below its limit, in a well that is not found."
        )


def scanned_wells(
    loss: Loss, tails: Tails, scans: Scans, joined: tuple[Array, Array, Array], ceiling: float = math.inf
) -> list[Bracket]:
    """Those of the scans, whose slopes are ``joined``, that could be the deepest, and reach below the ``ceiling``."""
    kappas, slopes, noise = joined
    falls, rises = turns(kappas, slopes, loss.symmetric)
    unseen = np.zeros(1) if slopes.all() else np.where((slopes == 0) & (np.abs(kappas) > tol.NEAR_ZERO), noise, 0.0)
    variation = math.hypot(loss.moments.mu1, loss.moments.mu2, min(loss.h.floor, tol.HUGE)) ** 2
    variation += float(tails.variances.max()) if tails.kind == "oscillates" else 0.0
    if len(falls) > 1 or ceiling < math.inf or unseen.max() > tol.MOST_UNSEEN * variation:
        changes, noise = joined_changes(scans)
        falls, rises = deepest(kappas, slopes, changes, noise, falls, rises, ceiling)
        may_be_lowest = changes - noise - unseen <= min((changes + noise).min(), ceiling)
        if (unseen * may_be_lowest).max() > tol.MOST_UNSEEN * variation:
            raise AccuracyError(
                f"rounding hides the shape of the loss of {loss.student} and {loss.teacher}: they vary too little "
                "beside their size, or beside the gap between their means."
            )
    return bracketed(kappas, slopes, falls, rises)


def unlocated(loss: Loss, tau: float) -> AccuracyError:
    return AccuracyError(
        f"τ* is {tau:.10g}, but κ* cannot be located: the loss of {loss.student} and "
        f"{loss.teacher} varies by less than float64 can show."
    )


def still_falling(loss: Loss, kappa: float) -> AccuracyError:
    return AccuracyError(
        f"for {loss.student} and {loss.teacher}, L is still falling at |κ| = {kappa:.3g}, the limit of the search. "
        "A student that grows so slowly needs a smaller κ if it is multiplied by a large constant."
    )


def closed_form(loss: Loss, closed: ClosedLoss) -> Landscape:
    """The landscape from a closed form of L, on its own grid."""
    kappas, (changes, noise, slopes) = closed.kappas, closed.on_grid()
    slopes = np.where(np.abs(slopes) > tol.UNDERFLOWING_SLOPE, slopes, 0.0)
    falls, rises = turns(kappas, slopes, loss.symmetric)
    falls, rises = deepest(kappas, slopes, changes, noise, falls, rises)
    if not len(falls) and closed.tails.kind == "grows":  # a well as flat as κ⁶ is lost in the rounding of L's terms
        return Landscape(wells_around_zero(closed.evaluate, 1.0, loss.symmetric), [])
    ends = [] if closed.tails.kind == "grows" else [math.inf] if loss.symmetric else [math.inf, -math.inf]
    return Landscape(bracketed(kappas, slopes, falls, rises), list(map(closed.evaluate, ends)))


def joined_slopes(scans: Scans) -> tuple[Array, Array, Array]:
    """All the scans' κ in order, L′/2 there or 0 where that is lost in the noise, and the noise of κ·L′/2."""
    if isinstance(scans[0], StudentScan):
        return scans[0].joined_slopes
    return signed_slopes(
        *(_joined(rows) for rows in zip(*((scan.kappas, *scan.slopes) for scan in scans), strict=True))
    )


def joined_changes(scans: Scans) -> tuple[Array, Array]:
    """L − E target² at those κ, and its noise."""
    changes, noise = (_joined([scan.changes[k] for scan in scans]) for k in (0, 1))
    return changes, noise


def _joined(parts: Sequence[Array]) -> Array:
    """Rows for −κ and +κ, or one for both, from successive scans, as one row in the order of κ."""
    if len(parts) == 1:
        left, right = (parts[0], parts[0]) if parts[0].ndim == 1 else parts[0]
        return np.concatenate([left[::-1], right])
    parts = [part[..., 1 if k else 0 :] for k, part in enumerate(parts)]
    left, right = ([part if part.ndim == 1 else part[side] for part in parts] for side in (0, -1))
    return np.concatenate([*(row[::-1] for row in reversed(left)), *right])


def turns(kappas: Array, slopes: Array, symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
    """The places where L last falls and next rises, passing over slopes that are lost in noise."""
    (known,) = slopes.nonzero()
    signs = slopes[known]
    turns = (signs[:-1] < 0) & (signs[1:] > 0)
    if symmetric:
        turns &= kappas[known[1:]] > 0
    return known[:-1][turns], known[1:][turns]


def deepest(
    kappas: Array,
    slopes: Array,
    changes: Array,
    noise: Array,
    falls: np.ndarray,
    rises: np.ndarray,
    ceiling: float = math.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """The wells whose floor, judged by the slopes at their ends, could be below the grid's values and the ceiling."""
    drop = (np.abs(slopes[falls]) + np.abs(slopes[rises])) * (kappas[rises] - kappas[falls])
    floors = np.minimum((changes - noise)[falls], (changes - noise)[rises]) - drop
    order = np.argsort(floors)
    order = order[floors[order] <= min(np.nanmin(changes + noise), ceiling)][: tol.MOST_WELLS]
    return falls[order], rises[order]


def bracketed(kappas: Array, slopes: Array, falls: np.ndarray, rises: np.ndarray) -> list[Bracket]:
    wells = []
    for fall, rise in zip(falls.tolist(), rises.tolist(), strict=True):
        low, high, down, up = map(float, (kappas[fall], kappas[rise], slopes[fall], slopes[rise]))
        guess = 0.0 if low * high < 0 else low + (high - low) * down / (down - up)
        near = slice(max(fall - tol.GUESS_NEIGHBOURS, 0), fall + 2 + tol.GUESS_NEIGHBOURS)
        if guess and rise == fall + 1 and all(values := slopes[near].tolist()):
            width = high - low
            points = [(kappa - low) / width for kappa in kappas[near].tolist()]
            root = _interpolated_root(points, [value / up for value in values], (guess - low) / width)
            guess = low + root * width if 0 < root < 1 else guess
        wells.append(Bracket(low, high, guess))
    return wells


def _interpolated_root(points: list[float], values: list[float], start: float) -> float:
    """The zero near ``start`` of the polynomial through the points. It is so good that one evaluation of L ends it."""
    with suppress(ZeroDivisionError):
        for order in range(1, len(points)):  # Newton's divided differences
            for k in range(len(points) - 1, order - 1, -1):
                values[k] = (values[k] - values[k - 1]) / (points[k] - points[k - order])
        for _ in range(tol.GUESS_STEPS):
            value = slope = 0.0
            for point, difference in zip(reversed(points), reversed(values), strict=True):
                value, slope = value * (start - point) + difference, slope * (start - point) + value
            start -= value / slope
    return start


def from_signs(kappas: Array, signs: Array, symmetric: bool) -> list[Bracket]:
    """The wells that the signs of L′ at increasing κ reveal."""
    return bracketed(kappas, signs, *turns(kappas, signs, symmetric))


def wells_around_zero(evaluate: Evaluator, width: float, symmetric: bool) -> list[Bracket]:
    """The wells within ±width, from the signs of L′ at a few κ of every size."""
    count = max(tol.LEAST_INNER, round(math.log(width / tol.LEAST_KAPPA, tol.INNER_RATIO)))
    right = np.geomspace(tol.LEAST_KAPPA, width, count).tolist()
    signs = [evaluate(kappa).direction for kappa in right]
    mirrored = [-sign for sign in signs] if symmetric else [evaluate(-kappa).direction for kappa in right]
    kappas = np.array([-kappa for kappa in reversed(right)] + right)
    return from_signs(kappas, np.array(mirrored[::-1] + signs, dtype=float), symmetric)
