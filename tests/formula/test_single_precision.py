"""The bound on float32's error, against the error itself: the same formula in float64 at the same points."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.formula.strategies import formulas
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.numbers import single_precision
from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.single_precision import Single, error_bound
from theorycalc.formula.parser import parse
from theorycalc.formula.primitives import PRIMITIVES
from verification.montecarlo.backends import get_backend

SMOOTH = [name for name, facts in PRIMITIVES.items() if facts.poles is None and facts.kinks is None]


def bound_and_error(text, low, high):
    expr, x = parse(text), np.linspace(low, high, 2001).astype(np.float32)
    with working_precision(64):
        bound = error_bound(expr, ["x"])(Single(Interval(Fraction(float(x[0])), Fraction(float(x[-1])))))
    with np.errstate(all="ignore"):
        wide = array_function(expr)(x.astype(float))
        # For a constant the bound is exact, so that the last bit of the float64 value shows.
        return bound, max((np.abs(array_function(expr, sampled=True)(x) - wide) - np.spacing(np.abs(wide))).max(), 0)


@pytest.mark.parametrize("name", SMOOTH)
def test_each_function_is_as_accurate_as_the_bound_takes_it_to_be(backend, name):
    device, generator, expr = get_backend(backend, "float32"), np.random.default_rng(0), tree.call(name, tree.X)
    sizes = np.concatenate([generator.uniform(0, 20, 8000), np.exp(generator.uniform(-30, 30, 4000))])
    x = np.concatenate([sizes, -sizes]).astype(np.float32).astype(float)
    true, slope = array_function(expr)(x), array_function(derivative(expr))(x)
    found = device.to_host(array_function(expr, xp=device.xp, sampled=True)(device.asarray(x)))
    kept = np.abs(true) < 2.0**100
    allowed = single_precision.FUNCTION_ROUNDINGS * np.abs(true[kept])
    allowed += single_precision.ARGUMENT_ROUNDINGS * np.abs(x[kept] * slope[kept])
    assert np.all(np.abs(found[kept] - true[kept]) <= 2.0**-24 * allowed + 2.0**-120)


POWERS = ["{}", "sqrt(abs({}))", "log(2 + ({})^2)", "exp(({})/3)/(1 + exp(x))", "({})^3", "exp(-({})^2)*sigmoid(9*x)"]


@settings(max_examples=60)
@given(st.builds(str.format, st.sampled_from(POWERS), formulas), st.floats(-7, 7), st.sampled_from([1e-3, 0.1, 1, 7]))
def test_the_error_is_within_its_bound(text, centre, radius):
    bound, error = bound_and_error(text, centre - radius, centre + radius)
    assert error <= bound or bound == math.inf


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("sin(1000*x)", 1, 1.1),
        ("(x + 1000)^2 - x*(x + 2000)", 1, 1.1),
        ("(1 - cos(x))/x^2", 0.01, 0.0101),
        ("exp(x/3)^7", 20, 20.01),
        ("(x/3)^40", 3, 3.01),
        ("(x/3)^(-5)", 1, 1.01),
        ("(1 + x/3)^(20*x)", 1, 1.01),
        ("log(cosh(x/3))", 0.1, 0.11),
        ("sqrt(x/3 - 1)", 3.01, 3.02),
        ("max(x/3 - 1, abs(x/7 - 0.43))", 3, 3.01),
        ("He5(x/3)", 6, 6.1),
        ("x - 0.1", 0.1, 0.1),
        ("sqrt(abs(x/3 - 1))", 3 - 1e-6, 3 + 1e-6),
        ("sqrt(x^2/3)", -1, 1),
        ("exp(x/3)/(1 + exp(x/7))", 30, 30.1),
        ("log(exp(x/3) + exp(x/7))", 1, 1.1),
    ],
)
def test_the_bound_is_near_the_error_where_rounding_is_magnified(text, low, high):
    bound, error = bound_and_error(text, low, high)
    assert error <= bound < 50 * error


@pytest.mark.parametrize(
    "text",
    ["1/x", "log(x)", "step(x/3 - 0.1)", "floor(3*x)", "exp(80*x)", "1e60*x", "Gamma(x + 2)", "x^x"],
)
def test_there_is_no_bound_near_a_pole_a_jump_or_an_overflow(text):
    assert bound_and_error(text, -1, 1)[0] == math.inf


def test_a_jump_in_an_exact_number_is_no_error():
    assert bound_and_error("sign(x)", -1, 1) == (0, 0)
