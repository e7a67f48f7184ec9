"""Students that mix their waves with their slow parts, and those that are periodic in log |x|."""

import mpmath as mp
import numpy as np
import pytest

import theorycalc as tc
from tests.tau import generator, oracle
from theorycalc.formula import tree
from theorycalc.gaussian.smoothing import far_waves, tabulated, two_scales
from theorycalc.gaussian.wave_limits import periodic_limit
from theorycalc.onestep.tau import far_loss

pytestmark = pytest.mark.filterwarnings("error")

# Each with its values, and the period and the offset of its kinks or steep stretches.
MIXED = {
    "relu(x*cos(x))": (lambda x: max(x * mp.cos(x), 0), mp.pi, mp.pi / 2),
    "softsign(x*sin(2x))": (lambda x: x * mp.sin(2 * x) / (1 + abs(x * mp.sin(2 * x))), mp.pi / 2, 0),
    "atan(floor(x)/20)": (lambda x: mp.atan(mp.floor(x) / 20), 1, 0),
    "x+sin(x+atan(x/3))": (lambda x: x + mp.sin(x + mp.atan(x / 3)), 2, 0),
}


def misses(text, side):
    """The errors of the far form's jets, and their bounds, at two places."""
    values, period, offset = MIXED[text]
    far = far_waves.far_side(tc.activation(text).expr, side, tree.ZERO)
    places = side * far.start * np.array([1.0, 37.3])
    found, bounds = far.jets(places)
    true = np.empty(found.shape)
    with mp.workdps(22):
        for k, t in enumerate(map(mp.mpf, places)):
            first, count = mp.floor((t - 10 - offset) / period), int(20 / period) + 3
            ends = [offset + period * (first + n) - t for n in range(count)]
            for order, factor in enumerate((lambda z: 1, lambda z: z)):
                true[order, k] = mp.quad(lambda z, t=t, factor=factor: values(t + z) * factor(z) * mp.npdf(z), ends)
    return np.abs(found - true)[:2], bounds[:2] / np.abs(true[:2]).max(axis=0), bounds[:2]


@pytest.mark.parametrize(("text", "side"), list(zip(MIXED, (1, -1, -1, 1), strict=True)))
def test_the_far_form_against_quadrature(text, side):
    errors, relative, bounds = misses(text, side)
    assert (errors <= bounds).all()
    assert relative.max() < 1e-10


def test_a_smoothing_that_is_slightly_wrong_shows(monkeypatch):
    monkeypatch.setattr(two_scales, "harmonics", two_scales.harmonics.__wrapped__)
    monkeypatch.setattr(two_scales, "FAR_NODES", 1)
    errors, _, bounds = misses("atan(floor(x)/20)", -1)
    assert (errors > 100 * bounds).any()


@pytest.mark.parametrize(
    "text", ["tanh(x*cos(x)*cos(sqrt(2)*x))", "relu(exp(x/50)*cos(x))", "exp(-(x-9000+sin(x))^2)+tanh(x*cos(x))"]
)
def test_coefficients_that_do_not_vary_slowly_are_not_tabulated(text):
    assert far_waves.far_side(tc.activation(text).expr, 1, tree.ZERO) is None


def test_a_late_bump_moves_the_start():
    far = far_waves.far_side(tc.activation("exp(-(x-200+sin(x))^2)+tanh(x*cos(x))").expr, 1, tree.ZERO)
    assert far.start > 400


def test_the_far_loss_and_the_far_table_meet_the_plain_ones(monkeypatch):
    def curve():
        return tc.tau_curve("gelu(x*cos(x))/50", "abs(x-1.5)", kappa=[-30, 60, 300.3])

    far = curve()
    monkeypatch.setattr(far_loss.Handover, "holds_at", lambda *_: False)
    monkeypatch.setattr(tabulated, "_COSTLY_PANELS", 0)
    table = curve()
    monkeypatch.setattr(tabulated, "_COSTLY_PANELS", np.inf)
    plain = curve()
    assert len({found.error[2] for found in (far, table, plain)}) == 3
    for found in (far, table):
        assert (np.abs(found.loss - plain.loss) <= found.error + plain.error).all()


def test_a_far_well_of_a_rectified_wave():
    """Far out |t·cos t| is smoothed to |t| times a periodic function, so against c·|x| the loss is a parabola."""
    with mp.workdps(25):
        variance = mp.nsum(lambda n: (4 / mp.pi / (4 * n * n - 1)) ** 2 * mp.exp(-4 * n * n) / 2, [1, mp.inf])
        square = 4 / mp.pi**2 + variance
    result = tc.tau_star("abs(x*cos(x))", "1e7*abs(x)")
    assert result.kappa == pytest.approx(float(1e7 * 2 / mp.pi / square), rel=1e-11)
    assert result.tau == pytest.approx(float(1e14 * variance / square), rel=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "index"),
    [
        pytest.param(8002, 66, id="a rectified wave that grows"),
        pytest.param(8006, 1561, id="a bounded function of a staircase"),
        pytest.param(8002, 1703, id="a far well whose slope needs integration by parts"),
        pytest.param(8001, 1160, id="two series with a slow beat"),
        pytest.param(8002, 1473, id="a slow wave times a fast one"),
        pytest.param(8007, 1375, id="a slow part that settles inside a function of a wave"),
        pytest.param(8007, 301, id="a phase that dies away on one side"),
        pytest.param(8006, 719, id="narrow bumps all along the line"),
    ],
)
def test_a_generated_pair_meets_the_oracle(seed, index):
    student, teacher = generator.pair(seed, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_a_lone_ripple_beyond_the_reach_of_a_float_leaves_kappa_sharp():
    """Against a step, L = 1 + B/κ + exp(−ν²)·κ²/4 far out, where B is the same as against the step's lower level."""
    student = "relu(x)*cos(10x)"
    result, level = tc.tau_star(student, "-sign(x-0.5)"), tc.tau_star(student, "1")
    assert abs(result.kappa) == pytest.approx(level.kappa, rel=1e-9)


def test_the_first_well_of_a_wave_in_the_logarithm():
    student = generator.Function("sin(asinh(x))", lambda x: np.sin(np.arcsinh(x)))
    teacher = generator.Function("sign(x)", np.sign, 0, (np.sign,))
    result = tc.tau_star(student.text, teacher.text)
    assert result.status == "unique"
    assert oracle.verdict(student, teacher, result) is None


def test_wells_that_deepen_for_ever():
    """Far out h = cos(ν·log |2κx|), and E |x|^(iν) is a value of the gamma function."""
    nu = mp.mpf(1) / 2

    def far(phase):
        def moment(rate):
            return (mp.expj(rate / nu * phase) * mp.sqrt(2) ** (1j * rate) * mp.gamma((1 + 1j * rate) / 2)).real

        return 4 + 4 * moment(nu) / mp.sqrt(mp.pi) + (1 + moment(2 * nu) / mp.sqrt(mp.pi)) / 2

    result = tc.tau_star("cos(asinh(x)/2)+5*exp(-x^2)", "-2")
    assert (result.status, result.kappa) == ("unattained", np.inf)
    assert result.tau == pytest.approx(float(far(mp.findroot(lambda phase: mp.diff(far, phase), 3.6))), rel=1e-12)
    near = tc.tau_curve("cos(asinh(x)/2)+5*exp(-x^2)", "-2", kappa=[result.kappa_near]).loss[0]
    assert near == pytest.approx(result.tau, rel=1e-12)


@pytest.mark.parametrize("student", ["sin(asinh(x))+1/(1+asinh(x)^2)", "sin(asinh(x))+sin(sqrt(2)*asinh(x))"])
def test_a_wave_in_the_logarithm_that_never_repeats_is_refused(student):
    with pytest.raises(tc.AccuracyError, match="neither settles nor oscillates steadily"):
        tc.tau_star(student, "tanh")


@pytest.mark.parametrize(
    ("student", "far_out"),
    [
        ("sigmoid(cos(x-1)*softsign(x))", "sigmoid(-cos(x-1))"),
        ("softsign(cos(5x)+gelu(x))", "softsign(cos(5x))"),
        ("atan(asinh(x)*x*cos(x))", "pi/2*sign(cos(x))"),
    ],
)
def test_the_periodic_function_that_a_student_nears_on_the_left(student, far_out):
    x = np.linspace(0.1, 7, 23)
    limit = tc.activation(periodic_limit(tc.activation(student).expr, -1))
    assert limit(x) == pytest.approx(tc.activation(far_out)(x), abs=1e-15)
    assert limit(x - 1e9) == pytest.approx(tc.activation(student)(x - 1e9), abs=1e-8)
