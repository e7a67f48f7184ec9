"""Leading terms, and the exact zero test beneath them."""

import mpmath as mp
import pytest
from hypothesis import given, settings, strategies as st

from theorycalc.formula.asymptotics import scales
from theorycalc.formula.asymptotics.leading import expand, leading_term
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.numbers.multiprecision import mpmath_function
from theorycalc.formula.parser import parse
from theorycalc.formula.tree import X


def lead(text):
    return leading_term(parse(text), "x")


@pytest.mark.parametrize(
    ("text", "coefficient", "scale"),
    [
        ("x^2*(1 + 1/x)^(x^2)/exp(x)", "exp(-1/2)", "x^2"),
        ("1/(1 - cos(1/x))", "2", "x^2"),
        ("sqrt(x^2 + x) - x", "1/2", "1"),
        ("Gamma(x + 1/2)/Gamma(x)", "1", "sqrt(x)"),
        ("binom(2x, x)", "1/sqrt(pi)", "4^x/sqrt(x)"),
        ("silu(x) - silu(x - 1)", "1", "1"),
        ("mish(x) - x", "-2", "x*exp(-2x)"),
        ("1 + sin(x)/x", "1", "1"),
        ("(1 - Phi(x))*exp(x^2/2)", "1/sqrt(2*pi)", "1/x"),
        ("x^(1/x) - 1", "1", "log(x)/x"),
        ("softplus(x*sin(x)) + x*log(log(x))", "1", "x*log(log(x))"),
        ("floor(1/x) + floor(1 - 1/x) + floor(2 + 1/x)", "2", "1"),
        ("x*(2 + sin(x))^2", None, "x"),
        ("2^floor(x/2)", None, "sqrt(2)^x"),
        ("-1/(1 + abs(sin(x)))", None, "1"),
    ],
)
def test_leading_terms(text, coefficient, scale):
    found = lead(text)
    assert scales.compare(found.scale, lead(scale).scale) == 0
    assert found.sign == (-1 if (coefficient or text).startswith("-") else 1)
    assert (
        found.coefficient is None if coefficient is None else constant_sign(found.coefficient - parse(coefficient)) == 0
    )


@pytest.mark.parametrize("text", ["x - x", "x*sin(x)", "x^sin(x)", "exp(x*sin(x))", "1 + sin(x)", "tan(x)", "log(-x)"])
def test_no_leading_term_is_guessed(text):
    assert lead(text) is None


@pytest.mark.parametrize(
    ("text", "integrable"),
    [
        ("x^(-1.01)", True),
        ("1/(x*log(x)*log(log(x)))", False),
        ("1/(x*log(x)*log(log(x))^1.01)", True),
        ("exp(-sqrt(log(x)))/x", True),
        ("exp(x^3/100)*phi(x)", False),
        ("exp(-x^2 + x*sin(x))", True),
    ],
)
def test_integrability(text, integrable):
    assert lead(text).scale.integrable == integrable


_OUTER = [
    "tanh({})",
    "atan({})",
    "sqrt(1 + ({})^2)",
    "log(2 + ({})^2)",
    "softplus({})",
    "abs({})",
    "erf({})",
    "asinh({})",
]
smooth_tails = st.recursive(
    st.sampled_from(["x", "1/x", "(2 - x)", "log(x)", "sqrt(x)", "3", "cos(1/x)", "exp(2/x)"]),
    lambda inner: (
        st.builds(str.format, st.sampled_from(_OUTER), inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(smooth_tails)
def test_an_expansion_is_within_its_error(text):
    expr = parse(text)
    expansion = expand(expr, "x", until=lambda found: found.sign is not None)
    if expansion is None or any(term.coefficient.symbols for term in expansion.terms):
        return
    with mp.workdps(400):
        x = mp.mpf(10) ** 40
        gap = mpmath_function(expr)(x) - mpmath_function(scales.formula(expansion.terms, X))(x)
        error = mpmath_function(expansion.error.formula(X))(x) if expansion.error else 0
        assert abs(gap) <= 1e4 * error + mp.mpf(10) ** -200


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("(1 + exp(-12000))^2 - 1", 1),
        ("1 - (1 + exp(-10^6))^2", -1),
        ("sqrt(8) - 2*sqrt(2)", 0),
        ("floor(log(8)/log(2)) - 3", 0),
        ("cos(pi/5) - (1 + sqrt(5))/4", 0),
        ("Gamma(7/2) - 15*sqrt(pi)/8", 0),
        ("2^(1000/3) - 2^333*2^(1/3)", 0),
    ],
)
def test_zero_is_proved_and_never_guessed(text, sign):
    assert constant_sign(parse(text)) == sign


def test_a_constant_that_cancels_keeps_its_value():
    assert constant_value(parse("((1 + exp(-12000))^2 - 1)*exp(6000)*exp(6000)")) == 2
    assert constant_value(parse("floor(log(8)/log(2))")) == 3
