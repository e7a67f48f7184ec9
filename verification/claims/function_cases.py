"""The sides of a Python claim at one case: a reading in floats, and a judgement that rounding cannot sway."""

from __future__ import annotations

import contextlib
import hashlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import Array
from verification.claims.binding import bind, is_boolean, is_undefined, outgrows_numpy, sides_of
from verification.claims.float_probe import FloatProbe, Loss, extremes, is_smooth_at, largest_integers
from verification.claims.judge.ball_claims import LARGEST_SIDE, MOST_OPERATIONS, SMALLEST_SIDE, BallJudge
from verification.claims.ranges import Integer
from verification.claims.search.problem import Case, Readings, Status, slack_of
from verification.claims.search.space import Space
from verification.claims.side_condition import GivenCondition
from verification.claims.unread import Unread, is_breakdown
from verification.claims.verdict import written

_ROUNDING = 1e-14
_UNDERFLOWING = 1e-290  # sides that get this small go on, as a rule, to where floats have no digits
_POLE, _INVALID = "divide by zero", "invalid value"  # NumPy's names for its flags
_MOST_REREADS = 3000
# A claim that has failed on balls this often, and never run on them, is taken not to run on them.
_MOST_REFUSALS = 8
# So many of the largest cases are read on balls as well, to see whether an integer has wrapped around.
_SPOT_CHECKS = 3
# Sides that differ by this share between floats and balls do so by more than ordinary rounding.
_GROSS = 0.01
# A side that is one of NumPy's integers may have wrapped around once it has reached this share of their range.
_NEAR_WRAPPING = 2.0**-8
# Past this much work on runs that the claim refused, it is not tried on balls even to judge a failure.
_MOST_WASTED = 200_000
# Products of long integers cost about the square of their length. At this length, that is one operation on balls.
_UNIT_BITS = 500
# Past this much such work, about a second's, a claim that is known to fail is not searched for its sharpest factor.
_MOST_INTEGER_WORK = 250_000


class CostlyFailure(Exception):
    """The claim surely fails at ``point``, and costs too much to search on for the sake of its sharpest factor."""

    def __init__(self, point: Array) -> None:
        self.point = point


class _Reading(NamedTuple):
    """A case in floats. It is ``lost`` if an overflow or an underflow may have made it wrong.

    ``loss`` is what a disturbed run saw of that. ``gaps`` are left − right in every entry, right to ``errors``.
    """

    case: Case
    lost: bool = False
    loss: Loss = "unseen"
    gaps: Any = math.nan
    errors: Any = 0.0


class FunctionProblem:
    """A Python function's cases. ``unread`` holds those that neither floats nor balls could read."""

    def __init__(
        self,
        claim: Callable[..., object],
        space: Space,
        relation: str,
        given: Callable[..., object] | None,
        rtol: object,
        atol: object,
    ) -> None:
        self.space, self.relation = space, relation
        self._claim = bind("the claim", claim, space.names)
        self._given = GivenCondition(given, space)
        self._probe = FloatProbe("the claim", claim, space.names, _gaps)
        self.has_tolerance = rtol is not None or atol is not None
        self._rtol = checks.real("rtol", 0 if rtol is None else rtol, at_least=0)
        self._atol = checks.real("atol", 0 if atol is None else atol, at_least=0)
        self._judge = BallJudge(claim, given, space, relation, self._rtol, self._atol)
        self._rereads, self._refusals = _MOST_REREADS, 0
        self._returns_error = self.boolean = self.runs_on_balls = False
        self._wraps: bool | None = None
        self._hides_losses = False
        self._has_integers = any(isinstance(scalar, Integer) for scalar in space.scalars.values())
        self.unread = Unread(space)
        # Walkers on integers, or at an end of a range, come back to the same cases again and again.
        self._readings: dict[bytes, Case] = {}
        self._integer_work = 0.0
        self._failure: Array | None = None
        self._cut_short = False
        self._nears_wrapping = False
        self._was_nonzero = [False, False]

    @property
    def cases(self) -> int:
        """How many different cases have been read to the end."""
        return sum(math.isfinite(case.slack) for case in self._readings.values())

    def survey(self, points: Array) -> Readings:
        keys = [_key(point) for point in points]
        waiting: dict[bytes, tuple[Array, _Reading]] = {}
        if self._wraps is None:
            self._spot_check(points)
        for key, point in zip(keys, points, strict=True):
            if key in self._readings or key in waiting:
                continue
            reading = self._read(point)
            # What to make of a value in floats depends on whether they prove trustworthy in the first survey.
            if self._wraps is None and math.isfinite(reading.case.slack):
                waiting[key] = point, reading
            else:
                self._readings[key] = self._reread(point, reading)
            # Single cases are asked for to simplify a witness, which is worth finishing.
            if len(points) > 1:
                self._stop_if_costly()
        if self._wraps is None:
            self.unread.misread_at = self._misread([(point, reading.case) for point, reading in waiting.values()])
            self._wraps = self.unread.misread_at is not None
        for key, (point, reading) in waiting.items():
            self._readings[key] = self._reread(point, reading)
            self._stop_if_costly()
        return Readings.of(points, [self._readings[key] for key in keys])

    def _spot_check(self, points: Array) -> None:
        """SciPy's functions and Python's floats leave the range of floats without a flag, so look for that."""
        self._given.spot_check(points)
        for values in map(self.space.values, extremes(points, self.space)):
            with contextlib.suppress(ZeroDivisionError, ValueError):  # the case is dealt with when its turn comes
                self._hides_losses |= bool(self._given(values)) and self._probe.loss(values) != "unseen"

    def _stop_if_costly(self) -> None:
        costly = self._integer_work > _MOST_INTEGER_WORK or self.unread.out_of_work
        if costly and self._failure is not None and not self._cut_short:
            self._cut_short = True
            if self.examine(self._failure).status == "violated":
                raise CostlyFailure(self._failure)

    def _reread(self, point: Array, reading: _Reading) -> Case:
        """The reading, taken again on balls where floats may have gone wrong."""
        rough, affordable = reading.case, self._judge.operations < MOST_OPERATIONS
        if rough.status == "excluded":
            return rough
        if reading.lost or self._wraps or rough.status == "undefined":
            case = self._on_balls(point, rough, scaled=True) if affordable else None
            if case and (math.isfinite(case.slack) or case.status == "excluded"):
                return case
            spoilt = reading.lost and (reading.loss == "harmful" or not math.isfinite(rough.slack))
            if spoilt or self._wraps:
                (self.unread.overflowed if spoilt else self.unread.untrusted)[point.tobytes()] = point
                self.unread.out_of_work |= not affordable
            elif reading.lost:
                self.unread.exposed[point.tobytes()] = point
        elif _size(rough) < SMALLEST_SIDE and not self._returns_error:
            case = self._on_balls(point, rough, scaled=True) if affordable else None
            if case and case.status in ("holds", "violated"):
                return case
            if case is None and (0 < _size(rough) < _UNDERFLOWING or reading.loss != "unseen"):
                self.unread.underflowed[point.tobytes()] = point
        # Rounding noise could hide a real failure, so failures are read again until one proves real.
        elif rough.status == "violated" and self._rereads and not self._returns_error:
            case = self._on_balls(point, rough)
            self._rereads = 0 if case and case.status == "violated" else self._rereads - 1
            return case if case and case.status != "unresolved" else rough
        return rough

    def _misread(self, cases: list[tuple[Array, Case]]) -> Array | None:
        """One of the largest cases at which floats and balls disagree grossly. NumPy's arrays overflow unflagged."""
        if not cases or self._returns_error:
            return None
        for index in largest_integers(np.array([point for point, _ in cases]), self.space, _SPOT_CHECKS):
            point, rough = cases[index]
            case = self._on_balls(point, rough)
            if case and _differ_grossly(case, rough):
                return point
        return None

    def _may_have_wrapped(self, point: Array, rough: Case) -> bool:
        """Whether a failure that balls cannot confirm may come of an integer's overflow, which no tolerance covers."""
        if self._nears_wrapping or not self._has_integers:
            return self._nears_wrapping
        case = self._judge.with_exact_integers(point)
        return case is not None and case.status != "violated" and _differ_grossly(case, rough)

    def is_unconfirmed(self, point: Array) -> bool:
        """Whether a case that has been read fails in floats alone, so that the ratio of its sides may be noise."""
        with np.errstate(all="ignore"):
            reading = self.survey(point[None])
            return bool(reading.slack[0] < -reading.error[0]) and self.examine(point).status == "unresolved"

    def unscaled(self, point: Array, case: Case) -> Case | None:
        """The case with its own sides, if the judgement may have scaled them."""
        at_an_end = 0 < _size(case) < 2 * SMALLEST_SIDE or _size(case) > LARGEST_SIDE / 2
        return self._judge(point, case) if at_an_end else None

    def _on_balls(self, point: Array, rough: Case, *, scaled: bool = False, insist: bool = False) -> Case | None:
        insist = (insist or not scaled) and self._judge.wasted < _MOST_WASTED
        if self._refusals >= _MOST_REFUSALS and not self.runs_on_balls and not insist:
            return None
        case = self._judge(point, rough, scaled=scaled)
        self._refusals += 0 if case else 1
        if case and case.status == "violated" and self._failure is None:
            self._failure = point.copy()
        self.runs_on_balls = self.runs_on_balls or (case is not None and case.status != "excluded")
        if self._refusals >= _MOST_REFUSALS and not self.runs_on_balls:
            self._rereads = 0
        return case

    def _read(self, point: Array) -> _Reading:
        """The case in floats, and whether anything that matters overflowed or underflowed on the way."""
        flags: set[str] = set()
        reading = self._in_floats(point, flags)
        rough, overflows = reading.case, reading.lost
        # A whole case that is lost already, or that is outside the domain, needs no closer look.
        if rough.status in ("excluded", "unresolved"):
            return reading
        if not (overflows or "underflow" in flags or rough.status == "undefined" or self._hides_losses):
            return reading
        loss = self._probe.loss(self.space.values(point), reading.gaps, np.maximum(reading.errors, SMALLEST_SIDE))
        if loss == "harmless" and _INVALID in flags:  # in a ratio of lost values their stand-ins cancel
            loss = "harmful"
        # A returned error covers an underflow, and sides that vanish altogether have a note of their own.
        covered = self._returns_error or _size(rough) < SMALLEST_SIDE
        unexplained = loss == "unseen" and "underflow" in flags and not covered
        lost = overflows or unexplained or loss == "harmful"
        if lost and (self.boolean or rough.status == "undefined") and (overflows or not unexplained):
            # inf/inf is no sign of a pole, and compares false whatever the truth.
            return _Reading(Case("unresolved"), lost=True)
        return reading._replace(lost=lost, loss=loss)

    def _in_floats(self, point: Array, flags: set[str]) -> _Reading:
        """The case in floats, ``lost`` if it overflowed. NumPy's other complaints are added to ``flags``."""
        values = self.space.values(point)
        try:
            if not (met := self._given(values)):
                return _Reading(Case("unresolved"), lost=True) if met is None else _Reading(Case("excluded"))
            with np.errstate(all="call", call=lambda kind, _: flags.add(kind)):
                answer = self._claim(values)
        except (OverflowError, ZeroDivisionError, TypeError, AttributeError, ValueError) as fault:
            if outgrows_numpy(fault, values):
                return _Reading(Case("unresolved"), lost=True)
            if isinstance(fault, (TypeError, AttributeError)):
                raise
            if is_undefined(fault):
                return _Reading(Case("undefined"))
            fault.add_note(f"The claim was called with {written(values)}.")
            if not is_breakdown(fault):
                raise
            self.unread.add_singular(point, fault)
            return _Reading(Case("excluded"))
        left, right, stated = sides_of(answer)
        self._integer_work += sum((side.bit_length() / _UNIT_BITS) ** 2 for side in (left, right) if type(side) is int)
        self.boolean |= is_boolean(answer)
        self._returns_error |= stated is not None
        self._nears_wrapping |= _nears_wrapping(left) or _nears_wrapping(right)
        try:
            left, right, stated = np.broadcast_arrays(*map(_floats, (left, right, 0 if stated is None else stated)))
        except (TypeError, ValueError):
            raise InputError(f"the claim must return real sides of one shape, not {quoted(answer)}.") from None
        size = np.maximum(np.abs(left), np.abs(right))
        error = np.abs(stated) + self._atol + (self._rtol + _ROUNDING) * size
        slack = slack_of("<=" if self.boolean else self.relation, left, right)
        worst = np.argmin(slack + error)
        sides = [float(field.flat[worst]) for field in (left, right, slack, error)]
        overflows = "overflow" in flags
        if not math.isfinite(sides[2] + sides[3]):
            # An infinite side that comes of no pole comes of an overflow that set no flag.
            overflows |= _POLE not in flags and bool(np.isinf(left).any() or np.isinf(right).any())
            return _Reading(Case("unresolved" if overflows else "undefined"), overflows)
        status: Status = "holds" if sides[2] > sides[3] else "violated" if sides[2] < -sides[3] else "tie"
        self._was_nonzero = [was or side != 0 for was, side in zip(self._was_nonzero, sides, strict=False)]
        return _Reading(Case(status, sides[0], sides[1], sides[2], sides[3]), overflows, "unseen", left - right, error)

    def examine(self, point: Array, *, thorough: bool = True) -> Case:
        reading = self._read(point)
        rough, overflows = reading.case, reading.lost
        if rough.status == "excluded":
            return rough
        stated = self.has_tolerance or self._returns_error
        readable = not (overflows or self._wraps)
        settled = stated and readable and rough.status in ("holds", "tie") and _size(rough) >= SMALLEST_SIDE
        trusted = self._returns_error and readable
        if not (settled or trusted) and (case := self._on_balls(point, rough, scaled=True, insist=True)):
            return rough if rough.status == "undefined" and case.status == "unresolved" else case
        if rough.status != "violated":
            return rough
        certain = trusted or (stated and not overflows and self._is_steady(point, reading))
        return rough if certain and not self._may_have_wrapped(point, rough) else rough._replace(status="unresolved")

    def _is_steady(self, point: Array, reading: _Reading) -> bool:
        """Whether a failure in floats is beyond what cancellation does, which a relative tolerance does not bound."""
        rough, values = reading.case, self.space.values(point)
        # A side that has cancelled to exactly 0 shows no noise, however wrong it is.
        vanished = any(was and side == 0 for was, side in zip(self._was_nonzero, rough[1:3], strict=True))
        if not self._atol and (-rough.slack < _ROUNDING or vanished or self.space.remote(point[None])[0]):
            return False
        failures = -slack_of("<=" if self.boolean else self.relation, reading.gaps, 0)
        if not np.any(failures > np.maximum(reading.errors, self._probe.doubt(values, reading.gaps))):
            return False
        if self._given.may_be_unmet(values):
            return False
        return is_smooth_at(point, rough, self.space, lambda near: self._in_floats(near, set()).case.slack)


def _key(point: Array) -> bytes:
    """A short name for a case, which may have thousands of coordinates."""
    return hashlib.blake2b(point.tobytes(), digest_size=16).digest()


def _gaps(answer: object) -> Array:
    left, right, _ = sides_of(answer)
    return _floats(left) - _floats(right)


def _size(case: Case) -> float:
    return max(abs(case.left), abs(case.right))


def _differ_grossly(one: Case, other: Case) -> bool:
    sides = np.array([one[1:3], other[1:3]])
    return bool((np.abs(sides[0] - sides[1]) > _GROSS * np.maximum(np.abs(sides).max(axis=0), 1)).any())


def _nears_wrapping(side: object) -> bool:
    if not isinstance(side, (np.ndarray, np.generic)) or side.dtype.kind not in "iu" or side.dtype.itemsize < 4:
        return False
    return bool((np.abs(side.astype(float)) > _NEAR_WRAPPING * np.iinfo(side.dtype.name).max).any())


def _floats(side: Any) -> Array:
    if np.iscomplexobj(side):
        return np.full(np.shape(side), np.nan)
    if side is None or isinstance(side, str) or not np.size(side):
        raise TypeError
    try:
        return np.asarray(side, dtype=float)
    except OverflowError:
        return np.array(np.inf)
