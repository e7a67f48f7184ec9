"""What a relation does beyond the floats: log(log(n)) <= 7 holds up to 1e476."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.exact.identities import vanishes
from theorycalc.formula.tree import Expr
from verification.claims.relation import Relation
from verification.claims.search.counterexamples import Search
from verification.claims.search.paths import (
    Path,
    PathLimit,
    eventual_sign,
    extreme_limit,
    paths,
    ratio_limit,
    swing_limit,
)
from verification.claims.search.problem import slack_of
from verification.claims.search.sharpness import Extreme
from verification.claims.verdict import SAME_RATIO, Verdict

_SAMPLES_PER_PATH = 2500
_FEWEST_PATHS = 6  # enough for one variable: both ends, and both sides of 0 and of a pole
_LONGEST = 300  # nodes of a relation whose limits are sought
_MOST_FOLLOWED = 2
_SWUNG = 1e4  # a wave that floats can follow to its highest peak has it nearer
_NEARLY_REACHED = 1e-3  # relative
# A failing path is tried at t = 10 to these powers. Past 4,500 digits a case is a formula rather than a number.
_EXPONENTS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 300, 500, 1000, 2000, 4000, *(10**k for k in (4, 6, 10, 30, 100, 300)))

# The first lies just past the floats, to see whether a ratio is still on its way up where the search ended.
_PAST_FLOATS = (301, *(exponent for exponent in _EXPONENTS if exponent > 300))


def far_limits(problem: Relation, search: Search, samples: int) -> list[PathLimit]:
    """Paths out from the most extreme case, with the limit of the ratio to the bound if the search followed one."""
    link, scaling = problem.link, search.scaling
    if problem.has_means or len(tree.nodes(link.left, link.right)) > _LONGEST:
        return []
    point = search.point if search.extreme is None else search.extreme.point
    near = dict(zip(problem.domain.extents, point.tolist(), strict=True))
    most = max(_FEWEST_PATHS, samples // _SAMPLES_PER_PATH)
    if scaling is None:
        return [PathLimit(path, math.nan) for path in paths(problem.domain, link[0:3:2], near=near, most=most)]
    other, bound = scaling.ordered(link.left, link.right)
    found = paths(problem.domain, [other, 1 / bound], near=near, most=most)
    limits = [ratio_limit(other, bound, path) for path in found]
    if search.extreme and may_be_last_peak(search.extreme):
        limits = [_with_swing(other, bound, limit, scaling.direction, search.extreme.ratio) for limit in limits]
    ours = [limit for limit in limits if limit.denominator_sign == scaling.sign and not math.isnan(limit.value)]
    best = max(ours, key=lambda limit: scaling.direction * limit.value, default=None)
    extreme = search.extreme
    if best and extreme and scaling.direction * (best.value - extreme.ratio) > SAME_RATIO * abs(extreme.ratio):
        # No sample came near this limit, so the search has not chosen the other variables for it.
        limits.append(extreme_limit(other, bound, problem.domain, best, scaling.direction))
    return limits


def may_be_last_peak(extreme: Extreme) -> bool:
    """Whether the case is so far out that a wave may have higher peaks beyond, which floats cannot place."""
    return bool(np.abs(extreme.point).max(initial=0) > _SWUNG)


def _with_swing(other: Expr, bound: Expr, limit: PathLimit, direction: int, ratio: float) -> PathLimit:
    """Floats lose a wave's phase before its peaks reach their height. A bound that they all but reach is that."""
    if not math.isnan(limit.value) or not limit.denominator_sign:
        return limit
    swing = swing_limit(other, bound, limit, direction)
    return swing if math.isclose(swing.value, ratio, rel_tol=_NEARLY_REACHED) else limit


def settle_far_cases(problem: Relation, search: Search, limits: list[PathLimit], verdict: Verdict) -> Verdict:
    """The verdict, overturned if the relation ends up failing along one of the paths."""
    link, scaling = problem.link, search.scaling
    if verdict.verdict == "refuted":
        return verdict
    for values in cases_past_floats(search, limits):
        if (case := problem.judge(values)).status == "violated":
            return problem.refuted(verdict, values, case)
    doubtful = [
        limit.path
        for limit in limits
        if not (scaling and limit.denominator_sign == scaling.sign and scaling.direction * (limit.value - 1) < 0)
    ]
    # The expansions of an identity cancel at every length, which is slow and shows nothing.
    if not doubtful or vanishes(link.left - link.right):
        return verdict
    failing = [path for path in doubtful if slack_of(link.relation, _sign(problem, path), 0) < 0]
    for path in failing[:_MOST_FOLLOWED]:
        for values in _cases_along(path, _EXPONENTS):
            if (case := problem.judge(values)).status == "violated":
                return problem.refuted(verdict, values, case)
    if not failing:
        return verdict
    note = f"it fails in the end along {failing[0]}, but too far out for a witness to be confirmed."
    return replace(verdict, verdict="inconclusive", notes=(note, *verdict.notes))


def cases_past_floats(search: Search, limits: list[PathLimit]) -> Iterator[dict[str, Expr]]:
    """Far cases at which a ratio may peak that rises among the remote cases and yet ends up lower.

    log(x)²⁰/x^0.001 is such a ratio. The cases need not meet the conditions.
    """
    scaling, extreme = search.scaling, search.extreme
    if scaling is None or extreme is None or not extreme.rising:
        return
    margin = SAME_RATIO * abs(extreme.ratio)
    lower = [limit.path for limit in limits if scaling.direction * (extreme.ratio - limit.value) > margin]
    for path in lower[:_MOST_FOLLOWED]:
        yield from _cases_along(path, _PAST_FLOATS)


def _cases_along(path: Path, exponents: Sequence[int]) -> Iterator[dict[str, Expr]]:
    for exponent in exponents:
        with contextlib.suppress(InputError):  # the exact numbers have outgrown their limit
            yield path.at(tree.power(10, exponent))


def _sign(problem: Relation, path: Path) -> int:
    """The sign that left − right ends up with, or 0 if none is shown."""
    return eventual_sign(problem.link.left - problem.link.right, path) or 0
