"""The kinds of fact that ``primitives`` records of a function. Formulas in them are text, in the variable x."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from theorycalc.core.caching import cached_property
from theorycalc.formula.tree import Expr


class Range(NamedTuple):
    """An interval whose ends are constant formulas. ``None`` is an infinite end."""

    low: str | None
    high: str | None
    open_low: bool
    open_high: bool

    @classmethod
    def of(cls, text: str) -> Range:
        """The interval that is written as ``(0, inf)`` or ``[0, pi]``."""
        low, high = (None if end.endswith("inf") else end for end in text[1:-1].split(", "))
        return cls(low, high, text[0] == "(", text[-1] == ")")


class Integers(NamedTuple):
    """The whole numbers from ``first``, which is either ``last`` or −∞, to ``last``."""

    first: float
    last: int


class Bend(NamedTuple):
    """A kink or a jump at 0, with the formulas that the function equals below, at and above it."""

    below: str
    at: str
    above: str
    jumps: bool


class Stairs:
    """A jump at every whole number k, from which the function equals k until the next."""


class Stretch(NamedTuple):
    """From ``low`` to ``high`` the function is monotone: ``direction`` is +1 if it rises, and −1 if it falls.

    It is strictly so unless it has jumps.
    """

    low: float
    high: float
    direction: int


class Asymptote(NamedTuple):
    """Far out the function is ``formula`` + O(``error``), and tends to ``limit``: a constant, ``inf`` or ``-inf``."""

    limit: str
    formula: str
    error: str = "0"


def _no_exact_value(_: Fraction) -> Expr | None:
    return None


@dataclass(frozen=True, kw_only=True)
class Primitive:
    """A function of one argument that stays a single node of the tree.

    The function is real on ``domain``, which has rational ends, except at its ``poles``, where it is unbounded. Inside
    that it is analytic except at its ``kinks``. Its values lie in ``range``. ``monotony`` lists, from left to right,
    the stretches on which it is known to rise or fall. ``limits`` describe it towards −∞ and +∞; one is None if that
    side is outside the domain or the function oscillates there. It is ``explosive`` if its size outgrows every power.

    None of those has a default, because a fact that is left out would count as "nothing to beware of", and a proof
    would then run across a pole. Leaving out one of the following only costs speed or reach.

    ``definition`` serves the exact algebra, and each arithmetic that has no kernel of this name. ``parity`` is +1 for
    an even function and −1 for an odd one. Outside ``active`` the function has no narrow feature, so quadrature looks
    for one only where the argument crosses that range. ``exact`` gives a closed form at some rational points.
    ``split`` is the function for x > 0, as its asymptote plus a remainder that float64 holds to full relative accuracy.
    """

    derivative: str
    domain: Range
    poles: Integers | None
    kinks: Bend | Stairs | None
    range: Range
    monotony: tuple[Stretch, ...]
    limits: tuple[Asymptote | None, Asymptote | None]
    explosive: bool
    definition: str | None = None
    parity: int = 0
    active: tuple[float, float] | None = None
    exact: Callable[[Fraction], Expr | None] = _no_exact_value
    split: str | None = None

    @property
    def ends(self) -> tuple[float, float]:
        """The ends of the domain."""
        return float(self.domain.low or -math.inf), float(self.domain.high or math.inf)

    @cached_property
    def total(self) -> bool:
        """Whether every real number has a value."""
        return self.domain.low is None and self.domain.high is None and self.poles is None

    @cached_property
    def jumps(self) -> bool:
        return isinstance(self.kinks, Stairs) or (isinstance(self.kinks, Bend) and self.kinks.jumps)

    @property
    def direction(self) -> int:
        """+1 if the function never falls, −1 if it never rises, and otherwise 0."""
        return next((stretch.direction for stretch in self.monotony if stretch[:2] == self.ends), 0)

    @cached_property
    def wave(self) -> bool:
        """Whether it is defined everywhere and oscillates towards both infinities."""
        return self.total and self.limits == (None, None)
