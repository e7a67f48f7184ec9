"""A claim's variables: the engine's ranges, lists of values, and variables that follow from the others."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from theorycalc.core.text import plain
from verification.claims.binding import bind
from verification.claims.ranges import Integer, Real, Vector, scalar_range
from verification.claims.verdict import Curve, Verdict


class OneOf:
    """A variable with a list of values, where cases are too costly for a range. A thorough run adds ``more``."""

    def __init__(self, *values: float | str, more: tuple[float | str, ...] = ()) -> None:
        self._values, self._more = values, more

    def values(self, thorough: bool) -> list[Any]:
        values = [*self._values, *(self._more if thorough else ())]
        return values if isinstance(values[0], str) else sorted(values)


class Derived:
    """A variable that is computed from those before it, as ``text`` says."""

    def __init__(self, text: str, function: Callable[..., Any]) -> None:
        self.text, self.function = text, function


class Variables:
    """The domain as the engine sees it, in which a ``OneOf`` is an index and a ``Derived`` is absent.

    A claim that names ``seed`` gets the entry's seed.
    """

    def __init__(self, domain: Mapping[str, Any], thorough: bool, seed: int = 0) -> None:
        self._domain, self._seed, self._names = domain, seed, [*domain, "seed"]
        self.lists = {name: r.values(thorough) for name, r in domain.items() if isinstance(r, OneOf)}
        self._derived = {n: bind(n, r.function, self._names) for n, r in domain.items() if isinstance(r, Derived)}
        self.ranges = {
            name: Integer(0, len(self.lists[name]) - 1) if name in self.lists else r
            for name, r in domain.items()
            if name not in self._derived
        }

    def case(self, searched: Mapping[str, Any]) -> dict[str, Any]:
        """The claim's own variables at one of the engine's cases."""
        case = {name: self.lists[name][value] if name in self.lists else value for name, value in searched.items()}
        for name, function in self._derived.items():
            case[name] = function(case)
        return {name: case[name] for name in self._domain}

    def adapted(self, function: Callable[..., Any], leading: int = 0) -> Callable[..., Any]:
        """The function, taking the engine's variables after one or two ``leading`` arguments, or none."""
        call = bind("the claim", function, self._names, leading)

        def adapter(*first: Any, **searched: Any) -> Any:
            return call(*first, {**self.case(searched), "seed": self._seed})

        if leading:
            return lambda rng, size, **searched: adapter(rng, size, **searched)
        return cache(adapter) if len(self.lists) == len(self.ranges) else adapter

    def restored(self, verdict: Verdict) -> Verdict:
        """The verdict in the claim's own variables."""
        cases: dict[str, Any] = {
            name: self.case(found)
            for name in ("witness", "tightest", "undefined_at")
            if (found := getattr(verdict, name)) is not None
        }
        curves = [self._curve(c) for c in verdict.curves() if not isinstance(self.lists.get(c.variable, [0])[0], str)]
        return replace(verdict, **cases, _curves=tuple(curves))

    def _curve(self, curve: Curve) -> Curve:
        if curve.variable not in self.lists:
            return curve
        values = np.array(self.lists[curve.variable], dtype=float)
        return curve._replace(at=float(values[int(curve.at)]), values=values[curve.values.astype(int)])

    def __str__(self) -> str:
        return "; ".join(self._described(name, r) for name, r in self._domain.items())

    def _described(self, name: str, source: Any) -> str:
        if isinstance(source, Derived):
            return f"{name} = {source.text}"
        if name in self.lists:
            values = ", ".join(plain(value, 6) for value in self.lists[name])
            return f"{name} ∈ {{{values}}}" if len(self.lists[name]) > 1 else f"{name} = {values}"
        if isinstance(source, Vector):
            size = " × ".join(map(str, source.shape))
            bound = f"entries in {_span(source.entries)}" if source.entries else f"norm in {_span(source.norm)}"
            return f"{name} of size {size}, {bound}"
        return f"{name} ∈ {_span(scalar_range(name, source))}"


def _span(scalar: Real) -> str:
    low, high = (f"{end:g}".replace("inf", "∞") for end in (scalar.low, scalar.high))
    if isinstance(scalar, Integer):
        last = f", {scalar.high:.0f}" if math.isfinite(scalar.high) else ""
        return f"{{{low}{', …' * (scalar.high > scalar.low + 1)}{last}}}"
    if scalar.low == scalar.high:
        return f"{{{low}}}"
    left, right = scalar.open_low or math.isinf(scalar.low), scalar.open_high or math.isinf(scalar.high)
    return f"{'(' if left else '['}{low}, {high}{')' if right else ']'}"


def positive(high: float = math.inf) -> Real:
    """The range (0, high]."""
    return Real(0, high, open_low=True)
