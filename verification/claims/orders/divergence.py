"""Refutations of f ≲ g between scalar formulas: a path on which every constant fails, or one case where all do."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.regions import Ordering, Region
from theorycalc.formula.asymptotics.tropical import Ray
from theorycalc.formula.tree import Expr
from theorycalc.language.logic import Link
from verification.claims.domain import Domain
from verification.claims.orders.rays import ray_paths
from verification.claims.relation import Relation, beyond_floats
from verification.claims.scalars import in_own_variables
from verification.claims.search.paths import PARAMETER, Path, eventual_sign, paths, ratio_limit
from verification.claims.search.problem import Case, Readings
from verification.claims.search.space import complexity
from verification.claims.verdict import Verdict

TELLING_RATIO = 10  # a witness is taken where the ratio has reached this, if it does so within the floats
WRONG_SIGNS = "the right side is not positive at the witness, and no constant lifts it to the left side."
_EXPONENTS = (1, 2, 3, 6, 12, 30, 100, 300, 1000, 4000)  # the witness is at t = 10 to one of these
_PATHS_PER_RAY = 3
_MOST_JUDGED = 6


class Divergence(NamedTuple):
    """A path on which left ≤ C·right fails in the end for each C > 0, and a sentence that says why."""

    path: Path
    reason: str


def divergence(link: Link, domain: Domain, candidates: Iterable[Path]) -> Divergence | None:
    """The first of the paths that refutes the order bound."""
    formulas = [side for each in (link, *domain.conditions) for side in (each.left, each.right)]
    for path in candidates:
        if (reason := _why_no_constant(link, path)) and _roots_stay_real(formulas, path):
            return Divergence(path, reason)
    return None


def _why_no_constant(link: Link, path: Path) -> str | None:
    limit = ratio_limit(link.left, link.right, path)
    sign = limit.denominator_sign
    if sign == 1 and limit.value == math.inf:
        return "the ratio of the sides tends to infinity along the path."
    if sign in (0, -1) and eventual_sign(link.left, path) in ((0, 1) if sign else (1,)):
        return "along the path the right side is not positive, and the left is not negative."
    if sign == -1 and limit.value == 0:
        return "along the path the right side is negative, and the ratio of the sides tends to 0."
    return None


def _roots_stay_real(formulas: Sequence[Expr], path: Path) -> bool:
    """An expansion bounds a root wherever that has a value, which may be nowhere far out."""
    powers = (node for node in tree.nodes(*formulas) if node.op == "pow" and not node.args[1].symbols)
    bases = {power.args[0] for power in powers if singularities.whole_exponent(power) is None}
    return all(eventual_sign(base, path) in (0, 1) or _is_never_negative(base, path) for base in bases)


def _is_never_negative(formula: Expr, path: Path) -> bool:
    return Region([PARAMETER.name], [Ordering(tree.ONE, PARAMETER)]).span(path.along(formula)).above()


def candidate_paths(
    link: Link, domain: Domain, rays: Iterable[Ray], most: int, near: dict[str, float] | None = None
) -> Iterator[Path]:
    """The paths along the rays, and then up to ``most`` towards infinity, the ends, the poles and the edges."""
    for ray in rays:
        yield from itertools.islice(ray_paths(ray, domain), _PATHS_PER_RAY)
    # Paths go to the poles of these. The bound is small where it vanishes, or where a difference inside it cancels.
    differences = [node for node in tree.nodes(link.right) if node.op == "add" and len(node.symbols) > 1]
    inverses = [1 / node for node in (link.right, *differences) if node.symbols]
    yield from paths(domain, [link.left, *inverses], near=near, most=most)


def in_all_variables(path: Path, domain: Domain) -> Path:
    """The path with the variables that equations were solved for."""
    return Path({name: path.along(domain.solved.get(name, tree.symbol(name))) for name in domain.names})


def refuted_along(statement: str, problem: Relation, found: Divergence) -> Verdict:
    """The refutation, with a case on the path that is proved to lie in the domain."""
    domain = problem.domain
    verdict = Verdict(statement=statement, verdict="refuted", cases=1)
    membership = Relation(Link(tree.ONE, "<=", tree.ZERO), domain)
    best: tuple[dict[str, Expr], Case] | None = None
    for exponent in _EXPONENTS:
        try:
            values = found.path.at(tree.power(10, exponent))
        except InputError:  # a pole at this t, or numbers past their limit
            continue
        if membership.judge(values).status != "violated" or math.isnan((case := problem.judge(values)).left):
            continue
        if best and not (0 < abs(case.left) < math.inf and 0 < abs(case.right) < math.inf and exponent <= 300):
            break
        best = values, case
        if case.left > TELLING_RATIO * case.right:
            break
    if best:
        verdict = _at_case(verdict, problem, *best)
    return replace(verdict, path=str(in_all_variables(found.path, domain)), notes=(found.reason, *verdict.notes))


def refuted_by_signs(statement: str, problem: Relation, readings: Readings) -> Verdict | None:
    """The refutation by one of the cases read, if in one right ≤ 0 ≤ left and the sides differ."""
    suspects = readings.points[readings.usable & (readings.right <= 0) & (readings.left >= 0) & (readings.slack < 0)]
    moderate = suspects[np.argsort(np.abs(np.log(np.abs(suspects) + (suspects == 0))).sum(axis=1), kind="stable")]
    cases = map(problem.domain.exact, sorted(moderate[:200], key=complexity)[:_MOST_JUDGED])
    verdicts = (refuted_at(statement, problem, values) for values in cases)
    return next((verdict for verdict in verdicts if verdict is not None), None)


def refuted_at(statement: str, problem: Relation, values: dict[str, Expr]) -> Verdict | None:
    """The refutation by this case, if the signs of the sides are proved to rule out every constant."""
    if (case := problem.judge(values)).status != "violated":
        return None
    for side, relation in ((problem.link.left, "<"), (problem.link.right, ">")):
        if Relation(Link(side, relation, tree.ZERO), problem.domain).judge(values).status != "violated":
            return None
    verdict = _at_case(Verdict(statement=statement, verdict="refuted", cases=1), problem, values, case)
    return replace(verdict, notes=(WRONG_SIGNS, *verdict.notes))


def _at_case(verdict: Verdict, problem: Relation, values: dict[str, Expr], case: Case) -> Verdict:
    verdict = replace(problem.refuted(verdict, values, case), slack=None)
    return in_own_variables(beyond_floats(problem.link, verdict, values), problem.domain)
