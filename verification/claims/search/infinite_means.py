"""Expectations that are infinite on part of the domain, which quadrature in floats takes for finite."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.divergence import Convergence
from verification.claims.judge.cases import means_in
from verification.claims.judge.expectations import mean_convergence
from verification.claims.relation import Relation
from verification.claims.search.counterexamples import Search
from verification.claims.search.space import complexity, distinct
from verification.claims.verdict import Verdict, written

INFINITE_MEAN = "an expectation is infinite"
_CASES_OF_A_KIND = 12
_MOST_INTEGRATED = 2  # of the cases whose form decides nothing


def settle_means(problem: Relation, search: Search, hints: Array, verdict: Verdict) -> Verdict:
    """The verdict after a look at the growth and the poles of each expectation, at exact cases."""
    means = [mean for mean in means_in(problem.link.left, problem.link.right) if _may_diverge(mean.args[0])]
    doubt, unknown = None, []
    for point in _cases(problem, search, hints) if means else ():
        values = problem.domain.exact(point)
        found = {mean: _at(mean, values) for mean in means}
        mean = next((mean for mean in means if found[mean].diverges), None)
        if mean is None:
            unknown += [(point, mean) for mean in means if found[mean].kind == "unknown"][:1]
        elif (case := problem.examine(point)).status not in ("excluded", "undefined"):
            note = _sentence(problem, point, mean, found[mean])
            if case.status == "violated":
                has_finite_witness = verdict.verdict == "refuted" and verdict.slack != -math.inf
                refuted = verdict if has_finite_witness else problem.refuted(verdict, values, case)
                scaling = search.scaling
                unbounded = scaling is not None and math.isfinite(scaling.ordered(case.left, case.right)[1])
                constant = scaling.direction * math.inf if scaling and unbounded else None
                return replace(refuted, constant=constant, notes=(*refuted.notes, note), _no_constant=INFINITE_MEAN)
            doubt = doubt or note
    for point, mean in unknown[:_MOST_INTEGRATED] if doubt is None and verdict.verdict == "held" else ():
        if problem.examine(point).status == "unresolved":
            doubt = doubt or _sentence(problem, point, mean, Convergence("unknown"))
    if doubt is None:
        return verdict
    if verdict.verdict == "refuted":
        return replace(verdict, constant=None, notes=(*verdict.notes, doubt))
    return replace(verdict, verdict="inconclusive", constant=None, notes=(doubt, *verdict.notes))


def _may_diverge(body: Expr) -> bool:
    """False for a body that has no pole and is far below exp(z²/2), whatever the parameters are."""
    varying = (node for node in tree.nodes(body) if "z" in node.symbols)
    return any(
        singularities.is_partial(node) or (singularities.is_explosive(node) and not affine_parts(node.args[0], "z"))
        for node in varying
    )


def _cases(problem: Relation, search: Search, hints: Array) -> list[Array]:
    """Corners, landmarks, a spread, some that floats could not read and the reported case, simplest first."""
    readings = search.readings
    inside = readings.points[readings.shortfall == 0]
    with np.errstate(all="ignore"):
        corners = problem.space.sample(np.random.default_rng(0), 8 * _CASES_OF_A_KIND)[: 2 * _CASES_OF_A_KIND]
        spreads = [
            kind[:: 1 + len(kind) // _CASES_OF_A_KIND] for kind in (hints, inside, readings.points[readings.unsure])
        ]
        points = np.concatenate([corners, *spreads])
        points = points[problem.survey(points).shortfall == 0]
    points = np.array(sorted([*points, search.point], key=complexity))
    return list(points[distinct(points)])


def _at(mean: Expr, values: Mapping[str, Expr]) -> Convergence:
    try:
        return mean_convergence(folded(mean, {name: values[name] for name in mean.symbols}).args[0])
    except (Undefined, InputError):
        return Convergence("unknown")


def _sentence(problem: Relation, point: Array, mean: Expr, found: Convergence) -> str:
    case = f" at {written(problem.domain.shown(problem.space.values(point)))}" if len(point) else ""
    if found.kind == "unknown":
        return f"{mean!r} is not shown to be finite{case}."
    value = "has no finite value" if found.kind == "divergent" else "is +∞" if found.sign > 0 else "is −∞"
    return f"{mean!r} {value}{case}: its integral diverges {found.where}."
