"""Signs by exact algebra, for more variables than boxes can cover: roots go first, then one variable at a time."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from fractions import Fraction

from flint import fmpq, fmpq_mpoly

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.exact.ratios import TooLarge
from theorycalc.formula.tree import Expr
from verification.claims.proof.budget import LONGEST, MeteredEvaluator
from verification.claims.proof.goals import Edge, Goal, Sign
from verification.claims.proof.polynomials import Polynomials, generators_of, rational

_DEEPEST = 60
_SAMPLES = 6
_MOST_TRIED = 2  # ways to eliminate a variable from one polynomial
_MOST_ORDERED = 4  # variables whose orders are all tried
_HIGHEST_ORDERED = 8  # degree
_SHARE = 0.5  # of the work that is left, for one claim

Claims = list[tuple[fmpq_mpoly, bool]]  # polynomials that are to be at least 0, or if marked above 0


class Elimination:
    """Proves claims about the ``formulas`` and their subformulas on a domain, wherever they are defined."""

    def __init__(self, meter: MeteredEvaluator, domain: Goal, formulas: Sequence[Expr]) -> None:
        self._meter, self._domain, self._formulas = meter, domain, formulas

    def shows(self, claim: Sign) -> bool:
        with self._meter.share(_SHARE):
            try:
                if self._on_the_box.shows(claim):
                    return True
                values, signs = self._under_conditions
                return bool(values) and signs.shows(Sign(tree.substitute(claim.expr, values), claim.strict))
            except (InputError, OverflowError):  # exact numbers past their limit
                return False
        return False

    @cached_property
    def _on_the_box(self) -> _Signs:
        return _Signs(Polynomials(self._meter, self._domain.box, self._formulas))

    @cached_property
    def _under_conditions(self) -> tuple[dict[str, Expr], _Signs]:
        """The variables in terms of new ones of the same names, whose box meets some of the conditions by itself."""
        box, values = dict(self._domain.box), dict[str, Expr]()
        for gap, strict in self._domain.conditions:
            gap = tree.substitute(gap, values)
            unused = [name for name in reversed(box) if name in gap.symbols and name not in values]
            for name in unused if len(gap.symbols) > 1 and gap.size < LONGEST else ():
                parts = affine_parts(gap, name)
                slope = parts and self._meter.over(parts[0], {each: box[each].interval() for each in gap.symbols})
                if parts and slope and slope.nonzero:
                    side = 1 if slope.above() else -1
                    value, box[name] = _beyond(-parts[1] / parts[0], side, strict, tree.symbol(name), box[name])
                    values = {key: tree.substitute(old, {name: value}) for key, old in values.items()} | {name: value}
                    break
        return values, _Signs(Polynomials(self._meter, box, [*self._formulas, *values.values()]))


def _beyond(bound: Expr, side: int, strict: bool, t: Expr, edge: Edge) -> tuple[Expr, Edge]:
    """A formula in t, and a range of t, that cover the part of an edge on one side of a bound."""
    end, is_open = (edge.high, edge.open_high) if side > 0 else (edge.low, edge.open_low)
    if isinstance(end, Fraction):
        return bound + t * (end - bound), Edge(Fraction(0), Fraction(1), strict, is_open)
    return bound + side * t, Edge(Fraction(0), math.inf, strict, True)


class _Signs:
    """A polynomial with roots is signed where they have their values, and one without on the whole box."""

    def __init__(self, ring: Polynomials) -> None:
        self._ring, self._depth = ring, 0
        self._known: dict[tuple[str, bool], bool] = {}
        self._stream = random.Random(0)
        self._points: list[list[fmpq]] = [[fmpq(0)] * ring.size for _ in range(_SAMPLES)]
        self._sampled = 0

    def shows(self, claim: Sign) -> bool:
        self._depth = 0
        try:
            top, bottom = self._ring.quotient(claim.expr)
            if top.is_zero():
                return not claim.strict
            side = self._side(bottom, strict=False)
            return self._holds(top * side if side else self._ring.times(top, bottom), claim.strict)
        except TooLarge:
            return False

    def _side(self, p: fmpq_mpoly, *, strict: bool) -> int:
        return next((side for side in (1, -1) if self._holds(p * side, strict)), 0)

    def _holds(self, p: fmpq_mpoly, strict: bool = False) -> bool:
        p = self._ring.reduced(p)
        if self._ring.is_plainly_signed(p, strict=strict):
            return True
        if p.is_constant() or self._depth > _DEEPEST or self._fails_at_a_sample(p, strict):
            return False
        self._ring.meter.spend(20 + len(p))
        if (key := (str(p / abs(p.leading_coefficient())), strict)) not in self._known:
            self._depth += 1
            self._known[key] = self._by_factors(p, strict) or any(
                all(self._holds(*claim) for claim in claims) for claims in self._ways(p, strict)
            )
            self._depth -= 1
        return self._known[key]

    def _fails_at_a_sample(self, p: fmpq_mpoly, strict: bool) -> bool:
        """This only saves work: no proof rests on the samples."""
        if self._roots_in(p):
            return False
        for index in range(self._sampled, len(self._ring.edges)):
            for point in self._points:
                point[index] = rational(_member(self._ring.edges[index], self._stream))
        self._sampled = len(self._ring.edges)
        self._ring.meter.spend(10 + len(p) // 2)
        return any((value := p(*point)) < 0 or (strict and value == 0) for point in self._points)

    def _roots_in(self, p: fmpq_mpoly) -> list[int]:
        return [index for index in generators_of(p) if index in self._ring.roots]

    def _by_factors(self, p: fmpq_mpoly, strict: bool) -> bool:
        number, factors = self._ring.factors(p)
        if [power for _, power in factors] == [1]:
            return False
        for factor, power in sorted(factors, key=lambda pair: len(pair[0])):
            if number and (strict or power % 2):
                number *= self._side(factor, strict=strict) ** power
        return number > 0

    def _ways(self, p: fmpq_mpoly, strict: bool) -> Iterator[Claims]:
        """Sets of simpler claims, each of which implies this one."""
        constant = p(*[fmpq(0)] * self._ring.size)
        if strict and constant > 0:
            yield [(p - constant, False)]
        if roots := self._roots_in(p):
            if len(parts := self._independent_parts(p - constant)) > 1 and constant >= 0 and not strict:
                yield [(part, False) for part in parts]
            yield from self._without_a_root(p, roots, strict)
            return
        tried = 0
        for claims in self._without_a_variable(p, strict):
            if not any(self._fails_at_a_sample(*claim) for claim in claims):
                yield claims
                tried += 1
            if tried == _MOST_TRIED:
                return

    def _independent_parts(self, p: fmpq_mpoly) -> list[fmpq_mpoly]:
        """Polynomials that add up to p and share no variable, even under their roots."""
        self._ring.meter.spend(5 * len(p))
        groups: list[tuple[set[int], fmpq_mpoly]] = []
        for powers, coefficient in p.terms():
            part = p.context().term(coefficient, powers)
            used = set(generators_of(part))
            for index, root in reversed(self._ring.roots.items()):
                used.update(generators_of(root.square) if index in used else ())
            apart = [group for group in groups if used.isdisjoint(group[0])]
            for others, terms in groups:
                if not used.isdisjoint(others):
                    used, part = used | others, part + terms
            groups = [*apart, (used, part)]
        return [part for _, part in groups]

    def _without_a_root(self, p: fmpq_mpoly, roots: list[int], strict: bool) -> Iterator[Claims]:
        """For p = a + b·r, with a root r that stands under no other. One that is subtracted goes first."""
        ring = self._ring
        inner = {index for outer in roots for index in generators_of(ring.roots[outer].square)}
        split = {index: ring.coefficients(p, index) for index in roots if index not in inner}
        index = max(split, key=lambda k: (ring.is_plainly_signed(-split[k][1]), ring.roots[k].inside is None, k))
        (a, b), (square, inside) = split[index], ring.roots[index]
        yield [(b, False), (a, strict)]
        if inside is not None:
            either = [(a + side * ring.times(b, inside), strict) for side in (1, -1)]
            yield either
            yield from ([(b, False), claim] for claim in either)
        excess = ring.times(a, a) - ring.times(ring.times(b, b), square)
        yield [(b, False), (-excess, strict)]
        yield [(a, False), (excess, strict)]

    def _without_a_variable(self, p: fmpq_mpoly, strict: bool) -> Iterator[Claims]:
        ring, degrees = self._ring, p.degrees()
        edges = {index: ring.edges[index] for index in sorted(generators_of(p), key=lambda k: (degrees[k], -k))}
        for index, edge in edges.items():
            if not edge.bounded:
                yield from self._by_coefficients(p, index, edge, strict)
        few = 2 < len(edges) <= _MOST_ORDERED and p.total_degree() <= _HIGHEST_ORDERED
        if few and not strict and all(edge.low >= 0 for edge in edges.values()):
            yield from self._by_orders(p, list(edges))
        for index in edges:
            if degrees[index] == 2:
                c, b, a = ring.coefficients(p, index)
                yield [(a, False), (c, False), (4 * ring.times(a, c) - ring.times(b, b), strict)]
        for index, edge in edges.items():
            if edge.bounded:
                yield from self._by_coefficients(p, index, edge, strict)

    def _by_orders(self, p: fmpq_mpoly, indices: list[int]) -> Iterator[Claims]:
        """Numbers that are not negative are, in some order, a, a + b, a + b + c, …: enough if no term is negative."""
        variables = p.context().gens()
        for order in itertools.permutations(indices):
            self._ring.meter.spend(len(p) * math.comb(int(p.total_degree()) + len(indices), len(indices)) // 20)
            sums = dict(zip(order, itertools.accumulate(variables[index] for index in order), strict=True))
            if min(p.compose(*(sums.get(index, x) for index, x in enumerate(variables))).coeffs()) < 0:
                return
        yield []

    def _by_coefficients(self, p: fmpq_mpoly, index: int, edge: Edge, strict: bool) -> Iterator[Claims]:
        """In powers of the distance from a half-line's end, or in Bernstein's basis on a bounded range.

        Inside the range each member of the basis is positive. At an end only the first or the last is.
        """
        low, high = edge.low, edge.high
        if isinstance(low, Fraction):
            terms, closed = self._ring.coefficients(p, index, low), [] if edge.open_low else [0]
            if isinstance(high, Fraction):
                n, scaled = len(terms) - 1, [term * rational((high - low) ** k) for k, term in enumerate(terms)]
                self._ring.meter.spend(n * n * (1 + len(p) // 100))
                terms = [sum((scaled[k] * math.comb(n - k, j - k) for k in range(j)), scaled[j]) for j in range(n + 1)]
                closed += [] if edge.open_high else [n]
        elif isinstance(high, Fraction):
            terms = [-term if k % 2 else term for k, term in enumerate(self._ring.coefficients(p, index, high))]
            closed = [] if edge.open_high else [0]
        else:
            return
        nonzero = [k for k, term in enumerate(terms) if not term.is_zero()]
        for positive in [[]] if not strict else [closed] if closed else [nonzero[-1:], nonzero[:1]]:
            yield [(term, k in positive) for k, term in enumerate(terms)]


def _member(edge: Edge, stream: random.Random) -> Fraction:
    share = Fraction(stream.randrange(1, 256), 256)
    if isinstance(edge.low, Fraction) and isinstance(edge.high, Fraction):
        return edge.low + share * (edge.high - edge.low)
    distance = (share / (1 - share)) ** 2
    if isinstance(edge.low, Fraction):
        return edge.low + distance
    return edge.high - distance if isinstance(edge.high, Fraction) else stream.choice((1, -1)) * distance
