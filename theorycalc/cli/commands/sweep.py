"""``theorycalc sweep``."""

import math
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from theorycalc.cli import options
from theorycalc.cli.output import Report
from theorycalc.cli.progress import progress_bar
from theorycalc.cli.sweep_options import Scheduler, Workers
from theorycalc.core.errors import InputError

_REMARKS = {"failed_hypotheses": "Fails in every row", "notes": "Note"}


def command(
    file: Annotated[str, typer.Argument(help="The sweep file, in TOML.")],
    out: Annotated[
        str | None,
        typer.Option("--out", metavar="RESULTS", help="The SQLite file of results.  [default: FILE with .sqlite]"),
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Compute again the cells that an older version stored.")
    ] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="Print means over the repeats, with 95% bootstrap intervals.")
    ] = False,
    plot: options.Plot = None,
    x: Annotated[str | None, typer.Option("--x", metavar="COLUMN", help="The plot's horizontal axis.")] = None,
    y: Annotated[str | None, typer.Option("--y", metavar="COLUMN", help="The plot's vertical axis.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> Report:
    """Run a calculator or simulation over a grid, and resume if interrupted.

    The file names the function as run = "tau_star", may set repeats and seed, and gives the function's arguments
    under [fixed] and, as lists, under [grid]. Only the cells that RESULTS does not yet hold are computed. If a cell
    fails the others go on, and the exit status is 2 (bad input) or 3.

    Example:
      theorycalc sweep examples/sweep.toml --out results.sqlite --summary
    """
    from verification.experiments.sweep_files import read_sweep_file

    settings = read_sweep_file(file)
    if plot is None and (x or y):
        raise InputError("--x and --y choose the axes of a plot. Add --plot FILE.")
    if out is None and file != "-":
        out = str(Path(file).with_suffix(".sqlite"))

    from verification.experiments.summaries import summarize
    from verification.experiments.sweeps import sweep

    try:
        with progress_bar("sweep") as progress:
            table = sweep(**settings, out=out, refresh=refresh, workers=workers, scheduler=scheduler, progress=progress)
    except KeyboardInterrupt:
        if out:
            print(f"Stopped. The finished cells are in {out}, and the same command resumes.", file=sys.stderr)
        raise
    facts = table.attrs
    kept = f" and found {facts['reused']:,} in {out}" if out else ""
    print(f"Computed {facts['computed']:,} cell{'s' * (facts['computed'] != 1)}{kept}.", file=sys.stderr)
    problems = []
    if plot is not None and facts["failed"] < facts["computed"] + facts["reused"]:
        from verification.experiments.plots import plot_sweep

        # The columns are known only now, and a mistyped one must not cost the table.
        try:
            plot_sweep(table, plot, title=settings["run"], x=x, y=y)
        except InputError as error:
            problems.append(str(error))
    shown = summarize(table) if summary else table
    shared = {name: _shared(shown[name]) for name in _REMARKS if name in shown}
    hidden = ["seed", "failure", *(name for name in shared if shared[name])]
    hidden += [name for name, value in settings.get("fixed", {}).items() if _echoes(shown, name, value)]
    return Report(
        shown.where(shown.notna(), math.nan),
        headings={name: name for name in shown if name not in hidden and _is_legible(shown[name])},
        keys=len(facts["by"]) + ("repeat" in shown),
        notes=[*(f"{_REMARKS[name]}: {text}" for name in shared for text in shared[name]), *facts["notes"]],
        problems=problems,
        digits=4 if summary else 6,
        exit_status=3 if facts["bad_input"] < facts["failed"] else 2 if facts["failed"] or problems else 0,
    )


def _is_legible(column: Any) -> bool:
    """Whether a column is neither blank nor made of whole tables, which only JSON and CSV have room for."""
    filled = [value for value in column.dropna() if value != []]
    return bool(filled) and not any(isinstance(value, list) and isinstance(value[0], dict) for value in filled)


def _shared(column: Any) -> list[str]:
    """A column's sentences if every row has the same ones, which are then said once, beneath the table."""
    filled = column.dropna().tolist()
    return filled[0] if filled and isinstance(filled[0], list) and filled.count(filled[0]) == len(filled) else []


def _echoes(table: Any, name: str, argument: Any) -> bool:
    """Whether a column only repeats a fixed argument."""
    return name in table and all(value == argument for value in table[name].dropna())
