import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.gaussian.activation import as_activation
from verification.montecarlo.agreement import compare
from verification.montecarlo.backends import get_backend
from verification.montecarlo.estimates import Estimate, estimate_mean, mean_of, stack
from verification.montecarlo.threads import use_threads


def mean(formula, samples=200_000, *, backend="numpy", dtype="float32", seed=0, **options):
    device = get_backend(backend, dtype)
    f = as_activation(formula).on(device.xp)
    return estimate_mean(lambda stream, n: f(stream.normal(n)), samples, backend=device, seed=seed, **options)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("formula", "exact"),
    [("relu", 1 / math.sqrt(2 * math.pi)), ("erf(x)^2", 2 / math.pi * math.asin(2 / 3)), ("sigmoid", 0.5)],
)
def test_a_right_mean_agrees_and_one_three_percent_off_does_not(backend, dtype, formula, exact):
    estimate = mean(formula, backend=backend, dtype=dtype)
    assert type(estimate.value) is type(estimate.stderr) is float
    assert compare(estimate, exact).verdict == "agrees"
    assert compare(estimate, 1.03 * exact).verdict == "disagrees"


def test_the_result_is_that_of_the_samples_taken_together(backend):
    device, seen = get_backend(backend), []

    def draw(stream, count):
        values = device.xp.stack([stream.exponential(count), 1e6 + device.wide(stream.normal(count))])
        seen.append(device.to_host(values))
        return values

    with use_threads(1):
        estimate = estimate_mean(draw, 1001, backend=device, seed=3, rows=100)
    values = np.hstack(seen[1:])
    assert values.shape == (2, 1001)
    np.testing.assert_allclose(estimate.value, values.mean(axis=1), rtol=1e-14)
    np.testing.assert_allclose(estimate.stderr, stats.sem(values, axis=1), rtol=1e-9)
    np.testing.assert_allclose(estimate.skew, stats.skew(values, axis=1) / math.sqrt(1001), rtol=1e-6)


def test_any_number_of_threads_gives_the_same_bits():
    results = set()
    for threads in (1, 2, 5):
        with use_threads(threads):
            estimate = mean("gelu", 30_000, rows=1000)
        results.add((estimate.value, estimate.stderr))
    assert len(results) == 1
    assert mean("gelu", 30_000, rows=1000, seed=1).value != estimate.value


def test_the_two_types_differ_only_by_rounding():
    assert mean("tanh(x+1)").value == pytest.approx(mean("tanh(x+1)", dtype="float64").value, rel=2e-7)


@pytest.mark.parametrize("factor", ["1e-200", "1e200"])
def test_extreme_scales_keep_their_standard_error(factor):
    estimate, plain = mean(f"{factor}*x^2", 5000, dtype="float64"), mean("x^2", 5000, dtype="float64")
    assert estimate.stderr / float(factor) == pytest.approx(plain.stderr)
    assert estimate.reliable


@pytest.mark.parametrize(
    ("formula", "exact"),
    [("exp(4*x)", math.exp(8)), ("step(x-4)", stats.norm.sf(4)), ("step(x-7)", stats.norm.sf(7)), ("x^20", 654729075)],
)
def test_heavy_tails_and_rare_events_are_inconclusive(formula, exact):
    for seed in range(5):
        assert compare(mean(formula, 100_000, dtype="float64", seed=seed), exact).verdict == "inconclusive"


def test_rare_values_may_dwarf_those_of_the_pilot(backend):
    engine = get_backend(backend, "float64")

    def draw(stream, count):
        return (stream.normal(count) > 4.4) + 1e-200

    estimate = estimate_mean(draw, 5 * 10**6, backend=engine, seed=0)
    assert estimate.value == pytest.approx(stats.norm.sf(4.4), abs=3 * estimate.stderr)
    assert estimate.stderr < estimate.value / 3


def test_a_handful_of_skewed_samples_raises_no_false_alarm():
    assert {compare(mean("x^4", 10, seed=seed), 3).verdict for seed in range(100)} == {"inconclusive"}


def test_a_constant_agrees_within_its_rounding():
    assert compare(mean("1/3", 1000), 1 / 3).verdict == "agrees"
    assert compare(mean("sin(x)^2+cos(x)^2"), 1).verdict == "agrees"


@pytest.mark.parametrize("formula", ["log(x)", "exp(30*x)"])
def test_values_that_are_not_finite_are_refused(backend, formula):
    with pytest.raises(AccuracyError, match="undefined or too large for float32"):
        mean(formula, backend=backend)


def test_nothing_crosses_to_the_host_inside_the_loop(cupy_standin):
    counts = []
    for samples in (100, 5000):
        cupy_standin.uploads = cupy_standin.downloads = 0
        mean("gelu", samples, backend="cupy", rows=100)
        counts.append((cupy_standin.uploads, cupy_standin.downloads))
    assert counts[0] == counts[1]


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30))
def test_the_mean_of_repeats_matches_the_textbook(values):
    estimate = mean_of(values)
    assert estimate.value == pytest.approx(math.fsum(values) / len(values), abs=1e-8)
    assert estimate.stderr == pytest.approx(np.std(values, ddof=1) / math.sqrt(len(values)), abs=1e-8)


def test_repeats_that_give_no_standard_error_are_refused():
    with pytest.raises(InputError, match="at least 2 repeats"):
        mean_of([1.0])
    with pytest.raises(AccuracyError, match="not finite"):
        mean_of([1.0, math.nan])


def test_estimates_stack_index_scale_and_print():
    both = stack([Estimate(value=1.0, stderr=0.1), Estimate(value=2.0, stderr=0.2, reliable=False)])
    assert both.affine(-2, 1).to_dict() == {"value": [-1, -3], "stderr": [0.2, 0.4]}
    assert str(both.at(0)) == "1 ± 0.1"
    assert "far too small" in repr(both.at(1))
    assert "far too small" not in repr(both.at(0))
