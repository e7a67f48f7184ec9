"""The search for the cases at which a claimed probability is likeliest to fail."""

from __future__ import annotations

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array
from verification.claims.chances import ChanceProblem
from verification.claims.search.descent import spread_starts
from verification.claims.search.problem import Budget
from verification.claims.search.space import Space, distinct

# A bound costs next to nothing, so this many cases are looked at for each one that is simulated.
_CANDIDATES = 20
_PARENTS = 8
_HALVINGS = 36
# So many of the cases whose bound is too small for a screening get one that is so many times as long.
_RARE_CASES, _RARE_DRAWS = 6, 16
# The lengths of later screenings, in trials. Each has half the cases of the one before, so none costs much more than
# one judgement does.
_LONGER = (4, 16, 64)
# A step into a tail goes to where the claim allows about this many misses in a screening of each of those lengths. The
# later steps go further, since only a gross failure shows there.
_TAIL_MISSES = (2, 0.8, 0.2)
# Where a bound allows more than this, the ratio to it says little of the tail.
_TAIL = 0.1
# A race has the best case at each level of the bound. Levels are a factor of about 3 apart in the odds, within these.
_LEVELS = np.linspace(-9, 3, 12)
# In standard errors: a case this far on the right side leaves a race, and one this far on the wrong side ends it.
_BEATEN, _DECISIVE = 2, 5


def explore(problem: ChanceProblem, budget: Budget, rng: np.random.Generator) -> Array:
    """The cases screened, the most suspect first. If every bound is trivial, one case."""
    space = problem.space
    members = space.members(4 * budget.samples)
    pool = space.sample(rng, _CANDIDATES * budget.samples) if members is None else members
    problem.claimed.spot_check(pool)
    allowed = problem.allowed(pool)
    if np.isnan(allowed).all():
        if problem.unread.fault:
            raise problem.unread.fault
        raise InputError(
            f"none of the {len(pool):,} cases tried meets the side conditions and has a bound, so the domain seems "
            "empty. Check the conditions; if they describe a thin set, narrow the ranges to it."
        )
    if not (allowed < 1).any():
        return np.asarray(pool[allowed >= 1][:1])
    points = pool[allowed < 1]
    if members is None:
        tails = np.geomspace(min(problem.resolution, 0.1) / 100, 0.3, budget.samples // 2)
        edges = np.full(budget.samples // 5, -np.inf)
        first = [_crossings(problem, points, pool, rng.permutation(levels), rng) for levels in (tails, edges)]
        points = _ranked(problem, np.concatenate([_telling(problem, points, budget.samples // 2, rng), *first]))
        for _ in range(budget.generations):
            # The best case of each part of the domain breeds, or all would gather where the bound is merely sharp.
            parents = points[spread_starts(points, -problem.excess(points), _PARENTS)]
            children = _children(space, parents, pool, 4 * budget.walkers, rng)
            points = _ranked(problem, np.concatenate([points, _telling(problem, children, budget.walkers, rng)]))
        points = _into_the_tails(problem, points, pool, budget.walkers, rng)
    allowed = problem.allowed(points)
    rare = np.flatnonzero((allowed * problem.trials * _RARE_DRAWS < 1) & np.isneginf(problem.excess(points)))
    for point in points[rare[np.argsort(-allowed[rare], kind="stable")[:_RARE_CASES]]]:
        problem.screen(point, _RARE_DRAWS)
    points = points[[problem.has_draws(point) for point in points]]
    if problem.unread.fault and not len(points):
        raise problem.unread.fault  # it fails in every case, so rounding is not the cause
    return _ranked(problem, points)


def race(problem: ChanceProblem, points: Array, count: int) -> Array:
    """At most ``count`` cases at which a judgement is likeliest to show a failure, the likeliest first.

    ``points`` are as ``explore`` ranks them. Their largest ratios to the bound are mostly a few lucky misses where it
    is tiny. So cases from every level of the bound and every part of the domain join those, and get ever more draws.
    """
    points = points[np.isfinite(problem.excess(points)) & (problem.evidence(points) > -_BEATEN)]
    allowed = np.maximum(problem.allowed(points), np.finfo(float).tiny)
    order = np.argsort(-problem.evidence(points), kind="stable")
    if len(points) > count:
        levels = np.digitize(np.log(allowed / (1 - allowed)), _LEVELS)
        by_level = order[np.unique(levels[order], return_index=True)[1]]
        by_part = spread_starts(points, -problem.evidence(points), _PARENTS)
        order = order[np.isin(order, [*range(count), *by_level, *by_part])]
    points = points[order]
    for length in _LONGER:
        if len(points) <= count or _is_decided(problem, points):
            break
        for point in points:
            problem.screen(point, length)
        points = points[np.argsort(-problem.evidence(points), kind="stable")[: max(len(points) // 2, count + 1)]]
        points = points[problem.evidence(points) > -_BEATEN]
    return points[:count]


def _is_decided(problem: ChanceProblem, points: Array) -> bool:
    return bool((problem.evidence(points) > _DECISIVE).any())


def _into_the_tails(problem: ChanceProblem, points: Array, pool: Array, count: int, rng: np.random.Generator) -> Array:
    """The cases, with more that follow the heaviest tails out to bounds too small for a first screening.

    A tail that is heavier than claimed often crosses its bound only there, and in one corner of the domain.
    """
    for length, misses in zip(_LONGER, _TAIL_MISSES, strict=True):
        level, allowed = misses / (length * problem.trials), problem.allowed(points)
        seen = points[np.isfinite(problem.excess(points)) & (allowed < max(_TAIL, _CANDIDATES * level))]
        if level >= _TAIL or not len(seen) or _is_decided(problem, points):
            continue
        # A tail that only starts near the bound is left behind, since the misses that are rarest count for most.
        weight = problem.excess(seen) - np.log(np.maximum(problem.allowed(seen), level)) / 2
        parents = seen[spread_starts(seen, -weight, _PARENTS)[: max(count // 8, 1)]]
        starts = np.concatenate([parents, _at_the_ends(problem.space, parents)])
        starts = starts[problem.allowed(starts) < 1]
        further = _crossings(problem, starts, pool, level * rng.uniform(0.5, 2, max(count, 2)), rng)
        for point in further:
            problem.screen(point, length)
        points, count = _ranked(problem, np.concatenate([points, further])), count // 2
    return points


def _at_the_ends(space: Space, points: Array) -> Array:
    """The cases with one scalar moved to an end of its range, or to zero. Tails are heaviest at such as n = 1."""
    moved = [
        np.where(np.arange(space.size) == k, anchor, points)
        for k, scalar in enumerate(space.scalars.values())
        for anchor in scalar.anchors
    ]
    return space.project(np.reshape(moved, (-1, space.size)))


def _telling(problem: ChanceProblem, points: Array, count: int, rng: np.random.Generator) -> Array:
    """Some of the cases with a bound that can fail, by preference those where it is neither near 1 nor vanishing."""
    allowed = problem.allowed(points)
    points, allowed = points[allowed < 1], allowed[allowed < 1]
    weights = np.where(allowed > 0.9, 0.03, np.where(allowed < problem.resolution**2, 0.1, 1))
    return np.asarray(points[np.argsort(rng.exponential(size=len(points)) / weights)[:count]])


def _ranked(problem: ChanceProblem, points: Array) -> Array:
    points = points[distinct(points)]
    return points[np.argsort(-problem.excess(points), kind="stable")]


def _children(space: Space, parents: Array, pool: Array, count: int, rng: np.random.Generator) -> Array:
    """Steps of many lengths from the parents, in which a scalar now and then takes a fresh value."""
    starts = parents[rng.integers(len(parents), size=count)]
    moves = rng.standard_normal(starts.shape) * 10 ** rng.uniform(-0.3, 1, (count, 1))
    children = starts + moves * space.strides(starts) * (rng.random(starts.shape) < 0.7)
    fresh = (rng.random(starts.shape) < 0.15) & (np.arange(space.size) < len(space.scalars))
    return space.project(np.where(fresh, pool[rng.integers(len(pool), size=count)], children))


def _crossings(problem: ChanceProblem, inside: Array, pool: Array, levels: Array, rng: np.random.Generator) -> Array:
    """Cases at which the allowance falls to one of the ``levels``, or the domain ends, found by moving one coordinate.

    The first lie along the whole range of a tail bound, which even samples do not, and bounds degenerate at the second.
    """
    space, count = problem.space, len(levels)
    near, levels = inside[rng.integers(len(inside), size=_CANDIDATES * count)], np.tile(levels, _CANDIDATES)
    moved = np.arange(space.size) == rng.integers(space.size, size=(len(near), 1))
    far = space.project(np.where(moved, pool[rng.integers(len(pool), size=len(near))], near))
    above = problem.allowed(near) >= levels
    crossing = np.flatnonzero(above != (problem.allowed(far) >= levels))[:count]
    near, far, levels, above = near[crossing], far[crossing], levels[crossing], above[crossing]
    for _ in range(_HALVINGS if len(crossing) else 0):
        middle = space.project((near + far) / 2)
        crossed = (above != (problem.allowed(middle) >= levels))[:, None]
        near, far = np.where(crossed, near, middle), np.where(crossed, middle, far)
    return np.asarray(near[problem.allowed(near) < 1])
