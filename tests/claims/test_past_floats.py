"""Lemmas whose sides overflow or underflow floats. Each true ratio is worked out in mpmath from a closed form."""

import math

import mpmath as mp
import pytest

import verification as vf

HALVING = ["a[0] := 1", "a[t+1] := a[t]/2"]
DRIVEN = ["a[0] := 1", "a[t+1] := 0.5*a[t] + 0.5^t/100"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def drift(n):
    return (mp.mpf("0.5") / mp.mpf("0.4995")) ** n


def stirling(n):
    return mp.factorial(n) * (mp.e / n) ** n


def wallis(n):
    return mp.binomial(2 * n, n) / 4**n * mp.sqrt(n)


def bump(n):
    return 1 / (1 + (n - 1500) ** 2 / 100_000)


def geometric(n):
    return mp.expm1(n) / -mp.expm1(-1) / mp.exp(9 * n / 10)


def poisson_tail(k):
    return mp.gammainc(k, 0, 1, regularized=True) * mp.exp(mp.mpf("1.001") * k * mp.log(k) - k)


def normal_tail(x):
    return mp.sqrt(2 * mp.pi) * mp.ncdf(-x) * mp.exp(mp.mpf("0.501") * x**2)


# The statement with a place for its constant, a constant that fails, the domain, the ratio, and where it is extreme.
FALSE = [
    ("binomial(2*n,n) <= {}*4^n/sqrt(n)", 0.56415, "n in 1..2000", wallis, 2000),
    ("Gamma(n+1) >= {}*sqrt(n)*(n/e)^n", 2.507, "n in 1..1000", lambda n: stirling(n) / mp.sqrt(n), 1000),
    ("prod(1/2,k,1,n) <= {}*0.4995^n", 5, "n in 1..2000", drift, 2000),
    ("prod(k,k,1,n) <= {}*(n/e)^n", 50, "n in 1..1000", stirling, 1000),
    ("integral(exp(-u^2/2),u,x,inf) <= {}*exp(-0.501*x^2)", 2, "x in [0,100]", normal_tail, 100),
    ("P[x>=k] <= {}*exp(-1.001*k*log(k)+k)", 1, ["k in 1..2000", "x ~ poisson(1)"], poisson_tail, 2000),
    slow("prod(k/n,k,1,n) <= {}*exp(-n)", 100, "n in 1..10000", stirling, 10_000),
    slow("prod(k/n,k,1,n) <= {}*exp(-n)", 100, "n in 2000..3000", stirling, 3000),
    slow("a[t] <= {}*0.4995^t", 5, ["t in 0..2000", *HALVING], drift, 2000),
    slow("a[t]/0.4995^t <= {}", 5, ["t in 0..2000", *HALVING], drift, 2000),
    slow("a[t] <= {}*0.5^t", 100, ["t in 0..10000", *DRIVEN], lambda t: 1 + t / 50, 10_000),
    slow("a[t] <= {}*2^t", 1000, ["t in 0..10000", "a[0] := 1", "a[t+1] := 2*a[t]+2^t"], lambda t: 1 + t / 2, 10_000),
    slow("sum(0.5^k,k,n,2*n) <= {}*0.4995^n", 10, "n in 1..2000", lambda n: (2 - 2**-n) * drift(n), 2000),
    slow("P[B>=n] <= {}*0.4995^n", 5, ["n in 1..2000", "B ~ binomial(n,1/2)"], drift, 2000),
    slow("integral(exp(u),u,0,x) <= {}*exp(0.999*x)", 2.5, "x in [0,1000]", lambda x: mp.exp(x / 1000), 1000),
    slow("prod(1/2,k,1,n) <= {}*0.5^n*(1+(n-1500)^2/1e5)", 0.9, "n in 1..2000", bump, 1500),
    slow("sum(exp(k),k,1,n) <= {}*exp(0.9*n)", 2, "n in 1..2000", geometric, 2000),
]


@pytest.mark.parametrize(("statement", "stated", "domain", "ratio", "extreme"), FALSE)
def test_a_failure_past_the_floats_is_found_with_its_sharpest_constant(statement, stated, domain, ratio, extreme):
    result = vf.check_lemma(statement.format(stated), domain)
    outward = -1 if ") >= " in statement else 1
    assert result.verdict == "refuted"
    with mp.workdps(40):
        (witness,) = result.witness.values()
        assert outward * (ratio(mp.mpf(witness)) - stated) > 0
        assert 0 <= outward * (mp.mpf(repr(result.constant)) / ratio(mp.mpf(extreme)) - 1) < 2e-8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        ("a[t] - 100*0.5^t <= 0", ["t in 0..10000", *DRIVEN]),
        ("a[t]^(1/t) <= 0.49999", ["t in 1..3000", "a[0] := 0.95", "a[t+1] := a[t]/2"]),
        ("prod(1/2,k,1,n) == 0.5^n*(1 + (n > 1500))", "n in 1..2000"),
        ("prod(x[i],i,1,d) <= 5*0.4995^d", ["d in 1..2000", "x in [0,0.5]^d"]),
        ("sum(x^k/Gamma(k+1),k,0,n) <= 1300*exp(0.99*x)", ["n in 1..2000", "x in [0,1000]"]),
        ("a[t] <= 2000*(1-h)^t", ["h in [0.5,0.6]", "t in 0..10000", "a[0] := 1", "a[t+1] := (1-h)*a[t]+(1-h)^t/2"]),
    ],
)
def test_other_forms_of_such_a_failure_are_refuted(statement, domain):
    assert vf.check_lemma(statement, domain).verdict == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("statement", "stated", "domain"),
    [
        ("sum(k^n,k,1,m) <= {}*m^(n+1)/(n+1)", 100, ["n in 1..1000", "m in 5..50"]),
        ("norm([[0.5,0.05],[0,0.5]]^t) <= {}*0.5^t", 200, "t in 1..10000"),
        ("pi^(d/2)/Gamma(d/2+1) <= {}*(2*pi*e/d)^(d/2)/sqrt(d)", 0.5, "d in 1..2000"),
        ("exp(-x)*(2 + sin(x/100)*x/1000) <= {}*exp(-x)", 2, "x in [0, 3000]"),
    ],
)
def test_the_constant_holds_when_it_is_fed_back(statement, stated, domain, seed):
    constant = vf.check_lemma(statement.format(stated), domain, seed=seed).constant
    assert vf.check_lemma(statement.format(constant), domain, seed=seed + 1).verdict == "held"


@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        ("norm(A^t) <= 5*0.4995^t", ["t in 1..2000", "A in [0,0.25]^(2,2)"]),
        slow("integral(exp(-u^2/2),u,x,inf) <= exp(-x^2/2)/x", "x > 0"),
        slow("prod(1/2,k,1,n)*(2 + (-1)^n*n/1000) <= 2*0.5^n", "n in 1..2999"),
        slow("exp(-x)*(2 + sin(x)*x/1000) <= 2*exp(-x)", "x in [0, 3000]"),
        slow("E[(z>t)*tanh(z)] <= 2*exp(-0.501*t^2)", "t in [0,100]"),
    ],
)
def test_a_ratio_that_cannot_be_followed_to_its_extreme_gives_no_constant(statement, domain):
    result = vf.check_lemma(statement, domain)
    assert result.constant is None
    assert any(note.startswith("no sharpest constant is given") for note in result.notes)


def test_underflow_is_noted_and_exact_zeros_are_not():
    result = vf.check_lemma("a[t] <= 0.5^t", ["t in 0..2000", *HALVING])
    assert (result.verdict, result.constant) == ("held", 1)
    assert result.cases < 2001  # about half of them underflow
    assert any("too small to compare" in note for note in result.notes)
    assert not vf.check_lemma("norm(x) <= norm(x, 1)", "x in [-1,1]^2").notes


def test_sides_that_underflow_are_printed_with_their_digits():
    result = vf.check_lemma("prod(1/2,k,1,n) <= 0.4^n", "n in 1..2000", at="n=2000")
    assert mp.nstr(mp.mpf(2) ** -2000, 6) in result.render()


def test_a_constant_over_endless_counts_is_said_to_be_of_those_searched():
    assert any(
        "no limit was taken" in n for n in vf.check_lemma("sum(1/k,k,1,n) <= 10*log(n)^0.9", "n in 2..inf").notes
    )


def test_a_witness_past_the_floats_keeps_its_value_in_json():
    power = vf.check_lemma("log(log(n)) <= 10", "n in 2..inf").to_dict()["witness"]["n"]
    assert math.log(int(power.removeprefix("10^")) * math.log(10)) > 10
