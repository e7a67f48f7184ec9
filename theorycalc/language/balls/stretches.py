"""The range of an integral or a supremum, cut so that each singular end lies at 0 and each infinite one at +∞."""

from itertools import pairwise
from typing import NamedTuple

from flint import arb

from theorycalc.formula import singularities, tree
from theorycalc.formula.numbers.balls import INFINITY
from theorycalc.formula.numbers.boxes import around
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.tree import ZERO, Expr, X
from theorycalc.language.balls.curves import BallCurve

_MOST_CUTS = 60
_NEAR = 2.0**-30  # a singularity within this share of a stretch from its end is treated as lying at the end


class CurveStretch(NamedTuple):
    """The curve from ``low`` to ``high``. A low of None is 0, left out because it may be singular; a high of None is ∞.

    That end is ``place`` in the binder's own variable.
    """

    curve: BallCurve
    low: arb | None
    high: arb | None
    place: str = ""


def cuts(curve: BallCurve, low: Expr | None, high: Expr | None) -> list[Expr | None]:
    """The ends, and between them in order the kinks and singular points that have a closed form."""
    guards = (guard.expr for node in tree.nodes(curve.formula) if node.symbols for guard in singularities.guards(node))
    factors = dict.fromkeys(factor for guard in guards for factor in singularities.vanishing_factors(guard))
    points = dict.fromkeys([ZERO, *(root for factor in factors for root in curve.roots(factor))][:_MOST_CUTS])
    value = curve.setting.value
    last, top = -INFINITY if low is None else value(low), INFINITY if high is None else value(high)
    found = [low]
    for point, place in sorted(((point, value(point)) for point in points), key=lambda pair: pair[1].mid()):
        if last < place < top:
            found.append(point)
            last = place
    return [*found, high]


def stretches(curve: BallCurve, points: list[Expr | None]) -> list[CurveStretch]:
    """The stretches between the cuts. They leave out the cuts themselves."""
    value, found = curve.setting.value, []
    for low, high in pairwise(points):
        if curve.opaque:
            a, b = (arb.nan() if end is None else value(end) for end in (low, high))
            found.append(CurveStretch(curve, a, b))
        elif low is not None and high is not None:
            found += _finite(curve, low, high)
        elif (end := low or high) is not None:
            side = 1 if high is None else -1
            length = abs(value(end)) + 1
            far = CurveStretch(curve.moved(side * X), side * value(end) + length, None, "∞" if side > 0 else "−∞")
            found += [_beside(curve, end, side, length), far]
    return found


def _finite(curve: BallCurve, low: Expr, high: Expr) -> list[CurveStretch]:
    a, b = map(curve.setting.value, (low, high))
    if not a < b or all(_is_regular(curve, end, b - a) for end in (a, b)):
        return [CurveStretch(curve, a, b)]
    return [_beside(curve, low, 1, (b - a) / 2), _beside(curve, high, -1, (b - a) / 2)]


def _is_regular(curve: BallCurve, point: arb, length: arb) -> bool:
    return curve.box(around(point, length * _NEAR)).is_finite()


def _beside(curve: BallCurve, end: Expr, side: int, length: arb) -> CurveStretch:
    moved, span = curve.moved(end + side * X), Interval(0, length, open_low=True)
    moved = moved.without_kinks(lambda switch: moved.like(switch).over(span))
    place = f"{float(curve.setting.value(end)) + 0.0:.6g}"
    return CurveStretch(moved, arb(0) if _is_regular(moved, arb(0), length) else None, length, place)
