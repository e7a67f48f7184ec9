"""The number that can replace the constant of a bound written as text, from the cases tried and the limits beyond."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.core.precision import raise_precision
from theorycalc.core.text import plain
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.exact.ratios import as_fraction
from theorycalc.formula.numbers.balls import constant_ball
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import Expr
from theorycalc.language.logic import STRICT, Link
from verification.claims.judge.cases import means_in
from verification.claims.relation import Relation
from verification.claims.search.counterexamples import Search
from verification.claims.search.far_cases import cases_past_floats, may_be_last_peak
from verification.claims.search.past_floats import rescaled
from verification.claims.search.paths import PathLimit
from verification.claims.search.sharpness import (
    HUGE_RATIO,
    NONE_GIVEN,
    PEAKS_BEYOND,
    STILL_RISING,
    Extreme,
    Scaling,
    rounded_outward,
    sampled_constant,
)
from verification.claims.verdict import CONSTANT_DIGITS, SAME_RATIO, Verdict

_BITS = (256, 2048)
_ACCURATE_BITS = 200
_TIE = Fraction(4, 2**_ACCURATE_BITS)  # relative: two such values may be equal
_UNSEEN = Fraction(1, 1000)  # relative: the error that the search allows a ratio
_TOUCHING = Fraction(1, 10**12)  # relative: the sides of a strict inequality may meet at a constant this near
# The search stops where the quadrature's error outweighs its gain, so the true ratio is a few such errors further.
_ERRORS_OF_A_MEAN = 4
_NEARBY = 0.1  # relative: cases this near to the most extreme one show whether the readings ended there
_FAR_DECADES = 250  # a bound this many powers of ten from 1 is about to underflow or overflow


def bound_side(link: Link) -> str | None:
    """The side that states the bound: a constant, or else the one with a constant factor, or else the right."""
    if tree.ZERO in (link.left, link.right) or split_factor(link.left)[1] == split_factor(link.right)[1] == tree.ONE:
        return None
    (left_factor, left_rest), (right_factor, right_rest) = split_factor(link.left), split_factor(link.right)
    if right_rest != tree.ONE and (left_rest == tree.ONE or (left_factor != tree.ONE and right_factor == tree.ONE)):
        return "left"
    return "right"


def split_factor(side: Expr) -> tuple[Expr, Expr]:
    """A side as its constant factor and the rest."""
    factors = side.args if side.op == "mul" else (side,)
    varying = [factor for factor in factors if factor.symbols or means_in(factor)]
    return tree.mul(*(factor for factor in factors if factor not in varying)), tree.mul(*varying)


def constant_remark(factor: Expr, rest: Expr, text: str) -> str:
    """Where the sharpest constant goes in a bound that is written as the text."""
    if tree.ONE in (factor, rest):
        return f"in place of {text}" if rest == tree.ONE else f"as a factor of {text}"
    return f"in place of {plain(constant_value(factor), CONSTANT_DIGITS)} in {text}"


def without_constant(verdict: Verdict) -> Verdict:
    """The verdict of a search that could not follow the ratio of the sides to its extreme."""
    return replace(verdict, constant=None, notes=(*verdict.notes, NONE_GIVEN), _no_constant=PEAKS_BEYOND)


def with_constant(
    problem: Relation, search: Search, limits: list[PathLimit], verdict: Verdict, *, as_factor: bool = False
) -> Verdict:
    """The verdict with the sharpest number that can replace the bound's constant, rounded so that the bound holds.

    With ``as_factor`` the number goes before the whole bound, whatever constant that has.
    """
    link, scaling = problem.link, search.scaling
    blank = replace(verdict, constant=None, notes=tuple(note for note in verdict.notes if note != STILL_RISING))
    if scaling is None:
        return blank
    bound = scaling.ordered(link.left, link.right)[1]
    factor, rest = (tree.ONE, bound) if as_factor else split_factor(bound)
    stated = constant_value(factor)
    if not stated or not math.isfinite(stated):
        return blank
    if problem.has_means and verdict.constant in (None, math.inf, -math.inf):
        return (
            blank
            if verdict.constant is None
            else replace(blank, constant=stated * verdict.constant, stated_constant=stated)
        )
    ours = [limit for limit in limits if limit.denominator_sign == scaling.sign and not math.isnan(limit.value)]
    limit = max(ours, key=lambda limit: scaling.direction * limit.value, default=None)
    if limit and scaling.direction * limit.value == math.inf:
        remark = f"the ratio of the sides is unbounded along {limit.path}"
        return replace(blank, constant=stated * limit.value, stated_constant=stated, _no_constant=remark)
    if limit and scaling.direction < 0 and limit.value <= 0 and not (search.extreme and search.extreme.ratio < 0):
        remark = f"the ratio of the sides tends to {plain(limit.value, CONSTANT_DIGITS)} along {limit.path}"
        return replace(blank, _no_constant=remark)
    if (extreme := search.extreme) is None:
        return blank
    if extreme.rising and scaling.direction * extreme.ratio > 0 and any(limit.swells for limit in limits):
        return replace(blank, constant=stated * math.copysign(math.inf, extreme.ratio), stated_constant=stated)
    reached = bool(limit and scaling.direction * (limit.value - extreme.ratio) >= -SAME_RATIO * abs(extreme.ratio))
    all_bounded = bool(limits) and not any(math.isnan(limit.value) for limit in limits) and problem.space.size == 1
    explained = reached or (all_bounded and not extreme.unsettled)
    if extreme.seems_unbounded and not explained:
        seeming = scaling.factor(extreme, search.readings)
        return blank if seeming is None else replace(blank, constant=stated * seeming, stated_constant=stated)
    ratio = limit.value if limit and reached else extreme.ratio
    # A least ratio that is tiny is most likely a zero between two floats.
    vanishing = ratio <= 0 or (scaling.direction < 0 and ratio < 1 / HUGE_RATIO and not reached)
    # Where the bound has the other sign, the ratio must stay on the other side of the factor.
    opposed = (other.value for other in limits if other.denominator_sign == -scaling.sign)
    crossed = any(scaling.direction * (ratio - value) > SAME_RATIO * ratio for value in opposed)
    if vanishing or crossed or not scaling.serves(ratio, search.readings):
        return blank
    constant = _outermost(problem, scaling, extreme, limit, verdict, (factor, rest))
    if constant is None:
        return blank
    if _ends_unread(search, scaling, extreme) if problem.has_means else _fails_far(problem, search, limits, constant):
        return without_constant(blank)
    if (search.past_floats.is_open and not reached) or _fails_at_witness(search, scaling, constant / stated):
        return without_constant(blank)
    swings = may_be_last_peak(extreme) and any(math.isnan(limit.value) for limit in limits)
    notes = (*blank.notes, STILL_RISING) if (extreme.rising or swings) and not explained else blank.notes
    remark = constant_remark(factor, rest, scaling.ordered(link.left_text, link.right_text)[1])
    return replace(blank, constant=constant, stated_constant=stated, _sharpest=remark, notes=notes)


def _fails_at_witness(search: Search, scaling: Scaling, factor: float) -> bool:
    """Whether the reported case lies past the floats, and calls for more than this multiple of the bound."""
    if search.case.balls is None or search.case.status != "violated":
        return False
    other, bound = scaling.ordered(*rescaled(search.case)[1:3])
    return scaling.sign * bound > 0 and scaling.direction * (other / bound - factor) > SAME_RATIO * abs(factor)


def _fails_far(problem: Relation, search: Search, limits: list[PathLimit], constant: float) -> bool:
    """Whether a case past the floats calls for more than the constant."""
    if (scaling := search.scaling) is None:
        return False
    other, bound = scaling.ordered(problem.link.left, problem.link.right)
    ratio = other / (tree.number(Fraction(constant)) * split_factor(bound)[1])
    for values in cases_past_floats(search, limits):
        found = _value(ratio, values, scaling.direction)
        if found is not None and scaling.direction * (found - 1) > 0 and problem.judge(values).status != "excluded":
            return True
    return False


def _ends_unread(search: Search, scaling: Scaling, extreme: Extreme) -> bool:
    """Whether the ratio is still moving at the most extreme case, and the bound then leaves the range of floats."""
    readings = search.readings
    near = (np.abs(readings.points - extreme.point) <= _NEARBY * np.abs(extreme.point)).all(axis=1)
    readings = readings.take(near & (readings.shortfall == 0))
    with np.errstate(all="ignore"):
        scores = scaling.score(readings)
        size = np.abs(np.log10(np.abs(scaling.ordered(readings.left, readings.right)[1])))
    known = scores[np.isfinite(scores)]
    moving = len(known) > 0 and np.ptp(known) > float(_UNSEEN) * abs(extreme.ratio)
    return bool(moving and (np.isinf(scores) & (size > _FAR_DECADES)).any())


def _outermost(
    problem: Relation,
    scaling: Scaling,
    extreme: Extreme,
    limit: PathLimit | None,
    verdict: Verdict,
    split: tuple[Expr, Expr],
) -> float | None:
    """The printed decimal beyond what the most extreme case, the witness and the limit each call for."""
    other, bound = scaling.ordered(problem.link.left, problem.link.right)
    factor, rest = split
    stated = constant_value(factor)
    outward = scaling.direction if stated > 0 else -scaling.direction
    attained = None if problem.has_means else _value(other / rest, problem.domain.exact(extreme.point), outward)
    if attained is None:
        estimate = stated * (extreme.ratio + scaling.direction * _ERRORS_OF_A_MEAN * extreme.error)
        if not math.isfinite(estimate):
            return None
        attained = Fraction(repr(sampled_constant(Fraction(estimate), outward))) if estimate else Fraction(0)
    approached = _value(factor * limit.exact, {}, outward) if limit and limit.exact is not None else None
    needs = [attained] if approached is None else [attained, approached]
    if problem.link.relation in STRICT and (
        approached is None or outward * (approached - attained) <= _TIE * abs(attained)
    ):
        needs.append(attained + outward * _TOUCHING * abs(attained))
    if verdict.verdict == "refuted" and not problem.has_means:
        witness = verdict.exact_witness()
        size, need = _value(bound, witness, 1), _value(other / rest, witness, outward)
        if size is not None and scaling.sign * size <= 0:
            return None if size == 0 else _rounded(needs, outward)
        # A witness between the floats, far beyond all that the search saw, need not be the worst case there.
        if need is not None and all(outward * (need - seen) > abs(seen) * _UNSEEN for seen in needs):
            return None
        needs += [] if need is None else [need]
    return _rounded(needs, outward)


def _rounded(needs: list[Fraction], outward: int) -> float | None:
    constant = rounded_outward(max(needs, key=lambda need: outward * need), outward)
    return constant if constant and math.isfinite(constant) else None


def _value(expr: Expr, values: Mapping[str, Expr], outward: int) -> Fraction | None:
    """A formula's value at a case, to 60 digits and from the inner side, so that an exact 0.3 is rounded to 0.3."""

    def attempt(_bits: int) -> Fraction | None:
        ball = constant_ball(constant)
        if not (ball.is_finite() and ball.rel_accuracy_bits() >= _ACCURATE_BITS and 0 < abs(float(ball)) < math.inf):
            return None
        return as_fraction((ball.lower() if outward > 0 else ball.upper()).fmpq())

    try:
        constant = folded(expr, values)
    except (Undefined, InputError):
        return None
    return constant.value if constant.op == "number" else raise_precision(attempt, _BITS)
