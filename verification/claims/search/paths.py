"""Limits along paths through a domain, which reach where no sample does.

A path gives each variable as a formula in one whole number t → ∞. Only paths that are shown to stay in the domain from
some t on are returned, and limits come from leading terms, so what is found is proved. A path that is not tried proves
nothing: finding no infinite limit does not show that a ratio is bounded.
"""

from __future__ import annotations

import heapq
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from theorycalc.core.bisection import bisect_arrays
from theorycalc.core.errors import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.expansions import Expansion
from theorycalc.formula.asymptotics.leading import expand
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_value
from theorycalc.formula.exact.identities import vanishes
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import EVERYTHING
from theorycalc.formula.tree import Expr
from theorycalc.language.logic import Link
from verification.claims.domain import Domain
from verification.claims.search.simple_constants import closed_forms

PARAMETER = tree.symbol("[t]")  # no variable of a user has this name
_SPEEDS = (PARAMETER, PARAMETER**2, tree.power(2, PARAMETER))
_SIGNS = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1), "==": (0,), "!=": (-1, 1)}
_MODERATE = 1e4  # a value beyond this, or nearer to a place than its reciprocal, is taken to be on its way there
_CANDIDATES_PER_PATH = 25
_SWING_BITS = 64
_MOST_ZEROS = 4  # of one formula
_FIRST_STEP = 0.25  # relative to a resting value
_LAST_STEP = 1e-6  # relative to the first; at a smooth extreme it changes a limit in the 13th digit
_MOST_STEPS = 100
_ZEROS_WITHIN = 10
_ROOT_ERROR = 1e-12  # relative, of a zero that is bisected in floats


class Path(NamedTuple):
    """Each variable that is searched, as a formula in t. An integer variable is whole at every whole t."""

    values: Mapping[str, Expr]

    def along(self, expr: Expr) -> Expr:
        """A formula in the variables as one in t. Raises InputError if that divides by zero."""
        return tree.substitute(expr, self.values)

    def at(self, t: Expr) -> dict[str, Expr]:
        """The exact case at one value of t. It may lie outside the domain if t is small."""
        return {name: tree.substitute(value, {PARAMETER.name: t}) for name, value in self.values.items()}

    def __str__(self) -> str:
        letter = next(name for name in ("t", "s", "u", "τ") if name not in self.values)
        shown = self.at(tree.symbol(letter))
        return path_text([f"{name} = {value!r}" for name, value in shown.items() if name.isidentifier()], letter)


def path_text(values: Sequence[str], letter: str) -> str:
    """A path in words, from each variable's value as a formula in the letter."""
    text = re.sub(rf"\*{letter}\^\(-1\)", f"/{letter}", ", ".join(values))
    text = re.sub(rf"\b{letter}\^\(-1\)", f"1/{letter}", text)
    return f"{text} as {letter} → ∞"


class PathLimit(NamedTuple):
    """The limit of a ratio along ``path``, on which its denominator ends up with ``denominator_sign``.

    ``value`` may be ±∞, and is NaN if no limit is shown. ``exact`` is a finite limit as a constant. A ratio that
    ``swells`` has no limit shown, but is a bounded swing times a scale that tends to infinity, as t·sin(t) is.
    """

    path: Path
    value: float
    exact: Expr | None = None
    denominator_sign: int | None = None
    swells: bool = False


def ratio_limits(
    numerator: Expr, denominator: Expr, domain: Domain, *, near: Mapping[str, float] | None = None, most: int = 60
) -> Iterator[PathLimit]:
    """The limits of a ratio along up to ``most`` paths. The formulas are in the variables that are searched."""
    for path in paths(domain, [numerator, 1 / denominator], near=near, most=most):
        yield ratio_limit(numerator, denominator, path)


def ratio_limit(numerator: Expr, denominator: Expr, path: Path) -> PathLimit:
    """The limit of a ratio along one path."""

    def has_limit(ratio: Expansion) -> bool:
        if ratio.size is None or ratio.size.direction < 0:
            return True
        return bool(ratio.sign) and (ratio.size.direction > 0 or not ratio.terms[0].coefficient.symbols)

    sign = eventual_sign(denominator, path)
    ratio = _expansion(numerator / denominator, path, has_limit) if sign else None
    if ratio is None:
        swelling = _expansion(numerator / denominator, path, _has_growing_term) if sign else None
        return PathLimit(path, math.nan, None, sign, swells=swelling is not None)
    if ratio.size is not None and ratio.size.direction > 0:
        return PathLimit(path, math.copysign(math.inf, ratio.sign or 0), None, sign)
    value = constant_value(ratio.level)
    return PathLimit(path, value if math.isfinite(value) else math.nan, ratio.level, sign)


def swing_limit(numerator: Expr, denominator: Expr, limit: PathLimit, direction: int) -> PathLimit:
    """For a ratio with no limit that ends up swinging, as t·sin(t)/(1 + t) does: a bound on it in the direction."""
    found = _expansion(numerator / denominator, limit.path, lambda e: e.size is not None and e.size.direction == 0)
    if found is None or len(found.level.symbols) != 1:
        return limit
    with working_precision(_SWING_BITS):
        span = values_over(tree.substitute(found.level, dict.fromkeys(found.level.symbols, tree.X)), EVERYTHING)
        end = float(span.high if direction > 0 else span.low) if span.finite else math.nan
    return limit._replace(value=end, exact=tree.number(Fraction(end))) if math.isfinite(end) else limit


def _has_growing_term(expansion: Expansion) -> bool:
    return bool(expansion.part(1))


def extreme_limit(numerator: Expr, denominator: Expr, domain: Domain, start: PathLimit, direction: int) -> PathLimit:
    """A limit made locally greatest, or for a negative direction least, by moving the real variables that rest."""
    best = start
    steps = {
        name: _FIRST_STEP * (abs(constant_value(value)) or 1)
        for name, value in start.path.values.items()
        if not value.symbols and not domain.extents[name].integer
    }
    last = {name: step * _LAST_STEP for name, step in steps.items()}
    for name in itertools.islice(itertools.cycle(list(steps)), _MOST_STEPS):
        if steps[name] < last[name] or not math.isfinite(best.value):
            continue
        here = constant_value(best.path.values[name])
        targets = np.array([here + steps[name], here - steps[name]])
        for x in domain.space.scalars[name].project(targets, domain.space.reach).tolist():
            path = Path({**best.path.values, name: domain.exact_value(name, x)})
            if all(_ends_up(link, path) for link in domain.conditions):
                limit = ratio_limit(numerator, denominator, path)
                if limit.denominator_sign == best.denominator_sign and direction * (limit.value - best.value) > 0:
                    best = limit
                    break
        else:
            steps[name] /= 4
    return best


def eventual_sign(expr: Expr, path: Path) -> int | None:
    """The sign of a formula for all large t; None if it is not shown to have one."""
    expansion = _expansion(expr, path, lambda found: found.sign is not None)
    return None if expansion is None else expansion.sign


def _expansion(expr: Expr, path: Path, until: Callable[[Expansion], bool]) -> Expansion | None:
    try:
        return expand(path.along(expr), PARAMETER.name, until=until)
    except InputError:
        return None


class _Move(NamedTuple):
    """What one variable does. A ``value`` may hold other variables. Moves of a low ``rank`` are tried first."""

    rank: float
    value: Expr
    speed: int | None = None  # its place in _SPEEDS; None for a variable that rests or follows others


def paths(
    domain: Domain, formulas: Sequence[Expr], *, near: Mapping[str, float] | None = None, most: int = 60
) -> Iterator[Path]:
    """Up to ``most`` paths that end up in the domain, the plainest and those nearest to the case ``near`` first.

    A variable rests, or goes like t, t² or 2ᵗ to infinity, an end of its range, 0, a pole of one of the formulas or
    the edge of a condition.
    """
    names = list(domain.extents)
    guards = [guard for node in tree.nodes(*formulas) for guard in singularities.guards(node) if guard.kind != "kink"]
    edges = [*(guard.expr for guard in guards), *(link.left - link.right for link in domain.conditions)]
    factors = list(dict.fromkeys(factor for edge in edges for factor in singularities.vanishing_factors(edge)))
    options = [_moves(domain, name, factors, None if near is None else near[name]) for name in names]
    seen: set[tuple[Expr, ...]] = set()
    for moves in itertools.islice(_by_rank(options), _CANDIDATES_PER_PATH * most):
        # Where nothing goes like t, the path is a part of one that is tried anyway.
        if not any(move.speed == 0 for move in moves) or (path := _joined(names, moves)) is None:
            continue
        if (key := tuple(path.values.values())) not in seen and stays_in(domain, path):
            seen.add(key)
            yield path
            if len(seen) == most:
                return


def stays_in(domain: Domain, path: Path) -> bool:
    """Whether the path is shown to meet the ranges and the conditions from some t on."""
    limits = (limit for name in domain.extents for limit in domain.limits(name))
    return all(_ends_up(link, path) for link in (*domain.conditions, *limits))


def _ends_up(condition: Link, path: Path) -> bool:
    return eventual_sign(condition.left - condition.right, path) in _SIGNS[condition.relation]


def _by_rank(options: list[list[_Move]]) -> Iterator[list[_Move]]:
    """One move for each variable, in the order of their ranks' sum. Each list is sorted."""
    first = (0,) * len(options)
    waiting, met = [(0.0, first)] if all(options) else [], {first}
    while waiting:
        rank, choice = heapq.heappop(waiting)
        yield [moves[index] for moves, index in zip(options, choice, strict=True)]
        for k, (moves, index) in enumerate(zip(options, choice, strict=True)):
            following = (*choice[:k], index + 1, *choice[k + 1 :])
            if index + 1 < len(moves) and following not in met:
                met.add(following)
                heapq.heappush(waiting, (rank + moves[index + 1].rank - moves[index].rank, following))


def _joined(names: list[str], moves: list[_Move]) -> Path | None:
    """The path of the moves; None if they follow each other in a circle, or divide by zero."""
    values = {name: move.value for name, move in zip(names, moves, strict=True)}
    for _ in names:
        settled = {name: value for name, value in values.items() if value.symbols <= {PARAMETER.name}}
        if len(settled) == len(values):
            return Path(values)
        try:
            values = {name: tree.substitute(value, settled) for name, value in values.items()}
        except InputError:
            break
    return None


def _moves(domain: Domain, name: str, factors: list[Expr], near: float | None) -> list[_Move]:
    extent, scalar = domain.extents[name], domain.space.scalars[name]
    zeros = [zero for factor in factors if name in factor.symbols for zero in exact_zeros(factor, name)]
    moves: list[_Move] = []

    def approach(place: Expr, offsets: Sequence[Expr], side: int, *, suggested: bool) -> None:
        rank = 0 if suggested else 1
        moves.extend(_Move(rank + speed, place + side * offset, speed) for speed, offset in enumerate(offsets))

    for end, side in ((extent.high, 1), (extent.low, -1)):
        if end is None:
            approach(tree.ZERO, _SPEEDS, side, suggested=near is not None and side * near > _MODERATE)
    if extent.integer:
        whole = [zero for zero in zeros if zero.symbols and is_whole(zero, domain.integers)]
        moves += [_Move(1.5 + abs(step) / 4, zero + step) for zero in whole for step in (0, 1, -1)]
    else:
        gaps = [1 / speed for speed in _SPEEDS]
        places = [end for end in (extent.low, extent.high, tree.ZERO, *zeros) if end is not None]
        for place, side in itertools.product(dict.fromkeys(places), (1, -1)):
            if place.symbols:
                moves += [_Move(1.5, place), _Move(1.5, place + side * gaps[0], 0), _Move(2.5, place + side)]
            elif scalar.low <= (x := constant_value(place)) <= scalar.high and x != (scalar.low, scalar.high)[side > 0]:
                approach(place, gaps, side, suggested=near is not None and 0 < side * (near - x) < 1 / _MODERATE)
    moves += _rests(domain, name, near)
    return sorted(dict.fromkeys(moves), key=lambda move: move.rank)


def _rests(domain: Domain, name: str, near: float | None) -> list[_Move]:
    """Constant values: that of the case to stay near, a plain one inside the range, and the closed ends."""
    extent, scalar = domain.extents[name], domain.space.scalars[name]
    inside = [x for x in (1, 2, -1, 0.5, scalar.low + 1, scalar.high - 1) if scalar.low < x < scalar.high]
    plain = scalar.project(np.array([*inside, scalar.low / 2 + scalar.high / 2][:1]), domain.space.reach)
    rests = {domain.exact_value(name, float(plain[0])): 0.75}
    for end, is_open in ((extent.low, extent.open_low), (extent.high, extent.open_high)):
        if end is not None and not is_open and (not extent.integer or is_whole(end, domain.integers)):
            rests.setdefault(end, 2)
    if near is not None and (near in scalar.anchors or 1 / _MODERATE <= abs(near) <= _MODERATE):
        rests[domain.exact_value(name, near)] = 0
    return [_Move(rank, value) for value, rank in rests.items()]


def is_whole(expr: Expr, integers: Collection[str]) -> bool:
    """Whether a formula is whole by its form, given that these variables are."""
    return all(
        node.name in integers
        if node.op == "symbol"
        else node.value.denominator == 1
        if node.op == "number"
        else node.op in ("add", "mul") or (singularities.whole_exponent(node) or 0) > 0
        for node in tree.nodes(expr)
    )


def exact_zeros(formula: Expr, name: str) -> list[Expr]:
    """Exact values of the variable at which the formula is 0: all if it is affine, and otherwise a few simple ones."""
    if any(node.op == "E" for node in tree.nodes(formula)):
        return []
    if parts := affine_parts(formula, name):
        slope, offset = parts
        return [] if slope == tree.ZERO else [tree.ZERO if offset == tree.ZERO else -offset / slope]
    if formula.symbols != {name}:
        return []
    function, grid = array_function(formula, [name]), np.linspace(-_ZEROS_WITHIN, _ZEROS_WITHIN, 400)
    with np.errstate(all="ignore"):
        signs = np.sign(function(grid))
        cells = np.flatnonzero(signs[:-1] * signs[1:] < 0)
        cells = cells[np.argsort(np.abs(grid[cells]), kind="stable")[:_MOST_ZEROS]]
        if not len(cells):
            return []
        roots = bisect_arrays(lambda x: np.sign(function(x)) == signs[cells], grid[cells], grid[cells + 1], halvings=50)
    guesses = (closed_forms(x - _ROOT_ERROR * abs(x), x + _ROOT_ERROR * abs(x)) for x in roots[1].tolist())
    return [zero for forms in guesses for zero in forms[:1] if _is_zero_at(formula, name, zero)]


def _is_zero_at(formula: Expr, name: str, value: Expr) -> bool:
    try:
        return vanishes(tree.substitute(formula, {name: value}))
    except InputError:  # the sign changes at a pole
        return False
