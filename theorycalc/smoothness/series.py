"""Sums of convergent series of positive terms that fall, to any accuracy, however slowly they converge.

A series that falls fast is added up, and its tail bounded by Cauchy's condensation. Any other gets Gregory's form of
the Euler–Maclaurin formula, with differences in place of derivatives, and its tail integral by the trapezoid
rule after a double-exponential substitution. There the radius of the ball is an estimate, not a proof: it covers the
last correction, the last halving of the step, and the gap between two different starting points.
"""

import math
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, pairwise

from flint import arb, ctx, fmpq, fmpq_poly

from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import raise_precision, working_precision
from theorycalc.formula import tree
from theorycalc.formula.asymptotics.leading import leading_term
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.exact import signs
from theorycalc.formula.numbers.balls import on_balls
from theorycalc.formula.singularities import is_staircase
from theorycalc.formula.tree import ONE, Expr

MAX_TERMS = 300_000
_MAX_PERIOD = 60
_MAX_PRECISION = 2**15
_INDEX = tree.symbol("i")


class _Function:
    """A formula in i on balls, whose precision rises until its value is good enough."""

    def __init__(self, expr: Expr) -> None:
        self.expr = expr

    def __call__(self, x: arb) -> arb:
        return on_balls(self.expr, "i")(x)

    def at(self, i: int, tolerance: arb) -> arb:
        value = self(arb(i))
        if value.rad() < tolerance or not value.is_finite():
            return value
        return signs.accurate_ball(tree.substitute(self.expr, {"i": i}), ctx.prec)


def total(term: Expr, bits: int, *, start: int = 1, least: int | None = None, what: str = "the series") -> arb:
    """A ball around Σ term(i) over i ≥ start, with so many correct bits or, if that is hard, at least ``least``."""
    with working_precision(bits + 40):
        parts = [_total(_Function(part), bits + 4, (least or bits) + 2) for part in _residue_classes(term, start)]
        if any(part is None for part in parts):
            raise AccuracyError(
                f"{what} cannot be summed to that accuracy: its terms fall slowly, and "
                f"are not smooth in i beyond i = {MAX_TERMS // 3:,}. Give a smooth formula, or a finite list."
            )
        return sum((part for part in parts if part is not None), arb(0))


def _residue_classes(term: Expr, start: int) -> list[Expr]:
    """The series as one or more from i = 1, split so that steps such as floor(i/3) and (-1)^i become smooth."""
    period = 1
    for node in tree.nodes(term):
        inner = _stepped(node)
        parts = affine_parts(inner, "i") if inner else None
        if parts and parts[0].op == "number":
            period = math.lcm(period, parts[0].value.denominator)
    period = period if period <= _MAX_PERIOD else 1
    shifts = range(start - period, start)
    return [tree.rewritten(tree.substitute(term, {"i": period * _INDEX + shift}), _smoothed) for shift in shifts]


def _stepped(node: Expr) -> Expr | None:
    """The expression whose fractional part decides the node's steps."""
    if node.op == "pow" and node.args[0] == -ONE:
        return node.args[1] / 2
    return node.args[0] if is_staircase(node) else None


def _smoothed(node: Expr) -> Expr:
    inner = _stepped(node) if node.symbols else None
    parts = affine_parts(inner, "i") if inner else None
    if parts and parts[0].op == "number" and parts[0].value.denominator == 1:
        if is_staircase(node):
            return parts[0] * _INDEX + signs.floor(parts[1])
        return tree.substitute(node, {"i": 0})
    return node


def _total(f: _Function, bits: int, least: int) -> arb | None:
    first = signs.accurate_ball(tree.substitute(f.expr, {"i": 1}), bits + 20)
    samples = [first]
    while len(samples) < 130 and (value := f(arb(2) ** len(samples))).is_finite():
        samples.append(value)
    masses: list[arb] = [abs(value).upper() * 2**k for k, value in enumerate(samples)]
    tails = list(accumulate(reversed(masses)))[::-1]
    tolerance = first.mid() * arb(2) ** -bits
    fine = tolerance / MAX_TERMS
    running: list[arb] = [arb(0)]

    def partial(count: int) -> arb:
        while len(running) <= count:
            running.append(running[-1] + f.at(len(running), fine))
        return running[count]

    def direct(limit: int, allowed: arb) -> arb | None:
        for k, tail in enumerate(tails[: limit.bit_length()]):
            if tail < allowed and masses[-1] < fine:
                return partial(2**k) + tail * arb(0, 1)
        return None

    if (result := direct(40 * bits, tolerance)) is not None:
        return result
    place = 2 * bits
    while 2 * place + bits < MAX_TERMS:
        estimates = []
        for m in (place, 2 * place + 1):
            scale = max(partial(m - 1).mid(), arb(0)) * arb(2) ** -bits
            estimates.append(partial(m - 1) + _gregory(f, m, bits, scale) + _integral(f, m, bits, scale))
            if not _is_accurate(estimates[-1], least):
                break
        else:
            if _is_accurate(result := estimates[0].union(estimates[1]), least):
                return result
        place *= 8
    return direct(MAX_TERMS, first.mid() * arb(2) ** -least)


def _is_accurate(ball: arb, bits: int) -> bool:
    return bool(ball.is_finite() and ball.rel_accuracy_bits() >= bits)


@lru_cache(maxsize=4)
def _gregory_coefficients(count: int) -> list[fmpq]:
    """The coefficients of x/log(1 + x), from that of x."""
    series = fmpq_poly([fmpq((-1) ** k, k + 1) for k in range(count + 1)])
    inverse, length = fmpq_poly([1]), 1
    while length <= count:
        length *= 2
        inverse = inverse.mul_low(2 - series.mul_low(inverse, length), min(length, count + 1))
    return list(inverse.coeffs()[1:])


def _gregory(f: _Function, m: int, bits: int, tolerance: arb) -> arb:
    """Σ f(i) over i ≥ m, less ∫ f from m: the corrections are added until they vanish or begin to grow."""
    order = bits // 3 + 8
    with working_precision(bits + order + 40):
        differences = [f.at(m + k, tolerance * arb(2) ** -(order + 8)) for k in range(order)]
        result, best = arb(0), arb(0, math.inf)
        for coefficient in _gregory_coefficients(order):
            result += coefficient * differences[0]
            differences = [later - earlier for earlier, later in pairwise(differences)]
            if len(differences) < 4:
                break
            candidate = result + sum(abs(difference).upper() for difference in differences[:4]) * arb(0, 0.125)
            best = candidate if candidate.rad() < best.rad() else best
            if best.rad() < tolerance / 8:
                break
        return best


def _slow_part(term: Expr, m: int) -> tuple[Expr, arb]:
    """A leading term such as 1/(i log^r i), which no quadrature could follow to its end, and its integral from m."""
    lead = leading_term(term, "i")
    if lead is not None and lead.coefficient is not None and not lead.scale.exponent:
        *inner, power = lead.scale.powers or (tree.ZERO,)
        if (depth := len(inner)) and not any(signs.sign(p + 1) for p in inner):
            logs = list(accumulate(range(depth), lambda inner, _: tree.call("log", inner), initial=_INDEX))
            area = -lead.coefficient * tree.substitute(logs[-1], {"i": m}) ** (power + 1) / (power + 1)
            return lead.coefficient * logs[-1] ** power / tree.mul(*logs[:-1]), signs.accurate_ball(area, ctx.prec)
    return tree.ZERO, arb(0)


def _integral(f: _Function, m: int, bits: int, tolerance: arb) -> arb:
    """∫ f from m to ∞, with x = m·eᵗ and t = exp(u − e⁻ᵘ)."""
    slow, area = _slow_part(f.expr, m)
    rest = f if slow == tree.ZERO else _Function(f.expr - slow)

    def integrand(u: Fraction) -> arb:
        def attempt(_: int) -> arb:
            point = arb(u.numerator) / u.denominator
            t = (point - (-point).exp()).exp()
            x = m * t.exp()
            return rest(x) * x * t * (1 + (-point).exp())

        ladder = [64 * ((bits + 2 * max(0, math.ceil(u))) // 64 + 2)]
        while ladder[-1] < _MAX_PRECISION:
            ladder.append(4 * ladder[-1])
        return raise_precision(
            attempt, ladder, until=lambda value: value.rad() < tolerance / 4096 or value.rel_accuracy_bits() > bits + 12
        )

    low = -math.ceil(math.log(bits + m.bit_length()))
    values = [integrand(Fraction(u)) for u in range(low, 1)]
    # The scan goes on to x = e³⁰⁰⁰ at least, in case the sequence slows down far out.
    while low + len(values) <= 8 or not abs(values[-1]) + abs(values[-2]) < tolerance / 64:
        value = integrand(Fraction(low + len(values)))
        if not value.is_finite() and abs(values[-1]) < tolerance / 64:
            break
        if not value.is_finite() or len(values) > 20 * bits:
            return arb.nan()
        values.append(value)
    while len(values) > 2 and abs(values[-1]) + abs(values[-2]) < tolerance / 64:
        values.pop()
    estimate, span, gaps = sum(values, arb(0)), len(values) - 1, [arb.pos_inf()] * 2
    for level in range(1, bits.bit_length() + 3):
        middles = (low + Fraction(k, 2**level) for k in range(1, span << level, 2))
        previous, estimate = estimate, estimate / 2 + sum(map(integrand, middles), arb(0)) / (1 << level)
        gaps.append(abs(estimate.mid() - previous.mid()).upper())
        if level > 2 and gaps[-1] < tolerance.max(abs(estimate + area).mid() * arb(2) ** -bits) / 4:
            return area + estimate + (gaps[-1] + tolerance / 16) * arb(0, 1)
    return area + estimate + (gaps[-1] + gaps[-2]) * arb(0, 1)
