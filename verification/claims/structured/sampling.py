"""Random arrays of the kinds that break lemmas. A stack has the shape (cases, rows, columns)."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.ranges import Real

REACH = 30  # numbers are searched between 10^-REACH and 10^REACH in size
_POWERS = (0.5, 0.5, 1.0, 1.0, 2.0, 0.25, 1.5, -1.0)  # the decays i^-p that make sums of this kind extreme
_POOL = 64  # orthogonal bases that a batch draws from
_SHARED_SCALE = 0.6  # the share of the cases in which the arrays are of one scale
_RELATED = 0.25  # the share in which an array is made from another

Kind = tuple[float, Callable[[int], Array]]


class ArraySampler:
    """Draws the arrays of ``count`` cases. Those of one case often share a scale, or their eigenvectors."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self.rng, self.count = rng, count
        self._scale = self._scales()
        self._bases: dict[int, Array] = {}
        self._basis = rng.integers(_POOL, size=count)

    def _scales(self) -> Array:
        width = np.array([0, 0, 0, 0, 1, 1, 1, 2, 3, 6])[self.rng.integers(10, size=self.count)]
        return np.asarray(10 ** (width * self.rng.uniform(-1, 1, self.count)))

    def scales(self) -> Array:
        return np.where(self.rng.random(self.count) < _SHARED_SCALE, self._scale, self._scales())[:, None, None]

    def _mixture(self, count: int, kinds: Sequence[Kind]) -> Array:
        """Draws of each kind in proportion to its weight, shuffled."""
        shares = np.cumsum([weight for weight, _ in kinds])
        ends = np.floor(shares * count / shares[-1] + self.rng.random()).clip(0, count).astype(int).tolist()
        sizes = [high - low for low, high in zip([0, *ends], [*ends[:-1], count], strict=False)]
        return np.concatenate([draw(n) for n, (_, draw) in zip(sizes, kinds, strict=True) if n])[
            self.rng.permutation(count)
        ]

    def magnitudes(self, count: int, length: int) -> Array:
        """Rows of numbers between 0 and about 1."""
        rng, index = self.rng, np.arange(1.0, length + 1)

        def column(n: int, low: float, high: float) -> Array:
            return rng.uniform(low, high, (n, 1))

        def power_law(n: int) -> Array:
            power = np.where(
                rng.random(n) < 0.6, np.array(_POWERS)[rng.integers(len(_POWERS), size=n)], 2 * rng.random(n)
            )
            return np.asarray((index / np.where(power < 0, length, 1)[:, None]) ** -power[:, None])

        def leading(n: int) -> Array:
            return np.asarray(index <= (length + 1) ** column(n, 0, 1))

        rows = self._mixture(
            count,
            [
                (4, lambda n: rng.random((n, length))),
                (2, lambda n: np.ones((n, length))),
                (4, power_law),
                (1, lambda n: np.sin(index / (length + 1) * np.pi / rng.integers(1, 3, (n, 1)))),
                (2, lambda n: np.exp(-(10 ** column(n, -math.log10(length) - 0.5, 0.5)) * (index - 1))),
                (2, lambda n: np.where(leading(n), 1.0, 0.0)),
                (2, lambda n: np.where(leading(n), 1, 10 ** -(column(n, 0, 2) ** 3))),
                (1, lambda n: np.where(index == 1, 1, length ** -column(n, 0, 1.2))),
                (1, lambda n: rng.random((n, length)) * (rng.random((n, length)) < column(n, 0, 1))),
                (2, lambda n: 10 ** -(column(n, 0.7, 2) ** 3 * rng.random((n, length)))),
                (1, lambda n: 1 - 10 ** -column(n, 0.5, 4) * rng.random((n, length))),
            ],
        )
        order = rng.random(count)
        rows[order < 0.25] = rows[order < 0.25, ::-1]
        rows[order > 0.8] = rng.permuted(rows[order > 0.8], axis=1)
        return rows

    def signed(self, count: int, length: int) -> Array:
        """Rows of numbers of size about 1 or less, with patterns of signs."""
        rng = self.rng
        signs = self._mixture(
            count,
            [
                (5, lambda n: np.ones((n, length))),
                (1, lambda n: -np.ones((n, length))),
                (1, lambda n: np.ones((n, 1)) * (-1.0) ** np.arange(length)),
                (4, lambda n: np.copysign(1, rng.random((n, length)) - 0.5)),
            ],
        )
        return signs * self.magnitudes(count, length)

    def _whole(self, count: int, *shape: int) -> Array:
        top = self.rng.integers(1, 4, (count, 1, 1))
        return np.asarray(np.floor(self.rng.random((count, *shape)) * (2 * top + 1)) - top)

    def bases(self, side: int) -> Array:
        """An orthogonal matrix for each case, which often is that of the case's other arrays."""
        if side not in self._bases:
            pool = np.asarray(np.linalg.qr(self.rng.standard_normal((min(_POOL, 2 * self.count), side, side))).Q)
            pool *= np.copysign(1, self.rng.standard_normal((len(pool), 1, side)))
            pool[: len(pool) // 8] = np.eye(side)
            self._bases[side] = pool
        shared = self.rng.random(self.count) < 0.3
        picks = np.where(shared, self._basis, self.rng.integers(_POOL, size=self.count))
        return np.asarray(self._bases[side][picks % len(self._bases[side])])

    def _with_spectrum(self, spectra: Array) -> Array:
        basis = self.bases(spectra.shape[1])
        return symmetrised(basis * spectra[:, None] @ basis.mT)

    def _sometimes(self, stack: Array, share: float, draw: Callable[[int], Array]) -> Array:
        rows = np.flatnonzero(self.rng.random(self.count) < share)
        if len(rows):
            stack[rows] = draw(len(rows))
        return stack

    def general(self, rows: int, columns: int) -> Array:
        """Vectors or matrices with no constraint, of size about 1."""
        rng, short = self.rng, min(rows, columns)
        if short == 1:
            stack = self.signed(self.count, rows * columns).reshape(-1, rows, columns)
        else:
            left, right = self.bases(rows)[:, :, :short], self.bases(columns)[:, :, :short]
            stack = left * self.signed(self.count, short)[:, None] @ right.mT
            self._sometimes(stack, 0.2, lambda n: self.signed(n, rows * columns).reshape(n, rows, columns))
            self._sometimes(stack, 0.06, lambda n: np.triu(self.signed(n, 1)[:, None] + np.zeros((rows, columns))))
            self._sometimes(
                stack, 0.04, lambda n: np.eye(rows, columns, 1) + self.signed(n, 1)[:, None] * np.eye(rows, columns)
            )
        self._sometimes(stack, 0.2, lambda n: rng.standard_normal((n, rows, columns)))
        return self._sometimes(stack, 0.15, lambda n: self._whole(n, rows, columns))

    def symmetric(self, side: int) -> Array:
        def mirrored(stack: Array) -> Array:
            return np.triu(stack) + np.triu(stack, 1).mT

        stack = self._with_spectrum(self.signed(self.count, side))
        self._sometimes(stack, 0.25, lambda n: mirrored(self.rng.standard_normal((n, side, side))))
        return self._sometimes(stack, 0.2, lambda n: mirrored(self._whole(n, side, side)))

    def contractions(self, side: int) -> Array:
        """Symmetric matrices with eigenvalues from 0 to 1."""
        spectra = self.magnitudes(self.count, side)
        return self._with_spectrum(np.where(self.rng.random((self.count, 1)) < 0.3, 1 - spectra, spectra))

    def semidefinite(self, side: int) -> Array:
        def gram(factor: Array) -> Array:
            factor = factor * (np.arange(side) <= self.rng.integers(2 * side, size=(len(factor), 1, 1)) % side)
            return symmetrised(factor @ factor.mT)

        stack = self._with_spectrum(self.magnitudes(self.count, side))
        self._sometimes(stack, 0.25, lambda n: gram(self.rng.standard_normal((n, side, side))))
        return self._sometimes(stack, 0.15, lambda n: gram(self._whole(n, side, side)))

    def fractions(self, *shape: int) -> Array:
        """Arrays with entries from 0 to 1: corners, constants, and all between."""
        length, unit = math.prod(shape), Real(0, 1)
        if length == 1:
            return unit.sample(self.rng, self.count, REACH).reshape(-1, 1, 1)
        stack = self.magnitudes(self.count, length)
        self._sometimes(stack, 0.15, lambda n: np.round(self.rng.random((n, length))))
        stack *= self._sometimes(np.ones(self.count), 0.3, lambda n: unit.sample(self.rng, n, REACH))[:, None]
        return np.where(self.rng.random((self.count, 1)) < 0.2, 1 - stack, stack).reshape(-1, *shape)

    def between(self, low: Array, high: Array, rows: int, columns: int) -> Array:
        """Arrays with entries between the ends, which may be infinite and differ from entry to entry."""
        below, above = np.isfinite(low), np.isfinite(high)
        if (below & above).all():
            stack = low + self.fractions(rows, columns) * (high - low)
            if not ((low < 0) & (high > 0)).any():
                return stack
            centred = self.general(rows, columns)
            centred /= np.maximum(np.abs(centred).max(axis=(1, 2), keepdims=True), 1)
            centred *= np.minimum(self.scales(), 1) * np.where(centred < 0, -low, high)
            return np.where((self.rng.random((self.count, 1, 1)) < 0.6) & (low < 0) & (high > 0), centred, stack)
        free = self.general(rows, columns) * self.scales()
        if not (below | above).any():
            return free
        # Zeros would lie on an end, which is often open.
        step = np.where((free == 0) & (self.rng.random((self.count, 1, 1)) < 0.5), 1e-3 * self.scales(), np.abs(free))
        within = low + (high - low) * step / (1 + step)
        return np.where(below, np.where(above, within, low + step), np.where(above, high - step, free))

    def related(self, stack: Array, other: Array, *, signed: bool) -> Array:
        """The stack with some of its arrays equal, nearly equal or parallel to the other's."""
        rng = self.rng
        rows = np.flatnonzero(rng.random(self.count) < _RELATED)
        shape = (len(rows), 1, 1)
        own, other = stack[rows], other[rows]
        factor = np.where(rng.random(shape) < 0.6, 1, 4 ** rng.uniform(-1, 1, shape))
        factor *= np.where(rng.random(shape) < 0.2, -1, 1) if signed else 1
        distance = np.where(rng.random(shape) < 0.25, 0, 10 ** -((2.2 * rng.random(shape)) ** 2))
        stack[rows] = factor * other + distance * own * (lengths(other) / np.maximum(lengths(own), 1e-300))
        return stack


def lengths(stack: Array) -> Array:
    """The Euclidean length of each array."""
    return np.asarray(np.sqrt(np.einsum("nij,nij->n", stack, stack))[:, None, None])


def symmetrised(stack: Array) -> Array:
    return np.asarray((stack + stack.mT) / 2)
