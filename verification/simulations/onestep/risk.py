"""The simulated risk before and after one gradient step, at one setting or along curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from theorycalc.core import checks
from theorycalc.core.floats import Array
from theorycalc.core.progress import Progress
from theorycalc.core.results import Record, Row
from theorycalc.gaussian.activation import ActivationLike
from theorycalc.onestep import regime
from theorycalc.onestep.curves import Values, grid, listed
from theorycalc.onestep.pair import Pair, checked_pair
from theorycalc.onestep.setting import SYMBOLS, Setting, checked_setting, dimension
from verification.montecarlo.backends import Backend, get_backend
from verification.montecarlo.estimates import Estimate, stack
from verification.simulations.onestep.network import FEATURES, Run, averaged, experiment

if TYPE_CHECKING:
    import pandas as pd

QUANTITIES = {"r0": "R₀", "r1": "R₁", "delta": "δ"}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StepMeasurement(Record):
    """A simulated result, with ``notes`` where the run lies outside the regime of the numbers set beside it."""

    notes: tuple[str, ...] = ()

    def remarks(self) -> list[str]:
        return [f"Note: {text}" for text in self.notes]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class OneStepSimulation(StepMeasurement):
    """The mean risks over the runs. ``delta`` is paired run by run, so its standard error is much the smallest."""

    r0: Estimate
    r1: Estimate
    delta: Estimate
    kernel_bound: float
    _heading: str

    def title(self) -> str:
        return f"One step, simulated: {self._heading}"

    def rows(self) -> list[Row]:
        rows = [estimate_row(label, getattr(self, name)) for name, label in QUANTITIES.items()]
        return [*rows, Row("kernel bound", self.kernel_bound, "‖P>1 f*‖²", 6)]


def estimate_row(label: str, estimate: Estimate, remark: str = "") -> Row:
    spread = "" if np.ndim(estimate.value) else f"± {estimate.stderr:.2g}"
    return Row(label, estimate.value, f"{spread}  {remark}".strip(), 6)


def simulate_one_step(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    dim: int,
    psi1: float,
    psi2: float,
    ridge: Values,
    eta: float,
    noise_std: float = 0,
    large_step: bool = False,
    repeats: int = 10,
    seed: int = 0,
    center: bool = False,
    features: str = "real",
    dtype: str = "float32",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> OneStepSimulation:
    """Take the gradient step (2.2) on the network (2.1), then fit (2.5) on fresh data, with W₀ and with W₁.

    n is ``psi1``·d and N is ``psi2``·d, rounded. The learning rate is ``eta``, or ``eta``·√N with ``large_step``.
    ``features="gaussian"`` fits and tests on μ₁Wᵀx + μ₂z instead of σ(Wᵀx). A list for ``ridge`` costs no more
    than one value, and gives arrays. Each run's risk is measured on 10·d new inputs, and from 1,000 to 4,000.
    """
    pair, ridges = checked_pair(student, teacher, noise_std, center), listed("ridge", ridge)
    settings = [checked_setting(psi1, psi2, each, eta) for each in ridges]
    engine = get_backend(backend, dtype)
    table = stack(simulate_settings(pair, settings, engine, dim, large_step, repeats, seed, features, progress))
    path = slice(None) if ridges[0] is not ridge else 0
    where = settings[0].describe(large_step=large_step, ridge=len(ridges) == 1)
    return OneStepSimulation(
        **{name: table.at((path, k)) for k, name in enumerate(QUANTITIES)},
        kernel_bound=pair.kernel_bound,
        notes=regime.run_notes(pair, settings, dimension(dim), large_step),
        _heading=f"{pair.describe()}, d = {dim}, {where}" + ("" if features == "real" else f", {features} features"),
    )


def simulate_curve(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    dim: int,
    psi1: Values,
    psi2: Values,
    ridge: Values,
    eta: Values,
    noise_std: float = 0,
    large_step: bool = False,
    repeats: int = 10,
    seed: int = 0,
    center: bool = False,
    features: str = "real",
    dtype: str = "float32",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> pd.DataFrame:
    """``simulate_one_step`` at every combination of the four lists, one to a row.

    The columns are those of ``learning_curve``, and ``r0_stderr``, ``r1_stderr`` and ``delta_stderr``. Every row
    uses the same seed, so neighbouring rows are correlated. The frame's ``attrs`` hold ``notes``.
    """
    import pandas as pd

    pair, settings = checked_pair(student, teacher, noise_std, center), grid(psi1, psi2, ridge, eta)
    engine = get_backend(backend, dtype)
    table = stack(simulate_settings(pair, settings, engine, dim, large_step, repeats, seed, features, progress))
    frame = pd.DataFrame(map(astuple, settings), columns=list(SYMBOLS))
    for k, name in enumerate(QUANTITIES):
        frame[name], frame[f"{name}_stderr"] = table.value[:, k], table.stderr[:, k]
    holds = frame.psi1 <= regime.largest_ratio(pair, dimension(dim))
    frame = frame.assign(kernel_bound=pair.kernel_bound, kernel_bound_holds=holds)
    frame.attrs["notes"] = regime.run_notes(pair, settings, dimension(dim), large_step)
    return frame


def simulate_settings(
    pair: Pair,
    settings: Sequence[Setting],
    backend: Backend,
    dim: int,
    large_step: bool,
    repeats: int,
    seed: int,
    features: str,
    progress: Progress | None,
) -> list[Estimate]:
    """For each setting, the estimates of (R₀, R₁, δ)."""
    runs = sample_risks(pair, settings, backend, dim, large_step, repeats, seed, features, progress)
    return [averaged(each) for each in runs]


def sample_risks(
    pair: Pair,
    settings: Sequence[Setting],
    backend: Backend,
    dim: int,
    large_step: bool,
    repeats: int,
    seed: int,
    features: str,
    progress: Progress | None,
    *,
    first: int = 0,
    mirrored: bool = False,
) -> list[Array]:
    """For each setting, a row (R₀, R₁, δ) for each run from ``first`` on. Settings that differ only in λ share runs.

    With ``mirrored``, each run steps from both a and −a, which costs one more step and fit and steadies δ.
    """
    features = checks.choice("features", features, FEATURES)
    paths: dict[Setting, list[float]] = {}
    for setting in settings:
        paths.setdefault(replace(setting, ridge=0.0), []).append(setting.ridge)
    setups = [experiment(pair, backend, dim, setting, large_step) for setting in paths]
    found: dict[Setting, Array] = {}
    for k, (setup, (shared, ridges)) in enumerate(zip(setups, paths.items(), strict=True)):

        def risks(run: Run, ridges: list[float] = ridges) -> Array:
            before, after = run.risks_before_and_after(ridges, features, mirrored=mirrored)
            return np.stack([before, after, before - after], axis=1)

        runs = np.array(setup.repeat(risks, repeats, seed, stage(progress, k, len(setups)), first=first))
        found |= {replace(shared, ridge=ridge): runs[:, j] for j, ridge in enumerate(ridges)}
    return [found[setting] for setting in settings]


def stage(progress: Progress | None, index: int, stages: int) -> Progress | None:
    """The callback for one of several equal stages."""
    checks.callback("progress", progress)
    return None if progress is None else lambda done, total: progress(index * total + done, stages * total)
