"""Oscillating students whose best κ is far beyond any scan, against closed forms in mpmath."""

from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest

import theorycalc as tc
from tests.tau import generator, oracle
from theorycalc.formula import tree
from theorycalc.gaussian.slow_parts import drifts, shaping_distance
from theorycalc.gaussian.smoothing import far_waves, smoothing
from theorycalc.onestep.tau import far_loss, ripples, tolerances
from theorycalc.onestep.tau.tails import classify

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(50):
        yield


def tail_wave(power, b, omega):
    """∫ (x − b)^power·exp(iωx)·φ(x) from b to ∞, for the powers 0 and 1."""
    level = mp.exp(-(omega**2) / 2) * mp.erfc((b - 1j * omega) / mp.sqrt(2)) / 2
    return level if power == 0 else (1j * omega - b) * level + mp.npdf(b) * mp.expj(omega * b)


def line_loss(slope, waves, pieces):
    """L for slope·x + Σ a·sin(νx), against Σ c·(x − b)^power·step(x − b). The teacher's square is left out."""
    slope = mp.mpf(slope.numerator) / slope.denominator
    damped = [(a * mp.exp(-(mp.mpf(nu) ** 2) / 2), nu) for a, nu in waves]

    def loss(kappa):
        square = (slope * kappa) ** 2 + sum(a * a / 2 for a, _ in damped)  # the rest is below exp(−κ²/2)
        cross = 0
        for c, power, b in pieces:
            b = mp.mpf(b)
            cross += c * slope * kappa * (mp.ncdf(-b) if power else mp.npdf(b))
            cross += sum(c * a * tail_wave(power, b, nu * kappa).imag for a, nu in damped)
        return square - 2 * cross

    return loss


def teacher_square(pieces):
    def teacher(x):
        return sum(c * (x - mp.mpf(b)) ** power for c, power, b in pieces if x > mp.mpf(b))

    return mp.quad(lambda x: teacher(x) ** 2 * mp.npdf(x), [*sorted(mp.mpf(b) for *_, b in pieces), 5, 20])


LINES = [
    ("x+sin(x)", "1e6*relu(x-0.5)", 1, [(1, 1)], [(10**6, 1, "0.5")]),
    ("x/100+sin(x)", "100*step(x-1)", Fraction(1, 100), [(1, 1)], [(100, 0, "1")]),
    ("-x/100+sin(2x)", "200*step(x+0.7)", -Fraction(1, 100), [(1, 2)], [(200, 0, "-0.7")]),
    (
        "x/50+sin(x)+3*sin(3x)",
        "300*step(x-1)+100*step(x+0.6)+50*relu(x-2)",
        Fraction(1, 50),
        [(1, 1), (3, 3)],
        [(300, 0, "1"), (100, 0, "-0.6"), (50, 1, "2")],
    ),
]


def least_of_line(slope, waves, pieces):
    """The lowest of all the ripples' wells around the minimum of the parabola."""
    loss, plain = line_loss(slope, waves, pieces), line_loss(slope, [], pieces)
    middle = mp.findroot(lambda kappa: mp.diff(plain, kappa), 1)
    with mp.workdps(25):
        grid = [middle + mp.mpf(k) / 8 for k in range(-160, 161)]
        values = list(map(loss, grid))
    wells = sorted((values[k], k) for k in range(1, len(grid) - 1) if values[k - 1] > values[k] < values[k + 1])
    floors = [
        mp.findroot(lambda t: mp.diff(loss, t), (grid[k - 1], grid[k + 1]), solver="anderson") for _, k in wells[:3]
    ]
    kappa = min(floors, key=loss)
    return float(loss(kappa) + teacher_square(pieces)), float(kappa)


@pytest.mark.parametrize("case", LINES, ids=lambda case: case[1])
def test_the_deepest_ripple_of_a_far_well(case):
    result, (tau, kappa) = tc.tau_star(*case[:2]), least_of_line(*case[2:])
    assert abs(result.tau - tau) <= result.error <= 1e-12 * tau
    assert abs(result.kappa - kappa) <= result.kappa_error + 1e-15 * abs(kappa) <= 1e-9 * abs(kappa)
    assert result.status == "unique"


@pytest.mark.parametrize("case", LINES[1:], ids=lambda case: case[1])
def test_a_curve_reaches_any_kappa(case):
    loss, square = line_loss(*case[2:]), teacher_square(case[4])
    kappas = [-3e8, -1234.5, 777.7, 1e5 + 0.3, 1e15, 1e20]
    curve = tc.tau_curve(*case[:2], kappa=kappas)
    true = np.array([float(loss(mp.mpf(kappa)) + square) for kappa in kappas])
    assert (np.abs(curve.loss - true) <= curve.error).all()
    assert (curve.error <= 1e-12 * true).all()


def curve_error():
    case = LINES[3]
    found = tc.tau_curve(*case[:2], kappa=[777.7]).loss[0]
    return abs(found / float(line_loss(*case[2:])(mp.mpf(777.7)) + teacher_square(case[4])) - 1)


def test_ripples_that_are_slightly_wrong_show(monkeypatch):
    u, weights = ripples._laguerre_rule()
    monkeypatch.setattr(ripples, "_laguerre_rule", lambda: (u, weights * 1.001))
    assert curve_error() > 1e-11


def test_a_window_that_is_too_abrupt_shows(monkeypatch):
    monkeypatch.setattr(tolerances, "WINDOW_DAMPING", 2)
    assert curve_error() > 1e-11


def test_a_wave_that_smoothing_all_but_removes_still_ends_the_fall():
    """Against a constant c, L = c² + B/κ + exp(−ν²)·κ²/4 far out, where B is what the bump at the kink adds."""
    nu = 10

    def h(t):
        shifted = t + 1j * nu
        smoothed_relu = shifted * mp.erfc(-shifted / mp.sqrt(2)) / 2 + mp.exp(-(shifted**2) / 2) / mp.sqrt(2 * mp.pi)
        return (mp.exp(1j * nu * t - nu * nu / 2) * smoothed_relu).real

    with mp.workdps(25):
        bump = mp.quad(lambda t: h(t) * (h(t) - 2), mp.linspace(-9, 9, 7)) * mp.npdf(0)
    kappa = mp.cbrt(2 * bump * mp.exp(nu * nu))
    result = tc.tau_star("relu(x)*cos(10x)", "1")
    assert result.minimizers == pytest.approx([-float(kappa), float(kappa)], rel=1e-9)
    assert result.tau == pytest.approx(float(1 + 1.5 * bump / kappa), rel=1e-15)


@pytest.mark.parametrize(
    ("student", "slow", "side"),
    [
        ("x^2*softplus(x)*cos(3x)", lambda x: x**3, 1),
        ("atan(x-30)*cos(3x)", lambda x: mp.atan(x - 30), 1),
        ("softsign(x)*asinh(x)*cos(3x)", lambda x: x / (1 - x) * mp.asinh(x), -1),
    ],
    ids=["cubic", "atan", "asinh"],
)
def test_the_far_form_against_quadrature(student, slow, side):
    far = far_waves.far_side(tc.activation(student).expr, side, tree.ZERO)
    t = side * far.start * np.array([1.0, 7.3])
    values, errors = far.jets(t)
    for k, place in enumerate(map(mp.mpf, t)):
        for order, factor in enumerate((lambda z: 1, lambda z: z, lambda z: z * z - 1)):
            with mp.workdps(25):
                true = mp.quad(
                    lambda z, t=place, factor=factor: slow(t + z) * mp.cos(3 * (t + z)) * factor(z) * mp.npdf(z),
                    mp.linspace(-12, 12, 9),
                )
            assert abs(values[order, k] - true) <= errors[order, k] <= 1e-11 * abs(slow(place))


@pytest.mark.parametrize(
    "student", ["sin(x^2)", "sin(x*cos(x))", "exp(x/4)*cos(x)", "sign(sigmoid(-x))*x+sin(x)*x^9", "floor(x)*sin(x)"]
)
def test_a_student_with_no_far_form_is_left_to_the_scans(student):
    assert far_waves.far_side(tc.activation(student).expr, 1, tree.ZERO) is None


def test_a_tail_that_has_vanished_is_not_dropped_from_a_sign():
    far = far_waves.far_side(tc.activation("sign(sigmoid(-x)*cos(x)^2+sigmoid(-2x))*x+sin(x)").expr, 1, tree.ZERO)
    assert far is None or far.mean(np.array([1e3])).values[0] == pytest.approx(1e3)


@pytest.mark.parametrize(
    "pair",
    [("x/20+cos(2x)", "30*abs(x-1)"), ("softplus(x)*sin(4x)", "1+step(x-1.5)"), ("sin(2x)", "floor(x+2)-mish(5x-1)")],
)
def test_the_far_loss_meets_a_plain_rule_where_both_hold(pair, monkeypatch):
    kappas = [-311.7, 200.2]
    far = tc.tau_curve(*pair, kappa=kappas)
    monkeypatch.setattr(far_loss.Handover, "holds_at", lambda *_: False)
    plain = tc.tau_curve(*pair, kappa=kappas)
    assert (far.error != plain.error).all()
    assert (np.abs(far.loss - plain.loss) <= far.error + plain.error).all()


@pytest.mark.parametrize(
    ("seed", "index"),
    [
        pytest.param(3002, 173, id="a bump that is larger than the damped wave behind it"),
        pytest.param(3007, 170, id="the same with a kink of the teacher"),
        pytest.param(3013, 794, id="a well between the scans and the window of the far loss"),
        pytest.param(3011, 1600, id="a slow wave whose variance ends the scans"),
        pytest.param(3006, 788, id="a fall from a bump at the end of the scan"),
        pytest.param(3005, 1886, id="a well as flat as the sixth power"),
    ],
)
@pytest.mark.slow
def test_a_generated_pair_meets_the_oracle(seed, index):
    student, teacher = generator.pair(seed, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_a_bump_does_not_hide_that_the_loss_falls_to_the_teachers_mean_square():
    assert tc.tau_star("x*cos(10x)*sign(x+2)", "exp(-x/2)").tau == pytest.approx(np.exp(0.5), rel=1e-12)


def test_a_bump_far_from_zero_is_reached():
    student = generator.Function(
        "x*step(x-20)*cos(10x)", lambda x: x * (x > 20) * np.cos(10 * x), 1, (lambda x: x > 20,), repeats=True
    )
    teacher = generator.Function("exp(-(x-1)^2)", lambda x: np.exp(-((x - 1) ** 2)))
    result = tc.tau_star(student.text, teacher.text)
    assert 10 < result.kappa < 50
    assert oracle.verdict(student, teacher, result) is None


@pytest.mark.parametrize(
    ("student", "left", "right"),
    [
        ("sin(softplus(2x))", (0, 0), (0, np.exp(-4) / 2)),
        ("cos(relu(x))", (1, 0), (0, np.exp(-1) / 2)),
        ("sin(x+atan(x))+sin(x)", (0, np.exp(-1)), (0, np.exp(-1))),
    ],
)
def test_a_phase_that_nears_a_line_keeps_its_wave(student, left, right):
    tails = classify(smoothing(tc.activation(student)))
    assert [*tails.left[1:], *tails.right[1:]] == pytest.approx([*left, *right], abs=1e-14)


def test_the_limit_of_such_a_student_holds_the_variance_of_its_wave():
    result = tc.tau_star("cos(relu(x))", "step(-x)")
    assert (result.status, result.tau) == ("unattained", pytest.approx(np.exp(-1) / 4, rel=1e-12))


def test_wells_that_only_float64_has_compared_get_a_note():
    result = tc.tau_star("cos(x/10)*sigmoid(x-0.5)*2", "(sin(x)^2-x)*(sin(x)^2+x)")
    assert result.status == "tied"
    assert "agree to float64's rounding" in result.notes[0]
    assert not tc.tau_star("cos(x/10)*sigmoid(x-0.5)*2", "sin(x)^4-x^2").notes


def test_a_fall_like_the_inverse_square_does_not_hide_a_well_beyond_it():
    student, teacher = generator.pair(3011, 1173)
    result = tc.tau_star(student.text, teacher.text)
    assert result.status == "unique"
    assert oracle.verdict(student, teacher, result) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("sin(x+3*tanh(x/300))*cos(x)", lambda x: np.sin(x + 3 * np.tanh(x / 300)) * np.cos(x)),
        ("sin(x+4*atan(x/100))+sin(x)+tanh(x)", lambda x: np.sin(x + 4 * np.arctan(x / 100)) + np.sin(x) + np.tanh(x)),
        (
            "1.6*sin(x)*(1-2*tanh(x/300)^2)+tanh(x)",
            lambda x: 1.6 * np.sin(x) * (1 - 2 * np.tanh(x / 300) ** 2) + np.tanh(x),
        ),
    ],
    ids=["mean", "interference", "envelope"],
)
def test_a_well_that_a_slow_part_makes_far_out(text, values):
    student = generator.Function(text, values, repeats=True)
    teacher = generator.Function("sign(x)", np.sign, 0, (np.sign,))
    result = tc.tau_star(text, teacher.text)
    assert 100 < result.kappa < 400
    assert oracle.verdict(student, teacher, result) is None


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("x+sin(x)^2+tanh(x/300)", 0, 0),
        ("tanh(x/300)*sin(x)", 450, 550),
        ("sin(x)*step(3000-abs(x))", 3000, 3600),
        ("cos(x)/(1+(x/50)^2)", 45, 60),
        ("tanh(sin(x)+x/100)", 40, 300),
        ("tanh(x*cos(x))", 0, 10),
    ],
)
def test_the_distance_at_which_a_wave_has_its_final_form(text, low, high):
    assert low <= shaping_distance(tc.activation(text).expr) <= high


@pytest.mark.parametrize("student", ["sin(x+asinh(x))*sin(x)", "sin(x)*cos(asinh(x))", "cos(x+log(1+abs(x)))-cos(x)"])
def test_a_phase_that_drifts_for_ever_leaves_no_limit(student):
    with pytest.raises(tc.AccuracyError, match="neither settles nor oscillates steadily"):
        tc.tau_star(f"{student}+tanh(x)", "sign")


def test_a_lone_wave_may_drift():
    assert not drifts(tc.activation("sin(x+asinh(x))+tanh(x)").expr)


def test_a_slow_wave_needs_no_table_of_short_cells():
    student, teacher = generator.pair(2028, 409)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


ENVELOPED = generator.pair(5002, 268)  # cos(2x + 2)·softsign(2x), whose variance nears its limit from below


def test_a_slow_envelope_takes_the_loss_below_its_limit_far_out():
    """The limit is the teacher's mean square plus the variance of the wave, whose amplitude tends to π/2."""
    result = tc.tau_star("sin(-x-0.5)*atan(2x-0.5)", "selu(x+2)")
    limit = tc.gaussian_mean("selu(x+2)^2").value + np.pi**2 / 8 * np.exp(-1)
    assert result.status == "unique"
    assert 1e-6 < limit - result.tau < 1e-5
    curve = tc.tau_curve("sin(-x-0.5)*atan(2x-0.5)", "selu(x+2)", kappa=result.kappa * np.array([0.5, 2, 1e12]))
    assert (curve.loss > result.tau).all()
    assert curve.loss[2] == pytest.approx(limit, rel=1e-13)


def test_such_a_well_meets_the_oracle():
    result = tc.tau_star(*(f.text for f in ENVELOPED))
    assert 256 < result.kappa < 1024
    assert oracle.verdict(*ENVELOPED, result) is None


def test_a_flat_far_well_of_a_bounded_student_against_its_closed_form():
    """h = (erf(t/√3) − cos(t − 1)/√e)/100 is a step, plus a tail near 0, plus a wave. Constants are left out of L."""

    def signed(omega):
        """E sign(x)·sin(ωx)."""
        return mp.exp(-(omega**2) / 2) * mp.erfi(omega / mp.sqrt(2))

    def loss(kappa):
        def near(t):
            step, wave = mp.sign(t) / 100, mp.cos(t - 1) / mp.sqrt(mp.e) / 100
            target, tail = 2 * mp.cos(5 * t / kappa + mp.mpf(3) / 10), mp.erf(t / mp.sqrt(3)) / 100 - step
            return tail * (tail + 2 * (step - wave - target)) * mp.npdf(t / kappa) / abs(kappa)

        return mp.quad(near, [-18, -6, 0, 6, 18]) - 2 * mp.sin(1) / mp.sqrt(mp.e) * signed(abs(kappa)) / 10**4

    result = tc.tau_star("(erf(x)-cos(x-1))/100", "2*cos(5x+0.3)")
    with mp.workdps(35):
        here, step = mp.mpf(result.kappa), mp.mpf(result.kappa) / 10**7
        left, middle, right = (loss(here + k * step) for k in (-1, 0, 1))
        newton = step * (left - right) / (2 * (left - 2 * middle + right))
    assert abs(newton) <= result.kappa_error <= 1e-9 * abs(result.kappa) > 2e-7


def test_a_loss_that_is_seen_below_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(far_loss, "far_side", lambda *_: None)
    with pytest.raises(tc.AccuracyError, match="falls below its limit"):
        tc.tau_star(*(f.text for f in ENVELOPED))


def test_ripples_that_cancel_are_no_rivals_of_a_limit():
    result, plain = (tc.tau_star(student, "hardtanh") for student in ("100*cos(abs(2x))", "100*cos(2x)"))
    assert (result.status, result.tau) == (plain.status, pytest.approx(plain.tau, rel=1e-12))
