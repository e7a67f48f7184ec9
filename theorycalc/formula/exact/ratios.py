"""Quotients of polynomials over the rationals, with limits on their size so that no operation takes long."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from theorycalc.formula import tree

GENERATORS = 40
HIGHEST_POWER = 240
RING = fmpq_mpoly_ctx.get(("g", GENERATORS), "lex")
_MOST_TERMS = 3000
_MOST_BITS = 4 * tree.MAX_BITS
_ONE = RING.constant(1)


class TooLarge(Exception):
    """The algebra has outgrown its limits."""


class Ratio(NamedTuple):
    """A quotient of polynomials, in lowest terms and with a monic denominator."""

    top: fmpq_mpoly
    bottom: fmpq_mpoly = _ONE

    @classmethod
    def of(cls, value: Ratio | Fraction | int) -> Ratio:
        return value if isinstance(value, Ratio) else cls(RING.constant(fmpq(value.numerator, value.denominator)))

    @classmethod
    def lowest(cls, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Ratio:
        if bottom.is_zero() or max(len(top), len(bottom)) > _MOST_TERMS:
            raise TooLarge
        common = _ONE if bottom.is_constant() else top.gcd(bottom)
        common *= (bottom / common).leading_coefficient()
        return cls(top / common, bottom / common)

    def __add__(self, other: Any) -> Ratio:
        other = Ratio.of(other)
        if self.bottom == other.bottom:
            return Ratio.lowest(self.top + other.top, self.bottom)
        top = bounded_product(self.top, other.bottom) + bounded_product(other.top, self.bottom)
        return Ratio.lowest(top, bounded_product(self.bottom, other.bottom))

    def __sub__(self, other: Any) -> Ratio:
        return self + Ratio.of(other) * -1

    def __mul__(self, other: Any) -> Ratio:
        other = Ratio.of(other)
        return Ratio.lowest(bounded_product(self.top, other.top), bounded_product(self.bottom, other.bottom))

    def __rmul__(self, other: Any) -> Ratio:
        return self.__mul__(other)

    def __pow__(self, exponent: int) -> Ratio:
        if (number := self.rational) and abs(exponent) * max(
            map(int.bit_length, number.as_integer_ratio())
        ) < _MOST_BITS:
            return Ratio.of(number**exponent)
        if abs(exponent) > HIGHEST_POWER:
            raise TooLarge
        top = bottom = _ONE
        for _ in range(abs(exponent)):
            top, bottom = bounded_product(top, self.top), bounded_product(bottom, self.bottom)
        return Ratio.lowest(top, bottom) if exponent >= 0 else Ratio.lowest(bottom, top)

    @property
    def rational(self) -> Fraction | None:
        if not (self.top.is_constant() and self.bottom.is_constant()):
            return None
        return as_fraction(self.top.leading_coefficient())


def as_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def bounded_product(a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
    if len(a) * len(b) > 30 * _MOST_TERMS or a.total_degree() + b.total_degree() > 4 * HIGHEST_POWER:
        raise TooLarge
    product = a * b
    if not product.is_zero() and product.leading_coefficient().height_bits() > _MOST_BITS:
        raise TooLarge
    return product
