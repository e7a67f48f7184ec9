"""A smoothed activation whose periodic terms are Fourier series."""

from fractions import Fraction

from theorycalc.core.floats import Array
from theorycalc.formula.tree import Expr
from theorycalc.gaussian import periodic_parts
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.quadrature.refinement import tabulate
from theorycalc.gaussian.smoothing.base import WAVE_PHASE, Smoothing, first_wave_limit, wave_edges
from theorycalc.gaussian.smoothing.damped_series import DampedSeries


class SeriesSmoothing(Smoothing):
    """A ``slow`` smoothing, which does not oscillate, plus damped Fourier series, the ``waves``."""

    def __init__(self, f: Activation, slow: Smoothing, constant: Expr, series: list[periodic_parts.Series]) -> None:
        super().__init__(f, slow.scale)
        self.slow = slow
        mean = Fraction(sum(one.coefficients[0].real for one in series))
        self.exact_constant = terms.plus(terms.plus(slow.exact_constant, constant), mean)
        self.constant_error = sum(one.error for one in series)
        self.waves = DampedSeries(series, beside=0.0 if slow.is_constant else slow.floor)

    def jets(self, t: Array, count: int) -> tuple[Array, Array]:
        (slow, slow_errors), (waves, errors) = self.slow.jets(t, count), self.waves.jets(t, count)
        return slow + waves, slow_errors + errors

    def fine_jets(self, t: Array) -> tuple[Array, Array]:
        (slow, slow_errors), (waves, errors) = self.slow.fine_jets(t), self.waves.jets(t, 3)
        return slow + waves, slow_errors + errors

    def outline(self, t: Array) -> Array:
        return self.slow.outline(t) + self.waves.jets(t.ravel(), 1)[0].reshape(t.shape)

    def _frequencies(self) -> list[float]:
        return self.waves.frequencies

    @property
    def is_constant(self) -> bool:
        return self.slow.is_constant and not self.frequencies

    @property
    def extent(self) -> float:
        return self.slow.extent

    def _tabulate(self, limit: float) -> Mesh:
        if not self.frequencies:
            return self.slow.mesh(limit)
        limit = first_wave_limit(limit, self.waves.fastest)
        seeds = wave_edges(
            self.f, limit, self.waves.fastest, () if self.slow.is_constant else self.slow.mesh(limit).edges
        )

        def values(t: Array) -> Array:
            return self.jets(t.ravel(), 1)[0].reshape(t.shape)

        finest = WAVE_PHASE / max(self.frequencies)
        return tabulate(
            values, -limit, limit, name=f"the smoothed {self.f}", seeds=seeds, floor=self.floor, finest=finest
        )
