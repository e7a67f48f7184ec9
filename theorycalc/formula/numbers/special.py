"""The gamma and zeta families on float arrays, where SciPy has no kernel that serves."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, wraps
from importlib import import_module
from typing import Any, Concatenate, ParamSpec

import numpy as np
from numpy.polynomial import Polynomial

P = ParamSpec("P")

BERNOULLI = tuple(  # B₂, B₄, …
    map(
        Fraction, ("1/6", "-1/30", "1/42", "-1/30", "5/66", "-691/2730", "7/6", "-3617/510", "43867/798", "-174611/330")
    )
)
FAR = 12  # from here on, the asymptotic series with those numbers are right to float64
_REFLECTED_BELOW = -0.5  # the sum for ζ cancels ever more below 0, and the reflection formula does so at 0
_ZETA_SETTLED = 1100.0  # 2^−s has underflowed


def library_function(name: str) -> Callable[..., Any]:
    """A special function of SciPy, which is imported at the first call."""
    return lambda *args: _loaded(name)(*args)


@cache
def _loaded(name: str) -> Any:
    return getattr(import_module("scipy.special"), name)


def horner(coefficients: Sequence[float], x: Any) -> Any:
    """A polynomial of degree at least 1, with its highest power first."""
    value = x * coefficients[0]
    for coefficient in coefficients[1:-1]:
        value += coefficient
        value *= x
    value += coefficients[-1]
    return value


def _with_dtype(x: Any) -> Any:
    return x if hasattr(x, "dtype") else np.asarray(x)


def in_float64(function: Callable[Concatenate[Any, P], Any]) -> Callable[Concatenate[Any, P], Any]:
    """Work in float64, and give the result the argument's type."""

    @wraps(function)
    def kernel(x: Any, /, *args: P.args, **options: P.kwargs) -> Any:
        x = _with_dtype(x)
        return function(x.astype(np.float64, copy=False), *args, **options).astype(x.dtype, copy=False)

    return kernel


def is_pole(x: Any) -> Any:
    return np.logical_and(x <= 0, x == np.floor(x))


def without_poles(name: str) -> Callable[[Any], Any]:
    """The library's function of this name, with NaN at 0, −1, −2, …, where libraries and their versions differ."""
    function = library_function(name)
    return lambda x: np.where(is_pole(x), math.nan, function(x))


def one_at_poles(x: Any) -> Any:
    return np.where(is_pole(x), 1.0, x)


def digamma_or_limit(x: Any) -> Any:
    """ψ(x), and at its poles the limit of ψ(x)/Γ(x)."""
    limit = (2 * np.remainder(x, 2) - 1) * library_function("gamma")(1 - x)
    return np.where(is_pole(x), limit, library_function("digamma")(x))


def gamma_sign(x: Any) -> Any:
    """The sign of Γ(x), and 0 at its poles."""
    ones = np.sign(np.abs(x) + 1)
    return np.where(x > 0, ones, np.where(x == np.floor(x), 0 * ones, 1 - 2 * np.remainder(np.floor(x), 2)))


def _largest_log(like: Any) -> float:
    return -math.log(2) * int(np.finfo(_with_dtype(like).dtype).minexp)


def leaves_floats(size: Any, product: Any) -> Any:
    """Where a product may have overflowed or underflowed on its way, given the ``size`` of its factors' logarithms."""
    return np.logical_or(size > _largest_log(product), np.logical_not(np.isfinite(np.log(np.abs(product)))))


def unless_lost(plain: Any, wide: Any, *operands: Any) -> Any:
    """``wide`` where an operand is not a normal float, if it has a value. A fused formula computes it only there."""
    return np.where(is_lost(*operands), np.where(wide == wide, wide, plain), plain)


def is_lost(*operands: Any) -> Any:
    """Where an operand is not a normal float."""
    normal = True
    for size in (np.abs(_with_dtype(operand)) for operand in operands):
        limits = np.finfo(size.dtype)
        normal = np.logical_and(normal, np.logical_and(size >= limits.tiny, size <= limits.max))
    return np.logical_not(normal)


def exp_of_sum(total: Any, size: Any) -> Any:
    """exp(total), for a sum of terms of that ``size``; NaN where their rounding leaves under two digits of it."""
    error = size * float(np.finfo(_with_dtype(total).dtype).eps)
    lost = np.logical_and(error > 0.01, np.abs(total) < _largest_log(total) + 8 * error)
    return np.where(lost, math.nan, np.exp(total))


def log_gamma_gap(x: Any, gap: Any) -> Any:
    """log|Γ(x + gap)| − log|Γ(x)|. Far out Stirling's series is subtracted term by term, so that nothing cancels."""
    gammaln, y = library_function("gammaln"), x + gap
    series = [float(b / (2 * k * (2 * k - 1))) for k, b in enumerate(BERNOULLI, 1)][::-1]
    corrections = horner(series, 1 / (y * y)) / y - horner(series, 1 / (x * x)) / x
    far = (x - 0.5) * np.log1p(gap / x) + gap * (np.log(y) - 1) + corrections
    return np.where(np.minimum(x, y) >= FAR, far, gammaln(y) - gammaln(x))


@in_float64
def polygamma(x: Any, order: int) -> Any:
    """The derivative of digamma, of order at least 1. SciPy's takes a step for each unit that x lies below 0."""
    right = np.maximum(x, 1 - x)
    value = (-1) ** (order + 1) * math.factorial(order) * library_function("zeta")(float(order + 1), right)
    cotangent = Polynomial([0, 1])
    for _ in range(order):
        cotangent = -math.pi * Polynomial([1, 0, 1]) * cotangent.deriv()
    poles = math.pi * horner(cotangent.coef[::-1].tolist(), 1 / np.tan(math.pi * (x - np.rint(x))))
    return np.where(is_pole(x), math.nan, np.where(x >= 0.5, value, (-1) ** order * value - poles))


@in_float64
def zeta(s: Any, order: int = 0) -> Any:
    """Riemann's ζ or a derivative of it. SciPy has no derivatives."""
    return np.where(s == 1, math.nan, zeta_by_sums(s, order) if order else library_function("zeta")(s))


def zeta_by_sums(s: Any, order: int = 0) -> Any:
    return np.where(s >= _REFLECTED_BELOW, _zeta_sum(s, order), _zeta_reflected(s, order))


@cache
def _zeta_tail(order: int) -> list[float]:
    """The derivative of the polynomial p for which Σ k^−s over k ≥ N is N^−s·(N/(s − 1) + p(s)), with N = ``FAR``."""
    total, rising = Polynomial([0.5]), Polynomial([0, 1])
    for k, b in enumerate(BERNOULLI, 1):
        total = total + rising * float(b / math.factorial(2 * k) / FAR ** (2 * k - 1))
        rising = rising * Polynomial([2 * k - 1, 1]) * Polynomial([2 * k, 1])
    return [0.0, *total.deriv(order).coef[::-1].tolist()]


def _zeta_sum(s: Any, order: int) -> Any:
    """By the Euler–Maclaurin formula, differentiated term by term."""
    s, log = np.minimum(s, _ZETA_SETTLED), math.log(FAR)
    tail = sum(
        math.comb(order, j)
        * (-log) ** (order - j)
        * (horner(_zeta_tail(j), s) + FAR * (-1) ** j * math.factorial(j) / (s - 1) ** (j + 1))
        for j in range(order + 1)
    )
    terms = ((-math.log(k)) ** order * np.power(float(k), -s) for k in range(FAR - 1, 0, -1))
    return sum(terms, tail * np.power(float(FAR), -s))


def _zeta_reflected(s: Any, order: int) -> Any:
    """By Leibniz's rule on ζ(s) = 2·g(s)·sin(πs/2)·ζ(1 − s), with g(s) = (2π)^(s − 1)·Γ(1 − s)."""

    def product(a: list[Any], b: list[Any], n: int) -> Any:
        return sum(math.comb(n, j) * a[j] * b[n - j] for j in range(n + 1))

    t = np.maximum(1 - s, 1 - _REFLECTED_BELOW)
    log_slopes = [math.log(2 * math.pi) - library_function("digamma")(t)] if order else []
    log_slopes += [(-1) ** (n + 1) * polygamma(t, n) for n in range(1, order)]
    g = [np.ones_like(t)]
    for n in range(order):
        g.append(product(g, log_slopes, n))
    half_turns = np.rint(s / 2)
    angle, turned = math.pi * (s / 2 - half_turns), 1 - 2 * np.remainder(half_turns, 2)
    waves = [np.sin(angle), np.cos(angle), -np.sin(angle), -np.cos(angle)]
    sines = [(math.pi / 2) ** n * turned * waves[n % 4] for n in range(order + 1)]
    zetas = [(-1) ** n * _zeta_sum(t, n) for n in range(order + 1)]
    size = np.exp(library_function("gammaln")(t) - t * math.log(2 * math.pi))
    return 2 * size * product([product(g, sines, n) for n in range(order + 1)], zetas, order)
