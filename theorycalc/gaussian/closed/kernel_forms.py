"""Dual kernels in closed form, as SymPy expressions in the correlation ρ."""

from fractions import Fraction
from functools import cache
from typing import Any

import sympy

from theorycalc.core.errors import InputError
from theorycalc.core.precision import symbolic_work
from theorycalc.formula import tree
from theorycalc.formula.numbers.symbolic import to_sympy
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.closed.presentation import tidy
from theorycalc.gaussian.closed.terms import ONE, ZERO, Form, NoClosedForm

RHO = sympy.Symbol("rho", real=True)
_MAX_GATED_DEGREE = 8
_MAX_NODES = 3000


@symbolic_work()
def kernel_form(left: Form, right: Form, std: tuple[Fraction, Fraction]) -> Any:
    """E left(s₁x)·right(s₂y) for standard normals of correlation ρ, or None if no rule gives it."""
    try:
        (entire, gated), (other_entire, other_gated) = (
            _split(terms.stretched(form, s)) for form, s in zip((left, right), std, strict=True)
        )
        total = _conditioned(terms.total(entire, gated), other_entire) + _conditioned(other_gated, entire)
        for one, p in gated.items():
            for other, q in other_gated.items():
                total += _gated_pair(one, p, other, q)
    except (NoClosedForm, InputError):
        return None
    return tidy(total)


def _split(form: Form) -> tuple[Form, Form]:
    """The terms without a gate and those with one. A gate that opens leftwards is written as 1 − its mirror."""
    parts: list[tuple[terms.Shape, Any]] = []
    for shape, p in form.items():
        if shape.gate and shape.gate.low is None and not any(shape.exponent[1:]):
            mirror = shape._replace(gate=terms.Gate(shape.gate.high, None, shape.gate.variance))
            parts += [(shape._replace(gate=None), p), (mirror, [terms.times(c, -ONE) for c in p])]
        else:
            parts.append((shape, p))
    return terms.gather(part for part in parts if not part[0].gate), terms.gather(
        part for part in parts if part[0].gate
    )


def _conditioned(form: Form, entire: Form) -> Any:
    """Given x, y is ρx plus noise of variance 1 − ρ², and smoothing keeps a function without gates in the family."""
    if not form or not entire:
        return sympy.S.Zero
    rho = tree.symbol("rho")
    inner = terms.stretched(terms.smooth(entire, 1 - rho * rho), rho)
    expr = terms.to_expr(terms.smooth(terms.product(form, inner)), ZERO)
    if expr.size > 100 * _MAX_NODES:
        raise NoClosedForm
    result = to_sympy(expr, {"rho": RHO})
    if result.is_polynomial(RHO):
        return sympy.expand(result)
    if expr.size > _MAX_NODES:
        raise NoClosedForm
    return result.replace(lambda e: e.is_Function, lambda e: e.func(sympy.expand(e.args[0])))


def _gated_pair(one: terms.Shape, p: terms.Polynomial, other: terms.Shape, q: terms.Polynomial) -> Any:
    for shape, polynomial in ((one, p), (other, q)):
        assert shape.gate is not None
        if (
            shape.gate[:2] != (ZERO, None)
            or shape.wave
            or any(shape.exponent[1:])
            or len(polynomial) > _MAX_GATED_DEGREE
        ):
            raise NoClosedForm

    def symbolic(value: terms.Coefficient) -> Any:
        return to_sympy(tree.number(value))

    a, b = (symbolic(shape.gate.variance) for shape in (one, other) if shape.gate)
    scale = symbolic(one.scale * other.scale) * sympy.exp(symbolic(one.exponent[0]) + symbolic(other.exponent[0]))
    moments = _GatedMoments(a, b)
    total = sum(
        symbolic(c) * symbolic(d) * moments(m, n) for m, c in enumerate(p) for n, d in enumerate(q) if c != 0 != d
    )
    return scale * sympy.expand(total).subs(moments.root, sympy.sqrt((1 + a) * (1 + b) - RHO**2))


class _GatedMoments:
    """E[xᵐ yⁿ Φ(x/√a) Φ(y/√b)], where a variance of 0 makes its gate a step.

    Stein's lemma trades each factor x or y for a derivative. The derivative of a gate is a Gaussian density, which
    only changes the covariance, so the recursion ends in the arcsine law and in plain Gaussian moments.
    """

    def __init__(self, a: Any, b: Any) -> None:
        self.root = sympy.Dummy("root", positive=True)  # √((1 + a)(1 + b) − ρ²), kept whole so that its powers cancel
        self._variances = a, b
        self._both, self._one, self._none = (cache(f) for f in (self._two_gates, self._one_gate, self._no_gate))

    def __call__(self, m: int, n: int) -> Any:
        return self._both(m, n, *self._variances)

    def _two_gates(self, m: int, n: int, a: Any, b: Any) -> Any:
        if min(m, n) < 0:
            return 0
        if m == n == 0:
            return sympy.Rational(1, 4) + sympy.asin(RHO / sympy.sqrt((1 + a) * (1 + b))) / (2 * sympy.pi)
        if m == 0:
            return self._both(n, m, b, a)
        polynomial = (m - 1) * self._both(m - 2, n, a, b) + RHO * n * self._both(m - 1, n - 1, a, b)
        gates = self._one(m - 1, n, a, b) / sympy.sqrt(1 + a) + RHO * self._one(n, m - 1, b, a) / sympy.sqrt(1 + b)
        return polynomial + gates / sympy.sqrt(2 * sympy.pi)

    def _covariance(self, a: Any, b: Any) -> tuple[Any, Any, Any]:
        """Of (x, y), once weighted by the first gate's derivative."""
        return a / (1 + a), RHO * a / (1 + a), self.root**2 / (1 + a) - b

    def _one_gate(self, m: int, n: int, a: Any, b: Any) -> Any:
        if min(m, n) < 0 or m == n == 0:
            return sympy.Rational(int(m == n == 0), 2)
        xx, xy, yy = self._covariance(a, b)
        peak = sympy.sqrt((1 + a) / (2 * sympy.pi)) / self.root
        if m == 0:
            return yy * ((n - 1) * self._one(0, n - 2, a, b) + peak * self._none(0, n - 1, a, b))
        along = n * self._one(m - 1, n - 1, a, b) + peak * self._none(m - 1, n, a, b)
        return xx * (m - 1) * self._one(m - 2, n, a, b) + xy * along

    def _no_gate(self, m: int, n: int, a: Any, b: Any) -> Any:
        if min(m, n) < 0 or m == n == 0:
            return int(m == n == 0)
        xx, xy, yy = self._covariance(a, b)
        inverse = (1 + a) / self.root**2
        xx, xy, yy = xx - xy**2 * inverse, xy * b * inverse, yy * b * inverse
        if m == 0:
            return yy * (n - 1) * self._none(0, n - 2, a, b)
        return xx * (m - 1) * self._none(m - 2, n, a, b) + xy * n * self._none(m - 1, n - 1, a, b)
