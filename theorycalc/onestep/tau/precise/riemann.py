"""A cheap lower bound of L over a range of κ: a lower Riemann sum on a geometric lattice.

When x and κ each lie between points 2^(j/16) of the lattice, so does κx, and one table of h's ranges serves every κ.
The bound is good to a few percent, at any scale, which excludes most of the line without any quadrature.
"""

from flint import arb

from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.balls import lower
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.gaussian.precise.majorant import upper_tail
from theorycalc.onestep.tau.precise.pair import BallPair

_STEPS = 16  # to an octave
_LAST = 3 * _STEPS  # x = 8


def _cell(index: int) -> Interval:
    return Interval(arb(2) ** (arb(index) / _STEPS), arb(2) ** (arb(index + 1) / _STEPS))


class RiemannSums:
    def __init__(self, pair: BallPair) -> None:
        self._pair = pair
        self._targets: dict[tuple[int, int], tuple[arb, Interval]] = {}
        self._students: dict[tuple[int, int], Interval] = {}

    def _target(self, side: int, index: int) -> tuple[arb, Interval]:
        """The probability of a cell of x, and the target's range on it."""
        if (side, index) not in self._targets:
            cell = _cell(index)
            mass = upper_tail(arb(2) ** (arb(index) / _STEPS)) - upper_tail(arb(2) ** (arb(index + 1) / _STEPS))
            self._targets[side, index] = (
                mass,
                values_over(self._pair.teacher, cell * side) - Interval(self._pair.shift()),
            )
        return self._targets[side, index]

    def _student(self, side: int, index: int) -> Interval:
        if (side, index) not in self._students:
            self._students[side, index] = self._pair.h.between(_cell(index) * side)
        return self._students[side, index]

    def lower_bound(self, sign: int, span: Interval) -> arb:
        """A number below L(sign·k) for every k in a finite interval of positive numbers."""
        with working_precision(64):
            first = int((span.low.log_base(2) * _STEPS).lower().floor().fmpz())
            last = int((span.high.log_base(2) * _STEPS).upper().ceil().fmpz())
            width, start, total = last - first + 1, -last - 4 * _STEPS, arb(0)
            for side in (1, -1):
                ranges = [self._student(side * sign, j) for j in range(start + first, _LAST + last)]
                lows, highs = [r.low for r in ranges], [r.high for r in ranges]
                for k, index in enumerate(range(start, _LAST)):
                    mass, target = self._target(side, index)
                    gap = min(lows[k : k + width]) - target.high
                    if not gap > 0:
                        gap = target.low - max(highs[k : k + width])
                    if gap > 0:
                        total += mass * gap * gap
            return lower(total)
