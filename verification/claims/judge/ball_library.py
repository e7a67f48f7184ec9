"""Ball versions of the functions of ``math``, NumPy and SciPy that claims use most."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from flint import arb, arb_mat

from verification.claims.judge.ball_numbers import FUNCTIONS, Precise, ball_of, meet_matrix, rounded, spend

# Arb multiplies matrices about this many times as fast, for each product of entries, as a ``Precise`` does.
_MATRIX_SPEED = 100
# A function that Arb sums as a hypergeometric series costs about this many operations.
_SERIES_COST = 100
# Past this order or shape, such a series may take minutes.
_LARGEST_ORDER = 10**4
# Some way past this, Arb only bounds the erfc of a number that is not exact.
_FAR_TAIL = 10**4


def _elementwise(function: Callable[..., arb]) -> Callable[..., Any]:
    def lifted(*args: object) -> Precise:
        balls = [ball_of(arg) for arg in args]
        return Precise(function(*balls) if all(ball.is_finite() for ball in balls) else arb.nan())

    return lambda *args: np.frompyfunc(lifted, len(args), 1)(*args)


def _series(method: str, **options: int) -> Callable[..., arb]:
    """One of Arb's methods, with its argument last as in SciPy."""

    def function(*args: arb) -> arb:
        spend(_SERIES_COST)
        if not all(abs(order) < _LARGEST_ORDER for order in args[:-1]):
            raise TypeError("the order is too large for high precision")
        value: arb = getattr(args[-1], method)(*args[:-1], **options)
        return _narrow(value)

    return function


def _narrow(value: arb) -> arb:
    if not value.is_finite():
        raise TypeError("high precision gives no value, though floats may")
    return value


def _erfc(x: arb) -> arb:
    return (x * x).gamma_upper(0.5) / arb.pi().sqrt() if x > _FAR_TAIL else x.erfc()


def _incomplete_gamma(method: str) -> Callable[[arb, arb], arb]:
    """Arb continues it to negative numbers, where SciPy has no value."""
    function = _series(method, regularized=1)
    return lambda shape, x: arb.nan() if shape < 0 or x < 0 else function(shape, x)


def _normal_cdf(x: arb) -> arb:
    return _erfc(-x / arb(2).sqrt()) / 2


def _normal_log_cdf(x: arb) -> arb:
    return (-_normal_cdf(-x)).log1p() if x > 0 else _normal_cdf(x).log()


def _normal_quantile(p: arb) -> arb:
    return -arb(2).sqrt() * (2 * p).erfcinv()


def _binomial(n: arb, k: arb) -> arb:
    return _narrow((n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma())


def _log_gamma(x: arb) -> arb:
    return x.lgamma() if x > 0 else abs(x.gamma()).log()


_ON_BALLS: dict[str, Callable[..., arb]] = {
    **FUNCTIONS,
    **{name.replace("arc", "a"): function for name, function in FUNCTIONS.items()},
    **{name: operator.methodcaller(name) for name in ("erf", "erfinv", "erfcinv", "gamma", "rgamma")},
    "log": lambda x, base=None: x.log() if base is None else x.log() / base.log(),
    **dict.fromkeys(("lgamma", "gammaln"), _log_gamma),
    **dict.fromkeys(("psi", "digamma"), operator.methodcaller("digamma")),
    "loggamma": operator.methodcaller("lgamma"),
    "beta": lambda x, y: x.gamma() * y.gamma() / (x + y).gamma(),
    "betaln": lambda x, y: _log_gamma(x) + _log_gamma(y) - _log_gamma(x + y),
    "binom": _binomial,
    "expit": lambda x: 1 / (1 + (-x).exp()),
    "logit": lambda p: (p / (1 - p)).log(),
    "exp2": lambda x: arb(2) ** x,
    "logaddexp": lambda x, y: (x.exp() + y.exp()).log(),
    "erfc": _erfc,
    "erfcx": lambda x: (x * x).exp() * _erfc(x),
    "ndtr": _normal_cdf,
    "log_ndtr": _normal_log_cdf,
    "ndtri": _normal_quantile,
    "hypot": lambda *xs: sum((x * x for x in xs), arb(0)).sqrt(),
    **{f"{kind}v": _series(f"bessel_{kind}") for kind in "ijky"},
    **{f"i{order}": partial(_series("bessel_i"), arb(order)) for order in (0, 1)},
    "gammainc": _incomplete_gamma("gamma_lower"),
    "gammaincc": _incomplete_gamma("gamma_upper"),
}
# By the name of the ufunc, or of the function of ``math``.
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: _elementwise(function) for name, function in _ON_BALLS.items()},
    **{name: np.frompyfunc(partial(rounded, name), 1, 1) for name in ("floor", "ceil", "trunc", "rint")},
    "pow": pow,
    "fsum": sum,
}


def _matrix(rows: Any) -> arb_mat:
    entries = np.asarray(rows, dtype=object)
    height, width = entries.shape
    meet_matrix()
    spend(entries.size + height * entries.size // _MATRIX_SPEED)
    return arb_mat(height, width, [ball_of(entry) for entry in entries.flat])


def _array(matrix: arb_mat) -> Any:
    return np.array([Precise(entry) for entry in matrix.entries()]).reshape(matrix.nrows(), matrix.ncols())


def _solve(matrix: Any, right: Any) -> Any:
    return _array(_matrix(matrix).solve(_matrix(np.reshape(right, (len(right), -1))))).reshape(np.shape(right))


# The other functions, by the start of their module's name and their own. An option that they lack ends the run.
OTHERS: dict[tuple[str, str], Callable[..., Any]] = {
    ("scipy.special", "comb"): _elementwise(lambda n, k: arb(0) if k < 0 or k > n else _binomial(n, k)),
    ("scipy.special", "factorial"): _elementwise(lambda n: arb(0) if n < 0 else (n + 1).gamma()),
    **{
        (f"{library}.linalg", name): function
        for library in ("numpy", "scipy")
        for name, function in (
            ("det", lambda matrix: Precise(_matrix(matrix).det())),
            ("inv", lambda matrix: _array(_matrix(matrix).inv())),
            ("solve", _solve),
        )
    },
}


def _normal_log_density(z: arb, scale: arb) -> arb:
    return -z * z / 2 - (scale * (2 * arb.pi()).sqrt()).log()


_NORMAL: dict[str, Callable[[arb, arb, arb], arb]] = {
    "pdf": lambda x, loc, scale: _normal_log_density((x - loc) / scale, scale).exp(),
    "logpdf": lambda x, loc, scale: _normal_log_density((x - loc) / scale, scale),
    "cdf": lambda x, loc, scale: _normal_cdf((x - loc) / scale),
    "sf": lambda x, loc, scale: _normal_cdf((loc - x) / scale),
    "logcdf": lambda x, loc, scale: _normal_log_cdf((x - loc) / scale),
    "logsf": lambda x, loc, scale: _normal_log_cdf((loc - x) / scale),
    "ppf": lambda p, loc, scale: loc + scale * _normal_quantile(p),
    "isf": lambda p, loc, scale: loc - scale * _normal_quantile(p),
}


class BallNormal:
    """``scipy.stats.norm`` on balls. Calling it fixes the mean and the standard deviation."""

    def __init__(self, loc: object = 0, scale: object = 1) -> None:
        self._loc, self._scale = loc, scale

    def __call__(self, loc: object = 0, scale: object = 1) -> BallNormal:
        return BallNormal(loc, scale)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _NORMAL:
            raise AttributeError(f"{name} is not available in high precision")
        method = _elementwise(lambda x, loc, scale: _NORMAL[name](x, loc, scale) if scale > 0 else arb.nan())
        return lambda x, loc=self._loc, scale=self._scale: method(x, loc, scale)
