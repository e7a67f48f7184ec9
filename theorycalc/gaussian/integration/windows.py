"""The mean of a scalar formula over independent axes: a window that grows until what it leaves out is negligible."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import EPS, Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.families import is_polynomial
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.numbers.wide import widened
from theorycalc.formula.respelling import respelt
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.gaussian.integration.densities import Axis
from theorycalc.gaussian.integration.nested import Effort, Rows, ScaledSums, integrated, levels_of
from theorycalc.gaussian.integration.roots import TooManyZeros
from theorycalc.gaussian.integration.scaled import LEFT_OUT, NOTHING, Accuracy, Columns, Scaled, formulas, taken
from theorycalc.language.floats.batch import Reading, compiled

MOST_AXES = 4

_PANEL_SHARE = 0.2  # of the tolerance, for one panel
_FINEST_TOLERANCE = 1e-14
_FOUR_AXES_TOLERANCE = 1e-6  # for the panels' estimates, which the true error is far below
_LOOSE = 1e-8  # for a larger tolerance, panels have fewer nodes
_ORDERS = (20, 14)
_MOST_POINTS = (4e5, 2e7, 8e7, 8e7)  # of one case, by the number of axes; for a loose tolerance a tenth
_MOST_MARKING = 4e7  # of one case over all its windows, in points
_USUAL_POINTS = 120  # along one axis
_POINTS_AT_ONCE = 2e6
_POINTS_PER_TERM = 500  # of ``Reading.work``; cases beyond that are left unread
_SPARE_DEPTH = 14  # the first window leaves out a probability exp(−14) times the tolerance
_SHELLS = 1.2 ** np.arange(9)  # radii at which the body is probed, as multiples of the first window's
_EXPLOSIVE_SHELLS = np.array([*1.2 ** np.arange(27), 1e3, 1e5, 1e9, 1e19, 1e49, 1e99])
_FARTHEST = 1e6  # radius of a window
_GROWTH = 2.2  # of the radius, at most, while the window holds no mass
_MOST_WINDOWS = 20
_UNSETTLED = 0.01  # beside a pole, a larger relative error may be that of an integral that diverges slowly
_MOST_EXCESS = 2000  # of the error over the goal, that a second try can make good
_NOISE_PROBES = 8
_CANCELLING_STEP = 0.2371  # between radii at which a sum is tried, none of them a round number
_CANCELLING_RADII = _CANCELLING_STEP * np.arange(1, 34)
_TYPICAL_WITHIN = 3  # in the logarithm: probes whose size is so near the mean of |body| speak for it
_ROUGH = 32 * EPS  # a parameter with a larger relative error is moved by it, to see the effect
_LARGEST_SENSITIVITY = 1e5  # of a mean to a parameter, in units of the share of the tolerance that is left for it


def integral(
    body: Expr, axes: tuple[Axis, ...], values: Mapping[str, Noisy], count: int, goal: Accuracy, reading: Reading
) -> Scaled:
    """The mean in each of ``count`` cases. ``values`` has flat arrays, of length 1 for what all cases share."""
    points = _USUAL_POINTS ** len(axes) / (1 if goal.tolerance < _LOOSE and len(axes) < MOST_AXES else 2 ** len(axes))
    affordable = min(count, max(int(_POINTS_PER_TERM * reading.work / points), 1))
    reading.unread += count - affordable
    found = np.full((3, count), np.nan)
    step = max(int(_POINTS_AT_ONCE / points), 1)
    for start in range(0, affordable, step):
        own = slice(start, min(start + step, affordable))
        chunk = {name: v if len(v.value) == 1 else Noisy(v.value[own], v.error[own]) for name, v in values.items()}
        try:
            found[:, own] = _Integration(body, axes, chunk, own.stop - start, goal, reading).result()
        except TooManyZeros:
            found[:, own] = np.array([[0], [np.inf], [0]])
    return Scaled(*found)


class _Integration:
    def __init__(
        self,
        body: Expr,
        axes: tuple[Axis, ...],
        values: Mapping[str, Noisy],
        count: int,
        goal: Accuracy,
        reading: Reading,
    ) -> None:
        self._body, self._axes, self._values, self._count, self._reading = body, axes, values, count, reading
        self._goal, self._has_jumps = goal, singularities.may_jump(body)
        self._has_poles = any(map(singularities.is_partial, tree.nodes(body)))
        self._tolerance = max(goal.tolerance, _FOUR_AXES_TOLERANCE if len(axes) == MOST_AXES else _FINEST_TOLERANCE)
        self._columns: Columns = {name: v.value if len(v.value) > 1 else v.value[0] for name, v in values.items()}
        self._first_radius = math.sqrt(2 * (_SPARE_DEPTH - math.log(self._tolerance)))
        self._marking = _MOST_MARKING * count
        self._explosive = widened(body)[1] != ZERO

    def result(self) -> Scaled:
        noise, size = self._noise()
        found, log_mass = self._to_goal(np.where(noise < size, noise / size, 0))
        found = found.plus(Scaled(np.zeros(self._count), np.where(noise > 0, 1.0, 0), np.log(noise)))
        if lost := [node.args[0] for node in tree.nodes(respelt(self._body)) if _magnifies_a_sum(node)]:
            found.error[...] += self._cancelled_share(lost) * np.exp(log_mass - found.scale)
        # The probes see no jump, and nothing of a mean that lies far from them.
        unseen = self._has_jumps | ~(np.abs(np.log(size) - log_mass) < _TYPICAL_WITHIN)
        rough, felt = {}, np.zeros(self._count, dtype=bool)
        for name, (value, error) in ((name, (v.value, v.error)) for name, v in self._values.items()):
            found.error[...] += np.where(np.isfinite(error), 0, np.inf)
            in_law = any(name in parameter.symbols for axis in self._axes for parameter in axis.parameters)
            own = (error > max(_ROUGH, self._tolerance / _LARGEST_SENSITIVITY) * np.abs(value)) & (unseen | in_law)
            if own.any():
                rough[name], felt = 1, felt | own
        # Each move is a whole integration, so many parameters move together, in two ways.
        moves = (
            [{name: 1} for name in rough] if len(rough) <= 2 else [rough, dict(zip(rough, itertools.cycle((1, -1))))]
        )
        if len(cases := np.flatnonzero(felt & np.isfinite(found.error))):
            for move in moves:
                found.error[cases] += self._shift(move, cases, Scaled(*(field[cases] for field in found)))
        return found

    def _to_goal(self, noise: Array) -> tuple[Scaled, Array]:
        """The errors of very many panels add up. Where they pass the goal, each is allowed less in a second try."""
        found, log_mass = self._windows(np.fmax(self._tolerance, noise), np.arange(self._count))
        excess = found.error * np.exp(found.scale - log_mass) / self._tolerance
        finer = self._tolerance / (2 * excess)
        cases = np.flatnonzero((excess > 1) & (excess < _MOST_EXCESS) & (finer > noise))
        if len(cases) and _FINEST_TOLERANCE * _MOST_EXCESS <= self._tolerance < _LOOSE:
            again = Scaled(*(field[cases] for field in self._windows(finer, cases)[0]))
            better = again.error * np.exp(again.scale - found.scale[cases]) < found.error[cases]
            for field, new in zip(found, again, strict=True):
                field[cases[better]] = new[better]
        return found, log_mass

    def _shift(self, sides: Mapping[str, int], cases: NDArray[np.intp], found: Scaled) -> Array:
        """How far the means move, on their scale, if parameters move by their errors, away from 0 or towards it."""
        values = {
            key: v if len(v.value) == 1 else Noisy(v.value[cases], v.error[cases]) for key, v in self._values.items()
        }
        for name, side in sides.items():
            values[name] = Noisy(values[name].value + side * np.copysign(values[name].error, values[name].value), 0.0)
        other = _Integration(self._body, self._axes, values, len(cases), self._goal, self._reading)
        moved = other._windows(np.full(len(cases), self._tolerance), np.arange(len(cases)))[0].at_scale(found.scale)
        return np.asarray(np.nan_to_num(2 * np.abs(moved.value - found.value), nan=np.inf, posinf=np.inf))

    def _windows(self, tolerance: Array, pending: NDArray[np.intp]) -> tuple[Scaled, Array]:
        """The means of the pending cases, and the logarithms of those of the absolute value."""
        shells, sizes = self._probed()
        found, radius = np.zeros((4, self._count)), np.full(self._count, self._first_radius)
        for attempt in range(_MOST_WINDOWS):
            reach = radius[pending]
            (value, error, mass, scale), brink = self._within(pending, reach, tolerance[pending], wide=attempt > 0)
            negligible = np.fmax(np.log(mass * LEFT_OUT * self._tolerance) + scale, NOTHING)
            target = np.maximum(negligible, self._goal.floor)
            needed = self._needed(shells, sizes[pending], target)
            # Mass that still grows at the edge may be anywhere, even if all that is seen of it is below the floor.
            rising = brink > (negligible if self._explosive else target)
            needed = np.maximum(needed, np.where(rising, 1.5 * reach, 0))
            short = (needed > reach) & np.isfinite(value)
            hopeless = short & (
                (needed > _FARTHEST) & (mass > 0) | (reach >= _FARTHEST) | (attempt == _MOST_WINDOWS - 1)
            )
            scale = np.where(mass > 0, scale, np.maximum(scale, target))
            error += np.exp(np.where(mass > 0, negligible, target) - scale) + EPS * (16 + reach**2) * mass
            error += np.where((mass > 0) & (target > negligible), np.exp(np.minimum(target - scale, 700)), 0)
            hopeless |= self._has_poles & (error > _UNSETTLED * mass) & (mass > 0)
            found[:, pending] = value, np.where(hopeless, np.inf, error), scale, np.log(mass) + scale
            overflowed = ~np.isfinite(value + error) & (attempt == 0) & self._explosive
            again = (short & ~hopeless) | overflowed
            radius[pending] = np.where(short, np.minimum(1.02 * needed, np.where(mass > 0, 10, _GROWTH) * reach), reach)
            if not len(pending := pending[again]):
                break
        return Scaled(*found[:3]), found[3]

    def _within(
        self, cases: NDArray[np.intp], radius: Array, tolerance: Array, *, wide: bool
    ) -> tuple[ScaledSums, Array]:
        """The integrals of some cases over their windows, and the weight of the integrand at their edge."""
        count, loose = len(cases), self._tolerance >= _LOOSE
        most = _MOST_POINTS[len(self._axes) - 1] / (10 if loose and len(self._axes) < MOST_AXES else 1)
        left, heaviest, brink = np.full(count, most), np.full(count, NOTHING), np.full(count, NOTHING)
        goal = np.log(_PANEL_SHARE * tolerance)
        effort = Effort(_ORDERS[loose], wide, radius, goal, left, heaviest, brink, self._marking)
        rows = Rows(np.arange(count), np.zeros(count), taken(self._columns, cases))
        sums = integrated(levels_of(self._body, self._axes), rows, effort)
        self._marking = effort.marking
        self._reading.charge(100 * len(self._axes), int((most - effort.left).sum()) * (2 + self._body.size // 4))
        return sums, brink

    def _at(self, radii: Array) -> Columns:
        """The columns with a row for each case, and the axes at the points whose radii are the columns of ``radii``."""
        columns = taken(self._columns, np.s_[:, None])
        for axis, own in zip(self._axes, radii, strict=True):
            columns[axis.name] = axis.density.place(own, *formulas(*axis.parameters)(columns))
        return columns

    def _noise(self) -> tuple[Array, Array]:
        """The body's rounding error, that of its parameters included, and its size, at a few ordinary points."""
        found = self._with_rounding(self._body, _scattered(len(self._axes)))
        usable = np.isfinite(found.value + found.error) & (found.error > 1e-290)  # not the allowance for underflow
        noise, size = (np.where(usable, np.abs(a), 0).mean(axis=-1) for a in (found.error, found.value))
        return noise + np.zeros(self._count), size + np.zeros(self._count)

    def _cancelled_share(self, sums: list[Expr]) -> Array:
        """At least the probability with which one of the sums is nothing but rounding, as far as probes show it."""
        directions, share = _directions(len(self._axes)), np.zeros(self._count)
        radii = (directions[:, :, None] * _CANCELLING_RADII).reshape(len(directions), -1)
        weights = np.exp(-(np.maximum(np.hypot.reduce(np.abs(radii)) - _CANCELLING_STEP, 0) ** 2) / 2)
        for found in (self._with_rounding(formula, radii) for formula in sums):
            share = np.maximum(share, np.where(np.abs(found.value) < found.error, weights, 0).max(axis=-1))
        return share

    def _with_rounding(self, formula: Expr, radii: Array) -> Noisy:
        columns, (leaves, program) = self._at(radii), compiled(formula)
        inputs = {name: Noisy(v.value[:, None], v.error[:, None]) for name, v in self._values.items()}
        inputs |= {axis.name: Noisy(columns[axis.name], 0.0) for axis in self._axes}
        return Noisy.of(program(*(inputs[leaf.name] for leaf in leaves)))

    def _probed(self) -> tuple[Array, Array]:
        """Radii, and for each case the logarithm of the body's size from each of them to the next."""
        shells = self._first_radius * (_EXPLOSIVE_SHELLS if self._explosive else _SHELLS)
        directions = _directions(len(self._axes))
        radii = (directions[:, :, None] * shells).reshape(len(directions), -1)
        number, exponent = formulas(*widened(self._body))(self._at(radii))
        logs = np.where(np.isfinite(number) & (number != 0), np.log(np.abs(number)) + exponent, np.nan)
        logs = np.broadcast_to(logs, (self._count, radii.shape[1])).reshape(self._count, -1, len(shells))
        sizes = np.fmax.reduce(logs, axis=1)
        if not self._explosive:
            sizes = np.fmax.accumulate(sizes, axis=1)
            sizes[:, :-1] = sizes[:, 1:]
        # A body that is 0 at every probe may be an indicator of something between them.
        return shells, np.where(np.isnan(sizes), 0, sizes)

    def _needed(self, shells: Array, sizes: Array, target: Array) -> Array:
        """The radius beyond which the body's size times the probability is below exp(``target``)."""
        ends = np.append(shells[1:], np.inf)
        reach = np.sqrt(2 * np.maximum(sizes - target[:, None], 0))
        enough = np.maximum(reach, ends) if self._explosive else reach
        return np.asarray(np.where(reach > shells, np.minimum(enough, ends), 0).max(axis=1))


@cache
def _directions(dimension: int) -> Array:
    """Unit vectors as columns, turned a little so that none lies on a plane of symmetry, where poles tend to be."""
    corners = np.array([p for p in itertools.product((-1.0, 0.0, 1.0), repeat=dimension) if any(p)]).T
    corners += 0.01 * np.sqrt(np.arange(2, 2 + dimension))[:, None]
    return np.asarray(corners / np.linalg.norm(corners, axis=0))


@cache
def _scattered(dimension: int) -> Array:
    """Radii within ±2 that follow no pattern, by the fractional parts of the multiples of square roots."""
    return np.asarray(4 * (np.outer(np.sqrt([2, 3, 7, 11][:dimension]), np.arange(1, _NOISE_PROBES + 1)) % 1) - 2)


def _magnifies_a_sum(node: Expr) -> bool:
    """Whether it is the logarithm or the inverse of a sum, which has no digit left where that sum cancels."""
    magnifies = node.op == "log" or (node.op == "pow" and node.args[1].value < 0)
    return magnifies and node.args[0].op == "add" and not is_polynomial(node.args[0])
