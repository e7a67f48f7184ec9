"""A call pasted with a library's prefix is read as the library reads it, or refused."""

import math

import numpy as np
import pytest

import theorycalc as tc
from theorycalc.formula.parser import parse

X = np.array([-2.5, -1, 0, 0.3, 2])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("jax.nn.gelu(x)", X / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (X + 0.044715 * X**3)))),
        ("F.gelu(x)", [x * (1 + math.erf(x / 2**0.5)) / 2 for x in X]),
        ("tf.nn.leaky_relu", np.where(X > 0, X, 0.2 * X)),
        ("tf.nn.leaky_relu(x, 0.1)", np.where(X > 0, X, 0.1 * X)),
        ("jax.nn.leaky_relu(x)", np.where(X > 0, X, 0.01 * X)),
        *((f"np.heaviside(x, {h})", np.heaviside(X, h)) for h in (0, 0.5, 1)),
        ("np.clip(x, 1, -1)", np.clip(X, 1, -1)),
        ("torch.clamp(x, 0.1)", np.maximum(X, 0.1)),
        ("jax.nn.hard_tanh(x)", np.clip(X, -1, 1)),
        ("F.hardtanh(x, 0, 1)", np.clip(X, 0, 1)),
        ("F.softplus(x, 2)", np.log1p(np.exp(2 * X)) / 2),
        ("torch.max(x, x^2)", np.maximum(X, X**2)),
        ("math.log(x + 3, 5)", [math.log(x + 3, 5) for x in X]),
    ],
)
def test_a_prefixed_call_has_the_values_of_its_library(text, values):
    assert tc.activation(text)(X) == pytest.approx(values, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nn.gelu(x)", "PyTorch.*JAX"),
        ("nn.leaky_relu(x)", "0.01.*0.2"),
        ("np.max(x, 0)", "axis.*np.maximum"),
        ("torch.min(x, 0)", "axis"),
        ("nn.LeakyReLU(0.2)(x)", "makes a layer"),
        ("mp.phi", "golden ratio"),
        ("scipy.special.zeta(x, 2)", "Hurwitz"),
        ("sp.special.comb(x, 2)", "is 0 unless"),
        ("jax.scipy.special.factorial(x)", "is 0 below 0"),
        ("scipy.special.loggamma(x)", "not real below 0"),
        ("np.x", "not a known variable"),
    ],
)
def test_a_call_with_two_readings_is_refused(text, cause):
    with pytest.raises(tc.InputError, match=cause):
        tc.activation(text)


def test_a_prefixed_name_is_never_a_variable():
    assert parse("math.gamma(gamma)*np.e", ("gamma", "e")) == parse("Gamma(gamma)*exp(1)", ("gamma",))


def test_the_value_at_a_jump_does_not_change_a_mean():
    assert tc.gaussian_mean("np.heaviside(x - 1, 0)").value == pytest.approx(math.erfc(2**-0.5) / 2, rel=1e-12)
