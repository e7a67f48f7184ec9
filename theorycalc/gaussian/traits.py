"""Whether an activation is odd, bounded, Lipschitz or smooth: the properties that the theorems assume.

A formula's growth far out comes from its form. Its kinks, a growth that the rules leave undecided, and all of a
callable are judged from samples, by ``heuristics``: those are evidence, not proofs.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import Array
from theorycalc.formula import calculus, singularities, tree
from theorycalc.formula.asymptotics.endings import is_plainly_bounded, magnitude
from theorycalc.formula.families import is_polynomial
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.primitives import primitive
from theorycalc.gaussian import heuristics
from theorycalc.gaussian.activation import Activation, ActivationLike, as_activation
from theorycalc.gaussian.periodic_parts import is_plainly_periodic
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, is_bounded, survey
from theorycalc.gaussian.quadrature.landmarks import landmarks, repeating_parts
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.stable_values import StableValues
from theorycalc.gaussian.wave_limits import has_widening_swings, is_growing_wave, wave_ending

_INNER = tree.symbol("inner")
_LEVELS, _VARIES = np.linspace(0.1, 5, 8), 1e-9  # where a function of a wave is tried, and by what share it must vary


class Traits:
    def __init__(self, f: Activation, mesh: Mesh | None = None) -> None:
        self.f, self._mesh = f, mesh

    @property
    def mesh(self) -> Mesh:
        self._mesh = self._mesh or survey(self.f, -REACH, REACH, (-BULK, BULK))
        return self._mesh

    @cached_property
    def _landmarks(self) -> tuple[Array, Array]:
        """Kinks and poles. A formula whose guards are all affine states them outright, and needs no mesh."""
        if self._mesh is None and self.f.expr is not None and not (marks := landmarks(self.f.expr)).guards:
            return np.array(list(marks.roots)), np.array([x for x, kind in marks.roots.items() if kind != "kink"])
        return self.mesh.kinks, self.mesh.poles

    @property
    def kinks(self) -> Array:
        """The points where it may not be analytic."""
        return self._landmarks[0]

    @cached_property
    def _values(self) -> Callable[[Array], Array]:
        return StableValues(self.f) if self._mesh is None else self._mesh.function

    @property
    def _exactly(self) -> Callable[[Array], Array] | None:
        """A formula's values from ball arithmetic."""

        def values(x: Array) -> Array:
            return np.reshape(StableValues(self.f).precisely(x.ravel().tolist(), self._values(x).ravel()), x.shape)

        return None if self.f.expr is None else values

    @cached_property
    def _waves(self) -> tuple[tree.Expr, ...]:
        return repeating_parts(self.f.expr)

    @cached_property
    def parity(self) -> int:
        """+1 for an even function, −1 for an odd one, and 0 for neither."""
        if self.f.expr is not None and (sign := calculus.parity(self.f.expr)):
            return sign
        edges = np.abs(self.mesh.edges)
        return heuristics.parity(self.mesh.function, np.unique(edges[edges <= BULK]))

    @cached_property
    def bounded(self) -> bool:
        return not (self._rough(0) or self._grows(0))

    @cached_property
    def jumps(self) -> bool:
        """Whether it is discontinuous somewhere."""
        if self.f.is_table:
            return False
        return len(self.kinks) > 0 and heuristics.jumps(self._values, self.kinks, exactly=self._exactly)

    @cached_property
    def lipschitz(self) -> bool:
        return not (self._rough(1) or self._grows(1))

    @cached_property
    def smooth(self) -> bool:
        """Whether its first three derivatives exist and are bounded."""
        if self._rough(3) or not self.lipschitz:
            return False
        if self.f.expr is None:
            return not heuristics.curvature_jumps(self._values, self.mesh.edges)
        if all(calculus.affine_parts(node.args[0]) for node in self._waves):
            return True
        third = self.f.derivative().derivative().derivative()
        grows = _is_unbounded(third.formula("this"))
        return not (heuristics.increases(np.abs(third(heuristics.WAVE_POINTS))) if grows is None else grows)

    def _rough(self, order: int) -> bool:
        """Whether the derivative of this order is unbounded near a kink. The function itself can be only at a pole."""
        if self.f.is_table:
            return order > 1
        kinks, poles = self._landmarks
        places = poles if order == 0 else kinks
        return len(places) > 0 and heuristics.is_rough(self._values, places, order, exactly=self._exactly)

    def _grows(self, order: int) -> bool:
        """Whether the function, or its slope, is unbounded far out."""
        if self.f.is_table:
            return not order and bool(self.f.derivative()([-np.inf, np.inf]).any())
        if self.f.expr is None:
            return heuristics.callable_slope_grows(self.f.derivative()) if order else heuristics.callable_grows(self.f)
        if (expr := _unbounded_terms(self.f.expr, order)) is None:
            return False
        swings = bool(order and repeating_parts(expr))
        widens = swings and any(has_widening_swings(expr, side) for side in (1, -1))
        if (widens and not singularities.may_jump(expr)) or (swings and _steepens(expr)):
            return True
        if not swings and all(is_plainly_bounded(expr, side, order) for side in (1, -1)):
            return False
        # Without oscillation, the slope far out behaves like the value over the distance.
        measure = calculus.derivative(expr) if swings else expr / tree.X if order else expr
        if (grows := _is_unbounded(measure)) is not None:
            return grows
        return heuristics.increases(np.abs(StableValues(replace(self.f, expr=measure))(heuristics.FORMULA_POINTS)))


def _unbounded_terms(expr: tree.Expr, order: int) -> tree.Expr | None:
    """The formula without a constant factor, or the terms whose derivative of this order is plainly bounded."""
    if _plain_bounds(expr)[order]:
        return None
    if expr.op == "mul" and len(expr.args) == 2 and expr.args[0].op == "number" and expr.args[0].value:
        return _unbounded_terms(expr.args[1], order)
    return tree.add(*(term for term in expr.args if not _plain_bounds(term)[order])) if expr.op == "add" else expr


@lru_cache(maxsize=1024)
def _plain_bounds(node: tree.Expr) -> tuple[bool, bool]:
    """Whether the formula is bounded by its very form, and whether its slope is, between any jumps."""
    if not node.symbols or node.op == "symbol":
        return not node.symbols, True
    values, slopes = zip(*(_plain_bounds(arg) for arg in node.args if arg.symbols), strict=True)
    if node.op in ("add", "max", "min") or (node.op == "mul" and len(values) == 1):
        return all(values), all(slopes)
    if node.op == "mul" or (singularities.whole_exponent(node) or 0) > 0:
        return all(values), all(values + slopes)
    if (facts := primitive(node.op)) is None or not facts.total:
        return False, False
    if node.op == "exp" and is_polynomial(node.args[0]) and all(_falls(node.args[0], side) for side in (1, -1)):
        return True, True
    # A function that is defined everywhere and does not explode has a bounded slope.
    has_bounded_range = facts.range.low is not None and facts.range.high is not None
    return values[0] or has_bounded_range, slopes[0] and (values[0] or not facts.explosive)


def _falls(expr: tree.Expr, side: int) -> bool:
    """Whether it tends to −∞."""
    return (size := magnitude(expr, side)) is not None and size.sign < 0 and size.size > (0, 0)


def _steepens(expr: tree.Expr) -> bool:
    """Whether the formula, but for terms of bounded slope, is a function of one wave that grows, as tanh(x·sin x) is.

    The wave crosses every level ever faster, on stretches so short that samples would miss them.
    """
    expr = collected(expr)
    terms = [term for term in tree.terms(expr) if not _plain_bounds(term)[1]]
    rest = tree.add(*terms)
    for inner in tree.nodes(rest):
        if any(is_growing_wave(inner, side) for side in (1, -1)):
            outer = tree.replaced(rest, inner, _INNER)
            if outer.symbols == _INNER.symbols:
                values = array_function(outer, ["inner"])(_LEVELS)
                return bool(np.ptp(values) > _VARIES * np.abs(values).max())
    return False


def _is_unbounded(expr: tree.Expr) -> bool | None:
    """Whether the formula grows without bound on either side; None if the rules do not say."""
    if (size := magnitude(expr, 1)) and size.reached and size.size > (0, 0):
        return True
    if is_plainly_periodic(expr):
        return False
    undecided = False
    for side in (1, -1):
        kind = "bounded" if is_plainly_bounded(expr, side) else wave_ending(expr, side).kind
        if kind == "grows":
            return True
        undecided |= kind == "unknown"
    return None if undecided and not is_bounded(expr) else False


def traits(f: ActivationLike, mesh: Mesh | None = None) -> Traits:
    """The activation's traits, each worked out when it is first read."""
    return Traits(f if isinstance(f, Activation) else as_activation(f), mesh)
