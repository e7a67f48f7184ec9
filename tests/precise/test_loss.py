"""The loss, and each lower bound of it that a certificate uses."""

import math

import pytest
from flint import arb, ctx
from hypothesis import given, settings, strategies as st
from mpmath import mp

from theorycalc.formula.numbers.balls import INFINITY
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.parser import parse
from theorycalc.gaussian.precise import mean
from theorycalc.onestep.tau.precise import PreciseLoss
from theorycalc.onestep.tau.precise.contour import contour_loss
from theorycalc.onestep.tau.precise.far_field import far_field
from theorycalc.onestep.tau.precise.models import model
from theorycalc.onestep.tau.precise.pair import pair_of
from theorycalc.onestep.tau.precise.riemann import RiemannSums
from theorycalc.onestep.tau.precise.transform import Transform


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(256), mp.workdps(50):
        yield


def loss(student, teacher, center=False, bits=50):
    return PreciseLoss(parse(student), parse(teacher), center=center, bits=bits)


def erf_against_sign(k):
    a = 2 * k * k / 3
    return 1 + 2 / mp.pi * mp.asin(a / (1 + a)) - 4 / mp.pi * mp.atan(mp.sqrt(2) * k / mp.sqrt(3))


def sine_against_cube(k):
    """Centred, so the constants of both drop out."""
    return 15 + (1 - mp.exp(-2 * k * k)) / (2 * mp.e) - 2 * (3 * k - k**3) * mp.exp(-(1 + k * k) / 2)


@pytest.mark.parametrize("kappa", [0.0, -0.7, 3.5, 1e6])
@pytest.mark.parametrize(
    ("student", "teacher", "center", "formula"),
    [
        ("erf", "sign", False, erf_against_sign),
        ("erf(x)+tanh(x)+tanh(-x)", "sign", False, erf_against_sign),  # hides the closed form
        ("sin(x)+2", "x^3-1", True, sine_against_cube),
    ],
)
def test_the_loss_and_its_derivatives(student, teacher, center, formula, kappa):
    if kappa == 1e6 and "tanh" in student:
        kappa = 1e3
    for bits in (8, 50):
        for order, ball in enumerate(loss(student, teacher, center, bits).at(kappa)):
            assert ball.overlaps(arb(mp.diff(formula, kappa, order)) + arb(0, 1e-45))
            assert ball.rad() < 2.0 ** (5 - bits)


def test_limits():
    assert loss("tanh", "2*sign(x)").limit(1).contains(1)
    assert loss("tanh", "2*sign(x)").limit(-1).contains(9)
    assert loss("cos", "x").limit(1).overlaps(1 + 1 / (2 * arb.const_e()))
    assert loss("relu", "tanh").limit(-1) == INFINITY


BOUNDED = [
    ("sigmoid(x+1)", "relu(x+0.5)-2", False),
    ("hardtanh(2x-1)", "3*tanh(x)", True),
    ("erf", "sign(x)+x", False),
    ("gelu(x-1)", "x^3", True),
    ("-softplus(-x)", "sin(3x)", False),
    ("sin(x+1)+5", "relu(x-0.1)", False),
    ("cos(x/2)", "hardtanh(x+1/2)+sin(3x)", True),
    ("sin(x-2)", "tanh(6x+1)", False),
]


@settings(max_examples=24)
@given(st.sampled_from(BOUNDED), st.sampled_from([1, -1]), st.integers(0, 4), st.floats(0, 1))
@pytest.mark.slow
def test_lower_bounds_at_large_kappa_are_below_the_loss(case, sign, octave, share):
    pair, start = pair_of(parse(case[0]), parse(case[1]), case[2]), 2**octave
    truth = loss(*case, bits=30).at(sign * start * (1 + share))[0]
    place = start * (1 + share)
    for span in (Interval(start, INFINITY), Interval(start, 2 * start), Interval(place)):
        assert not far_field(pair).lower_bound(sign, span, arb(1e-12)) > truth


@pytest.mark.parametrize("case", BOUNDED[:5])
def test_riemann_sums_are_below_the_loss_and_near_it(case):
    sums = RiemannSums(pair_of(parse(case[0]), parse(case[1]), case[2]))
    for kappa in (1.0, -3.3, 40.0):
        truth, bound = (
            loss(*case, bits=20).at(kappa)[0],
            sums.lower_bound(int(math.copysign(1, kappa)), Interval(abs(kappa))),
        )
        assert truth / 2 < bound < truth


@pytest.mark.parametrize("text", ["relu(x-0.3)", "sign(x+1)+abs(x)", "tanh(5x+1)", "gelu"])
@pytest.mark.parametrize("frequency", [3, 60])
def test_the_fourier_transform_is_enclosed(text, frequency):
    truth = mean(parse(f"({text}-2)*sin({frequency}*x+1)"), bits=60)
    span = Transform(parse(text), arb(2), arb(1e-12)).against_wave(Interval(frequency), arb(1))
    assert span.ball().overlaps(truth)
    assert frequency < 60 or span.high - span.low < 2e-4


@pytest.mark.parametrize("case", BOUNDED[5:])
@pytest.mark.parametrize("kappa", [21.0, -29.0])
def test_the_bent_path_gives_the_same_loss(case, kappa):
    bent = contour_loss(pair_of(parse(case[0]), parse(case[1]), case[2]), Interval(kappa), arb(1e-13))
    assert abs(bent.value(arb(kappa)) - loss(*case, bits=70).at(kappa)[0]) < bent.error < 1e-13


@pytest.mark.parametrize("case", BOUNDED)
@pytest.mark.parametrize(("low", "high", "tolerance"), [(-0.25, 0, 1e-3), (17, 17.5, 1e-8)])
def test_models_are_within_their_error(case, low, high, tolerance):
    fit = model(pair_of(parse(case[0]), parse(case[1]), case[2]), Interval(low, high), arb(tolerance))
    assert fit.error < 2 * tolerance
    for s in (-0.97, 0.3):
        truth = loss(*case, bits=40).at((fit.centre + fit.radius * s).mid())[0]
        assert abs(fit.polynomial(arb(s)) - truth) < fit.error
