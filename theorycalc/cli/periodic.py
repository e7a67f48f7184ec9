"""What the commands on periodic targets share: their options, and how they read vectors."""

import re
from collections.abc import Iterable
from typing import Annotated

import typer

from theorycalc.cli.output import warn
from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.results import Record
from theorycalc.formula import ranges

Dim = Annotated[str, typer.Option("--dim", metavar="N", help="The input dimension d.")]
UNorm = Annotated[str, typer.Option("--u-norm", metavar="X", help="The norm ‖u‖ of the target's feature.")]
Delta = Annotated[str, typer.Option("--delta", metavar="X", help="The probability δ of failure.")]
Target = Annotated[str, typer.Option("--target", metavar="FORMULA", help="The target f*, a formula in x = ⟨u,·⟩.")]


def whole(name: str, text: str) -> int:
    """A whole number, which may be written as 1e6."""
    return checks.integer(name, ranges.number(name, text), at_least=1)


def vectors(name: str, text: str) -> object:
    """A vector ``1,0,2``; a matrix ``1,0;0,1`` or ``[[1,0],[0,1]]``; or the one in a .npy or .csv file."""
    if text.lower().endswith((".npy", ".csv")):
        from theorycalc.core.tables.matrices import read_matrix

        return read_matrix(text, name, warn)
    nested = re.fullmatch(r"\[\s*\[.*\]\s*\]", text, re.DOTALL)
    rows = ranges.split_list(text) if nested else text.removeprefix("[").removesuffix("]").split(";")
    matrix = [[float(ranges.number(name, item)) for item in ranges.split_list(row)] for row in rows]
    if len({len(row) for row in matrix}) > 1:
        raise InputError(f"the rows of {name} must be equally long, but it is {quoted(text)}.")
    return matrix if nested or len(matrix) > 1 else matrix[0]


def shared_remarks(results: Iterable[Record]) -> list[str]:
    """The remarks of a table's rows, each said once."""
    remarks = list(dict.fromkeys(remark for result in results for remark in result.remarks()))
    return remarks if len(remarks) <= 8 else [*remarks[:7], f"--json shows {len(remarks) - 7} more remarks."]
