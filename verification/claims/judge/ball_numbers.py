"""Numbers that carry a claim's own NumPy code into ball arithmetic."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

import numpy as np
from flint import arb

from theorycalc.formula.numbers.balls import ball_power, rational_ball

# A float inside a claim, such as 0.1 or sqrt(d), is taken to be right to a few units in its last place.
_FLOAT_ERROR = 2.0**-50


class OverlappingBalls(ArithmeticError):
    """A comparison of balls that overlap. It is ``strict`` if equal numbers would fail it."""

    def __init__(self, strict: bool) -> None:
        self.strict = strict


def ball_of(value: object) -> arb:
    """The ``arb`` that holds a ``Precise``, an exact number or a rounded float."""
    if isinstance(value, Precise):
        return value.ball
    if isinstance(value, numbers.Rational):
        return rational_ball(Fraction(int(value.numerator), int(value.denominator)))
    if not isinstance(value, float):
        raise TypeError(f"{type(value).__name__} cannot be used in high precision")
    short = abs(value) < 2**30 and (value * 1024).is_integer()
    return arb(value, 0 if short else abs(value) * _FLOAT_ERROR)


def _binary(operation: Callable[[arb, arb], arb], *, swapped: bool = False) -> Callable[[Precise, object], Precise]:
    def method(self: Precise, other: object) -> Precise:
        if isinstance(other, np.ndarray):
            return NotImplemented  # type: ignore[no-any-return]  # mypy allows it only in a method named as an operator
        return Precise(operation(ball_of(other), self.ball) if swapped else operation(self.ball, ball_of(other)))

    return method


def _comparison(
    true: Callable[[arb, arb], bool], false: Callable[[arb, arb], bool]
) -> Callable[[Precise, object], bool]:
    def method(self: Precise, other: object) -> bool:
        if isinstance(other, np.ndarray):
            return NotImplemented  # type: ignore[no-any-return]
        if true(self.ball, ball_of(other)) or false(self.ball, ball_of(other)):
            return true(self.ball, ball_of(other))
        raise OverlappingBalls(strict=not true(arb(0), arb(0)))

    return method


class Precise:
    """A ball with the operators of a float, and the methods that NumPy's functions look for on an object.

    It has no ``__float__``, so code that would drop to floats, such as ``math.exp``, fails rather than rounds.
    """

    __slots__ = ("ball",)

    def __init__(self, ball: arb) -> None:
        self.ball = ball

    @classmethod
    def decimal(cls, value: float) -> Precise:
        """The shortest decimal of a float."""
        return cls(rational_ball(Fraction(Decimal(repr(float(value))))))

    __add__ = __radd__ = _binary(operator.add)
    __mul__ = __rmul__ = _binary(operator.mul)
    __sub__, __rsub__ = _binary(operator.sub), _binary(operator.sub, swapped=True)
    __truediv__, __rtruediv__ = _binary(operator.truediv), _binary(operator.truediv, swapped=True)
    __pow__, __rpow__ = _binary(ball_power), _binary(ball_power, swapped=True)
    __lt__, __ge__ = _comparison(operator.lt, operator.ge), _comparison(operator.ge, operator.lt)
    __gt__, __le__ = _comparison(operator.gt, operator.le), _comparison(operator.le, operator.gt)
    __eq__, __ne__ = _comparison(operator.eq, operator.ne), _comparison(operator.ne, operator.eq)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> Precise:
        return Precise(-self.ball)

    def __abs__(self) -> Precise:
        return Precise(abs(self.ball))

    def conjugate(self) -> Precise:
        return self

    __pos__ = conjugate
    real = property(conjugate)

    def __getattr__(self, name: str) -> Callable[[], Precise]:
        if name not in FUNCTIONS:
            raise AttributeError(f"{name} is not available in high precision")
        return lambda: Precise(FUNCTIONS[name](self.ball) if self.ball.is_finite() else arb.nan())


FUNCTIONS: dict[str, Callable[[arb], arb]] = {
    **{
        name: operator.methodcaller(name)
        for name in ("exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{f"arc{name}": operator.methodcaller(f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "log2": lambda x: x.log_base(2),
    "log10": lambda x: x.log_base(10),
    "fabs": abs,
}
