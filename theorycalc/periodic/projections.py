"""The moments that a risk needs, by quadrature, for targets that are not trigonometric polynomials."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.fitted import density, fit
from theorycalc.gaussian.quadrature.panels import ORDER, panel_rule
from theorycalc.periodic.arguments import lengths
from theorycalc.periodic.profile import MAX_EVALUATIONS, Profile, panel_width


def sine_overlaps(w: Array, profile: Profile) -> Array:
    """E[sin⟨wᵢ,x⟩·F] for each row of w. The part of a neuron across u only damps it."""
    along = w @ profile.direction
    damping = np.exp(-(lengths(w - np.outer(along, profile.direction)) ** 2) / 2)
    felt = np.flatnonzero(damping > 1e-20)
    frequency = float(np.abs(along[felt]).max(initial=0))
    if 2 * profile.reach / panel_width(frequency) * ORDER * max(len(felt), 100) > MAX_EVALUATIONS:
        raise AccuracyError(f"a neuron's frequency of {frequency:.3g} along u is too high to integrate {profile.f}.")
    z, weights = profile.rule(frequency)
    overlaps = np.zeros(len(w))
    for rows in np.array_split(felt, 1 + len(felt) * len(z) // 2**17):
        overlaps[rows] = damping[rows] * (np.sin(np.outer(along[rows], z)) @ weights)
    return overlaps


def mean_square(profiles: Sequence[Profile]) -> float:
    """The mean square of a sum of single-index targets."""
    total = sum(profile.size**2 for profile in profiles)
    for first, second in combinations(profiles, 2):
        given = second.split(first.direction)
        s, weights = panel_rule(given.edges(first.reach, first.edges))
        total += 2 * float((weights * density(s) * first(s)) @ given(s)[0])
    return total


def linear_fit(f: Activation, u_norm: float) -> list[float]:
    """The risks of the zero and the best linear predictor, and the latter's slope and intercept."""
    rule = fit(f, std=u_norm)
    mean = rule.weights @ rule.values
    slope = rule.weights @ (rule.z * (rule.values - mean))
    rest = rule.values - mean - slope * rule.z
    return [float(x) for x in (rule.weights @ rule.values**2 / 2, rule.weights @ rest**2 / 2, slope / u_norm, mean)]
