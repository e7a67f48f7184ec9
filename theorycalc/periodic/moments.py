"""Second moments of sine neurons and of the target, from which every exact risk follows."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.formula.numbers.balls import rational_ball
from theorycalc.gaussian.activation import Activation
from theorycalc.periodic import projections
from theorycalc.periodic.arguments import lengths
from theorycalc.periodic.closed_gradient import is_sharp
from theorycalc.periodic.harmonics import Harmonics, harmonics, past_cancellation
from theorycalc.periodic.profile import Profile

ROUNDING = 5e-16
MAX_NORM = 1e6
# Ball arithmetic takes a few microseconds for each pair of waves.
FEW_WAVES, MAX_WAVES = 150, 1200
_BLOCK_ENTRIES = 2**16


def wave_kernel(w: Array, v: Array, *, cosine: bool = False) -> Array:
    """E sin⟨wᵢ,x⟩·sin⟨vⱼ,x⟩ = ½[exp(−‖wᵢ − vⱼ‖²/2) − exp(−‖wᵢ + vⱼ‖²/2)]; for cosines the two terms add.

    The larger exponential is factored out, so that tiny vectors do not cancel and long ones do not overflow.
    """
    with np.errstate(under="ignore"):
        products = w @ v.T
        sizes = np.abs(products)
        nearest = np.exp(np.minimum(sizes - (w * w).sum(axis=1)[:, None] / 2 - (v * v).sum(axis=1) / 2, 0)) / 2
        rest = np.expm1(-2 * sizes)
        return np.asarray(nearest * (2 + rest) if cosine else np.copysign(nearest * rest, products))


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Slices that keep a kernel's temporaries in the cache."""
    step = max(16, _BLOCK_ENTRIES // columns)
    return [slice(start, start + step) for start in range(0, rows, step)]


def check_norms(name: str, vectors: Array) -> None:
    if lengths(vectors).max() > MAX_NORM:
        raise AccuracyError(f"{name} has a norm above {MAX_NORM:g}, the limit for an exact risk.")


class Target:
    """The target Σᵣ f*(⟨uᵣ,x⟩) as sine networks see it: in closed form if f* has harmonics, else by quadrature."""

    def __init__(self, indices: Array, f: Activation) -> None:
        check_norms("u", indices)
        self.indices, self.f, self.harmonics = indices, f, harmonics(f)
        self._profiles = [] if self.harmonics else [Profile(f, u) for u in indices]

    def overlaps(self, w: Array) -> Array:
        """E[sin⟨wᵢ,x⟩·target] for each row of w."""
        if self.harmonics is None:
            return np.asarray(sum(projections.sine_overlaps(w, profile) for profile in self._profiles))
        vectors, weights = self._neurons(self.harmonics.sines)
        return wave_kernel(w, vectors) @ weights

    @cached_property
    def square(self) -> tuple[float, float]:
        """The target's mean square, and the size against which it and the overlaps are rounded."""
        if self.harmonics is None:
            return projections.mean_square(self._profiles), 15 * sum(profile.size for profile in self._profiles)
        square = size = 0.0
        for part, cosine in ((self.harmonics.sines, False), (self.harmonics.cosines, True)):
            vectors, weights = self._neurons(part)
            with np.errstate(all="ignore"):
                square += float(weights @ wave_kernel(vectors, vectors, cosine=cosine) @ weights)
            size += _size(vectors, weights, cosine=cosine)
        return square, size

    def risk(self, w: Array, a: Array, *, tolerance: float = 1e-8) -> tuple[float, float]:
        """½·E(target − Σ aᵢ sin⟨wᵢ,x⟩)², and an estimate of its error.

        A small risk is a difference of large moments. Where floats miss the relative ``tolerance``, or where it
        costs little, ball arithmetic takes over.
        """
        check_norms("w", w)
        square, size = self.square
        with np.errstate(all="ignore"):
            own = sum(a[rows] @ wave_kernel(w[rows], w) @ a for rows in row_blocks(len(w), len(w)))
            value = max(0.0, float(square + own) / 2 - float(a @ self.overlaps(w)))
            size += _size(w, a)
        error = ROUNDING * size * size
        if not math.isfinite(error + square + own):
            raise AccuracyError("the risk is beyond the range of float64. Scale the weights and the target down.")
        if self.harmonics is not None:
            waves = len(w) + len(self.indices) * (len(self.harmonics.sines) + len(self.harmonics.cosines))
            if waves <= MAX_WAVES and error > (tolerance / 1e4 if waves <= FEW_WAVES else tolerance) * value:
                return self._ball_risk(w, a, self.harmonics)
        return value, error

    def _neurons(self, part: Sequence[tuple[Fraction, arb]]) -> tuple[Array, Array]:
        """Some of the harmonics, as the two layers of a network."""
        if part and part[-1][0] > 1e100:
            raise AccuracyError(f"{self.f} has a frequency above 1e100, the limit for an exact risk.")
        frequencies, weights = np.array([float(k) for k, _ in part]), np.array([float(c) for _, c in part])
        vectors = (frequencies[:, None, None] * self.indices).reshape(-1, self.indices.shape[1])
        return vectors, np.repeat(weights, len(self.indices))

    def _ball_risk(self, w: Array, a: Array, waves: Harmonics) -> tuple[float, float]:
        basis = arb_mat([*self.indices.tolist(), *w[a != 0].tolist()])
        count = len(self.indices)

        def attempt(_: int) -> tuple[float, float] | None:
            gram = (basis * basis.transpose()).tolist()
            sines, cosines = (
                [(c, rational_ball(k), r) for k, c in part for r in range(count)]
                for part in (waves.sines, waves.cosines)
            )
            sines += [(arb(-weight), arb(1), count + i) for i, weight in enumerate(a[a != 0].tolist())]
            risk = (_ball_square(gram, sines, arb.sinh) + _ball_square(gram, cosines, arb.cosh)) / 2
            if is_sharp(risk.rad(), risk):
                return max(0.0, float(risk)), 2.0**-53 * abs(float(risk))
            return None

        return past_cancellation(attempt, "the risk")


def _size(vectors: Array, weights: Array, *, cosine: bool = False) -> float:
    """A network's size for rounding: each neuron's root mean square, and more where its exponents are large."""
    if not len(weights):
        return 0.0
    norms = lengths(vectors)
    return float(np.abs(weights) @ ((1 if cosine else np.minimum(norms, 1)) * np.hypot(1, norms)))


def _ball_square(gram: list[list[arb]], waves: Sequence[tuple[arb, arb, int]], hyperbolic: Callable[[arb], arb]) -> arb:
    """The mean square of Σ c·sin(k⟨vᵣ,x⟩) over the waves (c, k, r); of cosines if ``hyperbolic`` is cosh."""
    damped = [(c * (-k * k * gram[r][r] / 2).exp(), k, r) for c, k, r in waves]
    total = arb(0)
    for n, (c, k, r) in enumerate(damped):
        earlier = sum(b * hyperbolic(j * k * gram[r][s]) for b, j, s in damped[:n])
        total += c * (2 * earlier + c * hyperbolic(k * k * gram[r][r]))
    return total
