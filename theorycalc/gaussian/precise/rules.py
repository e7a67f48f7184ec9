"""Gauss–Legendre rules with proved error bounds, fitted to a formula's pieces.

If an integrand is analytic and at most M in size inside the Bernstein ellipse of ratio ρ around a panel of
half-width r, the n-point rule errs by at most (64/15)·M·r·ρ^(2−2n)/(ρ² − 1).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache

from flint import acb, arb, ctx

from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.envelopes import Growth, TailForm, growth
from theorycalc.formula.numbers.balls import INFINITY, on_balls, upper
from theorycalc.formula.numbers.boxes import ellipse, on_boxes
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.series import taylor
from theorycalc.formula.tree import Expr, X
from theorycalc.gaussian.precise.pieces import Piece
from theorycalc.gaussian.precise.roots import RealPoint, multiplicity

MAX_NODES = 300_000
MAX_PANELS = 30_000
MAX_REACH = 5_000
_FULL_RULE_BITS = 500  # at a higher precision each point costs more, and a rule may have fewer
_RATIOS = (3, 5.5, 12, 40, 1000)

Envelope = Callable[[acb, acb], arb]


@dataclass
class BallRule:
    """Nodes, weights and the formula's values, with a bound on the error of every integrand under the envelope."""

    nodes: list[arb] = field(default_factory=list)
    weights: list[arb] = field(default_factory=list)
    values: list[arb] = field(default_factory=list)
    error: arb = field(default_factory=arb)

    def gaussian_weights(self) -> list[arb]:
        scale = (2 * arb.pi()).rsqrt()
        return [w * (x * x * -0.5).exp() * scale for x, w in zip(self.nodes, self.weights, strict=True)]


def fit(parts: Sequence[Piece], envelope: Envelope, tolerance: arb, *, most_panels: int = MAX_PANELS) -> BallRule:
    """A rule for integrands G(f(x), x), where f is the formula of the pieces. Its error is near the tolerance.

    ``envelope(values, box)`` bounds |G| for f in one complex box and x in another, and is finite only if G is
    analytic there. G is affine in f. If the precision in force is too low, the error is larger.
    """
    most = _degree(min(12 + ctx.prec // 3, 400))
    panels: list[tuple[Expr, arb, arb, int]] = []
    rule, nodes = BallRule(), 0
    stack = [(piece, piece.start.ball, piece.end.ball, 0) for piece in reversed(parts)]
    for _ in range(most_panels):
        if not stack:
            break
        piece, a, b, depth = stack.pop()
        centre, radius = (a + b) / 2, (b - a) / 2
        share = tolerance * 16 / (32 + len(panels)) ** 2  # these sum to about half the tolerance
        degree, error = (0, INFINITY) if piece.doubtful else _plan(piece.branch, centre, radius, envelope, share)
        if degree == 0 or degree > most:
            at_end = a is piece.start.ball or b is piece.end.ball
            divisible = not piece.doubtful and radius > (2**14 if at_end else 2**4) * _uncertainty(centre)
            if divisible and depth > 32 and degree == 0:
                # Halving cannot help where rounding alone makes the formula undefined.
                divisible = on_boxes(piece.branch)(acb(centre)).is_finite()
            thorough = not divisible or depth % 8 == 0
            degree, error = 0, _crude(piece, a, b, envelope, thorough=thorough)
            if divisible and not error <= share:
                if depth > 400 and thorough and not error.is_finite():
                    raise _singular(centre)
                stack += [(piece, centre.mid(), b, depth + 1), (piece, a, centre.mid(), depth + 1)]
                continue
            if not error.is_finite():
                raise _singular(centre)
        rule.error += error
        nodes += degree
        panels.append((piece.branch, centre, radius, degree))
        if nodes > MAX_NODES / max(1, ctx.prec / _FULL_RULE_BITS):
            break
    else:
        nodes = MAX_NODES * most_panels // MAX_PANELS
    if stack:
        raise _too_many_points(stack[-1][1], nodes)
    for branch, centre, radius, degree in panels:
        points = [(centre + radius * x, radius * w) for x, w in _legendre(degree, -(-ctx.prec // 64) * 64)]
        function = on_balls(branch)
        rule.nodes += [x for x, _ in points]
        rule.weights += [w for _, w in points]
        rule.values += [function(x) for x, _ in points]
    return rule


def _uncertainty(x: arb) -> arb:
    return x.rad() + abs(x) * arb(2) ** -ctx.prec


def _too_many_points(place: arb, nodes: int) -> AccuracyError:
    if ctx.prec > _FULL_RULE_BITS:
        return AccuracyError(
            f"at {ctx.prec:,} bits of precision a proved quadrature rule would need more than {nodes:,} points, which "
            "is this program's limit there. Ask for fewer digits."
        )
    return AccuracyError(
        f"the integrand varies too fast near x = {float(place):.6g}: a proved quadrature rule would need more than "
        f"{nodes:,} points, the limit."
    )


def _singular(place: arb) -> AccuracyError:
    return AccuracyError(f"the integrand cannot be proved integrable near x = {round(float(place), 12) + 0.0:.6g}.")


def log2(value: arb) -> float:
    """Roughly the logarithm of a positive ball's upper end, at any size."""
    if not value.is_finite():
        return 1e15
    mantissa, exponent = value.abs_upper().man_exp()
    return math.log2(int(mantissa)) + max(min(int(exponent), 10**15), -(10**15)) if mantissa else -1e15


def _degree(least: int) -> int:
    """The next of a few sizes, so that the nodes are computed seldom."""
    step = 1 << max(least.bit_length() - 4, 1)
    return -(-max(least, 2) // step) * step


@lru_cache(maxsize=256)
def _legendre(degree: int, precision: int) -> list[tuple[arb, arb]]:
    with working_precision(precision + 8):
        half = [arb.legendre_p_root(degree, k, weight=True) for k in range(degree // 2)]
        return [(-x, w) for x, w in half] + half[::-1]


def _plan(branch: Expr, centre: arb, radius: arb, envelope: Envelope, tolerance: arb) -> tuple[int, arb]:
    """The fewest points that meet the tolerance on a panel, and their error; no points if there is no bound."""
    function, best = on_boxes(branch), (0, INFINITY)
    for ratio in _RATIOS:
        box = ellipse(centre, radius, ratio)
        values = function(box)
        bound = envelope(values, box) if values.is_finite() else INFINITY
        if not bound.is_finite():
            break
        factor = bound * radius * 64 / 15 / (arb(ratio) ** 2 - 1)
        degree = _degree(1 + math.ceil(max(log2(factor) - log2(tolerance), 0) / (2 * math.log2(ratio))))
        if best[0] and degree >= best[0]:
            break
        best = degree, upper(factor * arb(ratio) ** (2 - 2 * degree))
        if degree <= 4:
            break
    return best


def _crude(piece: Piece, a: arb, b: arb, envelope: Envelope, *, thorough: bool) -> arb:
    """A bound of the integral of |G| over a panel, with no quadrature. A thorough one can bound a singular end."""
    span = Interval(a, b)
    box, width, values = acb(span.ball()), span.high - span.low, values_over(piece.branch, span)
    if values.finite:
        return upper(envelope(acb(values.ball()), box) * width)
    side = 1 if a is piece.start.ball else -1 if b is piece.end.ball else 0
    if not side or piece.doubtful or not width < 1 or not thorough:
        return INFINITY
    beside = _beside(piece.branch, piece.start if side > 0 else piece.end, side, span)
    mass = (beside * Growth.of(TailForm(beside.start, Interval(1), Fraction(-2)))).integral()
    return upper(envelope(acb(arb(0, 1)), box) * (width + mass))


def _beside(branch: Expr, point: RealPoint, side: int, span: Interval) -> Growth:
    """The growth of the branch at point + side/u, over the interval."""
    start = (1 / (span.high - span.low)).lower()
    known = {X: Growth(start, span)}
    for node in tree.nodes(branch):
        count = multiplicity(node, point) if node.symbols else 0
        terms = taylor(node, span.ball(), count + 1) if count else None
        if terms is not None:
            known[node] = Growth.of(TailForm(start, Interval(terms[count] * side**count), Fraction(-count)))
    return growth(branch, start, known)


def reach(tails: Callable[[arb], arb], tolerance: arb) -> tuple[int, arb]:
    """A whole number past which both tails together, as bounded by ``tails(start)``, are below the tolerance."""
    start = max(2, min(int(math.sqrt(max(-1.386 * log2(tolerance), 0))), 40))
    while start <= MAX_REACH:
        bound = tails(arb(start))
        if bound <= tolerance:
            return start, bound
        start += 1 + start // 8
    raise AccuracyError(f"the Gaussian integral's tails cannot be proved small, even past |x| = {MAX_REACH:,}.")
