"""What samples suggest about a function: its kinks, its symmetry, and what it does far out.

A callable offers nothing but samples, and the traits of a formula are judged in the same way. All of this is evidence,
not proof. The margins are empirical: each comment says which cases one has to tell apart.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array

Function = Callable[[Array], Array]

_SCATTER = (np.arange(1, 17) * 0.6180339887498949) % 1  # multiples of the golden ratio, which no period divides

# Finding kinks

_GRID_STEPS = 250_000  # over twenty deviations, this sees a feature of width 1e-4
_GRID_SHIFT = 1.52786e-6  # of the range: keeps the grid off round numbers, where kinks tend to lie
_DIFFERENCE = 6  # of this order, a smooth function's differences on that grid are rounding alone
_ROUGH = 1e-11  # of the function's size: far above rounding, which sixth differences magnify 64-fold
_MOST_ROUGH_SPOTS = 2000  # more are noise or a fast wave, which refinement finds unaided
_SLIVER = 1e-5  # deviations: refinement makes panels this narrow only around a kink or a singularity
_SLOPE_NOISE = 1000  # how much a derivative at a panel's end magnifies rounding: about the squared degree, twice


def rough_spots(f: Function, low: float, high: float) -> list[float]:
    """Where high differences on a fine grid stand out: the kinks and narrow features."""
    x = np.linspace(low, high, _GRID_STEPS + 1)[:-1] + (high - low) * _GRID_SHIFT
    values, half = f(x), _DIFFERENCE // 2
    with np.errstate(all="ignore"):
        size = np.abs(values[half:-half]) + np.median(np.abs(values))
        rough = np.abs(np.diff(values, _DIFFERENCE)) > _ROUGH * size
    changes = np.flatnonzero(np.diff(rough))
    return x[changes + half].tolist() if len(changes) <= _MOST_ROUGH_SPOTS else []


def slivers(edges: Array, unit: float) -> Array:
    """The narrowest panel of each cluster of very narrow ones: a kink or singularity that was found by search."""
    width = np.diff(edges)
    narrow = np.flatnonzero(width < _SLIVER * unit)
    clusters = np.split(narrow, np.flatnonzero(np.diff(narrow) > 1) + 1) if len(narrow) else []
    places = []
    for cluster in clusters:
        k = cluster[np.argmin(width[cluster])]
        places.append(0.0 if edges[cluster[0]] <= 0 <= edges[cluster[-1] + 1] else edges[k] + width[k] / 2)
    return np.array(places)


def broken_edges(edges: Array, sizes: Array, derivatives: Sequence[Array]) -> NDArray[np.bool_]:
    """For each inner edge, whether a kink lies on it, where no refinement was needed to notice it.

    ``derivatives`` holds the panels' Chebyshev series, from the function's own on, and ``sizes`` its size on each.
    """
    width = np.diff(edges)
    narrower, size = np.minimum(width[:-1], width[1:]), np.maximum(sizes[:-1], sizes[1:])
    broken = np.zeros(len(narrower), dtype=bool)
    with np.errstate(all="ignore"):
        for order, series in enumerate(derivatives):
            gap = series[:-1].sum(axis=1) - series[1:] @ (-1.0) ** np.arange(series.shape[1])
            broken |= np.abs(gap) > _ROUGH * size * (_SLOPE_NOISE / narrower) ** order
    return np.asarray(broken & (narrower > _SLIVER))


# How rough a kink is

_STENCIL = np.array([-1.3, -0.3, 0.7, 1.7])  # in steps: on both sides of the kink, and never on it
_MOST_KINKS = 50  # those nearest to 0 stand for all
_STEPS_AT_EXACT_KINK = 1e-8, 1e-11  # a formula's kink is known to rounding
_STEPS_AT_FOUND_KINK = 1e-5, 1e-8  # a callable's only to the width of a sliver
_THIRD_DIFFERENCE_STEPS = 1e-3, 1e-4  # with shorter ones, third differences are rounding alone
_NOISE_ULPS = 100  # a smaller difference says nothing
_BEYOND_ROUNDING = 1e-10  # of the function's size: what terms that cancel could not have left
_UNBOUNDED = 1.2  # growth of the quotient from the long step to the short one: even a logarithm gives 1.4
_JUMP = 500  # the same at a jump, which gives the steps' ratio of 1000, where a square root gives 32
_ROUGH_SPOT, _SPOT_POINTS, _STRIDE = 1e-3, 201, 10  # a spot is 5e-4 wide, and is crossed in steps of 1e-5 and 1e-4
_CURVATURE_JUMP = 5  # growth of the third quotient between those steps: a jump of f″ gives 6.7 to 15, and none gives 1


def is_rough(f: Function, kinks: Array, order: int, *, exactly: Function | None, growth: float = _UNBOUNDED) -> bool:
    """Whether the difference quotient of this order grows as its stencil closes in on a kink.

    A formula also gives its values ``exactly``. Those decide where what is seen could be the rounding of its terms.
    """
    if not len(kinks):
        return False
    places = kinks[np.argsort(np.abs(kinks))[:_MOST_KINKS], None, None]
    if order == 3:
        steps = np.array(_THIRD_DIFFERENCE_STEPS)[:, None] * np.ones_like(places)
    else:
        lengths = _STEPS_AT_EXACT_KINK if exactly else _STEPS_AT_FOUND_KINK
        steps = np.array(lengths)[:, None] * np.maximum(abs(places), 1)
    with np.errstate(all="ignore"):
        values = f(places + steps * _STENCIL)
        differences, sizes = np.abs(np.diff(values, order)).max(axis=2), np.abs(values[:, 1]).max(axis=1)
        quotients = differences / steps[..., 0] ** order
        rough = (differences[:, 1] > _NOISE_ULPS * EPS * sizes) & (quotients[:, 1] > growth * quotients[:, 0])
    if np.isinf(values).any() or exactly is None or exactly is f or not rough.any():
        return bool(rough.any() or np.isinf(values).any())
    if (differences[rough, 1] > _BEYOND_ROUNDING * np.maximum(sizes[rough], np.abs(f(_LINE)).mean())).any():
        return True
    return is_rough(exactly, places[rough].ravel(), order, exactly=exactly, growth=growth)


def curvature_jumps(f: Function, edges: Array) -> bool:
    """Whether a callable's second derivative jumps, as elu's does, which is too mild for its mesh to find a kink.

    Such a place is a rough spot, and so lies in a narrow panel between these edges.
    """
    width = np.diff(edges)
    narrowest = np.argsort(width)[:_MOST_KINKS]
    places = (edges[:-1] + width / 2)[narrowest[width[narrowest] < _ROUGH_SPOT]]
    if not len(places):
        return False
    with np.errstate(all="ignore"):
        values = f(places[:, None] + np.linspace(-_ROUGH_SPOT, _ROUGH_SPOT, _SPOT_POINTS))
        # The panel is in the middle half. At the ends, a steep tail would show the short steps more than the long.
        middle = values[:, _SPOT_POINTS // 4 : -_SPOT_POINTS // 4]
        fine, coarse = (np.abs(np.diff(part, 3)).max(axis=1) for part in (middle, values[:, ::_STRIDE]))
        above_noise = fine > _NOISE_ULPS * EPS * np.maximum(np.abs(values).max(axis=1), np.abs(f(_LINE)).mean())
        return bool((above_noise & (fine * _STRIDE**3 > _CURVATURE_JUMP * coarse)).any())


def jumps(f: Function, kinks: Array, *, exactly: Function | None) -> bool:
    """Whether the function is discontinuous at one of its kinks."""
    return is_rough(f, kinks, 1, exactly=exactly, growth=_JUMP)


# Symmetry and straightness

_PARITY_SAMPLES = 4  # on each panel
_NARROWEST_COMPARED = 1e-7  # a narrower panel holds a kink, whose mirror image is placed no better
_SAME_VALUE = 1e-12  # of the values' size: rounding, with room for a formula that cancels a little
_LINE = 8 * _SCATTER - 4  # points in the bulk of a standard normal


def parity(f: Function, edges: Array) -> int:
    """+1 if the function is even on the panels between these increasing positive edges, −1 if odd, and else 0."""
    width = np.diff(edges)
    x = (edges[:-1, None] + width[:, None] * _SCATTER[:_PARITY_SAMPLES])[width > _NARROWEST_COMPARED].ravel()
    right, left = f(x), f(-x)
    tolerance = _SAME_VALUE * (np.abs(right) + np.abs(left) + np.median(np.abs(right)))
    return next((sign for sign in (1, -1) if (np.abs(right - sign * left) <= tolerance).all()), 0)


def is_straight(f: Function) -> bool:
    """Whether scattered values lie on one line."""
    values = f(_LINE)
    line = values[0] + (values[1] - values[0]) * (_LINE - _LINE[0]) / (_LINE[1] - _LINE[0])
    return bool(np.abs(values - line).max() <= _SAME_VALUE * np.abs(values).max())


# Growth far out


def _far_points(near: float, far: float) -> Array:
    """Two rows of points on both sides of 0, within a factor of two of each distance."""
    return np.outer([near, far], np.concatenate([1 + _SCATTER, -1 - _SCATTER]))


FORMULA_POINTS = _far_points(1e15, 1e30)  # beyond the scales of any ordinary formula; a logarithm doubles
WAVE_POINTS = _far_points(1e3, 1e6)  # for plain float64 values of a wave, whose phase is lost farther out
CALLABLE_POINTS = _far_points(40, 300)  # beyond the Gaussian's reach, and short of where exp(x) overflows

_LEVEL_SAMPLES, _LEVEL = 8, 0.98  # if so many samples are this near the largest, the function does not oscillate
_GROWTH = 1.15  # from one row's largest sample to the other's: log log |x| gives 1.19 at a formula's points
_OSCILLATING_GROWTH = 1.8  # the largest sample of a wave varies by chance; log |x| times a wave still gives 2
_CALLABLE_GROWTH = 1.1  # a callable's rows are close, and log |x| gives only 1.46: no room for a wider margin
_CALLABLE_SLOPE_GROWTH = 1.5  # its slope comes from differences, which are noisy


def increases(sizes: Array, growth: float = _GROWTH) -> bool:
    """Whether the second row of samples is clearly larger than the first."""
    if not np.isfinite(sizes).all():
        return True
    near, far = sizes.max(axis=1)
    is_level = np.sort(sizes[1])[-_LEVEL_SAMPLES] > _LEVEL * far
    return bool(far > (growth if is_level else _OSCILLATING_GROWTH) * near)


def callable_grows(f: Function) -> bool:
    sizes = np.abs(f(CALLABLE_POINTS))
    return not np.isfinite(sizes).all() or bool(sizes[1].max() > _CALLABLE_GROWTH * sizes[0].max())


def callable_slope_grows(slope: Function) -> bool:
    return increases(np.abs(slope(CALLABLE_POINTS)), _CALLABLE_SLOPE_GROWTH)


# An integral whose mass has not died away where float64 ends

_STATIONS = 0.4, 0.65, 0.9  # shares of the horizon, evenly spaced, at which the mass is read
_STATION_WIDTH = 2  # deviations: the width of the far panels, so each station holds one
_LEAST_MASS = 1e-300  # stands in for none, whose logarithm is infinite
_LOG_SLACK = 0.5  # in the logarithm of the mass: what panels of uneven width can account for
_BEND_SLACK = 0.1  # of the logarithm's whole change: a power of x bends it a little, and makes no peak


def diverges(distances: Array, masses: Array, horizon: float) -> bool:
    """Whether the panels' masses neither fall towards the horizon, nor bend down on their way to a peak beyond it."""
    inner, middle, outer = (
        np.log(masses[np.abs(distances - share * horizon) <= _STATION_WIDTH].max(initial=_LEAST_MASS))
        for share in _STATIONS
    )
    holds_up = outer > middle - _LOG_SLACK
    return bool(holds_up and inner + outer > 2 * middle - _BEND_SLACK * abs(outer - inner) - _LOG_SLACK)


# A callable far out

_DOUBLINGS = 1.37 * 2.0 ** np.arange(4, 450)  # from 22 to 1e135, the farthest that the search for τ* looks
_SIZE_PROBES = np.array([-20.0, 0.5, 20.0])  # both levels of a saturating function, and its middle
_LINE_ULPS = 8  # the rounding of a few operations
_TONE_CENTRE, _TONE_WIDTH = 2000, 250  # a Gaussian window, clear of the bulk, that resolves frequencies 0.004 apart
_TONE_DEVIATIONS = 7  # the window is cut off where it has fallen to 2e-11
_TONE_SAMPLES = 2**15  # which shows frequencies up to 29
_DRIFT_BINS = 16  # the lowest frequencies, up to 0.03, hold what leaks from a slow drift
_CLEAR_TONE = 1e-3  # of the strongest


def straight_ends(f: Function) -> tuple[Array, Array]:
    """On each side, the last value's place and slope, for a function that becomes a line and then overflows.

    Examples are exp(x)/(1 + exp(x)) and log(1 + exp(x)). The end is infinite on a side where that does not happen.
    """

    def end(side: int) -> tuple[float, float]:
        x = side * _DOUBLINGS
        values = f(x)
        last = int(np.argmax(~np.isfinite(values))) - 1
        if last > 0 and abs(values[last] - values[last - 1]) <= EPS * np.abs(f(_SIZE_PROBES)).max():
            return x[last], 0.0
        if last > 0:
            slope = (values[last] - values[last - 1]) / (x[last] - x[last - 1])
            steps = -x[last - 1] * _SCATTER
            if np.abs(f(x[last] + steps) - values[last] - slope * steps).max() <= _LINE_ULPS * EPS * abs(values[last]):
                return x[last], slope
        return side * math.inf, 0.0

    with np.errstate(all="ignore"):
        ends, slopes = np.array([end(-1), end(1)]).T
    return ends, slopes


def slowest_tone(f: Function) -> list[float]:
    """The lowest clear frequency far out on either side, rounded down; none if the spectrum shows none."""
    z = np.linspace(-_TONE_DEVIATIONS, _TONE_DEVIATIONS, _TONE_SAMPLES)
    values, window = f(np.add.outer([-_TONE_CENTRE, _TONE_CENTRE], _TONE_WIDTH * z)), np.exp(-z * z / 2)
    waves = (values - (values @ window / window.sum())[:, None]) * window
    spectrum = np.abs(np.fft.rfft(waves)).max(axis=0)[_DRIFT_BINS:]
    clear = np.flatnonzero(spectrum > _CLEAR_TONE * spectrum.max())
    if not len(clear) or clear[0] == 0:
        return []
    return [float(clear[0] + _DRIFT_BINS) * 2 * math.pi / (2 * _TONE_DEVIATIONS * _TONE_WIDTH)]
