"""The loss L(κ) = E (σ*(x) − h(κx))² of a pair of activations, with its derivatives and their errors, in float64."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, Rule, density
from theorycalc.gaussian.smoothing import Smoothing, smoothing
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.tails import Tails
from theorycalc.onestep.tau.teacher import Teacher, varying_parity

if TYPE_CHECKING:
    from flint import arb

_TAIL = np.arange(BULK - 2, REACH + 1, 2)


class LossPoint(NamedTuple):
    """The loss at one κ.

    ``change`` is L less a constant, computed without that constant: it tells wells apart where L is nearly flat.
    It is a float with an error, or a ball. ``direction`` is the sign of the ``slope`` L′, or 0 if that is lost in
    the errors. ``step`` is Newton's step, NaN where L is not convex, and ``step_error`` is what the errors leave open
    of it. ``scale`` is the factor on the student's output, and is infinite at a limit κ → 0. A limit that only
    the floors of wells approach is ``reached_at`` one of those, to rounding. A well that was found in log |κ| has
    that as its ``log_kappa``. Its κ is infinite if it overflows, and ``step_error`` is then the logarithm's.
    """

    kappa: float
    value: float
    error: float
    change: float | arb
    change_error: float = 0.0
    direction: int = 0
    step: float = 0.0
    step_error: float = 0.0
    slope: float = 0.0
    slope_error: float = 0.0
    scale: float = 1.0
    reached_at: float | None = None
    log_kappa: float | None = None

    @property
    def is_limit(self) -> bool:
        return (math.isinf(self.kappa) and self.log_kappa is None) or math.isinf(self.scale)

    @classmethod
    def overflowing(cls, kappa: float) -> LossPoint:
        """A point at which L is infinite, or too large to compute. It is taken to rise away from 0."""
        sign = int(np.sign(kappa))
        return cls(kappa, math.inf, 0.0, math.inf, direction=sign, step=math.nan, slope=math.copysign(math.inf, sign))

    def across_kinks(self, evaluate: Evaluator, shift: float) -> LossPoint:
        """The point with L″ from the slopes on either side, since the panels' L″ lacks the share of a kink."""
        second = (evaluate(self.kappa + shift).slope - evaluate(self.kappa - shift).slope) / (2 * shift)
        step, step_error = newton_step(self.slope, self.slope_error, second)
        return self._replace(step=step, step_error=step_error)

    def below(self, other: LossPoint) -> bool:
        """Whether the loss is certainly lower here."""
        if self.value + self.error < other.value - other.error:
            return True
        # Balls are compared as they are: arithmetic here would round them to the caller's precision.
        slack = self.change_error + other.change_error
        return bool(self.change + slack < other.change if slack else self.change < other.change)


Evaluator = Callable[[float], LossPoint]


def newton_step(slope: float, slope_error: float, second: float) -> tuple[float, float]:
    """The ``step`` and the ``step_error`` of a point."""
    return (-slope / second, slope_error / second) if second > 0 else (math.nan, math.inf)


class Sums(NamedTuple):
    """Two means over x at each κ of a scan, with bounds on their noise. ``cross`` has rows for −κ and +κ.

    With u = v − baseline they are E u² and E target·u, or else κ/2 times the derivative of the first and κ times that
    of the second.
    """

    square: Array
    cross: Array
    square_noise: Array
    cross_noise: Array


class Summed(Protocol):
    kappas: Array

    @property
    def values(self) -> Sums: ...
    @property
    def rates(self) -> Sums: ...


class Loss:
    """L = E (target(x) − v(κx))², where v is what varies of h, and target what varies of the teacher, less ``offset``.

    The two constant terms are combined exactly, so that a large one costs no digits. ``probed`` holds v's jets, and
    their errors, at ``tolerances.BULK_PROBES``.
    """

    rescaled = False
    added_variance = 0.0
    stands_in = False  # for the loss of another student, and is then read at any κ

    def __init__(self, student: Activation, teacher: Teacher, *, center: bool, h: Smoothing | None = None) -> None:
        """``h`` is the smoothed student, if the caller has it."""
        self.student, self.teacher, self.center = student, teacher.activation, center
        self.shared: Teacher = teacher
        self.moments = moments = teacher.moments
        self.teacher_mean, self.teacher_norm = teacher.mean, teacher.norm
        self.h = h or smoothing(student, teacher.scale)
        self.probed = jets, errors = self.h.jets(tol.BULK_PROBES, 3)
        (self.origin, self.student_mu1), (origin_error, mu1_error) = jets[:2, 0].tolist(), errors[:2, 0].tolist()
        constant = constant_value(tree.number(self.h.exact_constant))
        self.student_errors = origin_error + EPS * abs(constant) + self.h.constant_error, mu1_error
        self.student_mean = constant + self.origin
        self.student_parity, self.teacher_parity = varying_parity(student), teacher.parity
        self._place(origin_error)
        self.target_norm = math.hypot(moments.mean - self.offset, moments.mu1, moments.mu2)
        self.unit = max(self.target_norm, tol.LEAST_UNIT) if self.target_norm else 1.0
        least, most = tol.NORMS
        if any(size and not least < size < most for size in (self.teacher_norm, self.target_norm)):
            limits = f"{least:g} … {most:g}".replace("+", "")
            raise AccuracyError(f"the norm of {self.teacher} is outside {limits}, the limit. Rescale it.")

    def _place(self, origin_error: float) -> None:
        """Set the ``offset``, and the levels from which a scan measures v and the teacher."""
        if self.center:
            self.offset = self.moments.mean - self.origin
            self.offset_error = EPS * abs(self.offset) + origin_error + 2 * EPS * self.teacher_norm
        else:
            own, other = tree.number(self.h.exact_constant), self.shared.constant
            self.offset = constant_value(own if other == tree.ZERO else own - other)
            self.offset_error = EPS * abs(self.offset) + self.h.constant_error
        # Measured from v(0), an odd student sees nothing of an even target, such as the offset.
        self.baseline, self.target_baseline = self.origin, self.offset + self.origin

    @cached_property
    def sizes(self) -> list[float]:
        """Those of v and of two derivatives, near 0."""
        return list(np.abs(self.probed[0]).max(axis=1).tolist())

    @cached_property
    def rate(self) -> float:
        """By about how much each derivative of v exceeds the last near 0, and at least 1."""
        _, slope, bend = self.sizes
        return max(1.0, *(self.h.frequencies or ()), bend / slope if 0 < slope < math.inf > bend else math.inf)

    @property
    def rule(self) -> Rule:
        """The quadrature rule of the teacher, without its constant term."""
        return self.shared.rule

    @cached_property
    def side_means(self) -> Array:
        """Those of the target for x < 0 and for x > 0."""
        rule = self.rule
        return np.array([2 * rule.weights * (side * rule.nodes > 0) @ (rule.values - self.offset) for side in (-1, 1)])

    def with_student(self, formula: tree.Expr, variance: float) -> Loss:
        """The loss of another student, which is centred by this one's mean if at all.

        Its scans and limits count a further ``variance`` of the student, from waves that fit nothing of the teacher.
        """
        teacher = self.shared.minus(self.teacher_mean - self.student_mean) if self.center else self.shared
        student = replace(self.student, expr=formula)
        other = Loss(student, teacher, center=False, h=smoothing(student, teacher.scale, beside=self.h))
        other.added_variance, other.stands_in = variance, True
        return other

    def scanned_slopes(self, scan: Summed) -> tuple[Array, Array]:
        """κ·L′(κ)/2, and a bound on its noise."""
        rates = scan.rates
        with np.errstate(over="ignore"):
            return (rates.square - rates.cross) * self.unit**2, (rates.square_noise + rates.cross_noise) * self.unit**2

    def scanned_changes(self, scan: Summed) -> tuple[Array, Array]:
        """L(κ) − E target², and a bound on its noise."""
        values = scan.values
        at_zero = self.origin * (self.origin - 2 * (self.moments.mean - self.offset)) + self.added_variance
        with np.errstate(over="ignore"):
            return (
                (values.square - 2 * values.cross) * self.unit**2 + at_zero,
                (values.square_noise + 2 * values.cross_noise) * self.unit**2 + 4 * EPS * abs(at_zero),
            )

    @property
    def has_formulas(self) -> bool:
        """Whether both activations are formulas, which ball arithmetic needs."""
        return self.student.expr is not None and self.teacher.expr is not None

    @property
    def symmetric(self) -> bool:
        """Whether L is even by the form of the activations."""
        return 1 in (self.student_parity, self.teacher_parity)

    def reach(self, kappa: float) -> float:
        """How many deviations of x matter at this κ; infinite if the student's growth defeats float64."""
        size = self._size_at(kappa)
        height = self.h.known_height(kappa * REACH)
        for most, reach in tol.MODEST_STUDENTS:
            if height <= most * size:
                return max(self.rule.reach, reach)
        # A table of oscillations is costly to extend, so there the student itself stands in for v.
        tabulated = self.h.frequencies and self.h.source is not None
        t = kappa * np.concatenate([_TAIL, -_TAIL])
        with np.errstate(all="ignore"):
            sizes = np.abs(self.h.outline(t) if tabulated else self.h.jets(t, 1)[0]).reshape(2, -1).max(axis=0)
            mass = (sizes * np.sqrt(density(_TAIL))) ** 2
        spent = np.flatnonzero(mass <= tol.NEGLIGIBLE_MASS * np.maximum(np.maximum.accumulate(mass), size**2))
        spent = spent[np.isfinite(mass[spent])]
        if not len(spent):
            return math.inf
        heavy = np.flatnonzero(
            np.isfinite(mass) & (mass > tol.NEGLIGIBLE_MASS * max(mass[: spent[0] + 1].max(), size**2))
        )
        last = max(spent[0], min(heavy.max(initial=0) + 1, len(_TAIL) - 1))
        return max(float(_TAIL[last]), self.rule.reach)

    def _size_at(self, kappa: float) -> float:
        """The size beside which the far tails of v(κx) are negligible."""
        return self.target_norm

    def rule_at(self, kappa: float, *, steady: bool) -> tuple[Rule | None, float]:
        """A quadrature rule for L at κ, or None if it overflows; and the share by which κ may move on that rule."""
        if kappa == 0:
            return fitted.steadied(self.rule) if steady else self.rule, 0.0
        reach = self.reach(abs(kappa))
        if math.isinf(reach):
            return None, 0.0
        own = self.h.mesh(tol.RULE_MARGIN * abs(kappa) * reach).edges
        own = own[np.abs(own) < abs(kappa) * reach]
        rule = fitted.rule_on(self.rule.mesh, fitted.normal_edges(reach, self.rule.mesh.edges, own / kappa))
        # The student's features must stay in their panels, and its growth within the reach.
        slack = float(((own[1:] - own[:-1]) / np.maximum(-own[:-1], own[1:])).min(initial=1.0))
        slack = 0.0 if self._meets_far_kink(kappa) else slack
        radius = min(tol.RULE_DRIFT * slack, tol.RULE_RADIUS if reach <= BULK else tol.STEEP_RULE_RADIUS)
        return fitted.steadied(rule) if steady else rule, radius

    def evaluator(self, *, steady: bool = False) -> Evaluator:
        """L at any κ, with a new rule whenever κ has moved. ``steady`` is slower, and has less rounding."""
        centre, rule, radius = math.nan, None, 0.0

        def evaluate(kappa: float) -> LossPoint:
            nonlocal centre, rule, radius
            if not abs(kappa - centre) <= radius * abs(kappa):
                centre, (rule, radius) = kappa, self.rule_at(kappa, steady=steady)
            if rule is None:
                return LossPoint.overflowing(kappa)
            t = kappa * rule.nodes
            return self.on_rule(rule, kappa, *(self.h.fine_jets(t) if steady else self.h.jets(t, 3)))

        def with_kinks(kappa: float) -> LossPoint:
            point = evaluate(kappa)
            if not self._meets_far_kink(kappa) or math.isinf(point.value):
                return point
            return point.across_kinks(evaluate, tol.KINK_SHIFT * abs(kappa))

        return with_kinks

    def _meets_far_kink(self, kappa: float) -> bool:
        """Whether κx reaches a kink so far out that no narrow panel of v marks it."""
        source = self.h.source if abs(kappa) * REACH > tol.LAST_EDGE else None
        return source is not None and bool((np.abs(source.kinks) > tol.LAST_EDGE).any())

    def on_rule(self, rule: Rule, kappa: float, jets: Array, errors: Array) -> LossPoint:
        """The point at κ, from v's jets and their errors at κ times the rule's nodes."""
        sums = loss_sums(rule, kappa, jets, errors, self.offset, self.offset_error)
        with np.errstate(all="ignore"):
            sums[5] += cut_off(rule.nodes, rule.values - self.offset - jets[0], jets[1])
        return self.point(kappa, *sums.tolist())

    def point(self, kappa: float, *sums: float) -> LossPoint:
        """The point at κ, from its ``loss_sums``."""
        value, error, change, change_error, first, first_error, second = sums
        if not math.isfinite(value + first + second):
            return LossPoint.overflowing(kappa)
        direction = int(math.copysign(1, first)) if abs(first) > first_error else 0
        step, step_error = newton_step(first, first_error, second)
        error += self.rule.missed
        return LossPoint(kappa, value, error, change, change_error, direction, step, step_error, first, first_error)

    def limit(self, sign: int, tails: Tails) -> LossPoint:
        """L(sign·∞), for a student that settles or oscillates."""
        rule, means, variances, error = self.rule, tails.means, tails.variances + self.added_variance, tails.error
        side = (sign * rule.nodes > 0).astype(int)
        target, v = rule.values - self.offset, means[side]
        residual, variance, largest = target - v, sum(variances.tolist()) / 2, float(variances.max())
        value = float(rule.weights * residual @ residual) + variance
        change = float(rule.weights * v @ (v - 2 * target)) + variance
        noise = rule.noise + self.offset_error + error
        swing = 2 * error * math.sqrt(largest) + 8 * EPS * largest
        total = float(rule.weights * noise @ (2 * np.abs(residual) + noise)) + swing + 4 * EPS * value + rule.missed
        change_error = 2 * float(rule.weights @ (np.abs(v) * noise + np.abs(target) * error)) + swing
        return LossPoint(sign * math.inf, value, total, change, change_error)


def cut_off(x: Array, residuals: Array, slopes: Array) -> Array:
    """What L′ may have beyond a rule's ends. A student that all but vanishes on the bulk of x may have no more."""
    ends = np.s_[..., :: x.shape[-1] - 1]
    return np.asarray(np.vecdot(np.abs(residuals[ends] * np.exp(x[ends] ** 2 / -2)), np.abs(slopes[ends])))


def loss_sums(
    rule: Rule, kappa: float | Array, jets: Array, errors: Array, offset: float | Array, offset_error: float | Array
) -> Array:
    """L, its change and L′, each followed by its error, and then L″. Rows of nodes, with columns of κ, give rows."""
    x, weights, dot = rule.nodes, rule.weights, np.vecdot
    v, slope, bend = jets
    is_finite = math.isfinite if x.ndim == v.ndim == 1 else lambda rows: np.isfinite(rows).all()

    def spread(terms: Array) -> Any:
        """The rounding of the nodes is independent from node to node, so it adds in quadrature."""
        total = np.sqrt(dot(terms, terms))
        return tol.JITTER_SIGMAS * (total if is_finite(total) else np.hypot.reduce(terms, axis=-1))

    with np.errstate(all="ignore"):
        target, rounding, lever = rule.values - offset, EPS * np.abs(rule.values), x * slope
        residual = target - v
        weighted = weights * residual
        pull, levered, curved = np.abs(weighted), weights * lever, weighted * x * x * bend
        steady = 1.5 * rounding + offset_error + errors[0]
        jitter = rule.noise - 2 * rounding + EPS * np.abs(kappa * lever)
        noise, own = steady + jitter, weights * v
        value = dot(weighted, residual)
        error = 2 * (dot(pull, steady) + spread(weighted * jitter)) + 4 * EPS * value + dot(weights * noise, noise)
        change, change_error = dot(own, v - 2 * target), 2 * (dot(np.abs(own), noise) + dot(pull, errors[0]))
        first_error = dot(np.abs(levered), steady) + dot(pull * np.abs(x), errors[1])
        first_error += spread(levered * jitter) + EPS * spread(kappa * curved)
        first, second = -2 * dot(weighted, lever), 2 * (dot(levered, lever) - curved.sum(axis=-1))
        return np.array([value, error, change, change_error, first, 2 * first_error, second])
