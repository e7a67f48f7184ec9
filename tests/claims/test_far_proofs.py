"""Proofs on unbounded ranges, by polynomial algebra, and of cases that the search finds empty."""

from fractions import Fraction

import pytest
from hypothesis import assume, given, settings, strategies as st

import verification as vf
from tests.claims.test_proof import prove
from theorycalc import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.exact import signs
from theorycalc.formula.numbers.rationals import Undefined, folded
from verification.claims.proof.budget import MeteredEvaluator
from verification.claims.proof.elimination import Elimination
from verification.claims.proof.goals import Edge, Goal, Sign

slow = pytest.mark.slow

# The sides of each touch, at a point or at infinity.
SHARP = [
    ("u^2/(2 + 2*u/3)", "(1+u)*log(1+u) - u", "u >= 0"),
    pytest.param("x/(1+x^2)*phi(x)", "1 - Phi(x)", "x >= 0", marks=slow),
    ("x/2", "floor(x)", "x >= 1"),
    pytest.param("log(1+x)", "x/sqrt(1+x)", "x >= 0", marks=slow),
    pytest.param("1 + x + x^2/2", "exp(x)", "x >= 0", marks=slow),
    pytest.param("tanh(x)", "x", "x >= 0", marks=slow),
    pytest.param("ceil(x)", "2*x", "x >= 1/2", marks=slow),
    pytest.param("(n - 1)/2", "floor(n/2)", "n in 0..inf", marks=slow),
    pytest.param("x*sin(1/x)", "1", "x >= 1", marks=slow),
    ("a*c + b*d", "sqrt(a^2 + b^2)*sqrt(c^2 + d^2)", "a, b, c, d in R"),
    ("x*y*z", "((x + y + z)/3)^3", "x, y, z >= 0"),
    ("x*y", "x^2", "x >= 0, y <= x"),
    pytest.param("1 - Phi(x)", "phi(x)/x", "x > 0", marks=slow),
    pytest.param("1 - Phi(x/s)", "s/x*phi(x/s)", "x, s > 0", marks=slow),
    pytest.param("x/(2*y)", "floor(x/y)", "y > 0, x >= y", marks=slow),
    pytest.param("cosh(x)", "exp(x^2/2)", "x in R", marks=slow),
    pytest.param("(1 + 1/n)^n", "e", "n in 1..inf", marks=slow),
    pytest.param("2*phi(x)/(x + sqrt(x^2 + 4))", "1 - Phi(x)", "x >= 0", marks=slow),
    pytest.param("log(x)", "sqrt(x) - 2 + log(4)", "x > 0", marks=slow),
]


@pytest.mark.parametrize(("left", "right", "ranges"), SHARP)
def test_a_sharp_inequality_is_proved_but_not_when_false_by_1e_30(left, right, ranges):
    assert prove(f"{left} <= {right}", ranges).verdict == "proved"
    assert prove(f"{left} <= {right} - 1e-30", ranges, effort=0.02).verdict != "proved"


@slow
def test_a_limit_closes_a_half_line_only_if_it_is_at_least_zero():
    tail = "1 - Phi(x) - x/(1+x^2)*phi(x)"
    assert prove(f"{tail} > 0", "x >= 0").verdict == "proved"
    assert prove(f"{tail} >= 1e-450", "x >= 0", effort=0.05).verdict != "proved"


FALSE = [
    ("(1+u)*log(1+u) - u >= u^2/(2 + 2*u/3) + 1e-450*u^2", "u >= 0"),
    ("1 - Phi(x) >= x/(1+x^2)*phi(x) + 1e-450", "x >= 0"),
    ("1 - Phi(x) >= (1 + 1e-1700)*x/(1+x^2)*phi(x)", "x >= 1"),
    ("Phi(x) >= -x/(1+x^2)*phi(x) + 1e-450", "x <= 0"),
    ("(1 + 1/n)^n <= e - 1e-450", "n in 1..inf"),
    ("log(x) <= 1000", "x >= 1"),
    ("log(log(x)) <= 7", "x >= 3"),
    ("log(x)^2 <= 1000*log(x)", "x >= 1"),
    ("x*sin(1/x) <= 1 - 1e-900", "x >= 1"),
    ("x*log(1 + 1/x) >= 1e-450", "x in (0, 1]"),
    ("floor(x) >= x/2 + 1e-450*x^2", "x >= 3"),
    ("floor(x) >= x - 1 + 1e-30", "x >= 1"),
    ("floor(x) < x", "x > 1"),
    ("floor(x/2) >= (x - 1)/2", "x >= 0"),
    ("floor(n/3) >= (n - 1)/3", "n in 0..inf"),
    ("floor(sqrt(2)*n) >= sqrt(2)*n", "n in 0..inf"),
    ("1/(x - floor(x)) >= 1", "x >= 1/2"),
    ("log(1+x) < x/sqrt(1+x)", "x >= 0"),
    ("1/(x - 1e450)^2 >= 0", "x >= 0"),
    ("x*y*z < ((x + y + z)/3)^3", "x, y, z > 0"),
    ("x*y*z <= ((x + y + z)/3)^3", "x, y >= 0, z in R"),
    ("1 - Phi(x/s) <= s^2/x*phi(x/s)", "x, s > 0"),
    ("1 - Phi(x/s) <= phi(x/s)/x", "x, s > 0"),
    ("tanh(x*s) <= x/s", "x, s > 0"),
    ("floor(x/y) >= x/(2*y)", "y > 0, x >= 1"),
    ("x*y < x^2", "x > 0, y <= x"),
    ("x^2 + y^2 >= (2 + 1e-450)*x*y", "x, y in R"),
]


@slow
@pytest.mark.parametrize(("statement", "ranges"), FALSE)
def test_what_is_false_only_barely_or_far_out_is_not_proved(statement, ranges):
    assert prove(statement, ranges, effort=0.15).verdict != "proved"


def algebraic():
    leaves = st.sampled_from([*map(tree.symbol, "xyz"), tree.ONE, tree.number(-2)])
    unary = [lambda u: -u, lambda u: u**2, lambda u: tree.call("abs", u), lambda u: tree.call("tanh", u)]
    unary += [lambda u, n=n: tree.Expr("pow", (u, tree.number(n))) for n in (-1, Fraction(1, 2))]
    binary = [tree.add, tree.mul, lambda u, v: u - v, lambda u, v: tree.call("max", u, v)]
    return st.recursive(
        leaves,
        lambda inner: (
            st.builds(lambda f, u: f(u), st.sampled_from(unary), inner)
            | st.builds(lambda f, u, v: f(u, v), st.sampled_from(binary), inner, inner)
        ),
        max_leaves=7,
    )


@st.composite
def members(draw):
    """A number, and an edge that holds it."""
    x = draw(st.sampled_from([-2, -1, 0, 0, Fraction(1, 4), 1, 3])) * Fraction(1)
    down, up = (draw(st.sampled_from([0, 1, float("inf")])) for _ in range(2))
    return x, Edge(x - down, x + up, down > 0, up > 0)


@slow
@settings(max_examples=400)
@given(algebraic(), st.tuples(members(), members(), members()), st.booleans(), st.sampled_from([0, 1, 100]))
def test_algebra_never_shows_a_sign_that_fails_at_one_point(formula, places, strict, cushion):
    point = {name: tree.number(x) for name, (x, _) in zip("xyz", places, strict=True)}
    box = {name: edge for name, (_, edge) in zip("xyz", places, strict=True)}
    try:
        value = folded(formula, point)
        signs.sign(value)
    except (Undefined, signs.NotReal, InputError):
        assume(False)
    distance = tree.add(*((tree.symbol(name) - x) ** 2 for name, x in point.items()))
    claim = Sign(formula - value + cushion * distance - (0 if strict else Fraction(1, 10**30)), strict)
    with working_precision(256):
        assert not Elimination(MeteredEvaluator(20_000), Goal(claim, box), [claim.expr]).shows(claim)


@pytest.mark.parametrize(
    ("statement", "conditions", "verdict"),
    [
        ("x <= 2 or x >= -1 or x^2 <= 3", (), "proved"),
        ("x^2 >= 0", ["x > 0 or x^2 > 2"], "proved"),
        ("(x^2 > 2 implies x > 5) and x <= 1", (), "proved"),
        ("x > 0", ["x > 1/2 or (x^2 - 1/2)^2 < 1e-900"], "held"),
        ("x <= 2 or x >= -1 or 1/(x^2 - 1/2) > 0", (), "held"),
    ],
)
@slow
def test_a_case_that_seems_empty_must_be_proved_so(statement, conditions, verdict):
    assert vf.check_lemma(statement, "x in [-1, 1]", given=conditions, prove=True, effort=0.1).verdict == verdict
