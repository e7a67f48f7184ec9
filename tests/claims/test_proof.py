import math
from dataclasses import replace
from fractions import Fraction

import mpmath as mp
import pytest
from hypothesis import assume, given, settings, strategies as st

import verification as vf
from tests.claims.formulas import dyadics, formulas, text, value
from theorycalc import InputError
from theorycalc.language.statement import parse_relations
from verification.claims.domain import Domain
from verification.claims.proof.attempt import attempt_proof
from verification.claims.relation import Relation
from verification.claims.verdict import Verdict


def prove(statement, ranges, conditions=(), effort=1):
    """The prover alone, so that the search cannot hide a false proof by refuting first."""
    domain = Domain(ranges, conditions)
    (link,) = parse_relations(statement, domain.names)
    return attempt_proof(Relation(domain.reduced(link), domain), Verdict(statement=statement, verdict="held"), effort)


# Each is sharp: its sides touch somewhere in the closure of the domain.
SHARP = [
    ("sin(x)", "x", "x in [0, 3]"),
    ("x - x^3/6 + x^5/120 - x^7/5040", "sin(x)", "x in [0, 3]"),
    ("2/pi*x", "sin(x)", "x in [0, pi/2]"),
    ("1 + x", "exp(x)", "x in R"),
    ("log(x)", "x - 1", "x > 0"),
    ("x*exp(-x^2)", "exp(-1/2)/sqrt(2)", "x in [0, 10]"),
    ("cosh(x)", "exp(x^2/2)", "x in [-5, 5]"),
    ("Phi(-x)", "exp(-x^2/2)/2", "x in [0, 10]"),
    ("x", "sqrt(x)", "x in [0, 1]"),
    ("x", "asin(x)", "x in [0, 1]"),
    ("x", "tan(x)", "x in [0, pi/2)"),
    ("sin(x)/x", "1", "x in (0, 3]"),
    ("-1/e", "x*log(x)", "x in (0, 10]"),
    ("gelu(x)", "relu(x)", "x in [-10, 10]"),
    ("floor(x)", "x", "x in [-5, 5]"),
    ("n^2", "2^n", "n in 4..100"),
    ("1 + n*x", "(1 + x)^n", "x in [-1, 2], n in 1..4"),
    ("sqrt(x*y)", "(x + y)/2", "x, y in [0, 4]"),
    ("abs(tanh(x) - tanh(y))", "abs(x - y)", "x, y in [-2, 2]"),
    ("tanh(x + y)", "tanh(x) + tanh(y)", "x, y in [0, 3]"),
    ("x - y", "x*log(x/y)", "x, y in [0.1, 3]"),
    ("x*y + y*z + z*x", "x^2 + y^2 + z^2", "x, y, z in [-1, 1]"),
    ("x*y", "1/4", "x, y in [0, 1]", "x + y <= 1"),
    ("x*y", "1/4", "x, y >= 0", "x + y == 1"),
    ("y^2", "x*y", "x in [0, 1], y in [0, x]"),
]


@pytest.mark.parametrize("row", SHARP, ids=lambda row: f"{row[0]} <= {row[1]}")
def test_a_sharp_inequality_is_proved_but_not_when_false_by_1e_30(row):
    left, right, ranges, *conditions = row
    assert prove(f"{left} <= {right}", ranges, conditions).verdict == "proved"
    assert prove(f"{left} <= {right} - 1e-30", ranges, conditions, effort=0.05).verdict != "proved"


@pytest.mark.parametrize(
    ("statement", "ranges"),
    [
        ("cosh(x)^2 - sinh(x)^2 == 1", "x in [0, 40]"),
        ("sin(2*x) == 2*sin(x)*cos(x)", "x in R"),
        ("atan(x) + atan(1/x) == pi/2", "x in [0.1, 10]"),
        ("abs(x) == relu(x) + relu(-x)", "x in [-1, 1]"),
        ("sin(x) < x", "x in (0, 3]"),
        ("tanh(x) < 1", "x in R"),
        ("x - x^3/6 - 1e-30 < sin(x)", "x in [0, 1]"),
        ("pi^e < e^pi", []),
        ("E[tanh(z)^2] < 0.3943 + x^2", "x in [-1, 1]"),
    ],
)
def test_identities_and_strict_inequalities(statement, ranges):
    assert prove(statement, ranges).verdict == "proved"


@pytest.mark.parametrize(
    ("statement", "ranges", "conditions"),
    [
        ("sin(x) < x", "x in [0, 3]", ()),
        ("sin(x) < 1", "x in [0, 3]", ()),
        ("0 < sin(x)", "x in (0, pi]", ()),
        ("0 < (x^2 - 2)^2", "x in [0, 2]", ()),
        ("0 < (x - y)^2", "x, y in (0, 1)", ()),
        ("sin(x) <= x", "x in [-1e-10, 1]", ()),
        ("0 <= sin(x)", "x in [0, pi + 1e-30]", ()),
        ("sin(x) <= (1 - 1e-30)*x", "x in [0, 1]", ()),
        ("2*x*y <= (1 - 1e-30)*(x^2 + y^2)", "x, y in [-1, 1]", ()),
        ("cosh(x)^2 - sinh(x)^2 == 1 + 1e-30*x", "x in [0, 40]", ()),
        ("sqrt(x^2) == x", "x in [-1e-30, 1]", ()),
        ("1e-30*exp(-1e70*(x - 1/e)^2) <= (x - 1/e)^2", "x in [0, 1]", ()),
        ("sign(x - sqrt(2))^2 == 1", "x in [0, 2]", ()),
        ("floor(x) <= 0", "x in [0, 1]", ()),
        ("x - floor(x) <= 1 - 1e-30", "x in [0, 2]", ()),
        ("x/x == 1", "x in [-1, 2]", ()),
        ("log(x) - log(x) == 0", "x in [-1, 1]", ()),
        ("0 <= sqrt(x)^2", "x in [-1e-30, 1]", ()),
        ("0 <= 1/(x - sqrt(2))^2", "x in [0, 2]", ()),
        ("0 <= max(1, log(x))", "x in [-1, 1]", ()),
        ("log(x) <= 1e6", "x > 0", ()),
        ("n^2 <= 2^n", "n in 1..100", ()),
        ("0 <= (-1)^n", "n in 0..4", ()),
        ("x*y <= 1/4", "x, y in [0, 1]", "x + y <= 1 + 1e-30"),
        ("x*y < 1/4", "x, y in [0, 1]", "x + y <= 1"),
        ("0 <= x", "x in [-1, 1]", "x != 0"),
        ("0 <= y", "x, y in [-1, 1]", "x^2 + y^2 == 1"),
        ("E[tanh(z)^2] <= E[tanh(z)^2 - 1e-30]", [], ()),
    ],
)
def test_what_is_false_or_undefined_is_not_proved(statement, ranges, conditions):
    assert prove(statement, ranges, conditions, effort=0.025).verdict != "proved"


@settings(max_examples=120)
@given(
    formulas(leaves=4), dyadics(), dyadics(), st.tuples(*[st.sampled_from([0, 0, Fraction(1, 64), 1])] * 4), st.data()
)
def test_no_random_statement_that_fails_at_one_point_is_proved(formula, x, y, reach, data):
    reference = value(formula, {"x": x, "y": y})
    assume(reference is None or abs(reference) < 1e20)
    with mp.workdps(100):
        level = "0" if reference is None else mp.nstr(reference, 90)
    relation, shift = data.draw(st.sampled_from([("<=", "- 1e-30"), (">=", "+ 1e-30"), ("==", "+ 1e-30")]))
    # The cushion makes the statement true away from the point, so that the prover cannot give up early.
    cushion = data.draw(st.sampled_from([0, 10, 1000])) * {"<=": 1, ">=": -1, "==": 0}[relation]
    statement = f"{text(formula)} {relation} {level} {shift} + ({cushion})*(abs(x - ({x})) + (y - ({y}))^2)"
    ranges = {"x": (x - reach[0], x + reach[1]), "y": (y - reach[2], y + reach[3])}
    try:
        verdict = prove(statement, ranges, effort=0.01).verdict
    except InputError:
        assume(False)
    assert verdict != "proved"


def test_the_prover_finds_a_violation_that_the_search_cannot_see():
    statement = "step(cos(x - 0.6180339) - 1 + 1e-50) <= 0"
    assert vf.check_lemma(statement, {"x": (0, 1)}, effort=0.1).verdict == "held"
    result = vf.check_lemma(statement, {"x": (0, 1)}, prove=True, effort=0.1)
    assert (result.verdict, result.witness) == ("refuted", {"x": 0.6180339})


def test_an_unfinished_proof_falls_back_to_held_and_names_the_region():
    result = vf.check_lemma("x + y <= sqrt(2)", "x, y in [-1, 1]", given="x^2 + y^2 <= 1", prove=True, effort=0.1)
    assert result.verdict == "held"
    assert all(0 < low < math.sqrt(0.5) < high <= 1 for low, high in result.open_region.values())
    assert "left open" in repr(result)
    assert "left open" not in repr(replace(result, open_region=None, notes=()))


@pytest.mark.parametrize(
    ("statement", "reason"), [("sin(a)/a <= 1", "undefined"), ("E[tanh(a*z)^2] <= 1", "expectation")]
)
def test_it_says_why_no_proof_was_tried(statement, reason):
    result = vf.check_lemma(statement, {"a": (0, 1)}, prove=True, effort=0.1)
    assert result.verdict == "held"
    assert reason in result.notes[-1]


def test_a_chain_is_proved_only_if_each_part_is():
    assert vf.check_lemma("0 <= sin(x) <= x", {"x": (0, 3)}, prove=True, effort=0.1).verdict == "proved"
    assert vf.check_lemma("0 <= x <= x*x/x", {"x": (0, 3)}, prove=True, effort=0.1).verdict == "held"
