"""The complexities of a user's own γ, by walking the blocks below T."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError, quoted

MAX_DIM = 1_000
MAX_CALLS = 1_000_000
MAX_LEVEL = 2**16

_Value = float | Fraction
Gamma = Callable[[tuple[int, ...]], _Value]
_Level = dict[int, tuple[tuple[int, ...], _Value]]  # s and γ(s), under the key Σ sᵢ·strideᵢ


@dataclass(frozen=True)
class Walk:
    """What the walk found. ``near_tie`` says that γ returned a float within rounding of T, but not T itself."""

    index_set: tuple[int, ...]
    f_max: int
    G: int
    near_tie: bool


class _Caller:
    """Calls γ, checks what it returns, and compares that with T exactly."""

    def __init__(self, gamma: Gamma, T: Fraction, dim: int) -> None:
        self._gamma, self._rounded = gamma, float(T)
        self.T, self.near_tie = T, False
        self._calls, self._limit = 0, min(MAX_CALLS, 30 * MAX_CALLS // dim)

    def expect(self, calls: int) -> None:
        """Refuse if so many further calls would pass the limit."""
        if self._calls + calls > self._limit:
            raise AccuracyError(f"counting needs over {self._limit:,} calls of gamma, the limit. Lower T.")

    def __call__(self, s: tuple[int, ...]) -> _Value:
        self._calls += 1
        if self._calls > self._limit:
            self.expect(0)
        try:
            value = self._gamma(s)
        except Exception as error:
            raise InputError(
                f"gamma failed at s = {quoted(s)} with {type(error).__name__}: {quoted(error)}. It must take a tuple "
                "of dim whole numbers."
            ) from error
        if isinstance(value, bool) or not isinstance(value, (float, int, numbers.Real)) or value != value or value < 0:
            raise InputError(
                f"gamma must return a number that is at least 0, but at s = {quoted(s)} it is {quoted(value)}."
            )
        return value

    def side(self, value: _Value) -> int:
        """The sign of value − T."""
        if not self._rounded * (1 - 1e-6) <= value <= self._rounded * (1 + 1e-6):
            return 1 if value > self._rounded else -1
        exact = checks.exact("gamma", value)
        if exact != self.T and not isinstance(value, numbers.Rational):
            self.near_tie |= math.isclose(value, self._rounded, rel_tol=1e-12)
        return (exact > self.T) - (exact < self.T)


def walk(gamma: Gamma, T: Fraction, dim: int) -> Walk:
    """Visit every s with γ(s) < T and its upper neighbours, checking on the way that γ does not decrease."""
    call, origin = _Caller(gamma, T, dim), (0,) * dim
    start = call(origin)
    if call.side(start) > 0:
        return Walk((), 0, 0, call.near_tie)
    active, f_max = [], 0
    for i in range(dim):
        f_max = max(f_max, _axis_length(call, origin, i))
        active += [i] * (call.side(call(_raised(origin, i, 1))) < 0)
    strides = {i: (f_max + 2) ** k for k, i in enumerate(active)}
    level = {0: (origin, start)} if call.side(start) < 0 else {}
    _foresee(call, origin, active, f_max)
    G, size = 0, 0
    while level:
        G += len(level) << size
        level, size = _next_level(call, level, strides), size + 1
    return Walk(tuple(i + 1 for i in active), f_max, G, call.near_tie)


def _next_level(call: _Caller, level: _Level, strides: dict[int, int]) -> _Level:
    """The blocks below T whose |s| is greater by one."""
    above: _Level = {}
    for key, (s, value) in level.items():
        for i, stride in strides.items():
            if (entry := above.get(key + stride)) is None:
                t = _raised(s, i, 1)
                entry = above[key + stride] = t, call(t)
            if entry[1] < value:
                _check_order(s, value, *entry)
    following = {key: entry for key, entry in above.items() if call.side(entry[1]) < 0}
    for key, (t, value) in following.items():
        for i, stride in strides.items():
            if t[i] and key - stride not in level:
                _check_order(s := _raised(t, i, -1), call(s), t, value)
    return following


def _foresee(call: _Caller, origin: tuple[int, ...], active: list[int], f_max: int) -> None:
    """Refuse a hopeless walk at once. It must call γ at each block under a kept one, and one step above that block."""
    corner, growing = origin, active
    while growing:
        rising = []
        for i in growing:
            if corner[i] < f_max and call.side(call(step := _raised(corner, i, 1))) < 0:
                corner = step
                rising.append(i)
        growing = rising
        sides = [corner[i] + 1 for i in active]
        volume = math.prod(sides)
        call.expect(volume - 1 + sum(volume // side for side in sides))


def _raised(s: tuple[int, ...], i: int, step: int) -> tuple[int, ...]:
    return (*s[:i], s[i] + step, *s[i + 1 :])


def _check_order(s: tuple[int, ...], lower: _Value, t: tuple[int, ...], upper: _Value) -> None:
    if upper < lower:
        raise InputError(
            f"gamma must not decrease, but it falls from {quoted(lower)} at s = {quoted(s)} to {quoted(upper)} at "
            f"s = {quoted(t)}."
        )


def _axis_length(call: _Caller, origin: tuple[int, ...], i: int) -> int:
    """The largest k with γ(k·eᵢ) ≤ T."""
    s, value = origin, call(origin)
    while s[i] < MAX_LEVEL:
        t = _raised(s, i, 1)
        following = call(t)
        _check_order(s, value, t, following)
        if call.side(following) > 0:
            return s[i]
        s, value = t, following
    if call.side(call(_raised(origin, i, 2**62))) <= 0:
        raise InputError(
            f"gamma never passes T along coordinate {i + 1}, so f_max is infinite. It must grow in each one."
        )
    raise AccuracyError(f"f_max is at least {MAX_LEVEL:,}, the limit for a custom gamma. Lower T.")
