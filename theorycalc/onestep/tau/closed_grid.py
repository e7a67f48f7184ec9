"""The closed form of L on a grid of κ that resolves its wells, for the pairs that a scan in float64 serves badly.

With sines on both sides, the wells lie where a frequency of the student, times κ, meets one of the teacher, so no
frequency is too high. With a polynomial student of high degree, orthogonality cancels every digit of a quadrature.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.closed import recognition, terms
from theorycalc.gaussian.closed.terms import ONE, ZERO, Coefficient, Form, NoClosedForm, coefficient
from theorycalc.gaussian.smoothing.closed import ClosedSmoothing
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.ball_points import ball_point
from theorycalc.onestep.tau.closed_loss import is_polynomial_times_wave, loss_polynomial, mean, wave_change
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.tails import Tail, Tails

if TYPE_CHECKING:
    from flint import arb

_KAPPA = tree.symbol("kappa")


class ClosedLoss:
    """L(κ) = constant + change(κ), with a grid of κ that resolves every well.

    ``shape`` is the change of a loss with the same wells that does not underflow. ``bounded`` says if L(±∞) is finite.
    """

    def __init__(self, constant: Expr, change: Expr, shape: Expr, kappas: Array, *, bounded: bool) -> None:
        slope = derivative(change, "kappa")
        self._exprs = constant, change, slope, derivative(slope, "kappa")
        self._shape = shape, slope if shape is change else derivative(shape, "kappa")
        self._programs: list[Callable[[arb], arb]] = []
        tail = Tail("oscillates" if bounded else "grows")
        self.kappas, self.tails = kappas, Tails(tail, tail)

    def on_grid(self) -> tuple[Array, Array, Array]:
        """The change of L on the grid, a bound on its rounding, and its slope."""
        shape, slopes = self._shape
        program = Program(
            shape, ("kappa",), array_library(), watch=[slopes, *(shape.args if shape.op == "add" else ())]
        )
        with np.errstate(all="ignore"):
            change, (slope, *parts) = program.trace(self.kappas)
            # Where the terms cancel, as they do around κ = 0, their rounding is all that is left.
            noise = tol.CLOSED_NOISE * np.abs(change) + tol.SCAN_NOISE * sum(map(np.abs, parts), 0 * self.kappas)
        finite = np.isfinite(noise) & np.isfinite(slope)
        change, noise = np.where(finite, change, tol.LARGEST), np.where(finite, noise, 0.0)
        return change, noise, np.where(finite, slope, np.sign(self.kappas))

    def evaluate(self, kappa: float) -> LossPoint:
        return ball_point(self._balls, kappa)

    def _balls(self, kappa: float) -> tuple[arb, ...]:
        """The constant, and the change of L with its two derivatives, at the precision of the first call."""
        from flint import arb

        from theorycalc.formula.numbers.balls import ball_function

        self._programs = self._programs or [ball_function(expr, ("kappa",)) for expr in self._exprs]
        point = arb(kappa if math.isfinite(kappa) else math.copysign(tol.FAR_KAPPA, kappa))
        return tuple(program(point) for program in self._programs)


def closed_loss(loss: Loss) -> ClosedLoss | None:
    h = loss.h
    if not isinstance(h, ClosedSmoothing) or not h.form or not all(map(is_polynomial_times_wave, h.form)):
        return None
    if loss.rescaled:
        return None
    waves = any(shape.wave for shape in h.form)
    if not waves and max(map(len, h.form.values())) <= tol.HIGH_DEGREE:
        return None
    try:
        target = closed_target(loss)
        return _waves(target, h.form, h.audible) if waves else _polynomial(loss_polynomial(target, h.form))
    except (NoClosedForm, InputError):
        return None


def closed_target(loss: Loss) -> Form:
    """The teacher less the student's constant, for a student that has a closed form."""
    teacher = recognition.recognise(loss.teacher.expr)
    if teacher is None or loss.h.form is None:
        raise NoClosedForm
    offset = coefficient(mean(teacher) - terms.to_expr(loss.h.form, ZERO)) if loss.center else loss.h.exact_constant
    return terms.total(teacher, terms.scaled(terms.polynomial(-ONE), offset))


def _polynomial(coefficients: list[Coefficient]) -> ClosedLoss:
    change = terms.to_expr(terms.polynomial(ZERO, *coefficients[1:]), _KAPPA)
    right = np.geomspace(*tol.POLYNOMIAL_GRID)
    return ClosedLoss(tree.number(coefficients[0]), change, change, np.append(-right[::-1], right), bounded=False)


def _waves(target: Form, varying: Form, audible: Form) -> ClosedLoss:
    too_many = len(varying) * (len(target) + len(varying)) > tol.MAX_WAVE_PAIRS
    if too_many or any(
        not is_polynomial_times_wave(s) or len(p) > tol.HIGH_DEGREE for s, p in (target | varying).items()
    ):
        raise NoClosedForm
    own = _frequencies(varying)
    pairs = [(a, b) for a in _frequencies(target) | {0.0} for b in own if b]
    pairs += [(0.0, abs(a + sign * b)) for a in own for b in own for sign in (1, -1) if a + sign * b]
    windows = [(sign * a + tol.WELL_WINDOW) / b for a, b in set(pairs) for sign in (1, -1)]
    bounded = all(len(p) == 1 for p in varying.values())
    beyond, count = tol.BOUNDED_GRID if bounded else tol.GROWING_GRID
    top = beyond * max(window.max() for window in windows)
    spread = np.geomspace(tol.LEAST_KAPPA / max(*own, 1), top, count)
    change = wave_change(target, varying, _KAPPA)
    shape = change if audible is varying else wave_change(target, audible, _KAPPA)
    kappas = np.unique(np.concatenate([*windows, spread, -spread]))
    return ClosedLoss(mean(target, target), change, shape, kappas, bounded=bounded)


def _frequencies(form: Form) -> set[float]:
    return {abs(terms.size(shape.wave.frequency)) if shape.wave else 0.0 for shape in form}
