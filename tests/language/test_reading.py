"""Domains and statements: what is read, and what is refused at which place."""

import contextlib
import pickle

import pytest
from hypothesis import given, settings, strategies as st

import verification as vf
from theorycalc import InputError, TheoryCalcError
from theorycalc.language.parts import is_scalar, shape_of
from theorycalc.language.scope import read_scope
from theorycalc.language.statement import parse_statement
from theorycalc.language.writing import domain_texts
from verification.claims.domain_forms import scope_of

DOMAIN = ["d, m in 1..4", "c, s in R", "x, y in R^d", "A in R^(d,d)", "M in R^(m,d)"]


def sides(text, domain=DOMAIN):
    link = parse_statement(text, read_scope(domain))[0].alternatives[0]
    return link.left, link.right


@pytest.mark.parametrize(
    "text",
    [
        "x'*y == x^T y",
        "xᵀA x == x'*A*x",
        "||x|| == norm(x)",
        "‖A x‖² == norm(A*x, 2)^2",
        "A^(-1) == inv(A)",
        "A + 2I == A + 2*I_d",
        "sum(x*y) == dot(x, y)",
        "sum(c^k, k, 0, ∞) == sum(c^k, k, 0, inf)",
        "tanh'(c) == diff(tanh(c), c)",
    ],
)
def test_spellings(text):
    left, right = sides(text)
    assert left == right
    assert pickle.loads(pickle.dumps(left)) == left


@pytest.mark.parametrize("name", ["sum", "beta", "I", "P", "T", "norm", "mean", "det", "diff", "where"])
def test_a_declared_name_wins(name):
    left, right = sides(
        f"{name}(1 - {name}) + x^{name} == {name}*(1 - {name}) + pow(x, {name})", [*DOMAIN, f"{name} > 0"]
    )
    assert left == right


def test_definitions_derivatives_and_cases_of_numbers_stay_scalar():
    domain = ["p, q in (0, 1)", "kl(p, q) := p*log(p/q) + h(p, q), h(a, b) := (1 - a)*log((1 - a)/(1 - b))"]
    assert is_scalar(*sides("diff(kl(p, q), p, 2) + where(p > q, log(p - q), 0) >= (p > q)", domain))


@pytest.mark.parametrize(
    ("statement", "more", "cause", "place"),
    [
        ("x*y <= 1", [], r"dot\(x, y\)", "x*y"),
        ("M*A*M <= 1", [], "d × d matrix|m × d matrix cannot be multiplied", "M*A"),
        ("x + M*x <= 1", [], "size d and a vector of size m", "x + M"),
        ("x <= y'", [], "Transpose", "<="),
        ("inv(A + c) <= A", [], r"two readings.*c\*I", "A + c"),
        ("x/A <= 1", [], "two readings.*inv", "/A"),
        ("e^A <= A", [], "two readings.*expm", "^A"),
        ("|x| <= 1", [], "several readings", "|x|"),
        ("det(M) <= 1", [], "square matrix", "det"),
        ("M <<= M", [], "square matrices", "<<="),
        ("norm(I) <= 1", [], "I_d", "norm"),
        ("x[0] <= 1", [], "out of range.*from 1 to d", "[0]"),
        ("A[1] <= 1", [], "two indices", "[1]"),
        ("c' <= 1", [], "diff", "' <="),
        ("u[1] <= 1", [], r'"u in R\^d"', "u["),
        ("sum(k, k, 1) <= 1", [], r"sum\(f, k, 1, n\)", "sum"),
        ("sum(k, k, 1, k) <= 1", [], '"k" has no range', "k) <="),
        ("integral(c, c, inf, 0) <= 1", [], "reversed", "integral"),
        ("diff(sum(c^k, k, 1, inf), c) <= 1", [], "cannot pass under", "diff"),
        ("x <~ y", [], "Take a norm", "<~"),
        ("E[c^2] == 1", [], "nothing in this expectation is random", "E["),
        ("E[u^2] == 1", [], "nothing in this expectation is random", "E["),
        ("E[u] == 1", ["u := c"], "nothing in this expectation is random", "E["),
        ("u <= 1", ["u in R^n"], 'size n is not declared.*"n in 1..5"', "n"),
        ("u <= 1", ["u in sphere(c)"], "not an integer variable", "c)"),
        ("u <= 1", ["u in R^n", "n in 0..3"], "at least 1", "u in"),
        ("B <= 1", ["B in psd(n)", "n in 1..1000"], "limit is 256", "psd"),
        ("u <= 1", ["u in R^1000000"], "limit is 100,000", "u in"),
        ("u <= 1", ["u in cube(d)"], r'"u in sphere\(d\)"|no function', "cube"),
        ("u <= 1", ["u := 2*v", "v := u + 1"], "circular: u → v → u", "u + 1"),
        ("f(1) <= 1", ["f(t) := f(t - 1)"], "circular.*recursion", "f(t - 1)"),
        ("a[1] <= 1", ["a[t+1] := a[t]/2"], r'circular.*"a\[0\] := 1"', "a[t]/2"),
        ("a[1] <= 1", ["a[0] := 1", "a[t] := a[t]/2"], "only earlier", "[t]/2"),
        ("a[1] <= 1", ["a[0] := 1"], "exactly one rule", "a[0]"),
        ("a[1] <= 1", ["a[0] := 0", "a[t+1] := a[t] + x"], r"zeros\(d\)", "a[t+1]"),
        ("f(1, 2) <= 1", ["f(t) := t"], "takes 1 argument", "f(1"),
        ("c <= 1", ["c := 2"], "both a range and a definition", "c :="),
        ("c <= 1", ["f(t := 2"], "not the head", ":="),
    ],
)
def test_an_error_points_at_the_place_and_names_the_cure(statement, more, cause, place):
    with pytest.raises(InputError, match=cause) as caught:
        parse_statement(statement, read_scope([*DOMAIN, *more]))
    _, shown, caret = str(caught.value).split("\n")
    assert shown[caret.index("^") :].startswith(place)


def test_definitions_cannot_blow_up():
    domain = ["x in R", "f0(t) := t^2 + t", *(f"f{k + 1}(t) := f{k}(t) + f{k}(t + 1)*f{k}(2*t)" for k in range(18))]
    with pytest.raises(InputError, match="limit"):
        parse_statement("f18(x) >= 0", read_scope(domain))


def test_a_domain_is_written_as_it_can_be_read():
    scope = read_scope(
        [
            "h in (0, 1/eigmax(S)]; k in 1..d; d in 1..4, b > 0",
            "S in pd(d), u in sphere(d), p in (0, b]^d, s in {-1, 1}^d, N in (0..9)^(d, 2), G in R^{d×d}, w in Z^3",
            "a[0] := 1, a[t+1] := a[t]/2; f(p, q) := p*q",
        ]
    )
    again = scope_of(domain_texts(scope))
    assert (again.extents["h"], again.arrays, again.definitions) == (
        scope.extents["h"],
        scope.arrays,
        scope.definitions,
    )
    assert domain_texts(again) == domain_texts(scope)


@pytest.mark.parametrize(
    ("statement", "options", "verdict"),
    [
        ("x <= 0 or log(x) <= x - 1", {}, "held"),
        ("log(x) <= x or x <= 0", {}, "held"),
        ("x < 1 or x > 1", {}, "refuted"),
        ("x > 1 implies x^2 > x", {}, "held"),
        ("x^2 > 1 => x > 1", {}, "refuted"),
        ("(x > 1 or x < -1) implies (x^2 > 1 and x != 0)", {}, "held"),
        ("not (x > 1 and x < 2)", {}, "refuted"),
        ("(x > 0)*x == relu(x)", {}, "held"),
        ("where(x > 0, x*log(x), 0) >= -1/e", {}, "held"),
        ("x^2 >= 1", {"given": "x <= -1 or x >= 1"}, "held"),
        ("x >= 1", {"given": "x >= 1 or x <= -2.5"}, "refuted"),
        ("x >= 0", {"given": "x < 0 implies x > 5"}, "held"),
    ],
)
def test_and_or_implies(statement, options, verdict):
    result = vf.check_lemma(statement, "x in [-3, 3]", effort=0.02, **options)
    assert result.verdict == verdict
    assert not result.undefined


@pytest.mark.parametrize("statement", ["sqrt(x) >= 1 or x^3 >= 0", "sqrt(x) >= 1 or sqrt(x + 1) >= 1"])
def test_an_alternative_without_a_value_is_no_proof(statement):
    assert vf.check_lemma(statement, "x in [-1, 3]", effort=0.02, prove=True).verdict in ("held", "inconclusive")


WORDS = (
    "x y A M c d I a f S k inf sum prod integral sup diff where norm tr eig sqrtm max ones E z [ ] ( ) ( ) , , ' ^ "
    "* + - / | ! <= <<= <~ == > or and not implies 0 1 2 := in R psd .."
)
soup = st.lists(st.sampled_from(WORDS.split()), max_size=14).map(" ".join)
FULL = read_scope([*DOMAIN, "S := A'*A", "f(u) := u'*u", "a[0] := c", "a[t+1] := a[t]^2"])


@settings(max_examples=200)
@given(st.sampled_from(["", "x'", "sum(", "diff(", "where(", "A <<= ", "(c > 0", "a["]), soup)
def test_any_text_gives_a_result_or_our_error(start, rest):
    with contextlib.suppress(TheoryCalcError):
        assert parse_statement(start + rest, FULL)
    for head in ("B in ", "g", "g(u) := "):
        with contextlib.suppress(TheoryCalcError):
            assert parse_statement("g(1) <= 1", read_scope([*DOMAIN, head + rest]))


def grown(inner):
    def wrapped(forms, *kinds):
        return st.builds(str.format, st.sampled_from(forms), *(inner[kind] for kind in kinds))

    return {
        "number": wrapped(["({}'*{})", "dot({}, {})"], "vector", "vector")
        | wrapped(["tr({})", "({})[1, d]"], "matrix"),
        "vector": wrapped(["({}*{})"], "matrix", "vector")
        | wrapped(["({}*{})", "({} + tanh({}))"], "number", "vector"),
        "matrix": wrapped(["({}*{}')"], "vector", "vector") | wrapped(["({} + I)^2", "inv({})", "({})'"], "matrix"),
    }


LEAVES = {"number": st.just("c"), "vector": st.sampled_from("xy"), "matrix": st.sampled_from("AS")}
TYPED = grown(grown(grown(LEAVES)))


@settings(max_examples=40)
@given(st.sampled_from([("number", ()), ("vector", ("d", 1)), ("matrix", ("d", "d"))]), st.data())
def test_a_well_typed_formula_is_read_with_its_shape(kind, data):
    text = data.draw(TYPED[kind[0]])
    link = parse_statement(f"{text} <= 0", FULL)[0].alternatives[0]
    assert shape_of(link.left) == kind[1]


@pytest.mark.parametrize(
    ("text", "definitions"),
    [
        ("sum(g(s), s, 1, 3) <= 1", ["g(u) := u*s"]),
        ("sum(a[s], s, 0, 1) <= 1", ["a[0] := s", "a[t+1] := a[t]"]),
        ("h + integral(h, s, 0, 1) <= 1", ["h := s^2"]),
        ("diff(h, s) + f(1) <= 1", ["h := s^2", "f(u) := sup(h, s, 0, u)"]),
        ("sum(h, d, 1, 3) <= 1", ["h := d"]),
    ],
)
def test_a_bound_variable_does_not_silently_replace_a_declared_one_in_a_definition(text, definitions):
    with pytest.raises(InputError, match=r"two readings here.*rename"):
        sides(text, [*DOMAIN, *definitions])


def test_an_argument_and_a_derivative_reach_into_a_definition():
    left, right = sides(
        "sum(g(s), s, 1, 3) + diff(h, s) == sum(s^2, s, 1, 3) + diff(s^3, s)", [*DOMAIN, "g(s) := s^2", "h := s^3"]
    )
    assert left == right


def test_a_product_with_a_reciprocal_is_no_division():
    left, right = sides("x/y + A*(1/y) == x/y + A*y^(-1)")
    assert left == right
    assert shape_of(sides("x'*(1/y) == 0")[0]) == ()
    with pytest.raises(InputError, match="cannot be divided"):
        sides("A*(1/y) == A/y")


@pytest.mark.parametrize("text", ["tr(I_50000) >= c", "tr(diag(v)) <= 1", "norm(v*v') >= 0", "sum(ones(999999)) >= c"])
def test_an_array_that_a_formula_builds_keeps_to_the_limits(text):
    with pytest.raises(InputError, match=r"this builds.*the limit is.*Lower the size"):
        sides(text, [*DOMAIN, "n in 1..50000", "v in R^n"])
