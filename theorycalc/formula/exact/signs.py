"""Exact decisions about real constants: the sign of one, its floor, and whether it is rational.

Balls settle every comparison but a tie. A tie is settled only by algebra that proves it, never by a count of digits.
"""

import math
from fractions import Fraction
from functools import lru_cache

from flint import arb

from theorycalc.core.errors import AccuracyError, quoted
from theorycalc.core.precision import raise_precision, symbolic_work, working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import ball_function, constant_ball
from theorycalc.formula.tree import Expr

_LADDER = (128, 1024, 32_768)
_LARGEST_SIMPLIFIED = 100  # nodes, and the size of a function's argument, that SymPy is given: it might never return
_LARGEST_SIMPLIFIED_ARGUMENT = 1000


class NotReal(ArithmeticError):
    """A constant has no real value, or one too large for any number format."""


def ball(expr: Expr) -> arb:
    """A ball around the constant, at the precision in force."""
    return ball_function(_settled(expr), ())()


def accurate_ball(expr: Expr, bits: int) -> arb:
    """A ball with that many correct bits, however much cancels in the formula."""

    def attempt(precision: int) -> arb | None:
        value = ball(expr)
        if value.is_finite() and value.rel_accuracy_bits() >= bits:
            return value
        if precision == bits + 32:
            return None
        if sign(expr) == 0:
            return arb(0)
        value = ball(_as_product(expr))
        return value if value.is_finite() and value.rel_accuracy_bits() >= bits else None

    result = raise_precision(attempt, (bits + 32, bits + 512, bits + _LADDER[-1]))
    if result is None:
        raise AccuracyError(f"the constant {quoted(repr(expr))} cannot be evaluated accurately.")
    return result


def sign(expr: Expr) -> int:
    """-1, 0 or 1. Raises NotReal if the constant is not a real number, and AccuracyError if a tie stays open."""
    if expr.op == "number":
        return 1 if expr.value.numerator > 0 else -1 if expr.value else 0
    return _sign(expr)


@lru_cache(maxsize=4096)
def _sign(expr: Expr) -> int:
    settled = _settled(expr)

    def attempt(bits: int) -> int | None:
        value = ball_function(settled, ())()
        if value.is_finite() and value.contains(0):
            if value.is_zero() or (bits == _LADDER[0] and _vanishes(settled)):
                return 0
            value = value if bits == _LADDER[0] else ball(_as_product(settled))
        if not value.is_finite() and bits == _LADDER[-1]:
            raise _no_value(settled)
        return None if value.contains(0) else 1 if value > 0 else -1

    if (side := raise_precision(attempt, _LADDER)) is not None:
        return side
    if _simplifies_to_zero(settled):
        return 0
    raise AccuracyError(
        f"{quoted(repr(expr))} is zero to 9,000 digits but cannot be proved zero, so a tie stays open. "
        "Simplify the formula, or move one of its numbers a little."
    )


def floor(expr: Expr) -> int:
    """The largest whole number that is at most the constant."""
    settled = _settled(expr)
    if settled.op == "number":
        return math.floor(settled.value)

    def attempt(bits: int) -> int | None:
        value = ball_function(settled, ())()
        if not (value.is_finite() and value.rad() < 0.125 and abs(value) < arb(2) ** min(bits - 8, tree.MAX_BITS)):
            return None
        nearest = int((value.mid() + 0.5).mid().floor().fmpz())
        below = value < nearest or (not value >= nearest and sign(settled - nearest) < 0)
        return nearest - 1 if below else nearest

    result = raise_precision(attempt, _LADDER)
    if result is None:
        raise AccuracyError(f"{quoted(repr(settled))} is too large to round exactly: the limit is 4,500 digits.")
    return result


def ceil(expr: Expr) -> int:
    """The smallest whole number that is at least the constant."""
    return math.ceil(expr.value) if expr.op == "number" else -floor(-expr)


def rational(expr: Expr) -> Fraction | None:
    """The constant as a fraction, if algebra shows it to be one."""
    expr = expr if expr.op == "number" else collected(_settled(expr))
    if expr.op == "number":
        return expr.value
    from theorycalc.formula.exact import identities

    return identities.rational_value(expr)


def is_outside(node: Expr) -> bool:
    """Whether a constant's arguments surely lie outside its domain, or at a pole."""

    def is_zero(expr: Expr) -> bool:
        value = constant_ball(expr)
        return value.is_zero() or (value.contains(0) and _vanishes(expr))  # as cos(π/2) does

    if not singularities.is_partial(node):
        return False
    u = node.args[0]
    if node.op == "pow":
        exponent = constant_ball(node.args[1])
        return (constant_ball(u) < 0 and not exponent.contains_integer()) or (exponent < 0 and is_zero(u))
    if any(constant_ball(gap) < 0 or (strict and is_zero(gap)) for gap, strict in singularities.domain_limits(node)):
        return True
    poles, nearest = singularities.poles(node), (constant_ball(u).mid() + 0.5).mid().floor()
    if poles is None or not poles.first <= nearest <= poles.last or not abs(nearest) < arb(2) ** tree.MAX_BITS:
        return False
    return is_zero(u - int(nearest.mid().fmpz()))


def _no_value(expr: Expr) -> Exception:
    """Why a constant's ball is not finite: it has no value, or a part of it is too near a pole to tell."""
    node = next(node for node in tree.nodes(expr) if not constant_ball(node).is_finite())
    edges = [guard.expr for guard in singularities.guards(node)]
    if not is_outside(node) and any(constant_ball(edge).contains(0) for edge in edges):
        return AccuracyError(f"{quoted(repr(node))} cannot be told from a singularity, even with 9,000 digits.")
    return NotReal(f"{expr!r} is not a real number")


def _vanishes(expr: Expr) -> bool:
    from theorycalc.formula.exact import identities

    return identities.vanishes(expr)


def _as_product(expr: Expr) -> Expr:
    """The constant in factors, in which what cancels exactly is gone, as in (1 + ε)² − 1 = ε·(2 + ε)."""
    from theorycalc.formula.exact import identities

    factors = identities.factored(_settled(expr))
    return tree.mul(*(factor**power for factor, power in factors)) if factors else expr


def _simplifies_to_zero(expr: Expr) -> bool:
    """The last resort, for identities such as cos(π/5) = (1 + √5)/4."""
    with working_precision(64):
        arguments = [arg for node in tree.nodes(expr) if node.op not in ("add", "mul") for arg in node.args]
        small = all(abs(constant_ball(arg)) < _LARGEST_SIMPLIFIED_ARGUMENT for arg in arguments)
    if expr.size > _LARGEST_SIMPLIFIED or not small:
        return False
    import sympy

    from theorycalc.formula.numbers.symbolic import to_sympy

    with symbolic_work():
        return bool(sympy.simplify(to_sympy(expr)) == 0)


def _settled(expr: Expr) -> Expr:
    """The constant with its kinks and jumps decided: a ball that touches a jump covers both sides at any precision."""
    if not expr.args:
        return expr
    args = tuple(map(_settled, expr.args))
    node = expr if args == expr.args else tree.rebuilt(expr, args)
    if not singularities.has_kinks(node.op):
        return node
    if (parts := singularities.branches(node)) is None:
        return tree.number(floor(node.args[0]))
    try:
        return parts.on_side(sign(parts.switch))
    except AccuracyError:
        if parts.jumps:
            raise
        return node
