"""The rigorous judgement of one relation at one exact case, in ball arithmetic."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence

from flint import arb

from theorycalc.core.errors import InputError
from theorycalc.core.precision import raise_precision, working_precision
from theorycalc.formula import tree
from theorycalc.formula.evaluate import Program
from theorycalc.formula.exact.identities import vanishes
from theorycalc.formula.exact.signs import is_outside
from theorycalc.formula.numbers.balls import BALLS, INFINITY, constant_ball, rational_ball
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.rationals import Undefined, folded, without_multiples_of_zero
from theorycalc.formula.tree import Expr
from theorycalc.language.logic import STRICT, Link
from verification.claims.judge.expectations import enclose_mean, mean_convergence
from verification.claims.search.problem import Case, slack_of

_QUICK_BITS = (256, 2048)
_THOROUGH_BITS = (256, 2048, 16384)
_MEAN_BITS = (80, 200)
_GUARD_BITS = 32
_FAR_EXPONENT = 2**60  # an infinite mean is enclosed by the numbers from 2 to this power on
_SHOWN_DIGITS, _SHOWN_BITS = 6, 30
_LONGEST_EXPONENT = 10**15
_ORDINARY = 1e100  # sides within this factor of 1 are safe in floats, with their errors and their ratio


class Judge:
    """Judges a relation at exact values of the named variables."""

    def __init__(self, link: Link, names: Sequence[str]) -> None:
        self._link, self._names = link, list(names)
        self._programs: dict[int, Program] = {}
        self._has_means = bool(means_in(link.left, link.right))

    def __call__(self, values: Mapping[str, Expr], *, thorough: bool = True, settle_ties: bool = False) -> Case:
        """Without ``thorough``, sides that agree to 50 digits are a tie.

        A tie in a strict relation, or in any with ``settle_ties``, is tested for exact equality by algebra.
        """
        relation = self._link.relation
        if not self._has_means:
            case = raise_precision(
                lambda bits: self._at(values, bits), _QUICK_BITS, until=lambda case: _final(case, thorough)
            )
            if _final(case, thorough):
                return case
        try:
            left, right = folded(self._link.left, values), folded(self._link.right, values)
            left, right = (tree.rewritten(side, _at_a_step) for side in (left, right))
            case = self._constants(left, right, thorough)
        except Undefined:
            return Case("undefined")
        except InputError:  # the exact numbers have outgrown their limit
            return Case("unresolved")
        matters = thorough and (settle_ties or relation in STRICT)
        if case.status == "tie" and matters and vanishes(left - right):
            return Case("violated" if relation in (*STRICT, "!=") else "holds", case.left, case.right, 0.0, 0.0)
        return case

    def _at(self, values: Mapping[str, Expr], bits: int) -> Case:
        if bits not in self._programs:
            self._programs[bits] = Program(tree.ZERO, self._names, BALLS, watch=[*self._link[0:3:2]])
        balls = [constant_ball(values[name]) for name in self._names]
        return compare(self._link.relation, *self._programs[bits].trace(*balls)[1])

    def _constants(self, left: Expr, right: Expr, thorough: bool) -> Case:
        means = means_in(left, right)
        for mean in means:
            without_multiples_of_zero(mean.args[0])  # raises Undefined, as for the slope of relu at 0·z
        if diverging := {mean: found for mean in means if (found := mean_convergence(mean.args[0])).diverges}:
            return self._with_infinite_means(left, right, {mean: found.sign for mean, found in diverging.items()})
        everything = [node for node in tree.nodes(left, right) if not node.symbols and not means_in(node)]

        def attempt(bits: int) -> Case:
            program = Program(tree.ZERO, means, BALLS, watch=[left, right, *everything])
            a, b, *balls = program.trace(*(enclose_mean(mean.args[0], bits - _GUARD_BITS) for mean in means))[1]
            _require_defined(dict(zip(everything, balls, strict=True)))
            difference = left - right if left != right else tree.ZERO
            exact = rational_ball(difference.value) if difference.op == "number" else None
            return compare(self._link.relation, a, b, exact)

        return raise_precision(
            attempt,
            (bits + _GUARD_BITS for bits in (_MEAN_BITS if means else _THOROUGH_BITS if thorough else _QUICK_BITS)),
            until=lambda case: _final(case, thorough) or (bool(means) and case.status == "unresolved"),
        )

    def _with_infinite_means(self, left: Expr, right: Expr, signs: Mapping[Expr, int]) -> Case:
        if 0 in signs.values():
            return Case("unresolved")
        with working_precision(_MEAN_BITS[0] + _GUARD_BITS):
            values = {
                mean: endless(signs[mean]) if mean in signs else Interval.of(enclose_mean(mean.args[0], _MEAN_BITS[0]))
                for mean in means_in(left, right)
            }
            return with_infinite_means(self._link._replace(left=left, right=right), values)


def _at_a_step(node: Expr) -> Expr:
    """The floor of a constant that algebra shows to be whole, as log₂ 8 is. A ball around it covers both sides."""
    if node.op != "floor" or node.symbols or means_in(node):
        return node
    with working_precision(_QUICK_BITS[0]):
        whole = constant_ball(node.args[0]).unique_fmpz()
    return tree.number(int(whole)) if whole is not None and vanishes(node.args[0] - int(whole)) else node


def endless(sign: int) -> Interval:
    """What stands for a mean that is +∞ or −∞."""
    return Interval(arb((1, _FAR_EXPONENT)), INFINITY) * sign


def with_infinite_means(link: Link, values: Mapping[Expr, Interval]) -> Case:
    """A violation if the ``values`` of the leaves make one side infinite, the failing way, and leave the other finite.

    Nothing else is decided: a statement about an infinite mean is not one that its author had in mind.
    """
    a, b = (interval_function(side, list(values))(*values.values()) for side in (link.left, link.right))
    if a.finite == b.finite or not (a.defined and b.defined and (a - b).sign):
        return Case("unresolved")
    sides = [float(span.ball()) if span.finite else span.sign * math.inf for span in (a, b)]
    failing = slack_of(link.relation, (a - b).sign, 0) < 0 and (a.finite or a.sign) and (b.finite or b.sign)
    return Case("violated", sides[0], sides[1], -math.inf, 0.0) if failing else Case("unresolved")


def digits_at(formula: Expr, values: Mapping[str, Expr]) -> str | None:
    """A formula's value at an exact case, as text of any size; None if it is 0 or out of reach."""
    try:
        constant = folded(formula, values)
    except (Undefined, InputError):
        return None

    text = raise_precision(lambda _bits: _digits(constant_ball(constant)), _THOROUGH_BITS)
    return None if text == "0" else text


def lost_digits(case: Case) -> dict[str, str]:
    """Those of a judgement's numbers that underflow or overflow floats, as text. The slack has no sign."""
    if case.balls is None:
        return {}
    with working_precision(_QUICK_BITS[0]):
        balls = {"left": case.balls[0], "right": case.balls[1], "slack": abs(case.balls[2])}
        texts = {k: _digits(ball) for k, ball in balls.items() if not sys.float_info.min <= abs(float(ball)) < math.inf}
    return {key: text for key, text in texts.items() if text and text != "0"}


def _digits(ball: arb) -> str | None:
    if not ball.is_finite() or ball.rel_accuracy_bits() < _SHOWN_BITS:
        return None
    if ball.is_zero():
        return "0"
    size = abs(ball).log_base(10)
    if abs(size) < _LONGEST_EXPONENT:
        return ball.str(_SHOWN_DIGITS, radius=False)
    return f"{'-' if ball < 0 else ''}10^({size.str(_SHOWN_DIGITS, radius=False)})"


def means_in(*roots: Expr) -> list[Expr]:
    return [node for node in tree.nodes(*roots) if node.op == "E"]


def compare(relation: str, left: arb, right: arb, difference: arb | None = None) -> Case:
    """The judgement of two balls. ``difference`` may give left − right more exactly than they do."""
    if not (left.is_finite() and right.is_finite()):
        return Case("unresolved")
    difference = left - right if difference is None else difference
    sides, error = (float(left), float(right)), float(difference.rad())
    is_ordinary = 1 / _ORDINARY < max(map(abs, sides)) < _ORDINARY or (left.is_zero() and right.is_zero())
    balls = None if is_ordinary else (left, right, difference)
    if difference.is_zero():
        return Case("violated" if relation in (*STRICT, "!=") else "holds", *sides, 0.0, 0.0, balls=balls)
    if difference.contains(0):
        close = difference.rad() < (abs(left.mid()) + abs(right.mid()) + 1) * 2.0**-40
        return Case("tie", *sides, 0.0, error, balls=balls) if close else Case("unresolved")
    slack = slack_of(relation, difference, arb(0))
    # A slack too small for a float keeps its sign.
    size = max(abs(float(slack)), 5e-324)
    if slack > 0:
        return Case("holds", *sides, size, error, balls=balls)
    return Case("violated", *sides, -size, error, balls=balls)


def _final(case: Case, thorough: bool) -> bool:
    if case.status == "tie":
        return not thorough and case.error <= 1e-50 * max(abs(case.left), 1e-20)
    return case.status != "unresolved" and case.error <= 1e-15 * abs(case.slack)


def _require_defined(balls: Mapping[Expr, arb]) -> None:
    """Tell a value that does not exist from one that the precision cannot reach."""
    for node, ball in balls.items():
        if not ball.is_finite() and all(balls[arg].is_finite() for arg in node.args) and is_outside(node):
            raise Undefined
