"""The ``FarSide`` of a formula: from where on it is a local mean plus slowly varying waves, and which those are."""

import math
from collections.abc import Sequence

import numpy as np

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.families import is_polynomial
from theorycalc.formula.grammar import template
from theorycalc.formula.like_terms import collected
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr
from theorycalc.gaussian import periodic_parts, stable_values
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed.recognition import recognise
from theorycalc.gaussian.periodic_parts import Product
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.smoothing import two_scales
from theorycalc.gaussian.smoothing.far_sides import FarSide, FarTerm, SlowProduct
from theorycalc.gaussian.smoothing.two_scales import HarmonicTable

_STARTS = [2.0**k for k in range(13)]  # the distances from which a far form is tried
_MIXED_STARTS = 128.0, 512.0, 2048.0  # the same for one on two scales
_VANISHED = 1e-30  # a function this near its limit is replaced by that
_HIGHEST_DEGREE, _HIGHEST_MIXED_DEGREE = 8, 4
_CLEARANCE = 64.0  # t is at least this, so that such a singularity, near 0, costs under 1e-18
_WINDOW = 10.0  # deviations beyond the start, where 1e-22 of the near part is left
_OFF_LINE = 8  # t is at least so many times ν, so that t + iν stays clear of branch cuts
_SLOW = 0.45  # a slow factor needs no panels shorter than this share of their distance from 0, as log x needs none
_FARTHEST = 1e12  # as far as the mesh of any activation goes
_INTERVAL_BITS = 160
_PROBES = np.array([1.0137, 1.2361, 1.5279, 2.382, 5.071, 17.29, 103.7])  # times the start


def far_side(expr: Expr, side: int, constant: Expr) -> FarSide | None:
    """For the formula less the constant, as x → side·∞; None if it has no such form."""
    try:
        for start in _STARTS:
            form = _straightened(expr, side, start)
            if (terms := _analytic_products(form)) is not None:
                return _expanded(terms, side, start, constant) if _agree(expr, form, side * start) else None
        return _on_two_scales(expr, side, constant)
    except (TheoryCalcError, ArithmeticError):  # a vanished tail can leave log 0
        return None


def _analytic_products(form: Expr) -> tuple[Product, ...] | None:
    terms = periodic_parts.products(form)
    return terms if terms is not None and all(_is_analytic(term.slow) for term in terms) else None


def _straightened(expr: Expr, side: int, start: float) -> Expr:
    """The formula beyond the start, without the kinks that it has passed and the tails that have vanished."""
    from theorycalc.formula.asymptotics.far_forms import divided_out, far_form, half_line
    from theorycalc.formula.numbers.interval_functions import values_over

    def without_tail(node: Expr) -> Expr:
        if not node.symbols or (facts := primitive(node.op)) is None or facts.kinks:
            return node
        argument, values = values_over(node.args[0], span), values_over(node, span)
        far = None if argument.finite or not argument.sign else facts.limits[argument.sign > 0]
        return template(far.limit) if far and values.high - values.low < _VANISHED else node

    def simplified(node: Expr) -> Expr:
        factors = node.args if node.op == "mul" else (node,)
        if any(not factor.symbols and constant_sign(factor) == 0 for factor in factors):  # once a tail has gone
            return tree.ZERO
        return divided_out(without_tail(node))

    span = half_line(side, start)
    with working_precision(_INTERVAL_BITS):
        for _ in range(expr.depth):
            before, expr = expr, collected(tree.rewritten(far_form(expr, side, start), simplified))
            if expr == before:
                break
    return expr


def _agree(expr: Expr, form: Expr, start: float) -> bool:
    """A tail that has vanished can still decide a sign, or stand beside a factor that explodes."""
    true, found = (stable_values.StableValues(Activation("", f))(start * _PROBES) for f in (expr, form))
    return bool((np.abs(true - found) <= 1e-10 * np.maximum.accumulate(np.abs(true)) + 1e-25).all())


def _is_analytic(slow: Expr) -> bool:
    varying = [node for node in tree.nodes(slow) if node.symbols]
    return all(_is_gentle(node) and _degree(node) <= _HIGHEST_DEGREE for node in varying)


def _is_gentle(node: Expr) -> bool:
    """Whether it ends like a power or a logarithm, so that it is as smooth off the real line as on it."""
    if (facts := primitive(node.op)) is None:
        return node.op != "He" and not singularities.has_kinks(node.op) and not singularities.is_explosive(node)
    has_no_far_feature = facts.active is None or max(map(abs, facts.active)) <= 1
    return has_no_far_feature and not (facts.kinks or facts.poles or facts.explosive)


def _degree(node: Expr) -> float:
    """How many factors of x a term can hold, above or below the line."""
    if not node.symbols or node.op == "symbol":
        return len(node.symbols)
    if node.op == "pow":
        return abs(constant_value(node.args[1])) * max(_degree(node.args[0]), 1)
    degrees = list(map(_degree, node.args))
    return max(degrees) if node.op == "add" else sum(degrees) if node.op == "mul" else 0


def _expanded(
    terms: Sequence[Product], side: int, start: float, constant: Expr, mixed: HarmonicTable | None = None
) -> FarSide | None:
    if (mean := periodic_parts.mean_of(terms)) is None:
        return None
    steady = collected(mean - constant, expand=True)
    parts: list[FarTerm] = [SlowProduct(steady, 1.0)] if mixed is None else [SlowProduct(steady, 1.0), mixed]
    for term in terms:
        if not term.frequencies:
            continue
        if (series := periodic_parts.series(term.periodic, term.frequencies)) is None:
            return None
        is_rounded = series.coefficients[0] and recognise(term.periodic) is None  # the mean that ``steady`` holds
        parts.append(SlowProduct(term.slow, 0.0, series.error if is_rounded else 0.0, series))
    start += _WINDOW
    fastest = max(part.rates.max(initial=0.0) for part in parts)
    for factor in {steady, *(term.slow for term in terms if term.frequencies)}:
        if not is_polynomial(factor):
            start = max(_slow_from(factor, side, start), _CLEARANCE, _OFF_LINE * fastest)
    return FarSide(start, parts, two_scales.FARTHEST if mixed else math.inf)


def _on_two_scales(expr: Expr, side: int, constant: Expr) -> FarSide | None:
    """The terms that are no products are left to quadrature, from the first start at which they vary slowly."""
    for start in _MIXED_STARTS:
        form = _straightened(expr, side, start - 2 * _WINDOW)
        split = {term: _analytic_products(term) for term in tree.terms(form)}
        rest = tree.add(*(term for term, products in split.items() if products is None))
        if (
            not _is_tame(rest, side, start - 2 * _WINDOW)
            or (frozen := two_scales.frozen(rest, side)) is None
            or not frozen.rates
        ):
            continue
        is_past = 2 * two_scales.last_crossing(frozen, side) <= start and all(
            _is_analytic(slow) and (is_polynomial(slow) or _slow_from(slow, side, start) <= start)
            for slow in frozen.slow
        )
        mixed = two_scales.harmonics(frozen, side, start) if is_past and _agree(expr, form, side * start) else None
        if mixed is False:
            break
        if mixed is not None:
            terms = [term for products in split.values() for term in products or ()]
            return _expanded(terms, side, start, constant, mixed)
    return None


def _is_tame(form: Expr, side: int, start: float) -> bool:
    """Whether from the start on it has no pole, and grows like a low power at most."""
    from theorycalc.formula.asymptotics.far_forms import half_line
    from theorycalc.formula.numbers.interval_functions import values_over

    span, nodes = half_line(side, start), [node for node in tree.nodes(form) if node.symbols]
    guards = [guard.expr for node in nodes for guard in singularities.guards(node) if guard.kind != "kink"]
    with working_precision(_INTERVAL_BITS):
        explodes = any(singularities.is_explosive(node) and not values_over(node, span).finite for node in nodes)
        is_regular = all(values_over(guard, span).nonzero for guard in guards)
    return is_regular and not explodes and _degree(form) <= _HIGHEST_MIXED_DEGREE


def _slow_from(slow: Expr, side: int, start: float) -> float:
    """The distance from which a factor has no feature of its own."""
    mesh = resolve(Activation(repr(slow), tree.substitute(slow, {"x": side * tree.X})), start, _FARTHEST)
    lengths = mesh.lengths(float(mesh.heights[0]))
    sharp = ~(lengths >= _SLOW * mesh.edges[1:]) & (mesh.edges[1:] < _FARTHEST)
    return float(mesh.edges[1:][sharp].max(initial=start))
