"""A case that lies where a search stops short, followed on: its remote numbers get ever more digits.

With each doubling of the digits, a power of them gains more than before, a logarithm twice as much, and an iterated
logarithm as much. What falls behind its own pace is slowing down, and may well be bounded.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from theorycalc.core.floats import EPS, Array
from verification.claims.ranges import Integer, Real
from verification.claims.search.problem import Readings
from verification.claims.search.space import Space
from verification.claims.verdict import SAME_RATIO

POWERS = 2.0 ** np.arange(-3, 6)  # of each remote number; the fourth row is the case itself
MOST_DIGITS = 300  # of a number; the entries of an array get half, since they are squared
_NEAR_END = 1e-8  # relative: halfway, in digits, to the last float before an end other than 0
_TINY_ENTRY = 1e-6  # a descent towards a face of a simplex or a box gets at least this near
_NEAR_EDGE = 1e-5  # relative: a descent towards the edge of a condition gets at least this near
_MUCH = 0.01  # of a score: a root that ends at an edge gains less with its last step, and a pole more
_SLOWING = 0.97  # of the gain that the doublings before lead one to expect


class Course(NamedTuple):
    """How a score ends. If it is still moving, ``gain`` is the share of it that came with the ``last`` row.

    It is ``cut`` if it turns back, or its way leaves the domain.
    """

    trend: Literal["settled", "slowing", "growing", "cut", "unknown"] = "unknown"
    gain: float = 0.0
    last: int = 0


def number_ray(span: Real, value: float, far: float) -> Array:
    """The value in each row, or NaN where the floats end. Beyond ``far`` or its reciprocal it is remote."""
    with np.errstate(all="ignore"):
        if abs(value) > far:
            sizes = _within(abs(value) ** POWERS, MOST_DIGITS)
            if math.isinf(span.high if value > 0 else span.low):
                return np.copysign(np.round(sizes) if isinstance(span, Integer) else sizes, value)
        if 0 < abs(value) < 1 / far and span.low <= 0 <= span.high:
            return np.copysign(_within(abs(value) ** POWERS, MOST_DIGITS), value)
        for end in (span.low, span.high):
            if end and 0 < abs(gap := value / end - 1) < _NEAR_END:
                values = np.where(POWERS == 1, value, end * (1 + np.copysign(abs(gap) ** POWERS, gap)))
                return np.where(values == end, np.nan, values)
    return np.full(len(POWERS), value)


def array_ray(entries: Array, far: float) -> Array:
    """The same for an array, which is scaled as a whole. If its size is ordinary, only its tiny entries shrink."""
    sizes = np.abs(entries)
    with np.errstate(all="ignore"):
        if sizes.max() > far or 0 < sizes.max() < 1 / far:
            return np.outer(_within(sizes.max() ** POWERS, MOST_DIGITS / 2), entries / sizes.max())
        shrunk = np.copysign(_within(sizes ** POWERS[:, None], MOST_DIGITS), entries)
    return np.where((sizes > 0) & (sizes < _TINY_ENTRY), shrunk, entries)


def space_ray(space: Space, point: Array) -> Array:
    """The case's way outwards, which ends where the ranges do."""
    far, rows = 10.0 ** (space.reach / 2), np.tile(point, (len(POWERS), 1))
    for k, scalar in enumerate(space.scalars.values()):
        rows[:, k] = number_ray(scalar, float(point[k]), far)
        if isinstance(scalar, Integer):  # it may be the length of a loop
            rows[:, k] = inwards(rows[:, k])
    for block in space.block.values():
        rows[:, block] = array_ray(point[block], far)
    return space.project(rows, MOST_DIGITS) if len(rows := moving(rows)) else rows


def edge_ray(point: Array, inner: Array, gap: float) -> Array:
    """The way from an inner case to one that lies within a relative ``gap`` of an open edge of the domain."""
    if not gap < _NEAR_EDGE:
        return np.empty((0, len(point)))
    shares = max(gap, EPS) ** POWERS[POWERS < 1]
    return np.array([*(point + shares[:, None] * (inner - point)), point])


def edge_gap(sides: Iterable[Sequence[Array]]) -> float:
    """The least relative gap between the two sides of strict conditions at a case, if neither is 0."""
    gaps = (abs(left[0] / right[0] - 1) for left, right, *_ in sides if left[0] and right[0])
    return float(min(gaps, default=math.inf))


def typical(readings: Readings, scores: Array) -> Array:
    """A case of middling score."""
    order = np.argsort(scores, kind="stable")
    return np.asarray(readings.points[order[np.isfinite(scores).sum() * 3 // 4]])


def inwards(values: Array) -> Array:
    """A ray that goes no farther than its case."""
    return np.where((POWERS > 1) & (values != values[POWERS == 1]), np.nan, values)


def moving(rows: Array) -> Array:
    """The rows that floats hold; none if nothing is remote."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    return rows if (rows != rows[:1]).any() else rows[:0]


def followed(
    edge: Array, rows: Array, survey: Callable[[Array], Readings], score: Callable[[Readings], Array]
) -> tuple[Readings | None, Course]:
    """The readings and the course along an ``edge_ray`` if the score has a pole there, or else along the other rows."""
    if len(edge) and (found := _along(edge, survey, score))[1].gain > _MUCH:
        return found
    return _along(rows, survey, score) if len(rows) else (None, Course())


def _along(
    rows: Array, survey: Callable[[Array], Readings], score: Callable[[Readings], Array]
) -> tuple[Readings, Course]:
    """The readings along a ray, for as long as the score keeps falling, and its course."""
    ray = survey(rows[: np.count_nonzero(POWERS <= 1)])
    while (found := _course(score(ray))).gain and found.last + 1 == len(ray.points) < len(rows):
        ray = Readings.joined([ray, survey(rows[len(ray.points)][None])])
    # Where a condition cuts the way off, the score may end there or go on along the edge.
    return ray, Course("cut") if found.gain and ray.shortfall[-1] else found


def _course(scores: Array) -> Course:
    """That of a score along a ray. Lower scores are more extreme, and infinite ones are unknown."""
    known = np.flatnonzero(np.isfinite(scores))
    if len(known) < 3 or known[-1] - known[-3] != 2:
        return Course()
    (before, last), size = -np.diff(scores[known[-3:]]), abs(scores[known[-1]])
    # Where a power of the remote number fades, each gain is the square of the last.
    left = abs(last) * (last / before) ** 2 if 0 < last < before else abs(last)
    if left <= SAME_RATIO * size:
        return Course("settled")
    if min(before, last) <= 0:
        return Course("cut" if before > 0 else "unknown")
    # log(n)/(100 + log(n)) long gains more than before, but by a factor that falls.
    earlier = scores[known[-3] - 1] - scores[known[-3]] if known[-3] - 1 in known else 0.0
    factor = max(before / earlier, 1.0) if earlier > 0 else 1.0
    trend: Literal["slowing", "growing"] = "slowing" if last < _SLOWING * factor * before else "growing"
    return Course(trend, float(last / (size or last)), int(known[-1]))


def _within(sizes: Array, digits: float) -> Array:
    return np.where(np.abs(np.log10(sizes)) <= digits, sizes, np.nan)
