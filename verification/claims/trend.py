"""Check an asymptotic claim by the slope of a quantity against the size, on logarithmic axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.language.logic import RELATIONS, STRICT
from verification.claims.binding import bind, describe
from verification.claims.slopes import EXACT, Limit, fit_line, limit_of_slope
from verification.claims.unread import is_breakdown
from verification.claims.verdict import Curve, Verdict
from verification.montecarlo.streams import derive_seed


class _Ceiling(float):
    """The default tolerance, of which a claim gets only as much as the noise and the curvature call for."""


_DEFAULT_TOLERANCE = _Ceiling(0.1)
# Curvature too slight to be seen can move a slope by about this many half-widths of its interval.
_HIDDEN_DRIFT = 3
_FEWEST_SIZES = 4
_SIDES = {"<": ("<",), "<=": ("<=",), "==": ("<=", ">="), ">=": (">=",), ">": (">",)}


def check_trend(
    measure: Callable[[np.random.Generator, Any], float],
    sizes: Sequence[float],
    *,
    relation: str = "<",
    exponent: float = 0,
    tolerance: float = _DEFAULT_TOLERANCE,
    repeats: int = 8,
    confidence: float = 0.99,
    seed: int = 0,
) -> Verdict:
    """Judge a claim about the power of n with which the mean of a random quantity grows or decays.

    The verdict is ``held`` if the whole confidence interval of the log-log slope agrees with the claim, ``refuted`` if
    none of it does, and else ``inconclusive``. If the means bend, the interval spans the limits of the curves that fit
    them: with a logarithm, a floor or a fading correction. A bend that is not seen to fade may take the slope any
    distance, so it decides nothing in that direction.

    Parameters
    ----------
    measure : callable
        ``measure(rng, n)`` gets a NumPy generator and a size, and returns one number. Its mean must be positive.
    sizes : sequence of float
        At least 4 different positive n.
    relation : {"<", "<=", ">", ">=", "=="}, optional
        How the power is claimed to stand to ``exponent``. By default the quantity tends to 0; with ``"<="`` it is
        O(n^exponent), and with ``"=="`` of that order.
    exponent : float, optional
        The claimed power.
    tolerance : float, optional
        Powers within a given tolerance of the exponent count as equal to it. Left at its default, it is only the most
        that is allowed for noise and curvature, so an exact power must match the exponent.
    repeats : int, optional
        The draws at each size.
    confidence : float, optional
        The level of the slope's interval.
    seed : int, optional
        One seed gives one result.

    Returns
    -------
    Verdict
        ``left`` is the fitted slope, ``interval`` its confidence interval, and ``right`` the exponent.

    Raises
    ------
    InputError
        If there are too few sizes, or a mean is not positive.

    Examples
    --------
    >>> import verification as vf
    >>> def error(rng, n):
    ...     return abs(rng.standard_normal(n).mean())
    >>> vf.claims.check_trend(error, [10, 100, 1000, 10000], relation="==", exponent=-0.5, repeats=100).verdict
    'held'
    """
    relation = checks.choice("relation", relation, RELATIONS)
    granted = not isinstance(tolerance, _Ceiling)
    exponent, tolerance = checks.real("exponent", exponent), checks.real("tolerance", tolerance, above=0)
    repeats = checks.integer("repeats", repeats, at_least=1, at_most=10**6)
    confidence = checks.real("confidence", confidence, above=0, below=1)
    grid = np.unique(checks.array("sizes", sizes, ndim=(1,)))
    if len(grid) < _FEWEST_SIZES or grid[0] <= 0:
        raise InputError(f"sizes must hold at least 4 different positive numbers, but it is {quoted(sizes)}.")
    call = bind("measure", measure, [], leading=2)
    rows: list[list[float]] = []
    faults: dict[float, ValueError] = {}
    for size in grid.tolist():
        try:
            rows.append(_draws(call, size, repeats, seed))
        except ValueError as fault:
            if not is_breakdown(fault) or len(faults) + 1 == len(grid):
                raise
            faults[size] = fault
    draws = np.array(rows)
    if faults:
        note = (
            f"at the size {', '.join(f'{size:g}' for size in faults)} linear algebra fails in floats "
            f"({faults[min(faults)]}), so the trend is not judged. Choose sizes at which measure has a value."
        )
        return Verdict(statement=describe(measure), verdict="inconclusive", cases=draws.size, notes=(note,))
    means = draws.mean(axis=1)
    if means.min() <= 0:
        raise InputError(
            f"the mean of measure must be positive to have a slope, but it is {means.min():g} at the size "
            f"{grid[means.argmin()]:g}. Measure an absolute value or a square."
        )
    x, y = np.log(grid), np.log(means)
    scattered = repeats > 1 and np.ptp(draws, axis=1).any()
    variances = (draws / means[:, None]).var(axis=1, ddof=1) / repeats if scattered else np.zeros_like(x)
    line = fit_line(x, y, variances, repeats, confidence)
    limit = limit_of_slope(x, y, variances, repeats, line, confidence)
    # Half the slope of log n at the last size: a slope nearer than that to the exponent hides no logarithm.
    flat = min(tolerance, 0.5 / max(x[-1], 1))
    judged = [_judge(side, limit, exponent, tolerance, flat, granted) for side in _SIDES[relation]]
    verdict, slack = min(judged, key=lambda pair: (("refuted", "inconclusive", "held").index(pair[0]), pair[1]))
    fitted = np.exp(line.intercept + line.slope * x)
    span = f"this is the trend from {grid[0]:g} to {grid[-1]:g}; the claim is slope {relation} {exponent:g}."
    return Verdict(
        statement=describe(measure),
        verdict=verdict,
        left=line.slope,
        right=exponent,
        slack=slack,
        interval=(line.low, line.high),
        cases=draws.size,
        notes=(span, limit.seen) if limit.seen else (span,),
        _labels=("slope", "claimed exponent"),
        _curves=(Curve("size", math.nan, grid, means, fitted, fitted - means),),
    )


def _draws(call: Callable[..., Any], size: float, repeats: int, seed: int) -> list[float]:
    streams = (np.random.default_rng(derive_seed(seed, "trend", repr(size), k)) for k in range(repeats))
    argument = int(size) if size.is_integer() else size
    return [checks.real(f"measure at the size {size:g}", call(rng, argument, {})) for rng in streams]


def _judge(
    relation: str, limit: Limit, exponent: float, tolerance: float, flat: float, granted: bool
) -> tuple[str, float]:
    """The verdict on an inequality, and its slack. ``granted`` says that the caller chose the tolerance."""
    sign = 1 if relation.startswith("<") else -1
    # By how much the slope's limit, and the logarithm's power, exceed what is claimed.
    least, most = sorted(sign * (end - exponent) for end in (limit.low, limit.high))
    middle, logarithm = (least + most) / 2, sign * limit.log_power
    ahead = [sign * (end - exponent) for end in limit.ahead]
    # A slope that bends towards the claim may yet meet it, and one that bends away without settling may leave it.
    lowest, leaving = min([least, *ahead]), math.inf in ahead
    leaving |= limit.may_level and sign > 0 and (exponent < 0 or (exponent == 0 and relation in STRICT))
    allowed = tolerance if granted else min(tolerance, _HIDDEN_DRIFT * limit.doubt) + EXACT
    if relation in STRICT:
        margin = tolerance if limit.doubt > EXACT else allowed
        if most < -margin and not leaving:
            return "held", -margin - middle
        # A slope that is still bending may creep up to the exponent for ever, as that of 1/log n does.
        creeping = limit.seen and not limit.at_floor and (limit.doubt or logarithm < 0)
        level = lowest > allowed if creeping else lowest > -flat and most > -EXACT
        return "refuted" if level else "inconclusive", -margin - middle
    if lowest > max(allowed, limit.hidden[sign < 0]):
        return "refuted", allowed - middle
    # A straight line that is surely too steep is what a logarithm looks like through noise, so only a bend excuses it.
    excused = limit.doubt if limit.seen else 0.0
    near = granted or (least <= excused + EXACT and (logarithm <= 0 or most < -EXACT))
    return "held" if near and most <= tolerance and not leaving else "inconclusive", allowed - middle
