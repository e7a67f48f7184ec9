"""L at a κ so large that an oscillating student's waves are far finer than any detail of the teacher.

Then h counts in full only within a window around t = 0, which does not depend on κ. Outside it the waves add their
variance to the loss of the local mean, and ``ripples`` at the teacher's kinks. The window's edge is so gentle that this
leaves out nothing above rounding. So a value costs the same at any κ, where a plain rule would need a panel a wave.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.fitted import Rule
from theorycalc.gaussian.quadrature.panels import long_legendre, panel_rule
from theorycalc.gaussian.smoothing.base import WAVE_PHASE
from theorycalc.gaussian.smoothing.far_sides import FarJets, FarSide
from theorycalc.gaussian.smoothing.far_waves import far_side
from theorycalc.gaussian.smoothing.long_doubles import LongSmoothing
from theorycalc.gaussian.stable_values import StableValues
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint, loss_sums
from theorycalc.onestep.tau.norms import Norms
from theorycalc.onestep.tau.ripples import Ripples, TeacherJumps, phase_errors

_SIDES = np.array([-1.0, 1.0])


class Handover:
    """Where a plain rule may leave L to a far loss. That is looked for only once κ has made the plain rule costly."""

    def __init__(self, loss: Loss) -> None:
        self._loss, self.is_taken = loss, False

    @cached_property
    def far(self) -> FarLoss | None:
        """None unless the student has a far form on both sides, with waves that are not too many."""
        loss = self._loss
        if loss.rescaled or loss.h.formula is None or not loss.h.frequencies:
            return None
        left, right = (far_side(loss.h.formula, side, tree.number(loss.h.exact_constant)) for side in (-1, 1))
        if left is None or right is None:
            return None
        far = FarLoss(loss, (left, right))
        return far if far.window_panels <= tol.MOST_WINDOW_WAVES else None

    @property
    def place(self) -> float:
        """How far the scans have to go."""
        return math.inf if self.far is None else tol.SEAM * self.far.start

    def takes(self, kappa: float) -> bool:
        """Whether scans that have come this far may end."""
        self.is_taken = self.holds_at(kappa / tol.SEAM)
        return self.is_taken

    def holds_at(self, kappa: float) -> bool:
        is_costly = tol.COSTLY_FREQUENCY <= abs(kappa) * max(self._loss.h.frequencies or [0.0]) < math.inf
        return is_costly and self.far is not None and self.far.start <= abs(kappa)

    def evaluator(self) -> Evaluator:
        """L at any κ."""
        near = self._loss.evaluator()
        return lambda kappa: self.far.evaluate(kappa) if self.holds_at(kappa) and self.far else near(kappa)


class _Window(NamedTuple):
    """h and its ``share``, with that share's slope in log |t|, at the nodes between the ``edges`` in t."""

    edges: Array
    share: Array
    share_rate: Array
    jets: FarJets


class _Rim(NamedTuple):
    """The window's edge, on panels as wide as the averages allow. Those have a ``share`` at the ``outside`` nodes."""

    edges: Array
    outside: np.ndarray
    share: Array
    averages: tuple[FarJets, FarJets]


class FarLoss:
    """It holds for ``start`` ≤ |κ| ≤ ``end``. A ``fine`` one is for a flat well: it is slower, with less rounding."""

    def __init__(self, loss: Loss, sides: tuple[FarSide, FarSide], *, fine: bool = False) -> None:
        self.loss, self._sides, self._is_fine = loss, sides, fine
        rates = [rate for side in sides for rate in side.frequencies.tolist()] or loss.h.frequencies or [1.0]
        beats = [beat for side in sides for beat in np.diff(side.frequencies).tolist()]
        slowest, self._fastest = min(rates + beats), max(rates)
        self._inside, self._blur = max(side.start for side in sides), tol.WINDOW_DAMPING / slowest
        self.window_end = self._inside + 2 * tol.WINDOW_DEVIATIONS * self._blur
        self.window_panels = math.ceil(self.window_end * self._fastest / WAVE_PHASE)
        self._kinks, self._finest = loss.shared.kinks_off_zero, min(loss.shared.least_length, 1.0)
        nearest = float(np.abs(self._kinks).min(initial=math.inf))
        self.start = max(tol.PASSED_PHASE / (slowest * self._finest), self.window_end / min(nearest, tol.LONG_REACH))
        self.end = min(side.end for side in sides) / fitted.REACH
        self._norms: tuple[float, Norms] | None = None

    def finer(self) -> FarLoss:
        return FarLoss(self.loss, self._sides, fine=True)

    def evaluate(self, kappa: float) -> LossPoint:
        sums, ripples = self._sums(kappa), self.ripples(kappa)
        if not self.follows(ripples, kappa):
            return self._under_ripples(kappa, sums, ripples)
        level, slope, bend = (ripples.amplitudes @ np.exp(1j * ripples.rates * kappa)).real
        error, slope_error = phase_errors(ripples, kappa)
        sums += level, error, level, error, slope, slope_error, bend
        return self.loss.point(kappa, *sums.tolist())

    def _under_ripples(self, kappa: float, sums: Array, ripples: Ripples) -> LossPoint:
        """Where a float κ cannot tell the ripples' phase, they count as errors of L.

        A lone ripple reaches its full depth in every period, so the minimiser is within one of where L less that
        depth is least. Several may meet anywhere that they can make up for the rise of L.
        """
        sums[[1, 3]] += ripples.bound
        if len(ripples.rates) != 1:
            point = self.loss.point(kappa, *sums.tolist())
            return point._replace(step_error=point.step_error + math.sqrt(4 * ripples.bound / abs(sums[6] or 1)))
        step = tol.DEPTH_STEP * kappa
        before, after = (abs(self.ripples(kappa + sign * step).amplitudes[0, 0]) for sign in (-1, 1))
        sums[4] -= (after - before) / (2 * step)
        sums[5] += (ripples.errors[0] + tol.DEPTH_STEP**2 * abs(after - before)) / abs(step)
        point = self.loss.point(kappa, *sums.tolist())
        return point._replace(step_error=point.step_error + 2 * math.pi / float(ripples.rates[0]))

    def without_ripples(self, kappa: float) -> LossPoint:
        return self.loss.point(kappa, *self._sums(kappa).tolist())

    def ripples(self, kappa: float) -> Ripples:
        return self._jumps.ripples(kappa, self._sides)

    @staticmethod
    def follows(ripples: Ripples, kappa: float) -> bool:
        """Whether there are ripples, and they are far enough apart for κ* to lie in one of them."""
        return bool(0 < np.abs(ripples.rates * kappa).max(initial=0) < tol.LAST_RIPPLE)

    def least_norm(self, kappa: float) -> float:
        """That of v(κx), from this |κ| on. It leaves out the window, which only adds to it."""
        if self._norms is None or self._norms[0] < kappa:
            last = tol.MAX_KAPPA if math.isinf(self.end) else min(tol.NORMS_AHEAD * kappa, self.end)
            distances = np.exp(np.arange(math.log(self._inside), math.log(last * fitted.BULK), tol.NORM_STEP))
            mean, variance = self._averages(np.concatenate([-distances, distances]))
            with np.errstate(all="ignore"):
                squares = (mean.values[0] ** 2 + variance.values[0]).reshape(2, -1).mean(axis=0)
            self._norms = max(last / math.sqrt(tol.NORMS_AHEAD), kappa), Norms(distances, squares)
        return self._norms[1].least_from(kappa)

    @cached_property
    def _jumps(self) -> TeacherJumps:
        widths = np.minimum(np.abs(self._kinks), self._finest) / tol.BRANCH_SHARE
        return TeacherJumps(self.loss.rule.mesh, self._kinks, widths)

    def _depth(self, t: Array) -> Array:
        """How many deviations of its edge the points lie inside the window."""
        return np.asarray(tol.WINDOW_DEVIATIONS - (np.abs(t) - self._inside) / self._blur)

    @cached_property
    def _window(self) -> _Window:
        from scipy.special import ndtr

        own = self.loss.h.mesh(self._inside).edges
        half = np.linspace(0.0, self.window_end, self.window_panels + 1)
        edges = np.unique(np.concatenate([-half, half, own[np.abs(own) < self._inside], _SIDES * self._inside]))
        t = panel_rule(edges)[0]
        edge = np.abs(t) > self._inside
        jets = np.empty((2, 3, len(t)))
        jets[..., ~edge] = self.loss.h.jets(t[~edge], 3)
        for side, chosen in zip(self._sides, (edge & (t < 0), edge & (t > 0)), strict=True):
            jets[..., chosen] = side.jets(t[chosen])
        if self._is_fine:
            jets[1, :2] += EPS * np.abs(t * jets[0, 1:])  # these are taken at rounded nodes
            with suppress(AccuracyError):
                long = self._long_jets(edges)
                jets = np.where(long[1, 1] < jets[1, 1], long, jets)
        depth = np.where(edge, self._depth(t), np.inf)
        return _Window(edges, ndtr(depth), -np.abs(t) / self._blur * fitted.density(depth), FarJets(*jets))

    @cached_property
    def _rim(self) -> _Rim:
        from scipy.special import ndtr

        graded = self._inside * 2.0 ** np.arange(math.log2(self.window_end / self._inside))
        half = np.union1d(np.linspace(self._inside, self.window_end, tol.WINDOW_DEVIATIONS + 1), graded)
        edges = np.concatenate([-half[::-1], half])
        t = panel_rule(edges)[0]
        outside = np.abs(t) > self._inside
        return _Rim(edges, outside, ndtr(-self._depth(t[outside])), self._averages(t[outside]))

    def _long_jets(self, edges: Array) -> Array:
        """The jets and their errors at the unrounded nodes between the edges."""
        h, ends = self.loss.h, edges.astype(np.longdouble)
        nodes = (ends[:-1, None] + np.diff(ends)[:, None] * long_legendre()[0]).ravel()
        jets, errors = LongSmoothing(self.loss.student, self.window_end).jets(nodes)
        constant = constant_value(tree.number(h.exact_constant))
        values = jets.astype(float) - [[constant], [0], [0]]
        of_constant = [[EPS * abs(constant) + h.constant_error], [0], [0]]
        return np.array([values, errors + EPS / 2 * np.abs(values) + of_constant])

    def _averages(self, t: Array) -> tuple[FarJets, FarJets]:
        """The local mean and variance."""
        found = np.empty((2, 2, 3, len(t)))
        for side, chosen in zip(self._sides, (t < 0, t > 0), strict=True):
            found[..., chosen] = side.mean(t[chosen]), side.variance(t[chosen])
        return FarJets(*found[0]), FarJets(*found[1])

    def _sums(self, kappa: float) -> Array:
        """The ``loss_sums`` without the ripples."""
        loss, rim, mesh = self.loss, self._rim, self.loss.rule.mesh
        inner, reach = self.window_end / abs(kappa), loss.reach(abs(kappa))
        if math.isinf(reach):
            return np.full(7, math.inf)
        graded = inner * tol.GRADING ** np.arange(math.log(1 / inner, tol.GRADING), dtype=np.float64)
        graded = graded[(graded > EPS) | (graded * EPS < inner)]  # what lies between counts for nothing at either end
        edges = fitted.normal_edges(reach, mesh.edges, graded, -graded, _SIDES * inner)
        outer = fitted.rule_on(mesh, edges[np.abs(edges) >= inner])
        beyond = np.abs(outer.nodes) > inner
        parts = [
            (self._rule(rim.edges, kappa), rim.outside, rim.share, *rim.averages),
            (outer, beyond, 1.0, *self._averages(kappa * outer.nodes[beyond])),
        ]
        sums = self._window_sums(kappa)
        for rule, chosen, share, mean, variance in parts:
            x, masses = rule.nodes[chosen], rule.weights[chosen] * share
            rule = replace(rule, nodes=x, weights=masses, values=rule.values[chosen], noise=rule.noise[chosen])
            sums += loss_sums(rule, kappa, *mean, loss.offset, loss.offset_error)
            with np.errstate(all="ignore"):
                level, slope, bend = (variance.values[k] * x**k @ masses for k in range(3))
                error, slope_error = (variance.errors[k] * np.abs(x) ** k @ masses for k in range(2))
            sums += level, error, level, error, slope, slope_error, bend
        return sums

    def _rule(self, edges: Array, kappa: float) -> Rule:
        """The rule in x for edges in t. For κ < 0 they fall, which would make the weights negative."""
        rule = fitted.rule_on(self.loss.rule.mesh, edges / kappa)
        return replace(rule, weights=np.abs(rule.weights), noise=np.abs(rule.noise))

    def _window_sums(self, kappa: float) -> Array:
        loss, window = self.loss, self._window
        rule = self._rule(window.edges, kappa)
        shared = replace(rule, weights=rule.weights * window.share)
        # κ serves only to count the rounding of the nodes, which the errors of fine jets hold already.
        sums = loss_sums(shared, 0.0 if self._is_fine else kappa, *window.jets, loss.offset, loss.offset_error)
        if self._is_fine and loss.teacher.expr is not None:
            sums[4:6] = min(tuple(sums[4:6]), self._slope_by_parts(rule, kappa), key=lambda slope: slope[1])
        return sums

    def _slope_by_parts(self, rule: Rule, kappa: float) -> tuple[float, float]:
        """The window's part of L′, and its error, with the derivative moved from v to the teacher.

        The waves cancel in the sum either way. But x·v′ is as many times larger than v/κ as the window has radians.
        """
        window, x = self._window, rule.nodes
        v, doubt, target = window.jets.values[0], window.jets.errors[0], rule.values - self.loss.offset
        spread = rule.weights * (window.share * (1 - x * x) + window.share_rate)
        pull = 2 * rule.weights * window.share * x * self._teacher_slope(x)
        terms = v * (pull - spread * (v - 2 * target))
        error = np.abs(pull - 2 * spread * (v - target)) @ doubt + 2 * np.abs(spread * v) @ rule.noise
        error += tol.SLOPE_ULPS * EPS * np.abs(pull * v).sum() + 2 * EPS * tol.JITTER_SIGMAS * fitted.norm(terms)
        error += 2 * abs(spread @ v) * self.loss.offset_error
        return math.fsum(terms) / kappa, float(error) / abs(kappa)

    @cached_property
    def _teacher_slope(self) -> StableValues:
        return StableValues(self.loss.shared.varying.derivative())
