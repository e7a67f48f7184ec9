"""Γ(u + c)/Γ(u) as one node for the arithmetics of bounds, in which its parts would not cancel."""

from functools import lru_cache
from itertools import permutations

from theorycalc.formula import tree
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import ONE, Expr

POWER_OF_GAMMA = {"Gamma": 1, "rgamma": -1}


@lru_cache(maxsize=256)
def with_gamma_ratios(expr: Expr) -> Expr:
    """The expression with each such pair of factors, where c is a constant, joined into ``gamma_ratio(u, c)``."""
    return tree.rewritten(expr, _joined)


def _joined(node: Expr) -> Expr:
    factors = list(node.args) if node.op == "mul" else []
    for above, below in permutations(factors, 2):
        reciprocal = below.op == "pow" and below.args[0].op == "Gamma" and below.args[1] == -ONE
        if above.op == "Gamma" and above.symbols and (reciprocal or below.op == "rgamma"):
            u = (below.args[0] if reciprocal else below).args[0]
            if not (gap := collected(above.args[0] - u)).symbols:
                factors.remove(above)
                factors.remove(below)
                return _joined(tree.mul(*factors, tree.call("gamma_ratio", u, gap)))
    return node
