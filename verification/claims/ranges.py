"""The ranges of a claim's variables, and how each is sampled."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import EVERY_INTEGER, Array

_NARROWEST = 1e-12  # relative width of a range of larger integers that still holds thousands of floats


@dataclass(frozen=True)
class Real:
    """The real numbers from ``low`` to ``high``, as the range of a variable.

    Parameters
    ----------
    low : float, optional
        The lower end; by default there is none.
    high : float, optional
        The upper end; by default there is none.
    open_low : bool, optional
        Whether to leave out the lower end.
    open_high : bool, optional
        Whether to leave out the upper end.

    Raises
    ------
    InputError
        If the range is reversed or empty.

    Examples
    --------
    >>> import verification as vf
    >>> vf.claims.check_claim(lambda x: (2, x + 1 / x), {"x": vf.claims.Real(0, 3, open_low=True)}).verdict
    'held'
    """

    low: float = -math.inf
    high: float = math.inf
    _: KW_ONLY
    open_low: bool = False
    open_high: bool = False

    def __post_init__(self) -> None:
        for name, infinite in (("low", -math.inf), ("high", math.inf)):
            end = getattr(self, name)
            unbounded = end is None or (isinstance(end, float) and end == infinite)
            object.__setattr__(self, name, infinite if unbounded else checks.real(f"the {name} end of a range", end))
            object.__setattr__(self, f"open_{name}", checks.flag(f"open_{name}", getattr(self, f"open_{name}")))
        if self.low > self.high:
            raise InputError(f"the range from {self.low:g} to {self.high:g} is reversed. Put the smaller end first.")
        first, last = self.limits(300)
        if first > last:
            raise InputError(f"the range from {self.low:g} to {self.high:g} is empty.")

    def limits(self, reach: int) -> tuple[float, float]:
        """The least and the greatest value tried. Sizes stay between 10^-reach and 10^reach where the ends allow."""

        def inner(end: float, is_open: bool, other: float) -> float:
            if math.isinf(end):
                return -min(max(10.0**reach, -4 * other), 1.7e308)
            if not is_open:
                return end
            return math.nextafter(end, math.inf) if end else max(10.0**-reach * min(other, 1), 5e-324)

        return inner(self.low, self.open_low, self.high), -inner(-self.high, self.open_high, -self.low) + 0.0

    def cut_short(self, reach: int) -> tuple[bool, bool]:
        """Whether the range goes on far below the least value tried, and far above the greatest."""
        return math.isinf(self.low), math.isinf(self.high)

    @property
    def anchors(self) -> list[float]:
        """The places where statements tend to be tight: zero and the finite ends."""
        inside = [0.0] if self.low < 0 < self.high else []
        return inside + [end for end in (self.low, self.high) if math.isfinite(end)]

    def project(self, values: Array, reach: int) -> Array:
        """The nearest members."""
        return np.clip(values, *self.limits(reach)) + 0.0

    def sample(self, rng: np.random.Generator, count: int, reach: int) -> Array:
        """A mixture of evenly spread values, values at every scale around the anchors, round values and the ends."""
        width = self.high - self.low
        anchor = rng.choice(self.anchors, count)
        side = np.where(anchor == self.low, 1, np.where(anchor == self.high, -1, rng.choice([-1, 1], count)))
        even = (rng.permutation(count) + rng.random(count)) / count
        if math.isfinite(width):
            body, top = self.low + width * even, math.log10(width or 1)
        else:
            body, top = anchor + side * 2 * np.tan(even * math.pi / 2), 6
        near = anchor + side * 10 ** rng.uniform(min(top, 0) - 5, top, count)
        highest = top if math.isfinite(width) else reach
        far = anchor + side * 10 ** rng.uniform(min(-reach, highest), highest, count)
        unit = 10 ** np.clip(np.floor(np.log10(np.abs(body) + 1e-12)), -12, 22)
        rounded = np.where(
            unit < 1, np.round(body / unit) / np.round(1 / np.minimum(unit, 1)), np.round(body / unit) * unit
        )
        kind = rng.choice(5, count, p=[0.55, 0.22, 0.04, 0.07, 0.12])
        return self.project(np.choose(kind, [body, near, far, rounded, anchor]), reach)

    def stride(self, values: Array) -> Array:
        """The size of a first local step from each value."""
        distance = np.min([np.abs(values - anchor) for anchor in self.anchors], axis=0)
        return np.asarray(0.1 * np.where(distance > 0, distance, min(self.high - self.low, 1) / 4))


class Integer(Real):
    """The whole numbers from ``low`` to ``high``, as the range of a variable.

    Past 2⁵³ a float stands for its shortest decimal, which is whole.

    Parameters
    ----------
    low : float, optional
        The lower end; by default there is none.
    high : float, optional
        The upper end; by default there is none.
    open_low : bool, optional
        Whether to leave out the lower end.
    open_high : bool, optional
        Whether to leave out the upper end.

    Raises
    ------
    InputError
        If the range is reversed or holds no whole number.

    Examples
    --------
    >>> import verification as vf
    >>> vf.claims.check_claim(lambda n: (n * n, 2**n), {"n": vf.claims.Integer(1, 10)}).witness
    {'n': 3}
    """

    def limits(self, reach: int) -> tuple[float, float]:
        largest = max(10.0**reach, float(EVERY_INTEGER))

        def inner(end: float, is_open: bool, other: float) -> float:
            if math.isinf(end):
                return -min(max(10.0**reach, -4 * other), largest)
            return max(float(math.floor(end) + 1 if is_open else math.ceil(end)), -largest)

        least = max(self.low, -self.high)
        if least > largest:
            raise InputError(
                f"these integers are searched up to {largest:.3g} in size. Give the variable a real range."
            )
        if least > EVERY_INTEGER and self.high - self.low < _NARROWEST * least:
            raise InputError("this range of integers is too narrow for floats of its size: shift the variable.")
        return inner(self.low, self.open_low, self.high), -inner(-self.high, self.open_high, -self.low) + 0.0

    def cut_short(self, reach: int) -> tuple[bool, bool]:
        first, last = self.limits(reach)
        return first - self.low > 1, self.high - last > 1

    def project(self, values: Array, reach: int) -> Array:
        return super().project(np.round(values), reach)

    def stride(self, values: Array) -> Array:
        return np.maximum(super().stride(values), 0.7)


Ends = Real | tuple[float | None, float | None] | range | float


class Vector:
    """Real vectors, or with two sizes matrices, as the range of a variable.

    Parameters
    ----------
    *shape : int or str
        One size or two. Each is a number, or the name of an ``Integer`` variable.
    entries : pair of float, or Real, optional
        The range of each entry.
    norm : pair of float, or Real, optional
        The range of the Euclidean norm, which for a matrix is Frobenius's. ``(1, 1)`` gives the unit sphere.

    Raises
    ------
    InputError
        If both ``entries`` and ``norm`` are given, or there are not one or two sizes.

    Examples
    --------
    >>> import verification as vf
    >>> sphere = vf.claims.Vector(2, norm=(1, 1))
    >>> vf.claims.check_claim(lambda w: (w.sum(), 1.25), {"w": sphere}).verdict
    'refuted'
    """

    def __init__(self, *shape: int | str, entries: Ends | None = None, norm: Ends | None = None) -> None:
        if not 1 <= len(shape) <= 2:
            raise InputError('a Vector needs one size or two, as in Vector("d") or Vector("m", 3).')
        if entries is not None and norm is not None:
            raise InputError("bound either the entries or the norm of a Vector; put the other bound in given.")
        self.shape = tuple(n if isinstance(n, str) else checks.integer("a Vector's size", n, at_least=1) for n in shape)
        self.entries = None if entries is None else scalar_range("entries", entries)
        self.norm = Real(0) if norm is None else scalar_range("norm", norm)
        if self.norm.low < 0:
            raise InputError(f"a norm cannot be negative, but its range starts at {self.norm.low:g}.")

    def __repr__(self) -> str:
        bound = f"entries={self.entries}" if self.entries else f"norm={self.norm}"
        return f"Vector({', '.join(map(repr, self.shape))}, {bound})"

    def project(self, rows: Array, used: NDArray[np.bool_], reach: int) -> Array:
        """The nearest members; a row's entries that are not ``used`` become zero."""
        if self.entries:
            return np.where(used, self.entries.project(rows, reach), 0.0)
        rows = np.where(used, rows, 0.0)
        if self.norm.limits(reach)[0] > 0:
            rows[~rows.any(axis=1), 0] = 1
        length = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.asarray(rows * (self.norm.project(length, reach) / np.where(length > 0, length, 1)) + 0.0)

    def sample(self, rng: np.random.Generator, used: NDArray[np.bool_], reach: int, others: list[Array]) -> Array:
        """Generic vectors, and those that break lemmas: along an axis, constant, or parallel to one of ``others``."""
        count, size = used.shape
        if self.entries:
            generic = self.entries.sample(rng, count * size, reach).reshape(count, size)
        else:
            generic = rng.standard_normal((count, size))
        other = others[rng.integers(len(others))] if others else generic
        signs = rng.choice([-1, 1], (count, 1))
        kind = rng.choice(5, (count, 1), p=[0.5, 0.1, 0.1, 0.2, 0.1])
        axis = generic * (np.arange(size) == 0)
        rows = np.choose(kind, [generic, axis, generic[:, :1], signs * other, other]) * used
        if not self.entries:
            length = np.linalg.norm(rows, axis=1, keepdims=True)
            wanted = self.norm.sample(rng, count, reach)[:, None]
            rows = np.where((kind == 4) & bool(others), rows, rows * wanted / np.where(length > 0, length, 1))
        return self.project(rows, used, reach)


def whole_number(value: float) -> int:
    """The integer that a float of an ``Integer`` range stands for: 10²³ for 1e23, which as a float is a little less."""
    return int(value) if abs(value) <= EVERY_INTEGER else int(Decimal(repr(value)))


def scalar_range(name: str, source: object) -> Real:
    """A ``Real`` or ``Integer`` from itself, a pair of ends, a ``range`` or one number."""
    try:
        if isinstance(source, Real):
            return source
        if isinstance(source, range) and source.step == 1:
            return Integer(source.start, source.stop - 1)
        if isinstance(source, (tuple, list)) and len(source) == 2:
            return Real(*source)
        if isinstance(source, (int, float)):
            return Integer(source, source) if isinstance(source, int) else Real(source, source)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    raise InputError(
        f"the range of {name} must be a pair of ends such as (0, 3), a Real or an Integer, but it is {quoted(source)}."
    )
