"""Taylor coefficients of formulas, and the exact coefficients of those that are polynomials."""

import operator
from functools import lru_cache, reduce
from typing import Any

from flint import arb, arb_series, ctx, fmpq, fmpq_poly

from theorycalc.formula.evaluate import Kernel, Library, Program, hermite_polynomial
from theorycalc.formula.functions import PRIMITIVES
from theorycalc.formula.numbers.spans import constant_ball, on_balls
from theorycalc.formula.parser import template
from theorycalc.formula.tree import Expr, X, call

MAX_DEGREE = 400


def taylor(expr: Expr, point: Any, length: int) -> list[Any] | None:
    """The first Taylor coefficients, enclosed for every centre in the ball; None where there may be none."""
    saved = ctx.cap
    ctx.cap = length
    try:
        series = _program(expr, ctx.prec, length)(arb_series([point, 1]))
    except (ValueError, ZeroDivisionError):
        return None
    finally:
        ctx.cap = saved
    terms = series.coeffs()[:length]
    if series.prec < length or not all(term.is_finite() for term in terms):
        return None
    return [*terms, *[arb(0)] * (length - len(terms))]


def _head(series: Any) -> Any:
    return series[0]


def _sigmoid(u: Any) -> Any:
    return (1 + (-u).exp()).inv() if _head(u).mid() >= 0 else (1 + u.exp()).inv() * u.exp()


def _whole_power(u: Any, exponent: int) -> Any:
    if exponent < 0:
        return _whole_power(u.inv(), -exponent)
    if exponent < 2:
        return u if exponent else arb_series([1])
    half = _whole_power(u, exponent // 2)
    return half * half * u if exponent % 2 else half * half


_KERNELS: dict[str, Kernel] = {
    **{name: getattr(arb_series, name) for name in ("exp", "log", "sin", "cos", "sqrt", "atan", "erf")},
    "sigmoid": _sigmoid,
    "tanh": lambda u: 2 * _sigmoid(2 * u) - 1,
    "sinh": lambda u: (u.exp() - (-u).exp()) / 2,
    "cosh": lambda u: (u.exp() + (-u).exp()) / 2,
    "pow": lambda u, v: (v * u.log()).exp(),
}


def _kernel(name: str) -> Kernel:
    def by_derivative(u: Any, *_: Any) -> Any:
        if name in ("abs", "sign", "step", "floor", "max", "min"):
            raise ValueError("a kink or a jump has no Taylor series")
        slope = _program(template(PRIMITIVES[name].derivative), ctx.prec, ctx.cap)(u)
        return (slope * u.derivative()).integral() + on_balls(call(name, X))(_head(u))

    kernel = _KERNELS.get(name, by_derivative)

    def checked(*args: Any) -> Any:
        if not all(_head(arg).is_finite() for arg in args):
            raise ValueError("an argument is undefined")
        return kernel(*args)

    return checked


@lru_cache(maxsize=256)
def _program(expr: Expr, _precision: int, _length: int) -> Program:
    return Program(expr, ("x",), Library(lambda node: arb_series([constant_ball(node)]), _kernel, _whole_power))


@lru_cache(maxsize=1024)
def polynomial(expr: Expr) -> Any:
    """The formula as an ``fmpq_poly``, or None if by its form it is no polynomial with rational coefficients."""
    if expr.op in ("number", "symbol"):
        return fmpq_poly([0, 1] if expr.op == "symbol" else [fmpq(*expr.value.as_integer_ratio())])
    if expr.op not in ("add", "mul", "pow", "He"):
        return None
    parts = [polynomial(arg) for arg in expr.args]
    if any(part is None for part in parts):
        return None
    if expr.op in ("add", "mul"):
        result = reduce(operator.add if expr.op == "add" else operator.mul, parts)
        return result if result.degree() <= MAX_DEGREE else None
    count = expr.args[1].value
    if expr.args[1].op != "number" or count.denominator > 1 or not 0 <= count * max(parts[0].degree(), 1) <= MAX_DEGREE:
        return None
    return parts[0] ** int(count) if expr.op == "pow" else hermite_polynomial(int(count), parts[0])
