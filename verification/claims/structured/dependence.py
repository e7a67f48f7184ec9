"""How a formula depends on one variable: linearly, or homogeneously."""

from theorycalc.formula import tree
from theorycalc.formula.tree import ONE, ZERO, Expr
from theorycalc.language.operations import size_formula
from theorycalc.language.parts import Part, free, shape_of

_LINEAR = ("transpose", "diagonal", "diagonal_matrix", "total", "entry", "sum", "tabulate")
_OF_DEGREE_ONE = (*_LINEAR, "largest", "smallest", "eigenvalues", "singular_values", "least_singular_value")


def split_terms(formula: Expr, name: str) -> tuple[Expr, Expr]:
    """The terms that hold the variable, and the others."""
    terms = tree.terms(formula)
    return tree.add(*(t for t in terms if name in free(t))), tree.add(*(t for t in terms if name not in free(t)))


def replaced_within(formula: Expr, old: Expr, new: Expr) -> Expr:
    """The formula with one of its pieces replaced, inside its parts too."""

    def rule(node: Expr) -> Expr:
        if not isinstance(node, Part):
            return node
        return node.rebuilt(tuple(replaced_within(operand, old, new) for operand in node.operands))

    return tree.rewritten(tree.replaced(formula, old, new), rule)


def _pieces(formula: Expr) -> tuple[str, tuple[Expr, ...]]:
    return (formula.kind, formula.operands) if isinstance(formula, Part) else (formula.op, formula.args)


def is_affine(formula: Expr, name: str) -> bool:
    kind, operands = _pieces(formula)
    holding = [operand for operand in operands if name in free(operand)]
    if name not in free(formula) or kind in ("symbol", "variable"):
        return True
    single = len(holding) == 1 and (kind in ("mul", "matmul") or (kind in _LINEAR and holding[0] == operands[0]))
    return (single or kind == "add") and all(is_affine(operand, name) for operand in holding)


def degree(formula: Expr, name: str) -> Expr | None:
    """The p with f(t·v) = tᵖ·f(v) for all t > 0, if the formula shows one."""
    kind, operands = _pieces(formula)
    if name not in free(formula):
        return ZERO
    if kind in ("symbol", "variable"):
        return ONE
    found = [power for operand in operands if (power := degree(operand, name)) is not None]
    if len(found) < len(operands):
        return None
    if kind in ("mul", "matmul"):
        return tree.add(*found)
    if kind in ("add", "abs", "max", "min"):
        distinct = {power for power, operand in zip(found, operands, strict=True) if operand != ZERO}
        return distinct.pop() if len(distinct) == 1 else None
    if any(name in free(operand) for operand in operands[1:]):
        return None
    if kind in ("pow", "matrix_power"):
        return None if shape_of(operands[1]) else found[0] * operands[1]
    if kind == "determinant":
        return found[0] * size_formula(shape_of(operands[0])[0])
    if isinstance(formula, Part) and formula.bound in free(found[0]):
        return None
    return -found[0] if kind == "inverse" else found[0] if kind in _OF_DEGREE_ONE else None
