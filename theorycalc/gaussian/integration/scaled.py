"""Numbers beyond the range of floats, each as a float times e to a power; and formulas in that form."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.evaluate import Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.numbers.wide import widened
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.language.floats.batch import Batch

NOTHING = -1e300  # stands for the logarithm of 0, so that a difference of two is not NaN
LEFT_OUT = 0.01  # the share of the tolerance that the tails may take
_LEAST_FLOAT = 5e-324
_LOG_OF_LEAST_FLOAT = -745.2
_SAFELY_NORMAL = 1e-290  # a smaller value or error may be due to underflow alone
_FAR_FROM_ONE = 200  # in the logarithm

Columns = dict[str, Any]  # an array for each symbol; one that is the same in every row is a number


class Scaled(NamedTuple):
    """``value``·exp(``scale``), with an ``error`` on the same scale."""

    value: Array
    error: Array
    scale: Array

    @classmethod
    def of(cls, number: Noisy) -> Scaled:
        return cls(number.value, number.error, np.zeros_like(number.value))

    def at_scale(self, scale: Array | float) -> Noisy:
        # In two halves, since the factor may leave the floats where the product does not.
        half = np.exp((self.scale - scale) / 2)
        value, error = (np.where((a == 0) | np.isinf(a), a, a * half * half) for a in (self.value, self.error))
        return Noisy(value, error + EPS * np.abs(value) * np.where(value == 0, 0, np.abs(self.scale - scale)))

    @property
    def log_size(self) -> Array:
        """The logarithm of a bound on the absolute value."""
        return np.asarray(np.fmax(np.log(np.abs(self.value) + self.error) + self.scale, NOTHING))

    def plain(self) -> Noisy:
        found = self.at_scale(0.0)
        return Noisy(found.value, found.error + np.where((self.value == 0) & (self.error == 0), 0, _LEAST_FLOAT))

    def logarithm(self) -> Noisy:
        value = np.log(self.value) + self.scale
        spread = -np.log1p(-np.minimum(self.error / self.value, 1))
        return Noisy(value, np.where(self.error == 0, 0, spread) + np.where(self.value == 0, 0, EPS * np.abs(value)))

    def plus(self, other: Scaled) -> Scaled:
        scale = np.maximum(*(np.where((s.value == 0) & (s.error == 0), NOTHING, s.scale) for s in (self, other)))
        one, two = self.at_scale(scale), other.at_scale(scale)
        value = one.value + two.value
        return Scaled(value, one.error + two.error + EPS * np.abs(value), scale)

    def times(self, other: Scaled) -> Scaled:
        one, two = self._near_one(), other._near_one()
        value = one.value * two.value
        error = one.error * (np.abs(two.value) + two.error) + two.error * np.abs(one.value)
        error = np.where(np.isinf(one.error + two.error), np.inf, error + EPS * np.abs(value))
        return Scaled(value, error, np.maximum(one.scale + two.scale, NOTHING) + np.zeros_like(value))

    def _near_one(self) -> Scaled:
        """The same number, on a scale at which a product with another stays among the floats."""
        logs = np.log(np.abs(self.value) + self.error)
        shift = np.where(np.isfinite(logs) & (np.abs(logs) > _FAR_FROM_ONE), logs, 0)
        found = self._replace(scale=np.zeros_like(shift)).at_scale(shift)
        return Scaled(found.value, found.error, self.scale + shift)


class Accuracy(NamedTuple):
    """An error of ``tolerance`` times the mean of |body|. A mean below exp(``floor``) may come out as 0."""

    tolerance: float
    floor: float = _LOG_OF_LEAST_FLOAT

    def for_factor(self) -> Accuracy:
        """For one factor of a product, whose others may be as large as floats are."""
        return self._replace(floor=self.floor + _LOG_OF_LEAST_FLOAT)


Plan = Callable[[Batch, Accuracy], Scaled]  # a mean, as stacks


def value_of(batch: Batch, formula: Expr) -> Scaled:
    """A formula's value, also where it lies beyond the range of floats."""
    plain = batch(formula)
    size = np.abs(plain.value)
    if (within := (size > _SAFELY_NORMAL) & (size < np.inf)).all():
        return Scaled.of(plain)
    number, exponent = map(batch, widened(formula))
    error = number.error + np.abs(number.value) * np.expm1(exponent.error)
    vanishes = (number.value == 0) & (number.error < _SAFELY_NORMAL) | (exponent.value == -np.inf)
    wide = np.where(vanishes, 0, number.value), np.where(vanishes, 0, error), np.where(vanishes, 0, exponent.value)
    within |= np.isnan(wide[0] + wide[2])
    return Scaled(*(np.where(within, old, new) for old, new in zip(Scaled.of(plain), wide, strict=True)))


class Formulas:
    """Several formulas as one function of columns. Call it with NumPy's warnings off."""

    def __init__(self, *formulas: Expr) -> None:
        self.names = sorted(frozenset().union(*(formula.symbols for formula in formulas)))
        self._program = Program(ZERO, self.names, array_library(), watch=formulas)

    def __call__(self, columns: Columns) -> list[Any]:
        return self._program.trace(*[columns[name] for name in self.names])[1]


@lru_cache(maxsize=2048)
def formulas(*exprs: Expr) -> Formulas:
    return Formulas(*exprs)


def taken(columns: Columns, rows: Any) -> Columns:
    """The columns at an index, such as an array of rows."""
    return {name: column[rows] if column.ndim else column for name, column in columns.items()}
