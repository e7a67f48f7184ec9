"""``tau`` for many pairs: from two lists, or from a user's table. A pair that fails does not cost the others."""

from pathlib import Path
from typing import Any

import pandas as pd

from theorycalc.cli.output import Report
from theorycalc.cli.progress import progress_bar
from theorycalc.cli.simulation import Verifier
from theorycalc.core.errors import InputError, TheoryCalcError
from theorycalc.onestep.tau.pair_lists import Pairs
from theorycalc.onestep.tau.solve import tau_star
from theorycalc.onestep.tau.tables import table_row
from verification.montecarlo.verdicts import exit_status

_HEADINGS = {
    "tau": "τ*",
    "kappa": "κ*",
    "status": "status",
    "kernel_bound": "‖P>1 f*‖²",
    "beats_kernel": "10τ* < it",
    "tau_digits": "τ* digits",
    "kappa_digits": "κ* digits",
    "enclosure": "τ* proved in",
    "verdict": "simulation",
}


def report(pairs: Pairs, settings: dict[str, Any], verifier: Verifier | None, plot: Path | None) -> Report:
    rows: list[dict[str, Any]] = []
    failures: list[tuple[str, TheoryCalcError]] = []
    carried: list[str] = []
    with progress_bar("pairs") as progress:
        for done, (name, cells) in enumerate(pairs.rows):
            progress(done, len(pairs.rows))
            try:
                row = _solved(cells["student"], cells["teacher"], settings, verifier)
            except TheoryCalcError as error:
                failures.append((name, error))
                continue
            # A user's own column keeps its values even when it has the name of one of ours.
            extra = {f"input_{k}" if k in row else k: v for k, v in cells.items() if k not in ("student", "teacher")}
            carried = list(extra)
            rows.append({"student": row["student"], "teacher": row["teacher"], **extra, **row})
    problems = [*pairs.problems, *(f"{name}: {str(error).splitlines()[0]}" for name, error in failures)]
    invalid = bool(pairs.problems) or any(isinstance(error, InputError) for _, error in failures)
    if not rows:
        raise (InputError if invalid else type(failures[0][1]))("no pair has a result.\n  " + "\n  ".join(problems))
    table = pd.DataFrame(rows)
    if plot:
        from theorycalc.onestep.tau.plots import draw_table

        draw_table(plot, table)
    flawed = sum(bool(row["failed_hypotheses"]) for row in rows)
    notes = [f"A hypothesis of Theorem 5 fails for {flawed} of these; --csv shows which."] * bool(flawed)
    verdicts = [row["verdict"] for row in rows if verifier]
    return Report(
        table,
        title="τ* of each pair" + ", centred" * settings["center"],
        headings={**{column: column for column in ("student", "teacher", *carried)}, **_HEADINGS},
        keys=2,
        notes=notes,
        problems=problems,
        exit_status=2 if invalid else 3 if failures else exit_status(verdicts),
    )


def _solved(student: str, teacher: str, settings: dict[str, Any], verifier: Verifier | None) -> dict[str, Any]:
    result = tau_star(student, teacher, **settings)
    if verifier is None:
        return table_row(result)
    from verification.simulations.gaussian import tau

    check = verifier.run(tau.check_tau, tau.SAMPLES, result, student, teacher, bar=False)
    return {**table_row(result), "verdict": check.verdict, "verification": check.to_dict()}
