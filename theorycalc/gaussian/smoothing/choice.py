"""The smoothed activation by the best means that it allows: a closed form, Fourier series, or a table."""

from copy import copy
from dataclasses import replace

import numpy as np

from theorycalc.core.floats import Array
from theorycalc.formula import tree
from theorycalc.formula.like_terms import collected
from theorycalc.gaussian import heuristics, periodic_parts
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.disguises import undisguised
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.fitted import BULK, REACH
from theorycalc.gaussian.smoothing.base import Smoothing
from theorycalc.gaussian.smoothing.closed import closed_smoothing
from theorycalc.gaussian.smoothing.fast_waves import without_fast_wave
from theorycalc.gaussian.smoothing.series import SeriesSmoothing
from theorycalc.gaussian.smoothing.tabulated import TabulatedSmoothing


def smoothing(f: Activation, scale: float = 1.0, *, beside: Smoothing | None = None) -> Smoothing:
    """The smoothed activation. Raises InputError if it does not exist for every t.

    If it is the slow part of the smoothing ``beside`` it, the work on that is not done again.
    """
    problem = f"{f} has no Gaussian smoothing h(t) = E σ(t + z)"
    for t in (-1e9, 1e9):
        fitted.check_growth(f, 1, problem, mean=t)
    plain = undisguised(f)
    constant, rest = plain.split()
    h = _slow_part(beside, rest, scale) or closed_smoothing(rest, scale) or _with_series(rest, scale, problem)
    h = h or _tabulated(rest if f.expr is not None else _continued(f), scale, problem)
    h.formula = None if h.f.expr is None else plain.expr if h.f.expr == rest.expr else constant + h.f.expr
    h.activation, h.exact_constant = f, terms.plus(h.exact_constant, constant)
    return h


def _slow_part(other: Smoothing | None, f: Activation, scale: float) -> Smoothing | None:
    if not isinstance(other, SeriesSmoothing) or other.scale != scale or other.slow.f.expr is None or f.expr is None:
        return None
    return copy(other.slow) if collected(other.slow.f.expr) == f.expr else None


def _with_series(f: Activation, scale: float, problem: str) -> Smoothing | None:
    """For a sum of periodic functions and of one that does not oscillate, such as floor(x) + tanh(x)."""
    parts = periodic_parts.products(f.expr) if f.expr is not None else None
    waves = [part for part in parts or () if part.frequencies]
    if not parts or not waves or any(part.slow.symbols for part in waves):
        return None
    # Terms of one period are taken together, for they may cancel.
    groups = {
        key: [p.slow * p.periodic for p in waves if p.frequencies == key] for key in (p.frequencies for p in waves)
    }
    found = [periodic_parts.series(collected(tree.add(*group), expand=True), key) for key, group in groups.items()]
    if len(series := [one for one in found if one is not None]) < len(found):
        return None
    constant, rest = replace(f, expr=periodic_parts.steady_sum(parts)).split()
    slow = closed_smoothing(rest, scale) or TabulatedSmoothing(rest, scale, problem)
    return SeriesSmoothing(f, slow, constant, series)


def _tabulated(f: Activation, scale: float, problem: str) -> Smoothing:
    if (calmed := without_fast_wave(f)) is None:
        return TabulatedSmoothing(f, scale, problem)
    h = TabulatedSmoothing(replace(f, expr=calmed.expr), scale, problem, core=max(BULK, *calmed.ends))
    near = min(BULK, *calmed.ends)
    h.own_mesh = fitted.survey(f, -REACH, REACH, (-near, near))
    return h


def _continued(f: Activation) -> Activation:
    """A callable that becomes a line and then overflows, as log(1 + exp(x)) does, kept on its line."""
    ends, slopes = heuristics.straight_ends(f)

    def continued(x: Array) -> Array:
        inside = np.clip(x, *ends)
        return np.asarray(f(inside) + np.where(x < 0, *slopes) * (x - inside))

    return replace(f, function=continued) if np.isfinite(ends).any() else f
