"""Where a node of the tree is undefined, bends or jumps: the entries of ``primitives``, applied to its arguments."""

import math
from fractions import Fraction
from typing import Literal, NamedTuple

from theorycalc.formula import tree
from theorycalc.formula.facts import Bend, Integers, Stairs
from theorycalc.formula.grammar import instance
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr


class DomainLimit(NamedTuple):
    """A node is real only where ``expr`` is at least 0, or with ``strict`` above 0."""

    expr: Expr
    strict: bool


class Branches(NamedTuple):
    """What a node equals where ``switch`` is below, at and above 0."""

    switch: Expr
    below: Expr
    at: Expr
    above: Expr
    jumps: bool

    def on_side(self, sign: int) -> Expr:
        return self.above if sign > 0 else self.below if sign < 0 else self.at


class Guard(NamedTuple):
    """An expression at whose zeros a node is not analytic.

    At a ``kink`` it may bend or jump, and at a ``pole`` it may blow up. At the edge of its ``domain`` it may blow up
    too, and it is not real where the guard is negative.
    """

    expr: Expr
    kind: Literal["kink", "pole", "domain"]


def whole_exponent(node: Expr) -> int | None:
    """The exponent of a power, if it is a whole number by its form."""
    exponent = node.args[1] if node.op == "pow" else None
    return int(exponent.value) if exponent and exponent.op == "number" and exponent.value.denominator == 1 else None


def domain_limits(node: Expr) -> list[DomainLimit]:
    """The inequalities that bound the node's domain.

    A power whose exponent is not a number has values outside them too, wherever that exponent is whole.
    """
    if node.op == "pow":
        return [] if whole_exponent(node) is not None else [DomainLimit(node.args[0], node.args[1].value < 0)]
    if (facts := primitive(node.op)) is None:
        return []
    u, (low, high, open_low, open_high) = node.args[0], facts.domain
    above = [] if high is None else [DomainLimit(Fraction(high) - u, open_high)]
    return above + ([] if low is None else [DomainLimit(u - Fraction(low), open_low)])


def poles(node: Expr) -> Integers | None:
    """The values of its first argument, inside the domain, at which the node is unbounded."""
    if node.op == "pow":
        return Integers(0, 0) if (whole_exponent(node) or 0) < 0 else None
    facts = primitive(node.op)
    return facts.poles if facts else None


def branches(node: Expr) -> Branches | None:
    """The smooth pieces of a node that has one kink or jump."""
    if node.op in ("max", "min"):
        u, v = node.args
        return Branches(u - v, v, u, u, jumps=False) if node.op == "max" else Branches(u - v, u, u, v, jumps=False)
    facts = primitive(node.op)
    if facts is None or not isinstance(facts.kinks, Bend):
        return None
    u, bend = node.args[0], facts.kinks
    return Branches(u, instance(bend.below, u), instance(bend.at, u), instance(bend.above, u), bend.jumps)


def is_staircase(node: Expr) -> bool:
    """Whether the node is the whole part of its argument."""
    facts = primitive(node.op)
    return facts is not None and isinstance(facts.kinks, Stairs)


def has_kinks(op: str) -> bool:
    """Whether such a node may bend or jump."""
    facts = primitive(op)
    return facts.kinks is not None if facts else op in ("max", "min")


def has_jumps(op: str) -> bool:
    facts = primitive(op)
    return facts is not None and facts.jumps


def may_jump(*formulas: Expr) -> bool:
    """Whether any of their nodes may."""
    return any(any(map(has_jumps, tree.operations(formula))) for formula in formulas)


def is_partial(node: Expr) -> bool:
    """Whether the node may have no real value though its arguments have one."""
    if node.op == "pow":
        exponent = whole_exponent(node)
        return exponent is None or exponent < 0
    facts = primitive(node.op)
    return facts is not None and not facts.total


def is_wave(node: Expr) -> bool:
    facts = primitive(node.op)
    return facts is not None and facts.wave


def repeats(node: Expr) -> bool:
    """Whether the node is a wave or a staircase."""
    facts = primitive(node.op)
    return facts is not None and (isinstance(facts.kinks, Stairs) or facts.wave)


def is_explosive(node: Expr) -> bool:
    """Whether the node may outgrow every power of its arguments."""
    facts = primitive(node.op)
    return facts.explosive if facts else node.op == "pow" and bool(node.args[1].symbols)


def switch(node: Expr) -> Expr | None:
    """The formula whose value says which smooth piece of a kink or a jump applies."""
    if node.op in ("max", "min"):
        return node.args[0] - node.args[1]
    return node.args[0] if has_kinks(node.op) else None


def pole_guard(node: Expr) -> Expr | None:
    """A continuous formula that is 0 at the node's poles, and nowhere else."""
    points = poles(node)
    if points is None:
        return None
    if math.isfinite(points.first):
        return node.args[0] - points.last
    return tree.call("sin", tree.PI * tree.call("min", node.args[0], points.last + Fraction(1, 2)))


def guards(node: Expr) -> list[Guard]:
    """Formulas whose zeros include every point at which the node, given analytic arguments, is not analytic."""
    found = [Guard(limit.expr, "domain") for limit in domain_limits(node)]
    if (pole := pole_guard(node)) is not None:
        found.append(Guard(pole, "pole"))
    if (kink := switch(node)) is not None:
        found.append(Guard(tree.call("sin", tree.PI * kink) if is_staircase(node) else kink, "kink"))
    return found


def is_difference(expr: Expr) -> bool:
    """Whether the formula is a multiple of a sum with several terms that vary, and so may cancel."""
    varying = [arg for arg in expr.args if arg.symbols]
    if expr.op == "mul" and len(varying) == 1:
        return is_difference(varying[0])
    return expr.op == "add" and len(varying) > 1


def uncancelled_size(expr: Expr) -> Expr:
    """The size that a formula would have if its terms did not cancel. Its rounding is in proportion to that."""
    varying = [arg for arg in expr.args if arg.symbols]
    if expr.op == "add" or (expr.op == "mul" and len(varying) == 1):
        return tree.rebuilt(expr, tuple(map(uncancelled_size, expr.args)))
    return tree.call("abs", expr)


def vanishing_factors(expr: Expr) -> list[Expr]:
    """Simpler formulas, one of which is 0 wherever this one is."""
    if expr.op == "mul":
        return [factor for arg in expr.args for factor in vanishing_factors(arg)]
    inside = expr.op == "abs" or (expr.op == "pow" and expr.args[1].value > 0)
    return vanishing_factors(expr.args[0]) if inside else [expr]
