"""``theorycalc reproduce``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from theorycalc.cli import options
from theorycalc.cli.output import Report, csv_text
from theorycalc.cli.progress import progress_bar
from theorycalc.cli.sweep_options import Scheduler, Workers
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.files import atomic, writable
from theorycalc.core.results import to_json
from verification.experiments.figures import REGISTRY


def command(
    name: Annotated[str | None, typer.Argument(help=f"One of {', '.join(REGISTRY)}. Leave it out for a list.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Run at the paper's size.")] = False,
    out: Annotated[str, typer.Option("--out", metavar="FOLDER", help="Where to write the files.")] = ".",
    plot: options.Plot = None,
    seed: options.Seed = 0,
    dtype: Annotated[
        str | None, typer.Option("--dtype", metavar="TYPE", help="Simulate in float32 or float64.")
    ] = None,
    backend: options.Backend = "numpy",
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> Report:
    """Rerun an experiment of the papers, and write its figure and data.

    It writes NAME.png (or the file of --plot), NAME.csv, and NAME.sqlite, from which an interrupted run resumes. The
    experiment is small by default; with --full the files are named NAME-full.

    Example:
      theorycalc reproduce
      theorycalc reproduce figure6 --out figures
    """
    import pandas as pd

    from verification.experiments.figures.frame import experiment_name, find_experiment, reproduce

    if name is None:
        return Report(pd.DataFrame([{"name": key, "shows": shows} for key, (_, shows) in REGISTRY.items()]))
    name = experiment_name(name)
    stem = _folder(out) / (f"{name}-full" if full else name)
    picture, data = plot or stem.with_suffix(".png"), writable(stem.with_suffix(".csv"))
    with progress_bar(name) as progress:
        table = reproduce(
            name,
            full=full,
            plot=picture,
            out=stem.with_suffix(".sqlite"),
            seed=seed,
            dtype=dtype,
            backend=backend,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    with atomic(data) as scratch:
        scratch.write_text(csv_text(to_json(table)), encoding="utf-8", newline="")
    print(f"Wrote {picture} and {data}.", file=sys.stderr)
    experiment = find_experiment(name)
    return Report(
        experiment.digest(table) if experiment.digest else table,
        title=REGISTRY[name][1],
        notes=experiment.remarks(table) if experiment.remarks else (),
        digits=4,
    )


def _folder(name: str) -> Path:
    folder = Path(name).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {quoted(name)} as the folder for the files: {error.strerror}.") from None
    return folder
