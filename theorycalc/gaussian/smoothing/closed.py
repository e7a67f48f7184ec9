"""A smoothed activation from its closed form."""

import math
from fractions import Fraction

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import recognition, terms
from theorycalc.gaussian.closed.float_values import FormValues
from theorycalc.gaussian.closed.terms import PLAIN, Form, Shape, size
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.quadrature.refinement import tabulate
from theorycalc.gaussian.smoothing.base import OFFSETS, Smoothing, first_wave_limit, wave_edges
from theorycalc.gaussian.smoothing.damped_series import FAINTEST_EXPONENT, NEGLIGIBLE_WAVE


def closed_smoothing(f: Activation, scale: float) -> Smoothing | None:
    """The closed form, unless it is a difference of large terms, as for a very narrow bump."""
    form = recognition.smoothed_form(f.expr)
    if form is None:
        return None
    try:
        h = ClosedSmoothing(f, scale, form)
        values, errors = h.jets(np.concatenate([OFFSETS / 4 + 0.1, h.seeds]), 1)
    except (OverflowError, ZeroDivisionError):
        return None
    near = slice(len(OFFSETS))
    sizes = np.abs(values).max(), max(np.abs(values[0, near] + size(h.exact_constant)).max(), scale)
    sound = errors.max() <= 1000 * EPS * sizes[0] and errors[0, near].max() <= 1000 * EPS * sizes[1]
    # Gates whose weights are equal only in value, as in |asinh(sign x)|, add up to a constant in disguise.
    disguised = all(shape.gate for shape in h.form or ()) and 0 < np.ptp(values) + errors.max() <= 4 * errors.max()
    return h if sound and not disguised and np.isfinite(values).all() else None


class ClosedSmoothing(Smoothing):
    def __init__(self, f: Activation, scale: float, form: Form) -> None:
        super().__init__(f, scale)
        form = terms.without_idle_gates(form) if sum(bool(shape.gate) for shape in form) > 1 else form
        self.exact_constant = form.get(PLAIN, (terms.ZERO,))[0]
        self.form = terms.total(form, terms.polynomial(terms.times(self.exact_constant, -terms.ONE)))
        # A constant with a factor of its own, as that of exp(−sign(x)²) has, would pass for a part that varies.
        levels = {s: p for s, p in self.form.items() if not (p[1:] or s.gate or s.wave or any(s.exponent[1:]))}
        if levels:
            self.exact_constant = terms.plus(self.exact_constant, terms.to_expr(levels))
            self.form = {shape: p for shape, p in self.form.items() if shape not in levels}
        self.audible = _audible(self.form)
        self._values = FormValues(self.audible)
        self.seeds = [centre + k * width for centre, width in self._values.features for k in OFFSETS]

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
            limit = first_wave_limit(limit, max(self.frequencies))
            seeds = wave_edges(self.f, limit, max(self.frequencies), seeds).tolist()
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
