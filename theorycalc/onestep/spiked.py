"""The large-step prediction for one pair: its grids, its tables, and refinement until the grids no longer matter."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.quadrature.panels import Panels
from theorycalc.onestep import regime
from theorycalc.onestep.bulk import Bulk, label_law
from theorycalc.onestep.conditional import WINDOW, Smoother
from theorycalc.onestep.equivalent import Risks
from theorycalc.onestep.fixed_point import System
from theorycalc.onestep.pair import Pair
from theorycalc.onestep.setting import Setting, count

TOLERANCE = 1e-4
# Each level's nodes to a panel, halvings of the panels, and reach in standard deviations.
LEVELS = ((6, 0, 5.5), (8, 0, 6.0), (7, 1, 6.75), (7, 2, 7.5), (7, 3, 8.25))
_MAX_NODES = 400
_MAX_REACH = 8.0
_MAX_WORK = 3e8
# Stands for λ → 0, in units of the student's variance.
_LEAST_RIDGE = 1e-14
_TELLING_RIDGE = 1e-8
# Above the relative error of the central difference that gives R₁, which refining the grids does not show.
_DIFFERENCING = 1e-5


class SpikedModel:
    """Features that are Gaussian once the coordinate along the spike is given. The student must be odd."""

    def __init__(self, pair: Pair, dim: int) -> None:
        self.pair, self.dim = pair, dim
        self.slope_variance = pair.student.slope_variance()
        self.labels = label_law(pair.teacher.f, pair.noise_std, pair.label_power)
        if self.labels.reach > _MAX_REACH:
            raise AccuracyError(
                f"{pair.teacher.f} has weight out to |x| = {self.labels.reach:.3g}, and the large-step prediction "
                f"reaches {_MAX_REACH:g}. No sample of a practical size would see that tail; take a lighter one."
            )
        self._smoothers: dict[float, Smoother] = {}
        self._blas = ThreadpoolController()

    def to_beat(self, psi1: float) -> float:
        """A risk below this beats kernels at this n and d, and the bound by more than the grids could account for."""
        return min(self.pair.kernel_bound * (1 - 2 * TOLERANCE), regime.kernel_floor(self.pair, psi1, self.dim))

    def predict(self, setting: Setting) -> tuple[float, float]:
        """R₁, and the change that the last refinement of the grids made to it."""
        value = self.at_level(setting, 0)
        if math.isinf(value):
            return value, 0.0
        for level in range(1, len(LEVELS)):
            previous, value = value, self.at_level(setting, level)
            if abs(value - previous) <= TOLERANCE * value:
                return value, abs(value - previous)
        raise AccuracyError(
            f"the large-step prediction for {self.pair.describe()} still moves, from {previous:.6g} to {value:.6g}, "
            "on the finest grids. Take a smaller eta or a larger ridge, or simulate."
        )

    def risks(self, setting: Setting) -> tuple[Risks, float]:
        """The limit R₀, the predicted R₁ and δ, and the error of the grids."""
        r0 = self.pair.equivalent(setting.psi1, setting.psi2, 0.0).risks(setting.ridge).r0
        r1, error = self.predict(setting)
        if math.isfinite(r1):
            return Risks(r0, r1, r0 - r1 if abs(r0 - r1) > error + _DIFFERENCING * r1 else 0.0), error
        # Both risks diverge as 1/√λ, and so does their difference, whose sign a small ridge shows.
        near, _ = self.risks(replace(setting, ridge=_TELLING_RIDGE * self.pair.student.variance))
        return Risks(r0, r1, near.delta and math.copysign(math.inf, near.delta)), error

    def at_level(self, setting: Setting, level: int) -> float:
        """R₁ on one level's grids, unchecked."""
        count("psi1", setting.psi1, self.dim)
        count("psi2", setting.psi2, self.dim)
        plain = self.pair.equivalent(setting.psi1, setting.psi2, 0.0)
        if not setting.ridge:
            # More than d linear features span the inputs whatever the step is, and more than d samples fix the fit.
            ridgeless, spanning = plain.risks(0).r0, not plain.nonlinear and min(setting.psi1, setting.psi2) > 1
            if math.isinf(ridgeless) or spanning:
                return ridgeless
        ridge = setting.ridge or _LEAST_RIDGE * self.pair.student.variance
        # The matrices are so small that threads only add waiting.
        with self._blas.limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
            system = self.system(setting, level)
            return system.risk(ridge, plain.sample_weight(ridge))

    def system(self, setting: Setting, level: int) -> System:
        pair = self.pair
        norm = math.sqrt(pair.teacher.mu1**2 + pair.label_power / setting.psi1)
        gain = abs(setting.eta * pair.student.slope) * norm
        spread = setting.eta * math.sqrt(self.slope_variance * pair.label_power / setting.psi1)
        # A neuron's mean output turns over in κ on the scale √ρ/c, and in α on the scale 1/gain or 1/spread.
        kappa = _graded(2 * gain / math.hypot(1, 2 * spread), level, self.labels.reach)
        alpha = _graded(2 * max(gain, spread), level)
        gamma = (spread * alpha.nodes) ** 2
        m0, m1, r = self._student_tables(kappa.nodes, gain * alpha.nodes, np.sqrt(1 + gamma))
        t0, t1, t2 = self._teacher_tables(
            kappa, pair.teacher.mu1 / norm, math.sqrt(pair.label_power / setting.psi1) / norm
        )
        return System(
            kappa=kappa.nodes,
            p=kappa.probabilities,
            alpha=alpha.nodes,
            pi=alpha.probabilities,
            gamma=gamma,
            m0=m0,
            m1=m1,
            r=r,
            t0=t0,
            t1=t1,
            t2=t2,
            bulk=Bulk(self.labels, setting.psi1, gamma[-1]),
            psi1=setting.psi1,
            psi2=setting.psi2,
            width=setting.psi2 * self.dim,
            noise_variance=pair.noise_std**2,
            feedback=setting.eta * pair.student.slope * pair.student.mu1,
        )

    def best_ridge(self, setting: Setting) -> float:
        """The λ that minimises R₁, to about 1%, between 1e-8 and 1e4 times the student's variance."""
        from scipy.optimize import minimize_scalar

        def risk(log_ridge: float) -> float:
            return self.at_level(replace(setting, ridge=self.pair.student.variance * 10**log_ridge), 1)

        start = min(range(-7, 4, 2), key=risk)
        bounds = (max(start - 2, -8), min(start + 2, 4))
        return float(self.pair.student.variance * 10 ** minimize_scalar(risk, bounds=bounds, options={"xatol": 4e-3}).x)

    def _student_tables(self, kappa: Array, gains: Array, stds: Array) -> Array:
        """m0, m1 and r, by κ and α."""
        if len(kappa) * stds.sum() * 5 * WINDOW > _MAX_WORK:
            raise AccuracyError("the step is too large for the prediction's tables. Take a smaller eta.")
        reach = 2.0 ** math.ceil(math.log2(gains[-1] * kappa[-1] + WINDOW * stds[-1] + 2))
        if reach not in self._smoothers:
            self._smoothers[reach] = Smoother(self.pair.student.f, 1.0, reach)
        moments = [self._smoothers[reach].moments(c * kappa, std) for c, std in zip(gains, stds, strict=True)]
        tables = np.array(moments).transpose(1, 2, 0)
        tables[1] /= stds
        if not np.isfinite(tables).all():
            raise AccuracyError(f"{self.pair.student.f} overflows after so large a step. Take a smaller eta.")
        return tables

    def _teacher_tables(self, kappa: Panels, cosine: float, sine: float) -> tuple[Array, Array, Array]:
        """t0, t1 and t2, by κ.

        At large ψ₁ they are as rough as the teacher. So they are computed on a rule of their own and projected on
        the polynomials of κ's panels, which hold all that the features can fit; the remainder joins t2.
        """
        end = kappa.edges[-1]
        smoother = Smoother(self.pair.teacher.f, sine, abs(cosine) * end + (WINDOW + 2) * sine)
        cells = np.linspace(0, end, math.ceil(end * abs(cosine) / (2 * sine)) + 1)
        fine = Panels(np.union1d(kappa.edges, cells), 12)
        right, left = (smoother.moments(sign * cosine * fine.nodes, sine) for sign in (1, -1))
        # An odd student cannot fit the teacher's even part.
        rest = (right.residual + left.residual) / 2 + (right.mean + left.mean) ** 2 / 4
        rest += (right.linear - left.linear) ** 2 / 4
        between = kappa.interpolation(fine.nodes)
        tables = []
        for values in ((right.mean - left.mean) / 2, (right.linear + left.linear) / 2):
            tables.append(between.gather(fine.weights * values) / kappa.weights)
            rest += (values - between.evaluate(tables[-1])) ** 2
        return tables[0], tables[1], between.gather(fine.probabilities * rest) / kappa.probabilities


def _graded(sharpness: float, level: int, tail: float = 0.0) -> Panels:
    """Panels on the positive axis that shrink towards 0 until they resolve features of width 1/sharpness.

    Even the first level reaches out to ``tail``.
    """
    order, halvings, reach = LEVELS[level]
    inner = 0.4 ** np.arange(math.ceil(math.log(max(sharpness / 2, 1), 2.5)), 0, -1)
    beyond = tail - LEVELS[0][2]
    panels = Panels(np.array([0, *inner, 1, 2.2, 3.7, *([5.2, reach + beyond] if beyond > 0 else [reach])]), order)
    for _ in range(halvings):
        panels = panels.halved()
    if len(panels.nodes) > _MAX_NODES:
        raise AccuracyError(
            f"the large-step prediction needs more than {_MAX_NODES} nodes in one direction to reach a relative "
            f"{TOLERANCE:g} here. Take a smaller eta, or simulate."
        )
    return panels
