"""Proofs of relations with arrays, sums and recursions, one size at a time."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.exact.signs import NotReal
from theorycalc.formula.numbers.rationals import Undefined, folded
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.language.balls.evaluate import Value
from theorycalc.language.declarations import Extent, Scope
from theorycalc.language.logic import SEMIDEFINITE, Link
from theorycalc.language.parts import Part, free
from theorycalc.language.unroll import CannotUnroll, Table, Unroller, Unrolling, counts_in, entries, table
from verification.claims.domain import Domain
from verification.claims.proof.attempt import BITS, OPERATIONS, box_around, not_proved, prove_links
from verification.claims.proof.budget import Exhausted, MeteredEvaluator
from verification.claims.proof.charts import Charts, unrolled_extent
from verification.claims.question import Question
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.shrinking import refuted
from verification.claims.verdict import Verdict, written

_MOST_OF_ENDLESS = 50  # sizes that are proved when there are infinitely many
_PRICE_OF_A_CHART = 100
_NO_VALUE = (Undefined, NotReal, InputError, AccuracyError)  # or none that exact numbers reach

Sizes = dict[str, int]


class _LeftOpen(Exception):
    """One size was not proved. The message says why, and ``suspect`` is a case that may refute it."""

    def __init__(self, reason: str, suspect: dict[str, Value] | None = None) -> None:
        super().__init__(reason)
        self.suspect = suspect


def prove_unrolled(question: Question, verdict: Verdict) -> Verdict:
    """The verdict of the search, made ``proved`` if every size is, overturned, or left with the sizes that were."""
    if verdict.undefined:
        return not_proved(verdict, "a side is undefined on part of the domain. Leave that part out of the range")
    meter, proved = MeteredEvaluator(round(OPERATIONS * question.effort)), list[Sizes]()
    walk, reason = _SizeWalk(question, meter), ""
    try:
        with working_precision(BITS):
            for sizes in walk:
                if walk.endless and len(proved) == _MOST_OF_ENDLESS:
                    raise _LeftOpen("unrolling cannot cover infinitely many sizes")
                proved += [sizes] if _prove_size(question, sizes, meter) else []
    except _LeftOpen as obstacle:
        if obstacle.suspect is not None and (case := CaseJudge(question)(obstacle.suspect)).status == "violated":
            return refuted(verdict, question, obstacle.suspect, case)
        reason = str(obstacle)
    except CannotUnroll as obstacle:
        reason = str(obstacle)
    except Exhausted:
        reason = "the work allowed ran out"
    except (*_NO_VALUE, OverflowError):
        reason = "a side or a range could not be shown to be defined"
    verdict = replace(verdict, proved_sizes=tuple(sizes for sizes in proved if sizes) or None)
    if not reason:
        return replace(verdict, verdict="proved", notes=())
    return not_proved(verdict, f"at {written(walk.current)}, {reason}" if walk.current else reason)


class _SizeWalk:
    """Every choice of the sizes and counts, the least first. ``endless`` tells that a range without end was met."""

    def __init__(self, question: Question, meter: MeteredEvaluator) -> None:
        self._question, self._meter = question, meter
        self.endless = False
        self.current: Sizes = {}

    def __iter__(self) -> Iterator[Sizes]:
        names = self._names()
        # Each entry holds the steps from the least values, the values of the first few names, and the last one's limit.
        queue: list[tuple[int, tuple[int, ...], tuple[int, ...], float]] = [(0, (), (), 0)]
        while queue:
            self._meter.spend(5)
            level, steps, values, last = heapq.heappop(queue)
            if values and values[-1] < last:
                following = (*steps[:-1], steps[-1] + 1)
                heapq.heappush(queue, (max(following), following, (*values[:-1], values[-1] + 1), last))
            self.current = dict(zip(names, values, strict=False))
            if len(values) == len(names):
                yield self.current
                continue
            first, last = self._range(names[len(values)])
            if first <= last:
                heapq.heappush(queue, (level, (*steps, 0), (*values, first), last))

    def _names(self) -> list[str]:
        """Each after those on which its range depends."""
        scope, ordered = self._question.scope, list[str]()

        def visit(name: str, waiting: tuple[str, ...]) -> None:
            extent = scope.extents.get(name)
            if extent is None or not extent.integer or extent.low is None or name in waiting:
                raise CannotUnroll(f"a size or a count depends on {name}, whose values cannot be listed from the least")
            if name not in ordered:
                for other in sorted(free(extent.low) | free(extent.high or ZERO)):
                    visit(other, (*waiting, name))
                ordered.append(name)

        counts = counts_in(*self._question.formulas).union(scope.sizes)
        for name in (*scope.extents, *scope.arrays):
            if name in counts:
                visit(name, ())
        return ordered

    def _range(self, name: str) -> tuple[int, float]:
        extent, unroll = self._question.scope.extents[name], Unroller(_tables(self.current), Unrolling())
        assert extent.low is not None
        first = unroll.whole_end(extent.low, 1) + 1 if extent.open_low else unroll.whole_end(extent.low, -1)
        if extent.high is None:
            self.endless = True
            return first, math.inf
        return first, unroll.whole_end(extent.high, -1) - 1 if extent.open_high else unroll.whole_end(extent.high, 1)


def _tables(sizes: Sizes) -> dict[str, Table]:
    return {name: ((tree.number(value),),) for name, value in sizes.items()}


def _prove_size(question: Question, sizes: Sizes, meter: MeteredEvaluator) -> bool:
    """True if it is proved, and False if the conditions leave the size out. Otherwise it raises."""
    scope = question.scope
    numbers = {name: ((tree.symbol(name),),) for name in scope.extents} | _tables(sizes)
    for link in question.conditions:
        if free(link.left) | free(link.right) <= sizes.keys() and any(map(_is_false, _condition(link, numbers, meter))):
            return False
    if any(not free(end).isdisjoint(scope.arrays) for each in scope.arrays.values() for end in _ends(each.entries)):
        raise CannotUnroll("a range of entries that depends on an array cannot be unrolled")
    unroll = Unroller(numbers, Unrolling(meter.spend))
    below = _ordered_pairs(question)
    sets = {name: replace(each, kind="psd") if name in below else each for name, each in scope.arrays.items()}
    charts = {
        name: Charts(name, members, unroll.dimensions(Part("ones", shape=members.shape)), unroll)
        for name, members in sets.items()
    }
    parameters = {name: extent for each in charts.values() for name, extent in each.parameters.items()}
    for choice in itertools.product(*(each.tables for each in charts.values())):
        meter.spend(_PRICE_OF_A_CHART + 20 * len(parameters))
        values = numbers | dict(zip(charts, choice, strict=True))
        for upper, lower in below.items():
            values[upper] = table(map(tree.add, *rows) for rows in zip(values[lower], values[upper], strict=True))
        ends = Unroller(values, Unrolling(meter.spend))
        extents = {name: unrolled_extent(extent, ends) for name, extent in scope.extents.items() if name not in sizes}
        if not (unroll.shared.exact and ends.shared.exact):
            raise CannotUnroll("a range whose end holds a where cannot be unrolled")
        _prove_chart(question, values, parameters | extents, meter)
    return True


def _ordered_pairs(question: Question) -> dict[str, str]:
    """For each condition A <<= B within one set of symmetric matrices, A by the name of B, which becomes A + psd."""
    below: dict[str, str] = {}
    for left, relation, right, *_ in question.conditions:
        names = [str(side.data) for side in (left, right) if isinstance(side, Part) and side.kind == "variable"]
        if relation == SEMIDEFINITE and len(set(names)) == 2 and names[1] not in (*below, *below.values()):
            lower, upper = (question.scope.arrays[name] for name in names)
            below |= {names[1]: names[0]} if lower == upper and upper.kind in ("sym", "psd", "pd") else {}
    return below


def _ends(extent: Extent) -> list[Expr]:
    return [end for end in (extent.low, extent.high) if end is not None]


def _prove_chart(
    question: Question, values: Mapping[str, Table], extents: dict[str, Extent], meter: MeteredEvaluator
) -> None:
    unroll = Unroller(values, Unrolling(meter.spend))
    links = _scalar_links(question.link, unroll)
    conditions = [each for link in question.conditions for each in _condition(link, values, meter)]
    if any(map(_is_false, conditions)):
        return
    domain = _domain(extents, conditions)
    links = [domain.reduced(link) for link in (*(Link(gap, "==", ZERO) for gap in unroll.shared.zero), *links)]
    defined = [tree.substitute(formula, domain.solved) for formula in unroll.shared.defined]
    outcome, obstacle = prove_links(meter, *box_around(domain), links, defined)
    if not outcome.left_open:
        return
    suspect: dict[str, Value] | None = None
    if outcome.fails:
        point = {name: tree.number(edge.pivot()) for name, edge in outcome.left_open[0].box.items()}
        with suppress(*_NO_VALUE):
            point |= {name: folded(formula, point) for name, formula in domain.solved.items()}
            suspect = {
                name: tuple(tuple(_exact(item, point) for item in row) for row in array)
                if name in question.scope.arrays
                else _exact(array[0][0], point)
                for name, array in values.items()
            }
    reason = "a side could not be shown to be defined" if obstacle else "the work allowed did not settle it"
    raise _LeftOpen(reason, suspect)


def _exact(formula: Expr, point: Mapping[str, Expr]) -> tree.Operand:
    value = folded(formula, point)
    return value if value.op != "number" else int(value.value) if value.value.denominator == 1 else value.value


def _domain(extents: dict[str, Extent], conditions: list[Link]) -> Domain:
    """With the equations solved; those that cannot be are left out, which only asks for more."""
    try:
        return Domain(Scope(extents), conditions)
    except InputError:
        return Domain(Scope(extents), [link for link in conditions if link.relation != "=="])


def _scalar_links(link: Link, unroll: Unroller) -> list[Link]:
    """Relations between numbers that together say what the relation says, given what the unroller has required."""
    if link.relation == SEMIDEFINITE:
        return [Link(minor, ">=", ZERO) for minor in unroll.principal_minors(unroll(link.right - link.left))]
    left, right = entries(unroll(link.left)), entries(unroll(link.right))
    pairs = [(left[k % len(left)], right[k % len(right)]) for k in range(max(len(left), len(right)))]
    if link.relation == "!=" and pairs[1:]:
        return [Link(tree.add(*((a - b) ** 2 for a, b in pairs)), ">", ZERO)]
    return [Link(a, link.relation, b) for a, b in dict.fromkeys(pairs)]


def _condition(link: Link, values: Mapping[str, Table], meter: MeteredEvaluator) -> list[Link]:
    """Relations between numbers that follow from a condition; none if it cannot be unrolled."""
    unroll = Unroller(values, Unrolling(meter.spend))
    with suppress(CannotUnroll, *_NO_VALUE):
        links = _scalar_links(link, unroll)
        return links if unroll.shared.exact else []
    return []


def _is_false(link: Link) -> bool:
    """Whether it compares two fractions, and wrongly."""
    if not link.left.op == link.right.op == "number":
        return False
    a, b = link.left.value, link.right.value
    return not {"<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b, "==": a == b, "!=": a != b}[link.relation]
