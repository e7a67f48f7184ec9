"""One relation of a statement, as a problem for the search."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from theorycalc.core.floats import EPS, EVERY_INTEGER, Array
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.rounding import Noisy, noisy_function
from theorycalc.formula.tree import Expr
from theorycalc.language.logic import STRICT, Link
from theorycalc.language.writing import exact_text
from verification.claims.domain import Domain
from verification.claims.judge.cases import Judge, digits_at, means_in
from verification.claims.judge.expectations import Mean
from verification.claims.ranges import Integer
from verification.claims.search.outwards import edge_gap
from verification.claims.search.problem import Case, Readings, slack_of
from verification.claims.search.space import Space
from verification.claims.verdict import Verdict

_REACH_OF_MEANS = 12


class _Gauge:
    """Reads a relation's sides, slack and rounding error at many cases."""

    def __init__(self, link: Link, names: Sequence[str]) -> None:
        self.relation = link.relation
        means = means_in(link.left, link.right)
        self._means = [Mean(node, names) for node in means]
        self._sides = [noisy_function(side, [*names, *means]) for side in (link.left, link.right)]

    def __call__(self, points: Array) -> list[Array]:
        inputs = [*map(Noisy.of, points.T), *(mean(points) for mean in self._means)]
        left, right = (side(*inputs) for side in self._sides)
        slack = slack_of(self.relation, left.value, right.value)
        error = 2 * (left.error + right.error) + EPS * abs(slack)
        return [field + np.zeros(len(points)) for field in (left.value, right.value, slack, error)]


class Relation:
    """A relation between two formulas, over a domain."""

    def __init__(self, link: Link, domain: Domain) -> None:
        self.link, self.domain = link, domain
        self.relation = link.relation
        names = list(domain.extents)
        self.has_means = any(means_in(each.left, each.right) for each in (link, *domain.conditions))
        self.space = _space_of_means(domain.space) if self.has_means else domain.space
        self._gauge, self._judge = _Gauge(link, names), Judge(link, names)
        self._condition_gauges = [_Gauge(condition, names) for condition in domain.conditions]
        self._conditions = [Judge(condition, names) for condition in domain.conditions]
        self._limits = [Judge(limit, names) for name in names for limit in domain.limits(name)]

    def survey(self, points: Array) -> Readings:
        shortfall = np.zeros(len(points))
        for gauge in self._condition_gauges:
            _, _, slack, error = gauge(points)
            met = (slack > error) | (slack == np.inf) | ((slack == 0) & (gauge.relation not in (*STRICT, "!=")))
            shortfall += np.where(met, 0, np.nan_to_num(np.abs(slack), nan=1e300, posinf=1e300) + 1e-300)
        fields = np.full((4, len(points)), np.nan)
        if (inside := shortfall == 0).any():
            fields[:, inside] = self._gauge(points[inside])
        return Readings(points, fields[0], fields[1], fields[2], fields[3], shortfall)

    def edge_gap(self, point: Array) -> float:
        """How near the case is, relatively, to the edge of a strict condition."""
        return edge_gap(gauge(point[None]) for gauge in self._condition_gauges if gauge.relation in STRICT)

    def examine(self, point: Array, *, thorough: bool = True) -> Case:
        return self.judge(self.domain.exact(point), thorough=thorough)

    def judge(self, values: Mapping[str, Expr], *, thorough: bool = True) -> Case:
        """The judgement at exact values. A violation stands only if the case provably belongs to the domain."""
        member = True
        for condition in [*self._conditions, *self._limits] if thorough else self._conditions:
            status = condition(values, thorough=thorough, settle_ties=True).status
            if status in ("violated", "undefined"):
                return Case("excluded")
            member &= status == "holds"
        case = self._judge(values, thorough=thorough)
        return case if member or case.status in ("holds", "tie") else Case("unresolved")

    def refuted(self, verdict: Verdict, values: Mapping[str, Expr], case: Case) -> Verdict:
        """The verdict overturned by a violation at exact values, which floats may only come near."""
        witness = {name: self._number(name, value) for name, value in values.items()}
        decimal = all(
            isinstance(witness[n], int)
            or (value.op == "number" and math.isfinite(witness[n]) and value.value == Fraction(repr(witness[n])))
            for n, value in values.items()
        )
        exactly = ", ".join(
            f"{name} = {exact_text(value)}" for name, value in values.items() if name in self.domain.names
        )
        return replace(
            verdict,
            verdict="refuted",
            witness=witness,
            tightest=None,
            left=case.left,
            right=case.right,
            slack=case.slack,
            notes=() if decimal or not exactly else (f"the witness is exactly {exactly}.",),
            _exact=dict(values),
        )

    def _number(self, name: str, value: Expr) -> float:
        """A value as an int if it is whole and a float would not do, and otherwise as the nearest float."""
        nearest = constant_value(value)
        whole = value.op == "number" and value.value.denominator == 1
        return int(value.value) if whole and (self.domain.extents[name].integer or math.isinf(nearest)) else nearest


def _space_of_means(space: Space) -> Space:
    """Quadrature is searched less far than formulas are, but to the end of a range of integers that has one."""
    ends = (abs(end) for span in space.scalars.values() if isinstance(span, Integer) for end in (span.low, span.high))
    digits = [math.ceil(math.log10(end)) for end in ends if EVERY_INTEGER < end < math.inf]
    return Space(space.scalars, min(max(digits, default=_REACH_OF_MEANS), space.reach))


def beyond_floats(link: Link, verdict: Verdict, values: Mapping[str, Expr]) -> Verdict:
    """The verdict with the digits of those of its numbers, at the exact case, that underflow or overflow."""
    left, right = link.left, link.right
    numbers = {
        "left": (verdict.left, left),
        "right": (verdict.right, right),
        "slack": (verdict.slack or None, left - right),
    }
    lost = {
        key: formula
        for key, (number, formula) in numbers.items()
        if number is not None and not sys.float_info.min <= abs(number) < math.inf and not means_in(formula)
    }
    texts = {key: text for key, formula in lost.items() if (text := digits_at(formula, values))}
    if "slack" in texts:
        texts["slack"] = texts["slack"].removeprefix("-")
    for name, value in verdict.exact_witness().items():
        if value != tree.ZERO and not 0 < abs(constant_value(value)) < math.inf:
            texts[f"witness {name}"] = exact_text(value)
    return replace(verdict, _digits=texts)
