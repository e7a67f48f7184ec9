"""A formula rewritten, exactly, for the x beyond a point, so that what cancels there has cancelled already.

In float64, relu(x) − relu(x − 1) is 0 at x = 1e17. Beyond x = 1 it is x − (x − 1), which collects to 1.
"""

from functools import lru_cache

from flint import arb

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.grammar import instance
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import INFINITY
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.primitives import facts_of, primitive
from theorycalc.formula.tree import Expr

_BITS = 96


def split_form(op: str) -> str | None:
    """A function as its asymptote plus a remainder, if its entry has such a form."""
    return facts.split if (facts := primitive(op)) else None


def half_line(side: int, start: float) -> Interval:
    """The x for which side·x ≥ start."""
    span = Interval(arb(start), INFINITY, open_high=True)
    return span if side > 0 else -span


@lru_cache(maxsize=1024)
def far_form(expr: Expr, side: int, start: float) -> Expr:
    """A formula that equals this one wherever side·x ≥ start and this one has a value."""
    span = half_line(side, start)

    def sign(u: Expr) -> int:
        """The sign of u throughout, or 0. Multiplied out, terms can cancel, but also lose a sign that they had."""
        ranges = (values_over(form, span) for form in (u, collected(u, expand=True)))
        return next((1 if values.above() else -1 for values in ranges if values.nonzero), 0)

    def without_kinks(node: Expr) -> Expr:
        if node.symbols and (parts := singularities.branches(node)):
            return parts.on_side(found) if (found := sign(parts.switch)) else node
        if node.symbols and singularities.is_staircase(node):
            u = node.args[0]
            low = values_over(u, span).low
            nearby = [int(low.floor().fmpz()) + k for k in (0, 1)] if abs(low) < 2**53 else []
            return next((tree.number(k) for k in nearby if sign(u - k) == 1 and sign(u - (k + 1)) == -1), node)
        return node

    def without_cancellation(node: Expr) -> Expr:
        if (split := split_form(node.op)) and not values_over(u := node.args[0], span).finite:
            found = sign(u)
            splits = found > 0 or (found < 0 and facts_of(node.op).parity == -1)
            return found * instance(split, found * u) if splits else node
        return collected(node, expand=True) if node.op == "add" and node.symbols else without_kinks(node)

    try:
        with working_precision(_BITS):
            return tree.rewritten(tree.rewritten(expr, without_kinks), without_cancellation)
    except TheoryCalcError:  # a number grew too long
        return expr
