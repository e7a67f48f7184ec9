"""A student and a teacher, checked against Assumption 10 of Ba et al., with the moments that the risk depends on."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from theorycalc.core import checks
from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError, InputError, quoted
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation, ActivationLike, as_activation
from theorycalc.gaussian.expansion import hermite
from theorycalc.gaussian.quadrature.fitted import BULK, density, normal_edges
from theorycalc.gaussian.quadrature.panels import panel_rule
from theorycalc.gaussian.traits import Traits, traits
from theorycalc.onestep import assumption
from theorycalc.onestep.assumption import Facts
from theorycalc.onestep.equivalent import Equivalent
from theorycalc.onestep.setting import size

# A mean below this share of the norm counts as zero, so that a constant typed to nine digits centres an activation.
_CENTRED = 1e-8
_NORMS = (1e-20, 1e20)
_LAST_DEGREE = 24


@dataclass(frozen=True, eq=False)
class Member:
    """A centred activation, with μ₁ and μ₂ of (2.3)."""

    f: Activation
    mu1: float
    mu2: float
    traits: Traits

    @property
    def variance(self) -> float:
        return self.mu1**2 + self.mu2**2

    @cached_property
    def slope(self) -> float:
        """E σ′, which drives the step. By Stein's identity it is μ₁, unless σ has jumps, which (2.2) does not see."""
        if not self.traits.jumps and (self.f.expr is not None or not self.traits.lipschitz):
            return self.mu1
        slopes, weights, _ = self._slopes
        mean = float(weights @ slopes)
        return self.mu1 if abs(mean - self.mu1) < 1e-7 * math.sqrt(self.variance) else mean

    def slope_variance(self) -> float:
        """The variance of σ′(z), which sets the noise in the gradient."""
        slopes, weights, widths = self._slopes
        shares = weights * (slopes - self.slope) ** 2
        if not shares[widths < 1e-9].sum() <= 1e-4 * (shares.sum() + self.slope**2):
            raise InputError(
                f"the derivative of {self.f} has no finite second moment, or nearly none, so a large step has no "
                "limit. Take an activation with a bounded slope."
            )
        return float(shares.sum())

    @cached_property
    def _slopes(self) -> tuple[Array, Array, Array]:
        """σ′ at the nodes of a Gaussian rule fitted to σ, the weights, and the width of each node's panel."""
        mesh = self.traits.mesh
        z, weights = panel_rule(normal_edges(BULK, mesh.edges))
        widths = np.diff(mesh.edges)[mesh.locate(z)]
        if self.f.expr is not None or self.f.slope is not None:
            return self.f.derivative()(z), weights * density(z), widths
        # A callable's own polynomials give a far better slope than differences do. The thinnest panels hold its jumps.
        return np.where(widths < 1e-11, 0, mesh.interpolate(z, mesh.series(1)[None])[0]), weights * density(z), widths

    @cached_property
    def nonlinear_powers(self) -> dict[int, float]:
        """The squared Hermite coefficients from degree 2 on, which sum to μ₂². The last holds all higher ones."""
        z, weights = panel_rule(normal_edges(BULK, self.traits.mesh.edges))
        weighted = weights * density(z) * (self.f(z) - self.mu1 * z)
        powers, left = {}, self.mu2**2
        previous, current = np.ones_like(z), z
        for degree in range(2, _LAST_DEGREE):
            previous, current = current, (z * current - math.sqrt(degree - 1) * previous) / math.sqrt(degree)
            powers[degree] = min(float(weighted @ current) ** 2, left)
            left -= powers[degree]
        return powers | {_LAST_DEGREE: left}

    def odd_nonlinearity(self) -> float:
        """The norm of what the odd part has beyond its linear term."""
        z, weights = panel_rule(normal_edges(BULK, self.traits.mesh.edges, -self.traits.mesh.edges))
        return math.sqrt(weights * density(z) @ ((self.f(z) - self.f(-z)) / 2 - self.mu1 * z) ** 2)


@dataclass(frozen=True)
class Pair:
    student: Member
    teacher: Member
    noise_std: float
    centred: bool

    @property
    def kernel_bound(self) -> float:
        """‖P>1 f*‖² = μ₂*², of Fact 2."""
        return self.teacher.mu2**2

    @property
    def label_power(self) -> float:
        return self.teacher.variance + self.noise_std**2

    @property
    def odd(self) -> bool:
        return self.student.traits.parity == -1

    @property
    def failed_hypotheses(self) -> tuple[str, ...]:
        student, teacher = (Facts(one.traits, one.mu1, linear=one.mu2 == 0) for one in (self.student, self.teacher))
        return assumption.failed_hypotheses(student, teacher, needs_bounded=False)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.student.slope == self.student.mu1:
            return ()
        return (
            f"the gradient (2.2) does not see the student's jumps, so the step uses E σ′ = {self.student.slope:.6g}.",
        )

    def describe(self) -> str:
        words = [f"student {quoted(self.student.f.label)[1:-1]}", f"teacher {quoted(self.teacher.f.label)[1:-1]}"]
        if self.centred:
            words.append("centred")
        if self.noise_std:
            words.append(f"noise {self.noise_std:g}")
        return ", ".join(words)

    def equivalent(self, psi1: float, psi2: float, eta: float) -> Equivalent:
        """The Gaussian-equivalent model after a small step."""
        student, teacher = self.student, self.teacher
        pull = (eta * student.slope) ** 2
        return Equivalent(
            variance=student.variance,
            # The formulas divide by μ₁², and are continuous as it vanishes.
            linear=max(student.mu1**2 / student.variance, 1e-60),
            nonlinear=student.mu2**2 / student.variance,
            signal=teacher.mu1**2,
            floor=self.kernel_bound,
            noise_variance=self.noise_std**2,
            psi1=psi1,
            psi2=psi2,
            aligned=pull * teacher.mu1**2,
            stray=pull * self.label_power / psi1,
        )


def checked_pair(
    student: ActivationLike, teacher: ActivationLike, noise_std: object, center: object, *, needs_odd: bool = False
) -> Pair:
    """The pair, centred if ``center`` says so, and refused if it then is not centred, or not odd where it must be."""
    noise, center = size("noise_std", noise_std), checks.flag("center", center)
    sigma, target = as_activation(student, "student"), as_activation(teacher, "teacher")
    # Parity comes first, because centring would be no cure for it.
    if needs_odd and (parity := member(sigma, True).traits.parity) != -1:
        raise InputError(
            f"{sigma} is {'even' if parity else 'neither odd nor even'}, but the large-step prediction needs an odd "
            "student. Take one such as tanh or erf, or use `simulate one-step --large-step`."
        )
    return Pair(member(sigma, center), member(target, center), noise, center)


def member(f: Activation, center: bool) -> Member:
    # A callable may change between calls, so only formulas are remembered.
    mean, centred = _centred(f) if f.expr is None else _centred_formula(f)
    if not center and abs(mean) > _CENTRED * math.sqrt(centred.variance):
        raise InputError(
            f"{f} has the Gaussian mean {mean:.6g}, but Assumption 10 needs it centred. "
            "Add --center (center=True in Python) to subtract the mean."
        )
    return centred


def _centred(f: Activation) -> tuple[float, Member]:
    series = hermite(f, order=1)
    norm = math.hypot(series.mu1, series.mu2)
    if not norm:
        raise InputError(f"{f} is constant, so there is nothing to learn. Give a function of x.")
    if not _NORMS[0] <= norm <= _NORMS[1]:
        raise AccuracyError(f"{f} has the norm {norm:.3g}, and the limits are {_NORMS[0]:g} and {_NORMS[1]:g}.")
    centred = f.minus(series.mu0) if series.mu0 else f
    return series.mu0, Member(centred, series.mu1, series.mu2, traits(centred))


_centred_formula = lru_cache(maxsize=64)(_centred)
