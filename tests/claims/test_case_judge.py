"""The judgement of exact cases with arrays and sums."""

from fractions import Fraction as F

import pytest

from theorycalc.formula.parser import parse
from theorycalc.language.statement import parse_conditions, parse_statement
from verification.claims.domain_forms import scope_of
from verification.claims.question import Question
from verification.claims.structured.judge import CaseJudge

TINY = F(1, 10**60)


def question(statement, domain, given=()):
    scope = scope_of(domain)
    link = parse_statement(statement, scope)[0].alternatives[0]
    conditions = parse_conditions(given, scope)[0]
    return Question(statement=statement, link=link, conditions=conditions, scope=scope, seed=0, effort=1, prove=False)


def column(*items):
    return tuple((item,) for item in items)


def gram(size, shift=0):
    """Of rank 2, and then shifted."""
    return tuple(tuple(1 + i * j + (shift if i == j else 0) for j in range(size)) for i in range(size))


@pytest.mark.parametrize(
    ("members", "inside", "outside"),
    [
        ("(0,1]^2", column(TINY, 1), column(0, 1)),
        ("[0,pi]^2", column(0, parse("pi", [])), column(0, F(355, 113))),
        ("(0..3)^2", column(0, 3), column(F(1, 2), 3)),
        ("{-1,1}^2", column(-1, 1), column(0, 1)),
        ("R^2", column(0, 0), column(0, 0, 0)),
        ("sphere(2)", column(F(3, 5), F(4, 5)), column(F(3, 5), F(4, 5) - TINY)),
        ("sphere(2)", column(*[parse("1/sqrt(2)", [])] * 2), column(*[parse("1/sqrt(3)", [])] * 2)),
        ("ball(2)", column(F(3, 5), F(4, 5)), column(F(3, 5), F(4, 5) + TINY)),
        ("simplex(2)", column(0, 1), column(-TINY, 1 + TINY)),
        ("simplex(2)", column(F(1, 3), F(2, 3)), column(TINY, 1)),
        ("sym(2)", ((0, 1), (1, -5)), ((0, 1), (1 + TINY, -5))),
        ("psd(2)", ((1, 1), (1, 1)), ((1, 1), (1, 1 - TINY))),
        ("psd(3)", gram(3), ((0, 0, 0), (0, -1, 0), (0, 0, -1))),
        ("psd(20)", gram(20), gram(20, -TINY)),
        ("pd(2)", gram(2), ((1, 1), (1, 1))),
        ("pd(20)", gram(20, TINY), gram(20)),
        ("orthogonal(2)", ((F(3, 5), F(4, 5)), (F(4, 5), F(-3, 5))), ((1, TINY), (0, 1))),
    ],
)
def test_membership_is_exact(members, inside, outside):
    judge = CaseJudge(question("fro(A) < -1", f"A in {members}"))
    assert judge({"A": inside}).status == "violated"
    assert judge({"A": outside}).status == "excluded"
    assert judge.fault({"A": inside}) is None
    assert "A" in judge.fault({"A": outside})


PAIR = {"A": ((1, 1), (1, 1)), "B": ((2, 1), (1, 1))}


@pytest.mark.parametrize(
    ("statement", "domain", "given", "case", "status"),
    [
        ("A^2 <<= B^2", "A, B in psd(2)", ["A <<= B"], PAIR, "violated"),
        ("A^2 <<= B^2", "A, B in psd(2)", ["B <<= A"], PAIR, "excluded"),
        ("A <<= B", "A, B in psd(2)", [], PAIR, "holds"),
        ("A*B <<= 9", "A, B in psd(2)", [], PAIR, "undefined"),
        ("det(A) > 0", "A, B in psd(2)", [], PAIR, "violated"),
        ("A < B", "A, B in psd(2)", [], PAIR, "violated"),
        ("A <= B", "A, B in psd(2)", ["A != B"], PAIR, "holds"),
        ("tr(inv(A)) > 0", "A, B in psd(2)", [], PAIR, "undefined"),
        ("eigmin(A) > 0", "A in psd(20)", [], {"A": gram(20)}, "violated"),
        ("dot(x,y) < norm(x)*norm(y)", "x, y in R^2", [], {"x": column(1, 1), "y": column(2, 2)}, "violated"),
        ("dot(x,y) < norm(x)*norm(y)", "x, y in R^2", [], {"x": column(1, 1), "y": column(2, 2 + TINY)}, "holds"),
        ("sum(1/k, k, 1, n) < 11/6", "n in 1..9", [], {"n": 3}, "violated"),
        ("sum(1/k, k, 1, n) < 0", ["n in 1..m", "m in 1..9"], [], {"n": 3, "m": 2}, "excluded"),
        ("x[k] < 0", ["x in R^2", "k in 1..9"], ["x[k] > 0", "k <= 2"], {"x": column(1, 1), "k": 3}, "excluded"),
    ],
)
def test_judgements(statement, domain, given, case, status):
    assert CaseJudge(question(statement, domain, given))(case).status == status


def test_arrays_are_reported_by_their_worst_entry():
    found = CaseJudge(question("x <= x^2", "x in R^3"))({"x": column(F(1, 10), F(1, 2), 3)})
    assert found[:4] == ("violated", 0.5, 0.25, -0.25)
