"""What a search left out, as notes: the far parts of ranges, and cases that floats could not read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import Array
from verification.claims.search.problem import Readings
from verification.claims.search.space import Space, complexity
from verification.claims.verdict import written

_MOST_NAMED = 4
_EXAMPLES = 4


def where_it_ended(space: Space, tested: Array) -> tuple[str, ...]:
    """How far the tested cases reach in each range that goes on beyond the search."""
    spans = []
    for k, (name, scalar) in enumerate(space.scalars.items() if len(tested) else ()):
        below, above = scalar.cut_short(space.reach)
        low, high = f"{tested[:, k].min():.3g}", f"{tested[:, k].max():.3g}"
        if below or above:
            spans.append(f"{name} = " + (f"{low} and {high}" if below and above else low if below else high))
    for name, vector in space.vectors.items() if len(tested) else ():
        if any((vector.entries or vector.norm).cut_short(space.reach)):
            spans.append(f"entries of {name} of size {np.abs(tested[:, space.block[name]]).max():.3g}")
    more = f", and likewise in {len(spans) - _MOST_NAMED} more" if len(spans) > _MOST_NAMED else ""
    return (f"the search ended at {', '.join(spans[:_MOST_NAMED])}{more}.",) if spans else ()


def still_closing_note(case: Mapping[str, Any]) -> str:
    """For a case at the last number that was tried on the way to a finite end, or to 0."""
    return f"the sides were still drawing together where the search ended, at {written(case)}."


def too_small_note(count: int, *, some_judged: bool) -> str:
    """That so many cases underflowed, and that only some of their kind were judged."""
    some = " Only some such cases were judged in ball arithmetic." if some_judged else ""
    return f"in {count:,} of the cases both sides are too small to compare in floats.{some}"


def unread_cases(
    space: Space, readings: Readings, counted: NDArray[np.bool_], has_value: Callable[[Array], bool]
) -> tuple[str, ...]:
    """An example of the cases that were not counted though ``has_value`` does not rule them out."""
    points = readings.points[(readings.shortfall == 0) & ~counted]
    by_size = points[np.argsort(np.abs(points).max(axis=1, initial=0), kind="stable")]
    spread = by_size[np.linspace(0, len(points) - 1, min(_EXAMPLES, len(points))).astype(int)]
    example = next(filter(has_value, sorted(spread, key=complexity)), None)
    if example is None or not space.size:
        return ()
    case = written(space.values(example))
    return (f"some cases overflowed or lost their digits in floats and are not counted, such as {case}.",)
