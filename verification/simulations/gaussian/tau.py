"""τ* by sampling: is the loss at κ* what was calculated, is κ* stationary, and does another κ do better?"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.progress import Progress
from theorycalc.core.results import Row
from theorycalc.formula.assignments import At
from theorycalc.gaussian.activation import Activation, ActivationLike, as_activation
from theorycalc.gaussian.quadrature.fitted import BULK, REACH, survey
from theorycalc.onestep.tau.result import TauStar
from theorycalc.onestep.tau.solve import tau_star
from verification.montecarlo.agreement import Agreement, compare
from verification.montecarlo.backends import Backend, get_backend
from verification.montecarlo.blocks import check_samples
from verification.montecarlo.estimates import Estimate, estimate_mean
from verification.montecarlo.streams import Stream, check_seed
from verification.simulations.gaussian.sampler import Sampler

SAMPLES = 100_000
_LARGEST_KAPPA = 1e100  # the square of κx is still a float
_STRATA = 64
_RIVAL_STRATA = 16
_RIVAL_FACTORS = (-1, 0, 0.25, 0.5, 0.8, 1.25, 2, 4)
_RIVAL_KAPPAS = (-4, -2, -1, 0.5, 1, 2, 4)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TauAgreement(Agreement):
    """The loss at ``kappa`` beside τ*, with the loss's ``slope`` there, which is 0 at a minimiser."""

    kappa: float
    slope: float
    slope_stderr: float

    def _measurements(self) -> list[Row]:
        slope = Row("L′(κ)", self.slope, f"± {self.slope_stderr:.2g}  (at κ = {self.kappa:.6g})", 2)
        return [*super()._measurements(), slope]


def verify_tau(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    at: At = None,
    center: bool = False,
    rescale: bool = False,
    samples: int = SAMPLES,
    seed: int = 0,
    dtype: str = "float64",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> TauAgreement:
    """Calculate τ* and κ*, and check them by sampling the loss L(κ) of equation (2.6) of Ba et al.

    Parameters
    ----------
    student : str, callable or Activation
        The network's activation σ.
    teacher : str, callable or Activation
        The target's activation σ*.
    at : mapping or str, optional
        Values for the activations' parameters, such as ``{"b": 2}`` for ``"tanh(b*x)"``.
    center : bool, optional
        Whether to subtract each activation's Gaussian mean.
    rescale : bool, optional
        Whether the student's output gets its best scale, as in ``tc.tau_star``. That scale is then checked too.
    samples : int, optional
        How many inputs to draw.
    seed : int, optional
        One seed gives one result.
    dtype : {"float32", "float64"}, optional
        The type in which the simulation computes.
    backend : {"numpy", "cupy"}, optional
        Where it runs: on the processor, or on a GPU.
    progress : callable, optional
        Called as ``progress(done, total)`` while the work goes on.

    Returns
    -------
    TauAgreement
        The ``verdict``, the sampled loss at κ* as ``value`` and ``stderr`` beside the ``expected`` τ*, and its
        ``slope`` there, which is 0 at a minimiser.

    Raises
    ------
    InputError
        If an activation cannot be read, or has no finite second moment.
    AccuracyError
        If τ* is out of reach, or a sample overflows.

    Examples
    --------
    >>> import verification as vf
    >>> vf.verify_tau("relu", "tanh", samples=200_000).verdict
    'agrees'
    """
    options: dict[str, Any] = {"samples": check_samples(samples), "seed": check_seed(seed)}
    options["backend"] = get_backend(backend, dtype)
    result = tau_star(student, teacher, at=at, center=center, rescale=rescale)
    return check_tau(result, *result.activations, progress=progress, **options)


def check_tau(
    result: TauStar,
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    samples: int,
    seed: int,
    backend: Backend,
    progress: Progress | None = None,
) -> TauAgreement:
    """Simulate equation (2.6) from the raw activations. An unattained infimum is checked at its finite κ."""
    pair = as_activation(student, "student"), as_activation(teacher, "teacher")
    attained = result.kappa_near is None
    kappa = result.kappa if result.kappa_near is None else result.kappa_near
    if abs(kappa) > _LARGEST_KAPPA:
        raise AccuracyError(f"τ* is {result.tau:.12g}, but no simulation reaches a |κ*| over {_LARGEST_KAPPA:g}.")
    options: dict[str, Any] = {"center": result.center, "seed": seed, "backend": backend}
    factor = result.scale if result.scale_near is None else result.scale_near
    scales = [factor] if result.rescale else None
    both = estimate_loss(*pair, [kappa], scales=scales, samples=samples, strata=_STRATA, progress=progress, **options)
    loss, slope = both.at(0), both.at(1)
    unseen = abs(factor) * _unseen_mass(pair[0], samples)
    bias = result.error + unseen**2 + (0 if attained else result.tolerance)
    # A τ* of zero cannot be resolved to a tenth of itself; a thousandth of the kernel bound stands in.
    scale = result.tau if result.tau > result.error else 1e-2 * result.kernel_bound or None
    outcome = compare(loss, result.tau, quantity="L(κ)", bias=bias, scale=scale)
    if outcome.verdict != "disagrees" and attained:
        slack = 1e-6 * math.sqrt(result.tau + result.kernel_bound) + 4 * unseen**2
        if (tilt := compare(slope, 0.0, bias=slack)).verdict == "disagrees":
            outcome = replace(outcome, verdict="disagrees", reason=f"κ is not a minimiser: L′ is {tilt.reason} zero")
        elif factor and scales and (tilt := compare(both.at(2), 0.0, bias=slack / abs(factor))).verdict == "disagrees":
            reason = f"the scale is not the best: the slope of L along it is {tilt.reason} zero"
            outcome = replace(outcome, verdict="disagrees", reason=reason)
    if outcome.verdict != "disagrees":
        rivals = sorted({*(factor * kappa for factor in _RIVAL_FACTORS), *_RIVAL_KAPPAS})
        options |= {"samples": max(samples // 10, min(samples, 2000)), "strata": _RIVAL_STRATA}
        better = _better_rival(pair, rivals, result.tau - bias, result.rescale, options)
        if better is not None:
            outcome = replace(outcome, verdict="disagrees", reason=f"κ is not the global minimiser: {better}")
    return TauAgreement(**vars(outcome), kappa=kappa, slope=slope.value, slope_stderr=slope.stderr)


def _unseen_mass(student: Activation, samples: int) -> float:
    """How much of h comes from spikes of the student so narrow that both inner estimates rarely hit one together."""
    mesh = survey(student, -REACH, REACH, (-BULK, BULK))
    width = np.diff(mesh.edges)
    rare = (mesh.lengths(0.0) < 10 / (_STRATA * math.sqrt(samples))) & mesh.resolved & np.isfinite(mesh.heights)
    return float(np.ptp(mesh.samples[rare], axis=1) @ width[rare]) / math.sqrt(2 * math.pi)


def _better_rival(
    pair: tuple[Activation, Activation], kappas: list[float], tau: float, rescale: bool, options: dict[str, Any]
) -> str | None:
    # A κ at which the student is astronomically large is no rival, and would overflow the sums.
    kappas = [k for k in kappas if (np.abs(pair[0](np.array([-1, 1]) * (10.1 * abs(k) + 8))) < 1e8 * (1 + tau)).all()]
    if not kappas:
        return None
    scales = _sampled_scales(pair, kappas, options) if rescale else None
    losses = estimate_loss(*pair, kappas, scales=scales, **options).at(slice(len(kappas)))
    if compare(losses, np.maximum(losses.value, tau)).verdict != "disagrees":
        return None
    best = int(np.argmin((losses.value - tau) / np.maximum(losses.stderr, 1e-300)))
    return f"L({kappas[best]:.4g}) = {losses.at(best)}"


def _sampled_scales(pair: tuple[Activation, Activation], kappas: list[float], options: dict[str, Any]) -> list[float]:
    """The best scale at each κ, from samples of their own. The loss is a parabola in it, which two slopes determine."""
    count = len(kappas)
    both = estimate_loss(*pair, [*kappas, *kappas], scales=[0.0] * count + [1.0] * count, purpose="scales", **options)
    at_zero, at_one = np.reshape(both.value[4 * count :], (2, count))
    return [float(a / (a - b)) if b > a else 0.0 for a, b in zip(at_zero, at_one, strict=True)]


def estimate_loss(
    student: Activation,
    teacher: Activation,
    kappas: Sequence[float],
    *,
    scales: Sequence[float] | None = None,
    purpose: str = "tau",
    center: bool,
    samples: int,
    strata: int,
    seed: int,
    backend: Backend,
    progress: Progress | None = None,
) -> Estimate:
    """L at each κ, then L′ at each κ. With ``scales`` on the student's output, then the slope along each of those.

    The product of two independent estimates of the residual is unbiased for its square. Each estimate averages over
    stratified draws of the inner noise, without which the variance would swamp a small τ*. The slope of the smoothed
    student is E z·σ(t + z), which needs no derivative of σ. Each ``purpose`` has its own random numbers.
    """
    xp = backend.xp
    steepest = max(1.0, *map(abs, kappas))
    sampler = Sampler(teacher, backend, edges=np.outer([-1, 1], 2.0 ** np.arange(5) / steepest).ravel().tolist())
    sigma, target = student.on(xp), teacher.on(xp)
    half = np.arange(strata // 2)
    cells, signs = backend.asarray(np.tile(half + 1, 2)), backend.asarray(np.repeat([1, -1], len(half)))

    def draw(stream: Stream, count: int) -> Any:
        x, weight = sampler.draw(stream, count)
        # Both halves come from the lower tail, where the quantile of a rounded probability stays finite.
        z = backend.special.ndtri((cells - stream.uniform((2, count, strata))) / strata) * signs
        wanted = target(x) - target(z).mean(axis=-1) if center else target(x)
        level = sigma(z).mean(axis=-1) if center else 0.0
        losses, slopes, pulls = [], [], []
        for kappa, scale in zip(map(float, kappas), scales or [1.0] * len(kappas), strict=True):
            values = sigma(kappa * x[:, None] + z)
            means = values.mean(axis=-1) - level
            residual = wanted - scale * means
            # Any number that is independent of z may be subtracted, since E z = 0. This one removes most variance.
            rise = scale * ((values - sigma(kappa * x)[:, None]) * z).mean(axis=-1)
            losses.append(weight * residual[0] * residual[1])
            slopes.append(-weight * x * (residual[0] * rise[1] + residual[1] * rise[0]))
            if scales:
                pulls.append(-weight * (residual[0] * means[1] + residual[1] * means[0]))
        return xp.stack(losses + slopes + pulls)

    rows = backend.block_rows(2 * strata)
    return estimate_mean(draw, samples, backend=backend, seed=seed, key=(purpose, strata), rows=rows, progress=progress)
