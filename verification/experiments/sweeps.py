"""Run a function over a grid, keeping each finished cell."""

from __future__ import annotations

import os
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import theorycalc
from theorycalc.core import checks
from theorycalc.core.checks import is_list
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.presentation import described
from theorycalc.core.progress import Progress
from theorycalc.core.text import plain
from theorycalc.formula.assignments import assignments, is_several
from verification.experiments import registry
from verification.experiments.cells import LABELS, ROW, read_rows
from verification.experiments.plans import Cell, Plan, make_plan
from verification.experiments.store import Store, open_store, release
from verification.experiments.workers import Finished, run_here, run_on_workers
from verification.montecarlo.processes import MAX_WORKERS
from verification.montecarlo.threads import core_count, thread_count

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_FAILURES_SHOWN = 5


def sweep(
    run: str | Callable[..., Any],
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    fixed: Mapping[str, Any] | None = None,
    repeats: int = 1,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    refresh: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> DataFrame:
    """Run a calculator or a simulation at every combination of a grid, in parallel, keeping each cell as it ends.

    A parameter of a formula, such as ``b`` in ``tanh(b*x)``, may stand in ``grid`` or ``fixed`` like an argument. The
    workers and their order change no result.

    Parameters
    ----------
    run : str or callable
        A public function or its name, or any function at the top level of an importable module.
    grid : mapping, optional
        For each argument that varies, its values.
    fixed : mapping, optional
        The other arguments.
    repeats : int, optional
        How often to run each cell of a function that takes a ``seed``.
    seed : int, optional
        A cell's own seed depends only on this, its arguments and its repeat.
    out : path, optional
        An SQLite file that stores the cells. A later sweep computes only what is missing there, and what an older
        version stored for a function that has since been corrected.
    refresh : bool, optional
        Whether to compute again every cell that an older version stored.
    workers : int, optional
        How many processes, of one thread each, run cells; by default, one a core.
    scheduler : str, optional
        The address of a Dask scheduler, to run on its cluster instead.
    progress : callable, optional
        Called as ``progress(done, total)`` while the work goes on.

    Returns
    -------
    DataFrame
        In grid order: the grid's columns, ``repeat`` and ``seed`` for a simulation, and the result's fields.
        ``failure`` holds the message of a cell that raised an error, which is tried again the next time.

    Raises
    ------
    InputError
        If the function or an argument's name is unknown, a required argument is missing, or ``out`` is no store.

    Examples
    --------
    >>> import verification as vf
    >>> vf.sweep("gaussian_mean", fixed={"f": "x^4"}, grid={"std": [1, 2]}, workers=1).value.round(9).tolist()
    [3.0, 48.0]
    """
    checks.callback("progress", progress)
    plan = make_plan(run, grid=grid, fixed=fixed, repeats=repeats, seed=seed)
    if workers is not None:
        workers = checks.integer("workers", workers, at_least=1, at_most=MAX_WORKERS)
    if scheduler is not None and (workers is not None or not isinstance(scheduler, str) or not scheduler.strip()):
        raise InputError(f"scheduler is {quoted(scheduler)}. Give either a Dask scheduler's address, or workers.")
    cutoffs = [theorycalc.__version__] if checks.flag("refresh", refresh) else None

    def is_stored(cell: Cell) -> bool:
        since = cutoffs or registry.corrections(plan.function, cell.parameters.values())
        return store.has_result(cell.key, since=max(map(release, since), default=[]))

    with open_store(out) as store:
        with store.reading():
            pending = array("l", (k for k in range(len(plan)) if not is_stored(plan.cell(k))))
        done = 0

        def deliver(finished: Finished) -> None:
            nonlocal done
            store.add(finished)
            done += len(finished)
            if progress is not None:
                progress(done, len(pending))

        if pending:
            deliver([])
            _compute(plan, map(plan.cell, pending), len(pending), deliver, workers, scheduler)
        with store.reading():
            table = _table(plan, store)
    if not plan.simulates and checks.integer("repeats", repeats) > 1:
        table.attrs["notes"].append(f"{plan.function} draws no random numbers, so each cell ran once.")
    table.attrs |= {"computed": len(pending), "reused": len(plan) - len(pending)}
    return table


def _compute(
    plan: Plan,
    cells: Iterable[Cell],
    count: int,
    deliver: Callable[[Finished], None],
    workers: int | None,
    scheduler: str | None,
) -> None:
    if scheduler is not None:
        from verification.experiments.cluster import run_on_cluster

        run_on_cluster(cells, deliver, address=scheduler.strip(), revision=plan.revision)
        return
    backends = [plan.fixed.get("backend"), *plan.grid.get("backend", ())]
    on_gpu = any(str(backend).strip().lower() == "cupy" for backend in backends)
    processes = min(count, workers or (1 if on_gpu else core_count()))
    # Cores that a sweep of few cells would leave idle go to the engine's threads.
    threads = max(1, (workers or thread_count()) // processes)
    if processes == 1:
        run_here(cells, deliver, threads=threads)
    else:
        run_on_workers(cells, deliver, workers=processes, threads=threads)


def _table(plan: Plan, store: Store) -> DataFrame:
    import pandas as pd

    settings: dict[str, list[Any]] = {name: [] for name in [*plan.grid, *("repeat", "seed") * plan.simulates]}
    results: dict[str, list[Any]] = {}
    failures: list[str | None] = []
    examples: dict[str, str] = {}
    versions: Counter[str] = Counter()
    causes: Counter[bool] = Counter()
    for index, cell in enumerate(map(plan.cell, range(len(plan)))):
        outcome, version = store.outcome(cell.key)
        versions[version] += 1
        given = plan.settings(index) | ({"repeat": cell.repeat, "seed": cell.seed} if plan.simulates else {})
        if outcome.failure is not None:
            causes[bool(outcome.bad_input)] += 1
            if len(examples) < _MOST_FAILURES_SHOWN and outcome.failure not in examples:
                place = plain({name: given[name] for name in settings if name != "seed"}, 6)
                examples[outcome.failure] = f"Failed{f' at {place}' if place else ''}: {outcome.failure}"
        for row in [{}] if outcome.result is None else read_rows(outcome.result):
            for name in row:
                if name not in results:
                    results[name] = [None] * len(failures)
            for values, columns in ((given, settings), (row, results)):
                for name, column in columns.items():
                    column.append(values.get(name))
            failures.append(outcome.failure)
    notes = list(examples.values())
    if causes:
        notes.append(f"{causes.total():,} of {len(plan):,} cells failed. The same sweep tries them again.")
    notes += [
        f"{count:,} cells were computed by theorycalc {version}, and no correction since then affects them. "
        "--refresh (refresh=True in Python) computes them again."
        for version, count in versions.items()
        if version != theorycalc.__version__
    ]
    columns = {name: _counts(column) for name, column in settings.items()}
    for name, column in results.items():
        # A result often repeats an argument. One that differs from it, as a chosen value may, is kept beside it.
        echo = name in settings and all(a is None or a == b for a, b in zip(column, settings[name], strict=True))
        if not echo:
            columns[f"{name}_result" if name in settings or name == "failure" else name] = column
    series = {name: pd.Series(column, dtype=_column_type(column)) for name, column in columns.items()}
    table = pd.DataFrame(series | {"failure": pd.Series(failures, dtype=object)})
    labels = [name for name in _labels(plan) if name in results and name not in plan.grid]
    table.attrs = {
        "by": [*plan.grid, *labels],
        "labels": labels,
        "notes": notes,
        "failed": causes.total(),
        "bad_input": causes[True],
    }
    shown = {name: name for name in table if name not in ("seed", "failure") and not any(map(is_list, table[name]))}
    keys, drawing = len(table.attrs["by"]) + ("repeat" in table), "verification.experiments.plots:draw_sweep"
    return described(table, plan.function, shown, keys=keys, plot=drawing)


def _labels(plan: Plan) -> list[str]:
    """The columns that tell the rows of one cell apart. A table over parameters has one for each."""
    if plan.function not in LABELS:
        return [ROW]
    lists = [name for name, value in assignments(plan.fixed.get("at")).items() if is_several(value)]
    return [*LABELS[plan.function], *lists]


def _counts(column: list[Any]) -> list[Any]:
    """An axis such as 100, 1e4 as the integers that it stands for; any other as it is."""
    mixed = set(map(type, column)) == {int, float}
    whole = mixed and all(type(value) is int or (value.is_integer() and abs(value) < 2**53) for value in column)
    return list(map(int, column)) if whole else column


def _column_type(column: list[Any]) -> type | None:
    """A column's dtype, or None to infer it. pandas would turn integers with a gap into rounded floats."""
    kinds = set(map(type, column))
    if kinds - {int, type(None)} == {float} and all(type(v) is not int or abs(v) < 2**53 for v in column):
        return float
    plain_integers = kinds == {int} and all(abs(value) < 2**63 for value in column)
    return None if plain_integers or kinds in ({bool}, {str}) else object
