"""Run cells on a Dask cluster."""

import logging
import queue
import threading
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any

import theorycalc
from theorycalc.core.errors import InputError, quoted
from verification.experiments import registry
from verification.experiments.cells import Outcome, run_cell
from verification.experiments.plans import Cell
from verification.experiments.workers import Deliver, Finished

CONNECT_SECONDS = 10.0
# Enough cells wait at the scheduler to keep a large cluster busy; the rest wait here, as a count.
_MOST_SUBMITTED = 2048
_PATIENCE_SECONDS = 5.0
_KILLS_WORKERS = "its workers died, even when it ran alone, perhaps for lack of memory. Give each worker more."

# A cell uses all of its worker's threads, and a function of the caller's own need not be safe beside another.
_ONE_AT_A_TIME = threading.Lock()


def run_on_cluster(cells: Iterable[Cell], deliver: Deliver, *, address: str, revision: str) -> None:
    """Run the cells on the workers of a scheduler, which moves the cells of a lost worker to the others."""
    with _connect(address) as client:
        # Dask counts a worker's death against every cell that it had been sent, even those that were only waiting.
        # So a cell that it gives up is sent again alone, and fails only if it is the cause.
        suspects: list[Cell] = []
        for finished, given_up in _submit(client, cells, address, revision):
            deliver(finished)
            suspects += given_up
        for suspect in suspects:
            for finished, given_up in _submit(client, [suspect], address, revision):
                deliver(finished + [(cell, Outcome(None, _KILLS_WORKERS)) for cell in given_up])


def _submit(client: Any, cells: Iterable[Cell], address: str, revision: str) -> Iterator[tuple[Finished, list[Cell]]]:
    """Run the cells, and yield from time to time those that have finished and those whose workers died too often."""
    source, run = iter(cells), uuid.uuid4().hex
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    submitted: dict[str, tuple[Cell, Any]] = {}
    warned = False
    while True:
        if len(submitted) <= _MOST_SUBMITTED // 2 and (batch := list(islice(source, _MOST_SUBMITTED // 2))):
            keys = [f"cell-{run}{cell.key}" for cell in batch]
            tasks = [_Task(cell, theorycalc.__version__, revision) for cell in batch]
            _require_running(client, address)
            for cell, future in zip(batch, client.map(_run, tasks, key=keys), strict=True):
                submitted[future.key] = cell, future
                future.add_done_callback(done.put)
        if not submitted:
            return
        ready = []
        with suppress(queue.Empty):
            ready.append(done.get(timeout=_PATIENCE_SECONDS))
            while True:
                ready.append(done.get_nowait())
        yield _collect(client, [submitted.pop(future.key) for future in ready if future.status != "cancelled"])
        _require_running(client, address, lost=any(future.status == "cancelled" for future in ready))
        if not ready and not warned and _has_no_workers(client):
            logging.getLogger(__name__).warning("The scheduler has no workers; waiting for one.")
            warned = True


class _Task:
    """A cell and the code that it expects. Dask would search a tuple or a list for the keys of other tasks."""

    def __init__(self, cell: Cell, version: str, revision: str) -> None:
        self.cell, self.version, self.revision = cell, version, revision


def _run(task: _Task) -> Outcome:
    from distributed import get_worker

    if task.version != theorycalc.__version__:
        return Outcome(None, f"a worker has theorycalc {theorycalc.__version__}. Install {task.version} on every one.")
    if task.revision != registry.revision(task.cell.function):
        return Outcome(None, f"a worker has another version of {task.cell.function}. Update it, and restart it.")
    with _ONE_AT_A_TIME:
        return run_cell(task.cell, get_worker().state.nthreads)


def _collect(client: Any, ready: list[tuple[Cell, Any]]) -> tuple[Finished, list[Cell]]:
    from distributed import KilledWorker

    with suppress(Exception, CancelledError):
        return list(zip((cell for cell, _ in ready), client.gather([future for _, future in ready]), strict=True)), []
    finished, given_up = [], []
    for cell, future in ready:
        try:
            finished.append((cell, future.result()))
        except KilledWorker:
            given_up.append(cell)
        except (Exception, CancelledError) as error:
            finished.append(
                (cell, Outcome(None, f"Dask could not run it ({type(error).__name__}: {quoted(error, 200)})."))
            )
    return finished, given_up


def _has_no_workers(client: Any) -> bool:
    with suppress(Exception):
        return not client.nthreads()
    return False


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask. Install it with `pip install "dask[distributed]"`.') from None
    try:
        # An address where nothing listens gives an OSError. A TimeoutError means that a scheduler is there, but busy.
        with suppress(TimeoutError):
            return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        return Client(address, timeout=6 * CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {quoted(address)} ({quoted(error, 120) or 'no answer'}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None


def _require_running(client: Any, address: str, *, lost: bool = False) -> None:
    if lost or client.status != "running":
        raise InputError(
            f"lost the Dask scheduler at {quoted(address)}. The cells stored so far are safe: start it again, and run "
            "the same sweep."
        )
