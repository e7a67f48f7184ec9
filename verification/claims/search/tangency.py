"""Strict inequalities whose sides touch at a point that no decimal hits, as sin(x) < 1 does at π/2."""

from __future__ import annotations

import itertools

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.relation import Relation
from verification.claims.search.counterexamples import Search
from verification.claims.search.simple_constants import closed_forms
from verification.claims.verdict import Verdict

_NEAR = 1e-7
_MOST_GUESSES = 30


def settle_contact(problem: Relation, search: Search, verdict: Verdict) -> Verdict:
    """The verdict on a strict inequality that held: refuted if the sides meet at a point that can be named exactly,
    and inconclusive if they seem to meet at one that cannot."""
    ties = [point for point, case in search.doubts if case.status == "tie"]
    search.doubts = [(point, case) for point, case in search.doubts if case.status != "tie"]
    touching = [point for point in ties if _moderate(point)]
    touching += [point for point in search.closest if not problem.has_means and _touches(problem, point)]
    for point in touching[:3]:
        decimals = problem.domain.exact(point)
        forms = [closed_forms(x - _NEAR * abs(x), x + _NEAR * abs(x)) for x in point.tolist()]
        options = [near or [decimal] for near, decimal in zip(forms, decimals.values(), strict=True)]
        for guess in itertools.islice(itertools.product(*options), _MOST_GUESSES):
            values = dict(zip(decimals, guess, strict=True))
            if (case := problem.judge(values)).status == "violated":
                return problem.refuted(verdict, values, case)
    if not touching:
        return verdict
    search.doubts = [(touching[0], problem.examine(touching[0]))]
    return search.doubted(verdict, "the sides seem to be equal at or near {}, so the strict inequality is in doubt.")


def _moderate(point: Array) -> bool:
    """Whether equality to thousands of digits is telling. At x = 10⁶, tanh(x) < 1 is a tie too."""
    return bool(np.all((point == 0) | ((np.abs(point) > 1e-3) & (np.abs(point) < 50))))


def _touches(problem: Relation, point: Array) -> bool:
    """Whether the slack is no more than the spacing of floats explains: it is far larger a little to either side."""
    case = problem.examine(point)
    if case.status != "holds" or case.slack < 1e-300 or not _moderate(point):
        return False
    for k in np.flatnonzero(point):
        neighbours = np.tile(point, (2, 1))
        neighbours[:, k] *= (1 - 1e-13, 1 + 1e-13)
        if all(problem.examine(other).slack > 20 * case.slack for other in neighbours):
            return True
    return False
