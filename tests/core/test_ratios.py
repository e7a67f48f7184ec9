from fractions import Fraction

from hypothesis import given, strategies as st

from theorycalc.core.ratios import plus, times

FRACTIONS = st.fractions() | st.builds(Fraction, st.integers(), st.integers(2**120, 2**140))


@given(FRACTIONS, FRACTIONS)
def test_they_agree_with_the_operators(one, other):
    assert (plus(one, other), times(one, other)) == (one + other, one * other)
