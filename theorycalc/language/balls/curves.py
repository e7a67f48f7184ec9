"""The body of a binder at one case, as a real function of x in each rigorous arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from flint import acb, arb, arb_series, ctx

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.far_forms import far_form, split_form
from theorycalc.formula.calculus import affine_parts, derivative
from theorycalc.formula.exact import signs
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import ball_function, constant_ball, lower
from theorycalc.formula.numbers.boxes import UNDEFINED, box_function
from theorycalc.formula.numbers.gamma_ratios import POWER_OF_GAMMA
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.series import SeriesKernel, coefficients, series_function
from theorycalc.formula.tree import Expr, X
from theorycalc.language.balls.case import Judging

GUARD_BITS = 48  # added to the precision inside a binder, where bodies cancel and errors add up
_MOST_GOAL_BITS = 100  # the work grows with the square of the accuracy, and no verdict needs more
_SLACK_BITS = 14  # of the precision in force, which the goal leaves to rounding
_EXACT_FLOATS = 2**53


class Opaque(NamedTuple):
    """A function of x that has no scalar formula. It is known on real balls, and perhaps on complex boxes."""

    on_ball: Callable[[arb], arb]
    on_box: Callable[[acb], acb] | None = None


@dataclass
class CurveSetting:
    """What the symbols other than x stand for, the bits of accuracy that are aimed at, and the work that is left."""

    judging: Judging
    goal: int = field(default_factory=lambda: min(ctx.prec - _SLACK_BITS, _MOST_GOAL_BITS))
    constants: dict[str, arb] = field(default_factory=dict)
    opaque: dict[str, Opaque] = field(default_factory=dict)

    def value(self, constant: Expr) -> arb:
        """A formula without x."""
        return BallCurve(constant, self).at(arb(0)) if constant.symbols else constant_ball(constant)

    def share(self, scale: arb) -> arb:
        """The error that is allowed in a quantity of this size."""
        return scale.abs_lower() * arb(2) ** -self.goal if scale.is_finite() else arb(0)


class BallCurve:
    """A formula in x and the setting's symbols. Each value is not finite where the formula may have none."""

    def __init__(self, formula: Expr, setting: CurveSetting) -> None:
        self.formula, self.setting = formula, setting
        self.constants = {name: ball for name, ball in setting.constants.items() if name in formula.symbols}
        self.opaque = {name: function for name, function in setting.opaque.items() if name in formula.symbols}
        self._names = ["x", *self.constants, *self.opaque]
        self._series: dict[int, SeriesKernel] = {}

    def like(self, formula: Expr) -> BallCurve:
        return BallCurve(formula, self.setting)

    def moved(self, argument: Expr) -> BallCurve:
        """The curve at a formula in x. A sum whose constant terms then cancel is multiplied out."""

        def rule(node: Expr) -> Expr:
            if node.op != "add" or "x" not in node.symbols:
                return node
            expanded = collected(node, expand=True)
            return expanded if all("x" in term.symbols for term in terms_of(expanded)) else collected(node)

        return self.like(tree.rewritten(tree.substitute(self.formula, {"x": argument}), rule))

    @property
    def oscillates(self) -> bool:
        """Whether it has ever more turns or steps further out."""
        varying = (node for node in tree.nodes(self.formula) if "x" in node.symbols)
        return any(singularities.repeats(node) for node in varying)

    @property
    def has_factorials(self) -> bool:
        return any(node.op in POWER_OF_GAMMA and "x" in node.symbols for node in tree.nodes(self.formula))

    def without_cancellation(self, start: arb) -> BallCurve:
        """The curve for x from the start on, with 1 − Φ(x) and the like as the small functions that they are."""
        if self.formula.symbols != {"x"} or not any(split_form(node.op) for node in tree.nodes(self.formula)):
            return self
        return (
            self.like(far_form(self.formula, 1, float(min(lower(start).floor(), arb(_EXACT_FLOATS)))))
            if start >= 0
            else self
        )

    @cached_property
    def _on_balls(self) -> Callable[..., arb]:
        return ball_function(self.formula, self._names)

    @cached_property
    def _on_boxes(self) -> Callable[..., acb]:
        return box_function(self.formula, self._names)

    @cached_property
    def _on_intervals(self) -> Callable[..., Interval]:
        return interval_function(self.formula, self._names)

    def at(self, x: arb) -> arb:
        self.setting.judging.left -= 1
        return self._on_balls(x, *self.constants.values(), *(f.on_ball(x) for f in self.opaque.values()))

    def box(self, z: acb) -> acb:
        """A finite value proves that the curve continues analytically to the whole box."""
        self.setting.judging.left -= 1
        inner = (f.on_box(z) if f.on_box else UNDEFINED for f in self.opaque.values())
        constants = list(map(acb, self.constants.values()))
        plain = self._on_boxes(z, *constants, *inner)
        if self._rate is None or (plain.is_finite() and plain.rel_accuracy_bits() > 0):
            return plain
        centred = self._on_boxes(z.mid(), *constants) * ((z - z.mid()) * self._rate(z, *constants)).exp()
        return centred if centred.is_finite() and not plain.rad() < centred.rad() else plain

    @cached_property
    def _rate(self) -> Callable[..., acb] | None:
        """f′/f for a product with factorials, whose factors vary far more over a box than it does."""
        factors = self.formula.args if self.formula.op == "mul" and not self.opaque else ()
        if not self.has_factorials or not factors or any(singularities.has_kinks(n.op) for n in tree.nodes(*factors)):
            return None
        rate = tree.add(*(derivative(factor) / factor for factor in factors if "x" in factor.symbols))
        return box_function(collected(rate, expand=True), self._names)

    def over(self, span: Interval) -> Interval:
        self.setting.judging.left -= 1
        inner = (f.on_ball(span.ball()) if span.finite else arb.nan() for f in self.opaque.values())
        plain = self._on_intervals(span, *map(Interval.of, (*self.constants.values(), *inner)))
        return plain.meet(Interval.of(self.box(acb(span.ball())).real)) if self._rate and plain.finite else plain

    def taylor(self, point: arb, length: int) -> list[arb] | None:
        """The first Taylor coefficients, for every centre in the ball; None where there may be none."""

        def function(x: arb_series) -> arb_series:
            if length not in self._series:
                self._series[length] = series_function(self.formula, self._names)
            return self._series[length](x, *(arb_series([ball]) for ball in self.constants.values()))

        self.setting.judging.left -= 1
        return None if self.opaque else coefficients(function, point, length)

    def without_kinks(self, values: Callable[[Expr], Interval]) -> BallCurve:
        """The curve with each kink replaced by the branch that it follows where its switch has those ``values``."""

        def rule(node: Expr) -> Expr:
            if "x" not in node.symbols or not (parts := singularities.branches(node)):
                return node
            span = values(collected(parts.switch))
            if span.above(strictly=parts.jumps) or span.below(strictly=parts.jumps):
                return parts.above if span.above() else parts.below
            return node

        try:
            return self.like(tree.rewritten(self.formula, rule))
        except InputError:  # a branch divides by zero
            return self

    def roots(self, formula: Expr) -> list[Expr]:
        """The zeros of a formula that is linear in x, or in x²."""
        square = tree.symbol("x²")
        if not formula.symbols.isdisjoint(self.opaque):
            return []
        for variable, form in ((X, formula), (square, tree.replaced(formula, X**2, square))):
            line = affine_parts(form, variable.name)
            if line and "x" not in line[0].symbols | line[1].symbols and not self.setting.value(line[0]).contains(0):
                root = collected(-line[1] / line[0])
                if variable == X:
                    return [root]
                return [side * root ** (tree.ONE / 2) for side in (1, -1)] if self.setting.value(root) > 0 else []
        return []


def terms_of(formula: Expr) -> tuple[Expr, ...]:
    return tree.terms(formula)


def is_zero(constant: Expr) -> bool:
    """Whether a formula without x is shown to be exactly 0."""
    try:
        return collected(constant, expand=True) == tree.ZERO if constant.symbols else signs.sign(constant) == 0
    except (signs.NotReal, AccuracyError, InputError):
        return False


def narrowest(*balls: arb) -> arb:
    """The best of several enclosures of one number."""
    return min((ball for ball in balls if ball.is_finite()), key=arb.rad, default=arb.nan())
