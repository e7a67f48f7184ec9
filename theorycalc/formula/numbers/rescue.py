"""Parts of a formula that come back among the floats after an exponential has left them.

Floats give inf for log(1 + exp(800)), and a tanh around it would hide that. Such a part is computed a second time in
its ``wide`` form, which is used where an operand has overflowed or underflowed.
"""

from theorycalc.formula import singularities, tree
from theorycalc.formula.numbers.wide import EXPONENTIALS, LOGARITHMS, widened
from theorycalc.formula.tree import ZERO, Expr

_BRINGING_BACK = LOGARITHMS | {"pow", "exp", "cosh", "sinh", "expm1"}  # a product needs a factor that can be huge


def may_need_rescue(expr: Expr, ops: set[str]) -> bool:
    """``ops`` are those of its nodes."""
    return bool(ops & EXPONENTIALS and ops & _BRINGING_BACK) and any(map(_carriers, tree.nodes(expr)))


def rescued(expr: Expr) -> Expr:
    """A product of plain exponentials is common, and is left as it is if an overflow would show in the value."""
    absorbing = (node for node in tree.nodes(expr) if not _passes_infinity(node))
    hidden = set(tree.nodes(*(arg for node in absorbing for arg in node.args)))
    done: dict[Expr, Expr] = {}
    for node in tree.nodes(expr):
        args = tuple(done[arg] for arg in node.args)
        done[node] = plain = node if args == node.args else Expr(node.op, args)
        if not (operands := _carriers(node)):
            continue
        if (inner := inside_softplus(plain)) is not None:
            done[node] = tree.call("softplus", inner)
        elif node.op != "mul" or node in hidden or any(operand.op != "exp" for operand in operands):
            factor, exponent = widened(node)
            if exponent != ZERO:
                size = tree.add(*(tree.call("abs", term) for term in tree.terms(exponent)))
                factor *= tree.call("exp_of_sum", exponent, size)
            done[node] = tree.call("unless_lost", plain, factor, *(done[operand] for operand in operands))
    return done[expr]


def inside_softplus(node: Expr) -> Expr | None:
    """The u of log(1 + exp(u)), which overflows as it is written."""
    term = node.args[0] - 1 if node.op == "log" else node.args[0] if node.op == "log1p" else node
    return term.args[0] if term is not node and term.op == "exp" else None


def _carriers(node: Expr) -> list[Expr]:
    """The operands that may leave the floats while the node's own value does not."""
    if not node.symbols:
        return []
    if node.op == "mul":
        factors = [factor for factor in node.args if is_exponential(factor)]
        if len(factors) < 2 or not any(map(_may_overflow, factors)):
            return []
        return [factor.args[0] if singularities.whole_exponent(factor) == -1 else factor for factor in factors]
    is_root = node.op == "pow" and singularities.whole_exponent(node) is None and abs(node.args[1].value) < 1
    return [node.args[0]] if (is_root or node.op in LOGARITHMS) and is_exponential(node.args[0]) else []


def is_exponential(node: Expr) -> bool:
    """Whether it is made of exponentials by arithmetic alone."""
    if node.op in ("add", "mul", "max", "min", "abs", "pow"):
        return any(map(is_exponential, node.args[:1] if node.op == "pow" else node.args))
    return node.op in EXPONENTIALS and bool(node.symbols)


def _may_overflow(factor: Expr) -> bool:
    is_divisor = factor.op == "pow" and factor.args[1].value < 0
    return is_divisor or any(node.symbols and singularities.is_explosive(node) for node in tree.nodes(factor))


def _passes_infinity(node: Expr) -> bool:
    return node.op in ("add", "mul", "abs") or (node.op == "pow" and node.args[1].value > 0)
