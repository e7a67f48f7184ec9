"""The wells of L beyond the scans of a student that is a function of log |t| far out, from its ``LogLoss``.

On each panel of that function, its range bounds L from both sides. Only the panels that could hold the lowest value get
a grid.
"""

import math

import numpy as np

from theorycalc.core.errors import AccuracyError
from theorycalc.core.floats import EPS, Array
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_value
from theorycalc.gaussian.quadrature.landmarks import repeating_parts
from theorycalc.gaussian.quadrature.mesh import Mesh
from theorycalc.onestep.tau import brackets, tolerances as tol
from theorycalc.onestep.tau.coverage import Scans
from theorycalc.onestep.tau.log_loss import FIRST_LOG, LogLoss, log_loss
from theorycalc.onestep.tau.loss import Loss, LossPoint
from theorycalc.onestep.tau.refine import floor_of
from theorycalc.onestep.tau.tails import Tails

_LAST_FLOAT = math.log(np.finfo(float).max)


def floors(loss: Loss, tails: Tails, scans: Scans) -> list[LossPoint] | None:
    """Those of the wells that could be the deepest, from just before MAX_KAPPA on; None with no form to go by."""
    is_outgrown = tails.kind == "grows" and scans[-1].kappas[-1] < tol.MAX_KAPPA / 2
    if (far := log_loss(loss)) is not None and is_outgrown and _only_grows(far):
        return []
    if far is None or not far.is_borne_out:
        return None
    signs = (1,) if loss.symmetric else (1, -1)
    if tails.kind == "settles" and any(loss.limit(s, tails).value <= tol.PERFECT_FIT * loss.unit**2 for s in signs):
        return []  # nothing lies below 0
    first = math.log(tol.FIRST_LOG_KAPPA)
    edges = np.append(first, far.edges[(far.edges > first) & (far.edges < tol.LAST_LOG / 2)])
    low, high = (np.array(ends) for ends in zip(*(_ranges(mesh, edges) for mesh in far.meshes), strict=True))
    bounds = np.array([_bounds(far, low[::sign], high[::sign]) for sign in signs])
    scanned = loss.target_norm**2 + float(np.add(*brackets.joined_changes(scans)).min())
    ceiling = min(float(bounds[:, 1].min()), scanned) + tol.CLOSED_NOISE * loss.target_norm**2
    varies = (high - low > tol.SETTLED_ULPS * EPS * np.maximum(np.abs(high), loss.h.floor)).any(axis=0)
    found = []
    for sign, (least, _) in zip(signs, bounds, strict=True):
        if tails.kind == "grows" and least[-1] <= ceiling:
            raise AccuracyError(
                f"{loss.student} grows so slowly that against {loss.teacher}, L could still fall beyond "
                f"log |κ| = {tol.LAST_LOG:g}, the limit of the search."
            )
        found += _among(far, sign, _grid(far, edges, (least <= ceiling) & varies))
    return found


def _only_grows(far: LogLoss) -> bool:
    """Whether a student that is too large stays so: each form is a line that has passed its zero.

    A range says nothing of the size of a wave, so the growth of one is trusted.
    """
    if any(repeating_parts(form.expr) for form in far.forms):
        return True
    lines = [affine_parts(form.formula("a line")) for form in far.forms if form.formula("a line").symbols]
    values = [[constant_value(part) for part in line] for line in lines if line is not None]
    return len(values) == len(lines) and all(slope * (slope * FIRST_LOG + offset) > 0 for slope, offset in values)


def _ranges(mesh: Mesh, edges: Array) -> tuple[Array, Array]:
    """The least and the greatest value that the form takes where x has weight, for log |κ| between two edges."""
    first, last = mesh.locate(edges[:-1] + tol.LOG_WINDOW[0]), mesh.locate(edges[1:] + tol.LOG_WINDOW[1])
    spans = np.column_stack([first, last + 1]).ravel()
    with np.errstate(all="ignore"):
        samples = np.clip(mesh.samples, -tol.HUGE, tol.HUGE)
        steps = np.diff(samples)
        turns = (steps.min(axis=1) < 0) & (steps.max(axis=1) > 0)
        margins = np.where(turns, tol.BETWEEN_SAMPLES * np.abs(np.diff(steps)).max(axis=1), 0.0)
        low, high = samples.min(axis=1) - margins, samples.max(axis=1) + margins
    return np.minimum.reduceat(np.append(low, 0), spans)[::2], np.maximum.reduceat(np.append(high, 0), spans)[::2]


def _bounds(far: LogLoss, low: Array, high: Array) -> Array:
    """The least and the greatest L of a student that stays in these ranges, which have rows for x < 0 and x > 0."""
    loss, rule = far.loss, far.loss.rule
    if loss.rescaled:
        return np.outer([0, np.inf], np.ones(low.shape[1]))
    means = loss.side_means
    rest = math.sqrt(rule.weights @ (rule.values - loss.offset - means[(rule.nodes > 0).astype(int)]) ** 2)
    gaps, halves = np.abs((low + high) / 2 - means[:, None]), (high - low) / 2
    middle, spread = np.hypot(rest, np.hypot(*gaps) / math.sqrt(2)), np.hypot(*halves) / math.sqrt(2)
    # By the triangle inequality; and a student that is far from the target's mean on one side is off by that there.
    least = np.maximum(middle - spread, np.hypot(*np.maximum(gaps - halves, 0)) / math.sqrt(2))
    return np.asarray(np.square([least, middle + spread]))


def _grid(far: LogLoss, edges: Array, chosen: np.ndarray) -> Array:
    """Values of log |κ| on the chosen panels, and all along the way on which a sharp feature crosses x."""
    if not chosen.any():
        return edges[:0]
    loss, (before, after) = far.loss, tol.LOG_WINDOW
    left, right = edges[:-1][chosen], edges[1:][chosen]
    if not all(mesh.resolved[: mesh.locate(right[-1] + after) + 1].all() for mesh in far.meshes):
        raise _too_many(far)
    lengths = np.min([mesh.lengths(loss.h.floor)[mesh.locate(left)] for mesh in far.meshes], axis=0)
    counts = np.maximum(np.ceil(tol.LOG_PANEL_POINTS * (right - left) / lengths), 2).astype(int)
    parts = [np.linspace(*panel) for panel in zip(left, right, counts + 1, strict=True)]
    narrow = far.edges[1:][np.diff(far.edges) < tol.SHARP_LOG_PANEL]
    teacher = np.abs(loss.shared.kinks_off_zero)
    for feature in np.concatenate([narrow, *(mesh.kinks for mesh in far.meshes)]):
        steps = np.arange(math.ceil((feature - after) / tol.COARSE_STEP), (feature - before) / tol.COARSE_STEP)
        parts += [tol.COARSE_STEP * steps, feature - np.log(teacher)]
    grid = np.unique(np.concatenate(parts))
    panel = left.searchsorted(grid, side="right") - 1
    if len(grid := grid[(panel >= 0) & (grid <= right[panel])]) > tol.MOST_LOG_VALUES:
        raise _too_many(far)
    return np.asarray(grid)


def _too_many(far: LogLoss) -> AccuracyError:
    return AccuracyError(
        f"beyond |κ| = {tol.FIRST_LOG_KAPPA:g} the loss of {far.loss.student} and {far.loss.teacher} has too many "
        f"wells: the search would need over {tol.MOST_LOG_VALUES:,} values, the limit."
    )


def _among(far: LogLoss, sign: int, grid: Array) -> list[LossPoint]:
    if not len(grid):
        return []
    places = sign * grid[::sign]
    points = [far.evaluate(place) for place in places.tolist()]
    slopes, changes, noise = np.array([(p.slope * abs(p.direction), p.change, p.change_error) for p in points]).T
    ends = brackets.deepest(places, slopes, changes, noise, *brackets.turns(places, slopes, symmetric=False))
    return [_in_kappa(floor_of(far.finely, well, False)) for well in brackets.bracketed(places, slopes, *ends)]


def _in_kappa(point: LossPoint) -> LossPoint:
    """The point at its true κ. Where that overflows, the error stays that of its logarithm."""
    place, u = point.kappa, abs(point.kappa)
    if u >= _LAST_FLOAT:
        return point._replace(kappa=math.copysign(math.inf, place), log_kappa=u)
    size = math.exp(u)
    return point._replace(kappa=math.copysign(size, place), log_kappa=u, step_error=size * (point.step_error + EPS * u))
