"""Float64 values of an activation that are right even where its formula cancels or overflows on the way."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.core.precision import raise_precision, working_precision
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import ending
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_function, array_library
from theorycalc.formula.numbers.long_doubles import LONG_EPS, long_array
from theorycalc.formula.numbers.overflow import without_overflow
from theorycalc.formula.singularities import (
    has_jumps,
    is_partial,
    is_staircase,
    is_wave,
    may_jump,
)
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.cancellation import (
    NUDGE,
    TOLERATED_MOVE,
    has_cancelling_growth,
    hidden_overflows,
    jump_margins,
    may_cancel,
    nudged_formula,
    signs_of_rounding,
)

if TYPE_CHECKING:
    from flint import arb


MAX_REPAIRS = 400_000  # of a short formula, at the lowest precision: about three seconds
_SHORT_FORMULA, _MOST_WEIGHT = 6, 3  # nodes; a longer one counts up to so many times
_LOST_PHASE = 10_000  # radians: the rounding of such a phase costs a wave four digits
_FAR_STARTS = 4.0, 64.0, 2.0**14, 2.0**40  # each begins a stretch with a far form of its own; inside, little cancels
_ALL_STARTS = sorted([0.25, 1.0, 16.0, *_FAR_STARTS])  # with further ones, for values that are doubtful even so
_LARGEST, _LEAST = 1.7e308, 5e-324
_LONG_GAIN = 8  # about so many values in long doubles cost as much as one in balls
_LONG_ULPS = 8  # the error that a value from long doubles may keep: far less than one that needs no repair may
_FEW_OVERFLOWS = 12  # so many cost less one by one than a bound on all of them does
_OVERFLOW_MARGINS = 1, 1.5, 4  # times the nearest of them: the distances from which such a bound is tried
_MOST_HALVINGS = 500  # from the farthest point that is ever asked for, back to where floats hold
_FEW_REPAIRS = 100  # so many points cost less in ball arithmetic than a far form costs to find


class StableValues:
    """An activation that repairs its own values.

    Every inner result of the formula is nudged in its last bits. Where that moves the value much, or where the value
    is not finite, the point is recomputed: by the formula's far form, in long doubles or in balls. So is a point that
    rounding may have put on a jump. A value that truly overflows stays infinite, and one that is truly undefined stays
    NaN. ``floor`` is a size below which relative accuracy is not needed.
    Unless the inputs are exact, an error no larger than their own rounding would cause is left alone.
    """

    def __init__(
        self, f: Activation, watch: Sequence[Expr] = (), *, exact_inputs: bool = False, is_far_form: bool = False
    ) -> None:
        self.f, self.floor = f, 0.0
        self._exact_inputs = exact_inputs
        self._repairs = [0]  # one count for the formula and its far forms
        self._balls: dict[int, Callable[[arb], arb]] = {}
        self._far: dict[Expr, StableValues] = {}
        self._is_far_form, self._cancels_far_out = is_far_form, False
        self._program: Program | None = None
        self._nudged: Callable[[list[Any]], Array] | None = None
        self._was_shaky, self._sound_within = False, 0.0
        self._has_repaired = False
        if f.expr is not None:
            nodes = tree.nodes(f.expr) if may_jump(f.expr) else []
            jumps = [node for node in nodes if has_jumps(node.op) and not affine_parts(node.args[0])]
            gaps = [node.args[0] - node if is_staircase(node) else node.args[0] for node in jumps]
            margins = jump_margins(jumps)
            powers = hidden_overflows(f.expr)
            self._powers = slice(len(watch), len(watch) + len(powers))
            self._margins = slice(self._powers.stop, self._powers.stop + len(margins))
            self._gaps = slice(self._margins.stop, self._margins.stop + len(gaps))
            watch = [*watch, *powers, *margins, *gaps, *signs_of_rounding(jumps)]
            self._program = Program(f.expr, ("x",), array_library(), watch=watch)
            if may_cancel(safe := without_overflow(f.expr)):
                self._nudged = self._program.sequel(nudged_formula(safe))
                self._cancels_far_out = not is_far_form and has_cancelling_growth(f.expr)

    def __call__(self, x: Array) -> Array:
        return self.trace(x)[0]

    def trace(self, x: Array, *, typical: NDArray[np.bool_] | None = None) -> tuple[Array, list[Array]]:
        """The values, and the plain float64 values of the watched subexpressions.

        If there is no floor yet, it becomes the median size on the ``typical`` rows.
        """
        typical = None if self.floor else typical
        if self._program is None:
            self._take_floor(value := self.f(x), typical)
            return value, []
        with np.errstate(all="ignore"):
            value, traced = self._program.read(steps := self._program.run([x]))
            watched, gaps, signs = traced[: self._powers.start], traced[self._gaps], traced[self._gaps.stop :]
            if getattr(value, "shape", ()) != x.shape:
                self._take_floor(value := np.full(x.shape, value), typical)
                return value, watched
            self._take_floor(value, typical)
            doubtful = ~np.isfinite(value)
            for power in traced[self._powers]:
                doubtful |= np.isinf(power)
            if gaps:
                # Very far out a quotient, too, is rounded onto its limit.
                doubtful |= _any_zero(gaps) & (_any_zero(signs) | (np.abs(x) >= _FAR_STARTS[-1]))
                for margin in traced[self._margins]:
                    doubtful |= margin < 0
            if self._cancels_far_out:
                # A nudge misses a loss of every digit where an outer function then saturates.
                value = value.copy()
                near = ~self._fill_far(x, value, _FAR_STARTS)
                doubtful &= near
                if not self._is_sound_at(x[near]):
                    doubtful |= self._is_shaky(x, value, steps, near)
            elif self._nudged is not None and not self._is_sound_at(x):
                doubtful |= self._is_shaky(x, value, steps)
        if np.count_nonzero(doubtful):
            if typical is not None and doubtful[typical, 2::4].any():  # the floor may be nothing but rounding
                self.floor, value = 0.0, value.copy()
                value[typical, 2::4] = self(x[typical, 2::4])
                self._take_floor(value, typical)
                return self.trace(x)
            value, self._has_repaired = value.copy(), True
            value[doubtful] = self._repaired(x[doubtful], value[doubtful])
        return value, watched

    def between(self, x: Array) -> Array:
        """The values among points that resolve the formula. If none of those needed a repair, these are not checked."""
        if self._has_repaired or self._cancels_far_out:
            return self(x)
        return values if np.isfinite(values := self.f(x)).all() else self(x)

    def spare_nudges(self, distance: float) -> None:
        """The points so far resolve a smooth formula out to this distance. If none was shaky, no others there are."""
        for values in (self, *self._far.values()):
            values._sound_within = 0.0 if values._was_shaky else distance

    def _take_floor(self, values: Array, typical: NDArray[np.bool_] | None) -> None:
        if typical is not None:
            sizes = sorted(filter(math.isfinite, np.abs(values[typical, 2::4]).ravel().tolist()))
            self.floor = sizes[len(sizes) // 2] if sizes else 0.0

    def _is_sound_at(self, x: Array) -> bool:
        return self._sound_within > 0 and np.count_nonzero(np.abs(x) <= self._sound_within) == x.size

    def _is_shaky(
        self, x: Array, value: Array, steps: list[Any], among: NDArray[np.bool_] | None = None
    ) -> NDArray[np.bool_]:
        """``steps`` are the values of the plain program."""
        assert self._nudged is not None
        assert self._program is not None
        excess = np.abs(self._nudged(steps) - value) - TOLERATED_MOVE * np.maximum(np.abs(value), self.floor)
        if among is not None:
            excess[~among] = 0
        shaky = ~(excess <= 0)
        self._was_shaky |= (any_shaky := bool(np.count_nonzero(shaky)))
        if self._exact_inputs or not any_shaky:
            return np.asarray(shaky)
        excess[shaky] -= 8 * np.abs(self._program(x[shaky] * (1 + NUDGE)) - value[shaky])
        return np.asarray(~(excess <= 0))

    def _repaired(self, x: Array, rough: Array) -> Array:
        values, pending = rough.copy(), np.ones(len(x), dtype=bool)
        if np.count_nonzero(~np.isfinite(rough)) > _FEW_OVERFLOWS:
            pending = ~self._fill_beyond_floats(x, values)
        far = np.flatnonzero(pending)
        if not self._is_far_form and (len(far) > _FEW_REPAIRS or np.abs(x[far]).max(initial=0) >= _FAR_STARTS[-1]):
            found = values[far]
            pending[far], values[far] = ~self._fill_far(x[far], found, _ALL_STARTS), found
        if np.count_nonzero(pending) > _FEW_REPAIRS and (long := self._in_long_doubles(x[pending])) is not None:
            values[pending] = np.where(np.isnan(long), rough[pending], long)
            pending[pending] = np.isnan(long)
        if pending.any():
            values[pending] = self.precisely(x[pending].tolist(), rough[pending])
        for side in (1, -1) if np.isnan(values).any() else ():
            if (lost := np.isnan(values) & (side * x > 0)).any():
                values[lost] = _reached_limit(self.f.expr, side, float(np.abs(x[lost]).min()))
        return values

    def _in_long_doubles(self, x: Array) -> Array | None:
        """The values that three more digits settle, and NaN for the rest."""
        assert self.f.expr is not None
        if self._nudged is None or self._gaps.start < self._gaps.stop or LONG_EPS >= EPS:
            return None
        expr = without_overflow(self.f.expr)
        self._spend(x, 1 / _LONG_GAIN)
        if (values := long_array(expr, x)) is None or (nudged := long_array(nudged_formula(expr), x)) is None:
            return None
        with np.errstate(all="ignore"):
            # The rounding of an affine argument is not nudged, so it is counted through that of x.
            moved = long_array(expr, x * np.longdouble(1 + NUDGE))
            errors = (np.abs(nudged - values) + np.abs(moved - values)) * (LONG_EPS / NUDGE)
            is_sound = (errors <= _LONG_ULPS * EPS * np.maximum(np.abs(values), self.floor)) & (values != 0)
            return np.where(is_sound, values, np.nan).astype(float)

    def ration(self, repairs: int) -> None:
        """Allow only so many more, in the units of ``MAX_REPAIRS``."""
        self._repairs[0] = MAX_REPAIRS - repairs

    def _fill_beyond_floats(self, x: Array, values: Array) -> NDArray[np.bool_]:
        """Overwrite the values from where all of them overflow, or all underflow, and give those places."""
        filled, lost = np.zeros(x.shape, dtype=bool), ~np.isfinite(values) & np.isfinite(x)
        for side in (1, -1):
            nearest = float((side * x)[lost & (side * x >= 1)].min(initial=math.inf))
            for start in (nearest * factor for factor in _OVERFLOW_MARGINS if nearest * factor <= (side * x).max()):
                if (value := _value_beyond_floats(self.f.expr, side, start)) is not None:
                    beyond = lost & (side * x >= start)
                    values[beyond], filled[beyond] = value, True
                    break
        return filled

    def _fill_far(self, x: Array, values: Array, starts: Sequence[float]) -> NDArray[np.bool_]:
        """Overwrite the values wherever a far form holds, and give those places."""
        from theorycalc.formula.asymptotics.far_forms import far_forms

        assert self.f.expr is not None
        filled = np.zeros(x.shape, dtype=bool)
        for side in (1, -1):
            distances = side * x
            farthest = np.fmax.reduce(distances, axis=None, initial=0.0)
            for start, form in reversed(list(far_forms(self.f.expr, side, (s for s in starts if s <= farthest)))):
                if form != self.f.expr and (beyond := ~filled & (distances >= start)).any():
                    values[beyond], filled[beyond] = self._of_far_form(form)(x[beyond]), True
        return filled

    def _of_far_form(self, form: Expr) -> StableValues:
        if form not in self._far:
            self._far[form] = StableValues(
                replace(self.f, expr=form), exact_inputs=self._exact_inputs, is_far_form=True
            )
            self._far[form]._repairs = self._repairs
        self._far[form].floor = self.floor
        return self._far[form]

    def precisely(self, points: Sequence[float | Fraction], rough: Array) -> list[float]:
        """A formula's values at exact points, in ball arithmetic; ``rough`` stands in where that fails."""

        from theorycalc.formula.numbers.balls import ball_function, rational_ball

        expr = self.f.expr
        assert expr is not None
        values: list[float] = rough.tolist()
        pending = [k for k, point in enumerate(points) if math.isfinite(point)]

        def settle(bits: int) -> list[int]:
            """Fill in the values that this precision settles, and give the places of the rest."""
            nonlocal pending
            self._spend([points[k] for k in pending], 1 + bits // 512)
            if bits not in self._balls:
                self._balls[bits] = ball_function(expr, ("x",))
            left = []
            for k in pending:
                ball = self._balls[bits](rational_ball(Fraction(points[k])))
                settled = ball.rel_accuracy_bits() > 54 or ball.rad() <= max(EPS / 4 * self.floor, 1e-300)
                if ball.is_finite() and settled:
                    values[k] = _float(ball)
                elif ball.is_finite() or bits < 512:
                    left.append(k)
            pending = left
            return left

        raise_precision(settle, (128, 512, 2048), until=lambda left: not left)
        return values

    def _spend(self, points: Sequence[float | Fraction] | Array, cost: float) -> None:
        assert self.f.expr is not None
        weight = min(max(len(tree.nodes(self.f.expr)) // _SHORT_FORMULA, 1), _MOST_WEIGHT)
        self._repairs[0] += math.ceil(len(points) * cost * weight)
        if self._repairs[0] > MAX_REPAIRS:
            raise self._too_many_repairs(np.array(points, dtype=float))

    def _too_many_repairs(self, x: Array) -> AccuracyError:
        """The error for the points that are still in doubt. No other spelling helps where a wave is the cause."""
        assert self.f.expr is not None
        for node in tree.nodes(self.f.expr):
            if node.symbols and is_wave(node):
                with np.errstate(all="ignore"):
                    lost = ~(np.abs(array_function(node.args[0])(x)) < _LOST_PHASE)
                if lost.mean() > 1 / 2:
                    return AccuracyError(
                        f"{self.f} oscillates too fast to be followed: near x = {min(x[lost], key=abs):.4g} the phase "
                        f"of its wave is over {_LOST_PHASE:,} radians."
                    )
        return AccuracyError(
            f"{self.f} cancels or overflows in float64 at too many points. Write it in a stabler form."
        )


@lru_cache(maxsize=256)
def _value_beyond_floats(expr: Expr, side: int, start: float) -> float | None:
    """The float, ±inf or 0, of all the formula's values for side·x ≥ start; None unless that is proved."""
    from theorycalc.formula.asymptotics.far_forms import half_line, values_beyond
    from theorycalc.formula.numbers.interval_functions import values_over

    with working_precision(64):
        values = values_over(expr, half_line(side, start))
        if not abs(values).low > _LARGEST:  # the closer bound is ten times as slow
            values = values_beyond(expr, side, start)
        if abs(values).low > _LARGEST:
            return math.copysign(math.inf, values.sign)
        return 0.0 if values.size < _LEAST else None


def _reached_limit(expr: Expr | None, side: int, distance: float) -> float:
    """The limit of a formula that is on it already, at two nearer points, when an inner value overflows even balls.

    So it is for silu(−exp(x)). For any other formula this is NaN.
    """
    if expr is None or any(node.symbols and is_partial(node) for node in tree.nodes(expr)):
        return math.nan
    if (limit := ending(expr, side).limit) is None:
        return math.nan
    nearer = array_function(expr)(side * distance * 0.5 ** np.arange(_MOST_HALVINGS))
    last = nearer[np.isfinite(nearer)][:2]
    value = constant_value(limit)
    return value if last.tolist() == [value, value] else math.nan


def _float(ball: arb) -> float:
    if abs(ball) > _LARGEST:
        return np.inf if ball > 0 else -np.inf
    return 0.0 if ball.contains(0) else float(ball.mid())


def _any_zero(arrays: list[Array]) -> NDArray[np.bool_]:
    return np.asarray(reduce(np.logical_or, (array == 0 for array in arrays), np.False_))
