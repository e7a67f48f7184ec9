"""τ* over many pairs, and the loss along κ, as DataFrames."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from theorycalc.core import checks
from theorycalc.core.broadcasting import Reals
from theorycalc.core.errors import InputError, TheoryCalcError
from theorycalc.core.figures import figure_path
from theorycalc.core.presentation import described, present
from theorycalc.core.progress import Progress
from theorycalc.formula import assignments
from theorycalc.formula.assignments import At
from theorycalc.formula.constants import constant_value
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import ActivationLike, as_pair, with_values
from theorycalc.gaussian.smoothing.templates import Template, is_plain
from theorycalc.onestep.tau import pair_lists, plots, tolerances as tol
from theorycalc.onestep.tau.cohort import solved_together
from theorycalc.onestep.tau.curves import default_kappas, loss_curve
from theorycalc.onestep.tau.general_forms import GeneralForms
from theorycalc.onestep.tau.pair_lists import Grid, Pairs
from theorycalc.onestep.tau.result import TauStar, pair_text
from theorycalc.onestep.tau.solve import Settings, checked_settings, solved, tau_star
from theorycalc.onestep.tau.teacher import Teachers

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("tau", "kappa", "error", "status", "minimizers", "kernel_bound", "beats_kernel", "failed_hypotheses")
_OCCASIONAL = ("kappa_near", "log_kappa")
_FORMULAS = ("tau_formula", "kappa_formula")
_FAILED = {"status": "failed", "minimizers": (), "beats_kernel": False, "failed_hypotheses": ()}  # and NaN elsewhere
_RUN = 1000  # points that are sorted into cohorts at a time, between reports of progress: about a second
_HEADINGS = {
    "tau": "τ*",
    "kappa": "κ*",
    "log_kappa": "log |κ*|",
    "scale": "scale",
    "status": "status",
    "kernel_bound": "‖P>1 f*‖²",
    "beats_kernel": "10τ* < it",
    "tau_digits": "τ* digits",
    "kappa_digits": "κ* digits",
    "enclosure": "τ* proved in",
    "verdict": "simulation",
}
_MOST_PROBLEMS = 20  # in one message


def tau_table(
    students: Iterable[ActivationLike] | ActivationLike | None = None,
    teachers: Iterable[ActivationLike] | ActivationLike | None = None,
    *,
    pairs: str | os.PathLike[str] | pd.DataFrame | Iterable[tuple[ActivationLike, ActivationLike]] | None = None,
    at: At = None,
    center: bool = False,
    rescale: bool = False,
    digits: int | None = None,
    certify: bool = False,
    tolerance: float = 1e-6,
    plot: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """``tau_star`` for every student with every teacher, at every point of a grid of their parameters.

    Parameters
    ----------
    students, teachers
        Activations, or one.
    pairs
        In their place: a list of (student, teacher), or a DataFrame or a file with those two columns. Its other
        columns are carried through.
    at
        For each parameter a number, a list, or a range such as ``"0.5:2:16"``. Each gets a column.
    center, rescale, digits, certify, tolerance
        As for ``tau_star``.
    plot
        A file for a figure: curves over one parameter, and a heat map over two or over the pairs.
    progress
        Called with the rows done and the rows in all.

    Returns
    -------
    DataFrame
        One row a pair and point. One with no result has the status ``failed``, and its reason in ``problem``.
        ``attrs["problems"]`` lists those, and the rows of a file that could not be read.

    Raises
    ------
    InputError
        If a student or a teacher cannot be read, or a parameter has no value.
    InputError, AccuracyError
        If no row has a result.

    Examples
    --------
    >>> import theorycalc as tc
    >>> tc.tau_table("erf(b*x)", "erf", at={"b": [0.5, 2]})[["b", "tau", "kappa"]]
         b  tau    kappa
    0  0.5  0.0  2.44949
    1  2.0  0.0  1.50000
    """
    settings = checked_settings(center=center, rescale=rescale, digits=digits, certify=certify, tolerance=tolerance)
    checks.callback("progress", progress)
    if plot is not None and not isinstance(plot, str | os.PathLike):
        raise InputError("plot must be the name of a file, such as map.png.")
    path = None if plot is None else figure_path(plot)
    if (students is None, teachers is None) != (pairs is not None,) * 2:
        raise InputError("give students and teachers, or else only pairs.")
    axes = assignments.axes(at)
    rows = pair_lists.crossed(students, teachers, axes) if pairs is None else pair_lists.listed(pairs)
    if path:
        plots.varying(axes)
    table = as_table(solved_rows(rows, axes, settings, progress), rows, axes, settings)
    if path:
        present(table).draw(path)
    return table


class Solved(NamedTuple):
    """A pair at the ``values`` of its parameters, with its result or the reason that it has none."""

    grid: Grid
    values: Mapping[str, Expr]
    outcome: TauStar | TheoryCalcError

    @property
    def name(self) -> str:
        return self.grid.pair.name + (f" at {assignments.written(self.values)}" if self.values else "")


def solved_rows(
    pairs: Pairs, axes: Mapping[str, list[Expr]], settings: Settings, progress: Progress | None
) -> list[Solved]:
    """Each row of a table. A teacher is prepared once, however many students it has."""
    grids, teachers = pair_lists.grids(pairs, axes), Teachers()
    rows: list[Solved] = []
    total = sum(grid.size for grid in grids)
    for grid in grids:
        for row in _over_grid(grid, teachers, settings):
            rows.append(row)
            if progress:
                progress(len(rows), total)
    return rows


def _over_grid(grid: Grid, teachers: Teachers, settings: Settings) -> Iterator[Solved]:
    pair, general = grid.pair, GeneralForms(grid.pair.student, grid.pair.teacher)
    points = grid.points()
    while run := list(islice(points, _RUN)):
        found = _together(grid, run, teachers, settings)
        for place, values in enumerate(run):
            try:
                if (result := found.get(place)) is None:
                    student = with_values(pair.student, "student", values)
                    result = solved(student, teachers.prepared(pair.teacher, values), settings)
                forms = general.at(values, result)
                yield Solved(grid, values, replace(result, **forms) if forms else result)
            except TheoryCalcError as error:
                yield Solved(grid, values, error.with_traceback(None))


def _together(grid: Grid, run: list[dict[str, Expr]], teachers: Teachers, settings: Settings) -> dict[int, TauStar]:
    """The results that cohorts give for a run of points, by their places in it."""
    if grid.families is None or settings.rescale or settings.certify or settings.digits is not None:
        return {}
    student, teacher = grid.families
    if student.expr is None or not is_plain(student.expr):
        return {}
    groups: dict[tuple[Expr | None, ...], list[int]] = {}
    for place, values in enumerate(run):
        groups.setdefault(tuple(map(values.get, teacher.parameters)), []).append(place)
    template = Template(student.expr)
    results: dict[int, TauStar] = {}
    for group in groups.values():
        if len(group) < tol.LEAST_COHORT:
            continue
        for places in np.array_split(group, math.ceil(len(group) / tol.COHORT)):
            points = [run[place] for place in places]
            with suppress(TheoryCalcError):
                shared = teachers.prepared(grid.pair.teacher, points[0])
                found = solved_together(student, template, points, shared, settings)
                results |= {int(places[k]): result for k, result in found.items()}
    return results


def as_table(rows: list[Solved], pairs: Pairs, axes: Mapping[str, list[Expr]], settings: Settings) -> pd.DataFrame:
    """The rows as ``tau_table`` gives them. Its ``attrs`` name the columns of the parameters and of the user's own."""
    import pandas as pd

    failures = [(row.name, row.outcome) for row in rows if isinstance(row.outcome, TheoryCalcError)]
    problems = [*pairs.problems, *(f"{name}: {str(error).splitlines()[0]}" for name, error in failures)]
    invalid = bool(pairs.problems) or any(isinstance(error, InputError) for _, error in failures)
    if len(failures) == len(rows):
        shown = problems[:_MOST_PROBLEMS] + (["…"] if problems[_MOST_PROBLEMS:] else [])
        raise (InputError if invalid else type(failures[0][1]))("no pair has a result.\n  " + "\n  ".join(shown))
    results = _result_columns([row.outcome for row in rows if isinstance(row.outcome, TauStar)], settings)
    # A user's own column keeps its values even when it has the name of one of ours.
    taken = {"student", "teacher", "problem", "verdict", "verification", *results}
    parameters = {name: f"input_{name}" if name in taken else name for name in axes}
    taken |= set(parameters.values())
    carried = {name: f"input_{name}" if name in taken else name for name in rows[0].grid.pair.cells}
    records = []
    for grid, values, outcome in rows:
        labels = [f.label for f in grid.families] if grid.families else map(str, (grid.pair.student, grid.pair.teacher))
        record: dict[str, Any] = dict(zip(("student", "teacher"), labels, strict=True))
        record |= {parameters[name]: constant_value(values[name]) if name in values else math.nan for name in axes}
        record |= {carried[name]: cell for name, cell in grid.pair.cells.items()}
        if isinstance(outcome, TauStar):
            record |= {name: getattr(outcome, name) for name in results}
        else:
            record |= {name: _FAILED.get(name, math.nan) for name in results} | {"problem": str(outcome)}
        records.append(record)
    table = pd.DataFrame(records)
    table.attrs = {
        "parameters": list(parameters.values()),
        "carried": list(carried.values()),
        "problems": problems,
        "bad_input": invalid,
        "rescale": settings.rescale,
        "center": settings.center,
    }
    title = ["τ* of each pair", *["centred"] * settings.center, *["at the best scale"] * settings.rescale]
    keys = ["student", "teacher", *parameters.values()]
    headings = {column: column for column in (*keys, *carried.values())} | _HEADINGS
    drawing = "theorycalc.onestep.tau.plots:draw_tau_table"
    return described(table, ", ".join(title), headings, keys=len(keys), plot=drawing)


def _result_columns(results: list[TauStar], settings: Settings) -> list[str]:
    columns = list(_COLUMNS)
    if settings.rescale:
        columns.insert(columns.index("error"), "scale")
    if settings.digits is not None:
        columns += ["tau_digits", "kappa_digits"]
    if settings.certify:
        columns += ["enclosure", "kappa_enclosure"]
    columns += [name for name in _OCCASIONAL if any(getattr(result, name) is not None for result in results)]
    return [*columns, *(_FORMULAS if any(result.tau_formula is not None for result in results) else ())]


def tau_curve(
    student: ActivationLike,
    teacher: ActivationLike,
    *,
    kappa: Reals | None = None,
    at: At = None,
    center: bool = False,
    rescale: bool = False,
) -> pd.DataFrame:
    """The loss L(κ) = E (σ*(x) − E σ(κx + z))² of equation (2.6) of Ba et al., along κ.

    Parameters
    ----------
    student, teacher, at, center, rescale
        As for ``tau_star``.
    kappa
        The values of κ. By default they cover both signs, out to well past the minimiser.

    Returns
    -------
    DataFrame
        With the columns ``kappa``, ``loss`` and ``error``, and with ``rescale`` the best ``scale`` at each κ. Where L
        diverges or is too large to compute, ``loss`` and ``error`` are inf.

    Raises
    ------
    InputError, AccuracyError
        As ``tau_star`` does.

    Examples
    --------
    >>> import theorycalc as tc
    >>> tc.tau_curve("x^2", "x^2", kappa=[0, 1]).loss.round(9).tolist()
    [2.0, 1.0]
    """
    pair = as_pair(at, student=student, teacher=teacher)
    center, rescale = checks.flag("center", center), checks.flag("rescale", rescale)
    if kappa is None:
        result = tau_star(*pair, center=center, rescale=rescale)
        kappa = default_kappas(result.kappa, result.minimizers, result.kappa_near)
    curve = loss_curve(*pair, checks.array("kappa", kappa).ravel(), center=center, rescale=rescale)
    title = f"L(κ) for {pair_text(pair[0].label, pair[1].label, center=center, rescale=rescale)}"
    headings = {"kappa": "κ", "loss": "L(κ)", "scale": "scale", "error": "error"}
    return described(curve, title, headings, digits=12, plot="theorycalc.onestep.tau.plots:draw_loss_table")
