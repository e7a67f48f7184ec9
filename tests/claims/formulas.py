"""Random formulas, and a reference evaluator on mpmath that shares no code with the package."""

from fractions import Fraction

import mpmath as mp
from hypothesis import strategies as st


def _within(function, inside):
    def guarded(x):
        if not inside(x):
            raise ArithmeticError
        return function(x)

    return guarded


UNARY = {
    "exp": _within(mp.exp, lambda x: abs(x) < 1e4),
    "expm1": _within(mp.expm1, lambda x: abs(x) < 1e4),
    "sinh": _within(mp.sinh, lambda x: abs(x) < 1e4),
    "cosh": _within(mp.cosh, lambda x: abs(x) < 1e4),
    "tanh": _within(mp.tanh, lambda x: abs(x) < 1e4),
    "sigmoid": _within(lambda x: 1 / (1 + mp.exp(-x)), lambda x: abs(x) < 1e4),
    "softplus": _within(lambda x: mp.log1p(mp.exp(x)), lambda x: abs(x) < 1e4),
    "erf": _within(mp.erf, lambda x: abs(x) < 1e4),
    "Phi": _within(mp.ncdf, lambda x: abs(x) < 1e4),
    "sin": _within(mp.sin, lambda x: abs(x) < 1e20),
    "cos": _within(mp.cos, lambda x: abs(x) < 1e20),
    "atan": mp.atan,
    "asinh": mp.asinh,
    "abs": abs,
    "relu": lambda x: max(x, 0),
    "He3": lambda x: x**3 - 3 * x,
    "sign": mp.sign,
    "step": lambda x: (1 + mp.sign(x)) / 2,
    "floor": mp.floor,
    "log": mp.log,
    "log1p": mp.log1p,
    "sqrt": mp.sqrt,
    "asin": mp.asin,
    "acos": mp.acos,
    "acosh": mp.acosh,
    "atanh": mp.atanh,
}
BINARY = {
    "({}) + ({})": lambda a, b: a + b,
    "({}) - ({})": lambda a, b: a - b,
    "({})*({})": lambda a, b: a * b,
    "max({}, {})": max,
    "min({}, {})": min,
    "({})/({})": lambda a, b: a / b,
    "({})^({})": lambda a, b: a ** _within(mp.mpf, lambda x: abs(x) < 1e3)(b),
}
JUMPS = ("sign", "step", "floor")


def formulas(names=("x", "y"), without=(), leaves=6):
    """Formulas as nested tuples."""
    numbers = st.sampled_from([Fraction(n, d) for n, d in [(1, 1), (2, 1), (3, 1), (-1, 1), (-2, 1), (1, 2), (3, 2)]])

    def extend(inner):
        unary = st.tuples(st.sampled_from([name for name in UNARY if name not in without]), inner)
        return unary | st.tuples(st.sampled_from(list(BINARY)), inner, inner | numbers)

    return st.recursive(st.sampled_from(names), extend, max_leaves=leaves)


def text(formula):
    if not isinstance(formula, tuple):
        return str(formula)
    head, *args = formula
    return (head if head in BINARY else head + "({})").format(*map(text, args))


def value(formula, point, digits=150):
    """The value; None where there is none, and NaN where it is out of reach or too near a jump or an edge to tell."""

    def walk(node):
        if not isinstance(node, tuple):
            number = point.get(node, node)
            return mp.mpf(number.numerator) / number.denominator
        args = [walk(arg) for arg in node[1:]]
        result = (BINARY | UNARY)[node[0]](*args)
        # An inexact number next to a whole one may be on the wrong side of a jump or of a domain's edge.
        if any(0 < abs(arg - mp.nint(arg)) < 1e-60 for arg in (*args, result)):
            raise ArithmeticError
        if isinstance(result, mp.mpc) or not mp.isfinite(result):
            raise ZeroDivisionError
        return mp.mpf(result)

    with mp.workdps(digits):
        try:
            return walk(formula)
        except ZeroDivisionError:
            return None
        except ArithmeticError:
            return mp.nan


def dyadics(low=-4, high=4):
    """Numbers that mpmath holds exactly."""
    whole = st.integers(low, high).map(Fraction)
    return whole | st.integers(64 * low, 64 * high).map(lambda n: Fraction(n, 64))
