"""Formulas in python-flint's real ball arithmetic: the result encloses every value over the arguments' balls."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import TypeVar, cast

from flint import acb, arb, arb_series, ctx, fmpq, fmpq_poly

from theorycalc.core.precision import working_precision
from theorycalc.formula.evaluate import Library, Program, kernel_of, kernels
from theorycalc.formula.tree import Expr

BallFunction = Callable[..., arb]
Ball = TypeVar("Ball", arb, acb)
Analytic = TypeVar("Analytic", acb, arb_series)

INFINITY = arb.pos_inf()
_ZERO = arb(0)
_LARGEST_EXPONENT = 2**1100
_ZETA_TERMS = 8
_WIDE = 0.25  # a radius beyond which the tail of those terms hardly widens the result


def ball_function(expr: Expr, variables: Sequence[str | Expr] = ("x",)) -> BallFunction:
    """The expression as a function of ``arb`` balls; the result is not finite where it may be undefined.

    Constants are enclosed at the precision in force now, so call this inside ``working_precision``.
    """
    return Program(expr, variables, BALLS)


@lru_cache(maxsize=512)
def _compiled(expr: Expr, variable: str, _precision: int) -> BallFunction:
    return ball_function(expr, (variable,))


def on_balls(expr: Expr, variable: str = "x") -> Callable[[arb], arb]:
    """A formula in one variable as a function of balls at the precision in force, compiled once."""
    return _compiled(expr, variable, ctx.prec)


def constant_ball(expr: Expr) -> arb:
    """A ball around a constant, at the precision in force."""
    return rational_ball(expr.value) if expr.op == "number" else on_balls(expr)(_ZERO)


def rational_ball(value: Fraction) -> arb:
    """A ball around an exact fraction, at the precision in force."""
    return arb(fmpq(value.numerator, value.denominator))


def ball(centre: arb, radius: arb) -> arb:
    """The numbers within ``radius`` of the ball ``centre``."""
    return centre + arb(0, radius.abs_upper()) if radius.is_finite() else arb.nan()


def upper(value: arb) -> arb:
    """An exact upper bound of a ball, infinite if the ball is undefined."""
    return value.upper() if value.is_finite() else value if value < 0 else INFINITY


def lower(value: arb) -> arb:
    return value.lower() if value.is_finite() else value if value > 0 else -INFINITY


def real_roots(polynomial: fmpq_poly) -> list[arb]:
    """A ball around each distinct real root, at the precision in force."""
    # The stubs leave out the multiplicity that comes with each root.
    roots = cast("list[tuple[acb, int]]", polynomial.complex_roots())
    return [z.real for z, _ in roots if z.imag.is_zero()]


def _constant(node: Expr) -> arb | None:
    return rational_ball(node.value) if node.op == "number" else arb.pi() if node.op == "pi" else None


def _whole_power(base: arb, exponent: int) -> arb:
    # ``**`` gives NaN on a ball that holds zero.
    if not base.is_finite():
        return arb.nan()
    if exponent < 0:
        return 1 / _whole_power(base, -exponent)
    if not base.contains(0) or base.is_zero():
        return base**exponent
    if exponent == 0:
        return arb(1)
    hull = (base.lower() ** exponent).union(base.upper() ** exponent).union(arb(0))
    return hull if exponent % 2 else hull.nonnegative_part()


def ball_power(base: arb, exponent: arb) -> arb:
    """A real power: a negative base needs a whole exponent."""
    if not (base.is_finite() and exponent.is_finite()):
        return arb.nan()
    if base > 0 or base.is_zero():
        return base**exponent
    # An exact exponent such as 2^(10^300) would not fit in memory as an integer.
    if exponent.is_exact() and exponent.is_integer() and abs(exponent) < _LARGEST_EXPONENT:
        return _whole_power(base, int(exponent.fmpz()))
    if base >= 0 and exponent > 0:
        return (base.upper() ** exponent).union(arb(0)).nonnegative_part()
    return arb.nan()


def _polygamma(order: int, x: arb) -> arb:
    return acb(x).polygamma(order).real


def zeta_by_sum(order: int, s: Ball) -> Ball | None:
    """A derivative of ζ from the first terms of Σ k^−s, if that is as sharp as the ball s allows.

    Arb's own method takes very long on a wide ball, or for a large real part.
    """
    reach = s.real.lower() - (order + 1)
    if not (reach > ctx.prec or (reach > 0 and s.rad() > _WIDE)):
        return None
    tail = arb(_ZETA_TERMS) ** -reach / reach  # since (log k)ⁿ < kⁿ
    logs = (arb(k).log() for k in range(2, _ZETA_TERMS + 1))
    total = sum(((-log) ** order * (-log * s).exp() for log in logs), s * 0 + (0 if order else 1))
    error = arb(0, tail.upper())
    return total + (error if isinstance(total, arb) else acb(error, error))


def _zeta(order: int, x: arb) -> arb:
    if (summed := zeta_by_sum(order, x)) is not None:
        return summed
    if order == 0:
        return x.zeta()
    with working_precision(ctx.prec, terms=order + 1):
        return arb_series([x, 1]).zeta()[order] * arb.fac_ui(order)


def _total(kernel: BallFunction) -> BallFunction:
    """Keep an undefined argument undefined: Arb gives a bounded function of NaN as its whole range."""
    return lambda *args: kernel(*args) if all(arg.is_finite() for arg in args) else arb.nan()


_find = kernels(
    arb,
    {
        "abs": lambda x: abs(x) if not x.contains(0) else abs(x).nonnegative_part(),
        "sign": "sgn",
        "pow": ball_power,
        "Phi": lambda x: (-x / arb(2).sqrt()).erfc() / 2,
        "softplus": lambda x: x + (-x).exp().log1p() if x > 0 else x.exp().log1p(),
        "Gamma": "gamma",
        "lgamma": lambda x: x.lgamma() if x > 0 else abs(x.gamma()).log(),
        "polygamma": _polygamma,
        "zeta": partial(_zeta, 0),
        "dzeta": _zeta,
    },
)


def _kernel(name: str) -> BallFunction | None:
    kernel = _find(name)
    return kernel and _total(kernel)


BALLS = Library(_constant, _kernel, _whole_power)


def on_branch(
    name: str, real_part: Callable[[Analytic], arb], lifted: Callable[[arb], Analytic]
) -> Callable[..., Analytic]:
    """The kernel of a function with kinks or jumps in an arithmetic of analytic functions.

    It is the smooth branch that the real parts of the arguments stay on, and is not finite if they may leave it.
    """

    def kernel(u: Analytic, *others: Analytic) -> Analytic:
        switch = real_part(u - others[0] if others else u)
        if not switch.is_finite() or (switch.contains_integer() if name == "floor" else switch.contains(0)):
            return lifted(arb.nan())
        if others:
            return u if (switch > 0) == (name == "max") else others[0]
        if name == "abs":
            return u if switch > 0 else -u
        return lifted(kernel_of(name, BALLS)(switch.mid()))

    return kernel
