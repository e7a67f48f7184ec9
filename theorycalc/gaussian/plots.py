"""Figures of Hermite coefficients and dual kernels."""

from pathlib import Path
from typing import Any

import numpy as np

from theorycalc.core.figures import COLOURS, figure, literal
from theorycalc.gaussian.expansion import Hermite
from theorycalc.gaussian.kernels import DualKernel


def draw_coefficients(path: Path, result: Hermite) -> None:
    values = np.array(result.coefficients)
    orders = np.arange(len(values))
    with figure(path) as canvas:
        axes = canvas.subplots()
        for shown, marker, label in ((values > 0, "o", "positive"), (values < 0, "v", "negative")):
            if shown.any():
                axes.semilogy(orders[shown], np.abs(values[shown]), marker, markersize=4, label=label)
                axes.legend()
        axes.set(xlabel="order n", ylabel="|cₙ|", title=f"Hermite coefficients of {literal(result.activation)}")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def draw_kernel(path: Path, curve: DualKernel, asked: DualKernel, check: Any) -> None:
    with figure(path) as canvas:
        axes = canvas.subplots()
        axes.plot(curve.rho, curve.value, label="calculated")
        if check is None or check.value is None:
            axes.plot(asked.rho, asked.value, "o", markersize=3, color=COLOURS[0])
        else:
            axes.errorbar(asked.rho, check.value, 2 * check.stderr, fmt="o", markersize=4, label="simulated ± 2 s.e.")
            axes.legend()
        axes.set(
            xlabel="correlation ρ", ylabel="K(ρ)", title=f"Dual kernel of {literal(curve.f)} and {literal(curve.g)}"
        )
