"""The loss at the best output scale: L(κ) = min over a of E (σ*(x) − a·h(κx))², which is E σ*² − A²/B.

Here A = E σ*(x)·h(κx) and B = E h(κx)², and the best scale is A/B.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.gaussian.closed import recognition, terms
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.fitted import Rule
from theorycalc.gaussian.smoothing import smoothing
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.coverage import mean_formula
from theorycalc.onestep.tau.loss import Loss, LossPoint, Summed, newton_step
from theorycalc.onestep.tau.rescale import shapes
from theorycalc.onestep.tau.rescale.shapes import Power
from theorycalc.onestep.tau.tails import Tails, classify


class ScaledLoss(Loss):
    """The scale multiplies the student's constant too, so the two constants stay apart: h = v − ``baseline``, and the
    target is the whole teacher. If h ``vanishes`` at 0, κ = 0 is only a limit, at which the scale is infinite."""

    rescaled = True
    added_degree = 0.0  # the added variance grows like κ to twice this power

    def _place(self, origin_error: float) -> None:
        if not self.h.is_constant and self.h.floor < tol.FAINTEST_RESCALED * min(self.h.scale or 1.0, 1.0):
            raise AccuracyError(f"smoothing leaves so little of {self.student} that its best scale is beyond float64.")
        self.vanishes = self.center or abs(self.student_mean) <= tol.MOMENT_ERRORS * self.student_errors[0]
        self.baseline = self.origin if self.vanishes else -constant_value(tree.number(self.h.exact_constant))
        self._baseline_error = origin_error if self.vanishes else EPS * abs(self.baseline) + self.h.constant_error
        if self.student_parity == -1 and not self.vanishes:
            self.student_parity = 0
        self.offset, self.offset_error = -constant_value(self.shared.constant), 0.0
        if self.center:
            self.offset = 0.0 if self.teacher_parity == -1 else self.moments.mean
            self.offset_error = 2 * EPS * self.teacher_norm if self.offset else 0.0
        self.offset_error += EPS * abs(self.offset)
        self.target_baseline = self.offset

    @property
    def symmetric(self) -> bool:
        """With an odd student or teacher, −κ and the opposite scale give the same loss."""
        return bool(self.student_parity) or self.teacher_parity == 1 or (self.teacher_parity == -1 and not self.offset)

    @property
    def may_have_mean(self) -> bool:
        """Whether the student is taken to vanish at 0 only because float64 cannot tell its mean from 0."""
        if self.center or not self.vanishes or self.student.expr is None:
            return False
        if (mean := recognition.smoothed(self.student.expr, at=terms.ZERO)) is not None:
            return constant_sign(mean) != 0
        return self.student_parity != -1 or constant_sign(self.student.split()[0]) != 0

    def with_student(self, formula: tree.Expr, variance: float) -> ScaledLoss:
        student, teacher = replace(self.student, expr=formula), self.shared
        if self.center:
            student, teacher = student.minus(self.student_mean), teacher.minus(self.teacher_mean)
        h = smoothing(student, teacher.scale, beside=self.h)
        h.constant_error += self.student_errors[0]  # or the rounding of a mean of 0 would pass for a mean
        other = ScaledLoss(student, teacher, center=False, h=h)
        other.added_variance = variance
        if self._far_waves is not None and not other.h.is_constant:
            deviation = self._far_waves[1]
            other.added_variance, other.added_degree = deviation.mean_square, deviation.degree
        return other

    def _size_at(self, kappa: float) -> float:
        return float(np.abs(self.h.jets(kappa * tol.BULK_PROBES[1:], 1)[0] - self.baseline).max())

    def _scanned_scales(self, scan: Summed) -> tuple[Array, Array, Array]:
        """The best scale, its noise, and B. Where the student is lost in its noise, so is the scale."""
        values = scan.values
        square = values.square + self.added_variance / self.unit**2 * scan.kappas ** (2 * self.added_degree)
        seen = square > 2 * values.square_noise + tol.SMALLEST
        square = np.where(seen, square, 1.0)
        scales = np.where(seen, values.cross / square, 0.0)
        noise = 2 * (values.cross_noise + np.abs(scales) * values.square_noise) / square
        return scales, np.where(seen, noise, np.inf), square

    def scanned_slopes(self, scan: Summed) -> tuple[Array, Array]:
        rates, (scales, doubt, _) = scan.rates, self._scanned_scales(scan)
        with np.errstate(all="ignore"):
            most = np.abs(scales) + doubt
            noise = most * (most * rates.square_noise + rates.cross_noise)
            noise += doubt * (np.abs(2 * scales * rates.square - rates.cross) + doubt * np.abs(rates.square))
            slopes = scales * (scales * rates.square - rates.cross)
        return slopes * self.unit**2, np.fmin(noise, 1.0) * self.unit**2

    def scanned_changes(self, scan: Summed) -> tuple[Array, Array]:
        scales, doubt, square = self._scanned_scales(scan)
        with np.errstate(all="ignore"):
            noise = np.fmin((2 * np.abs(scales) + doubt) * (doubt * square), 1.0)
        return -scales * (scales * square) * self.unit**2, noise * self.unit**2

    def on_rule(self, rule: Rule, kappa: float, jets: Array, errors: Array) -> LossPoint:
        x, weights = rule.nodes, rule.weights
        with np.errstate(all="ignore"):
            h, h_error = jets[0] - self.baseline, errors[0] + self._baseline_error + EPS * np.abs(jets[0])
            size = fitted.norm(h * np.sqrt(weights))
            if not size < math.inf:
                return LossPoint.overflowing(kappa)
            if size <= fitted.norm(h_error * np.sqrt(weights)):
                return self._unfitted(kappa)
            # In units in which h has the norm 1.
            h, lever, bend, h_error = h / size, x * jets[1] / size, x * x * jets[2] / size, h_error / size
            point, residual = self._fitted(rule, h, h_error, EPS * np.abs(kappa * lever))
            scale, weighted = point.scale, weights * residual
            # Only the part of the lever that a change of scale cannot undo moves L.
            along = float(weights * h @ lever)
            lever_error = np.abs(x) * errors[1] / size + abs(along) * h_error + 2 * EPS * np.abs(lever)
            lever = lever - along * h
            pull = float(weighted @ lever)
            first = -2 * scale * pull
            second = 2 * scale * (scale * float(weights * lever @ lever) - float(weighted @ bend))
            second += 2 * pull * (2 * scale * along - pull)
            noise = 1.5 * EPS * np.abs(rule.values) + self.offset_error + abs(scale) * h_error
            jitter = (rule.noise - 2 * EPS * np.abs(rule.values)) * lever + EPS * kappa * residual * bend
            pull_error = weights * np.abs(lever) @ noise + np.abs(weighted) @ lever_error
            pull_error += tol.JITTER_SIGMAS * np.linalg.norm(weights * jitter)
            first_error = 2 * float(abs(scale) * pull_error + abs(pull) * (weights * np.abs(h) @ noise))
        if not math.isfinite(point.value + first + second):
            return LossPoint.overflowing(kappa)
        step, step_error = newton_step(first, first_error, second)
        return point._replace(
            kappa=kappa,
            direction=int(np.sign(first)) if abs(first) > first_error else 0,
            step=step,
            step_error=step_error,
            slope=first,
            slope_error=first_error,
            scale=scale / size,
        )

    def _fitted(
        self, rule: Rule, h: Array, h_error: Array, h_jitter: Array | float = 0.0, variance: float = 0.0
    ) -> tuple[LossPoint, Array]:
        """The loss of the best multiple of h, and its residual. With its further variance, h has the norm 1."""
        weights, target = rule.weights, rule.values - self.offset
        scale = float(weights * h @ target)
        residual = target - scale * h
        steady = 1.5 * EPS * np.abs(rule.values) + self.offset_error + abs(scale) * (h_error + EPS * np.abs(h))
        jitter = rule.noise - 2 * EPS * np.abs(rule.values) + abs(scale) * h_jitter
        value = float(weights * residual @ residual) + scale * scale * variance
        error = 2 * (
            weights * np.abs(residual) @ steady + tol.JITTER_SIGMAS * np.linalg.norm(weights * residual * jitter)
        )
        error += 4 * EPS * value + weights @ (steady + jitter) ** 2 + (8 * EPS * scale) ** 2 + self.rule.missed
        doubt = float(weights * np.abs(h) @ (steady + jitter) + weights * np.abs(target) @ h_error)
        change_error = (2 * abs(scale) + doubt) * doubt + 8 * EPS * scale * scale
        return LossPoint(math.nan, value, float(error), -scale * scale, change_error, scale=scale), residual

    def _unfitted(self, kappa: float) -> LossPoint:
        """The point of a student that fits nothing of the teacher."""
        value = self.target_norm**2
        return LossPoint(kappa, value, 8 * EPS * value + self.rule.missed, 0.0, scale=0.0)

    def _of_shape(self, shape: Power, kappa: float, *, variance: float = 0.0) -> LossPoint:
        """The loss of the best multiple of the shape, which stands for the student at this κ."""
        reach = max(self.rule.reach, 2 * math.ceil(tol.POWER_REACH + math.sqrt(shape.degree / 2)))
        graded = np.outer([-1, 1], tol.GRADED_EDGES if shape.degree % 1 else []).ravel()
        rule = fitted.rule_on(self.rule.mesh, fitted.normal_edges(reach, self.rule.mesh.edges, graded))
        x = -rule.nodes if kappa < 0 else rule.nodes
        h = shape(x)
        errors = shape.error * np.abs(x) ** shape.degree * (1 + np.abs(np.log(np.abs(x))) * (shape.degree > 0))
        size = math.hypot(fitted.norm(h * np.sqrt(rule.weights)), math.sqrt(variance))
        if size <= 2 * shape.error:
            return self._unfitted(kappa)
        point, _ = self._fitted(rule, h / size, errors / size, variance=variance / size**2)
        swing = 2 * point.scale**2 * math.sqrt(variance) * shape.error / size**2
        point = point._replace(error=point.error + swing, change_error=point.change_error + swing)
        return point._replace(kappa=kappa, scale=point.scale / size)

    def limit_at_zero(self) -> LossPoint:
        """For a student that vanishes: the limit as κ falls to 0 from above."""
        point = self._of_shape(shapes.near_zero(self.h), 0.0)
        return point._replace(scale=math.copysign(math.inf, point.scale))

    @cached_property
    def horizon(self) -> float:
        """For a student that grows: how far out it has values."""
        return shapes.last_finite(self.h, tol.LARGEST)

    @property
    def is_explosive(self) -> bool:
        """Whether a student that grows does so faster than every power that float64 can follow."""
        return self.horizon < tol.LEAST_HORIZON

    @cached_property
    def far_shape(self) -> Power | None:
        return shapes.far_out(self.h, self.horizon)

    def limit(self, sign: int, tails: Tails) -> LossPoint:
        kappa = sign * math.inf
        if tails.kind != "grows":
            left, right = (tails.means - self.baseline).tolist()
            shape = Power(0, left, right, tails.error + self._baseline_error)
            return self._of_shape(shape, kappa, variance=float(tails.variances.mean()) + self.added_variance)
        if self.is_explosive:
            return self._unfitted(kappa)  # its mass runs away from the teacher's
        if self.far_shape is not None:
            return self._of_shape(self.far_shape, kappa)._replace(scale=0.0)
        return self._limit_beside_waves(sign)

    @cached_property
    def _far_waves(self) -> tuple[Power, Power] | None:
        return shapes.far_waves(self.h, self.horizon)

    def _limit_beside_waves(self, sign: int) -> LossPoint:
        """Waves that grow fit nothing of the teacher, so the limit lies between that of the local mean and E σ*²."""
        if self._far_waves is not None:
            mean_shape, deviation = self._far_waves
            variance = deviation.mean_square
            return self._of_shape(mean_shape, sign * math.inf, variance=variance)._replace(scale=0.0)
        unfitted = self._unfitted(sign * math.inf)
        mean = mean_formula(self) if self.h.frequencies else None
        if mean is None or (other := self.with_student(mean, 0.0)).h.frequencies:
            raise AccuracyError(f"{self.student} grows and has no steady shape far out, so it cannot be rescaled.")
        if (tails := classify(other.h)).kind != "grows":
            return unfitted
        gain = -float(other.limit(sign, tails).change) / 2
        return unfitted._replace(
            value=unfitted.value - gain, error=unfitted.error + gain, change=-gain, change_error=gain
        )
