"""Formulas on mpmath's numbers."""

from collections.abc import Sequence
from typing import Any

import mpmath

from theorycalc.core.precision import exclusively
from theorycalc.formula.evaluate import Kernel, Library, Program, kernels
from theorycalc.formula.tree import Expr


def mpmath_function(expr: Expr, variables: Sequence[str | Expr] = ("x",)) -> Kernel:
    """The expression as a function of ``mpf`` numbers, at the precision in force when it is called."""
    programs: dict[int, Program] = {}

    @exclusively()
    def function(*values: Any) -> Any:
        if mpmath.mp.prec not in programs:
            programs[mpmath.mp.prec] = Program(expr, variables, _MPMATH)
        return programs[mpmath.mp.prec](*map(mpmath.mpmathify, values))

    return function


def _constant(node: Expr) -> Any:
    if node.op == "number":
        return mpmath.mpf(node.value.numerator) / node.value.denominator
    return +mpmath.pi if node.op == "pi" else None


_KERNELS: dict[str, Kernel | str | None] = {
    "abs": abs,
    "max": max,
    "min": min,
    "pow": "power",
    "Phi": "ncdf",
    "sigmoid": None,
    "Gamma": "gamma",
    "lgamma": lambda x: mpmath.loggamma(x).real,
    "dzeta": lambda order, x: mpmath.zeta(x, derivative=order),
}
_MPMATH = Library(_constant, kernels(mpmath, _KERNELS))
