"""The most extreme case, followed beyond the reach of a search; and means that only exact cases show to be infinite."""

import math

import mpmath as mp
import numpy as np
import pytest

import verification as vf
from verification.claims import Real
from verification.claims.search.sharpness import NONE_GIVEN, STILL_RISING


def normal_mean(f):
    return float(mp.quad(lambda z: f(z) * mp.npdf(z), [-12, -4, 0, 4, 12]))


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ("log(1+exp(z))", lambda z: mp.log(1 + mp.exp(z))),
        ("exp(z)/(1+exp(z+1))", lambda z: mp.exp(z) / (1 + mp.exp(z + 1))),
        ("log(cosh(z))", lambda z: mp.log(mp.cosh(z))),
        ("exp(z^2/2)*(1-Phi(abs(z)))^2", lambda z: mp.exp(z * z / 2) * mp.ncdf(-abs(z)) ** 2),
    ],
)
def test_a_mean_whose_body_floats_would_respell(body, values):
    assert vf.check_lemma(f"E[{body}] <= 2").left == pytest.approx(normal_mean(values), rel=1e-11)


@pytest.mark.parametrize(
    ("statement", "domain", "left"),
    [
        ("E[log(1+z^2/t)] <= 100", "t in (0,1)", lambda t: -math.log(2 * t) - np.euler_gamma),
        ("E[log(1+z^2/t)] - 100 <= 0", "t in (0,1)", lambda t: -math.log(2 * t) - np.euler_gamma - 100),
        ("integral(1/s,s,t,1) <= 100", "t in (0,1)", lambda t: -math.log(t)),
        ("log(1/norm(x)) <= 100", "x in ball(2)", lambda x: -math.log(np.linalg.norm(x))),
        ("-sum(log(p)) <= 300", "p in simplex(3)", lambda p: -np.log(p).sum()),
        ("n^0.1*E[tanh(z)^2] <= log(n)", "n in 2..10^30", lambda n: n**0.1 * normal_mean(lambda z: mp.tanh(z) ** 2)),
    ],
)
def test_a_failure_beyond_the_usual_reach(statement, domain, left):
    result = vf.check_lemma(statement, domain)
    assert result.verdict == "refuted"
    assert result.left == pytest.approx(left(**result.witness), rel=1e-9)


def test_a_function_that_fails_near_an_open_end():
    result = vf.claims.check_claim(lambda delta: (np.sqrt(np.log(1 / delta)), 6), {"delta": Real(0, 1, open_low=True)})
    assert result.verdict == "refuted"
    assert 0 < result.witness["delta"] < math.exp(-36)


@pytest.mark.parametrize("statement", ["E[log(1+z^2/t)] <= 1000", "integral(1/(1-s),s,0,t) <= 50"])
def test_sides_that_still_close_at_an_open_end_are_noted(statement):
    result = vf.check_lemma(statement, "t in (0,1)")
    assert (result.verdict, result.constant) == ("held", math.inf)
    assert "still drawing together" in result.notes[0]


@pytest.mark.parametrize(
    ("statement", "domain", "constant"),
    [
        ("norm(x) <= 2*(1e10+norm(x))", "x in R^3", 1),
        ("tr(A)/(1e20+tr(A)) <= 2", "A in psd(2)", 1),
        ("log(1+norm(x)) <= 2*(100+log(1+norm(x)))", "x in R^3", None),
        ("sum(1/k^1.1,k,1,n) <= 20", "n in 1..inf", None),
        ("E[log(1+a*z^2)] <= 2*(100+log(a))", "a >= 1", None),
        ("sum(1/k,k,1,n) <= 100", "n in 1..inf", math.inf),
        ("log(1+norm(x)) <= 1000", "x in R^3", math.inf),
        ("x*sin(x) <= 2*(1+x)", "x > 0", 1),
    ],
)
def test_a_constant_is_infinite_only_for_a_ratio_that_keeps_its_pace(statement, domain, constant):
    result = vf.check_lemma(statement, domain)
    assert (result.verdict, result.constant) == ("held", constant)
    assert (NONE_GIVEN in result.notes) == (constant is None)


@pytest.mark.parametrize(
    ("statement", "domain", "given", "constant"),
    [
        ("max(1/v) <= 1e9", "v in [1e-8,1]^3", None, 1e8),
        ("sum(x) <= 3e16", "x in [1,1e16]^2", None, 2e16),
        ("log(1+norm(x)) <= 100", "x in R^2", "norm(x) <= 1e20", 20 * math.log(10)),
        ("norm(x) <= 2", "x in R^2", "norm(x) < 1", 1),
        ("sum(p*log(p/q)) >= norm(p-q,1)^2/4", "p, q in simplex(3)", None, 0.5),
    ],
)
def test_a_ratio_that_ends_where_the_domain_does(statement, domain, given, constant):
    result = vf.check_lemma(statement, domain, given=given)
    assert result.constant == pytest.approx(constant, rel=1e-8)
    assert not any("still" in note for note in result.notes)


@pytest.mark.parametrize(
    ("statement", "domain", "given"),
    [
        ("E[log(1+z^2/(b-a))] <= 20", ["b in [1,2]", "a in (0,b)"], None),
        ("integral(1/(y-x),x,0,s) <= 30", ["y in [1,2]", "s in (0,y)"], None),
        ("integral(1/(1-x),x,0,s) <= 30", "s in [0,2]", "s < 1"),
    ],
)
def test_a_pole_at_the_edge_of_a_strict_condition(statement, domain, given):
    result = vf.check_lemma(statement, domain, given=given)
    assert result.constant in (None, math.inf)
    assert "still drawing together" in result.notes[0]


def test_a_wave_whose_highest_peaks_floats_cannot_place():
    assert STILL_RISING in vf.check_lemma("x*(sin(x)+cos(x)) <= 2*(1+x)", "x > 0").notes


@pytest.mark.parametrize(
    ("square", "verdict", "place"),
    [("3*a-1", "refuted", "at a = 1/3"), ("a^3+a-1", "inconclusive", "where a^3 + a - 1 is exactly 0")],
)
def test_a_mean_that_is_infinite_between_two_decimals(square, verdict, place):
    statement = f"E[1/(({square})^2+(z-12)^2)] <= 1"
    result = vf.check_lemma(statement, "a in [0, 1]")
    assert (result.verdict, f"is +∞ {place}" in " ".join(result.notes)) == (verdict, True)
    assert vf.check_lemma(statement, "a in [1, 2]").verdict == "held"


@pytest.mark.parametrize(
    ("statement", "domain", "constant"),
    [
        ("E[relu(z)] <= 50", (), 1 / math.sqrt(2 * math.pi)),
        ("E[relu(a*z)] <= 50+a", "a in [0, 1]", 1 / math.sqrt(2 * math.pi) / 51),
        ("E[abs(dot(w, x))] <= 1+norm(w)", ["w in ball(2)", "x ~ N(0,1)^2"], 1 / math.sqrt(2 * math.pi)),
    ],
)
def test_a_factor_that_a_closed_form_brings_does_not_move_the_bound(statement, domain, constant):
    assert constant <= vf.check_lemma(statement, domain).constant < constant * (1 + 1e-8)
