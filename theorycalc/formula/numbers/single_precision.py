"""A bound on how far a formula's value in float32 can lie from its true value, anywhere in a box.

``rounding`` estimates the error at given points, and so cannot speak for a rare point at which terms cancel. Here
each operation carries its operands' errors forward by the largest slope that intervals allow, and adds its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb

from theorycalc.formula import tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Kernel, Library, Program, kernel_of
from theorycalc.formula.numbers.balls import INFINITY, constant_ball, upper
from theorycalc.formula.numbers.interval_functions import STRICT, values_over
from theorycalc.formula.numbers.intervals import UNDEFINED, ZERO, Interval
from theorycalc.formula.numbers.overflow import without_overflow
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr

_ROUNDING = arb(2.0**-24)
# A function of NumPy, of CUDA or of ours is taken to be within so many roundings of its value, at an argument within
# so many of the one given. The tests hold each back end to that; the most seen on a processor is about 6.
FUNCTION_ROUNDINGS, ARGUMENT_ROUNDINGS = 12, 1
# Well inside float32's range. Nothing may be larger, and anything smaller may be flushed to 0.
_HUGE, _TINY = arb(2.0**100), arb(2.0**-120)
_UNCANCELLED = arb(2.0**-80)  # an absolute error that only underflow has caused


@dataclass(frozen=True)
class Single:
    """A quantity in float32, within ``relative``·|v| + ``absolute`` of the true v. ``values`` holds both.

    Products, quotients and sums of one sign keep an error relative, which intervals would inflate as an absolute one.
    """

    values: Interval
    absolute: arb = ZERO
    relative: arb = ZERO

    @classmethod
    def of(cls, true: Interval, given: float) -> Single:
        """A number for which a float stands, once that is rounded to float32."""
        if not (true.size < _HUGE and (given == 0 or _TINY < abs(given) < _HUGE)):
            return _UNKNOWN
        single = Interval(Fraction(float(np.float32(given))))
        gap = true - single
        return cls(true.hull(single), relative=(gap / true).size) if given else cls(true.hull(single), gap.size)

    @property
    def error(self) -> arb:
        return upper(self.relative * self.values.size + self.absolute)

    @property
    def share(self) -> arb:
        """All of the error, over the lesser of the true size and its own. It is infinite if one may be 0."""
        inverse = self.values.inverse().size
        of_true = upper(self.relative + self.absolute * inverse)
        return min(upper(self.error * inverse), upper(of_true / (1 - of_true)) if of_true < 1 else INFINITY)

    def rounded(self, roundings: int = 1) -> Single:
        """After an operation that may be off by so many roundings of its result, whose sign it keeps."""
        if not (self.values.size < _HUGE and self.error < _HUGE):
            return _UNKNOWN
        own = arb(roundings) * _ROUNDING
        signs = Interval(0 if self.values.above() else -INFINITY, 0 if self.values.below() else INFINITY)
        values = (self.values * Interval(1 - own, 1 + own) + Interval(-_TINY, _TINY)).meet(signs)
        return Single(values, upper(self.absolute * (1 + own) + _TINY), _compounded(self.relative, own))

    def __add__(self, other: Single | int) -> Single:
        other = _single(other)
        values, both = self.values + other.values, self.values.hull(other.values)
        if both.above() or both.below():
            return Single(values, upper(self.absolute + other.absolute), max(self.relative, other.relative)).rounded()
        return Single(values, upper(self.error + other.error)).rounded()

    def __sub__(self, other: Single) -> Single:
        return self + replace(other, values=-other.values)

    def __mul__(self, other: Single | int) -> Single:
        other = _single(other)
        absolute = self.absolute * other.values.size + other.absolute * self.values.size * (1 + self.relative)
        return Single(self.values * other.values, upper(absolute), _compounded(self.relative, other.relative)).rounded()

    __rmul__ = __mul__

    def __truediv__(self, other: Single) -> Single:
        return self * _whole_power(other, -1)


_UNKNOWN = Single(UNDEFINED, INFINITY)


def error_bound(expr: Expr, variables: Sequence[str]) -> Callable[..., float]:
    """A function of a ``Single`` for each variable, which bounds the error of ``array_function`` in float32.

    The bound is infinite where the formula may be undefined, overflow or jump. Make and call
    the function at one precision.
    """
    program = Program(expr, variables, _SINGLES)

    def bound(*arguments: Single) -> float:
        error = program(*arguments).error
        return Interval(error).floats()[1] if error.is_finite() else math.inf

    return bound


def _single(value: Single | int) -> Single:
    return value if isinstance(value, Single) else Single(Interval(value))


def _compounded(one: arb, other: arb) -> arb:
    return upper(one + other + one * other)


def _whole_power(base: Single, exponent: int) -> Single:
    """A square or a reciprocal rounds once. Higher powers are a few products, or the library's."""
    if exponent < -1:
        return _whole_power(_whole_power(base, -exponent), -1)
    values = STRICT.whole_power(base.values, exponent)
    if exponent <= 0:
        return Single(values, relative=base.share).rounded()
    growth = (1 + base.relative) ** exponent
    slope = exponent * growth * STRICT.whole_power(base.values, exponent - 1).size
    power = Single(values, upper(slope * base.absolute), upper(growth - 1))
    return power.rounded(1 if exponent <= 2 else FUNCTION_ROUNDINGS)


def _smooth(name: str, x: Single) -> Single:
    x = x.rounded(ARGUMENT_ROUNDINGS)
    values = kernel_of(name, STRICT)(x.values)
    if not values.defined:
        return _UNKNOWN
    if name == "exp":
        moved = Single(values, relative=upper(x.error.expm1()))
    elif name == "log":
        moved = Single(values, x.share)
    elif name == "sqrt" and x.values.nonzero:
        moved = Single(values, relative=x.share)
    elif name == "sqrt":
        moved = Single(values, upper(x.absolute.sqrt()), x.relative)
    else:
        moved = Single(values, upper(values_over(derivative(tree.call(name, tree.X)), x.values).size * x.error))
    return moved.rounded(FUNCTION_ROUNDINGS)


def _selecting(name: str, *args: Single) -> Single:
    """abs, max and min round nothing, and move no further than their arguments."""
    values = kernel_of(name, STRICT)(*(x.values for x in args))
    if not values.defined:
        return _UNKNOWN
    return replace(args[0], values=values) if name == "abs" else Single(values, max(x.error for x in args))


def _jumping(name: str, x: Single) -> Single:
    values = kernel_of(name, STRICT)(x.values)
    return Single(values) if values.defined and (x.error.is_zero() or values.low == values.high) else _UNKNOWN


def _power(base: Single, exponent: Single) -> Single:
    """The library's power errs less than this way to it does."""
    return _smooth("exp", exponent * _smooth("log", base))


def _unless_lost(plain: Single, _wide: Single, *operands: Single) -> Single:
    """The second form serves where an operand underflows. If none cancels, the result is then next to 0 by either."""
    small = [operand for operand in operands if not abs(operand.values).above(_TINY)]
    if not small:
        return plain
    is_sound = all(operand is plain or operand.absolute < _UNCANCELLED for operand in small)
    return replace(plain, absolute=upper(2 * plain.absolute)) if is_sound else _UNKNOWN


def _kernel(name: str) -> Kernel:
    if name == "unless_lost":
        return _unless_lost
    if name in ("abs", "max", "min"):
        return partial(_selecting, name)
    if name == "pow":
        return _power
    if name == "sqrt":
        return partial(_smooth, name)
    facts = primitive(name)
    if facts is None or facts.poles is not None:  # near poles, and in the second forms that avoid overflow
        return lambda *_: _UNKNOWN
    return partial(_jumping if facts.jumps else _smooth, name)


def _constant(node: Expr) -> Single:
    return Single.of(Interval.of(constant_ball(node)), constant_value(node))


_SINGLES = Library(_constant, _kernel, _whole_power, prepare=without_overflow)
