"""What a formula's own structure says about where it has kinks, singularities and narrow features."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.endings import power_law
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_value
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.primitives import PRIMITIVES, primitive
from theorycalc.formula.singularities import Guard
from theorycalc.formula.tree import Expr

# An argument that moves by no more than this across a panel cannot hide its function's shape from the samples.
MAX_SWING = 16.0
_SEED_OFFSETS: tuple[float, ...] = 0, 1.5, 3, 6, 12, 24  # in widths, on each side of a feature's centre
_INNER_OFFSETS, _OUTER_OFFSETS = (0.75,), (33.0, 42.0)  # for a function with singularities at ±i, or with a long tail
_BELL_OFFSETS = 0, 1.5, 3, 4.5, 5.625, 6.75  # for a function of a square, which then swings little until it is past 45
_END_PEAK = 1 / 32  # of the next step: how far a parabola rises between the two samples at an end of a panel
_SEED_PANEL, _MOST_WAVE_SEEDS = 6.0, 300  # radians, roughly: such edges include the octaves of a mesh
_STEP_PROBES = 64
_WIDE = 1e-2
_CENTRED = 1e-6  # widths from 0: an edge at such a centre would make a sliver, which passes for a fine feature
_FEW_FEATURES = 8  # up to so many keep their own edges, at little cost


@dataclass
class Landmarks:
    """``roots`` maps each zero of an affine guard to its kind; ``seeds`` are other places worth a panel's edge."""

    roots: dict[float, str]
    seeds: list[float]
    guards: list[Guard]  # those that are not affine, and the affine ones that bound the domain
    arguments: list[tuple[Expr, float, float]]  # of smooth primitives, each with the range where it matters

    @property
    def may_blow_up(self) -> bool:
        """Whether any kink may be a singularity too, as that of abs(x) is in 1/abs(x)."""
        return any(guard.kind != "kink" for guard in self.guards)

    @property
    def watched(self) -> list[Expr]:
        """The subexpressions that ``suspects`` and ``crossings`` read, in their order."""
        sizes = (_size(guard.expr) for guard in self.guards)
        return [*(expr for expr, _, _ in self.arguments), *(guard.expr for guard in self.guards), *sizes]

    def suspects(self, watched: list[Array], left: Array, right: Array) -> np.ndarray | None:
        """For panels of samples in rows: whether an argument sweeps through its active range too fast to be seen.

        It is None if none does. Where it overflows, only a wide panel counts: to close in on that place would make it
        a kink.
        """
        hidden = None
        for (argument, low, high), values in zip(self.arguments, watched, strict=False):
            is_line = affine_parts(argument) is not None
            first, last = values[:, 0], values[:, -1]
            top, bottom = (
                (np.maximum(first, last), np.minimum(first, last)) if is_line else (values.max(1), values.min(1))
            )
            swings = top - bottom > MAX_SWING
            if not np.count_nonzero(swings):
                continue
            if np.count_nonzero(overflows := top - bottom == np.inf):
                swings &= are_wide(left, right) | ~overflows
            if low < -100 and math.isfinite(low):  # an exponential matters within e⁻⁴⁵ of its largest value
                low = max(low, min(0.0, float(np.fmax.reduce(top, initial=-np.inf))) - 45)
            if not is_line:
                top, bottom = _between_samples(values, top, bottom)
            swings &= (top >= low) & (bottom <= high)
            if np.count_nonzero(swings):
                hidden = swings if hidden is None else hidden | swings
        return hidden

    def signs(self, watched: list[Array]) -> list[Array]:
        """Each guard's values, with those that are lost in rounding set to zero."""
        start, count = len(self.arguments), len(self.guards)
        pairs = zip(watched[start : start + count], watched[start + count :], strict=True)
        return [np.where(np.abs(g) > 4 * EPS * size, g, 0.0) if np.isfinite(size).all() else g for g, size in pairs]


def are_wide(left: Array, right: Array) -> np.ndarray:
    """Whether each panel is so, beside its distance from 0."""
    return np.asarray(right - left > _WIDE * np.maximum(np.abs(left), np.abs(right)))


def _between_samples(values: Array, top: Array, bottom: Array) -> tuple[Array, Array]:
    """How far each row may rise and fall unseen. Any peak among the samples may stand for a higher one beside it."""
    steps = values[:, 1:] - values[:, :-1]
    sizes, rises, inner = np.abs(steps), steps > 0, values[:, 1:-1]
    pad, beside_ends = sizes.max(axis=1), np.fmax(sizes[:, 1], sizes[:, -2]) * _END_PEAK
    peaks = np.where(rises[:, :-1] > rises[:, 1:], inner, -np.inf).max(axis=1)
    troughs = np.where(rises[:, :-1] < rises[:, 1:], inner, np.inf).min(axis=1)
    beside_ends[beside_ends == np.inf] = 0
    return np.fmax(top + beside_ends, peaks + pad), np.fmin(bottom - beside_ends, troughs - pad)


def landmarks(expr: Expr | None) -> Landmarks:
    found = Landmarks({}, [], [], [])
    features: dict[tuple[float, float], set[float]] = {}
    for node in tree.nodes(expr) if expr is not None else ():
        if not node.symbols or node.op in ("symbol", "add", "mul"):
            continue
        for guard in _guards(node):
            line = root_and_width(guard.expr)
            if line and found.roots.get(line[0], "kink") == "kink":
                found.roots[line[0]] = guard.kind
            if guard.expr.symbols and guard not in found.guards and (not line or guard.kind == "domain"):
                found.guards.append(guard)
        argument, active = node.args[0], facts.active if (facts := primitive(node.op)) else None
        if node.op == "pow" and (node.args[1].symbols or abs(constant_value(node.args[1])) > 32):
            argument, active = node.args[1] * tree.call("log", tree.call("abs", argument)), PRIMITIVES["exp"].active
        if active:
            found.arguments.append((argument, *active))
            line = root_and_width(argument)
            if line and math.isfinite(active[0]):
                line = (0.0, line[1]) if abs(line[0]) < _CENTRED * line[1] else line
                features[line] = features.get(line, set()) | _offsets(*line, *active)
            elif -math.inf < active[0] < -MAX_SWING and (bell := _squared_line(argument)):
                features[bell] = features.get(bell, set()) | {side * k for k in _BELL_OFFSETS for side in (1, -1)}
    found.seeds = _seeds(features)
    return found


def _squared_line(expr: Expr) -> tuple[float, float] | None:
    """``root_and_width`` of the line whose square the formula is, up to its sign."""
    *factors, square = expr.args if expr.op == "mul" else (expr,)
    if singularities.whole_exponent(square) != 2 or any(factor.symbols for factor in factors):
        return None
    line, size = root_and_width(square.args[0]), abs(math.prod(map(constant_value, factors)))
    return (line[0], line[1] / math.sqrt(size)) if line and 0 < size < math.inf else None


def _offsets(centre: float, width: float, low: float, high: float) -> set[float]:
    """Where a function of a line needs edges, in widths from its centre. Each saves a round of refinement."""
    reach = max(-low, high)
    offsets = _SEED_OFFSETS if centre or width < 0.5 else _SEED_OFFSETS[-2:] if reach > MAX_SWING else ()
    offsets += _OUTER_OFFSETS if reach > _SEED_OFFSETS[-1] else _INNER_OFFSETS if reach <= 1 else ()
    return {sign * offset for offset in offsets for sign in (1, -1)}


def _seeds(features: dict[tuple[float, float], set[float]]) -> list[float]:
    """Edges around features, each a centre and a width with its offsets.

    Many features would cut each other's panels into slivers, so theirs move to a grid of about their width.
    """
    seeds = [(centre + k * width, width) for (centre, width), offsets in features.items() for k in offsets]
    if len(features) <= _FEW_FEATURES:
        return [place for place, _ in seeds]
    return sorted(
        {
            place - math.remainder(place, 2.0 ** (math.frexp(width)[1] - 1))
            for place, width in seeds
            if math.isfinite(place)
        }
    )


def _size(guard: Expr) -> Expr:
    """That by which a guard is rounded. The sine that guards a staircase takes on the rounding of its argument."""
    may_linger = singularities.is_wave(guard) and affine_parts(guard.args[0]) is None
    return singularities.uncancelled_size(guard.args[0] if may_linger else guard)


@lru_cache(maxsize=1024)
def root_and_width(expr: Expr) -> tuple[float, float] | None:
    """(root, 1/|slope|) of an affine expression."""
    parts = affine_parts(expr)
    slope = constant_value(parts[0]) if parts else 0.0
    if not parts or not slope:
        return None
    root = -_quotient(parts[1], parts[0]) if parts[1] is not tree.ZERO else 0.0
    return (root, 1 / abs(slope)) if math.isfinite(root) else None


def _quotient(above: Expr, below: Expr) -> float:
    """The nearest float to that of two constants."""
    if above.op == below.op == "number":
        (a, b), (c, d) = above.value.as_integer_ratio(), below.value.as_integer_ratio()
        with suppress(OverflowError):
            return a * d / (b * c)
    return constant_value(above / below)


def _guards(node: Expr) -> list[Guard]:
    u = node.args[0]
    if node.op == "pow" and not u.symbols:
        return [Guard(u + 0 * tree.X, "domain")] if constant_value(u) < 0 else []
    return singularities.guards(node)


def crossings(guard: Expr, x: Array, values: Array) -> tuple[np.ndarray, Array]:
    """The rows of samples in which the guard changes sign, and its zeros there, to the last bit."""
    signs = np.sign(values)
    # A sample that is exactly zero takes the sign before it, so that a zero on a sample is still a crossing.
    last = np.maximum.accumulate(np.where(signs != 0, np.arange(signs.shape[1]), 0), axis=1)
    signs = np.take_along_axis(signs, last, axis=1)
    rows, columns = np.nonzero(signs[:, 1:] * signs[:, :-1] < 0)
    if not len(rows):
        return rows, np.empty(0)
    before = last[rows, columns]
    low, high, at_low, at_high = x[rows, before], x[rows, columns + 1], values[rows, before], values[rows, columns + 1]
    function, index = array_function(guard), np.arange(len(rows))
    for _ in range(40):
        width, ulp = high - low, np.spacing(np.maximum(np.abs(low), np.abs(high)))
        if (width <= 2 * ulp).all():
            break
        # Points around the secant's zero close the bracket quadratically, and even ones guarantee progress.
        secant = np.nan_to_num(at_low / (at_low - at_high), nan=0.5)[:, None]
        near = secant + np.hstack(
            [np.outer(ulp / np.maximum(width, ulp), [-1, 0, 1]), np.tile(_AROUND, (len(rows), 1))]
        )
        inner = np.sort(np.clip(np.hstack([near, np.tile(_EVEN, (len(rows), 1))]), 0, 1), axis=1)
        points = np.hstack([low[:, None], low[:, None] + width[:, None] * inner, high[:, None]])
        sampled = np.hstack([at_low[:, None], function(points[:, 1:-1]), at_high[:, None]])
        first = np.argmax(sampled * np.sign(at_low)[:, None] <= 0, axis=1)
        high, at_high = points[index, first], sampled[index, first]
        low, at_low = np.where(at_high == 0, high, points[index, first - 1]), sampled[index, first - 1]
    return rows, high


_AROUND = np.array([-1e-2, -1e-4, -1e-8, 1e-8, 1e-4, 1e-2])
_EVEN = np.array([0.25, 0.5, 0.75])


def grazes(values: Array) -> np.ndarray:
    """The rows in which the guard dips so close to zero between samples that it may touch or cross it unseen."""
    size = np.abs(values)
    left, middle, right = size[:, :-2], size[:, 1:-1], size[:, 2:]
    dips = (middle <= left) & (middle <= right) & (middle > 0) & (2 * middle < np.maximum(left, right))
    return np.asarray(dips.any(axis=1))


def frequencies(expr: Expr | None) -> list[float]:
    """The frequencies of the formula's periodic parts that have an affine argument."""
    lines = [(node, root_and_width(node.args[0])) for node in repeating_parts(expr)]
    return [(1 if singularities.is_wave(node) else 2 * math.pi) / line[1] for node, line in lines if line]


def wave_seeds(expr: Expr, low: float, high: float) -> list[float]:
    """Edges that are a few radians of the fastest steady wave apart; none if they would be many."""
    lines = [root_and_width(node.args[0]) for node in repeating_parts(expr) if singularities.is_wave(node)]
    width = min((line[1] for line in lines if line), default=math.inf)
    if any(node.op not in ("add", "mul") and any(map(repeating_parts, node.args)) for node in tree.nodes(expr)):
        width /= 2  # a function of a wave has overtones
    step = _SEED_PANEL * 2.0 ** round(math.log2(width)) if 0 < width < math.inf else math.inf
    if not 0 < (high - low) / step < _MOST_WAVE_SEEDS:
        return []
    return [step * k for k in range(math.ceil(low / step), math.ceil(high / step))]


def far_frequencies(expr: Expr) -> list[float]:
    """The frequencies of the periodic parts whose argument tends to a line on either side, as softplus(5x) does."""
    laws = [(node, power_law(node.args[0], side)) for node in repeating_parts(expr) for side in (1, -1)]
    slopes = [(node, abs(constant_value(law.coefficient))) for node, law in laws if law and law.degree == 1]
    return sorted({(1 if singularities.is_wave(node) else 2 * math.pi) * slope for node, slope in slopes})


def least_steps(expr: Expr | None, low: float, high: float) -> float:
    """How many steps the formula's busiest staircase has between two points, at least, if its argument is smooth."""
    return _most_travel(filter(singularities.is_staircase, repeating_parts(expr)), low, high)


def least_phase(expr: Expr | None, low: float, high: float) -> float:
    """The same for the radians of a wave that speeds up. One with a pole is left out: it is followed only so near."""
    phases = [(node, tree.nodes(node.args[0])) for node in repeating_parts(expr) if singularities.is_wave(node)]
    waves = (node for node, inner in phases if _may_explode(inner))
    return _most_travel(waves, low, high)


def _may_explode(nodes: list[Expr]) -> bool:
    varying = [node for node in nodes if node.symbols]
    return any(map(singularities.is_explosive, varying)) and not any(map(singularities.is_partial, varying))


def _most_travel(parts: Iterable[Expr], low: float, high: float) -> float:
    counts = [0.0]
    for node in parts:
        if not singularities.may_jump(node.args[0]):
            with np.errstate(all="ignore"):
                moves = np.abs(np.diff(array_function(node.args[0])(np.linspace(low, high, _STEP_PROBES))))
            counts.append(float(moves[np.isfinite(moves)].sum()))
    return max(counts)


@lru_cache(maxsize=1024)
def repeating_parts(expr: Expr | None) -> tuple[Expr, ...]:
    """The waves and staircases of a formula."""
    return tuple(node for node in (tree.nodes(expr) if expr else ()) if node.symbols and singularities.repeats(node))
