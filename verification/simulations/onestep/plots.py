"""Figures of what a simulated step measures: Gaussian equivalence, and the spike."""

from pathlib import Path
from typing import Any

from theorycalc.core.figures import COLOURS, figure
from theorycalc.onestep.plots import draw_points, finish_risk_axes


def draw_equivalence(path: Path, table: Any, title: str) -> None:
    with figure(path, (7.6, 4.4)) as canvas:
        axes = canvas.add_subplot()
        for name, label in (("real", "real features"), ("gaussian", "Gaussian features"), ("gap", "mean |gap|")):
            draw_points(axes, table.dim, table[name], table[f"{name}_stderr"], fmt="o-", label=label)
        finish_risk_axes(canvas, axes, table, "dim", "d", title)


def draw_spectrum(path: Path, spike: Any) -> None:
    with figure(path) as canvas:
        axes = canvas.add_subplot()
        axes.hist(spike.spectrum, bins=30, label="singular values, one run")
        axes.axvline(spike.bulk_edge, color="black", linestyle=":", label="edge of W₀'s spectrum")
        axes.plot(spike.spectrum[0], 0, "^", color=COLOURS[1], ms=9, clip_on=False, zorder=5, label="the largest")
        axes.set(xlabel="singular value of W₁", ylabel="count", title="The spectrum after one step")
        axes.legend()
