"""A smoothness sequence, from a user's table."""

from bisect import bisect

from theorycalc.core.errors import InputError
from theorycalc.core.tables.reader import Table, read_table
from theorycalc.formula.arguments import exact_constant
from theorycalc.smoothness.sequences import Smoothness, as_sequence


def read_sequence(path: str, name: str = "a") -> tuple[Smoothness, str | None]:
    """The sequence in a file, or on standard input for ``-``, and a warning if a term may be missing from it."""
    headings = {"a": ["a_i", "ai", "value", "values", "smoothness", name], "i": ["index"]}
    table = read_table(path, formulas=("a",), numbers=("i",), optional=("i",), aliases=headings, headerless=True)
    if table.problems:
        raise InputError(f"{table.name}, {table.problems[0]} A sequence cannot skip a term, so mend that line.")
    for i, row in enumerate(table.rows, 1):
        if float(row.numbers.get("i") or i) != i:
            raise InputError(
                f"{table.name}, line {row.line}: i is {row.cells['i']}, but must count 1, 2, 3, … here {i}."
            )
    terms = [exact_constant(f"{table.name}, line {row.line}:", row.cells["a"]) for row in table.rows]
    return as_sequence(terms, name), _gap_warning(table)


def _gap_warning(table: Table) -> str | None:
    """Under one column, an empty cell is saved as a blank line, so only the user can tell the two apart."""
    lines = [row.line for row in table.rows]
    gap = next((line for line in table.blank_lines if line < lines[-1]), None)
    if gap is None or len(table.columns) != 1:
        return None
    before = bisect(lines, gap)
    return (
        f"{table.name}, line {gap} holds no value, so line {lines[before]} is taken as term {before + 1}. "
        "If a term is missing, fill it in."
    )
