"""The linear program of an order bound between scalar formulas, and the paths that its solutions suggest."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from fractions import Fraction

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.regions import Ordering, Region
from theorycalc.formula.asymptotics.scales import UNIT, Scale, Undecided
from theorycalc.formula.asymptotics.tropical import Ray, excess_rays, least_whole_multiple
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.tree import Expr
from theorycalc.language.logic import STRICT, Link
from verification.claims.domain import Domain
from verification.claims.relation import Relation
from verification.claims.search.paths import PARAMETER, Path, is_whole, stays_in
from verification.claims.search.problem import random_stream
from verification.claims.search.space import complexity, distinct

_MOST_RAYS = 6
_DRAWS = 4000  # of the constants before the powers of t
_MOST_COMPARED = 400  # of those nearest to 1, for which is the shortest to write
_MOST_CONFIRMED = 6  # of those that meet the conditions in floats
_FAR = (1e5, 1e12)  # the values of t at which they are tried in floats
_REMOTE = 1e6  # a value beyond this or its reciprocal is taken to be on its way to infinity or to 0
_SIMPLE_DENOMINATOR = 4


def region_of(domain: Domain) -> Region:
    inequalities = []
    for link in [*(limit for name in domain.extents for limit in domain.limits(name)), *domain.conditions]:
        if link.relation in ("<", "<=", "=="):
            inequalities.append(Ordering(link.left, link.right, link.relation in STRICT))
        if link.relation in (">", ">=", "=="):
            inequalities.append(Ordering(link.right, link.left, link.relation in STRICT))
    return Region(list(domain.extents), inequalities)


def suspect_rays(link: Link, domain: Domain, fixed: Collection[str] = ()) -> list[Ray] | None:
    """A few directions in which left/right may diverge; None if it is proved that one constant serves."""
    rays: list[Ray] = []
    try:
        for ray in itertools.islice(excess_rays(link.left, link.right, region_of(domain), fixed), _MOST_RAYS):
            rays += [] if ray in rays else [ray]
    except Undecided:
        return rays
    return rays or None


def ray_through(case: Mapping[str, float]) -> Ray:
    """The powers of t that bring the variables to the sizes that they have in a remote case."""
    logs = {name: math.log(abs(x)) for name, x in case.items() if x and not 1 / _REMOTE < abs(x) < _REMOTE}
    top = max(map(abs, logs.values()), default=1.0)
    powers = {name: Fraction(size / top).limit_denominator(_SIMPLE_DENOMINATOR) for name, size in logs.items()}
    whole = least_whole_multiple(powers.values())
    return {name: Scale((tree.number(whole * power),)) for name, power in powers.items()}


def ray_paths(ray: Ray, domain: Domain) -> Iterator[Path]:
    """Paths that follow the ray, with constant factors that are shown to keep them in the domain.

    The ray meets the conditions only up to constants, so there may be none.
    """
    shapes = {name: ray.get(name, UNIT).formula(PARAMETER) for name in domain.extents}
    if all(shape == tree.ONE for shape in shapes.values()):
        return
    for factors in _promising_factors(shapes, domain):
        values = {name: domain.exact_value(name, x) * shapes[name] for name, x in zip(shapes, factors, strict=True)}
        path = Path(
            {name: _rounded(value) if domain.extents[name].integer else value for name, value in values.items()}
        )
        if stays_in(domain, path):
            yield path


def _rounded(value: Expr) -> Expr:
    return value if is_whole(value, {PARAMETER.name}) else tree.call("floor", value)


def _promising_factors(shapes: Mapping[str, Expr], domain: Domain) -> list[list[float]]:
    """The simplest factors with which floats find the conditions met far out, or else are unable to tell."""
    rng, space = random_stream(0), domain.space
    spread = rng.choice([0, 1, 2, 4, 12], (_DRAWS, 1))
    exponents = np.rint(spread * rng.uniform(-1, 1, (_DRAWS, space.size))).astype(int)
    leading = np.where(rng.random(exponents.shape) < 0.4, 10, rng.integers(1, 10, exponents.shape) * 10)
    leading = np.where(rng.random(exponents.shape) < 0.1, rng.integers(10, 100, exponents.shape), leading)
    factors: Array = np.char.add(np.char.add(leading.astype(str), "e"), (exponents - 1).astype(str)).astype(float)
    factors[0] = 1
    for k, (name, scalar) in enumerate(space.scalars.items()):
        if scalar.low < 0:
            factors[:, k] *= np.where((rng.random(_DRAWS) < 0.5) | (scalar.high <= 0), -1, 1)
        if shapes[name] == tree.ONE:
            drawn = np.where(rng.random(_DRAWS) < 0.2, scalar.sample(rng, _DRAWS, space.reach), factors[:, k])
            factors[:, k] = scalar.project(drawn, space.reach)
    factors = factors[distinct(factors)]
    conditions = Relation(Link(tree.ZERO, "<=", tree.ONE), domain)
    misses = np.zeros(len(factors))
    with np.errstate(all="ignore"):
        for t in _FAR:
            sizes = [float(array_function(shape, [PARAMETER.name])(np.array(t))) for shape in shapes.values()]
            misses += conditions.survey(factors * sizes).shortfall > 0
        distance = np.abs(np.log(np.abs(factors) + (factors == 0))).sum(axis=1)
    nearest = np.lexsort([(factors < 0).sum(axis=1), distance, misses])[:_MOST_COMPARED].tolist()
    nearest.sort(key=lambda k: (misses[k], complexity(np.abs(factors[k]))[0]))
    return [factors[k].tolist() for k in nearest[:_MOST_CONFIRMED]]
