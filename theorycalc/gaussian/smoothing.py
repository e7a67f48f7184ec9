"""The smoothed activation h(t) = E σ(t + z) and its derivatives, in float64: from its closed form, or from a table."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from fractions import Fraction

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula import tree
from theorycalc.formula.calculus import parity
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.like_terms import collected
from theorycalc.formula.singularities import is_partial
from theorycalc.formula.tree import Expr
from theorycalc.gaussian import heuristics, periodic_parts
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import recognition, terms
from theorycalc.gaussian.closed.float_values import FormValues
from theorycalc.gaussian.closed.terms import PLAIN, Form, Shape, size
from theorycalc.gaussian.damped_series import FAINTEST_EXPONENT, NEGLIGIBLE_WAVE, DampedSeries
from theorycalc.gaussian.fast_waves import without_fast_wave
from theorycalc.gaussian.quadrature import cells, fitted
from theorycalc.gaussian.quadrature.convolution import convolve
from theorycalc.gaussian.quadrature.fitted import BULK, REACH
from theorycalc.gaussian.quadrature.landmarks import far_frequencies, repeating_parts
from theorycalc.gaussian.quadrature.mesh import MAX_PANELS, Mesh, resolve, tabulate
from theorycalc.gaussian.quadrature.panels import ORDER
from theorycalc.gaussian.stable_values import StableValues

_OFFSETS = np.array([-12, -6, -3, -1.5, 0, 1.5, 3, 6, 12])
MAX_WAVE_PANELS = 25_000  # on each side: about a second
MAX_SOURCE_PANELS = 150_000  # of an oscillating function, over all the stretches of its table: about two seconds
_WAVE_PHASE = 8.0  # radians on a panel: 24 samples resolve such a wave to rounding
FASTEST_SMOOTHED = 4.0  # smoothing damps this frequency 3,000-fold, so of a faster one only slower beats can remain
_PEAK = 0.4  # of the normal density
_TABLE_SURPLUS = 4  # from the deviations of x that a scan needs to all that a value of the loss looks at
_UNKNOWN_FREQUENCY = 0.25  # taken as the slowest, if neither a formula nor a spectrum shows one


class Smoothing(ABC):
    """h(t) = exact_constant + v(t). Keeping the constant apart preserves a variation v that is far smaller than it.

    ``scale`` is the size of the values that h will be compared with: errors far below it do not matter.
    """

    exact_constant: terms.Coefficient = terms.ZERO
    constant_error = 0.0  # the constant is exact, unless it holds the mean of a Fourier series
    form: Form | None = None  # of v
    source: Mesh | None = None  # of what is smoothed, if v is tabulated
    own_mesh: Mesh | None = None  # of the activation as it stands, less its constant, if one is at hand
    _table: Mesh | None = None

    def __init__(self, f: Activation, scale: float) -> None:
        self.f, self.scale = f, scale
        self.activation = f  # as it was given, with its constant term
        self.formula = f.expr  # of that, or of a function with the same smoothing that lacks its fast wave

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
        return self._sampled_size()

    def _sampled_size(self) -> float:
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
    h = _closed(rest, scale) or _with_series(rest, scale, problem)
    h = h or _tabulated(rest if f.expr is not None else _continued(f), scale, problem)
    h.formula = None if h.f.expr is None else f.expr if h.f.expr == rest.expr else constant + h.f.expr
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


def _with_series(f: Activation, scale: float, problem: str) -> Smoothing | None:
    """For a sum of periodic functions and of one that does not oscillate, such as floor(x) + tanh(x)."""
    parts = periodic_parts.products(f.expr) if f.expr is not None else None
    waves = [part for part in parts or () if part.frequencies]
    if not parts or not waves or any(part.slow.symbols for part in waves):
        return None
    # Terms of one period are taken together, for they may cancel.
    groups = {
        key: [p.slow * p.periodic for p in waves if p.frequencies == key] for key in (p.frequencies for p in waves)
    }
    found = [periodic_parts.series(collected(tree.add(*group), expand=True), key) for key, group in groups.items()]
    if len(series := [one for one in found if one is not None]) < len(found):
        return None
    steady = tree.add(*(part.slow for part in parts if not part.frequencies))
    constant, rest = replace(f, expr=steady).split()
    slow = _closed(rest, scale) or TabulatedSmoothing(rest, scale, problem)
    return SeriesSmoothing(f, slow, constant, series)


def _tabulated(f: Activation, scale: float, problem: str) -> Smoothing:
    if (calmed := without_fast_wave(f)) is None:
        return TabulatedSmoothing(f, scale, problem)
    h = TabulatedSmoothing(replace(f, expr=calmed.expr), scale, problem, core=max(BULK, *calmed.ends))
    near = min(BULK, *calmed.ends)
    h.own_mesh = fitted.survey(f, -REACH, REACH, (-near, near))
    return h


def _continued(f: Activation) -> Activation:
    """A callable that levels off and then overflows into NaN, as exp(x)/(1 + exp(x)) does, kept at its level."""
    ends = heuristics.level_ends(f)
    return replace(f, function=lambda x: f(np.clip(x, *ends))) if np.isfinite(ends).any() else f


class ClosedSmoothing(Smoothing):
    def __init__(self, f: Activation, scale: float, form: Form) -> None:
        super().__init__(f, scale)
        form = terms.without_idle_gates(form) if sum(bool(shape.gate) for shape in form) > 1 else form
        self.exact_constant = form.get(PLAIN, (terms.ZERO,))[0]
        self.form = terms.total(form, terms.polynomial(terms.times(self.exact_constant, -terms.ONE)))
        self.audible = _audible(self.form)
        self._values = FormValues(self.audible)
        self.seeds = [centre + k * width for centre, width in self._values.features for k in _OFFSETS]

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        return self._values.jets(t, count)

    def outline(self, t: Array) -> Array:
        return np.asarray(self.jets(t.ravel(), 1)[0].reshape(t.shape))

    def _frequencies(self) -> list[float]:
        return self._values.frequencies

    @property
    def is_constant(self) -> bool:
        return not self.form

    @property
    def extent(self) -> float:
        return max(map(abs, self.seeds), default=1.0)

    def _tabulate(self, limit: float) -> Mesh:
        seeds = self.seeds
        if self.frequencies:
            seeds = [*seeds, *_wave_edges(self.f, limit, max(self.frequencies))]
        elif all(abs(seed) < 30 for seed in seeds):
            seeds = []  # the octaves around 0 see these
        name = f"the smoothed {self.f}"
        return tabulate(self.outline, -limit, limit, name=name, seeds=seeds, floor=self.floor, finest=0.25)


def _audible(form: Form) -> Form:
    """The form, raised to an amplitude of 1e-100 if smoothing has damped all of it below that.

    That changes no loss by a representable amount, but it keeps the loss's shape, which would underflow. Beside a
    step or a kink, a wave that is far below its rounding is left out instead.
    """
    if steps := [
        abs(size(p[-1]) * size(shape.scale)) for shape, p in form.items() if shape.gate and not any(shape.exponent)
    ]:
        return {shape: p for shape, p in form.items() if not _amplitude(shape, p) < NEGLIGIBLE_WAVE * max(steps)}
    if not form or any(not shape.wave or any(shape.exponent[1:]) for shape in form):
        return form
    lift = FAINTEST_EXPONENT - Fraction(max(size(shape.exponent[0]) for shape in form))
    return terms.product(form, {Shape(exponent=(lift, terms.ZERO, terms.ZERO)): (terms.ONE,)}) if lift > 0 else form


def _amplitude(shape: Shape, p: terms.Polynomial) -> float:
    """That of a steady wave; infinite for any other term."""
    if not shape.wave or len(p) > 1 or any(shape.exponent[1:]):
        return math.inf
    return abs(size(p[0]) * size(shape.scale)) * math.exp(size(shape.exponent[0]))


class SeriesSmoothing(Smoothing):
    """A smoothing that does not oscillate, plus damped Fourier series."""

    def __init__(self, f: Activation, slow: Smoothing, constant: Expr, series: list[periodic_parts.Series]) -> None:
        super().__init__(f, slow.scale)
        self._slow = slow
        mean = Fraction(sum(one.coefficients[0].real for one in series))
        self.exact_constant = terms.plus(terms.plus(slow.exact_constant, constant), mean)
        self.constant_error = sum(one.error for one in series)
        self._waves = DampedSeries(series, beside=0.0 if slow.is_constant else slow.floor)

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        (slow, slow_errors), (waves, errors) = self._slow.jets(t, count), self._waves.jets(t, count)
        return slow + waves, slow_errors + errors

    def outline(self, t: Array) -> Array:
        return self._slow.outline(t) + self._waves.jets(t.ravel(), 1)[0].reshape(t.shape)

    def _frequencies(self) -> list[float]:
        return self._waves.frequencies

    @property
    def is_constant(self) -> bool:
        return self._slow.is_constant and not self.frequencies

    @property
    def extent(self) -> float:
        return self._slow.extent

    def _tabulate(self, limit: float) -> Mesh:
        slow = self._slow.mesh(limit)
        if not self.frequencies:
            return slow
        seeds = [*slow.edges, *_wave_edges(self.f, limit, self._waves.fastest)]

        def values(t: Array) -> Array:
            return self.jets(t.ravel(), 1)[0].reshape(t.shape)

        finest = _WAVE_PHASE / max(self.frequencies)
        return tabulate(
            values, -limit, limit, name=f"the smoothed {self.f}", seeds=seeds, floor=self.floor, finest=finest
        )


def _wave_edges(f: Activation, limit: float, frequency: float) -> Array:
    """Edges of panels that resolve a wave on [−limit, limit]."""
    return np.linspace(-limit, limit, _checked_panels(f, limit, _WAVE_PHASE / frequency) * 2 + 1)


def _checked_panels(f: Activation, limit: float, width: float) -> int:
    """How many panels of this width reach from 0 to the limit."""
    if limit > MAX_WAVE_PANELS * width:
        raise AccuracyError(
            f"the oscillations of {f} would have to be followed out to |t| = {limit:.3g}, which takes over "
            f"{MAX_WAVE_PANELS:,} panels on each side, the limit."
        )
    return math.ceil(limit / width)


class TabulatedSmoothing(Smoothing):
    source: Mesh

    def __init__(self, f: Activation, scale: float, problem: str, *, core: float = BULK) -> None:
        """Within ±``core`` the function is resolved at any cost. If it cannot be beyond, it is taken to oscillate."""
        super().__init__(f, scale)
        self._core = -core, core
        self._values = StableValues(f)
        self._tabulated = f
        if f.expr is not None and repeating_parts(f.expr):
            bulk = np.abs(self._values(_OFFSETS / 4 + 0.1))
            self._tabulated = replace(f, expr=periodic_parts.without_dead_waves(f.expr, min(scale, bulk.max())))
        self.source = resolve(self._tabulated, -1e12, 1e12, core=self._core)
        self.own_mesh = self.source if self._tabulated.expr == f.expr else None
        # A jump where the values overflow looks like a pole, which only a formula with a partial function can have.
        if f.expr is None or any(node.symbols and is_partial(node) for node in tree.nodes(f.expr)):
            fitted.check_poles(self.source, 1, problem)
        if f.expr is None:
            fitted.fit(f, power=1)
        self._values.floor = getattr(self.source.function, "floor", 0.0)
        self._series = np.empty((0, 0, 0))
        self._source_panels = 0
        self._cells = np.empty((0, 3, ORDER)), np.empty((0, 3))
        self._rough = not self.source.resolved[np.isfinite(self.source.heights)].all()

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        mesh = self.mesh(float(np.abs(t).max(initial=0)))
        panel = mesh.locate(t)
        return mesh.interpolate(t, self._series[:count]), self._errors[:count, panel]

    def outline(self, t: Array) -> Array:
        return self._values(t)

    @cached_property
    def floor(self) -> float:
        """Samples can miss every bump of f, but its panels do not. Smoothing lowers a bump that is narrow."""
        with np.errstate(all="ignore"):
            bumps = np.abs(self.source.samples).mean(axis=1) * np.minimum(np.diff(self.source.edges), 1) * _PEAK
        return max(self._sampled_size(), min(self.scale or math.inf, float(bumps[np.isfinite(bumps)].max(initial=0))))

    def _frequencies(self) -> list[float]:
        if not self._rough:
            return []
        found = far_frequencies(self.f.expr) if self.f.expr is not None else heuristics.slowest_tone(self.f)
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
        sign = 0 if self.f.expr is None else parity(self.f.expr)
        mesh = self._on_cells(limit, sign) if self._rough else self._adaptively(limit, sign)
        if not np.isfinite(mesh.heights[mesh.locate(np.zeros(1))]).all():
            raise AccuracyError(f"the smoothed {self.f} overflows float64.")
        return mesh

    def _covering(self, low: float, high: float, budget: tuple[int, int] = (0, MAX_PANELS)) -> Mesh:
        """A mesh of f that is resolved from low to high."""
        source = self.source
        needed = (source.edges[1:] > low) & (source.edges[:-1] < high) & np.isfinite(source.heights)
        if high <= source.edges[-1] and source.resolved[needed].all():
            return source
        return resolve(self._tabulated, low, high, core=(low, high) if self._rough else self._core, budget=budget)

    def _on_cells(self, limit: float, sign: int) -> Mesh:
        """The table of a function that has detail all along the line, and this parity. It extends the last one."""
        done, count = len(self._cells[0]) // 2, _checked_panels(self.f, limit, cells.WIDTH)

        def stretch(first: int, last: int) -> tuple[Array, Array]:
            ends = first * cells.WIDTH - cells.MARGIN, last * cells.WIDTH + cells.MARGIN
            source = self._covering(*ends, budget=(self._source_panels, MAX_SOURCE_PANELS))
            self._source_panels += 0 if source is self.source else len(source.errors)
            return cells.smoothed_cells(source, first, last)

        right = stretch(done, count)
        mirror = sign * np.array([[1], [-1], [1]])
        left = (mirror * right[0][::-1, :, ::-1], right[1][::-1]) if sign else stretch(-count, -done)
        jets, errors = (np.concatenate(column) for column in zip(left, self._cells, right, strict=True))
        edges = cells.WIDTH * np.arange(-count, count + 1, dtype=np.float64)
        mesh = Mesh(
            edges, jets[:, 0], errors[:, 0], np.ones(len(errors), dtype=bool), edges[:0], edges[:0], self.outline
        )
        self._series = np.stack([replace(mesh, samples=jets[:, order]).series() for order in range(3)])
        self._cells, self._errors = (jets, errors), errors.T
        return mesh

    def _adaptively(self, limit: float, sign: int) -> Mesh:
        """The table on panels that widen where little happens."""
        if self.source.resolved.all() and np.isfinite(self.source.heights).all():
            # Far panels cost next to nothing, and a second table would cost as much as this one.
            limit = max(_TABLE_SURPLUS * limit, 1e10)
        span = limit * (1 + 1e-9) + REACH
        source = self._covering(-span, span)
        # The table starts from a thinned copy of σ's edges, so that it sees σ's far features.
        edges = source.edges[(np.abs(source.edges) > 24) & (np.abs(source.edges) < limit)]
        seeds = np.concatenate([np.round(edges / 3) * 3, [-18, -9, -4.5, 4.5, 9, 18]])
        floor = max(self.floor, self._values.floor)
        mesh = tabulate(
            lambda t: convolve(source, t),
            0.0 if sign else -limit,
            limit,
            name=f"the smoothed {self.f}",
            seeds=seeds,
            tolerance=1e-15,
            floor=floor,
            finest=0.75,
            is_plain=lambda left, right: source.is_deep_inside(left, right, REACH),
        )
        mesh = mesh.mirrored(sign) if sign else mesh
        self._series = np.stack([mesh.series(order) for order in range(3)])
        middle = (mesh.edges[:-1] + mesh.edges[1:]) / 2
        with np.errstate(all="ignore"):
            inherited = np.minimum(source.heights[source.locate(middle)], floor)
            varies = np.ptp(mesh.samples, axis=1) > 0
            error = np.where(varies, mesh.errors / 2 + EPS * np.maximum(mesh.heights, inherited), 0.0)
            self._errors = np.stack([error * (100 / np.diff(mesh.edges)) ** order for order in range(3)])
        return mesh
