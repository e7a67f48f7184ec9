"""How a formula behaves towards infinity or towards a singular point: an arithmetic of bounds c·u^p·exp(a·u^q).

The variable u runs over [start, ∞), with start ≥ 1. It is |x| in a tail, and 1/|x − x₀| beside a point x₀.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from flint import arb

from theorycalc.formula.evaluate import Kernel, Library, Program
from theorycalc.formula.numbers.balls import INFINITY, constant_ball, rational_ball, upper
from theorycalc.formula.numbers.gamma_ratios import with_gamma_ratios
from theorycalc.formula.numbers.interval_functions import clipped
from theorycalc.formula.numbers.intervals import EVERYTHING, Interval
from theorycalc.formula.tree import Expr, X

_NIL = Fraction(0)
_LOG_POWER = Fraction(1, 32)  # a logarithm is bounded by this power


@dataclass(frozen=True)
class TailForm:
    """For each u ≥ start, the value is c·u^power·exp(a·u^order), for some c in ``factor`` and some a in ``rate``."""

    start: arb
    factor: Interval
    power: Fraction = _NIL
    rate: Interval = Interval(0)  # noqa: RUF009 (an interval is never changed)
    order: Fraction = _NIL

    def values(self) -> Interval:
        if not self.power and not self.order:
            return self.factor
        inverse = self._peak(-self.power, -self.rate.low)
        return self.factor * Interval(1 / inverse if inverse.is_finite() else 0, self._peak(self.power, self.rate.high))

    def _peak(self, power: Fraction, rate: arb) -> arb:
        """An upper bound of u^power·exp(rate·u^order)."""
        if rate > 0 or (rate.is_zero() and power > 0):
            return INFINITY
        p, q, u = rational_ball(power), rational_ball(self.order), self.start
        if power > 0:
            summit = (p / (-rate * q)) ** (1 / q)
            u = u if summit < u else summit
        return upper(u**p * (rate * u**q).exp())

    def integral(self) -> arb:
        """An upper bound of the integral of the absolute value over u ≥ start."""
        if self.factor.size.is_zero():
            return arb(0)
        decay = -self.power if self.power < -1 else Fraction(2)
        peak = replace(self, power=self.power + decay).values().size
        return upper(peak * self.start ** rational_ball(1 - decay) / rational_ball(decay - 1))

    def _rate_at(self, order: Fraction) -> Interval:
        if order == self.order or not self.order:
            return self.rate
        return self.rate * Interval(0, self.start ** rational_ball(self.order - order))

    def __mul__(self, other: TailForm) -> TailForm:
        order = max(self.order, other.order)
        rate = self._rate_at(order) + other._rate_at(order)
        return TailForm(self.start, self.factor * other.factor, self.power + other.power, rate, order)

    def __pow__(self, exponent: int) -> TailForm:
        return TailForm(self.start, self.factor**exponent, self.power * exponent, self.rate * exponent, self.order)

    def combined(self, other: TailForm, operation: Kernel) -> TailForm:
        """The sum, maximum or minimum: an operation that commutes with multiplying by a positive number."""
        for first, second in ((self, other), (other, self)):
            if second.factor.size.is_zero():
                return replace(first, factor=operation(first.factor, second.factor))
        for first, second in ((self, other), (other, self)):
            ratio = (second * replace(first, factor=Interval(1)) ** -1).values()
            if ratio.finite:
                return replace(first, factor=operation(first.factor, ratio))
        order, power = max(self.order, other.order), max(self.power, other.power)
        a, b = (TailForm(self.start, form.factor, form.power - power).values() for form in (self, other))
        if operation is operator.add and (min(a.low, b.low) >= 0 or max(a.high, b.high) <= 0):
            factor = a + b
        else:
            factor = operation(a * Interval(0, 1), b * Interval(0, 1))
        return TailForm(self.start, factor, power, self._rate_at(order).hull(other._rate_at(order)), order)


class Growth:
    """What is known of a function of u: an interval of its values, and a form if there is one."""

    def __init__(self, start: arb, span: Interval, form: TailForm | None = None) -> None:
        self.start = start
        self.form = form if form is not None and form.factor.finite and form.rate.finite else None
        self.span = span.meet(self.form.values()) if self.form else span
        # Where the form grows and the values do not, the values say more.
        if self.span.finite and (self.form is None or not self.form.values().finite):
            self.form = TailForm(start, self.span)

    @classmethod
    def of(cls, form: TailForm) -> Growth:
        return cls(form.start, EVERYTHING, form)

    def integral(self) -> arb:
        """An upper bound of the integral of the absolute value over u ≥ start; infinite if none is known."""
        return self.form.integral() if self.form else INFINITY

    def _like(self, other: Growth | int) -> Growth:
        return other if isinstance(other, Growth) else Growth(self.start, Interval(other))

    def _combined(self, operation: Kernel, other: Growth) -> Growth:
        form = self.form and other.form and self.form.combined(other.form, operation)
        return Growth(self.start, operation(self.span, other.span), form)

    def __add__(self, other: Growth | int) -> Growth:
        return self._combined(operator.add, self._like(other))

    def __sub__(self, other: Growth | int) -> Growth:
        return self + self._like(other) * -1

    def __mul__(self, other: Growth | int) -> Growth:
        other = self._like(other)
        return Growth(self.start, self.span * other.span, self.form and other.form and self.form * other.form)

    __rmul__ = __mul__

    def __truediv__(self, other: Growth) -> Growth:
        return self * other**-1

    def __pow__(self, exponent: int) -> Growth:
        return Growth(self.start, self.span**exponent, self.form and self.form**exponent)

    def __abs__(self) -> Growth:
        return Growth(self.start, abs(self.span), self.form and replace(self.form, factor=abs(self.form.factor)))

    def times(self, span: Interval) -> Growth:
        return self * Growth(self.start, span)

    def exp(self) -> Growth:
        form = self.form
        if form is None or form.order or form.power <= 0:
            return Growth(self.start, clipped("exp", self.span))
        return Growth(
            self.start, clipped("exp", self.span), TailForm(self.start, Interval(1), _NIL, form.factor, form.power)
        )

    def log(self) -> Growth:
        span, form = clipped("log", self.span), self.form
        if form is None or span.finite:
            return Growth(self.start, span)
        of_u = Interval(0, 1 / (arb.const_e() * rational_ball(_LOG_POWER))) * Interval(rational_ball(form.power))
        rest = Growth.of(TailForm(self.start, of_u, _LOG_POWER)) + Growth.of(
            TailForm(self.start, form.rate, form.order)
        )
        factor = clipped("log", form.factor)
        if factor.finite:
            return Growth(self.start, span, (rest + Growth(self.start, factor)).form)
        # The value lies between the least of its span and the logarithm of the form's upper bound.
        top = abs(rest + Growth(self.start, Interval(factor.high))) + Growth(self.start, abs(Interval(span.low)))
        return Growth(self.start, span, top.times(Interval(-1, 1)).form if span.low.is_finite() else None)


def _gamma_ratio(u: Growth, gap: Growth) -> Growth:
    """Γ(u + c)/Γ(u) = exp(c·ψ(ξ)) for some ξ between, and log(ξ − 1) < ψ(ξ) < log ξ."""
    base = u + Growth(u.start, gap.span.hull(Interval(0)) + Interval(-1, 0))
    return _apply("pow", base, gap) if base.span.low > 0 else _apply("Gamma", u + gap) * _apply("rgamma", u)


def _apply(name: str, *args: Growth) -> Growth:
    if name == "gamma_ratio":
        return _gamma_ratio(*args)
    span: Interval = clipped(name, *(arg.span for arg in args))
    finer = _finer(name, *args)
    return Growth(args[0].start, span.meet(finer.span) if finer else span, finer.form if finer else None)


def _finer(name: str, f: Growth, g: Growth | None = None) -> Growth | None:
    """A function's value in terms of others that keep track of growth and decay."""
    if g is not None:
        return _power(f, g) if name == "pow" else f._combined(partial(clipped, name), g)
    if name == "sqrt":
        return _power(f, Growth(f.start, Interval(Fraction(1, 2))))
    if name in ("exp", "abs"):
        return f.exp() if name == "exp" else abs(f)
    if name == "tanh" and f.form and f.form.order and f.span.size < 1:
        return f.times(Interval(Fraction(3, 4), 1))
    if f.span.finite and name not in ("log", "log1p"):
        return None
    if name in ("log", "log1p"):
        return (f + int(name == "log1p")).log()
    if name in ("cosh", "sinh"):
        return (f.exp() + (f * -1).exp() * (1 if name == "cosh" else -1)).times(Interval(Fraction(1, 2)))
    if name in ("sigmoid", "softplus") and f.span.high <= 0:
        return f.exp().times(Interval(Fraction(1, 2), 1))
    if name == "Phi" and f.span.high <= 0:
        return (
            (f**2).times(Interval(-1, Fraction(-1, 2))).exp().times(Interval(Fraction(1, 4), Fraction(1, 2)))
        )  # exp(−u²)/4 ≤ Φ(−u) ≤ exp(−u²/2)/2
    if name == "softplus":
        rest = Interval(0, clipped(name, Interval(-abs(f.span).low)).high)
        return f._combined(partial(clipped, "max"), f * 0) + Growth(f.start, rest)
    if name == "floor":
        return f + Growth(f.start, Interval(-1, 0))
    if name in ("asinh", "acosh") or (name == "digamma" and f.span.low >= 2):
        return f.times(Interval(0, 1))
    if name in ("Gamma", "lgamma", "rgamma") and f.span.low >= 2:
        logarithm = (f * f.log()).times(Interval(0, 1))  # 1 ≤ Γ(u) ≤ u^u
        return logarithm if name == "lgamma" else (logarithm * (1 if name == "Gamma" else -1)).exp()
    if name == "rgamma" and f.span.high <= -2:
        return _apply("Gamma", f * -1 + 1).times(Interval(-1, 1))  # by the reflection formula
    return f.exp() - 1 if name == "expm1" else None


def _power(base: Growth, exponent: Growth) -> Growth | None:
    span, form = exponent.span, base.form
    if base.span.low < 0:
        return None
    if form is None or not span.finite or span.high - span.low > 2.0**-20:
        return (exponent * base.log()).exp()
    # The form's power is a fraction, so an inexact one is rounded up and the factor absorbs the rest.
    power = span * Interval(rational_ball(form.power))
    rounded = Fraction(int((power.high * 1024).upper().ceil().fmpz()), 1024)
    factor = clipped("pow", form.factor, span)
    if not power.low * 1024 >= int(rounded * 1024):
        factor = factor * Interval(0, 1)
    return Growth.of(TailForm(base.start, factor, rounded, form.rate * span, form.order))


def growth(expr: Expr, start: arb, known: Mapping[Expr, Growth]) -> Growth:
    """The growth of a formula, given that of x and perhaps of other subexpressions."""
    library = Library(lambda node: Growth(start, Interval(constant_ball(node))), lambda name: partial(_apply, name))
    result: Growth = Program(with_gamma_ratios(expr) if len(known) == 1 else expr, list(known), library)(
        *known.values()
    )
    return result


def linear(slope: Interval, start: arb) -> Growth:
    """The function slope·u."""
    return Growth.of(TailForm(start, slope, Fraction(1)))


def tail(expr: Expr, side: int, start: arb) -> Growth:
    """The growth of f(side·u)."""
    return growth(expr, start, {X: linear(Interval(side), start)})


def density(start: arb) -> Growth:
    """The standard normal density of u."""
    return Growth.of(TailForm(start, Interval((2 * arb.pi()).rsqrt()), _NIL, Interval(Fraction(-1, 2)), Fraction(2)))
