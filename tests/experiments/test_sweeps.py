import itertools
import math
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from pandas.testing import assert_frame_equal

import theorycalc as tc
import verification as vf
from tests.experiments import cells
from verification.experiments.plans import make_plan
from verification.experiments.summaries import summarize
from verification.montecarlo.intervals import bootstrap_interval


def noisy(levels=(0, 1, 2), **options):
    return vf.sweep(cells.noisy, **{"grid": {"level": levels}, "repeats": 2, "workers": 1, **options})


def test_rows_are_the_functions_own_results_in_grid_order():
    table = vf.sweep(tc.gaussian_mean, grid={"f": ["x^2", "x^4"], "std": np.array([2, 1])}, repeats=3, workers=1)
    assert table[["f", "std", "value"]].values.tolist() == [["x^2", 2, 4], ["x^2", 1, 1], ["x^4", 2, 48], ["x^4", 1, 3]]
    assert "each cell ran once" in table.attrs["notes"][0]


def test_the_recorded_seed_reproduces_a_simulation():
    fixed = {"w": [0.1, 0.2], "u": [1, 0], "samples": 500}
    table = vf.sweep("estimate_gradient", fixed=fixed, repeats=2, workers=1)
    assert table[["repeat", "row"]].values.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert table.value[2:].tolist() == vf.estimate_gradient(**fixed, seed=table.seed[2]).value.tolist()
    assert table.seed.nunique() == 2


def test_results_keep_their_values_through_the_store():
    (row,) = vf.sweep(cells.shapes, grid={"level": [1]}).to_dict("records")
    assert row.pop("huge") == 7**9000
    assert row == {"level": 1, "level_result": 2, "ends": [-math.inf, 0.5], "inner_flag": True, "failure": None}


def test_a_grown_grid_computes_only_its_new_cells(tmp_path):
    out, reports = tmp_path / "results", []
    noisy(out=out)
    grown = noisy([5, 2.0, 0, 1], repeats=3, out=out, progress=lambda *report: reports.append(report))
    assert (reports[0], reports[-1]) == ((0, 6), (6, 6))
    assert_frame_equal(grown, noisy([5, 2.0, 0, 1], repeats=3))
    assert noisy(out=out, fixed={"spread": 1}).attrs["computed"] == 0


@pytest.mark.parametrize("change", [{"seed": 1}, {"fixed": {"spread": 1 + 1e-15}}])
def test_a_changed_setting_reuses_nothing(tmp_path, change):
    before, after = (noisy(out=tmp_path / "results", **options) for options in ({}, change))
    assert after.attrs["reused"] == 0
    assert not set(before.seed) & set(after.seed)


def test_an_edited_function_reuses_nothing(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for body in ("1", "20"):
        (tmp_path / "mine.py").write_text(f"def answer():\n    return {body}\n")
        assert vf.sweep(__import__("mine").answer, out=tmp_path / "results").value.tolist() == [int(body)]
        function = sys.modules["mine"].answer
        (tmp_path / "mine.py").write_text("# edited, but not reloaded")
        with pytest.raises(tc.InputError, match="changed since it was imported"):
            vf.sweep(function)
        del sys.modules["mine"]


@given(st.lists(st.integers(-5, 5), min_size=1, unique=True), st.permutations([0.5, 1, Fraction(1, 3)]))
def test_a_cell_depends_on_its_arguments_and_not_its_place(levels, spreads):
    plan = make_plan(cells.noisy, grid={"spread": spreads, "level": levels}, fixed=None, repeats=2, seed=3)
    found = [plan.cell(k) for k in range(len(plan))]
    assert len({cell.key for cell in found}) == len({cell.seed for cell in found}) == 6 * len(levels)
    alone = make_plan(
        cells.noisy, grid={}, fixed={"level": float(levels[-1]), "spread": spreads[-1]}, repeats=2, seed=3
    )
    assert alone.cell(1) == found[-1]


def test_a_number_that_no_float_holds_stays_exact():
    levels = [Fraction(10**400), Decimal("inf"), Fraction(1, 10**400), Decimal("0.1")]
    plan = make_plan(cells.noisy, grid={"level": levels}, fixed=None, repeats=1, seed=0)
    assert plan.grid["level"] == [*map(str, levels[:3]), 0.1]


def test_a_repeated_failure_does_not_hide_another():
    table = vf.sweep("gaussian_mean", grid={"f": ["y", "z"], "std": range(1, 7)}, workers=1)
    assert [note.split(":")[0] for note in table.attrs["notes"][:-1]] == [f"Failed at f = {f}, std = 1" for f in "yz"]


def test_workers_change_no_result():
    assert_frame_equal(noisy(range(40), workers=2), noisy(range(40)), check_exact=True)


def test_workers_do_not_oversubscribe():
    table = vf.sweep(cells.threads, grid={"level": range(3)}, workers=2)
    assert set(table.blas) == set(table.engine) == {1}


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failing_cell_is_recorded_and_tried_again(tmp_path, workers):
    for computed in (3, 2):
        table = vf.sweep(cells.fussy, grid={"level": [0, 1, 2]}, out=tmp_path / "results", workers=workers)
        assert table.attrs["computed"] == computed
    assert table.failure.tolist() == ["ZeroDivisionError: division by zero", "level must not be 1.", None]
    assert (table.value[2], table["count"][2]) == (0.5, 2**62 + 1)


def test_a_workers_standard_input_is_empty_and_not_the_pipe_that_it_listens_to():
    assert vf.sweep(cells.reads_input, grid={"level": range(2)}, workers=2).value.tolist() == ["", ""]


def test_a_cell_that_kills_its_worker_costs_no_other():
    table = vf.sweep(cells.fatal, grid={"level": range(5)}, workers=2)
    assert table.value.dropna().tolist() == [0, 2, 3, 4]
    assert "died twice (status 9)" in table.failure[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"run": "gausian_mean"}, 'Did you mean "gaussian_mean"'),
        ({"run": "os:system"}, "no calculator or simulation"),
        ({"run": "periodic.exports"}, "no calculator or simulation"),
        ({"run": "experiments.reproduce"}, "no calculator or simulation"),
        ({"run": lambda level: level}, "top level of a module"),
        ({"grid": {"levl": [1]}}, 'Did you mean "level"'),
        ({"grid": {"level": 1}}, "must be a list"),
        ({"grid": {"level": []}}, "empty list"),
        ({"grid": {"level": [1, 1.0]}}, "twice"),
        ({"grid": {"level": [np.sin]}}, "cannot store"),
        ({"grid": {}}, "needs level"),
        ({"fixed": {"level": 1}}, "both grid and fixed"),
        ({"fixed": {"seed": 1}}, "each cell gets its own"),
        ({"fixed": {"repeats": 1}}, "goes above"),
        ({"repeats": 0}, "repeats must be at least 1"),
        ({"workers": 0}, "workers must be at least 1"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "either"),
    ],
)
def test_bad_settings_are_refused_before_any_work(tmp_path, options, cause):
    with pytest.raises(tc.InputError, match=cause):
        vf.sweep(**{"run": cells.noisy, "grid": {"level": [1]}, **options}, out=tmp_path / "results")
    assert not list(tmp_path.iterdir())


def test_a_vast_grid_is_refused_at_once():
    with pytest.raises(tc.AccuracyError, match="past the limit"):
        noisy(repeats=10**30)


@pytest.mark.parametrize(
    "grid",
    [
        lambda: {"level": range(2_000_000)},
        lambda: {"level": itertools.count()},
        lambda: {"level": range(2000), "spread": range(2000)},
    ],
)
def test_a_vast_grid_is_refused_before_any_value_is_read(monkeypatch, grid):
    monkeypatch.delattr("verification.experiments.plans._setting")
    with pytest.raises(tc.AccuracyError, match="limit of 1,000,000"):
        noisy(grid=grid())


def test_a_summary_has_each_cells_mean_and_interval():
    table = noisy([7, 3], repeats=30)
    summary = summarize(table)
    assert list(summary) == ["level", "runs", "value", "value_low", "value_high", "failure"]
    for row in summary.itertuples():
        values = table.value[table.level == row.level]
        assert (row.runs, row.value) == (30, pytest.approx(values.mean()))
        assert (row.value_low, row.value_high) == bootstrap_interval(values)
        assert row.value_high - row.value_low == pytest.approx(2 * 1.96 * values.sem(), rel=0.1)


def test_a_summary_keeps_missing_keys_and_failures_apart():
    table = pd.DataFrame(
        {
            "eta": [math.nan] * 3 + [1],
            "risk": [1, 3, math.nan, 5],
            "word": list("abcd"),
            "failure": [None, None, "x", None],
        }
    )
    summary = summarize(table, by=["eta"])
    assert summary.runs.tolist() == [2, 1, 1]
    assert summary.word.tolist() == ["varies", "c", "d"]
    np.testing.assert_array_equal(summary[["risk", "risk_low"]], [[2, 1], [math.nan] * 2, [5, math.nan]])
    for options, cause in (
        ({}, "by must name"),
        ({"by": "eat"}, '"eta"'),
        ({"by": "eta", "values": "word"}, "numbers"),
    ):
        with pytest.raises(tc.InputError, match=cause):
            summarize(table, **options)


def test_a_calculators_summary_rounds_nothing():
    summary = summarize(vf.sweep(cells.fussy, grid={"level": [2, 4]}, workers=1))
    assert summary["count"].tolist() == [2**62 + 1] * 2
    assert "count_low" not in summary
