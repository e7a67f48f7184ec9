"""Branch and bound for the infimum of L over the whole real line."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from flint import arb

from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.balls import INFINITY, lower, upper
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.onestep.tau.precise.far_field import Periodic, far_field
from theorycalc.onestep.tau.precise.models import low_parts, model
from theorycalc.onestep.tau.precise.pair import BallPair
from theorycalc.onestep.tau.precise.riemann import RiemannSums
from theorycalc.onestep.tau.precise.waves import closed_loss

PRECISION = 448  # of the bookkeeping; each quadrature takes only what its tolerance needs
MAX_WORK = 2_000_000  # evaluations of h
_CELL_WORK = 800  # what the bounds of one cell cost, in the same unit
_WIDTH = 1e-22  # of the enclosures, relative to τ* and to κ*
_ZERO = 1e-100  # below this fraction of L's scale, τ* is not told from zero
_TIE = 1e-64  # wells closer than this fraction of L's scale count as tied
_FARTHEST = 2.0**100


class LossCell(NamedTuple):
    """L ≥ bound on the interval. ``tolerance`` is the accuracy for its next model, and infinite before the first."""

    bound: arb
    rank: tuple[bool, int]
    span: Interval
    tolerance: arb


class BranchAndBound:
    """At every moment the infimum is at most ``ceiling``, and L exceeds ``ceiling`` outside ``cells``.
    ``best`` is about where the ceiling is reached.

    For an even L only κ ≥ 0 is searched. Use it with flint's precision at ``PRECISION + pair.extra``.
    """

    def __init__(self, pair: BallPair, hint: float) -> None:
        self._pair, self._order, self._work = pair, itertools.count(), 0
        self.far = far_field(pair)
        self._sums = None if isinstance(self.far, Periodic) else RiemannSums(pair)
        self._resolution, self._width, self._budget = INFINITY, _WIDTH, MAX_WORK
        if isinstance(self.far, Periodic):
            self._budget *= 4  # a wave is cheap to evaluate, and L can follow its limit closely for long
        signs = (1,) if pair.even else (1, -1)
        with working_precision(256 + pair.extra):
            limits = [self.far.limit(sign) for sign in signs]
        self.limit = Interval(min(map(lower, limits)), min(map(upper, limits)))
        at_zero = self._value(0.0)
        self.ceiling = min(self.limit.high, at_zero)
        self.best = (
            0.0 if at_zero <= self.limit.high else math.inf * signs[[upper(v) for v in limits].index(self.limit.high)]
        )
        if 0 < abs(hint) < math.inf:
            with suppress(AccuracyError):
                self.ceiling, self.best = min((self.ceiling, self.best), (self._value(hint), hint))
        self._heights = dict.fromkeys(signs, at_zero)
        self.cells: list[LossCell] = []
        for sign in signs:
            self._add(arb(0), Interval(0, 1) * sign, INFINITY)
            self._add(arb(0), Interval(1, INFINITY) * sign, INFINITY)

    def _value(self, kappa: float) -> arb:
        pair, point, closed = self._pair, arb(kappa), closed_loss(self._pair)
        if closed is not None:
            return upper(closed.value(point))
        with working_precision(64 + pair.extra):
            return upper(pair.loss(pair.samples(point, pair.swing * 2.0**-30), point))

    def _add(self, bound: arb, span: Interval, tolerance: arb) -> None:
        if bound <= self.ceiling:
            heapq.heappush(self.cells, LossCell(bound, (not span.finite, next(self._order)), span, upper(tolerance)))

    @property
    def floor(self) -> arb:
        """A lower bound of the infimum."""
        return min(cell.bound for cell in self.cells)

    @property
    def attained(self) -> bool:
        """Whether L is proved to dip below its limits."""
        return bool(self.ceiling < self.limit.low)

    def _goal(self) -> arb:
        """The width that the enclosure of τ* is to have."""
        scale = self._pair.swing
        if self.limit.high <= scale * 1e-60:
            return lower(scale.min(1) * _WIDTH)
        if self.ceiling <= scale * _ZERO:
            return upper(scale * _ZERO)
        return lower(min(self.ceiling, self._resolution) * (_WIDTH if self.attained else self._width))

    def enclose_value(self, *, digits: int | None = None) -> None:
        """With ``digits``, a well is sought down to that many digits below L's limit."""
        if digits is not None:
            self._width = min(self._width, 10.0**-digits)
        self._run(lambda cell: bool(self.ceiling - cell.bound <= self._goal()))

    def enclose_minimiser(self) -> Interval | None:
        """An interval that holds every minimiser, if the infimum is attained and one well is proved the lowest."""
        finest = self._pair.swing * _TIE
        self._budget = self._work + MAX_WORK // 4

        def fine(cell: LossCell) -> bool:
            return bool(cell.tolerance <= finest.min(self._goal()) * 2.0**-10)

        def narrow(cell: LossCell) -> bool:
            span = cell.span
            return span.finite and bool(span.high - span.low <= 4 * _WIDTH * (span.size if span.sign else 1))

        try:
            if self._pair.extra:
                self._resolution = self._pair.swing
                self.enclose_value()
            if self.attained:
                self._run(lambda cell: narrow(cell) or (cell.span.finite and fine(cell)))
                while len(self.wells()) > 1 and not all(map(fine, self.cells)):
                    level = max(cell.tolerance for cell in self.cells)
                    self._run(lambda cell, level=level: fine(cell) or cell.tolerance < level)  # type: ignore[misc]
        except AccuracyError:
            pass  # τ* is enclosed already, and the cells still hold every minimiser
        wells = self.wells()
        if len(wells) != 1 or not wells[0].finite or not self.attained:
            return None
        if self._pair.even:
            return None if wells[0].sign else wells[0].hull(-wells[0])
        return wells[0]

    def wells(self) -> list[Interval]:
        """Disjoint intervals that hold every minimiser."""
        wells: list[Interval] = []
        for span in sorted((cell.span for cell in self.cells if cell.bound <= self.ceiling), key=lambda s: s.low):
            if wells and span.low <= wells[-1].high:
                wells[-1] = wells[-1].hull(span)
            else:
                wells.append(span)
        return wells

    def _run(self, settled: Callable[[LossCell], bool]) -> None:
        """Refine the cell of lowest bound until every cell is settled or dropped."""
        kept = []
        try:
            while self.cells:
                cell = heapq.heappop(self.cells)
                if cell.bound <= self.ceiling:
                    kept.append(cell)
                    if not settled(cell):
                        self._refine(cell, settled)
                        kept.pop()
        finally:
            self.cells = [cell for cell in (*self.cells, *kept) if cell.bound <= self.ceiling]
            heapq.heapify(self.cells)

    def _refine(self, cell: LossCell, settled: Callable[[LossCell], bool]) -> None:
        span = cell.span
        sign, reach = (1 if span.high > 0 else -1), abs(span)
        self._work += _CELL_WORK
        if self._work > self._budget or reach.low > _FARTHEST:
            raise AccuracyError(self._missing_step(span))
        margin = lower(self.limit.low - self.ceiling) if self.limit.finite else arb(0)
        slack = (margin if margin > 0 else self._goal()) / 16
        with working_precision(256 + self._pair.extra):
            cell = cell._replace(bound=max(cell.bound, self.far.lower_bound(sign, reach, slack)))
        if (
            self._sums
            and reach.finite
            and reach.low >= 1
            and not cell.tolerance.is_finite()
            and cell.bound <= self.ceiling
        ):
            cell = cell._replace(bound=max(cell.bound, self._sums.lower_bound(sign, reach)))
        if cell.bound > self.ceiling or settled(cell):
            self._add(cell.bound, span, cell.tolerance)
        elif not span.finite:
            self._add(cell.bound, Interval(reach.low, 2 * reach.low) * sign, cell.tolerance)
            self._add(cell.bound, Interval(2 * reach.low, INFINITY) * sign, cell.tolerance)
        else:
            self._subdivide(cell)

    def _subdivide(self, cell: LossCell) -> None:
        span, width = cell.span, cell.span.high - cell.span.low
        sign, tolerance = (1 if span.high > 0 else -1), cell.tolerance
        if not tolerance.is_finite():
            # Cells are first met in order of |κ|, so the last one tells how far L stands above the ceiling.
            least = (self.ceiling.min(self._pair.swing) * 2.0**-12).max(self._pair.swing * 2.0**-40)
            tolerance = upper(((self._heights[sign] - self.ceiling) / 16).max(least))
        fit = model(self._pair, span, tolerance)
        if fit is None:
            middle = ((span.low + span.high) / 2).mid()
            self._add(cell.bound, Interval(span.low, middle), cell.tolerance)
            self._add(cell.bound, Interval(middle, span.high), cell.tolerance)
            return
        self._work += fit.work
        if not cell.tolerance.is_finite():
            self._heights[sign] = fit.polynomial(sign).mid()
        ceiling, parts = low_parts(fit, self.ceiling)
        if ceiling < self.ceiling and parts:
            self.best = float(min(parts, key=lambda part: part[0])[1].ball())
        self.ceiling = ceiling
        for bound, wide in parts:
            if wide.high > span.low and wide.low < span.high:
                part = wide.meet(span)
                shrink = (part.high - part.low) / width
                # A well narrows like the square root of the tolerance, and a narrow interval makes accuracy cheap.
                finer = (tolerance * 2.0**-10 * shrink**4).max(self._finest(part, tolerance))
                self._add(max(bound, cell.bound), part, finer.min(tolerance / 16))

    def _finest(self, part: Interval, tolerance: arb) -> arb:
        """The tolerance that should settle a cell: the goal for τ* first, then the one for κ*."""
        if tolerance > self._goal() / 16:
            return self._goal() / 32
        shrink = (_WIDTH * (part.size if part.sign else 1) / (part.high - part.low)).min(1)
        return tolerance * shrink * shrink * 2.0**-12

    def _missing_step(self, span: Interval) -> str:
        low, high = (float(end) for end in (span.low, span.high))
        if not span.finite or abs(span).low > _FARTHEST:
            return f"the bound for a {self.far.argument} student does not exclude κ from {low:.3g} to {high:.3g}."
        return f"branch and bound ran out of work with κ from {low:.6g} to {high:.6g} still open."
