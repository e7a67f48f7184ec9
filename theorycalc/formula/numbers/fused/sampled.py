"""Quicker functions for samples, in place of those that NumPy and SciPy compute one number at a time, or nearly so.

Sine and cosine are some thirty vectorised passes over a tile, and the others come from ``tables``. They are right to a
few roundings of the value, or of 1 for the cosine. The calculator does not use them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.introspect import opt_func_info

from theorycalc.formula.numbers.fused import tables
from theorycalc.formula.numbers.fused.substitutes import ON_PROCESSOR
from theorycalc.formula.numbers.fused.tape import Substitutes
from theorycalc.formula.numbers.special import horner

# Least-squares fits at Chebyshev points, the highest power first. (sin(r)/r − 1)/r² and cos(r) in r², on |r| ≤ π/2:
# fmt: off
_SINE = (
    2.721048834746683e-15, -7.642978626358468e-13, 1.6058939168895106e-10, -2.5052106861015955e-08,
    2.7557319210992233e-06, -0.00019841269841208237, 0.008333333333333191, -0.16666666666666666,
)
_COSINE = (
    4.610057932727792e-14, -1.1463015595652908e-11, 2.0876566763404003e-09, -2.755731650413991e-07,
    2.48015872788947e-05, -0.001388888888878397, 0.04166666666666431, -0.49999999999999983, 1.0,
)
# fmt: on

# π in three parts. The first two have 33 bits, so their products with a count of half turns below 2²⁰ are exact.
_PI_PARTS = (3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21)
_LARGEST_ANGLE = 2.0**20
# Adding this rounds to a whole number, and leaves its parity in the last bit.
_ROUNDER = 1.5 * 2.0**52
_SIGN_BIT = 63


def _sine(x: Any, out: Any) -> None:
    _by_half_turns(x, out, np.sin, _sine_near_zero)


def _cosine(x: Any, out: Any) -> None:
    _by_half_turns(x, out, np.cos, lambda r: horner(_COSINE, np.square(r, out=r)))


def _sine_near_zero(r: Any) -> Any:
    square = r * r
    value = horner(_SINE, square)
    value *= square
    value *= r
    value += r
    return value.clip(-1.0, 1.0, out=value)  # a rounding past 1 would leave asin(sin(x)) undefined


def _by_half_turns(x: Any, out: Any, library: np.ufunc, near_zero: Callable[[Any], Any]) -> None:
    """f(x) as (−1)ᵏ·f(x − kπ). The library takes a tile that has a huge angle or a NaN."""
    if not (x.ndim and x.min() > -_LARGEST_ANGLE and x.max() < _LARGEST_ANGLE):
        library(x, out=out)
        return
    turns = x * (1 / math.pi)
    turns += _ROUNDER
    signs = turns.view(np.uint64) << _SIGN_BIT
    turns -= _ROUNDER
    part = turns * _PI_PARTS[0]
    rest = np.subtract(x, part, out=out)
    for piece in _PI_PARTS[1:]:
        rest -= np.multiply(turns, piece, out=part)
    del turns, part
    np.bitwise_xor(near_zero(rest).view(np.uint64), signs, out=out.view(np.uint64))


def _log1p(x: Any) -> Any:
    """The logarithm of the rounded sum, plus what that rounding has lost near 0."""
    near = tables.clipped(x, -0.5, 1.0)
    return np.log(x + 1.0) + (near - (near + 1.0 - 1.0)) / (near + 1.0)


def _in_float64(name: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    otherwise = ON_PROCESSOR.get(name, lambda _: None)
    return lambda x: function(x) if x.dtype == np.float64 else otherwise(x)


def has_wide_vectors() -> bool:
    """Whether NumPy runs its AVX-512 loops, which for tanh, atan and log1p are quicker than ours."""
    loops = opt_func_info("^arctan$", "float64").get("arctan", {})
    return any(loop["current"].startswith(("AVX512", "X86_V4")) for loop in loops.values())


def for_samples(*, wide_vectors: bool) -> Substitutes:
    functions = {"sin": lambda x: x.through(_sine), "cos": lambda x: x.through(_cosine)}
    functions |= {"ndtr": tables.ndtr, "erf": tables.erf} | ({} if wide_vectors else {"tanh": tables.tanh})
    found = {name: _in_float64(name, function) for name, function in functions.items()}
    return {**ON_PROCESSOR, **found, **({} if wide_vectors else {"arctan": tables.arctan, "log1p": _log1p})}
