"""Wells that rounding, or a loss that seems to have settled, could hide."""

import mpmath as mp
import numpy as np
import pytest

import theorycalc as tc
from tests.tau import generator, oracle
from theorycalc.gaussian.disguises import undisguised
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.stable_values import StableValues

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("weight", [3, 10, 100])
def test_a_well_at_zero_where_the_terms_of_a_closed_form_cancel(weight):
    result = tc.tau_star(f"{weight}*sin(x)", "x*cos(x)")
    assert (result.kappa, result.tau) == (0, pytest.approx((1 - 3 * np.exp(-2)) / 2, rel=1e-14))


def test_the_last_swing_of_a_smooth_teachers_transform():
    """L stays above its limit until κ = 12, and only then dips below it, by 5e-8."""

    def change(kappa):
        cross = mp.quad(lambda x: mp.erf(-2 * x - 0.5) * mp.cos(kappa * x) * mp.npdf(x), mp.linspace(-10, 10, 21))
        return mp.exp(-1 - 2 * kappa**2) / 2 - 2 * cross / mp.sqrt(mp.e)

    result, limit = tc.tau_star("cos", "erf(-2x-0.5)"), tc.gaussian_mean("erf(2x+0.5)^2").value + np.exp(-1) / 2
    with mp.workdps(20):
        left, middle, right = (change(mp.mpf(result.kappa) + step) for step in (-1e-3, 0, 1e-3))
    assert left > middle < right < -1e-8
    assert result.tau == pytest.approx(limit + float(middle), rel=1e-13)


@pytest.mark.parametrize("teacher", ["tanh", "hardtanh"])
def test_a_faint_even_student_against_an_odd_teacher(teacher):
    result = tc.tau_star("cos(10x)", teacher)
    assert result.status == "unattained"
    assert result.tau == pytest.approx(tc.gaussian_mean(f"{teacher}(x)^2").value, rel=1e-13)


@pytest.mark.parametrize("student", ["sign((x+2)^2)", "sign(softsign(x+0.3)-softsign(x-1.7))", "1+floor(sigmoid(x))"])
def test_a_student_that_is_constant_in_disguise(student):
    result = tc.tau_star(student, "x")
    assert (result.status, result.tau) == ("flat", pytest.approx(2, rel=1e-14))


@pytest.mark.parametrize("teacher", ["floor(sigmoid(x-1))", "relu(-sigmoid(x))^2"])
def test_a_teacher_that_is_zero_in_disguise(teacher):
    assert (
        tc.tau_star("asinh(x)-3*atan(5x+2)", teacher).minimizers == tc.tau_star("asinh(x)-3*atan(5x+2)", 0).minimizers
    )


@pytest.mark.parametrize("text", ["step(-relu(x-8))", "sign(relu(x-8))", "floor(clip(x/8,0,1))"])
def test_an_argument_that_rests_on_its_jump_is_no_disguise(text):
    f = tc.activation(text)
    assert undisguised(f) is f


def test_a_jump_of_a_difference_that_cancels():
    x = np.geomspace(1e7, 1e12, 200)
    assert (StableValues(tc.activation("sign(softsign(x+0.3)-softsign(x-1.7))"))(x) == 1).all()
    stairs, steps = "floor((abs(x-2)-abs(x))/2)", "step(-x)-step(x-1)"
    assert tc.tau_star("tanh", stairs).tau == pytest.approx(tc.tau_star("tanh", steps).tau, rel=1e-12)


@pytest.mark.parametrize("outer", ["exp(-(@)^2)", "sigmoid(1-(@)^2)", "1/(1+(@)^8)"])
@pytest.mark.parametrize("level", [0, 0.37, 0.9])
def test_a_mesh_finds_every_narrow_bump_of_a_steep_wave(outer, level):
    f = tc.activation(outer.replace("@", f"1000*(cos(x+0.4)-{level})"))
    peaks = np.add.outer(2 * np.pi * np.arange(-47, 47), np.array([-1, 1]) * np.arccos(level)).ravel() - 0.4
    mesh = resolve(f, -300, 300)
    assert mesh.interpolate(peaks, mesh.series()[None])[0] == pytest.approx(f(peaks), rel=1e-7)


@pytest.mark.parametrize(
    ("student", "teacher", "kappa"),
    [
        ("tanh(3*exp(-(x-200)^2/100)+sin(x)/5)", "exp(-100*(x-1)^2)", 200),
        ("tanh(3*exp(-(x^2-400x+40000)/100)+sin(x)/5)", "exp(-100*(x-1)^2)", 200),
        ("sigmoid(3*tanh(x-100+sin(x))+sin(x))", "step(x-1)", 100),
        ("tanh(x)+0.01*tanh(x/1e12)", "1.005*sign(x)", 1e12),
        ("sigmoid(x)+0.01*tanh(x/1e27)", "2*tanh(3x)", 1.32657e28),
        ("tanh(x)+0.5*(x/1e19)^3*exp(-x^2/1e38)", "2*tanh(3x)", 1.12718e19),
        ("sin(asinh(x))+(x/1e25)^3*exp(-(x/1e25)^2)", "2*tanh(3x)", 1.14e25),
        ("sin(asinh(x))+tanh(x/1e12)", "sign(x)", 7.28e11),
        ("sin(asinh(x))+tanh(x/1e9)", "2*tanh(3x)", 2.078e11),
        ("sin(asinh(x))+2x/1e12*exp(-(x/1e12)^2)", "2*tanh(3x)", 6e11),
    ],
)
def test_a_feature_that_sets_in_late(student, teacher, kappa):
    result = tc.tau_star(student, teacher)
    assert result.kappa == pytest.approx(kappa, rel=0.5)
    assert result.tau <= tc.tau_curve(student, teacher, kappa=[kappa]).loss[0]


@pytest.mark.parametrize(
    "student", ["tanh(x)+step(x-1e13)", "hardtanh(x/1e20)", "tanh(x)+max(0,1-abs(x/3e12-2))", "tanh(x)+tanh(x-1e14)"]
)
def test_an_edge_that_floats_cannot_smooth_is_refused(student):
    with pytest.raises(tc.AccuracyError, match="which float64 cannot smooth"):
        tc.tau_star(student, "2*tanh(3x)")


def test_such_an_edge_does_not_matter_beyond_the_search():
    assert tc.tau_star("x+relu(x-1e20)", "tanh").tau == pytest.approx(tc.tau_star("x", "tanh").tau, rel=1e-12)


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="long doubles are only doubles here")
def test_values_that_lose_a_few_digits_need_no_balls(monkeypatch):
    values, x = StableValues(tc.activation("1-cos(x)"), exact_inputs=True), np.linspace(0.03, 0.1, 500)
    monkeypatch.setattr(values, "precisely", None)
    assert values(x) == pytest.approx(2 * np.sin(x / 2) ** 2, rel=4e-15, abs=0)


def test_values_that_lose_more_still_get_them():
    x = np.geomspace(1e-12, 0.1, 500)
    values = StableValues(tc.activation("1-cos(x)"), exact_inputs=True)(x)
    assert values == pytest.approx(2 * np.sin(x / 2) ** 2, rel=4e-15, abs=0)


def test_a_factor_that_underflows_keeps_its_sign():
    x = -np.geomspace(800, 1e9, 300)
    assert (StableValues(tc.activation("sign(cos(x)*softplus(x))"))(x) == np.sign(np.cos(x))).all()


def test_a_huge_constant_term_is_no_edge():
    assert tc.tau_star("1e13+x", "x^2").tau == pytest.approx((1e13 - 1) ** 2 + 2, rel=1e-12)


def test_a_teacher_with_too_many_steps_for_balls_is_refused_at_once():
    with pytest.raises(tc.AccuracyError, match="The limit for ball arithmetic is 600"):
        tc.tau_star("softsign(x-0.5)*clip(-x,0,6)", "floor(100*sin(x))")


def test_ripples_that_are_lost_in_rounding_make_no_rival_of_the_limit():
    """The kink at 0 adds c/κ² to the limit, and that at 6 a ripple 1e-8 times as high."""
    result = tc.tau_star("cos", "0.01*clip(x,0,6)")
    limit = tc.gaussian_mean("(0.01*clip(x,0,6))^2").value + np.exp(-1) / 2
    assert (result.status, result.tau) == ("unattained", pytest.approx(limit, rel=1e-13))


def test_the_exponential_of_a_growing_wave_grows_even_if_the_last_probes_miss_it():
    student, teacher = generator.pair(11015, 134)
    assert student.text == "-1*(exp((((-1*x-3)*cos(-1*x-3)))/4))"
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_a_well_of_a_student_that_lingers_near_its_limit():
    """At such a κ smoothing changes nothing that floats could show."""

    def loss(student):
        def pair(u):
            x = mp.exp(u)
            return 2 * ((mp.atan(10 * x) + x - student(x)) ** 2 + mp.sin(x) ** 4) * mp.npdf(x) * x

        return float(mp.quad(pair, [-50, -20, -10, -6, -4, -3, -2, -1, 0, 0.5, 1, 1.5, 2, 2.5]))

    result = tc.tau_star("erf(0.1*asinh(x))", "atan(10x)+x+sin(x)^2")
    with mp.workdps(20):
        left, middle, right = (loss(lambda x, k=k: mp.erf(mp.asinh(k * result.kappa * x) / 10)) for k in (0.9, 1, 1.1))
        assert left > middle < right < loss(lambda x: 1) - 1e-9
    assert result.tau == pytest.approx(middle, rel=1e-13)


@pytest.mark.parametrize("top", [30, 50, 100])
def test_a_well_at_a_kink_that_a_logarithm_puts_far_out(top):
    def loss(kappa):
        def square(u):
            x = mp.exp(u)
            return 2 * (mp.atan(10 * x) + x - min(mp.asinh(kappa * x) / top, 1)) ** 2 * mp.npdf(x) * x

        return mp.quad(square, sorted([-45, -20, -10, -6, -4, -2, -1, 0, 1, 2, 2.5, mp.log(mp.sinh(top) / kappa)]))

    result = tc.tau_star(f"hardtanh(asinh(x)/{top})", "atan(10x)+x")
    with mp.workdps(25):
        left, middle, right = (loss(result.kappa * (1 + k * mp.mpf(1e-6))) for k in (-1, 0, 1))
        assert abs(1e-6 * (right - left) / 2 / (left - 2 * middle + right)) < 1e-10
    assert abs(result.tau - middle) < result.error < 1e-14


@pytest.mark.parametrize(
    ("student", "cause"),
    [
        ("step(0.01*asinh(x)-0.5)", r"kink or a narrow feature near \|x\| = 3e\+21"),
        ("step(0.01*abs(x)^0.1-1)", r"kink or a narrow feature near \|x\| = 1e\+20"),
        ("step(0.001*asinh(x)-0.5)", r"jump near log \|x\| = 499.3"),
        ("tanh(x/1e120)", r"beyond 1e\+95"),
    ],
)
def test_a_feature_that_a_logarithm_or_a_root_puts_out_of_reach(student, cause):
    with pytest.raises(tc.AccuracyError, match=cause):
        tc.tau_star(student, "relu")


def test_a_difference_that_rounds_to_zero_far_out_has_no_kink_there():
    one, other = (tc.tau_star(f"{outer}(asinh(x)-asinh(x-2))", "x*cos(x)+0.1") for outer in ("relu", ""))
    assert (one.tau, one.kappa) == pytest.approx((other.tau, other.kappa), rel=1e-10)
