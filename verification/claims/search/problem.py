"""What the search needs from a claim: quick readings of many cases, and a rigorous judgement of one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from theorycalc.core import checks
from theorycalc.core.floats import Array
from verification.claims.search.space import Space

if TYPE_CHECKING:
    from flint import arb

MAX_EFFORT = 100

Status = Literal["holds", "violated", "tie", "unresolved", "undefined", "excluded"]


class Case(NamedTuple):
    """The judgement of one case. In a ``tie`` the sides agree to within ``error``; ``excluded`` fails a condition.

    ``basis`` is a sentence on what the judgement rests, where that is more than ball arithmetic. ``balls`` are the
    sides and their difference, where floats may not hold them.
    """

    status: Status
    left: float = math.nan
    right: float = math.nan
    slack: float = math.nan
    error: float = math.inf
    basis: str = ""
    balls: tuple[arb, arb, arb] | None = None


class Readings(NamedTuple):
    """The sides at many cases. ``slack`` is negative where the claim seems to fail, and is right to about ``error``.

    ``shortfall`` is zero where the side conditions hold, and otherwise says by how much they fail.
    """

    points: Array
    left: Array
    right: Array
    slack: Array
    error: Array
    shortfall: Array

    @classmethod
    def of(cls, points: Array, cases: Sequence[Case]) -> Readings:
        rows = [(*case[1:5], case.status == "excluded") for case in cases]
        return cls(points, *np.array(rows, dtype=float).reshape(len(cases), 5).T)

    @classmethod
    def joined(cls, parts: Sequence[Readings]) -> Readings:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def first(self, status: Status) -> Case:
        """The numbers of the first case, in place of a judgement's."""
        return Case(status, float(self.left[0]), float(self.right[0]), float(self.slack[0]), float(self.error[0]))

    def take(self, index: Any) -> Readings:
        return Readings(*(field[index] for field in self))

    @property
    def usable(self) -> NDArray[np.bool_]:
        """The cases that meet the conditions and have a value."""
        return np.asarray((self.shortfall == 0) & ~np.isnan(self.slack) & np.isfinite(self.error))

    @property
    def safe_slack(self) -> Array:
        """The slack plus its error, so that rounding noise does not draw a search away from a real violation."""
        return np.where(self.usable, self.slack + self.error, np.inf)

    @property
    def unsure(self) -> NDArray[np.bool_]:
        """The cases that meet the conditions, but where the reading does not tell whether the claim holds."""
        return np.asarray((self.shortfall == 0) & ~(np.abs(self.slack) > self.error))

    @property
    def counted(self) -> NDArray[np.bool_]:
        """The cases that were really tested: the reading is decisive, or the sides agree closely."""
        size = np.maximum(1, np.maximum(np.abs(self.left), np.abs(self.right)))
        return np.asarray(self.usable & (~self.unsure | (self.error <= 0.05 * size)))

    @property
    def blank(self) -> NDArray[np.bool_]:
        """The cases that meet the conditions, but were not really tested."""
        return np.asarray((self.shortfall == 0) & ~self.counted)


@dataclass(frozen=True)
class Budget:
    """How much of each kind of work a search does. Counts stand in for time, so that a seed fixes the result."""

    samples: int
    walkers: int
    generations: int
    examples: int  # drawn by Hypothesis
    confirmations: int
    precise: int = 0  # cases that are read again in high precision where floats cannot tell
    probes: int = 0  # cases that are judged, though costly, where the quick readings cannot tell
    past_floats: tuple[int, int] = (0, 0)  # cases that overflow or underflow, judged at first and at most
    curve: int = 0  # points on each curve through the reported case
    costly: bool = False  # a judgement takes so long that only a verdict is worth one

    def scaled(self, effort: object) -> Budget:
        factor = checks.real("effort", effort, at_least=0.01, at_most=MAX_EFFORT)
        return replace(
            self,
            samples=max(8, round(self.samples * factor)),
            walkers=max(2, round(self.walkers * factor)),
            generations=max(3, round(self.generations * min(factor, 1) ** 0.5)),
            examples=max(4, round(self.examples * factor)),
            precise=round(self.precise * factor),
        )


class Problem(Protocol):
    """One relation between two sides, over a domain."""

    space: Space
    relation: str

    def survey(self, points: Array) -> Readings:
        """Quick readings, which guide the search but decide nothing."""

    def examine(self, point: Array, *, thorough: bool = True) -> Case:
        """A judgement that rounding cannot sway. Without ``thorough`` it may settle for a tie sooner."""


def slack_of(relation: str, left: Any, right: Any) -> Any:
    """By how much the relation holds; negative where it fails."""
    if relation in ("==", "!="):
        return abs(left - right) * (1 if relation == "!=" else -1)
    return right - left if relation.startswith("<") else left - right


def random_stream(seed: object) -> np.random.Generator:
    return np.random.default_rng(checks.integer("seed", seed))
