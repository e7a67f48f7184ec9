"""Calls from many threads give the serial results, and leave the process's settings as they were."""

import json
import os
import random
import re
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import mpmath
import numpy as np
import pytest
from flint import ctx
from threadpoolctl import threadpool_limits

import theorycalc as tc
import verification as vf
from tests.threads.calls import COSTLY, QUICK, outcome
from theorycalc.core import precision
from theorycalc.core.caching import cached_property
from theorycalc.core.figures import styled
from theorycalc.core.precision import holds_lock, symbolic_work, working_precision
from verification.montecarlo.backends import get_backend
from verification.montecarlo.blocks import map_ordered
from verification.montecarlo.threads import serial_blas, use_threads

ROOT = Path(__file__).parents[2]
PATIENCE = 60


@contextmanager
def elsewhere(block):
    """Keep another thread inside a block."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(block.__enter__).result()
        try:
            yield
        finally:
            pool.submit(block.__exit__, None, None, None).result()


@pytest.mark.parametrize("everything", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_threads_in_a_fresh_process_at_two_bits_give_the_serial_results(everything):
    command = [sys.executable, "-m", "tests.threads.calls", *(["--all"] if everything else [])]
    # A simulation limits BLAS to one thread for the whole process, which may move the last bits of other calls.
    alone = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    run = subprocess.run(command, cwd=ROOT, env=alone, capture_output=True, text=True, timeout=5 * PATIENCE)
    assert run.returncode == 0, run.stderr
    with threadpool_limits(1):
        serial = list(map(outcome, QUICK + COSTLY)) * 3 if everything else list(map(outcome, QUICK))
    assert json.loads(run.stdout) == {"outcomes": serial, "settings": [2, 1, 5], "locking imports": []}


def test_sympy_changes_mpmaths_precision_only_under_the_lock(monkeypatch):
    locked, plain = [], type(mpmath.mp).prec

    def record(context, bits):
        locked.append(context is not mpmath.mp or holds_lock())
        plain.fset(context, bits)

    monkeypatch.setattr(type(mpmath.mp), "prec", property(plain.fget, record))
    for result in (tc.gaussian_mean("erf(x+1/7)+abs(x-1/9)"), tc.rate("anisotropic", "i^2+7")):
        assert repr(result)
        assert result.to_dict()
    assert locked
    assert all(locked)


def test_a_figure_has_matplotlibs_settings_to_itself():
    before = dict.copy(matplotlib.rcParams)
    with elsewhere(styled()):
        assert not precision._LOCK.acquire(blocking=False)
    assert dict.copy(matplotlib.rcParams) == before


def test_monte_carlo_does_not_wait_for_the_lock():
    expected = vf.estimate_gradient([0.3], [1], samples=1000).value
    with ThreadPoolExecutor(1) as pool, working_precision(2):
        assert pool.submit(vf.estimate_gradient, [0.3], [1], samples=1000).result(PATIENCE).value == expected


def test_a_simulation_under_the_lock_hands_no_work_to_threads_that_would_wait_for_it():
    with use_threads(3), working_precision(64):
        assert map_ordered(lambda _: holds_lock(), range(6), backend=get_backend()) == [True] * 6


def test_cached_properties_of_two_objects_are_computed_at_once():
    both = threading.Barrier(2, timeout=PATIENCE)

    class Slow:
        @cached_property
        def value(self):
            return [both.wait()]

    objects = [Slow(), Slow()]
    with ThreadPoolExecutor(2) as pool:
        values = list(pool.map(lambda each: each.value, objects))
    assert sorted(values) == [[0], [1]]
    assert objects[0].value is values[0]


def test_no_module_uses_the_cached_property_that_locks():
    files = [path for package in ("theorycalc", "verification") for path in (ROOT / package).rglob("*.py")]
    locking = re.compile(r"from functools import .*cached_property|@functools\.cached_property")
    assert [path.name for path in files if locking.search(path.read_text(encoding="utf-8"))] == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("block", [lambda: working_precision(7, terms=3), symbolic_work, styled, serial_blas])
def test_a_child_forked_during_another_threads_block_starts_afresh(block, monkeypatch):
    def settings():
        return ctx.prec, ctx.cap, mpmath.mp.prec, matplotlib.rcParams["axes.grid"]

    monkeypatch.setattr(mpmath.mp, "prec", 99)
    before = settings()
    with elsewhere(block()), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if (child := os.fork()) == 0:
            try:
                os._exit(0 if precision._LOCK.acquire(blocking=False) and settings() == before else 1)
            finally:
                os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_overlapping_searches_leave_the_global_generators_as_they_were(monkeypatch):
    import hypothesis

    find, entered, may_leave = hypothesis.find, threading.Semaphore(0), {}

    def paused_find(strategy, condition, **options):
        def paused(case):
            if threading.get_ident() not in may_leave:
                gate = may_leave[threading.get_ident()] = threading.Event()
                entered.release()
                assert gate.wait(PATIENCE)
            return condition(case)

        return find(strategy, paused, **options)

    def states():
        return random.getstate(), np.random.get_state()[1].tolist()

    monkeypatch.setattr(hypothesis, "find", paused_find)
    before, searches = states(), []
    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            searches.append(pool.submit(vf.check_lemma, "x^2 <= x", "x in [0, 2]"))
            assert entered.acquire(timeout=PATIENCE)
        for gate, search in zip(may_leave.values(), searches, strict=True):
            gate.set()
            assert search.result().verdict == "refuted"
    assert states() == before
