"""Every function crossed with every arithmetic, and each fact in its entry against an oracle written here.

A new primitive fails these tests until it has an oracle, true facts, and a kernel or a definition in each arithmetic.
"""

import ast
import dataclasses
import math
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
import sympy
from flint import acb, arb

import theorycalc
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics import envelopes, scales
from theorycalc.formula.asymptotics.leading import expand
from theorycalc.formula.facts import Bend, Primitive
from theorycalc.formula.grammar import template
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.numbers.boxes import on_boxes
from theorycalc.formula.numbers.interval_functions import interval_function, values_over
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.multiprecision import mpmath_function
from theorycalc.formula.numbers.rationals import folded
from theorycalc.formula.numbers.rounding import Noisy, noisy_function
from theorycalc.formula.numbers.series import taylor
from theorycalc.formula.numbers.symbolic import to_sympy
from theorycalc.formula.primitives import FAMILIES, PRIMITIVES, facts_of
from verification.montecarlo.backends import get_backend

PLAIN = "exp expm1 log log1p sin cos sinh cosh tanh asin acos atan asinh acosh atanh erf sign floor rgamma digamma zeta"
ORACLES = {
    **{name: getattr(mp, name) for name in PLAIN.split()},
    "abs": abs,
    "Phi": lambda x: mp.erfc(-x / mp.sqrt(2)) / 2,
    "sigmoid": lambda x: mp.exp(x) / (1 + mp.exp(x)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "step": lambda x: mp.mpf(1) / 2 if x == 0 else mp.mpf(x > 0),
    "Gamma": mp.gamma,
    "lgamma": lambda x: mp.log(abs(mp.gamma(x))),
    **{f"polygamma{n}": lambda x, n=n: mp.psi(n, x) for n in (1, 2)},
    **{f"dzeta{n}": lambda x, n=n: mp.zeta(x, 1, n) for n in (1, 2)},
}
NAMES = [*PRIMITIVES, *(f"{family}{order}" for family in FAMILIES for order in (1, 2))]
every_function = pytest.mark.parametrize("name", NAMES)

GRID = [n / 4 for n in range(-14, 15)]  # it holds every edge of a domain, and the nearest poles and kinks
REGULAR = [-13.6875, -2.3125, -0.6875, -0.3125, 0.0625, 0.4375, 0.8125, 1.3125, 2.6875, 14.4375]


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(40), working_precision(120):
        yield


def oracle(name, x):
    """The value, or None where there is no real one."""
    try:
        value = ORACLES[name](mp.mpf(x))
    except (ValueError, ZeroDivisionError):
        return None
    return value if isinstance(value, mp.mpf) and mp.isfinite(value) else None


def known(name, places):
    return [(x, value) for x in places if (value := oracle(name, x)) is not None]


def own(text, x=0):
    return mpmath_function(template(text))(x)


def near(value):
    return arb(value) + (abs(arb(value)) + 1) * arb(0, 1e-32)


def escapes(value, span):
    return near(value) < span.low or near(value) > span.high


def node(name):
    return tree.call(name, tree.X)


def test_no_fact_has_a_default():
    required = {field.name for field in dataclasses.fields(Primitive) if field.default is dataclasses.MISSING}
    assert required >= {"domain", "poles", "kinks", "range", "monotony", "limits"}


@every_function
def test_the_domain_and_the_poles(name):
    limits, pole = singularities.domain_limits(node(name)), singularities.pole_guard(node(name))
    for x in GRID:
        gaps = [(mpmath_function(gap)(x), strict) for gap, strict in limits]
        inside = all(gap > 0 if strict else gap >= 0 for gap, strict in gaps)
        at_pole = pole is not None and abs(mpmath_function(pole)(x)) < 1e-30
        assert (inside and not at_pole) == (oracle(name, x) is not None), x


@every_function
def test_the_kinks(name):
    facts, h = facts_of(name), mp.mpf(10) ** -10
    guards = [mpmath_function(guard.expr) for guard in singularities.guards(node(name)) if guard.kind == "kink"]
    jumps = False
    for x, value in known(name, GRID):
        before, after = oracle(name, x - h), oracle(name, x + h)
        if before is not None and after is not None:
            assert (abs(before - 2 * value + after) > h / 100) <= any(abs(guard(x)) < 1e-30 for guard in guards)
            jumps |= abs(after - before) > 1e-3
    assert facts.jumps == jumps
    if isinstance(facts.kinks, Bend):
        assert [own(text, x) for text, x in zip(facts.kinks[:3], (-2, 0, 2), strict=True)] == [
            oracle(name, x) for x in (-2, 0, 2)
        ]


@every_function
def test_the_range_and_the_monotony(name):
    facts, values = facts_of(name), known(name, sorted([*GRID, *REGULAR[1:-1]]))
    low, high, open_low, open_high = facts.range
    for _, value in values:
        assert low is None or (value > own(low) if open_low else value >= own(low))
        assert high is None or (value < own(high) if open_high else value <= own(high))
    for start, end, direction in facts.monotony:
        hugging = [mp.mpf(at) + k * side * 1e-14 for at, side in ((start, 1), (end, -1)) for k in (0, 1)]
        places = sorted({x for x in (*GRID, *hugging) if mp.isfinite(x) and start <= x <= end})
        steps = [direction * (b - a) for (_, a), (_, b) in pairwise(known(name, places))]
        assert steps
        assert min(steps) >= 0 if facts.jumps else min(steps) > 0


@every_function
def test_the_limits(name):
    facts, sizes = facts_of(name), []
    for side, far in zip((-1, 1), facts.limits, strict=True):
        near_value, far_value = (oracle(name, side * x) for x in (6.3125, 100.3125))
        sizes.append(0 if far_value is None else abs(far_value))
        if far is None:
            values = [value for _, value in known(name, (side * (20.3125 + 0.7 * k) for k in range(12)))]
            slopes = {b > a for a, b in pairwise(values)}
            assert slopes in (set(), {True, False}), "it neither leaves its domain nor oscillates"
            continue
        for x in (side * 6.3125, side * 9.3125):
            assert abs(oracle(name, x) - own(far.formula, x)) <= 200 * abs(own(far.error, x)) + 1e-30
        if far.limit.endswith("inf"):
            assert mp.sign(float(far.limit)) * (far_value - near_value) > 2
        else:
            assert abs(far_value - own(far.limit)) < 0.011
    assert facts.explosive == (max(sizes) > 1e20)


@every_function
def test_the_derivative_definition_parity_and_exact_values(name):
    facts = facts_of(name)
    for x, value in known(name, REGULAR[1:-1:2]):
        assert abs(own(facts.derivative, x) - mp.diff(ORACLES[name], x)) < 1e-25 * (1 + abs(own(facts.derivative, x)))
        assert facts.definition is None or abs(own(facts.definition, x) - value) < 1e-30
        assert facts.parity == 0 or abs(oracle(name, -x) - facts.parity * value) < 1e-30
    for x in GRID + [6, 12, -9]:  # noqa: RUF005
        if (exact := facts.exact(Fraction(x))) is not None:
            assert abs(mpmath_function(exact)(0) - oracle(name, x)) < 1e-30


@every_function
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 2e-5)])
def test_arrays(name, dtype, tolerance, backend):
    device, places = get_backend(backend, dtype), [*REGULAR, *GRID]
    values = array_function(node(name), xp=device.xp)(device.asarray(np.array(places)))
    assert values.dtype == dtype
    for x, value in zip(places, device.to_host(values).tolist(), strict=True):
        true = oracle(name, x)
        if true is None:
            assert not math.isfinite(value), x
        else:
            assert value == pytest.approx(float(true), rel=tolerance, abs=tolerance / 100), x


@every_function
def test_arrays_with_their_rounding_error(name):
    places, true = zip(*known(name, REGULAR), strict=True)
    with np.errstate(all="ignore"):
        found = noisy_function(node(name), ["x"])(Noisy.of(np.array(places)))
    assert (np.abs(found.value - np.array(true, dtype=float)) <= 30 * found.error).all()


@every_function
def test_balls_mpmath_sympy_and_fractions(name):
    for x in GRID + REGULAR:
        true, ball = oracle(name, x), ball_function(node(name))(arb(x))
        assert not ball.is_finite() if true is None else near(true).contains(ball), x
        exact = folded(node(name), {"x": tree.number(Fraction(x))})
        assert exact.op != "number" or near(true).contains(arb(exact.value.numerator) / exact.value.denominator)
    for x, true in known(name, REGULAR[2:-2:2] + [2.6875]):  # noqa: RUF005
        assert abs(mpmath_function(node(name))(x) - true) < 1e-30
        symbolic = to_sympy(node(name), {"x": sympy.Rational(x)})
        assert abs(symbolic.evalf(30) - true) < 1e-20 * (1 + abs(true))


@every_function
def test_intervals(name):
    strict, values = interval_function(node(name), ["x"]), {x: oracle(name, x) for x in GRID}
    for width in (0, 1, 3, 9, 28):
        for k in range(len(GRID) - width):
            inside = [values[x] for x in GRID[k : k + width + 1]]
            span = Interval(arb(GRID[k]), arb(GRID[k + width]))
            assert strict(span).defined == (None not in inside)
            for enclosure in (strict(span), values_over(node(name), span)):
                for value in (value for value in inside if value is not None):
                    assert not escapes(value, enclosure)
            if width == 0 and inside[0] is not None:
                assert near(inside[0]).contains(strict(span).ball())


@every_function
def test_series_and_boxes(name):
    for x, _ in known(name, [-0.6875, 0.4375, 2.6875]):
        series, box = taylor(node(name), arb(x), 3), on_boxes(node(name))(acb(arb(x, 1e-5), arb(0, 1e-5)))
        if facts_of(name).kinks:
            assert series is None
            assert not box.is_finite()
            continue
        true = mp.taylor(ORACLES[name], x, 2)
        assert all(abs(a - arb(b)) < 1e-20 * (1 + abs(a)) for a, b in zip(series, true, strict=True))
        assert box.rad() < 1
        assert box.contains(acb(mp.polyval(true[::-1], mp.mpc(5e-6, 5e-6))))
    for x in (x for x in GRID if oracle(name, x) is None):
        assert taylor(node(name), arb(x), 3) is None
        assert not on_boxes(node(name))(acb(arb(x, 1e-3), arb(0, 1e-3))).is_finite()


@every_function
@pytest.mark.parametrize("side", [-1, 1])
def test_envelopes_and_expansions(name, side):
    growth = envelopes.tail(node(name), side, arb(4))
    for u, value in known(name, [side * 4.3125, side * 9.3125]):
        assert not escapes(value, growth.span)
        if form := growth.form:
            bound = form.factor.size * arb(abs(u)) ** float(form.power)
            assert not abs(near(value)) > bound * (form.rate.high * arb(abs(u)) ** float(form.order)).exp()
    if facts_of(name).limits[side > 0] is not None:
        expansion = expand(tree.call(name, side * tree.X), "x", until=lambda found: found.sign is not None)
        steady = [term for term in expansion.terms if not term.coefficient.symbols]
        true = oracle(name, side * 300)
        assert abs(mpmath_function(scales.formula(steady, tree.X))(300) - true) <= abs(true) / 100


# An arithmetic's own kernels, and rules for closed forms and growth, name the functions that they implement. Each
# falls back on the entry in PRIMITIVES, or gives up, for any other.
MAY_LIST = (
    "formula/primitives.py",
    "formula/functions.py",
    "formula/numbers/",
    "formula/exact/identities.py",
    "formula/respelling.py",
    "formula/asymptotics/envelopes.py",
    "formula/asymptotics/expansions.py",
    "gaussian/closed/",
    "claims/judge/ball_",
    "claims/means/spellings.py",
    "bounds/algebra/rewriting.py",
    "bounds/numbers/logarithms.py",
    "gaussian/integration/growth.py",
    "gaussian/integration/lattices.py",
    "/latex/",  # spellings, as are the next two
    "formula/families.py",
    "language/reader.py",
    "experiments/figures/onestep.py",  # the activations that a figure shows
    "papers/catalogue/second_layer.py",  # its examples of Lipschitz functions are NumPy's
)


def test_nothing_else_lists_functions():
    root, lists = Path(theorycalc.__file__).parent.parent, []
    for path in (*root.glob("theorycalc/**/*.py"), *root.glob("verification/**/*.py")):
        if not any(part in path.as_posix() for part in MAY_LIST):
            for found in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                items = found.keys if isinstance(found, ast.Dict) else getattr(found, "elts", [])
                names = {item.value for item in items if isinstance(item, ast.Constant)} & PRIMITIVES.keys()
                if len(names) > 1 and names != {"sin", "cos"}:  # the two halves of a Fourier series
                    lists.append((path.name, found.lineno))
    assert lists == []


def test_a_product_of_factorials_that_is_exactly_zero_has_an_error_estimate():
    x = tree.symbol("x")
    product = tree.call("Gamma", x + 4) * tree.call("rgamma", x)
    with np.errstate(all="ignore"):
        found = noisy_function(product, ["x"])(Noisy.of(np.array([-2.0, 0.0])))
    assert found.value.tolist() == [0, 0]
    assert (found.error < 1e-300).all()
