"""Exact identities that put a primitive in place of the exponentials that spell it out.

log(1 + exp(u)) overflows, and 1 − sigmoid(u) cancels, where softplus(u) and sigmoid(−u) do neither. The primitives
also have facts of their own, from which the rules for tails and kinks work.
"""

import itertools
from functools import lru_cache

from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import split_constant
from theorycalc.formula.grammar import instance
from theorycalc.formula.like_terms import collected
from theorycalc.formula.primitives import facts_of
from theorycalc.formula.tree import ONE, ZERO, Expr

_SATURATING = frozenset(["tanh", "erf", "sigmoid", "Phi"])  # whose ``split`` holds on the whole line
_QUOTIENTS = (  # two factors, once 1/(1 + exp(x)) has become sigmoid(−x), and their product
    ("exp(x)", "sigmoid(-x)", "sigmoid(x)"),
    ("exp(x)", "sigmoid(-x)^2", "sigmoid(x)*sigmoid(-x)"),
    ("exp(x) - 1", "sigmoid(-x)", "tanh(x/2)"),
    ("exp(x) - exp(-x)", "1/(exp(x) + exp(-x))", "tanh(x)"),
    ("sinh(x)", "1/cosh(x)", "tanh(x)"),
)
_SPELT_OUT = _SATURATING | {"exp", "sinh"}
_AMPLIFYING = frozenset(["log", "log1p", "pow"])


def respelt(expr: Expr) -> Expr:
    ops = tree.operations(expr)
    if ops.isdisjoint(_AMPLIFYING) or ops.isdisjoint(_SPELT_OUT):
        return expr
    return _respelt(expr)


@lru_cache(maxsize=256)
def _respelt(expr: Expr) -> Expr:
    return tree.rewritten(expr, _rule)


def _rule(node: Expr) -> Expr:
    if not node.symbols:
        return node
    if node.op == "mul":
        return _without_quotients(node)
    if node.op not in _AMPLIFYING or (count := singularities.whole_exponent(node) or 0) > 0:
        return node
    argument = node.args[0] + 1 if node.op == "log1p" else node.args[0]
    if (term := argument - 1).op == "exp" and (node.op != "pow" or count):
        return tree.call("sigmoid", -term.args[0]) ** -count if count else tree.call("softplus", *term.args)
    if (plain := _without_complements(argument)).op == "sigmoid" and node.op != "pow":
        return -tree.call("softplus", -plain.args[0])
    if plain == argument:
        return node
    return plain ** node.args[1] if node.op == "pow" else tree.call("log", plain)


def _without_quotients(product: Expr) -> Expr:
    """The product with a primitive for two factors that are one of the ``_QUOTIENTS``."""
    factors = list(product.args)
    bases = (factor.args[0] if factor.op == "pow" else factor for factor in factors)
    if not any(node.op in ("sigmoid", "cosh") or (node.op == "add" and node.args[0].op == "exp") for node in bases):
        return product
    above = [node for factor in factors for node in tree.terms(factor) if node.op in ("exp", "sinh") and node.symbols]
    for u, (*parts, whole) in itertools.product((node.args[0] for node in above), _QUOTIENTS):
        first, second = (_canonical(instance(part, u)) for part in parts)
        places = {_canonical(factor): k for k, factor in enumerate(factors)}
        if first in places and second in places:
            factors[places[first]], factors[places[second]] = instance(whole, u), ONE
    return product if tuple(factors) == product.args else tree.mul(*factors)


@lru_cache(maxsize=1024)
def _canonical(expr: Expr) -> Expr:
    return tree.rewritten(expr, lambda node: collected(node, expand=True) if node.op in ("add", "mul") else node)


def _without_complements(expr: Expr) -> Expr:
    """A product in which no factor is a function's distance from its own limit."""
    if expr.op == "mul":
        return tree.mul(*map(_without_complements, expr.args))
    if expr.op != "add" or len(expr.args) != 2 or (level := expr.args[1]).op != "number":
        return expr
    *weights, function = expr.args[0].args if expr.args[0].op == "mul" else expr.args[:1]
    weight = tree.mul(*weights)
    if singularities.whole_exponent(function) == 2 and weight == -level and function.args[0].op in _SATURATING:
        return level * _without_complements((1 - function.args[0]) * (1 + function.args[0]))
    if function.op not in _SATURATING or weight.op != "number":
        return expr
    facts = facts_of(function.op)
    assert facts.split is not None
    for sign in (1, -1) if facts.parity else (1,):
        limit, rest = split_constant(instance(facts.split, sign * function.args[0]))
        if sign * weight * limit + level == ZERO:
            return sign * weight * rest
    return expr
