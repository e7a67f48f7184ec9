"""The exponent of a measured learning curve."""

from dataclasses import dataclass

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.core.results import Record, Row
from verification.montecarlo.intervals import fit_slope


@dataclass(frozen=True, kw_only=True, repr=False)
class Fit(Record):
    """The least-squares law log error = intercept − exponent·log n, with a 95% interval from ``low`` to ``high``."""

    exponent: float
    stderr: float
    low: float
    high: float
    intercept: float
    points: int

    def title(self) -> str:
        return "Power law fitted to a learning curve"

    def rows(self) -> list[Row]:
        return [
            Row("fitted exponent", self.exponent, f"± {self.stderr:.2g}, from {self.points:,} points", digits=6),
            Row("95% interval", f"[{self.low:.6g}, {self.high:.6g}]"),
        ]


def fit_rate(n: object, error: object) -> Fit:
    """Fit error ∝ n^(−exponent) on logarithmic axes. To compare with Theorem 9, give mean squared errors.

    The interval is Student's, so it takes the points to scatter independently about one line.
    """
    sizes, errors = checks.array("n", n, ndim=(1,)), checks.array("error", error, ndim=(1,))
    for name, values in (("n", sizes), ("error", errors)):
        if values.min() <= 0:
            raise InputError(f"{name} must be positive, but {name}[{np.argmin(values)}] is {values.min():g}.")
    if len(sizes) != len(errors) or len(sizes) < 3 or np.ptp(np.log(sizes)) == 0:
        raise InputError(
            f"a fit needs at least 3 pairs of n and error, not all at one n, but there are {len(sizes):,} values of n "
            f"({len(set(sizes)):,} distinct) and {len(errors):,} of error."
        )
    line = fit_slope(np.log(sizes), np.log(errors))
    return Fit(
        exponent=-line.slope,
        stderr=line.stderr,
        low=-line.high,
        high=-line.low,
        intercept=line.intercept,
        points=len(sizes),
    )
