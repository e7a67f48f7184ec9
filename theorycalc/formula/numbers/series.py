"""Taylor coefficients of formulas, and the exact coefficients of those that are polynomials."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

from flint import arb, arb_series, ctx, fmpq, fmpq_poly

from theorycalc.core.precision import working_precision
from theorycalc.formula.evaluate import Library, Program, hermite_polynomial, kernels
from theorycalc.formula.grammar import template
from theorycalc.formula.numbers.balls import constant_ball, on_balls, on_branch
from theorycalc.formula.primitives import facts_of
from theorycalc.formula.singularities import has_kinks
from theorycalc.formula.tree import Expr, X, call

MAX_DEGREE = 400

SeriesKernel = Callable[..., arb_series]


def taylor(expr: Expr, point: arb, length: int) -> list[arb] | None:
    """The first Taylor coefficients, enclosed for every centre in the ball; None where there may be none."""
    return coefficients(lambda x: _program(expr, ctx.prec, length)(x), point, length)


def coefficients(function: SeriesKernel, point: arb, length: int) -> list[arb] | None:
    """As ``taylor``, for a function of power series."""
    with working_precision(ctx.prec, terms=length):
        try:
            series = function(arb_series([point, 1]))
        except (ValueError, ZeroDivisionError):
            return None
    terms = series.coeffs()[:length]
    if series.prec < length or not all(term.is_finite() for term in terms):
        return None
    # flint leaves out the zeros at the end.
    return [*terms, *[arb(0)] * (length - len(terms))]


def _sigmoid(u: arb_series) -> arb_series:
    return (1 + (-u).exp()).inv() if u[0].mid() >= 0 else (1 + u.exp()).inv() * u.exp()


def _whole_power(u: arb_series, exponent: int) -> arb_series:
    if exponent < 0:
        return _whole_power(u.inv(), -exponent)
    if exponent < 2:
        return u if exponent else arb_series([1])
    half = _whole_power(u, exponent // 2)
    return half * half * u if exponent % 2 else half * half


def _log_gamma(u: arb_series) -> arb_series:
    if u[0] > 0:
        return u.lgamma()
    gamma = u.gamma()
    return (gamma if gamma[0] > 0 else -gamma).log()


def _derivative_of(function: SeriesKernel, order: int, u: arb_series) -> arb_series:
    """A derivative of the function, at the series u. The function's own series must be longer by the order."""
    with working_precision(ctx.prec, terms=ctx.cap + order):
        outer = function(arb_series([u[0], 1]))
        for _ in range(order):
            outer = outer.derivative()
    return outer(arb_series([0, *u.coeffs()[1:]], prec=u.prec))


_KERNELS: dict[str, SeriesKernel] = {
    **{
        name: getattr(arb_series, name)
        for name in ("exp", "log", "sin", "cos", "sqrt", "atan", "erf", "rgamma", "zeta")
    },
    "Phi": lambda u: (-u / arb(2).sqrt()).erfc() / 2,
    "Gamma": arb_series.gamma,
    "digamma": lambda u: _derivative_of(_log_gamma, 1, u),
    "polygamma": lambda order, u: _derivative_of(_log_gamma, order + 1, u),
    "dzeta": lambda order, u: _derivative_of(arb_series.zeta, order, u),
    "sigmoid": _sigmoid,
    "tanh": lambda u: 2 * _sigmoid(2 * u) - 1,
    "sinh": lambda u: (u.exp() - (-u).exp()) / 2,
    "cosh": lambda u: (u.exp() + (-u).exp()) / 2,
    "pow": lambda u, v: (v * u.log()).exp(),
}


def _kernel(name: str) -> SeriesKernel:
    def by_derivative(u: arb_series, *_: arb_series) -> arb_series:
        if has_kinks(name):
            raise ValueError("a kink or a jump has no Taylor series")
        slope = _program(template(facts_of(name).derivative), ctx.prec, ctx.cap)(u)
        return (slope * u.derivative()).integral() + on_balls(call(name, X))(u[0])

    kernel = kernels(None, _KERNELS)(name) or by_derivative

    def checked(*args: arb_series) -> arb_series:
        if not all(arg[0].is_finite() for arg in args):
            raise ValueError("an argument is undefined")
        return kernel(*args)

    return checked


@lru_cache(maxsize=256)
def _program(expr: Expr, _precision: int, _length: int) -> SeriesKernel:
    return Program(expr, ("x",), Library(lambda node: arb_series([constant_ball(node)]), _kernel, _whole_power))


def series_function(expr: Expr, variables: Sequence[str | Expr]) -> SeriesKernel:
    """A formula in several variables, on power series as long as those in force. A kink follows its sure branch."""

    def kernel(name: str) -> SeriesKernel:
        return on_branch(name, lambda u: u[0], lambda value: arb_series([value])) if has_kinks(name) else _kernel(name)

    return Program(expr, variables, Library(lambda node: arb_series([constant_ball(node)]), kernel, _whole_power))


@lru_cache(maxsize=1024)
def polynomial(expr: Expr) -> fmpq_poly | None:
    """The formula as a polynomial, or None if by its form it is none with rational coefficients."""
    if expr.op in ("number", "symbol"):
        return fmpq_poly([0, 1] if expr.op == "symbol" else [fmpq(*expr.value.as_integer_ratio())])
    if expr.op not in ("add", "mul", "pow", "He"):
        return None
    parts = [part for part in map(polynomial, expr.args) if part is not None]
    if len(parts) < len(expr.args):
        return None
    if expr.op in ("add", "mul"):
        result: fmpq_poly = reduce(operator.add if expr.op == "add" else operator.mul, parts)
        return result if result.degree() <= MAX_DEGREE else None
    count = expr.args[1].value
    if expr.args[1].op != "number" or count.denominator > 1 or not 0 <= count * max(parts[0].degree(), 1) <= MAX_DEGREE:
        return None
    return parts[0] ** int(count) if expr.op == "pow" else fmpq_poly(hermite_polynomial(int(count), parts[0]))
