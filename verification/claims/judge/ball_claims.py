"""The judgement of a Python claim at one case, by running it on balls."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from theorycalc.core.caching import cached_property
from theorycalc.core.floats import Array
from theorycalc.core.precision import raise_precision
from theorycalc.language.logic import STRICT
from verification.claims.binding import bind, bind_condition, is_boolean, sides_of
from verification.claims.judge.ball_functions import lifted
from verification.claims.judge.ball_numbers import (
    BallRun,
    OverlappingBalls,
    Precise,
    TooManyOperations,
    ball_of,
    running,
)
from verification.claims.judge.cases import compare
from verification.claims.search.problem import Case
from verification.claims.search.space import Space

_BITS = (256, 4096)
MOST_OPERATIONS = 1_000_000
_LARGEST_SIDE = 1e300

Functions = tuple[Callable[..., Any], Callable[..., Any]]


class BallJudge:
    """Judges cases on balls. Sides within ``atol + rtol·max(|left|, |right|)`` are a tie.

    ``operations`` counts the work done so far.
    """

    def __init__(
        self,
        claim: Callable[..., Any],
        given: Callable[..., Any] | None,
        space: Space,
        relation: str,
        rtol: float,
        atol: float,
    ) -> None:
        self._claim, self._given, self._space, self._relation = claim, given, space, relation
        self._rtol, self._atol = rtol, atol
        self.operations = 0.0

    def __call__(self, point: Array, rough: Case, *, scaled: bool = False) -> Case | None:
        """The case, or None if the claim does not run on balls there. ``rough`` is the reading in floats.

        If ``scaled``, sides that no float holds are divided by a common factor.
        """

        def attempt(_bits: int) -> Case | None:
            run = BallRun(MOST_OPERATIONS)
            case = self._run(point, rough, run, scaled)
            if case and case.status == "violated" and run.met_computed_float:
                again = self._run(point, rough, BallRun(MOST_OPERATIONS, wary=True), scaled)
                return case if again and again.status == "violated" else case._replace(status="unresolved")
            return case

        return raise_precision(
            attempt, _BITS, until=lambda case: case is None or case.status in ("holds", "violated", "excluded")
        )

    def _run(self, point: Array, rough: Case, run: BallRun, scaled: bool) -> Case | None:
        """The first way that works, beginning with that which leaves least to floats."""
        with running(run):
            balls = {name: self._precise(name, value) for name, value in self._space.values(point).items()}
            whole = {name: Precise(arb(value)) for name, value in balls.items() if isinstance(value, int)}
            ways = [(self._copies, balls | whole)] if whole else []
            try:
                for functions, values in [*ways, (self._copies, balls), (self._originals, balls)]:
                    run.compared_balls = False
                    try:
                        return self._on_balls(functions, values, run, scaled)
                    except OverlappingBalls as fault:
                        doubtful = fault.strict and rough.status == "violated" and rough[1:3] == (1, 0.5)
                        return rough._replace(status="unresolved" if doubtful else "tie")
                    except TooManyOperations:
                        break
                    except Exception:  # whatever the user's code raises when it meets a ball
                        continue
                return None
            finally:
                self.operations += MOST_OPERATIONS - run.operations

    @cached_property
    def _originals(self) -> Functions:
        return self._bound(self._claim, self._given)

    @cached_property
    def _copies(self) -> Functions:
        return self._bound(lifted(self._claim), self._given and lifted(self._given))

    def _bound(self, claim: object, given: object) -> Functions:
        return bind("the claim", claim, self._space.names), bind_condition(given, self._space.names)

    def _on_balls(self, functions: Functions, values: Mapping[str, object], run: BallRun, scaled: bool) -> Case:
        claim, given = functions
        if not given(values):
            return Case("excluded")
        answer = claim(values)
        left, right, _ = sides_of(answer)
        if is_boolean(answer):
            if not (run.compared_balls or isinstance(answer, bool)):
                raise TypeError("the claim has compared NumPy's floats, or integers that may have overflowed")
            return compare("<=", arb(left), arb(right))
        pairs = list(np.broadcast(np.asarray(left, dtype=object), np.asarray(right, dtype=object)))
        if _is_fixed_width(left, right) or not any(_is_rigorous(a, b) for a, b in pairs):
            raise TypeError("the claim has dropped to floats, or to integers that may have overflowed")
        cases = [self._compare(ball_of(a), ball_of(b), scaled) for a, b in pairs]
        ranks = {"violated": 0, "unresolved": 1, "tie": 2 if self._relation in STRICT else 3, "holds": 3}
        return min(cases, key=lambda case: (ranks[case.status], case.slack))

    def _compare(self, left: arb, right: arb, scaled: bool) -> Case:
        size = abs(left).max(abs(right))
        stated = self._atol + self._rtol * size
        if scaled and size.is_finite() and size.mid() > _LARGEST_SIDE:
            left, right, stated = (side * _LARGEST_SIDE / size.mid() for side in (left, right, stated))
        case = compare(self._relation, left, right)
        if case.status == "violated" and (self._rtol or self._atol) and not abs(left - right) > stated:
            return case._replace(status="tie", error=float(stated))
        return case

    def _precise(self, name: str, value: Any) -> int | Precise | NDArray[np.object_]:
        if name not in self._space.vectors:
            return value if isinstance(value, int) else Precise.decimal(value)
        vector = self._space.vectors[name]
        entries: NDArray[np.object_] = np.frompyfunc(Precise.decimal, 1, 1)(value)
        length = (entries**2).sum().sqrt()
        # A unit vector in floats is not quite one, and must not refute a claim about unit vectors.
        for end, outward in ((vector.norm.low, -1), (vector.norm.high, 1)):
            if 0 < end < math.inf and not outward * (length - Precise.decimal(end)).ball <= 0:
                return np.asarray(entries * (Precise.decimal(end) / length), dtype=object)
        return entries


def _is_fixed_width(*sides: object) -> bool:
    return any(isinstance(side, (np.ndarray, np.generic)) and side.dtype.kind in "iu" for side in sides)


def _is_rigorous(*sides: object) -> bool:
    return any(isinstance(side, Precise) for side in sides) or all(isinstance(s, numbers.Rational) for s in sides)
