"""Move one variable of a case along a line until a condition is met."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction

# The places tried on a line, on either side of the starting point, which is at 1.
_INWARD = tuple(map(Fraction, (1 / 2, 1 / 4, 2**-4, 2**-10, 2**-24, 0, -1, -4, -(2**10), -(2**24))))
_OUTWARD = tuple(map(Fraction, (2, 4, 2**4, 2**10, 2**24)))
_INSIDE = (Fraction(1, 8), Fraction(1, 2**7), Fraction(1, 2**14), Fraction(0))  # of the way back from a boundary
_MOST_STEPS = 60
_CLOSE = Fraction(1, 10**16)  # the relative width of a bracket that floats cannot tell from a point
_ROUND_ROOTS = 1000  # the largest denominator that a root is suspected of having

Gap = Callable[[Fraction], Fraction | None]  # None where it has no value


def places(gap: Gap, *, equation: bool) -> Iterator[Fraction]:
    """Places where the gap is 0, or for an inequality at least 0. A side is given up once the gap widens on it."""
    start = gap(Fraction(1))
    sign = -1 if equation and start is not None and start > 0 else 1
    for side in (_INWARD, _OUTWARD):
        last, before = Fraction(1), start
        for place in side:
            if (value := gap(place)) is None:
                continue
            if before is not None and sign * value < sign * before:
                break
            if before is None and equation:
                sign = -1 if value > 0 else 1
            if value == 0 or (sign * value > 0 and not equation):
                yield place
            if sign * value > 0:
                if before is not None and (root := _root(gap, (last, before), (place, value))) is not None:
                    yield from [root] if equation else (root + share * (place - root) for share in _INSIDE)
                break
            last, before = place, value


def _root(gap: Gap, first: tuple[Fraction, Fraction], second: tuple[Fraction, Fraction]) -> Fraction | None:
    """A zero between two places with their gaps, by the Illinois method. It is exact if the gap is affine."""
    (a, at_a), (b, at_b) = first, second
    for step in range(_MOST_STEPS):
        place = (a * at_b - b * at_a) / (at_b - at_a)
        place = Fraction(float(place)) if step else place
        if (value := gap(place)) is None:
            return None
        if value == 0:
            return place
        settled = abs(place - b) <= _CLOSE * abs(place)
        a, at_a = (b, at_b) if (value > 0) != (at_b > 0) else (a, at_a / 2)
        b, at_b = place, value
        if settled:
            break
    simple = b.limit_denominator(_ROUND_ROOTS)
    return simple if gap(simple) == 0 else b
