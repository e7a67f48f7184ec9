"""The population gradient and its Jacobian for any activation and target, by quadrature in the plane of w and u.

With s the coordinate along w, the activation depends on s alone, and the target enters through its means given s.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.fitted import REACH, density, fit
from theorycalc.gaussian.quadrature.landmarks import landmarks
from theorycalc.gaussian.quadrature.panels import panel_rule
from theorycalc.periodic.arguments import lengths
from theorycalc.periodic.jumps import NO_JUMPS, Jumps, find_jumps, slivers
from theorycalc.periodic.profile import Conditional, Profile, values_on, without_offset


class _Derivative(NamedTuple):
    """A derivative of the activation, resolved between its ``edges`` and of no weight beyond ±``reach``.

    The derivative is ``offset`` + ``function``, and a point mass at each of the ``jumps`` of what was differentiated.
    """

    function: Callable[[Array], Array]
    edges: Array
    reach: float
    jumps: Jumps
    offset: float = 0.0

    def rule(self, w_norm: float, target: Conditional) -> tuple[Array, Array]:
        """Nodes in s, and weights that include this derivative at ‖w‖s."""
        scale = max(w_norm, 1e-250)
        s, weights = panel_rule(target.edges(min(self.reach / scale, REACH), self.edges / scale))
        return s, weights * density(s) * self.function(w_norm * s)


def quadrature_gradient(neurons: Array, indices: Array, sigma: Activation, f: Activation) -> Array:
    """E[σ′·f*·x] for each row of ``neurons``, where each jump of σ puts a point mass into σ′.

    At tiny norms σ′ and f* are a constant plus a small rest. The product of the constants has mean zero against x,
    and its rounding would swamp the answer, so it is left out.
    """
    gradients = np.zeros_like(neurons)
    profiles = [Profile(f, u, flatten=True) for u in indices]
    with np.errstate(all="ignore"):
        for rows, scale in _by_scale(neurons):
            slope = _slope(sigma, scale, flatten=True)
            for row in rows:
                for w_norm, axis, target in _planes(neurons[row], profiles):
                    if not w_norm and slope.jumps.at_zero:
                        raise InputError(f"{sigma} jumps at 0, so the risk has no gradient at w = 0. Use another w.")
                    s, weights = slope.rule(w_norm, target)
                    at, masses = slope.jumps.masses(w_norm)
                    _require_no_crease(sigma, target, at)
                    if target.profile.offset:
                        lean = _first_moment(slope.function, w_norm, s, weights) + float(masses @ at)
                        gradients[row] += target.profile.offset * lean * axis
                    s, weights = np.append(s, at), np.append(weights, masses)
                    plain, tilted, _ = target(s)
                    gradients[row] += weights @ (s * plain) * axis + weights @ tilted * target.across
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
    profiles = [Profile(f, u) for u in indices]
    with np.errstate(all="ignore"):
        for rows, scale in _by_scale(neurons):
            if len(_slope(sigma, scale).jumps.places):
                raise InputError(
                    f"{sigma} has a jump. The Jacobian needs a continuous activation, such as tanh(100*x)."
                )
            bend = _slope(sigma.derivative(), scale)
            for row in rows:
                for w_norm, axis, target in _planes(neurons[row], profiles):
                    if not w_norm and bend.jumps.at_zero:
                        raise InputError(f"{sigma} has a kink at 0, so the gradient has no Jacobian at w = 0.")
                    s, weights = map(np.append, bend.rule(w_norm, target), bend.jumps.masses(w_norm))
                    plain, tilted, curved = target(s)
                    along, across = np.outer(axis, axis), np.outer(target.across, target.across)
                    mixed = weights @ (s * tilted) * np.outer(axis, target.across)
                    jacobians[row] += weights @ plain * (np.eye(dim) - along) + weights @ (s * s * plain) * along
                    jacobians[row] += mixed + mixed.T + weights @ curved * across
    return jacobians


def _require_no_crease(sigma: Activation, target: Conditional, at: Array) -> None:
    """Where a jump of σ meets one of the target, the slope across u depends on the side from which w nears ±u."""
    # On a line there is no such side, and a jump at 0 stays where it is.
    if target.r > 1e-5 or not (at.any() if len(target.across) == 1 else len(at)):
        return
    nearby = Conditional(target.profile, target.rho, np.array([max(target.r, 1e-14)]))
    # Rounding turns the direction across u by about 1e-16/r.
    if np.abs(nearby(at)[1]).max() * min(1, 1e-16 / target.r) > 1e-10 * target.profile.size:
        raise AccuracyError(
            f"{sigma} jumps just where {target.profile.f} is rough, so the risk has a crease, and no gradient, at a w "
            "parallel to u. Turn w at least 1e-5 radians away."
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
        marks = landmarks(sigma.expr)
        jumps = find_jumps(fit(sigma, std=scale)) if sigma.expr is None or marks.roots or marks.guards else NO_JUMPS
        return _Derivative(values_on(rule.mesh, offset), rule.mesh.edges, rule.reach * scale, jumps, offset)
    # A finite difference would blur a callable's kinks, so its polynomial on each panel is differentiated instead.
    rule = fit(sigma, std=max(scale, 1.0))
    mesh, series = rule.mesh, rule.mesh.series(1)[None]
    series[:, slivers(mesh)] = 0

    def function(x: Array) -> Array:
        # At w = 0 a kink gets the mean of its two slopes, as in a formula.
        if not x.any():
            return np.full_like(x, mesh.interpolate(np.array([-1e-13, 1e-13]), series).mean())
        return np.asarray(mesh.interpolate(x, series)[0])

    return _Derivative(function, mesh.edges, rule.reach * scale, find_jumps(rule))
