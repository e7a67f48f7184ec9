"""Derivatives and symmetries of expressions."""

from functools import lru_cache

from theorycalc.formula import tree
from theorycalc.formula.grammar import instance
from theorycalc.formula.primitives import facts_of, primitive
from theorycalc.formula.tree import ONE, ZERO, Expr


def derivative(expr: Expr, variable: str = "x") -> Expr:
    """The derivative wherever it exists. A jump contributes nothing, and a kink gets the mean of its two slopes."""
    slopes: dict[Expr, Expr] = {}
    for node in tree.nodes(expr):
        varies = variable in node.symbols
        slopes[node] = _rule(node, [slopes[arg] for arg in node.args]) if varies else ZERO
    return slopes[expr]


def _product(*factors: tree.Operand) -> Expr:
    for factor in factors:
        if tree.number(factor) is ZERO:
            return ZERO
    return tree.mul(*factors)


def _rule(node: Expr, slopes: list[Expr]) -> Expr:
    op, args = node.op, node.args
    if op == "symbol":
        return ONE
    if op == "add":
        return tree.add(*slopes)
    if op == "mul":
        return tree.add(*(_product(*args[:k], slope, *args[k + 1 :]) for k, slope in enumerate(slopes)))
    if op == "E":
        return tree.call("E", slopes[0])
    if op == "pow":
        base, exponent = args
        lowered = ONE if exponent == ONE else base ** (exponent - 1)
        return _product(exponent, lowered, slopes[0]) + _product(node, tree.call("log", base), slopes[1])
    if op == "He":
        degree = int(args[1].value)
        return _product(degree, tree.call("He", args[0], max(degree - 1, 0)), slopes[0])
    if op in ("max", "min"):
        lead = args[0] - args[1] if op == "max" else args[1] - args[0]
        return _product(tree.call("step", lead), slopes[0]) + _product(tree.call("step", -lead), slopes[1])
    return _product(instance(facts_of(op).derivative, args[0]), slopes[0])


@lru_cache(maxsize=1024)
def affine_parts(expr: Expr, variable: str = "x") -> tuple[Expr, Expr] | None:
    """(a, b) if the expression is a·variable + b by its form, else None."""
    if variable not in expr.symbols:
        return ZERO, expr
    if expr.op == "symbol":
        return ONE, ZERO
    if expr.op == "add":
        terms = [affine_parts(arg, variable) for arg in expr.args]
        parts = [term for term in terms if term is not None]
        if len(parts) == len(terms):
            return tree.add(*(a for a, _ in parts)), tree.add(*(b for _, b in parts))
    if expr.op == "mul":
        varying = [arg for arg in expr.args if variable in arg.symbols]
        inner = affine_parts(varying[0], variable) if len(varying) == 1 else None
        if inner is not None:
            scale = [arg for arg in expr.args if variable not in arg.symbols]
            return _product(*scale, inner[0]), _product(*scale, inner[1])
    return None


@lru_cache(maxsize=1024)
def split_constant(expr: Expr, variable: str | None = None) -> tuple[Expr, Expr]:
    """(c, f) with expr = c + f, where c gathers the terms that lack the variable, or by default have no symbol."""

    def varies(node: Expr) -> bool:
        return variable in node.symbols if variable else bool(node.symbols)

    if not varies(expr):
        return expr, ZERO
    if expr.op == "add":
        constants, rests = zip(*(split_constant(arg, variable) for arg in expr.args), strict=True)
        return tree.add(*constants), tree.add(*rests)
    varying = list(filter(varies, expr.args))
    if expr.op == "mul" and len(varying) == 1 and varying[0].op == "add":
        scale = [arg for arg in expr.args if not varies(arg)]
        constant, rest = split_constant(varying[0], variable)
        return _product(*scale, constant), tree.mul(*scale, rest)
    return ZERO, expr


@lru_cache(maxsize=1024)
def parity(expr: Expr, variable: str = "x") -> int:
    """+1 if the expression is even by its form, -1 if it is odd by its form, and 0 if its form does not tell."""
    signs: dict[Expr, int] = {}
    for node in tree.nodes(expr):
        inner = [signs[arg] for arg in node.args]
        if node.op == "symbol":
            sign = -1 if node.name == variable else 1
        elif inner.count(1) == len(inner):
            sign = 1
        elif node.op == "add":
            sign = inner[0] if len(set(inner)) == 1 else 0
        elif node.op == "mul":
            sign = 0 if 0 in inner else (-1) ** inner.count(-1)
        elif node.op in ("pow", "He") and node.args[1].op == "number" and node.args[1].value.denominator == 1:
            sign = inner[0] if node.args[1].value % 2 else abs(inner[0])
        elif (clipped := _evenly_clipped(node)) is not None:
            sign = signs[clipped]
        else:
            sign = facts.parity if (facts := primitive(node.op)) and inner[0] == -1 else 0
        signs[node] = sign
    return signs[expr]


def _evenly_clipped(node: Expr) -> Expr | None:
    """The u of max(−c, min(u, c)) for a number c > 0, which is how hardtanh is written."""
    if node.op != "max" or len(node.args) != 2 or node.args[1].op != "min" or len(node.args[1].args) != 2:
        return None
    low, (u, high) = node.args[0], node.args[1].args
    return u if high.op == "number" and high.value > 0 and low == -high else None
