import math
import pickle
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy

import theorycalc as tc
from tests.smoothness.oracles import REFERENCE

NAMES = ("v", "alpha", "a_tilde", "product_constant", "exponent")


@pytest.mark.parametrize("case", REFERENCE["constants"], ids=lambda c: f"{c['kind']} {c['a']} {c['p']}")
def test_reference_values(case):
    result = tc.rate(case["kind"], case["a"], p=case["p"], digits=20)
    for name in NAMES:
        assert getattr(result, name) == (case[name] and pytest.approx(float(case[name]), rel=1e-14, abs=0))
        assert getattr(result, f"{name}_digits") == ("0" if case[name] == "0.0" else case[name])
    assert len(result.failed_hypotheses) == case["failures"]
    assert (result.latex is None) == (result.log_power is None) == bool(case["failures"])


@pytest.mark.parametrize(
    ("a", "total"),
    [
        ("i^1.0001", lambda: mpmath.zeta(mpmath.mpf("1.0001"))),
        ("2*(i + 1/3)^1.5", lambda: mpmath.zeta(1.5, mpmath.mpf(4) / 3) / 2),
        ("i^2 + 2", lambda: (mpmath.pi * mpmath.sqrt(2) * mpmath.coth(mpmath.pi * mpmath.sqrt(2)) - 1) / 4),
        ("ceil(i/3)^2", lambda: mpmath.pi**2 / 2),
        ("1.001^i", lambda: 1000),
        ("max(i, i^2/1000)", lambda: mpmath.harmonic(1000) + 1000 * mpmath.zeta(2, 1001)),
        ("i^i", lambda: mpmath.quad(lambda x: x**-x, [0, 1])),
    ],
)
def test_a_hundred_digits(a, total):
    before = flint.ctx.prec, mpmath.mp.prec
    text = tc.rate("anisotropic", a, digits=100).alpha_digits
    assert (flint.ctx.prec, mpmath.mp.prec) == before
    with mpmath.workdps(115):
        assert Fraction(text) == Fraction(mpmath.nstr(mpmath.mpf(total()), 100))


def test_a_hundred_digits_of_the_product():
    with mpmath.workdps(115):
        expected = mpmath.nstr(1 / mpmath.qp(mpmath.mpf(1) / 2), 100)
    assert Fraction(tc.rate("mixed", "i", digits=100).product_constant_digits) == Fraction(expected)


@pytest.mark.parametrize(
    ("a", "term", "tail"),
    [
        ("(i+1)*log(i+1)^1.01", lambda i: (i + 1) * np.log(i + 1) ** 1.01, lambda x: 100 * math.log(x + 1) ** -0.01),
        (
            "(i+2)*log(i+2)*log(log(i+2))^2",
            lambda i: (i + 2) * np.log(i + 2) * np.log(np.log(i + 2)) ** 2,
            lambda x: 1 / math.log(math.log(x + 2)),
        ),
        ("i^2 + sin(i)", lambda i: i**2 + np.sin(i), lambda x: 1 / x),
        ("floor(i^2.5)", lambda i: np.floor(i**2.5), lambda x: x**-1.5 / 1.5),
    ],
)
def test_slow_and_rough_series_match_a_long_sum_with_its_tail(a, term, tail):
    expected = math.fsum(1 / term(np.arange(1.0, 400_001))) + tail(400_000.5)
    assert tc.rate("anisotropic", a).alpha == pytest.approx(expected, rel=1e-12)


def test_products_that_converge_slowly_or_are_huge():
    # With z = i^(−2 log 2), Σ −log(1 − z) is a sum of values of ζ.
    expected = math.fsum(float(mpmath.zeta(2 * k * math.log(2), 2)) / k for k in range(1, 60))
    assert tc.rate("mixed", "1 + 2*log(i)").product_constant == pytest.approx(math.exp(expected), rel=1e-12)
    assert tc.rate("mixed", "1 + log2(i)").product_constant == math.inf
    huge = tc.rate("mixed", "1.001^i")
    expected = -np.log10(1 - 2 ** -np.expm1(np.arange(1, 6000) * math.log1p(0.001))).sum()
    assert (huge.product_constant, huge.log10_product_constant) == (None, pytest.approx(expected, rel=1e-12))


@pytest.mark.parametrize(
    ("a", "q", "summable"),
    [
        ("3*i^1.5 + 100*i", 1.5, True),
        ("sqrt(i^3 + 1)/i", 0.5, False),
        ("i*log(i + 1)", 1, False),
        ("i^2/log(i + 2)", 2, True),
        ("(i + 1)^3 - i^3", 2, True),
        ("2^log2(i)", 1, False),
        ("i^(2 + 1/i)", 2, True),
        ("min(i^3, 1e12*i^1.1)", 1.1, True),
        ("2*i + (-1)^i", 1, False),
        ("i^2*(2 + tanh(i))", 2, True),
        ("i*min(i + 2, i + 1) + atan(1 - i)", 2, True),
        ("exp(sqrt(i))", math.inf, True),
        ("3^i/2^i", math.inf, True),
        ("i^1000000", 1e6, True),
        ("1 + log(i)^5", 0, False),
        ("2 - 1/i", 0, False),
        ([1, 2], math.inf, True),
    ],
)
def test_growth_order_and_convergence(a, q, summable):
    result = tc.rate("anisotropic", a)
    assert (result.q, result.a_tilde > 0, result.exponent is not None) == (q, summable, summable)


def test_the_user_may_set_q_but_not_above_the_truth():
    assert tc.rate("mixed", "i^2", q=0.5).log_power == 4 + 2 + 8
    for a, q in (("i^2", 2.001), ("i^2/log(i + 2)", 2)):
        result = tc.rate("mixed", a, q=q)
        assert result.exponent is None
        assert "Assumption 7" in result.failed_hypotheses[0]
    with pytest.raises(tc.AccuracyError, match="Give its order q"):
        tc.rate("mixed", "i^(3 + sin(log(log(i + 2))))")
    assert tc.rate("mixed", "i*(2 + sin(log(i)))").q == 1
    assert tc.rate("mixed", "i*(2 + sin(log(i)))", q=1).exponent == 0.8


@pytest.mark.parametrize(
    ("kind", "a", "p", "message"),
    [
        ("mixed", "i/2", 1, "v < a₁"),
        ("mixed", "ceil(i/2)", 2, "a₁ = a₂"),
        ("anisotropic", "i", 2, "ã = 0"),
        ("anisotropic", "i*(i + 1)/2", 1, "v < ã"),
        ("anisotropic", "2^(i - 1)", 1, "v < ã"),
        ("mixed", "1 + log(i)", 2, "no polynomial growth"),
    ],
)
def test_a_failed_hypothesis_is_named_and_no_rate_is_claimed(kind, a, p, message):
    result = tc.rate(kind, a, p=p, eps=0.1)
    assert message in result.failed_hypotheses[0]
    assert result.exponent is result.samples is result.bound is result.exponent_exact is None


def test_a_hypothesis_that_barely_holds():
    assert tc.rate("anisotropic", "2^(i - 1)*(1 + 1e-40)", p=1).exponent == pytest.approx(1e-40, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "a", ["i^2", "2*i^1.5", "(2*i - 1)^2", "(i + 3)^3", "(3*i + 1)^2", "i^2 + 1", "i^2*(i + 1)", "4*i^2 - 1", "3*2^i"]
)
def test_exact_forms_match_the_sums(a):
    result = tc.rate("anisotropic", a, p=1.5)
    assert float(result.a_tilde_exact) == pytest.approx(result.a_tilde, rel=1e-13)
    assert float(result.exponent_exact) == pytest.approx(result.exponent, rel=1e-13)


def test_latex():
    assert tc.rate("anisotropic", "i^2").a_tilde_exact == 6 / sympy.pi**2
    assert tc.rate("mixed", "i^2").latex == r"n^{-\frac{2}{3}} (\log n)^{7}"
    assert tc.rate("anisotropic", "i^2", p=1).latex == r"n^{-\left(1 - \frac{\pi^{2}}{12}\right)} (\log n)^{7}"


@pytest.mark.parametrize("kind", ["mixed", "anisotropic"])
def test_the_symbolic_rate_specialises(kind):
    symbolic, numeric = tc.smoothness.symbolic_rate(kind), tc.rate(kind, "2*i^3", p=1.25, samples=10**6)
    values = dict(zip(sympy.symbols("a_1 p q n", positive=True), (2, sympy.Rational(5, 4), 3, 10**6), strict=True))
    for name in ("exponent", "log_power", "T"):
        assert float(getattr(symbolic, name).subs(values)) == pytest.approx(getattr(numeric, name), rel=1e-13)
    assert symbolic.condition.subs(values)


@pytest.mark.parametrize("n", [2, 1000, 10**30])
def test_the_bound_as_printed(n):
    result, log = tc.rate("mixed", "sqrt(i)", samples=n, constant=3, dim=10), math.log(n)
    assert result.bound == pytest.approx(
        3 * 3891.7846499903262 * n ** (-2 / 3) * log**6 * max(log**8, log**4), rel=1e-12
    )
    assert pytest.approx(math.log2(n) / 3) == result.T
    assert result.isotropic_bound == pytest.approx(3 * n ** (-2 / 12))
    assert "does not specify" in result.notes[-1]


@pytest.mark.parametrize(("kind", "p", "peak", "crossing"), [("mixed", 2, 4.6, 16.7), ("anisotropic", 1, 17.1, 91.6)])
def test_the_peak_and_the_samples_for_an_error(kind, p, peak, crossing):
    result = tc.rate(kind, "i^2", p=p, eps=1)
    assert (round(result.log10_peak_samples, 1), round(result.log10_samples, 1)) == (peak, crossing)
    assert result.bound <= 1 < tc.rate(kind, "i^2", p=p, samples=result.samples - result.samples // 10**7).bound


def test_a_small_sample_count_is_the_least_one():
    def bound(n):
        return tc.rate("mixed", [3], samples=n).bound

    n = tc.rate("mixed", [3], eps=10).samples
    assert bound(n) <= 10 < bound(n - 1)


def test_compare_joins_the_rate_and_the_network():
    table = tc.smoothness.compare("i^2", eps=0.01).set_index("kind")
    for kind, row in table.iterrows():
        result = tc.rate(kind, "i^2", eps=0.01)
        assert (row["samples"], row["width"]) == (result.samples, tc.network_size(kind, "i^2", result.T).width)
    assert tc.smoothness.compare("i", eps=0.01)["samples"].tolist()[1] is None


def test_results_can_be_pickled():
    for result in (tc.rate("mixed", "i^2", eps=0.1), tc.network_size("mixed", "i^1.5", 4, theta=3)):
        assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    "options",
    [{"p": 0.99}, {"p": math.nan}, {"q": 0}, {"eps": 0}, {"samples": 1}, {"eps": 1, "samples": 9}, {"digits": 0}],
)
def test_bad_input(options):
    with pytest.raises(tc.InputError, match=next(iter(options))):
        tc.rate("mixed", "i", **options)


def test_a_series_out_of_reach_is_refused_only_where_the_rate_needs_it():
    with pytest.raises(tc.AccuracyError, match="not smooth"):
        tc.rate("anisotropic", "ceil(i^1.5)")
    result = tc.rate("mixed", "ceil(i^1.5)")
    assert (result.a_tilde, result.exponent) == (None, 2 / 3)


def test_the_bound_at_a_far_crossing_is_eps():
    assert tc.rate("mixed", "i^0.02", eps=0.1).bound == pytest.approx(0.1)
