"""The sum of a curve over a long range of whole numbers, by the Euler–Maclaurin formula with a proved remainder.

The range is halved until the curve is analytic on a box around each panel, and small enough there for Cauchy's bound
on its 2m-th derivative to make the remainder negligible. Short panels that stay rough are added term by term.
"""

import heapq

from flint import acb, arb, fmpq

from theorycalc.formula.numbers.balls import ball
from theorycalc.formula.numbers.boxes import size
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.language.balls.curves import BallCurve
from theorycalc.language.balls.quadrature import integral_between
from theorycalc.language.balls.tails import largest

_SHORT = 48  # terms of a panel that is added up
_MOST_POINTS = 40_000


def summed(curve: BallCurve, first: int, last: int, allowed: arb) -> arb:
    """The sum from one index to another, to the setting's goal or to the error that is ``allowed``.

    Each panel counts the terms at its two ends half.
    """
    if last < first:
        return arb(0)
    setting, order = curve.setting, 2 * (curve.setting.goal // 7 + 2)
    limit = max(setting.judging.left - _MOST_POINTS, setting.judging.left // 2)
    factor = 4 * arb.fac_ui(order) / (2 * arb.pi()) ** order  # 4 is above 2ζ(2m)
    total = (curve.at(arb(first)) + curve.at(arb(last))) / 2
    pending, smooth = [(arb(0), first, last)] if first < last else [], list[tuple[int, int]]()
    while pending and total.is_finite():
        _, a, b = heapq.heappop(pending)
        spent, length = setting.judging.left <= limit, arb(b - a)
        if b - a <= _SHORT and not spent:
            values = [curve.at(arb(k)) for k in range(a, b + 1)]
            total += sum(values, arb(0)) - (values[0] + values[-1]) / 2
            allowed = max(allowed, setting.share(largest(*values)))
            continue
        box = acb(arb(a + b) / 2 + length * arb(0, 1), length * arb(0, 0.5))
        if not spent and (remainder := factor * size(curve.box(box)) * length * (length / 2) ** -order) <= allowed:
            total = ball(total, remainder)
            smooth.append((a, b))
        elif (crude := curve.over(Interval(a, b)).ball() * length).rad() <= allowed or spent:
            total += crude
        else:
            for low, high in ((a, (a + b) // 2), ((a + b) // 2, b)):
                weight = largest(*(curve.at(arb(k)) for k in (low, high)))
                allowed = max(allowed, setting.share(weight))
                heapq.heappush(pending, (-weight, low, high))
    for a, b in _runs(smooth) if total.is_finite() else ():
        total += (
            integral_between(curve, arb(a), arb(b), allowed)
            + _corrections(curve, b, order)
            - _corrections(curve, a, order)
        )
    return total


def _runs(panels: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The panels, joined where they touch."""
    runs: list[tuple[int, int]] = []
    for a, b in sorted(panels):
        runs.append((runs.pop()[0] if runs and runs[-1][1] == a else a, b))
    return runs


def _corrections(curve: BallCurve, index: int, order: int) -> arb:
    terms = curve.taylor(arb(index), order)
    if terms is None:
        return arb.nan()
    return sum((terms[n - 1] * arb(fmpq.bernoulli(n)) / n for n in range(2, order + 1, 2)), arb(0))
