"""A formula cut at its kinks, jumps and singular points, into pieces on which it is analytic."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from flint import arb, ctx, fmpq, fmpq_poly

from theorycalc.core.errors import AccuracyError, InputError, quoted
from theorycalc.formula import singularities, tree
from theorycalc.formula.numbers.balls import constant_ball, lower, on_balls, upper
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.series import polynomial
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.gaussian.precise.roots import RealPoint, exactly, zeros

MAX_PIECES = 10_000


@dataclass(frozen=True)
class Piece:
    """Between two points the formula equals ``branch``, which has no kinks or jumps.

    In a ``doubtful`` piece, a sliver around zeros that could not be told apart, the branch may still have some.
    """

    start: RealPoint
    end: RealPoint
    branch: Expr
    doubtful: bool = False


def pieces(expr: Expr, low: arb | float, high: arb | float) -> tuple[Piece, ...]:
    """The pieces between two exact numbers, in order. A float stands for its own binary value."""
    return _pieces(expr, arb(low).fmpq(), arb(high).fmpq(), ctx.prec)


@lru_cache(maxsize=512)
def _pieces(expr: Expr, low: fmpq, high: fmpq, _precision: int) -> tuple[Piece, ...]:
    whole = Interval(arb(low), arb(high))
    found: dict[Expr, tuple[list[RealPoint], list[Interval]]] = {}

    def zeros_of(switch: Expr, span: Interval) -> tuple[list[RealPoint], list[Interval]]:
        # One search serves every piece, so that a zero met twice is known to be the same point.
        if _next_node(switch, frozenset()) is not None:
            return zeros(switch, span)
        if switch not in found:
            found[switch] = zeros(switch, whole)
        return found[switch]

    done: list[Piece] = []
    stack = [(Piece(exactly(whole.low), exactly(whole.high), expr), frozenset[Expr]())]
    while stack:
        piece, settled = stack.pop()
        node = None if piece.doubtful else _next_node(piece.branch, settled)
        if node is None:
            done.append(piece)
            continue
        span = Interval(piece.start.ball, piece.end.ball)
        if (branch := _only_branch(node, span)) is not None:
            stack.append((Piece(piece.start, piece.end, _replaced(piece.branch, node, branch)), settled))
            continue
        parts = [zeros_of(s, span) for s in _switches(node, span) if not values_over(s, span).sign]
        cuts = _cut(piece, [p for part in parts for p in part[0]], [d for part in parts for d in part[1]])
        # A kink is replaced rather than settled, because replacing it can give rise to the same node again.
        settled = settled if singularities.has_kinks(node.op) else settled | {node}
        stack += [(_resolved(cut, node), settled) for cut in reversed(cuts)]
        if len(stack) + len(done) > MAX_PIECES:
            raise _too_many(node)
    return tuple(done)


def _too_many(node: Expr) -> AccuracyError:
    return AccuracyError(f"{quoted(repr(node))} has more than {MAX_PIECES:,} kinks, jumps or singular points in range.")


@lru_cache(maxsize=4096)
def _next_node(expr: Expr, settled: frozenset[Expr]) -> Expr | None:
    """The innermost node that may fail to be analytic somewhere."""
    varying = (node for node in tree.nodes(expr) if node.symbols and node not in settled)
    return next((node for node in varying if singularities.has_kinks(node.op) or singularities.is_partial(node)), None)


def _only_branch(node: Expr, span: Interval) -> Expr | None:
    """That of a kink which its switch at most touches, as in min(cos x, 1). Such zeros are slow to enclose."""
    if (parts := singularities.branches(node)) is None or parts.jumps:
        return None
    values = values_over(parts.switch, span)
    side = 0 if not values.defined else 1 if values.low >= 0 else -1 if values.high <= 0 else 0
    return parts.on_side(side) if side else None


def _switches(node: Expr, span: Interval) -> list[Expr]:
    """The formulas at whose zeros the node changes its branch or is singular."""
    u = node.args[0]
    if parts := singularities.branches(node):
        return [ZERO if node.args[1:] == (u,) else parts.switch]
    poles = singularities.poles(node)
    if singularities.is_staircase(node):
        return [u - k for k in _whole_values(node, values_over(u, span))]
    if poles is None:
        return [limit.expr for limit in singularities.domain_limits(node)]
    if poles.first == poles.last:
        return [u - poles.last]
    values = values_over(u, span)
    if values.low > poles.last:
        return []
    return [u - k for k in _whole_values(node, Interval(values.low, min(values.high, arb(poles.last))))]


def _whole_values(node: Expr, values: Interval) -> range:
    if not values.high - values.low < MAX_PIECES:
        raise _too_many(node)
    return range(int(lower(values.low.floor()).fmpz()), int(upper(values.high.floor()).fmpz()) + 1)


def _cut(piece: Piece, points: list[RealPoint], doubts: list[Interval]) -> list[Piece]:
    """The piece cut at the points. Where their order is unknown, or there is a doubt, a sliver is left."""
    start, end = piece.start, piece.end
    marks: list[tuple[Interval, RealPoint | None]] = [(Interval(p.ball), p) for p in points] + [
        (d, None) for d in doubts
    ]
    marks = [mark for mark in marks if mark[0].high >= start.ball.lower() and mark[0].low <= end.ball.upper()]
    groups: list[tuple[Interval, list[RealPoint | None]]] = []
    for span, point in sorted(
        [(Interval(start.ball), start), (Interval(end.ball), end), *marks], key=lambda m: m[0].low
    ):
        if groups and span.low <= groups[-1][0].high:
            groups[-1] = (groups[-1][0].hull(span), [*groups[-1][1], point])
        else:
            groups.append((span, [point]))
    ends: list[tuple[RealPoint, RealPoint]] = []
    for span, members in groups:
        sure = [point for point in members if point is not None]
        first = start if start in sure else end if end in sure else sure[0] if sure else None
        if first is not None and len(sure) == len(members) and all(p is first or p.same(first) for p in sure):
            merged = RealPoint(first.ball, first.exact, {k: v for point in sure for k, v in point.zeros.items()})
            ends.append((merged, merged))
        else:
            ends.append((start if start in sure else exactly(span.low), end if end in sure else exactly(span.high)))
    cuts = []
    for (left, right), following in pairwise([*ends, None]):  # type: ignore[misc]
        if left is not right:
            cuts.append(Piece(left, right, piece.branch, doubtful=True))
        if following:
            cuts.append(Piece(right, following[0], piece.branch))
    return cuts


def _resolved(piece: Piece, node: Expr) -> Piece:
    """The piece with the node replaced by the branch that it follows there."""
    if piece.doubtful:
        return piece
    # A switch keeps one sign inside the piece, so any point tells it.
    inside = ((piece.start.ball + piece.end.ball) / 2).mid()
    doubtful = Piece(piece.start, piece.end, piece.branch, doubtful=True)
    if not piece.start.ball < inside < piece.end.ball:
        return doubtful
    if singularities.is_staircase(node):
        whole = on_balls(node)(inside)
        if not whole.is_exact() or not whole.is_finite():
            return doubtful
        return Piece(piece.start, piece.end, _replaced(piece.branch, node, tree.number(int(whole.fmpz()))))
    parts = singularities.branches(node)
    if parts is None:
        exponent = node.args[-1]
        if any(on_balls(limit.expr)(inside) < 0 for limit in singularities.domain_limits(node)):
            raise InputError(f"{quoted(repr(node))} is not real at x = {float(inside):.6g}.")
        if (
            node.op == "pow"
            and exponent.op == "number"
            and exponent.value > 0
            and polynomial(node.args[0]) == fmpq_poly()
        ):
            return Piece(piece.start, piece.end, _replaced(piece.branch, node, ZERO))
        return piece
    (switch,) = _switches(node, Interval(inside))
    value = on_balls(switch)(inside)
    sign = 1 if value > 0 else -1 if value < 0 else 0
    if not sign and not value.is_zero() and polynomial(switch) != fmpq_poly():
        return doubtful
    return Piece(piece.start, piece.end, _replaced(piece.branch, node, parts.on_side(sign)))


@lru_cache(maxsize=4096)
def _replaced(expr: Expr, node: Expr, branch: Expr) -> Expr:
    return tree.rewritten(expr, lambda part: branch if part == node else _folded(part))


def _folded(node: Expr) -> Expr:
    """A constant such as expm1(0) as its number, so that branches that agree are seen to."""
    if node.symbols or not node.args:
        return node
    value = constant_ball(node)
    return tree.number(int(value.fmpz())) if value.is_integer() and abs(value) < 2**64 else node


def values_between(expr: Expr, low: arb | int, high: arb | int) -> Interval:
    """An enclosure of the values strictly between two exact numbers, so a jump at an end does not count."""
    spans = [values_over(p.branch, Interval(p.start.ball, p.end.ball)) for p in pieces(expr, low, high)]
    return Interval(min(span.low for span in spans), max(span.high for span in spans))
