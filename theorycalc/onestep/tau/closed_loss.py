"""The loss in closed form, for the pairs that a scan in float64 serves badly.

With sines on both sides, the wells lie where a frequency of the student, times κ, meets one of the teacher, so no
frequency is too high. With a polynomial student of high degree, orthogonality cancels every digit of a quadrature.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.closed import recognition, terms
from theorycalc.gaussian.closed.terms import ONE, ZERO, Coefficient, Form, NoClosedForm, coefficient
from theorycalc.gaussian.smoothing import ClosedSmoothing
from theorycalc.onestep.tau.loss import Loss

_KAPPA = tree.symbol("kappa")
_NEARBY = np.arange(-14, 14.01, 1 / 16) + 1 / 64
_HIGH_DEGREE = 12
_MAX_WAVE_PAIRS = 400


class ClosedLoss:
    """L(κ) = constant + change(κ), with a grid of κ that resolves every well.

    ``shape`` is the change of a loss with the same wells that does not underflow. ``bounded`` says if L(±∞) is finite.
    """

    def __init__(self, constant: Expr, change: Expr, shape: Expr, kappas: Array, *, bounded: bool) -> None:
        slope = derivative(change, "kappa")
        self._exprs = constant, change, slope, derivative(slope, "kappa")
        self._shape = shape, slope if shape is change else derivative(shape, "kappa")
        self._programs: list[Any] = []
        self.kappas, self.bounded = kappas, bounded

    def landscape(self) -> tuple[Array, Array]:
        """The change of L and its slope on the grid."""
        change, slope = (array_function(expr, ("kappa",))(self.kappas) for expr in self._shape)
        finite = np.isfinite(change) & np.isfinite(slope)
        return np.where(finite, change, 1e300), np.where(finite, slope, np.sign(self.kappas))

    def balls(self, kappa: float) -> tuple[Any, ...]:
        """The constant, and the change of L with its two derivatives, at the precision of the first call."""
        from flint import arb

        from theorycalc.formula.numbers.balls import ball_function

        self._programs = self._programs or [ball_function(expr, ("kappa",)) for expr in self._exprs]
        point = arb(kappa if math.isfinite(kappa) else math.copysign(1e120, kappa))
        return tuple(program(point) for program in self._programs)


def closed_loss(loss: Loss) -> ClosedLoss | None:
    h = loss.h
    if not isinstance(h, ClosedSmoothing) or not h.form or any(s.gate or any(s.exponent[1:]) for s in h.form):
        return None
    waves = any(shape.wave for shape in h.form)
    if not waves and max(map(len, h.form.values())) <= _HIGH_DEGREE:
        return None
    try:
        target = closed_target(loss)
        return _waves(target, h.form, h.forms[0]) if waves else _polynomial(loss_polynomial(target, h.form))
    except (NoClosedForm, InputError):
        return None


def closed_target(loss: Loss) -> Form:
    """The teacher less the student's constant, for a student that has a closed form."""
    teacher = recognition.recognise(loss.teacher.expr)
    if teacher is None or loss.h.form is None:
        raise NoClosedForm
    offset = coefficient(mean(teacher) - terms.to_expr(loss.h.form, ZERO)) if loss.center else loss.h.exact_constant
    return terms.total(teacher, terms.scaled(terms.polynomial(-ONE), offset))


def mean(*factors: Form) -> Expr:
    """The Gaussian mean of a form, or of the product of two."""
    return terms.to_expr(terms.smooth(terms.product(*factors) if factors[1:] else factors[0]), ZERO)


def loss_polynomial(target: Form, varying: Form) -> list[Coefficient]:
    """The coefficients of L in κ, for a polynomial student."""
    h = recognition.coefficients(varying, max(map(len, varying.values())) - 1)
    loss: list[Coefficient] = [coefficient(mean(target, target))] + [ZERO] * (2 * len(h) - 2)
    for i, a in enumerate(h):
        if a != 0:
            moment = coefficient(mean(target, terms.polynomial(*[ZERO] * i, ONE)))
            loss[i] = terms.plus(loss[i], terms.times(terms.times(a, moment), Fraction(-2)))
            for j in range(i % 2, len(h), 2):
                normal_moment = Fraction(math.prod(range(1, i + j, 2)))
                loss[i + j] = terms.plus(loss[i + j], terms.times(terms.times(a, h[j]), normal_moment))
    return [ZERO if isinstance(c, Expr) and constant_sign(c) == 0 else c for c in loss]


def _polynomial(coefficients: list[Coefficient]) -> ClosedLoss:
    change = terms.to_expr(terms.polynomial(ZERO, *coefficients[1:]), _KAPPA)
    right = np.geomspace(1e-12, 1e12, 40_000)
    return ClosedLoss(tree.number(coefficients[0]), change, change, np.append(-right[::-1], right), bounded=False)


def _waves(target: Form, varying: Form, audible: Form) -> ClosedLoss:
    too_many = len(varying) * (len(target) + len(varying)) > _MAX_WAVE_PAIRS
    if too_many or any(s.gate or any(s.exponent[1:]) or len(p) > _HIGH_DEGREE for s, p in (target | varying).items()):
        raise NoClosedForm
    own = _frequencies(varying)
    pairs = [(a, b) for a in _frequencies(target) | {0.0} for b in own if b]
    pairs += [(0.0, abs(a + sign * b)) for a in own for b in own for sign in (1, -1) if a + sign * b]
    windows = [(sign * a + _NEARBY) / b for a, b in set(pairs) for sign in (1, -1)]
    bounded = all(len(p) == 1 for p in varying.values())
    top = (1e3 if bounded else 1e30) * max(window.max() for window in windows)
    spread = np.geomspace(1e-10 / max(*own, 1), top, 1000 if bounded else 3000)
    change = _change(target, varying)
    shape = change if audible is varying else _change(target, audible)
    kappas = np.unique(np.concatenate([*windows, spread, -spread]))
    return ClosedLoss(mean(target, target), change, shape, kappas, bounded=bounded)


def _change(target: Form, varying: Form) -> Expr:
    """E v(κx)² − 2·E target(x)·v(κx). The square is taken first, while its frequencies can still cancel exactly."""
    square = terms.stretched(terms.product(varying, varying), _KAPPA)
    cross = terms.product(target, terms.stretched(varying, _KAPPA))
    return mean(terms.total(square, terms.scaled(cross, Fraction(-2))))


def _frequencies(form: Form) -> set[float]:
    return {abs(terms.size(shape.wave.frequency)) if shape.wave else 0.0 for shape in form}
