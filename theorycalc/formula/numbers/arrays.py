"""Formulas on NumPy and CuPy arrays."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Kernel, Library, Program, kernels
from theorycalc.formula.numbers import special
from theorycalc.formula.numbers.overflow import without_overflow
from theorycalc.formula.tree import Expr

# A smaller float64 array and its temporaries stay in the cache anyway. Only simulations use float32, which is always
# fused, so that its values do not depend on an array's size.
_FUSED_FROM = 1 << 15


def array_function(
    expr: Expr, variables: Sequence[str | Expr] = ("x",), *, xp: Any = np, sampled: bool = False
) -> Kernel:
    """The expression as a function of float arrays of the module ``xp``, NumPy or CuPy.

    The result has the arguments' dtype and broadcast shape, and may be one of the arguments. Where the formula is
    undefined or overflows it holds NaN or inf, with no warning: the caller decides what that means. A call with
    ``overwrite=True`` may spoil its first argument. For ``sampled`` arguments, some slow functions give way to
    quicker ones whose last digit may differ.
    """
    plain, names = _step_by_step(expr, variables), tuple(variables)

    def function(*arrays: Any, overwrite: bool = False) -> Any:
        if arrays and (xp is not np or _are_worth_fusing(arrays)):
            return _fused(expr, names, xp, sampled)(*arrays, overwrite=overwrite)
        with np.errstate(all="ignore"):
            return plain(*arrays)

    return function


def _step_by_step(expr: Expr, variables: Sequence[str | Expr]) -> Kernel:
    program = Program(expr, variables, array_library())
    if all(isinstance(v, str) and v in expr.symbols for v in variables):
        return program
    return lambda *arrays: sum(map(np.zeros_like, arrays), program(*arrays))


def _are_worth_fusing(arrays: Sequence[Any]) -> bool:
    large = False
    for array in arrays:
        if type(array) is not np.ndarray or array.dtype.char not in "fd":
            return False
        large = large or array.size >= _FUSED_FROM or array.dtype.char == "f"
    return large


@lru_cache(maxsize=256)
def _fused(expr: Expr, variables: tuple[str | Expr, ...], xp: Any, sampled: bool) -> Kernel:
    from theorycalc.formula.numbers.fused.function import Fused
    from theorycalc.formula.numbers.fused.sampled import for_samples, has_wide_vectors
    from theorycalc.formula.numbers.fused.substitutes import ON_PROCESSOR

    substitutes = for_samples(wide_vectors=has_wide_vectors()) if sampled else ON_PROCESSOR
    return Fused(_step_by_step(expr, variables), xp, substitutes)


@cache
def array_library() -> Library:
    """The kernels of NumPy and SciPy. Constants are Python floats, which leave a float32 array in float32."""

    def whole_power(base: Any, exponent: int) -> Any:
        # The library's power is many times slower than a few multiplications.
        if not 1 <= abs(exponent) <= 8:
            magnitude = np.power(np.abs(base), float(min(max(exponent, -(10**300)), 10**300)))
            return np.copysign(magnitude, base) if exponent % 2 else magnitude
        if exponent < 0:
            return 1 / whole_power(base, -exponent)
        if exponent == 1:
            return base
        half = whole_power(base, exponent // 2)
        return half * half * base if exponent % 2 else half * half

    table: dict[str, Kernel | str | None] = {
        **{name: f"arc{name[1:]}" for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
        "max": "maximum",
        "min": "minimum",
        "pow": "power",
        "erf": special.library_function("erf"),
        "Phi": special.library_function("ndtr"),
        "log_Phi": special.library_function("log_ndtr"),
        "sigmoid": lambda x: 1 / (np.exp(-x) + 1),
        "step": None,
        "softplus": lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
        "Gamma": special.without_poles("gamma"),
        "rgamma": special.library_function("rgamma"),
        "lgamma": special.without_poles("gammaln"),
        "digamma": special.without_poles("digamma"),
        "polygamma": lambda order, x: special.polygamma(x, order),
        "zeta": special.zeta,
        "dzeta": lambda order, x: special.zeta(x, order),
        "by_size": lambda size, plain, by_logs: np.where(special.leaves_floats(size, plain), by_logs, plain),
        "unless_lost": special.unless_lost,
        "exp_of_sum": special.exp_of_sum,
        "log_of_power": lambda log, exponent: np.where(exponent == 0, exponent, exponent * log),  # 0⁰ is 1
        "one_at_poles": special.one_at_poles,
        "digamma_or_limit": special.digamma_or_limit,
        "gamma_sign": special.gamma_sign,
        "log_gamma": special.library_function("gammaln"),
        "log_gamma_gap": special.log_gamma_gap,
    }
    return Library(constant_value, kernels(np, table), whole_power, prepare=without_overflow)
