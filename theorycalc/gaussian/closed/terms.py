"""The family of functions that Gaussian smoothing maps to itself, and its exact algebra.

A member is a sum of terms  polynomial(x) · exp(quadratic(x)) · wave(x) · gate(x),  where a wave is a sine or a cosine
and a gate is the probability that x plus Gaussian noise lies in an interval. With no noise a gate is an indicator,
which gives the ReLU family, and with noise it is Φ, which gives erf and gelu.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import starmap, zip_longest
from typing import NamedTuple

from theorycalc.core import ratios
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import Expr

Coefficient = Fraction | Expr
Polynomial = tuple[Coefficient, ...]  # lowest degree first
ZERO, ONE, HALF = Fraction(0), Fraction(1), Fraction(1, 2)
MAX_DEGREE = 256
MAX_PRODUCTS = 20_000
_RATIONAL = Fraction, int


class NoClosedForm(Exception):
    """The function leaves the family, or its closed form would be uselessly long."""


class Wave(NamedTuple):
    """sin or cos of (frequency · x + phase)."""

    kind: str
    frequency: Coefficient
    phase: Coefficient


class Gate(NamedTuple):
    """P(low < x + √variance · z < high); an end that is None is infinite."""

    low: Coefficient | None
    high: Coefficient | None
    variance: Coefficient = ZERO


class Shape(NamedTuple):
    """All of a term but its polynomial. Irrational factors go in ``scale``, to keep the polynomial rational."""

    scale: Expr = tree.ONE
    exponent: tuple[Coefficient, Coefficient, Coefficient] = (ZERO, ZERO, ZERO)
    wave: Wave | None = None
    gate: Gate | None = None

    def __hash__(self) -> int:
        """A fraction's own hash takes a modular inverse, and a shape is hashed at every step of the algebra."""
        scale, exponent, wave, gate = self
        parts = *exponent, *(wave or ()), *(gate or ())
        keys = [(0, 1) if p is ZERO else p.as_integer_ratio() if type(p) in _RATIONAL else p for p in parts]  # type: ignore[union-attr]
        return hash((scale, *keys))


Form = dict[Shape, Polynomial]
PLAIN = Shape()


def coefficient(value: Coefficient) -> Coefficient:
    """A fraction wherever the value is one."""
    return value.value if isinstance(value, Expr) and value.op == "number" else value


def times(a: Coefficient, b: Coefficient) -> Coefficient:
    # Most coefficients are these very objects, and arithmetic on fractions is slow.
    if a is ZERO or b is ZERO:
        return ZERO
    if type(a) is type(b) is Fraction:
        return (b if a is ONE else a if b is ONE else ratios.times(a, b)) or ZERO
    return coefficient(b if a is ONE else a if b is ONE else a * b) if a and b else ZERO


def plus(a: Coefficient, b: Coefficient) -> Coefficient:
    if type(a) is type(b) is Fraction:
        return b if a is ZERO else a if b is ZERO else ratios.plus(a, b)
    return coefficient(b if a is ZERO else a if b is ZERO else a + b)


def over(a: Coefficient, b: Coefficient) -> Coefficient:
    return ZERO if a == 0 else coefficient(a / b)


def size(value: Coefficient) -> float:
    """The value as a float."""
    if type(value) is Fraction and (ratio := value.as_integer_ratio())[0].bit_length() < 1000:
        return ratio[0] / ratio[1]
    if isinstance(value, Expr) and value.symbols:
        raise NoClosedForm
    return constant_value(tree.number(value))


def sign(value: Coefficient) -> int:
    if isinstance(value, Expr) and value.symbols:
        raise NoClosedForm
    return constant_sign(value) if isinstance(value, Expr) else (value > 0) - (value < 0)


def polynomial(*coefficients: Coefficient) -> Form:
    return gather([(PLAIN, coefficients)])


def gather(terms: Iterable[tuple[Shape, Sequence[Coefficient]]]) -> Form:
    """The sum of the terms, with like ones added and vanishing ones dropped."""
    sums: Form = {}
    for shape, factors in terms:
        if (held := sums.setdefault(shape, p := (*factors,))) is not p:
            sums[shape] = tuple(starmap(plus, zip_longest(held, p, fillvalue=ZERO)))
    for shape, p in [(shape, p) for shape, p in sums.items() if not (p and p[-1])]:
        while p and not p[-1]:
            p = p[:-1]
        if p:
            sums[shape] = p
        else:
            del sums[shape]
    return sums


def total(*forms: Form) -> Form:
    return gather(term for form in forms for term in form.items())


def scaled(form: Form, factor: Coefficient) -> Form:
    if isinstance(factor, Expr):
        return gather((shape._replace(scale=shape.scale * factor), p) for shape, p in form.items())
    return {shape: _scaled(p, factor) for shape, p in form.items()} if factor else {}


def _scaled(p: Polynomial, factor: Coefficient) -> Polynomial:
    return tuple(times(c, factor) for c in p)


def _convolved(p: Polynomial, q: Polynomial) -> Polynomial:
    if len(p) + len(q) - 2 > MAX_DEGREE:
        raise NoClosedForm
    result: list[Coefficient] = [ZERO] * (len(p) + len(q) - 1)
    for i, a in enumerate(p):
        for j, b in enumerate(q) if a != 0 else ():
            result[i + j] = plus(result[i + j], times(a, b))
    if any(isinstance(c, Expr) and c.size > MAX_PRODUCTS for c in result):
        raise NoClosedForm
    return tuple(result)


def with_wave(shape: Shape, p: Polynomial, wave: Wave) -> tuple[Shape, Polynomial]:
    """The term with this wave, written with a positive frequency so that like terms meet."""
    kind, frequency, phase = wave
    if isinstance(frequency, Expr):  # as that of a beat, it may be π − π
        frequency = coefficient(collected(frequency))
    if isinstance(frequency, Fraction) and frequency < 0:
        frequency, phase, p = -frequency, times(phase, -ONE), _scaled(p, -ONE) if kind == "sin" else p
    if frequency != 0:
        return shape._replace(wave=Wave(kind, frequency, phase)), p
    if phase == 0:
        return shape._replace(wave=None), p if kind == "cos" else ()
    return shape._replace(wave=None, scale=shape.scale * tree.call(kind, phase)), p


def product(left: Form, right: Form) -> Form:
    if len(left) * len(right) > MAX_PRODUCTS // 20:
        raise NoClosedForm
    terms = []
    for one, p in left.items():
        for other, q in right.items():
            gate = _overlap(one.gate, other.gate) if one.gate and other.gate else one.gate or other.gate
            if one.gate and other.gate and gate is None:
                continue
            a, b, c = map(plus, one.exponent, other.exponent)
            scale = other.scale if one.scale == tree.ONE else one.scale * other.scale
            shape, factors = Shape(scale, (a, b, c), one.wave or other.wave, gate), _convolved(p, q)
            if one.wave and other.wave:
                terms += [with_wave(shape, _scaled(factors, half), w) for half, w in _beats(one.wave, other.wave)]
            else:
                terms.append((shape, factors))
    return gather(terms)


def _overlap(one: Gate, other: Gate) -> Gate | None:
    if one.variance != 0 or other.variance != 0:
        raise NoClosedForm
    low, high = one.low, one.high
    if low is None or (other.low is not None and sign(other.low - low) > 0):
        low = other.low
    if high is None or (other.high is not None and sign(other.high - high) < 0):
        high = other.high
    return None if low is not None and high is not None and sign(high - low) <= 0 else Gate(low, high)


def _beats(one: Wave, other: Wave) -> list[tuple[Fraction, Wave]]:
    """A product of two waves, as waves at the difference and the sum of their frequencies."""
    if (one.kind, other.kind) == ("cos", "sin"):
        one, other = other, one
    kind = "cos" if one.kind == other.kind else "sin"
    waves = [
        Wave(kind, plus(one.frequency, times(other.frequency, s)), plus(one.phase, times(other.phase, s)))
        for s in (-ONE, ONE)
    ]
    return [(HALF, waves[0]), (-HALF if other.kind == "sin" else HALF, waves[1])]


def derivative(form: Form) -> Form:
    """The derivative of a form whose gates all have noise."""
    terms: list[tuple[Shape, Sequence[Coefficient]]] = []
    for shape, p in form.items():
        constant, linear, square = shape.exponent
        terms.append((shape, [times(c, Fraction(k)) for k, c in enumerate(p)][1:]))
        if linear != 0 or square != 0:
            terms.append((shape, _convolved(p, (linear, times(square, Fraction(2))))))
        if wave := shape.wave:
            turned = wave._replace(kind="cos" if wave.kind == "sin" else "sin")
            rate = times(wave.frequency, ONE if wave.kind == "sin" else -ONE)
            terms.append((shape._replace(wave=turned), _scaled(p, rate)))
        if gate := shape.gate:
            scale = shape.scale * tree.power(tree.mul(2, gate.variance, tree.PI), -HALF)
            curvature = over(-HALF, gate.variance)
            for end, direction in ((gate.low, ONE), (gate.high, -ONE)):
                if end is not None:
                    exponent = (
                        plus(constant, times(curvature, times(end, end))),
                        plus(linear, over(end, gate.variance)),
                        plus(square, curvature),
                    )
                    terms.append((Shape(scale, exponent, shape.wave), _scaled(p, direction)))
    return gather(terms)


def smooth(form: Form, variance: Coefficient = ONE) -> Form:
    """x ↦ E f(x + √variance · z).

    Stein's lemma turns a factor x into the operator x + variance · d/dx, so only the shapes need a rule.
    """
    parts = []
    for shape, p in form.items():
        base = _smooth_shape(shape, variance)
        result = scaled_inside(base, p[-1])
        for c in reversed(p[:-1]):
            raised = {key: (ZERO, *q) for key, q in result.items()}
            result = total(raised, scaled_inside(derivative(result), variance), scaled_inside(base, c))
        parts.append(result)
    return total(*parts)


def scaled_inside(form: Form, factor: Coefficient) -> Form:
    """The form times a factor that joins the polynomials, so that like terms still meet."""
    return form if factor == 1 else {shape: _scaled(p, factor) for shape, p in form.items()} if factor != 0 else {}


def _smooth_shape(shape: Shape, variance: Coefficient) -> Form:
    """The exponential factor tilts the noise: its mean becomes (x + shift)/shrink, its variance variance/shrink."""
    constant, linear, square = shape.exponent
    shrink = plus(ONE, times(times(square, variance), Fraction(-2)))
    if (shape.wave and shape.gate) or sign(shrink) <= 0:
        raise NoClosedForm
    shift = times(linear, variance)
    constant = plus(constant, over(times(times(linear, shift), HALF), shrink))
    wave, gate = shape.wave, shape.gate
    if wave:
        frequency = over(wave.frequency, shrink)
        constant = plus(constant, times(times(frequency, wave.frequency), times(variance, -HALF)))
        wave = Wave(wave.kind, frequency, plus(wave.phase, times(frequency, shift)))
    if gate:
        low, high = (None if end is None else plus(times(end, shrink), times(shift, -ONE)) for end in gate[:2])
        gate = Gate(low, high, times(plus(times(gate.variance, shrink), variance), shrink))
    scale = shape.scale if shrink == 1 else shape.scale * tree.power(shrink, -HALF)
    return {Shape(scale, (constant, over(linear, shrink), over(square, shrink)), wave, gate): (ONE,)}


def stretched(form: Form, factor: Coefficient) -> Form:
    """x ↦ f(factor · x), for a factor that is not zero. Its sign must be known if there is a gate."""
    terms = []
    for shape, p in form.items():
        powers: list[Coefficient] = [ONE]
        for _ in range(max(len(p) - 1, 2)):
            powers.append(times(powers[-1], factor))
        a, b, c = map(times, shape.exponent, powers)
        gate = shape.gate
        if gate:
            low, high = (None if end is None else over(end, factor) for end in gate[:2][:: sign(factor)])
            gate = Gate(low, high, over(gate.variance, powers[2]))
        term = Shape(shape.scale, (a, b, c), None, gate), tuple(map(times, p, powers))
        wave = shape.wave
        terms.append(with_wave(*term, wave._replace(frequency=times(wave.frequency, factor))) if wave else term)
    return gather(terms)


def complemented(form: Form, side: int) -> Form:
    """The same function, with each gate that is open towards side·∞ written as 1 less the opposite gate.

    Far out on that side every gate is then shut, and the terms that remain have cancelled exactly.
    """
    terms = []
    for shape, p in form.items():
        gate = shape.gate
        if gate and (gate.high if side > 0 else gate.low) is None:
            opposite = Gate(gate.high, gate.low, gate.variance)
            terms += [(shape._replace(gate=None), p), (shape._replace(gate=opposite), _scaled(p, -ONE))]
        else:
            terms.append((shape, p))
    return gather(terms)


def without_idle_gates(form: Form) -> Form:
    """The form with no gates, if they add up to none, as those of |sign x| do; and otherwise the form itself."""
    terms = []
    for shape, p in form.items():
        low, high, variance = shape.gate or Gate(None, None)
        terms.append((shape._replace(gate=None if high is None else Gate(None, high, variance)), p))
        if low is not None:
            terms.append((shape._replace(gate=Gate(None, low, variance)), _scaled(p, -ONE)))
    plain = gather(terms)
    return form if any(shape.gate for shape in plain) else plain


def vertex(shape: Shape) -> tuple[Coefficient, Coefficient]:
    """(centre, height) of a quadratic exponent, which is height + square·(x − centre)²; expanded, it cancels."""
    constant, linear, square = shape.exponent
    centre = over(times(linear, -HALF), square)
    return centre, plus(constant, times(times(linear, centre), HALF))


def to_expr(form: Form, at: Coefficient = tree.X) -> Expr:
    """The form as an expression: in x, or at a given point."""
    terms = []
    for shape, p in form.items():
        powers = (c if k == 0 else times(c, coefficient(tree.power(at, k))) for k, c in enumerate(p))
        factors: list[Coefficient] = [coefficient(tree.add(*powers)), shape.scale]
        constant, linear, square = shape.exponent
        exponent = plus(constant, times(linear, at))
        if isinstance(square, Fraction) and square:
            centre, height = vertex(shape)
            exponent = plus(height, square * tree.power(at - centre, 2))
        elif square != 0:
            exponent = plus(exponent, times(square, times(at, at)))
        if exponent != 0:
            factors.append(tree.call("exp", exponent))
        if wave := shape.wave:
            angle = plus(times(wave.frequency, at), wave.phase)
            factors.append(tree.call(wave.kind, angle) if angle != 0 else Fraction(wave.kind == "cos"))
        if shape.gate:
            factors.append(_gate_expr(shape.gate, at))
        if not any(factor == 0 for factor in factors):
            terms.append(tree.mul(*factors))
    return tree.add(*terms)


def _gate_expr(gate: Gate, at: Coefficient) -> Coefficient:
    def above(distance: Coefficient) -> Coefficient:
        if gate.variance == 0:
            return tree.call("step", distance)
        return tree.call("Phi", distance * tree.power(gate.variance, -HALF)) if coefficient(distance) != 0 else HALF

    if gate.low is None:
        return ONE if gate.high is None else above(gate.high - at)
    return above(at - gate.low) if gate.high is None else above(at - gate.low) - above(at - gate.high)
