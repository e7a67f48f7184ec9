"""The cases whose sides overflow or underflow floats, searched in ball arithmetic.

Whether a case fails, and the ratio of its sides, do not change when both sides are divided by one power of two. So a
judgement is scaled back into the floats, where the scores of the ordinary search rank it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from flint import arb
from numpy.typing import NDArray

from theorycalc.core.floats import Array
from theorycalc.core.precision import working_precision
from verification.claims.search.problem import Case, Readings
from verification.claims.search.space import distinct
from verification.claims.verdict import SAME_RATIO

Score = Callable[[Readings], Array]

_TINY = 1e-290  # sides below this are losing their digits, and have no ratio in floats
_OUTER = 1e100  # sides this far from 1 show where the ratio is heading as they leave the floats
_BITS = 128
_FLAT = SAME_RATIO / 100  # a relative change of the score that cannot reach the digits of a constant
_FIRST_STEP, _FINEST_STEP = 1e-3, 1e-15  # as shares of the value that is moved
_GROW, _SHRINK = 4, 8  # a step after it succeeds, and after it fails both ways
_STEEP = 1000  # a score that grows so many times in the last step to an end may have a pole there
_SPIKE = 1e-3  # the relative rise of the score, a first step to either side, that marks a narrow peak
_SHORTER = 0.9  # the share of its terms with which a case is read again, to see the trend
_LONGEST_SEED = 0.3  # of the greater work
_MOST_COLUMNS = 6  # whose ends are tried
_RESTARTS, _RUNNER_UP = 24, 0.05  # further descents, from cases whose score is within this share of the best
_CELLS = 900  # of a grid over the lost cases; the greater work among scalars affords a case in each
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, wherever they are cut off
_SPREAD_SHARE, _FEWEST_SPREAD = 1 / 6, 16  # of the work, and the fewest cases for which a spread is worth that


def rescaled(case: Case) -> Case:
    """The judgement with its numbers divided by a power of two that brings the larger side near 1."""
    if case.balls is None:
        return case
    with working_precision(_BITS):
        left, right, difference = case.balls
        mantissa, exponent = max(left.abs_upper(), right.abs_upper()).man_exp()
        unit = arb((1, -int(exponent) - int(mantissa).bit_length()))
        slack = math.copysign(float(difference * unit), case.slack) if case.slack else 0.0
        error = float((left.rad() + right.rad()) * unit)
        if not (left.contains(0) or right.contains(0)):  # it is the ratio's error that counts, however large that is
            smaller = min(left.abs_lower(), right.abs_lower())
            error = float((left.rad() / abs(left) + right.rad() / abs(right)) * smaller * unit)
        return Case(case.status, float(left * unit), float(right * unit), slack, error, case.basis)


def too_small(readings: Readings) -> NDArray[np.bool_]:
    """The cases whose sides may have underflowed. Floats cannot tell them from those in which both are exactly 0."""
    size = np.abs(readings.left) + np.abs(readings.right)
    return np.asarray(readings.usable & ((size < _TINY) | ((size < readings.error) & (readings.error < 1 / _OUTER))))


def underflowed(readings: Readings) -> NDArray[np.bool_]:
    """The cases whose sides are too small for floats to tell apart."""
    return too_small(readings) & readings.unsure


def _lost_kinds(readings: Readings) -> list[NDArray[np.bool_]]:
    """The cases that underflowed, those that overflowed, and those with no value, which either may have caused."""
    unread = (readings.shortfall == 0) & ~(readings.usable & np.isfinite(readings.slack))
    infinite = np.isinf(readings.left) | np.isinf(readings.right)
    return [too_small(readings), unread & infinite, unread & ~infinite]


def lost(readings: Readings) -> NDArray[np.bool_]:
    """The cases of the domain that floats could not read for the size of their numbers, or for no known cause."""
    return np.asarray(np.any(_lost_kinds(readings), axis=0))


@dataclass(kw_only=True)
class LostRegion:
    """Cases that are laid out alike, with their ``readings`` in floats. ``judged`` collects those read in balls.

    ``numbers`` maps the columns that can be moved to whether they are whole, and ``counts`` are those among them that
    set the ``cost`` of a case. It ``is_box`` if moving them one at a time reaches every case. ``judge`` takes a case
    and the work that is left, and gives its judgement and the work spent. ``hints`` are cases to try first.
    """

    readings: Readings
    numbers: Mapping[int, bool]
    is_box: bool
    project: Callable[[Array], Array]
    survey: Callable[[Array], Readings]
    judge: Callable[[Array, float], tuple[Case, float]]
    cost: Callable[[Array], Array]
    counts: Sequence[int] = ()
    hints: Sequence[Array] = ()
    judged: dict[bytes, tuple[Array, Case]] = field(default_factory=dict)

    @property
    def scaled(self) -> Readings:
        """The judgements so far, as readings."""
        points = np.array([point for point, _ in self.judged.values()])
        shape = len(self.judged), self.readings.points.shape[1]
        return Readings.of(points.reshape(shape), [rescaled(case) for _, case in self.judged.values()])

    @property
    def compared(self) -> int:
        """How many cases were judged whose sides are too large or too small for floats."""
        return sum(case.balls is not None for _, case in self.judged.values())

    @property
    def violated(self) -> list[Array]:
        """The cases that fail, the cheapest first."""
        points = [point for point, case in self.judged.values() if case.status == "violated"]
        return sorted(points, key=lambda point: (self.cost(point[None])[0], np.abs(point).sum()))

    @property
    def unjudged(self) -> Readings:
        """The readings that floats lost, and that no judgement has made up for."""
        own = self.readings.take(lost(self.readings))
        known = {key for key, (_, case) in self.judged.items() if case.status != "unresolved"}
        return own.take(np.array([point.tobytes() not in known for point in own.points], dtype=bool))

    @property
    def has_underflow(self) -> bool:
        """Whether some of the sides that are too small are known not to be exactly 0."""
        small = self.readings.take(too_small(self.readings))
        if small.left.any() or small.right.any():
            return True
        return any(case.balls and abs(case.left) + abs(case.right) < _TINY for _, case in self.judged.values())


class PastFloats:
    """Lowers the ``score`` over the lost cases of some regions, with the lesser of two amounts of ``work``.

    It gets the greater once the score is seen to fall as the sides leave the floats. ``is_lower`` tells whether it
    went below all that floats read, and ``is_open`` whether it may go lower still where the search could not follow.
    """

    def __init__(self, regions: Sequence[LostRegion], score: Score, work: tuple[float, float]) -> None:
        self.regions, self._score, (self._allowed, self._most) = regions, score, work
        self._spent, self._in_floats = 0.0, math.inf
        self._best: tuple[float, LostRegion, Array] | None = None
        self.is_lower = self.is_open = False

    @property
    def matters(self) -> bool:
        """Whether the cases that were judged bear on the sharpest constant."""
        return self.is_lower or any(region.violated for region in self.regions)

    def run(self, others: Sequence[Readings] = (), *, falling: bool = False) -> None:
        """``others`` are further readings of the domain, which may have shown that the score is ``falling``."""
        if not (regions := [region for region in self.regions if lost(region.readings).any()]):
            return
        self._in_floats = min(map(self._least, (*others, *(region.readings for region in self.regions))))
        falling = falling or any(map(self._falls_with_length, regions))
        self._allowed = self._most if falling else self._allowed
        if math.isinf(self._in_floats):  # floats compared nothing, so one case at least is worth its cost
            cheapest = min(region.cost(region.readings.points[lost(region.readings)]).min() for region in regions)
            self._allowed = min(max(self._allowed, cheapest / _SHORTER), self._most)
        for _ in range(2):  # the first round may earn more work, and with it longer cases
            allowed = self._allowed
            for k, region in enumerate(regions):
                self._read_all(region, self._seeds(region), (self._allowed - self._spent) / (len(regions) - k) / 3)
            if allowed == self._allowed:
                break
        is_settled, best = self._descend(), self._best
        for region in regions:
            self._read_all(region, self._spread(region), _SPREAD_SHARE * self._allowed / len(regions))
        is_settled = is_settled if self._best is best else self._descend()
        is_settled = self._restart(regions, is_settled=is_settled) if self.is_lower else is_settled
        self.is_open = (falling or self.is_lower) and not is_settled

    def _restart(self, regions: Sequence[LostRegion], *, is_settled: bool) -> bool:
        """Descend from the runners-up of the spread too: a ratio that oscillates has many peaks of about one height."""
        assert self._best is not None
        starts = []
        for region in regions:
            scaled, spread = region.scaled, {point.tobytes() for point in self._spread(region)}
            starts += [
                (float(score), region, point)
                for score, point in zip(self._score(scaled), scaled.points, strict=True)
                if _is_below(self._best[0], score, SAME_RATIO)
                and not _is_below(self._best[0], score, _RUNNER_UP)
                and point.tobytes() in spread
            ]
        for start in sorted(starts, key=lambda start: start[0])[:_RESTARTS]:
            if self._spent > self._allowed / 2:
                break
            best, self._best = self._best, start
            came_to_rest = self._descend()
            if _is_below(self._best[0], best[0], _FLAT):
                is_settled = came_to_rest
            else:
                self._best = best
        return is_settled

    def _least(self, readings: Readings) -> float:
        """The lowest score, without its allowance for the error."""
        scores = self._score(readings)
        if not np.isfinite(scores).any():
            return math.inf
        return float(self._score(readings.take([np.argmin(scores)])._replace(error=np.zeros(1)))[0])

    def _anchors(self, region: LostRegion) -> Array:
        """The best case among those about to leave the floats, and the best of all, as far as there are any."""
        readings = region.readings
        scores, size = self._score(readings), np.abs(readings.left) + np.abs(readings.right)
        outer = np.where((size > _OUTER) | (size < 1 / _OUTER), scores, np.inf)
        return np.asarray(readings.points[[np.argmin(own) for own in (outer, scores) if np.isfinite(own).any()]])

    def _falls_with_length(self, region: LostRegion) -> bool:
        """Whether more terms lower the score where the sides are about to leave the floats."""
        if not region.counts or len(anchors := self._anchors(region)) < 2:
            return False
        points = np.tile(anchors[0], (2, 1))
        points[1, region.counts] *= _SHORTER
        readings = region.survey(region.project(points))
        return _is_below(float(self._score(readings)[0]), self._least(readings.take([1])), SAME_RATIO)

    def _seeds(self, region: LostRegion) -> Array:
        """The best cases of the floats moved to the ends of the lost ones, and those ends themselves."""
        kinds = [region.readings.points[kind] for kind in _lost_kinds(region.readings) if kind.any()]
        columns = [*region.counts, *(column for column in region.numbers if column not in region.counts)]
        columns, moved, ends = columns[:_MOST_COLUMNS], [], []
        for points in kinds:
            rows = {column: points[np.argsort(-np.abs(points[:, column]))[[0, -1]]] for column in columns}
            for anchor in self._anchors(region):
                for chosen in [*([column] for column in columns), columns]:
                    moved.append(anchor.copy())
                    moved[-1][chosen] = [rows[column][0, column] for column in chosen]
            ends += [*(row for pair in rows.values() for row in pair), points[len(points) // 2]]
            ends += [points[pick(points[:, column])] for column in columns for pick in (np.argmin, np.argmax)]
        # Without counts the far cases are the slow ones, and the nearest already show where the score is heading.
        nearest = (
            [] if region.counts else [points[np.argmin(np.abs(points).max(axis=1, initial=0))] for points in kinds]
        )
        seeds = np.array([*region.hints, *nearest, *moved, *ends])
        # A case that costs too much is tried with fewer terms. The descent from it needs work as well.
        affordable = (self._allowed - self._spent) * (_LONGEST_SEED if self._allowed == self._most else _SHORTER)
        seeds[:, region.counts] *= np.minimum(affordable / region.cost(seeds), 1)[:, None]
        seeds = region.project(seeds)
        seeds = seeds[distinct(seeds)]
        return np.asarray(seeds[lost(region.survey(seeds))])

    def _spread(self, region: LostRegion) -> Array:
        """The lost cases that are cheap, in an order whose every start is spread over them all."""
        points = region.readings.points[lost(region.readings)]
        points = points[region.cost(points) <= _SPREAD_SHARE * self._allowed / _FEWEST_SPREAD]
        if len(points) and region.numbers:
            # The descents of the floats crowd a few places, so one case of each cell of a grid comes first.
            numbers = points[:, list(region.numbers)] / 2  # whose differences cannot overflow
            shares = (numbers - numbers.min(axis=0)) / np.maximum(np.ptp(numbers, axis=0), _TINY)
            firsts = distinct(np.floor(shares * _CELLS ** (1 / len(region.numbers))))
            return np.concatenate([_scattered(points[firsts]), _scattered(np.delete(points, firsts, axis=0))])
        return _scattered(points)

    def _read_all(self, region: LostRegion, points: Array, share: float) -> None:
        limit = self._spent + share
        for point in points:
            if self._spent >= limit:
                return
            self._read(region, point)

    def _read(self, region: LostRegion, point: Array) -> float | None:
        """The score of a case in balls; None if the work that is left does not suffice."""
        if (key := point.tobytes()) not in region.judged:
            if region.cost(point[None])[0] > self._allowed - self._spent:
                return None
            case, work = region.judge(point, self._allowed - self._spent)
            region.judged[key], self._spent = (point, case), self._spent + work
        score = float(self._score(Readings.of(point[None], [rescaled(region.judged[key][1])]))[0])
        if _is_below(score, math.inf if self._best is None else self._best[0], _FLAT):
            self._best = score, region, point
        if _is_below(score, self._in_floats, SAME_RATIO):
            self.is_lower, self._allowed = True, self._most
        return score

    def _descend(self) -> bool:
        """Move the best case's numbers in turn while that helps, and tell whether it came to rest at a minimum."""
        if self._best is None:
            return False
        region = self._best[1]
        pending = list(region.numbers)
        while pending:
            column, before = pending.pop(0), self._best
            if not self._along(region, column):
                return False
            if self._best is not before:
                pending = [other for other in region.numbers if other != column]
        return region.is_box

    def _along(self, region: LostRegion, column: int) -> bool:
        """Search one number, by steps that grow while they succeed."""
        assert self._best is not None
        is_whole, size = region.numbers[column], abs(self._best[2][column]) or 1.0
        # An odd step also tries the other parity, on which a sum with alternating signs depends.
        step = first = 2 * math.floor(_FIRST_STEP * size / 2) + 1 if is_whole else _FIRST_STEP * size
        while True:
            best, scores = self._best, []
            for sign, point in _neighbours(region, best[2], column, step):
                score = self._read(region, point)
                if score is None or region.judged[point.tobytes()][1].status == "unresolved":
                    return False
                scores.append(score)
                if self._best is not best:
                    step *= sign * _GROW
                    break
            else:
                at_an_end = len(scores) < 2
                if abs(step) <= first and at_an_end:
                    return is_whole or not any(_STEEP * abs(own) < abs(best[0]) for own in scores)
                if abs(step) <= first and all(_is_below(best[0], own, _SPIKE) for own in scores):
                    return not len(region.unjudged.points)  # so narrow a peak is likely to be one of many
                if abs(step) <= first and not any(_is_below(best[0], own, _FLAT) for own in scores):
                    return True
                if abs(step) <= max(_FINEST_STEP * abs(best[2][column]), 1 if is_whole else 0):
                    return is_whole  # a real number whose score is still steep lies beside a pole
                step = first if at_an_end else max(round(abs(step) / _SHRINK), 1) if is_whole else step / _SHRINK


def _scattered(points: Array) -> Array:
    return np.asarray(points[np.argsort(np.argsort(np.arange(len(points)) * _GOLDEN % 1))])


def _neighbours(region: LostRegion, point: Array, column: int, step: float) -> Iterator[tuple[int, Array]]:
    """The cases a step ahead and a step back, as far as the range goes on."""
    for sign in (1, -1):
        moved = point.copy()
        moved[column] += sign * step
        if (moved := region.project(moved[None])[0])[column] != point[column]:
            yield sign, moved


def _is_below(score: float, other: float, margin: float) -> bool:
    return math.isfinite(score) and score + margin * abs(score) < other
