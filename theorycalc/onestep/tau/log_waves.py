"""The landscape for a student that is periodic in log |t| far out, as sin(asinh x) is.

L then has no limit, but repeats itself in log κ, up to terms in 1/κ. So the floors of corresponding wells fall or rise
steadily. Either an early well is the deepest, or the infimum is the floor that the late ones approach.
"""

import math
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import ending, magnitude
from theorycalc.formula.constants import constant_value
from theorycalc.formula.singularities import is_wave
from theorycalc.gaussian.periodic_parts import common_period
from theorycalc.gaussian.quadrature.landmarks import repeating_parts
from theorycalc.gaussian.slow_parts import remote_feature
from theorycalc.gaussian.smoothing import Smoothing
from theorycalc.onestep.tau import brackets, spans, tolerances as tol
from theorycalc.onestep.tau.brackets import Bracket, Landscape
from theorycalc.onestep.tau.coverage import single_scan
from theorycalc.onestep.tau.loss import Evaluator, Loss
from theorycalc.onestep.tau.refine import floor_of
from theorycalc.onestep.tau.tails import PROBES, Tail, Tails, settling_distance

_LOGARITHM = 0, 1  # as the size of a ``Magnitude``


class LogWave(NamedTuple):
    """The period of v in log |t|. Its ``tails`` say only from where on it has nearly that."""

    period: float
    tails: Tails


def log_wave(h: Smoothing) -> LogWave | None:
    """The phases propose a period, and the values far out must bear it out."""
    if h.formula is None or h.source is None or h.frequencies:
        return None
    rates = set()
    for wave in filter(is_wave, repeating_parts(h.formula)):
        for side in (1, -1):
            if (size := magnitude(wave.args[0], side)) is not None and size.size == _LOGARITHM:
                rates.add(ending(wave.args[0] / tree.call("log", side * tree.X), side).limit)
    known = frozenset(rate for rate in rates if rate is not None and rate != tree.ZERO)
    if not known or (common := common_period(known)) is None:
        return None
    period = 2 * math.pi / constant_value(common.frequency)
    (shortest, longest), last_kink = tol.LOG_PERIODS, float(np.abs(h.source.kinks).max(initial=0))
    if not shortest <= period <= longest or last_kink > tol.LAST_LOG_KINK:
        return None
    turns = np.ceil(np.log(tol.LOG_REFERENCE / np.abs(PROBES)) / period)
    values, final = h.outline(PROBES), h.outline(PROBES * np.exp(turns * period))
    gaps, misfit = np.abs(values - final).max(axis=(1, 2)), tol.LOG_MISFIT * float(np.ptp(final))
    if not (gaps[-tol.LEAST_DISTANCES :] <= misfit).all():
        return None
    settled = max(settling_distance(gaps.tolist(), misfit, misfit), last_kink, remote_feature(h.formula))
    return LogWave(period, Tails(Tail("unknown"), Tail("unknown"), settled=settled))


def landscape(loss: Loss, wave: LogWave, evaluate: Evaluator) -> Landscape:
    """The early wells, and as limits the floors of those that lie where the terms in 1/κ are below rounding."""
    turn, early = tol.SEAM * math.exp(wave.period), spans.asymptotic_kappa(loss, wave.tails)
    late = early / (tol.BEYOND_SCALES * EPS)
    if late * turn > min(tol.MAX_KAPPA, loss.shared.largest_kappa):
        raise AccuracyError(f"the loss of {loss.student} and {loss.teacher} repeats itself only beyond the reach of κ.")
    scans = single_scan(loss, spans.first_kappa(loss, early), late * turn, loss.rule.reach)
    (kappas, slopes, _), (changes, noise) = brackets.joined_slopes(scans), brackets.joined_changes(scans)
    falls, rises = brackets.turns(kappas, slopes, loss.symmetric)
    inner, outer = np.sort(np.abs(kappas[[falls, rises]]), axis=0)
    wells, repeated = (
        brackets.bracketed(kappas, slopes, *brackets.deepest(kappas, slopes, changes, noise, falls[kept], rises[kept]))
        for kept in (inner <= early * turn, outer >= late)
    )
    if not wells and not repeated:
        raise brackets.unlocated(loss, evaluate(0.0).value)
    floors = (floor_of(evaluate, well, loss.symmetric) for well in repeated)
    limits = [
        point._replace(kappa=math.copysign(math.inf, point.kappa), step_error=0.0, reached_at=point.kappa)
        for point in floors
    ]
    limits.sort(key=lambda point: point.change)

    def is_distinct(well: Bracket) -> bool:
        """A far well that only ties with the limit is one of those that approach it."""
        is_far = min(abs(well.low), abs(well.high)) > tol.BEYOND_SCALES
        return not (is_far and limits) or floor_of(evaluate, well, loss.symmetric).below(limits[0])

    return Landscape(list(filter(is_distinct, wells)), limits)
