"""What a search tells beside its verdict: where it ended, what it left out, and the curves for a plot."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.means.rules import has_chances, is_sampled
from verification.claims.search.coverage import still_closing_note, too_small_note
from verification.claims.search.past_floats import too_small, underflowed
from verification.claims.search.space import distinct
from verification.claims.structured.confirmation import Judged
from verification.claims.structured.exact_points import decimals
from verification.claims.structured.exploration import Exploration
from verification.claims.structured.layout import Layout
from verification.claims.structured.past_floats import LostCases
from verification.claims.structured.ratios import reached
from verification.claims.structured.sampling import REACH
from verification.claims.verdict import Curve, written

_SAME_END = 1e-9  # the relative gap that an open end or a rounded power of ten leaves
SMALLEST_SIDES = 1e-300
_MOST_NAMED = 4
_MOST_LISTED = 24  # sizes in a note
_EXAMPLE_DIGITS = 3
_MOST_CURVES = 4
_CURVE_WORK = 1e6
_CURVE_POINTS = (9, 101)


def shown(layout: Layout, point: Array) -> dict[str, Any]:
    """A case as floats, ints and arrays; a vector has one axis."""
    case: dict[str, Any] = dict(layout.sizes)
    stacks = layout.stacks(point[None])
    for variable in layout.plan.variables:
        array = stacks[variable.name][0] + 0.0
        if variable.shape:
            case[variable.name] = array[:, 0] if variable.shape[1] == 1 else array
        else:
            case[variable.name] = int(array[0, 0]) if variable.extent.integer else float(array[0, 0])
    return {name: case[name] for name in layout.plan.names}


def coverage(exploration: Exploration, blanks: list[Judged], lost: LostCases | None = None) -> tuple[str, ...]:
    """Notes on all that was not searched or not read."""
    unsolved = (
        f"the equation {link.text} could not be solved, so only the cases that happened to meet it were tried."
        for link in exploration.plan.unsolved
    )
    return (
        *unsolved,
        *_ends(exploration),
        *_sizes(exploration),
        *_too_small(exploration, lost),
        *_unread(exploration, blanks),
    )


def _ends(exploration: Exploration) -> Iterator[str]:
    plan, reach = exploration.plan, reached(exploration)
    arrays = {variable.name for variable in plan.variables if variable.shape}
    ranges = plan.sizes | {variable.name: variable.span for variable in plan.variables}
    spans = {name: max(-span.low, span.high) for name, span in ranges.items()}
    unmet = [name for name in reach if max(reach[name] + 1, reach[name] * (1 + _SAME_END)) <= spans[name] < math.inf]
    cut = exploration.is_cut_short or exploration.reading.unread
    names = [name for name in (*plan.sizes, *plan.counts, *spans) if name in plan.unbounded and name in reach]
    names += [name for name in (*plan.sizes, *plan.counts) if cut and name in reach and math.isinf(spans[name])]
    ends = [
        f"entries of {name} of size {reach[name]:.3g}" if name in arrays else f"{name} = {_number(reach[name])}"
        for name in dict.fromkeys(names)
    ]
    more = f", and likewise in {len(ends) - _MOST_NAMED} more" if len(ends) > _MOST_NAMED else ""
    if ends:
        yield f"the search ended at {', '.join(ends[:_MOST_NAMED])}{more}."
    elif exploration.farthest:
        yield still_closing_note(shown(*exploration.farthest))
    for name in unmet:
        if not (cut and name in (*plan.sizes, *plan.counts)) and spans[name] <= 10.0**REACH:
            continue
        size = " in size" if name in arrays or ranges[name].high < spans[name] else ""
        yield f"{name} was read only up to {_number(reach[name])}{size}, short of its end {_number(spans[name])}."


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == round(value) and value < 1e9 else f"{value:.3g}"


def _sizes(exploration: Exploration) -> Iterator[str]:
    read = sorted({group.layout.stage.sizes for group in exploration.groups})
    if exploration.choice.complete and len(read) == len(exploration.choice.tuples):
        return
    names = list(exploration.plan.sizes)
    if len(names) == 1 and len(read) <= _MOST_LISTED:
        yield f"only these sizes were tried: {names[0]} = {', '.join(str(size) for ((_, size),) in read)}."
    else:
        yield f"only {len(read)} choices of the size{'s' if names[1:] else ''} {', '.join(names)} were tried."


def _too_small(exploration: Exploration, lost: LostCases | None) -> Iterator[str]:
    """Sides that are 0 in floats may be exactly so. They are taken to have underflowed if any others did."""
    read = [group.readings for group in exploration.groups]
    regions = lost.search.regions if lost else ()
    if lost is None:
        is_seen = any((own.left[too_small(own)].any() or own.right[too_small(own)].any()) for own in read)
    else:
        is_seen = lost.has_underflow or not any(region.judged for region in regions)
    count = sum(int(underflowed(own).sum()) for own in read)
    if count and (is_seen or has_chances(exploration.question)) and not (lost and lost.is_whole):
        yield too_small_note(count, some_judged=any(region.compared for region in regions))


def _unread(exploration: Exploration, blanks: list[Judged]) -> Iterator[str]:
    if exploration.reading.unread:
        yield "some cases have sums or recursions too long to be read, and are not counted."
    if is_sampled(exploration.question):  # a noisy reading is still a reading
        read = (group.readings for group in exploration.groups)
        if count := sum(int((own.blank & ~own.usable).sum()) for own in read):
            yield f"in {count:,} of the cases the samples had no value in floats. These are not counted."
        return
    valued = [judged for judged in blanks if judged.judgement.status not in ("undefined", "excluded")]
    if valued:
        example = written(shown(valued[0].layout, decimals(valued[0].point, _EXAMPLE_DIGITS).astype(float)))
        note = f"some cases overflowed or lost their digits in floats and are not counted, such as one near {example}."
        yield note if example else "a side overflowed or lost its digits in floats."
    elif (count := sum(int(group.readings.blank.sum()) for group in exploration.groups)) > len(blanks):
        yield f"{count:,} cases had no value in floats and are not counted."


def curves(exploration: Exploration, layout: Layout, point: Array) -> tuple[Curve, ...]:
    """The sides along each number, along the length of each array, and along a single size."""
    group = min(exploration.groups, key=lambda group: (group.layout.stage != layout.stage, group.each))
    count = int(np.clip(_CURVE_WORK / group.each, *_CURVE_POINTS))
    lines = [line for variable in layout.plan.variables for line in _line(layout, variable.name, point, count)]
    found = list(_along_sizes(exploration, layout))
    if lines := lines[: _MOST_CURVES - len(found)]:
        readings = layout.survey(np.concatenate([points for *_, points in lines]))
        sides = np.where(readings.usable, readings[1:4], np.nan)
        pieces = np.split(sides, np.cumsum([len(points) for *_, points in lines])[:-1], axis=1)
        found += [Curve(label, at, values, *piece) for (label, at, values, _), piece in zip(lines, pieces, strict=True)]
    return tuple(found)


def _line(layout: Layout, name: str, point: Array, count: int) -> Iterator[tuple[str, float, Array, Array]]:
    variable = next(variable for variable in layout.plan.variables if variable.name == name)
    block, points = layout.block[name], np.tile(point, (count, 1))
    if variable.shape:
        label, at = f"‖{name}‖", float(np.linalg.norm(point[block]))
        points[:, block] *= np.linspace(0, 2, count)[:, None]
    else:
        label, at, span = name, float(point[block][0]), variable.span
        reach = 3 * max(abs(at), 1) if math.isinf(span.high - span.low) else math.inf
        grid = np.linspace(max(span.low, at - reach), min(span.high, at + reach), count)
        grid[np.argmin(np.abs(grid - at))] = at
        points[:, block] = grid[:, None]
    points = layout.project(points)
    values = np.linalg.norm(points[:, block], axis=1) if variable.shape else points[:, block.start]
    if np.ptp(values) > 1e-9 * abs(at):
        keep = distinct(values[:, None])
        yield label, at, values[keep], points[keep]


def _along_sizes(exploration: Exploration, layout: Layout) -> Iterator[Curve]:
    """At each size, the case with the least slack beside its sides."""
    for name in layout.sizes if len(layout.sizes) == 1 else ():
        rows: dict[int, list[float]] = {}
        for group in sorted(exploration.groups, key=lambda group: -exploration.score(group.readings).min()):
            best = group.readings.take(np.argmin(exploration.score(group.readings)))
            if best.usable:
                rows[group.layout.sizes[name]] = [float(field) for field in best[1:4]]
        if len(rows) > 1:
            sizes = sorted(rows)
            yield Curve(name, layout.sizes[name], np.array(sizes, dtype=float), *np.array([rows[n] for n in sizes]).T)
