"""Formulas on NumPy and CuPy arrays."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from theorycalc.formula.constants import constant_value
from theorycalc.formula.evaluate import Kernel, Library, Program, kernels
from theorycalc.formula.tree import Expr


def array_function(expr: Expr, variables: Sequence[str | Expr] = ("x",), *, xp: Any = np) -> Kernel:
    """The expression as a function of float arrays of the module ``xp``, NumPy or CuPy.

    The result has the arguments' dtype and broadcast shape, and may be one of the arguments. Where the formula is
    undefined or overflows it holds NaN or inf, with no warning: the caller decides what that means.
    """
    program = Program(expr, variables, array_library(xp))
    complete = all(isinstance(v, str) and v in expr.symbols for v in variables) and bool(variables)

    def function(*arrays: Any) -> Any:
        with np.errstate(all="ignore"):
            value = program(*arrays)
            if not complete:
                for array in arrays:
                    value = value + xp.zeros_like(array)
            return value

    return function


@cache
def array_library(xp: Any) -> Library:
    """The kernels of NumPy or CuPy. Constants are Python floats, which leave a float32 array in float32."""

    def special(name: str) -> Kernel:
        home = "scipy.special" if xp is np else "cupyx.scipy.special"
        return lambda x: getattr(import_module(home), name)(x)

    def whole_power(base: Any, exponent: int) -> Any:
        # The library's power is many times slower than a few multiplications.
        if not 1 <= abs(exponent) <= 8:
            magnitude = xp.power(xp.abs(base), float(min(max(exponent, -(10**300)), 10**300)))
            return xp.copysign(magnitude, base) if exponent % 2 else magnitude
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
        "erf": special("erf"),
        "Phi": special("ndtr"),
        "sigmoid": None,
        "step": None,
        "softplus": lambda x: xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x))),
    }
    return Library(constant_value, kernels(xp, table), whole_power)
