"""Formulas as SymPy expressions."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import mpmath
import sympy

from theorycalc.core.precision import symbolic_work
from theorycalc.formula.evaluate import Kernel, Library, Program, kernels
from theorycalc.formula.tree import Expr

_MAX_EXPANDED_POWER = 10_000
_MAX_EXPANDED_ARGUMENT = 200


@symbolic_work()
def to_sympy(expr: Expr, symbols: Mapping[str, Any] | None = None) -> Any:
    """The SymPy expression. A variable becomes its entry in ``symbols``, or else a real symbol of its name."""
    names = sorted(expr.symbols)
    values = [(symbols or {}).get(name, sympy.Symbol(name, real=True)) for name in names]
    return Program(expr, names, _SYMPY)(*values)


def _constant(node: Expr) -> Any:
    if node.op == "number":
        return sympy.Rational(node.value.numerator, node.value.denominator)
    return sympy.pi if node.op == "pi" else None


def _power(base: Any, exponent: Any) -> Any:
    # SymPy would write out all the digits of 1.0001^(10^7).
    huge = base.is_number and sympy.S(exponent).is_Rational and abs(exponent) > _MAX_EXPANDED_POWER
    return sympy.Pow(base, exponent, evaluate=not huge)


def _unevaluated_if_large(function: Any) -> Kernel:
    """SymPy would write out all the digits of Γ(10^9), or of the Bernoulli number in ζ(10^6)."""
    return lambda x: function(x, evaluate=not (x.is_Rational and abs(x) > _MAX_EXPANDED_ARGUMENT))


class dzeta(sympy.Function):  # type: ignore[misc]
    """dzeta(n, s) is the n-th derivative of ζ at s. SymPy's own ``Derivative`` of ζ has no numerical value."""

    def _eval_evalf(self, bits: int) -> Any:
        order, s = self.args
        if not s.is_number:
            return None
        context = mpmath.mp.clone()
        context.prec = bits
        return sympy.Float(context.zeta(s._to_mpmath(bits), derivative=int(order)), precision=bits)


_gamma, _loggamma = map(_unevaluated_if_large, (sympy.gamma, sympy.loggamma))
_KERNELS: dict[str, Kernel | str | None] = {
    "abs": "Abs",
    "max": "Max",
    "min": "Min",
    "step": "Heaviside",
    "pow": _power,
    "Gamma": _gamma,
    "rgamma": lambda x: 1 / _gamma(x),
    "lgamma": lambda x: _loggamma(x) if x.is_positive else sympy.log(sympy.Abs(_gamma(x))),
    "digamma": _unevaluated_if_large(partial(sympy.polygamma, 0)),
    "zeta": _unevaluated_if_large(sympy.zeta),
    "dzeta": dzeta,
}
_SYMPY = Library(_constant, kernels(sympy, _KERNELS), _power)
