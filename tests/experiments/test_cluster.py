import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from pandas.testing import assert_frame_equal

import theorycalc as tc
import verification as vf
from tests.experiments import cells
from tests.experiments.processes import python, wait_for, waiting_workers
from verification.experiments import cluster
from verification.experiments.plans import Cell

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def address_in(path):
    try:
        return json.loads(path.read_text())["address"]
    except (OSError, ValueError):
        return None


@pytest.mark.slow
def test_a_real_cluster_survives_a_killed_worker_and_a_sweep_survives_a_killed_scheduler(tmp_path):
    pytest.importorskip("distributed")
    first, second = tmp_path / "first", tmp_path / "second"

    def sweep(folder, **where):
        folder.mkdir(exist_ok=True)
        return vf.sweep(cells.gated, grid={"level": range(6)}, fixed={"folder": str(folder)}, repeats=3, **where)

    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        file = tmp_path / "scheduler.json"
        start = ("-m", "distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
        scheduler = stack.enter_context(python(*start, **QUIET))
        address = wait_for(lambda: address_in(file))
        start = ("-m", "distributed.cli.dask_worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny")
        workers = [stack.enter_context(python(*start, "--local-directory", tmp_path, **QUIET)) for _ in range(2)]

        running = threads.submit(sweep, first, scheduler=address)
        wait_for(lambda: running.done() or len(waiting_workers(first)) == 2)
        assert not running.done(), running.result().failure[0]
        assert set(waiting_workers(first)) == {worker.pid for worker in workers}
        workers[0].kill()
        (first / "open").touch()
        assert_frame_equal(running.result(120), sweep(first, workers=1), check_exact=True)

        running = threads.submit(sweep, second, scheduler=address, out=tmp_path / "results")
        wait_for(lambda: waiting_workers(second))
        scheduler.kill()
        with pytest.raises(tc.InputError, match="lost the Dask scheduler"):
            running.result(120)
    (second / "open").touch()
    assert_frame_equal(sweep(second, out=tmp_path / "results", workers=1), sweep(second, workers=1))


@pytest.mark.slow
def test_a_cell_that_kills_its_workers_costs_no_other(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    # The first death is then enough for Dask to give up every cell that waits at the one worker.
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORKER_SATURATION", "inf")
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        file = tmp_path / "scheduler.json"
        start = ("-m", "distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
        stack.enter_context(python(*start, **QUIET))
        address = wait_for(lambda: address_in(file))
        running = threads.submit(vf.sweep, cells.fatal, grid={"level": range(8)}, scheduler=address)
        start = ("-m", "distributed.cli.dask_worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny")
        while not running.done():
            with python(*start, "--local-directory", tmp_path, **QUIET) as worker:
                wait_for(lambda worker=worker: running.done() or worker.poll() is not None)
    table = running.result()
    assert table.value.dropna().tolist() == [0, 2, 3, 4, 5, 6, 7]
    assert "even when it ran alone" in table.failure[1]


def test_an_address_with_no_scheduler_is_refused(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(tc.InputError, match="cannot reach a Dask scheduler"):
            vf.sweep(cells.noisy, fixed={"level": 0}, scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")


def test_without_dask_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(tc.InputError, match="pip install"):
        vf.sweep(cells.noisy, fixed={"level": 0}, scheduler="anywhere")


@pytest.mark.parametrize(("version", "revision"), [("0.0.1", ""), (tc.__version__, "edited")])
def test_a_worker_with_other_code_computes_nothing(version, revision):
    pytest.importorskip("distributed")
    outcome = cluster._run(cluster._Task(Cell("key", "hermite", {"activation": "x"}, 0, 0, None), version, revision))
    assert outcome.result is None
    assert outcome.failure.startswith("a worker has")
