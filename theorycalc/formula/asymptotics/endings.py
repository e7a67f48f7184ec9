"""Whether a formula in x grows, settles or keeps swinging towards −∞ or +∞, from its form.

Most activations end like c·xᵖ, which one pass over the primitives' limits shows. A second pass gives the size of one
that has logarithms, exponentials or waves. Where terms cancel, the expansions decide.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from theorycalc.core.errors import TheoryCalcError
from theorycalc.formula import singularities, tree
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.facts import Primitive
from theorycalc.formula.grammar import instance, template
from theorycalc.formula.like_terms import collected
from theorycalc.formula.primitives import facts_of, primitive
from theorycalc.formula.tree import ONE, ZERO, Expr

if TYPE_CHECKING:
    from theorycalc.formula.asymptotics.expansions import Expansion


class Ending(NamedTuple):
    """A formula that ``grows`` is unbounded, and one that ``settles`` tends to ``limit``.

    One that is ``bounded`` has no limit that the rules can show, as sin x has none.
    """

    kind: Literal["grows", "settles", "bounded", "unknown"]
    limit: Expr | None = None


class PowerLaw(NamedTuple):
    """(``coefficient`` + o(1))·|x|^``degree``. With a coefficient of ``ZERO``, it falls faster than every power."""

    coefficient: Expr
    degree: Fraction | int = 0  # fractions are slow, and most degrees are whole


class Magnitude(NamedTuple):
    """The formula is O(|x|ᵖ·(log |x|)^q), where ``size`` is (p, q). An infinite p is beyond, or below, every power.

    If that size is ``reached``, the formula comes back to a fixed share of it for ever, as x·cos x does. If it has a
    ``sign``, it stays above such a share, with that sign.
    """

    size: tuple[Fraction | float, Fraction | float]
    reached: bool = False
    sign: int = 0


_NEGLIGIBLE = PowerLaw(ZERO)
_PHASES = [Fraction(k, 7) for k in range(1, 45, 3)]  # they go once round the circle
_LEVEL = 0, 0  # the size of a constant


class _NoPowerLaw(Exception):
    pass


@lru_cache(maxsize=1024)
def ending(expr: Expr, side: int) -> Ending:
    """How the formula ends as x → side·∞."""
    if (law := law_past_cancelling(expr, side)) is not None:
        return Ending("grows") if law.degree > 0 else Ending("settles", ZERO if law.degree else law.coefficient)
    if (found := magnitude(expr, side)) is not None:
        if found.size < _LEVEL:
            return Ending("settles", ZERO)
        if found.reached and found.size > _LEVEL:
            return Ending("grows")
        if found.reached and not found.sign:  # a wave that passes through 0, times something steady
            return Ending("bounded")
        if found.size <= _LEVEL and (whole := _from_parts(expr, side)):
            return whole
    from theorycalc.formula.asymptotics.leading import expand

    mirrored = tree.substitute(expr, {"x": side * tree.X})
    expansion = expand(mirrored, "x", until=lambda found: _read(found).kind != "unknown", brief=_nests_waves(expr))
    return Ending("unknown") if expansion is None else _read(expansion)


def _from_parts(expr: Expr, side: int) -> Ending | None:
    """That of a continuous function of bounded parts that all settle, or of a sum or product in which one swings."""
    is_continuous = not singularities.is_partial(expr) and not singularities.has_jumps(expr.op)
    if not is_continuous or not all(is_plainly_bounded(arg, side) for arg in expr.args):
        return None
    parts = [ending(arg, side) for arg in expr.args]
    limits = tuple(part.limit for part in parts if part.limit is not None)
    if len(limits) == len(parts):
        limit = tree.rebuilt(expr, limits)
        return Ending("settles", limit if constant_sign(limit) else ZERO)
    keeps_swing = expr.op == "add" or (expr.op == "mul" and all(map(constant_sign, limits)))
    has_one_swing = len(limits) + 1 == len(parts) and any(part.kind == "bounded" for part in parts)
    return Ending("bounded") if keeps_swing and has_one_swing else None


def _nests_waves(expr: Expr) -> bool:
    """Whether one wave stands inside another. The terms of a long expansion then take seconds to compare."""
    waves = [node for node in tree.nodes(expr) if node.symbols and singularities.is_wave(node)]
    return any(inner in waves for wave in waves for inner in tree.nodes(wave.args[0]))


def _read(expansion: Expansion) -> Ending:
    if expansion.size is None or expansion.size.direction < 0:
        return Ending("settles", ZERO)
    if expansion.size.direction == 0:
        settles = expansion.sharp and not expansion.level.symbols
        return Ending("settles", expansion.level) if settles else Ending("bounded")
    if not expansion.terms:
        return Ending("unknown")
    return Ending("grows" if expansion.sign or _is_sometimes_nonzero(expansion.terms[0].coefficient) else "unknown")


def _is_sometimes_nonzero(coefficient: Expr) -> bool:
    """Whether a coefficient that swings is shown not to be 0 after all.

    It may be where two phases are tied, as in sin 2x − 2·sin x·cos x, or kinks cancel, as in max(min(cos x, 0), 0).
    """
    if len(coefficient.symbols) != 1:
        return False
    if not any(singularities.has_kinks(node.op) for node in tree.nodes(coefficient)):
        return True
    (phase,) = coefficient.symbols
    values = (constant_value(tree.substitute(coefficient, {phase: place})) for place in _PHASES)
    try:
        return any(abs(value) > 0 for value in values)
    except TheoryCalcError:
        return False


@lru_cache(maxsize=4096)
def power_law(expr: Expr, side: int) -> PowerLaw | None:
    """The formula's leading term as x → side·∞, if no step on the way to it cancels or leaves the powers of x."""
    try:
        return _leading(expr, side)
    except (_NoPowerLaw, TheoryCalcError):
        return None


@lru_cache(maxsize=4096)
def magnitude(node: Expr, side: int) -> Magnitude | None:
    """The formula's size as x → side·∞, or None. It needs no expansion, and so cannot see what cancels."""
    if (law := law_past_cancelling(node, side)) is not None:
        sign = constant_sign(law.coefficient)
        return Magnitude((law.degree, 0), True, sign) if sign else Magnitude((-math.inf, 0))
    parts = [part for arg in node.args if (part := magnitude(arg, side)) is not None]
    if len(parts) < len(node.args) or not parts:
        return None
    if node.op in ("add", "max", "min"):
        size = max(part.size for part in parts)
        first, *others = [part for part in parts if part.size == size]
        if node.op == "add" and all(first.sign and other.sign == first.sign for other in others):
            return first
        return None if size[0] == math.inf else Magnitude(size)
    if node.op == "mul":
        return _product_magnitude(parts)
    if node.op == "pow":
        return _power_magnitude(parts[0], node.args[1].value) if node.args[1].op == "number" else None
    return _function_magnitude(node, parts[0], side)


def _product_magnitude(parts: list[Magnitude]) -> Magnitude | None:
    degree, logs = map(sum, zip(*(part.size for part in parts), strict=True))
    loose = [part for part in parts if not part.sign]
    reached = len(loose) <= 1 and all(part.reached for part in loose)
    if math.isnan(degree) or (degree == math.inf and not reached):
        return None
    return Magnitude((degree, logs if math.isfinite(degree) else 0), reached, math.prod(part.sign for part in parts))


def _power_magnitude(base: Magnitude, exponent: Fraction) -> Magnitude | None:
    if not exponent or (exponent < 0 and not base.sign) or (exponent.denominator > 1 and base.sign < 0):
        return None
    degree, logs = (part * exponent for part in base.size)
    if degree == -math.inf:
        return Magnitude((degree, 0))
    return Magnitude((degree, logs), base.reached, base.sign ** (1 if exponent % 2 else 2))


def _function_magnitude(node: Expr, inner: Magnitude, side: int) -> Magnitude | None:
    if (facts := primitive(node.op)) is None:
        return None
    if parts := singularities.branches(node):
        if inner.sign:
            return magnitude(parts.on_side(inner.sign), side)
    elif node.op == "log":
        degree = float(inner.size[0])
        is_power = inner.sign > 0 and 0 < abs(degree) < math.inf
        return Magnitude((0, 1), True, 1 if degree > 0 else -1) if is_power else None
    elif inner.sign and inner.size > _LEVEL:
        if facts.wave:  # an argument that has no jumps passes through every phase
            return Magnitude(_LEVEL, not singularities.may_jump(node))
        if (far := facts.limits[inner.sign > 0]) is None:
            return None
        if not far.limit.endswith("inf"):
            limit = magnitude(template(far.limit), side)
            return limit if limit and (limit.sign or (facts.total and inner.size[0] > 0)) else Magnitude(_LEVEL)
        if not facts.explosive:
            own = _own_magnitude(node.op, inner.sign)
            if own and own.size == (0, 1) and 0 < inner.size[0] < math.inf:  # the logarithm of a power
                return own
            if own and own.size == (1, 0):
                return inner._replace(sign=own.sign)
            return magnitude(instance(far.formula, node.args[0]), side)
        is_power = facts.total and inner.size[0] > 0
        return Magnitude((math.inf, 0), True, -1 if far.limit.startswith("-") else 1) if is_power else None
    if node.op == "abs":
        return inner
    is_bounded = facts.range.low is not None and facts.range.high is not None
    return Magnitude(_LEVEL) if facts.total and (is_bounded or inner.size <= _LEVEL) else None


def is_plainly_bounded(expr: Expr, side: int, degree: int = 0) -> bool:
    """Whether its magnitude shows that the formula over x^degree is bounded as x → side·∞."""
    return (found := magnitude(expr, side)) is not None and found.size <= (degree, 0)


def _law(node: Expr, side: int) -> PowerLaw:
    if (law := power_law(node, side)) is None:
        raise _NoPowerLaw
    return law


def _leading(node: Expr, side: int) -> PowerLaw:
    if not node.symbols:
        return PowerLaw(node) if constant_sign(node) else _NEGLIGIBLE
    if node.op == "symbol":
        return PowerLaw(tree.number(side), 1)
    if parts := singularities.branches(node):
        return _law(parts.on_side(_sign(_law(parts.switch, side).coefficient)), side)
    laws = [_law(arg, side) for arg in node.args]
    if node.op == "add":
        return _sum([law for law in laws if law.degree or law != _NEGLIGIBLE])
    if node.op == "mul":
        if _NEGLIGIBLE in laws:
            return _NEGLIGIBLE
        return PowerLaw(tree.mul(*[law.coefficient for law in laws]), sum([law.degree for law in laws]))
    if node.op == "pow" or (node.op == "He" and laws[0].degree > 0):
        return _power(laws[0], node.args[1])
    if (facts := primitive(node.op)) is None:
        raise _NoPowerLaw
    return _far(node.op, laws[0]) if laws[0].degree > 0 else _near(node, facts, laws[0])


def _sign(coefficient: Expr) -> int:
    if not (sign := constant_sign(coefficient)):
        raise _NoPowerLaw
    return sign


def _sum(laws: list[PowerLaw]) -> PowerLaw:
    degree = max([law.degree for law in laws], default=0)
    if len(laws := [law for law in laws if law.degree == degree]) < 2:
        return laws[0] if laws else _NEGLIGIBLE
    coefficient = tree.add(*[law.coefficient for law in laws])
    _sign(coefficient)
    return PowerLaw(coefficient, degree)


def _power(base: PowerLaw, exponent: Expr) -> PowerLaw:
    if exponent == ZERO:
        return PowerLaw(ONE)
    if exponent.op != "number" or (base == _NEGLIGIBLE and exponent.value < 0):
        raise _NoPowerLaw
    degree = base.degree * exponent.value
    return PowerLaw(base.coefficient**exponent, degree.numerator if degree.denominator == 1 else degree)


def _far(op: str, argument: PowerLaw) -> PowerLaw:
    """A primitive whose argument tends to ±∞ like a power."""
    sign = _sign(argument.coefficient)
    if (own := _own_law(op, sign)) is None:
        raise _NoPowerLaw
    if not own.degree:
        return own
    return PowerLaw(own.coefficient * (sign * argument.coefficient) ** own.degree, own.degree * argument.degree)


@cache
def _own_law(op: str, side: int) -> PowerLaw | None:
    """That of a primitive of x itself."""
    facts = facts_of(op)
    if (far := facts.limits[side > 0]) is None or not facts.total:
        return None
    if not far.limit.endswith("inf"):
        return power_law(template(far.limit), side)  # each total primitive that tends to 0 does so exponentially
    return None if facts.explosive else power_law(template(far.formula), side)


@cache
def _own_magnitude(op: str, side: int) -> Magnitude | None:
    far = facts_of(op).limits[side > 0]
    return far and magnitude(template(far.formula), side)


def law_past_cancelling(expr: Expr, side: int) -> PowerLaw | None:
    """``power_law``, also for the commonest terms that cancel: those of softplus(x) − softplus(x − 1)."""
    if (law := power_law(expr, side)) is not None or expr.op not in ("add", "mul"):
        return law
    polynomial = _polynomial(expr, side)
    return None if polynomial is None else power_law(collected(polynomial, expand=True), side)


@lru_cache(maxsize=4096)
def _polynomial(node: Expr, side: int) -> Expr | None:
    """A polynomial from which the formula differs by less than every power of x; None if there is none to see."""
    if not node.symbols or node.op == "symbol":
        return node
    if (law := power_law(node, side)) == _NEGLIGIBLE:
        return ZERO
    if parts := singularities.branches(node):
        switch = power_law(parts.switch, side)
        sign = constant_sign(switch.coefficient) if switch else 0
        return _polynomial(parts.on_side(sign), side) if sign else None
    is_arithmetic = node.op in ("add", "mul") or (singularities.whole_exponent(node) or 0) > 0
    if law is None and not is_arithmetic:
        return None
    args = tuple(found for arg in node.args if (found := _polynomial(arg, side)) is not None)
    if is_arithmetic:
        return tree.rebuilt(node, args) if len(args) == len(node.args) else None
    if law and len(args) == len(node.args) and not any(arg.symbols for arg in args):
        return None if law.degree else law.coefficient
    inner = power_law(node.args[0], side)
    if inner is None or inner.degree <= 0 or primitive(node.op) is None:
        return None
    own = _own_polynomial(node.op, constant_sign(inner.coefficient))
    if own is None or not own.symbols:
        return own
    return tree.substitute(own, {"x": args[0]}) if args else None


@cache
def _own_polynomial(op: str, side: int) -> Expr | None:
    far = facts_of(op).limits[side > 0]
    if (
        far is None
        or (facts_of(op).explosive and far.limit.endswith("inf"))
        or power_law(template(far.error), side) != _NEGLIGIBLE
    ):
        return None
    return _polynomial(template(far.formula), side)


def _near(node: Expr, facts: Primitive, argument: PowerLaw) -> PowerLaw:
    """A primitive whose argument has a finite limit."""
    centre = ZERO if argument.degree else argument.coefficient
    low, high = facts.ends
    if facts.kinks or not (facts.total or (centre == ZERO and low < 0 < high and facts.poles is None)):
        raise _NoPowerLaw
    value = tree.call(node.op, centre)
    if (centre != ZERO or facts.parity != -1) and constant_sign(value):
        return PowerLaw(value)
    if argument != _NEGLIGIBLE:
        raise _NoPowerLaw
    return _NEGLIGIBLE
