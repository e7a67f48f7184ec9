"""Students whose waves are too fast, or settle too slowly, to be followed to their end."""

import numpy as np
import pytest

import theorycalc as tc
from tests.tau import generator, oracle
from theorycalc.gaussian import stable_values
from theorycalc.gaussian.smoothing import fast_waves, smoothing

TANH = generator.Function("tanh(x)", np.tanh)
T = np.concatenate([np.linspace(-45, 45, 181) + 0.1, [-1e4, 300, 1e7]])


def smoothed_square_wave(a, t):
    """E exp(i·a·(t + z)²), in closed form."""
    return np.exp(1j * a * t * t / (1 - 2j * a)) / np.sqrt(1 - 2j * a)


def smoothed_exponential_wave(a, rate, t):
    """E exp(i·a·exp(rate·(t + z))), along a line above the real one, where the wave dies out instead of speeding up."""
    z = np.linspace(-10, 10, 401) + 1j
    with np.errstate(under="ignore"):
        waves = np.exp(1j * a * np.exp(rate * (np.minimum(t, 200)[..., None] + z)))
    return waves @ np.exp(-z * z / 2) * (0.05 / np.sqrt(2 * np.pi))


def smoothed_square_stairs(t):
    """E floor((t + z)²), from the Fourier series of the sawtooth; only for |t| ≥ 9, where its terms vanish."""
    return t * t + 1 / 2 + sum(smoothed_square_wave(2 * np.pi * n, t).imag / (np.pi * n) for n in range(1, 50))


def values(student, t):
    h = smoothing(tc.activation(student))
    return h.jets(t, 1)[0][0] + float(h.exact_constant)


@pytest.mark.parametrize(
    ("student", "exact", "t"),
    [
        ("sin(x^2)", lambda t: smoothed_square_wave(1, t).imag, T),
        ("x+sin((x-3)^2/20)^2", lambda t: t + (1 - smoothed_square_wave(0.1, t - 3).real) / 2, T),
        ("cos(exp(x))", lambda t: smoothed_exponential_wave(1, 1, t).real, T),
        ("floor(x^2)", smoothed_square_stairs, T[np.abs(T) >= 9]),
    ],
    ids=["square", "shifted", "exponential", "stairs"],
)
def test_the_smoothing_of_a_wave_that_speeds_up(student, exact, t):
    assert values(student, t) == pytest.approx(exact(t), rel=1e-13, abs=1e-13)


def test_a_change_to_the_mean_that_is_too_abrupt_shows(monkeypatch):
    monkeypatch.setattr(fast_waves, "_DAMPING", 3.0)
    assert np.abs(values("sin(x^2)", T) - smoothed_square_wave(1, T).imag).max() > 1e-10


@pytest.mark.parametrize("student", ["sin(1e6*(x-0.3)^3)", "abs(x-0.3)*sin(1e4*x^2)", "sin(1e4*x^2+step(x-0.3))"])
def test_a_wave_is_kept_up_to_its_last_halt_or_kink(student):
    calmed = fast_waves.without_fast_wave(tc.activation(student))
    x = np.linspace(0.29, 0.301, 12) + 1e-5
    assert calmed is None or tc.activation(calmed.expr)(x) == pytest.approx(tc.activation(student)(x), abs=1e-10)


def test_tau_of_a_wave_that_speeds_up_meets_a_contour_integral():
    result = tc.tau_star("tanh(x)+cos(2*exp(x/2))/3", "tanh")
    loss = oracle.Loss(TANH, TANH)
    smoothed_tanh = loss.h
    loss.h = lambda t, rule: smoothed_tanh(t, rule) + smoothed_exponential_wave(2, 0.5, t).real / 3
    assert loss(result.kappa) == pytest.approx(result.tau, rel=1e-11)
    assert min(loss(factor * result.kappa) for factor in (0.999, 1.001)) > result.tau
    assert "smooth" not in tc.tau_star("sin(x^2)", "tanh").failed_hypotheses[0]


@pytest.mark.slow
def test_a_wave_whose_amplitude_settles_slowly_has_an_exact_limit():
    result = tc.tau_star("atan(5*x+1)*cos(2*x-2)", "0.1*silu(sin(1.702*x-2)^2-sin(1.702*x)^2-2)")
    x, weights = oracle.rule(np.arange(-14, 14, 0.25), np.arange(-14, 14, 0.25) + 0.25)
    u = np.sin(1.702 * x - 2) ** 2 - np.sin(1.702 * x) ** 2 - 2
    square = (weights * oracle.density(x) * (0.1 * u / (1 + np.exp(-u))) ** 2).sum()
    assert result.tau == pytest.approx(square + (np.pi / 2 * np.exp(-2)) ** 2 / 2, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("index", [24, 341, 707, 1276, 1316])
def test_generated_students_with_far_bumps_or_slow_tails(index):
    student, teacher = generator.pair(2000, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


@pytest.mark.parametrize("index", [237, 368, pytest.param(503, marks=pytest.mark.slow)])
def test_generated_students_with_unequal_limits_or_jumps(index):
    student, teacher = generator.pair(11, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_a_staircase_that_is_constant_in_disguise_is_flat():
    result = tc.tau_star("floor(100*(5*x-(5*x-2)))", "x")
    assert (result.status, result.tau) == ("flat", pytest.approx(200**2 + 1, rel=1e-12))


def test_a_lost_phase_is_not_blamed_on_the_spelling(monkeypatch):
    monkeypatch.setattr(stable_values, "MAX_REPAIRS", 10)
    with pytest.raises(tc.AccuracyError, match="oscillates too fast to be followed"):
        stable_values.StableValues(tc.activation("sin(exp(x))"))(np.linspace(720, 730, 20))


@pytest.mark.parametrize("frequency", ["3", "1.5", "6", "0.3", "7/3", "16/3"])
def test_the_edges_of_a_wave_leave_no_sliver_beside_the_meshs_own(frequency):
    student = f"({frequency}*x+2)*cos({frequency}*x+2)"
    widths = smoothing(tc.activation(student)).mesh(7000.0).widths
    assert widths.min() > 0.4 * min(np.median(widths), 1.5)


def test_a_slow_wave_does_not_take_the_mesh_to_where_an_exponential_overflows():
    one, other = (
        tc.tau_star(f"exp(x/2)+asinh(x-3)+{wave}", "relu(x)^2") for wave in ("sin(0.1x)^2", "(1-cos(0.2x))/2")
    )
    assert (one.tau, one.kappa) == pytest.approx((other.tau, other.kappa), rel=1e-11)
