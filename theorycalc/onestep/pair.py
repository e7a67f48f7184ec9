"""A student and a teacher, with the moments that the risk depends on, and the hypotheses that they fail."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from theorycalc.core import checks
from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError, InputError, quoted
from theorycalc.core.floats import Array
from theorycalc.formula import assignments
from theorycalc.formula.assignments import At
from theorycalc.gaussian.activation import Activation, ActivationLike, as_pair, is_several, refuse_unused, with_values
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
# A part of an activation below this share of its norm is rounding.
_ROUNDING = 1e-10
_NORMS = (1e-20, 1e20)
# In standard deviations. Past it, a variance loses half of its digits beside the squared mean.
_LARGEST_MEAN = 1e4
_LAST_DEGREE = 24


@dataclass(frozen=True, eq=False)
class Member:
    """An activation, with its Gaussian mean μ₀, and μ₁ and μ₂ of (2.3)."""

    f: Activation
    mean: float
    mu1: float
    mu2: float
    traits: Traits

    @property
    def variance(self) -> float:
        return self.mu1**2 + self.mu2**2

    @property
    def power(self) -> float:
        """E σ(z)²."""
        return self.mean**2 + self.variance

    @cached_property
    def slope(self) -> float:
        """E σ′, which drives the step. By Stein's identity it is μ₁, unless σ has jumps, which (2.2) does not see."""
        if not self.traits.jumps and (self.f.expr is not None or not self.traits.lipschitz):
            return self.mu1
        slopes, weights, *_ = self._slopes
        mean = float(weights @ slopes)
        return self.mu1 if abs(mean - self.mu1) < 1e-7 * math.sqrt(self.variance) else mean

    @cached_property
    def curvature(self) -> float:
        """μ′ = E[zσ′(z)], the trend in σ′, by which the step stretches the initial weights. It is 0 if σ′ is even."""
        slopes, weights, z, _ = self._slopes
        trend = float(weights @ (z * slopes))
        return 0.0 if self.traits.parity == -1 or abs(trend) < _ROUNDING * math.sqrt(self.variance) else trend

    @property
    def step_notes(self) -> tuple[str, ...]:
        """What the gradient misses of a student."""
        if self.slope == self.mu1:
            return ()
        return (f"the gradient (2.2) does not see the student's jumps, so the step uses E σ′ = {self.slope:.6g}.",)

    def slope_variance(self) -> float:
        """The variance of σ′(z) about its trend, which sets the noise in the gradient."""
        slopes, weights, z, widths = self._slopes
        with np.errstate(all="ignore"):
            shares = weights * (slopes - self.slope - self.curvature * z) ** 2
        if not shares[widths < 1e-9].sum() <= 1e-4 * (shares.sum() + self.slope**2 + self.curvature**2) < math.inf:
            raise InputError(
                f"the derivative of {self.f} has no finite second moment, or nearly none, so a large step has no "
                "limit. Take an activation with a bounded slope."
            )
        return float(shares.sum())

    @cached_property
    def _slopes(self) -> tuple[Array, Array, Array, Array]:
        """σ′ at the nodes of a Gaussian rule fitted to σ, the weights, the nodes, and the widths of their panels."""
        mesh = self.traits.mesh
        z, weights = panel_rule(normal_edges(BULK, mesh.edges))
        widths = np.diff(mesh.edges)[mesh.locate(z)]
        if self.f.expr is not None or self.f.slope is not None:
            return self.f.derivative()(z), weights * density(z), z, widths
        # A callable's own polynomials give a far better slope than differences do. The thinnest panels hold its jumps.
        return (
            np.where(widths < 1e-11, 0, mesh.interpolate(z, mesh.series(1)[None])[0]),
            weights * density(z),
            z,
            widths,
        )

    @cached_property
    def nonlinear_powers(self) -> dict[int, float]:
        """The squared Hermite coefficients from degree 2 on, which sum to μ₂². The last holds all higher ones."""
        z, weights = panel_rule(normal_edges(BULK, self.traits.mesh.edges))
        weighted = weights * density(z) * (self.f(z) - self.mean - self.mu1 * z)
        powers, left = {}, self.mu2**2
        previous, current = np.ones_like(z), z
        for degree in range(2, _LAST_DEGREE):
            previous, current = current, (z * current - math.sqrt(degree - 1) * previous) / math.sqrt(degree)
            powers[degree] = min(float(weighted @ current) ** 2, left)
            left -= powers[degree]
        return powers | {_LAST_DEGREE: left}

    @cached_property
    def kurtosis(self) -> float:
        """E (σ − μ₀)⁴ over the squared variance: about one over the share of the inputs that hold that variance."""
        z, weights = panel_rule(normal_edges(BULK, self.traits.mesh.edges))
        with np.errstate(over="ignore"):
            return float(weights * density(z) @ ((self.f(z) - self.mean) ** 2 / self.variance) ** 2)

    def nonlinearity(self, parity: int) -> float:
        """The norm of what the even (+1) or the odd (−1) part has beyond its constant or linear term."""
        z, weights = panel_rule(normal_edges(BULK, self.traits.mesh.edges, -self.traits.mesh.edges))
        part = (self.f(z) + parity * self.f(-z)) / 2 - (self.mean if parity == 1 else self.mu1 * z)
        norm = math.sqrt(weights * density(z) @ part**2)
        return norm if norm > _ROUNDING * math.sqrt(self.power) else 0.0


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
        return self.teacher.power + self.noise_std**2

    @property
    def has_mean(self) -> bool:
        return bool(self.student.mean or self.teacher.mean)

    @property
    def odd(self) -> bool:
        return self.student.traits.parity == -1

    @property
    def failed_hypotheses(self) -> tuple[str, ...]:
        student, teacher = (
            Facts(one.traits, one.mu1, mean=one.mean, linear=one.mu2 == 0) for one in (self.student, self.teacher)
        )
        return assumption.failed_hypotheses(student, teacher, needs_bounded=False)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.student.step_notes

    def with_noise(self, noise_std: object) -> "Pair":
        return replace(self, noise_std=size("noise_std", noise_std))

    def describe(self, *, student: bool = True) -> str:
        members = (self.student, self.teacher) if student else (self.teacher,)
        words = [f"{one.f.role} {quoted(one.f.label)[1:-1]}" for one in members]
        if self.centred:
            words.append("centred")
        if self.noise_std:
            words.append(f"noise {self.noise_std:g}")
        return ", ".join(words)

    def equivalent(self, psi1: float, psi2: float, eta: float) -> Equivalent:
        """The Gaussian-equivalent model after a small step. The teacher's mean is fitted at no cost, but adds to θ₁."""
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
    student: ActivationLike, teacher: ActivationLike, noise_std: object, center: object, at: At = None
) -> Pair:
    """The pair at these values of its parameters, and centred if ``center`` says so."""
    noise, center = size("noise_std", noise_std), checks.flag("center", center)
    sigma, target = as_pair(at, student=student, teacher=teacher)
    return Pair(member(sigma, center), member(target, center), noise, center)


def students_and_teacher(students: object, teacher: object, at: At) -> tuple[list[Activation], Activation]:
    """One student or a list of them, and the teacher. Each value in ``at`` must serve at least one of them."""
    sources = checks.items("students", students) if is_several(students) else [students]
    if not sources:
        raise InputError("students is empty. Give an activation or a list of them.")
    values = assignments.point(at)
    found, target = [with_values(each, "student", values) for each in sources], with_values(teacher, "teacher", values)
    refuse_unused(values, [*found, target])
    return found, target


def member(f: Activation, center: bool) -> Member:
    # A callable may change between calls, so only formulas are remembered.
    return _member(f, center) if f.expr is None else _member_of_formula(f, center)


def _member(f: Activation, center: bool) -> Member:
    series = hermite(f, order=1)
    norm, mean = math.hypot(series.mu1, series.mu2), series.mu0
    if not norm:
        raise InputError(f"{f} is constant, so there is nothing to learn. Give a function of x.")
    if mean and (center or abs(mean) <= _CENTRED * norm):
        f, mean = f.minus(mean), 0.0
    check_size(f, mean, norm)
    return Member(f, mean, series.mu1, series.mu2, traits(f))


def check_size(f: Activation, mean: float, norm: float) -> None:
    """Refuse a standard deviation ``norm``, or a mean beside it, that rounding would swamp."""
    if not _NORMS[0] <= norm <= _NORMS[1]:
        raise AccuracyError(f"{f} has the norm {norm:.3g}, and the limits are {_NORMS[0]:g} and {_NORMS[1]:g}.")
    if abs(mean) > _LARGEST_MEAN * norm:
        raise AccuracyError(
            f"{f} has a mean of {abs(mean) / norm:.3g} standard deviations, and the limit is {_LARGEST_MEAN:g}. "
            "Add --center (center=True in Python) to subtract it."
        )


_member_of_formula = lru_cache(maxsize=64)(_member)
