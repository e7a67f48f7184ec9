"""A user's learning curve: read from a table, and set beside the rate of Theorem 9."""

import math
from dataclasses import dataclass
from typing import Any

from theorycalc.core.errors import InputError
from theorycalc.core.results import Record, Row
from theorycalc.core.tables.reader import RowFault, read_table
from theorycalc.smoothness.rates import Rate, bound_curve
from verification.montecarlo.intervals import fit_slope
from verification.simulations.smoothness.fitting import Fit, fit_rate


def read_curve(path: str) -> tuple[tuple[list[float], list[float]], list[str]]:
    """The file's usable points, and what is wrong with its other rows."""
    aliases = {"n": ["samples", "sample size"], "error": ["mse", "risk", "loss", "test error"]}
    table = read_table(path, numbers=("n", "error"), aliases=aliases)
    sizes, errors, problems = [], [], list(table.problems)
    for row in table.rows:
        n, error = float(row.numbers["n"]), float(row.numbers["error"])
        if 1 <= n < math.inf and 0 < error < math.inf:
            sizes.append(n)
            errors.append(error)
        else:
            problems.append(
                RowFault(row.line, f"n must be at least 1 and error above 0, but they are {n:g} and {error:g}.")
            )
    messages = [f"{table.name}, {problem}" for problem in sorted(problems)]
    if len(sizes) < 3 or len(set(sizes)) < 2:
        cause = f"a fit needs 3 rows, not all at one n, but {table.name} has {len(sizes)} usable ones."
        raise InputError("\n".join([cause, *messages[:5]]))
    return (sizes, errors), messages


@dataclass(frozen=True, kw_only=True, repr=False)
class FittedRate(Record):
    """A rate, with a measured curve's exponent under the key ``fit``."""

    rate: Rate
    fit: Fit
    bound_exponent: float | None

    def title(self) -> str:
        return self.rate.title()

    def rows(self) -> list[Row]:
        theory, rows = self.rate.exponent, [*self.rate.rows(), *self.fit.rows()]
        if theory is not None:
            place = "below" if theory < self.fit.low else "above" if theory > self.fit.high else "within"
            rows.append(Row("theory's exponent", theory, f"({place} the interval)", digits=6))
        if self.bound_exponent is not None:
            rows.append(Row("with its logarithms", self.bound_exponent, "(the bound, fitted at the same n)", digits=6))
        return rows

    def remarks(self) -> list[str]:
        caveat = "Note: the theory's exponent is for the mean squared error of the worst target, as n → ∞."
        return [*self.rate.remarks(), caveat]

    def fields(self) -> dict[str, Any]:
        return {**self.rate.fields(), "fit": {**self.fit.fields(), "bound_exponent": self.bound_exponent}}


def with_fit(result: Rate, sizes: list[float], errors: list[float]) -> FittedRate:
    """The rate beside the exponent of the measured errors, and that of its own bound at the same sizes."""
    logs, curve = [math.log(n) for n in sizes], bound_curve(result)
    bound = [curve.log_value(x) for x in logs] if curve and min(sizes) > 1 else None
    return FittedRate(
        rate=result, fit=fit_rate(sizes, errors), bound_exponent=-fit_slope(logs, bound).slope if bound else None
    )
