"""The places that a statement's own form singles out: poles, kinks and spikes lie where an inner formula is zero."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb

from theorycalc.core.bisection import bisect_arrays
from theorycalc.core.floats import Array
from theorycalc.core.outward import decimal_above, decimal_below
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.numbers.balls import ball_function, constant_ball
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.singularities import switch
from theorycalc.formula.tree import Expr
from verification.claims.judge.cases import means_in
from verification.claims.proof.goals import exact_end
from verification.claims.ranges import Integer
from verification.claims.relation import Relation
from verification.claims.verdict import Verdict

_SAMPLES = 600
# Neighbours on a line are within a factor of 1000, so that 64 halvings reach the last digit of a zero.
_SCALES = np.outer([-1, 1], np.logspace(0, 300, 101)).ravel()
_MOST_FORMULAS = 16
_MOST_ZEROS = 6  # of one formula on one line, and in all of those that are followed beyond floats
_BITS = 1400
_DIGITS = (2, 4, 8, 12, 15, 25, 50, 100, 200, 350)
_CASES_AT_ONCE = 2**15


class Zero(NamedTuple):
    """``formula`` changes sign at ``point`` as the variable in ``column`` moves. A ``pole`` leaves a side undefined."""

    formula: Expr
    pole: bool
    point: Array
    column: int


def find_zeros(problem: Relation) -> list[Zero]:
    """The zeros along lines through one case, which moves to each zero found, so as to reach a spike in the plane."""
    space, zeros = problem.space, []
    formulas = list(_inner_formulas(problem).items())[:_MOST_FORMULAS]
    if not formulas:
        return []
    with np.errstate(all="ignore"):
        samples = space.sample(np.random.default_rng(0), _SAMPLES)
        awkward = np.abs(np.log(np.abs(samples) + 1e-9)).sum(axis=1) + (samples == np.round(samples)).sum(axis=1)
        base = samples[np.lexsort([awkward, problem.survey(samples).shortfall > 0])[0]]
        for formula, pole in formulas:
            for name in [name for name in space.names if name in formula.symbols]:
                scales = space.scalars[name].project(_SCALES, space.reach)
                values = np.unique(np.concatenate([samples[:, space.column[name]], scales]))
                line = np.tile(base, (len(values), 1))
                line[:, space.column[name]] = values
                points = space.project(_crossings(formula, space.names, line))
                zeros += [Zero(formula, pole, point, space.column[name]) for point in points]
                base = points[0] if len(points) and len(formula.symbols) == 1 else base
    return zeros


def _inner_formulas(problem: Relation) -> dict[Expr, bool]:
    """The factors of every function's argument, each with whether the function is undefined at its zeros."""
    found: dict[Expr, bool] = {}
    for node in tree.nodes(problem.link.left, problem.link.right):
        if not node.args or node.op in ("add", "mul", "E") or singularities.is_wave(node):
            continue
        pole = singularities.pole_guard(node)
        ends = [limit.expr for limit in singularities.domain_limits(node) if limit.strict]
        inner = [(switch(node) or node.args[0], False), *((guard, True) for guard in (*ends, pole) if guard)]
        for formula, undefined in inner:
            for factor in singularities.vanishing_factors(formula):
                if factor.args and factor.symbols and factor.symbols <= {*problem.space.names} and not means_in(factor):
                    found[factor] = found.get(factor, False) or undefined
    return found


def _crossings(formula: Expr, names: list[str], line: Array) -> Array:
    """The sign changes nearest to the origin between neighbours on the line, by bisection."""
    function = array_function(formula, names)
    signs = np.sign(function(*line.T))
    line, signs = line[np.abs(signs) == 1], signs[np.abs(signs) == 1]
    cells = np.flatnonzero(signs[:-1] != signs[1:])
    cells = cells[np.argsort(np.abs(line[cells]).sum(axis=1), kind="stable")[:_MOST_ZEROS]]
    if not len(cells):
        return np.empty((0, len(names)))
    return bisect_arrays(
        lambda points: (np.sign(function(*points.T)) == signs[cells])[:, None],
        line[cells],
        line[cells + 1],
        halvings=64,
    )[1]


def hints(problem: Relation, zeros: list[Zero], scanned: int) -> Array:
    """Cases that sampling would miss: at and between the zeros, and the tightest of the ``scanned`` least integers."""
    ordered = np.array(sorted(zero.point.tolist() for zero in zeros)).reshape(len(zeros), problem.space.size)
    between = ordered[:-1] / 2 + ordered[1:] / 2
    return problem.space.project(np.concatenate([ordered, between, *_tight_integers(problem, scanned)]))


def _tight_integers(problem: Relation, count: int) -> Iterator[Array]:
    space = problem.space
    if problem.has_means or not space.size or not all(isinstance(r, Integer) for r in space.scalars.values()):
        return
    ends = [scalar.limits(space.reach) for scalar in space.scalars.values()]
    starts, shape = np.zeros(space.size), [1] * space.size
    for rank, k in enumerate(np.argsort([high - low for low, high in ends], kind="stable")):
        low, high = ends[k]
        shape[k] = int(min(high - low + 1, (count / math.prod(shape)) ** (1 / (space.size - rank))))
        starts[k] = min(max(-(shape[k] // 2), low), high - shape[k] + 1)
    total = math.prod(shape)
    for first in range(0, total, _CASES_AT_ONCE):
        offsets = np.unravel_index(np.arange(first, min(first + _CASES_AT_ONCE, total)), shape)
        with np.errstate(all="ignore"):
            readings = problem.survey(starts + np.column_stack(offsets))
            yield readings.points[[np.argmin(readings.safe_slack)]]


def settle_zeros(problem: Relation, zeros: list[Zero], verdict: Verdict) -> Verdict:
    """The verdict after a look between the floats at each zero: a side may be undefined there, or fail close by."""
    poles = []
    for zero in sorted(zeros, key=lambda zero: not zero.pole)[:_MOST_ZEROS]:
        name, values = problem.space.names[zero.column], problem.domain.exact(zero.point)
        if problem.domain.extents[name].integer:
            poles += [(zero, values[name].value)] if zero.pole and problem.judge(values).status == "undefined" else []
        elif (root := _root(zero.formula, name, values)) is not None:
            verdict = _closing_in(problem, verdict, values, name, root)
            poles += [(zero, root)] if zero.pole else []
    for zero, root in poles:
        verdict = verdict if verdict.undefined else _with_pole(problem, verdict, zero, root)
    return verdict


def settle_open_ends(problem: Relation, point: Array, verdict: Verdict) -> Verdict:
    """The verdict after a look between an open end and the last float before it, if the tightest case lies there."""
    for (name, extent), x in zip(problem.domain.extents.items(), point.tolist(), strict=True):
        ends = (extent.low, extent.open_low, 1), (extent.high, extent.open_high, -1)
        for end, is_open, inward in ends:
            if end is not None and is_open and not extent.integer and math.isclose(x, constant_value(end)):
                with working_precision(_BITS):
                    inside = Fraction(exact_end((constant_ball(end) + inward * abs(x) * arb(2) ** -1300).mid()))
                verdict = _closing_in(problem, verdict, problem.domain.exact(point), name, inside)
    return verdict


def _closing_in(problem: Relation, verdict: Verdict, values: dict[str, Expr], name: str, goal: Fraction) -> Verdict:
    """The verdict, overturned if the relation fails at one of the ever longer decimals on either side of the goal."""
    if verdict.verdict == "refuted" or problem.has_means:
        return verdict
    for digits, rounded in itertools.product(_DIGITS, (decimal_below, decimal_above)):
        near = {**values, name: tree.number(Fraction(rounded(goal, digits)))}
        suspect = problem.judge(near, thorough=False).status == "violated"
        if suspect and (case := problem.judge(near)).status == "violated":
            return problem.refuted(verdict, near, case)
    return verdict


def _root(formula: Expr, name: str, values: dict[str, Expr]) -> Fraction | None:
    """The zero to hundreds of digits, by secants; None unless the formula is continuous there and changes sign."""
    if singularities.may_jump(formula):
        return None
    with working_precision(_BITS):
        others = {other: constant_ball(value) for other, value in values.items() if other != name}
        function, centre = ball_function(formula, [name, *others]), constant_ball(values[name])
        low, high = ((centre + side * abs(centre) * arb(2) ** -40).mid() for side in (-1, 1))
        a, b = ((x, function(x, *others.values())) for x in (low, high))
        span = interval_function(formula, [name, *others])(Interval(low, high), *map(Interval.of, others.values()))
        if not (span.defined and a[1] * b[1] < 0):
            return None
        for _ in range(10):
            x = (b[0] - b[1] * (b[0] - a[0]) / (b[1] - a[1])).mid()
            if not low < x < high:
                break
            a, b = b, (x, function(x, *others.values()))
        return Fraction(exact_end(b[0]))


def _with_pole(problem: Relation, verdict: Verdict, zero: Zero, root: Fraction) -> Verdict:
    point = zero.point.copy()
    point[zero.column] = float(root)
    with np.errstate(all="ignore"):
        # Floats do not meet a condition such as x^2 != 2 here, though the decimal does.
        if problem.survey(point[None]).shortfall[0] or (status := problem.examine(point).status) == "excluded":
            return verdict
    notes = () if status == "undefined" else (f"a side is undefined where {zero.formula!r} is exactly 0.",)
    return replace(verdict, undefined=1, undefined_at=problem.space.values(point), notes=(*verdict.notes, *notes))
