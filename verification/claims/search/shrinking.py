"""Simple cases: Hypothesis generates and shrinks them, and rounding shortens what it leaves."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.ranges import Integer
from verification.claims.search.global_random import keeping_global_generators
from verification.claims.search.space import Space, complexity

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

T = TypeVar("T")

_ROUND = (0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -2.0, 10.0, 0.1, 4.0, 5.0, -0.5, 100.0, 0.01)
_MOST_DRAWN = 12
_MOST_ROUNDED = 60


def generate(space: Space, near: Array, fails: Callable[[Array], bool], *, examples: int, seed: int) -> Array | None:
    """The simplest failing case that Hypothesis finds by putting round numbers into the case ``near``."""
    from hypothesis import strategies as st

    ladders = [_ladder(space, name) for name in space.scalars]
    ladders += [list(_ROUND[:8])] * (space.size - len(ladders))
    columns = [k for k in range(space.size) if k < len(space.scalars) or near[k]][:_MOST_DRAWN]
    known: dict[bytes, bool] = {}

    def build(choices: Any) -> Array:
        point = near.copy()
        for k, (keep, *bits) in zip(columns, choices, strict=True):
            if not keep:
                point[k] = ladders[k][sum(bit << n for n, bit in enumerate(reversed(bits))) % len(ladders[k])]
        return np.asarray(space.project(point[None])[0])

    def condition(choices: Any) -> bool:
        point = build(choices)
        if point.tobytes() not in known and len(known) < 3 * examples:
            with np.errstate(all="ignore"):
                known[point.tobytes()] = fails(point)
        return known.get(point.tobytes(), False)

    strategy = st.tuples(*[st.tuples(*[st.booleans()] * 5)] * len(columns))
    choices = simplest_example(strategy, condition, examples=examples, seed=seed)
    return None if choices is None else build(choices)


def simplest_example(strategy: SearchStrategy[T], wanted: Callable[[T], bool], *, examples: int, seed: int) -> T | None:
    """What Hypothesis finds and shrinks, leaving the caller's settings and generators alone.

    The strategy must draw only booleans. For numbers, Hypothesis mixes in the constants of whichever modules happen to
    be imported, so that a seed would not fix the result, and it caches them in the current folder.
    """
    import hypothesis

    def run() -> T | None:
        # Everything is spelt out, because the caller's own profile supplies whatever is not.
        settings = hypothesis.settings(
            max_examples=examples,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            database=None,
            deadline=None,
            derandomize=False,
            print_blob=False,
            verbosity=hypothesis.Verbosity.quiet,
            backend="hypothesis",
        )
        none_found = hypothesis.errors.NoSuchExample, hypothesis.errors.Unsatisfiable
        with keeping_global_generators(), contextlib.suppress(*none_found):
            return hypothesis.find(strategy, wanted, settings=settings, random=random.Random(seed))
        return None

    if hypothesis.currently_in_test_context():
        # Hypothesis refuses to nest within a thread.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(run).result()
    return run()


def _ladder(space: Space, name: str) -> list[float]:
    scalar = space.scalars[name]
    low, high = scalar.limits(space.reach)
    values = scalar.project(np.array([*(x for x in _ROUND if low <= x <= high), *scalar.anchors]), space.reach)
    return list(dict.fromkeys(values.tolist()))


def shorten(space: Space, point: Array, keeps: Callable[[Array], bool]) -> Array:
    """A case with fewer digits and smaller dimensions for which ``keeps`` is still true."""
    tried = {point.tobytes()}

    def improve(candidates: Iterator[Array]) -> bool:
        nonlocal point
        for wanted in candidates:
            candidate = space.project(wanted[None])[0]
            if candidate.tobytes() not in tried and complexity(candidate) < complexity(point):
                tried.add(candidate.tobytes())
                if keeps(candidate):
                    point = candidate
                    return True
        return False

    for _ in range(3):
        progress = [improve(lower_dimensions(space, point)), improve(roundings(point))]
        columns = [k for k in range(space.size) if point[k]][:_MOST_ROUNDED]
        progress += [improve(_replaced(space, point, k)) for k in columns]
        if not any(progress):
            break
    return point


def roundings(point: Array) -> Iterator[Array]:
    """The case to ever more digits, in all coordinates at once: moving one loses a narrow valley such as x = y."""
    for digits in range(16):
        yield np.array([float(f"{x:.{digits}e}") for x in point])


def lower_dimensions(space: Space, point: Array) -> Iterator[Array]:
    """The case in lower dimensions, with its vectors turned so that their norms and inner products survive."""
    for dimension in sorted(space.dimensions):
        blocks = [space.block[name] for name, vector in space.vectors.items() if vector.shape == (dimension,)]
        turned = point.copy()
        if blocks:
            blocks.sort(key=lambda block: not point[block].any())
            triangle = np.linalg.qr(np.array([point[block] for block in blocks]).T)[1]
            triangle *= np.where(np.diag(triangle) < 0, -1, 1)[:, None]
            for block, column in zip(blocks, triangle.T, strict=True):
                turned[block] = np.pad(column, (0, block.stop - block.start - len(column)))
        packed, filled = point.copy(), np.any([point[block] != 0 for block in blocks] or [[]], axis=0)
        for block in blocks:
            packed[block] = point[block][np.argsort(~filled, kind="stable")]
        current = int(point[space.column[dimension]])
        for size in [*range(1, min(current, 5)), filled.sum(), current - 1, current]:
            for candidate in (turned.copy(), packed.copy()):
                candidate[space.column[dimension]] = size
                yield candidate


def _replaced(space: Space, point: Array, column: int) -> Iterator[Array]:
    value = float(point[column])
    name = list(space.scalars)[column] if column < len(space.scalars) else None
    options = {*(_ladder(space, name) if name else _ROUND[:8]), -value}
    if name and isinstance(space.scalars[name], Integer):
        options |= {*map(float, range(6, 21))}
    exponent = int(np.floor(np.log10(abs(value)))) if value else 0
    options |= {float(f"1e{k}") for k in {*(exponent * n // 8 for n in range(9)), exponent + 1}}
    for digits in range(16):
        nearest = float(f"{value:.{digits}e}")
        options |= {nearest, *(float(f"{nearest + k * 10.0 ** (exponent - digits):.{digits}e}") for k in (-1, 1))}
    for option in sorted(options, key=lambda x: (complexity(np.array([x])), -x)):
        candidate = point.copy()
        candidate[column] = option
        yield candidate
