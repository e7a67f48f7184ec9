"""Sums and integrals of positive terms, replaced by scalar formulas of the same order.

If h is positive from a on and has a leading term, then Σ h(k) up to T and its model are two positive sequences whose
ratio stays within bounds as T → ∞, by comparison with the integral. So it does for all T. Likewise for integrals and
for tails. Sums, products and powers of positive formulas keep such bounds; a difference or an exponential does not.
"""

from __future__ import annotations

from collections.abc import Collection

from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.leading import leading_term
from theorycalc.formula.asymptotics.regions import Ordering, Region
from theorycalc.formula.asymptotics.scales import Scale, Undecided
from theorycalc.formula.calculus import derivative
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.exact import signs
from theorycalc.formula.exact.ratios import as_fraction
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import ONE, ZERO, Expr
from theorycalc.language.parts import INFINITY, Part, free, is_scalar
from verification.claims.domain import Domain
from verification.claims.orders.rays import region_of
from verification.claims.search.paths import is_whole

_SHIFTS = (1, 1, 2, 3, 16)  # by the depth of a scale: from here on its iterated logarithms are positive


class OrderModel:
    """Rewrites formulas over a region. ``integers`` names its whole variables."""

    def __init__(self, region: Region, integers: Collection[str]) -> None:
        self._region, self._integers = region, integers

    def __call__(self, node: Expr) -> Expr:
        """A scalar formula within two positive constant factors of this one. Raises Undecided if none is found."""
        if is_scalar(node):
            return node
        if isinstance(node, Part):
            return self._accumulated(node)
        args = tuple(map(self, node.args))
        positive = all(self._region.span(arg).above() for arg in args)
        scaling = node.op in ("mul", "abs") or (node.op == "pow" and not node.args[1].symbols)
        if scaling or (positive and node.op in ("add", "max", "min")):
            return tree.rebuilt(node, args)
        raise Undecided

    def _accumulated(self, part: Part) -> Expr:
        if part.kind not in ("sum", "integral") or part.shape or not is_scalar(*part.operands[:2]):
            raise Undecided
        body = part.operands[0]
        models = []
        for term in tree.terms(body):
            factors = _factors(term)
            inner = tree.mul(*(factor for factor in factors if part.bound in free(factor)))
            outer = tree.mul(*(factor for factor in factors if part.bound not in free(factor)))
            if not inner.symbols <= {part.bound} or (body.op == "add" and not self._region.span(outer).above()):
                raise Undecided
            models.append(outer * self._of_one_variable(part, tree.substitute(inner, {part.bound: tree.X})))
        return tree.add(*models)

    def _of_one_variable(self, part: Part, h: Expr) -> Expr:
        """The model for the body h(x)."""
        _, low, high = part.operands
        discrete, tail = part.kind == "sum", high == INFINITY
        if not tail and (low.symbols or not is_scalar(high)):
            raise Undecided
        if discrete:
            low = low if is_whole(low, self._integers) else -tree.call("floor", -low)
            high = high if tail or is_whole(high, self._integers) else tree.call("floor", high)
        start = self._least(low) if low.symbols else tree.number(signs.ceil(low)) if discrete else low
        if discrete and not tail and _vanishes_at(h, start):  # as log k and k² do
            high = high if self._region.span(high - start).above() else tree.call("max", high, start)
            start += 1
        scale = _scale(h, start, continuous=not discrete, positive=discrete or tail or not _is_power(h, start))
        if tail:
            if not scale.integrable:
                raise Undecided
            return _primitive(h, scale, low, start, discrete=discrete) if low.symbols else ONE
        length = high - start + 1 if discrete else high - start
        if not self._region.span(length).above():
            raise Undecided
        if not discrete and _is_power(h, start):
            return high ** (scale.power(0) + 1)
        if scale.exponent and not self._region.span(high - start).above():
            raise Undecided
        whole = (
            ONE if scale.integrable else _primitive(h, scale, high, start - 1 if discrete else start, discrete=discrete)
        )
        return whole if self._region.span(length).sign else whole * tree.call("min", length, 1)

    def _least(self, end: Expr) -> Expr:
        least = self._region.span(end).low
        if not least.is_finite():
            raise Undecided
        return tree.number(as_fraction(least.fmpq()))


def end_bound(node: Expr, side: int, domain: Domain) -> Expr:
    """A scalar formula below this one (``side`` −1) or above it (+1). Raises Undecided if none is found.

    A sum or an integral of a monotone term lies between its length times the term at either end. If the term
    is a power, its integral is known, and the sum exceeds that by an amount between those two terms.
    """
    if is_scalar(node):
        return node
    region = region_of(domain)
    if node.op == "add" or (node.op == "mul" and all(region.span(end_bound(a, -1, domain)).above() for a in node.args)):
        return tree.rebuilt(node, tuple(end_bound(arg, side, domain) for arg in node.args))
    if not isinstance(node, Part) or node.kind not in ("sum", "integral"):
        raise Undecided
    length, (body, low, high) = length_of(node, domain), node.operands
    place = tree.symbol("[place]")
    body = tree.substitute(body, {node.bound: place})
    inside = Region([*domain.extents, place.name], [*region.inequalities, Ordering(low, place), Ordering(place, high)])
    slope = inside.span(derivative(body, place.name))
    if not (inside.span(body).defined and (slope.above() or slope.below())):
        raise Undecided
    at_end = tree.substitute(body, {place.name: high if slope.above() == (side > 0) else low})
    area = _area_under_power(body, place, low, high) if inside.span(place).above(strictly=True) else None
    return length * at_end if area is None else area + at_end if node.kind == "sum" else area


def _area_under_power(body: Expr, x: Expr, low: Expr, high: Expr) -> Expr | None:
    """The integral between positive ends, if the body is a multiple of a rational power of x."""
    factors = _factors(collected(body))
    varying = collected(tree.mul(*(factor for factor in factors if x.name in factor.symbols)))
    if varying != x and not (varying.op == "pow" and varying.args[0] == x and varying.args[1].op == "number"):
        return None
    rise = 2 if varying == x else varying.args[1].value + 1
    area = (high**rise - low**rise) / rise if rise else tree.call("log", high / low)
    return tree.mul(area, *(factor for factor in factors if x.name not in factor.symbols))


def length_of(part: Part, domain: Domain) -> Expr:
    """A binder over a mean of its body. Raises Undecided if the body may jump, or the range be empty."""
    if part.kind not in ("sum", "integral", "sup", "inf") or not is_scalar(*part.operands):
        raise Undecided
    body, low, high = part.operands
    whole = part.kind != "sum" or all(is_whole(end, domain.integers) for end in (low, high))
    continuous = not singularities.may_jump(body)
    if not (whole and continuous and _in_order(low, high, domain)):
        raise Undecided
    return {"sum": high - low + 1, "integral": high - low}.get(part.kind, ONE)


def _in_order(low: Expr, high: Expr, domain: Domain) -> bool:
    """Whether low ≤ high throughout, by their difference or by their quotient."""
    span, (low, high) = region_of(domain).span, (tree.substitute(end, domain.solved) for end in (low, high))
    if span(high - low).above():
        return True
    return span(low).above(strictly=True) and span(high).defined and span(collected(high / low)).above(1)


def _factors(node: Expr) -> list[Expr]:
    """The factors, with whole powers of products taken apart."""
    if node.op == "mul":
        return [factor for arg in node.args for factor in _factors(arg)]
    if singularities.whole_exponent(node) is not None and node.args[0].op == "mul":
        return [factor ** node.args[1] for factor in _factors(node.args[0])]
    return [node]


def _vanishes_at(h: Expr, x: Expr) -> bool:
    span = Region(["x"], [Ordering(x, tree.X), Ordering(tree.X, x)]).span(h)
    return span.above() and span.below()


def _is_power(h: Expr, start: Expr) -> bool:
    """Whether it is xᵖ from 0 on, with p > −1."""
    h = collected(h)
    power = h.op == "pow" and h.args[0] == tree.X and not h.args[1].symbols and constant_sign(h.args[1] + 1) > 0
    return start == ZERO and (h == tree.X or power)


def _scale(h: Expr, start: Expr, *, continuous: bool, positive: bool) -> Scale:
    """The scale of the leading term, once h is shown to be what is asked from the start on."""
    jumps = continuous and singularities.may_jump(h)
    if jumps or (positive and not Region(["x"], [Ordering(start, tree.X)]).span(h).above(strictly=True)):
        raise Undecided
    if (lead := leading_term(h, "x")) is None or lead.scale.formula(tree.X).symbols - {"x"}:
        raise Undecided
    return lead.scale


def _primitive(h: Expr, scale: Scale, end: Expr, least: Expr, *, discrete: bool) -> Expr:
    """The order of ∫h up to the end, or beyond it if that converges; positive for each end from ``least`` on."""
    if scale.exponent:
        # h is about exp(c·xᵖ), so its integral is about h·x^(1−p). No sum is below its largest term.
        rate = scale.exponent[0].scale
        if rate.exponent or any(power != ZERO for power in rate.powers[1:]):
            raise Undecided
        power = ZERO if discrete and constant_sign(rate.power(0) - 1) >= 0 else 1 - rate.power(0)
        return tree.substitute(h, {"x": end}) * (ONE if power == ZERO else (end - least + 1) ** power)
    depth = next(k for k in range(len(scale.powers) + 1) if constant_sign(scale.power(k) + 1))
    grown = scale * Scale((ONE,) * (depth + 1))
    if len(grown.powers) >= len(_SHIFTS):
        raise Undecided
    return grown.formula(end - least + _SHIFTS[len(grown.powers)])
