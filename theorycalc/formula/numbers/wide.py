"""A formula as m·exp(u), with all that grows or decays exponentially in u, so that neither part leaves the floats."""

from __future__ import annotations

from functools import lru_cache

from theorycalc.formula import tree
from theorycalc.formula.tree import ONE, ZERO, Expr

LOGARITHMS = frozenset(["log", "log1p", "asinh", "acosh"])  # far out, each is a logarithm plus a constant
EXPONENTIALS = frozenset(["exp", "cosh", "sinh", "expm1", "sigmoid", "softplus", "Phi"])
_SETTLED = 40  # 1 is lost beside e to this power
_HIGHEST_PLAIN_POWER = 8  # a higher one may overflow where the density still counts
Wide = tuple[Expr, Expr]  # (m, u) stands for m·exp(u)


@lru_cache(maxsize=512)
def widened(formula: Expr) -> Wide:
    """(m, u) such that the formula is m·exp(u), where all that grows or decays exponentially is in u."""
    done: dict[Expr, Wide] = {}
    for node in tree.nodes(formula):
        done[node] = _wide(node, [done[arg] for arg in node.args]) if node.args and node.symbols else (node, ZERO)
    return done[formula]


def _wide(node: Expr, args: list[Wide]) -> Wide:
    op, (first, exponent) = node.op, args[0]
    if op == "unless_lost":
        return args[1]
    if op == "mul":
        return tree.mul(*(m for m, _ in args)), tree.add(*(u for _, u in args))
    if op == "pow":
        power = _joined(args[1])
        if is_low_power(power):
            return first**power, ZERO if exponent == ZERO else power * exponent
        return tree.call("sign", first) ** power, tree.call("log_of_power", _log_size(args[0]), power)
    if any(u != ZERO for _, u in args):
        if op == "add" and len(args) == 2 and first == ONE and args[1] == (ONE, ZERO):
            return ONE, tree.call("softplus", exponent)
        if op in ("add", "max", "min"):
            top = tree.number(-(10**300))
            for arg in args:
                top = tree.call("max", top, _log_size(arg))
            terms = (tree.call("sign", arg[0]) * tree.call("exp", _log_size(arg) - top) for arg in args)
            return tree.rebuilt(node, tuple(terms)), top
        if op in ("abs", "sign", "step"):
            return tree.call(op, first), exponent if op == "abs" else ZERO
        if op == "log":
            return exponent if first == ONE else tree.call("log", first) + exponent, ZERO
        if op == "log1p" and first == ONE:
            return tree.call("softplus", exponent), ZERO
        if op in LOGARITHMS:
            return _like_logarithm(op, args[0]), ZERO
    plain = tuple(map(_joined, args))
    return _exponential(op, plain[0]) or (tree.rebuilt(node, plain), ZERO)


def is_low_power(exponent: Expr) -> bool:
    return exponent.op == "number" and abs(exponent.value) <= _HIGHEST_PLAIN_POWER


def _like_logarithm(op: str, number: Wide) -> Expr:
    """Such a function, with what a huge argument has beyond a cap counted as its logarithm."""
    sign, size = tree.call("sign", number[0]), _log_size(number)
    capped, excess = tree.call("min", size, _SETTLED), tree.call("max", size - _SETTLED, 0)
    return tree.call(op, sign * tree.call("exp", capped)) + sign * excess


def _exponential(op: str, x: Expr) -> Wide | None:
    """The functions that leave the floats by themselves."""
    call = tree.call
    match op:
        case "exp" | "exp_of_sum":
            return ONE, x
        case "cosh":
            return (1 + call("exp", -2 * call("abs", x))) / 2, call("abs", x)
        case "sinh":
            return -call("sign", x) * call("expm1", -2 * call("abs", x)) / 2, call("abs", x)
        case "expm1":
            return call("expm1", call("min", x, 0)) - call("expm1", -call("max", x, 0)), call("max", x, 0)
        case "sigmoid":
            return ONE, -call("softplus", -x)
        case "softplus":
            near = call("max", x, -_SETTLED)
            return call("softplus", near) * call("exp", -call("min", near, 0)), call("min", x, 0)
        case "Phi":
            return ONE, call("log_Phi", x)
        case "Gamma":
            return call("gamma_sign", x), call("log_gamma", x)
        case "rgamma":
            return call("gamma_sign", x), -call("log_gamma", x)
    return None


def _joined(number: Wide) -> Expr:
    return number[0] if number[1] == ZERO else number[0] * tree.call("exp", number[1])


def _log_size(number: Wide) -> Expr:
    factor, exponent = number
    if factor == ZERO:
        return tree.number(-(10**301))
    return exponent if factor == ONE else tree.call("log", tree.call("abs", factor)) + exponent
