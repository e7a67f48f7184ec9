"""Formulas on float arrays, with a running estimate of their rounding error.

The estimate only decides which cases deserve high precision; no verdict rests on it.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from theorycalc.core.floats import EPS
from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Kernel, Library, Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.numbers.overflow import without_overflow
from theorycalc.formula.numbers.special import is_lost, leaves_floats
from theorycalc.formula.primitives import primitive
from theorycalc.formula.singularities import has_kinks
from theorycalc.formula.tree import Expr

_UNDERFLOW = 1e-307


class Noisy:
    """Values and their errors."""

    __slots__ = ("error", "value")

    def __init__(self, value: Any, error: Any) -> None:
        self.value, self.error = value, error

    @classmethod
    def of(cls, value: Any) -> Noisy:
        """Floats that stand for their shortest decimals; small whole numbers are exact."""
        if isinstance(value, Noisy):
            return value
        whole = (value == np.round(value)) & (np.abs(value) < 2.0**53)
        return cls(np.asarray(value, dtype=float), np.where(whole, 0, EPS * np.abs(value)))

    @property
    def _exact(self) -> bool:
        """Whether no value has an error. Indices and exponents must stay so, for (−1)^(k + 1) to have a value."""
        error = self.error
        return not (error.size and error.flat[-1]) and not error.any() if isinstance(error, np.ndarray) else not error

    def __add__(self, other: Any) -> Noisy:
        other = Noisy.of(other)
        value = self.value + other.value
        if self._exact and other._exact:
            return Noisy.of(value)
        return Noisy(value, self.error + other.error + EPS * abs(value))

    def __sub__(self, other: Any) -> Noisy:
        return self + Noisy(-other.value, other.error)

    def __mul__(self, other: Any) -> Noisy:
        other = Noisy.of(other)
        value = self.value * other.value
        if self._exact and other._exact:
            return Noisy.of(value)
        spread = self.error * (abs(other.value) + other.error) + other.error * abs(self.value)
        return Noisy(value, spread + EPS * abs(value) + _UNDERFLOW)

    __rmul__ = __mul__

    def __truediv__(self, other: Noisy) -> Noisy:
        value = self.value / other.value
        spread = (self.error + other.error * abs(value)) / np.maximum(abs(other.value) - other.error, 0)
        return Noisy(value, spread + EPS * abs(value) + _UNDERFLOW)


def noisy_function(expr: Expr, variables: Sequence[str | Expr]) -> Program:
    """The expression as a function of ``Noisy`` arrays. Call it with NumPy's warnings off."""
    return Program(expr, variables, _NOISY)


def _constant(node: Expr) -> Noisy:
    value = constant_value(node)
    exact = node.op == "number" and np.isfinite(value) and Fraction(value) == node.value
    return Noisy(np.float64(value), 0.0 if exact else EPS * abs(value) + _UNDERFLOW)


def _perturbed(plain: Kernel, *, oscillates: bool = False, rounds: bool = True) -> Kernel:
    """The kernel, with the error that moving each argument by its own error shows. This sees jumps and edges too."""

    def kernel(*args: Noisy) -> Noisy:
        values = [arg.value for arg in args]
        value = plain(*values)
        error = 4 * EPS * abs(value) + _UNDERFLOW if rounds else 0 * abs(value)
        for k, arg in enumerate(args):
            if oscillates:
                error = error + arg.error
            elif np.any(arg.error):
                below, above = (plain(*values[:k], arg.value + s * arg.error, *values[k + 1 :]) for s in (-1, 1))
                error = error + np.maximum(abs(below - value), abs(above - value))
        return Noisy(value, error)

    return kernel


def _by_size(size: Noisy, plain: Noisy, by_logs: Noisy) -> Noisy:
    large = leaves_floats(size.value, plain.value)
    vanishes = (plain.value == 0) & (by_logs.value == 0) & np.isnan(by_logs.error)  # the logarithm of 0 has no error
    error = np.where(large & ~vanishes, by_logs.error, plain.error)
    return Noisy(np.where(large, by_logs.value, plain.value), error)


def _unless_lost(plain: Noisy, wide: Noisy, *operands: Noisy) -> Noisy:
    lost = is_lost(*(operand.value for operand in operands)) & ~np.isnan(wide.value + 0 * wide.error)
    return Noisy(np.where(lost, wide.value, plain.value), np.where(lost, wide.error, plain.error))


def _kernel(name: str) -> Kernel | None:
    plain = array_library().kernel(name)
    if name in ("by_size", "unless_lost"):
        return _by_size if name == "by_size" else _unless_lost
    return plain and _perturbed(
        plain, oscillates=(facts := primitive(name)) is not None and facts.wave, rounds=not has_kinks(name)
    )


def _whole_power(base: Noisy, exponent: int) -> Any:
    if exponent == 0:
        return base * 0 + 1
    power = _perturbed(lambda x: array_library().whole_power(x, exponent))(base)
    if exponent < 0 or np.all(base.value):
        return power
    # Lest the zero vector seem to have a norm.
    return Noisy(power.value, np.where((base.value == 0) & (base.error == 0), 0, power.error))


_NOISY = Library(_constant, _kernel, _whole_power, prepare=without_overflow)
