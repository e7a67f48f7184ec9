"""Predictions beside simulations, with a verdict that allows for the bias of a finite dimension."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, TheoryCalcError
from theorycalc.core.progress import Progress
from theorycalc.core.results import Record, Row
from theorycalc.gaussian.activation import ActivationLike
from theorycalc.onestep.pair import Pair, checked_pair
from theorycalc.onestep.setting import SYMBOLS, Setting, checked_setting, dimension
from theorycalc.onestep.spiked import SpikedModel
from verification.montecarlo.agreement import Agreement, compare
from verification.montecarlo.backends import get_backend
from verification.montecarlo.estimates import Estimate
from verification.simulations.onestep.risk import QUANTITIES, simulate_settings

if TYPE_CHECKING:
    import pandas as pd

BIAS = 0.05
BIAS_TIMES_DIM = 5
RESOLUTION = 0.18
POINTS = 8
# The share of a predicted finite-d shift that may be wrong, since it comes from the large-step heuristic.
_DOUBT = 0.25
RULE = (
    "a prediction may differ from the simulation by noise and by a finite-d allowance: 5% of the simulated risk "
    "(more if d, n or N is small). A small step's limit is first moved by the predicted effect of d, give or take a "
    "quarter of that."
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RiskAgreement(Record):
    """The simulated R₁ as ``value`` and ``stderr``, and the checks of R₀, R₁ and δ one by one.

    The ``verdict`` is "disagrees" if any of the three does, and otherwise that of R₁.
    """

    value: float
    stderr: float
    verdict: str
    expected: float
    reason: str
    r0: Agreement
    r1: Agreement
    delta: Agreement
    _heading: str

    def title(self) -> str:
        return f"Monte Carlo check: {self._heading}"

    def rows(self) -> list[Row]:
        parts = [(label, getattr(self, name)) for name, label in QUANTITIES.items()]
        rows = [
            Row(label, part.value, f"± {part.stderr:.2g}  (predicted: {part.expected:.5g}; {part.verdict})", 5)
            for label, part in parts
        ]
        return [*rows, Row("verdict", self.verdict, f"({self.reason})")]

    def remarks(self) -> list[str]:
        return [f"Note: {RULE}"]


def verify_risk(
    prediction: Any,
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    psi1: float,
    psi2: float,
    ridge: float,
    eta: float,
    dim: int = 400,
    noise_std: float = 0,
    center: bool = False,
    large_step: bool = False,
    repeats: int | None = None,
    seed: int = 0,
    dtype: str = "float32",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> RiskAgreement:
    """Judge a prediction, which has the fields ``r0``, ``r1`` and ``delta``, by a simulation of its setting.

    Beyond noise, a risk may be off by 5% of the simulated one, or more at a small size, and δ by twice that. A
    small-step prediction is a limit, so it is first moved by the predicted effect of this dimension. The
    verdict is "agrees" only if an error of 18% would have been caught. By default there are 10,000/d runs, and from
    20 to 400.
    """
    pair, setting = checked_pair(student, teacher, noise_std, center), checked_setting(psi1, psi2, ridge, eta)
    return _verified([prediction], pair, [setting], dim, large_step, repeats, seed, dtype, backend, progress)[0]


def verify_curve(
    curve: pd.DataFrame,
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    dim: int = 400,
    noise_std: float = 0,
    center: bool = False,
    large_step: bool = False,
    repeats: int | None = None,
    seed: int = 0,
    points: int = POINTS,
    dtype: str = "float32",
    backend: str = "numpy",
    progress: Progress | None = None,
) -> pd.DataFrame:
    """A ``learning_curve`` with ``verify_risk`` run at up to ``points`` evenly spread values of each parameter.

    The new columns are ``r0_simulated``, ``r0_stderr``, ``r1_simulated``, ``r1_stderr``, ``verdict`` and the whole
    record as ``verification``. They are empty in the rows that were not simulated.
    """
    if not {*SYMBOLS, *QUANTITIES} <= set(getattr(curve, "columns", ())):
        raise InputError("curve must be a table from theorycalc.onestep.learning_curve.")
    pair, points = checked_pair(student, teacher, noise_std, center), checks.integer("points", points, at_least=2)
    chosen = np.isfinite(curve[["ridge", "r0", "r1"]]).all(axis=1).to_numpy(copy=True)
    for name in SYMBOLS:
        # A tuned λ follows the other parameters, and is no axis of its own.
        if name != "ridge" or curve.duplicated(["psi1", "psi2", "eta"]).any():
            values = np.unique(curve[name])
            chosen &= curve[name].isin(values[np.linspace(0, len(values) - 1, points).round().astype(int)]).to_numpy()
    rows = list(curve[chosen].itertuples())
    settings = [checked_setting(row.psi1, row.psi2, row.ridge, row.eta) for row in rows]
    found = iter(_verified(rows, pair, settings, dim, large_step, repeats, seed, dtype, backend, progress))
    records = [next(found) if wanted else None for wanted in chosen]
    columns: dict[str, list[Any]] = {}
    for name in ("r0", "r1"):
        for column, field in (("simulated", "value"), ("stderr", "stderr")):
            columns[f"{name}_{column}"] = [getattr(getattr(r, name), field) if r else math.nan for r in records]
    return curve.assign(**columns, verdict=[r.verdict if r else "" for r in records], verification=records)


def _verified(
    predictions: list[Any],
    pair: Pair,
    settings: list[Setting],
    dim: int,
    large_step: bool,
    repeats: int | None,
    seed: int,
    dtype: str,
    backend: str,
    progress: Progress | None,
) -> list[RiskAgreement]:
    dim = dimension(dim)
    # One run's risk scatters by about 1.4/√d of itself, so this leaves a standard error near 1.5%.
    repeats = max(20, min(10_000 // dim, 400)) if repeats is None else checks.integer("repeats", repeats, at_least=2)
    for prediction in predictions:
        if not all(math.isfinite(getattr(prediction, name, math.nan)) for name in QUANTITIES):
            raise InputError("a simulation can check only finite values of r0, r1 and delta. Take a ridge above 0.")
    engine = get_backend(backend, dtype)
    estimates = simulate_settings(pair, settings, engine, dim, large_step, repeats, seed, "real", progress)
    # A perfect fit still shows this much risk in the working type.
    rounding = float(100 * np.finfo(engine.dtype).eps) ** 2 * pair.label_power
    records = []
    for prediction, setting, estimate in zip(predictions, settings, estimates, strict=True):
        r0, r1, delta = _bias(pair, setting, dim) * np.abs(estimate.value) + rounding
        if large_step:
            # δ is then the difference of two separate predictions, and inherits the bias of both.
            shift, allowances = 0.0, (r0, r1, r0 + r1)
        else:
            shift = _finite_size(pair, setting, dim)
            allowances = (r0, r1 + _DOUBT * abs(shift), 2 * delta + _DOUBT * abs(shift))
        records.append(_judged(prediction, estimate, shift, allowances, f"d = {dim}, {repeats} runs"))
    return records


def _judged(
    prediction: Any, estimate: Estimate, shift: float, allowances: tuple[float, ...], heading: str
) -> RiskAgreement:
    parts = {}
    for k, ((name, label), moved) in enumerate(zip(QUANTITIES.items(), (0.0, shift, -shift), strict=True)):
        simulated, expected = estimate.at(k), getattr(prediction, name)
        # A prediction that is too high must not widen the error that it is allowed to hide.
        scale = min(abs(expected), abs(simulated.value))
        part = compare(
            simulated, expected + moved, quantity=label, bias=allowances[k], resolution=RESOLUTION, scale=scale
        )
        stated = f"; the limit was moved by {moved:+.2g} for this d" * bool(abs(moved) > simulated.stderr)
        parts[name] = replace(part, expected=expected, reason=part.reason + stated)
    deciding = next((name for name in ("r1", "r0", "delta") if parts[name].verdict == "disagrees"), "r1")
    return RiskAgreement(
        value=parts["r1"].value,
        stderr=parts["r1"].stderr,
        verdict=parts[deciding].verdict,
        expected=parts["r1"].expected,
        reason=f"{QUANTITIES[deciding]}: {parts[deciding].reason}",
        **parts,
        _heading=heading,
    )


def _bias(pair: Pair, setting: Setting, dim: int) -> float:
    """The share of a simulated risk that a finite size may account for."""
    slowness = 1 if pair.student.traits.lipschitz else 4
    return max(BIAS, slowness * BIAS_TIMES_DIM / dim, 1 / (dim * min(setting.psi1, setting.psi2)))


def _finite_size(pair: Pair, setting: Setting, dim: int) -> float:
    """R₁ at this d, where a small step is the large step η/√N, less its limit."""
    if not pair.odd:
        return 0.0
    limit = pair.equivalent(setting.psi1, setting.psi2, setting.eta).risks(setting.ridge).r1
    try:
        finite, _ = SpikedModel(pair, dim).predict(replace(setting, eta=setting.eta / math.sqrt(setting.psi2 * dim)))
    except TheoryCalcError:
        return 0.0
    return finite - limit
