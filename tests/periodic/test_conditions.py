import json
import math
from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings, strategies as st

import theorycalc as tc
from tests.periodic.oracles import REFERENCE

periodic = tc.periodic
SETTING = {"eps": 0.1, "delta": 0.1, "u_norm": 1, "dim": 100}


@pytest.mark.parametrize("case", REFERENCE["theorem12"])
def test_reference_values(case):
    result = tc.sample_size(dim=case["d"], **{name: float(case[name]) for name in ("eps", "delta", "u_norm")})
    assert (result.width, result.binding) == (int(case["m_min_even"]), case["binding"])
    values = {c.name: c.value for c in result.conditions} | {"N3_with_15pow4": result.n3_repaired}
    assert len(values) == 6
    for name, value in values.items():
        assert abs(Fraction(value) / Fraction(case[name]) - 1) < 2e-19


@settings(max_examples=15)
@given(power=st.integers(0, 60), percent=st.integers(1, 99), tenths=st.integers(1, 30), dim=st.integers(1, 10**6))
def test_the_sizes_are_the_least_integers(power, percent, tenths, dim):
    result = tc.sample_size(eps=f"3e-{power}", delta=percent / 100, u_norm=tenths / 10, dim=dim)
    with mpmath.workdps(900):
        eps, delta = mpmath.mpf(f"3e-{power}"), mpmath.mpf(percent) / 100
        eta, m = mpmath.exp(mpmath.mpf(tenths) ** 2 / 200), result.width
        miss = 1 - (eps / 15) ** 4 / (12 * mpmath.pi**2 * eta**2 * mpmath.sqrt(2 * mpmath.log(eta)))
        assert miss ** (m // 2) <= delta / 4 < miss ** (m // 2 - 1)
        bounds = ((648 * eta**2 * m / eps) ** 2 * dim, (72 * m) ** 2 * mpmath.log(1 / delta) / eps**2)
        assert result.samples == int(mpmath.ceil(max(bounds)))


def test_bounds_that_are_whole_numbers_are_not_rounded_up():
    result = tc.sample_size(**SETTING, eta=2)
    assert result.conditions[0].samples == 1600
    assert result.samples == (648 * 4 * result.width * 10) ** 2 * 100
    assert tc.sample_size(**SETTING, eta="exp(1/2)").samples == tc.sample_size(**SETTING).samples


@pytest.mark.parametrize(("change", "name"), [({"delta": 1e-30}, "N1"), ({"dim": 1, "delta": 1e-9, "u_norm": 1}, "N4")])
def test_which_condition_binds(change, name):
    result = tc.sample_size(**{**SETTING, **change})
    assert result.binding == name
    assert result.samples == max(condition.samples for condition in result.conditions)


def test_json_holds_every_digit():
    result = tc.sample_size(**{**SETTING, "eps": "1e-500"})
    assert len(json.loads(json.dumps(result.to_dict()))["samples"]) == 5025
    assert "5025 digits" in repr(result)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"u_norm": 2, "eta": math.exp(2)}, []),
        ({"u_norm": 2.5}, ["‖u‖ ≤ 2"]),
        ({"eta": 1.5}, ["η ≥ exp"]),
        ({"eta": 0.5}, ["η ≥ exp"]),
        ({"eps": 300}, ["ε ≤ 2·15²"]),
    ],
)
def test_hypotheses(change, expected):
    result = tc.sample_size(**{**SETTING, **change})
    assert all(map(str.startswith, result.failed_hypotheses, expected))
    assert len(result.failed_hypotheses) == len(expected)
    assert (result.samples is None) == (change.get("eta", 2) <= 1)
    assert result.vacuous == ("eps" in change)


def test_corollary_7():
    result = periodic.alignment_sample_size(eps=0.1, delta=0.1, u_norm=1, dim=100, eta=2)
    p, k = 0.01 / (48 * math.pi**2 * math.sqrt(2 * math.log(2))), 64 * 100 * 4 / 0.01
    assert result.width == 2 * math.ceil(math.log(0.05) / math.log1p(-p))
    assert [c.samples for c in result.conditions] == [400, 1, math.ceil(k * math.log(k) ** 2)]
    assert (result.binding, result.vacuous) == ("N3", False)
    assert periodic.alignment_sample_size(eps=1, delta=0.1, u_norm=1, dim=100).vacuous


@pytest.mark.parametrize(
    "change", [{"delta": 0}, {"delta": 1}, {"delta": 1.5}, {"eps": -1}, {"eps": math.inf}, {"dim": 0}, {"eta": "x"}]
)
def test_bad_input(change):
    with pytest.raises(tc.InputError, match=next(iter(change))):
        tc.sample_size(**{**SETTING, **change})


@pytest.mark.parametrize(("eta", "names"), [(0.5, ["N1", "N3"]), (1, ["N1", "N2", "N3"])])
def test_a_short_step_keeps_the_conditions_that_are_defined(eta, names):
    result, k = tc.sample_size(**SETTING, eta=eta), 64 * 225 * 100 * eta**2 * 1e4
    assert (result.width, result.binding, [c.name for c in result.conditions]) == (None, None, names)
    assert float(result.conditions[-1].value) == pytest.approx(k * math.log(k) ** 2)


def test_messages_do_not_round_away_what_they_say():
    assert "below 1.6487212707001" in tc.sample_size(**SETTING, eta=1.6487212707).failed_hypotheses[0]
    assert "below exp(5e-19)" in tc.sample_size(**{**SETTING, "u_norm": 1e-9}, eta=1).failed_hypotheses[0]
    assert "η is 2.72637e+347" in tc.sample_size(**{**SETTING, "u_norm": 40}).notes[0]
    with pytest.raises(tc.AccuracyError, match=r"u_norm is 30.* at most 20"):
        tc.alignment_probability(dim=3, u_norm=30, eps=1)


def test_bounds_take_sizes_beyond_any_float():
    sizes = tc.sample_size(**{**SETTING, "eps": 1e-40})
    bound = periodic.risk_bound(dim=100, samples=sizes.samples, width=sizes.width, eps=0, w_norm=1, delta=0.1, u_norm=1)
    assert 1e-42 < bound.value < 1e-40
    assert periodic.rademacher_bound(dim=9, samples=9, width=9, a_norm=1e308, w_norm=0).value == 0


def test_limit():
    with pytest.raises(tc.AccuracyError, match="digits"):
        tc.sample_size(**{**SETTING, "u_norm": 1000})


def test_lemma_6():
    result = periodic.concentration_bound(dim=100, samples=10**6, w_norm=10)
    assert (result.value, result.probability) == pytest.approx((0.64 * math.sqrt(9 * math.log(10)), 0.999))
    assert result.vacuous
    assert not periodic.concentration_bound(dim=100, samples=10**8, w_norm=10).vacuous
    undefined = periodic.concentration_bound(dim=1, samples=10, w_norm=0.01)
    assert (undefined.value, undefined.vacuous, len(undefined.failed_hypotheses)) == (None, True, 1)


def test_lemma_9_and_corollary_10():
    network = {"dim": 4, "width": 9, "a_norm": 2, "w_norm": 5}
    assert periodic.rademacher_bound(**network, samples=10**4).value == pytest.approx(1.2)
    assert [periodic.rademacher_bound(**network, samples=n).vacuous for n in (399, 401)] == [True, False]
    gap = periodic.generalization_bound(**network, samples=10**4, delta=math.exp(-2), a_sum=3)
    assert (gap.value, gap.trivial, gap.vacuous) == (pytest.approx(2 * 4 * 1.2 + 8 * 0.01), 8, True)
    wide = periodic.generalization_bound(**network, samples=10**8, delta=math.exp(-2))
    assert (wide.value, wide.vacuous) == (pytest.approx(2 * 7 * 0.012 + 24.5e-4), False)


def test_lemma_11():
    setting = {"dim": 4, "width": 16, "eps": 1e-4, "w_norm": 2, "delta": math.exp(-1), "u_norm": 1}
    result = periodic.risk_bound(**setting, samples=10**12)
    assert result.value == pytest.approx(0.05 + 648 * 2 * 8e-6 + (288 + math.sqrt(32)) * 1e-6)
    assert (result.vacuous, result.failed_hypotheses) == (False, ())
    assert periodic.risk_bound(**setting, samples=300_000).vacuous
    assert len(periodic.risk_bound(**{**setting, "u_norm": 3}, samples=10).failed_hypotheses) == 3
    with pytest.raises(tc.InputError, match="width must be even"):
        periodic.risk_bound(**{**setting, "width": 15}, samples=10)
