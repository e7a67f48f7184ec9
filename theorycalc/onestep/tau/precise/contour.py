"""L for a periodic student at large |κ|, at a cost that does not grow with κ.

The path of F(ξ) = ∫ g(x)·φ(x)·exp(iξx) dx is bent into tents that touch the real axis only at the teacher's kinks
and steps. Along their sides exp(iξz) dies away before it can oscillate.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from flint import acb, arb, ctx

from theorycalc.core.errors import AccuracyError
from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.numbers.balls import constant_ball, on_balls, upper
from theorycalc.formula.numbers.boxes import density_bound, on_boxes, size
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr, X
from theorycalc.gaussian.precise import rules
from theorycalc.gaussian.precise.pieces import Piece, pieces
from theorycalc.gaussian.precise.roots import RealPoint, exactly
from theorycalc.onestep.tau.precise.pair import BallPair
from theorycalc.onestep.tau.precise.transform import absolute_tails
from theorycalc.onestep.tau.precise.waves import smoothed_waves, teacher_waves, wave_terms

_SLOPE = 0.5
_LEAST_FREQUENCY = 6  # below this, quadrature along the real axis is cheaper
_MAX_TENTS = 16


class _Side(NamedTuple):
    """The path foot + s·(direction + i·slope), for s from 0 to ``length``, over one branch of g."""

    branch: Expr
    foot: arb
    direction: int
    length: arb


class _Sum(NamedTuple):
    """A wave's part of L is Im Σ weight·exp(i·frequency·|κ|·node)."""

    frequency: arb
    nodes: list[acb]
    weights: list[acb]


class _PathRule(NamedTuple):
    """A quadrature rule along a path in the complex plane, and a bound of its error."""

    nodes: list[acb]
    weights: list[acb]
    error: arb


class ContourLoss:
    """An entire function that is within ``error`` of L on one octave of κ."""

    def __init__(self, constant: arb, waves: Expr, sign: int, sums: list[_Sum], error: arb) -> None:
        self._constant, self._waves, self._sign, self._sums = constant, waves, sign, sums
        self.error, self.cost = error, 10 + sum(len(part.nodes) for part in sums)

    def value(self, kappa: arb) -> arb:
        total = self._constant + on_balls(self._waves)(kappa)
        for frequency, nodes, weights in self._sums:
            rate = acb(0, frequency * self._sign * kappa)
            total += sum((w * (rate * z).exp() for z, w in zip(nodes, weights, strict=True)), acb(0)).imag
        return total

    def variation(self, box: acb) -> arb:
        waves = on_boxes(self._waves)(box)
        total = size(waves - waves.mid())
        for frequency, nodes, weights in self._sums:
            least, height = (frequency * self._sign * box.real).lower(), (frequency * box.imag).abs_upper()
            total += sum(
                abs(w) * (height * abs(z.real) - least * z.imag).exp() for z, w in zip(nodes, weights, strict=True)
            )
        return upper(total)


def contour_loss(pair: BallPair, span: Interval, tolerance: arb) -> ContourLoss | None:
    """L on an interval within one octave; None unless the student is periodic, κ is large and the paths are proved."""
    if not span.sign or smoothed_waves(pair.student) is None:
        return None
    octave = int(abs(span).low.log_base(2).mid().floor().fmpz())
    if not arb(2) ** octave <= abs(span).low or not span.size <= arb(2) ** (octave + 1):
        return None
    try:
        return _on_octave(pair, span.sign, octave, int(rules.log2(tolerance) // 16) * 16, ctx.prec)
    except AccuracyError:
        return None


@lru_cache(maxsize=64)
def _on_octave(pair: BallPair, sign: int, octave: int, exponent: int, _precision: int) -> ContourLoss | None:
    student, teacher = smoothed_waves(pair.student), teacher_waves(pair)
    assert student is not None
    waves = [[constant_ball(part) for part in wave] for wave in student.waves]
    octave_span = Interval(arb(2) ** octave, arb(2) ** (octave + 1))
    if not waves or not all(abs(frequency) * octave_span.low > _LEAST_FREQUENCY for _, frequency, _ in waves):
        return None
    level = constant_ball(student.rest)
    constant = level + pair.shift()
    tolerance = arb(2) ** exponent / sum(2 * abs(amplitude) for amplitude, _, _ in waves)
    reach, beyond = rules.reach(lambda start: absolute_tails(teacher.rest, constant, start), tolerance * 2.0**-16)
    sides = _sides(teacher.rest, reach)
    if sides is None:
        return None
    sums, error = [], arb(0)
    for amplitude, frequency, phase in waves:
        turn = Interval(frequency).sign * sign
        factor = -2 * turn * amplitude * acb(0, turn * phase).exp()
        parts = [
            _rule(side, constant, octave_span * Interval(abs(frequency)), tolerance / len(sides)) for side in sides
        ]
        nodes = [z for part in parts for z in part.nodes]
        sums.append(_Sum(abs(frequency), nodes, [factor * w for part in parts for w in part.weights]))
        error += 2 * abs(amplitude) * (beyond + sum(part.error for part in parts))
    return ContourLoss(pair.square(level), wave_terms(student.waves, teacher.waves), sign, sums, upper(error))


def _is_smooth_step(op: str) -> bool:
    """Whether a function passes once, near 0, from one gentle behaviour to another, as tanh and softplus do."""
    facts = primitive(op)
    return facts is not None and facts.total and facts.direction != 0 and not facts.kinks and not facts.explosive


def _sides(formula: Expr, reach: int) -> list[_Side] | None:
    """The sides of the tents, if the formula is proved analytic beneath them."""
    lines = [affine_parts(node.args[0]) for node in tree.nodes(formula) if _is_smooth_step(node.op) and node.symbols]
    steps = {float(-constant_ball(line[1]) / constant_ball(line[0])) for line in lines if line}
    sides = []
    for piece in pieces(formula, -reach, reach):
        start, end = piece.start.ball, piece.end.ball
        feet = [start, *(arb(step) for step in sorted(steps) if start + 1e-9 < step < end - 1e-9), end]
        for a, b in pairwise(feet):
            sides += [_Side(piece.branch, a, 1, (b - a) / 2), _Side(piece.branch, b, -1, (b - a) / 2)]
        if piece.doubtful or len(sides) > 2 * _MAX_TENTS:
            return None
    return sides if all(map(_analytic_beneath, sides)) else None


def _analytic_beneath(side: _Side) -> bool:
    function, stack = on_boxes(side.branch), [(arb(0), side.length.upper())]
    for _ in range(400):
        if not stack:
            return True
        a, b = stack.pop()
        if not function(acb(side.foot + side.direction * a.union(b), arb(0, upper(b * _SLOPE)))).is_finite():
            middle = ((a + b) / 2).mid()
            stack += [(a, middle), (middle, b)]
    return False


def _rule(side: _Side, constant: arb, frequency: Interval, tolerance: arb) -> _PathRule:
    """Complex nodes, and weights that hold g·φ, for the side's part of F(ξ) at every ξ in the interval."""
    heading, function = acb(side.direction, _SLOPE), on_boxes(side.branch)

    def envelope(_: acb, box: acb) -> arb:
        z = side.foot + heading * box
        fall = (frequency * Interval(z.imag)).low
        return size(function(z) - constant) * density_bound(z) * (-fall).exp() * abs(heading)

    rule = rules.fit([Piece(exactly(0), RealPoint(side.length), X)], envelope, tolerance)
    nodes = [side.foot + heading * s for s in rule.nodes]
    scale = heading * side.direction / (2 * arb.pi()).sqrt()
    weights = [
        w * scale * (function(z) - constant) * (z * z / -2).exp() for z, w in zip(nodes, rule.weights, strict=True)
    ]
    return _PathRule(nodes, weights, rule.error)
