"""Gamma, factorials, binomials, zeta, cot and phi, in each place where a user can write them."""

import math

import mpmath as mp
import numpy as np
import pytest
import sympy

import theorycalc as tc
import verification as vf
from theorycalc.formula.parser import parse
from verification.montecarlo.backends import get_backend

MODERATE = {
    "Gamma(x + 1/2)/Gamma(x)": lambda x: mp.gamma(x + 0.5) / mp.gamma(x),
    "binom(2x, x)/4^x": lambda x: mp.binomial(2 * x, x) / 4**x,
    "log(x!)": lambda x: mp.loggamma(x + 1),
    "x!/(x^x*exp(-x))": lambda x: mp.factorial(x) / x**x * mp.exp(x),
    "(x!)^(1/x)": lambda x: mp.factorial(x) ** (1 / x),
    "(x!)^(-1/x)": lambda x: mp.factorial(x) ** (-1 / x),
    "Gamma(-x - 1/4)*Gamma(x + 1)": lambda x: mp.gamma(-x - 0.25) * mp.gamma(x + 1),
    "300^x*exp(-300)/x! + 1/x": lambda x: 300**x * mp.exp(-300) / mp.factorial(x) + 1 / x,
    "x*Gamma(300)/Gamma(299)": lambda x: 299 * x,
}


@pytest.mark.parametrize("text", MODERATE)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-11), ("float32", 2e-3)])
def test_a_moderate_result_does_not_overflow(text, dtype, tolerance, backend):
    device, places = get_backend(backend, dtype), [0.5, 3, 41, 171, 300, 1000]
    values = tc.activation(text).on(device.xp)(device.asarray(np.array(places)))
    with mp.workdps(30):
        assert device.to_host(values) == pytest.approx(
            [float(MODERATE[text](mp.mpf(x))) for x in places], rel=tolerance
        )


def test_a_ratio_keeps_its_digits_far_out_and_a_product_that_loses_them_says_so():
    assert tc.activation("Gamma(x + 1/2)/Gamma(x)")(np.array([1e18])) == pytest.approx(1e9, rel=1e-14)
    assert np.isnan(tc.activation("x!/(x^x*exp(-x))")(np.array([1e18])))
    assert np.isinf(tc.activation("2*Gamma(x)")(np.array([1e18])))


def test_zero_to_the_zero_and_slopes_at_the_poles(backend):
    device = get_backend(backend, "float64")

    def at(f, places):
        return device.to_host(f.on(device.xp)(device.asarray(np.array(places, dtype=float))))

    assert at(tc.activation("binom(200, x)*(x/200)^x*(1 - x/200)^(200 - x)"), [0, 200]) == pytest.approx([1, 1])
    assert at(tc.activation("rgamma(x)").derivative(), [0, -1, -2]) == pytest.approx([1, -1, 2])
    assert at(tc.activation("binom(3, x)").derivative(), [4, -1, 1.5]) == pytest.approx([-1 / 4, 1 / 4, 0])


def test_the_recurrence_is_not_used_where_it_divides_by_zero():
    statement = "relu(x/1e400 - 1)*Gamma(1 + relu(1 - x/1e400)) == 0"
    assert vf.check_lemma(statement, "x >= 0", prove=True).verdict != "proved"
    assert vf.check_lemma(statement.replace("Gamma", ""), "x >= 0", prove=True).verdict == "refuted"


@pytest.mark.slow
def test_a_term_that_is_too_near_a_pole_to_tell_is_not_called_undefined():
    assert tc.rate("mixed", "1/(zeta(i + 1) - 1)").q == math.inf


def test_binomial_coefficients():
    k = np.arange(-3.0, 9)
    expected = [math.comb(5, int(j)) if j >= 0 else 0 for j in k]
    assert tc.activation("binom(5, x)")(k) == pytest.approx(expected, rel=1e-14, abs=0)
    assert tc.activation("binom(x, 2)")(k).tolist() == (k * (k - 1) / 2).tolist()


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("x!^2", "Gamma(x + 1)^2"),
        ("2^x!", "2^Gamma(x + 1)"),
        ("-(2x)!", "-factorial(2*x)"),
        ("Γ(x)*ζ(x)*φ(x)", "gamma(x)*zeta(x)*phi(x)"),
        ("scipy.special.gammaln(x)", "lgamma"),
        ("cot^2(x)", "cot(x)^2"),
    ],
)
def test_spellings(text, plain):
    assert parse(text) == parse(plain)


@pytest.mark.parametrize("name", ["gamma", "Gamma", "zeta", "phi", "cot", "binom"])
def test_a_variable_keeps_its_name(name):
    assert parse(f"{name}(1 - {name})", [name]) == parse(f"{name}*(1 - {name})", [name])
    assert vf.check_lemma(f"x <= {name}", [f"x in [0, {name}]", f"{name} in [1, 2]"], effort=0.02).verdict == "held"
    with pytest.raises(tc.InputError, match="no variable"):
        parse(f"tanh({name}*x)")
    with pytest.raises(tc.InputError, match="has no range"):
        vf.check_lemma(f"{name}*x <= 1", "x in [0, 1]")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x!!", "double factorial"),
        ("x*(-1)!", "not a finite real"),
        ("x*(10^9)!", "too large"),
        ("PHI(x)", "no function"),
    ],
)
def test_bad_text(text, cause):
    with pytest.raises(tc.InputError, match=cause):
        parse(text)


def test_sympy_expressions():
    t = sympy.Symbol("t")
    source = sympy.gamma(t) + sympy.binomial(t, 2) + sympy.factorial(t) * sympy.zeta(t) + sympy.cot(t)
    assert tc.activation(source)(np.array([2.5])) == pytest.approx(float(source.subs(t, 2.5)), rel=1e-14)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("phi(2x + 1)", lambda x: mp.npdf(2 * x + 1)),
        ("lgamma(1 + x^2)", lambda x: mp.loggamma(1 + x * x)),
        ("abs(x)!", lambda x: mp.factorial(abs(x))),
        ("Gamma(x^2 + 200.5)/Gamma(x^2 + 200)", lambda x: mp.rf(x * x + 200, 0.5)),
        ("zeta(2 + x^2)", lambda x: mp.zeta(2 + x * x)),
        ("binom(5, x)", lambda x: mp.binomial(5, x)),
        ("cot(1 + tanh(x)/2)", lambda x: mp.cot(1 + mp.tanh(x) / 2)),
        ("log(1 + sech(x))", lambda x: mp.log1p(mp.sech(x))),
    ],
)
def test_means_and_their_digits(text, function):
    with mp.workdps(22):
        true = mp.quad(lambda x: function(x) * mp.npdf(x), range(-14, 15, 2), method="gauss-legendre")
        result = tc.gaussian_mean(text, digits=18)
        assert abs(tc.gaussian_mean(text).value - true) < 1e-14 * true
        assert abs(mp.mpf(result.value_digits) - true) < 1e-17 * true


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Gamma", "x = 0"),
        ("Gamma(x + 60)", "x = -60"),
        ("zeta", "x = 1"),
        ("cot", "x = 0"),
        ("(x^2)!", "grows too fast"),
    ],
)
def test_a_mean_that_does_not_exist(text, cause):
    with pytest.raises(tc.InputError, match=cause):
        tc.gaussian_mean(text)


def test_tau():
    x, weights = np.polynomial.hermite_e.hermegauss(150)
    weights /= weights.sum()
    student = np.vectorize(lambda t: math.gamma(2 + math.tanh(t)))
    result = tc.tau_star("Gamma(2 + tanh(x))", "1 + phi(x - 1)")
    teacher = 1 + np.exp(-((x - 1) ** 2) / 2) / math.sqrt(2 * math.pi)
    losses = [
        weights @ (teacher - student(k * x[:, None] + x) @ weights) ** 2 for k in result.kappa * np.array([1, 1.1, 0.9])
    ]
    assert result.tau == pytest.approx(losses[0], rel=1e-7)
    assert losses[0] < min(losses[1:])


def test_sequences():
    assert tc.rate("anisotropic", "i!").alpha == pytest.approx(math.e - 1, rel=1e-14)
    assert tc.rate("anisotropic", "binom(2i, i)").alpha == pytest.approx(1 / 3 + 2 * math.pi / 9 / 3**0.5, rel=1e-14)
    assert tc.rate("mixed", "Gamma(i + 1/2)/Gamma(i)").q == 0.5
    assert tc.complexity("mixed", "i!", 24).G == tc.complexity("mixed", [1, 2, 6, 24], 24).G


@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        ("cot(x)^2 >= 0", "x in [3, 4]"),
        ("Gamma(x)^2 >= 0", "x in [-1.3, -0.4]"),
        ("lgamma(x) >= -1", "x in [-2.3, -1.8]"),
        ("zeta(3x)^2 >= 0", "x in [0.1, 0.6]"),
        ("(7x)!^2 >= 0", "x in [-0.2, 1]"),
    ],
)
def test_nothing_is_proved_across_a_pole(statement, domain, monkeypatch):
    assert vf.check_lemma(statement, domain, prove=True, effort=0.05).undefined
    # The prover must refuse by itself, even where the search misses the pole.
    monkeypatch.setattr("verification.claims.scalars.find_zeros", lambda _: [])
    assert vf.check_lemma(statement, domain, prove=True, effort=0.05).verdict == "held"


@pytest.mark.parametrize(
    ("true", "false", "domain"),
    [
        ("Gamma(x) >= 0.8856", "Gamma(x) >= 0.88561", "x > 0"),
        ("Gamma(x + 1) == x*Gamma(x)", "Gamma(x + 1) == (x + 1e-30)*Gamma(x)", "x > 0"),
        ("Gamma(x) > 2.3", "Gamma(x) > 2.31", "x in [-1.9, -1.1]"),
        ("zeta(x) <= 1 + 1/(x - 1)", "zeta(x) <= 0.999 + 1/(x - 1)", "x in [1.1, 1e4]"),
        ("zeta(4) == pi^4/90", "zeta(4) == pi^4/90 + 1e-40", []),
        ("cot(x) <= 1/x", "cot(x) <= 1/x - x/2", "x in [0.1, 3]"),
        ("1 - Phi(x) <= phi(x)/x", "1 - Phi(x) <= 0.96*phi(x)/x", "x in (0, 5]"),
        ("n! >= (n/e)^n", "n! >= (n/e)^n*sqrt(2*pi*n)*1.001", "n in 1..300"),
        ("binom(n, k) <= (e*n/k)^k", "binom(n, k) <= (1.5*n/k)^k", ["n in 1..14", "k in 1..n"]),
    ],
)
def test_lemmas(true, false, domain):
    assert vf.check_lemma(true, domain, prove=True).verdict == "proved"
    assert vf.check_lemma(false, domain, prove=True).verdict == "refuted"
