import threading
import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from theorycalc.core.errors import AccuracyError, InputError
from verification.montecarlo.backends import get_backend
from verification.montecarlo.blocks import check_samples, for_each, map_ordered, sum_blocks
from verification.montecarlo.threads import serial_blas, thread_count, use_threads

NUMPY = get_backend()


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def test_items_run_at_once_and_arrive_in_order():
    ended = [threading.Event() for _ in range(3)]

    def work(k):
        assert k == 2 or ended[k + 1].wait(30)
        ended[k].set()
        return k

    with use_threads(3):
        assert map_ordered(work, range(3), backend=NUMPY) == [0, 1, 2]


def test_workers_use_one_thread_and_the_limit_is_lifted_afterwards():
    with threadpool_limits(2), use_threads(2):
        before = blas_threads()
        seen = map_ordered(lambda _: (thread_count(), blas_threads() - {1}), range(2), backend=NUMPY)
        assert seen == [(1, set())] * 2
        assert blas_threads() == before


def test_an_outer_limit_is_honoured(monkeypatch):
    monkeypatch.delenv("THEORYCALC_THREADS", raising=False)
    free = thread_count()
    with serial_blas():
        assert thread_count() == free
    with threadpool_limits(1):
        assert thread_count() == 1 or not blas_threads()
    monkeypatch.setenv("THEORYCALC_THREADS", "7")
    assert thread_count() == 7
    monkeypatch.setenv("THEORYCALC_THREADS", "many")
    with pytest.raises(InputError, match="THEORYCALC_THREADS"):
        thread_count()


def test_ctrl_c_stops_endless_work_and_leaves_no_thread():
    started, before = [], threading.active_count()

    def interrupt(done, total):
        raise KeyboardInterrupt

    with use_threads(3), pytest.raises(KeyboardInterrupt):
        for_each(started.append, range(10**15), repr, backend=NUMPY, progress=interrupt)
    assert len(started) <= 6
    assert threading.active_count() == before


def test_a_workers_error_reaches_the_caller():
    with use_threads(2), pytest.raises(ZeroDivisionError):
        map_ordered(lambda k: 1 / (k - 5), range(100), backend=NUMPY)


def test_sums_are_kept_in_float64_and_progress_counts_samples(backend):
    device, reports, terms = get_backend(backend), [], iter([2.0**30, 1, 1])

    def draw(stream, count):
        return device.asarray(next(terms)), count

    with use_threads(1):
        sums = sum_blocks(draw, 25, backend=device, seed=0, rows=10, progress=lambda *done: reports.append(done))
    assert list(map(float, sums)) == [2**30 + 2, 25]
    assert reports == [(10, 25), (20, 25), (25, 25)]


def test_a_second_pass_meets_the_same_data(backend):
    device = get_backend(backend)
    first, second, other = (
        float(sum_blocks(draw, 50, backend=device, seed=0, key=[key], rows=8)[0])
        for draw, key in (
            (lambda stream, n: [stream.normal(n).sum(), stream.uniform(n).sum()], "data"),
            (lambda stream, n: [stream.normal(n).sum()], "data"),
            (lambda stream, n: [stream.normal(n).sum()], "test"),
        )
    )
    assert first == second != other


def test_memory_does_not_grow_with_the_samples():
    tracemalloc.start()
    try:
        with use_threads(2):
            for samples in (1, 1000):
                tracemalloc.reset_peak()
                sum_blocks(lambda stream, n: [np.ones(10**4)], samples, backend=NUMPY, seed=0, rows=1)
        assert tracemalloc.get_traced_memory()[1] < 20 * 8 * 10**4
    finally:
        tracemalloc.stop()


def test_sample_counts_are_checked():
    assert check_samples(1e6) == 10**6
    with pytest.raises(InputError, match="samples must be at least 2"):
        check_samples(1)
    with pytest.raises(AccuracyError, match="past the limit"):
        check_samples(1e13)
