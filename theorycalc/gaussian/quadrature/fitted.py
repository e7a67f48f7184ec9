"""Gaussian quadrature rules fitted to a function, once it is clear that the integral exists."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.floats import EPS, Array
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.endings import power_law
from theorycalc.formula.singularities import is_explosive, is_partial
from theorycalc.gaussian import heuristics
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.gaussian.quadrature.panels import ORDER, distinct, legendre, panel_rule
from theorycalc.gaussian.quadrature.refinement import resolve
from theorycalc.gaussian.stable_values import StableValues

REACH = 38.0  # standard deviations: the density underflows beyond
BULK = 10.0  # standard deviations: a bounded function's tail is below 1e-22 beyond
_FAR = 1e9
# The inner ones are also a mesh's first edges. Far out the density falls too fast for wide panels.
_NORMAL_EDGES = np.array([0, 1.5, 3, 6, 8, *np.arange(BULK, REACH, 2)])
_MAX_STEADIED = 50_000
_NEGLIGIBLE = 1e-21
_SLIVER = 1e-9  # the width below which a panel is one
_POLE_PEAK, _POLE_GAPS = 0.5, (0, 3, 5, 8, 14)  # the density and two derivatives are below this times exp(−gap²/4)
_HALF_ROUNDINGS = np.full(ORDER - 1, EPS / 2)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def density(z: Array) -> Array:
    return np.asarray(np.exp(-0.5 * z * z) / _ROOT_TWO_PI)


def norm(values: Array) -> float:
    """The Euclidean norm, also of values whose squares overflow or underflow."""
    size = float(np.abs(values).max())
    if not 0 < size < math.inf:
        return size
    scaled = (values / size).ravel()
    return size * math.sqrt(scaled @ scaled)


def normal_edges(reach: float, *more: Array, step: float | None = None) -> Array:
    """Edges on [−reach, reach] that resolve the standard normal density, joined with further ones."""
    grid = _NORMAL_EDGES if step is None else np.arange(0, reach, step)
    edges = np.concatenate([grid, -grid, [-reach, reach], *more])
    return distinct(edges[np.abs(edges) <= reach])


@dataclass(frozen=True)
class Rule:
    """E g(X) ≈ weights · g(nodes) for X = mean + std·z, where g is f times anything slowly varying.

    ``z`` are the standardised nodes, between the standardised ``edges``, and ``values`` are f there. ``noise``
    bounds each value's error. ``missed`` bounds the part of E|f|^power that the rule does not capture.
    """

    nodes: Array
    weights: Array
    values: Array
    z: Array
    edges: Array
    noise: Array
    missed: float
    mesh: Mesh

    @property
    def reach(self) -> float:
        return float(self.edges[-1])


def fit(f: Activation, *, mean: float | Fraction = 0.0, std: float | Fraction = 1.0, power: int = 2) -> Rule:
    """A rule for f under N(mean, std²).

    Raises InputError unless f is real and E|f|^power is finite, and AccuracyError if float64 cannot reach that mean.
    """
    given = mean, std
    mean, std = float(mean), float(std)
    law = f"N({mean:g}, {std * std:g})" if 1e-150 < std < 1e150 else f"N({mean:g}, {std:g}²)"
    problem = f"{f} has no finite {'second moment' if power == 2 else 'mean'} under {law}"
    if not (std > 1e-12 * abs(mean) and std > 1e-250 and abs(mean) + std < 1e90):
        raise AccuracyError(f"float64 cannot resolve {law}: std must exceed 1e-12·|mean|, and both be below 1e90.")
    check_growth(f, power, problem, mean=mean, std=std)
    for bulk in (BULK, REACH):
        mesh = survey(f, mean - REACH * std, mean + REACH * std, (mean - bulk * std, mean + bulk * std))
        check_poles(mesh, power, problem)
        own = (mesh.edges - mean) / std
        if mesh.is_resolved or _tame(mesh, np.maximum(np.maximum(own[:-1], -own[1:]), 0), power):
            break
    edges = normal_edges(REACH, own[:-1])
    rule = rule_on(mesh, edges, mean, std)
    with np.errstate(all="ignore"):
        mass = (np.abs(rule.values) * rule.weights ** (1 / power)) ** power
        panels = np.fmin(mass.reshape(-1, ORDER).sum(axis=1), np.inf)
    reach = _reach(f, edges, panels, problem)
    first, last = bisect_left(listed := edges.tolist(), -reach), bisect_right(listed, reach) - 1
    span, masses = slice(first * ORDER, last * ORDER), panels.tolist()
    missed = _slivers(mesh, mean, std, power, reach) + sum(filter(math.isfinite, masses[:first] + masses[last:]))
    columns = (rule.nodes[span], rule.weights[span], rule.values[span], rule.z[span])
    rule = Rule(*columns, edges[first : last + 1], rule.noise[span], missed, mesh)
    noisy = rule.weights @ rule.noise > 1e-13 * (rule.weights @ np.abs(rule.values))
    return steadied(rule, *given) if noisy else rule


def _slivers(mesh: Mesh, mean: float, std: float, power: int, reach: float) -> float:
    """A bound on what a rule misses on the panels that are not resolved, beside singularities and at jumps."""
    if not len(mesh.kinks) and mesh.is_resolved and mesh.widths.min() >= _SLIVER * std:
        return 0.0
    low, high = (mesh.edges[:-1] - mean) / std, (mesh.edges[1:] - mean) / std
    nearest, narrow = np.maximum(np.maximum(low, -high), 0), high - low < _SLIVER
    with np.errstate(all="ignore"):
        samples, errors, heights = _off_poles(mesh, narrow)
        misses = errors * heights ** (power - 1) * np.minimum(high - low, 1) * density(nearest)
        # The edge at a jump is only as exact as a float.
        jumps = np.abs(samples[1:, 0] - samples[:-1, -1]) * np.maximum(heights[1:], heights[:-1]) ** (power - 1)
        shifts = EPS * (np.abs(mesh.edges[1:-1]) + abs(mean)) / std * density(high[:-1])
        inside = (nearest < reach) & (~mesh.resolved | narrow)
        return float(misses[inside].sum() + (jumps * shifts)[np.abs(high[:-1]) < reach].sum())


def _off_poles(mesh: Mesh, narrow: np.ndarray) -> tuple[Array, Array, Array]:
    """The samples, errors and heights. Where a sample has rounded onto a singular point, the others judge its panel."""
    if not (struck := narrow & ~np.isfinite(mesh.heights)).any():
        return mesh.samples, mesh.errors, mesh.heights
    samples = np.where(struck[:, None] & ~np.isfinite(mesh.samples), np.nan, mesh.samples)
    top, bottom = np.fmax.reduce(samples, axis=1), np.fmin.reduce(samples, axis=1)
    samples = np.where(struck[:, None] & np.isnan(samples), top[:, None], samples)
    return samples, np.where(struck, top - bottom, mesh.errors), np.abs(samples).max(axis=1)


def missed_at_poles(mesh: Mesh, edges: Array) -> Array:
    """What the smoothed function and two derivatives may lack between each two edges.

    Floats come only within a rounding of a pole, and the slivers that are left there can hold a part of the integral.
    """
    narrow = mesh.widths < _SLIVER * np.maximum(np.abs(mesh.edges[1:]), 1)
    with np.errstate(all="ignore"):
        masses = np.nan_to_num((_off_poles(mesh, narrow)[1] * mesh.widths)[narrow], posinf=0)
    places, totals = mesh.edges[1:][narrow], np.append(0, masses.cumsum())
    missed = np.zeros(len(edges) - 1)
    for near, far in pairwise(_POLE_GAPS):
        within = totals[places.searchsorted(edges[1:] + far)] - totals[places.searchsorted(edges[:-1] - far)]
        missed += _POLE_PEAK * math.exp(-near * near / 4) * within
    return missed


def rule_on(mesh: Mesh, edges: Array, mean: float = 0.0, std: float = 1.0) -> Rule:
    """The rule on given standardised edges, which include the mesh's. Rows of edges give rows of rules."""
    z, plain = panel_rule(edges)
    nodes = z if (mean, std) == (0, 1) else mean + std * z
    values = mesh.function(nodes)
    if len(mesh.poles):
        # Beside a singularity a node can round onto it. Such a node has next to no weight.
        spacing = EPS * np.maximum(np.abs(nodes), abs(mean))
        stray = np.isin(nodes, mesh.poles) | (np.isnan(values) & (std * plain < 64 * spacing))
        if stray.any():
            nodes, values = np.where(stray, nodes + 2 * spacing, nodes), values.copy()
            values[stray] = mesh.function(nodes[stray])
    with np.errstate(all="ignore"):
        # A node is rounded too, which moves a steep function by its slope times that rounding.
        rows, widths = values.reshape(*values.shape[:-1], -1, ORDER), std * (edges[..., 1:] - edges[..., :-1])
        widths[widths <= 0] = np.inf
        moves = np.abs(rows[..., 1:] - rows[..., :-1]) @ _HALF_ROUNDINGS / widths
        noise = 2 * EPS * np.abs(values) + (np.abs(nodes) + abs(mean)) * moves.repeat(ORDER, axis=-1)
    return Rule(nodes, plain * density(z), values, z, edges, noise, 0.0, mesh)


def steadied(rule: Rule, mean: float | Fraction = 0.0, std: float | Fraction = 1.0) -> Rule:
    """The rule with a formula's values taken at the unrounded nodes, wherever the rounding adds noise.

    This is slow, and it is for narrow features far from 0, where a float is a coarse measure of position.
    """
    function = rule.mesh.function
    jitter = rule.weights * (rule.noise - 2 * EPS * np.abs(rule.values))
    steep = np.flatnonzero(jitter > EPS * float(rule.weights @ np.abs(rule.values)) / 1e4)
    if not isinstance(function, StableValues) or function.f.expr is None or len(steep) > _MAX_STEADIED:
        return rule
    edges, nodes = list(map(Fraction, rule.edges)), list(map(Fraction, legendre()[0]))
    centre, spread = checks.exact("mean", mean), checks.exact("std", std)
    places = [divmod(int(k), ORDER) for k in steep]
    points = [centre + spread * (edges[p] + (edges[p + 1] - edges[p]) * nodes[n]) for p, n in places]
    values, noise = rule.values.copy(), rule.noise.copy()
    values[steep] = function.precisely(points, values[steep])
    noise[steep] = 2 * EPS * np.abs(values[steep])
    return replace(rule, values=values, noise=noise)


def survey(f: Activation, low: float, high: float, core: tuple[float, float]) -> Mesh:
    """A mesh that covers [low, high], and much more if the formula could be complex or singular far away."""
    risky = f.expr is not None and any(node.symbols and is_partial(node) for node in tree.nodes(f.expr))
    return resolve(f, min(low, -_FAR) if risky else low, max(high, _FAR) if risky else high, core=core)


def _tame(mesh: Mesh, nearest: Array, power: int) -> bool:
    """Whether the unresolved panels, which all lie outside the bulk, carry no weight."""
    if mesh.resolved[nearest < REACH].all():
        return True
    with np.errstate(all="ignore"):
        mass = np.where(nearest < REACH, power * np.log(mesh.heights) - nearest**2 / 2, -np.inf)
    return bool(mass[~mesh.resolved].max() < mass[mesh.resolved].max() - 40)


def _reach(f: Activation, edges: Array, panels: Array, problem: str) -> float:
    """How many deviations carry mass, given each panel's. The function may overflow beyond them."""
    sizes, overflows = np.abs(edges), panels == np.inf
    distance = np.maximum(sizes[:-1], sizes[1:])
    horizon = min(np.minimum(sizes[:-1], sizes[1:])[overflows].tolist(), default=REACH)
    seen = distance <= horizon
    total = sum(panels[seen].tolist())
    reach = max(distance[seen & (panels > _NEGLIGIBLE * total)].tolist(), default=0.0)
    if max(reach, BULK - 1) < horizon and math.isfinite(total):
        return min(max(2 * math.ceil(reach / 2), BULK), horizon)
    if f.expr is None and horizon < 1:
        raise InputError(f"{problem}: it is infinite near x = ±{horizon:.3g}.")
    if f.expr is None and heuristics.diverges(distance[seen], panels[seen], horizon):
        raise InputError(f"{problem}: it grows too fast by x = ±{horizon:.3g}.")
    raise AccuracyError(f"{f} is beyond float64: its values overflow, or its mass lies over {REACH:g} deviations out.")


def check_poles(mesh: Mesh, power: int, problem: str) -> None:
    """Refuse a singularity at which |f|^power is not integrable, from how fast the function grows towards it."""
    if not len(mesh.poles):
        return
    poles = mesh.poles[np.argsort(np.abs(mesh.poles))][:200]
    steps = np.where(poles[:, None] == 0, [1e-30, 1e-60], np.abs(poles[:, None]) * [2.0**-27, 2.0**-37])
    with np.errstate(all="ignore"):
        sizes = np.fmax(*(np.abs(mesh.function(poles[:, None] + side * steps)) for side in (-1, 1)))
        exponents = np.log(sizes[:, 1] / sizes[:, 0]) / np.log(steps[:, 0] / steps[:, 1])
    fatal = ((exponents * power > 0.999) & (sizes[:, 0] > 0)) | np.isinf(sizes[:, 1])
    if fatal.any():
        raise InputError(f"{problem}: it is singular at x = {poles[fatal][0]:.6g}.")


def check_growth(f: Activation, power: int, problem: str, *, mean: float = 0.0, std: float = 1.0) -> None:
    """Refuse a formula for which |f|^power outgrows the density of N(mean, std²)."""
    if f.expr is None or not _may_outgrow_density(f.expr):
        return
    from theorycalc.gaussian.divergence import convergence

    centre, spread = checks.exact("the law", mean), checks.exact("the law", std)
    found = convergence(tree.substitute(f.expr, {"x": centre + spread * tree.X}) ** power)
    if found.diverges and found.where.endswith("∞"):
        raise InputError(f"{problem}: it grows too fast {found.where.replace('z', 'x')}.")
    if found.kind != "finite":
        _check_far_values(f, power, problem, mean, std)


@lru_cache(maxsize=64)
def _may_outgrow_density(expr: tree.Expr) -> bool:
    """False where it is plain that the formula stays below exp(|x|ᵖ) for some p < 2, poles aside."""

    def is_tame(node: tree.Expr, side: int) -> bool:
        if is_explosive(node):
            laws = [power_law(arg, side) for arg in node.args]
            slow = all(law is not None and law.degree < 2 for law in laws)
            return slow or power_law(node, side) is not None or is_bounded(node)
        if node.op == "pow" and node.args[1].value < 0:  # one over something that vanishes fast, as Φ does
            law = power_law(node.args[0], side)
            return law is None or law.coefficient != tree.ZERO
        return True

    functions = [node for node in tree.nodes(expr) if node.symbols and node.op not in ("symbol", "add", "mul")]
    return not all(is_tame(node, side) for node in functions for side in (1, -1))


def is_bounded(expr: tree.Expr) -> bool:
    """Whether interval arithmetic shows the formula to be bounded on the whole line."""
    from theorycalc.formula.numbers.interval_functions import values_over
    from theorycalc.formula.numbers.intervals import EVERYTHING

    with working_precision(64):
        return values_over(expr, EVERYTHING).finite


def _check_far_values(f: Activation, power: int, problem: str, mean: float, std: float) -> None:
    """Where the rules leave the growth undecided, judge it by values far beyond float64's range."""
    assert f.expr is not None
    points = np.array([-1.2345e40, 1.2345e40])
    rough = f(points)
    if np.isfinite(rough).all():
        return
    from flint import arb

    from theorycalc.formula.numbers.balls import ball_function, rational_ball

    with working_precision(512):
        function = ball_function(f.expr)
        centre, spread = (rational_ball(checks.exact("the law", value)) for value in (mean, std))
        for x, overflows in zip(map(arb, points.tolist()), np.isinf(rough), strict=True):
            value = function(x)
            # The integral diverges unless x·|f|^power·density tends to zero.
            excess = power * abs(value).log() + abs(x).log() - (x - centre) ** 2 / (2 * spread**2)
            if excess > -20 or (overflows and not value.is_finite()):
                raise InputError(f"{problem}: it grows too fast as x → {'+' if x > 0 else '−'}∞.")
