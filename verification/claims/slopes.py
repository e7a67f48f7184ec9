"""The power of the size that measured means follow, and what their curvature says of its limit."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from theorycalc.core.floats import Array
from verification.montecarlo.intervals import Slope, fit_slope

# Logarithms of means, and slopes, that differ by less than this are equal but for rounding.
EXACT = 1e-7
# Without noise to judge by, a shape is a rival of the best while its squared misfit is within this factor.
_RIVAL_MISFIT = 10
# A quantity has reached its floor once that is this share of its last value. 1/log log n never looks so flat.
_REACHED = 0.97
# The repeats' scatter is set aside once the means stray from the line by this many times what it explains.
_STRAY = 3
# Noise may pass for curvature with this share of the risk that the confidence allows.
_FALSE_BENDS = 0.1
_FEWEST_DEGREES = 8
_STARTS = 15
# The powers of n by which a bend may fade or grow. One that fades slower than these cannot be told from one that lasts.
_BEND_RATES = (*-np.geomspace(4, 0.05, 40), 0.01, 0.25, 0.5, 1, 2)
# A line, and a bend with its size and its rate, need this many sizes.
_BEND_SIZES = 4
# The shares of the last value among which a floor beneath a logarithm is sought.
_FLOOR_SHARES = np.linspace(0.01, _REACHED, 49)


class Limit(NamedTuple):
    """The slope's limit lies from ``low`` to ``high``, with a further ``doubt`` for what the sizes cannot show.

    ``log_power`` is the power of the logarithm in a curve that fits the means, and ``seen`` describes any curvature.
    ``ahead`` holds the limits that the slope has if it goes on bending as it does at the last sizes: infinite ones if
    the bend is not seen to fade. ``hidden`` is how far a logarithm that the noise hides could move the limit, down and
    up. ``may_level`` says that a floor beneath a logarithm fits better than any curve that decays.
    """

    low: float
    high: float
    doubt: float
    log_power: float = 0.0
    at_floor: bool = False
    seen: str = ""
    ahead: tuple[float, ...] = ()
    hidden: tuple[float, float] = (0.0, 0.0)
    may_level: bool = False


class _Shape(NamedTuple):
    """A curve of three parameters, fitted to the means. ``power`` is the limit of its slope."""

    misfit: float
    power: float
    text: str
    log_power: float = 0.0
    floor: float = 0.0


def fit_line(x: Array, y: Array, variances: Array, repeats: int, confidence: float) -> Slope:
    """The line through the logarithms y of the means, which have the given ``variances``.

    With repeats, their pooled scatter gives the interval, widened if the means stray further from the line than
    that explains. This has many more degrees of freedom than the few sizes have.
    """
    from scipy.special import stdtrit

    line = fit_slope(x, y, confidence=confidence)
    terms = variances * ((x - x.mean()) / np.sum((x - x.mean()) ** 2)) ** 2
    if line.stderr**2 >= _STRAY**2 * terms.sum():
        return line
    degrees = (repeats - 1) * terms.sum() ** 2 / np.sum(terms**2)  # Welch and Satterthwaite
    reach = float(stdtrit(degrees, (1 + confidence) / 2)) * max(math.sqrt(terms.sum()), line.stderr)
    return line._replace(low=line.slope - reach, high=line.slope + reach)


def limit_of_slope(x: Array, y: Array, variances: Array, repeats: int, line: Slope, confidence: float) -> Limit:
    """The line's interval if the means lie straight. Otherwise the span of the limits of the shapes that fit them."""
    from scipy.special import chdtri

    noise = float(variances.mean())
    if not _is_curved(x, y, noise, repeats, confidence):
        return Limit(line.low, line.high, (line.high - line.low) / 2, hidden=_hidden(x, y, noise, line, confidence))
    _, linear, quadratic = np.polynomial.polynomial.polyfit(x - x.mean(), y, 2)
    local = np.diff(y) / np.diff(x)
    first, last = linear + 2 * quadratic * (x[[0, -1]] - x.mean()) if noise else local[[0, -1]]
    floor = _floored(x, y) if last > local.min() else None
    shapes = sorted([*_powers(x, y), floor] if floor and (quadratic > 0 or not noise) else _powers(x, y))
    best = shapes[0]
    exact = best.misfit < EXACT**2 * len(x) and not noise
    ceiling = best.misfit + noise * chdtri(1, 1 - confidence) if noise else _RIVAL_MISFIT * best.misfit
    rivals = [best] if exact else [shape for shape in shapes if shape.misfit <= ceiling]
    seen = f"the slope bends from {first:.3g} to {last:.3g}, as it would for {' or for '.join(s.text for s in rivals)}."
    # The floor must be seen, not foretold: the last step is level too.
    if best.floor >= _REACHED * math.exp(y[-1]) and local[-1] > _REACHED - 1:
        return Limit(0.0, 0.0, 0.0, at_floor=True, seen=seen)
    if exact and not best.floor:
        return Limit(best.power, best.power, 0.0, best.log_power, seen=seen)
    powers = [float(last), *(shape.power for shape in rivals)]
    error = (line.high - line.low) / 2 if noise else 0.0
    log_power = max((shape.log_power for shape in rivals), key=abs)
    ahead = () if exact else _limits_ahead(x, y, noise, confidence)
    if any(map(math.isinf, ahead)):
        seen += " The bend is not seen to fade, so the slope may go much further. Larger sizes would tell."
    better = best.misfit - noise * chdtri(1, 1 - confidence) if noise else best.misfit / _RIVAL_MISFIT
    masked = None if exact else _masked_floor(x, y, better)
    if masked:
        seen += f" A floor near {masked:.2g} beneath a logarithm fits better still."
    doubt = error + float(np.ptp(powers))
    low, high = min(powers) - error, max(powers) + error
    return Limit(low, high, doubt, log_power, seen=seen, ahead=ahead, may_level=bool(masked))


def _with_logarithm(x: Array) -> Array:
    """The columns of c·n^p·(log n)^q on logarithmic axes, for sizes above 1."""
    return np.column_stack([np.ones_like(x), x, np.log(x)])


def _hidden(x: Array, y: Array, noise: float, line: Slope, confidence: float) -> tuple[float, float]:
    """How far below and above the line's interval p may lie, if means that look straight are n^p·(log n)^q.

    Enough noise hides any q, so this is at most the slope that one factor of log n has at the last size.
    """
    from scipy.special import ndtri

    x, y = x[x > 0], y[x > 0]
    if len(x) < _BEND_SIZES:
        return 0.0, 0.0
    misfit, (_, power, _) = _regress(_with_logarithm(x), y)
    spread = math.sqrt(noise or misfit / (len(x) - 3)) * np.linalg.norm(np.linalg.pinv(_with_logarithm(x))[1])
    reach, most = float(ndtri((1 + confidence) / 2) * spread), 1 / max(x[-1], 1)
    below, above = np.clip([line.low - (power - reach), power + reach - line.high], 0, most)
    return float(below), float(above)


def _masked_floor(x: Array, y: Array, ceiling: float) -> float | None:
    """The floor of the best f + c·n^p·(log n)^q with p < 0 < q, if its misfit is below the ``ceiling``.

    The logarithm bends the slope down and the floor bends it up, so the two together look like a weaker logarithm.
    """
    from scipy.optimize import minimize_scalar

    x, y = x[x > 0], y[x > 0]
    if len(x) < _BEND_SIZES or y[-1] > y.min():
        return None

    def fit(share: float) -> tuple[float, Array]:
        rest = 1 - share * np.exp(y[-1] - y)
        coefficients = _regress(_with_logarithm(x) * rest[:, None], (y + np.log(rest)) * rest)[1]
        fitted = np.logaddexp(y[-1] + math.log(share), _with_logarithm(x) @ coefficients)
        return float(np.sum((fitted - y) ** 2)), coefficients

    k = int(np.argmin([fit(share)[0] for share in _FLOOR_SHARES]))
    bounds = _FLOOR_SHARES[[max(k - 1, 0), min(k + 1, len(_FLOOR_SHARES) - 1)]]
    share = minimize_scalar(lambda share: fit(share)[0], bounds=bounds, method="bounded").x
    misfit, (_, power, logs) = fit(share)
    return float(share * math.exp(y[-1])) if misfit < ceiling and power < 0 < logs else None


def _limits_ahead(x: Array, y: Array, noise: float, confidence: float) -> tuple[float, ...]:
    """The slope's limits on the curves a + p·x + c·exp(rate·x) that fit the last sizes, as many as any of them fits.

    This is Aitken's extrapolation, with noise. Unlike the shapes, it does not presume that the bend is mostly over.
    """
    from scipy.special import chdtri

    for count in range(len(x) if noise else _BEND_SIZES, _BEND_SIZES - 1, -1):
        fits = [_bend(x[-count:], y[-count:], rate) for rate in _BEND_RATES]
        least = min(misfit for misfit, _ in fits)
        if count == _BEND_SIZES or least <= noise * chdtri(count - _BEND_SIZES, 1 - confidence):
            break
    return tuple(limit for misfit, limit in fits if misfit <= least + noise * chdtri(1, 1 - confidence))


def _bend(x: Array, y: Array, rate: float) -> tuple[float, float]:
    """The misfit of the best a + p·x + c·exp(rate·x), and the limit of its slope."""
    bend = np.exp(rate * (x - x[0 if rate < 0 else -1]))
    misfit, (power, _, size) = _regress(np.column_stack([np.vander(x - x.mean(), 2), bend]), y)
    return misfit, float(power) if rate < 0 or abs(size) < EXACT else math.copysign(math.inf, size)


def _is_curved(x: Array, y: Array, noise: float, repeats: int, confidence: float) -> bool:
    """Whether a parabola fits significantly better than a line; or, without noise, the slope moves steadily."""
    from scipy.special import stdtrit

    turns = np.diff(np.diff(y) / np.diff(x))
    if np.abs(turns).max() < EXACT:
        return False
    # A floor or a second term can turn the slope back, so only the larger sizes need agree.
    late = turns[-max(2, len(turns) // 2) :] if repeats > 1 else turns
    if not noise and ((late > -EXACT).all() or (late < EXACT).all()):
        return True
    straight, bent = (_regress(np.vander(x - x.mean(), terms), y)[0] for terms in (2, 3))
    scatter, degrees = bent / (len(x) - 3), len(x) - 3
    # Means that stray from a parabola too, as steps do, are judged by that scatter, once there are enough to show it.
    if noise and (scatter < noise or degrees < _FEWEST_DEGREES):
        scatter, degrees = noise, len(x) * (repeats - 1)
    return bool(straight - bent > stdtrit(degrees, _FALSE_BENDS * (1 - confidence) / 2) ** 2 * scatter)


def _regress(columns: Array, y: Array) -> tuple[float, Array]:
    """The sum of squared residuals, and the coefficients."""
    coefficients = np.linalg.lstsq(columns, y, rcond=None)[0]
    return float(np.sum((columns @ coefficients - y) ** 2)), np.asarray(coefficients, dtype=float)


def _powers(x: Array, y: Array) -> list[_Shape]:
    """A power with a fading correction, and a power times one of the logarithm."""
    shapes = [min(_corrected(x, y, rate, sign) for rate in (0.5, 1, 2) for sign in (1, -1))]
    above_one = x > 0
    if above_one.sum() > 3:
        misfit, (_, power, logs) = _regress(_with_logarithm(x[above_one]), y[above_one])
        text = f"a logarithm, n^{_shown(power)}·(log n)^{_shown(logs)}"
        shapes.append(_Shape(misfit, float(power), text, log_power=float(logs)))
    return shapes


def _corrected(x: Array, y: Array, rate: float, sign: int) -> _Shape:
    """The best c·n^p·(1 + b·n^−rate)^sign."""
    from scipy.optimize import least_squares

    columns, fading = np.vander(x - x.mean(), 2), np.exp(-rate * (x - x[0]))

    def residuals(size: Array) -> Array:
        rest = y - sign * np.log1p(np.expm1(size[0]) * fading)
        return np.asarray(columns @ _regress(columns, rest)[1] - rest)

    # A correction that is still the larger term at the last size would let the limit be anything.
    most = math.log1p(min(1 / max(fading[-1], 1e-300), 1e100))
    # The misfit has several dips, so the fit starts from the lowest point of a scan.
    start = min(np.linspace(0, most, _STARTS + 2)[1:-1, None], key=lambda size: np.sum(residuals(size) ** 2))
    fit = least_squares(residuals, start, bounds=(-10, most), xtol=1e-14, ftol=1e-14, gtol=1e-14)
    misfit, (power, _) = _regress(columns, y - sign * np.log1p(np.expm1(fit.x[0]) * fading))
    return _Shape(misfit, float(power), f"n^{_shown(power)} with a correction that fades")


def _floored(x: Array, y: Array) -> _Shape | None:
    """The best f + c·n^p with p < 0, if its floor f is positive."""
    from scipy.optimize import least_squares

    if not 0 < y[0] - y[-1] < math.log(1e150):
        return None
    weights, ones = np.exp(y[-1] - y), np.ones_like(y)

    def columns(power: float) -> Array:
        return np.column_stack([weights, weights * np.exp(power * (x - x[0]))])

    def residuals(power: Array) -> Array:
        return np.asarray(columns(power[0]) @ _regress(columns(power[0]), ones)[1] - 1)

    start = min((np.diff(y) / np.diff(x)).min(), -0.1)
    power = least_squares(residuals, [start], bounds=(-np.inf, 0), xtol=1e-14, ftol=1e-14, gtol=1e-14).x[0]
    misfit, (share, _) = _regress(columns(power), ones)
    floor = float(share * math.exp(y[-1]))
    return _Shape(misfit, 0.0, f"a floor, {floor:.3g} + c·n^{_shown(power)}", floor=floor) if floor > 0 else None


def _shown(power: float) -> str:
    return f"{round(power, 3) + 0.0:g}"
