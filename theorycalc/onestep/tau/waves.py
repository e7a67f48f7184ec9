"""The loss in closed form, for a student and a teacher that are polynomials times sines.

Its wells lie where a frequency of the student, times κ, meets one of the teacher. So no frequency is too high.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.arrays import array_function
from theorycalc.formula.calculus import derivative
from theorycalc.formula.tree import Expr
from theorycalc.gaussian import closed, terms
from theorycalc.gaussian.activation import Array
from theorycalc.gaussian.terms import ONE, ZERO, Form

_KAPPA = tree.symbol("kappa")
_NEARBY = np.arange(-14, 14.01, 1 / 16) + 1 / 64


class WaveLoss:
    """L(κ) = ``constant`` + ``change``(κ), as expressions. It has the interface of ``PreciseLoss``."""

    def __init__(self, target: Form, varying: Form, audible: Form) -> None:
        self.target, self.varying = target, varying
        self.constant = _mean(terms.product(target, target))
        self.change = _change(target, varying)
        self._shape = self.change if audible is varying else _change(target, audible)
        slope = derivative(self.change, "kappa")
        self._exprs = self.change, slope, derivative(slope, "kappa")

    def landscape(self) -> tuple[Array, Array, Array]:
        """A grid of κ that resolves every well, with the change of L and its slope there."""
        own = _frequencies(self.varying)
        pairs = [(a, b) for a in _frequencies(self.target) | {0.0} for b in own if b]
        pairs += [(0.0, abs(a + sign * b)) for a in own for b in own for sign in (1, -1) if a + sign * b]
        windows = [(sign * a + _NEARBY) / b for a, b in set(pairs) for sign in (1, -1)]
        spread = np.geomspace(1e-10 / max(*own, 1), 1e3 * max(window.max() for window in windows), 2000)
        kappas = np.unique(np.concatenate([*windows, spread, -spread]))
        change, slope = (array_function(e, ("kappa",))(kappas) for e in (self._shape, derivative(self._shape, "kappa")))
        return kappas, change, slope

    def balls(self, kappa: float) -> tuple[Any, ...]:
        """The constant, and the change of L with its two derivatives, at the precision in force."""
        from flint import arb

        from theorycalc.formula.balls import ball_function

        point = arb(kappa if np.isfinite(kappa) else np.sign(kappa) * 1e120)
        return tuple(ball_function(expr, ("kappa",))(point) for expr in (self.constant, *self._exprs))


def wave_loss(teacher: Expr | None, constant: terms.Coefficient, varying: Form, audible: Form, center: bool) -> Any:
    """The closed form, if both activations are polynomials times sines and the student has a sine; otherwise None."""
    target = closed.recognise(teacher)
    if target is None or any(shape.gate or any(shape.exponent[1:]) for shape in (*target, *varying)):
        return None
    if not any(shape.wave for shape in varying) or len(varying) * (len(target) + len(varying)) > 400:
        return None
    try:
        if center:
            constant = terms.coefficient(_mean(target) - terms.to_expr(varying, ZERO))
        target = terms.total(target, terms.scaled(terms.polynomial(-ONE), constant))
        return WaveLoss(target, varying, audible)
    except (terms.NoClosedForm, InputError):
        return None


def _mean(form: Form) -> Expr:
    return terms.to_expr(terms.smooth(form), ZERO)


def _change(target: Form, varying: Form) -> Expr:
    """E v(κx)² − 2·E target(x)·v(κx). The square is taken first, while its frequencies can still cancel exactly."""
    square = terms.stretched(terms.product(varying, varying), _KAPPA)
    return _mean(
        terms.total(square, terms.scaled(terms.product(target, terms.stretched(varying, _KAPPA)), Fraction(-2)))
    )


def _frequencies(form: Form) -> set[float]:
    return {abs(terms.size(shape.wave.frequency)) if shape.wave else 0.0 for shape in form}
