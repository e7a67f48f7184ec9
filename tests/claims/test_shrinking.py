"""Witnesses with arrays and sums: those that Hypothesis generates, and how simple they come out."""

import itertools
import json
import shlex
from contextlib import suppress
from fractions import Fraction as F

import hypothesis
import numpy as np
import pytest

import verification as vf
from tests.claims.test_case_judge import column, question
from verification.claims.question import EmptyDomain
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.shrinking import generated_witness, shrunk
from verification.claims.structured.simpler import entries_in


def simplest(statement, domain, witness, given=()):
    asked = question(statement, domain, given)
    judge = CaseJudge(asked)
    assert judge(witness).status == "violated"
    case = shrunk(asked, judge, witness)
    assert judge(case).status == "violated"
    return case


def is_small_and_whole(case, top):
    return set(entries_in(case)) <= {*range(-top, top + 1)}


def decimals(array):
    return tuple(tuple(F(f"{item:.7f}") for item in row) for row in array)


def test_matrices_shrink_to_the_least_size_and_small_whole_entries():
    a, b = np.diag([0.0123457, 0.0123457, 0.7654321]), np.diag([0.0234567, 0.0234567, 0.8765432])
    a[:2, :2] += 3.1415926
    b[:2, :2] += 3.1415926 + np.diag([2.7182818, 0])
    witness = {"d": 3, "A": decimals(a), "B": decimals(b)}
    case = simplest("A^2 <<= B^2", ["d in 1..5", "A, B in psd(d)"], witness, ["A <<= B"])
    assert case["d"] == 2
    assert is_small_and_whole(case, 2)


def test_a_vector_shrinks_to_the_least_length():
    witness = {"d": 17, "x": decimals(np.random.default_rng(0).uniform(50, 70, (17, 1)))}
    assert simplest("norm(x, 1) <= 3*norm(x)", ["d in 1..20", "x in R^d"], witness) == {"d": 10, "x": column(*[1] * 10)}


def test_a_point_of_the_sphere_stays_on_it():
    witness = {"u": column(F(119, 169), F(120, 169))}
    assert sorted(simplest("norm(u, 1) <= 1.3", "u in sphere(2)", witness)["u"]) == [(F(3, 5),), (F(4, 5),)]


def test_a_recursion_shrinks_to_its_least_index():
    # Here a[t] is the harmonic number of t − 1, divided by t − 1.
    least = next(t for t in itertools.count(2) if sum(F(1, k) for k in range(1, t)) / (t - 1) > F(5, t))
    domain = ["t in 1..inf", "a[1] := 1", "a[t+1] := (1 - 1/t)*a[t] + 1/t^2"]
    assert simplest("a[t] <= 5/t", domain, {"t": 700}) == {"t": least}


def test_a_violation_that_floats_cannot_see_shrinks_too():
    case = simplest("sum(x) + 1e-40*x[1]^2 <= sum(x)", "x in R^2", {"x": column(F(355, 113), F(22, 7))})
    assert case == {"x": column(1, 0)}


@pytest.mark.parametrize(
    ("statement", "domain", "given", "tie"),
    [
        ("det(A) > 0", "A in psd(3)", ["tr(A) > 0"], lambda A: np.linalg.matrix_rank(A) < 3),
        (
            "abs(dot(x, y)) < norm(x)*norm(y)",
            "x, y in (0,inf)^3",
            [],
            lambda x, y: not np.cross(x.ravel(), y.ravel()).any(),
        ),
    ],
)
def test_hypothesis_generates_exact_ties(statement, domain, given, tie, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asked = question(statement, domain, given)
    case = generated_witness(asked, CaseJudge(asked))
    assert tie(**{name: np.array(rows, dtype=float) for name, rows in case.items()})
    assert is_small_and_whole(case, 1)
    assert generated_witness(asked, CaseJudge(asked)) == case
    assert not list(tmp_path.iterdir())


def test_a_true_statement_has_no_generated_witness():
    asked = question("det(A) >= 0", "A in psd(3)")
    assert generated_witness(asked, CaseJudge(asked)) is None


def test_a_refutation_that_needs_hypothesis(cli, monkeypatch):
    """No float meets this equation, which is neither linear nor homogeneous."""
    arguments = {"statement": "tr(A) < 1", "domain": "A in R^(2,2)", "given": "det(A) + tr(A) == 17/7", "effort": 0.3}
    result = vf.check_lemma(**arguments)
    (a, b), (c, d) = result.exact_case()["A"]
    assert a * d - b * c + a + d == F(17, 7)
    assert a + d >= 1
    run = cli(*shlex.split(result.command)[1:], "--json")
    assert (run.status, json.loads(run.out)["witness"]) == (1, result.to_dict()["witness"])

    def nothing(*_, **__):
        raise hypothesis.errors.NoSuchExample("")

    monkeypatch.setattr(hypothesis, "find", nothing)
    with suppress(EmptyDomain):
        assert vf.check_lemma(**arguments).verdict != "refuted"
