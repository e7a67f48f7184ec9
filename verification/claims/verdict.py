"""The outcome of checking a claim."""

from __future__ import annotations

import html
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from theorycalc.core.figures import Plottable
from theorycalc.core.results import Result, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from theorycalc.core.figures import Target
    from theorycalc.core.floats import Array
    from theorycalc.formula.tree import Expr
    from theorycalc.language.balls.evaluate import Value

CONSTANT_DIGITS = 9
SAME_RATIO = 1e-9  # a smaller relative difference does not reach those digits
_SIZES_SHOWN = 6
_WRITTEN_OUT = 10**21  # larger integers get an exponent in place of their last zeros


class Curve(NamedTuple):
    """Both sides along one variable, with the others fixed at the reported case, which lies ``at`` that value."""

    variable: str
    at: float
    values: Array
    left: Array
    right: Array
    slack: Array


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Verdict(Result, Plottable):
    """``verdict`` is ``refuted``, ``held``, ``inconclusive`` or ``proved``. The record is true if it held or is proved.

    ``left``, ``right`` and ``slack`` belong to the ``witness`` of a refuted claim, and otherwise to the ``tightest``
    of the ``cases`` tried. ``constant`` is the sharpest number found that can replace the bound's ``stated_constant``.
    ``interval`` is the confidence interval of ``left`` when that is a probability or a slope. ``undefined`` counts
    the cases met where a side has no value. ``open_region`` bounds what an unfinished proof left, and
    ``proved_sizes`` lists the sizes and counts at which a statement with arrays or sums was proved. In a chain, the
    numbers describe the relation ``part``. For a statement written as text, ``domain``, ``conditions`` and ``seed``
    are what ``check_lemma`` needs to repeat the search, and if it is refuted, ``command`` is a line for a shell that
    refutes it again. Along ``path`` every constant of a refuted ``<~`` fails in the end. ``read_as`` is the statement
    in the plain spelling, which differs from ``statement`` if that is LaTeX.

    ``require()`` raises an ``AssertionError`` unless the record is true, and ``exact_case()`` gives the witness in
    fractions.
    """

    statement: str
    verdict: str
    read_as: str | None = None
    part: str | None = None
    witness: dict[str, Any] | None = None
    path: str | None = None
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
    proved_sizes: tuple[dict[str, int], ...] | None = None
    domain: dict[str, str] | None = None
    conditions: tuple[str, ...] = ()
    seed: int | None = None
    command: str | None = None
    _labels: tuple[str, str] = ("left side", "right side")
    _also_read: tuple[tuple[str, str], ...] = ()  # the entries and conditions that were LaTeX, each after its word
    _sharpest: str = ""
    _no_constant: str = ""  # the reason, where it is proved that none works
    _curves: tuple[Curve, ...] = ()
    _exact: Mapping[str, Expr] = field(default_factory=dict)
    _case: Mapping[str, Value] = field(default_factory=dict)  # the exact witness, in the user's own variables
    _witness_lines: tuple[str, ...] = ()
    _digits: Mapping[str, str] = field(default_factory=dict)  # of the numbers that underflow or overflow floats

    def latex_title(self) -> str:
        from theorycalc.core.latex.prose import to_latex

        return to_latex(self.read_as or self.title())

    def draw(self, target: Target) -> Axes:
        from verification.claims.plots import draw_lemma

        return draw_lemma(target, self)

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

    def exact_witness(self) -> Mapping[str, Expr]:
        """The numbers of a written statement's witness, as exact constants, in the variables that were searched."""
        return self._exact

    def exact_case(self) -> Mapping[str, Value]:
        """The exact witness in all the domain's variables, an array by its rows. ``check_lemma`` takes it as ``at``."""
        return self._case

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values. A number of the witness that overflows floats is given as its formula."""
        fields = super().to_dict()
        for name, value in (self.witness or {}).items():
            if isinstance(value, float) and math.isinf(value) and f"witness {name}" in self._digits:
                fields["witness"][name] = self._digits[f"witness {name}"]
        return fields

    def title(self) -> str:
        return " ".join(self.statement.split())

    def rows(self) -> list[Row]:
        tried = f"in {self.cases:,} case{'s' * (self.cases != 1)}"
        tried += " where it is defined" * bool(self.undefined) + "; this is not a proof"
        rows = [Row("read as", self.read_as)] if self.read_as and self.read_as != self.title() else []
        rows += [Row(word, text) for word, text in self._also_read]
        rows.append(Row("verdict", self.verdict, tried if self.verdict == "held" else ""))
        if self.part:
            rows.append(Row("part", self.part))
        if self.path:
            rows.append(Row("path", self.path))
        if self._witness_lines:
            rows += [Row("" if k else "witness", line) for k, line in enumerate(self._witness_lines)]
        elif case := self.witness or self.tightest:
            shown = {name: self._digits.get(f"witness {name}", value) for name, value in case.items()}
            rows.append(Row("witness" if self.witness else "tightest case", written(shown)))
        if self.left is not None:
            interval = "interval [{:.6g}, {:.6g}]".format(*self.interval) if self.interval else ""
            digits = 6 if self.interval else 12
            left, right = self._digits.get("left", self.left), self._digits.get("right", self.right)
            rows += [Row(self._labels[0], left, interval, digits), Row(self._labels[1], right, "", digits)]
        if self.slack is not None:
            failing = self.verdict == "refuted" and self.slack < 0
            slack = self._digits.get("slack", -self.slack if failing else self.slack)
            rows.append(Row("fails by" if failing else "slack", slack, digits=6))
        if self.constant is not None and math.isfinite(self.constant):
            rows.append(Row("sharpest constant", self.constant, self._sharpest, CONSTANT_DIGITS))
        elif self.constant is not None or self._no_constant:
            rows.append(
                Row("sharpest constant", None, f"({self._no_constant or 'the ratio of the sides seems unbounded'})")
            )
        if self.undefined_at is not None:
            rows.append(Row("undefined at", written(self.undefined_at), f"({self.undefined:,} such found)"))
        if self.proved_sizes:
            rows.append(Row("proved for", _listed(self.proved_sizes)))
        if self.open_region is not None:
            sides = (f"{name} in [{low!r}, {high!r}]" for name, (low, high) in self.open_region.items())
            rows.append(Row("left open", ", ".join(sides)))
        return rows

    def render(self, spell: Callable[[str], str] = str) -> str:
        # The command is never wrapped, so that it can be copied.
        return super().render(spell) + (f"\nTo repeat it:\n  {spell(self.command)}" if self.command else "")

    def _repr_html_(self) -> str:
        repeat = f"<p>To repeat it:</p><pre>{html.escape(self.command)}</pre>" if self.command else ""
        return super()._repr_html_() + repeat


def _listed(sizes: tuple[dict[str, int], ...]) -> str:
    """As ranges, if they are all the cases of some; otherwise the first few."""
    ends = {name: (min(each[name] for each in sizes), max(each[name] for each in sizes)) for name in sizes[0]}
    if math.prod(high - low + 1 for low, high in ends.values()) == len(sizes):
        return ", ".join(f"{name} = {a}" if a == b else f"{name} in {a}..{b}" for name, (a, b) in ends.items())
    rest = f"; and {len(sizes) - _SIZES_SHOWN:,} more" if sizes[_SIZES_SHOWN:] else ""
    return "; ".join(map(written, sizes[:_SIZES_SHOWN])) + rest


def at_case(case: Mapping[str, Any]) -> str:
    """The end of a sentence that says where; nothing for a statement without variables."""
    return f" at {written(case)}" if case else ""


def written(case: Mapping[str, Any]) -> str:
    """A case with every digit that it has, so that a reader can check it."""

    def text(value: Any) -> str:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, list):
            return "[" + ", ".join([*map(text, value[:12]), *["…"] * (len(value) > 12)]) + "]"
        if isinstance(value, int) and abs(value) >= _WRITTEN_OUT:
            return f"{Decimal(value).normalize(Context(prec=value.bit_length())):g}"
        return value if isinstance(value, str) else repr(value).removesuffix(".0")

    return ", ".join(f"{name} = {text(value)}" for name, value in case.items())
