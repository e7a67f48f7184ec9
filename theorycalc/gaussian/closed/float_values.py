"""A closed form and its derivatives in float64."""

import math
from collections import Counter
from typing import Any

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.numbers.special import library_function
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.closed.terms import Form, Shape, size

ndtr, log_ndtr = library_function("ndtr"), library_function("log_ndtr")


class FormValues:
    """``features`` are the centres and widths of the gates and bumps, and ``frequencies`` those of the lasting waves.

    Where growing terms cancel behind open gates, as for relu(x) − relu(x − 1), the complemented form takes over.
    """

    def __init__(self, form: Form) -> None:
        self._plain = _Derivatives(form)
        first = self._plain.rows[0]
        self.features = [feature for term in first for feature in term.features]
        self.frequencies = [abs(term.wave[1]) for term in first if term.wave and term.square >= 0]
        self._beyond: list[tuple[int, float, _Derivatives]] = []
        for side in (1, -1):
            gated = [shape for shape in form if shape.gate and shape.gate[1 if side > 0 else 0] is None]
            alike = Counter(shape._replace(gate=None) for shape in form if shape in gated or not shape.gate)
            if gated and max(alike.values()) > 1 and _cancels(form, far := terms.complemented(form, side), gated):
                start = max(side * centre for centre, _ in self.features)
                self._beyond.append((side, start, _Derivatives(far)))

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        """The form and its derivatives, ``count`` rows in all, and bounds on their errors."""
        if not self._beyond:
            return self._plain(t, count)
        jets, inner = np.empty((2, count, len(t))), np.ones(len(t), dtype=bool)
        for side, start, far in self._beyond:
            chosen = side * t > start
            jets[:, :, chosen], inner[chosen] = far(t[chosen], count), False
        jets[:, :, inner] = self._plain(t[inner], count)
        return jets[0], jets[1]


def _cancels(form: Form, far: Form, gated: list[Shape]) -> bool:
    """Whether the highest power of one of the gated terms is gone from the far form."""
    return any(len(far.get(shape._replace(gate=None), ())) < len(form[shape]) for shape in gated)


class _Derivatives:
    def __init__(self, form: Form) -> None:
        self._last = form
        self.rows = [[_Term(shape, p) for shape, p in form.items()]]

    def __call__(self, t: Array, count: int) -> tuple[Array, Array]:
        while len(self.rows) < count:
            self._last = terms.derivative(self._last)
            self.rows.append([_Term(shape, p) for shape, p in self._last.items()])
        values, sizes = np.zeros((2, count, len(t)))
        shared: dict[Any, Array] = {}
        with np.errstate(all="ignore"):
            for order, row in enumerate(self.rows[:count]):
                total, bound = values[order], sizes[order]
                for term in row:
                    value = term(t, shared)
                    total += value
                    bound += abs(value)
            sizes *= 2 * EPS
        return np.fmin(values, np.inf, out=values), sizes


class _Term:
    """One term of a closed form, with float coefficients."""

    def __init__(self, shape: Shape, polynomial: terms.Polynomial) -> None:
        scale = size(shape.scale)
        self.polynomial = [scale * size(c) for c in reversed(polynomial)]
        self.height, self.linear, self.square = map(size, shape.exponent)
        self.centre = 0.0
        self.features: list[tuple[float, float]] = []
        if self.square:
            (self.centre, self.height), self.linear = map(size, terms.vertex(shape)), 0.0
            self.features += [(self.centre, 1 / math.sqrt(-2 * self.square))] if self.square < 0 else []
        self.wave = shape.wave and (shape.wave.kind, size(shape.wave.frequency), size(shape.wave.phase))
        self.gate = None
        if shape.gate:
            low, high = (None if end is None else size(end) for end in shape.gate[:2])
            self.gate = (low, high, math.sqrt(size(shape.gate.variance)))
            self.features += [(end, self.gate[2]) for end in (low, high) if end is not None]

    def __call__(self, t: Array, shared: dict[Any, Array]) -> Any:
        """The values; ``shared`` holds the factors that other terms have computed at the same points."""
        value: Any = self.polynomial[0]
        for c in self.polynomial[1:]:
            value = value * t + c if c else value * t
        key = (self.height, self.linear, self.square, self.centre, self.gate)
        if key not in shared:
            shared[key] = self._envelope(t)
        if len(self.polynomial) > 2:
            value = np.where(shared[key] == 0, 0.0, value)  # a polynomial can overflow where its gate is shut
        value = value * shared[key]
        if self.wave:
            if self.wave not in shared:
                kind, frequency, phase = self.wave
                shared[self.wave] = getattr(np, kind)(frequency * t + phase if phase else frequency * t)
            value = value * shared[self.wave]
        return value

    def _envelope(self, t: Array) -> Any:
        varies = self.square or self.linear
        bend = self.square * (t - self.centre) ** 2 if self.square else self.linear * t if self.linear else 0.0
        if self.gate is None:
            return np.exp(self.height + bend)
        low, high, width = self.gate
        upper = (t - low) / width if low is not None else (high - t) / width  # type: ignore[operator]
        lower = None
        if low is not None and high is not None:
            # Of the two ways to write the probability, take the one whose terms are both small.
            near = np.minimum(t - low, high - t)
            upper, lower = near / width, (near - (high - low)) / width
        if not varies:
            return math.exp(self.height) * (ndtr(upper) if lower is None else ndtr(upper) - ndtr(lower))
        # In logarithms, because the exponential can overflow where the gate underflows.
        logarithm = log_ndtr(upper)
        share = 1.0 if lower is None else np.nan_to_num(-np.expm1(log_ndtr(lower) - logarithm), nan=1.0)
        return np.exp(np.where(np.isinf(logarithm), -np.inf, self.height + bend + logarithm)) * share
