"""Suprema and infima on a batch: a scan of each segment, and then ever finer scans around its two highest peaks."""

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import Expr
from theorycalc.language.floats.batch import Batch, Rows
from theorycalc.language.floats.segments import FARTHEST, Segments, affordable, body_at, cut, end_values, placed
from theorycalc.language.parts import Part

_SCAN = np.sinh(np.linspace(-1, 1, 97) * np.arcsinh(FARTHEST))
_ZOOM = np.linspace(0, 1, 9)  # each round keeps two of these eight steps
_ROUNDED = 12  # this close to a finite end, an infinite value may be a division by a rounded 0
_ROUNDS = 22
_RESOLVED = 1e-14  # a peak whose neighbours are this close to it, relatively, needs no finer scan
_UNSETTLED = 1e-3  # a peak at the edge of the floats that still rises by this share of itself may be infinite


def extremum(batch: Batch, part: Part) -> Noisy:
    sign = 1 if part.kind == "sup" else -1
    rows = affordable(batch, part, np.arange(batch.count))
    cases, body = batch.inner(rows, {}), sign * part.operands[0]
    low, high = (end_values(cases, end) for end in part.operands[1:])
    segments = cut(cases, body, part.bound, low, high)
    owners = np.concatenate([np.flatnonzero(low <= high), segments.rows])
    best, most = np.full(len(rows), -np.inf), np.full(len(rows), -np.inf)
    if len(owners):
        ends = _heights(cases, body, part.bound, owners, np.concatenate([low[low <= high], segments.high])[:, None])
        found = [(owners, ends.value[:, 0], np.nan_to_num(ends.error[:, 0]))]
        found += _peaks(cases, body, part.bound, segments) if len(segments.rows) else []
        for own, value, error in found:
            np.maximum.at(best, own, value)
            np.maximum.at(most, own, value + error)
    middle = np.where((best <= 0) & (most >= 0), 0, best + (most - best) / 2)
    value = np.where(np.isfinite(best + most), sign * middle, np.nan)
    return placed(batch, part, rows, Noisy(value, most - best + np.spacing(np.abs(best))))


def _heights(batch: Batch, body: Expr, bound: str, rows: Rows, x: Array) -> Noisy:
    """The least that the body may be at each point, and how much more it may be. Without a value it is −∞.

    An error of NaN marks an overflow.
    """
    found = body_at(batch, body, bound, rows, x)
    value, error = found.value[:, :, 0], found.error[:, :, 0]
    known = np.isfinite(value + error + x)
    return Noisy(
        np.where(known, value - error, -np.inf), np.where(known, 2 * error, np.where(value == np.inf, np.nan, 0))
    )


def _peaks(batch: Batch, body: Expr, bound: str, segments: Segments) -> list[tuple[Rows, Array, Array]]:
    """The cases, heights and errors of the peaks. The error is NaN for a segment that has no value, or overflows."""
    count = len(segments.rows)
    scan = _heights(batch, body, bound, segments.rows, segments.points(np.tile(_SCAN, (count, 1)))[0])
    padded = np.pad(scan.value, ((0, 0), (1, 1)), constant_values=-np.inf)
    summits = np.where((scan.value > padded[:, :-2]) & (scan.value >= padded[:, 2:]), scan.value, -np.inf)
    highest = np.argsort(-summits, axis=1, kind="stable")[:, :2]
    picks, ranks = np.nonzero(np.isfinite(np.take_along_axis(summits, highest, axis=1)))
    places = highest[picks, ranks]
    value, error = scan.value[picks, places], scan.error[picks, places]
    before, after = padded[picks, places], padded[picks, places + 2]
    # Where the values end, the peak may be a limit, and the last step tells how far off that is.
    rise = np.where(np.isinf(np.minimum(before, after)), value - np.maximum(before, after), 0)
    limit = np.where(rise > _UNSETTLED * np.abs(value) + np.sqrt(_RESOLVED), np.inf, 2 * rise + error)
    low, high = _SCAN[np.maximum(places - 1, 0)], _SCAN[np.minimum(places + 1, len(_SCAN) - 1)]
    active, edge = np.arange(len(picks)), np.zeros(len(picks), dtype=bool)
    for _ in range(_ROUNDS):
        if not len(active):
            break
        own, s = segments.at(picks[active]), low[active, None] + (high - low)[active, None] * _ZOOM
        heights, each = _heights(batch, body, bound, own.rows, own.points(s)[0]), np.arange(len(active))
        top = heights.value.argmax(axis=1)
        left, right = np.maximum(top - 1, 0), np.minimum(top + 1, len(_ZOOM) - 1)
        value[active], noise = heights.value[each, top], heights.error[each, top]
        drop = value[active] - np.minimum(heights.value[each, left], heights.value[each, right])
        edge[active] = np.isinf(drop) | (np.abs(s[each, top]) >= FARTHEST * (1 - _RESOLVED))
        error[active], low[active], high[active] = noise + drop, s[each, left], s[each, right]
        active = active[drop > _RESOLVED * np.abs(value[active]) + noise]
    beside_end = (_SCAN < -_ROUNDED) | ((_SCAN > _ROUNDED) & np.isfinite(segments.high - segments.low)[:, None])
    holes = np.flatnonzero(np.isinf(scan.value).all(axis=1) | (np.isnan(scan.error) & ~beside_end).any(axis=1))
    return [
        (segments.rows[picks], value, np.where(edge, limit, error)),
        (segments.rows[holes], np.full(len(holes), -np.inf), np.full(len(holes), np.nan)),
    ]
