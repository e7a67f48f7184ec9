"""Functions of a wave that grows, or that stands in a phase, and how their loss nears its limit."""

import numpy as np
import pytest

import theorycalc as tc
from theorycalc.gaussian import wave_limits
from theorycalc.gaussian.smoothing import smoothing
from theorycalc.onestep.tau.tails import classify

pytestmark = pytest.mark.filterwarnings("error")

# Even students, each with its values far to the right. Their waves fit nothing of x² − 1, whose mean square is 2.
STEADY = {
    "sin(x*tanh(x)+tanh(x)*sin(x))": lambda x: np.sin(x + np.sin(x)),
    "sin(abs(x)+sin(x)^2)": lambda x: np.sin(x + np.sin(x) ** 2),
}


def smoothed_mean_square(periodic):
    coefficients = np.fft.fft(periodic(np.linspace(0, 2 * np.pi, 128, endpoint=False))) / 128
    return np.abs(coefficients) ** 2 @ np.exp(-(np.fft.fftfreq(128, 1 / 128) ** 2))


@pytest.mark.parametrize("student", STEADY)
def test_a_bounded_wave_in_the_phase_keeps_the_variance(student):
    found = tc.tau_star(student, "x^2-1")
    assert found.status == "unattained"
    assert found.tau == pytest.approx(2 + smoothed_mean_square(STEADY[student]), rel=1e-12)


def test_a_slow_factor_of_that_wave_counts_at_its_limit():
    tail = classify(smoothing(tc.activation("sin(softplus(x)+atan(x)*cos(x))"))).right
    expected = smoothed_mean_square(lambda x: np.sin(x + np.pi / 2 * np.cos(x)))
    assert tail.mean**2 + tail.variance == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("student", STEADY)
def test_a_limit_without_that_variance_is_refused(student, monkeypatch):
    monkeypatch.setattr(wave_limits, "_with_straight_phases", lambda expr, side: expr)
    monkeypatch.setattr(wave_limits, "_speeds_up", lambda phase, side: True)
    with pytest.raises(tc.AccuracyError, match="should tend to 2,"):
        tc.tau_star(student, "x^2-1")


@pytest.mark.parametrize(
    ("student", "vanishes"),
    [
        ("sin(x*sin(x))", True),
        ("sin(x+sqrt(1+x^2)*sin(x))", True),
        ("sin(x^2+sin(x))", True),
        ("sin(x*floor(x))", True),
        ("cos(floor(x)^2)", False),
        ("sin(x+asinh(x)+sin(x))", False),
        ("sin(x*(sin(x)^2+cos(x)^2)+asinh(x))", False),
    ],
)
def test_only_a_wave_that_turns_ever_faster_is_smoothed_away(student, vanishes):
    limit = wave_limits.periodic_limit(tc.activation(student).expr, 1)
    assert (limit is not None and not limit.symbols) == vanishes


def test_a_constant_term_counts_at_its_value_almost_everywhere():
    found = tc.tau_star("sign(x*tanh(x))+tanh(sin(x))", "x^2-1")
    assert (found.tau, found.kappa) == (pytest.approx(3, rel=1e-12), 0)


def test_a_well_beyond_decades_above_the_limit():
    found = tc.tau_star("exp(-(x*sin(x)^2)^2)", "0.02")
    generator, count = np.random.default_rng(1), 10**6
    t = found.kappa * generator.standard_normal(count) + generator.standard_normal((2, count))
    losses = (0.02 - np.exp(-((t * np.sin(t) ** 2) ** 2))).prod(axis=0)
    stderr = losses.std() / count**0.5
    assert found.tau == pytest.approx(losses.mean(), abs=4 * stderr)
    assert found.tau < 0.02**2 - 8 * stderr


@pytest.mark.parametrize(
    ("student", "teacher", "rescale"),
    [
        ("sin(x*sin(x))", "0.05", False),
        ("1+sin(x*sin(x))", "1+exp(-x^2)/20", True),
        pytest.param("cos(x*sin(x)^3)", "0.02", False, marks=pytest.mark.slow),
        pytest.param("cos(x*sin(x)^4)", "(x^2-0.6)/2", False, marks=pytest.mark.slow),
        pytest.param("sin(x*sin(x))-10/(1+abs(x))", "0.5", False, marks=pytest.mark.slow),
    ],
)
def test_such_a_well_out_of_reach_is_refused(student, teacher, rescale):
    with pytest.raises(tc.AccuracyError, match="nears its final form so slowly"):
        tc.tau_star(student, teacher, rescale=rescale)


@pytest.mark.parametrize(("student", "level"), [("sin(x*sin(x))", -0.05), ("cos(x*sin(x))", 0.02)])
def test_a_slow_mean_of_the_other_sign_or_none_leaves_the_limit(student, level):
    found = tc.tau_star(student, str(level))
    assert (found.tau, found.status) == (pytest.approx(level**2, rel=1e-12), "unattained")


def test_a_well_that_is_deeper_than_any_late_dip_stands():
    found = tc.tau_star("sin(x*cos(x))", "0.01*x")
    assert found.status == "unique"
    assert found.tau < 1e-6
