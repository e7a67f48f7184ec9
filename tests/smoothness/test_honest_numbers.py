"""Whole numbers are exact or said to be rounded up, and a bound that says nothing is marked."""

import mpmath
import pytest

import theorycalc as tc


@pytest.mark.parametrize(
    ("kind", "a", "T"), [("anisotropic", "i", 9), ("anisotropic", "i", 60), ("mixed", "[1]", "50*pi")]
)
def test_depth_and_sparsity_are_exact(kind, a, T):
    result = tc.network_size(kind, a, T)
    with mpmath.workdps(300):
        most = max(mpmath.log(result.G), 50 * mpmath.pi if T == "50*pi" else T) ** 2
        assert result.sparsity == int(mpmath.ceil(1764 * result.d_max**2 * most * result.G))
        assert result.depth == int(mpmath.ceil(2 * most))
    assert T != 9 or result.sparsity == 2288715096062389
    assert not any("rounded up" in note for note in result.notes)


def test_a_sparsity_past_the_precision_is_rounded_up_and_says_so(monkeypatch):
    exact = tc.network_size("anisotropic", "i", 100).sparsity
    monkeypatch.setattr("theorycalc.smoothness.networks._MOST_BITS", 10)
    rounded = tc.network_size("anisotropic", "i", 100)
    assert 0 < rounded.sparsity - exact < exact >> 200
    assert any("S is rounded up" in note for note in rounded.notes)


def test_widths_for_alignment_are_exact_or_rounded_up():
    result = tc.alignment_probability(dim=3, u_norm=1, eps=1e-9)
    with mpmath.workdps(80):
        bound = mpmath.mpf("1e-18") / (12 * mpmath.pi**2 * mpmath.e)
        assert result.bound_width == 2 * int(mpmath.ceil(mpmath.log("0.1") / mpmath.log1p(-bound)))
    assert any("rounded up" in note for note in result.notes)


def test_vacuous_bounds_are_marked(cli):
    assert "(vacuous)" in cli("rate", "anisotropic", "2,2,2", "--samples", "1e6").out
    assert "the mixed bound is vacuous" in cli("rate", "both", "i^2", "--samples", "1e6").out
    assert [tc.rate("anisotropic", [2, 2, 2], samples=n).vacuous for n in (1e6, 1e30, None)] == [True, False, None]
    networks = [tc.network_size("mixed", "i", 2, constant=constant) for constant in (5, 1)]
    features = [tc.periodic.random_feature_probability(dim=10, eps=eps) for eps in (1.2, 0.5)]
    assert ["vacuous" in " ".join(result.notes) for result in networks + features] == [True, False] * 2


def test_sequences_whose_leading_terms_cancel():
    assert tc.rate("anisotropic", "i^2*(1+1/i)^(i^2)/exp(i)").q == 2
    result = tc.rate("anisotropic", "1/(1-cos(1/i))")
    assert (result.q, result.alpha) == (2, pytest.approx(0.7787585795527584, rel=1e-12))
