"""A small sample of generated pairs against the oracle; ``benchmarks/tau_pairs.py`` runs thousands."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import ndtr, wofz

import theorycalc as tc
from tests.tau import generator, oracle
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import ending
from theorycalc.formula.calculus import parity
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.smoothing import smoothing
from theorycalc.gaussian.stable_values import StableValues
from theorycalc.gaussian.traits import traits
from theorycalc.gaussian.wave_limits import wave_ending
from theorycalc.onestep.tau import refine
from theorycalc.onestep.tau.loss import Loss
from theorycalc.onestep.tau.tails import classify

SEED = 7


def named(name):
    found = next(f for f in generator.ACTIVATIONS if f.text == f"{name}(@)")
    return found._replace(text=name)


@pytest.mark.parametrize("index", range(12))
def test_a_generated_pair_meets_the_oracle(index):
    student, teacher = generator.pair(SEED, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_the_text_of_a_generated_function_has_its_values():
    x = np.linspace(-3, 3, 14) + 0.01234
    for index in range(60):
        for f in generator.pair(SEED, index):
            assert tc.activation(f.text)(x) == pytest.approx(f.values(x), rel=1e-9, abs=1e-12), f.text


def test_the_oracle_objects_to_a_wrong_value_and_to_a_wrong_well():
    tanh = named("tanh")
    tau, kappa = 9.4526506632769097e-5, 1.58826795092911
    assert oracle.objection(tanh, tanh, tau, kappa) is None
    assert "is given as" in oracle.objection(tanh, tanh, tau * (1 + 1e-8), kappa)
    assert "below" in oracle.objection(tanh, tanh, oracle.Loss(tanh, tanh)(-kappa), -kappa)


@pytest.mark.parametrize(
    ("student", "teacher", "tau"),
    [
        ("relu(x)-relu(x-1)", "tanh", 0.24409870779809503),
        ("(abs(x+1)-abs(x-1))/2", "tanh", 0.00018047645883525057),
        ("silu(x)-silu(x-1)", "tanh", 0.225775945114598),
        ("1+sin(x)/x", "step", 0.5),
        ("tanh(x)-(5*x-3)*cos(5*x-3)", "2*abs(1.702*x+2)", 23.8851753039081),
        ("leaky_relu(0.1*x+1,0.1)*cos(3*x+2)", "10*x+sin(20*x)^2/2", 99.9905228676149),
    ],
)
def test_students_that_cancel_or_oscillate_far_out(student, teacher, tau):
    assert tc.tau_star(student, teacher).tau == pytest.approx(tau, rel=2e-12)


@pytest.mark.parametrize(
    "spellings",
    [
        ("clip(x,0,1)", "relu(x)-relu(x-1)", "(abs(x)-abs(x-1)+1)/2", "x-relu(x-1)+relu(-x)"),
        ("silu(x)-silu(x-1)", "1+silu(-x)-silu(1-x)"),
        ("tanh(clip(x,0,1))", "tanh(relu(x)-relu(x-1))"),
        ("sign(x)", "sign(gelu(x))", "2*floor(erf(x))+1"),
        ("1", "abs(sign(x))", "step(exp(-x^2))", "floor(x+1)-floor(x)"),
        ("exp(-1)", "exp(-sign(x)^2)"),
    ],
)
def test_all_spellings_of_a_student_give_one_answer(spellings):
    first, *others = (tc.tau_star(student, "sigmoid(2x-1)") for student in spellings)
    for other in others:
        assert (other.tau, other.kappa) == pytest.approx((first.tau, first.kappa), rel=1e-9)
        assert (other.status, other.failed_hypotheses[0]) == (first.status, first.failed_hypotheses[0])


def function(text, values, *switches, repeats=False):
    return generator.Function(text, values, switches=switches, repeats=repeats)


@pytest.mark.parametrize(
    ("student", "teacher"),
    [
        (
            function("floor(5*x)", lambda x: np.floor(5 * x), lambda x: np.floor(5 * x), repeats=True),
            function("100*mish(2-2*x)", lambda x: 100 * named("mish").values(2 - 2 * x)),
        ),
        (
            function("step(x+2)-0.01*asinh(x)", lambda x: (x > -2) - 0.01 * np.arcsinh(x), lambda x: x > -2),
            function("asinh(x+2)*asinh(x)", lambda x: np.arcsinh(x + 2) * np.arcsinh(x)),
        ),
        (
            function("floor(x/2)", lambda x: np.floor(x / 2), lambda x: np.floor(x / 2), repeats=True),
            function("20*relu(x-1)", lambda x: 20 * np.maximum(x - 1, 0), lambda x: x > 1),
        ),
        (
            function("sign(x)+cos(5*x)", lambda x: np.sign(x) + np.cos(5 * x), np.sign, repeats=True),
            function("tanh(4*x)", lambda x: np.tanh(4 * x)),
        ),
        (function("tanh(sin(10*x))", lambda x: np.tanh(np.sin(10 * x)), repeats=True), named("tanh")),
    ],
    ids=lambda f: f.text,
)
def test_wells_far_out_or_below_rounding(student, teacher):
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_a_wave_that_smoothing_damps_below_rounding_has_the_kappa_of_its_first_harmonic():
    assert tc.tau_star("tanh(sin(10x))", "tanh").kappa == pytest.approx(tc.tau_star("sin(10x)", "tanh").kappa, rel=1e-9)


def test_a_well_too_far_out_for_an_oscillating_student_is_refused_with_its_place():
    with pytest.raises(tc.AccuracyError, match=r"least near \|κ\| = .*e\+0[56].*the limit"):
        tc.tau_star("x+sin(x)", "1e6*relu(x-0.001)")


def test_the_oracle_does_not_take_the_rounding_of_a_student_for_a_well(monkeypatch):
    monkeypatch.setattr(oracle, "MOST_PANELS", 300)  # refining noise would take many seconds
    constant = function("100", lambda x: 100 * (2 * x - (x**2 - (x - 1) ** 2)))
    assert oracle.objection(constant, named("tanh"), 100**2 + 0.3942944903978412, 0.0) is None
    assert "is given as" in oracle.objection(constant, named("tanh"), 100**2 + 0.3944, 0.0)


@pytest.mark.parametrize(
    ("student", "teacher", "tau", "kappa"),
    [
        # Tails like 1 − 1/t put the well far out. These two are from ball arithmetic.
        ("softsign(x)+exp(-x^2)", "18*x^2*asinh(x-0.5)", 2114.6691670539903, 131338490.63787338),
        ("-relu(atan(x)/2)^2", "-clip(sin(3x)-sign(2x-3)/2,0,6)", 0.36216682904717495, 56492977.87836369),
        ("x*cos(x)", "0.2", 0.04, 0),
    ],
)
def test_wells_that_are_nearly_flat(student, teacher, tau, kappa):
    result = tc.tau_star(student, teacher)
    assert result.tau == pytest.approx(tau, rel=1e-12)
    assert result.kappa == pytest.approx(kappa, rel=1e-11)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("floor(-softsign(x))", "relu"), ("-step(x)", "relu")),
        (("abs(asinh(sign(x+1)))", "tanh"), ("asinh(1)", "tanh")),
        (("hardtanh(x+1)", "relu(x/10-3)^2"), ("hardtanh(x+1)", "0")),
    ],
)
def test_pairs_that_differ_only_below_rounding(one, other):
    assert tc.tau_star(*one).tau == pytest.approx(tc.tau_star(*other).tau, rel=1e-12)


@pytest.mark.parametrize("teacher", ["floor(x/2)-floor(x-3)", "3-step(x)+step(x)*floor(x+1)-floor(x-3)/2"])
def test_a_jump_that_rounding_moves_off_zero_makes_no_well(teacher):
    result = tc.tau_star("(mish(5x)-mish(5x-1))/2", teacher)
    assert (result.status, result.kappa) == ("unattained", -np.inf)


def test_a_staircase_times_a_sine_has_a_local_mean():
    student = function(
        "floor(x)*sin(3x+2)/100", lambda x: np.floor(x) * np.sin(3 * x + 2) / 100, np.floor, repeats=True
    )
    assert oracle.verdict(student, named("elu"), tc.tau_star(student.text, "elu")) is None


def test_a_quotient_whose_terms_cancel_far_out_is_repaired():
    x = np.geomspace(1e3, 1e9, 7)
    assert StableValues(tc.activation("softsign").derivative())(x) == pytest.approx((1 + x) ** -2, rel=1e-14, abs=0)


def test_a_staircase_with_too_many_steps_is_refused_with_their_number():
    with pytest.raises(tc.AccuracyError, match=r"2.68e\+05 steps"):
        tc.tau_star("tanh", "floor(exp(1.25x))")


def test_a_limit_that_floats_lose_far_out_is_taken_from_the_formula():
    student = function("gelu(-exp(x/4))", lambda x: named("gelu").values(-np.exp(np.minimum(x / 4, 100))))
    assert oracle.verdict(student, named("tanh"), tc.tau_star(student.text, "tanh")) is None


def test_a_student_that_varies_by_a_few_roundings_is_refused_for_that():
    with pytest.raises(tc.AccuracyError, match="varies by less than float64 can show"):
        tc.tau_star("sigmoid(atan(x)+35)", "gelu")


def test_waves_do_not_cancel_where_floats_lose_their_phase():
    def difference(x):
        return x * np.cos(x) - (x - 1) * np.cos(x - 1)

    student = function(
        "relu(x*cos(x)-(x-1)*cos(x-1))",
        lambda x: np.maximum(difference(x), 0),
        lambda x: difference(x) > 0,
        repeats=True,
    )
    assert oracle.verdict(student, named("gelu"), tc.tau_star(student.text, "gelu")) is None


def test_a_limit_against_a_teacher_whose_square_overflows_far_out():
    assert tc.tau_star("atan", "exp(14x)").tau == pytest.approx(np.exp(2 * 14**2), rel=1e-12)


@pytest.mark.parametrize("teacher", ["100*floor(x+1)-100*floor(x)", "50*(floor(3x+0.3)-floor(3x-1.7))"])
def test_a_teacher_whose_staircases_cancel_is_a_constant(teacher):
    student = function(
        "floor(x)+relu(x)", lambda x: np.floor(x) + np.maximum(x, 0), np.floor, lambda x: x > 0, repeats=True
    )
    result = tc.tau_star(student.text, teacher)
    assert (result.status, result.kernel_bound) == ("tied", 0)
    assert oracle.verdict(student, function("100", lambda x: 100 + 0 * x), result) is None


def test_a_student_that_is_constant_but_at_one_point_has_a_flat_loss():
    result = tc.tau_star("exp(-sign(x)^2)", "x^2")
    assert (result.status, result.tau) == ("flat", pytest.approx(3 - 2 / np.e + np.e**-2, rel=1e-14))


def test_staircases_that_only_nearly_cancel_are_kept():
    assert tc.tau_star("0", "floor(x+1.5)-floor(x)").tau == pytest.approx((1 + 4) / 2, rel=1e-12)


@pytest.mark.slow
def test_a_wave_that_outruns_the_oracle_is_judged_once_it_is_faded_out():
    """Beyond x = 11 its frequency is over 39, so smoothing leaves nothing of it."""
    student, teacher = generator.pair(2000, 913)
    assert student.text == "10*(tanh(0.1*x+1)+(cos(10*(exp((x)/4)))))"
    result = tc.tau_star(student.text, teacher.text)
    with pytest.raises(oracle.Unresolved):
        oracle.verdict(student, teacher, result)

    def faded(x):
        return 10 * (np.tanh(x / 10 + 1) + np.cos(10 * np.exp(np.minimum(x, 30) / 4)) * ndtr(32 - 2 * x))

    assert oracle.verdict(function("", faded), teacher, result) is None


@pytest.mark.parametrize(
    ("student", "teacher"),
    [
        (function("exp(-(x*cos(x))^2)", lambda x: np.exp(-((x * np.cos(x)) ** 2)), repeats=True), named("tanh")),
        (
            function("cos(x)+softsign(x)", lambda x: np.cos(x) + x / (1 + np.abs(x)), np.sign, repeats=True),
            function("10*sign(x)", lambda x: 10 * np.sign(x), np.sign),
        ),
        (
            function(
                "hardtanh(x*cos(x))",
                lambda x: np.clip(x * np.cos(x), -1, 1),
                lambda x: x * np.cos(x) > 1,
                lambda x: x * np.cos(x) > -1,
                repeats=True,
            ),
            named("tanh"),
        ),
        generator.pair(2026, 904),  # softplus of a staircase
    ],
    ids=lambda f: f.text,
)
@pytest.mark.slow
def test_waves_inside_or_beside_a_function_that_settles_or_straightens(student, teacher):
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


@pytest.mark.parametrize(
    ("student", "mean", "amplitude"),
    [
        ("clip(x*cos(x),0,6)", 3, 3),
        ("2*atan(x*sin(x)+cos(3x))", 0, np.pi),
        ("exp(-(x*cos(x))^2)+1", 1, 0),
        ("sin(x*cos(x))^2", 0.5, 0),
    ],
)
def test_a_function_that_saturates_on_a_growing_wave_ends_as_a_square_wave(student, mean, amplitude):
    h, n = smoothing(tc.activation(student)), np.arange(1, 12, 2)
    variance = ((4 * amplitude / (np.pi * n)) ** 2 * np.exp(-(n**2)) / 2).sum()
    tails = classify(h)
    assert tails.means + constant_value(tree.number(h.exact_constant)) == pytest.approx([mean, mean], abs=1e-13)
    assert tails.variances == pytest.approx([variance, variance], rel=1e-12)


@pytest.mark.parametrize(("text", "bounded"), [("hardtanh(x*cos(x))", True), ("relu(x*cos(x))", False)])
def test_kinks_can_cancel_the_growth_of_a_wave(text, bounded):
    assert traits(text).bounded is bounded
    assert (ending(tc.activation(text).expr, 1).kind == "grows") is not bounded


@pytest.mark.parametrize(
    ("text", "grows"),
    [
        ("x*cos(x)*sin(2x)", True),
        ("(2x-1)*cos(2x)+mish(x)", True),
        ("x*(sin(2x)-2*sin(x)*cos(x))+cos(x)", False),
        ("x*sin(x)^2+x*cos(x)^2-x", False),
        ("x+sin(x)^2-(x-1+sin(x-1)^2)", False),
        ("x*relu(cos(x))*relu(-cos(x))", False),
    ],
)
def test_the_short_cut_for_growing_waves_sees_what_cancels(text, grows):
    assert (wave_ending(tc.activation(text).expr, 1).kind == "grows") is grows


@pytest.fixture
def no_balls(monkeypatch):
    monkeypatch.delattr(refine, "precise_evaluator")


@pytest.mark.usefixtures("no_balls")
def test_equal_limits_tie_without_ball_arithmetic():
    result = tc.tau_star("exp(-(x+1)^2)*atan(x)^2", "-sigmoid(x)")
    z, weights = np.polynomial.hermite_e.hermegauss(150)
    assert (result.status, result.kappa) == ("unattained", np.inf)
    assert result.tau == pytest.approx(weights @ named("sigmoid").values(z) ** 2 / weights.sum(), rel=1e-12)


@pytest.mark.slow
def test_long_doubles_give_a_tiny_kappa_its_own_digits(request):
    pair = "100*(atan(1.702*x)+silu(x+2))", "erf(1.702*x+0.3)/100"
    precise = tc.tau_star(*pair, digits=20)
    request.getfixturevalue("no_balls")
    assert tc.tau_star(*pair).kappa == pytest.approx(float(precise.kappa_digits), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("text", "sign"),
    [("hardtanh(2x)", -1), ("x*clip(x^3,-2,2)", 1), ("clip(x,-1,2)", 0), ("hardtanh(x+1)", 0), ("max(1,min(x,-1))", 0)],
)
def test_a_clip_between_opposite_levels_keeps_parity(text, sign):
    f, x = tc.activation(text), np.linspace(0.1, 3, 9)
    assert parity(f.expr) == sign
    assert not sign or f(-x) == pytest.approx(sign * f(x))


def test_a_tie_that_needs_balls_for_a_staircase_of_a_wave_stands_with_a_note():
    result = tc.tau_star("floor(3*sin(2x+1))", "1.5*exp(-(x-1)^2)+1.5*exp(-(x+1)^2)-1.6")
    assert result.minimizers == pytest.approx([-result.kappa, result.kappa], rel=1e-9)
    assert "agree to float64's rounding" in result.notes[0]


@pytest.mark.parametrize(
    "index",
    [
        pytest.param(360, id="two kinks of the teacher that only rounding parts"),
        pytest.param(1958, id="a kink that rounding moves off 0"),
        pytest.param(329, id="an inner value that overflows"),
        pytest.param(690, id="a kink of the student at 1e43"),
    ],
)
def test_a_hard_generated_pair_meets_the_oracle(index):
    student, teacher = generator.pair(2027, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_the_floor_of_a_formula_is_not_taken_from_its_rounding():
    disguised = tc.tau_star("tanh", "cosh(x)^2-sinh(x)^2+1e-40*abs(x)-sin(x)^2-cos(x)^2")
    assert disguised.kernel_bound == pytest.approx(1e-80 * (1 - 2 / np.pi), rel=1e-12, abs=0)


@pytest.mark.parametrize(("seed", "index"), [(3011, 802), (3013, 1568)])
def test_a_student_that_has_settled_before_an_inner_value_overflows(seed, index):
    student, teacher = generator.pair(seed, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_a_sign_of_exponentials_that_underflow_comes_from_their_formula():
    result = tc.tau_star("step(elu(x)-elu(x-2))", "x")
    assert (result.status, result.tau) == ("flat", pytest.approx(2, rel=1e-14))


def test_a_well_that_rests_on_what_a_float_rule_cuts_off():
    """It is 7e-27 deep, and comes from x near 11. h′ has a closed form in Faddeeva's function."""
    x = np.linspace(-25, 25, 10_001)

    def slope(kappa):
        t = kappa * x
        b = np.maximum(30 - t, -9)
        edge = np.exp(-b * b / 2 + 1j * b)
        beyond, density = edge * wofz((1 + 1j * b) / np.sqrt(2)) / 2, edge / np.sqrt(2 * np.pi)
        h = (np.exp(1j * t) * ((t + 1j) * beyond + density)).real
        rise = (np.exp(1j * t) * (1j * t * beyond + (30 + 1j) * density)).real
        return (h - np.cos(x - 1)) * x * rise @ np.exp(-x * x / 2)

    found = tc.tau_star("x*cos(x)*step(x-30)", "cos(x-1)")
    assert found.kappa == pytest.approx(brentq(slope, -2.7, -2.55), rel=1e-9)


def test_a_limit_that_the_loss_does_not_approach_is_refused(monkeypatch):
    limit = Loss.limit
    monkeypatch.setattr(Loss, "limit", lambda *arguments: limit(*arguments)._replace(value=0.01, change=-0.49))
    with pytest.raises(tc.AccuracyError, match=r"should tend to 0\.01"):
        tc.tau_star("cos(relu(x))", "step(-x)")


def test_the_oracle_objects_to_a_limit_that_a_wide_tolerance_would_hide():
    student = function("cos(relu(x))", lambda x: np.cos(np.maximum(x, 0)), lambda x: x > 0, repeats=True)
    teacher = function("step(-x)", lambda x: 1.0 * (x < 0), np.sign)
    assert "tends to" in oracle.objection(student, teacher, 0.0, 16.0, slack=0.12)
    assert oracle.objection(student, teacher, np.exp(-1) / 4, 16.0, slack=0.03) is None


@pytest.mark.parametrize(("student", "factor"), [("exp(x/4)", 1), ("leaky_relu(-exp(x/4),0.1)", 0.01)])
def test_an_exponential_student_against_a_teacher_that_is_zero_in_disguise(student, factor):
    assert tc.tau_star(student, "relu(-relu(x)^2)").tau == pytest.approx(factor * np.exp(1 / 16), rel=1e-13)


@pytest.mark.parametrize(
    ("text", "side", "limit"),
    [
        ("softplus(x)-softplus(x-2)", 1, 2),
        ("mish(-x-1)-mish(-x-2.5)", -1, 1.5),
        ("x*(erf(x)-erf(x-1))", 1, 0),
        ("gelu(2x)^2-4*relu(x)^2+elu(-x)", 1, -1),
        ("x*(atan(x)-atan(2x))", 1, -0.5),
        ("x*(softsign(x)-tanh(x))", -1, -1),
        ("floor(x)-x", 1, None),
    ],
)
def test_only_tails_that_vanish_faster_than_any_power_are_dropped_from_a_difference(text, side, limit):
    found = ending(tc.activation(text).expr, side).limit
    assert (found and constant_value(found)) == (limit and pytest.approx(limit))


def test_a_difference_of_logarithms_keeps_its_digits_far_out():
    x = np.geomspace(1e3, 1e15, 200)
    expected = np.log1p(1 / (10 * x + 1)) + ((10 * x + 2) ** -2 - (10 * x + 1) ** -2) / 4
    values = StableValues(tc.activation("asinh(10x+2)-asinh(10x+1)"))
    assert values(x) == pytest.approx(expected, rel=1e-13, abs=0)
    assert values._repairs == [0]


@pytest.mark.parametrize(
    ("text", "lipschitz"),
    [
        ("tanh(x*sin(x))", False),
        ("2*(x+exp(-(x*cos(x))^2))", False),
        ("clip(exp(x)*sin(x),-1,1)", False),
        ("relu(-(x*sin(x))^2)", True),
        ("tanh(x+sin(x))", True),
        ("sin(x)*cos(2x)+softplus(x+sin(x)^2)", True),
        ("x*sin(x)", False),
        ("mish(x)*tanh(sin(2x))", False),
        ("tanh(x*(3+sin(x)))", True),
        ("x*(sin(x)^2+cos(x)^2)", True),
        ("asinh(x)*cos(asinh(x))", True),
    ],
)
def test_a_function_of_a_growing_wave_has_no_bounded_slope(text, lipschitz):
    assert traits(text).lipschitz is lipschitz


def test_softplus_in_its_plain_spelling_may_cancel_against_a_line():
    assert tc.tau_star("log(1+exp(x))-x", "tanh").tau == pytest.approx(
        tc.tau_star("softplus(-x)", "tanh").tau, rel=1e-12
    )
