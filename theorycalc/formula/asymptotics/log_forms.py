"""A formula far out as a function of s = log |x|, where it is one up to negative powers of x.

On the right, atan(x)·asinh(3x) is π/2·(s + log 6). Such a form goes on long after x has left the floats.
"""

import math
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import ending, law_past_cancelling
from theorycalc.formula.asymptotics.far_forms import far_form, values_beyond
from theorycalc.formula.grammar import instance, template
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.wide import LOGARITHMS
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import ZERO, Expr, X

_FAR = 2.0**40  # from here on a far form must hold
_BITS = 64  # for the signs of factors


class _LogTerm(NamedTuple):
    """|x|^``degree`` times a ``factor``, in which the symbol x stands for s."""

    degree: Fraction | float
    factor: Expr

    @property
    def level(self) -> Expr:
        if self.degree > 0:
            raise _NoForm
        return ZERO if self.degree else self.factor


class _NoForm(Exception):
    pass


def has_logarithm(expr: Expr) -> bool:
    return any(node.op in LOGARITHMS and node.symbols for node in tree.nodes(expr))


def log_form(expr: Expr, side: int, start: float) -> Expr | None:
    """The form towards side·∞ for s ≥ start, with the symbol x for s; None if the rules find none.

    Only leading powers of x are kept. Where those cancel, or fade slowly, the form is wrong at every s, so the caller
    must compare it with some values of the formula.
    """
    # A far form has no exponentials left under a logarithm, but is slower to find.
    for is_far in (False, True):
        with suppress(_NoForm, TheoryCalcError), working_precision(_BITS):
            return _Leading(side, start).term(far_form(expr, side, _FAR) if is_far else expr).level
    return None


class _Leading(NamedTuple):
    side: int
    start: float

    def term(self, node: Expr) -> _LogTerm:
        if not has_logarithm(node):
            return self._of_powers(node)
        if (parts := singularities.branches(node)) and (switch := self.term(parts.switch)).degree:
            return self.term(parts.on_side(self._sign(switch)))
        terms = [self.term(arg) for arg in node.args]
        degrees, factors = zip(*terms, strict=True)
        if node.op == "add":
            leading = tree.add(*(term.factor for term in terms if term.degree == max(degrees)))
            return _LogTerm(max(degrees), collected(leading))
        if node.op == "mul":
            return _LogTerm(sum(degrees), tree.mul(*factors))
        if degrees[0] and node.op == "pow" and node.args[1].op == "number" and math.isfinite(degrees[0]):
            return _LogTerm(degrees[0] * node.args[1].value, factors[0] ** node.args[1])
        if node.op == "log" and math.isfinite(degrees[0]):
            return _LogTerm(0, Fraction(degrees[0]) * X + tree.call("log", factors[0]))
        if degrees[0] > 0:
            return self._of_large(node, self._sign(terms[0]))
        return _LogTerm(0, tree.rebuilt(node, tuple(term.level for term in terms)))

    def _of_powers(self, node: Expr) -> _LogTerm:
        if (law := law_past_cancelling(node, self.side)) is not None:
            degree, factor = law.degree, law.coefficient
        elif (limit := ending(node, self.side).limit) is not None:
            degree, factor = 0, limit
        else:
            raise _NoForm
        return _LogTerm(-math.inf if factor == ZERO else degree, factor)

    def _of_large(self, node: Expr, sign: int) -> _LogTerm:
        """A function whose argument tends to sign·∞ like a power."""
        if (facts := primitive(node.op)) is None or (far := facts.limits[sign > 0]) is None:
            raise _NoForm
        if not far.limit.endswith("inf"):
            return self.term(template(far.limit))
        if facts.explosive or singularities.is_staircase(node):
            raise _NoForm
        return self.term(instance(far.formula, node.args[0]))

    def _sign(self, term: _LogTerm) -> int:
        if not (values := values_beyond(term.factor, 1, self.start)).nonzero:
            raise _NoForm
        return 1 if values.above() else -1
