"""The most extreme ratio of a relation's sides over all the stages of a search."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import Array
from theorycalc.formula.constants import constant_value
from theorycalc.language.parts import shape_of
from verification.claims.search.past_floats import rescaled
from verification.claims.search.problem import Case, Readings
from verification.claims.search.sharpness import (
    OF_SEARCHED_RANGE,
    STILL_RISING,
    Extreme,
    Scaling,
    sampled_constant,
)
from verification.claims.search.stated_constant import bound_side, constant_remark, split_factor, without_constant
from verification.claims.structured.confirmation import Confirmation, Judged
from verification.claims.structured.exploration import Exploration, Group
from verification.claims.structured.layout import REMOTE_ARRAY
from verification.claims.structured.sampling import REACH, lengths
from verification.claims.verdict import SAME_RATIO, Verdict

_ROUNDINGS = 1e-15  # the relative error of a ratio of judged sides


class Ratios:
    """The ratio of the other side to the ``side`` that is the bound. A case is known by its group and its row."""

    def __init__(self, exploration: Exploration, confirmation: Confirmation, side: str) -> None:
        self._exploration, self._confirmation = exploration, confirmation
        self.scaling = Scaling(exploration.question.link.relation, side, self.readings())

    def readings(self) -> Readings:
        """All that were taken, with the number of each case in place of its point."""

        def numbered(k: int, readings: Readings) -> Readings:
            rows = np.arange(len(readings.points), dtype=float)
            return readings._replace(points=np.column_stack([0 * rows + k, rows]))

        return Readings.joined([numbered(k, group.readings) for k, group in enumerate(self._groups())])

    def _groups(self) -> list[Group]:
        """Those of the floats, and then the cases past them, with their sides scaled."""
        lost = self._confirmation.lost
        past = [Group(layout, [region.scaled]) for layout, region in lost.regions if region.judged] if lost else []
        return [*self._exploration.groups, *(past if lost and lost.search.matters else [])]

    @property
    def is_open(self) -> bool:
        """Whether the ratio may be more extreme in cases that neither floats nor balls reached."""
        return self._confirmation.lost is not None and self._confirmation.lost.search.is_open

    def judged(self, number: Array) -> Judged:
        group = self._groups()[int(number[0])]
        return self._confirmation.estimate(group.layout, group.readings.points[int(number[1])])

    def extreme(self) -> tuple[Extreme, float | None] | None:
        """The extreme that a judgement bears out, and the factor of the bound that serves in all the cases read."""
        readings = self.readings()
        found = self.scaling.extreme(readings, self, lambda number: rescaled(self.judged(number).judgement))
        found = found and found.along(self._exploration.course)
        if found and found.unsettled and self._is_attained(found.point):
            found = found._replace(unsettled=False)
        if found and self.judged(found.point).judgement.status == "unresolved":
            found = found._replace(ratio=found.ratio + self.scaling.direction * found.error)
        return found and (found, self.scaling.factor(found, readings))

    def is_past_floats(self, number: Array) -> bool:
        return bool(number[0] >= len(self._exploration.groups))

    def _is_attained(self, number: Array) -> bool:
        """Whether a ratio, however large, is surely no pole: the cases are finitely many, or a descent ended there."""
        plan = self._exploration.plan
        is_finite = not plan.unbounded and all(variable.extent.integer for variable in plan.variables)
        return is_finite or (self.is_past_floats(number) and not self.is_open)

    def members(self, limit: int) -> Array | None:
        """The cases are never listed whole."""
        return None

    def remote(self, points: Array) -> NDArray[np.bool_]:
        """The cases that are over halfway, in digits, to where the search stops short of infinity or of zero."""
        groups = self._groups()
        reach = reached(self._exploration)
        flags = np.concatenate([_remote(group, reach) for group in groups])
        starts = np.cumsum([0, *(len(group.readings.points) for group in groups)])
        return np.asarray(flags[starts[points[:, 0].astype(int)] + points[:, 1].astype(int)])


def reached(exploration: Exploration) -> dict[str, float]:
    """The largest value in size that each variable had in a case that was read."""
    reach: dict[str, float] = {}
    for group in exploration.groups:
        if group.readings.counted.any() and not group.is_ray:
            stacks = group.layout.stacks(group.readings.points[group.readings.counted])
            for name, value in (stacks | {n: np.array(size) for n, size in group.layout.sizes.items()}).items():
                reach[name] = max(reach.get(name, 0), float(np.abs(value).max()))
    return reach


def _remote(group: Group, reach: dict[str, float]) -> NDArray[np.bool_]:
    plan, stacks = group.layout.plan, group.layout.stacks(group.readings.points)
    far = any(name in plan.unbounded and size**2 > reach.get(name, 0) for name, size in group.layout.sizes.items())
    flags = np.full(len(group.readings.points), far)
    for variable in plan.variables:
        size, name = lengths(stacks[variable.name])[:, 0, 0], variable.name
        limit = REMOTE_ARRAY if variable.shape else 10.0 ** (REACH / 2)
        if name in plan.unbounded:
            flags |= size > (math.sqrt(reach.get(name, 0)) if name in plan.counts else limit)
        flags |= (size > 0) & (size < 1 / limit) & (variable.span.low <= 0 <= variable.span.high)
    return flags


def side_with_constant(exploration: Exploration) -> str | None:
    """The side whose constant can be made sharp, if the relation is an inequality between numbers."""
    link = exploration.question.link
    if link.relation in ("==", "!=") or shape_of(link.right - link.left):
        return None
    return exploration.question.bound or bound_side(link)


def _limits_of_constant(exploration: Exploration, extreme: Extreme) -> tuple[str, ...]:
    """No limit is taken, and a ratio that falls at first may grow without bound where a sum is long enough."""
    plan = exploration.plan
    if extreme.rising:
        return (STILL_RISING,)
    return () if plan.unbounded.isdisjoint((*plan.sizes, *plan.counts)) else (OF_SEARCHED_RANGE,)


def with_sharpest(verdict: Verdict, ratios: Ratios, exploration: Exploration, reported: Case) -> Verdict:
    """The verdict with the sharpest constant, which serves in the ``reported`` case too."""
    link, scaling = exploration.question.link, ratios.scaling
    factor, rest = split_factor(scaling.ordered(link.left, link.right)[1])
    stated, (extreme, serving) = constant_value(factor), ratios.extreme() or (None, None)
    if not stated or not math.isfinite(stated):
        return verdict
    if serving is not None and math.isinf(serving):
        return replace(verdict, constant=stated * serving, stated_constant=stated)
    if ratios.is_open or (extreme and extreme.slowing):
        return without_constant(verdict)
    if extreme is None or serving is None:
        return verdict
    # A witness may be deeper than anything that the search read.
    other, bound = scaling.ordered(*rescaled(reported)[1:3])
    ratio = extreme.ratio
    if reported.status in ("violated", "holds", "tie") and scaling.sign * bound > 0:
        need = other / bound
        gain = scaling.direction * (need - ratio)
        if gain > SAME_RATIO * abs(ratio) and (reported.balls or not 0 < need < math.inf):
            return verdict if reported.basis else without_constant(verdict)
        ratio = need if gain > 0 else ratio
    elif reported.status == "violated" and not bound:  # no multiple of it serves
        return verdict
    outward = scaling.direction if stated > 0 else -scaling.direction
    # The judged ratio is a few roundings off, which must not turn a constant of 1 into 1.00000001.
    # Past the floats that would not do: a term too small to show in the ratio is enough to make the bound fail.
    margin = _ROUNDINGS if ratios.is_past_floats(extreme.point) else -_ROUNDINGS
    constant = sampled_constant(Fraction(stated * ratio * (1 + scaling.direction * margin)), outward)
    return replace(
        verdict,
        constant=constant,
        stated_constant=stated,
        notes=(*verdict.notes, *_limits_of_constant(exploration, extreme)),
        _sharpest=constant_remark(factor, rest, scaling.ordered(link.left_text, link.right_text)[1]),
    )
