"""Paths on which a sine stands still, such as x = 2πt + π/2 for x·sin(x): they visit one place in each period."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.tropical import Ray
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import Expr
from theorycalc.language.logic import Link
from verification.claims.domain import Domain
from verification.claims.orders.divergence import Divergence, candidate_paths, divergence
from verification.claims.search.paths import PARAMETER, Path, stays_in

_MOST_PATHS = 8
_MOST_ANGLES = 3
_AT_QUARTER_TURNS = {"sin": (0, 1, 0, -1), "cos": (1, 0, -1, 0)}


def divergence_at_a_phase(link: Link, domain: Domain, rays: Iterable[Ray]) -> Divergence | None:
    """A refuting path on which the angle of a sine or cosine is a whole number of turns and a fixed quarter."""
    waves = [node for node in tree.nodes(link.left, link.right) if node.op in _AT_QUARTER_TURNS and node.symbols]
    angles = list(dict.fromkeys(wave.args[0] for wave in waves))[:_MOST_ANGLES]
    if not angles:
        return None
    for path, angle in itertools.product(candidate_paths(link, domain, rays, _MOST_PATHS), angles):
        for quarter, stepped in _by_whole_turns(path, angle, domain):
            with suppress(InputError):  # a side divides by the wave where that is 0
                left, right = (_at_phase(side, angle, quarter) for side in (link.left, link.right))
                if found := divergence(link._replace(left=left, right=right), domain, [stepped]):
                    return found
    return None


def _by_whole_turns(path: Path, angle: Expr, domain: Domain) -> Iterator[tuple[int, Path]]:
    """For each quarter, the path at the places where the angle has it, if the angle moves at a steady rate."""
    try:
        parts = affine_parts(collected(path.along(angle)), PARAMETER.name)
    except InputError:
        return
    if not parts or any(domain.extents[name].integer for name, value in path.values.items() if value.symbols):
        return
    rate, start = parts
    for quarter in range(4) if (sign := constant_sign(rate)) else ():
        place = (2 * sign * tree.PI * PARAMETER + Fraction(quarter, 2) * tree.PI - start) / rate
        stepped = Path({name: collected(value) for name, value in path.at(place).items()})
        if stays_in(domain, stepped):
            yield quarter, stepped


def _at_phase(side: Expr, angle: Expr, quarter: int) -> Expr:
    for op, values in _AT_QUARTER_TURNS.items():
        side = tree.replaced(side, tree.call(op, angle), tree.number(values[quarter]))
    return side
