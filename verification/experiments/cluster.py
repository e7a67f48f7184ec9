"""Run cells on a Dask cluster."""

import logging
import queue
import threading
import uuid
from collections.abc import Iterable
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

# The precision of mpmath and of python-flint belongs to the process, so cells must not share one.
_ONE_AT_A_TIME = threading.Lock()


def run_on_cluster(cells: Iterable[Cell], deliver: Deliver, *, address: str, revision: str) -> None:
    """Run the cells on the workers of a scheduler, which moves the cells of a lost worker to the others."""
    source, run = iter(cells), uuid.uuid4().hex
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    submitted: dict[str, tuple[Cell, Any]] = {}
    with _connect(address) as client:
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
            deliver(_collect(client, [submitted.pop(future.key) for future in ready if future.status != "cancelled"]))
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


def _collect(client: Any, ready: list[tuple[Cell, Any]]) -> Finished:
    with suppress(Exception, CancelledError):
        return list(zip((cell for cell, _ in ready), client.gather([future for _, future in ready]), strict=True))
    finished = []
    for cell, future in ready:
        try:
            finished.append((cell, future.result()))
        except (Exception, CancelledError) as error:
            finished.append(
                (cell, Outcome(None, f"Dask could not run it ({type(error).__name__}: {quoted(error, 200)})."))
            )
    return finished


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
