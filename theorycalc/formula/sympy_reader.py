"""SymPy expressions as checked trees."""

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

import sympy

from theorycalc.core.errors import InputError, quoted
from theorycalc.core.precision import symbolic_work
from theorycalc.formula import tree
from theorycalc.formula.constants import check_constant, constant_value
from theorycalc.formula.functions import canonical
from theorycalc.formula.grammar import MAX_DEPTH, MAX_NODES, apply
from theorycalc.formula.singularities import is_partial
from theorycalc.formula.tree import Expr


@symbolic_work()
def from_sympy(source: Any, variables: Collection[str] = ("x",), *, what: str = "formula") -> Expr:
    """The checked expression for a SymPy one. With one variable, the only symbol may have any name."""
    if isinstance(source, sympy.Lambda):
        source = source.expr
    try:
        if not isinstance(source, sympy.Expr):
            raise InputError("it is not a scalar expression")
        names = {s.name: s.name for s in source.free_symbols}
        if len(variables) == len(names) == 1:
            names = dict(zip(names, variables, strict=True))
        stray = sorted(set(names.values()) - set(variables))
        if stray:
            raise InputError(f"it has the variable {stray[0]}, but may only have {', '.join(variables)}")
        return _convert(source, names, 0)
    except InputError as error:
        raise InputError(f"{what} {quoted(str(source))}: {error}.") from None
    except RecursionError:
        raise InputError(f"{what} is nested over {MAX_DEPTH} levels deep, the limit.") from None


def _convert(source: Any, names: Mapping[str, str], depth: int) -> Expr:
    if depth > MAX_DEPTH:
        raise RecursionError
    if source.is_Symbol:
        return tree.symbol(names[source.name])
    if source.is_Rational:
        return tree.number(Fraction(source.p, source.q))
    if source.is_Float:
        return tree.number(Fraction(repr(float(source)) if source._prec <= 53 else str(source)))
    if source is sympy.pi or source is sympy.E:
        return tree.PI if source is sympy.pi else tree.call("exp", 1)
    if source.is_Piecewise:
        node = tree.ZERO
        if (
            source.args[-1].cond is not sympy.true
            and sympy.Or(*(p.cond for p in source.args)).simplify() is not sympy.true
        ):
            raise InputError("its Piecewise does not cover every x; end it with a piece whose condition is True")
        for k, piece in enumerate(reversed(source.args)):
            value = _convert(piece.expr, names, depth + 1)
            inside = _indicator(piece.cond, names, depth + 1) if k else tree.ONE
            earlier = (1 - _indicator(p.cond, names, depth + 1) for p in source.args[: len(source.args) - 1 - k])
            value = _confined(value, tree.mul(inside, *earlier))
            node = inside * value + (1 - inside) * node if k else value
        return node
    args = [_convert(arg, names, depth + 1) for arg in source.args]
    head = type(source).__name__
    if source.is_Add or source.is_Mul:
        node = tree.add(*args) if source.is_Add else tree.mul(*args)
    elif head == "hermite_prob" and args[0].op == "number" and (name := canonical(f"He{args[0]!r}")):
        node = apply(name, args[1])
    elif head == "polygamma" and args[0] == tree.ZERO:
        node = apply("digamma", args[1])
    elif args and (name := canonical({"ceiling": "ceil"}.get(head, head))):
        node = apply(name, *args[: 1 if name == "step" else None])
    else:
        raise InputError(f"{quoted(str(source))} is not a supported real function or number")
    if node.size > MAX_NODES:
        raise InputError(f"it expands to over {MAX_NODES:,} operations, the limit")
    if not node.symbols:
        check_constant(node)
    return node


def _confined(piece: Expr, inside: Expr) -> Expr:
    """A piece such as sqrt(x), with its variable held at a harmless point wherever the piece does not apply."""
    partial = any(map(is_partial, tree.nodes(piece)))
    if not partial or len(piece.symbols | inside.symbols) != 1 or not piece.symbols or not inside.symbols:
        return piece
    (name,) = piece.symbols
    for point in (
        sign * Fraction(37, 100) * Fraction(3, 2) ** k for k in sorted(range(-40, 40), key=abs) for sign in (1, -1)
    ):
        if constant_value(tree.substitute(inside, {name: point})) == 1:
            return tree.substitute(piece, {name: inside * tree.symbol(name) + (1 - inside) * point})
    return piece


def _indicator(condition: Any, names: Mapping[str, str], depth: int) -> Expr:
    """1 where the condition holds and 0 where it fails; a boundary has no Gaussian mass, so it does not matter."""
    if isinstance(condition, (sympy.And, sympy.Or)):
        parts = [_indicator(part, names, depth + 1) for part in condition.args]
        return tree.mul(*parts) if isinstance(condition, sympy.And) else 1 - tree.mul(*(1 - part for part in parts))
    if hasattr(condition, "gts"):
        return tree.call("step", _convert(condition.gts - condition.lts, names, depth + 1))
    if isinstance(condition, (sympy.Eq, sympy.Ne)):
        apart = tree.call("abs", tree.call("sign", _convert(condition.lhs - condition.rhs, names, depth + 1)))
        return apart if isinstance(condition, sympy.Ne) else 1 - apart
    raise InputError(f"the condition {quoted(str(condition))} is not a comparison")
