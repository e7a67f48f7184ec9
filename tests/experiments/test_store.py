import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from inspect import ismodule
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import theorycalc as tc
import verification as vf
from tests.experiments import cells
from tests.experiments.processes import python, wait_for, waiting_workers
from verification.experiments import registry
from verification.experiments.cells import Outcome
from verification.experiments.plans import Cell
from verification.experiments.store import APPLICATION_ID, _header, open_store, release

FIRST_FORMAT = Path(__file__).with_name("format-1.sqlite")
GRADIENT = {"fixed": {"w": [0.5], "u": [1.0]}, "grid": {"samples": [100, 1000]}, "repeats": 2, "seed": 7, "workers": 1}
PREAMBLE = "import verification as vf; from tests.experiments import cells\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def query(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copy(FIRST_FORMAT, tmp_path))


def test_a_file_of_the_first_format_is_still_read_and_extended(stored):
    table = vf.sweep("estimate_gradient", **GRADIENT, out=stored)
    assert table.attrs["computed"] == 0
    assert table.seed.tolist() == [8516027687130608, 2054922986603190, 3688641909749652, 4370239364636332]
    assert table.value[0] == 0.41807827576747514
    assert vf.sweep("estimate_gradient", **GRADIENT | {"repeats": 3}, out=stored).attrs["computed"] == 2
    assert query(stored, "SELECT function, parameters, sweep_seed, package_version FROM cells")[-1] == (
        "estimate_gradient",
        '{"w": [0.5], "u": [1.0], "samples": 1000}',
        "7",
        tc.__version__,
    )
    assert os.listdir(stored.parent) == [stored.name]


def test_cells_of_an_older_version_are_reused_with_a_note(stored):
    query(stored, "UPDATE cells SET package_version = '0.0.9'")
    assert (
        "4 cells were computed by theorycalc 0.0.9"
        in vf.sweep("estimate_gradient", **GRADIENT, out=stored).attrs["notes"][0]
    )


@pytest.mark.parametrize(
    ("corrected", "refresh", "computed"),
    [
        ({"estimate_gradient": "0.0.10"}, False, 2),
        ({"estimate_gradient": "0.0.9", "rate": "0.1"}, False, 0),
        ({}, True, 2),
    ],
)
def test_older_cells_are_computed_again_after_a_correction_or_on_request(
    stored, monkeypatch, corrected, refresh, computed
):
    query(stored, f"UPDATE cells SET package_version = iif(repeat, '0.0.9', '{tc.__version__}')")
    monkeypatch.setattr(registry, "CORRECTED_IN", corrected)
    counts = [
        vf.sweep("estimate_gradient", **GRADIENT, out=stored, refresh=refresh).attrs["computed"] for _ in range(2)
    ]
    assert counts == [computed, 0]


NOT_SWEPT = {"activation", "check_paper", "experiments", "paper_tests", "plot_training", "present", "sweep"}


def public_functions():
    for package in (tc, vf):
        for word in set(dir(package)) - NOT_SWEPT:
            found = getattr(package, word)
            members = (
                {f"{word}.{name}": getattr(found, name) for name in set(dir(found)) - NOT_SWEPT}
                if ismodule(found)
                else {word: found}
            )
            yield from ((name, f) for name, f in members.items() if callable(f) and not isinstance(f, type))


def test_a_correction_reaches_a_function_however_it_is_named(monkeypatch):
    functions = dict(public_functions())
    assert {"tau_star", "onestep.risk_bound", "periodic.risk_bound", "periodic.needed_samples"} < set(functions)
    for name, function in functions.items():
        monkeypatch.setattr(registry, "CORRECTED_IN", {name: "0.2.0"})
        for alias in (function, name, f"tc.{name}", f"vf.{name}", f" {name.upper().replace('_', '-')}"):
            assert registry.function_name(alias) == name
        assert [other for other in functions if registry.corrections(other)] == [name]


def test_each_correction_names_a_public_function_and_a_release_that_exists():
    # A mistyped name would retire nothing, and a later release would retire every cell on every run.
    assert set(registry.CORRECTED_IN) <= set(dict(public_functions()))
    assert all([0] < release(version) <= release(tc.__version__) for version in registry.CORRECTED_IN.values())


@pytest.mark.parametrize("run", ["Estimate-Gradient", "vf.estimate_gradient", vf.estimate_gradient])
def test_a_later_release_computes_a_corrected_function_again_in_a_file_of_the_first(stored, monkeypatch, run):
    monkeypatch.setattr(tc, "__version__", "99.0.0")
    counts = []
    for corrected in ("tau_star", "estimate_gradient", "estimate_gradient"):
        monkeypatch.setattr(registry, "CORRECTED_IN", {corrected: "99.0.0"})
        counts.append(vf.sweep(run, **GRADIENT, out=stored).attrs["computed"])
    assert counts == [0, 4, 0]
    assert query(stored, "SELECT package_version FROM cells") == [("99.0.0",)] * 4


@posix
def test_opening_a_store_leaves_this_process_its_locks(stored):
    write = f"import sqlite3; sqlite3.connect({str(stored)!r}, timeout=0).execute('BEGIN EXCLUSIVE')"
    with open_store(stored) as store, store.reading():
        store.has_result("any", since=[])
        with open_store(stored), python("-c", write, stderr=subprocess.PIPE) as process:
            assert b"database is locked" in process.communicate(timeout=60)[1]


def test_a_store_is_known_by_its_header_in_the_middle_of_a_write_and_under_any_name(stored):
    odd = stored.rename(stored.with_name("a #b %20 é.sqlite"))
    odd.write_bytes(odd.read_bytes()[:4096])
    assert _header(odd) == (APPLICATION_ID, 1)


def test_a_failure_replaces_only_the_result_of_an_older_version(tmp_path):
    cell, path = Cell("key", "hermite", {}, 0, 0, None), tmp_path / "results"
    with open_store(path) as store:
        store.add([(cell, Outcome("[]")), (cell, Outcome(None, "out of memory"))])
        assert store.outcome("key")[0].result == "[]"
        query(path, "UPDATE cells SET package_version = '0.0.9'")
        store.add([(cell, Outcome(None, "undefined"))])
        assert store.outcome("key")[0].failure == "undefined"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("dim,risk\n10,0.5\n"), "not a file of sweep results"),
        (lambda path: query(path, "PRAGMA application_id = 0"), "not a file of sweep results"),
        (lambda path: query(path, "PRAGMA user_version = 2"), "newer version"),
        (lambda path: query(path, "UPDATE cells SET package_version = '1000.0'"), "newer version"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: query(path, "UPDATE cells SET result = '[{'"), "damaged"),
    ],
)
def test_a_foreign_newer_or_damaged_file_is_refused_untouched(stored, spoil, cause):
    spoil(stored)
    before = stored.read_bytes()
    with pytest.raises(tc.InputError, match=cause):
        vf.sweep("estimate_gradient", **GRADIENT, out=stored)
    assert stored.read_bytes() == before


def test_a_place_that_cannot_hold_a_file_is_refused(tmp_path):
    for out in (tmp_path, tmp_path / "absent" / "results", os.devnull, 3):
        with pytest.raises(tc.InputError, match=r"cannot|must be the name"):
            vf.sweep("estimate_gradient", **GRADIENT, out=out)


@posix
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_sweep_leaves_no_worker_and_resumes(tmp_path, stop, workers):
    out = tmp_path / "results"
    options = {"grid": {"level": list(range(6))}, "fixed": {"folder": str(tmp_path)}, "repeats": 2}
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{PREAMBLE}"
    code += f"vf.sweep(cells.gated, **{options}, out={str(out)!r}, workers={workers})"
    with python("-c", code, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_for(
            lambda: len(waiting_workers(tmp_path)) == workers and query(out, "SELECT count(*) FROM cells") == [(6,)]
        )
        # A terminal sends Ctrl-C to the whole group, while a kill may reach the parent alone.
        (os.killpg if stop == "SIGINT" else os.kill)(process.pid, getattr(signal, stop))
        # The workers share this pipe, so it closes only when they have ended too.
        errors = process.communicate(timeout=60)[1]
    assert errors.count(b"Traceback") == (stop == "SIGINT")
    (tmp_path / "open").touch()
    resumed = vf.sweep(cells.gated, **options, out=out, workers=1)
    assert resumed.attrs["reused"] == 6
    assert_frame_equal(resumed, vf.sweep(cells.gated, **options, workers=1), check_exact=True)


@posix
@pytest.mark.parametrize("room", [5000, 60_000])
def test_a_full_disk_stops_the_sweep_and_loses_nothing(tmp_path, room):
    out, options = tmp_path / "results", {"grid": {"level": list(range(30))}, "workers": 1}
    if room > 5000:
        vf.sweep(cells.bulky, grid={"level": [0, 1]}, out=out, workers=1)
    code = f"{PREAMBLE}import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))\n"
    code += f"vf.sweep(cells.bulky, **{options}, out={str(out)!r})"
    with python("-B", "-c", code, stderr=subprocess.PIPE) as process:
        assert b"InputError: cannot store results" in process.communicate(timeout=60)[1]
    resumed = vf.sweep(cells.bulky, **options, out=out)
    assert (resumed.attrs["reused"] >= 2) == (room > 5000)
    assert_frame_equal(resumed, vf.sweep(cells.bulky, **options))


def test_a_correction_of_some_formulas_retires_only_the_cells_that_have_one(tmp_path):
    out, grid = tmp_path / "cells.sqlite", {"activation": ["tanh", "tanh(log(cosh(x)))"]}
    settings = {"fixed": {"w": [0.5], "u": [1.0], "samples": 100}, "grid": grid, "workers": 1, "out": out}
    vf.sweep("estimate_gradient", **settings)
    query(out, "UPDATE cells SET package_version = '0.2.2'")
    assert vf.sweep("estimate_gradient", **settings).attrs["computed"] == 1
    assert "tanh(log" in query(out, "SELECT parameters FROM cells WHERE package_version != '0.2.2'")[0][0]
