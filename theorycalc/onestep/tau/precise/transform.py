"""Enclosures of the Fourier transform F(ξ) = E g(x)·exp(iξx) over ranges of ξ, up to infinity.

The path of each analytic piece of q = g·φ is lifted to the height v. Along the top the integrand has the factor
exp(−ξv). At a kink c the two vertical legs leave i·exp(iξc)·∫₀ᵛ Δ(c + iy)·exp(−ξy) dy, where Δ is the right branch
of q less the left one, and two Taylor terms of Δ give the sign of F's algebraic tail.
"""

import math
from itertools import pairwise
from typing import NamedTuple

from flint import acb, arb

from theorycalc.formula.asymptotics import envelopes
from theorycalc.formula.calculus import derivative
from theorycalc.formula.numbers.balls import INFINITY, lower, upper
from theorycalc.formula.numbers.boxes import around, density_bound, on_boxes, size
from theorycalc.formula.numbers.interval_functions import clipped
from theorycalc.formula.numbers.intervals import EVERYTHING, Interval
from theorycalc.formula.numbers.series import taylor
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.precise import rules
from theorycalc.gaussian.precise.majorant import density
from theorycalc.gaussian.precise.pieces import Piece, pieces

_HEIGHTS = 12
_STEEP = 0.75  # below this height, integrating by parts along the top pays
_MAX_KINKS = 64


class _Kink(NamedTuple):
    """Δ(place + s) = jump + bend·s + ..., where Δ/φ is the formula ``difference``."""

    place: arb
    jump: arb
    bend: arb
    difference: Expr


class _Path(NamedTuple):
    """Bounds of ∫|q| and ∫|q′| along the top, of |q| on the two outer legs, and of Σ|Δ| within 2v of the kinks."""

    height: arb
    top: arb
    top_slope: arb
    ends: arb
    near_kinks: arb


def absolute_tails(formula: Expr, constant: arb, start: arb) -> arb:
    """A bound of E |formula − constant| over |x| > start."""
    sides = [envelopes.tail(formula, side, start) - envelopes.Growth(start, Interval(constant)) for side in (1, -1)]
    return sum(((side * envelopes.density(start)).integral() for side in sides), arb(0))


class Transform:
    """The transform of g = formula − constant, less tails that add at most about ``slack``."""

    def __init__(self, formula: Expr, constant: arb, slack: arb) -> None:
        self._formula, self._constant = formula, constant

        self._reach = rules.reach(lambda start: absolute_tails(formula, constant, start), slack / 4)[0]
        self._paths: list[tuple[_Path, list[_Kink], arb]] = []
        for step in range(120):
            self._add_path(arb(16 * 2 ** (-step / 2)))
            if len(self._paths) == _HEIGHTS or (len(self._paths) >= 5 and self._paths[-1][0].height < 0.25):
                break

    def _add_path(self, height: arb) -> None:
        reach = math.ceil(math.hypot(self._reach, float(height)))
        parts = pieces(self._formula, -reach, reach)
        if len(parts) > _MAX_KINKS or any(part.doubtful for part in parts):
            return
        top = arb(0)
        for part in parts:
            top += self._along(part, height)
            if not top.is_finite():
                return
        legs = [(parts[0].branch, -reach), (parts[-1].branch, reach)]
        ends = sum((self._bound(branch, acb(x, arb(0, height))) for branch, x in legs), arb(0))
        kinks, near = [], arb(0)
        for left, right in pairwise(parts):
            place, difference = left.end.ball, right.branch - left.branch
            terms, disc = taylor(difference, place, 2), around(place, 2 * height)
            if terms is None:
                return
            kinks.append(
                _Kink(place, terms[0] * density(place), (terms[1] - place * terms[0]) * density(place), difference)
            )
            near += size(on_boxes(difference)(disc)) * density_bound(disc)
        slope = sum((self._slope_along(part, height) for part in parts), arb(0)) if height < _STEEP else INFINITY
        if near.is_finite() and ends.is_finite():
            self._paths.append(
                (
                    _Path(height, top, slope, ends, near),
                    kinks,
                    absolute_tails(self._formula, self._constant, arb(reach)),
                )
            )

    def _bound(self, branch: Expr, box: acb) -> arb:
        return size(on_boxes(branch)(box) - self._constant) * density_bound(box)

    def _along(self, part: Piece, height: arb) -> arb:
        """A bound of ∫|q| along the top; finite only if the branch is analytic all the way down to the axis."""
        span = Interval(part.start.ball, part.end.ball)
        count = math.ceil(float(span.high - span.low))
        width, total = (span.high - span.low) / count, arb(0)
        for k in sorted(range(count), key=lambda k: abs(float(span.low + (k + 0.5) * width))):
            cell = (span.low + k * width).union(span.low + (k + 1) * width)
            total += width * self._bound(part.branch, acb(cell, arb(0, height)))
            if not total.is_finite():
                return INFINITY
        return total

    def _slope_along(self, part: Piece, height: arb) -> arb:
        """A bound of ∫|q′| along the top. The cells that weigh most are halved, to close in on a steep step."""
        value, slope = on_boxes(part.branch), on_boxes(derivative(part.branch))

        def cell(a: arb, b: arb) -> tuple[arb, arb, arb]:
            box = acb(a.union(b), height)
            return upper(size(slope(box) - box * (value(box) - self._constant)) * density_bound(box) * (b - a)), a, b

        cells = [cell(lower(part.start.ball), upper(part.end.ball))]
        for _ in range(48):
            cells.sort(key=lambda entry: entry[0])
            _, a, b = cells.pop()
            middle = ((a + b) / 2).mid()
            cells += [cell(a, middle), cell(middle, b)]
        return sum((entry[0] for entry in cells), arb(0))

    def against_wave(self, frequency: Interval, phase: arb) -> Interval:
        """An enclosure of E g(x)·sin(ξx + phase) for every ξ in an interval of positive numbers."""
        result, least = EVERYTHING, frequency.low
        if not least > 0:
            return result
        inverse = frequency.inverse()
        for path, kinks, beyond in self._paths:
            fall, v = (-least * path.height).exp(), path.height
            top = min(upper(path.top), upper((path.top_slope + path.ends + path.near_kinks) / least))
            error = beyond + top * fall + path.ends / least
            first, second = Interval(0), Interval(-1, 1) * Interval(upper(path.near_kinks / (v * v * least)))
            for kink in kinks:
                angle = frequency * Interval(kink.place) + Interval(phase)
                first = first + clipped("cos", angle) * Interval(kink.jump)
                second = second - clipped("sin", angle) * Interval(kink.bend)
                error += fall * (abs(kink.jump) + abs(kink.bend) * (v + 1 / least)) / least
            result = result.meet(first * inverse + second * inverse**2 + Interval(-error, error))
        return result
