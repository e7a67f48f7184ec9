from decimal import Context, Decimal
from fractions import Fraction

import pytest
from flint import arb, ctx
from hypothesis import given, strategies as st

from theorycalc.core import digits
from theorycalc.core.errors import AccuracyError, InputError

fractions = st.builds(
    lambda a, b, e: Fraction(a, b) * Fraction(10) ** e,
    st.integers(-(10**30), 10**30).filter(bool),
    st.integers(1, 10**6),
    st.integers(-60, 60),
)


@given(fractions, st.integers(1, 60))
def test_digits_are_those_of_the_decimal_module(value, count):
    text = digits.exact_digits(value, count)
    either = {
        Context(prec=count, rounding=way).divide(value.numerator, value.denominator)
        for way in ("ROUND_HALF_UP", "ROUND_HALF_DOWN")
    }
    assert Decimal(text) in either
    assert len(Decimal(text).as_tuple().digits) == count


@given(fractions, st.integers(1, 40))
def test_ends_are_rounded_outward(value, count):
    with ctx.workprec(300):
        ball = arb(value.numerator) / value.denominator
    low, high = map(Fraction, digits.outward(ball, ball, count))
    assert low <= value <= high
    assert high - low <= 2 * abs(value) * Fraction(10) ** (1 - count)


@pytest.mark.parametrize(
    ("value", "count", "text"),
    [("1", 3, "1.00"), ("0.9996", 3, "1.00"), ("0.9994", 3, "0.999"), ("-1234", 2, "-1.2e3"), ("0", 5, "0")],
)
def test_spelling(value, count, text):
    assert digits.exact_digits(Fraction(value), count) == text


def test_a_wide_ball_has_no_digits():
    assert digits.rounded(arb(1.25, 0.01), 2) is None
    assert digits.rounded(arb(1.0001, 0.004), 3) is None  # it may be 0.997
    assert digits.rounded(arb(1.22, 0.01), 2) == "1.2"


def test_cancellation_is_overcome_and_a_possible_zero_says_so():
    assert digits.correct_digits(lambda _: (arb(10) ** -70).exp() - 1, 5) == "1.0000e-70"
    text = digits.correct_digits(lambda _: arb.pi().sin(), 20)
    assert text.startswith("0e-")
    assert int(text[2:]) <= -140


def test_limits():
    with pytest.raises(AccuracyError, match="the width"):
        digits.correct_digits(lambda _: arb(1, 0.1), 5, what="the width")
    with pytest.raises(AccuracyError, match="1,000"):
        digits.checked_digits(1001)
    with pytest.raises(InputError, match="digits"):
        digits.checked_digits(0)
