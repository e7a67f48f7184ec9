"""A progress bar on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from theorycalc.core.progress import Progress


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Yield a callback that draws a bar with the time left. Nothing is drawn unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
