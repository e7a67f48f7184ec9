"""Many pairs of a student and a teacher: from two lists, or from a user's table."""

from typing import NamedTuple

from theorycalc.core.tables.reader import read_table
from theorycalc.gaussian.activation import as_activation


class Pairs(NamedTuple):
    """Each row's cells under the name by which messages call it, and what was wrong with the rows left out."""

    rows: list[tuple[str, dict[str, str]]]
    problems: list[str]


def crossed(students: list[str], teachers: list[str]) -> Pairs:
    for role, texts in (("student", students), ("teacher", teachers)):
        for text in texts:
            as_activation(text, role)
    return Pairs([(f"{s} / {t}", {"student": s, "teacher": t}) for s in students for t in teachers], [])


def from_file(path: str) -> Pairs:
    table = read_table(path, text=("student", "teacher"))
    rows = [(f"line {row.line}", {column: row.cells[column] for column in table.columns}) for row in table.rows]
    return Pairs(rows, [str(problem) for problem in table.problems])
