"""Each kind of enclosure holds the values that mpmath computes at points."""

import mpmath
import pytest
from flint import acb, arb, ctx
from hypothesis import given, settings, strategies as st

from tests.formula.strategies import formulas
from theorycalc.formula.asymptotics import envelopes
from theorycalc.formula.numbers.balls import on_balls
from theorycalc.formula.numbers.boxes import on_boxes
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.multiprecision import mpmath_function
from theorycalc.formula.numbers.series import taylor
from theorycalc.formula.parser import parse
from theorycalc.gaussian.closed.recognition import smoothed
from theorycalc.gaussian.precise.majorant import majorant
from theorycalc.gaussian.precise.pieces import pieces
from theorycalc.gaussian.precise.smoothing import ClosedBallSmoothing, PatchedSmoothing

FAST = ["exp({})", "cosh({})", "sinh({})", "log(1+({})^2)", "abs({})^1.3", "1/cosh({})", "floor({})", "Phi({})", "{}"]
growing = st.builds(lambda outer, text: outer.format(text), st.sampled_from(FAST), formulas)
unit = st.floats(0, 1)


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(128), mpmath.workprec(400):
        yield


def value(expr, x):
    """The formula at a point by mpmath, as a ball that covers mpmath's rounding."""
    exact = mpmath_function(expr)(x)
    slack = arb(0, 1e-30) * (abs(arb(mpmath.mpf(exact.real))) + 1e-60)
    return acb(arb(mpmath.mpf(exact.real)) + slack, arb(mpmath.mpf(exact.imag)) + arb(0, 1e-30) * abs(arb(abs(exact))))


def holds(span, ball):
    return not (ball < span.low or ball > span.high)


@given(growing, st.floats(-6, 6), st.floats(0, 5), unit)
def test_spans_hold_the_values(text, start, width, share):
    expr = parse(text)
    span = values_over(expr, Interval(start, start + width))
    assert holds(span, value(expr, start + share * width).real)


@settings(max_examples=150)
@given(growing, st.sampled_from([1, -1]), st.sampled_from([1, 2, 7]), st.floats(1, 6))
def test_growth_forms_hold_the_values(text, side, start, factor):
    expr, u = parse(text), start * factor
    known, truth = envelopes.tail(expr, side, arb(start)), value(expr, side * u).real
    assert holds(known.span, truth)
    if (form := known.form) is not None:
        power, order = (arb(u) ** (arb(p.numerator) / p.denominator) for p in (form.power, form.order))
        shape = Interval((form.rate.low * order).exp(), (form.rate.high * order).exp()) * Interval(power)
        assert holds(form.factor * shape, truth)


@pytest.mark.parametrize("text", ["x^6", "exp(x)", "exp(x^2/3)", "1/(1+x^2)", "abs(x)^2.5*cos(x)"])
def test_tail_integrals_are_upper_bounds(text):
    expr, start = parse(text), arb(3)
    with mpmath.workdps(15):
        truth = mpmath.quad(lambda x: abs(mpmath_function(expr)(x)) * mpmath.npdf(x), [3, 5, 10, 40])
    assert float(truth) <= (envelopes.tail(expr, 1, start) * envelopes.density(start)).integral() <= 1000 * float(truth)


ANALYTIC = ["tanh", "sigmoid(2x+1)", "softplus(x)", "softplus(-3x)", "erf", "atan", "asinh(x)", "log(3+x)", "sech(3x)"]
ANALYTIC += ["1/(2+exp(-x))", "log(3+exp(2x))", "log(cosh(x))", "1/cosh(x)^2", "sqrt(1+sin(x))", "asin(x/9)", "x^5-x"]


@settings(max_examples=250)
@given(st.sampled_from(ANALYTIC), st.floats(-6, 6), st.floats(0.01, 3), st.floats(0.01, 4), unit, unit)
def test_boxes_hold_the_continuation(text, centre, width, height, across, up):
    expr = parse(text)
    box = on_boxes(expr)(acb(arb(centre, width), arb(0, height)))
    # Away from the axis a logarithm's continuation may differ from mpmath's principal value by turns of 2πi.
    if box.is_finite():
        truth = value(expr, mpmath.mpc(centre + (2 * across - 1) * width * 0.999, up * height * 0.999))
        turns = range(-4, 5) if "log" in text or "softplus" in text else [0]
        assert any(box.overlaps(truth + acb(0, 2 * k * arb.pi())) for k in turns)


@pytest.mark.parametrize(
    ("text", "height"), [("tanh", 1.6), ("softplus", 3.2), ("atan", 1.1), ("abs", 0.1), ("asinh", 1.1)]
)
def test_a_box_around_a_singularity_is_undefined(text, height):
    assert not on_boxes(parse(text))(acb(arb(0.1, 0.2), arb(0, height))).is_finite()


@pytest.mark.parametrize("text", [*ANALYTIC, "gelu", "acosh(2+x)*atanh(x/3)", "expm1(x)^x"])
def test_taylor_coefficients(text):
    expr = parse(text)
    with mpmath.workdps(30):
        expected = mpmath.taylor(mpmath_function(expr), 0.75, 4)
    for ball, term in zip(taylor(expr, arb(0.75), 5), expected, strict=True):
        assert abs(ball - arb(term)) < 1e-20


@settings(max_examples=60)
@given(formulas, unit)
def test_each_branch_equals_the_formula_on_its_piece(text, share):
    expr = parse(text)
    parts = pieces(expr, -5, 5)
    assert (parts[0].start.ball, parts[-1].end.ball) == (-5, 5)
    for piece in parts:
        x = float(piece.start.ball + (0.001 + 0.998 * share) * (piece.end.ball - piece.start.ball))
        if piece.start.ball < x < piece.end.ball:
            assert on_balls(piece.branch)(arb(x)).overlaps(value(expr, x).real)


def test_a_wave_that_only_touches_its_kinks_is_one_piece():
    (piece,) = pieces(parse("hardtanh(cos(x))"), -1000, 1000)
    assert (piece.branch, piece.doubtful) == (parse("cos(x)"), False)


@pytest.mark.parametrize("precision", [64, 160])
@pytest.mark.parametrize("text", ["gelu(2x-1)", "hardtanh(x/3)", "sign(x-0.3)+exp(x/2)"])
def test_patches_hold_the_closed_form(text, precision):
    """The numerical smoothing is forced on formulas whose h is known."""
    expr = parse(text)
    closed, patched = ClosedBallSmoothing(expr, smoothed(expr)), PatchedSmoothing(expr, majorant(expr))
    for t in map(arb, [0, 0.999, -2.5, 7.3, -70.1, 200]):
        with ctx.workprec(400):
            truth = closed.jets()(t)
        with ctx.workprec(precision):
            for ball, exact in zip([closed.values()(t), *patched.jets()(t)], [truth[0], *truth], strict=True):
                assert ball.overlaps(exact)
                assert ball.rad() < 2.0 ** (30 - precision) * majorant(expr).size(abs(t))
        for smoothing in (closed, patched):
            assert holds(smoothing.between(Interval(t - 0.2, t + 0.1)), truth[0])
            assert holds(smoothing.beyond(1 if t > 0 else -1, abs(t) * 0.75), truth[0])
        for height in (0.5, 3):
            box = patched.over(acb(t + arb(0, 1), arb(0, height)))
            assert box.overlaps(closed.over(acb(t + 0.9, height)))
