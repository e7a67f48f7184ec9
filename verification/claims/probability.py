"""Check a claim that an event has at least, or at most, some probability."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from verification.claims.binding import describe
from verification.claims.chance_search import explore, race
from verification.claims.chances import ChanceProblem
from verification.claims.search.counterexamples import Search
from verification.claims.search.coverage import where_it_ended
from verification.claims.search.problem import Budget, random_stream
from verification.claims.search.shrinking import shorten
from verification.claims.search.space import Space, complexity
from verification.claims.verdict import Verdict, written
from verification.montecarlo.streams import check_seed

_REACH = 6
_BUDGET = Budget(samples=200, walkers=30, generations=6, examples=6, confirmations=4, curve=13, costly=True)
# A bound counts as attained if an interval that holds it is at most this share of the probability, either way.
_ATTAINED = 0.1
# An estimate past the bound by this share of its interval's reach hints at a failure that more draws would show.
_SUSPICIOUS = 0.6
_UNSTEADY = (
    "the draws break the bound at {}, but rounding or an integer that wraps around may have made it, or given, wrong "
    "there. Write it so that nothing cancels, with the elementary functions of NumPy or math, or narrow the ranges."
)

Bound = float | Callable[..., float] | None


def check_probability(
    event: Callable[..., Any],
    domain: Mapping[str, Any] | None = None,
    *,
    at_least: Bound = None,
    at_most: Bound = None,
    given: Callable[..., Any] | None = None,
    trials: int = 500,
    confidence: float = 0.999,
    seed: int = 0,
    effort: float = 1,
) -> Verdict:
    """Search the domain for parameters at which an event is rarer than ``at_least``, or likelier than ``at_most``.

    The search passes over cases whose bound every probability meets, screens others with ``trials`` draws each, and
    follows the ratio of the observed odds to the claimed ones, and the heaviest tails outwards. The most suspect cases
    race on more draws. The winners, and the tightest case, are judged on up to 256 times as many fresh draws by Clopper
    and Pearson's exact interval: ``refuted`` if it lies on the wrong side of the bound, and ``held`` if on the right
    side. If it holds the bound, the verdict is ``inconclusive``, unless it is narrow and the loosest case has room to
    spare, as for a sharp bound. The intervals are widened for their number, so a true claim is refuted with probability
    at most 1 − ``confidence``.

    Parameters
    ----------
    event : callable
        ``event(rng, size, ...)`` gets a NumPy generator, a count and the variables that it names. It returns ``size``
        independent bools that say whether the event happened.
    domain : mapping, optional
        The variables' ranges, as in ``check_claim``.
    at_least : float or callable, optional
        The claimed lower bound on the probability: a number, or a function of variables.
    at_most : float or callable, optional
        The claimed upper bound, in its place.
    given : callable, optional
        A function of variables that says whether a case belongs to the domain.
    trials : int, optional
        The draws with which each case is screened.
    confidence : float, optional
        The least probability that a true claim is not refuted.
    seed : int, optional
        One seed gives one result.
    effort : float, optional
        Multiplies the work, by 0.01 to 100.

    Returns
    -------
    Verdict
        ``left`` is the observed probability, ``interval`` its confidence interval, and ``right`` the bound.

    Raises
    ------
    InputError
        If not exactly one bound is given, or the event does not return ``size`` bools.

    Examples
    --------
    >>> import verification as vf
    >>> def far(rng, size, t):
    ...     return rng.standard_normal(size) > t
    >>> vf.claims.check_probability(far, {"t": (0, 2)}, at_most=0.4).verdict
    'refuted'
    """
    if (at_least is None) == (at_most is None):
        raise InputError("give the claimed probability as either at_least or at_most.")
    problem = ChanceProblem(
        event,
        Space({} if domain is None else domain, _REACH),
        (">=", at_least) if at_most is None else ("<=", at_most),
        given,
        checks.integer("trials", trials, at_least=10, at_most=10**7),
        checks.real("confidence", confidence, above=0, below=1),
        check_seed(seed),
    )
    budget, rng = _BUDGET.scaled(effort), random_stream(seed)
    with np.errstate(all="ignore"):
        points = explore(problem, budget, rng)
        point, verdict, notes = _decide(problem, points, budget)
        # A bound that has cancelled to nothing looks like the grossest failure, and would hide the real ones.
        if verdict != "refuted" and problem.unsteady and len(steady := problem.steady(points)):
            point, verdict, notes = _decide(problem, steady, budget)
        case, values = problem.examine(point), problem.space.values(point)
        if verdict != "refuted" and problem.unsteady:
            simplest = written(problem.space.values(min(problem.unsteady, key=complexity)))
            verdict, notes = "inconclusive", (_UNSTEADY.format(simplest), *notes)
        verdict = verdict if problem.has_draws(point) else "inconclusive"
        notes += () if verdict == "refuted" else _left_out(problem, points)
        result = Verdict(
            statement=describe(event),
            verdict=verdict,
            witness=values if verdict == "refuted" else None,
            tightest=None if verdict == "refuted" else values,
            left=None if math.isnan(case.left) else case.left,
            right=case.right,
            slack=None if math.isnan(case.slack) else case.slack,
            cases=len(points),
            interval=problem.interval(point)[0],
            notes=notes,
            _labels=("probability", "claimed bound"),
            _curves=Search(problem, budget, rng).curves(point),
        )
    result, undefined = problem.unread.qualify(result), problem.claimed.undefined
    return replace(result, undefined=len(undefined), undefined_at=undefined[0]) if undefined else result


def _left_out(problem: ChanceProblem, points: Array) -> tuple[str, ...]:
    """Notes on the cases whose bound overflowed, and on the ranges that go on beyond the search."""
    ended = where_it_ended(problem.space, points)
    if not problem.claimed.lost:
        return ended
    simplest = written(problem.space.values(min(problem.claimed.lost, key=complexity)))
    lost = f"the bound or given overflows or underflows in some cases, such as {simplest}, and they are not counted."
    return (lost, *ended)


def _decide(problem: ChanceProblem, points: Array, budget: Budget) -> tuple[Array, str, tuple[str, ...]]:
    """The case to report, the verdict and its notes."""
    allowed = problem.allowed(points)
    if allowed[0] >= 1:
        return points[0], "held", ("the claim is vacuous: every probability meets the bound in all the cases tried.",)
    finalists = race(problem, points, budget.confirmations)
    suspects = [point for point in finalists if problem.is_suspect(point)]
    visible = allowed >= problem.resolution
    # Among cases in which nothing went wrong, that with the least allowance is the tightest.
    order = np.lexsort([allowed, -problem.excess(points)])
    judgeable = points[order[visible[order]]] if visible.any() else points[[allowed.argmax()]]
    # A ratio that has not been through the race may be luck.
    tightest = next(iter(finalists[problem.allowed(finalists) >= problem.resolution]), judgeable[0])

    def fails(point: Array) -> bool:
        return problem.is_suspect(point) and problem.examine(point).status == "violated"

    for point in [*suspects, tightest]:
        if problem.examine(point).status == "violated":
            return shorten(problem.space, point, fails), "refuted", ()
    unseen = (
        f"in {(~visible).sum():,} of the cases the bound is within {problem.resolution:.1g} of "
        f"{int(problem.relation == '>=')}, where only a gross failure would show. More trials would reach further."
    )
    notes = () if visible.all() else (unseen,)

    def left_open(point: Array) -> tuple[Array, str, tuple[str, ...]]:
        draws = problem.interval(point)[1]
        tie = f"after {draws:,} draws the interval still holds the claimed bound. More trials would narrow it."
        return point, "inconclusive", (tie, *notes)

    for point in suspects:
        # A bound too small to be confirmed is still in doubt if fresh draws miss far more often than it allows.
        if problem.allowed(point[None])[0] < problem.resolution and problem.hints_at_failure(point):
            return left_open(point)
    judged = [point for point in suspects if problem.allowed(point[None])[0] >= problem.resolution] + [tightest]
    ties = [point for point in judged if problem.examine(point).status == "tie"]
    if not ties:
        return tightest, "held", notes
    point = min(ties, key=lambda tie: problem.examine(tie).slack / problem.examine(tie).error)
    case, draws = problem.examine(point), problem.interval(point)[1]
    narrow = case.error <= _ATTAINED * problem.allowed(point[None])[0]
    if visible.any() and case.slack >= (-_SUSPICIOUS * case.error if narrow else 0):
        loosest = judgeable[problem.evidence(judgeable).argmin()]
        if problem.examine(loosest).status == "violated":
            return shorten(problem.space, loosest, fails), "refuted", ()
        if problem.examine(loosest).status == "holds":
            where = written(problem.space.values(point))
            sharp = f"the bound seems sharp: at {where}, {draws:,} draws cannot tell the probability from it."
            return point, "held", (f"{sharp} A failure within that interval would not show.", *notes)
    return left_open(point)
