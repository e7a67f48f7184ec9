"""Exact mixed G for incommensurable terms, by meeting in the middle.

The coordinates fall into three groups: the whole multiples of a₁, whose sums lie on a lattice; a head; and a tail. The
blocks of the head and of the tail are listed with their sums rounded down to 62-bit integers, and paired by binary
search. The few pairs that rounding leaves in doubt are decided exactly.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from theorycalc.formula import tree
from theorycalc.formula.exact import signs
from theorycalc.formula.tree import Expr
from theorycalc.smoothness import lattice
from theorycalc.smoothness.sequences import Smoothness

MAX_TERMS = 500_000
MAX_BLOCKS = 2**23  # on either side; with _LIMB, this keeps every partial sum within int64
MAX_LEVELS = 20_000
MAX_DOUBTS = 20_000
_LIMB = 16
_SMALL_DENOMINATORS = 27 * 25 * 7  # ratios such as 4/3 then lie on the grid, and their ties raise no doubt
# The operations, as ``lattice`` counts them, of each part of the work. There is a pass for each point of the lattice.
_BLOCK_OPERATIONS = 12  # to list a block and sort it into place
_SEARCH_OPERATIONS = 3  # to find a head's partners, and one more for each limb
_PASS_OPERATIONS = 3000  # the NumPy calls of a pass
_LIMB_OPERATIONS = 500  # those that a pass makes for each limb
_LEVEL_OPERATIONS = 20  # to add one level's count to a pass's total

_Ints = NDArray[np.int64]


class _TooLargeError(Exception):
    """The estimate of the work was too low."""


@dataclass(frozen=True)
class SplitPlan:
    """A split of the coordinates, with the operations that it should take. Weights are in units of a₁/unit."""

    unit: int
    budget: int
    multiples: list[int]
    indices: _Ints
    weights: _Ints
    split: int
    operations: float


class _Blocks:
    """Every s over some coordinates whose weight is below the budget, sorted by weight."""

    def __init__(self, weights: _Ints, indices: _Ints, budget: int) -> None:
        # Level k holds the blocks with |s| = k. A block's children add a coordinate no later than its last one.
        sums, lasts = [np.zeros(1, np.int64)], [np.array([len(weights) - 1], np.int32)]
        parents = [np.zeros(1, np.int32)]
        total = 1
        while len(sums[-1]):
            children = np.minimum(np.searchsorted(weights, budget - sums[-1]), lasts[-1] + 1)
            size = int(children.sum())
            if total + size > MAX_BLOCKS:
                raise _TooLargeError
            parent = np.repeat(np.arange(len(children), dtype=np.int32), children)
            last = np.arange(size, dtype=np.int32) - (np.cumsum(children) - children).astype(np.int32)[parent]
            sums.append(sums[-1][parent] + weights[last])
            lasts.append(last)
            parents.append(parent + np.int32(total - len(children)))
            total += size
        self.depth = len(sums) - 1
        levels = np.repeat(np.arange(len(sums), dtype=np.int32), [len(level) for level in sums])
        flat = np.concatenate(sums)
        self._order = np.argsort(flat)
        self.sums, self.levels = flat[self._order], levels[self._order]
        self._indices, self._last, self._parent = indices, np.concatenate(lasts), np.concatenate(parents)

    def coordinates(self, position: int) -> list[int]:
        """The block at this place in the sorted order, as a list in which i appears sᵢ times."""
        node, found = self._order[position], []
        while node:
            found.append(int(self._indices[self._last[node]]))
            node = self._parent[node]
        return found


def plan(a: Smoothness, T: Expr, terms: int, max_operations: float) -> SplitPlan | None:
    """The cheapest split of the first ``terms`` coordinates, or None if every split is too large."""
    levels = signs.ceil(T / a.first)
    if terms > MAX_TERMS or levels > MAX_LEVELS:
        return None
    unit = _SMALL_DENOMINATORS << (61 - (levels * _SMALL_DENOMINATORS).bit_length())
    budget = signs.ceil(unit * T / a.first)
    # More coordinates only add work, so the first few can show at once that there is too much of it.
    for count in sorted({min(terms, 200), min(terms, 5_000), terms}):
        down, up = (np.array(side, np.int64) for side in a.on_grid(unit, range(1, count + 1)))
        whole = (down == up) & (down % unit == 0)
        multiples = (down[whole] // unit).tolist()
        split, cost = _best_split(down[~whole] / budget, unit / budget)
        cost += lattice.operations(multiples, levels)
        if cost > max_operations:
            return None
    return SplitPlan(unit, budget, multiples, np.flatnonzero(~whole) + 1, down[~whole], split, cost)


def count(a: Smoothness, T: Expr, chosen: SplitPlan) -> int | None:
    """Σ 2^|s| over the planned coordinates with ⟨a, s⟩ < T; None if the work turns out to pass a limit."""
    split, budget = chosen.split, chosen.budget
    try:
        head = _Blocks(chosen.weights[:split], chosen.indices[:split], budget)
        tail = _Blocks(chosen.weights[split:], chosen.indices[split:], budget)
    except _TooLargeError:
        return None
    limbs = []
    for limb in range(-(-tail.depth // _LIMB)):
        shifted = np.where(tail.levels // _LIMB == limb, np.int64(1) << (tail.levels % _LIMB), 0)
        limbs.append(np.cumsum(shifted))
    powers = np.array([1 << k for k in range(head.depth + _LIMB * len(limbs))], dtype=object)
    slack = head.depth + tail.depth  # each rounded weight is short by less than 1
    total, doubts = 0, 0
    for n, weight in enumerate(lattice.coefficients(chosen.multiples, -(-budget // chosen.unit))):
        left = budget - n * chosen.unit
        room = left - head.sums[: np.searchsorted(head.sums, left)]
        last = np.searchsorted(tail.sums, room) - 1
        by_level = np.zeros(len(powers), np.int64)
        for limb, running in enumerate(limbs):
            np.add.at(by_level[_LIMB * limb :], head.levels[: len(room)], running[last])
        used = np.flatnonzero(by_level)
        subtotal = int(by_level[used].astype(object) @ powers[used])
        for h in np.flatnonzero(tail.sums[last] >= room - slack):
            doubtful = range(np.searchsorted(tail.sums, room[h] - slack), last[h] + 1)
            doubts += len(doubtful)
            if doubts > MAX_DOUBTS:
                return None
            for t in doubtful:
                block = head.coordinates(int(h)) + tail.coordinates(t)
                gamma = tree.add(n * a.first, *(block.count(i) * a.term(i) for i in set(block)))
                if signs.sign(gamma - T) >= 0:
                    subtotal -= 1 << len(block)
        total += weight * subtotal
    return total


def _best_split(weights: NDArray[np.float64], step: float) -> tuple[int, float]:
    """The size of the best head, and its operations, for weights and a lattice step given as shares of T."""
    splits = np.unique(np.rint(np.geomspace(1, len(weights) + 1, 120)).astype(int) - 1)
    tilts = np.geomspace(0.5, 200, 48)
    edges, sizes = _grouped(weights, splits)
    scaled = np.concatenate([[step], weights[edges]])[:, None] * tilts
    decay, gap = np.exp(-scaled), -np.expm1(-scaled)
    moments = np.stack([-np.log(gap), scaled**2 * decay / gap**2]) * np.concatenate([[1], sizes])[:, None]
    running = np.concatenate([np.zeros((2, 1, len(tilts))), np.cumsum(moments[:, 1:], axis=1)], axis=1)
    before = running[:, np.searchsorted(edges, splits)]
    head, queries, tail = (_volume(tilts, part) for part in (before, before + moments[:, :1], running[:, -1:] - before))
    limbs = 1 / (np.append(weights, 1.0)[splits] * _LIMB) + 1
    passes = 1 / step
    cost = (
        _BLOCK_OPERATIONS * (head + tail)
        + queries * (_SEARCH_OPERATIONS + limbs)
        + passes * (_PASS_OPERATIONS + _LIMB_OPERATIONS * limbs + _LEVEL_OPERATIONS * passes)
    )
    cost[(np.maximum(head, tail) > MAX_BLOCKS) | (tail * limbs > 4 * MAX_BLOCKS)] = math.inf
    return int(splits[np.argmin(cost)]), float(cost.min())


def _grouped(weights: NDArray[np.float64], splits: NDArray[np.int_]) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
    """The starts and sizes of runs of neighbouring weights; for an estimate, the first of a run can stand for all."""
    fine = np.rint(np.geomspace(1, len(weights) + 1, 600)).astype(int) - 1
    edges = np.union1d(splits, fine)
    return edges[:-1], np.diff(edges)


def _volume(tilts: NDArray[np.float64], moments: NDArray[np.float64]) -> NDArray[np.float64]:
    """The saddle-point estimate of the number of blocks below T, from their log-partition function and variance."""
    exponents = tilts + moments[0]
    rows, best = np.arange(len(exponents)), np.argmin(exponents, axis=1)
    spread = np.sqrt(1 + 2 * np.pi * np.abs(moments[1][rows, best]))
    return np.asarray(np.exp(np.minimum(exponents[rows, best], 200)) / spread)
