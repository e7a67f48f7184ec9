"""The fixed point of the large-step prediction, on given grids. docs/risk-theory.md states the equations."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.onestep.bulk import Bulk

MAX_SWEEPS = 400
# The residual at which to stop. The central difference divides it by a step that shrinks with the ridge, so below a
# ridge of 1e-6 it shrinks too, down to a little above the rounding of one sweep.
_TOLERANCE = 1e-11
_TOLERANCE_PER_RIDGE = 1e-5
_TIGHTEST = 1e-13
_LOOSEST = 1e-7
_MEMORY = 8
# How far the central difference moves log w.
_STEP = 1e-3


class Sweep(NamedTuple):
    """The next state, the eigenproblem that led to it, and what ``rounding`` in that may have done to the state."""

    state: Array
    omega: Array
    vectors: Array
    projected: Array
    averages: Array
    rounding: float


@dataclass(frozen=True, kw_only=True, eq=False)
class System:
    """Samples in classes by κ, their coordinate along the spike, and neurons in classes by α = √N·aᵢ.

    The student's tables ``m0``, ``m1`` and ``r`` are indexed by (κ, α), and the teacher's ``t0``, ``t1`` and ``t2``
    by κ. A state is log w(κ) followed by log q(α). ``gamma`` is scaled as the labels are, so ρ = 1 + gamma.
    """

    kappa: Array
    p: Array
    alpha: Array
    pi: Array
    gamma: Array
    m0: Array
    m1: Array
    r: Array
    t0: Array
    t1: Array
    t2: Array
    bulk: Bulk
    psi1: float
    psi2: float
    width: float
    noise_variance: float
    feedback: float

    def risk(self, ridge: float, weight: float) -> float:
        """R₁, the derivative of the objective's minimum in the weight t of the test risk. ``weight`` guesses w."""
        count = len(self.p)
        q = 1 / (ridge + weight * (self.p @ (self.r + (1 + self.gamma) * self.m1**2)))
        centre = self.solve(ridge, 0.0, np.log(np.concatenate([np.full(count, weight), q]))).state
        w, q = np.exp(centre[:count]), np.exp(centre[count:])
        # Near the interpolation threshold w answers to t with the gain 1/stiffness, so the step must shrink.
        stiffness = min(1.0, float(self.p @ w + self.psi2 / self.psi1 * ridge * (self.pi @ q)))
        step = _STEP * stiffness * w.min()
        above = self.solve(ridge, step, centre)
        # A nearly linear student has a second threshold, at n = d, which only the answer itself shows.
        while (moved := self.p @ np.abs(above.state - centre)[:count]) > 2 * _STEP:
            step *= _STEP / (2 * moved)
            above = self.solve(ridge, step, centre)
        below = self.solve(ridge, -step, 2 * centre - above.state)
        return float((sum(self.losses(above)) - sum(self.losses(below))) / (2 * step))

    def solve(self, ridge: float, t: float, state: Array) -> Sweep:
        """Iterate to the fixed point, with Anderson's mixing; a step that makes things much worse is undone."""
        scale = np.sqrt(np.concatenate([self.p, self.pi]))
        tolerance = min(_TOLERANCE, max(_TOLERANCE_PER_RIDGE * ridge, _TIGHTEST))
        images: list[Array] = []
        residuals: list[Array] = []
        least = math.inf
        for _ in range(MAX_SWEEPS):
            sweep = self.sweep(ridge, t, state)
            size = math.nan if sweep is None else float(np.abs(scale * (sweep.state - state)).max())
            if len(images) > 1 and not size < 3 * least:
                state, images, residuals, least = images[-1], [], [], math.inf
                continue
            if sweep is None or not math.isfinite(size):
                break
            if size < tolerance or size < sweep.rounding < _LOOSEST:
                return sweep
            least = min(least, size)
            images = [*images[-_MEMORY:], sweep.state]
            residuals = [*residuals[-_MEMORY:], scale * (sweep.state - state)]
            state = sweep.state
            if len(images) > 1:
                mixture = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-10)[0]
                state = state - np.clip(mixture @ np.diff(images, axis=0), -2, 2)
        raise AccuracyError(
            "the large-step fixed point did not converge. A larger ridge or a smaller eta makes it easier."
        )

    def sweep(self, ridge: float, t: float, state: Array) -> Sweep | None:
        """One update of w and q; None if the state is outside the equations' domain."""
        w, q = np.exp(state[: len(self.p)]), np.exp(state[len(self.p) :])
        omega = self.p * (w + t)
        if not omega.min() > 0:
            return None
        a = np.sqrt(omega)[:, None] * self.m1
        scaled = a * (self.psi2 * self.pi * q)
        metric = np.eye(len(w)) + scaled @ a.T
        ell, vectors, failed = lapack.dsygvd((scaled * self.gamma) @ a.T, metric)
        if failed:
            return None
        averages = self.bulk(ell)
        projected = vectors.T @ a
        damped = projected * (averages[0][:, None] + averages[1][:, None] * self.gamma)
        # Summed over the neurons, not taken from the resolvent's diagonal, which cancels at the far nodes.
        shares = omega[:, None] * self.r + a * (vectors @ damped)
        q_next = 1 / (ridge + shares.sum(axis=0))
        w_next = 1 / (1 + self.psi2 / self.psi1 * (shares @ (self.pi * q_next)) / omega)
        if not min(w_next.min(), q_next.min()) > 0:
            return None
        shift = self._balance(ridge, t, w_next, q_next)
        state = np.log(np.concatenate([w_next * shift, q_next / shift]))
        # The metric grows as 1/λ for a linear student, and its identity part loses as many digits.
        return Sweep(state, omega, vectors, projected, averages, float(np.finfo(float).eps * metric.trace()))

    def _balance(self, ridge: float, t: float, w: Array, q: Array) -> float:
        """The factor c for which (c·w, q/c) counts the same degrees of freedom by samples as by neurons.

        Every fixed point has c = 1. Imposing that removes the slow mode of small ridges.
        """
        ratio, mean = self.psi2 / self.psi1, float(self.p @ w)
        if mean > 0.5:
            return 1.0
        linear = ratio - 1 + t
        constant = float(ratio * ridge * (self.pi @ q) + t * (self.p @ (1 / w)))
        root = math.sqrt(max(linear * linear + 4 * mean * constant, 0))
        shift = 2 * constant / (linear + root) if linear > 0 else (root - linear) / (2 * mean)
        return shift if shift > 0 else 1.0

    def losses(self, sweep: Sweep) -> tuple[float, float, float]:
        """The objective's minimum at a fixed point, in its parts: noise, the linear channel and the mean channel."""
        count = len(self.p)
        w, q = np.exp(sweep.state[:count]), np.exp(sweep.state[count:])
        root, amplitude = np.sqrt(sweep.omega), np.sqrt(self.pi * q)
        noise = sweep.omega @ self.t2 + self.noise_variance * (self.p @ w)
        linear = sweep.averages[2] @ (sweep.vectors.T @ (root * self.t1)) ** 2

        z = np.sqrt(sweep.averages[0])[:, None] * sweep.projected * (self.alpha * amplitude)
        factor, failed = lapack.dpotrf(np.eye(len(q)) - self.feedback * (2 - self.feedback) * (z.T @ z), lower=True)
        if failed:
            raise AccuracyError("the large-step equations are singular here. Take a larger ridge.")
        means = solve_triangular(factor, (root[:, None] * self.m0 * amplitude).T, lower=True, check_finite=False)
        along = ((root * self.kappa)[:, None] * self.m1 * (amplitude * np.sqrt(1 + self.gamma))).T
        # A QR factorisation, because the normal equations would square a condition number that grows with N.
        stacked = np.vstack([math.sqrt(self.width) * means, math.sqrt(self.psi2) * along, np.eye(count)])
        left = solve_triangular(np.linalg.qr(stacked, mode="r"), root * self.t0, trans="T", check_finite=False)
        return float(noise), float(linear), float(left @ left)
