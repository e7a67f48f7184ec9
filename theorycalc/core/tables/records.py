"""The lines of a user's table, split into cells."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple


class TableLine(NamedTuple):
    """The ``cells`` of the record that starts at a line ``number``, or the ``fault`` for which it has none."""

    number: int
    cells: list[str]
    fault: str = ""
    all_quoted: bool = False  # then no comma can have cut a cell in two


def read_records(lines: list[str], separator: str, start: int) -> Iterator[TableLine]:
    while start < len(lines):
        line, start = read_record(lines, start, separator)
        yield line


def read_record(lines: list[str], start: int, separator: str) -> tuple[TableLine, int]:
    """The record that starts at a line, and the index of the next. A quote that is never closed costs one line."""
    first = lines[start]
    if "\0" in first:
        return TableLine(start + 1, [], "it holds a zero byte, so it is damaged."), start + 1
    if separator == "\n" and first.strip() == '""':
        # This is how a spreadsheet saves a gap in a single column, where a skipped row would move every later value.
        return TableLine(start + 1, [], "its cell is empty."), start + 1
    if separator == " ":
        return TableLine(start + 1, [_clean(a or b) for a, b in re.findall(r'"([^"]*)"|(\S+)', first)]), start + 1
    if '"' not in first:
        return TableLine(start + 1, [_clean(cell) for cell in first.rstrip("\n").split(separator)]), start + 1
    delimiter = "\x1f" if separator == "\n" else separator
    # Only a strict reading may run over several lines; a lenient one forgives blanks after a closing quote.
    for strict, stop in ((True, min(start + 50, len(lines))), (False, start + 1)):
        reader = csv.reader(lines[start:stop], delimiter=delimiter, skipinitialspace=True, strict=strict)
        try:
            cells = next(reader)
        except csv.Error:
            continue
        if strict or first.count('"') % 2 == 0:
            end = start + reader.line_num
            all_quoted = first.startswith('"') and "".join(lines[start:end]).count('","') >= len(cells) - 1
            return TableLine(start + 1, [_clean(cell) for cell in cells], "", all_quoted), end
    return TableLine(start + 1, [], "a double quote is not closed."), start + 1


def _clean(cell: str) -> str:
    """A cell without its padding, and without the apostrophe that keeps a spreadsheet from running it."""
    cell = re.sub("[\ufeff\u200b]", "", cell).strip()
    guarded = cell.startswith("'") and cell.lstrip("' \t\r\n").startswith(("=", "+", "-", "@"))
    return cell[1:].strip() if guarded else cell
