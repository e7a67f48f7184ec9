"""The population gradient and its Jacobian for any activation and target, by quadrature in the plane of w and u.

With s the coordinate along w, the activation depends on s alone, and the target enters through its means given s.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import InputError
from theorycalc.gaussian.activation import Activation, Array
from theorycalc.gaussian.quadrature import REACH, density, fit, panel_rule
from theorycalc.gaussian.traits import traits
from theorycalc.periodic.arguments import lengths
from theorycalc.periodic.profile import Conditional, Profile, values_on, without_offset


class _Derivative(NamedTuple):
    """A derivative of the activation, resolved between its ``edges`` and of no weight beyond ±``reach``.

    The derivative is ``offset`` + ``function``.
    """

    function: Callable[[Array], Array]
    edges: Array
    reach: float
    offset: float = 0.0

    def rule(self, w_norm: float, target: Conditional) -> tuple[Array, Array]:
        """Nodes in s, and weights that include this derivative at ‖w‖s."""
        scale = max(w_norm, 1e-250)
        s, weights = panel_rule(target.edges(min(self.reach / scale, REACH), self.edges / scale))
        return s, weights * density(s) * self.function(w_norm * s)

    def jumps(self) -> tuple[Array, Array]:
        """The places and sizes of its jumps. They lie on edges, and edges a few roundings apart count as one."""
        edges = self.edges[np.abs(self.edges) <= self.reach]
        margin = np.maximum(16 * np.spacing(np.abs(edges)), 1e-40 * self.reach)
        apart = np.diff(edges) > margin[:-1] + margin[1:]
        first, last = np.append(True, apart), np.append(apart, True)
        before, after = self.function((edges - margin)[first]), self.function((edges + margin)[last])
        real = np.abs(after - before) > 1e-12 * (np.abs(after) + np.abs(before)) + 1e-30
        return edges[first][real], (after - before)[real]


def quadrature_gradient(neurons: Array, indices: Array, sigma: Activation, f: Activation) -> Array:
    """E[σ′·f*·x] for each row of ``neurons``.

    At tiny norms σ′ and f* are a constant plus a small rest. The product of the constants has mean zero against x,
    and its rounding would swamp the answer, so it is left out.
    """
    gradients = np.zeros_like(neurons)
    _require_continuous(sigma)
    profiles = [Profile(f, u, flatten=True) for u in indices]
    with np.errstate(all="ignore"):
        for rows, scale in _by_scale(neurons):
            slope = _slope(sigma, scale, flatten=True)
            for row in rows:
                for w_norm, axis, target in _planes(neurons[row], profiles):
                    s, weights = slope.rule(w_norm, target)
                    plain, tilted, _ = target(s)
                    gradients[row] += weights @ (s * plain) * axis + weights @ tilted * target.across
                    if target.profile.offset:
                        lean = _first_moment(slope.function, w_norm, s, weights)
                        gradients[row] += target.profile.offset * lean * axis
            for profile in profiles if slope.offset else ():
                lean = _first_moment(profile, 1.0, *profile.rule())
                gradients[rows] += slope.offset * lean * profile.direction
    return gradients


def _first_moment(function: Callable[[Array], Array], scale: float, s: Array, weights: Array) -> float:
    """E[s·function(scale·s)], from weights that include the function. An even one gets 0, not its rounding."""
    right, left = function(scale * s), function(-scale * s)
    even = np.abs(right - left) @ density(s) <= 1e-14 * (np.abs(right) @ density(s))
    return 0.0 if even else float(weights @ s)


def quadrature_jacobians(neurons: Array, indices: Array, sigma: Activation, f: Activation) -> Array:
    """E[σ″·f*·xxᵀ] for each row of ``neurons``, where each kink of σ puts a point mass into σ″."""
    sigma.formula("the Jacobian")
    dim = neurons.shape[1]
    jacobians = np.zeros((len(neurons), dim, dim))
    _require_continuous(sigma)
    profiles = [Profile(f, u) for u in indices]
    with np.errstate(all="ignore"):
        for rows, scale in _by_scale(neurons):
            slope, bend = _slope(sigma, scale), _slope(sigma.derivative(), scale)
            kinks, jumps = slope.jumps()
            for row in rows:
                for w_norm, axis, target in _planes(neurons[row], profiles):
                    s, weights = bend.rule(w_norm, target)
                    if w_norm:
                        felt = np.abs(kinks) < REACH * w_norm
                        at = kinks[felt] / w_norm
                        s, weights = np.append(s, at), np.append(weights, jumps[felt] * density(at) / w_norm)
                    elif (np.abs(kinks) < 1e-50).any():
                        raise InputError(f"{sigma} has a kink at 0, so the gradient has no Jacobian at w = 0.")
                    plain, tilted, curved = target(s)
                    along, across = np.outer(axis, axis), np.outer(target.across, target.across)
                    mixed = weights @ (s * tilted) * np.outer(axis, target.across)
                    jacobians[row] += weights @ plain * (np.eye(dim) - along) + weights @ (s * s * plain) * along
                    jacobians[row] += mixed + mixed.T + weights @ curved * across
    return jacobians


def _require_continuous(sigma: Activation) -> None:
    if traits(sigma).jumps:
        raise InputError(
            f"{sigma} has a jump or a pole, which σ′ does not see, so E[σ′·f*·x] is not the gradient of the risk. "
            "Use a continuous activation, such as tanh(100*x) for sign(x)."
        )


def _by_scale(neurons: Array) -> Iterator[tuple[list[int], float]]:
    """The neurons in groups of like norm, which can share a mesh, each with its largest norm."""
    norms = lengths(neurons)
    groups = np.where(norms > 0, np.frexp(norms)[1] // 2, -1000)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        yield rows.tolist(), float(norms[rows].max()) or 1e-30


def _planes(w: Array, profiles: list[Profile]) -> Iterator[tuple[float, Array, Conditional]]:
    w_norm = float(lengths(w))
    for profile in profiles:
        axis = w / w_norm if w_norm else profile.direction
        yield w_norm, axis, profile.split(axis)


def _slope(sigma: Activation, scale: float, *, flatten: bool = False) -> _Derivative:
    """σ′ for neurons of about this norm."""
    if sigma.expr is not None or sigma.slope is not None:
        offset, rest = without_offset(sigma.derivative(), scale if flatten else 0.0)
        rule = fit(rest, std=scale)
        return _Derivative(values_on(rule.mesh, offset), rule.mesh.edges, rule.reach * scale, offset)
    # A finite difference would blur a callable's kinks, so its polynomial on each panel is differentiated instead.
    rule = fit(sigma, std=max(scale, 1.0))
    mesh, series = rule.mesh, rule.mesh.series(1)[None]

    def function(x: Array) -> Array:
        # At w = 0 a kink gets the mean of its two slopes, as in a formula.
        if not x.any():
            return np.full_like(x, mesh.interpolate(np.array([-1e-13, 1e-13]), series).mean())
        return np.asarray(mesh.interpolate(x, series)[0])

    return _Derivative(function, mesh.edges, rule.reach * scale)
