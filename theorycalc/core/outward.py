"""Outward rounding: bounds in a coarser kind of number that still hold what they bounded.

For the decimal strings of a ball of any size, see ``outward`` in ``digits``.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from flint import arb

from theorycalc.core.precision import working_precision

_END_BITS = 64  # more than a float has, so that rounding a ball's end to this loses no float


def outward_floats(low: arb, high: arb) -> tuple[float, float]:
    """The greatest float at most every number in the ball ``low``, and the least one at least all in ``high``."""
    with working_precision(_END_BITS):
        least, most = low.lower(), high.upper()
    below = -math.inf if least.is_nan() else float(least)
    above = math.inf if most.is_nan() else float(most)
    return (
        math.nextafter(below, -math.inf) if arb(below) > least else below,
        math.nextafter(above, math.inf) if arb(above) < most else above,
    )


def decimal_below(value: Fraction | Decimal | float, digits: int) -> Decimal:
    """The greatest decimal of so many significant digits that is at most the value."""
    return _decimal(value, Context(prec=digits, rounding=ROUND_FLOOR))


def decimal_above(value: Fraction | Decimal | float, digits: int) -> Decimal:
    """The least decimal of so many significant digits that is at least the value."""
    return _decimal(value, Context(prec=digits, rounding=ROUND_CEILING))


def _decimal(value: Fraction | Decimal | float, context: Context) -> Decimal:
    if isinstance(value, Fraction):
        return context.divide(value.numerator, value.denominator)
    return context.create_decimal(value)
