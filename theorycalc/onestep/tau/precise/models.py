"""A polynomial within a proved distance of L on an interval of κ, and the part of the interval where it is low.

L is interpolated at Chebyshev points. If it is analytic and varies by at most M inside the Bernstein ellipse of ratio
ρ, the interpolant of degree n errs by at most 4M·ρ⁻ⁿ/(ρ − 1).
"""

import heapq
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from flint import acb, arb, arb_poly, ctx, fmpq

from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.balls import INFINITY, upper
from theorycalc.formula.numbers.boxes import density_bound, ellipse, size
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.gaussian.precise.rules import log2
from theorycalc.onestep.tau.precise.contour import contour_loss
from theorycalc.onestep.tau.precise.pair import BallPair, Samples, precision_for
from theorycalc.onestep.tau.precise.waves import closed_loss

_LEAST_LEVEL = 1.25
_MAX_DEGREE = 48
_MAX_BISECTIONS = 2_000


class Model(NamedTuple):
    """|L(centre + radius·s) − polynomial(s)| ≤ error for |s| ≤ 1. ``work`` counts the evaluations of h."""

    centre: arb
    radius: arb
    polynomial: arb_poly
    error: arb
    work: int


class _Surrogate(Protocol):
    """An entire function within ``error`` of L on an interval. One value costs ``cost`` evaluations of h."""

    error: arb
    cost: int

    def value(self, kappa: arb) -> arb:
        """A ball around the function's value at a real κ in the interval."""

    def variation(self, box: acb) -> arb:
        """A bound of the function's distance from one constant, on a complex box."""


def model(pair: BallPair, span: Interval, tolerance: arb) -> Model | None:
    """A model with an error near the tolerance, or None if the interval is too wide for one of modest degree."""
    centre = ((span.low + span.high) / 2).mid()
    radius = max(upper(centre - span.low), upper(span.high - centre))
    span = Interval(centre - radius, centre + radius)
    with working_precision(precision_for(pair.scale, tolerance)):
        surrogate: _Surrogate = (
            closed_loss(pair) or contour_loss(pair, span, tolerance / 16) or _Truncated(pair, span, tolerance)
        )
    with working_precision(64 + pair.extra + max(int(log2(centre)), 0) // 64 * 64):
        plan = _plan(surrogate.variation, centre, radius, tolerance)
    if plan is None:
        return None
    degree, error, variation = plan
    points = [centre + radius * arb.cos_pi_fmpq(fmpq(k, degree)) for k in range(degree + 1)]
    with working_precision(precision_for((pair.scale + variation) * span.size.max(1), tolerance)):
        values = [surrogate.value(point) for point in points]
        work = surrogate.cost * (degree + 1) * (1 + ctx.prec // 128)
    polynomial, rounding = _interpolant(values)
    return Model(centre, radius, polynomial, upper(error + rounding + surrogate.error), work)


def _plan(variation: Callable[[acb], arb], centre: arb, radius: arb, tolerance: arb) -> tuple[int, arb, arb] | None:
    """The least degree over several ellipses, with its error and the variation; None if it is too high."""
    trials: dict[float, tuple[float, arb]] = {}

    def degree_at(level: float) -> float:
        """The degree that the ellipse of ratio 2^level needs."""
        if level not in trials:
            most = variation(ellipse(centre, radius, 2.0**level))
            needed = (log2(8 * most / (2.0**level - 1)) - log2(tolerance)) / level if most.is_finite() else math.inf
            trials[level] = needed, most
        return trials[level][0]

    # Start from an ellipse about a third as long as |κ|, and walk downhill.
    level = min(max(log2(abs(centre).max(1) / radius) - 1, _LEAST_LEVEL), 1000)
    for direction in (-1, 1):
        step, start = 1.0, level
        while degree_at(level) > 2 and (trial := max(level + direction * step, _LEAST_LEVEL)) < 1000:
            hopeless = degree_at(level) == math.inf
            if trial == level or not (direction < 0 if hopeless else degree_at(trial) < degree_at(level) - 0.25):
                break
            level, step = trial, 2 * step
        if level != start:
            break
    needed, most = trials[level]
    if not needed <= min(8 + max(log2(most) - log2(tolerance), 0) / 2.5, _MAX_DEGREE):
        return None
    degree, ratio = max(2, math.ceil(needed)), arb(2.0**level)
    return degree, upper(4 * most / (ratio - 1) / ratio**degree), most


class _Truncated:
    """L with the part that varies with κ integrated over a finite range of x only."""

    def __init__(self, pair: BallPair, span: Interval, tolerance: arb) -> None:
        self._pair, self._span, self._tolerance = pair, span, tolerance
        self._samples: Samples | None = None
        with working_precision(64):
            self._reach, self.error = pair.reach(span, tolerance / 16)
        self.cost = 0

    def value(self, kappa: arb) -> arb:
        if self._samples is None:
            self._samples = self._pair.samples(self._span.ball(), self._tolerance / 16, reach=(self._reach, arb(0)))
            self.cost = len(self._samples.nodes)
        return self._pair.loss(self._samples, kappa)

    def variation(self, box: acb) -> arb:
        """If h(κx) is within δ of H on a cell, the integrand is within δ·(δ + 2|H| + 2|f|) of its value for H."""
        x, edges = 1 / max(float(size(box)), 2.0), [0.0]
        while edges[-1] < self._reach:
            edges.append(min(x, self._reach))
            x += min(x / 3, 0.5 + x / 8)
        direct, squares = arb(0), arb(0)
        for a, b in itertools.pairwise(edges):
            cell = arb(a).union(b)
            mass = density_bound(acb(cell)) * (arb(b) - a)
            for side in (1, -1):
                values = self._pair.h.over(box * (side * cell))
                if not values.is_finite():
                    return INFINITY
                spread = size(values - values.mid())
                direct += mass * spread * (spread + 2 * size(values.mid()))
                squares += mass * spread * spread
        return upper(direct + 2 * self._pair.norm * upper(squares).sqrt())


def _interpolant(values: list[arb]) -> tuple[arb_poly, arb]:
    """The polynomial through the midpoints at cos(kπ/n), and how far the one through the true values may be from it."""
    n = len(values) - 1
    cosines = [arb.cos_pi_fmpq(fmpq(k, n)) for k in range(2 * n)]
    halved = [value.mid() / (2 if k in (0, n) else 1) for k, value in enumerate(values)]
    s = arb_poly([0, 1])
    total, current, previous = arb_poly(), arb_poly([1]), s
    for j in range(n + 1):
        weight = sum(value * cosines[j * k % (2 * n)] for k, value in enumerate(halved)) * (1 if j in (0, n) else 2) / n
        total += current * weight
        current, previous = 2 * s * current - previous, current
    # The Lebesgue constant of these points is at most 1 + (2/π)·log(n + 1).
    worst = max(upper(value.rad()) if value.is_finite() else INFINITY for value in values)
    return total, worst * (1 + arb(n + 1).log() * 0.64)


def low_parts(fit: Model, ceiling: arb) -> tuple[arb, list[tuple[arb, Interval]]]:
    """A value that L is proved to reach or undercut, and the intervals outside which L exceeds the lesser of that and
    the ceiling. Each interval comes with a lower bound of L on it."""
    order = itertools.count()
    heap = [(-INFINITY, next(order), arb(0), arb(1))]
    leaves = []
    for step in order:
        if not heap or heap[0][0] > ceiling:
            break
        _, _, middle, half = heapq.heappop(heap)
        local = fit.polynomial(arb_poly([middle, half]))
        value, spread = local[0], sum(map(abs, local.coeffs()[1:]), arb(0))
        ceiling = min(ceiling, upper(value + fit.error))
        bound = Interval(value - spread - fit.error).low
        if bound > ceiling:
            continue
        if spread <= fit.error + 4 * value.rad() or step > _MAX_BISECTIONS:
            leaves.append((bound, Interval(middle - half, middle + half)))
        else:
            for side in (-1, 1):
                heapq.heappush(heap, (bound, next(order), middle + side * half / 2, half / 2))
    merged: list[tuple[arb, Interval]] = []
    for bound, part in sorted((leaf for leaf in leaves if leaf[0] <= ceiling), key=lambda leaf: leaf[1].low):
        if merged and merged[-1][1].high >= part.low:
            merged[-1] = min(bound, merged[-1][0]), merged[-1][1].hull(part)
        else:
            merged.append((bound, part))
    return ceiling, [(bound, part * Interval(fit.radius) + Interval(fit.centre)) for bound, part in merged]
