"""The gamma and zeta families on NumPy and CuPy arrays, where those libraries have no kernel that serves."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, wraps
from importlib import import_module
from typing import Any, Concatenate, ParamSpec

import numpy as np
from numpy.polynomial import Polynomial

P = ParamSpec("P")

_BERNOULLI = tuple(  # B₂, B₄, …
    map(
        Fraction, ("1/6", "-1/30", "1/42", "-1/30", "5/66", "-691/2730", "7/6", "-3617/510", "43867/798", "-174611/330")
    )
)
_FAR = 12  # from here on, the asymptotic series with those numbers are right to float64
_REFLECTED_BELOW = -0.5  # the sum for ζ cancels ever more below 0, and the reflection formula does so at 0
_ZETA_SETTLED = 1100.0  # 2^−s has underflowed


def library_function(xp: Any, name: str) -> Callable[..., Any]:
    """A special function of SciPy or CuPy, whose module is imported at the first call."""
    home = "scipy.special" if xp is np else "cupyx.scipy.special"
    return lambda *args: getattr(import_module(home), name)(*args)


def horner(coefficients: Sequence[float], x: Any) -> Any:
    """A polynomial of degree at least 1, with its highest power first."""
    value = x * coefficients[0]
    for coefficient in coefficients[1:-1]:
        value += coefficient
        value *= x
    value += coefficients[-1]
    return value


def _in_float64(function: Callable[Concatenate[Any, Any, P], Any]) -> Callable[Concatenate[Any, Any, P], Any]:
    """Work in float64, and give the result the argument's type."""

    @wraps(function)
    def kernel(xp: Any, x: Any, /, *args: P.args, **options: P.kwargs) -> Any:
        x = xp.asarray(x)
        return function(xp, x.astype(xp.float64, copy=False), *args, **options).astype(x.dtype, copy=False)

    return kernel


def _is_pole(xp: Any, x: Any) -> Any:
    return xp.logical_and(x <= 0, x == xp.floor(x))


def without_poles(xp: Any, name: str) -> Callable[[Any], Any]:
    """The library's function of this name, with NaN at 0, −1, −2, …, where libraries and their versions differ."""
    function = library_function(xp, name)
    return lambda x: xp.where(_is_pole(xp, x), math.nan, function(x))


def one_at_poles(xp: Any, x: Any) -> Any:
    return xp.where(_is_pole(xp, x), 1.0, x)


def digamma_or_limit(xp: Any, x: Any) -> Any:
    """ψ(x), and at its poles the limit of ψ(x)/Γ(x)."""
    limit = (2 * xp.remainder(x, 2) - 1) * library_function(xp, "gamma")(1 - x)
    return xp.where(_is_pole(xp, x), limit, library_function(xp, "digamma")(x))


def gamma_sign(xp: Any, x: Any) -> Any:
    """The sign of Γ(x), and 0 at its poles."""
    ones = xp.sign(xp.abs(x) + 1)
    return xp.where(x > 0, ones, xp.where(x == xp.floor(x), 0 * ones, 1 - 2 * xp.remainder(xp.floor(x), 2)))


def _largest_log(xp: Any, like: Any) -> float:
    return -math.log(np.finfo(xp.asarray(like).dtype).tiny)


def leaves_floats(xp: Any, size: Any, product: Any) -> Any:
    """Where a product may have overflowed or underflowed on its way, given the ``size`` of its factors' logarithms."""
    return xp.logical_or(size > _largest_log(xp, product), xp.logical_not(xp.isfinite(xp.log(xp.abs(product)))))


def exp_of_sum(xp: Any, total: Any, size: Any) -> Any:
    """exp(total), for a sum of terms of that ``size``; NaN where their rounding leaves under two digits of it."""
    error = size * float(np.finfo(xp.asarray(total).dtype).eps)
    lost = xp.logical_and(error > 0.01, xp.abs(total) < _largest_log(xp, total) + 8 * error)
    return xp.where(lost, math.nan, xp.exp(total))


def log_gamma_gap(xp: Any, x: Any, gap: Any) -> Any:
    """log|Γ(x + gap)| − log|Γ(x)|. Far out Stirling's series is subtracted term by term, so that nothing cancels."""
    gammaln, y = library_function(xp, "gammaln"), x + gap
    series = [float(b / (2 * k * (2 * k - 1))) for k, b in enumerate(_BERNOULLI, 1)][::-1]
    corrections = horner(series, 1 / (y * y)) / y - horner(series, 1 / (x * x)) / x
    far = (x - 0.5) * xp.log1p(gap / x) + gap * (xp.log(y) - 1) + corrections
    return xp.where(xp.minimum(x, y) >= _FAR, far, gammaln(y) - gammaln(x))


@_in_float64
def polygamma(xp: Any, x: Any, order: int) -> Any:
    """The derivative of digamma, of order at least 1. SciPy's takes a step for each unit that x lies below 0."""
    right = xp.maximum(x, 1 - x)
    value = (-1) ** (order + 1) * math.factorial(order) * library_function(xp, "zeta")(float(order + 1), right)
    cotangent = Polynomial([0, 1])
    for _ in range(order):
        cotangent = -math.pi * Polynomial([1, 0, 1]) * cotangent.deriv()
    poles = math.pi * horner(cotangent.coef[::-1].tolist(), 1 / xp.tan(math.pi * (x - xp.rint(x))))
    return xp.where(_is_pole(xp, x), math.nan, xp.where(x >= 0.5, value, (-1) ** order * value - poles))


@_in_float64
def zeta(xp: Any, s: Any, order: int = 0) -> Any:
    """Riemann's ζ or a derivative of it. Neither library has the derivatives, and CuPy's ζ stops at s = 1."""
    if xp is np and order == 0:
        value = library_function(xp, "zeta")(s)
    else:
        value = xp.where(s >= _REFLECTED_BELOW, _zeta_sum(xp, s, order), _zeta_reflected(xp, s, order))
    return xp.where(s == 1, math.nan, value)


@cache
def _zeta_tail(order: int) -> list[float]:
    """The derivative of the polynomial p for which Σ k^−s over k ≥ N is N^−s·(N/(s − 1) + p(s)), with N = ``_FAR``."""
    total, rising = Polynomial([0.5]), Polynomial([0, 1])
    for k, b in enumerate(_BERNOULLI, 1):
        total = total + rising * float(b / math.factorial(2 * k) / _FAR ** (2 * k - 1))
        rising = rising * Polynomial([2 * k - 1, 1]) * Polynomial([2 * k, 1])
    return [0.0, *total.deriv(order).coef[::-1].tolist()]


def _zeta_sum(xp: Any, s: Any, order: int) -> Any:
    """By the Euler–Maclaurin formula, differentiated term by term."""
    s, log = xp.minimum(s, _ZETA_SETTLED), math.log(_FAR)
    tail = sum(
        math.comb(order, j)
        * (-log) ** (order - j)
        * (horner(_zeta_tail(j), s) + _FAR * (-1) ** j * math.factorial(j) / (s - 1) ** (j + 1))
        for j in range(order + 1)
    )
    terms = ((-math.log(k)) ** order * xp.power(float(k), -s) for k in range(_FAR - 1, 0, -1))
    return sum(terms, tail * xp.power(float(_FAR), -s))


def _zeta_reflected(xp: Any, s: Any, order: int) -> Any:
    """By Leibniz's rule on ζ(s) = 2·g(s)·sin(πs/2)·ζ(1 − s), with g(s) = (2π)^(s − 1)·Γ(1 − s)."""

    def product(a: list[Any], b: list[Any], n: int) -> Any:
        return sum(math.comb(n, j) * a[j] * b[n - j] for j in range(n + 1))

    t = xp.maximum(1 - s, 1 - _REFLECTED_BELOW)
    log_slopes = [math.log(2 * math.pi) - library_function(xp, "digamma")(t)] if order else []
    log_slopes += [(-1) ** (n + 1) * polygamma(xp, t, n) for n in range(1, order)]
    g = [xp.ones_like(t)]
    for n in range(order):
        g.append(product(g, log_slopes, n))
    half_turns = xp.rint(s / 2)
    angle, turned = math.pi * (s / 2 - half_turns), 1 - 2 * xp.remainder(half_turns, 2)
    waves = [xp.sin(angle), xp.cos(angle), -xp.sin(angle), -xp.cos(angle)]
    sines = [(math.pi / 2) ** n * turned * waves[n % 4] for n in range(order + 1)]
    zetas = [(-1) ** n * _zeta_sum(xp, t, n) for n in range(order + 1)]
    size = xp.exp(library_function(xp, "gammaln")(t) - t * math.log(2 * math.pi))
    return 2 * size * product([product(g, sines, n) for n in range(order + 1)], zetas, order)
