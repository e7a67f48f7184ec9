"""Run cells on this machine: in this process, or in worker processes that are replaced if they die.

The workers are plain subprocesses. ``multiprocessing`` would run the user's script again in each of them, and its
pools lose all their work, or hang, when the system kills one worker for its memory.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile

from verification.experiments.cells import Outcome, run_cell
from verification.experiments.plans import Cell

Finished = list[tuple[Cell, Outcome]]
_Message = tuple[Cell, Outcome] | BaseException | None
Deliver = Callable[[Finished], None]

_BLAS_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Ctrl-C reaches the whole process group, and is for the parent to handle.
_START = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from {__name__} import serve; serve()"
_ATTEMPTS = 2
_TICK_SECONDS = 0.05
_MOST_WAITING = 256


def run_here(cells: Iterable[Cell], deliver: Deliver, *, threads: int) -> None:
    """Run the cells in turn, in this process.

    A write to disk takes longer than many a cell, so quick cells are delivered together. A clock sees to that, or
    they would wait behind a slow one.
    """
    waiting: Finished = []
    lock, ended = threading.Lock(), threading.Event()

    def flush() -> None:
        with lock:
            if waiting:
                finished = waiting.copy()
                waiting.clear()
                deliver(finished)

    def tick() -> None:
        while not ended.wait(_TICK_SECONDS):
            flush()

    with ThreadPoolExecutor(1) as pool:
        try:
            clock = pool.submit(tick)
            for cell in takewhile(lambda _: not clock.done(), cells):
                outcome = run_cell(cell, threads)
                with lock:
                    waiting.append((cell, outcome))
                if outcome.seconds > _TICK_SECONDS:
                    flush()
        finally:
            ended.set()
            flush()
    clock.result()


def run_on_workers(cells: Iterable[Cell], deliver: Deliver, *, workers: int, threads: int) -> None:
    """Run the cells on worker processes. ``deliver`` gets all that have finished since its last call."""
    source, lock = iter(cells), threading.Lock()
    results: queue.Queue[_Message] = queue.Queue(_MOST_WAITING)
    pool = [_Worker(threads) for _ in range(workers)]

    def take() -> Cell | None:
        with lock:
            return next(source, None)

    def feed(worker: _Worker) -> None:
        try:
            while not worker.stopped and (cell := take()):
                results.put((cell, worker.run(cell)))
            results.put(None)
        except BaseException as error:
            results.put(error)

    feeders = [threading.Thread(target=feed, args=(worker,), daemon=True) for worker in pool]
    try:
        for feeder in feeders:
            feeder.start()
        running = workers
        while running:
            batch = list(_drain(results, wait=0.2))
            if finished := [item for item in batch if isinstance(item, tuple)]:
                deliver(finished)
            for item in batch:
                if isinstance(item, BaseException):
                    raise item
            running -= batch.count(None)
    finally:
        for worker in pool:
            worker.stop()
        for feeder in feeders:
            while feeder.is_alive():
                list(_drain(results, wait=0.005))
        for worker in pool:
            worker.close()


def serve() -> None:
    """A worker's life: answer each line of JSON on standard input with one on standard output."""
    # Both pipes leave the standard streams, which a cell may use. On Windows, loading NumPy or SciPy also inspects
    # standard input, and would wait for ever behind the thread that is reading it.
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in questions:
            requests.put(line)
        # The parent is gone, however it ended, so even a cell in work is of no use.
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            cell, threads = json.loads(requests.get())
            print(json.dumps(run_cell(Cell(*cell), threads)), file=answers, flush=True)
    os._exit(0)


class _Worker:
    def __init__(self, threads: int) -> None:
        self.stopped = False
        self._threads = threads
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def run(self, cell: Cell) -> Outcome:
        status = None
        for _ in range(_ATTEMPTS):
            with self._lock:
                if self.stopped:
                    break
                process = self._process = self._process or _start()
            assert process.stdin is not None
            assert process.stdout is not None
            with suppress(OSError):
                process.stdin.write(json.dumps([cell, self._threads]).encode() + b"\n")
                process.stdin.flush()
                if (answer := process.stdout.readline()).endswith(b"\n"):
                    return Outcome(*json.loads(answer))
            status = self.close()
        return Outcome(None, f"its worker died twice (status {status}), perhaps for lack of memory. Try fewer workers.")

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            if self._process is not None:
                self._process.kill()

    def close(self) -> int | None:
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return None
        with suppress(OSError), process:
            process.kill()
        return process.wait()


def _start() -> subprocess.Popen[bytes]:
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    environment = os.environ | dict.fromkeys(_BLAS_VARIABLES, "1") | {"PYTHONPATH": path}
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-P", "-c", _START], stdin=pipe, stdout=pipe, env=environment)


def _drain(results: queue.Queue[_Message], *, wait: float) -> Iterator[_Message]:
    with suppress(queue.Empty):
        yield results.get(timeout=wait)
        for _ in range(_MOST_WAITING):
            yield results.get_nowait()
