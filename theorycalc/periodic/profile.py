"""A single-index target as a function of one standard normal variable, ready to be integrated against another."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import Array
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.tree import ONE, Expr, X, substitute
from theorycalc.gaussian.activation import Activation, as_activation
from theorycalc.gaussian.quadrature.fitted import density, fit, normal_edges
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.quadrature.panels import ORDER, legendre, panel_rule
from theorycalc.periodic.arguments import lengths

MAX_EVALUATIONS = 10**9
_MAX_DEGREE = 400
_LOG_TOLERANCE = math.log(1e-16)
# The radians of a wave that one panel of Gauss–Legendre nodes integrates beside a smooth factor.
_PHASE = 14.0


class Profile:
    """F(z) = f*(‖u‖z), for the standard normal coordinate z along the unit vector ``direction``.

    With ``flatten``, a target that is nearly constant is held as ``offset`` + F, so that F keeps its digits.
    """

    def __init__(self, f: Activation, u: Array, *, flatten: bool = False) -> None:
        self.norm = float(lengths(u))
        self.offset, self.f = without_offset(f, self.norm) if flatten else (0.0, f)
        self.direction = u / self.norm if self.norm else np.eye(1, len(u))[0]
        self._scale = self.norm or 1.0
        self._rule = fit(self.f if self.norm else _value_at_zero(f), std=self._scale)
        self.reach, self._values = self._rule.reach, values_on(self._rule.mesh, self.offset)
        self.size = float(lengths(self._rule.values * np.sqrt(self._rule.weights)))
        if self._rule.missed > 1e-11 * self.size**2 > 0:
            raise AccuracyError(f"{f} is too singular for quadrature to reach 1e-10.")
        self.edges = self._rule.mesh.edges / self._scale
        self.edges = self.edges[np.abs(self.edges) <= self.reach]

    def __call__(self, z: Array) -> Array:
        return self._values(self._scale * z)

    def rule(self, frequency: float = 0.0) -> tuple[Array, Array]:
        """Nodes, and weights that include F, for E[F(z)·G(z)] where G oscillates at most at this frequency."""
        z, weights = panel_rule(normal_edges(self.reach, self.edges, step=panel_width(frequency)))
        return z, weights * density(z) * self(z)

    @cached_property
    def coefficients(self) -> Array:
        """F's coefficients in the orthonormal Hermite polynomials."""
        z, weights = self.rule(math.sqrt(_MAX_DEGREE))
        blocks = (slice(start, start + 4096) for start in range(0, len(z), 4096))
        return np.asarray(sum(_hermite_rows(z[part], _MAX_DEGREE + 3) @ weights[part] for part in blocks))

    def split(self, axis: Array) -> "Conditional":
        """F given the coordinate along a unit vector."""
        rho = float(np.clip(axis @ self.direction, -1, 1))
        return Conditional(self, rho, self.direction - rho * axis)


class Conditional:
    """With z = ρs + ry for independent standard normals s and y: the means of F, yF and (y² − 1)F given s.

    y is the coordinate along the unit vector ``across``. For |ρ| up to 0.91 Mehler's series gives the three means,
    with a tail that Parseval's identity bounds. Nearer to ±1 they are integrated over y, split at F's own panels.
    """

    def __init__(self, profile: Profile, rho: float, rest: Array) -> None:
        self.profile, self.rho = profile, rho
        self.r = max(float(np.linalg.norm(rest)), 1e-18)
        self.across = rest / self.r
        decay = math.log(max(abs(rho), 1e-8))
        self._degree = math.ceil(_LOG_TOLERANCE / decay) if decay < _LOG_TOLERANCE / _MAX_DEGREE else None

    def edges(self, reach: float, *more: Array) -> Array:
        """Panels in s on which the three means and the density are resolved, joined with further edges."""
        if self._degree is not None:
            return normal_edges(reach, *more, step=panel_width(math.sqrt(self._degree)))
        # Smoothing over y wipes out what is finer than r, and spreads it over about 10r to each side.
        cell = 2 * self.r
        spread = np.unique(np.round(self.profile.edges / cell))[:, None] + np.arange(-5, 6)
        return normal_edges(reach, *more, spread.ravel() * cell / self.rho)

    def __call__(self, s: Array) -> Array:
        """The three means, a row each, at the points s."""
        if self._degree is None:
            return self._integrated(s)
        n, f = np.arange(self._degree + 1), self.profile.coefficients
        rise = self.r * np.sqrt(n + 1)
        series = np.stack([f[n], f[n + 1] * rise, f[n + 2] * rise * self.r * np.sqrt(n + 2)]) * self.rho**n
        return np.hstack([series @ _hermite_rows(s[k : k + 4096], len(n)) for k in range(0, len(s), 4096)])

    def _integrated(self, s: Array) -> Array:
        own, reach, centres = self.profile.edges, self.profile.reach, self.rho * s
        first, last = (np.searchsorted(own, centres + side * reach * self.r) for side in (-1, 1))
        grid, (nodes, weights) = normal_edges(reach, step=4.0), legendre()
        if float(np.sum(last - first + len(grid))) * ORDER > MAX_EVALUATIONS:
            raise AccuracyError(
                f"{self.profile.f} needs over {MAX_EVALUATIONS:.0e} quadrature nodes here, the limit: it or the "
                "activation oscillates too fast at these norms."
            )
        means = np.empty((3, len(s)))
        step = max(1, 2**11 // int(np.max(last - first + len(grid))))
        for start in range(0, len(s), step):
            rows = slice(start, start + step)
            places = np.minimum(first[rows, None] + np.arange(np.max(last[rows] - first[rows])), len(own) - 1)
            cuts = np.clip((own[places] - centres[rows, None]) / self.r, -reach, reach)
            edges = np.sort(np.hstack([cuts, np.tile(grid, (len(cuts), 1))]), axis=1)
            owner, panel = np.nonzero(np.diff(edges, axis=1))
            low, width = edges[owner, panel, None], (edges[owner, panel + 1] - edges[owner, panel])[:, None]
            y = low + width * nodes
            z = np.clip(centres[rows][owner, None] + self.r * y, -reach, reach)
            # A node can round onto an integrable singularity. It has next to no weight.
            mass = np.nan_to_num(self.profile(z), nan=0, posinf=0, neginf=0) * density(y) * width
            for k, moment in enumerate((mass, mass * y, mass * (y * y - 1))):
                means[k, rows] = np.bincount(owner, moment @ weights, len(cuts))
        return means


def without_offset(f: Activation, scale: float) -> tuple[float, Activation]:
    """f(0) and the exact formula for f − f(0), if f hardly varies at this scale; otherwise 0 and f."""
    values = f(scale * np.linspace(-3, 3, 13))
    centre = float(values[6])
    if f.expr is None or not scale or not np.isfinite(values).all() or np.ptp(values) >= 1e-2 * abs(centre):
        return 0.0, f
    if line := affine_parts(f.expr):
        return centre, replace(f, expr=line[0] * X)
    # As a node of its own, f is seen to cancel against f(0), and the difference is taken in ball arithmetic.
    return centre, replace(f, expr=Expr("add", (Expr("mul", (ONE, f.expr)), -substitute(f.expr, {"x": 0}))))


def values_on(mesh: Mesh, offset: float) -> Callable[[Array], Array]:
    """A mesh's function. Less an offset it is interpolated, as each value would cancel and need ball arithmetic."""
    if not offset:
        return mesh.function
    series = mesh.series()[None]
    return lambda x: mesh.interpolate(x.ravel(), series).reshape(x.shape)


def panel_width(frequency: float) -> float:
    return _PHASE / max(frequency, _PHASE / 2)


def _hermite_rows(z: Array, count: int) -> Array:
    """The first orthonormal Hermite polynomials at the points, a row each."""
    rows = np.empty((count, len(z)))
    rows[0], rows[1] = 1, z
    for n in range(2, count):
        np.multiply(z, rows[n - 1], out=rows[n])
        rows[n] -= math.sqrt(n - 1) * rows[n - 2]
        rows[n] *= 1 / math.sqrt(n)
    return rows


def _value_at_zero(f: Activation) -> Activation:
    value = float(f(np.zeros(1))[0])
    if not math.isfinite(value):
        raise InputError(f"{f} is undefined at x = 0, the only value that ⟨u,x⟩ takes for u = 0.")
    return as_activation(value, f.role)
