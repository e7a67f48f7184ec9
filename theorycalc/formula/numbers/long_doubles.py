"""Formulas on arrays of long doubles, which on x86 have three digits more than float64."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.precision import working_precision
from theorycalc.formula.evaluate import Library, Program
from theorycalc.formula.numbers.arrays import array_library
from theorycalc.formula.tree import Expr

Longs = NDArray[Any]

LONG_EPS = float(np.finfo(np.longdouble).eps)  # on some machines it is only EPS
_BITS = 256


def long_array(expr: Expr, x: NDArray[Any]) -> Longs | None:
    """The values of a formula in x; None if it has a function that the libraries give only in float64."""
    program = _program(expr)
    try:
        with np.errstate(all="ignore"):
            steps = program.run([x.astype(np.longdouble)])
    except TypeError:
        return None
    return program.read(steps)[0] if all(np.result_type(step) == np.longdouble for step in steps) else None


@lru_cache(maxsize=64)
def _program(expr: Expr) -> Program:
    return Program(expr, ("x",), _library())


@cache
def _library() -> Library:
    return replace(array_library(), constant=_constant)


def _constant(expr: Expr) -> Any:
    """NaN for one that is too small for a float's tail, or that cancels too much."""
    from theorycalc.formula.numbers.balls import constant_ball

    with working_precision(_BITS):
        value = constant_ball(expr)
        head = float(value.mid())
        is_sound = value.is_zero() or (value.rel_accuracy_bits() > _BITS // 2 and 1e-280 < abs(head) < 1e280)
        return np.longdouble(head) + float((value - head).mid()) if is_sound else np.longdouble("nan")
