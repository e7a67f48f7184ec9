import json
import math
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest
from mpmath import mp

import theorycalc as tc
from theorycalc.formula.parser import parse
from theorycalc.onestep.tau.precise import certify, tau_digits

REFERENCE = json.loads((Path(__file__).parent.parent / "tau" / "reference.json").read_text())
TANH_TAU = "9.45265066327690973176177919153188990064446574123158302467187e-5"
TANH_KAPPA = "1.58826795092911004188753583913428040520325511344350531"


def name(entry):
    return f"{entry['student']}/{entry['teacher']}"


def certified(student, teacher, **options):
    return certify(parse(student), parse(teacher), **options)


def inside(text, enclosure, digits):
    """Whether a value that is known to so many digits can lie in the enclosure."""
    value = Fraction(text)
    slack = abs(value) * Fraction(10) ** (1 - digits)
    return Fraction(enclosure[0]) - slack <= value <= Fraction(enclosure[1]) + slack


def width(enclosure):
    low, high = map(Fraction, enclosure)
    return (high - low) / low if low > 0 else high - low


@pytest.mark.parametrize("entry", [e for e in REFERENCE if e["student"] != "exp(x^2/8)"], ids=name)
def test_reference_values_lie_in_their_enclosures(entry):
    found = certified(entry["student"], entry["teacher"], kappa=float(entry["kappa"]))
    assert inside(entry["tau"], found.enclosure, 20)
    assert width(found.enclosure) <= 1e-20
    assert (found.kappa_enclosure is not None) == (entry["status"] == "unique")
    if found.kappa_enclosure:
        assert inside(entry["kappa"], found.kappa_enclosure, 16)
        low, high = map(Fraction, found.kappa_enclosure)
        assert high - low <= 1e-20 * max(abs(high), 1)


@pytest.mark.parametrize(
    "entry", [e for e in REFERENCE[2:] if e["tau"] != "0" and "sqrt" not in e["teacher"]], ids=name
)
def test_reference_digits(entry):
    pair = parse(entry["student"]), parse(entry["teacher"])
    tau, kappa = tau_digits(*pair, digits=20, kappa=float(entry["kappa"]), status=entry["status"])
    assert Decimal(tau) == Decimal(entry["tau"])
    assert float(kappa) == pytest.approx(float(entry["kappa"]), rel=1e-15)


def test_tanh_to_many_digits_and_corollary_6():
    result = tc.tau_star("tanh", "tanh", digits=54, certify=True)
    assert result.tau_digits == f"{Decimal(TANH_TAU):.53e}"
    assert result.kappa_digits == TANH_KAPPA
    assert inside(TANH_TAU, result.enclosure, 60)
    assert inside(TANH_KAPPA, result.kappa_enclosure, 54)
    assert 10 * Fraction(result.enclosure[1]) < Fraction("0.0274153260354302571")
    assert result.beats_kernel
    assert result.beats_kernel_proved


def test_a_hundred_digits_against_a_closed_form():
    """The identity student has κ* = μ₁* and τ* = μ₀*² + μ₂*²."""
    tau, kappa = tau_digits(parse("x"), parse("hardtanh"), digits=100, kappa=0.68, status="unique")
    with mp.workdps(130):
        mu1 = mp.erf(1 / mp.sqrt(2))
        assert kappa == mp.nstr(mu1, 100, strip_zeros=False)
        assert tau == mp.nstr(1 - 2 * mp.npdf(1) - mu1**2, 100, strip_zeros=False)


@pytest.mark.parametrize(("excess", "verdict"), [("-1e-30", True), ("0", None), ("+1e-30", False)])
def test_the_inequality_is_decided_only_by_the_enclosures(excess, verdict):
    """Here h = t³ fits x³ exactly, so τ* = c² for the teacher x³ + c, while ‖P>1 f*‖² = 6."""
    assert certified("x^3-3x", f"x^3+sqrt(0.6+({excess}))").beats_linear is verdict


def test_the_inequality_is_decided_for_a_nearly_linear_teacher():
    """The identity student has τ* = ‖P>1 f*‖² for an odd teacher."""
    assert certified("x", "x+1e-40*sin(x)", kappa=1.0).beats_linear is False


@pytest.mark.parametrize(
    ("student", "teacher"), [("cos(x)", "hardtanh"), ("sin(x+pi/2)", "tanh(4x)"), ("cos(2x+pi)", "2*sigmoid(9x)-1")]
)
def test_a_cosine_against_an_odd_teacher(student, teacher):
    """The two are orthogonal at every κ, so τ* = E f² + inf E h²."""
    found, frequency = certified(student, teacher), 2 if "2x" in student else 1
    expected = tc.gaussian_mean(f"({teacher})^2").value + math.exp(-(frequency**2)) / 2
    assert float(found.enclosure[0]) == pytest.approx(expected, rel=1e-13)
    assert width(found.enclosure) <= 1e-20


@pytest.mark.parametrize(
    ("student", "teacher"), [("cos(x)", "max(-1,min(x,2))"), ("cos(x)", "3*sigmoid(2x)-1"), ("sin(x+pi/3)", "x")]
)
def test_only_what_a_cosine_cannot_see_is_left_out(student, teacher):
    estimate = tc.tau_star(student, teacher)
    found = certified(student, teacher, kappa=estimate.kappa)
    assert float(found.enclosure[0]) == pytest.approx(estimate.tau, rel=1e-12)


def test_digits_come_from_the_lower_of_two_wells_that_tie_in_float64():
    """Here L = 3κ⁴ + (ε² − 4)·κ² + 2ε²·κ + 2 + ε², for ε = 1e-20."""
    result = tc.tau_star("x^2+1e-20*x", "x^2-1e-20*x", digits=50)
    with mp.workdps(80):
        square = mp.mpf(10) ** -40
        kappa = mp.findroot(lambda k: 12 * k**3 + 2 * (square - 4) * k + 2 * square, -0.8)
        tau = 3 * kappa**4 + (square - 4) * kappa**2 + 2 * square * kappa + 2 + square
        assert (result.tau_digits, result.kappa_digits) == (mp.nstr(tau, 50), mp.nstr(kappa, 50))


def test_digits_come_from_a_well_just_below_the_limit():
    """Here L − L(∞) = exp(−2κ² − 1)/2 − 2ε·exp(−½)·E cos(κx)·cos(30x), with its wells at ±30."""
    pair = parse("cos(x)"), parse("x+1e-40*cos(30x)")
    tau, kappa = tau_digits(*pair, digits=45, kappa=math.inf, status="unattained")
    with mp.workdps(80):
        assert tau == mp.nstr(1 + mp.exp(-1) / 2 - mp.exp(-0.5) * mp.mpf(10) ** -40, 45, strip_zeros=False)
    assert Decimal(kappa) == 30


@pytest.mark.parametrize(
    ("student", "teacher", "kappa"),
    [("x^3-3x", "x^2-1e-51*x^3", "-1e-17"), ("x^3-3x", "x^2", "0"), ("x^2", "x+1+1e-50*x^2", "1e-25")],
)
def test_digits_of_a_minimiser_beside_zero(student, teacher, kappa):
    """L − L(0) is 15κ⁶ − 30ε·κ³ for the cubic student, and 3κ⁴ − 6ε·κ² for the quadratic one."""
    found = tau_digits(parse(student), parse(teacher), digits=20, kappa=0.0, status="unique")
    assert Decimal(found[1]) == Decimal(kappa)


def test_a_linear_teacher_has_nothing_to_beat():
    assert certified("x", "x").beats_linear is False


@pytest.mark.parametrize(("tilt", "sign"), [("+1e-30", 1), ("-1e-30", -1)])
def test_the_lower_of_two_nearly_equal_wells_wins_whatever_the_hint(tilt, sign):
    found = certified("relu", f"abs(x){tilt}*x", kappa=-sign * 0.8064525951843456)
    assert inside(str(sign * Decimal("0.8064525951843456")), found.kappa_enclosure, 16)


@pytest.mark.parametrize(("weight", "well"), [("1+1e-35", 40), ("1-1e-35", 20)])
def test_nearly_equal_wells_of_a_periodic_student(weight, well):
    found = certified("sin", f"sin(20x)+({weight})*sin(40x)", kappa=60.0 - well)
    assert inside(str(well), found.kappa_enclosure, 25)


def test_a_shallow_well_far_out_is_found():
    """L − L(∞) is about 2·φ(c)·cos(cκ)/(√e·κ²) for a kink at c, which first turns negative near κ = 157."""
    found = certified("cos(x)+5", "relu(x-0.01)", kappa=math.inf)
    limit = tc.gaussian_mean("(relu(x-0.01)-5)^2").value + 1 / (2 * math.e)
    depth = min(2 * 0.39892 * math.cos(k / 100) / math.sqrt(math.e) / k**2 for k in range(200, 300))
    assert float(found.enclosure[1]) - limit == pytest.approx(depth, rel=1e-3)
    assert 240 < abs(found.kappa) < 250


@pytest.mark.parametrize(
    ("student", "teacher", "center"),
    [
        ("2*sigmoid(3x-1)+1", "gelu(x/2+1)", True),
        ("hardtanh(x+2)", "relu(2x)+3", False),
        ("-relu(1-x/2)", "sin(2x+1)", False),
        ("sin(2x+1)/2-1", "softplus(3x)", False),
        ("10*cos(x)", "relu", False),
        ("pi*x^2-x", "hardtanh(4x-1)", True),
    ],
)
def test_scalings_and_shifts_agree_with_the_float_search(student, teacher, center):
    estimate, found = tc.tau_star(student, teacher, center=center), certified(student, teacher, center=center)
    assert width(found.enclosure) <= 1e-20
    assert float(found.enclosure[0]) == pytest.approx(estimate.tau, rel=1e-12)
    assert (found.kappa_enclosure is None) == (estimate.status != "unique")


@pytest.mark.parametrize("power", [30, 45])
def test_a_tiny_minimum_keeps_its_relative_width(power):
    found = certified("x", f"x+1e-{power}*(x^2-1)")
    assert inside(f"2e-{2 * power}", found.enclosure, 100)
    assert 0 < width(found.enclosure) <= 1e-20
    assert Fraction(found.enclosure[0]) > 0


@pytest.mark.parametrize(
    ("student", "teacher", "step"),
    [("tanh(x)+sin(x)", "tanh", "no bound on L at large"), ("exp(x^2/8)", "exp(x^2/5)", "tails")],
)
def test_a_missing_step_is_named(student, teacher, step):
    with pytest.raises(tc.AccuracyError, match=f"cannot be certified.*{step}"):
        certified(student, teacher)


def test_the_command(cli):
    run = cli("tau", "relu", "softplus", "--certify", "--digits", 25, "--json")
    assert run.status == 0
    assert inside(run.json["tau_digits"], run.json["enclosure"], 25)
    assert inside("0.055218593524057335808", run.json["enclosure"], 20)
    assert cli("tau", "tanh(x)+sin(x)", "tanh", "--certify").status == 3
