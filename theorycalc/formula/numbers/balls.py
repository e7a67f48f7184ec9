"""Formulas in python-flint's real ball arithmetic: the result encloses every value over the arguments' balls."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, cast

from flint import acb, arb, fmpq, fmpq_poly

from theorycalc.formula.evaluate import Kernel, Library, Program, kernels
from theorycalc.formula.tree import Expr

_LARGEST_EXPONENT = 2**1100


def ball_function(expr: Expr, variables: Sequence[str | Expr] = ("x",)) -> Kernel:
    """The expression as a function of ``arb`` balls; the result is not finite where it may be undefined.

    Constants are enclosed at the precision in force now, so call this inside ``working_precision``.
    """
    return Program(expr, variables, BALLS)


def rational_ball(value: Fraction) -> Any:
    """A ball around an exact fraction, at the precision in force."""
    return arb(fmpq(value.numerator, value.denominator))


def real_roots(polynomial: fmpq_poly) -> list[arb]:
    """A ball around each distinct real root, at the precision in force."""
    # The stubs leave out the multiplicity that comes with each root.
    roots = cast("list[tuple[acb, int]]", polynomial.complex_roots())
    return [z.real for z, _ in roots if z.imag.is_zero()]


def _constant(node: Expr) -> Any:
    return rational_ball(node.value) if node.op == "number" else arb.pi() if node.op == "pi" else None


def _whole_power(base: Any, exponent: int) -> Any:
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


def _power(base: Any, exponent: Any) -> Any:
    if base > 0 or base.is_zero():
        return base**exponent
    # An exact exponent such as 2^(10^300) would not fit in memory as an integer.
    if exponent.is_exact() and exponent.is_integer() and abs(exponent) < _LARGEST_EXPONENT:
        return _whole_power(base, int(exponent.unique_fmpz()))
    if base >= 0 and exponent > 0:
        return (base.upper() ** exponent).union(arb(0)).nonnegative_part()
    return arb.nan()


def _total(kernel: Kernel) -> Kernel:
    """Keep an undefined argument undefined: Arb gives a bounded function of NaN as its whole range."""
    return lambda *args: kernel(*args) if all(arg.is_finite() for arg in args) else arb.nan()


_find = kernels(
    arb,
    {
        "abs": lambda x: abs(x) if not x.contains(0) else abs(x).nonnegative_part(),
        "sign": "sgn",
        "pow": _power,
        "Phi": lambda x: (-x / arb(2).sqrt()).erfc() / 2,
        "softplus": lambda x: x + (-x).exp().log1p() if x > 0 else x.exp().log1p(),
    },
)


def _kernel(name: str) -> Kernel | None:
    kernel = _find(name)
    return kernel and _total(kernel)


BALLS = Library(_constant, _kernel, _whole_power)
