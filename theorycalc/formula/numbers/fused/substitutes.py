"""Special functions in terms of simpler ones: where SciPy's are slow in float32, and where CUDA has none."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from theorycalc.formula.numbers.fused.tape import Substitutes
from theorycalc.formula.numbers.special import (
    BERNOULLI,
    FAR,
    horner,
    in_float64,
    is_pole,
    library_function,
    zeta_by_sums,
)

# Minimax fits by ratios of polynomials, the highest power first. erf(x)/x in x², on |x| ≤ 4, to a relative 3e-8:
_ERF_NUMERATOR = (1.98674562e-06, 0.000284567075, 0.00388345061, 0.0531020683, 0.193547712, 1.12837914)
_ERF_DENOMINATOR = (3.74198564e-05, 0.00118559476, 0.0152074647, 0.11535107, 0.504859749, 1.0)
_ERF_REACH = 4
# Φ(−x)·exp(x²/2), from 0 to where Φ(−x) underflows float32, to a relative 1e-8:
_TAIL_NUMERATOR = (0.39894691, 3.9381161, 17.7588993, 42.4789549, 48.4593368)
_TAIL_DENOMINATOR = (1.0, 9.87201802, 45.5004518, 116.544978, 162.287864, 96.9186731)
_TAIL_REACH = 14.5
_MILLS_FROM, _MILLS_TERMS = 30.0, 8  # the next term is then below 1e-17


def _in_float32_only(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: function(x) if x.dtype == np.float32 else None


def _erf(x: Any) -> Any:
    x = np.clip(x, -_ERF_REACH, _ERF_REACH)
    return np.clip(x * horner(_ERF_NUMERATOR, x * x) / horner(_ERF_DENOMINATOR, x * x), -1, 1)


def _ndtr(x: Any) -> Any:
    """Φ, with the relative accuracy of its lower tail. A derivative that has the density shares the exponential."""
    size = np.minimum(np.abs(x), _TAIL_REACH)
    tail = horner(_TAIL_NUMERATOR, size) / horner(_TAIL_DENOMINATOR, size) * np.exp(-0.5 * (x * x))
    return np.abs((x > 0) - tail)


def _rgamma(x: Any) -> Any:
    return np.where(is_pole(x), 0.0, 1 / library_function("gamma")(x))


@in_float64
def _digamma(x: Any) -> Any:
    """By reflection to the right of 1/2, the recurrence from there, and the asymptotic series."""
    right = np.maximum(x, 1 - x)
    far = right + FAR
    series = [float(b / (2 * k)) for k, b in enumerate(BERNOULLI, 1)][::-1]
    value = np.log(far) - 0.5 / far - horner([*series, 0.0], 1 / (far * far)) - sum(1 / (right + k) for k in range(FAR))
    return np.where(x >= 0.5, value, value - math.pi / np.tan(math.pi * (x - np.rint(x))))


@in_float64
def _log_ndtr(x: Any) -> Any:
    """From Φ itself while that is a normal float, and beyond by the asymptotic series of Mills' ratio."""
    tail, far = library_function("ndtr")(-np.abs(x)), np.minimum(x, -_MILLS_FROM)
    series = [(-1.0) ** k * math.prod(range(1, 2 * k, 2)) for k in reversed(range(_MILLS_TERMS))]
    beyond = np.log(horner(series, 1 / (far * far)) / (-math.sqrt(2 * math.pi) * far)) - 0.5 * far * far
    return np.where(x > 0, np.log1p(-tail), np.where(x < -_MILLS_FROM, beyond, np.log(tail)))


def _hurwitz_zeta(s: float, x: Any) -> Any:
    """Σ (x + k)^−s over k ≥ 0, for x > 0 and a constant s > 1, by the Euler–Maclaurin formula."""
    far = x + FAR
    series = [
        float(b / math.factorial(2 * k)) * math.prod(s + j for j in range(2 * k - 1))
        for k, b in enumerate(BERNOULLI, 1)
    ]
    tail = far ** (1 - s) * (1 / (s - 1) + 0.5 / far + horner([*series[::-1], 0.0], 1 / (far * far)))
    return sum(((x + k) ** -s for k in reversed(range(FAR))), tail)


ON_PROCESSOR: Substitutes = {"erf": _in_float32_only(_erf), "ndtr": _in_float32_only(_ndtr)}
ON_GPU: Substitutes = {
    "log_ndtr": _log_ndtr,
    "rgamma": _rgamma,
    "psi": _digamma,
    "_zeta": _hurwitz_zeta,
    "_riemann_zeta": zeta_by_sums,
}
