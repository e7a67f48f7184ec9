"""Proved integrals over a finite range, by Arb's adaptive Gauss–Legendre rules."""

from collections.abc import Callable

from flint import acb, arb, ctx

from theorycalc.formula.numbers.boxes import UNDEFINED, around
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.language.balls.curves import BallCurve, CurveSetting

_MOST_POINTS = 25_000  # of one integral
_POINTS_PER_SQUARED_BIT = 6  # of the goal, which is low where a parameter is a wide ball
_POINTS_PER_OCTAVE, _MOST_OCTAVES = 70, 1200  # more, for a range that spans many powers of 2
_MOST_ROUGH_POINTS = 200  # of a curve that is known only on real balls, where twice as many gain one bit
_INSIDE, _TRIAL_RADIUS = 0.382, 2.0**-20  # shares of the range: the box on which a curve is tried for being analytic
_MOST_INNER_POINTS = 1_000
_INNER_PANELS = 4  # that bound an inner integral over a wide box


def _by_arb(
    function: Callable[[acb, bool], acb], low: arb, high: arb, setting: CurveSetting, allowed: arb, most: int
) -> acb:
    """``function(z, analytic)`` need only be analytic on the box if that is asked."""
    raised: list[BaseException] = []

    def guarded(z: acb, analytic: bool) -> acb:
        # An exception cannot pass through Arb, so it waits until the integration is over.
        try:
            return UNDEFINED if raised or setting.judging.left <= 0 else function(z, analytic)
        except BaseException as error:
            raised.append(error)
            return UNDEFINED

    limit = max(min(most, setting.judging.left // 2), 1)
    goal = arb(2) ** -setting.goal
    value: acb = acb.integral(
        guarded, low, high, rel_tol=goal, abs_tol=allowed, eval_limit=limit, depth_limit=most, use_heap=True
    )
    if raised:
        raise raised[0]
    return value


def integral_between(curve: BallCurve, low: arb, high: arb, allowed: arb) -> arb:
    """The integral of a bounded curve, to the setting's goal or to the error that is ``allowed``."""

    def function(z: acb, analytic: bool) -> acb:
        if analytic:
            return curve.box(z)
        if z.real.rel_accuracy_bits() > ctx.prec // 2:
            value = curve.box(z) if curve.opaque else acb(curve.at(z.real))
            if value.is_finite():
                return value
        return acb(curve.over(Interval(z.real).meet(whole)).ball())

    whole = Interval(low).hull(Interval(high))
    most = min(_MOST_POINTS, _POINTS_PER_SQUARED_BIT * curve.setting.goal**2)
    if curve.opaque and not curve.box(around(low + (high - low) * _INSIDE, (high - low) * _TRIAL_RADIUS)).is_finite():
        most = min(most, _MOST_ROUGH_POINTS)
    elif not curve.opaque and 0 < low < high:
        most += _POINTS_PER_OCTAVE * int(float((high / low).log_base(2).min(arb(_MOST_OCTAVES))))
    return _by_arb(function, low, high, curve.setting, allowed, most).real


def inner_integral(function: Callable[[acb, acb], acb], x: acb, setting: CurveSetting) -> acb:
    """The integral over y from 0 to 1 of a function that is finite only where it is analytic in both x and y."""

    def at(y: acb, _analytic: bool = False) -> acb:
        setting.judging.left -= 1
        return function(x, y)

    if x.rel_accuracy_bits() > ctx.prec // 2:
        return _by_arb(at, arb(0), arb(1), setting, setting.share(abs(at(acb(1) / 3))), _MOST_INNER_POINTS)
    panels = (acb(arb(k + 0.5, 0.5) / _INNER_PANELS) for k in range(_INNER_PANELS))
    return sum(map(at, panels), acb(0)) / _INNER_PANELS
