"""Violations and undefined points that no sample hits: spikes, poles, open ends, single integers, far tails."""

import math

import mpmath as mp
import pytest

import verification as vf


def check(statement, domain, **options):
    return vf.check_lemma(statement, domain, **{"effort": 0.1, **options})


@pytest.mark.parametrize(
    ("statement", "domain", "centre", "reach"),
    [
        ("sin(x) + 3*exp(-1e10*(x - 4.7312)^2) <= 1.5", "x in [0, 10]", [4.7312], 5e-6),
        ("step(x - 0.123456)*step(0.123457 - x) <= 0.5", "x in [0, 1]", [0.1234565], 5e-7),
        ("x/9 + 2*exp(-1e12*((x - 0.731)^2 + (y - 2.417)^2)) <= 1", "x, y in [0, 3]", [0.731, 2.417], 1e-6),
        ("step(0.5 - abs(n - 61803398)) <= 0", "n in 1..inf", [61803398], 0),
        ("abs(a^3 + b^3 - 1729) > 0", "a in 2..9, b in 2..5000", [9, 10], 0),
        ("abs(sin(n)) > 2e-5", "n in 1000..inf", [104348], 0),
    ],
)
def test_a_violation_with_no_slope_towards_it(statement, domain, centre, reach):
    witness = check(statement, domain, effort=0.11).witness
    assert list(witness.values()) == pytest.approx(centre, abs=reach)


@pytest.mark.parametrize(
    ("statement", "domain", "constant", "fails"),
    [
        ("tan(x) <= 1e20", "x in [0, 3]", math.inf, lambda x: mp.tan(x) > 1e20),
        ("(x^3 - 2)^2 >= 1e-40", "x in [0, 3]", None, lambda x: abs(x**3 - 2) < 1e-20),
        ("x < 1 - 1e-30", "x in [0, 1)", 1, lambda x: 0 < 1 - x < 1e-30),
    ],
)
def test_a_violation_between_two_floats_is_given_in_full(statement, domain, constant, fails):
    result = check(statement, domain)
    assert (result.verdict, result.constant) == ("refuted", constant)
    with mp.workdps(80):
        assert fails(mp.mpf(result.notes[0].split("= ")[1].rstrip(".")))


@pytest.mark.parametrize(
    ("statement", "given", "pole"),
    [
        ("1/(x^2 - 2)^2 >= 0", None, math.sqrt(2)),
        ("log(abs(cos(x))) <= 0", None, math.pi / 2),
        ("1/(x - 0.3371)^2 >= 0", None, 0.3371),
        ("1/(x^2 - 2)^2 >= 0", "x^2 != 2", None),
        ("1/(step(x^2 - 2) - 0.3)^2 >= 0", None, None),
        ("1/(x^2 + 1e-40) >= 0", None, None),
    ],
)
def test_interior_poles_are_reported(statement, given, pole):
    result = check(statement, "x in [0, 3]", given=given)
    assert (result.verdict, result.undefined_at) == ("held", pole and {"x": pole})


def test_a_pole_between_integers_is_no_pole():
    assert check("1/(2*n - 2000001)^2 <= 1", "n in 1..inf").undefined == 0
    assert check("1/(2*n - 2000002)^2 <= 1", "n in 1..inf").undefined_at == {"n": 1000001}


def test_the_curves_pass_through_a_witness_found_after_the_search():
    assert check("1/(x^2 - 2) <= 1e30", "x in [0, 3]").curves()[0].at == math.sqrt(2)


def test_an_open_end_is_approached_but_not_passed():
    assert check("x < 1", "x in [0, 1)").verdict == "held"
    assert check("cos(x) > 0", "x in (0, pi/2)").verdict == "held"


def test_expectations_beyond_the_reach_of_floats():
    t = check("E[exp(t*z)] <= 1e300", "t in [0, 50]").witness["t"]
    assert t.is_integer()
    assert t**2 / 2 > 300 * math.log(10)
    assert check("E[cos(a*z)] <= exp(-a^2/2) - 1e-20", "a in [0, 2]").witness == {"a": 0}
