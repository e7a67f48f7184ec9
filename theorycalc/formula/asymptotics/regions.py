"""The values that formulas can take on a box that inequalities cut down."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from theorycalc.core.errors import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import INFINITY
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import EVERYTHING, UNDEFINED, Interval
from theorycalc.formula.tree import Expr

_BITS = 128


class Ordering(NamedTuple):
    small: Expr
    large: Expr
    strict: bool = False


class Region:
    """The cases of the named variables that meet all the ``inequalities``, among which are the ends of their ranges."""

    def __init__(self, names: Sequence[str], inequalities: Sequence[Ordering]) -> None:
        self.inequalities = [each for each in inequalities if not _has_mean(each.large - each.small)]
        self._box = dict.fromkeys(names, EVERYTHING)
        self._spans: dict[Expr, Interval] = {}
        with working_precision(_BITS):
            for name in [*names] * min(len(names) + 1, 4):  # a bound passes from one variable to the next
                self._box[name] = self._narrowed(tree.symbol(name), self._box[name])

    def span(self, node: Expr) -> Interval:
        """An interval around the formula's values; ``UNDEFINED`` unless it surely has one in every case."""
        if node not in self._spans:
            with working_precision(_BITS):
                self._spans[node] = self._span(node)
        return self._spans[node]

    def _span(self, node: Expr) -> Interval:
        if node.op == "symbol":
            return self._box[node.name]
        if _has_mean(node):
            return UNDEFINED
        names = {arg: f"[{k}]" for k, arg in enumerate(node.args) if arg.symbols}
        step = (
            tree.rebuilt(node, tuple(tree.symbol(names[a]) if a in names else a for a in node.args)) if names else node
        )
        span = interval_function(step, list(names.values()))(*map(self.span, names))
        return self._narrowed(node, span) if names and span.defined and node.op in ("add", "mul") else span

    def _narrowed(self, node: Expr, span: Interval) -> Interval:
        """The span, given that each inequality's difference is at least 0, and its quotient at least 1."""
        for small, large, strict in self.inequalities:
            gap = large - small
            if gap.symbols.isdisjoint(node.symbols):
                continue
            excess, factor = Interval(0, INFINITY, strict), Interval(1, INFINITY, strict)
            span = span.meet(_on(self._box, node - gap) + excess).meet(_on(self._box, node + gap) - excess)
            if _on(self._box, small).above(strictly=True) and large != tree.ZERO:
                span = span.meet(_on(self._box, node * small / large) * factor)
                span = span.meet(_on(self._box, node * large / small) / factor)
        return span


def _on(box: Mapping[str, Interval], formula: Expr) -> Interval:
    try:
        formula = collected(formula)
    except InputError:  # it divides by zero
        return UNDEFINED
    names = sorted(formula.symbols)
    return interval_function(formula, names)(*(box[name] for name in names))


def _has_mean(formula: Expr) -> bool:
    return any(node.op == "E" for node in tree.nodes(formula))
