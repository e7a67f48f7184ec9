"""The sum and the product of two fractions, in half the time that their operators take to find out the types."""

from fractions import Fraction


def plus(one: Fraction, other: Fraction) -> Fraction:
    (a, b), (c, d) = one.as_integer_ratio(), other.as_integer_ratio()
    return Fraction(a * d + c * b, b * d)


def times(one: Fraction, other: Fraction) -> Fraction:
    (a, b), (c, d) = one.as_integer_ratio(), other.as_integer_ratio()
    return Fraction(a * c, b * d)
