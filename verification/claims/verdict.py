"""The outcome of checking a claim."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from theorycalc.core.results import Result, Row

if TYPE_CHECKING:
    from theorycalc.core.floats import Array


class Curve(NamedTuple):
    """Both sides along one variable, with the others fixed at the reported case, which lies ``at`` that value."""

    variable: str
    at: float
    values: Array
    left: Array
    right: Array
    slack: Array


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Verdict(Result):
    """``verdict`` is ``refuted``, ``held``, ``inconclusive`` or ``proved``. The record is true if it held or is proved.

    ``left``, ``right`` and ``slack`` belong to the ``witness`` of a refuted claim, and otherwise to the ``tightest``
    of the ``cases`` tried. ``constant`` is the sharpest number found that can replace the bound's ``stated_constant``.
    ``interval`` is the confidence interval of ``left`` when that is a probability or a slope. ``undefined`` counts
    the cases met where a side has no value. ``open_region`` bounds what an unfinished proof left. In a chain, the
    numbers describe the relation ``part``.
    """

    statement: str
    verdict: str
    part: str | None = None
    witness: dict[str, Any] | None = None
    tightest: dict[str, Any] | None = None
    left: float | None = None
    right: float | None = None
    slack: float | None = None
    cases: int = 0
    constant: float | None = None
    stated_constant: float | None = None
    interval: tuple[float, float] | None = None
    undefined: int = 0
    undefined_at: dict[str, Any] | None = None
    open_region: dict[str, tuple[float, float]] | None = None
    _labels: tuple[str, str] = ("left side", "right side")
    _sharpest: str = ""
    _curves: tuple[Curve, ...] = ()

    def __bool__(self) -> bool:
        return self.verdict in ("held", "proved")

    def require(self) -> Verdict:
        """Raise AssertionError, with the whole report, unless the claim held or is proved."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(self.render())
        return self

    def curves(self) -> tuple[Curve, ...]:
        """The data for a plot."""
        return self._curves

    def title(self) -> str:
        return " ".join(self.statement.split())

    def rows(self) -> list[Row]:
        tried = f"in {self.cases:,} case{'s' * (self.cases != 1)}"
        tried += " where it is defined" * bool(self.undefined) + "; this is not a proof"
        rows = [Row("verdict", self.verdict, tried if self.verdict == "held" else "")]
        if self.part:
            rows.append(Row("part", self.part))
        if self.witness or self.tightest:
            rows.append(
                Row("witness" if self.witness else "tightest case", written(self.witness or self.tightest or {}))
            )
        if self.left is not None:
            interval = "interval [{:.6g}, {:.6g}]".format(*self.interval) if self.interval else ""
            digits = 6 if self.interval else 12
            rows += [Row(self._labels[0], self.left, interval, digits), Row(self._labels[1], self.right, "", digits)]
        if self.slack is not None:
            failing = self.verdict == "refuted" and self.slack < 0
            rows.append(Row("fails by" if failing else "slack", -self.slack if failing else self.slack, digits=6))
        if self.constant is not None and math.isinf(self.constant):
            rows.append(Row("sharpest constant", None, "(the ratio of the sides seems unbounded)"))
        elif self.constant is not None:
            rows.append(Row("sharpest constant", self.constant, self._sharpest, 9))
        if self.undefined_at is not None:
            rows.append(Row("undefined at", written(self.undefined_at), f"({self.undefined:,} such found)"))
        if self.open_region is not None:
            sides = (f"{name} in [{low!r}, {high!r}]" for name, (low, high) in self.open_region.items())
            rows.append(Row("left open", ", ".join(sides)))
        return rows


def written(case: Mapping[str, Any]) -> str:
    """A case with every digit that it has, so that a reader can check it."""

    def text(value: Any) -> str:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list):
            return "[" + ", ".join([*map(text, value[:12]), *["…"] * (len(value) > 12)]) + "]"
        return repr(value).removesuffix(".0")

    return ", ".join(f"{name} = {text(value)}" for name, value in case.items())
