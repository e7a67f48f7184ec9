"""What the form of a sum, an integral or a supremum tells, whatever arithmetic then evaluates it."""

from functools import lru_cache

from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import ONE, ZERO, Expr
from theorycalc.language.parts import Part, free, infinite_side, parts_of, substituted


def is_endless(part: Part) -> bool:
    return any(map(infinite_side, part.operands[1:]))


def moving_parts(formula: Expr, bound: str) -> list[Part]:
    """The formula's parts that depend on the bound variable."""
    return [part for part in parts_of(formula) if bound in part.free]


def line_in(formula: Expr, bound: str) -> tuple[Expr, Expr] | None:
    """(a, b) if the formula is a·bound + b by its form, with an a that is not plainly 0."""
    line = affine_parts(formula, bound)
    return None if line is None or line[0] == ZERO or bound in free(line[0]) | free(line[1]) else line


@lru_cache(maxsize=512)
def landmarks(body: Expr, bound: str) -> tuple[Expr, ...]:
    """Where the linear arguments in the body vanish. Its kinks, poles and narrow peaks are mostly there."""
    calls = [node for node in tree.nodes(body) if node.args and node.op not in ("add", "mul")]
    arguments = [guard.expr for node in calls for guard in singularities.guards(node)]
    lines = (line_in(argument, bound) for argument in [*arguments, *(node.args[0] for node in calls)])
    return tuple(dict.fromkeys(collected(-line[1] / line[0]) for line in lines if line))


def signed_powers(body: Expr, bound: str) -> list[Expr]:
    """The powers such as x^k, whose sign may alternate with the index."""
    powers = (node for node in tree.nodes(body) if node.op == "pow" and bound not in free(node.args[0]))
    return [node for node in powers if node.args[0].value <= 0 and line_in(node.args[1], bound)]


def upward_runs(part: Part) -> list[Part]:
    """A sum or product that starts at −∞, as one or two that run up from a finite index."""
    body, low, high = part.operands
    if not infinite_side(low):
        return [part]
    mirrored = substituted(body, {part.bound: -tree.symbol(part.bound)})
    if infinite_side(high):
        return [part.rebuilt((mirrored, ONE, high)), part.rebuilt((body, ZERO, high))]
    return [part.rebuilt((mirrored, -high, -low))]


def log_of_factor(factor: Expr) -> Expr:
    """The logarithm of a product's factor, in a form that does not cancel as the factor tends to 1."""
    if factor.op == "add":
        return tree.call("log1p", collected(factor - 1))
    if factor.op == "pow" and factor.args[0].op == "add" and factor.args[1].value.numerator % 2:
        return factor.args[1] * log_of_factor(factor.args[0])
    return factor.args[0] if factor.op == "exp" else tree.call("log", factor)


def geometric_matrix(part: Part) -> Expr | None:
    """A, if the part is the Neumann series of A^k."""
    body = part.operands[0]
    if part.kind == "sum" and isinstance(body, Part) and body.kind == "matrix_power":
        matrix, exponent = body.operands
        return matrix if exponent == tree.symbol(part.bound) and part.bound not in free(matrix) else None
    return None
