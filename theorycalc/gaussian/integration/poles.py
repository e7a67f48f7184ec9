"""Small boxes in the support of several laws, on which a formula is shown to have no value or no integral."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, product

from flint import arb

from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.numbers.balls import constant_ball
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.tree import Expr, X
from theorycalc.gaussian.integration import splits
from theorycalc.gaussian.integration.densities import Axis
from theorycalc.gaussian.integration.exact_cases import Placed
from theorycalc.language.parts import leaves_of

_TRIAL_PLACES = (Fraction(3, 7), Fraction(22, 7), Fraction(10**3, 7), Fraction(10**12, 7), Fraction(1, 7 * 10**9))
_MOST_TRIAL_AXES = 3
_MOST_POLE_AXES = 9
_TRIAL_WIDTH = 2.0**-60
_BRACKET_WIDTH = 2.0**-24  # relative, about a zero: far wider than the other axes' boxes blur it
_MOST_HALVINGS = 100

_Box = dict[str, Interval]


def is_sometimes_unreal(placed: Placed, body: Expr, axes: Sequence[Axis]) -> bool:
    """Whether a function's argument is outside its domain on a whole box of the support."""
    for node in tree.nodes(body):
        if node.op == "pow" and (
            not node.args[1].symbols.isdisjoint(splits.names_of(axes))
            or arb(placed.case.number(node.args[1])).contains_integer()
        ):
            continue
        for limit in singularities.domain_limits(node):
            own = [axis for axis in axes if axis.name in limit.expr.symbols]
            if len(own) > _MOST_TRIAL_AXES or any(p.symbols for axis in own for p in axis.parameters):
                continue
            gap = on_boxes(placed, limit.expr, names := [axis.name for axis in own])
            if any(gap(dict(zip(names, box, strict=True))).high < 0 for box in product(*map(_trial_boxes, own))):
                return True
    return False


def has_pole(placed: Placed, body: Expr, axes: Sequence[Axis]) -> bool:
    """Whether |body| ≥ c/|g| on a box that g crosses with a bounded slope, so that the body has no mean."""
    if len(axes) > _MOST_POLE_AXES or any(p.symbols for axis in axes for p in axis.parameters):
        return False
    powers, names = list(_powers(body, Fraction(1))), [axis.name for axis in axes]
    for k, (divisor, order) in enumerate(powers):
        if order > -1 or singularities.may_jump(divisor):
            continue
        others = [(on_boxes(placed, base, names), n) for base, n in (*powers[:k], *powers[k + 1 :])]
        for axis in (axis for axis in axes if axis.name in divisor.symbols):
            values, slope = (on_boxes(placed, f, names) for f in (divisor, derivative(divisor, axis.name)))
            for box in _crossed_boxes(values, axis, axes):
                is_steady = all(f(box).defined and f(box).finite for f in (values, slope))
                if is_steady and all(f(box).sign if n > 0 else f(box).defined and f(box).finite for f, n in others):
                    return True
    return False


def _powers(formula: Expr, exponent: Fraction) -> Iterator[tuple[Expr, Fraction]]:
    """Bases and exponents whose product has the size of the formula to that exponent."""
    if formula.op in ("mul", "abs"):
        for arg in formula.args:
            yield from _powers(arg, exponent)
    elif formula.op == "pow" and formula.args[1].op == "number":
        yield from _powers(formula.args[0], exponent * formula.args[1].value)
    else:
        yield formula, exponent


def on_boxes(placed: Placed, formula: Expr, names: Sequence[str]) -> Callable[[_Box], Interval]:
    """The formula's values, for an interval of each name."""
    leaves = [leaf for leaf in leaves_of(formula) if leaf.name not in names]
    function = interval_function(formula, [*names, *leaves])
    constants = [Interval.of(arb(placed.case.number(leaf))) for leaf in leaves]
    return lambda box: function(*(box[name] for name in names), *constants)


def _crossed_boxes(values: Callable[[_Box], Interval], axis: Axis, axes: Sequence[Axis]) -> Iterator[_Box]:
    """Narrow boxes on whose two faces across the axis the function has opposite signs."""
    trials = {other.name: _trial_boxes(other) for other in axes}
    places = sorted(box.low for box in trials[axis.name])
    for turn in range(len(_TRIAL_PLACES)):
        box = {name: boxes[(turn + k) % len(boxes)] for k, (name, boxes) in enumerate(trials.items())}
        signs = [(place, sign) for place in places if (sign := values({**box, axis.name: Interval(place)}).sign)]
        for (low, side), (high, other) in pairwise(signs):
            for _ in range(_MOST_HALVINGS if side * other < 0 else 0):
                middle = ((4 * low + 3 * high) / 7).mid()  # not the centre, where a zero tends to be
                sign = values({**box, axis.name: Interval(middle)}).sign
                if not sign or high - low < _BRACKET_WIDTH * (1 + abs(middle)):
                    yield {**box, axis.name: Interval(low, high)}
                    break
                low, high = (middle, high) if sign == side else (low, middle)


def _trial_boxes(axis: Axis) -> list[Interval]:
    weight = axis.density.weight(X, *axis.parameters)
    if weight.low is None:
        points = [tree.number(side * place) for place in _TRIAL_PLACES for side in (1, -1)]
    elif weight.high is None:
        points = [weight.low + place for place in _TRIAL_PLACES]
    else:
        points = [weight.low + (weight.high - weight.low) / (1 + place) for place in _TRIAL_PLACES]
    return [Interval(constant_ball(point) * arb(1, _TRIAL_WIDTH)) for point in points]
