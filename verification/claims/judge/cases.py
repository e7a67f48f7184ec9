"""The rigorous judgement of one relation at one exact case, in ball arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from flint import arb

from theorycalc.core.errors import InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.evaluate import Program, hermite_polynomial
from theorycalc.formula.exact.identities import vanishes
from theorycalc.formula.numbers.balls import BALLS, ball_function, rational_ball
from theorycalc.formula.tree import Expr
from theorycalc.language.statement import STRICT, Link
from verification.claims.judge.expectations import enclose_mean
from verification.claims.search.problem import Case, slack_of

_QUICK_BITS = (256, 2048)
_THOROUGH_BITS = (256, 2048, 16384)
_MEAN_BITS = (80, 200)
_PARTIAL = ("log", "log1p", "asin", "acos", "acosh", "atanh", "pow")

_RATIONAL: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "max": max,
    "min": min,
    "floor": math.floor,
    "sign": lambda x: (x > 0) - (x < 0),
    "step": lambda x: Fraction(1 + (x > 0) - (x < 0), 2),
    "He": lambda x, degree: hermite_polynomial(int(degree), x),
}


class Undefined(Exception):
    """A formula has no real value at the case."""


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
        for bits in () if self._has_means else _QUICK_BITS:
            with working_precision(bits):
                if bits not in self._programs:
                    self._programs[bits] = Program(tree.ZERO, self._names, BALLS, watch=[*self._link[0:3:2]])
                balls = [enclose_constant(values[name]) for name in self._names]
                case = compare(relation, *self._programs[bits].trace(*balls)[1])
            if _final(case, thorough):
                return case
        try:
            left, right = folded(self._link.left, values), folded(self._link.right, values)
            case = self._constants(left, right, thorough)
        except Undefined:
            return Case("undefined")
        except InputError:  # the exact numbers have outgrown their limit
            return Case("unresolved")
        matters = thorough and (settle_ties or relation in STRICT)
        if case.status == "tie" and matters and vanishes(left - right):
            return Case("violated" if relation in (*STRICT, "!=") else "holds", case.left, case.right, 0.0, 0.0)
        return case

    def _constants(self, left: Expr, right: Expr, thorough: bool) -> Case:
        means = means_in(left, right)
        everything = [node for node in tree.nodes(left, right) if not node.symbols and not means_in(node)]
        for bits in _MEAN_BITS if means else _THOROUGH_BITS if thorough else _QUICK_BITS:
            with working_precision(bits + 32):
                program = Program(tree.ZERO, means, BALLS, watch=[left, right, *everything])
                a, b, *balls = program.trace(*(enclose_mean(mean.args[0], bits) for mean in means))[1]
                _require_defined(dict(zip(everything, balls, strict=True)))
                difference = left - right if left != right else tree.ZERO
                exact = rational_ball(difference.value) if difference.op == "number" else None
                case = compare(self._link.relation, a, b, exact)
            if _final(case, thorough) or (means and case.status == "unresolved"):
                break
        return case


def means_in(*roots: Expr) -> list[Expr]:
    return [node for node in tree.nodes(*roots) if node.op == "E"]


def enclose_constant(value: Expr) -> Any:
    return rational_ball(value.value) if value.op == "number" else ball_function(value, ())()


def compare(relation: str, left: Any, right: Any, difference: Any = None) -> Case:
    """The judgement of two balls. ``difference`` may give left − right more exactly than they do."""
    if not (left.is_finite() and right.is_finite()):
        return Case("unresolved")
    difference = left - right if difference is None else difference
    sides, error = (float(left), float(right)), float(difference.rad())
    if difference.is_zero():
        return Case("violated" if relation in (*STRICT, "!=") else "holds", *sides, 0.0, 0.0)
    if difference.contains(0):
        close = difference.rad() < (abs(left.mid()) + abs(right.mid()) + 1) * 2.0**-40
        return Case("tie", *sides, 0.0, error) if close else Case("unresolved")
    slack = slack_of(relation, difference, arb(0))
    # A slack too small for a float keeps its sign.
    size = max(abs(float(slack)), 5e-324)
    return Case("holds", *sides, size, error) if slack > 0 else Case("violated", *sides, -size, error)


def _final(case: Case, thorough: bool) -> bool:
    if case.status == "tie":
        return not thorough and case.error <= 1e-50 * max(abs(case.left), 1e-20)
    return case.status != "unresolved" and case.error <= 1e-15 * abs(case.slack)


def _require_defined(balls: Mapping[Expr, Any]) -> None:
    """Tell a value that does not exist from one that the precision cannot reach."""
    for node, ball in balls.items():
        if not ball.is_finite() and node.op in _PARTIAL:
            args = [balls[arg] for arg in node.args]
            x = args[0]
            if x.is_finite() and x.contains(0) and vanishes(node.args[0]):  # as cos(π/2) does
                x = arb(0)
            outside = {
                "log": x <= 0,
                "log1p": x <= -1,
                "acosh": x < 1,
                "atanh": abs(x) >= 1,
                "pow": (x < 0 and not args[-1].contains_integer()) or (x.is_zero() and args[-1] < 0),
            }
            if all(arg.is_finite() for arg in args) and outside.get(node.op, abs(x) > 1):
                raise Undefined


def folded(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    """The formula at the values, with its rational parts worked out, so that floor(10·x) at 0.1 is exactly 1."""
    done: dict[Expr, Expr] = {}
    for node in tree.nodes(expr):
        args = tuple(done[arg] for arg in node.args)
        numbers = [arg.value for arg in args if arg.op == "number"]
        if node.op == "symbol":
            done[node] = values.get(node.name, node)
        elif node.op in _RATIONAL and len(numbers) == len(args):
            done[node] = tree.number(_RATIONAL[node.op](*numbers))
        elif node.op == "pow" and len(numbers) == 2 and _no_power(*numbers):
            raise Undefined
        else:
            done[node] = tree.rebuilt(node, args) if args else node
    return done[expr]


def _no_power(base: Fraction, exponent: Fraction) -> bool:
    return (base == 0 and exponent < 0) or (base < 0 and exponent.denominator > 1)
