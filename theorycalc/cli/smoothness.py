"""Arguments and files that the commands on γ-smooth functions share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from theorycalc.cli.output import warn
from theorycalc.formula import ranges

if TYPE_CHECKING:
    from theorycalc.formula.tree import Expr
    from theorycalc.smoothness.sequences import Smoothness

SEQUENCE_HELP = "The smoothness a: a formula in i, a list 1,2,4, or a .csv, .tsv or .txt file with one column."
Kind = Annotated[str, typer.Argument(metavar="KIND", help="mixed, for γ = ⟨a, s⟩, or anisotropic, for γ = max aᵢsᵢ.")]
SequenceText = Annotated[str, typer.Argument(metavar="A", help=SEQUENCE_HELP)]
THRESHOLD_HELP = "A number, a list 2,4,8, or a range START:STOP[:COUNT[:log]]."
P = Annotated[str, typer.Option("--p", metavar="X", help="The space's index p ≥ 1, or inf.")]
Q = Annotated[str | None, typer.Option("--q", metavar="X", help="The growth order q.  [default: from the formula]")]
Constant = Annotated[str, typer.Option("--constant", metavar="X", help="The error bound's unspecified factor.")]

_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat")


def sequence(text: str, name: str = "a") -> Smoothness:
    """The sequence that a formula, a list, a file or ``-`` (standard input) states."""
    from theorycalc.smoothness.sequences import as_sequence

    if text != "-" and not text.lower().endswith(_SUFFIXES) and not _is_path(text):
        return as_sequence(text, name)
    from theorycalc.smoothness.sequence_files import read_sequence

    smoothness, warning = read_sequence(text, name)
    if warning:
        warn(warning)
    return smoothness


def thresholds(text: str) -> tuple[list[Expr], bool]:
    """The values of T, and whether they are a list or a range. A formula such as 3*sqrt(2) is not rounded."""
    from theorycalc.formula.arguments import positive_constant

    values: list[Any] = ranges.values("T", text) if ":" in text else ranges.split_list(text)
    return [positive_constant("T", value) for value in values], ":" in text or len(values) > 1


def space_index(name: str, text: str) -> Any:
    """The exact value of --p or --theta, which may be infinite."""
    from theorycalc.smoothness.constants import is_infinity

    return text if is_infinity(text) else ranges.number(name, text)


def optional_number(name: str, text: str | None) -> Any:
    """An option's exact value, or None if it was not given."""
    return None if text is None else ranges.number(name, text)


def _is_path(text: str) -> bool:
    import os

    # A file that happens to be called "i" must not shadow the formula.
    return text.startswith(("/", "./", "../", "~")) or (os.sep in text and os.path.isfile(text))
