"""Check an asymptotic claim by the slope of a quantity against the size, on logarithmic axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import Array
from theorycalc.language.statement import RELATIONS
from verification.claims.callables import bind, describe
from verification.claims.verdict import Curve, Verdict
from verification.montecarlo.intervals import fit_slope
from verification.montecarlo.streams import derive_seed


def check_trend(
    measure: Callable[[np.random.Generator, Any], float],
    sizes: Sequence[float],
    *,
    relation: str = "<",
    exponent: float = 0,
    tolerance: float = 0.1,
    repeats: int = 8,
    confidence: float = 0.99,
    seed: int = 0,
) -> Verdict:
    """Judge how the mean of ``measure(rng, n)``, which must be positive, grows or decays like a power of the size n.

    The claim is that this power stands in the ``relation`` to ``exponent``: by default that the quantity tends to 0;
    with ``"<="`` that it is O(n^exponent); with ``"=="`` that it is of that order. No finite sizes decide a limit, so
    powers within ``tolerance`` of the exponent count as equal to it. The verdict is ``held`` if the whole confidence
    interval of the fitted slope agrees with the claim, ``refuted`` if none of it does, and else ``inconclusive``.
    """
    relation = checks.choice("relation", relation, RELATIONS)
    exponent, tolerance = checks.real("exponent", exponent), checks.real("tolerance", tolerance, above=0)
    repeats = checks.integer("repeats", repeats, at_least=1, at_most=10**6)
    confidence = checks.real("confidence", confidence, above=0, below=1)
    grid = np.unique(checks.array("sizes", sizes, ndim=(1,)))
    if len(grid) < 4 or grid[0] <= 0:
        raise InputError(f"sizes must hold at least 4 different positive numbers, but it is {quoted(sizes)}.")
    call = bind("measure", measure, [], leading=2)
    draws = np.array([_draws(call, size, repeats, seed) for size in grid.tolist()])
    means = draws.mean(axis=1)
    if means.min() <= 0:
        raise InputError(
            f"the mean of measure must be positive to have a slope, but it is {means.min():g} at the size "
            f"{grid[means.argmin()]:g}. Measure an absolute value or a square."
        )
    slope, intercept, low, high = _fit(np.log(grid), draws / means[:, None], np.log(means), confidence)
    least, most = {
        "<": (-math.inf, exponent - tolerance),
        "<=": (-math.inf, exponent + tolerance),
        "==": (exponent - tolerance, exponent + tolerance),
        ">=": (exponent - tolerance, math.inf),
        ">": (exponent + tolerance, math.inf),
    }[relation]
    verdict = "held" if least <= low and high <= most else "refuted" if high < least or low > most else "inconclusive"
    fitted = np.exp(intercept + slope * np.log(grid))
    return Verdict(
        statement=describe(measure),
        verdict=verdict,
        left=slope,
        right=exponent,
        slack=min(slope - least, most - slope),
        interval=(low, high),
        cases=draws.size,
        notes=(f"this is the trend from {grid[0]:g} to {grid[-1]:g}; the claim is slope {relation} {exponent:g}.",),
        _labels=("slope", "claimed exponent"),
        _curves=(Curve("size", math.nan, grid, means, fitted, fitted - means),),
    )


def _draws(call: Callable[..., Any], size: float, repeats: int, seed: int) -> list[float]:
    streams = (np.random.default_rng(derive_seed(seed, "trend", repr(size), k)) for k in range(repeats))
    argument = int(size) if size.is_integer() else size
    return [checks.real(f"measure at the size {size:g}", call(rng, argument, {})) for rng in streams]


def _fit(x: Array, relative: Array, y: Array, confidence: float) -> tuple[float, float, float, float]:
    """The slope, the intercept and the slope's interval.

    With repeats, their pooled scatter gives the interval, widened if the means stray further from the line than
    that explains. This has many more degrees of freedom than the few sizes have.
    """
    from scipy.special import stdtrit

    line = fit_slope(x, y, confidence=confidence)
    repeats = relative.shape[1]
    variances = relative.var(axis=1, ddof=1) / repeats if repeats > 1 else np.zeros(1)
    terms = variances * ((x - x.mean()) / np.sum((x - x.mean()) ** 2)) ** 2
    if line.stderr**2 >= 9 * terms.sum():
        return line.slope, line.intercept, line.low, line.high
    degrees = (repeats - 1) * terms.sum() ** 2 / np.sum(terms**2)  # Welch and Satterthwaite
    reach = float(stdtrit(degrees, (1 + confidence) / 2)) * max(math.sqrt(terms.sum()), line.stderr)
    return line.slope, line.intercept, line.slope - reach, line.slope + reach
