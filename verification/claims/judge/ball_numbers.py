"""Numbers that carry a claim's own NumPy code into ball arithmetic."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb

from theorycalc.formula.numbers.balls import ball_power, rational_ball

# A float inside a claim that looks as if it was typed, such as 0.1, 1/3 or √2, is right to its last few bits.
_FLOAT_ERROR = 2.0**-50
_TYPED_DIGITS, _TYPED_DENOMINATOR = 12, 1000
# Any other was computed, perhaps as a difference of numbers up to this size, which leaves its last bits zero.
_LARGEST_CANCELLED = 2.0**30
# Scaling a difference hides those zeros, so a failure must also survive this relative error in every computed float.
_WARY_ERROR = 2.0**-26
# Rounding leaves these of 1 − Φ(10) and 1 + 1e-20, so they count as computed however plain they look.
ABSORBING = (0.0, 1.0)
_ROUNDINGS: dict[str, Callable[[Any], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "rint": round,
}
# A narrower ball lies across one step at most, and a smaller one has its units within the highest precision.
_WIDEST_ROUNDED, _LARGEST_ROUNDED = 0.25, 2**4096


@dataclass
class BallRun:
    """One run of a claim on balls: the ``operations`` that it may still do, and what it has met.

    Balls that overlap are compared as if they were equal, and the run has then ``guessed``. It has ``straddled``
    once it has rounded a ball that lies across a step.
    """

    operations: float
    wary: bool = False
    met_computed_float: bool = False
    compared_balls: bool = False
    guessed: bool = False
    straddled: bool = False
    met_matrix: bool = False


_RUN: ContextVar[BallRun] = ContextVar("run")


@contextmanager
def running(run: BallRun) -> Iterator[None]:
    """The block in which balls can be used."""
    token = _RUN.set(run)
    try:
        yield
    finally:
        _RUN.reset(token)


def spend(operations: int) -> None:
    """Count work against the run."""
    run = _RUN.get()
    if operations > run.operations:
        raise TooManyOperations
    run.operations -= operations


def meet_matrix() -> None:
    """Record that the run does linear algebra."""
    _RUN.get().met_matrix = True


class TooManyOperations(Exception):
    """The claim takes too long on balls."""


class TypedFloat(float):
    """One of the ``ABSORBING`` floats that stands in a claim's own code, and so is exact."""


def ball_of(value: object) -> arb:
    """The ``arb`` that holds a ``Precise``, an exact number or a rounded float."""
    if isinstance(value, Precise):
        return value.ball
    if isinstance(value, numbers.Rational):
        return rational_ball(Fraction(int(value.numerator), int(value.denominator)))
    if not isinstance(value, float):
        raise TypeError(f"{type(value).__name__} cannot be used in high precision")
    if isinstance(value, TypedFloat) or not math.isfinite(value):
        return arb(float(value))
    return arb(value, _float_error(float(value)))


def _float_error(value: float) -> float:
    size = abs(value)
    run = _RUN.get()
    if size in ABSORBING:
        run.met_computed_float = True
        return _FLOAT_ERROR if run.wary else 0.0
    if size < 2**30 and (size * 1024).is_integer():
        return 0.0
    if _looks_typed(size):
        return size * _FLOAT_ERROR
    run.met_computed_float = True
    numerator, denominator = size.as_integer_ratio()
    last_bit = (numerator & -numerator) / denominator
    cancelled = min(4 * last_bit, _LARGEST_CANCELLED * _FLOAT_ERROR)
    return max(cancelled, size * (_WARY_ERROR if run.wary else _FLOAT_ERROR))


@lru_cache(maxsize=1024)
def _looks_typed(size: float) -> bool:
    if size in (math.pi, math.e, math.tau) or float(f"{size:.{_TYPED_DIGITS}g}") == size:
        return True
    if not 1 / _TYPED_DENOMINATOR < size < _TYPED_DENOMINATOR:
        return False
    simple, square = (Fraction(x).limit_denominator(_TYPED_DENOMINATOR) for x in (size, size * size))
    return float(simple) == size or (size < math.sqrt(_TYPED_DENOMINATOR) and math.sqrt(square) == size)


def whole(value: object) -> int:
    """The integer that a number is exactly. Raises TypeError for any other."""
    if not (ball := ball_of(value)).is_integer():
        raise TypeError("a whole number is needed")
    return int(ball.fmpz())


def rounded(kind: str, value: object) -> object:
    """The ``floor``, ``ceil``, ``trunc`` or ``rint`` of a number: a ball for a ball, and otherwise an int.

    A ball across a step is taken to lie on it, as 0.29·100 does. A wary run keeps both sides of the step.
    """
    if isinstance(value, numbers.Rational):
        return _ROUNDINGS[kind](value)
    ball, run = ball_of(value), _RUN.get()
    if not (ball.rad() < _WIDEST_ROUNDED and abs(ball) < _LARGEST_ROUNDED):
        raise TypeError("the number is not known to its units")
    low, high = (_ROUNDINGS[kind](_fraction(end)) for end in (ball.lower(), ball.upper()))
    if low != high:
        run.straddled = True
        if run.wary:
            return Precise(arb(low).union(arb(high)))
        low = _ROUNDINGS[kind](Fraction(round(2 * _fraction(ball.mid())), 2))
    return Precise(arb(low)) if isinstance(value, Precise) else low


def _fraction(exact: arb) -> Fraction:
    mantissa, exponent = map(int, exact.man_exp())
    # Any number this small rounds as its sign says, and its own denominator might not fit in memory.
    return mantissa * Fraction(2) ** max(exponent, -mantissa.bit_length() - 2)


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
        _RUN.get().compared_balls = True
        if true(self.ball, ball_of(other)) or false(self.ball, ball_of(other)):
            return true(self.ball, ball_of(other))
        _RUN.get().guessed = True
        return true(arb(0), arb(0))

    return method


class Precise:
    """A ball with the operators of a float, and the methods that NumPy's functions look for on an object.

    It has no ``__float__``, so code that would drop to floats, such as ``math.exp``, fails rather than rounds.
    """

    __slots__ = ("ball",)

    def __init__(self, ball: arb) -> None:
        spend(1)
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

    def __floordiv__(self, other: object) -> Precise:
        return Precise(arb(whole(self) // whole(other)))

    def __mod__(self, other: object) -> Precise:
        return Precise(arb(whole(self) % whole(other)))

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
