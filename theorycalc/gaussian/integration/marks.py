"""The points of one axis at which panels must end, from its features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import Array
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.tree import ZERO
from theorycalc.gaussian.integration.features import Feature
from theorycalc.gaussian.integration.polynomials import degree
from theorycalc.gaussian.integration.roots import TooManyZeros, along, padded, zeros_and_turns
from theorycalc.gaussian.integration.scaled import Columns, formulas

_CURVE_COST = 40  # values of the integrand, for the search of one curve along one row
_SHORT_GUARD = 4  # nodes: a longer curve that is no polynomial costs more in proportion, with its derivatives
_MOST_MARKS = 1_000_000  # in all the rows of one search
_NARROW = 0.4  # of the law's spread: a wider feature is left to the refinement of panels
_FIRST_RUNG = 2.5  # units from a narrow feature
_RUNG_RATIO = 4.0
_LAST_RUNG = 1.5  # spreads
_MOST_RUNGS = 25  # they reach from the spread down to the rounding of floats


class Marks(NamedTuple):
    """For each row, padded with NaN: all the points, and those of them at which the integrand may be singular."""

    points: Array
    singular: Array


class Marker:
    """Finds the marks of an axis, given the outer variables and the parameters."""

    def __init__(self, name: str, features: Sequence[Feature]) -> None:
        self._name = name
        lines = {feature: affine_parts(feature.guard, name) for feature in features}
        self._curved = [feature for feature, line in lines.items() if not line]
        straight = {feature: line for feature, line in lines.items() if line and line[0] != ZERO}
        self._straight = list(straight)
        self._lines = formulas(*(part for line in straight.values() for part in line))

    @cached_property
    def cost(self) -> int:
        """Of one row, in values of the integrand. Each curve is searched between the marks of all the others."""
        searches = sum(
            1 if degree(guard, [self._name]) else max(guard.size // _SHORT_GUARD, 1) for guard, *_ in self._curved
        )
        return len(self._straight) + _CURVE_COST * searches + len(self._curved) * len(self._straight + self._curved)

    def __call__(self, columns: Columns, edges: Array, spread: Any) -> Marks:
        """``edges`` has a row of points for each row of the columns, from one end of the window to the other."""
        count, lines = len(edges), self._lines(columns)
        spread = np.reshape(spread, (-1, 1))
        points, singular = [np.empty((count, 0))], [np.empty((count, 0))]
        for feature, slope, offset in zip(self._straight, lines[::2], lines[1::2], strict=True):
            root = np.empty((count, 1))
            root[:, 0] = np.divide(offset, -slope)
            if feature.is_sharp:
                points.append(root)
                singular += [root] * feature.singular
                continue
            width = np.abs(along(feature.unit, self._name, columns, root) / np.reshape(slope, (-1, 1)))
            if (narrow := width < _NARROW * spread).any():
                points.append(_ladder(np.where(narrow, root, np.nan), _FIRST_RUNG * width, spread))
        for feature in self._curved:
            known = _inside(np.concatenate(points, axis=1), edges)
            given = np.concatenate([edges, np.where(np.isnan(known), edges[:, :1], known)], axis=1)
            if given.size > _MOST_MARKS:
                raise TooManyZeros
            found = self._of_curve(feature, columns, given, np.concatenate(singular, axis=1), spread)
            points.append(found.points)
            singular.append(found.singular)
        # A singular point just outside the window still shapes the panel at its end.
        return Marks(_inside(np.concatenate(points, axis=1), edges), np.concatenate(singular, axis=1))

    def _of_curve(self, feature: Feature, columns: Columns, given: Array, singular: Array, spread: Array) -> Marks:
        zeros, turns = zeros_and_turns(feature.guard, self._name, columns, given)
        both = np.concatenate([zeros, turns], axis=1)
        if not feature.is_sharp:
            ends = np.stack([given.min(axis=1), given.max(axis=1)], axis=1)
            centres = np.concatenate([both, singular, ends], axis=1)
            widths = self._widths(feature, columns, centres, spread)
            return Marks(_ladder(np.where(widths < spread / 2, centres, np.nan), widths, spread), zeros[:, :0])
        if not feature.singular:
            return Marks(both, zeros[:, :0])
        # Where the guard turns just short of 0, the integrand has a peak as wide as it takes the guard to double.
        widths = self._widths(feature._replace(unit=feature.guard), columns, turns, spread)
        touches = widths <= spread * _RUNG_RATIO ** (1 - _MOST_RUNGS)
        ladder = _ladder(turns, np.where(touches, np.inf, widths), spread)
        return Marks(
            np.concatenate([zeros, ladder], axis=1), np.concatenate([zeros, np.where(touches, turns, np.nan)], axis=1)
        )

    def _widths(self, feature: Feature, columns: Columns, centres: Array, spread: Array) -> Array:
        """About how far from each centre the guard has moved by a unit; the spread if it takes longer."""
        middle, unit = (along(formula, self._name, columns, centres) for formula in (feature.guard, feature.unit))
        widths, step = np.broadcast_to(spread, centres.shape), spread
        for _ in range(_MOST_RUNGS):
            step = step / _RUNG_RATIO
            below, above = (along(feature.guard, self._name, columns, centres + side * step) for side in (-1, 1))
            moved = np.fmax(np.abs(below - middle), np.abs(above - middle))
            if not (moves := (moved > np.abs(unit)) & np.isfinite(moved)).any():
                break
            widths = np.where(moves, step, widths)
        return widths


def _ladder(centres: Array, first: Array, spread: Array) -> Array:
    """The centres, and on both sides of each the points at distances that grow from ``first`` to about the spread."""
    first = np.where(first > 0, np.maximum(first, spread * _RUNG_RATIO**-_MOST_RUNGS), np.inf)
    reach = np.where(np.isnan(centres), 0, _LAST_RUNG * spread / first).max(initial=0)
    if not reach > 1:
        return centres
    rungs = first[:, :, None] * _RUNG_RATIO ** np.arange(np.log(reach) // np.log(_RUNG_RATIO) + 1)
    rungs = np.where(rungs < _LAST_RUNG * spread[:, :, None], rungs, np.nan)
    sides = ((centres[:, :, None] + side * rungs).reshape(len(centres), -1) for side in (-1, 1))
    return np.concatenate([centres, *sides], axis=1)


def _inside(points: Array, edges: Array) -> Array:
    """The points that lie inside the window, with no more padding than the fullest row needs."""
    inside = (points > edges[:, :1]) & (points < edges[:, -1:])
    if points.shape[1] <= 4:
        return np.where(inside, points, np.nan)
    return padded(np.nonzero(inside)[0], points[inside], len(points))
