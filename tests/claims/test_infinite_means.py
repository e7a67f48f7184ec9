"""Lemmas in which a mean is infinite, or is not shown to be finite."""

import math
import re

import numpy as np
import pytest

import verification as vf

NORMAL = ["d in 1..5", "x ~ N(0,1)^d"]


# The dot product of x with a unit vector is one standard normal, for which exp(z²) and 1/|z| have no mean.
@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        ("E[exp(dot(w,x)^2)] <= 10", ["w in sphere(3)", "x ~ N(0,1)^3"]),
        ("E[1/abs(dot(w,x))] <= 1e6", [*NORMAL, "w in sphere(d)"]),
        ("E[1/abs(dot(w,x))] <= 1e6", [*NORMAL, "w in simplex(d)"]),
        ("E[1/norm(Q*x)^2] <= 10", [*NORMAL, "Q in orthogonal(d)"]),
    ],
)
def test_an_array_that_drops_out_of_the_closed_form_is_in_the_witness(statement, domain):
    result = vf.check_lemma(statement, domain)
    assert (result.verdict, result.left, result.constant) == ("refuted", math.inf, math.inf)
    assert vf.check_lemma(statement, domain, at=result.exact_case()).verdict == "refuted"


def test_an_array_that_is_not_mentioned_is_a_member_of_its_set():
    result = vf.check_lemma("y <= 0.5", ["y in [0,1]", "u in sphere(3)"])
    assert np.linalg.norm(result.witness["u"]) == pytest.approx(1)
    assert "u=[" in result.command


def test_a_mean_that_is_infinite_only_at_an_array_too_large_to_write_is_inconclusive():
    result = vf.check_lemma("E[exp(d/50000*dot(w,x)^2)] >= 1", ["d in 1..inf", "w in sphere(d)", "x ~ N(0,1)^d"])
    assert result.verdict == "inconclusive"
    assert "d < 25000" in result.notes[0]


# For every l > 0 the integrand outgrows the law. With the bound 0.5, l = 0 is a witness whose mean is finite.
@pytest.mark.parametrize(
    ("statement", "law"),
    [
        ("E[exp(l*x^2)] <= 0.5", "x ~ exponential(1)"),
        pytest.param("E[exp(l*x^2)] <= 2", "x ~ poisson(1)", marks=pytest.mark.slow),
        pytest.param("E[exp(l*norm(x)^3)] <= 10", "x ~ N(0,1)^2", marks=pytest.mark.slow),
    ],
)
def test_no_finite_constant_stands_beside_an_infinite_mean(statement, law):
    result = vf.check_lemma(statement, ["l in [0,0.001]", law])
    assert (result.verdict, result.constant) == ("refuted", math.inf)


@pytest.mark.parametrize(
    ("statement", "domain"),
    [
        ("E[x^2/(x^2+y^2)] <= 0.6", "x, y ~ N(0,1)"),
        ("E[x/y] <= 1", ["x ~ N(0,1)", "y ~ N(20,1)"]),
        ("E[exp(0.01*relu(x)*relu(y)^2)] <= 2", "x, y ~ N(0,1)"),
        ("E[1/(norm(G)-20)^2] <= 1", "G ~ N(0,1)^(3,3)"),
    ],
)
def test_notes_name_no_case_where_there_are_no_variables(statement, domain):
    notes = vf.check_lemma(statement, domain).notes
    assert any("finite" in note for note in notes)
    assert not any(re.search(r" [.,]|  ", note) for note in notes)


def test_no_constant_is_given_where_no_case_was_read():
    result = vf.check_lemma("E[exp(z^3)*(abs(z)<1)] <= 2")
    assert result.cases or result.constant is None
