"""What the commands on periodic targets share: their options, and how they read vectors."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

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


def vectors(name: str, text: str) -> Any:
    """A vector ``1,0,2``; a matrix ``1,0;0,1`` or ``[[1,0],[0,1]]``; or the one in a .npy or .csv file."""
    if text.lower().endswith(".npy"):
        return _from_npy(name, Path(text).expanduser())
    if text.lower().endswith(".csv"):
        return _from_csv(name, text)
    nested = re.fullmatch(r"\[\s*\[.*\]\s*\]", text, re.DOTALL)
    rows = ranges.split_list(text) if nested else text.removeprefix("[").removesuffix("]").split(";")
    matrix = [[float(ranges.number(name, item)) for item in ranges.split_list(row)] for row in rows]
    if len({len(row) for row in matrix}) > 1:
        raise InputError(f"the rows of {name} must be equally long, but it is {quoted(text)}.")
    return matrix if nested or len(matrix) > 1 else matrix[0]


def _from_npy(name: str, path: Path) -> Any:
    import numpy as np

    try:
        return np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it must hold one array of numbers"
        raise InputError(f"cannot read {name} from {quoted(str(path))}: {cause}.") from None


def _from_csv(name: str, path: str) -> Any:
    """A vector a row, with no header. A row cannot be skipped, so any cell that is no number stops the command."""
    from theorycalc.core.tables.text_files import read_text

    lines = [(k, line) for k, line in enumerate(read_text(path).splitlines(), 1) if not line.startswith("# ")]
    separator = next((mark for mark in "\t;" if any(mark in line for _, line in lines)), ",")
    rows = []
    for number, line in lines:
        cells = [cell.strip().strip('"') for cell in line.strip().rstrip(separator).split(separator)]
        if any(cells):
            where = f"each entry of {name} ({quoted(path)}, line {number})"
            if ambiguous := next((cell for cell in cells if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell)), None):
                raise InputError(f"{where} must be unambiguous, but {quoted(ambiguous)} is not. Use a decimal point.")
            rows.append([checks.real(where, cell.replace(",", ".")) for cell in cells])
    if len({len(row) for row in rows}) > 1:
        raise InputError(f"the rows of {name} in {quoted(path)} must be equally long.")
    return rows[0] if len(rows) == 1 else rows


def shared_remarks(results: Iterable[Record]) -> list[str]:
    """The remarks of a table's rows, each said once."""
    remarks = list(dict.fromkeys(remark for result in results for remark in result.remarks()))
    return remarks if len(remarks) <= 8 else [*remarks[:7], f"--json shows {len(remarks) - 7} more remarks."]
