"""The variables that the constant may depend on: values to hold them at, and the question that is left."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.tree import Expr
from theorycalc.language.declarations import Extent, Scope
from theorycalc.language.logic import Link
from theorycalc.language.parts import free, is_scalar, substituted
from verification.claims.domain import Domain, limits_of
from verification.claims.question import Question
from verification.claims.ranges import Real
from verification.claims.relation import Relation
from verification.claims.search.problem import random_stream
from verification.claims.search.space import complexity

_MOST_SETTINGS = 14
_DRAWS = 3000
_PLAIN_VALUES = (1, 2, 0.5, 3, 10, 0.1, 0.01, 100, 0, -1, -0.5, -2, -10)
_INSIDE_AN_END = 0.01  # of the width of a range
_MODERATE_DIGITS = 3


def with_sizes_of_parameters(question: Question) -> Question:
    """The question with a constant that depends on an array free to depend on its sizes too."""
    arrays = [question.scope.arrays[name] for name in question.constant_depends_on if name in question.scope.arrays]
    sizes = [size for members in arrays for size in members.shape if isinstance(size, str)]
    return replace(question, constant_depends_on=tuple(dict.fromkeys((*question.constant_depends_on, *sizes))))


def settings(question: Question) -> list[dict[str, Expr]]:
    """Values for the numbers among ``constant_depends_on``: plain ones and those at or near an end, simplest first."""
    names = [name for name in question.constant_depends_on if name in question.scope.extents]
    if not names:
        return [{}]
    extents = {name: _with_scalar_ends(extent) for name, extent in question.scope.extents.items()}
    domain = Domain(Scope(extents), [link for link in question.conditions if is_scalar(link.left, link.right)])
    rng, space = random_stream(question.seed), domain.space
    drawn = np.array([scalar.sample(rng, _DRAWS, _MODERATE_DIGITS) for scalar in space.scalars.values()]).T
    drawn = drawn.reshape(_DRAWS, space.size)
    chosen = drawn.copy()
    needed = frozenset().union(*(free(domain.solved.get(name, tree.symbol(name))) for name in names))
    columns = [space.column[name] for name in sorted(needed)]
    for name in sorted(needed):
        scalar = space.scalars[name]
        chosen[:, space.column[name]] = rng.choice(np.unique(scalar.project(_marks(scalar), space.reach)), _DRAWS)
    conditions = Relation(Link(tree.ZERO, "<=", tree.ONE), domain)
    with np.errstate(all="ignore"):
        inside = [
            points[conditions.survey(points).shortfall == 0] for points in (chosen, drawn, space.sample(rng, _DRAWS))
        ]
    points = next((points for points in inside if len(points)), chosen)
    distinct = {point[columns].tobytes(): point for point in points}
    ordered = sorted(distinct.values(), key=lambda point: (not point[columns].all(), complexity(point[columns])))
    picked = np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_SETTINGS)).round().astype(int)
    return [
        {name: tree.substitute(domain.solved.get(name, tree.symbol(name)), domain.exact(ordered[k])) for name in names}
        for k in picked
    ]


def _marks(scalar: Real) -> Array:
    width = min(scalar.high - scalar.low, 1)
    ends = ((scalar.low, 1, scalar.open_low), (scalar.high, -1, scalar.open_high))
    marks = [float(x) for x in _PLAIN_VALUES if scalar.low < x < scalar.high]
    for end, inward, is_open in ends:
        if np.isfinite(end):
            marks += [float(f"{end + inward * share * width:.12g}") for share in (_INSIDE_AN_END, 0.5, 1)]
            marks += [] if is_open else [end]
    return np.array([x for x in marks if scalar.low < x < scalar.high or any(x == e and not o for e, _, o in ends)])


def _with_scalar_ends(extent: Extent) -> Extent:
    low, high = (end if end is not None and is_scalar(end) else None for end in (extent.low, extent.high))
    return replace(extent, low=low, high=high)


def held_at(question: Question, setting: dict[str, Expr]) -> Question:
    """The question with these variables at their values. Raises InputError if a formula has none there."""
    extents, limits = dict(question.scope.extents), []
    for name, value in setting.items():
        limits += [link for link in limits_of(tree.symbol(name), extents[name]) if link.right.symbols]
        extents[name] = Extent(value, value, integer=extents[name].integer)
    link, *conditions = (
        each._replace(left=substituted(each.left, setting), right=substituted(each.right, setting))
        for each in (question.link, *question.conditions, *limits)
    )
    return replace(
        question,
        link=link,
        conditions=tuple(conditions),
        scope=replace(question.scope, extents=extents),
        constant_depends_on=tuple(name for name in question.constant_depends_on if name not in setting),
    )
