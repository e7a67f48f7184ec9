"""L in long doubles, for a well that float64 nearly settles. Far out, where x has little weight, float64 serves."""

import math

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.long_doubles import LONG_EPS, Longs
from theorycalc.gaussian.quadrature.fitted import Rule, norm
from theorycalc.gaussian.quadrature.panels import ORDER, long_legendre
from theorycalc.gaussian.smoothing.long_doubles import LongSmoothing, long_values
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss, LossPoint, cut_off


class LongLoss:
    """The loss near one κ, on one rule. Raises AccuracyError where that is too much work."""

    def __init__(self, loss: Loss, kappa: float) -> None:
        rule, self._radius = loss.rule_at(kappa, steady=False)
        if rule is None:
            raise AccuracyError(f"the loss overflows at κ = {kappa:.6g}.")
        self._loss, self._centre = loss, kappa
        panels = np.flatnonzero(np.minimum(np.abs(rule.edges[:-1]), np.abs(rule.edges[1:])) < tol.LONG_REACH)
        self._inner = inner = slice(panels[0] * ORDER, (panels[-1] + 1) * ORDER)
        edges = rule.edges[panels[0] : panels[-1] + 2]
        self._h = LongSmoothing(loss.student, abs(kappa) * (1 + self._radius) * np.abs(edges).max())
        self._x, self._weights = _long_rule(rule)
        constant = constant_value(loss.shared.constant)
        self._target, self._target_error = (
            rule.values.astype(np.longdouble) + constant,
            rule.noise + EPS * abs(constant),
        )
        values, errors = long_values(loss.teacher.formula("long doubles"), edges)
        self._target[inner], self._target_error[inner] = values.ravel(), errors.ravel()
        if loss.center:
            self._target -= self._weights @ self._target
            self._target_error += float(self._weights @ self._target_error) + loss.rule.missed / loss.unit

    def _student(self, kappa: float) -> tuple[Longs, Array]:
        """h(κx) with two derivatives, and the errors of the first two of those."""
        h, t, inner = self._loss.h, kappa * self._x, self._inner
        constant = constant_value(tree.number(h.exact_constant))
        rough, errors = h.jets(t.astype(float), 3)
        errors = errors[:2] + EPS * np.abs(t.astype(float) * rough[1:])
        errors[0] += EPS * abs(constant) + h.constant_error
        jets = rough.astype(np.longdouble)
        jets[0] += constant
        jets[:, inner], errors[:, inner] = self._h.jets(t[inner])
        if self._loss.center:
            mean, mean_error = self._h.jets(np.zeros(1, dtype=np.longdouble))
            jets[0] -= mean[0]
            errors[0] += mean_error
        return jets, errors

    def evaluate(self, kappa: float) -> LossPoint:
        if abs(kappa - self._centre) > self._radius * abs(self._centre):
            raise AccuracyError(f"the minimum is not as near κ = {self._centre:.6g} as float64 suggests.")
        x, weights, rescaled = self._x, self._weights, self._loss.rescaled
        (h, slope, bend), errors = self._student(kappa)
        square = weights * h @ h
        if rescaled and not square > 0:
            raise AccuracyError(f"the student vanishes at κ = {kappa:.6g}.")
        scale = weights * h @ self._target / square if rescaled else 1.0
        # Only the part of the lever that a change of scale cannot undo moves L.
        along = weights * h @ (x * slope) / square if rescaled else 0.0
        residual, lever = self._target - scale * h, x * slope - along * h
        weighted = weights * residual
        value, pull = float(weighted @ residual), weighted @ lever
        first = float(-2 * scale * pull)
        second = float(2 * scale * (scale * (weights * lever @ lever) - weighted @ (x * x * bend)))
        second += float(2 * pull * (2 * scale * along - pull / square)) if rescaled else 0.0
        noise = self._target_error + abs(scale) * errors[0] + 2 * LONG_EPS * np.abs(residual)
        # The rounding of κx is independent from node to node, so it adds in quadrature.
        moves = tol.JITTER_SIGMAS * LONG_EPS * abs(scale * kappa) * x
        missed = self._loss.rule.missed + tol.NEGLIGIBLE_MASS * self._loss.unit**2
        error = 2 * (np.abs(weighted) @ noise + norm(weighted * moves * slope)) + EPS * value + missed
        pull_error = weights * np.abs(lever) @ noise + np.abs(weighted) @ (
            np.abs(x) * errors[1] + abs(along) * errors[0]
        )
        pull_error += norm(weights * lever * moves * slope) + norm(weighted * x * moves * bend / (scale or 1))
        pull_error += missed / self._loss.unit * np.abs(lever[self._inner]).max()
        first_error = float(abs(scale) * (2 * pull_error + cut_off(x, residual, slope)))
        step, step_error = (-first / second, first_error / second) if second > 0 else (math.nan, math.inf)
        direction = int(np.sign(first)) if abs(first) > first_error else 0
        found = kappa, value, float(error), value, float(error), direction, step, step_error
        return LossPoint(*found, slope=first, slope_error=first_error, scale=float(scale))


def _long_rule(rule: Rule) -> tuple[Longs, Longs]:
    (nodes, weights), edges = long_legendre(), rule.edges.astype(np.longdouble)
    width = np.diff(edges)[:, None]
    x = (edges[:-1, None] + width * nodes).ravel()
    return x, (width * weights).ravel() * np.exp(x * x / -2) / np.sqrt(8 * np.arctan(np.longdouble(1)))
