"""h(t) = E σ(t + z) without a closed form: polynomial patches, each with a proved error in h, h′ and h″.

Near σ's features a patch has radius 1, and comes from σ's moments over cells and the Taylor series of the density.
Far from them σ is analytic on a large disc, and smoothing its Taylor polynomial gives a patch as wide as |t|/4.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from flint import acb, arb, arb_mat, arb_poly, ctx

from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.numbers.balls import on_balls, upper
from theorycalc.formula.numbers.boxes import UNDEFINED, around, on_boxes, size
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.series import taylor
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.precise import rules
from theorycalc.gaussian.precise.majorant import Majorant, density, upper_tail
from theorycalc.gaussian.precise.pieces import pieces
from theorycalc.gaussian.precise.rules import log2

Spend = Callable[[int], None]  # is told of work before it is done, in points of quadrature, and may refuse it

_PATCH_POINTS, _POINT_TERMS = 150, 75  # a patch costs as much as so many points, and so many moments of a node as one
MAX_CELLS = 1_000
_SHARES = [(k * 0.618034) % 1 for k in range(1, 13)]  # of an interval: spread out, and with no period
_FEW_WAVES = 64  # a length on which an ordinary wave touches a kink some ten times
_MARGIN = 1.125  # a patch is valid a little past its radius, for a ball that straddles its end


class Patch(NamedTuple):
    """For |t − centre| ≤ reach, each polynomial in t − centre is within ``error`` of h, h′ and h″."""

    centre: arb
    reach: arb
    polynomials: tuple[arb_poly, arb_poly, arb_poly]
    error: arb


def continuation(expr: Expr, low: arb, high: arb, height: arb) -> tuple[Expr, acb]:
    """The formula's one branch between two numbers, and its values on the box of that half-height, if it has both."""
    if _plainly_bends(expr, low, high):
        return expr, UNDEFINED
    parts = pieces(expr, arb(low).lower().floor(), arb(high).upper().ceil())
    if len(parts) > 1 or parts[0].doubtful:
        return expr, UNDEFINED
    return parts[0].branch, on_boxes(parts[0].branch)(acb(arb(low).union(high), arb(0, upper(arb(height)))))


def _plainly_bends(expr: Expr, low: arb, high: arb) -> bool:
    """Whether a few values show a kink of a wave, or a step. To locate them all would take far longer."""
    for node in tree.nodes(expr):
        switch = singularities.switch(node)
        if switch is not None and any(inner.symbols and singularities.repeats(inner) for inner in tree.nodes(node)):
            function = on_balls(node if singularities.is_staircase(node) else tree.call("sign", switch))
            first, *others = (function(low + (high - low) * share) for share in _SHARES)
            if any(other != first for other in others):
                return True
            # No sample shows where a wave only touches its kink, and each such place is slow to enclose.
            if high - low > _FEW_WAVES and not values_over(switch, Interval(low, high)).sign:
                return True
    return False


class Patches:
    """The patches of one formula at one precision, built on first use. Their error is about 2^−precision·|σ|."""

    def __init__(self, expr: Expr, bound: Majorant, precision: int, spend: Spend | None = None) -> None:
        self._expr, self._bound, self._precision, self._spend = expr, bound, precision, spend or (lambda _: None)
        self._near: dict[int, Patch] = {}
        self._far: dict[tuple[int, int], Patch | None] = {}
        self._cells: dict[int, tuple[arb_poly, arb]] = {}
        self._kernels: dict[int, arb_poly] = {}
        with working_precision(precision + 32):
            self._tolerance = arb(2) ** (8 - precision)
            self._window = int(math.sqrt(1.386 * precision))
            while not bound.spill(self._window) < self._tolerance:
                self._window += 1 + self._window // 32
            self._spill = bound.spill(self._window)
            self._terms = 8
            while not self._remainder() < self._tolerance / 64:
                self._terms += 1

    def _remainder(self) -> arb:
        """The error of the density's Taylor polynomial, and of two derivatives: |φ⁽ⁿ⁾| ≤ 0.44·√n! by Cramér."""
        n = self._terms
        return arb.fac_ui(n).sqrt() * arb(1 + _MARGIN) ** n / arb.fac_ui(n - 2) * 0.44

    def at(self, t: arb) -> Patch:
        """The patch that holds the middle of the ball."""
        place = float(t)
        if not abs(place) < 2.0**1000:
            raise AccuracyError("the smoothed student is needed past |t| = 1e300.")
        patch = self._near.get(round(place / 2)) if abs(place) < 2**40 else None
        if patch is not None:
            return patch
        widest = max(math.frexp(place)[1] - 4, 0)
        for level in range(widest, max(widest - 48, -1), -1):
            key = level, math.floor(math.ldexp(place, -level - 1))
            if key not in self._far:
                with working_precision(self._precision + 32):
                    radius = arb(2) ** level
                    self._far[key] = self._far_patch((2 * key[1] + 1) * radius, radius * _MARGIN)
            if (patch := self._far[key]) is not None:
                return patch
        with working_precision(self._precision + 32):
            return self._near.setdefault(round(place / 2), self._near_patch(round(place / 2)))

    def _far_patch(self, centre: arb, reach: arb) -> Patch | None:
        disc = 2 * (reach + self._window)
        branch, values = continuation(self._expr, centre - disc, centre + disc, disc)
        if not values.is_finite():
            return None
        self._spend(_PATCH_POINTS)
        scale, spread = self._bound.size(abs(centre) + reach), size(values - values.mid())
        count = max(math.ceil(log2(spread) - log2(scale * self._tolerance)) + 4, 1)
        terms = taylor(branch, centre, max(count, 2)) if count < 1.5 * self._precision else None
        if terms is None:
            return None
        # Past the window the polynomial grows no faster than exp(slope·(|z| − window)), by Cauchy's estimates.
        slope = count / disc + 1
        outside = 2 * (slope * slope / 2 - (slope - 1) * self._window).exp() * upper_tail(self._window - slope)
        error = 4 * spread * arb(2) ** -count + scale * self._spill + (size(values) + count * spread) * outside
        total = term = arb_poly(terms[:count])
        for k in range(1, (count + 1) // 2):
            term = term.derivative().derivative() * (1 / arb(2 * k))
            total += term
        patch = _patch(centre, reach, total, error, scale * self._tolerance)
        return patch if patch.error < 2**12 * scale * self._tolerance else None

    def _near_patch(self, index: int) -> Patch:
        self._spend(_PATCH_POINTS)
        count, span = self._terms, self._window // 2 + 1
        total, error = arb_poly(), self._bound.size(arb(abs(2 * index)) + _MARGIN) * self._spill
        for offset in range(-span, span + 1):
            moments, cell_error = self._cell(index - offset)
            total += moments * self._kernel(2 * offset)
            error += cell_error
        terms = [term / arb.fac_ui(n) for n, term in enumerate(total.right_shift(count - 1).coeffs())]
        tolerance = self._bound.size(abs(2 * index)) * self._tolerance
        return _patch(arb(2 * index), arb(_MARGIN), arb_poly(terms), error, tolerance)

    def _kernel(self, distance: int) -> arb_poly:
        """The density's derivatives at a point, as coefficients."""
        if distance not in self._kernels:
            hermite = [1, -distance]
            for n in range(1, self._terms - 1):
                hermite.append(-distance * hermite[n] - n * hermite[n - 1])
            self._kernels[distance] = arb_poly(hermite) * density(distance)
        return self._kernels[distance]

    def _cell(self, index: int) -> tuple[arb_poly, arb]:
        """∫ σ(y)·(centre − y)^k/k! over the cell, in falling order of k, and the error that it adds to a patch."""
        if index not in self._cells:
            if len(self._cells) >= MAX_CELLS:
                raise AccuracyError(
                    f"{quoted(repr(self._expr))} has no closed-form smoothing, and has features over too wide a range."
                )
            centre = 2 * index
            scale = self._bound.size(abs(centre))

            def envelope(values: acb, box: acb) -> arb:
                # Σ 0.44·√((n + 2)!)·vⁿ/n! ≤ 1.8·exp(v²), by the Cauchy–Schwarz inequality.
                far = size(box - centre) + _MARGIN
                return size(values) * (far * far).exp() * 1.8

            rule = rules.fit(pieces(self._expr, centre - 1, centre + 1), envelope, scale * self._tolerance / 16)
            self._spend(len(rule.nodes) * max(self._terms // _POINT_TERMS, 1))
            masses = list(map(arb.__mul__, rule.weights, rule.values))
            sums = _power_sums(masses, [centre - y for y in rule.nodes], self._terms)
            moments = [total / arb.fac_ui(k) for k, total in enumerate(sums)]
            mass = scale * self._bound.spill(0) / density(1)
            self._cells[index] = arb_poly(moments[::-1]), rule.error + mass * self._remainder()
        return self._cells[index]


def _power_sums(masses: list[arb], points: list[arb], count: int) -> list[arb]:
    """Σ mass·pointᵏ for k below the count. With k = i·b + j they are one matrix product, of only 2√count rows."""
    if not points:
        return [arb(0)] * count
    block = math.isqrt(count) + 1
    low, high = [[arb(1)] * len(points)], [masses]
    for _ in range(block):
        low.append(list(map(arb.__mul__, low[-1], points)))
    stride = low.pop()
    while len(high) * block < count:
        high.append(list(map(arb.__mul__, high[-1], stride)))
    return list((arb_mat(high) * arb_mat(low).transpose()).entries()[:count])


def closed_patch(closed: Expr, centre: int, tolerance: arb) -> Patch | None:
    """A patch of radius 1 from the Taylor series of h's closed form, with Cauchy's estimate of the rest."""
    disc = max(math.isqrt(ctx.prec) * 0.75, 5.0)
    most = size(on_boxes(closed)(around(centre, arb(disc))))
    if not most.is_finite():
        return None
    ratio = arb(_MARGIN) / disc
    count = max(math.ceil((log2(most) - log2(tolerance) + 16) / math.log2(disc / _MARGIN)), 4)
    with working_precision(ctx.prec + 32):
        terms = taylor(closed, arb(centre), count) if count < ctx.prec else None
        # Since the ratio is below 1/4, each further term of Σ (1 + n²)·ratioⁿ is at most half the one before.
        error = 2 * most * (1 + count * count) * ratio**count
        return None if terms is None else _patch(arb(centre), arb(_MARGIN), arb_poly(terms), error, tolerance)


def _patch(centre: arb, reach: arb, polynomial: arb_poly, error: arb, tolerance: arb) -> Patch:
    """The patch with exact coefficients and without its negligible terms, both at the cost of its error."""
    terms, dropped = polynomial.coeffs(), arb(0)
    weights = [reach**n * (1 + n * n) for n in range(len(terms))]
    while len(terms) > 1 and dropped + abs(terms[-1]) * weights[len(terms) - 1] < tolerance:
        dropped += abs(terms[-1]) * weights[len(terms) - 1]
        terms.pop()
    error += dropped + sum(term.rad() * weight for term, weight in zip(terms, weights, strict=False))
    kept = arb_poly([term.mid() for term in terms])
    return Patch(centre, reach, (kept, kept.derivative(), kept.derivative().derivative()), Interval(error).high)
