"""Check a claim that is a Python function."""

from __future__ import annotations

import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from theorycalc.core import checks
from theorycalc.core.caching import cached_property
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import Array
from theorycalc.core.precision import raise_precision
from theorycalc.language.statement import RELATIONS, STRICT
from verification.claims.judge.ball_functions import lifted
from verification.claims.judge.ball_numbers import OverlappingBalls, Precise, ball_of
from verification.claims.judge.cases import compare
from verification.claims.search.counterexamples import Search
from verification.claims.search.problem import Budget, Case, Readings, random_stream, slack_of
from verification.claims.search.space import Space
from verification.claims.verdict import Verdict, written

REACH = 12
_BUDGET = Budget(samples=1500, walkers=6, generations=70, examples=30, confirmations=12, curve=41)
_ROUNDING = 1e-14
_MOST_REREADS = 3000
_BITS = (256, 4096)
_NO_PRECISION = (
    "floats suggest a failure at {}, but the claim does not run in high precision, so rounding may be the cause. "
    "Write it with the elementary functions of NumPy or math, or state its accuracy with rtol or atol."
)


def check_claim(
    claim: Callable[..., Any],
    domain: Mapping[str, Any],
    *,
    relation: str = "<=",
    given: Callable[..., Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    effort: float = 1,
) -> Verdict:
    """Search for a case in which a function's two sides break the ``relation``.

    ``claim`` takes the variables that it names from ``domain``, whose values are pairs of ends, ``Real``, ``Integer``
    or ``Vector``. It returns ``(left, right)``, numbers or arrays that are compared entry by entry, or ``(left, right,
    error)`` with a bound on the error of their difference. It may return a bool instead, which leaves the search no
    slope to follow. ``given`` takes variables in the same way, and says whether a case belongs to the domain.

    A witness is confirmed in one of two ways. If an error is stated (returned, or as ``atol + rtol·max(|left|,
    |right|)``), the claim must fail by more. Otherwise the function runs again on balls of high precision, which
    works for arithmetic, ``@``, ``np.linalg.norm`` and the elementary functions of NumPy and ``math``; if it cannot,
    the verdict is ``inconclusive``. ``constant`` is the sharpest factor found for the right side.
    """
    problem = _Claim(claim, Space(domain, REACH), checks.choice("relation", relation, RELATIONS), given, rtol, atol)
    search = Search(problem, _BUDGET.scaled(effort), random_stream(seed), "right")
    verdict = search.run(describe(claim))
    if verdict.verdict == "held" and search.doubts:
        verdict = search.doubted(verdict, _NO_PRECISION if problem.imprecise else "the case {} could not be decided.")
    if problem.boolean:
        return replace(verdict, left=None, right=None, slack=None, tightest=None, constant=None, _curves=())
    stated = None if verdict.constant is None else 1.0
    return replace(verdict, stated_constant=stated, _sharpest="as a factor of the right side")


def describe(function: object) -> str:
    """A claim's title: the first line of its docstring, or its name."""
    name = getattr(function, "__name__", "<lambda>")
    return "claim" if name == "<lambda>" else (function.__doc__ or name).strip().split("\n")[0]


def bind(what: str, function: object, names: list[str], leading: int = 0) -> Callable[..., Any]:
    """The function, called with ``leading`` arguments and then a case, of which it gets the variables it names."""
    if not callable(function):
        raise InputError(f"{what} must be a Python function, but it is {quoted(function)}.")
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        raise InputError(f"{what} must name its variables. Wrap {quoted(function)} in a lambda.") from None
    if len(parameters) < leading:
        raise InputError(f"{what} must take at least {leading} arguments, but it takes {len(parameters)}.")
    parameters = parameters[leading:]
    for p in parameters:
        if p.name not in names and p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL):
            raise InputError(f"the variable {quoted(p.name)} of {what} has no range. Add it to the domain.")
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
    wanted = names if takes_all else [p.name for p in parameters if p.name in names]
    return lambda *args: function(*args[:-1], **{name: args[-1][name] for name in wanted})


def bind_condition(given: object, names: list[str]) -> Callable[..., Any]:
    return (lambda case: True) if given is None else bind("given", given, names)


class _Claim:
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
        self._given = bind_condition(given, space.names)
        self._originals = claim, given
        self._stated = rtol is not None or atol is not None
        self._rtol = checks.real("rtol", 0 if rtol is None else rtol, at_least=0)
        self._atol = checks.real("atol", 0 if atol is None else atol, at_least=0)
        self._rereads = _MOST_REREADS
        self.boolean = self.imprecise = False

    def survey(self, points: Array) -> Readings:
        cases = [self._read(point) for point in points]
        for k, case in enumerate(cases):
            # Rounding noise could hide a real failure, so failures are read again until one proves real.
            if case.status == "violated" and self._rereads and not (self._stated or self.imprecise):
                cases[k] = self.examine(points[k])
                self._rereads = 0 if cases[k].status == "violated" else self._rereads - 1
                cases[k] = case if cases[k].status == "unresolved" else cases[k]
        return Readings.of(points, cases)

    def _read(self, point: Array) -> Case:
        """The case in floats; its status is final only if an error is stated."""
        values = self.space.values(point)
        try:
            if not self._given(values):
                return Case("excluded")
            answer = self._claim(values)
        except OverflowError:
            return Case("unresolved")
        except (ZeroDivisionError, ValueError) as fault:
            if isinstance(fault, ValueError) and "domain" not in str(fault) and "expected a" not in str(fault):
                fault.add_note(f"The claim was called with {written(values)}.")
                raise
            return Case("undefined")
        left, right, stated = self._sides(answer)
        try:
            left, right, stated = np.broadcast_arrays(*(_floats(side) for side in (left, right, stated)))
        except (TypeError, ValueError):
            raise InputError(f"the claim must return real sides of one shape, not {quoted(answer)}.") from None
        size = np.maximum(np.abs(left), np.abs(right))
        error = np.abs(stated) + self._atol + (self._rtol + _ROUNDING) * size
        slack = slack_of("<=" if self.boolean else self.relation, left, right)
        worst = np.argmin(slack + error)
        sides = [float(field.flat[worst]) for field in (left, right, slack, error)]
        if not math.isfinite(sides[2] + sides[3]):
            return Case("undefined" if np.isnan(size).any() else "unresolved")
        return Case("holds" if sides[2] > sides[3] else "violated" if sides[2] < -sides[3] else "tie", *sides)

    def _sides(self, answer: Any) -> tuple[Any, Any, Any]:
        if isinstance(answer, (bool, np.bool_)) or getattr(answer, "dtype", None) == np.bool_:
            self.boolean = True
            return int(not np.all(answer)), 0.5, 0
        if not isinstance(answer, (tuple, list)) or len(answer) not in (2, 3):
            raise InputError(
                f"the claim must return (left, right), (left, right, error) or a bool, not {quoted(answer)}."
            )
        self._stated |= len(answer) == 3
        return answer[0], answer[1], answer[2] if len(answer) == 3 else 0

    def examine(self, point: Array, *, thorough: bool = True) -> Case:
        rough = self._read(point)
        if self._stated or rough.status == "excluded":
            return rough

        def attempt(_bits: int) -> Case:
            try:
                return self._enclosed(point)
            except OverlappingBalls as fault:
                doubtful = fault.strict and self.boolean and rough.status == "violated"
                return rough._replace(status="unresolved" if doubtful else "tie")

        try:
            case = raise_precision(attempt, _BITS, until=lambda case: case.status in ("holds", "violated", "excluded"))
        except TypeError:
            self.imprecise = True
            return rough._replace(status="unresolved") if rough.status == "violated" else rough
        return rough if rough.status == "undefined" and case.status == "unresolved" else case

    def _enclosed(self, point: Array) -> Case:
        """The case on balls: as the claim is written if that works, and a failure again with less left to floats."""
        balls = {name: self._precise(name, value) for name, value in self.space.values(point).items()}
        whole = {name: Precise(arb(value)) for name, value in balls.items() if isinstance(value, int)}
        case = None
        for copied, values in [(False, balls), (True, balls), *[(True, balls | whole)] * bool(whole)]:
            try:
                case = self._on_balls(*(self._copies if copied else (self._claim, self._given)), values)
            except OverlappingBalls:
                raise
            except Exception:  # whatever the user's code raises when it meets a ball
                continue
            if case.status != "violated":
                break
        if case is None:
            raise TypeError("the claim does not run on balls")
        return case

    @cached_property
    def _copies(self) -> tuple[Callable[..., Any], Callable[..., Any]]:
        claim, given = (None if function is None else lifted(function) for function in self._originals)
        return bind("the claim", claim, self.space.names), bind_condition(given, self.space.names)

    def _on_balls(self, claim: Callable[..., Any], given: Callable[..., Any], values: Mapping[str, object]) -> Case:
        if not given(values):
            return Case("excluded")
        left, right, _ = self._sides(claim(values))
        if self.boolean:
            return compare("<=", arb(left), arb(right))
        pairs = list(np.broadcast(np.asarray(left, dtype=object), np.asarray(right, dtype=object)))
        if not any(isinstance(a, Precise) or isinstance(b, Precise) or _exact(a, b) for a, b in pairs):
            raise TypeError("the claim has dropped to floats")
        cases = [compare(self.relation, ball_of(a), ball_of(b)) for a, b in pairs]
        ranks = {"violated": 0, "unresolved": 1, "tie": 2 if self.relation in STRICT else 3, "holds": 3}
        return min(cases, key=lambda case: (ranks[case.status], case.slack))

    def _precise(self, name: str, value: Any) -> int | Precise | NDArray[np.object_]:
        if name not in self.space.vectors:
            return value if isinstance(value, int) else Precise.decimal(value)
        vector = self.space.vectors[name]
        entries: NDArray[np.object_] = np.frompyfunc(Precise.decimal, 1, 1)(value)
        length = (entries**2).sum().sqrt()
        # A unit vector in floats is not quite one, and must not refute a claim about unit vectors.
        for end, outward in ((vector.norm.low, -1), (vector.norm.high, 1)):
            if 0 < end < math.inf and not outward * (length - Precise.decimal(end)).ball <= 0:
                return np.asarray(entries * (Precise.decimal(end) / length), dtype=object)
        return entries


def _floats(side: Any) -> Array:
    if np.iscomplexobj(side):
        return np.full(np.shape(side), np.nan)
    if side is None or isinstance(side, str) or not np.size(side):
        raise TypeError
    try:
        return np.asarray(side, dtype=float)
    except OverflowError:
        return np.array(np.inf)


def _exact(*values: object) -> bool:
    return all(isinstance(value, numbers.Rational) for value in values)
