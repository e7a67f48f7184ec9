"""A formula whose wave becomes too fast to survive smoothing, replaced by one that has the same smoothing.

Let m be the mean of f over the wave's phase, and w a normal distribution function that rises from 0 to 1 where the wave
is already fast. Then w·(f − m) holds only high frequencies, and smoothing damps it below rounding. So (1 − w)·f + w·m,
which stops oscillating, stands for f. For sin(x²) the change is made between |x| = 12 and 22.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.floats import Array
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import ending
from theorycalc.formula.calculus import affine_parts, derivative
from theorycalc.formula.constants import constant_value
from theorycalc.formula.tree import ONE, Expr, X
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.periodic_parts import Product, combined, mean_of
from theorycalc.gaussian.quadrature.fitted import BULK
from theorycalc.gaussian.quadrature.landmarks import repeating_parts
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.quadrature.refinement import resolve

_DAMPING = 11.0  # frequency × the deviation of the Gaussian that damps it: exp(−11²/2) is 5e-27
_LEAST_FREQUENCY = 24.0  # over twice that, so that the change needs a deviation of about 1/2 at most
_DEVIATIONS = 9.5  # of the change, on each side of its middle: the normal tail beyond is 1e-21
_MOST_SPEEDUP = 4.0  # of the wave across the change: it is then nearly a plain wave on the scale of one deviation
_SLOW_PHASE = 60.0  # radians over any length on which another factor varies: their product leaks about exp(−60)
_MOST_PHASE = 4000.0  # radians up to the end of the change, all of which quadrature has to follow
_STARTS = 2.0 ** np.arange(-6, 11, 1 / 8)  # where the change may begin
_PROVED_SHARE = 0.9  # of the sampled frequency: the damping is then still below 1e-18
_INTERVAL_BITS = 64
_FAR = 1e12  # as far as the mesh of any activation goes


class Calmed(NamedTuple):
    """The replacement. The wave is gone beyond the distances ``ends``, one for each side on which it is fast."""

    expr: Expr
    ends: list[float]


class _Change(NamedTuple):
    """From the formula to its mean, on this ``side`` of 0, between the distances ``start`` and ``end``."""

    side: int
    start: Fraction
    end: Fraction

    def share(self, *, of_mean: bool) -> Expr:
        z = (2 * self.side * X - self.start - self.end) * (Fraction(_DEVIATIONS) / (self.end - self.start))
        if of_mean:
            return tree.call("step", self.side * X - self.start) * tree.call("Phi", z)
        return tree.call("step", self.end - self.side * X) * tree.call("Phi", -z)


def without_fast_wave(f: Activation) -> Calmed | None:
    """None unless one wave or staircase is fast far out, and the formula is slow factors times periodic ones of it."""
    fast = [node for node in repeating_parts(f.expr) if _may_be_fast(node)]
    if f.expr is None or len({(node.args[0], _rate(node)) for node in fast}) != 1:
        return None
    try:
        terms = _separated(f.expr, fast)
        mean = None if terms is None else mean_of(terms)
        if terms is None or mean is None:
            return None
        slope = _rate(fast[0]) * derivative(fast[0].args[0])
        slow = [slope, *(term.slow for term in terms if term.frequencies and term.slow.symbols)]
        # The slope does not show a jump of the phase.
        slow += [node for node in tree.nodes(fast[0].args[0]) if node.symbols and singularities.has_jumps(node.op)]
        meshes = [resolve(replace(f, expr=part), -_FAR, _FAR, core=(-BULK, BULK)) for part in slow]
        changes = [change for side in (-1, 1) if (change := _change(slope, meshes, side))]
    except TheoryCalcError:
        return None
    if not changes:
        return None
    # Each formula is held still where its share is 0, so that it needs no panels there.
    inside, beyond = X, []
    for change in changes:
        side = change.side
        inside = tree.call("min" if side > 0 else "max", inside, side * change.end)
        outside = tree.call("max" if side > 0 else "min", X, side * change.start)
        beyond.append(change.share(of_mean=True) * tree.substitute(mean, {"x": outside}))
    near = tree.mul(tree.substitute(f.expr, {"x": inside}), *(change.share(of_mean=False) for change in changes))
    return Calmed(tree.add(near, *beyond), [float(change.end) for change in changes])


def _rate(node: Expr) -> Expr:
    """Radians for each unit of the argument."""
    return ONE if singularities.is_wave(node) else 2 * tree.PI


def _may_be_fast(node: Expr) -> bool:
    if line := affine_parts(node.args[0]):
        return abs(constant_value(_rate(node) * line[0])) >= _SLOW_PHASE
    slope = derivative(node.args[0])
    return any(
        end.kind == "grows" or (end.limit is not None and abs(constant_value(_rate(node) * end.limit)) >= _SLOW_PHASE)
        for end in (ending(slope, side) for side in (-1, 1))
    )


def _separated(expr: Expr, fast: list[Expr]) -> tuple[Product, ...] | None:
    """Terms that add up to the formula, in whose periodic factors x stands for the argument of the fast nodes."""
    if expr in fast:
        rates = frozenset([_rate(expr)])
        if singularities.is_wave(expr):
            return (Product(ONE, tree.call(expr.op, X), rates),)
        return Product(expr.args[0]), Product(ONE, tree.call(expr.op, X) - X, rates)
    if not any(node in fast for node in tree.nodes(expr)):
        return (Product(expr),)
    parts = [terms for arg in expr.args if (terms := _separated(arg, fast)) is not None]
    if len(parts) < len(expr.args):
        return None
    if expr.op in ("add", "mul") or any(term.slow.symbols for terms in parts for term in terms):
        return combined(expr, parts)
    args = tuple(tree.add(*(term.slow * term.periodic for term in terms)) for terms in parts)
    return (Product(ONE, tree.rebuilt(expr, args), frozenset([_rate(fast[0])])),)


def _change(slope: Expr, meshes: list[Mesh], side: int) -> _Change | None:
    """The nearest change beyond whose start the wave stays fast, and all else smooth beside it.

    ``slope`` is that of the phase. The ``meshes`` are its own, and then those of the slow factors.
    """
    rates = np.nan_to_num(np.abs(meshes[0].function(side * _STARTS)), nan=0.0, posinf=np.inf)
    lowest = np.minimum.accumulate(rates[::-1])[::-1]
    with np.errstate(over="ignore"):
        phases = np.cumsum(rates * np.diff(_STARTS, prepend=0.0))
    for k in np.flatnonzero((lowest >= _LEAST_FREQUENCY) & (phases < _MOST_PHASE)):
        start, frequency = float(_STARTS[k]), float(lowest[k])
        end = start + 2 * _DEVIATIONS * _DAMPING / math.sqrt(frequency**2 - _DAMPING**2)
        last = int(np.searchsorted(_STARTS, end))
        if (
            last < len(_STARTS)
            and rates[k : last + 1].max() <= _MOST_SPEEDUP * frequency
            and all(_is_slow(mesh, side, start, lowest) for mesh in meshes)
            and _stays_above(slope, meshes[0], side, start, _PROVED_SHARE * frequency)
        ):
            return _Change(side, Fraction(start), Fraction(end))
    return None


def _stays_above(slope: Expr, mesh: Mesh, side: int, start: float, least: float) -> bool:
    """Whether |slope| exceeds ``least`` beyond the start. Unless its mesh resolves it out to its limit, that must be
    proved: samples could miss a halt of the wave."""
    beyond = np.maximum(side * mesh.edges[:-1], side * mesh.edges[1:]) > start
    if mesh.resolved[beyond].all() and (limit := ending(slope, side).limit) is not None:
        values = np.append(mesh.samples[beyond], constant_value(limit))
        return bool((values > least).all() or (values < -least).all())
    from flint import arb

    from theorycalc.formula.asymptotics.envelopes import tail

    with working_precision(_INTERVAL_BITS):
        span = tail(slope, side, arb(start)).span
        return bool(span.low > least or span.high < -least)


def _is_slow(mesh: Mesh, side: int, start: float, lowest: Array) -> bool:
    """Whether, beyond the start, the function has no kink and varies slowly beside the ``lowest`` frequencies.

    One that oscillates itself is resolved only so far, and must be slow on the greater part of that range.
    """
    edges = side * mesh.edges[::side]
    beyond = (edges[1:] > start) & np.isfinite(mesh.heights[::side])
    resolved, near = mesh.resolved[::side], np.maximum(edges[:-1], start)
    if (side * mesh.kinks >= start).any() or (beyond & ~resolved & (near < 2 * start + BULK)).any():
        return False
    frequencies = lowest[np.searchsorted(_STARTS, near, "right") - 1]
    lengths = mesh.lengths(getattr(mesh.function, "floor", 0.0))[::side]
    return bool((frequencies[beyond & resolved] * lengths[beyond & resolved] >= _SLOW_PHASE).all())
