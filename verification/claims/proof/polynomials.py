"""Formulas in many variables as quotients of polynomials, for proofs about signs.

A generator is a variable, a square root, an absolute value, or any other function, of which only a range is known. At a
point where the formula is defined, every generator has a real value in its range and no denominator is 0. The algebra
of ``formula.exact`` knows more functions, but it has too few generators and terms for a matrix.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from theorycalc.formula import singularities, tree
from theorycalc.formula.exact.ratios import TooLarge, as_fraction
from theorycalc.formula.tree import Expr
from verification.claims.proof.budget import MeteredEvaluator
from verification.claims.proof.goals import REAL_LINE, Edge, exact_end

_MOST_GENERATORS = 300
_MOST_PAIRS = 4_000_000  # of terms, in one product
_PAIRS_PER_OPERATION = 150
_HIGHEST_DEGREE = 500
_MOST_FACTORED = 4000  # terms
_HIGHEST_FACTORED = 100  # degree
_HALF = Fraction(1, 2)


class Quotient(NamedTuple):
    top: fmpq_mpoly
    bottom: fmpq_mpoly


class Root(NamedTuple):
    """A generator that is at least 0 and has this ``square``. An absolute value has the argument ``inside``."""

    square: fmpq_mpoly
    inside: fmpq_mpoly | None


class Polynomials:
    """A ring with room for the formulas. Its methods raise TooLarge. ``edges`` are the ranges of the generators."""

    def __init__(self, meter: MeteredEvaluator, box: Mapping[str, Edge], formulas: Sequence[Expr]) -> None:
        self.meter, self._box = meter, box
        self.size = min(1 + sum(map(_generators_needed, tree.nodes(*formulas))), _MOST_GENERATORS)
        self._ring = fmpq_mpoly_ctx.get(("v", self.size), "lex")
        self._one = self._ring.constant(1)
        self.edges: list[Edge] = []
        self.roots: dict[int, Root] = {}
        self._index: dict[Hashable, int] = {}
        self._done: dict[Expr, Quotient] = {}

    def quotient(self, formula: Expr) -> Quotient:
        for node in tree.nodes(formula):
            if node not in self._done:
                self._done[node] = self._node(node, [self._done[arg] for arg in node.args])
        return self._done[formula]

    def _node(self, node: Expr, args: list[Quotient]) -> Quotient:
        if node.op == "number":
            return Quotient(self._one * rational(node.value), self._one)
        if node.op == "symbol":
            return Quotient(self._generator(node, self._box[node.name]), self._one)
        if node.op in ("add", "mul"):
            return reduce(self._sum if node.op == "add" else self._product, args)
        if node.op == "abs":
            return self._absolute(args[0])
        if node.op in ("max", "min"):
            top, bottom = self._absolute(self._sum(args[0], Quotient(-args[1].top, args[1].bottom)))
            top, bottom = self._sum(self._sum(*args), Quotient(top if node.op == "max" else -top, bottom))
            return Quotient(top / 2, bottom)
        if node.op == "pow" and node.args[1].op == "number" and node.args[1].value.denominator <= 2:
            exponent = node.args[1].value
            return self._power(args[0] if exponent.denominator == 1 else self._root(args[0]), exponent.numerator)
        span = self.meter.over(node, {name: self._box[name].interval() for name in node.symbols})
        edge = Edge(exact_end(span.low), exact_end(span.high), span.open_low, span.open_high) if span.defined else None
        self.meter.spend(sum(len(part) for arg in args for part in arg))
        return Quotient(self._generator((node.op, str(args)), edge or REAL_LINE), self._one)

    def _generator(self, key: Hashable, edge: Edge, root: Root | None = None) -> fmpq_mpoly:
        if key not in self._index:
            if len(self.edges) == self.size:
                raise TooLarge
            self._index[key] = len(self.edges)
            self.roots |= {len(self.edges): root} if root else {}
            self.edges.append(edge)
        return self._ring.gen(self._index[key])

    def times(self, a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
        if len(a) * len(b) > _MOST_PAIRS or a.total_degree() + b.total_degree() > _HIGHEST_DEGREE:
            raise TooLarge
        self.meter.spend(1 + len(a) * len(b) // _PAIRS_PER_OPERATION)
        product = a * b
        if not product.is_zero() and product.leading_coefficient().height_bits() > tree.MAX_BITS:
            raise TooLarge
        return product

    def _lowest(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Quotient:
        top, bottom = self.reduced(top), self.reduced(bottom)
        if bottom.is_zero():
            raise TooLarge
        if not bottom.is_constant():
            self.meter.spend(2 + (len(top) + len(bottom)) // 8)
            common = top.gcd(bottom)
            top, bottom = top / common, bottom / common
        return Quotient(top / bottom.leading_coefficient(), bottom / bottom.leading_coefficient())

    def _sum(self, a: Quotient, b: Quotient) -> Quotient:
        common = a.bottom.gcd(b.bottom)
        top = self.times(a.top, b.bottom / common) + self.times(b.top, a.bottom / common)
        return self._lowest(top, self.times(a.bottom, b.bottom / common))

    def _product(self, a: Quotient, b: Quotient) -> Quotient:
        return self._lowest(self.times(a.top, b.top), self.times(a.bottom, b.bottom))

    def _power(self, base: Quotient, exponent: int) -> Quotient:
        if abs(exponent) > _HIGHEST_DEGREE:
            raise TooLarge
        base = base if exponent >= 0 else Quotient(base.bottom, base.top)
        return reduce(self._product, [base] * abs(exponent), Quotient(self._one, self._one))

    def _absolute(self, value: Quotient) -> Quotient:
        return self._lowest(self._size(value.top), self._size(value.bottom))

    def _size(self, p: fmpq_mpoly) -> fmpq_mpoly:
        if p.is_zero():
            return p
        scale = p.leading_coefficient()
        p = p / scale
        if not self.is_plainly_signed(p):
            p = self._generator(("abs", str(p)), Edge(Fraction(0), math.inf), Root(self.reduced(self.times(p, p)), p))
        return p * abs(scale)

    def _root(self, value: Quotient) -> Quotient:
        """√(p/q) = √(pq)/|q|. A square leaves the root only if what stays cannot be negative where the square is 0."""
        square, outside = self.times(*value), self._one
        if square.is_zero():
            return value
        number, factors = self.factors(square)
        rest = math.prod((factor for factor, power in factors if power % 2), start=self._one * number)
        for factor, power in factors:
            if power > 1 and (self.is_plainly_signed(rest) or (value.bottom % factor).is_zero()):
                square /= factor ** (power - power % 2)
                outside = self.times(outside, self._size(factor) ** (power // 2))
        exact = tree.power(as_fraction(square.leading_coefficient()) ** 2, _HALF / 2)
        if exact.op == "number":
            square, outside = square / rational(exact.value**2), outside * rational(exact.value)
        if not square.is_one():
            edge = Edge(Fraction(0), math.inf, open_low=self.is_plainly_signed(square, strict=True))
            outside *= self._generator(("root", str(square)), edge, Root(self.reduced(square), None))
        return self._lowest(outside, self._size(value.bottom))

    def reduced(self, p: fmpq_mpoly) -> fmpq_mpoly:
        """The same value, with no root in a power above the first."""
        for index, root in reversed(self.roots.items()):
            if p.degrees()[index] > 1:
                terms = self.coefficients(p, index)
                p = self._one * 0
                for k in reversed(range(0, len(terms), 2)):
                    odd = terms[k + 1] * self._ring.gen(index) if k + 1 < len(terms) else 0
                    p = self.times(p, root.square) + terms[k] + odd
        return p

    def coefficients(self, p: fmpq_mpoly, index: int, about: Fraction = Fraction(0)) -> list[fmpq_mpoly]:
        """Those of the powers of a generator's offset from a point, the lowest first."""
        found, place = [], rational(about)
        while not p.is_zero():
            self.meter.spend(2 + len(p) // 20)
            found.append(p.subs({index: place}))
            p = (p - found[-1]) / (self._ring.gen(index) - place)
        return found

    def factors(self, p: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
        """A number and powers whose product is p. A long polynomial stays whole."""
        if len(p) > _MOST_FACTORED or p.total_degree() > _HIGHEST_FACTORED:
            return fmpq(1), [(p, 1)]
        self.meter.spend(20 + 3 * len(p))
        number, factors = p.factor()
        return number, [(factor, int(power)) for factor, power in factors]

    def is_plainly_signed(self, p: fmpq_mpoly, *, strict: bool = False) -> bool:
        """Whether no term can be negative, and with ``strict`` one is surely positive."""
        self.meter.spend(2 + len(p) // 4)
        if any(coefficient < 0 for coefficient in p.coeffs()):
            return False
        used = [(index, self.edges[index]) for index in generators_of(p)]
        either = [index for index, edge in used if edge.low < 0]
        may_vanish = [index for index, edge in used if (edge.low, edge.open_low) <= (0, False)]
        terms = p.monoms()
        if any(powers[index] % 2 for powers in terms for index in either):
            return False
        return not strict or any(not any(powers[index] for index in may_vanish) for powers in terms)


def generators_of(p: fmpq_mpoly) -> list[int]:
    return [index for index, degree in enumerate(p.degrees()) if degree > 0]


def rational(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _generators_needed(node: Expr) -> int:
    if node.op in ("number", "add", "mul") or singularities.whole_exponent(node) is not None:
        return 0
    return 3 if node.op in ("pow", "abs", "max", "min") else 1
