"""The arguments and hypotheses that the paper's statements share."""

import math

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError
from theorycalc.core.floats import Array


def neurons_and_indices(w: object, u: object) -> tuple[Array, Array]:
    """``w`` as it is given, a vector or a neuron a row, and ``u`` as a matrix with an index a row."""
    neurons = checks.array("w", w, ndim=(1, 2))
    indices = np.atleast_2d(checks.array("u", u, ndim=(1, 2)))
    if neurons.shape[-1] != indices.shape[-1]:
        raise InputError(
            f"w and u must have the same dimension, but w has {neurons.shape[-1]} and u has {indices.shape[-1]}. "
            "In a matrix, each row is one vector."
        )
    return neurons, indices


def even_width(width: object) -> int:
    """The network's width m, which the symmetric initialisation needs to be even."""
    count = checks.integer("width", width, at_least=1)
    if count % 2:
        raise InputError(f"width must be even, because neurons start in pairs, but it is {count}. Try {count + 1}.")
    return count


def failure_probability(delta: object) -> float:
    return checks.real("delta", delta, above=0, below=1)


def lengths(vectors: Array) -> Array:
    """Euclidean norms along the last axis, where their squares may underflow or overflow."""
    _, shift = np.frexp(np.abs(vectors).max(axis=-1))
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(np.ldexp(np.linalg.norm(np.ldexp(vectors, -shift[..., None]), axis=-1), shift))


def large_norm(u_norm: float) -> tuple[str, ...]:
    """The failure of ‖u‖ ≤ 2, if it fails by more than the rounding of a normalised vector."""
    return (f"‖u‖ ≤ 2, as ‖u‖ = {u_norm:.12g}.",) if u_norm > 2 + 1e-15 else ()


def small_step(log_eta: float, u_norm: float) -> tuple[str, ...]:
    """The failure of η ≥ exp(‖u‖²/2). The threshold itself, rounded to a float, passes."""
    least = u_norm * u_norm / 2
    if log_eta > 0 and log_eta >= least - 5e-16 * (1 + least):
        return ()
    # Rounded to fewer digits, the threshold could be the very η that was given.
    threshold = repr(math.exp(least)) if 1e-14 < least < 700 else f"exp({least:.6g})"
    return (f"η ≥ exp(‖u‖²/2), as η is below {threshold}.",)


def far_neuron(eps: float, u_norm: float) -> tuple[str, ...]:
    """The failure of Lemma 8's condition on the distance ε from a neuron to u."""
    most = 1e-4 * min(u_norm, 1 / u_norm) ** 2 if u_norm else 0.0
    if eps <= most * (1 + 1e-12):
        return ()
    return (f"ε ≤ min(‖u‖², 1/‖u‖²)/10000 = {most:.6g} in Lemma 8, as ε = {eps:.6g}.",)


def rounding_notes(name: str, value: float, error: float) -> tuple[str, ...]:
    return () if error <= 1e-8 * value else (f"The {name} is a small difference, known only to ±{error:.0e}.",)
