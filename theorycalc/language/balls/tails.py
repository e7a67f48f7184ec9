"""Enclosures of what is left of an integral or a series beyond a point.

The elasticity of f is x·f′/f. If it lies in [−q, −p] for all x ≥ N, then f lies between two power laws through f(N),
and for p > 1 its integral is f(N)·N times a number in [1/(q − 1), 1/(p − 1)]. That one bound serves powers,
exponentials, Gaussians and factorials, on both sides. The same against log x serves 1/(x·log² x), and towards 0 a
singular end.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from flint import arb

from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import affine_parts, derivative
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import ball, rational_ball
from theorycalc.formula.numbers.gamma_ratios import POWER_OF_GAMMA
from theorycalc.formula.numbers.intervals import EVERYTHING, Interval
from theorycalc.formula.tree import ONE, ZERO, Expr, X
from theorycalc.language.balls.approaches import LOG_X, UNKNOWN_SHARE, Approach
from theorycalc.language.balls.curves import BallCurve, is_zero, narrowest, terms_of

Factor = tuple[Expr, Expr]  # a base and its exponent

_EXPONENTS = (2, 4, 6, 8, 11, 16, 24, 36, 52, 72, 104, 150, 220, 330, 500, 750, 1100)  # of 2, at which a tail may start
_LAST_COSTLY = 11  # turns, steps and factorials that cancel to a power cost points all the way to the tail
_FAST_GAIN = 2.0**-30  # from one start to the next, which no such power makes
_PLATEAU = 100  # from this exponent on, a tail that hardly narrows is not followed further


def far_enough(curve: BallCurve, side: int, least: arb, scale: arb, rest: Callable[[arb], arb]) -> tuple[arb, arb]:
    """A start, at least ``least``, whose ``rest`` is narrow beside the curve's size; else the best. And that rest."""
    best = least, arb.nan()
    base = max(least.upper().ceil(), arb(1)) if least.is_finite() else arb.nan()
    for exponent in () if curve.opaque or not base.is_finite() else _EXPONENTS:
        if curve.setting.judging.left <= 0:
            break
        start = (base.upper() * 2**exponent).upper()
        scale = largest(scale, curve.at(start**side) * start**side)
        found, before = rest(start), best[1]
        if not found.is_finite():
            continue
        if exponent > _PLATEAU and before.is_finite() and not found.rad() < before.rad() / 4:
            break
        best = (start, found) if narrowest(before, found) is found else best
        if found.rad() <= curve.setting.share(largest(scale, found)):
            break
        slow = before.is_finite() and found.rad() > before.rad() * _FAST_GAIN
        if side > 0 and exponent >= _LAST_COSTLY and (curve.oscillates or (curve.has_factorials and slow)):
            break
    return best


def largest(*sizes: arb) -> arb:
    """The largest size that one of the balls surely has."""
    return max((size.abs_lower() for size in sizes if size.is_finite()), default=arb(0))


def tail(curve: BallCurve, side: int, start: arb, *, summed: bool = False) -> arb:
    """The integral from the start to ∞ (``side`` +1), or from 0 to 1/start (−1); or the sum from a whole start on."""
    approach = Approach(curve, side, start)
    formula = curve.without_kinks(approach.values).formula
    if not approach.is_real(formula):
        return arb.nan()
    if side > 0:
        formula = curve.like(formula).without_cancellation(start).formula
    terms = terms_of(formula)
    found = sum((_of_product(approach, term, summed) for term in terms), arb(0))
    if not found.is_finite() and len(expanded := terms_of(collected(formula, expand=True))) > len(terms):
        found = sum((_of_product(approach, term, summed) for term in expanded), arb(0))
    return narrowest(found, _by_envelope(approach, formula, summed))


def alternating_tail(curve: BallCurve, start: arb) -> arb:
    """f(start) − f(start + 1) + ⋯ by Leibniz's test: the size of f must fall to 0."""
    approach = Approach(curve, 1, start)
    factors = _factors(formula := curve.without_kinks(approach.values).formula)
    if not approach.is_real(formula) or not all(_is_smooth(base**exponent) for base, exponent in factors):
        return arb.nan()
    decay = -_elasticity(approach, factors)
    if decay.low > 0 and decay.finite:
        # The falls of f over the steps sum to f(start), and the series is every other one. Each is near the one before.
        spread = decay.high / decay.low
        return curve.at(start) / (1 + spread.union((1 + 1 / start) ** -(decay.high + 1) / spread))
    falls = decay.low > 0 or _elasticity_by_log(approach, factors, 0).high < 0
    return curve.at(start).union(arb(0)) if falls else arb.nan()


def shrinks(approach: Approach, formula: Expr) -> bool:
    """Whether the formula keeps its sign, and its size falls all the way to the end."""
    return _is_smooth(formula) and (_elasticity(approach, _factors(formula)) * approach.side).below()


def _by_envelope(approach: Approach, formula: Expr, summed: bool) -> arb:
    found = approach(formula if approach.side > 0 else formula * X**2)
    if (form := found.form) is None:
        return arb.nan()
    decay = rational_ball(-form.power)
    if form.order or not decay > 1:
        return ball(arb(0), found.integral() * (1 + decay.max(arb(2)) / form.start if summed else 1))
    first = form.start**-decay
    return form.factor.ball() * (first * form.start / (decay - 1) + (first.union(arb(0)) if summed else 0))


def _of_product(approach: Approach, formula: Expr, summed: bool) -> arb:
    """Factors that swing or settle count by their range, and the others by their elasticity."""
    swing, factors = Interval(1), []
    for base, exponent in _factors(_with_leading_powers(formula) if approach.side > 0 else formula):
        factor = base**exponent
        values, swings = approach.values(factor), approach.side > 0 and approach.curve.like(factor).oscillates
        if values.size.is_zero():
            return arb(0)
        if values.finite and (values.sign or swings or not _is_smooth(factor) or "x" not in factor.symbols):
            swing *= values
        elif _is_smooth(factor):
            factors.append((base, exponent))
        else:
            return _by_envelope(approach, formula, summed)
    edge, side = approach.edge, approach.side
    first = approach.curve.like(tree.mul(*(base**exponent for base, exponent in factors))).at(edge)
    decay = (_elasticity(approach, factors) + 1) * -side
    if decay.low > 0:
        width = edge * decay.inverse().ball()
    elif not decay.high < 0 and (decay := -(_elasticity_by_log(approach, factors, 1) + 1)).low > 0:
        width = edge * abs(edge.log()) * decay.inverse().ball()
    else:
        return _by_envelope(approach, formula, summed)
    return swing.ball() * first * (width + arb(0.5, 0.5) if summed else width)


def _is_smooth(base: Expr) -> bool:
    return not any(singularities.has_kinks(node.op) for node in tree.nodes(base) if "x" in node.symbols)


def _factors(formula: Expr, exponent: Expr = ONE) -> list[Factor]:
    if formula.op == "mul":
        return [factor for arg in formula.args for factor in _factors(arg, exponent)]
    if formula.op != "pow" or "x" not in formula.symbols:
        return [(formula, exponent)]
    base, power = formula.args
    if singularities.whole_exponent(formula) is not None:
        return _factors(base, exponent * power)
    # A real power goes inside a product only past x, which is positive.
    if base.op == "mul" and X in base.args:
        rest = list(base.args)
        rest.remove(X)
        return [(X, exponent * power), *_factors(tree.mul(*rest) ** power, exponent)]
    return [(base, exponent * power)]


@lru_cache(maxsize=1024)
def _with_leading_powers(formula: Expr) -> Expr:
    """With a linear factor as x times one that settles."""
    pulled = []
    for base, exponent in _factors(formula):
        line = affine_parts(base) if base.op == "add" and "x" not in exponent.symbols else None
        pulled.append((X * (line[0] + line[1] / X) if line and line[0] != ZERO else base) ** exponent)
    return tree.mul(*pulled)


def _elasticity(approach: Approach, factors: list[Factor]) -> Interval:
    if (rate := _rate(approach, factors)) is None:
        return EVERYTHING
    return approach.values(collected(X * rate, expand=True)).meet(approach.span * approach.values(rate))


def _elasticity_by_log(approach: Approach, factors: list[Factor], power: int) -> Interval:
    """The elasticity of x^power times the product, against |log x|."""
    if (rate := _rate(approach, factors)) is None:
        return EVERYTHING
    by_log = Approach(approach.curve, approach.side, approach.edge**approach.side, by_log=True)
    return by_log.values(_with_split_logs(approach, collected(LOG_X * (X * rate + power), expand=True)))


def _rate(approach: Approach, factors: list[Factor]) -> Expr | None:
    """The logarithmic derivative of the product; None unless it surely has one all the way."""
    terms = []
    for base, exponent in factors:
        inner = base.args[0] if base.op in ("exp", *POWER_OF_GAMMA) else base
        values = EVERYTHING if base.op == "exp" else approach.values(inner)
        if base.op == "exp":
            terms.append(derivative(exponent * inner))
        elif not values.above(strictly=True) and not (values.nonzero and inner is base and "x" not in exponent.symbols):
            return None
        else:
            slope = 1 / base if inner is base else POWER_OF_GAMMA[base.op] * _digamma(inner)
            terms += [exponent * slope * derivative(inner)] if "x" in base.symbols else []
            terms += [derivative(exponent) * tree.call("log", base)] if "x" in exponent.symbols else []
    rate = collected(_with_split_logs(approach, tree.add(*terms)), expand=True)
    level = tree.add(*(term for term in terms_of(rate) if "x" not in term.symbols))
    cancels = level.op == "add" and not level.symbols and is_zero(level)
    return collected(rate - level) if cancels else rate


def _share(source: Expr) -> Expr:
    return tree.symbol(f"{UNKNOWN_SHARE} of {source!r}")


def _digamma(u: Expr) -> Expr:
    """By Binet's formula, for u > 0."""
    return tree.call("log", u) - 1 / (2 * u) - _share(tree.call("digamma", u)) / (12 * u**2)


def _with_split_logs(approach: Approach, formula: Expr) -> Expr:
    """With log(ax + b) as log x + log a + t − θt², for t = b/ax of size at most 1/2, so that logarithms cancel."""

    def rule(node: Expr) -> Expr:
        line = affine_parts(node.args[0]) if node.op == "log" and node != LOG_X and "x" in node.symbols else None
        if line is None or not approach.values(line[0]).low > 0:
            return node
        small, level = line[1] / line[0] / X, ZERO if line[0] == ONE else tree.call("log", line[0])
        return LOG_X + level + small - _share(node) * small**2 if approach.values(small).size < 1 / 2 else node

    return tree.rewritten(formula, rule) if approach.side > 0 else formula
