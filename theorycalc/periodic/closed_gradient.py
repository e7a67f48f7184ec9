"""The population gradient and its Jacobian in closed form, where σ′ and f* are trigonometric polynomials.

With φ(v) = v·exp(−‖v‖²/2), E[cos⟨a,x⟩ sin⟨b,x⟩ x] = ½[φ(b + a) + φ(b − a)], and the gradient is a sum of such terms.
Their sum can cancel to any depth: at tiny ‖u‖ for sin³, near w = ±ku, or between indices. So floats compute it with
a running bound on their rounding, and ball arithmetic redoes each neuron for which that bound is too large.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import Array
from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.balls import rational_ball
from theorycalc.periodic.arguments import lengths
from theorycalc.periodic.harmonics import MAX_BITS, Harmonics, past_cancellation

TOLERANCE = 4e-13
_ROUNDING = 2.0**-53
_BLOCK_ENTRIES = 2**15
_MAX_TERMS = 20_000

_Wave = tuple[arb, arb, arb]


class ProductTerm(NamedTuple):
    """weight·cos(j⟨w,x⟩)·sin(k⟨u,x⟩), or with sin and cos exchanged. The other products add nothing, by parity."""

    weight: arb
    j: Fraction
    k: Fraction
    exchanged: bool


def product_terms(slope: Harmonics, target: Harmonics) -> list[ProductTerm]:
    """The terms of σ′(⟨w,x⟩)·f*(⟨u,x⟩) that are odd in x."""
    if len(slope.cosines) * len(target.sines) + len(slope.sines) * len(target.cosines) > _MAX_TERMS:
        raise AccuracyError(f"the activation and the target have over {_MAX_TERMS:,} pairs of harmonics, the limit.")
    with working_precision(MAX_BITS):
        return [ProductTerm(b * c, j, k, False) for j, b in slope.cosines for k, c in target.sines] + [
            ProductTerm(b * c, j, k, True) for j, b in slope.sines for k, c in target.cosines
        ]


def closed_gradient(neurons: Array, indices: Array, terms: Sequence[ProductTerm]) -> Array:
    """g(w) for each row of ``neurons``, each to a relative 1e-12 in norm."""
    gradients = np.zeros_like(neurons)
    if not terms:
        return gradients
    trusted = np.zeros(len(neurons), dtype=bool)
    step = max(1, _BLOCK_ENTRIES // neurons.shape[1])
    if all(1e-100 < frequency < 1e100 for term in terms for frequency in (term.j, term.k) if frequency):
        with np.errstate(all="ignore"):
            for start in range(0, len(neurons), step):
                rows = slice(start, start + step)
                gradients[rows], trusted[rows] = _float_gradient(neurons[rows], indices, terms)
    doubtful = np.flatnonzero(~trusted)
    if doubtful.size:
        waves = _waves(terms)
        for row in doubtful:
            gradients[row] = _ball_gradient(np.vstack([neurons[row], indices]), waves)
    return gradients


def _float_gradient(w: Array, indices: Array, terms: Sequence[ProductTerm]) -> tuple[Array, NDArray[np.bool_]]:
    """The gradients, and which of them meet the tolerance.

    With p = ⟨a,b⟩, q = exp(−2|p|) and the gap D = b − sign(p)·a, a term is ½·exp(−‖D‖²/2)·[(1 − q)D + 2qb]. Unlike
    cosh and sinh this cannot overflow, and unlike φ(b + a) + φ(b − a) it does not cancel when b is tiny.
    """
    total = np.zeros_like(w)
    bound, vanishes = np.zeros(len(w)), np.ones(len(w), dtype=bool)
    # NumPy sums pairwise along a row, so the error of a dot product grows with the logarithm of its length.
    unit = _ROUNDING * (8 + math.log2(w.shape[1] * len(terms) * len(indices)))
    w_norms = lengths(w)
    for u, u_norm in zip(indices, lengths(indices), strict=True):
        overlaps = (w * u).sum(axis=1)
        for term in terms:
            weight, j, k = float(term.weight) / 2, float(term.j), float(term.k)
            a, b, b_norm = (k * u, j * w, j * w_norms) if term.exchanged else (j * w, k * u, k * u_norm)
            p = 2 * j * k * np.abs(overlaps)
            q, rest = np.exp(-p), -np.expm1(-p)
            gap = b - np.copysign(1.0, overlaps)[:, None] * a
            square = (gap * gap).sum(axis=1)
            scale = weight * np.exp(-square / 2)
            gap *= (scale * rest)[:, None]
            total += gap
            total += (2 * scale * q)[:, None] * b

            gap_norm = np.sqrt(square)
            gap_error = _scaling_error(term.j) * w_norms + _scaling_error(term.k) * u_norm
            scale_error = unit * (1 + square / 2) + (gap_norm + gap_error) * gap_error
            q_error = 2 * q * unit * j * k * w_norms * u_norm
            size = rest * gap_norm + 2 * q * b_norm
            bound += np.abs(scale) * (size * scale_error + rest * gap_error + q_error * (gap_norm + 2 * b_norm))
            reach = np.log1p(abs(weight) * (gap_norm + 2 * b_norm))
            vanishes &= (square / 2 > 800 + reach) & (scale_error < 1)
            # An exponential that has underflowed may still matter beside a huge weight, or after a large rounding.
            bound += np.where(
                scale_error < 1e-3, 1e-300 * np.exp(reach), np.where(gap_norm > 1e3 * gap_error + 1e3, 0, np.inf)
            )
    norms = np.linalg.norm(total, axis=1)
    return total, np.isfinite(norms) & (vanishes | ((bound <= TOLERANCE * norms) & (norms > 1e-140)))


def _scaling_error(frequency: Fraction) -> float:
    """The rounding of frequency·v, for each unit of ‖v‖. A power of two scales exactly."""
    exact = frequency.numerator.bit_count() <= 1 and frequency.denominator.bit_count() == 1
    return 0.0 if exact else 2 * _ROUNDING * float(frequency)


def _waves(terms: Sequence[ProductTerm]) -> list[_Wave]:
    """The balls (γ, j, k) for which the gradient is Σ γ·φ(jw + ku)."""
    with working_precision(MAX_BITS):
        waves = []
        for term in terms:
            weight, j, k = term.weight / 2, rational_ball(term.j), rational_ball(term.k)
            waves += [(weight, j, k), (weight, j, -k) if term.exchanged else (weight, -j, k)]
        return waves


def _ball_gradient(vectors: Array, waves: Sequence[_Wave]) -> Array:
    """The gradient at the first row of ``vectors``; the other rows are the indices."""
    basis = arb_mat(vectors.tolist())

    def attempt(bits: int) -> Array | None:
        gram = basis * basis.transpose()
        parts = [arb(0)] * len(vectors)
        for r in range(1, len(vectors)):
            ww, wu, uu = gram[0, 0] / 2, gram[0, r], gram[r, r] / 2
            for weight, j, k in waves:
                size = weight * (-(j * (j * ww + k * wu) + k * k * uu)).exp()
                parts[0] += j * size
                parts[r] += k * size
        gradient = arb_mat([parts]) * basis
        square = (gradient.mid() * gradient.mid().transpose())[0, 0]
        errors = ((part.rad() + abs(part) / 2 ** (bits - 8)) * gram[r, r].sqrt() for r, part in enumerate(parts))
        if is_sharp(sum(errors, arb(0)), square.sqrt()):
            return np.array([float(entry) for entry in gradient.entries()])
        return None

    return past_cancellation(attempt, "the gradient")


def is_sharp(error: arb, size: arb) -> bool:
    """Whether an error is below the rounding of a float of this size, or below the smallest float."""
    return error * 2**56 < size or error * 2**1080 < 1


def closed_jacobians(neurons: Array, indices: Array, terms: Sequence[ProductTerm]) -> Array:
    """∂g/∂w for each row of ``neurons``: Σ γj·(I − vvᵀ)·exp(−‖v‖²/2) over the waves v = jw + ku."""
    waves = _waves(terms)
    return np.array([sum(_ball_jacobian(w, u, waves) for u in indices) for w in neurons])


def _ball_jacobian(w: Array, u: Array, waves: Sequence[_Wave]) -> Array:
    """One index's share. In a frame along u and across it there are four entries, which floats can then add."""
    basis = arb_mat([w.tolist(), u.tolist()])

    def attempt(_: int) -> Array | None:
        u_norm = (basis * basis.transpose())[1, 1].sqrt()
        along = arb_mat([[0, 1 / u_norm if u.any() else 0]]) * basis
        whole = arb_mat([[1, 0]]) * basis
        w_along = (whole * along.transpose())[0, 0]
        across = whole - along * w_along
        w_across = (across * across.transpose())[0, 0]
        elsewhere = uu = un = nn = arb(0)
        for weight, j, k in waves:
            v = j * w_along + k * u_norm
            size = weight * j * (-(v * v + j * j * w_across) / 2).exp()
            elsewhere, uu, un, nn = elsewhere + size, uu + size * (1 - v * v), un - size * v * j, nn - size * j * j
        reach = w_across.abs_upper().sqrt()
        entries = [uu] if len(w) == 1 and u.any() else [elsewhere, uu, un * reach, nn * reach * reach]
        error = sum(entry.rad() for entry in entries) + (abs(un) + abs(nn) * reach) * _radius(across)
        if is_sharp(error, sum(map(abs, entries), arb(0))):
            e, n = (np.array([float(x) for x in row.entries()]) for row in (along, across))
            mixed = float(un) * np.outer(e, n)
            flat = np.outer(e, e)
            outside = float(elsewhere) * (np.eye(len(w)) - flat)
            return np.asarray(outside + float(uu) * flat + mixed + mixed.T + np.outer(float(nn) * n, n))
        return None

    return past_cancellation(attempt, "the Jacobian")


def _radius(row: arb_mat) -> arb:
    """A bound on the distance from a row of balls to its midpoints."""
    spread = row - row.mid()
    return (spread * spread.transpose())[0, 0].abs_upper().sqrt()
