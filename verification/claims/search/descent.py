"""Local minimisation from many starts at once, without derivatives."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import Array
from verification.claims.search.problem import Readings

_LARGEST_MATRIX = 40


class Movable(Protocol):
    """A domain whose cases are rows of floats."""

    def strides(self, points: Array) -> Array:
        """The size of a first local step in each column."""

    def project(self, points: Array) -> Array:
        """The nearest cases."""


def spread_starts(points: Array, scores: Array, count: int) -> NDArray[np.intp]:
    """The best case in each of about ``count`` cells of the domain, best first.

    The best cases overall would crowd into one basin, often where both sides vanish.
    """
    cells = [np.arange(len(points))]
    columns = np.flatnonzero((points != points[:1]).any(axis=0))
    for level in range(round(math.log2(max(count, 1))) if len(columns) else 0):
        column = points[:, columns[level % len(columns)]]
        cells = [half for cell in cells for half in np.array_split(cell[np.argsort(column[cell], kind="stable")], 2)]
    best = np.array([cell[np.argmin(scores[cell])] for cell in cells if len(cell)], dtype=np.intp)
    return best[np.argsort(scores[best], kind="stable")]


def descend(
    space: Movable,
    read: Callable[[Array], Readings],
    score: Callable[[Readings], Array],
    starts: Array,
    rng: np.random.Generator,
    *,
    generations: int,
    step: float = 1.0,
) -> list[Readings]:
    """Every generation's readings, as ``len(starts)`` walkers lower the score. Each walker's cases lie together.

    This is the matrix adaptation evolution strategy of Beyer and Sendhoff, which follows narrow valleys and needs
    only to rank cases: those that meet the side conditions by their score, then the others by their shortfall.
    """
    walkers, size = starts.shape
    strides = space.strides(starts)
    free = (strides > 0)[:, None, :]
    n = np.maximum(free.sum(axis=2), 1)
    brood = 6 + int(2 * math.log(n.max()))
    weights = np.log((brood + 1) / 2) - np.log(np.arange(1, brood // 2 + 1))
    weights /= weights.sum()
    mass = 1 / (weights @ weights)
    path_rate = (mass + 2) / (mass + n + 5)
    rank_one = (2 / ((n + 1.3) ** 2 + mass))[:, :, None]
    rank_many = (2 * (mass - 2 + 1 / mass) / ((n + 2) ** 2 + mass))[:, :, None]
    identity = np.eye(size if size <= _LARGEST_MATRIX else 0) * free[:, :, : size if size <= _LARGEST_MATRIX else 0]
    centre, shape, path, sigma = starts, identity, np.zeros_like(starts), np.full((walkers, 1), step)
    history = []
    for _ in range(generations):
        noise = rng.standard_normal((walkers, brood, size)) * free
        moves = noise @ shape.transpose(0, 2, 1) if shape.size else noise
        wanted = centre[:, None] + moves * (sigma * strides)[:, None]
        readings = read(space.project(wanted.reshape(-1, size)))
        history.append(readings)
        keys = [key.reshape(walkers, brood) for key in (score(readings), readings.shortfall)]
        # Among equal cases the shorter step wins, so that a walker on a plateau or at an edge comes to rest.
        chosen = np.lexsort([(noise**2).sum(axis=2), *keys])[:, : len(weights), None]
        best_noise = np.take_along_axis(noise, chosen, axis=1)
        centre = weights @ np.take_along_axis(readings.points.reshape(wanted.shape), chosen, axis=1)
        path = (1 - path_rate) * path + np.sqrt(mass * path_rate * (2 - path_rate)) * (weights @ best_noise)
        if shape.size:
            spread = best_noise.transpose(0, 2, 1) * weights @ best_noise
            change = rank_one * (path[:, :, None] * path[:, None] - identity) + rank_many * (spread - identity)
            shape = shape + shape @ change / 2
        sigma = sigma * np.exp(np.minimum(path_rate / 2 * ((path**2).sum(axis=1, keepdims=True) / n - 1), 1))
    return history
