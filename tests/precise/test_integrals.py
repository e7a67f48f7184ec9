import json
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest
from flint import arb, ctx
from hypothesis import given, settings, strategies as st
from mpmath import mp

import theorycalc as tc
from tests.formula.strategies import formulas
from theorycalc.formula.numbers.multiprecision import mpmath_function
from theorycalc.formula.parser import parse
from theorycalc.gaussian.precise import hermite_coefficients, hermite_digits, integrals, mean, mean_digits

HERMITE = json.loads((Path(__file__).parent.parent / "gaussian" / "hermite.json").read_text())


def absolute_moment(p):
    return 2 ** (p / 2) * mp.gamma((p + 1) / 2) / mp.sqrt(mp.pi)


KNOWN = {
    "sqrt(abs(x))": lambda: absolute_moment(mp.mpf(1) / 2),
    "abs(x)^(-1/3)": lambda: absolute_moment(-mp.mpf(1) / 3),
    "log(abs(x))": lambda: -(mp.euler + mp.log(2)) / 2,
    "sin(x)/x": lambda: mp.sqrt(mp.pi / 2) * mp.erf(1 / mp.sqrt(2)),
    "1/(1+x^2)": lambda: mp.sqrt(mp.pi * mp.e / 2) * mp.erfc(1 / mp.sqrt(2)),
    "exp(x^2/5)*sigmoid(x)": lambda: mp.sqrt(mp.mpf(5) / 3) / 2,
    "exp(-1/x^2)": lambda: mp.exp(-mp.sqrt(2)),
    "cos(x^2)": lambda: mp.re((1 - 2j) ** mp.mpf(-0.5)),
    "cos(30x)*(sigmoid(x)+sigmoid(-x))+sigmoid(x)": lambda: mp.exp(-450) + 0.5,
    "step(x^2-2)": lambda: mp.erfc(1),
    "step(tanh(x)-1/2)": lambda: mp.ncdf(-mp.atanh(0.5)),
    "max(max(tanh(x),1/2),1/2)-max(tanh(x),1/2)+1/3": lambda: mp.mpf(1) / 3,
    "max(elu(x),x)-elu(x)+sigmoid(x)/3": lambda: mp.mpf(1) / 6,
    "floor(x)": lambda: mp.mpf(-0.5),
    "log(Phi(x))": lambda: mp.mpf(-1),
    "erf(x)^2": lambda: 2 / mp.pi * mp.asin(mp.mpf(2) / 3),
    "max(x-30,0)": lambda: mp.npdf(30) - 30 * mp.ncdf(-30),
    "sin(1e3*x+1)": lambda: mp.sin(1) * mp.exp(-500_000),
    "abs(sin(x))": lambda: 2 / mp.pi - 4 / mp.pi * sum(mp.exp(-2 * k * k) / (4 * k * k - 1) for k in range(1, 14)),
}


def assert_rounds(text, truth, digits):
    assert len(Decimal(text).as_tuple().digits) == digits
    assert abs(mp.mpf(text) - truth) <= mp.mpf(10) ** (Decimal(text).adjusted() + 1 - digits) / 2


@pytest.mark.parametrize("text", KNOWN)
def test_means_with_known_values(text):
    digits = 25 if any(slow in text for slow in ("abs(x)", "/x", "log")) else 100
    with mp.workdps(130):
        truth = KNOWN[text]()
        assert_rounds(mean_digits(parse(text), digits), truth, digits)
        # At a few bits the radius is all quadrature error, so a bound that is too small would show.
        assert mean(parse(text), bits=8).overlaps(arb(truth))


def test_mean_and_standard_deviation():
    with mp.workdps(50):
        truth = mp.quad(lambda y: mp.sign(y) * mp.sqrt(abs(y)) * mp.npdf(y, 1, 0.5), [-9, -2, 0, 1, 3, 11])
        text = mean_digits(parse("sign(x)*sqrt(abs(x))"), 30, mean=Fraction(1), std=Fraction(1, 2))
        assert_rounds(text, truth, 30)
        assert_rounds(mean_digits(parse("tanh"), 30, mean=Fraction(2), std=Fraction(0)), mp.tanh(2), 30)


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("exp(-1e6*(x-0.37)^2)*tanh(x)", [0.36, 0.365, 0.37, 0.375, 0.38]),
        ("sech(1e4*(x+2.2))^2", [-2.204, -2.201, -2.2002, -2.2, -2.1998, -2.199, -2.196]),
    ],
)
def test_narrow_features(text, places):
    function = mpmath_function(parse(text))
    with mp.workdps(30):
        assert_rounds(mean_digits(parse(text), 20), mp.quad(lambda x: function(x) * mp.npdf(x), places), 20)


@settings(max_examples=20)
@given(formulas, st.integers(4, 30))
def test_no_value_escapes_its_ball(text, bits):
    expr = parse(f"tanh(x+1)*(1+({text}))")
    coarse, fine, estimate = mean(expr, bits=bits), mean(expr, bits=90), tc.gaussian_mean(expr)
    assert coarse.overlaps(fine)
    assert abs(fine - estimate.value) <= estimate.error + 1e-15


@pytest.mark.parametrize("entry", HERMITE, ids=lambda entry: entry["activation"])
def test_reference_hermite_coefficients(entry):
    found = hermite_digits(parse(entry["activation"]), 6, 20)
    assert list(map(Decimal, (found.mu2, *found.coefficients))) == [
        Decimal(text) for text in (entry["mu2"], *entry["coefficients"])
    ]
    assert (found.mu0, found.mu1) == found.coefficients[:2]


def test_quadrature_agrees_with_closed_forms_at_high_order(monkeypatch):
    expr = parse("max(x-1/3,0)+erf(x)")
    closed = hermite_coefficients(expr, 150, bits=80)
    monkeypatch.setattr(integrals, "smoothed", lambda _: None)
    for bits in (10, 80):
        for a, b in zip(closed, hermite_coefficients(expr, 150, bits=bits), strict=True):
            assert a.overlaps(b)
            assert b.rad() < 2.0 ** (1 - bits)


def test_exact_zeros_are_told_from_possible_ones():
    assert hermite_digits(parse("x^2-1"), 3, 5).coefficients == ("0", "0", "1.4142", "0")
    assert hermite_digits(parse("pi*x+1"), 1, 5).mu2 == "0"
    assert mean_digits(parse("tanh"), 10) == "0"
    assert mean_digits(parse("sigmoid(x)-1/2"), 10).startswith("0e-1")
    assert mean_digits(parse("sigmoid(x)-1/2+1e-90"), 10) == "1.000000000e-90"


@pytest.mark.parametrize(("text", "cause"), [("1/(x-0.3)", "integrable near x = 0.3"), ("exp(x^2)*tanh(x+1)", "tails")])
def test_what_is_out_of_reach_is_named(text, cause):
    with pytest.raises(tc.AccuracyError, match=cause):
        mean(parse(text), bits=50)


def test_the_callers_precision_is_kept():
    with ctx.workprec(77), mp.workprec(31):
        cap = ctx.cap
        tc.hermite("mish", digits=30)
        tc.tau_star("relu", "tanh", digits=20)
        with pytest.raises(tc.AccuracyError):
            tc.tau_star("tanh(x)+sin(x)", "tanh", certify=True)
        assert (ctx.prec, ctx.cap, mp.prec) == (77, cap, 31)
