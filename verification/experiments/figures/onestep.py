"""Learning curves after one gradient step (Ba et al.): the predictions as lines, over simulated points."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from theorycalc.core.figures import COLOURS
from theorycalc.onestep.curves import learning_curve
from theorycalc.onestep.pair import checked_pair
from theorycalc.onestep.plots import draw_kernel_bound
from theorycalc.onestep.regime import largest_ratio
from theorycalc.onestep.setting import SYMBOLS
from verification.experiments.figures.frame import Experiment, RunOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_LABELS = {"psi1": "ψ₁ = n/d", "psi2": "ψ₂ = N/d", "ridge": "ridge λ"}
_SYMBOLS = {**SYMBOLS, "noise_std": "noise"}
# The lines have this many steps between two simulated points.
_REFINEMENT = 6


@dataclass(frozen=True)
class Panel:
    """The risk against ``x``, simulated at ``points``, with one line for each of ``etas``."""

    student: str
    teacher: str
    x: str
    points: tuple[float, ...]
    etas: tuple[float, ...]
    fixed: dict[str, float]


_DOUBLING = (0.5, 1, 2, 4, 8, 16)
_SMALL = (
    Panel("erf", "tanh", "psi1", _DOUBLING, (1.5, 3), {"psi2": 2, "ridge": 0.03, "noise_std": 0.3}),
    Panel("erf", "tanh", "psi2", (0.25, 0.5, 1, 2, 4), (1.5, 3), {"psi1": 2, "ridge": 0.03, "noise_std": 0.3}),
    Panel("erf", "tanh", "ridge", (0.001, 0.01, 0.1, 1, 10), (1.5, 3), {"psi1": 4, "psi2": 2, "noise_std": 0.3}),
)
_LARGE = tuple(Panel(name, name, "psi1", _DOUBLING, (0.5, 2), {"psi2": 2, "ridge": 0.1}) for name in ("erf", "tanh"))


def _data(panels: tuple[Panel, ...], large_step: bool, run: RunOptions) -> DataFrame:
    import pandas as pd

    dim = 1000 if run.full else 150
    tables = []
    for number, panel in enumerate(panels, 1):
        pair = {"student": panel.student, "teacher": panel.teacher}
        between = np.geomspace(panel.points[0], panel.points[-1], _REFINEMENT * (len(panel.points) - 1) + 1)
        between[::_REFINEMENT] = panel.points
        setting: dict[str, Any] = {**pair, **panel.fixed, "large_step": large_step}
        dense: dict[str, Any] = {panel.x: between, "eta": panel.etas, "dim": dim if large_step else None}
        theory = learning_curve(**setting, **dense)
        runs = run.sweep(
            "simulate_one_step",
            grid={panel.x: panel.points, "eta": panel.etas},
            fixed={**setting, "dim": dim, "repeats": 10},
        )
        simulated = runs[[panel.x, "eta", "r0_value", "r0_stderr", "r1_value", "r1_stderr"]].astype(float)
        table = theory.merge(simulated.rename(columns=lambda name: name.replace("value", "simulated")), how="left")
        reach = largest_ratio(checked_pair(panel.student, panel.teacher, 0, False), dim)
        table["kernel_bound_holds"] = table.psi1 <= reach
        tables.append(pd.concat([pd.DataFrame({"panel": number, **pair, "dim": dim}, table.index), table], axis=1))
    return pd.concat(tables, ignore_index=True)


def _draw(panels: tuple[Panel, ...], large_step: bool, canvas: Figure, table: DataFrame) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    grid = canvas.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, panel, (_, rows) in zip(grid, panels, table.groupby("panel"), strict=True):
        lines = [("r0", panel.etas[0], "R₀, random features")]
        lines += [("r1", eta, f"R₁, η = {eta:g}{'·√N' * large_step}") for eta in panel.etas]
        for colour, marker, (name, eta, label) in zip(COLOURS, "so^", lines, strict=False):
            line = rows[rows.eta == eta]
            axes.plot(line[panel.x], line[name], color=colour, label=label)
            bars = 2 * line[f"{name}_stderr"]
            axes.errorbar(line[panel.x], line[f"{name}_simulated"], bars, fmt=marker, color=colour, ms=4, capsize=2)
        draw_kernel_bound(axes, rows, panel.x)
        fixed = ", ".join(f"{_SYMBOLS[name]} = {value:g}" for name, value in panel.fixed.items())
        axes.set(xscale="log", yscale="log", xlabel=_LABELS[panel.x])
        axes.set_title(f"student {panel.student}, teacher {panel.teacher}\n{fixed}")
        axes.set_xticks(panel.points, [f"{point:g}" for point in panel.points])
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_minor_formatter(NullFormatter())
    grid[0].set_ylabel("risk")
    canvas.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    theory = "the heuristic prediction" if large_step else "the limit d → ∞"
    canvas.suptitle(f"Lines: {theory}. Points: simulation at d = {table.dim.iloc[0]}, ± 2 standard errors.", size=11)


def _digest(table: DataFrame) -> DataFrame:
    return table.dropna()[["panel", "psi1", "psi2", "ridge", "eta", "r1", "r1_simulated", "r1_stderr"]]


def _remarks(table: DataFrame) -> list[str]:
    gaps = (table.r1 / table.r1_simulated - 1).abs().dropna()
    within = table[table.kernel_bound_holds].dropna(subset="r1_simulated")
    below = int((within.r1_simulated < within.kernel_bound).sum())
    return [
        f"The predicted R₁ is off the simulated one by {gaps.median():.1%} in the median and {gaps.max():.1%} at most.",
        f"{below} of the {len(within)} simulated values of R₁ are below the kernel bound, where n is of order d.",
    ]


EXPERIMENTS = {
    name: Experiment(
        data=partial(_data, panels, large_step),
        draw=partial(_draw, panels, large_step),
        size=(2 + 3 * len(panels), 4.6),
        digest=_digest,
        remarks=_remarks,
    )
    for name, panels, large_step in (("small-step", _SMALL, False), ("large-step", _LARGE, True))
}
