"""Sums of exponentials over an array, with their largest exponent taken out.

In log(sum(exp(1000·x))) the sum overflows before the logarithm sees it. As exp(top) times a moderate sum, it is a
scalar formula that the floats' own rules can bring back.
"""

from functools import lru_cache

from theorycalc.formula import tree
from theorycalc.formula.numbers import rescue
from theorycalc.formula.numbers.wide import widened
from theorycalc.formula.tree import Expr
from theorycalc.language import operations
from theorycalc.language.parts import Part, shape_of

_NO_EXPONENT = -(10**30)  # stands for that of a sum of zeros, in float32 too


@lru_cache(maxsize=128)
def with_shifted_totals(formula: Expr) -> Expr:
    def visit(node: Expr) -> Expr:
        if isinstance(node, Part) and node.kind != "mean" and not node.scoped:
            operands = tuple(map(with_shifted_totals, node.operands))
            return node if operands == node.operands else node.rebuilt(operands)
        if node.op == "pow" or rescue.shrinks(node):
            return tree.rebuilt(node, (tree.rewritten(node.args[0], _shifted), *node.args[1:]))
        return node

    return tree.rewritten(formula, visit)


def _shifted(node: Expr) -> Expr:
    if not isinstance(node, Part) or node.kind != "total" or not rescue.is_exponential(body := node.operands[0]):
        return node
    factor, exponent = widened(body)
    if not shape_of(exponent) or any(isinstance(leaf, Part) and leaf.kind == "largest" for leaf in tree.nodes(body)):
        return node  # it has one exponent, or is shifted already
    top = tree.call("max", operations.largest(exponent), _NO_EXPONENT)
    return tree.call("exp", top) * operations.total(factor * tree.call("exp", exponent - top))
