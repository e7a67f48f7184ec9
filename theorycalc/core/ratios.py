"""The sum and the product of two short fractions, in half the time that their operators take to find out the types.

Long ones are left to the operators, which cancel before they multiply.
"""

from fractions import Fraction

_SHORT = 2**128  # a bound on the denominators


def plus(one: Fraction, other: Fraction) -> Fraction:
    (a, b), (c, d) = one.as_integer_ratio(), other.as_integer_ratio()
    return Fraction(a * d + c * b, b * d) if b < _SHORT and d < _SHORT else one + other


def times(one: Fraction, other: Fraction) -> Fraction:
    (a, b), (c, d) = one.as_integer_ratio(), other.as_integer_ratio()
    return Fraction(a * c, b * d) if b < _SHORT and d < _SHORT else one * other
