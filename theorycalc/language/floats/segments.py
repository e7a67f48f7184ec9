"""The range of a bound variable on a batch: cut into segments, each with a logarithmic coordinate.

The coordinate s runs over the whole line. Towards either end of a segment it is the logarithm of the distance, so a
feature of any scale there, and a singularity at the end itself, is about 1 wide in s.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.language.binders import is_endless, landmarks
from theorycalc.language.floats.batch import Batch, Rows
from theorycalc.language.parts import BINDERS, Part, infinite_side, parts_of, shape_of

FARTHEST = 690.0  # the coordinate at which the distance is about to leave the floats
_WIDEST = 1e150  # a wider range is cut, so that the coordinate still resolves its lower end
_MOST_LANDMARKS = 6
_CHUNK = 1 << 15  # points that are evaluated at once, so that they stay in the cache
_SMOOTH_POINTS, _USUAL_POINTS = 50, 300  # that one case takes: of a finite integral, and of any other binder
_STEPS_PER_CALL, _OPERATIONS_PER_POINT = 30, 3  # what a rule does with the values of a body
_POINTS_PER_TERM = 2  # of ``Reading.work``


class Segments(NamedTuple):
    """Each belongs to the case in ``rows``, and has at most one infinite end."""

    rows: Rows
    low: Array
    high: Array

    def at(self, picks: Rows) -> "Segments":
        return Segments(self.rows[picks], self.low[picks], self.high[picks])

    def points(self, s: Array) -> tuple[Array, Array]:
        """The points at the coordinates, one row for each segment, and dx/ds there."""
        low, high = self.low[:, None], self.high[:, None]
        small = np.exp(-np.abs(s))
        distance = (high - low) * (small / (1 + small))
        inside = np.where(s < 0, low + distance, high - distance)
        if (finite := np.isfinite(high - low)).all():
            return inside, distance / (1 + small)
        far = np.exp(s)
        outside = np.where(np.isfinite(low), low + far, high - far)
        return np.where(finite, inside, outside), np.where(finite, distance / (1 + small), far)


def end_values(batch: Batch, end: Expr) -> Array:
    side = infinite_side(end)
    return np.full(batch.count, side * np.inf) if side else batch.numbers(end)


def cut(batch: Batch, body: Expr, bound: str, low: Array, high: Array) -> Segments:
    """Each case's range, cut at 0 and at the body's landmarks. An empty range has no segment."""
    marks = dict.fromkeys([ZERO, *(mark for mark in landmarks(body, bound) if not shape_of(mark))])
    inner = [batch.numbers(mark) for mark in list(marks)[:_MOST_LANDMARKS]]
    inner += [np.where(np.isfinite(high - low) & (high - low > _WIDEST), low + _WIDEST, low)]
    edges = np.sort([low, *(np.where((low < x) & (x < high), x, low) for x in inner), high], axis=0).T
    rows, places = np.nonzero((edges[:, :-1] < edges[:, 1:]) & (low < high)[:, None])
    return Segments(rows, edges[rows, places], edges[rows, places + 1])


@lru_cache(maxsize=512)
def _cost(formula: Expr) -> int:
    """Roughly the points at which one value of the formula evaluates its innermost body."""

    def own(part: Part) -> int:
        if part.kind not in BINDERS:
            return 1
        return _USUAL_POINTS if is_endless(part) or part.kind in ("sup", "inf") else _SMOOTH_POINTS

    return max((own(part) * max(map(_cost, part.operands), default=1) for part in parts_of(formula)), default=1)


def affordable(batch: Batch, part: Part, wanted: Rows) -> Rows:
    """As many of the cases as the work allows. The rest are counted as unread."""
    most = max(_POINTS_PER_TERM * batch.reading.work // (_cost(part) * int(np.prod(batch.dimensions(part)))), 1)
    batch.reading.unread += max(len(wanted) - most, 0)
    return wanted[:most]


def body_at(batch: Batch, body: Expr, bound: str, rows: Rows, x: Array, *, whole: bool = False) -> Noisy:
    """The body at a row of points for each of the cases, in the shape (cases, points, entries)."""
    flat, owners = x.ravel(), np.repeat(rows, x.shape[1])
    step = max(min(_CHUNK, _POINTS_PER_TERM * batch.reading.work // _cost(body)), 1)
    values, errors = [], []
    batch.reading.charge(_STEPS_PER_CALL, _OPERATIONS_PER_POINT * len(flat))
    for start in range(0, len(flat), step):
        points = flat[start : start + step, None, None]
        given = Noisy.of(points) if whole else Noisy(points, EPS * np.abs(points))
        result = batch.inner(owners[start : start + step], {bound: given})(body)
        shape = (len(points), *result.value.shape[1:])
        values.append(np.broadcast_to(result.value, shape))
        # A product of factorials that is exactly 0 has no logarithm to estimate its error by.
        errors.append(np.broadcast_to(np.where((result.value == 0) & np.isnan(result.error), 0, result.error), shape))
    return Noisy(*(np.concatenate(stack).reshape(*x.shape, -1) for stack in (values, errors)))


def placed(batch: Batch, part: Part, rows: Rows, found: Noisy) -> Noisy:
    """The part's stack, from the flat values of the cases at the rows. The others have none.

    Nor has one whose error is infinite: it may diverge, which only balls can tell.
    """
    shape = (batch.count, *batch.dimensions(part))
    result = Noisy(np.full(shape, np.nan), np.zeros(shape))
    result.value[rows], result.error[rows] = (a.reshape(len(rows), *shape[1:]) for a in (found.value, found.error))
    result.value[np.isinf(result.error)] = np.nan
    return result
