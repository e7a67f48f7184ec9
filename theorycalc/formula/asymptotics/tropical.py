"""Orders of magnitude in several variables, by linear programming in the logarithms.

Suppose that f/g is unbounded along a sequence of cases. Give each formula its *magnitude* there: log|value|, with
bounded differences ignored. The magnitude of a product is the sum of its factors', that of a sum of positive terms is
the largest of theirs, and p ≤ q orders those of p and q. These relations are linear with alternatives, and hold in an
ordered vector space, so they have a rational solution too. If they have none, f/g is bounded.

A value of 0 gets a magnitude far below all others, the same one for each variable. A logarithm that grows is of a
magnitude infinitely smaller than its argument's; "``SEPARATION`` times smaller" follows, and is linear. Of any other
function only its range is used. So "no solution" is always a proof. A solution is a direction in which to look, and
for sums, products, powers, max and min of positive variables it is one along which the ratio diverges.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.linear_systems import AtLeast, Clause, LinearForm, Point, solutions
from theorycalc.formula.asymptotics.regions import Region
from theorycalc.formula.asymptotics.scales import Scale, Undecided
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import Expr

SEPARATION = 10**9
MAX_NODES = 400
_LEVELS = 4  # t, log t, log log t and log log log t
_LARGEST_DENOMINATOR = 2000  # of a power; its square is far below SEPARATION, so the levels can be told apart
_BOUNDED = LinearForm()  # the magnitude of a constant

Ray = dict[str, Scale]  # each variable's order of growth as t → ∞


def excess_rays(numerator: Expr, denominator: Expr, region: Region, fixed: Collection[str] = ()) -> Iterator[Ray]:
    """Directions in which the ratio may diverge. If there is none, numerator ≤ C·denominator on the whole region.

    C may depend on the ``fixed`` variables. Raises Undecided at once if a side may be undefined, and after the last
    direction if the denominator may be negative.
    """
    if len(tree.nodes(numerator, denominator)) > MAX_NODES or not region.span(numerator + denominator).defined:
        raise Undecided
    if region.span(numerator).below() and region.span(denominator).above():
        return
    sizes = Magnitudes(region, fixed)
    excess = sizes.of_positive_part(numerator) - sizes(denominator)
    sizes.require(AtLeast(excess, 1))
    sizes.require_conditions()
    yield from sizes.rays()
    if not region.span(denominator).above():
        raise Undecided


class _Logarithm(NamedTuple):
    """The absolute value of the magnitude of some u, and the magnitude of log u."""

    argument: LinearForm
    value: LinearForm


class Magnitudes:
    """Gives each formula that is defined on the region its magnitude, and gathers what is known of them."""

    def __init__(self, region: Region, fixed: Collection[str] = ()) -> None:
        self._region, self._fixed = region, frozenset(fixed)
        self._forms: dict[Expr, LinearForm] = {}
        self._logarithms: list[_Logarithm] = []
        self._clauses: list[Clause] = []
        self._unknowns = 0

    def __call__(self, node: Expr) -> LinearForm:
        if node not in self._forms:
            self._forms[node] = self._magnitude(node)
        return self._forms[node]

    def of_positive_part(self, node: Expr) -> LinearForm:
        """A magnitude that is at least that of max(node, 0)."""
        terms = [term for term in tree.terms(node) if not self._region.span(term).below()]
        if not terms or len(terms) == len(tree.terms(node)):
            return self(node)
        return self._least([self(node), self(tree.add(*terms))])

    def require(self, *inequalities: AtLeast) -> None:
        self._clauses.append([inequalities])

    def require_conditions(self) -> None:
        """Add what the region's inequalities say, as they are written and with each term on its positive side."""
        span = self._region.span
        for small, large, _ in self._region.inequalities:
            if not span(large - small).defined:
                continue
            terms = tree.terms(collected(large - small))
            negative = tree.add(*(collected(-term) for term in terms if span(term).below()))
            others = tree.add(*(term for term in terms if not span(term).below()))
            for low, high in dict.fromkeys([(small, large), (negative, others)]):
                # Where both sides are 0 their magnitudes are in no order, unless they are two variables.
                ordered = span(low).nonzero or span(high).nonzero or low.op == high.op == "symbol"
                if low != tree.ZERO and span(low).above() and span(high).defined and ordered:
                    self.require(AtLeast(self(high) - self(low)))

    def rays(self) -> Iterator[Ray]:
        """The variables' orders in solutions of all that is required. Raises Undecided if the work is too great."""
        variables = {node.name: form for node, form in self._forms.items() if node.op == "symbol"}
        for point in solutions(self._clauses, self._unknowns):
            yield self._ray(variables, point)

    def _ray(self, variables: dict[str, LinearForm], point: Point) -> Ray:
        """A solution read as digits to the base ``SEPARATION``, of which that of log t is the largest logarithm's."""
        unit = max((logarithm.value.at(point) for logarithm in self._logarithms), default=Fraction(0))
        unit = unit * SEPARATION if unit > 0 else Fraction(1)
        digits = {name: _digits(form.at(point) / unit) for name, form in variables.items()}
        top = next((level for level in range(_LEVELS) if any(own[level] for own in digits.values())), 0)
        whole = least_whole_multiple([own[top] for own in digits.values()])
        return {
            name: Scale(tuple(map(tree.number, (whole * own[top], *own[top + 1 :])))) for name, own in digits.items()
        }

    def _magnitude(self, node: Expr) -> LinearForm:
        op, args, span = node.op, node.args, self._region.span
        if node.symbols <= self._fixed and span(node).nonzero:
            return _BOUNDED
        if op == "mul":
            return sum(map(self, args), _BOUNDED)
        if op == "abs":
            return self(args[0])
        if op == "pow" and args[1].op == "number":
            return args[1].value * self(args[0])
        if op in ("add", "max", "min") and all(span(arg).above() for arg in args):
            return (self._least if op == "min" else self._greatest)([self(arg) for arg in args])
        if op == "add" and (tidy := collected(node)) != node and span(tidy).defined and collected(tidy) == tidy:
            return self(tidy)
        size = self._unknown()
        if span(node).finite or node.symbols <= self._fixed:
            self.require(AtLeast(-1 * size))
        if span(node).sign:
            self.require(AtLeast(size))
        self._relate(node, size)
        return size

    def _relate(self, node: Expr, size: LinearForm) -> None:
        """Add what ties a node's magnitude to its arguments', though they do not fix it."""
        op, args, span = node.op, node.args, self._region.span
        if op == "add":
            self._relate_sum(args, size)
        elif op in ("max", "min"):
            self._clauses.append([_equal(size, self(arg)) for arg in args])
            outweighed = [arg for arg in args if (span(arg).above() if op == "max" else span(arg).below())]
            self.require(*(AtLeast(size - self(arg)) for arg in outweighed if span(arg).nonzero or span(node).nonzero))
        elif op == "log":
            self._relate_logarithm(self(args[0]), size)
            if span(step := collected(args[0] - 1)).above():  # log(1 + w) is of the order of w while that is bounded
                self._clauses.append([[AtLeast(self(step), 1)], _equal(size, self(step))])
        elif op == "exp":
            self._relate_logarithm(size, self(args[0]))
        elif singularities.is_staircase(node):
            self._clauses.append([[AtLeast(-1 * self(args[0])), AtLeast(-1 * size)], _equal(size, self(args[0]))])

    def _relate_sum(self, terms: Sequence[Expr], size: LinearForm) -> None:
        """A sum is as large as its largest term, unless two that may differ in sign are that large."""
        span = self._region.span
        positive = [term for term in terms if span(term).above()]
        negative = [term for term in terms if span(term).below() and term not in positive]
        groups = [positive, negative, *([term] for term in terms if term not in (*positive, *negative))]
        sizes = [self._greatest([self(term) for term in group]) for group in groups if group]
        top = self._greatest(sizes)
        self.require(AtLeast(top - size))
        ties = ([AtLeast(a - top), AtLeast(b - top)] for a, b in itertools.combinations(sizes, 2))
        self._clauses.append([[AtLeast(size - top)], *ties])

    def _relate_logarithm(self, argument: LinearForm, value: LinearForm) -> None:
        new = _Logarithm(self._greatest([argument, -1 * argument]), value)
        bounded = [AtLeast(-1 * new.argument), AtLeast(-1 * value)]
        self._clauses.append([bounded, [AtLeast(value, 1), AtLeast(new.argument - SEPARATION * value)]])
        for old in self._logarithms:
            for a, b in ((new, old), (old, new)):  # if v grows and u is at most a power of it, log u ≲ log v
                beyond = AtLeast(a.argument - SEPARATION * b.argument)
                self._clauses.append([[AtLeast(b.value - a.value)], [AtLeast(-1 * b.argument)], [beyond]])
        self._logarithms.append(new)

    def _greatest(self, forms: Sequence[LinearForm]) -> LinearForm:
        if all(form == forms[0] for form in forms):
            return forms[0]
        top = self._unknown()
        self.require(*(AtLeast(top - form) for form in forms))
        self._clauses.append([[AtLeast(form - top)] for form in forms])
        return top

    def _least(self, forms: Sequence[LinearForm]) -> LinearForm:
        return -1 * self._greatest([-1 * form for form in forms])

    def _unknown(self) -> LinearForm:
        self._unknowns += 1
        return LinearForm({self._unknowns - 1: Fraction(1)})


def least_whole_multiple(powers: Collection[Fraction]) -> Fraction:
    """The least positive factor that makes them all whole; 1 if they are all 0."""
    return Fraction(math.lcm(*(p.denominator for p in powers)), math.gcd(*(p.numerator for p in powers)) or 1)


def _equal(a: LinearForm, b: LinearForm) -> list[AtLeast]:
    return [AtLeast(a - b), AtLeast(b - a)]


def _digits(value: Fraction) -> list[Fraction]:
    digits = []
    for _ in range(_LEVELS):
        digits.append(value.limit_denominator(_LARGEST_DENOMINATOR))
        value = (value - digits[-1]) * SEPARATION
    return digits
