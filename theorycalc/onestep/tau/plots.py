"""Figures of the loss L(κ), and of τ* over many pairs."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from theorycalc.core.figures import COLOURS, figure, literal
from theorycalc.onestep.tau.solve import TauStar

_MOST_LABELLED_CELLS = 150


def draw_loss(path: Path, curve: Any, result: TauStar) -> None:
    losses = curve["loss"].to_numpy()
    finite = losses[np.isfinite(losses)]
    level = float(np.quantile(finite, 0.7)) if len(finite) else 1.0
    with figure(path) as canvas:
        axes = canvas.subplots()
        axes.plot(curve["kappa"], np.where(losses < 1e3 * level + 1e-300, losses, np.nan), label="L(κ)")
        axes.axhline(result.tau, color=COLOURS[1], linestyle=":", label=f"τ* = {result.tau:.4g} ({result.status})")
        shown = [kappa for kappa in result.minimizers if curve["kappa"].min() <= kappa <= curve["kappa"].max()]
        if shown and result.status != "flat":
            axes.plot(shown, [result.tau] * len(shown), "o", color=COLOURS[1], label=f"κ* = {result.kappa:.6g}")
        if result.kernel_bound:
            label = "‖P>1 f*‖²/10: below it, features beat kernels"
            axes.axhline(result.kernel_bound / 10, color=COLOURS[2], linestyle="--", label=label)
        if level > 30 * result.tau > 0:
            axes.set_yscale("log")
        elif result.tau == 0 and level > 0:
            axes.set_yscale("symlog", linthresh=10.0 ** math.floor(math.log10(level) - 4))
            axes.set_ylim(bottom=-1e-5 * level)
        axes.set(
            xlabel="κ", ylabel="L(κ)", title=f"Student {literal(result.student)}, teacher {literal(result.teacher)}"
        )
        axes.legend()


def draw_table(path: Path, table: Any) -> None:
    """A map of τ* over students and teachers; a star marks the pairs with 10τ* < ‖P>1 f*‖²."""
    from matplotlib.colors import LogNorm

    table = table.dropna(subset=["tau"])
    students, teachers = (list(dict.fromkeys(table[column])) for column in ("student", "teacher"))
    grid = np.full((len(students), len(teachers)), np.nan)
    cells = [(students.index(row.student), teachers.index(row.teacher), row) for row in table.itertuples()]
    for i, j, row in cells:
        grid[i, j] = row.tau
    positive = grid[grid > 0]
    low, high = (positive.min() / 2, positive.max() * 2) if len(positive) else (0.1, 1.0)
    norm = LogNorm(max(low, 1e-8 * high), high)
    size = min(3.5 + 1.0 * len(teachers), 24), min(2.2 + 0.5 * len(students), 24)
    with figure(path, size) as canvas:
        axes = canvas.subplots()
        image = axes.imshow(np.maximum(grid, norm.vmin or 0), norm=norm, cmap="cividis", aspect="auto")
        for i, j, row in cells if len(cells) <= _MOST_LABELLED_CELLS else ():
            colour = "black" if row.tau > 0 and norm(row.tau) > 0.55 else "white"
            axes.text(j, i, f"{row.tau:.2g}{' ★' * row.beats_kernel}", ha="center", va="center", color=colour, size=9)
        axes.set_xticks(range(len(teachers)), map(literal, teachers), rotation=30, ha="right")
        axes.set_yticks(range(len(students)), map(literal, students))
        axes.set(xlabel="teacher", ylabel="student", title="τ*  (★: 10τ* < ‖P>1 f*‖²)")
        axes.grid(visible=False)
        canvas.colorbar(image, label="τ*")
