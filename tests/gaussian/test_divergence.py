import pytest

from theorycalc.formula.parser import parse
from theorycalc.gaussian.divergence import convergence


@pytest.mark.parametrize(
    ("formula", "kind", "sign"),
    [
        ("tanh(x)", "finite", 0),
        ("x^7*sin(x) + exp(40*x)", "finite", 0),
        ("exp(0.499*x^2)", "finite", 0),
        ("exp(x^2/2)/(1 + x^2)", "finite", 0),
        ("log(abs(x - pi))", "finite", 0),
        ("abs(x^3 - 2)^(-0.99)", "finite", 0),
        ("sin(x)/x", "finite", 0),
        ("exp(x^2/2)/(1 + abs(x))", "infinite", 1),
        ("exp(x^3/100)", "infinite", 1),
        ("x - exp(-1e-9*He3(x))", "infinite", -1),
        ("1/abs(x + 0.3)", "infinite", 1),
        ("x/abs(x + 100)", "infinite", -1),
        ("x/(x^3 - 2)^2", "infinite", 1),
        ("1/abs(x - cos(x))", "infinite", 1),
        ("1/cos(x)^2", "infinite", 1),
        ("1/x", "divergent", 0),
        ("tan(x)", "divergent", 0),
        ("sinh(x^3)", "divergent", 0),
        ("exp(x^2) - 1/x^2", "divergent", 0),
        ("exp(x^2)*sqrt(x)", "divergent", 0),
        ("1/relu(x)", "divergent", 0),
        ("exp(x^2)*sin(x)", "unknown", 0),
        ("log(x)", "unknown", 0),
    ],
)
def test_growth_and_poles_decide_a_mean(formula, kind, sign):
    assert convergence(parse(formula))[:2] == (kind, sign)


def test_the_place_is_named():
    assert convergence(parse("exp(-x^3)")).where == "as z → −∞"
    assert convergence(parse("1/(2*x - 1)^2")).where == "at z = 0.5"
