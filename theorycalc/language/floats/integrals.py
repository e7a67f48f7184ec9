"""Integrals on a batch, by Clenshaw–Curtis panels that are halved for all cases at once.

One panel serves a segment on which the body is smooth. Any other is integrated in its logarithmic coordinate.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import Expr
from theorycalc.language.floats.batch import Batch, Rows
from theorycalc.language.floats.segments import FARTHEST, Segments, affordable, body_at, cut, end_values, placed
from theorycalc.language.parts import Part, infinite_side

_DEGREE = 32
_LAST_TERMS = 4  # of a panel's Chebyshev series, whose size estimates its error
_TOLERANCE = 1e-12  # of one panel, relative to the integral of the body's size
_EDGES = np.array([-FARTHEST, -160, -40, -12, -3, 3, 12, 40, 160, FARTHEST])
_OUTSKIRTS = 10  # beyond this coordinate, a value that is all rounding counts as missing
_LOST_WIDTH = 10  # plus twice the coordinate: what lies beyond the last value is taken to be at most so wide
_UNTRUSTED = 0.02  # a larger share of the integral lost in that way suggests that it diverges
_QUIET = 1e-8  # a panel with a larger share of rounding may have a jump or a pole at its end
_ANYTHING = 1e300  # the error of a value of which nothing is known, though nothing suggests that it is infinite
_UNDERFLOW = 1e-250  # a weighted value below it, error included, is small rather than missing
_ROUNDS = 24
_PANELS_PER_SEGMENT = 8  # in one round, on average
_SPARE_PANELS = 400


class _Panels(NamedTuple):
    """For each panel and entry: the integral, that of the size, and the errors of the rule, rounding and the ends."""

    value: Array
    mass: Array
    error: Array
    noise: Array
    lost: Array


@cache
def _rule() -> tuple[Array, Array, Array]:
    """The nodes and weights on [0, 1], and the map from values to the last Chebyshev coefficients."""
    nodes = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)
    coefficients = np.linalg.inv(np.polynomial.chebyshev.chebvander(nodes, _DEGREE)).astype(float)
    means = np.array([0 if k % 2 else 1 / (1 - k * k) for k in range(_DEGREE + 1)])
    return (nodes + 1) / 2, means @ coefficients, coefficients[-_LAST_TERMS:]


def integral(batch: Batch, part: Part) -> Noisy:
    body, *ends = part.operands
    rows = affordable(batch, part, np.arange(batch.count))
    cases = batch.inner(rows, {})
    low, high = (end_values(cases, end) for end in ends)
    size = int(np.prod(batch.dimensions(part)))
    found = integrated(cases, body, part.bound, np.minimum(low, high), np.maximum(low, high), size)
    doubt = sum(cases(end).error[:, 0] for end in ends if not infinite_side(end))
    moved = np.where(low == high, 0, 1 / np.abs(high - low))[:, None] * doubt * np.abs(found.value)
    return placed(batch, part, rows, Noisy(np.sign(high - low)[:, None] * found.value, found.error + moved))


def integrated(batch: Batch, body: Expr, bound: str, low: Array, high: Array, size: int) -> Noisy:
    """The integral of each of the body's ``size`` entries, in the shape (cases, entries)."""
    segments = cut(batch, body, bound, low, high)
    totals = np.zeros((len(_Panels._fields), batch.count, size))
    rough = np.ones(len(segments.rows), dtype=bool)
    if len(finite := np.flatnonzero(np.isfinite(segments.high - segments.low))):
        rows, start, end = segments.at(finite)
        x = start[:, None] + (end - start)[:, None] * _rule()[0]
        panels = _panels(body_at(batch, body, bound, rows, x), end - start)
        close = (panels.error <= _TOLERANCE * panels.mass + panels.noise) & (panels.noise <= _QUIET * panels.mass)
        smooth = np.flatnonzero((close & np.isfinite(panels.mass)).all(axis=1))
        _add(totals, rows[smooth], np.array(panels)[:, smooth])
        rough[finite[smooth]] = False
    if rough.any():
        _refine(batch, body, bound, segments.at(np.flatnonzero(rough)), totals)
    value, mass, error, noise, lost = totals
    # Where every sample is 0, or the rule is far from settled, a peak may lie between the samples.
    unseen = np.isin(np.arange(batch.count), segments.rows[rough]) & ~mass.any(axis=1)
    error[unseen[:, None] | (error > _UNTRUSTED * mass + _UNDERFLOW)] = _ANYTHING
    return Noisy(value, np.where(lost > _UNTRUSTED * mass, np.inf, error + noise + lost + 4 * EPS * mass))


def _add(totals: Array, rows: Rows, panels: Array) -> None:
    np.add.at(totals.swapaxes(0, 1), rows, panels.swapaxes(0, 1))


def _panels(values: Noisy, widths: Array) -> _Panels:
    _, weights, last = _rule()
    value, mass, noise = (widths[:, None] * (weights @ a) for a in (values.value, np.abs(values.value), values.error))
    return _Panels(value, mass, widths[:, None] * np.abs(last @ values.value).sum(axis=1), noise, np.zeros_like(mass))


def _refine(batch: Batch, body: Expr, bound: str, segments: Segments, totals: Array) -> None:
    """Add the segments' integrals to the totals."""
    edges = np.broadcast_to(_EDGES, (len(segments.rows), len(_EDGES)))
    at_edges, _ = _weighted(batch, body, bound, segments, edges)
    sizes = np.nan_to_num(np.abs(at_edges.value), nan=np.inf)
    matters = (sizes >= EPS * _TOLERANCE * sizes.max(axis=1, keepdims=True)).any(axis=2)
    picks, places = np.nonzero(matters[:, :-1] | matters[:, 1:] | (np.abs(_EDGES[:-1] + _EDGES[1:]) == 0))
    start, width = _EDGES[places], np.diff(_EDGES)[places]
    for round_ in range(_ROUNDS):
        own, s = segments.at(picks), start[:, None] + width[:, None] * _rule()[0]
        values, missing = _weighted(batch, body, bound, own, s)
        last = np.abs(s)[:, :, None] >= FARTHEST
        last = (
            last | np.pad(missing[:, 1:], ((0, 0), (0, 1), (0, 0))) | np.pad(missing[:, :-1], ((0, 0), (1, 0), (0, 0)))
        )
        lost = np.abs(values.value) * last * (_LOST_WIDTH + 2 * np.abs(s)[:, :, None])
        panels = _panels(values, width)._replace(lost=lost.max(axis=1))
        mass = totals[1].copy()
        np.add.at(mass, own.rows, panels.mass)
        allowed = _TOLERANCE * mass[own.rows] + panels.noise
        ragged = missing.any(axis=1)
        again = np.where(ragged, (panels.error + panels.lost > allowed) & (width > 1)[:, None], panels.error > allowed)
        again = again.any(axis=1) & (round_ < _ROUNDS - 1)
        if 2 * again.sum() > _PANELS_PER_SEGMENT * len(segments.rows) + _SPARE_PANELS:
            again &= np.bincount(picks[again], minlength=len(segments.rows))[picks] <= _PANELS_PER_SEGMENT // 2
        _add(totals, own.rows[~again], np.array(panels)[:, ~again])
        if not again.any():
            return
        picks, width = np.repeat(picks[again], 2), np.repeat(width[again] / 2, 2)
        start = np.repeat(start[again], 2) + width * (np.arange(len(picks)) % 2)


def _weighted(batch: Batch, body: Expr, bound: str, segments: Segments, s: Array) -> tuple[Noisy, Array]:
    """The body times dx/ds, and where it is missing. Overflow and cancellation leave such gaps, which are set to 0.

    A value that is infinite far out is kept, since the integral may well diverge.
    """
    x, slope = segments.points(s)
    found = body_at(batch, body, bound, segments.rows, x)
    value, error = found.value * slope[:, :, None], found.error * slope[:, :, None]
    distance = np.abs(s)[:, :, None]
    missing = (~np.isfinite(value + error) & (distance > 1)) | (~(error < np.abs(value)) & (distance > _OUTSKIRTS))
    missing &= ~(np.isinf(found.value) & ((s > 0) & np.isinf(segments.high - segments.low)[:, None])[:, :, None])
    underflows = np.abs(value) + error < _UNDERFLOW
    return Noisy(np.where(missing, 0, value), np.where(missing, 0, error)), missing & ~underflows
