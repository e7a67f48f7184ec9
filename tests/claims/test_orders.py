import json
import math

import hypothesis
import mpmath as mp
import numpy as np
import pytest
from hypothesis import strategies as st

import verification as vf
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.parser import parse
from theorycalc.language.logic import Link
from theorycalc.language.statement import parse_statement
from verification.claims.domain import Domain
from verification.claims.domain_forms import scope_of
from verification.claims.orders.accumulations import OrderModel, end_bound
from verification.claims.orders.divergence import candidate_paths, divergence
from verification.claims.orders.rays import region_of, suspect_rays

slow = pytest.mark.slow


def check(statement, domain, given="", **options):
    conditions = [text for text in given.split(";") if text]
    return vf.check_lemma(statement, domain.split(";"), given=conditions, **{"effort": 0.1, **options})


@pytest.mark.parametrize(
    ("statement", "domain", "given", "path"),
    [
        ("sqrt(n*log(log(n))) <~ sqrt(n)", "n >= 3", "", "n = t"),
        ("1 + log(log(log(n)))/1000 <~ 1", "n >= 100", "", "n = t"),
        ("x*y <~ N^2", "x, y > 0; N >= 1", "x <= 2*N^2 + 1; y <= 3*N + 4", "x = t^2, y = t, N = t"),
        ("n^(-0.66) <~ h^2 + 1/(n*h)", "n >= 1; h > 0", "", "n = t^3, h = 1/t"),
        ("x^2 <~ log(n) + x^4/log(n)^2", "n >= 2; x > 0", "", "n = t, x = log(t)^(3/4)"),
        ("log(n)*log(m) <~ log(n*m)", "n, m >= 2", "", "n = t, m = t"),
        ("log(1/p)/n <~ sqrt(log(1/p)/n)", "n >= 1; p in (0, 1)", "", "n = 1, p = 1/t"),
        ("sqrt(d/n) + d/n <~ sqrt(d/n)", "n, d in 1..inf", "", "n = 1, d = t"),
        ("n <~ n - k", "n in 2..inf; k in 1..n-1", "", "n = t, k = t - 1"),
        ("1 <~ (x^2 - 2)^2", "x in [0, 4]", "", "x = 2^(1/2) + 1/t"),
        ("1/(x - 1) <~ 1", "x in (1, 3]", "", "x = 1/t + 1"),
        ("n! <~ (n/e)^n", "n in 1..inf", "", "n = t"),
        ("exp(-x^2/2) <~ 1 - Phi(x)", "x > 0", "", "x = t"),
        ("min(x, 1) ≍ log(1 + x)", "x > 0", "", "x = t"),
        ("-1 <~ -x", "x > 0", "", "x = t"),
        ("x + sqrt(1 + sin(x)) <~ 1", "x > 0", "", "x = t"),
        ("sqrt(x)[1] <~ 1", "x in R^2", "", "x = (t, …, t)"),
        ("sum(1/k, k, n, n^2) <~ 1", "n in 1..inf", "", "n = t"),
        ("integral(1/x, x, a, 1) <~ 1", "a in (0, 1]", "", "a = 1/t"),
        ("sum(1/k, k, 1, T) <~ 1", "T in 1..inf", "", "T = t"),
        ("sum(1/(k*log(k)), k, 2, n) <~ 1", "n in 2..inf", "", "n = t"),
        ("integral(1/x, x, 1, T) <~ 1", "T >= 1", "", "T = t"),
        ("sum(log(k), k, 1, n) <~ n", "n in 1..inf", "", "n = t"),
        ("norm(x, 1) <~ norm(x)", "x in R^d; d in 1..inf", "", "d = t, x = (1, …, 1)"),
        ("sum(1/sqrt(k + n), k, 1, n) <~ 1", "n in 1..inf", "", "n = t"),
        ("sum(x[i]^2, i, 1, d) <~ max(x)^2", "x in R^d; d in 1..inf", "", "d = t, x = (1, …, 1)"),
        ("norm(A) <~ max(abs(A))", "A in R^(m,n); m, n in 1..inf", "", "m = t, n = t, A = 1 everywhere"),
        ("norm(x) <~ norm(x)^2", "x in R^3", "", "x = (1/t, …, 1/t)"),
        ("fro(A) <~ norm(A)", "A in R^(d,d); d in 1..inf", "", "d = t, A = diag(1, …, 1)"),
    ],
)
def test_a_false_bound_comes_with_its_path(statement, domain, given, path):
    result = check(statement, domain, given)
    assert (result.verdict, result.path) == ("refuted", f"{path} as t → ∞")
    assert result.witness is not None
    assert result.path in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["path"] == result.path


@pytest.mark.parametrize(
    ("statement", "domain", "given", "inside", "ratio"),
    [
        ("x <~ sqrt(N)", "x > 0; N >= 1", "5*N < x; x < 6*N", lambda x, N: 5 * N < x < 6 * N, lambda x, N: x / N**0.5),
        ("k <~ 1", "k, n in 1..inf", "1000*k^2 <= n", lambda k, n: 1000 * k**2 <= n, lambda k, n: k),
        ("k <~ 1", "k, n in 1..inf", "k <= log(n)/2", lambda k, n: k <= math.log(n) / 2, lambda k, n: k),
        ("1 <~ x*y", "x, y > 0", "x + y == 1", lambda x, y: x + y == 1, lambda x, y: 1 / (x * y)),
        (
            "x*(x-y)^2 <~ (x-y)^4 + 1",
            "x, y > 0",
            "",
            lambda x, y: y > 0,
            lambda x, y: x * (x - y) ** 2 / ((x - y) ** 4 + 1),
        ),
        (
            "norm(u, 1) <~ 1",
            "u in sphere(d); d in 1..inf",
            "",
            lambda u, d: np.isclose(np.dot(u, u), 1),
            lambda u, d: sum(u),
        ),
        (
            "norm(inv(A)) <~ 1/norm(A)",
            "A in pd(3)",
            "",
            lambda A: min(np.linalg.eigvalsh(A)) > 0,
            lambda A: np.linalg.cond(A),
        ),
    ],
)
def test_the_witness_meets_the_conditions_and_has_a_large_ratio(statement, domain, given, inside, ratio):
    result = check(statement, domain, given)
    assert result.verdict == "refuted"
    assert result.path
    assert inside(**result.witness)
    assert ratio(**result.witness) == pytest.approx(result.left / result.right)
    assert result.left > 9 * result.right


@pytest.mark.parametrize(
    ("statement", "domain", "given", "witness"),
    [("n <~ n*log(n)", "n in 1..inf", "", {"n": 1}), ("1 <~ x", "x >= 0", "x <= x^2", {"x": 0})],
)
def test_one_case_refutes_where_the_bound_vanishes(statement, domain, given, witness):
    result = check(statement, domain, given, prove=True)
    assert (result.verdict, result.witness, result.path, result.right) == ("refuted", witness, None, 0)


@pytest.mark.parametrize(
    ("statement", "domain", "given", "best"),
    [
        ("log(n)^3 <~ sqrt(n)", "n >= 1", "", (6 / math.e) ** 3),
        ("(a*b*c)^(1/3) <~ max(a, b, c)", "a, b, c > 0", "", 1),
        ("n <~ 4*(n - 1)", "n in 2..inf", "", 1 / 2),
        pytest.param("x*y <~ N^3", "x, y > 0; N >= 1", "x <= 2*N^2 + 1; y <= 3*N + 4", 21, marks=slow),
        pytest.param("n^(-2/3) <~ h^2 + 1/(n*h)", "n >= 1; h > 0", "", 2 ** (2 / 3) / 3, marks=slow),
        pytest.param("k*log(e*n/k) <~ n", "n in 1..inf; k in 1..n", "", 1, marks=slow),
        pytest.param("(x + y)^2 <~ x^2 + y^2", "x, y in R", "", 2, marks=slow),
        pytest.param("x^5*exp(-x) <~ 1", "x > 0", "", (5 / math.e) ** 5, marks=slow),
        pytest.param("sum(1/t, t, 1, T) <~ log(T + 1)", "T in 1..inf", "", 1 / math.log(2), marks=slow),
        pytest.param("dot(x, y) <~ 1", "x, y in [0, 1]^2", "", 2, marks=slow),
        pytest.param("x <~ 1", "x > 0", "2*x <= x + 1", 1, marks=slow),
        pytest.param("exp(x) - 1 <~ x", "x in [1, 2]", "", (math.e**2 - 1) / 2, marks=slow),
    ],
)
def test_a_true_bound_is_proved_and_its_best_constant_holds(statement, domain, given, best):
    result = check(statement, domain, given, prove=True, effort=1)
    assert result.verdict == "proved"
    assert result.constant == pytest.approx(best, rel=1e-6)
    left, right = statement.split("<~")
    assert check(f"{left} <= {result.constant}*({right})", domain, given).verdict == "held"


@pytest.mark.parametrize(
    ("statement", "domain", "ratio"),
    [
        ("x*sin(x) <~ 1", "x > 0", lambda x: x * math.sin(x)),
        ("x*cos(1 - 3*x) <~ 1", "x < 0", lambda x: x * math.cos(1 - 3 * x)),
        ("sin(1/x) <~ x", "x in (0, 1]", lambda x: math.sin(1 / x) / x),
    ],
)
def test_a_path_may_visit_one_place_in_each_period(statement, domain, ratio):
    result = check(statement, domain)
    assert result.verdict == "refuted"
    assert "pi" in result.path
    assert ratio(**result.witness) > 9


@pytest.mark.parametrize(
    ("statement", "domain", "given"),
    [
        ("x[2] + sqrt(5 - x)[1] <~ 1", "x in R^2", ""),
        pytest.param("x + sqrt(sin(x) + cos(x) - 3/2 + 10/x) <~ 1", "x >= 1", "", marks=slow),
        pytest.param("x <~ 1", "x >= 1", "sqrt(sin(x) + cos(x) - 3/2 + 10/x) <= x", marks=slow),
        pytest.param("tr(A) + sqrtm(I - A)[1,1] <~ 1", "A in psd(2)", "", marks=slow),
    ],
)
def test_a_path_on_which_a_formula_has_no_value_refutes_nothing(statement, domain, given):
    assert check(statement, domain, given).verdict != "refuted"


@slow
def test_a_whole_variable_is_not_moved_to_a_crest():
    assert check("n*sin(pi*n) <~ 1", "n in 1..inf").verdict != "refuted"


@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        ("log(x) <~ x - 1", "x > 0"),
        pytest.param("x <~ x", "x in R", marks=slow),
        pytest.param("sum(log(x)) <~ sum(x - 1)", "x in (0, inf)^2", marks=slow),
    ],
)
def test_a_bound_that_changes_sign_gets_the_only_constant_that_serves(statement, domain):
    result = check(statement, domain)
    assert (result.verdict, result.constant) == ("held", 1)


@pytest.mark.parametrize(
    ("statement", "supremum"),
    [
        ("sum(1/sqrt(k), k, 1, n) <~ sqrt(n)", 2),
        pytest.param("sum(log(k), k, 1, n) <~ n*log(n)", 1, marks=slow),
        pytest.param("sum(1/(k + n), k, 1, n) <~ 1", math.log(2), marks=slow),
    ],
)
def test_a_constant_covers_a_supremum_that_is_only_approached(statement, supremum):
    assert supremum <= check(statement, "n in 1..inf").constant < 1.01 * supremum


@slow
def test_a_constant_that_depends_on_an_array_may_depend_on_its_size():
    for statement in ("d <~ 1", "sum(x) <~ 1"):
        assert check(statement, "d in 1..inf; x in [0, 1]^d", constant_depends_on="x").verdict == "held"


def test_without_prove_a_decided_bound_holds_and_says_so():
    result = check("sqrt(a*b) <~ a + b", "a, b > 0")
    assert result.verdict == "held"
    assert "decided exactly" in result.notes[0]


@slow
@pytest.mark.parametrize(
    ("statement", "domain", "given", "best"),
    [
        ("1 - cos(x) <~ x^2", "x in R", "", 1 / 2),
        ("n! <~ sqrt(n)*(n/e)^n", "n in 1..inf", "", math.e),
        ("x <~ 1", "x, y > 0", "x <= y; 2*y <= x + 1", 1),
        ("-x <~ -1", "x >= 3", "", 3),
        ("norm(x) <~ norm(x, 1)", "x in R^d; d in 1..inf", "", 1),
        ("norm(x, 1) <~ sqrt(d)*norm(x)", "x in R^d; d in 1..inf", "", 1),
    ],
)
def test_a_bound_that_is_not_decided_gets_its_best_constant(statement, domain, given, best):
    result = check(statement, domain, given, effort=1)
    assert result.verdict == "held"
    assert result.constant == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        pytest.param("x*sin(x^2 + x) <~ 1", "x > 0", marks=slow),
        pytest.param("1 <~ (x^5 - x - 1)^2", "x in [0, 4]", marks=slow),
        pytest.param("sum(abs(sin(k))/k, k, 1, n) <~ 1", "n in 1..inf", marks=slow),
    ],
)
def test_growth_without_a_path_is_inconclusive(statement, domain):
    result = check(statement, domain, effort=0.5)
    assert (result.verdict, result.constant, result.path) == ("inconclusive", None, None)


@pytest.mark.parametrize(
    ("statement", "domain", "name", "verdict"),
    [
        ("x^2 <~ x", "x in [0, M]; M > 0", "M", "proved"),
        pytest.param("log(n) <~ n^a", "n >= 1; a > 0", "a", "held", marks=slow),
        pytest.param("(a + b)^p <~ a^p + b^p", "a, b >= 0; p >= 1", "p", "held", marks=slow),
        pytest.param("norm(x, 1) <~ norm(x)", "x in R^d; d in 1..inf", "d", "held", marks=slow),
    ],
)
def test_a_constant_may_depend_on_a_variable(statement, domain, name, verdict):
    assert check(statement, domain).verdict == "refuted"
    result = check(statement, domain, constant_depends_on=name, prove=True)
    assert (result.verdict, result.constant) == (verdict, None)


@pytest.mark.parametrize(
    ("statement", "domain", "name", "resting"),
    [
        ("n^a <~ n^2", "n >= 1; a in (0, 2.1)", "a", "a = 209/100"),
        ("sum(k^(-a), k, 1, n) <~ 1", "n in 1..inf; a >= 1", "a", "a = 1 "),
        ("norm(x)^2 <~ norm(x)", "x in R^d; d in 1..inf", "d", "d = 2,"),
        ("norm(A*x) <~ norm(x)^2", "x in R^2; A in R^(2,2)", "A", "A = diag(1, …, 1)"),
    ],
)
def test_that_variable_rests_along_a_path(statement, domain, name, resting):
    result = check(statement, domain, constant_depends_on=name)
    assert result.verdict == "refuted"
    assert resting in result.path


@slow
@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        ("sum(1/sqrt(t), t, 1, T) ≍ sqrt(T)", "T in 1..inf"),
        ("sum(k^2 + k, k, 0, n) <~ n^3", "n in 1..inf"),
        ("sum(1/k^2, k, n, inf) <~ 1/n", "n in 1..inf"),
        ("sum(1/(k + n), k, 1, n) ≍ 1", "n in 1..inf"),
        ("sum(sin(k*x), k, 1, n) <~ n", "n in 1..inf; x in R"),
    ],
)
def test_sums_are_decided(statement, domain):
    assert check(statement, domain, prove=True).verdict == "proved"


@slow
def test_a_sum_is_not_replaced_where_constants_matter():
    assert check("exp(sum(1/k, k, 1, n)) <~ n^(9/10)", "n in 1..inf", prove=True).verdict != "proved"
    assert check("sum(2/k, k, 1, n) - 2*log(n) <~ 1", "n in 1..inf").verdict == "held"


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        ("sum(1/k, k, 1, n)", mp.harmonic),
        ("sum(log(k), k, 1, n)", lambda n: mp.loggamma(n + 1)),
        ("sum(k^(-3/2), k, n, inf)", lambda n: mp.zeta(1.5, n)),
        ("sum(1/k^2, k, 1, n)", lambda n: mp.zeta(2) - mp.zeta(2, n + 1)),
        ("sum(2^k, k, 1, n)", lambda n: 2 ** (n + 1) - 2),
        ("integral(1/(x*log(x)), x, 3/2, n)", lambda n: mp.log(mp.log(n) / mp.log(1.5))),
        ("integral(exp(-sqrt(x)), x, n, inf)", lambda n: 2 * (mp.sqrt(n) + 1) * mp.exp(-mp.sqrt(n))),
        ("integral(x^(-1/2), x, 0, 1/n)", lambda n: 2 / mp.sqrt(n)),
    ],
)
def test_a_model_stays_within_constant_factors(formula, exact):
    scope = scope_of(["n in 2..inf"])
    part = parse_statement(f"{formula} <= 1", scope)[0].alternatives[0].left
    model = array_function(OrderModel(region_of(Domain(scope)), {"n"})(part), ["n"])
    small, large, larger = (float(exact(n)) / float(model(np.array(float(n)))) for n in (2, 300, 900))
    assert 1 / 20 < small < 20
    assert larger == pytest.approx(large, rel=0.1)


@pytest.mark.parametrize(
    "formula",
    ["sum(1/(k + n), k, 1, n)", "n*sum(k^2, k, 2, n) + 1", "sum(-n/k, k, n, n^2)", "sum(1/sqrt(k), k, n, 3*n)"],
)
def test_the_terms_at_the_ends_bound_a_sum(formula):
    scope = scope_of(["n in 2..inf"])
    part = parse_statement(f"{formula} <= 1", scope)[0].alternatives[0].left
    below, above = (array_function(end_bound(part, side, Domain(scope)), ["n"])(np.array(7.0)) for side in (-1, 1))
    assert below < vf.check_lemma(f"{formula} <= 1", "n in 2..inf", at={"n": 7}).left < above


def _joined(form, left, right):
    return form.format(left, right)


FORMS = [
    "({} + {})",
    "({}*{})",
    "abs({} - {})",
    "max({}, {})",
    "min({}, {})",
    "({}/(1 + {}))",
    "log(1 + {})",
    "sqrt({})",
]
TEXTS = st.recursive(
    st.sampled_from(["x", "y", "1", "x^2", "floor(y)", "exp(-x)", "exp(y)"]),
    lambda inner: st.builds(_joined, st.sampled_from(FORMS), inner, inner),
    max_leaves=4,
)
RANGES = st.sampled_from(["[0, inf)", "(0, inf)", "[1, inf)", "(0, 1)", "[0, 3]", "0..inf"])


@slow
@hypothesis.settings(max_examples=80, derandomize=True, deadline=None)
@hypothesis.given(TEXTS, TEXTS, st.lists(st.tuples(TEXTS, TEXTS), max_size=1), RANGES, RANGES)
def test_no_path_refutes_what_linear_programming_proves(f, g, conditions, x, y):
    domain = Domain({"x": x, "y": y}, [f"{small} <= {large}" for small, large in conditions])
    link = Link(parse(f, ("x", "y")), "<~", parse(g, ("x", "y")))
    if suspect_rays(link, domain) is None:
        assert divergence(link, domain, candidate_paths(link, domain, [], 25)) is None
