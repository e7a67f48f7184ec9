"""L at a κ beyond the scans, for a student that is a function of log |t| far out, as asinh and atan(asinh t) are.

With u = log |κ| the student is then P(u + log |x|), with one P for each side. So L is known at any u, though κ itself
may be far beyond the floats. What that leaves out is of the order of 1/κ.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.log_forms import has_logarithm, log_form
from theorycalc.formula.singularities import may_jump
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.fitted import Rule
from theorycalc.gaussian.quadrature.landmarks import landmarks
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.smoothing.tabulated import SLOPE_ULPS, table_errors
from theorycalc.gaussian.stable_values import StableValues
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss, LossPoint

FIRST_LOG = math.log(tol.LOG_DISTANCES[0])
_GRADED = np.exp(np.arange(tol.LOG_WINDOW[0], 0, math.log(tol.GRADING)))


def log_loss(loss: Loss) -> "LogLoss | None":
    """None unless the rules give the student such a form on both sides, and one of them varies."""
    h = loss.h
    if h.formula is None or h.frequencies or not has_logarithm(h.formula):
        return None
    varying = h.formula - tree.number(h.exact_constant)
    left, right = (log_form(varying, side, FIRST_LOG) for side in (-1, 1))
    if left is None or right is None or not (left.symbols or right.symbols):
        return None
    return LogLoss(loss, (left, right))


class LogLoss:
    """Its ``forms`` are P on the left and on the right. It may be used only if it ``is_borne_out``."""

    def __init__(self, loss: Loss, forms: tuple[Expr, Expr]) -> None:
        self.loss, self.forms = loss, [replace(loss.student, expr=form, kinks=()) for form in forms]

    @property
    def is_borne_out(self) -> bool:
        """Whether the forms have the student's values, at some distances that floats still hold."""
        h = self.loss.h
        values = h.outline(np.outer([-1, 1], tol.LOG_DISTANCES))
        if not (np.abs(values) < tol.HUGE).all():
            return False
        gaps = np.abs(values - [form(np.log(tol.LOG_DISTANCES)) for form in self.forms])
        return bool((gaps <= tol.LOG_FORM_MISFIT * np.maximum(np.abs(values), h.floor)).all())

    @cached_property
    def meshes(self) -> list[Mesh]:
        """Those of the forms. A wave in s is left unresolved far out."""
        return list(map(self._mesh, self.forms))

    def _mesh(self, form: Activation) -> Mesh:
        values = StableValues(form, landmarks(form.expr).watched)
        values.floor = self.loss.h.floor or self.loss.unit
        core, budget = (FIRST_LOG, tol.LAST_LOG_WAVE), (0, tol.MOST_LOG_PANELS)
        mesh = resolve(form, FIRST_LOG, tol.LAST_LOG, core=core, budget=budget, values=values)
        if len(far := mesh.kinks[mesh.kinks > FIRST_LOG]) and may_jump(form.formula("a mesh")):
            raise AccuracyError(
                f"{self.loss.student} may have a jump near log |x| = {far[0]:.4g}, which float64 cannot smooth. The "
                f"limit is |x| = {tol.LAST_EDGE:g}."
            )
        return mesh

    @cached_property
    def edges(self) -> Array:
        return np.union1d(*(mesh.edges for mesh in self.meshes))

    @cached_property
    def _tables(self) -> list[tuple[Array, Array]]:
        """For each side the series of P and two derivatives, and their errors on each panel."""
        return [(mesh.jet_series(), table_errors(mesh, mesh.heights)) for mesh in self.meshes]

    @cached_property
    def _slopes(self) -> list[StableValues]:
        return [StableValues(form.derivative()) for form in self.forms]

    def finely(self, place: float) -> LossPoint:
        """``evaluate`` for the floor of a well, where the slope and the curvature must be good."""
        evaluate = partial(self.evaluate, fine=True)
        meets_kink = any(len(self._within(mesh.kinks, abs(place))) for mesh in self.meshes)
        return evaluate(place).across_kinks(evaluate, tol.KINK_SHIFT) if meets_kink else evaluate(place)

    def evaluate(self, place: float, *, fine: bool = False) -> LossPoint:
        """L at log |κ| = |place|, for κ of the same sign. The point has the place for its κ, and slopes to match.

        A table's slopes are only as good as P's rounding, so ``fine`` ones come from the derivative of its formula.
        """
        u, sign = abs(place), math.copysign(1, place)
        own = self._within(self.edges, u)
        rule = self._rule(np.exp(own)) if len(own) else self._plain_rule
        x = rule.nodes
        s, found = u + np.log(np.abs(x)), np.empty((2, 3, len(x)))
        for k, side in enumerate((sign * x < 0, sign * x > 0)):
            (series, errors), panel = self._tables[k], self.meshes[k].locate(s[side])
            found[..., side] = self.meshes[k].interpolate(s[side], series, panel), errors[:, panel]
            if fine:
                slopes = self._slopes[k](s[side])
                found[:, 1, side] = slopes, SLOPE_ULPS * EPS * np.abs(slopes)
        # The sums multiply the derivatives by powers of x, which those along log κ do not have.
        powers = np.array([np.ones(len(x)), sign * x, x * x])
        return self.loss.on_rule(rule, place, found[0] / powers, found[1] / np.abs(powers))

    @staticmethod
    def _within(points: Array, u: float) -> Array:
        """The log |x| at which these values of s lie, if x has any weight there."""
        low, high = tol.LOG_WINDOW
        return np.asarray(points[(points - u > low) & (points - u < high)] - u)

    @cached_property
    def _plain_rule(self) -> Rule:
        """One that integrates the teacher times a logarithm."""
        return self._rule(np.empty(0))

    def _rule(self, edges: Array) -> Rule:
        teacher = self.loss.rule
        more = np.concatenate([_GRADED, edges])
        return fitted.rule_on(teacher.mesh, fitted.normal_edges(teacher.reach, teacher.mesh.edges, more, -more))
