"""Parts of a formula that come back among the floats after an exponential or a high power has left them.

Floats give inf for log(cosh(800)), and a tanh around it would hide that. Such a part is computed a second time in
its ``wide`` form, which is used where an operand has overflowed or underflowed.
"""

from theorycalc.formula import singularities, tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.wide import EXPONENTIALS, LOGARITHMS, is_low_power, widened
from theorycalc.formula.tree import ZERO, Expr

_BRINGING_BACK = LOGARITHMS | {"exp", "cosh", "sinh", "expm1"}  # a product needs a factor that can be huge


def may_need_rescue(expr: Expr, ops: frozenset[str]) -> bool:
    """``ops`` are those of its nodes."""
    return bool("pow" in ops or (ops & EXPONENTIALS and ops & _BRINGING_BACK)) and any(map(_carriers, tree.nodes(expr)))


def rescued(expr: Expr) -> Expr:
    """A product of plain exponentials and powers is common. It is left as it is if the value would show an overflow."""
    absorbing = (node for node in tree.nodes(expr) if not _passes_infinity(node))
    hidden = set(tree.nodes(*(arg for node in absorbing for arg in node.args)))
    done: dict[Expr, Expr] = {}
    for node in tree.nodes(expr):
        args = tuple(done[arg] for arg in node.args)
        done[node] = plain = node if args == node.args else Expr(node.op, args)
        if not (operands := _carriers(node)):
            continue
        if node.op != "mul" or node in hidden or not all(map(_is_plain_power, operands)):
            factor, exponent = widened(node)
            if exponent != ZERO:
                size = tree.add(*(tree.call("abs", term) for term in tree.terms(exponent)))
                factor *= tree.call("exp_of_sum", exponent, size)
            partial = [plain] if node.op == "mul" else []  # a product can leave the floats halfway
            done[node] = tree.call("unless_lost", plain, factor, *partial, *(done[operand] for operand in operands))
    return done[expr]


def _carriers(node: Expr) -> list[Expr]:
    """The operands that may leave the floats while the node's own value does not."""
    if not node.symbols:
        return []
    if node.op == "mul":
        factors = [factor for factor in node.args if is_exponential(factor)]
        if len(factors) < 2 or not any(map(_may_overflow, factors)):
            return []
        return [factor.args[0] if singularities.whole_exponent(factor) == -1 else factor for factor in factors]
    if not shrinks(node) or not is_exponential(operand := node.args[0]):
        return []
    needs_no_tiny_values = node.op in LOGARITHMS - {"log"}
    return [] if needs_no_tiny_values and not any(map(_may_overflow, tree.nodes(operand))) else [operand]


def shrinks(node: Expr) -> bool:
    """Whether it is a logarithm or may be a root, and so can be moderate where its argument is beyond the floats."""
    if node.op != "pow":
        return node.op in LOGARITHMS
    return singularities.whole_exponent(node) is None and abs(node.args[1].value) < 1


def _is_root(power: Expr) -> bool:
    exponent = power.args[1]
    return not exponent.symbols and abs(constant_value(exponent)) < 1


def _is_plain_power(node: Expr) -> bool:
    return node.op == "exp" or (node.op == "pow" and not is_exponential(node.args[0]))


def is_exponential(node: Expr) -> bool:
    """Whether it is made of exponentials or high powers by arithmetic alone."""
    if node.op == "pow" and node.symbols and not is_low_power(node.args[1]) and not _is_root(node):
        return True
    if node.op in ("add", "mul", "max", "min", "abs", "pow"):
        return any(map(is_exponential, node.args[:1] if node.op == "pow" else node.args))
    return node.op in EXPONENTIALS and bool(node.symbols)


def _may_overflow(factor: Expr) -> bool:
    return (factor.op == "pow" and (factor.args[1].value < 0 or not is_low_power(factor.args[1]))) or any(
        node.symbols and singularities.is_explosive(node) for node in tree.nodes(factor)
    )


def _passes_infinity(node: Expr) -> bool:
    return node.op in ("add", "mul", "abs") or (node.op == "pow" and node.args[1].value > 0)
