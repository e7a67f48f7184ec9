"""The scans that cover every well. For a student that oscillates, each tells whether another must follow."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

import numpy as np

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import Array
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.periodic_parts import is_sum_of_periodic, products
from theorycalc.gaussian.quadrature.landmarks import far_frequencies
from theorycalc.gaussian.slow_parts import remote_edge, shaping_distance
from theorycalc.gaussian.wave_limits import local_mean
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.averaged import AveragedLoss
from theorycalc.onestep.tau.joint_scan import StudentScan
from theorycalc.onestep.tau.late_dips import beyond_reach, late_dip
from theorycalc.onestep.tau.loss import Loss
from theorycalc.onestep.tau.norms import least_square, sampled_norms
from theorycalc.onestep.tau.points import PointScan
from theorycalc.onestep.tau.scan import Scan, WaveScan, student_length
from theorycalc.onestep.tau.spans import first_kappa, growing_reach, hopeless_kappa, hopeless_norm, plain_span
from theorycalc.onestep.tau.tails import Tails, classify

Scans = Sequence[Scan | PointScan | WaveScan | StudentScan]


class Successor(Protocol):
    """What can search on from |κ| = ``place``, where the scans of an oscillating student have become costly."""

    @property
    def place(self) -> float: ...
    def takes(self, kappa: float) -> bool: ...


def covering_scans(loss: Loss, tails: Tails, successor: Successor | None = None) -> Scans:
    """Scans, in the order of |κ|, outside which L has no well that could be the deepest, or a successor searches."""
    if tails.kind == "oscillates":
        low = first_kappa(loss, tol.FIRST_FREQUENCY / max(loss.h.frequencies or [1.0]))
        amplitude = math.sqrt(2 * tails.variances.max()) + float(np.abs(np.diff(tails.means))[0])
        averaged = None if _is_periodic(loss) else averaged_loss(loss, float(tails.variances.mean()))
        return until_quiet(loss, tails, low, amplitude, averaged, successor)
    if tails.kind == "grows" and loss.h.frequencies:
        return _until_outgrown(loss, tails, successor)
    return single_scan(loss, *plain_span(loss, tails))


def single_scan(loss: Loss, low: float, high: float, reach: float) -> Scans:
    """For a student that does not oscillate."""
    if tol.LAST_EDGE < (edge := remote_edge(loss.h.formula)) < high * reach:
        raise AccuracyError(
            f"{loss.student} has a kink or a narrow feature near |x| = {edge:.1g}, which float64 cannot smooth. The "
            f"limit is {tol.LAST_EDGE:g}."
        )
    length = student_length(loss, high, reach)
    return [
        PointScan(loss, low, high, reach) if length < tol.SHARPEST_SCANNED else Scan(loss, low, high, reach, length)
    ]


def _until_outgrown(loss: Loss, tails: Tails, successor: Successor | None) -> list[WaveScan]:
    """For a student that grows and oscillates: scan outwards until no larger κ can beat the lowest loss so far.

    That is so once ‖v(κx)‖ alone is too large. It is often so much earlier: waves that are faster than every detail of
    the teacher cannot fit it, and then L is at least the loss of the student's local mean, which is cheap to scan.
    """
    assert loss.h.frequencies
    passed, hopeless = tol.FIRST_FREQUENCY / min(loss.h.frequencies), hopeless_kappa(loss, tails.sizes)
    high = min(passed, hopeless / tol.HOPELESS_NORM**2, tol.FIRST_GROWING_KAPPA)
    scans, low, lowest = _below_waves(loss, first_kappa(loss, high), high, None)
    room = tol.MOST_GROWING_POINTS
    averaged, shaped = cache(lambda: averaged_loss(loss, 0.0)), cache(lambda: _past_shaping(loss))
    while True:
        scans.append(scan := WaveScan(loss, low, high, reach := growing_reach(loss, high), room))
        changes, noise = scan.changes
        lowest, room = min(lowest, float((changes + noise).min())), room - scan.points
        enough = outgrown_norm(loss, lowest)
        outgrown = hopeless * enough / (tol.NORM_MARGIN * hopeless_norm(loss))
        if (
            high >= outgrown
            and scan.last_norm > enough
            and (loss.h.source is None or sampled_norms(loss.h, high, high * reach).least_from(high) > enough)
        ):
            return scans
        rival = math.inf
        passed = max(passed, shaped()) if high >= passed * (1 - tol.FREQUENCY_ROUNDING) else passed
        if high >= passed * (1 - tol.FREQUENCY_ROUNDING) and (mean := averaged()) is not None:
            gain = _most_gain(loss, mean, scan) - tol.SHALLOWEST_WELL * abs(lowest)
            if (rival := mean.last_below(lowest + gain)) <= high:
                return scans
            place, least = mean.best
            beyond_room = high < 4 * scan.kappas[0] and scan.points * place / high > tol.HOPELESS_GRIDS * room
            if beyond_room and high < place < hopeless and least + abs(gain) < lowest:
                _refuse_far_well(loss, place, successor)
        if successor and successor.takes(high):
            return scans
        end = _next_end(loss, high, min(outgrown, passed), successor)
        last = min(rival, outgrown * (1 + tol.FREQUENCY_ROUNDING)) if outgrown > high else rival
        low, high = high, min(end, max(last, tol.LEAST_STRIDE * high))


def _below_waves(loss: Loss, low: float, high: float, reach: float | None) -> tuple[list[WaveScan], float, float]:
    """The many decades of κ in which x spans under a wave need no fine step, so they get a scan of their own.

    Gives that scan, if the first up to ``high`` would be long, with the κ at which it ends and its lowest change.
    """
    end = tol.BELOW_WAVES / max(loss.h.frequencies or [1.0])
    if not low / tol.LEAST_RANGE < end < high / tol.LEAST_FINE_RANGE:
        return [], low, math.inf
    scan = WaveScan(loss, low, end, reach or growing_reach(loss, end), tol.MAX_GRID)
    return [scan], end, float(np.add(*scan.changes).min())


def outgrown_norm(loss: Loss, lowest: float) -> float:
    """The ‖v(κx)‖ beyond which the change of L exceeds ``lowest``, with a margin, since L ≥ (‖v‖ − ‖target‖)²."""
    return tol.NORM_MARGIN * (loss.target_norm + math.sqrt(max(loss.target_norm**2 + lowest, 0.0)))


def _next_end(loss: Loss, high: float, needed: float, successor: Successor | None) -> float:
    """A scan doubles κ. A cheap one goes farther if that is ``needed`` anyway, and less may do for the successor."""
    costly = tol.COSTLY_FREQUENCY / max(loss.h.frequencies or [1.0])
    if successor is None or high < tol.SEAM * costly:
        return max(2 * high, min(needed, tol.LONGEST_STRIDE * high, costly))
    return min(2 * high, max(successor.place * (1 + tol.FREQUENCY_ROUNDING), tol.LEAST_STRIDE * high))


def _can_reach(loss: Loss, successor: Successor | None, frequency: float) -> bool:
    return successor is not None and successor.place * min(loss.h.frequencies or [0.0]) <= frequency


def _refuse_far_well(loss: Loss, place: float, successor: Successor | None) -> None:
    """A well is beyond the scans. Only a successor that they can reach will find it."""
    if _can_reach(loss, successor, tol.HIGHEST_FREQUENCY):
        return
    raise AccuracyError(
        f"the loss of {loss.student} and {loss.teacher} is least near |κ| = {place:.2g}, where following the student's "
        "oscillations would take more grid points than the limit allows."
    )


def mean_formula(loss: Loss) -> Expr | None:
    """The student's local mean; None for a callable, and where none is found."""
    formula = loss.h.formula if loss.h.formula is not None and far_frequencies(loss.h.formula) else loss.student.expr
    return None if formula is None else local_mean(formula)


def averaged_loss(
    loss: Loss, variance: float, cover: Callable[[Any, Tails], Scans] = covering_scans
) -> AveragedLoss | None:
    """The loss of the student's local mean, with the waves' ``variance``; None if there is none that can be scanned."""
    if (mean := mean_formula(loss)) is None or mean == loss.student.expr:
        return None
    try:
        other = loss.with_student(mean, variance)
        if other.h.frequencies:  # noisy values can pass for a wave, and averaging again would never end
            return None
        if other.h.is_constant:
            kappas = np.exp(np.arange(math.log(tol.LEAST_KAPPA), math.log(tol.MAX_KAPPA), tol.WIDEST_STEP))
            changes = np.full(len(kappas), other.limit(1, classify(other.h)).change)
        else:
            (scan,) = cover(other, classify(other.h))
            kappas, changes = scan.kappas, scan.changes[0] + scan.changes[1]  # a well within the noise is none
    except (AccuracyError, InputError):
        return None
    # The two losses count different constants to the student, and so measure from different targets.
    before, after = loss.moments.mean - loss.offset, other.moments.mean - other.offset
    changes = np.clip(np.nan_to_num(changes, nan=tol.HUGE_LOSS), -tol.HUGE_LOSS, tol.HUGE_LOSS)
    return AveragedLoss(kappas, changes * np.ones((2, 1)) + (after - before) * (after + before))


def _most_gain(loss: Loss, averaged: AveragedLoss, scan: WaveScan) -> float:
    """How far below the averaged loss L may fall beyond the scan, judged by its last octave and the unseen details."""
    assert loss.h.frequencies
    high, (changes, noise) = float(scan.kappas[-1]), scan.changes
    recent = scan.kappas > high / 2
    gaps = averaged.at(scan.kappas[recent]) - changes[:, recent]
    covered = (high - scan.kappas[recent][0]) * 2 * min(loss.h.frequencies)
    dip = float(((gaps if covered * _beat(loss) >= tol.SWING_PHASE else np.abs(gaps)) - noise[recent]).max())
    dip = max(dip, _steep_rest(scan.kappas[recent], np.abs(gaps) - noise[recent]) or dip)
    lengths, detail = _details(loss)
    unseen = 2 * hopeless_norm(loss) * detail[lengths * high * min(loss.h.frequencies) < tol.DETAIL_PHASE].sum()
    return (2 * dip if dip >= 0 else -min(-dip, _lasting_variance(loss, high)) / 2) + float(unseen)


def _lasting_variance(loss: Loss, kappa: float) -> float:
    """How much of an excess of L over the averaged loss the waves keep up from here on. A bump's fades like 1/κ."""
    if _has_steady_waves(loss):
        return math.inf
    student, mean = loss.student.expr, mean_formula(loss)
    return 0.0 if student is None or mean is None else least_square(replace(loss.student, expr=student - mean), kappa)


def _is_periodic(loss: Loss) -> bool:
    return loss.h.f.expr is not None and is_sum_of_periodic(loss.h.f.expr)


def _has_steady_waves(loss: Loss) -> bool:
    """Whether the student is a sum of periodic functions and of one that does not oscillate."""
    terms = None if loss.h.formula is None else products(loss.h.formula)
    return terms is not None and not any(term.slow.symbols for term in terms if term.frequencies)


def _past_shaping(loss: Loss) -> float:
    """The κ at which all that shapes the student's waves lies within the bulk of x, and from then on only fades.

    Where a kink meets a wave, for one, h has a bump that its local mean lacks.
    """
    distance = 0.0 if loss.h.f.expr is None else shaping_distance(loss.h.f.expr)
    return tol.PAST_SHAPING * distance


def _beat(loss: Loss) -> float:
    """The least gap g between kinks, or from one to 0. It makes L swing with a period of 2π/(g·frequency) in κ."""
    kinks = loss.rule.mesh.kinks
    gaps = np.diff(np.union1d(kinks[np.abs(kinks) < loss.rule.reach], [0.0]))
    return float(gaps[gaps > tol.STRAY_KINK].min(initial=math.inf))


def until_quiet(
    loss: Loss,
    tails: Tails,
    low: float,
    amplitude: float,
    averaged: AveragedLoss | None,
    successor: Successor | None = None,
) -> list[WaveScan]:
    """For an oscillating student: scan outwards until the teacher has no finer detail that could make a deeper well.

    ``amplitude`` bounds the swings of the student far out.
    """
    assert loss.h.frequencies
    lengths, detail = _details(loss)
    room = tol.MOST_GROWING_POINTS if tails.kind == "grows" else tol.MAX_GRID
    limits = [loss.limit(end, tails) for end in (-1, 1)]
    limit, levels = min(limits, key=lambda point: point.change), np.array([[float(end.change)] for end in limits])
    beat = _beat(loss)
    # The scans must also pass whatever the student has beside its waves, which is about as slow as this.
    is_periodic = _is_periodic(loss)
    slowest = min(*loss.h.frequencies, math.inf if is_periodic else tol.SLOW_FEATURE)
    high = tol.FIRST_FREQUENCY / max(loss.h.frequencies)
    needed, is_steady = max(tol.FIRST_FREQUENCY / slowest, _past_shaping(loss)), _has_steady_waves(loss)
    scans, low, lowest = _below_waves(loss, low, high, loss.rule.reach)
    is_late = False
    while True:
        try:
            scans.append(WaveScan(loss, low, high, loss.rule.reach, room - sum(scan.points for scan in scans)))
        except AccuracyError:
            if is_late:
                raise beyond_reach(loss, low) from None
            raise
        changes, noise = scans[-1].changes
        lowest = min(lowest, float((changes + noise).min()))
        allowed = max(
            (limit.change - limit.change_error - lowest) / 2, tol.SHALLOWEST_WELL * amplitude * loss.target_norm
        )
        recent = scans[-1].kappas > high / 2
        gaps = levels - changes
        swung = high * min(loss.h.frequencies) * beat >= tol.SWING_PHASE
        # Each side swings about its own limit, and the dip is measured from the lower of the two.
        dips = (gaps if swung else np.abs(gaps)) - (levels - levels.min())
        dip = float((dips - limit.change_error - noise)[:, recent].max())
        dip = max(dip, _steep_rest(scans[-1].kappas[recent], (np.abs(gaps) - limit.change_error - noise)[:, recent]))
        covered = high * min(loss.h.frequencies)
        unseen, unreachable = (
            2 * amplitude * detail[lengths * top < tol.DETAIL_PHASE].sum() for top in (covered, tol.HIGHEST_FREQUENCY)
        )
        # Far out, L is the loss of the local mean plus the waves' variance, and that may have a well still to come.
        level = min(lowest, float(limit.change)) - limit.change_error - noise[..., recent].max()
        past_wells = averaged is None or is_periodic
        if averaged and not past_wells:
            misfit = averaged.at(scans[-1].kappas[recent]) - (changes + noise)[:, recent]
            # What the waves add to that fades like 1/κ. It counts against a well only once a whole swing is seen.
            least_fading = -math.inf if swung and tails.kind != "grows" else 0.0
            fading = (misfit * scans[-1].kappas[recent]).max(axis=1, keepdims=True, initial=least_fading)
            past_wells = averaged.last_below(level, fading=fading) <= high
            if swung and averaged.last_below(level, fading=fading + np.abs(fading)) <= high:
                dip = 0.0  # it is the local mean's own, which nears its limit slowly
        if tails.kind != "grows" and not is_steady:
            excess = (noise + limit.change_error - gaps)[:, recent]
            coming = _coming_dips(scans[-1].kappas[recent], excess) - (levels - levels.min())[:, 0]
            dip = max(dip, float(coming.max()))
        passed = high >= needed * (1 - tol.FREQUENCY_ROUNDING)
        # Where the limit is a rival, how L nears it decides, and a far loss shows that better than any extrapolation.
        last = scans[-1].kappas > tol.LAST_STRETCH * high
        has_arrived = is_steady and (np.abs(gaps) - limit.change_error - noise)[:, last].max() <= allowed
        is_close = not has_arrived and allowed < tol.CLOSE_TO_LIMIT * amplitude * loss.target_norm
        is_quiet = max(dip, unseen) <= allowed and passed and past_wells
        may_linger = is_quiet and averaged is None and tails.kind != "grows" and not is_steady
        is_late = may_linger and late_dip(loss, tails, scans[-1], limits) > 2 * allowed  # the best well's depth
        if is_quiet and not is_late and not (is_close and _can_reach(loss, successor, tol.EASY_FREQUENCY)):
            return scans
        if successor and successor.takes(high):
            return scans
        place, least = averaged.best if averaged else (0.0, math.inf)
        if least < level - abs(dip) and passed and place * min(loss.h.frequencies) > tol.HIGHEST_FREQUENCY:
            _refuse_far_well(loss, place, successor)
        if covered > tol.HIGHEST_FREQUENCY and unseen <= allowed:
            raise AccuracyError(
                f"the loss of {loss.student} and {loss.teacher} has not settled by |κ| = {high:.3g}, which is as far "
                "as the student's oscillations can be followed."
            )
        if covered > (tol.HOPELESS_FREQUENCY if unreachable > allowed else tol.HIGHEST_FREQUENCY):
            raise AccuracyError(
                f"{loss.teacher} has detail beyond the frequency {tol.HIGHEST_FREQUENCY // 2:,}, the limit, which "
                f"the oscillating {loss.student} could match. Only polynomials times sines, on both sides, have no "
                "limit."
            )
        low, high = high, _next_end(loss, high, needed, successor)


def _steep_rest(kappas: Array, gaps: Array) -> float:
    """What is left at the end of an octave of a gap that falls faster than a kink's would; otherwise 0.

    That is the transform of a smooth teacher, which can change its sign at any κ, however long it has kept it.
    """
    rest = gaps[:, kappas > tol.LAST_STRETCH * kappas[-1]].max(axis=1)
    return float(np.where(rest < tol.STEEPER_THAN_KINKS * gaps.max(axis=1), rest, 0.0).max())


def _coming_dips(kappas: Array, excess: Array) -> Array:
    """How far L may be heading below each limit, from its ``excess`` over the last octave.

    A bump of h makes that c/κ + d/κ² + …, where the second term can hide a negative first for decades. So κ times the
    excess is extrapolated to κ = ∞, by a line and by a parabola in 1/κ, whose gap is the doubt.
    """
    ends = np.arange(1, 4) * len(kappas) // 3
    first, middle, last = (part.min(axis=1) for part in np.split(excess * kappas, ends[:2], axis=1))
    u, v, w = 1 / kappas[ends - 1]
    with np.errstate(all="ignore"):
        d = (middle - last) / (v - w)
        bend = ((first - middle) / (u - v) - d) / (u - w) * v * w
        c = last - d * w + bend - 2 * np.abs(bend)
        is_falling = (c < 0) & (last > 0) & (d > 0) & (last < tol.STEEP_FALL * first)
        return np.asarray(np.where(is_falling, c / 4 * (c / d), 0.0))


def _details(loss: Loss) -> tuple[Array, Array]:
    """The teacher's ``details``, of which a student of the other parity can fit nothing."""
    lengths, sizes = loss.shared.details
    return lengths, 0 * sizes if loss.student_parity * loss.teacher_parity < 0 else sizes
