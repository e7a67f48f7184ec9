"""Check a claim that is a Python function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.floats import Array
from theorycalc.language.logic import RELATIONS
from verification.claims.binding import describe
from verification.claims.far_integers import whole_space
from verification.claims.function_cases import CostlyFailure, FunctionProblem
from verification.claims.question import EmptyDomain
from verification.claims.search.counterexamples import Search
from verification.claims.search.problem import Budget, random_stream
from verification.claims.search.sharpness import STILL_RISING
from verification.claims.search.shrinking import shorten
from verification.claims.search.space import Space
from verification.claims.verdict import Verdict

REACH = 12
_BUDGET = Budget(samples=1500, walkers=6, generations=70, examples=30, confirmations=12, curve=41)
_CUT_SHORT = "the cases are costly, so the search stopped once one had failed, and gives no sharpest factor."
_NO_PRECISION = (
    "floats suggest a failure at {}, but the claim does not run in high precision, so rounding may be the cause, or "
    "an integer that wraps around. Write it with the elementary functions of NumPy or math, or state its accuracy with "
    "rtol and atol together: atol must cover what cancellation loses, after any later division has magnified it."
)
_NOISY = (
    "floats suggest a failure at {} beyond the tolerance, but cancellation or an integer that wraps around may be the "
    "cause, and the claim does not run in high precision. Write it so that nothing cancels, narrow the ranges, or "
    "return (left, right, error) with a bound on its error."
)
_UNDECIDED = (
    "the case {} could not be decided: rounding, or a float that the claim computes by itself, may be the cause."
)


def check_claim(
    claim: Callable[..., Any],
    domain: Mapping[str, Any],
    *,
    relation: str = "<=",
    given: Callable[..., Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    effort: float = 1,
) -> Verdict:
    """Search for a case in which the two sides that a Python function returns break the ``relation``.

    To confirm a witness, the function runs again on balls of high precision, with integers that cannot overflow. That
    works for arithmetic, ``@``, ``np.linalg.norm`` and the elementary functions of NumPy and ``math``. Cases that
    overflow floats are read in the same way. Other code must state its error and fail by more, or the verdict is
    ``inconclusive``; so it is if a case overflows and cannot be read, or if a matrix is singular in floats anywhere but
    at the far end of a range.

    Parameters
    ----------
    claim : callable
        It takes the variables that it names. It returns ``(left, right)``, numbers or arrays that are compared entry by
        entry, or ``(left, right, error)`` with a bound on the error of their difference. It may return a bool instead,
        which leaves the search no slope to follow.
    domain : mapping
        For each variable a pair of ends, a ``range``, a ``Real``, an ``Integer`` or a ``Vector``.
    relation : {"<=", "<", ">=", ">", "=="}, optional
        How the left side is claimed to stand to the right.
    given : callable, optional
        It takes variables as ``claim`` does, and says whether a case belongs to the domain.
    rtol : float, optional
        The function's relative error, as a share of the larger side.
    atol : float, optional
        Its absolute error, which is added to that.
    seed : int, optional
        One seed gives one result.
    effort : float, optional
        Multiplies the work, by 0.01 to 100.

    Returns
    -------
    Verdict
        It is true if the claim held. ``constant`` is the sharpest factor found for the right side. There is none if
        the cases are so costly that the search stopped at the first certain failure.

    Raises
    ------
    InputError
        If the function names a variable that has no range or returns something else, or no case meets the condition.

    Examples
    --------
    >>> import verification as vf
    >>> import math
    >>> vf.claims.check_claim(lambda x: (math.sinh(x), 2 * x), {"x": (0, 3)}).verdict
    'refuted'
    """
    space = whole_space(claim, given, Space(domain, REACH))
    problem = FunctionProblem(claim, space, checks.choice("relation", relation, RELATIONS), given, rtol, atol)
    search = Search(problem, _BUDGET.scaled(effort), random_stream(seed), "right")
    try:
        verdict = search.run(describe(claim))
    except CostlyFailure as stop:
        verdict = _refuted_at(describe(claim), problem, search, stop.point)
    except EmptyDomain:
        if problem.unread.fault is None:
            raise
        raise problem.unread.fault from None  # it fails in every case, so rounding is not the cause
    if verdict.verdict == "held" and search.doubts:
        in_floats = _NOISY if problem.has_tolerance else _NO_PRECISION
        verdict = search.doubted(verdict, _UNDECIDED if problem.runs_on_balls else in_floats)
    if verdict.verdict != "refuted" and search.extreme and problem.is_unconfirmed(search.extreme.point):
        notes = tuple(note for note in verdict.notes if note != STILL_RISING)
        verdict = replace(verdict, constant=None, notes=notes)
    verdict = problem.unread.qualify(verdict)
    if verdict.slack is not None and (case := problem.unscaled(search.point, search.case)):
        verdict = replace(verdict, left=case.left, right=case.right, slack=case.slack)
    if problem.boolean:
        return replace(verdict, left=None, right=None, slack=None, tightest=None, constant=None, _curves=())
    stated = None if verdict.constant is None else 1.0
    return replace(verdict, stated_constant=stated, _sharpest="as a factor of the right side")


def _refuted_at(statement: str, problem: FunctionProblem, search: Search, point: Array) -> Verdict:
    """The verdict of a search that was cut short at a certain failure."""

    def fails(candidate: Array) -> bool:
        return problem.examine(candidate).status == "violated"

    with np.errstate(all="ignore"):
        search.point = shorten(problem.space, point, fails)
        search.case = case = problem.examine(search.point)
        return Verdict(
            statement=statement,
            verdict="refuted",
            witness=problem.space.values(search.point),
            left=case.left,
            right=case.right,
            slack=case.slack,
            cases=problem.cases,
            notes=(_CUT_SHORT,),
            _curves=search.curves(search.point),
        )
