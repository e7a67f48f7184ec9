"""Arguments and files that the commands on γ-smooth functions share."""

from __future__ import annotations

import sys
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import typer

from theorycalc.core.errors import InputError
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
    from theorycalc.core.tables.reader import read_table
    from theorycalc.formula.exact.reals import constant

    headings = {"a": ["a_i", "ai", "value", "values", "smoothness", name], "i": ["index"]}
    table = read_table(text, formulas=("a",), numbers=("i",), optional=("i",), aliases=headings, headerless=True)
    if table.problems:
        raise InputError(f"{table.name}, {table.problems[0]} A sequence cannot skip a term, so mend that line.")
    for i, row in enumerate(table.rows, 1):
        if float(row.numbers.get("i") or i) != i:
            raise InputError(
                f"{table.name}, line {row.line}: i is {row.cells['i']}, but must count 1, 2, 3, … here {i}."
            )
    # Under one column, an empty cell is saved as a blank line, so only the user can tell the two apart.
    gaps = [(i, row.line) for i, (last, row) in enumerate(pairwise(table.rows), 2) if row.line > last.line + 1]
    if gaps and len(table.columns) == 1:
        i, line = gaps[0]
        print(
            f"warning: {table.name}, line {line - 1} holds no value, so line {line} is taken as term {i}. "
            "If a term is missing, fill it in.",
            file=sys.stderr,
        )
    return as_sequence([constant(f"{table.name}, line {row.line}:", row.cells["a"]) for row in table.rows], name)


def thresholds(text: str) -> tuple[list[Expr], bool]:
    """The values of T, and whether they are a list or a range. A formula such as 3*sqrt(2) is not rounded."""
    from theorycalc.formula.exact.reals import positive

    values: list[Any] = ranges.values("T", text) if ":" in text else ranges.split_list(text)
    return [positive("T", value) for value in values], ":" in text or len(values) > 1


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
