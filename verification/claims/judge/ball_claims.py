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
_SETTLED = 1e-9  # a value is known well enough once its ball is this narrow, beside itself or 1
# Sides are scaled into this range, in which floats keep their digits and a ratio of them can be taken.
SMALLEST_SIDE, LARGEST_SIDE = 1e-200, 1e300

Functions = tuple[Callable[..., Any], Callable[..., Any]]


def value_on_balls(function: Callable[..., Any], values: Mapping[str, Any]) -> float:
    """A bound function's value at a case, with nothing lost to overflow on the way; NaN if it does not run on balls."""

    def attempt(_bits: int) -> float | None:
        balls = {name: np.frompyfunc(Precise.decimal, 1, 1)(value) for name, value in values.items()}
        answer = function(balls)
        if not isinstance(answer, (Precise, int, float)):
            answer = answer.item()
        ball = ball_of(answer)
        return float(ball.mid()) if ball.is_finite() and ball.rad() < _SETTLED * abs(ball.mid()).max(1) else None

    with running(BallRun(MOST_OPERATIONS)):
        try:
            value = raise_precision(attempt, _BITS)
        except Exception:  # whatever the user's code raises when it meets a ball
            return math.nan
    return math.nan if value is None else value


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
                if not (again and again.status == "violated"):
                    return case._replace(status="unresolved" if case.slack else "tie")
            return case

        return raise_precision(
            attempt, _BITS, until=lambda case: case is None or case.status in ("holds", "violated", "excluded")
        )

    def with_exact_integers(self, point: Array) -> Case | None:
        """The case with integers that cannot wrap around, though the claim may drop to floats, so it proves nothing."""

        def attempt(_bits: int) -> Case:
            left, right, _ = sides_of(self._copies[0](self._space.values(point)))
            return self._worst(_entries(left, right), scaled=False)

        with running(BallRun(MOST_OPERATIONS)):
            try:
                return raise_precision(attempt, _BITS[:1])
            except Exception:  # whatever the user's code raises when it meets an array of Python's integers
                return None

    def _run(self, point: Array, rough: Case, run: BallRun, scaled: bool) -> Case | None:
        """The first way that works, beginning with that which leaves least to floats."""
        with running(run):
            balls = {name: self._precise(name, value) for name, value in self._space.values(point).items()}
            whole = {name: Precise(arb(value)) for name, value in balls.items() if isinstance(value, int)}
            ways = [(self._copies, balls | whole)] if whole else []
            try:
                for functions, values in [*ways, (self._copies, balls), (self._originals, balls)]:
                    run.compared_balls = run.guessed = False
                    try:
                        case = self._on_balls(functions, values, run, scaled)
                    except TooManyOperations:
                        break
                    except Exception:  # whatever the user's code raises when it meets a ball
                        continue
                    if not run.guessed:
                        return case
                    # A guess confirms no failure, but one that floats show as well is not cleared either.
                    doubtful = rough.status == "violated" and case.status in ("violated", "unresolved")
                    return rough._replace(status="unresolved" if doubtful else "tie")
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
        pairs = _entries(left, right)
        if _is_fixed_width(left, right) or not any(_is_rigorous(a, b) for a, b in pairs):
            raise TypeError("the claim has dropped to floats, or to integers that may have overflowed")
        return self._worst(pairs, scaled)

    def _worst(self, pairs: list[tuple[object, ...]], scaled: bool) -> Case:
        cases = [self._compare(ball_of(a), ball_of(b), scaled) for a, b in pairs]
        ranks = {"violated": 0, "unresolved": 1, "tie": 2 if self._relation in STRICT else 3, "holds": 3}
        return min(cases, key=lambda case: (ranks[case.status], case.slack))

    def _compare(self, left: arb, right: arb, scaled: bool) -> Case:
        size = abs(left).max(abs(right))
        stated = self._atol + self._rtol * size
        if scaled and size.is_finite() and (size > LARGEST_SIDE or 0 < size < SMALLEST_SIDE):
            factor = ((LARGEST_SIDE if size > 1 else SMALLEST_SIDE) / size).mid()
            left, right, stated = (side * factor for side in (left, right, stated))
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


def _entries(left: object, right: object) -> list[tuple[object, ...]]:
    return list(np.broadcast(np.asarray(left, dtype=object), np.asarray(right, dtype=object)))


def _is_fixed_width(*sides: object) -> bool:
    return any(isinstance(side, (np.ndarray, np.generic)) and side.dtype.kind in "iu" for side in sides)


def _is_rigorous(*sides: object) -> bool:
    return any(isinstance(side, Precise) for side in sides) or all(isinstance(s, numbers.Rational) for s in sides)
