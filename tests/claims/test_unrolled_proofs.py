"""Proofs of statements with arrays, sums and recursions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import least_squares

import verification as vf
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.rationals import folded
from theorycalc.language.declarations import ArraySet
from theorycalc.language.scope import read_scope
from theorycalc.language.statement import parse_conditions, parse_statement
from theorycalc.language.unroll import Unroller, Unrolling
from verification.claims.proof.charts import Charts
from verification.claims.proof.unrolled import prove_unrolled
from verification.claims.question import Question
from verification.claims.verdict import Verdict


def prove(statement, domain, *conditions, effort=1):
    """The prover alone, so that the search cannot hide a false proof by refuting first."""
    scope = read_scope([domain])
    (claim,), (case,) = parse_statement(statement, scope), parse_conditions(conditions, scope)
    question = Question(
        statement=statement, link=claim.alternatives[0], conditions=case, scope=scope, seed=0, effort=effort, prove=True
    )
    return prove_unrolled(question, Verdict(statement=statement, verdict="held"))


@pytest.mark.parametrize(
    ("left", "relation", "right", "domain", "conditions"),
    [
        ("inv(A + u*u')", "==", "inv(A) - inv(A)*u*u'*inv(A)/(1 + u'*inv(A)*u)", "d in 1..4; A in pd(d); u in R^d", ()),
        ("tr(A*B)", "==", "tr(B*A)", "d in 1..5; A, B in R^(d,d)", ()),
        ("abs(dot(x, y))", "<=", "norm(x)*norm(y)", "d in 1..4; x, y in R^d", ()),
        ("norm(x + y)", "<=", "norm(x) + norm(y)", "d in 1..4; x, y in R^d", ()),
        ("norm(x, 1)", "<=", "sqrt(d)*norm(x)", "d in 1..3; x in R^d", ()),
        ("sum(k, k, 1, n)", "==", "n*(n+1)/2", "n in 1..50", ()),
        ("abs(x[i])", "<=", "norm(x)", "d in 1..3; i in 1..d; x in R^d", ()),
        ("dot(u, x)", "<=", "norm(x)", "d in 1..3; u in ball(d); x in R^d", ()),
        ("1/n", "<=", "norm(p)^2", "n in 1..4; p in simplex(n)", ()),
        ("norm(Q*x)", "==", "norm(x)", "d in 1..3; Q in orthogonal(d); x in R^d", ()),
        ("norm(s)^2", "==", "d", "d in 1..3; s in {-1,1}^d", ()),
        ("0*I", "<<=", "A'*A", "d in 1..3; A in R^(d,d)", ()),
        ("x'*A*x", "<=", "x'*B*x", "d in 1..3; x in R^d; A, B in sym(d)", ["A <<= B"]),
        ("1/d", "<=", "norm(x)^2", "d in 1..3; x in R^d", ["sum(x) == 1"]),
        ("a[t]", "<=", "(1-h)^t*c + h", "t in 0..6; c > 0; h in (0,1); a[0] := c; a[t+1] := (1-h)*a[t] + h^2", ()),
    ],
)
def test_a_sharp_statement_is_proved_but_not_when_false_by_1e_30(left, relation, right, domain, conditions):
    assert prove(f"{left} {relation} {right}", domain, *conditions).verdict == "proved"
    shift = "1e-30*I" if "inv" in left or relation == "<<=" else "1e-30"
    assert prove(f"{left} {relation} {right} - {shift}", domain, *conditions, effort=0.01).verdict != "proved"


@pytest.mark.parametrize(
    ("statement", "domain", "conditions"),
    [
        ("A*inv(A) == I", "A in psd(2)", ()),
        ("0*inv(A) == 0*A", "A in sym(2)", ()),
        ("dot([1, 0], log(x)) <= x[1]", "x in [0,1]^2", ["x[1] > 0"]),
        ("eigmax(A) >= eigmin(A)", "A in R^(2,2)", ()),
        ("0 <<= [[1, c], [0, 1]]", "c in [0, 1]", ()),
        ("0 <<= [[0, 0], [0, c]]", "c in [-1e-30, 1]", ()),
        ("det(A) > 0", "A in psd(2)", ()),
        ("det(Q) == 1", "Q in orthogonal(2)", ()),
        ("u[2] > -1", "u in sphere(2)", ()),
        ("u[1] < 1", "u in sphere(2)", ()),
        ("norm(u) > 0", "u in ball(2)", ()),
        ("p[3] < 1", "p in simplex(3)", ()),
        ("A*B == B*A", "A, B in sym(2)", ()),
        ("A^2 <<= B^2", "A, B in psd(2)", ["A <<= B"]),
        ("tr(A) < tr(B)", "A, B in pd(2)", ["A <<= B"]),
        ("x[1] > 0", "x in R^1", ["where(x[1] > 0, log(x[1]), 1) >= 1"]),
        ("sum(k, k, 1, n) >= 1", "n in 0..5", ()),
        ("sum(1, k, 1, x) <= 1", "x in [0, 2]", ()),
        ("sum(1/k, k, 1, n) <= 1000", "n in 1..inf", ()),
        ("sum(1/k, k, 0, n) >= 0", "n in 1..2", ()),
        ("x[i] == x[i]", "i in 1..3; x in R^2", ()),
    ],
)
def test_what_is_false_or_undefined_is_not_proved(statement, domain, conditions):
    assert prove(statement, domain, *conditions, effort=0.02).verdict != "proved"


def test_it_says_which_sizes_were_proved_and_why_the_next_was_not():
    result = prove("eigmax(A + B) <= eigmax(A) + eigmax(B)", "d in 1..3; A, B in sym(d)")
    assert (result.verdict, result.proved_sizes) == ("held", ({"d": 1}, {"d": 2}))
    assert "d in 1..2" in repr(result)
    assert "d = 3, eigenvalues" in result.notes[-1]
    result = prove("sum(1, k, m, n) >= 1", "m, n in 1..3", "m <= n")
    assert result.verdict == "proved"
    assert {(s["m"], s["n"]) for s in result.proved_sizes} == set(itertools.combinations_with_replacement((1, 2, 3), 2))
    assert "integral cannot be unrolled" in prove("integral(x, x, 0, 1) <= 1", "c in R").notes[-1]


def test_a_counterexample_of_the_prover_is_judged():
    result = prove("sum(k^2, k, 1, n) <= 30", "n in 1..9")
    assert (result.verdict, result.witness, result.left) == ("refuted", {"n": 5}, 55)


@pytest.mark.slow
def test_a_chain_is_proved_at_the_sizes_at_which_each_part_is():
    result = vf.check_lemma("0 <= tr(A) <= d*eigmax(A)", "d in 1..3; A in psd(d)", prove=True, effort=0.1)
    assert (result.verdict, result.proved_sizes) == ("held", ({"d": 1}, {"d": 2}))
    assert vf.check_lemma("0 <= A[1,1] <= tr(A)", "d in 1..3; A in psd(d)", prove=True, effort=0.1).verdict == "proved"


@pytest.mark.parametrize("kind", ["sphere", "ball", "simplex", "psd", "orthogonal"])
def test_charts_reach_random_members_of_their_sets(kind):
    raw = np.random.default_rng(3).normal(size=(2, 2) if kind in ("psd", "orthogonal") else (3, 1))
    unit = raw / np.linalg.norm(raw)
    target = {"sphere": unit, "ball": -unit / 2, "simplex": unit**2, "psd": raw @ raw.T}.get(
        kind, -np.linalg.qr(raw)[0]
    )
    charts = Charts("a", ArraySet(kind, raw.shape), raw.shape, Unroller({}, Unrolling()))
    low = [-np.inf if each.low is None else constant_value(each.low) for each in charts.parameters.values()]
    high = [np.inf if each.high is None else constant_value(each.high) for each in charts.parameters.values()]

    def misfit(x, array):
        point = {name: tree.number(Fraction(value)) for name, value in zip(charts.parameters, x, strict=True)}
        return (np.array([[float(folded(item, point).value) for item in row] for row in array]) - target).ravel()

    fits = (
        least_squares(misfit, [0.3] * len(low), bounds=(low, high), args=(each,), gtol=None) for each in charts.tables
    )
    assert any(fit.cost < 1e-12 for fit in fits)
