"""The smoothed activation h(t) = E σ(t + z) and its derivatives, in float64: from its closed form, or from a table."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.calculus import parity
from theorycalc.formula.constants import constant_sign
from theorycalc.gaussian import heuristics
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import recognition, terms
from theorycalc.gaussian.closed.terms import PLAIN, Form, Shape, size
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.convolution import convolve
from theorycalc.gaussian.quadrature.fitted import BULK, REACH
from theorycalc.gaussian.quadrature.landmarks import frequencies
from theorycalc.gaussian.quadrature.mesh import Mesh, resolve, tabulate
from theorycalc.gaussian.stable_values import StableValues

_OFFSETS = np.array([-12, -6, -3, -1.5, 0, 1.5, 3, 6, 12])
_FAINTEST_EXPONENT = -230  # about 1e-100
FASTEST_SMOOTHED = 4.0  # smoothing damps this frequency 3,000-fold, so of a faster one only slower beats can remain
_UNKNOWN_FREQUENCY = 0.25  # taken as the slowest, if neither a formula nor a spectrum shows one


class Smoothing(ABC):
    """h(t) = exact_constant + v(t). Keeping the constant apart preserves a variation v that is far smaller than it.

    ``scale`` is the size of the values that h will be compared with: errors far below it do not matter.
    """

    exact_constant: terms.Coefficient = terms.ZERO
    form: Form | None = None  # of v
    source: Mesh | None = None  # of f, if v is tabulated
    _table: Mesh | None = None

    def __init__(self, f: Activation, scale: float) -> None:
        self.f, self.scale = f, scale
        self.activation = f  # as it was given, with its constant term

    @abstractmethod
    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        """v and its derivatives, ``count`` rows in all, at the points of a flat array; and bounds on their errors."""

    @abstractmethod
    def outline(self, t: Array) -> Array:
        """A cheap function with v's behaviour far out on the line."""

    @cached_property
    def frequencies(self) -> list[float] | None:
        """The frequencies with which v goes on oscillating far out, as far as known; None if it does not."""
        return self._frequencies() or None

    @abstractmethod
    def _frequencies(self) -> list[float]: ...

    @property
    @abstractmethod
    def extent(self) -> float:
        """How far out v has kinks, bumps or steps."""

    @property
    @abstractmethod
    def is_constant(self) -> bool:
        """Whether the activation, and so h, is constant."""

    @abstractmethod
    def _tabulate(self, limit: float) -> Mesh: ...

    @cached_property
    def floor(self) -> float:
        """The size against which v's errors are judged."""
        sizes = np.abs(self.outline(np.outer([-1, 1], 0.37 * 3.0 ** np.arange(12)).ravel()))
        return min(self.scale or math.inf, float(sizes[np.isfinite(sizes)].max(initial=0)))

    def stays_below(self, bound: float, limit: float) -> bool:
        """Whether |v| ≤ bound on [−limit, limit] is already known from its panels."""
        return self._table is not None and bool(self._table.edges[-1] >= limit and self._table.heights.max() <= bound)

    def mesh(self, limit: float) -> Mesh:
        """Panels that resolve v on at least [−limit, limit]."""
        if self._table is None or self._table.edges[-1] < limit:
            self._table = self._tabulate(max(limit if self.frequencies else 1.25 * limit, 12.0))
        return self._table


def smoothing(f: Activation, scale: float = 1.0) -> Smoothing:
    """The smoothed activation. Raises InputError if it does not exist for every t."""
    problem = f"{f} has no Gaussian smoothing h(t) = E σ(t + z)"
    for t in (-1e9, 1e9):
        fitted.check_growth(f, 1, problem, mean=t)
    constant, rest = f.split()
    h = _closed(rest, scale) or TabulatedSmoothing(rest if f.expr is not None else _continued(f), scale, problem)
    h.activation, h.exact_constant = f, terms.plus(h.exact_constant, constant)
    return h


def _closed(f: Activation, scale: float) -> Smoothing | None:
    """The closed form, unless it is a difference of large terms, as for a very narrow bump."""
    form = recognition.smoothed_form(f.expr)
    if form is None:
        return None
    try:
        h = ClosedSmoothing(f, scale, form)
        values, errors = h.jets(np.concatenate([_OFFSETS / 4 + 0.1, h.seeds]), 1)
    except (OverflowError, ZeroDivisionError):
        return None
    near = slice(len(_OFFSETS))
    sizes = np.abs(values).max(), max(np.abs(values[0, near] + size(h.exact_constant)).max(), scale)
    sound = errors.max() <= 1000 * EPS * sizes[0] and errors[0, near].max() <= 1000 * EPS * sizes[1]
    return h if sound and np.isfinite(values).all() else None


def _continued(f: Activation) -> Activation:
    """A callable that levels off and then overflows into NaN, as exp(x)/(1 + exp(x)) does, kept at its level."""
    ends = heuristics.level_ends(f)
    return replace(f, function=lambda x: f(np.clip(x, *ends))) if np.isfinite(ends).any() else f


class ClosedSmoothing(Smoothing):
    def __init__(self, f: Activation, scale: float, form: Form) -> None:
        super().__init__(f, scale)
        self.exact_constant = form.get(PLAIN, (terms.ZERO,))[0]
        self.form = terms.total(form, terms.polynomial(terms.times(self.exact_constant, -terms.ONE)))
        self.forms = [_audible(self.form)]
        self._rows = [[_Term(shape, p) for shape, p in self.forms[0].items()]]
        self.seeds = [centre + k * width for term in self._rows[0] for centre, width in term.features for k in _OFFSETS]

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        while len(self._rows) < count:
            self.forms.append(terms.derivative(self.forms[-1]))
            self._rows.append([_Term(shape, p) for shape, p in self.forms[-1].items()])
        values, sizes = np.zeros((2, count, len(t)))
        shared: dict[Any, Array] = {}
        with np.errstate(all="ignore"):
            for k in range(count):
                for term in self._rows[k]:
                    value = term(t, shared)
                    values[k] += value
                    sizes[k] += np.abs(value)
        return np.where(np.isnan(values), np.inf, values), 2 * EPS * sizes

    def outline(self, t: Array) -> Array:
        return np.asarray(self.jets(t.ravel(), 1)[0].reshape(t.shape))

    def _frequencies(self) -> list[float]:
        return [abs(term.wave[1]) for term in self._rows[0] if term.wave and term.square >= 0]

    @property
    def is_constant(self) -> bool:
        return not self.form

    @property
    def extent(self) -> float:
        return max(map(abs, self.seeds), default=1.0)

    def _tabulate(self, limit: float) -> Mesh:
        seeds = self.seeds
        if self.frequencies:
            count = limit * max(self.frequencies) / 4
            seeds = [*seeds, *np.linspace(-limit, limit, int(min(count, 1e6)) + 2)]
        elif all(abs(seed) < 30 for seed in seeds):
            seeds = []  # the octaves around 0 see these
        name = f"the smoothed {self.f}"
        return tabulate(self.outline, -limit, limit, name=name, seeds=seeds, floor=self.floor, finest=0.25)


def _audible(form: Form) -> Form:
    """The form, raised to an amplitude of 1e-100 if smoothing has damped all of it below that.

    That changes no loss by a representable amount, but it keeps the loss's shape, which would underflow.
    """
    if not form or any(not shape.wave or any(shape.exponent[1:]) for shape in form):
        return form
    lift = _FAINTEST_EXPONENT - Fraction(max(size(shape.exponent[0]) for shape in form))
    return terms.product(form, {Shape(exponent=(lift, terms.ZERO, terms.ZERO)): (terms.ONE,)}) if lift > 0 else form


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
            kind, frequency, phase = self.wave
            value = value * getattr(np, kind)(frequency * t + phase)
        return value

    def _envelope(self, t: Array) -> Any:
        varies = self.square or self.linear
        bend = self.square * (t - self.centre) ** 2 if self.square else self.linear * t if self.linear else 0.0
        if self.gate is None:
            return np.exp(self.height + bend)
        from scipy.special import log_ndtr, ndtr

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


class TabulatedSmoothing(Smoothing):
    source: Mesh

    def __init__(self, f: Activation, scale: float, problem: str) -> None:
        super().__init__(f, scale)
        self.source = resolve(f, -1e12, 1e12, core=(-BULK, BULK))
        fitted.check_poles(self.source, 1, problem)
        if f.expr is None:
            fitted.fit(f, power=1)
        self._values = StableValues(f)
        self._values.floor = getattr(self.source.function, "floor", 0.0)
        self._series = np.empty((0, 0, 0))
        self._rough = not self.source.resolved[np.isfinite(self.source.heights)].all()

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        mesh = self.mesh(float(np.abs(t).max(initial=0)))
        panel = mesh.locate(t)
        return mesh.interpolate(t, self._series[:count]), self._errors[:count, panel]

    def outline(self, t: Array) -> Array:
        return self._values(t)

    def _frequencies(self) -> list[float]:
        if not self._rough:
            return []
        found = frequencies(self.f.expr) if self.f.expr is not None else heuristics.slowest_tone(self.f)
        return [min(frequency, FASTEST_SMOOTHED) for frequency in found] or [_UNKNOWN_FREQUENCY]

    @property
    def is_constant(self) -> bool:
        if not np.ptp(self.source.samples[np.isfinite(self.source.samples)]) <= 64 * EPS * self.floor:
            return False
        if self.f.expr is None:
            return True
        first, *others = (tree.substitute(self.f.expr, {"x": Fraction(k, 7)}) for k in (-11, 2, 5, 23))
        return not any(constant_sign(other - first) for other in others)

    @property
    def extent(self) -> float:
        edges = self.source.edges
        far = np.maximum(np.abs(edges[:-1]), np.abs(edges[1:]))
        with np.errstate(all="ignore"):
            varies = np.ptp(self.source.samples, axis=1) > 1e-13 * np.maximum(self.source.heights, self.floor)
        marked = far[varies & (np.diff(edges) < 0.3 * far) & (far < 1e11)]
        return float(max(marked.max(initial=1.0), np.abs(self.source.kinks).max(initial=1.0)))

    def _tabulate(self, limit: float) -> Mesh:
        if self.source.resolved.all() and np.isfinite(self.source.heights).all():
            limit = max(limit, 1e10)  # far panels cost next to nothing, and a second table would cost as much as this
        span = limit * (1 + 1e-9) + REACH
        source = self.source
        needed = (source.edges[1:] > -span) & (source.edges[:-1] < span) & np.isfinite(source.heights)
        if span > source.edges[-1] or not source.resolved[needed].all():
            source = resolve(self.f, -span, span, core=(-span, span) if self._rough else (-BULK, BULK))
        # The table starts from a thinned copy of σ's edges, so that it sees σ's far features.
        edges = source.edges[(np.abs(source.edges) > 24) & (np.abs(source.edges) < limit)]
        seeds = np.concatenate([np.round(edges / 3) * 3, [-18, -9, -4.5, 4.5, 9, 18]])
        sign = 0 if self.f.expr is None else parity(self.f.expr)
        floor = max(self.floor, self._values.floor)
        name = f"the smoothed {self.f}"
        mesh = tabulate(
            lambda t: convolve(source, t),
            0.0 if sign else -limit,
            limit,
            name=name,
            seeds=seeds,
            tolerance=1e-15,
            floor=floor,
            finest=0.75,
        )
        mesh = mesh.mirrored(sign) if sign else mesh
        if not np.isfinite(mesh.heights[mesh.locate(np.zeros(1))]).all():
            raise AccuracyError(f"{name} overflows float64.")
        self._series = np.stack([mesh.series(order) for order in range(3)])
        middle = (mesh.edges[:-1] + mesh.edges[1:]) / 2
        with np.errstate(all="ignore"):
            varies = np.ptp(mesh.samples, axis=1) > 0
            inherited = np.minimum(source.heights[source.locate(middle)], floor)
            error = np.where(varies, mesh.errors / 2 + EPS * np.maximum(mesh.heights, inherited), 0.0)
            self._errors = np.stack([error * (100 / np.diff(mesh.edges)) ** order for order in range(3)])
        return mesh
