"""Formulas on intervals, by two tables of kernels.

The strict table gives ``UNDEFINED`` unless the formula is sure to have a value all over its arguments, which a proof
needs. The clipping table encloses the values wherever there are any, which a bound on an integral needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, reduce
from itertools import pairwise

from flint import arb, ctx

from theorycalc.formula import tree
from theorycalc.formula.evaluate import Library, Program
from theorycalc.formula.facts import Asymptote, Primitive
from theorycalc.formula.grammar import template
from theorycalc.formula.numbers.balls import INFINITY, constant_ball, lower, on_balls, rational_ball, upper
from theorycalc.formula.numbers.intervals import EVERYTHING, ONE, UNDEFINED, Interval
from theorycalc.formula.primitives import facts_of, primitive
from theorycalc.formula.tree import Expr

IntervalKernel = Callable[..., Interval]

_UNIT = Interval(-1, 1)
_HALF = Fraction(1, 2)
_LARGEST_WHOLE_EXPONENT = 2**53
_FULL_TURN = 7  # above 2π


class _ByFacts:
    """The clipping kernel of a primitive at one precision, from its domain, monotony, limits and range."""

    def __init__(self, name: str) -> None:
        self._facts = facts = facts_of(name)
        self._function = on_balls(tree.call(name, tree.X))
        low, high = (None if end is None else template(end) for end in facts.range[:2])
        self._image = Interval.between(low, high).with_ends(open_low=facts.range[2], open_high=facts.range[3])
        self._start, self._end = map(arb, facts.ends)
        self._stretches = [(arb(low), arb(high), direction) for low, high, direction in facts.monotony]
        self._cuts = sorted({end for stretch in facts.monotony for end in stretch[:2]})
        # A monotone function tends to the ends of its range at the open ends of its domain.
        edges = (self._image.low, self._image.high)[:: facts.direction or 1] if facts.direction else (arb.nan(),) * 2
        self._limits = [edge if side is None else _limit(side) for side, edge in zip(facts.limits, edges, strict=True)]

    def __call__(self, x: Interval) -> Interval:
        if x.low < self._start or x.high > self._end:
            if x.high < self._start or x.low > self._end:
                return EVERYTHING
            x = x.meet(Interval(self._start, self._end))
        for low, high, direction in self._stretches:
            if low <= x.low and x.high <= high:
                first, last = self._at(x.low), self._at(x.high)
                if direction > 0:
                    return Interval(first, last, x.open_low, x.open_high).meet(self._image)
                return Interval(last, first, x.open_high, x.open_low).meet(self._image)
        cuts = [arb(cut) for cut in self._cuts if x.low < cut < x.high]
        if not cuts:
            return Interval(self._function(x.ball())).meet(self._image)
        parts = (
            Interval(a, b, a is x.low and x.open_low, b is x.high and x.open_high)
            for a, b in pairwise([x.low, *cuts, x.high])
        )
        return reduce(Interval.hull, map(self, parts))

    def _at(self, x: arb) -> arb:
        if x == self._start and self._facts.domain.open_low:
            return self._limits[0]
        return self._limits[1] if x == self._end and self._facts.domain.open_high else self._function(x)


def _limit(side: Asymptote) -> arb:
    return arb(float(side.limit)) if side.limit.endswith("inf") else constant_ball(template(side.limit))


@lru_cache(maxsize=512)
def _by_facts(name: str, _precision: int) -> _ByFacts:
    return _ByFacts(name)


def _has_values(facts: Primitive, x: Interval) -> bool:
    """Whether the interval lies in the domain and holds no pole."""
    start, end = facts.ends
    if math.isfinite(start) and not x.above(arb(start), strictly=facts.domain.open_low):
        return False
    if math.isfinite(end) and not x.below(arb(end), strictly=facts.domain.open_high):
        return False
    if facts.poles is None or x.above(facts.poles.last, strictly=True):
        return True
    if math.isfinite(facts.poles.first):
        return x.below(facts.poles.last, strictly=True)
    before = lower(x.low.floor())
    return x.finite and x.above(before, strictly=True) and x.below(lower(before + 1), strictly=True)


def _wave(function: Callable[[arb], arb], crest: Fraction) -> IntervalKernel:
    """The kernel of sin or cos, which has a maximum at ``crest``·π and is monotone between its extrema."""

    def kernel(x: Interval) -> Interval:
        if not x.high - x.low < _FULL_TURN:
            return _UNIT
        ends = [Interval(function(end)).meet(_UNIT) for end in (x.low, x.high)]
        first, last = (end / arb.pi() - rational_ball(crest) for end in (x.low, x.high))
        peak, trough = (not lower((first - k) / 2).ceil() > upper((last - k) / 2).floor() for k in (0, 1))
        if peak or trough:
            hull = ends[0].hull(ends[1])
            return Interval(-ONE if trough else hull.low, ONE if peak else hull.high)
        if x.low < x.high:
            flags = x.open_low, x.open_high
            ends = [end.with_ends(open_low=flag, open_high=flag) for end, flag in zip(ends, flags, strict=True)]
        return ends[0].hull(ends[1])

    return kernel


def _sign(x: Interval) -> Interval:
    low, high = (1 if y.above(strictly=True) else 0 if y.above() else -1 for y in (x, -x))
    return Interval(low, -high)


def _floor(x: Interval) -> Interval:
    top = x.high - 1 if x.open_high and x.high.is_finite() and x.high.is_integer() else x.high.floor()
    return Interval(x.low.floor(), top)


def _max(a: Interval, b: Interval) -> Interval:
    bottom, top = max(a, b, key=lambda x: (x.low, x.open_low)), a.hull(b)
    return Interval(bottom.low, top.high, bottom.open_low, top.open_high)


def _whole(exponent: Interval) -> int | None:
    exact = exponent.low == exponent.high and exponent.size < _LARGEST_WHOLE_EXPONENT and exponent.low.is_integer()
    return int(exponent.low.fmpz()) if exact else None


def _power(base: Interval, exponent: Interval) -> Interval:
    if (count := _whole(exponent)) is not None:
        return base**count
    if base.low < 0 and (not exponent.finite or exponent.ball().contains_integer()):
        return EVERYTHING
    values = clipped("exp", exponent * clipped("log", base))
    # A base of 0 has a power, though it has no logarithm.
    return values if base.above(strictly=True) else values.with_ends(open_low=False, open_high=False)


_OWN_KERNELS: dict[str, IntervalKernel] = {
    "abs": abs,
    "sign": _sign,
    "step": lambda x: (_sign(x) + 1) * _HALF,
    "floor": _floor,
    "sin": _wave(arb.sin, _HALF),
    "cos": _wave(arb.cos, Fraction(0)),
    "max": _max,
    "min": lambda a, b: -_max(-a, -b),
    "pow": _power,
    "sqrt": lambda x: _root(x.meet(Interval(0, INFINITY))) if x.high >= 0 else EVERYTHING,
}


def _root(x: Interval) -> Interval:
    low, high = (end.sqrt() if end.is_finite() else end for end in (x.low, x.high))
    return Interval(low, high, x.open_low, x.open_high)


def clipped(name: str, *args: Interval) -> Interval:
    """An enclosure of a function's values at those arguments at which it has one."""
    return _clipping_kernel(name)(*args)


@cache
def _clipping_kernel(name: str) -> IntervalKernel:
    return _OWN_KERNELS.get(name) or (lambda x: _by_facts(name, ctx.prec)(x))


def _is_defined(name: str, *args: Interval) -> bool:
    x = args[0]
    if facts := primitive(name):
        return _has_values(facts, x)
    if name == "pow":
        if (count := _whole(args[1])) is not None:
            return count >= 0 or x.nonzero
        return x.above(strictly=True) or (x.above() and args[1].above(strictly=True))
    return name != "sqrt" or x.above()


@cache
def _strict_kernel(name: str) -> IntervalKernel:
    clipping = _clipping_kernel(name)
    return lambda *args: clipping(*args) if UNDEFINED not in args and _is_defined(name, *args) else UNDEFINED


def _strict_constant(node: Expr) -> Interval | None:
    return Interval.of(node.value) if node.op == "number" else Interval(arb.pi()) if node.op == "pi" else None


STRICT = Library(
    _strict_constant,
    _strict_kernel,
    lambda base, exponent: base**exponent if exponent >= 0 or base.nonzero else UNDEFINED,
    lambda above, below: above / below if below.nonzero else UNDEFINED,
)
CLIPPING = Library(lambda node: Interval(constant_ball(node)), _clipping_kernel)


def interval_function(expr: Expr, variables: Sequence[str | Expr]) -> IntervalKernel:
    """The expression as a function of intervals, by the strict table. Make and call it at one precision."""
    return Program(expr, variables, STRICT)


@lru_cache(maxsize=512)
def _clipping_program(expr: Expr, _precision: int) -> IntervalKernel:
    return Program(expr, ("x",), CLIPPING)


def values_over(expr: Expr, span: Interval) -> Interval:
    """An enclosure of the formula's values for x in the interval, by the clipping table."""
    return _clipping_program(expr, ctx.prec)(span)
