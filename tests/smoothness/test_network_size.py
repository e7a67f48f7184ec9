import math

import numpy as np
import pytest

import theorycalc as tc


def test_theorem_6_as_printed():
    result = tc.network_size("mixed", "i", 10, p=1, K=2, K_prime=4, constant=3)
    assert (result.G, result.depth, result.width) == (2939, 400, 555_471)
    assert result.sparsity == 1764 * 2 * 81 * 100 * 2939
    assert result.norm_bound == pytest.approx(4 * 2**4.5)
    assert result.error_bound == pytest.approx(3 * 2**-5)
    assert (result.conv_depth, result.filter_width, result.channels) == (1, 9, 9)
    assert result.log2_sparsity == pytest.approx(math.log2(result.sparsity))
    assert tc.network_size("anisotropic", "i", 6).depth == math.ceil(2 * math.log(11907) ** 2)
    assert tc.network_size("mixed", "sqrt(i)", 3).depth == 2 * 8**2


@pytest.mark.parametrize(
    ("kind", "functions"), [("mixed", 1.147374019070625 * 2**9), ("anisotropic", 2 ** (1.5 * math.pi**2))]
)
def test_theorem_8_as_printed(kind, functions):
    printed = tc.network_size(kind, "i^2", 9).printed.to_dict()
    expected = [81, 3 * functions, 9 * 81 * functions, 2**1.5, 3, 2**-9]
    assert [2**value for value in printed.values()] == pytest.approx(expected)


def test_no_coordinate_below_t():
    result = tc.network_size("mixed", "i", 0.5)
    assert (result.d_max, result.width, result.depth) == (0, 21, 2)
    assert any("d_max as 1" in note for note in result.notes)


def test_sizes_beyond_exact_reach_are_logarithms():
    result = tc.network_size("mixed", "i", 10**5)
    assert result.width is result.sparsity is result.norm_bound is result.error_bound is None
    assert result.log2_width == pytest.approx(math.log2(21 * 99_999 * 3.46274661945506) + 10**5, abs=1e-4)
    assert result.log2_error_bound == pytest.approx(-(10**5))


def test_the_reference_tail_sum():
    result = tc.network_size("mixed", "i", 3, theta=4)
    assert result.tail_sum == pytest.approx(0.0041114549495970158347, rel=1e-13)
    assert result.error_bound == pytest.approx(2**-3 * 0.0041114549495970158347**0.25, rel=1e-13)
    assert result.G == tc.complexity("mixed", "i", 6).G


@pytest.mark.parametrize("kind", ["mixed", "anisotropic"])
@pytest.mark.parametrize("prime", [(0.5, 1, 1.5), (0.5, 0.75, 1.125), (0.25, 1.5, 1.5), (0.5, 2**0.5 / 2, 3**0.5)])
@pytest.mark.parametrize("T", [0.2, 3, 7.5])
def test_tail_sums_match_a_sum_over_a_box(kind, prime, T):
    s = np.indices((90, 40, 30)).reshape(3, -1).T
    combine = np.sum if kind == "mixed" else np.max
    weak, strong = combine(s * prime, axis=1), combine(s * (1, 2, 3), axis=1)
    expected = np.exp2(4 * (weak - strong))[weak >= T].sum()
    result = tc.network_size(kind, [1, 2, 3], T, theta=4, a_prime=prime)
    assert result.tail_sum == pytest.approx(expected, rel=1e-11, abs=0)


def test_infinite_anisotropic_tail_sum_by_levels():
    def blocks(t):
        return math.prod(t // i**2 + 1 for i in range(1, t + 1))

    expected = sum((blocks(t) - blocks(t - 1)) * 2.0 ** (-2 * t) for t in range(8, 200))
    assert tc.network_size("anisotropic", "i^2", 4, theta=4).tail_sum == pytest.approx(expected, rel=1e-12)


def test_a_prime_that_is_not_proportional():
    result = tc.network_size("mixed", "i", 1, theta=4, a_prime="max(1/2, 3*i/8)")
    z = [2**-2.0] + [2 ** (-2.5 * i) for i in range(2, 40)]
    assert result.tail_sum == pytest.approx(math.prod(1 / (1 - x) for x in z) - 1 - z[0] - z[1], rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "a", "options", "message"),
    [
        ("mixed", "i", {"theta": 4, "a_prime": "i - 1/2"}, "diverges"),
        ("anisotropic", "i", {"theta": 20}, "diverges"),
        ("anisotropic", "sqrt(i)", {"theta": 3}, "diverges"),
        ("mixed", "i", {"theta": 4, "a_prime": "i^2/5"}, "at i = 5"),
        ("mixed", "i", {"theta": 4, "a_prime": "i/2", "p": 1}, "vα(γ′) < 1"),
        ("anisotropic", "i", {"p": 1}, "vα(γ) < 1"),
    ],
)
def test_no_bound_where_a_hypothesis_fails(kind, a, options, message):
    result = tc.network_size(kind, a, 2, **options)
    assert message in result.failed_hypotheses[0]
    assert result.error_bound is None


def test_theorem_6_can_hold_where_theorem_8_does_not():
    result = tc.network_size("anisotropic", "i", 3)
    assert (result.error_bound, result.printed) == (pytest.approx(1 / 8), None)
    assert result.failed_hypotheses[0].startswith("Theorem 8")


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"theta": 4, "p": 1.5}])
def test_eps_finds_the_least_t(options):
    result = tc.network_size("mixed", "i^2", eps=0.01, **options)
    assert (
        result.error_bound <= 0.01 < tc.network_size("mixed", "i^2", round(result.T - 0.001, 3), **options).error_bound
    )


@pytest.mark.parametrize(
    "options", [{"theta": 0.5}, {"theta": math.nan}, {"p": 0}, {"K": 0}, {"a_prime": "i/2"}, {"eps": 0.1}]
)
def test_bad_input(options):
    with pytest.raises(tc.InputError, match=next(iter(options))):
        tc.network_size("mixed", "i", 3, **options)


def test_an_infinite_alpha_is_a_failed_hypothesis_for_a_large_theta():
    result = tc.network_size("anisotropic", "i", 3, p=1, theta=4)
    assert result.error_bound is None
    assert "vα(γ) < 1 is needed, but it is inf" in result.failed_hypotheses[0]
