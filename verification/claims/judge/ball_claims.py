"""The judgement of a Python claim at one case, by running it on balls."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterator, Mapping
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
from verification.claims.judge.disturbance import MARGIN, Trial, trying
from verification.claims.search.problem import Case
from verification.claims.search.space import Space

_BITS = (256, 4096)
MOST_OPERATIONS = 1_000_000
_SETTLED = 1e-9  # a value is known well enough once its ball is this narrow, beside itself or 1
_LARGEST_DIVISOR = 2**26  # 1/n then keeps half of its digits beside 1
_LIBRARY_SEEDS = 2  # pairs of opposite disturbances of the floats that libraries return in a run on balls
# Sides are scaled into this range, in which floats keep their digits and a ratio of them can be taken.
SMALLEST_SIDE, LARGEST_SIDE = 1e-200, 1e300

Functions = tuple[Callable[..., Any], Callable[..., Any]]


def _first_trial() -> Trial:
    """It shakes nothing, but sees whether a library's float overflows or underflows, which no ball makes good."""
    return Trial(fills=True, follows=0)


def _wary_trials(run: BallRun, trial: Trial) -> Iterator[Trial]:
    """The wary runs that a result must survive, given what its own run has met."""
    if trial.met_library:
        yield from (Trial(sign, seed, follows=0) for seed in range(_LIBRARY_SEEDS) for sign in (1, -1))
    elif run.met_computed_float or run.straddled:
        yield Trial(follows=0)


class BallValue:
    """The value on balls of a function that returns one number or a bool. ``operations`` counts the work done."""

    def __init__(self, what: str, function: Callable[..., Any], names: list[str]) -> None:
        self._copy = bind(what, lifted(function), names)
        self.operations = 0.0

    def __call__(self, values: Mapping[str, Any], *, whole_only: bool = False) -> float:
        """The value, with nothing lost to overflow on the way; NaN if the function does not run on balls.

        With ``whole_only`` the real variables stay floats, so that only what integers lose is made good.
        """

        def attempt(_bits: int) -> float | None:
            found = self._run(values, BallRun(MOST_OPERATIONS), _first_trial(), whole_only)
            if found is None:
                return math.nan
            ball = found[0]
            return float(ball.mid()) if ball.is_finite() and ball.rad() < _SETTLED * abs(ball.mid()).max(1) else None

        value = raise_precision(attempt, _BITS)
        return math.nan if value is None else value

    def doubt(self, values: Mapping[str, Any]) -> float | None:
        """How far floats that the function computes by itself may move its value; None if the value is such a float."""

        def attempt(_bits: int) -> float | None:
            run, trial = BallRun(MOST_OPERATIONS), _first_trial()
            found = self._run(values, run, trial, whole_only=False)
            if found is None or not found[1]:
                return None
            doubts = [0.0]
            for wary in _wary_trials(run, trial):
                again = self._run(values, BallRun(MOST_OPERATIONS, wary=True), wary, whole_only=False)
                moved = math.nan if again is None else float(abs(again[0] - found[0]).upper())
                doubts.append(math.inf if math.isnan(moved) else MARGIN * moved)
            return max(doubts)

        return raise_precision(attempt, _BITS[-1:])

    def _run(self, values: Mapping[str, Any], run: BallRun, trial: Trial, whole_only: bool) -> tuple[arb, bool] | None:
        """The value by the first way that works, and whether it has stayed out of floats."""
        to_balls = np.frompyfunc(Precise.decimal, 1, 1)
        with running(run), trying(trial):
            balls = {name: x if whole_only or isinstance(x, int) else to_balls(x) for name, x in values.items()}
            try:
                for way in _ways(balls):
                    run.compared_balls = run.guessed = False
                    try:
                        answer = self._copy(way)
                        in_numpy = isinstance(answer, np.bool_) and not run.compared_balls
                        if in_numpy or trial.left_range or _is_fixed_width(answer):
                            continue
                        answer = answer.item() if isinstance(answer, (np.ndarray, np.generic)) else answer
                        ball = arb(answer) if isinstance(answer, float) else ball_of(answer)
                        is_rigorous = _is_rigorous(answer) and not _divides_in_floats(way, run, trial)
                        return None if run.guessed else (ball, is_rigorous)
                    except TooManyOperations:
                        break
                    except Exception:  # whatever the user's code raises when it meets a ball
                        continue
                return None
            finally:
                self.operations += MOST_OPERATIONS - run.operations


def _ways(balls: dict[str, Any]) -> list[dict[str, Any]]:
    """A case with its integers as balls, which keeps their quotients exact, and then as ints, which can be sizes."""
    whole = {name: Precise(arb(value)) for name, value in balls.items() if isinstance(value, int)}
    return [balls | whole, balls] if whole else [balls]


class BallJudge:
    """Judges cases on balls. Sides within ``atol + rtol·max(|left|, |right|)`` are a tie.

    ``operations`` counts the work done so far, and ``wasted`` that of runs in which the claim did not take balls.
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
        self.operations = self.wasted = 0.0

    def __call__(self, point: Array, rough: Case, *, scaled: bool = False) -> Case | None:
        """The case, or None if the claim does not run on balls there. ``rough`` is the reading in floats.

        If ``scaled``, sides that no float holds are divided by a common factor.
        """

        def attempt(_bits: int) -> Case | None:
            run, trial = BallRun(MOST_OPERATIONS), _first_trial()
            case = self._run(point, rough, run, trial, scaled)
            if case and case.status == "violated" and not survives(case, _wary_trials(run, trial)):
                case = case._replace(status="unresolved" if case.slack else "tie")
            # A condition number magnifies the doubt about computed entries far beyond what floats lose to it.
            left_to_floats = run.met_matrix and (self._rtol or self._atol)
            return None if case and case.status == "unresolved" and left_to_floats else case

        def survives(case: Case, trials: Iterator[Trial]) -> bool:
            for wary in trials:
                again = self._run(point, rough, BallRun(MOST_OPERATIONS, wary=True), wary, scaled)
                moved = abs(again.slack - case.slack) if again and wary.sign else 0.0
                if not (again and again.status == "violated") or MARGIN * moved > -case.slack:
                    return False
            return True

        return raise_precision(
            attempt, _BITS, until=lambda case: case is None or case.status in ("holds", "violated", "excluded")
        )

    def with_exact_integers(self, point: Array) -> Case | None:
        """The case with integers that cannot wrap around, though the claim may drop to floats, so it proves nothing."""

        def attempt(_bits: int) -> Case:
            left, right, _ = sides_of(self._copies[0](self._space.values(point)))
            return self._worst(_entries(left, right), scaled=False)

        with running(BallRun(MOST_OPERATIONS)), trying(Trial(follows=0)):
            try:
                return raise_precision(attempt, _BITS[:1])
            except Exception:  # whatever the user's code raises when it meets an array of Python's integers
                return None

    def _run(self, point: Array, rough: Case, run: BallRun, trial: Trial, scaled: bool) -> Case | None:
        """The first way that works, beginning with that which leaves least to floats."""
        with running(run), trying(trial):
            balls = {name: self._precise(name, value) for name, value in self._space.values(point).items()}
            try:
                for functions, values in [*((self._copies, way) for way in _ways(balls)), (self._originals, balls)]:
                    if functions is self._originals and run.straddled:  # it would take one side of the step on trust
                        continue
                    run.compared_balls = run.guessed = False
                    try:
                        case = self._on_balls(functions, values, run, scaled)
                    except TooManyOperations:
                        return None
                    except Exception:  # whatever the user's code raises when it meets a ball
                        continue
                    if trial.left_range or _divides_in_floats(values, run, trial):
                        return None
                    if not run.guessed:
                        return case
                    # A guess confirms no failure, but one that floats show as well is not cleared either.
                    doubtful = rough.status == "violated" and case.status in ("violated", "unresolved")
                    return rough._replace(status="unresolved" if doubtful else "tie")
                self.wasted += MOST_OPERATIONS - run.operations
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


def _divides_in_floats(values: Mapping[str, object], run: BallRun, trial: Trial) -> bool:
    """Whether floats may have come from a plain integer so large that 1 − 1/n loses more than a wary run allows."""
    is_large = any(isinstance(value, int) and abs(value) > _LARGEST_DIVISOR for value in values.values())
    return is_large and (run.met_computed_float or trial.met_library)


def _is_fixed_width(*sides: object) -> bool:
    return any(isinstance(side, (np.ndarray, np.generic)) and side.dtype.kind in "iu" for side in sides)


def _is_rigorous(*sides: object) -> bool:
    return any(isinstance(side, Precise) for side in sides) or all(isinstance(s, numbers.Rational) for s in sides)
