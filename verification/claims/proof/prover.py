"""Branch and bound: a goal is proved when every box that it is cut into is."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.rationals import Undefined
from theorycalc.formula.singularities import is_staircase, switch
from theorycalc.formula.tree import Expr, replaced
from theorycalc.language.logic import Link
from verification.claims.judge.cases import Judge
from verification.claims.proof.budget import Exhausted, MeteredEvaluator, pivots_of, spans_of
from verification.claims.proof.far_ends import SignsBetweenEnds, lacks_value
from verification.claims.proof.goals import Edge, Goal, Sign, is_whole, pieces
from verification.claims.proof.taylor import TaylorForms

_DEEPEST = 6  # goals within goals
_MOST_CUTS = 160
_MOST_CUTS_UNBOUNDED = 12
_MOST_CUTS_INVERTED = 3  # of a half-line that is tried in 1/x
_MOST_ODD_FACTORS = 4
_MOST_LISTED = 1000  # whole cases that cost less to try one by one than to bound by Taylor forms


class _Counterexample(Exception):
    """The goal fails at its box's pivots."""


@dataclass
class ProofOutcome:
    """The boxes that were not proved: none, for a proof. If ``fails``, the first fails at its pivots."""

    left_open: list[Goal] = field(default_factory=list)
    fails: bool = False


class Prover:
    def __init__(self, meter: MeteredEvaluator) -> None:
        self._meter, self._depth = meter, 0
        self._known: dict[Hashable, bool] = {}
        self._factored: set[Hashable] = set()

    def run(self, goal: Goal, boxes: int | None = None) -> ProofOutcome:
        """Work through the boxes, the widest first. A subsidiary goal gives up after so many ``boxes``."""
        queue = deque([goal])
        stuck: list[Goal] = []
        for _ in itertools.count() if boxes is None else range(boxes):
            if not queue or (stuck and boxes):
                break
            try:
                tidy = queue[0].tidied()
                queue[0] = tidy or queue[0]
                parts = self._step(tidy) if tidy else []
            except _Counterexample:
                return ProofOutcome([*queue, *stuck], fails=True)
            except (InputError, Undefined, OverflowError):  # exact numbers past their limit, or a point outside
                parts = None
            except Exhausted:
                break
            done = queue.popleft()
            queue.extend(parts or ())
            stuck += [done] if parts is None else []
        return ProofOutcome([*queue, *stuck])

    def _prove(self, goal: Goal, boxes: int) -> bool:
        """Attempt a subsidiary goal."""
        key = (goal.claim, goal.conditions, *(goal.box[name][:5] for name in goal.variables))
        if key not in self._known and self._depth < _DEEPEST:
            self._known[key] = False
            self._depth += 1
            with self._meter.share(0.15 if self._depth == 1 else 0.5):
                self._known[key] = not self.run(goal, max(boxes // self._depth, 1)).left_open
            self._depth -= 1
        return self._known.get(key, False)

    def _step(self, goal: Goal) -> list[Goal] | None:
        """Goals that together imply this one: none if it is proved. None if nothing more can be done."""
        self._meter.spend(20)
        spans = spans_of(goal)
        conditions = self._undecided(goal, spans)
        if conditions is None:
            return []
        goal = goal._replace(conditions=conditions)
        f, strict = goal.claim
        if self._meter.within(f, goal, spans).above(strictly=strict):
            return []
        if self._vanishes_here(goal) and not strict and self._meter.vanishes(f, goal.positive):
            return []
        if not f.symbols:
            return [] if self._constant_holds(goal.claim) else self._halves(goal, {})
        if (rescaled := goal.rescaled()) and self._prove(rescaled, 200):
            return []
        kink = next((node for node in tree.nodes(f) if node.symbols and switch(node)), None)
        if kink is not None:
            return self._cases(goal, kink, spans)
        if _is_a_short_list(goal):
            return self._halves(goal, {})
        forms = TaylorForms(goal, self._meter, self._prove)
        if forms.succeed() or self._by_factors(goal):
            return []
        if (ends := self._up_to_far_ends(goal)) is not None:
            return ends
        if self._in_the_reciprocal(goal, spans):
            return []
        return self._off_zero(goal) or self._halves(goal, forms.spread)

    def _undecided(self, goal: Goal, spans: dict[str, Interval]) -> tuple[Sign, ...] | None:
        """The conditions that may cut the box; None if one excludes all of it."""
        conditions = []
        for k, (gap, strict) in enumerate(goal.conditions):
            others = goal._replace(conditions=goal.conditions[:k])
            if self._meter.within(gap, others, spans).below(strictly=not strict):
                return None
            if not gap.symbols and self._constant_holds(Sign(-gap, not strict)):
                return None
            if not self._meter.over(gap, spans).above(strictly=strict):
                conditions.append(Sign(gap, strict))
        return tuple(conditions)

    def _constant_holds(self, claim: Sign) -> bool:
        self._meter.spend(500, once=claim)
        judge = Judge(Link(claim.expr, ">" if claim.strict else ">=", tree.ZERO), ())
        return judge({}, settle_ties=True).status == "holds"

    def _vanishes_here(self, goal: Goal) -> bool:
        """Whether the formula may be 0 at the pivots. If the goal surely fails there, it is given up."""
        point = pivots_of(goal)
        value = self._meter.at(goal.claim.expr, point)
        if value < 0 or (goal.claim.strict and value.is_zero()):
            gaps = [(self._meter.at(gap, point), strict) for gap, strict in goal.conditions]
            if all(gap > 0 if strict else gap >= 0 for gap, strict in gaps):
                raise _Counterexample
        return bool(value.contains(0))

    def _cases(self, goal: Goal, kink: Expr, spans: dict[str, Interval]) -> list[Goal] | None:
        """One goal for each smooth piece of a kink or a jump."""
        span = self._meter.within(switch(kink) or kink, goal, spans)
        if is_staircase(kink) and not (span.high - span.low < 3 and abs(span.low) < 2**60):
            return [] if self._by_fractional_part(goal, kink, spans) else self._halves(goal, {})
        cases = []
        for piece, conditions in pieces(kink, span):
            claim, *kept = (
                Sign(replaced(expr, kink, piece), strict) for expr, strict in (goal.claim, *goal.conditions)
            )
            cases.append(Goal(claim, goal.box, tuple(kept)).assuming(*conditions))
        return cases

    def _by_fractional_part(self, goal: Goal, stairs: Expr, spans: dict[str, Interval]) -> bool:
        """Prove it with floor(u) as u − r, for every r in [0, 1). If q·u is whole, r is at most 1 − 1/q."""
        u, name = stairs.args[0], f"[fraction {len(goal.box)}]"
        q = math.lcm(*(node.value.denominator for node in tree.nodes(collected(u))))
        whole = is_whole(collected(q * u), goal.box)
        edge = Edge(Fraction(0), 1 - Fraction(1, q)) if whole else Edge(Fraction(0), Fraction(1), open_high=True)
        relaxed = replaced(goal.claim.expr, stairs, u - tree.symbol(name))
        if not self._meter.over(relaxed, {**spans, name: edge.interval()}).defined:
            return False
        return self._prove(goal.within(name, edge).about(collected(relaxed), strict=goal.claim.strict), 12)

    def _up_to_far_ends(self, goal: Goal) -> list[Goal] | None:
        """The goal at its range's closed ends, if limits show that it holds between them; otherwise None."""
        f = goal.claim.expr
        name, *others = f.symbols
        edge = goal.box[name]
        if others or edge.cuts > _MOST_CUTS_UNBOUNDED:
            return None
        ends = ((edge.low, edge.open_low, 1), (edge.high, edge.open_high, -1))
        if any(is_open and lacks_value(self._meter, f, name, edge, inward) for _, is_open, inward in ends):
            with self._meter.share(0.15), suppress(InputError, Undefined, OverflowError):
                if SignsBetweenEnds(self._meter, name, edge).is_positive(f):
                    return [goal.within(name, Edge(end, end)) for end, is_open, _ in ends if not is_open]
        return None

    def _in_the_reciprocal(self, goal: Goal, spans: dict[str, Interval]) -> bool:
        """Prove it on a half-line by x = 1/t, so that Taylor forms can expand about infinity."""
        f, strict = goal.claim
        name, *others = f.symbols
        edge = goal.box[name]
        if others or edge.bounded or edge.low <= 0 <= edge.high or edge.cuts > _MOST_CUTS_INVERTED:
            return False
        if not self._meter.over(f, spans).defined:
            return False
        side, near, is_open = (1, edge.low, edge.open_low) if edge.low > 0 else (-1, -edge.high, edge.open_high)
        inverted = tree.rewritten(tree.substitute(f, {name: side / tree.symbol(name)}), collected)
        return self._prove(Goal(Sign(inverted, strict), {name: Edge(Fraction(0), 1 / near, True, is_open)}), 8)

    def _by_factors(self, goal: Goal) -> bool:
        """Prove the sign of a product from the signs of its factors. This is tried once for each formula."""
        f, strict = goal.claim
        if (key := (goal.claim, goal.positive & f.symbols)) in self._factored:
            return False
        self._factored.add(key)
        factors = self._meter.factored(f, goal.positive)
        if factors is None or [n for _, n in factors] == [1, 1]:
            return False
        spans, sign, odd = spans_of(goal), 1, []
        for factor, power in factors:
            span = self._meter.over(factor, spans)
            needs_nonzero = strict and power > 0 and not span.nonzero
            if power % 2 and (span.above() or span.below()) and not needs_nonzero:
                sign *= 1 if span.above() else -1
            elif power % 2:
                odd.append(factor)
            if needs_nonzero and not self._prove(goal.about(tree.call("abs", factor), strict=True), 100):
                return False
        if not odd or len(odd) > _MOST_ODD_FACTORS:
            return not odd and sign > 0
        *others, last = sorted(odd, key=lambda factor: factor.size)
        # Where another factor is 0 so is the product, so each case may take the others to be strictly signed.
        for signs in itertools.product((1, -1), repeat=len(others)):
            case = goal.assuming(*(Sign(s * factor, strict=True) for s, factor in zip(signs, others, strict=True)))
            if not self._prove(case.about(sign * (-1) ** signs.count(-1) * last), 200):
                return False
        return True

    def _off_zero(self, goal: Goal) -> list[Goal]:
        """Set the face x = 0 apart if x stands under a root: the rest is smooth, and there √(xy) = √x·√y."""
        roots = [n for n in tree.nodes(goal.claim.expr) if n.op == "pow" and n.args[1].value.denominator > 1]
        for name in sorted(frozenset().union(*(root.symbols for root in roots))):
            edge = goal.box[name]
            if edge.low == 0 and not edge.open_low:
                return [goal.within(name, edge.cut(Fraction(0), side, strictly=side > 0)) for side in (-1, 1)]
        return []

    def _halves(self, goal: Goal, spread: dict[str, float]) -> list[Goal] | None:
        """The box cut across the variable that widens the bound most, unless another has been cut far less often."""
        edges = {name: goal.box[name] for name in goal.variables}
        if not edges or any(e.cuts >= (_MOST_CUTS if e.bounded else _MOST_CUTS_UNBOUNDED) for e in edges.values()):
            return None
        name = min(edges, key=lambda name: edges[name].cuts)
        if spread and not goal.conditions:
            widest = max(spread, key=lambda name: (spread[name], -edges[name].cuts))
            name = widest if edges[widest].cuts < 2 * edges[name].cuts + 4 else name
        return [goal.within(name, half) for half in edges[name].halves()]


def _is_a_short_list(goal: Goal) -> bool:
    """Whether the box holds only a few cases, all whole, and is part of one that the Taylor forms have failed on."""
    edges = [goal.box[name] for name in goal.variables]
    listed = all(edge.integer for edge in edges) and math.prod(e.high - e.low + 1 for e in edges) <= _MOST_LISTED
    return listed and any(edge.cuts for edge in edges)
