"""Where rounding can spoil a formula's values, read from its form; and the nudged formula that shows by how much."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache, lru_cache
from itertools import count

from theorycalc.core.floats import EPS
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import power_law
from theorycalc.formula.calculus import affine_parts, derivative
from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Program
from theorycalc.formula.grammar import template
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.numbers.rescue import is_exponential, shrinks
from theorycalc.formula.primitives import primitive
from theorycalc.formula.singularities import (
    has_jumps,
    has_kinks,
    is_difference,
    is_staircase,
    uncancelled_size,
    whole_exponent,
)
from theorycalc.formula.tree import Expr

NUDGE = 2.0**-44
TOLERATED_MOVE = 64 * NUDGE  # of a value under the nudges: so rounding costs it some tens of units in the last place
_FLAT = 32  # floats x to one float of the argument, beyond which a mesh would find steps in its rounding
_JUMP_ULPS = 4  # the rounding of a sum of functions, in units of EPS times their sizes


def may_cancel(expr: Expr) -> bool:
    """Whether rounding can be amplified: not in a product of primitives of affine arguments, nor by tanh of one."""
    for node in tree.nodes(expr):
        varies = node.op != "mul" and [arg for arg in node.args if arg.symbols and affine_parts(arg) is None]
        if varies and not _selects(node) and not _is_tempering(node):
            return True
    return False


def _selects(node: Expr) -> bool:
    return has_kinks(node.op) and not has_jumps(node.op)


def _is_tempering(node: Expr) -> bool:
    """Whether it is a square, or an odd function that flattens out. A relative error then at most doubles."""
    if (facts := primitive(node.op)) is None:
        return whole_exponent(node) == 2
    return facts.parity == -1 and facts.total and bool(facts.direction) and not (facts.explosive or facts.kinks)


def jump_margins(jumps: list[Expr]) -> list[Expr]:
    """Formulas that are negative where rounding may have put an argument on the wrong side. A nudge can leave it there.

    An argument that does not cancel is in doubt only where it nears a step so slowly that many floats x lie there.
    """
    margins = []
    for jump in jumps:
        u = jump.args[0]
        gap = tree.call("min", u - jump, jump + 1 - u) if is_staircase(jump) else tree.call("abs", u)
        rounding = Fraction(_JUMP_ULPS * EPS) * uncancelled_size(u)
        if is_difference(u):
            margins.append(gap - rounding)
        elif is_staircase(jump):
            is_flat = tree.call("step", tree.call("abs", u) - _FLAT * tree.call("abs", tree.X * derivative(u)))
            margins.append(gap - rounding * is_flat * tree.call("sign", gap))
    return margins


def hidden_overflows(expr: Expr) -> list[Expr]:
    """The arguments of logarithms and roots, in which far out even a low power overflows. The value may hide that."""
    inner = (node for node in tree.nodes(expr)[:-1] if node.symbols and shrinks(node))
    return [node.args[0] for node in inner if affine_parts(node.args[0]) is None and not is_exponential(node.args[0])]


def signs_of_rounding(jumps: list[Expr]) -> list[Expr]:
    """Formulas of which one is 0 wherever it may be rounding that puts an argument on a jump.

    An argument with kinks can rest there exactly, as in step(relu(x)). It is in doubt only where a smooth function
    inside has reached an end of its range.
    """
    if not jumps:
        return []
    inner = [node for node in tree.nodes(*(jump.args[0] for jump in jumps)) if node.symbols]
    if not any(has_kinks(node.op) for node in inner):
        return [tree.ZERO]
    smooth = [(node, facts) for node in inner if (facts := primitive(node.op)) and not facts.kinks]
    return [node - template(end) for node, facts in smooth for end in facts.range[:2] if end is not None]


@lru_cache(maxsize=64)
def has_cancelling_growth(expr: Expr) -> bool:
    """Whether a sum in the formula has terms that grow and cancel."""
    sums = [node for node in tree.nodes(expr) if node.op == "add" and sum(bool(arg.symbols) for arg in node.args) > 1]
    return any(_growth_cancels(node, side) for node in sums if affine_parts(node) is None for side in (1, -1))


def _growth_cancels(node: Expr, side: int) -> bool:
    """Whether the leading terms of a sum grow and cancel."""
    growing = [arg for arg in node.args if (law := power_law(arg, side)) is not None and law.degree > 0]
    return len(growing) > 1 and power_law(tree.add(*growing), side) is None


def _is_whole(node: Expr) -> bool:
    """Whether the node is made of whole numbers and steps, which floats hold exactly."""
    if node.op in ("add", "mul"):
        return all(map(_is_whole, node.args))
    return has_jumps(node.op) or (node.op == "number" and node.value.denominator == 1)


def _is_scaled_whole(node: Expr) -> bool:
    """Whether the node is a multiple of a staircase of x, and so as good as x itself."""
    varying = [arg for arg in node.args if arg.symbols]
    return (
        node.op == "mul" and len(varying) == 1 and is_staircase(varying[0]) and bool(affine_parts(varying[0].args[0]))
    )


@cache
def _nudge_factor(turn: int) -> Expr:
    """The sines of whole numbers have no rational relation, so no set of nudges cancels."""
    return tree.number(Fraction(1 + NUDGE * (-1) ** turn * (0.5 + abs(math.sin(turn + 1)))))


@lru_cache(maxsize=64)
def nudged_program(expr: Expr, variables: tuple[str | Expr, ...] = ("x",)) -> Program:
    return Program(nudged_formula(expr), variables, array_library())


@lru_cache(maxsize=64)
def nudged_formula(expr: Expr) -> Expr:
    """The formula in which each inner result is off by a few hundred units in the last place, in a fixed pattern."""
    turns = count()

    def nudge(node: Expr) -> Expr:
        return Expr("mul", (_nudge_factor(next(turns)), node))

    def is_exact(node: Expr) -> bool:
        """Whether the node only selects a value, or adds up whole numbers."""
        return has_kinks(node.op) or (node.op in ("add", "mul") and all(map(_is_whole, node.args)))

    def nudged_choices(node: Expr) -> Expr:
        """A level that floats hold stays exact, so that a difference of two clips is not in doubt where it is 0."""
        if _selects(node):
            return Expr(node.op, tuple(map(nudged_choices, node.args)))
        return node if node.op == "number" and constant_value(node) == node.value else nudge(nudged.get(node, node))

    nudged: dict[Expr, Expr] = {}
    for node in tree.nodes(expr):
        if node.op == "mul" and node.symbols and _selects(node.args[-1]) and node.args[:-1] == (-tree.ONE,):
            nudged[node] = -nudged_choices(node.args[-1])
        elif affine_parts(node) is None and not _is_scaled_whole(node):
            # An affine argument is as good as x itself, but as a term of a sum it can swamp the others.
            args = [
                nudged.get(arg) or (nudge(arg) if node.op == "add" and not is_exact(node) else arg) for arg in node.args
            ]
            inner = Expr(node.op, tuple(args))
            nudged[node] = inner if is_exact(node) else nudge(inner)
    return nudged[expr]
