"""How a large step passes the kernel bound: Lemma 4's second layer and Corollary 6 of Ba et al., measured."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.core.figures import Plottable
from theorycalc.core.progress import Progress
from theorycalc.core.results import Row
from theorycalc.formula.assignments import At
from theorycalc.gaussian.activation import ActivationLike, as_pair
from theorycalc.onestep import regime
from theorycalc.onestep.curves import listed
from theorycalc.onestep.pair import checked_pair
from theorycalc.onestep.setting import LARGE, checked_setting, dimension, ratio, size
from verification.montecarlo.backends import get_backend
from verification.montecarlo.estimates import Estimate
from verification.montecarlo.intervals import fit_slope
from verification.simulations.onestep.network import Run, averaged, experiment
from verification.simulations.onestep.risk import StepMeasurement, estimate_row, simulate_curve

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from theorycalc.core.figures import Target


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AveragedLayer(StepMeasurement):
    """The ``risk`` of Lemma 4's second layer, and the ``neurons`` that it averages, beside τ* and κ*."""

    risk: Estimate
    neurons: Estimate
    tau: float
    kappa: float
    kernel_bound: float
    _heading: str

    def title(self) -> str:
        return f"Lemma 4's second layer, simulated: {self._heading}"

    def rows(self) -> list[Row]:
        return [
            estimate_row("risk", self.risk),
            Row("neurons", self.neurons.value, "averaged, in a mean run", 4),
            Row("τ*", self.tau, "the risk's limit as ψ₁ and the neurons grow", 6),
            Row("κ*", self.kappa, digits=6),
            Row("kernel bound", self.kernel_bound, "‖P>1 f*‖²", 6),
        ]


def measure_second_layer(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    dim: int = 200,
    psi1: float = 16,
    psi2: float = 2,
    eta: float = 2,
    window: float = 0.25,
    noise_std: float = 0,
    repeats: int = 10,
    seed: int = 0,
    center: bool = False,
    at: At = None,
    dtype: str = "float32",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> AveragedLayer:
    """Simulate Lemma 4 of Ba et al.: the risk of the second layer that it constructs after a large step.

    The step gives neuron i the weight κᵢ = η̃μ₁μ₁*√N·aᵢ along β*. The layer is not fitted: it is the plain mean of the
    neurons with κᵢ near κ*, and for an odd student also of those near −κ*, negated.

    Parameters
    ----------
    student : str, callable or Activation
        The network's activation σ.
    teacher : str, callable or Activation
        The target's activation σ*.
    dim : int, optional
        The input dimension d.
    psi1 : float, optional
        The samples over the dimension, n/d.
    psi2 : float, optional
        The neurons over the dimension, N/d.
    eta : float, optional
        η̃, the learning rate over √N.
    window : float, optional
        How near to κ* a neuron must land.
    noise_std : float, optional
        The standard deviation of the labels' noise.
    repeats : int, optional
        How many independent runs to average.
    seed : int, optional
        One seed gives one result.
    center : bool, optional
        Whether to subtract each activation's Gaussian mean.
    at : mapping or str, optional
        Values for the activations' parameters, such as ``{"b": 2}`` for ``"tanh(b*x)"``.
    dtype : {"float32", "float64"}, optional
        The type in which the simulation computes.
    backend : {"numpy", "cupy"}, optional
        Where it runs: on the processor, or on a GPU.
    progress : callable, optional
        Called as ``progress(done, total)`` while the work goes on.

    Returns
    -------
    AveragedLayer
        The ``risk`` and the number of ``neurons`` averaged, each with its ``value`` and ``stderr``, beside ``tau`` and
        ``kappa``.

    Raises
    ------
    InputError
        If τ* is not attained at a finite κ, or no neuron lands in the window.
    AccuracyError
        If a value overflows, or a run would not fit in memory.

    Examples
    --------
    >>> import verification as vf
    >>> layer = vf.onestep.measure_second_layer("erf", "erf", dim=40, psi2=8, eta=3, repeats=3)
    >>> round(layer.kappa, 3), layer.risk.value < 0.1
    (1.732, True)
    """
    from theorycalc.onestep.tau.solve import tau_star

    student, teacher = as_pair(at, student=student, teacher=teacher)
    pair, setting = checked_pair(student, teacher, noise_std, center), checked_setting(psi1, psi2, 0, eta, LARGE)
    window, engine = checks.real("window", window, above=0), get_backend(backend, dtype)
    setup = experiment(pair, engine, dim, setting)
    optimum = tau_star(student, teacher, center=center)
    kappa = float(optimum.kappa)
    if not math.isfinite(kappa):
        raise InputError(
            f"τ* is not attained at a finite κ in float64 for {pair.describe()}, so there is no layer to construct."
        )

    def measured(run: Run) -> tuple[float, int]:
        along = setup.step * pair.student.slope * pair.teacher.mu1 * engine.to_host(run.readout)
        signs = (np.abs(along - kappa) < window) * 1.0 - pair.odd * (np.abs(along + kappa) < window)
        chosen = np.flatnonzero(signs)
        if not len(chosen):
            raise InputError(
                f"no neuron lands within {window:g} of κ* = {kappa:.4g}: their weights along β* have the spread "
                f"{along.std():.3g}. Choose eta to bring that near |κ*|, or raise window or psi2."
            )
        weights = run.trained()[:, engine.xp.asarray(chosen)]
        return run.test_risks(weights, engine.asarray(signs[chosen, None] / len(chosen)))[0], len(chosen)

    setup.require_memory()
    estimate = averaged(setup.repeat(measured, repeats, seed, progress))
    return AveragedLayer(
        risk=estimate.at(0),
        neurons=estimate.at(1),
        tau=float(optimum.tau),
        kappa=kappa,
        notes=regime.kernel_failures(pair, [setting.psi1], setup.dim),
        kernel_bound=pair.kernel_bound,
        _heading=f"{pair.describe()}, d = {setup.dim}, {setting.describe(ridge=False)}",
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Corollary(StepMeasurement, Plottable):
    """R₁ against ψ₁ after a large step: the ``curve``, its log-log ``slope``, and where it passes the kernel bound.

    ``beats_kernel_from`` is the least simulated ψ₁ from which R₁ stays three standard errors below the bound, and
    below what a kernel may reach at that n and d. Only those ψ₁ count at which n is proportional to d.
    """

    slope: float
    slope_low: float
    slope_high: float
    beats_kernel_from: float | None
    kernel_bound: float
    curve: pd.DataFrame
    _heading: str

    def title(self) -> str:
        return f"Corollary 6, simulated: {self._heading}"

    def draw(self, target: Target) -> Axes:
        from theorycalc.onestep.plots import as_points, draw_curves

        return draw_curves(target, as_points(self.curve), "psi1", [], self.title(), large_step=True)

    def rows(self) -> list[Row]:
        points = [
            Row(f"R₁ at ψ₁ = {row.psi1:g}", row.r1, f"± {row.r1_stderr:.2g}  (ψ₁·R₁ = {row.psi1 * row.r1:.3g})", 4)
            for row in self.curve.itertuples()
        ]
        interval = f"95% within {self.slope_low:.3g} and {self.slope_high:.3g}; O(d/n) is −1 or less"
        return [
            *points,
            Row("slope in log ψ₁", self.slope, interval, 3),
            Row("kernel bound", self.kernel_bound, "‖P>1 f*‖²", 4),
            Row("below it from ψ₁", self.beats_kernel_from),
        ]


def measure_corollary(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    dim: int = 200,
    psi1: Iterable[float] = (2, 4, 8, 16),
    psi2: float = 2,
    ridge: float = 0.1,
    eta: float = 2,
    noise_std: float = 0,
    repeats: int = 10,
    seed: int = 0,
    center: bool = False,
    at: At = None,
    dtype: str = "float32",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> Corollary:
    """Simulate Corollary 6 of Ba et al.: how R₁ falls with n/d after a large step, and where it passes the kernels.

    The corollary claims R₁ = O(d/n) for erf/erf, and R₁ < ‖P>1 f*‖² for tanh/tanh. Both are measured for any pair.

    Parameters
    ----------
    student : str, callable or Activation
        The network's activation σ.
    teacher : str, callable or Activation
        The target's activation σ*.
    dim : int, optional
        The input dimension d.
    psi1 : sequence of float, optional
        At least 3 values of n/d.
    psi2 : float, optional
        The neurons over the dimension, N/d.
    ridge : float, optional
        The ridge penalty λ.
    eta : float, optional
        The learning rate over √N.
    noise_std : float, optional
        The standard deviation of the labels' noise.
    repeats : int, optional
        How many independent runs to average.
    seed : int, optional
        One seed gives one result.
    center : bool, optional
        Whether to subtract each activation's Gaussian mean.
    at : mapping or str, optional
        Values for the activations' parameters, such as ``{"b": 2}`` for ``"tanh(b*x)"``.
    dtype : {"float32", "float64"}, optional
        The type in which the simulation computes.
    backend : {"numpy", "cupy"}, optional
        Where it runs: on the processor, or on a GPU.
    progress : callable, optional
        Called as ``progress(done, total)`` while the work goes on.

    Returns
    -------
    Corollary
        The ``curve``, its log-log ``slope`` between ``slope_low`` and ``slope_high``, and ``beats_kernel_from``, the
        least ψ₁ from which R₁ stays below the ``kernel_bound``, or None.

    Raises
    ------
    InputError
        If there are fewer than 3 values of ψ₁ or 2 repeats, or an activation is constant.
    AccuracyError
        If a value overflows, or a run would not fit in memory.

    Examples
    --------
    >>> import verification as vf
    >>> vf.onestep.measure_corollary("erf", "erf", dim=40, repeats=3).slope < -0.5
    True
    """
    ratios = sorted({ratio("psi1", value) for value in listed("psi1", psi1)})
    if len(ratios) < 3:
        raise InputError(f"psi1 must hold at least 3 different values for a slope, but it has {len(ratios)}.")
    psi2, ridge, eta = ratio("psi2", psi2), size("ridge", ridge), size("eta", eta)
    student, teacher = as_pair(at, student=student, teacher=teacher)
    curve = simulate_curve(
        student,
        teacher,
        dim=dim,
        psi1=ratios,
        psi2=psi2,
        ridge=ridge,
        eta=eta,
        noise_std=noise_std,
        large_step=True,
        repeats=checks.integer("repeats", repeats, at_least=2),
        seed=seed,
        center=center,
        dtype=dtype,
        backend=backend,
        progress=progress,
    )
    line = fit_slope(np.log(curve.psi1), np.log(curve.r1), stderr=curve.r1_stderr / curve.r1)
    pair, within = checked_pair(student, teacher, noise_std, center), curve[curve.kernel_bound_holds]
    floors = np.array([regime.kernel_floor(pair, value, dimension(dim)) for value in within.psi1])
    stays_below = (within.r1 + 3 * within.r1_stderr < floors)[::-1].cummin()[::-1]
    return Corollary(
        slope=line.slope,
        slope_low=line.low,
        slope_high=line.high,
        beats_kernel_from=float(within.psi1[stays_below].min()) if stays_below.any() else None,
        kernel_bound=pair.kernel_bound,
        curve=curve,
        notes=curve.attrs["notes"],
        _heading=f"{pair.describe()}, d = {dim}, ψ₂ = {psi2:g}, λ = {ridge:g}, η = {eta:g}·√N",
    )
