"""No value of a formula escapes its ball or its interval, and what is undefined is never enclosed."""

from fractions import Fraction

import mpmath as mp
import pytest
from flint import arb, ctx
from hypothesis import assume, given, settings, strategies as st

from tests.claims.formulas import BINARY, JUMPS, UNARY, dyadics, formulas, text, value
from theorycalc import InputError
from theorycalc.formula.exact.identities import factored, vanishes
from theorycalc.formula.like_terms import collected_derivative
from theorycalc.formula.numbers.balls import INFINITY, ball_function, rational_ball
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.parser import parse

NAMES = ("x", "y")
REFERENCE_ERROR = arb(10) ** -100
widths = st.sampled_from([0, Fraction(1, 2**40), Fraction(1, 64), Fraction(1, 2), 1, 3, 10])
members = st.tuples(dyadics(), widths, widths)


def parsed(source):
    try:
        return parse(source, NAMES)
    except InputError:
        return assume(False)


def as_ball(number):
    with ctx.workprec(600):
        sign, mantissa, exponent, _ = number._mpf_
        middle = arb((-1) ** sign * int(mantissa)) * arb(2) ** int(exponent)
        return middle + (abs(middle) + 1) * REFERENCE_ERROR * arb(0, 1)


def check_ball(formula, x, y, bits):
    with ctx.workprec(bits):
        balls = [rational_ball(at - below).union(rational_ball(at + above)) for at, below, above in (x, y)]
        ball = ball_function(parsed(text(formula)), NAMES)(*balls)
    reference = value(formula, {"x": x[0], "y": y[0]})
    if reference is None:
        assert not ball.is_finite()
    elif ball.is_finite() and not mp.isnan(reference):
        assert ball.overlaps(as_ball(reference))


def check_interval(formula, x, y, loose):
    def interval(at, below, above):
        low, high = rational_ball(at - below), rational_ball(at + above)
        unbounded = loose and above == 10
        return Interval(low, INFINITY if unbounded else high, loose and below > 0, loose and above > 0)

    with ctx.workprec(64):
        span = interval_function(parsed(text(formula)), NAMES)(interval(*x), interval(*y))
    reference = value(formula, {"x": x[0], "y": y[0]})
    if reference is None:
        assert not span.defined
    elif span.defined and not mp.isnan(reference):
        assert not as_ball(reference) < span.low
        assert not as_ball(reference) > span.high
        if reference == 0:
            assert not span.nonzero


@settings(max_examples=400)
@given(formulas(), members, members, st.sampled_from([8, 53, 200]), st.booleans())
def test_no_value_escapes_its_ball_or_interval(formula, x, y, bits, loose):
    check_ball(formula, x, y, bits)
    check_interval(formula, x, y, loose)


@pytest.mark.parametrize("head", [*UNARY, *BINARY])
def test_each_operation_at_the_edges_of_its_domain(head):
    formula = (head, "x", "y") if head in BINARY else (head, "x")
    places = [(Fraction(n, 2), *reach) for n in (-4, -2, 0, 1, 2) for reach in ((0, 0), (0, 1), (1, 0), (1, 10))]
    for x in places:
        for y in places[::3] if head in BINARY else places[:1]:
            check_ball(formula, x, y, 53)
            check_interval(formula, x, y, loose=False)
            check_interval(formula, x, y, loose=True)


def test_intervals_keep_exact_and_open_ends():
    def over(source, *ends):
        return interval_function(parse(source), ["x"])(Interval(arb(ends[0]), arb(ends[1]), *ends[2:]))

    assert over("sqrt(1 - x^2)", -1, 1).floats() == (0, 1)
    assert over("1/x", 0, 1, True).above(arb(1))
    assert not over("1/x", 0, 1).defined
    assert over("1 - x", 0, 1, False, True).above(strictly=True)
    assert not over("1 - x", 0, 1).above(strictly=True)


def test_an_enormous_exponent_is_not_written_out():
    assert not ball_function(parse("(-2)^(2^x)"))(arb(10**15)).is_finite()


@settings(max_examples=120)
@given(formulas(without=JUMPS), dyadics(), dyadics(), st.booleans())
def test_algebra_keeps_the_value(formula, x, y, positive):
    point = {"x": abs(x) + Fraction(1, 8), "y": abs(y) + Fraction(1, 4)} if positive else {"x": x, "y": y}
    reference, expr = value(formula, point), parsed(text(formula))
    assume(reference is not None and not mp.isnan(reference))
    known = frozenset(NAMES if positive else ())
    if vanishes(expr, known):
        assert abs(reference) < 1e-100
    with ctx.workprec(200):
        balls = [rational_ball(point[name]) for name in NAMES]
        product = arb(1)
        for factor, power in factored(expr, known) or [(expr, 1)]:
            product *= ball_function(factor**power, NAMES)(*balls)
        assert product.overlaps(as_ball(reference))
        assert ball_function(collected_derivative(expr, "x", 0), NAMES)(*balls).overlaps(as_ball(reference))


@pytest.mark.parametrize("source", ["tanh(x*y)/(2*x)", "sqrt(x^2*y)*log(x/y)", "x^y*asin(x/3)", "gelu(2*x)^3"])
def test_collected_derivatives_match_differences(source):
    from theorycalc.formula.numbers.multiprecision import mpmath_function

    expr = parse(source, NAMES)
    with mp.workdps(40):
        for order in (1, 2, 5):
            expected = mp.diff(lambda x: mpmath_function(expr, NAMES)(x, 1.25), 0.75, order)
            found = mpmath_function(collected_derivative(expr, "x", order), NAMES)(0.75, 1.25)
            assert abs(found - expected) < 1e-25 * (1 + abs(expected))


@pytest.mark.parametrize(
    ("source", "positive"),
    [
        ("sin(x + y) - sin(x)*cos(y) - cos(x)*sin(y)", ""),
        ("tanh(x/2) - 2*sigmoid(x) + 1", ""),
        ("softplus(x) - softplus(-x) - x", ""),
        ("max(x, y) + min(x, y) - x - y", ""),
        ("sinh(asinh(x)) - x", ""),
        ("Phi(x) + Phi(-x) - 1", ""),
        ("sin(pi/3)^2 - 3/4", ""),
        ("sqrt(6) - sqrt(2)*sqrt(3)", ""),
        ("log(x*y^2) - log(x) - 2*log(y)", "xy"),
        ("sqrt(x^2) - x", "x"),
        ("x^y*x - x^(y + 1)", "x"),
    ],
)
def test_identities_are_recognised_but_not_their_neighbours(source, positive):
    assert vanishes(parse(source, NAMES), frozenset(positive))
    assert not vanishes(parse(f"{source} + 1e-30", NAMES), frozenset(positive))


@pytest.mark.parametrize(
    "source",
    [
        "sqrt(x^2) - x",
        "(x^2)^(3/2) - x^3",
        "abs(x*y) - x*y",
        "asin(sin(x)) - x",
        "sqrt(sin(x)^2) - sin(x)",
        "sign(x^2) - 1",
    ],
)
def test_identities_that_hold_only_for_some_signs_are_not_recognised(source):
    assert not vanishes(parse(source, NAMES))
