"""The limit of ridge regression on Gaussian-equivalent features, written so that nothing cancels.

docs/risk-theory.md derives the formulas. Inside, the student is scaled to unit variance, and the ridge with it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

# Two ridges so small that every risk has either settled or is plainly on its way to 0 or ∞.
_VANISHING = (1e-90, 1e-120)


class Risks(NamedTuple):
    r0: float
    r1: float
    delta: float


@dataclass(frozen=True)
class Equivalent:
    """One setting, short of its ridge.

    ``linear`` and ``nonlinear`` are the student's μ₁² and μ₂² over its ``variance``; ``signal`` and ``floor`` are
    the teacher's μ₁*² and μ₂*².
    ``aligned`` is θ₂², the part of the spike's squared norm along the teacher, and ``stray`` is the rest.
    """

    variance: float
    linear: float
    nonlinear: float
    signal: float
    floor: float
    noise_variance: float
    psi1: float
    psi2: float
    aligned: float = 0.0
    stray: float = 0.0

    def risks(self, ridge: float) -> Risks:
        """R₀, R₁ and δ. A ridge of 0 gives their limits, which are infinite at the interpolation threshold."""
        if math.isinf(ridge):
            return Risks(self.floor + self.signal, self.floor + self.signal, 0.0)
        before, after, gain = (
            self._excess(ridge / self.variance) if ridge else map(_limit, *map(self._excess, _VANISHING))
        )
        return Risks(self.floor + before, self.floor + after, gain)

    def sample_weight(self, ridge: float) -> float:
        """λ/k = 1 − df/ψ₁, the share of its residual that a fitted sample keeps."""
        return ridge / self.variance / self._effective_ridge(ridge / self.variance)

    def _effective_ridge(self, ridge: float) -> float:
        """The root k > λ of 1 − λ/k = df(k)/ψ₁."""

        def balance(log_k: float) -> float:
            k = math.exp(log_k)
            return float(self._spare(*self._spectrum(k)[:6]) - self.psi1 * ridge / k)

        # df(k) < ψ₂/k, because the features have unit variance.
        return math.exp(_root(balance, math.log(ridge) - 1, math.log(ridge + self.psi2 / self.psi1) + 1))

    def best_ridge(self) -> float:
        """The λ in [0, ∞] that minimises R₁.

        λ is explicit in k, so the search runs over k. It follows the slope, taken by a complex step, because R₁
        itself can be flat to rounding about its minimum.
        """
        if not self.signal or self.linear < 1e-40:
            return math.inf

        def slope(log_k: float) -> float:
            k = math.exp(log_k) * (1 + 1e-20j)
            return float(self._excess_at(k, None)[1].imag)

        start = math.log(max(self._effective_ridge(_VANISHING[0]), 1e-30)) + 1e-12
        grid = [start + step for step in range(0, math.ceil(100 - start), 3)]
        slopes = [(log_k, slope(log_k)) for log_k in grid]
        candidates = [0.0] if slopes[0][1] >= 0 else []
        for (low, falling), (high, rising) in pairwise(slopes):
            if falling < 0 <= rising:
                k = math.exp(_root(slope, low, high))
                candidates.append(max(k * self._spare(*self._spectrum(k)[:6]) / self.psi1, 0.0) * self.variance)
        return min(candidates, key=lambda ridge: self.risks(ridge).r1, default=math.inf)

    def _excess(self, ridge: float) -> tuple[float, float, float]:
        return self._excess_at(self._effective_ridge(ridge), ridge)

    def _spectrum(self, k: Any) -> tuple[Any, ...]:
        """The Marchenko–Pastur averages at the effective ridge k, each from the stable root of its own quadratic."""
        psi2, total = self.psi2, self.nonlinear + k
        t = total / self.linear
        beyond = 2 * t * (psi2 + 1) + (psi2 - 1) ** 2
        root = (t * t + beyond) ** 0.5
        v = 2 * psi2 / (t + psi2 + 1 + root)
        shift = t + (psi2 - 1)
        u = 2 * t / (shift + root) if shift.real > 0 else (root - shift) / 2
        return t, u, v, t * v / u, k / total, self.nonlinear / total, root, beyond

    def _spare(self, t: Any, u: Any, v: Any, g: Any, p: Any, c: Any) -> Any:
        """ψ₁ − df, by whichever of three equal forms subtracts the smallest terms."""
        psi1, psi2 = self.psi1, self.psi2
        forms = ((psi1 - psi2, p * g, 0.0), (psi1 - 1, u, c * g), (psi1, 0.0, v + c * g))
        constant, plus, minus = min(forms, key=lambda form: abs(form[0]) + form[1].real + form[2].real)
        return constant + plus - minus

    def _excess_at(self, k: Any, ridge: float | None) -> tuple[Any, Any, Any]:
        """R₀ − μ₂*², R₁ − μ₂*² and δ, as sums of positive terms. Without a ridge, the one that belongs to k."""
        t, u, v, g, p, c, root, beyond = self._spectrum(k)
        leftover = self._spare(t, u, v, g, p, c) / self.psi1 if ridge is None else ridge / k
        damping = leftover + p * (c * g + p * t * v / root) / self.psi1
        gamma = (c * c * self.psi2 + 2 * c * p * v + p * p * v / root * (beyond / (root + t))) / self.psi1
        variance = (self.floor + self.noise_variance) * gamma

        norm = 1 + self.aligned + self.stray
        kept, lost = t / (t + u * norm), u * norm / (t + u * norm)
        curvature = p * (u + t) / root
        bias = u * (c + curvature)
        spiked = u * kept * (c + curvature * kept)
        gain = u * lost * (c + curvature * (1 + kept)) * (self.aligned / norm)
        after = bias * ((1 + self.stray) / norm) + spiked * (self.aligned / norm)
        return (
            (self.signal * bias + variance) / damping,
            (self.signal * after + variance) / damping,
            self.signal * gain / damping,
        )


def _limit(near: float, nearer: float) -> float:
    return math.inf if nearer > 10 * near else 0.0 if nearer < near / 10 else nearer


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=1e-15, rtol=1e-15, maxiter=500))
