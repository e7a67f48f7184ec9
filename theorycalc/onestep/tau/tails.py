"""Step 1 of the search: how v, the varying part of the smoothed student, behaves far out on each side."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import Ending, is_plainly_bounded
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.periodic_parts import is_plainly_periodic, is_sum_of_periodic
from theorycalc.gaussian.quadrature.fitted import density, is_bounded
from theorycalc.gaussian.quadrature.panels import panel_rule
from theorycalc.gaussian.slow_parts import drifts
from theorycalc.gaussian.smoothing import Smoothing, smoothing
from theorycalc.gaussian.smoothing.series import SeriesSmoothing
from theorycalc.gaussian.smoothing.tabulated import FASTEST_SMOOTHED
from theorycalc.gaussian.wave_limits import periodic_limit, wave_ending
from theorycalc.onestep.tau import tolerances as tol

PROBES = np.multiply.outer(np.outer(tol.DISTANCES, [-1, 1]), tol.PROBE_FACTORS)  # by distance, side and factor
_LINGERING = ((tol.DISTANCES[:-1] / tol.DISTANCES[1:]) ** tol.CLOSING_POWER).tolist()  # of the gap before
_FIRST_LINGERING = int(tol.DISTANCES.searchsorted(1e4))  # every scan goes far beyond

TailKind = Literal["grows", "oscillates", "settles", "unknown"]


class Tail(NamedTuple):
    """One side of v, with its ``mean`` and ``variance`` far out, which are NaN where they are not known.

    A side may be left ``unknown`` if the other one grows, for L(±∞) is then infinite anyway.
    """

    kind: TailKind
    mean: float = math.nan
    variance: float = math.nan


class Tails(NamedTuple):
    """All that the later steps know of v far out. It holds nothing of the teacher, nor of how it was found.

    Each mean, and the root of each variance, is right to about ``error``. A student that settles is near its limits
    beyond |t| = ``settled``. It has values only up to |t| = ``horizon``. For one that grows, ``sizes`` may give |v| at
    ``tolerances.DISTANCES``, which shortens the search for the range of κ.
    """

    left: Tail
    right: Tail
    error: float = 0.0
    settled: float = 1.0
    horizon: float = math.inf
    sizes: Array = np.empty(0)
    are_alike: bool = False  # whether the formula has one limit on both sides, so that L(−∞) = L(+∞) exactly
    lingers: float = 0.0  # up to this |t| it nears a limit more slowly than 1/t

    @property
    def kind(self) -> TailKind:
        """The kind of the side that decides what L does at large |κ|."""
        kinds = self.left.kind, self.right.kind
        return "grows" if "grows" in kinds else "oscillates" if "oscillates" in kinds else "settles"

    @property
    def means(self) -> Array:
        return np.array([self.left.mean, self.right.mean])

    @property
    def variances(self) -> Array:
        return np.array([self.left.variance, self.right.variance])


def classify(h: Smoothing) -> Tails:
    """The tails: from the formula, or from samples for a callable and where the rules leave them undecided.

    Raises AccuracyError if v neither grows, oscillates steadily nor settles.
    """
    if h.is_constant:
        level = Tail("settles", float(h.jets(np.zeros(1), 1)[0][0, 0]), 0.0)
        return Tails(level, level)
    values = _samples(h)
    endings = _endings(h)
    growing = [
        end.kind == "grows" or (end.kind == "unknown" and _seems_to_grow(h, values[:, side]))
        for side, end in enumerate(endings)
    ]
    if any(growing):
        left, right = (Tail("grows" if grows else "unknown") for grows in growing)
        return Tails(left, right, sizes=_sizes(values).max(axis=1))
    known = [end.limit for end in endings if end.limit is not None]
    limits = [constant_value(limit if h.exact_constant == 0 else limit - h.exact_constant) for limit in known]
    if len(limits) < 2:
        if not h.frequencies:
            return _settling(h, values, None)
        if h.formula is not None and h.form is None and drifts(h.formula):
            raise _has_no_limit(h)
        if isinstance(h, SeriesSmoothing):
            return _of_series(h)
        may_drift = h.form is None and (h.f.expr is None or not is_sum_of_periodic(h.f.expr))
        return (periodic_tails(h) if may_drift else None) or _oscillating(h, h.frequencies)
    if not h.frequencies:
        return _settling(h, values, limits)._replace(are_alike=known[0] == known[1])
    # A wave that dies away, as in sin(x)/x, must still be followed by the scans.
    left, right = (Tail("oscillates", limit, 0.0) for limit in limits)
    return Tails(left, right, EPS * max(map(abs, limits)))


def _endings(h: Smoothing) -> list[Ending]:
    """How the student ends on the left and on the right. Smoothing keeps both its limits and its growth."""
    expr = h.formula
    if expr is None:
        return [Ending("unknown")] * 2
    has_powers = h.form is not None and any(len(polynomial) > 1 for polynomial in h.form.values())
    if h.source is None and h.frequencies and not has_powers and is_plainly_periodic(expr):
        return [Ending("bounded")] * 2
    ends = {side: wave_ending(expr, side) for side in (-1, 1)}
    return [
        Ending("bounded") if end.kind == "unknown" and (is_plainly_bounded(expr, side) or is_bounded(expr)) else end
        for side, end in ends.items()
    ]


def _sizes(values: Array) -> Array:
    """The root mean square of the probes around each distance."""
    with np.errstate(all="ignore"):
        return np.asarray(np.fmin(np.sqrt(np.vecdot(values, values) / values.shape[-1]), np.inf))


def _seems_to_grow(h: Smoothing, values: Array) -> bool:
    sizes = _sizes(values)
    with np.errstate(all="ignore"):
        steady = np.ptp(values[-1]) <= tol.STEADY_SPREAD * sizes[-1]
        rises = sizes[-1] > (tol.STEADY_GROWTH if steady else tol.OSCILLATING_GROWTH) * sizes[-2]
    # The exponential of a growing wave can be 0 at all the probes of one distance.
    overflows = np.isinf(sizes[-tol.LEAST_DISTANCES if h.frequencies else -1 :]).any()
    return bool(overflows or (rises and sizes[-1] > tol.VISIBLE_GROWTH * h.floor))


def _samples(h: Smoothing) -> Array:
    """v at the probes, as far out as a callable gives numbers."""
    values = h.outline(PROBES)
    if h.f.expr is None and np.isnan(values).any():
        values = values[: np.argmax(np.isnan(values).any(axis=(1, 2)))]
        if len(values) < tol.LEAST_DISTANCES:
            raise InputError(f"{h.activation} returned NaN near x = ±{tol.DISTANCES[len(values)]:g}.")
    return values


def _settling(h: Smoothing, values: Array, limits: list[float] | None) -> Tails:
    """Without the formula's ``limits``, the farthest samples stand for them. Samples also show where v nears them."""
    ends = values[-1, :, 0].tolist() if limits is None else limits
    size, distances = max(map(abs, ends)), np.abs(values - [[end] for end in ends]).reshape(len(values), -1).max(axis=1)
    if limits is None:
        error, widest, gaps = EPS * size + float(distances[-2:].max()), float(distances.max()), distances.tolist()
    else:  # a value that floats lose on the way, as in gelu(−exp(x)), is no evidence
        gaps = [gap if gap < math.inf else 0.0 for gap in distances.tolist()]
        error, widest = EPS * size, max(gaps)
    if error > tol.SETTLED * max(widest, h.floor):
        raise _has_no_limit(h)
    rounding = tol.SETTLED_ULPS * EPS * size
    faintest = max(tol.FAINTEST_FEATURE * max(widest, h.floor), rounding, 2 * error)
    settled = settling_distance(gaps, rounding, faintest)
    horizon = tol.DISTANCES[len(values) - 1] if len(values) < len(tol.DISTANCES) else math.inf
    left, right = (Tail("settles", end, 0.0) for end in ends)
    lingers = _lingering_distance(gaps, faintest)
    return Tails(left, right, error, max(settled, h.extent), horizon, lingers=lingers)


def _lingering_distance(gaps: list[float], faintest: float) -> float:
    """The distance after the last at which the gap closes more slowly than 1/t, as that of erf(log t) does.

    Until then L can change the side from which it nears its limit, and so have a well.
    """
    for k in reversed(range(_FIRST_LINGERING, len(gaps))):
        if gaps[k] > max(faintest, _LINGERING[k - 1] * gaps[k - 1]):
            return float(tol.DISTANCES[min(k + 1, len(gaps) - 1)])
    return 0.0


def settling_distance(gaps: list[float], rounding: float, faintest: float) -> float:
    """From v's ``gaps`` to its final form at the distances: the last that is wide, or that is not on its way down.

    A gap that stays, however narrow, is the foot of a feature farther out, unless it is below the ``faintest``.
    """
    wide = max(tol.SETTLED * max(gaps), rounding)
    for k in reversed(range(1, len(gaps))):
        if gaps[k] > wide or (gaps[k] > faintest and gaps[k] > tol.STAYING_GAP * gaps[k - 1]):
            return max(float(tol.DISTANCES[k]), 1.0)
    return 1.0


def _has_no_limit(h: Smoothing) -> AccuracyError:
    return AccuracyError(
        f"as far out as it can be followed, {h.activation} neither settles nor oscillates steadily, so L has no limit "
        "to go by. A wave that is very slow, or whose phase grows like a logarithm, can be the cause."
    )


def periodic_tails(h: Smoothing, degree: Fraction = Fraction(0)) -> Tails | None:
    """The tails of v/|t|^degree, if that nears a periodic function on each side, however slowly."""
    if h.formula is None:
        return None
    sides, error = [], 0.0
    for side in (-1, 1):
        formula = h.formula * (side * tree.X) ** -degree if degree else h.formula
        if (limit := periodic_limit(formula, side)) is None:
            return None
        far = smoothing(replace(h.activation, expr=limit), h.scale)
        if far.source is not None:
            return None
        tails = classify(far)
        mean = constant_value(tree.number(far.exact_constant) - (0 if degree else h.exact_constant)) + tails.right.mean
        sides.append(Tail("oscillates", mean, tails.right.variance))
        error = max(error, tails.error + far.constant_error + EPS * abs(mean))
    return Tails(sides[0], sides[1], error)


def _of_series(h: SeriesSmoothing) -> Tails:
    """Its slow part gives the means, and Parseval's identity the variance."""
    slow, (variance, error) = classify(h.slow), h.waves.variance()
    left, right = (Tail("oscillates", mean, variance) for mean in slow.means.tolist())
    return slow if slow.kind == "grows" else Tails(left, right, slow.error + error)


def _oscillating(h: Smoothing, frequencies: list[float]) -> Tails:
    """v's mean and variance under wide Gaussian windows, at two distances whose difference gives the error."""
    if h.form is not None:
        width, fastest = tol.WINDOW_BEAT / _slowest_beat(frequencies), max(frequencies)
    else:
        width, fastest = tol.WINDOW_TONE / min(frequencies), FASTEST_SMOOTHED
    tails = _window_averages(h, width, fastest)
    # A part that dies away may need more distance.
    while tails.error > tol.WINDOW_ERROR * h.floor and width < tol.WIDEST_WINDOW:
        width *= tol.WINDOW_GROWTH
        try:
            tails = _window_averages(h, width, FASTEST_SMOOTHED + max(frequencies))
        except AccuracyError:  # the nearer windows stand, with their error, which suffices beside a well that is deeper
            break
    return tails


def _window_averages(h: Smoothing, width: float, frequency: float) -> Tails:
    end = tol.WINDOW_DEVIATIONS
    panels = math.ceil(min(2 * end * width * frequency / tol.WINDOW_PHASE, tol.MOST_WINDOW_PANELS)) + end
    z, weights = panel_rule(np.linspace(-end, end, panels + 1))
    weights = weights * density(z)
    start = 2 * h.extent if h.form is not None else 0.0
    t = np.multiply.outer([-1, 1], np.add.outer(start + width * np.array(tol.WINDOW_CENTRES), width * z))
    values = h.jets(t.ravel(), 1)[0].reshape(t.shape)
    means = values @ weights
    variances = (values - means[..., None]) ** 2 @ weights
    # Rounding differs from point to point, so the two windows' disagreement shows it too.
    error = tol.WINDOW_MARGIN * max(np.abs(np.diff(means)).max(), np.abs(np.diff(np.sqrt(variances))).max())
    error += 4 * EPS * np.abs(values).max()
    left, right = (Tail("oscillates", float(means[side, 1]), float(variances[side, 1])) for side in (0, 1))
    return Tails(left, right, float(error))


def _slowest_beat(frequencies: list[float]) -> float:
    gaps = np.diff(np.unique([0.0, *frequencies]))
    return float(gaps[gaps > tol.SAME_FREQUENCY * max(frequencies)].min())
