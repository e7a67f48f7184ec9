"""The options that say where a sweep's cells run."""

from typing import Annotated

import typer

Workers = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", help="Use N processes of one thread each.  [default: every core]"),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
