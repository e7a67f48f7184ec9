"""L at a κ so large that an oscillating student's waves are far finer than any detail of the teacher.

Then h counts in full only within a window around t = 0, which does not depend on κ. Outside it the waves add their
variance to the loss of the local mean, and ``ripples`` at the teacher's kinks. The window's edge is so gentle that this
leaves out nothing above rounding. So a value costs the same at any κ, where a plain rule would need a panel a wave.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.panels import long_legendre, panel_rule
from theorycalc.gaussian.smoothing.base import WAVE_PHASE
from theorycalc.gaussian.smoothing.far_waves import FarJets, FarSide, far_side
from theorycalc.gaussian.smoothing.long_doubles import LongSmoothing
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
        return is_costly and self.far is not None and abs(kappa) >= self.far.start

    def evaluator(self) -> Evaluator:
        """L at any κ."""
        near = self._loss.evaluator()
        return lambda kappa: self.far.evaluate(kappa) if self.holds_at(kappa) and self.far else near(kappa)


class _Window(NamedTuple):
    """At the nodes between the ``edges`` in t: h and its ``share``, and at those of its edge the averages."""

    edges: Array
    share: Array
    jets: FarJets
    edge: np.ndarray
    mean: FarJets
    variance: FarJets


class FarLoss:
    """It holds for |κ| ≥ ``start``. A ``long`` one has h in its window from long doubles, for a flat well."""

    def __init__(self, loss: Loss, sides: tuple[FarSide, FarSide], *, long: bool = False) -> None:
        self.loss, self._sides, self._is_long = loss, sides, long
        rates = [rate for side in sides for rate in side.frequencies] or loss.h.frequencies or [1.0]
        beats = [abs(a - b) for side in sides for a, b in combinations(side.frequencies, 2)]
        slowest, self._fastest = min(rates + beats), max(rates)
        self._inside, self._blur = max(side.start for side in sides), tol.WINDOW_DAMPING / slowest
        self.window_end = self._inside + 2 * tol.WINDOW_DEVIATIONS * self._blur
        self.window_panels = math.ceil(self.window_end * self._fastest / WAVE_PHASE)
        self._kinks, self._finest = loss.shared.kinks_off_zero, min(loss.shared.least_length, 1.0)
        nearest = float(np.abs(self._kinks).min(initial=math.inf))
        self.start = max(tol.PASSED_PHASE / (slowest * self._finest), self.window_end / min(nearest, tol.LONG_REACH))

    def in_long_doubles(self) -> FarLoss:
        return FarLoss(self.loss, self._sides, long=True)

    def evaluate(self, kappa: float) -> LossPoint:
        """Where a float κ cannot tell the ripples' phase, they count as errors, of L and of its minimiser."""
        sums, ripples = self._sums(kappa), self.ripples(kappa)
        if not self.follows(ripples, kappa):
            sums[[1, 3]] += ripples.bound
            point = self.loss.point(kappa, *sums.tolist())
            return point._replace(step_error=point.step_error + math.sqrt(4 * ripples.bound / abs(sums[6] or 1)))
        level, slope, bend = (ripples.amplitudes @ np.exp(1j * ripples.rates * kappa)).real
        error, slope_error = phase_errors(ripples, kappa)
        sums += level, error, level, error, slope, slope_error, bend
        return self.loss.point(kappa, *sums.tolist())

    def without_ripples(self, kappa: float) -> LossPoint:
        return self.loss.point(kappa, *self._sums(kappa).tolist())

    def ripples(self, kappa: float) -> Ripples:
        return self._jumps.ripples(kappa, self._sides)

    @staticmethod
    def follows(ripples: Ripples, kappa: float) -> bool:
        """Whether there are ripples, and they are far enough apart for κ* to lie in one of them."""
        return bool(0 < np.abs(ripples.rates * kappa).max(initial=0) < tol.LAST_RIPPLE)

    @cached_property
    def norms(self) -> Norms:
        """They leave out the window, which only adds to them."""
        distances = np.exp(np.arange(math.log(self._inside), math.log(tol.MAX_KAPPA * fitted.BULK), tol.NORM_STEP))
        mean, variance = self._averages(np.concatenate([-distances, distances]))
        with np.errstate(all="ignore"):
            return Norms(distances, (mean.values[0] ** 2 + variance.values[0]).reshape(2, -1).mean(axis=0))

    @cached_property
    def _jumps(self) -> TeacherJumps:
        widths = np.minimum(np.abs(self._kinks), self._finest) / tol.BRANCH_SHARE
        return TeacherJumps(self.loss.rule.mesh, self._kinks, widths)

    @cached_property
    def _window(self) -> _Window:
        from scipy.special import ndtr

        own = self.loss.h.mesh(self._inside).edges
        half = np.linspace(0.0, self.window_end, self.window_panels + 1)
        edges = np.unique(np.concatenate([-half, half, own[np.abs(own) < self._inside], _SIDES * self._inside]))
        t = panel_rule(edges)[0]
        edge = np.abs(t) > self._inside
        share = np.where(edge, ndtr(tol.WINDOW_DEVIATIONS - (np.abs(t) - self._inside) / self._blur), 1.0)
        jets = np.empty((2, 3, len(t)))
        jets[..., ~edge] = self.loss.h.jets(t[~edge], 3)
        for side, chosen in zip(self._sides, (edge & (t < 0), edge & (t > 0)), strict=True):
            jets[..., chosen] = side.jets(t[chosen])
        if self._is_long:
            jets[1, :2] += EPS * np.abs(t * jets[0, 1:])  # these are taken at rounded nodes
            long = self._long_jets(edges)
            jets = np.where(long[1, 1] < jets[1, 1], long, jets)
        return _Window(edges, share, FarJets(*jets), edge, *self._averages(t[edge]))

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
        loss, window, mesh = self.loss, self._window, self.loss.rule.mesh
        inner, reach = self.window_end / abs(kappa), loss.reach(abs(kappa))
        if math.isinf(reach):
            return np.full(7, math.inf)
        # For κ < 0 the edges fall, and so the weights are negative.
        near = fitted.rule_on(mesh, window.edges / kappa)
        weights = np.abs(near.weights)
        noise = np.abs(near.noise)
        whole = replace(near, weights=weights * window.share, noise=noise)
        # κ serves only to count the rounding of the nodes, which the errors of long jets hold already.
        sums = loss_sums(whole, 0.0 if self._is_long else kappa, *window.jets, loss.offset, loss.offset_error)
        graded = inner * tol.GRADING ** np.arange(math.log(1 / inner, tol.GRADING), dtype=np.float64)
        edges = fitted.normal_edges(reach, mesh.edges, graded, -graded, _SIDES * inner)
        outer = fitted.rule_on(mesh, edges[np.abs(edges) >= inner])
        beyond = np.abs(outer.nodes) > inner
        parts = [
            (near, window.edge, weights * (1 - window.share), window.mean, window.variance),
            (outer, beyond, outer.weights, *self._averages(kappa * outer.nodes[beyond])),
        ]
        for rule, chosen, masses, mean, variance in parts:
            x, masses = rule.nodes[chosen], masses[chosen]
            rule = replace(rule, nodes=x, weights=masses, values=rule.values[chosen], noise=np.abs(rule.noise[chosen]))
            sums += loss_sums(rule, kappa, *mean, loss.offset, loss.offset_error)
            with np.errstate(all="ignore"):
                level, slope, bend = (variance.values[k] * x**k @ masses for k in range(3))
                error, slope_error = (variance.errors[k] * np.abs(x) ** k @ masses for k in range(2))
            sums += level, error, level, error, slope, slope_error, bend
        return sums
