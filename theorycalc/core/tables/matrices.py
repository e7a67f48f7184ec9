"""A user's vector or matrix, from a table of bare numbers or from NumPy's own format."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.tables.decimals import Decimals
from theorycalc.core.tables.records import TableLine, read_records
from theorycalc.core.tables.text_files import read_text, source_name


def read_matrix(path: str, name: str, warn: Callable[[str], None] = lambda _: None) -> ArrayLike:
    """The array in a .npy file, or else a table with a vector a row and no header; one row is a vector.

    A row cannot be skipped, so any cell that is no number raises an InputError. ``name`` is the array's, for messages.
    An empty first or last column may be a stray separator or a missing coordinate, so it is dropped, and ``warn`` told.
    """
    if path.lower().endswith(".npy"):
        return _from_npy(path, name)
    source = source_name(path)
    given = read_text(path).splitlines()
    lines = ["" if line.startswith("# ") else line.strip() for line in given]
    separator = next((mark for mark in "\t;" if any(mark in line for line in lines)), ",")
    rows = {
        line.number: cells
        for line in read_records(lines, separator, 0)
        if any(cells := _cells(line, separator, source))
    }
    decimals = Decimals({name: [cell for cells in rows.values() for cell in cells]}, separator)
    matrix = [
        [_entry(cell, decimals, name, f"{source}, line {number}") for cell in cells] for number, cells in rows.items()
    ]
    for number, cells in rows.items():
        if len(cells) != len(matrix[0]):
            raise InputError(
                f"the rows of {name} in {source} must be equally long, but line {number} has {len(cells)} entries "
                f"and the first row has {len(matrix[0])}."
            )
    ends = {"first": r"^ *\t", "last": rf'[\t{separator}] *("")? *$'}
    for place, pattern in ends.items():
        if rows and all(re.search(pattern, given[number - 1]) for number in rows):
            warn(
                f"the {place} column of {source} is empty, so {name} is taken to have {len(matrix[0])} entries a row. "
                "If a coordinate is missing, fill it in."
            )
    return matrix[0] if len(matrix) == 1 else matrix


def _cells(line: TableLine, separator: str, source: str) -> list[str]:
    if line.fault:
        raise InputError(f"{source}, line {line.number}: {line.fault}")
    cells = list(line.cells)
    while cells and not cells[-1]:
        cells.pop()
    # A spreadsheet that took a whole row for one cell saves it in quotes.
    return [cell.strip() for cell in cells[0].split(separator)] if len(cells) == 1 else cells


def _entry(cell: str, decimals: Decimals, name: str, place: str) -> float:
    # A lone point is always decimal here, and a blank may as well part two entries as group the digits of one.
    if " " not in cell and ("," in cell or "." not in cell):
        cell = decimals.read(name, cell, place) or cell
    return checks.real(f"each entry of {name} ({place})", cell)


def _from_npy(path: str, name: str) -> ArrayLike:
    try:
        array: ArrayLike = np.load(Path(path).expanduser(), allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it must hold one array of numbers"
        raise InputError(f"cannot read {name} from {quoted(path)}: {cause}.") from None
    return array
