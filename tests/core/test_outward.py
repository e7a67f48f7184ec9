import math
import sys
from fractions import Fraction

from flint import arb
from hypothesis import given, strategies as st

from theorycalc.core.outward import decimal_above, decimal_below, outward_floats
from theorycalc.core.precision import working_precision


@given(st.integers(-(2**90), 2**90), st.integers(-1200, 900))
def test_floats_are_the_nearest_on_either_side(mantissa, exponent):
    exact = mantissa * Fraction(2) ** exponent
    with working_precision(128):
        ball = arb(mantissa) * arb(2) ** exponent
    low, high = outward_floats(ball, ball)
    assert low <= exact <= high
    assert math.nextafter(high, -math.inf) < exact < math.nextafter(low, math.inf)


def test_floats_around_wide_huge_and_undefined_balls():
    low, high = outward_floats(arb(1, 0.5), arb(3, 0.25))
    assert 0.4999 < low <= 0.5
    assert 3.25 <= high < 3.2501
    assert outward_floats(arb(2) ** 2000, arb(2) ** 2000) == (sys.float_info.max, math.inf)
    assert outward_floats(arb.nan(), arb.nan()) == (-math.inf, math.inf)


@given(st.fractions() | st.floats(allow_nan=False, allow_infinity=False), st.integers(1, 20))
def test_decimals_hold_the_value_within_one_last_place(value, digits):
    ends = decimal_below(value, digits), decimal_above(value, digits)
    low, high = map(Fraction, ends)
    assert low <= Fraction(value) <= high
    assert high - low <= abs(Fraction(value)) / 10 ** (digits - 1)
    assert all(len(end.as_tuple().digits) <= digits for end in ends)
