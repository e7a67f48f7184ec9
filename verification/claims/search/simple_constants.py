"""The simple exact numbers in an interval, which are where the two sides of a lemma tend to touch."""

import math
from collections.abc import Callable
from fractions import Fraction

from theorycalc.formula import tree
from theorycalc.formula.tree import Expr

_LARGEST_PART = 100

# Each form is an increasing function of x > 0 that may be a fraction q, and the formula for x in terms of q.
_FORMS: list[tuple[Callable[[float], float], Callable[[Fraction], Expr]]] = [
    (lambda x: x, tree.number),
    (lambda x: x / math.pi, lambda q: q * tree.PI),
    (lambda x: x * x, lambda q: tree.number(q) ** Fraction(1, 2)),
    (math.log, lambda q: tree.call("exp", q)),
    (math.exp, lambda q: tree.call("log", q)),
]


def closed_forms(low: float, high: float) -> list[Expr]:
    """The simplest number of each form q, q·π, √q, exp(q) and log(q) between two numbers of one sign."""
    if high < 0:
        return [-value for value in closed_forms(-high, -low)]
    if not 0 < low <= high < 700:
        return []
    fractions = [(simplest_between(Fraction(f(low)), Fraction(f(high))), build) for f, build in _FORMS]
    return [build(q) for q, build in fractions if q and q.denominator <= _LARGEST_PART and q < _LARGEST_PART**2]


def simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """A fraction of least denominator between two others, from their continued fractions."""
    if math.ceil(low) <= high:
        return Fraction(min(max(0, math.ceil(low)), math.floor(high)))
    whole = math.floor(low)
    return whole + 1 / simplest_between(1 / (high - whole), 1 / (low - whole))
