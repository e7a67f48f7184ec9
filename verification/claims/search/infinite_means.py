"""Expectations that are infinite on part of the domain, which quadrature in floats takes for finite."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.divergence import Convergence
from theorycalc.language.writing import exact_text
from verification.claims.judge.cases import means_in
from verification.claims.judge.expectations import mean_convergence
from verification.claims.relation import Relation
from verification.claims.search.counterexamples import Search
from verification.claims.search.landmarks import Zero
from verification.claims.search.paths import exact_zeros
from verification.claims.search.space import complexity, distinct
from verification.claims.verdict import SAME_RATIO, Verdict, at_case

INFINITE_MEAN = "an expectation is infinite"
_CASES_OF_A_KIND = 12
_MOST_INTEGRATED = 2  # of the cases whose form decides nothing


def settle_means(problem: Relation, search: Search, zeros: list[Zero], hints: Array, verdict: Verdict) -> Verdict:
    """The verdict after a look at the growth and the poles of each expectation, at exact cases."""
    means = [mean for mean in means_in(problem.link.left, problem.link.right) if _may_diverge(mean.args[0])]
    doubt, unknown = None, []
    if not means:
        return verdict
    cases = [(point, problem.domain.exact(point)) for point in _cases(problem, search, hints)]
    for point, values in [*cases, *_at_exact_zeros(problem, zeros)]:
        found = {mean: _at(mean, values) for mean in means}
        mean = next((mean for mean in means if found[mean].diverges), None)
        if mean is None:
            unknown += [(point, mean) for mean in means if found[mean].kind == "unknown"][:1]
        elif (case := problem.judge(values)).status not in ("excluded", "undefined"):
            note = _sentence(_place(problem, point, values), mean, found[mean])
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
            doubt = doubt or _sentence(_place(problem, point), mean, Convergence("unknown"))
    doubt = doubt or next(_between_decimals(problem, zeros, means), None)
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


def _at_exact_zeros(problem: Relation, zeros: list[Zero]) -> Iterator[tuple[Array, dict[str, Expr]]]:
    """The cases at which an inner formula is exactly 0, where that has a closed form such as 1/3 or π/2."""
    for zero in zeros[:_CASES_OF_A_KIND]:
        name, values = problem.space.names[zero.column], problem.domain.exact(zero.point)
        others = {other: value for other, value in values.items() if other != name}
        with suppress(InputError):
            for root in exact_zeros(tree.substitute(zero.formula, others), name):
                is_near = math.isclose(constant_value(root), zero.point[zero.column], rel_tol=SAME_RATIO)
                if is_near and root != values[name] and not problem.domain.extents[name].integer:
                    yield zero.point, {**values, name: root}


def _between_decimals(problem: Relation, zeros: list[Zero], means: list[Expr]) -> Iterator[str]:
    """Sentences on the means that diverge once an inner formula is put to 0, as it is between two floats."""
    for zero, mean in itertools.product(zeros[:_CASES_OF_A_KIND], means):
        if problem.domain.extents[problem.space.names[zero.column]].integer or zero.formula not in tree.nodes(mean):
            continue
        with suppress(InputError), np.errstate(all="ignore"):
            found = _at(tree.replaced(mean, zero.formula, tree.ZERO), problem.domain.exact(zero.point))
            if found.diverges and not problem.survey(zero.point[None]).shortfall[0]:
                yield _sentence(f" where {zero.formula!r} is exactly 0", mean, found)


def _at(mean: Expr, values: Mapping[str, Expr]) -> Convergence:
    try:
        return mean_convergence(folded(mean, {name: values[name] for name in mean.symbols}).args[0])
    except (Undefined, InputError):
        return Convergence("unknown")


def _place(problem: Relation, point: Array, values: Mapping[str, Expr] | None = None) -> str:
    """Where a case lies, by its exact ``values`` if those are not the point's decimals."""
    if values is None or values == problem.domain.exact(point):
        return at_case(problem.domain.shown(problem.space.values(point)))
    return at_case({name: exact_text(value) for name, value in values.items() if name in problem.domain.names})


def _sentence(case: str, mean: Expr, found: Convergence) -> str:
    if found.kind == "unknown":
        return f"{mean!r} is not shown to be finite{case}."
    value = "has no finite value" if found.kind == "divergent" else "is +∞" if found.sign > 0 else "is −∞"
    return f"{mean!r} {value}{case}: its integral diverges {found.where}."
