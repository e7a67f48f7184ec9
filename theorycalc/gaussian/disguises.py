"""Formulas that are constant, but for single points, though their form does not say so."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts, split_constant
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.like_terms import collected
from theorycalc.formula.respelling import respelt
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import Activation

_PROBES = np.array([-2.7183, -0.5772, 0.3010, 1.6180, 7.3891])
_ANY_PLACE = Fraction(37, 101)  # an analytic function that is not 0 here vanishes only at points
_BITS = 96


def undisguised(f: Activation) -> Activation:
    """The constant that the function is almost everywhere, if that can be shown, and otherwise the function, respelt.

    Floats would find detail in one such: they put the steps of floor(x + 1) − floor(x) in slightly different places,
    and may hit the zero of sign((x + 2)²).
    """
    if f.expr is None:
        return f
    if (plain := respelt(f.expr)) != f.expr:
        return undisguised(replace(f, expr=plain))
    nodes = [node for node in tree.nodes(f.expr) if node.symbols]
    switches = [switch for switch in map(singularities.switch, nodes) if switch is not None]
    may_cancel = sum(map(singularities.is_staircase, nodes)) > 1
    if (not may_cancel and all(map(affine_parts, switches))) or any(map(singularities.is_partial, nodes)):
        return f
    if not may_cancel and np.ptp(f(_PROBES)) != 0:
        return f
    with working_precision(_BITS):
        plain = collected(tree.rewritten(f.expr, lambda node: _without_whole_shift(_on_its_branch(node))))
    return f if plain.symbols else replace(f, expr=plain)


def _without_whole_shift(node: Expr) -> Expr:
    if not node.symbols or not singularities.is_staircase(node):
        return node
    whole = math.floor(split_constant(node.args[0])[0].value)
    return tree.call(node.op, collected(node.args[0] - whole)) + whole


def _on_its_branch(node: Expr) -> Expr:
    """A kink or a jump that its argument never crosses, as the one branch that applies."""
    from theorycalc.formula.numbers.interval_functions import values_over
    from theorycalc.formula.numbers.intervals import EVERYTHING

    if not node.symbols or (switch := singularities.switch(node)) is None:
        return node
    values = values_over(switch, EVERYTHING)
    if (parts := singularities.branches(node)) is None:
        if not abs(values.low) < 2**53:
            return node
        step = int(values.low.floor().fmpz())
        stays = values.below(step + 1, strictly=not only_touches_zero(switch - step - 1))
        return tree.number(step) if stays else node
    side = 1 if values.above() else -1 if values.below() else 0
    stays = not parts.jumps or values.nonzero or only_touches_zero(switch)
    return parts.on_side(side) if side and stays else node


def only_touches_zero(expr: Expr) -> bool:
    """Whether its zeros are single points, as those of an analytic function are that is not 0 everywhere."""
    is_analytic = not any(node.symbols and singularities.has_kinks(node.op) for node in tree.nodes(expr))
    return is_analytic and bool(constant_sign(tree.substitute(expr, {"x": _ANY_PLACE})))
