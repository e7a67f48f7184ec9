"""The record of τ* and κ*."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from theorycalc.core.figures import Plottable, Target, on_axes
from theorycalc.core.results import Result, Row
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed.presentation import Presented
from theorycalc.onestep.tau import plots
from theorycalc.onestep.tau.curves import default_kappas, loss_curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_EXACT = 60  # characters: a longer exact form would not fit its row
_STATUS = {
    "unique": "one global minimiser",
    "tied": "several global minimisers",
    "flat": "every κ gives the same loss",
    "unattained": "approached only as |κ| grows",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class TauStar(Result, Plottable):
    """The infimum ``tau`` of L(κ), with an ``error`` that covers its true error, and where it lies.

    ``kappa`` is the minimiser: the positive one of a tie, 0 if L is flat, and ±inf if the infimum is unattained, in
    which case ``minimizers`` is empty and ``kappa_near`` is a finite κ that comes within ``tolerance``. A student
    that varies like a logarithm can have a minimiser beyond float64. Then too ``kappa`` is ±inf, but the status is not
    ``unattained``: ``log_kappa`` is log |κ*|, and ``kappa_error`` is the error of that.
    ``kernel_bound`` is ‖P>1 f*‖², and ``beats_kernel`` says whether 10τ* is below it. The exact forms are SymPy
    expressions, or None; ``tau_formula`` and ``kappa_formula`` are the same with the parameters left as symbols.

    ``scale`` is the factor on the student's output, which is 1 without ``rescale``. It is infinite where the infimum
    is only approached as κ falls to 0, and ``scale_near`` is the one that goes with ``kappa_near``.
    """

    student: str
    teacher: str
    center: bool
    tau: float
    kappa: float
    error: float
    kappa_error: float
    status: str
    minimizers: tuple[float, ...]
    kappa_near: float | None
    tolerance: float
    tau_exact: Any = Presented()  # noqa: RUF009 (a descriptor, not a default)
    kappa_exact: Any = Presented()  # noqa: RUF009 (a descriptor, not a default)
    kernel_bound: float
    beats_kernel: bool
    tau_digits: str | None = None
    kappa_digits: str | None = None
    enclosure: tuple[str, str] | None = None
    kappa_enclosure: tuple[str, str] | None = None
    beats_kernel_proved: bool = False
    rescale: bool = False
    scale: float = 1.0
    scale_near: float | None = None
    scale_digits: str | None = None
    tau_formula: Any = None
    kappa_formula: Any = None
    log_kappa: float | None = None
    _pair: tuple[Activation, Activation] = field(compare=False)

    @property
    def activations(self) -> tuple[Activation, Activation]:
        """The student and the teacher, at the values of their parameters, and neither centred nor rescaled."""
        return self._pair

    def title(self) -> str:
        return f"τ* for {pair_text(self.student, self.teacher, center=self.center, rescale=self.rescale)}"

    def draw(self, target: Target) -> Axes:
        """Draw the loss L(κ) with its minimum, and return the axes."""
        kappas = default_kappas(self.kappa, self.minimizers, self.kappa_near)
        curve = loss_curve(*self._pair, kappas, center=self.center, rescale=self.rescale)
        with on_axes(target) as axes:
            plots.draw_loss(axes, curve, self)
        return axes

    def rows(self) -> list[Row]:
        rows = _quantity("τ*", self.tau, self.tau_exact, self.tau_digits, f"± {self.error:.1e}", 13)
        if self.log_kappa is None:
            rows += _quantity("κ*", self.kappa, self.kappa_exact, self.kappa_digits, "", 11)
        else:
            rows.append(Row("log κ*" if self.kappa > 0 else "log(−κ*)", self.log_kappa, digits=10))
        if self.rescale:
            rows.append(Row("scale", self.scale_digits or self.scale, "(the best factor on the student's output)", 9))
        for label, formula in (("τ* in general", self.tau_formula), ("κ* in general", self.kappa_formula)):
            rows += [] if formula is None else [Row(label, formula, "(while this well is the deepest)")]
        for label, ends in (("τ* proved", self.enclosure), ("κ* proved", self.kappa_enclosure)):
            rows += [Row(f"{label} ≥", ends[0]), Row(f"{label} ≤", ends[1])] if ends else []
        meaning = "approached only as κ → 0" if math.isinf(self.scale) else _STATUS[self.status]
        rows.append(Row("status", self.status, f"({meaning})"))
        if self.status == "tied" and self.log_kappa is None:
            rows.append(Row("minimisers", self.minimizers, digits=11))
        if self.kappa_near is not None:
            rows.append(Row("finite κ", self.kappa_near, f"(its loss is within {self.tolerance:g} of τ*)"))
        if self.scale_near is not None:
            rows.append(Row("its scale", self.scale_near, digits=9))
        remarks = ["proved"] if self.beats_kernel_proved else []
        if self.beats_kernel and not self.failed_hypotheses:
            remarks.append("features beat every kernel as d → ∞ at large n/d")
        remark = ", ".join(remarks)
        return [
            *rows,
            Row("‖P>1 f*‖²", self.kernel_bound, "(the kernel lower bound)"),
            Row("10τ* < ‖P>1 f*‖²", self.beats_kernel, f"({remark})" if remark else ""),
        ]


def pair_text(student: str, teacher: str, *, center: bool, rescale: bool) -> str:
    """The pair and how it is treated, for a title."""
    parts = [f"student {student} and teacher {teacher}"]
    parts += ["both centred"] if center else []
    parts += ["at the best scale"] if rescale else []
    return ", ".join(parts)


def _quantity(label: str, value: float, exact: Any, digits: str | None, error: str, shown: int) -> list[Row]:
    if exact is None or len(str(exact)) > _LONGEST_EXACT:
        return [Row(label, digits or value, "" if digits else error, shown)]
    if exact.is_Integer:
        return [Row(label, exact, "(exact)")]
    return [Row(label, exact, f"= {digits or format(value, f'.{shown}g')}")]
