"""One definition serves every library: they must agree with each other, and with formulas written by hand."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, ctx
from hypothesis import given, strategies as st

import theorycalc as tc
from tests.formula.strategies import formulas
from theorycalc.formula.calculus import parity
from theorycalc.formula.functions import NAMED
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.primitives import PRIMITIVES
from verification.montecarlo.backends import get_backend

BY_HAND = {
    "identity": lambda x: x,
    "relu": lambda x: x if x > 0 else 0,
    "leaky_relu": lambda x: x if x > 0 else x / 100,
    "abs": abs,
    "sign": lambda x: 1 if x > 0 else -1,
    "step": lambda x: int(x > 0),
    "hardtanh": lambda x: sorted([-1, x, 1])[1],
    "erf": math.erf,
    "tanh": math.tanh,
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "softplus": lambda x: math.log(1 + math.exp(x)),
    "gelu": lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
    "silu": lambda x: x / (1 + math.exp(-x)),
    "elu": lambda x: x if x > 0 else math.exp(x) - 1,
    "selu": lambda x: 1.0507009873554805 * (x if x > 0 else 1.6732632423543772 * (math.exp(x) - 1)),
    "mish": lambda x: x * math.tanh(math.log(1 + math.exp(x))),
    "sin": math.sin,
    "cos": math.cos,
    "He5": lambda x: x**5 - 10 * x**3 + 15 * x,
}
POINTS = np.array([-2.5, -0.3, 0.7, 1.9])


@pytest.mark.parametrize("name", BY_HAND)
def test_named_activations(name, backend):
    expected = [BY_HAND[name](x) for x in POINTS]
    assert tc.activation(name)(POINTS) == pytest.approx(expected, rel=1e-14)
    device = get_backend(backend, "float32")
    values = tc.activation(name).on(device.xp)(device.asarray(POINTS))
    assert values.dtype == np.float32
    assert device.to_host(values) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", [*PRIMITIVES, *NAMED, "He7"])
def test_every_function_and_its_derivative_in_every_library(name):
    f, x = tc.activation(name), 1.3 if name == "acosh" else 0.3
    with mpmath.workdps(30), ctx.workprec(100):
        value = f.to_mpmath()(x)
        assert float(f(x)) == pytest.approx(float(value), rel=1e-14)
        assert abs(f.to_sympy().subs(sympy.Symbol("x", real=True), sympy.Rational(x)).evalf(30) - value) < 1e-25
        assert abs(mpmath.mpf(ball_function(f.expr)(arb(x)).mid().str(29, radius=False)) - value) < 1e-25
        assert float(f.derivative()(x)) == pytest.approx(float(mpmath.diff(f.to_mpmath(), x)), rel=1e-13, abs=1e-20)


@given(formulas, st.sampled_from([-1.7123, -0.2345, 0.6789, 2.1357]))
def test_formulas_agree_with_mpmath_in_value_slope_and_symmetry(text, x):
    f = tc.activation(text)
    with mpmath.workdps(40):
        precise = f.to_mpmath()
        assert float(f(x)) == pytest.approx(float(precise(x)), rel=1e-9, abs=1e-9)
        assert float(f.derivative()(x)) == pytest.approx(float(mpmath.diff(precise, x)), rel=1e-8, abs=1e-8)
        sign = parity(f.expr)
        assert sign == 0 or abs(precise(-x) - sign * precise(x)) < 1e-30


def test_large_arguments_do_not_overflow():
    x = np.array([-1000.0, 1000.0])
    assert tc.activation("softplus")(x).tolist() == [0, 1000]
    assert tc.activation("sigmoid")(x).tolist() == [0, 1]
    assert tc.activation("elu")(x).tolist() == [-1, 1000]


t = sympy.Symbol("t")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (sympy.tanh(2 * t) + 0.1 * t, "tanh(2x) + 0.1x"),
        (sympy.Max(t - 1, 0), "relu(x-1)"),
        (sympy.Piecewise((t, t > 0), (sympy.exp(t) - 1, True)), "elu"),
        (sympy.Piecewise((1, (t > 0) & (t < 1)), (0, True)), "step(x)*step(1-x)"),
        (sympy.Lambda(t, sympy.erf(t)), "erf"),
        (sympy.erf, "erf"),
        (sympy.Heaviside(t), "step"),
    ],
)
def test_sympy_expressions(source, text):
    assert tc.activation(source)(POINTS) == pytest.approx(tc.activation(text)(POINTS), rel=1e-15)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (sympy.I * t, "not a supported"),
        (t + sympy.Symbol("y"), "variable"),
        (sympy.besselj(0, t), "not a supported"),
        (sympy.Piecewise((t, t > 0)), "does not cover"),
        (t > 0, "not a scalar"),
        (None, "must be a name"),
    ],
)
def test_bad_sources(source, cause):
    with pytest.raises(tc.InputError, match=cause):
        tc.activation(source)


def test_a_callable_may_work_in_place_and_gets_a_derivative():
    x = POINTS.copy()
    f = tc.activation(lambda v: np.tanh(v, out=v))
    assert f(x) == pytest.approx(np.tanh(POINTS))
    assert x.tolist() == POINTS.tolist()
    assert f.derivative()(x) == pytest.approx(1 / np.cosh(POINTS) ** 2, abs=1e-9)
