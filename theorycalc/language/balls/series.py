"""Infinite and very long sums and products at one exact case: the first terms, a long middle, and a proved tail."""

from __future__ import annotations

import math

import numpy as np
from flint import arb, ctx, fmpq

from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import ONE, ZERO, Expr, X
from theorycalc.language import binders
from theorycalc.language.balls import divergence, matrix_series
from theorycalc.language.balls.bodies import Body
from theorycalc.language.balls.case import ExactCase
from theorycalc.language.balls.curves import GUARD_BITS, BallCurve, CurveSetting, narrowest, terms_of
from theorycalc.language.balls.numbers import Grid, entries, grid
from theorycalc.language.balls.sequences import between, whole_end
from theorycalc.language.balls.summation import summed
from theorycalc.language.balls.tails import alternating_tail, far_enough, largest, tail
from theorycalc.language.parts import Part, infinite_side

_LONGEST_DIRECT = 2000  # terms; up to here they are added as fractions
_HEAD = 8  # terms that are always added as they stand, since 0^0 and the like are among them
_PRODUCT_HEAD = 64  # factors that may have any sign
_MOST_INDEX_BITS = 1100
_SHARP_SHARE = 2  # a long sum that misses the goal's bits by this factor is added term by term, if that can be afforded


class _Diverges(Exception):
    """The terms end with the ``sign``, or with 0 they alternate and do not fall."""

    def __init__(self, sign: int) -> None:
        self.sign = sign


def sum_or_product(case: ExactCase, part: Part) -> Grid:
    if binders.is_endless(part):
        first, *others = (_upward(case, run) for run in binders.upward_runs(part))
        return grid(first + others[0] if part.kind == "sum" else first @ others[0]) if others else first
    return _upward(case, part)


def _upward(case: ExactCase, part: Part) -> Grid:
    endless = bool(infinite_side(part.operands[2]))
    first, last = whole_end(case, part.operands[1], -1), None if endless else whole_end(case, part.operands[2], 1)
    if first is None or (last is None and not endless):
        return case.unresolved(part)
    has_formula = not (part.kind == "product" and part.shape)
    if last is not None and (last - first < _LONGEST_DIRECT or binders.moving_parts(part.operands[0], part.bound)):
        return between(case, part, first, last)
    setting, bits = CurveSetting(case.judging), max(first.bit_length(), (last or 0).bit_length())
    result = case.unresolved(part)
    if has_formula and bits <= _MOST_INDEX_BITS:
        with working_precision(ctx.prec + GUARD_BITS + bits):
            result = _long(case, part, first, last, setting)
    sharp = all(arb(item).rel_accuracy_bits() * _SHARP_SHARE >= setting.goal for item in entries(result))
    return result if last is None or sharp or last - first >= case.judging.left else between(case, part, first, last)


def _long(case: ExactCase, part: Part, first: int, last: int | None, setting: CurveSetting) -> Grid:
    if (matrix := binders.geometric_matrix(part)) is not None:
        return matrix_series.neumann_series(case, part, case(matrix), first)
    is_sum, body = part.kind == "sum", part.operands[0]
    curves = Body.of(case, part, setting).curves(body)
    if any(curve.opaque for curve in curves):
        return matrix_series.bounded_series(case, part, first, setting) if is_sum else case.unresolved(part)
    start = first + (_HEAD if is_sum else _PRODUCT_HEAD)
    if last is None:
        start = max(start, *(root + 2 for curve in curves for root in _last_changes(curve)), 1)
    start += start % 2
    head = between(case, part, first, start - 1)
    if not is_sum and head[0, 0] == 0:
        return head
    try:
        if is_sum:
            rests = [_rest(curve, start, last, arb(item)) for curve, item in zip(curves, entries(head), strict=True)]
            if last is None and not all(rest.is_finite() for rest in rests):
                return matrix_series.bounded_series(case, part, first, setting)
            return grid(head + np.array(rests, dtype=object).reshape(head.shape))
        logs = curves[0].like(binders.log_of_factor(curves[0].formula))
        return grid([[head[0, 0] * _rest(logs, start, last, arb(0)).exp()]])
    except _Diverges as found:
        if not is_sum and found.sign < 0:
            return grid([[fmpq(0)]])
        how = "its terms do not fall fast enough" if is_sum else "its factors do not tend to 1 fast enough"
        raise divergence.infinite(case, part, f"the {part.kind} diverges: {how}", "give it a finite end") from None


def _whole_line(formula: Expr) -> tuple[int, Expr] | None:
    """(a, b) if the formula is a·x + b with a whole a other than 0."""
    line = affine_parts(formula)
    whole = line is not None and line[0].op == "number" and line[0].value.denominator == 1 and line[0] != ZERO
    return (int(line[0].value), line[1]) if line and whole else None


def _reflected_line(node: Expr) -> tuple[int, Expr] | None:
    """The line in 1/Γ(a·x + b) for a < 0, as a binomial coefficient has it."""
    line = _whole_line(node.args[0]) if node.op == "rgamma" else None
    return line if line and line[0] < 0 and line[1].op == "number" else None


def _last_changes(curve: BallCurve) -> list[int]:
    """The indices beyond which the reflection formula holds for the curve's gamma functions."""
    lines = (line for line in map(_reflected_line, tree.nodes(curve.formula)) if line)
    return [math.ceil(offset.value / -slope) for slope, offset in lines]


def _for_parity(curve: BallCurve, formula: Expr, parity: int, start: int, endless: bool) -> Expr:
    """A formula that is smooth in x and equals this one at the indices of that parity from the start on."""

    def rule(node: Expr) -> Expr:
        if endless and (line := _reflected_line(node)):
            if line[1].value.denominator == 1:
                return ZERO
            sine = _sign_power(line[0] * parity) * tree.call("sin", tree.PI * line[1])
            return sine / tree.PI * tree.call("Gamma", collected(1 - node.args[0]))
        if node.op in ("sin", "cos") and (line := _whole_line(_over_pi(node.args[0]))):
            return _sign_power(line[0] * parity) * tree.call(node.op, tree.PI * line[1])
        if node.op != "pow" or "x" in node.args[0].symbols or not (line := _whole_line(node.args[1])):
            return node
        (base, exponent), (slope, offset) = node.args, line
        if base == ZERO and slope > 0 and curve.setting.value(slope * start + offset) > 0:
            return ZERO
        if curve.setting.value(base) < 0 and offset.op == "number" and offset.value.denominator == 1:
            return _sign_power(slope * parity + int(offset.value)) * (ONE if base == -ONE else (-base) ** exponent)
        return node

    return tree.rewritten(formula, rule)


def _sign_power(exponent: int) -> Expr:
    return -ONE if exponent % 2 else ONE


def _over_pi(angle: Expr) -> Expr:
    return collected(angle / tree.PI, expand=True)


def _rest(curve: BallCurve, start: int, last: int | None, head: arb) -> arb:
    """The sum from an even start on."""
    setting, endless = curve.setting, last is None
    pairs = [tuple(_for_parity(curve, term, p, start, endless) for p in (0, 1)) for term in terms_of(curve.formula)]
    even, odd = (curve.like(tree.add(*terms)) for terms in zip(*pairs, strict=True))
    scale, total = largest(head, even.at(arb(start))), arb(0)
    if last is None:
        end, total = far_enough(even, 1, arb(max(start // 4 + 1, 2)), scale, lambda at: _tail(curve, pairs, at))
        if not total.is_finite():
            _refuse_divergent(even, odd)
            return total
        last = int(end.fmpz()) - 1
    allowed = max(setting.share(scale), total.rad() / 64)
    if even.formula == odd.formula:
        return total + summed(even, start, last, allowed)
    paired = curve.like(even.moved(2 * X).formula + odd.moved(2 * X + 1).formula)
    return total + summed(paired, start // 2, (last - 1) // 2, allowed) + (0 if last % 2 else even.at(arb(last)))


def _tail(curve: BallCurve, pairs: list[tuple[Expr, ...]], start: arb) -> arb:
    """The sum from an even start to ∞, of terms that have one formula at the even indices and one at the odd."""
    total = tail(curve.like(tree.add(*(even for even, odd in pairs if even == odd))), 1, start, summed=True)
    for even, odd in (pair for pair in pairs if pair[0] != pair[1]):
        halves = (curve.like(even).moved(2 * X), curve.like(odd).moved(2 * X + 1))
        apart = sum((tail(half, 1, start / 2, summed=True) for half in halves), arb(0))
        alternates = collected(even + odd) == ZERO
        total += narrowest(apart, alternating_tail(curve.like(even), start)) if alternates else apart
    return total


def _refuse_divergent(even: BallCurve, odd: BallCurve) -> None:
    paired = even.like(even.moved(2 * X).formula + odd.moved(2 * X + 1).formula)
    if sign := divergence.infinite_sign(even if even.formula == odd.formula else paired, 1):
        raise _Diverges(sign)
    if any(found and found.scale.direction >= 0 for found in (divergence.lead(half, 1) for half in (even, odd))):
        raise _Diverges(0)
