"""Sums of sine waves: recognising them, and their closed form of L on balls and boxes."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from flint import acb, arb

from theorycalc.formula import tree
from theorycalc.formula.calculus import parity
from theorycalc.formula.exact.identities import vanishes
from theorycalc.formula.numbers.balls import constant_ball, on_balls
from theorycalc.formula.numbers.boxes import on_boxes, size
from theorycalc.formula.numbers.series import taylor
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import PI, Expr, X
from theorycalc.gaussian.closed import terms
from theorycalc.gaussian.closed.recognition import recognise, smoothed_form
from theorycalc.onestep.tau.closed_loss import is_polynomial_times_wave, wave_change, wave_mean
from theorycalc.onestep.tau.precise.pair import BallPair


class SineWave(NamedTuple):
    """amplitude·sin(frequency·x + phase), with constant formulas."""

    amplitude: Expr
    frequency: Expr
    phase: Expr


class Split(NamedTuple):
    """A function as a sum of waves and a rest."""

    waves: list[SineWave]
    rest: Expr


def _split_form(form: terms.Form) -> Split:
    waves, rest = [], {}
    for shape, factors in form.items():
        if shape.wave and is_polynomial_times_wave(shape) and len(factors) == 1:
            kind, frequency, phase = shape.wave
            amplitude = terms.to_expr({shape._replace(wave=None): factors})
            waves.append(SineWave(amplitude, tree.number(frequency), phase + (PI / 2 if kind == "cos" else tree.ZERO)))
        else:
            rest[shape] = factors
    return Split(waves, terms.to_expr(rest))


@lru_cache(maxsize=32)
def smoothed_waves(student: Expr) -> Split | None:
    """h as waves and a constant, if it is such a sum."""
    form = smoothed_form(student)
    split = None if form is None else _split_form(form)
    return split if split and not split.rest.symbols else None


def teacher_waves(pair: BallPair) -> Split:
    """The teacher as waves and a rest, for products with a periodic student's waves.

    Cosines do not see the rest's odd terms, so those are left out: bounds on their transform would not cancel.
    """
    student, teacher = smoothed_waves(pair.student), _split_waves(pair.teacher)
    assert student is not None
    turns = [_over_pi(wave.phase) for wave in student.waves]
    cosines = all(turn is not None and turn.denominator == 2 for turn in turns)
    return teacher._replace(rest=_without_odd_terms(teacher.rest)) if cosines else teacher


def _over_pi(constant: Expr) -> Fraction | None:
    """The constant divided by π, if by its form that is rational."""
    if constant.op == "add":
        parts = [part for part in map(_over_pi, constant.args) if part is not None]
        return sum(parts, Fraction(0)) if len(parts) == len(constant.args) else None
    if constant.op == "mul" and len(constant.args) == 2 and constant.args[0].op == "number":
        part = _over_pi(constant.args[1])
        return None if part is None else constant.args[0].value * part
    return Fraction(1) if constant == PI else None


def _without_odd_terms(expr: Expr) -> Expr:
    """A formula with the same even part."""
    varying = [arg for arg in expr.args if arg.symbols]
    if parity(expr) == -1 or _is_odd_clip(expr):
        return tree.ZERO
    if expr.op == "add":
        return tree.add(*map(_without_odd_terms, expr.args))
    if expr.op == "mul" and len(varying) == 1:
        inner = _without_odd_terms(varying[0])
        return inner if inner == tree.ZERO else tree.mul(*(arg for arg in expr.args if not arg.symbols), inner)
    return tree.ONE / 2 if _is_odd_about_a_half(expr.op) and parity(expr.args[0]) == -1 else expr


def _is_odd_about_a_half(op: str) -> bool:
    """Whether f(x) + f(−x) = 1, as for the distribution function of a symmetric law."""
    return primitive(op) is not None and vanishes(tree.call(op, tree.X) + tree.call(op, -tree.X) - 1)


def _is_odd_clip(expr: Expr) -> bool:
    """Whether the formula is an odd one clipped to [−c, c], as hardtanh is."""
    limits = {}
    while expr.op in ("max", "min") and expr.op not in limits:
        numbers = [arg for arg in expr.args if arg.op == "number"]
        if len(numbers) != 1:
            return False
        limits[expr.op], expr = numbers[0].value, next(arg for arg in expr.args if arg.op != "number")
    return len(limits) == 2 and limits["min"] == -limits["max"] > 0 and parity(expr) == -1


def _split_waves(expr: Expr) -> Split:
    """The waves among a formula's terms, and the other terms."""
    if expr.op == "add":
        parts = [_split_waves(arg) for arg in expr.args]
        return Split([wave for part in parts for wave in part.waves], tree.add(*(part.rest for part in parts)))
    varying = [arg for arg in expr.args if arg.symbols]
    if expr.op == "mul" and len(varying) == 1:
        factor, inner = tree.mul(*(arg for arg in expr.args if not arg.symbols)), _split_waves(varying[0])
        if inner.waves:
            return Split([w._replace(amplitude=factor * w.amplitude) for w in inner.waves], factor * inner.rest)
    form = recognise(expr)
    split = None if form is None else _split_form(form)
    return split if split and split.waves else Split([], expr)


def _as_form(waves: list[SineWave]) -> terms.Form:
    return terms.gather(
        (
            terms.Shape(amplitude, wave=terms.Wave("sin", terms.coefficient(frequency), terms.coefficient(phase))),
            [terms.ONE],
        )
        for amplitude, frequency, phase in waves
    )


def wave_terms(student: list[SineWave], teacher: list[SineWave]) -> Expr:
    """E w(κz)² − 2·E w(κz)·v(z) for two sums of waves, where x stands for κ."""
    return wave_change(_as_form(teacher), _as_form(student), X)


class WaveLoss:
    """L(κ) = E (target − level)² + varying(κ) + 2·(level + shift)·average(κ), for h = level + waves."""

    error, cost = arb(0), 10

    def __init__(self, pair: BallPair, level: Expr, varying: Expr, average: Expr) -> None:
        self._pair, self._level, self._varying, self._average = pair, level, varying, average

    def _constants(self) -> tuple[arb, arb]:
        level = constant_ball(self._level)
        return self._pair.square(level), 2 * (level + self._pair.shift())

    def value(self, kappa: arb) -> arb:
        base, weight = self._constants()
        return arb(base + on_balls(self._varying)(kappa) + weight * on_balls(self._average)(kappa))

    def variation(self, box: acb) -> arb:
        values = on_boxes(self._varying)(box) + self._constants()[1] * on_boxes(self._average)(box)
        return arb(size(values - values.mid()))

    def jet(self, kappa: arb) -> list[arb]:
        base, weight = self._constants()
        a, b = (taylor(expr, kappa, 3) or [arb.nan()] * 3 for expr in (self._varying, self._average))
        return [base + a[0] + weight * b[0], a[1] + weight * b[1], 2 * (a[2] + weight * b[2])]


@lru_cache(maxsize=32)
def closed_loss(pair: BallPair) -> WaveLoss | None:
    """L in closed form, if the student is a sum of waves and the teacher one of waves and a polynomial.

    No frequency is then too high, as it would be for quadrature.
    """
    student = smoothed_waves(pair.student)
    if student is None or not student.waves:
        return None
    teacher = teacher_waves(pair)
    rest = recognise(teacher.rest)
    if rest is None or any(shape.wave or not is_polynomial_times_wave(shape) for shape in rest):
        return None
    waves = _as_form(student.waves)
    varying = wave_change(terms.total(_as_form(teacher.waves), rest), waves, X)
    return WaveLoss(pair, student.rest, varying, wave_mean(terms.stretched(waves, X)))
