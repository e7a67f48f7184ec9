"""The figure of a lemma: both sides and the slack, along each variable through the reported case."""

from pathlib import Path

import numpy as np

from theorycalc.core.figures import COLOURS, figure, literal
from verification.claims.verdict import Verdict

_LARGEST = 1e150  # Matplotlib overflows when it lays out axes near the largest float.


def plot_lemma(result: Verdict, path: Path) -> None:
    curves = result.curves()
    with figure(path, (max(6.4, 3.4 * len(curves)), 5.2)) as canvas:
        canvas.suptitle(f"{literal(result.part or result.statement)}: {result.verdict}")
        if not curves:
            canvas.text(0.5, 0.5, "There is no variable along which to draw the sides.", ha="center")
            return
        mark = "witness" if result.verdict == "refuted" else "tightest case"
        grid = canvas.subplots(2, len(curves), sharex="col", squeeze=False, height_ratios=(3, 2))
        for curve, sides, gap in zip(curves, *grid, strict=True):
            left, right, slack = (np.where(np.abs(y) < _LARGEST, y, np.nan) for y in curve[3:])
            style = "o-" if len(curve.values) <= 40 else "-"
            sides.plot(curve.values, left, style, markersize=3, label="left side")
            sides.plot(curve.values, right, f"{style}-", markersize=3, label="right side")
            gap.plot(curve.values, slack, style, markersize=3, color=COLOURS[2])
            gap.fill_between(curve.values, slack, where=(slack < 0).tolist(), color=COLOURS[1], alpha=0.3, linewidth=0)
            if result.witness and result.slack and -result.slack < 0.05 * np.nanmax(slack, initial=0):
                # A subtle failure would lie flat on the axis.
                decades = max(np.floor(np.log10(-result.slack)), -100)
                gap.set_yscale("symlog", linthresh=10**decades, linscale=1 + abs(decades) / 6)
                gap.yaxis.get_major_locator().set_params(numticks=6)
            if result.witness:  # it may lie between the points of the curve
                for axes, value, colour in ((sides, result.left, 0), (sides, result.right, 1), (gap, result.slack, 2)):
                    if value is not None and abs(value) < _LARGEST:
                        axes.plot(curve.at, value, "o", markersize=5, color=COLOURS[colour])
            gap.axhline(0, color="black", linewidth=0.8)
            for axes in (sides, gap):
                axes.axvline(curve.at, color="black", linestyle=":", linewidth=1, label=mark)
            gap.set_xlabel(literal(curve.variable))
        grid[0, 0].legend()
        grid[0, 0].set_ylabel("value")
        grid[1, 0].set_ylabel("slack (fails below 0)")
