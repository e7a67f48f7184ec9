import json
import math
from pathlib import Path

import numpy as np
import pytest
import sympy

import theorycalc as tc

REFERENCE = json.loads((Path(__file__).parent / "hermite.json").read_text())


@pytest.mark.parametrize("method", ["auto", "quadrature"])
@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["activation"])
def test_reference_values(case, method):
    result = tc.hermite(case["activation"], method=method)
    true = [float(value) for value in (*case["coefficients"], case["mu2"])]
    assert np.abs(np.subtract([*result.coefficients, result.mu2], true)).max() <= result.error < 1e-14
    assert (result.mu0, result.mu1) == result.coefficients[:2]


@pytest.mark.parametrize("method", ["auto", "quadrature"])
def test_high_orders_of_relu(method):
    found = tc.hermite("relu", order=1000, method=method).coefficients
    for n in (400, 1000):
        # (n − 3)!!/√(2π·n!), with the sign (−1)^(n/2 + 1)
        size = math.isqrt(math.prod(range(1, n - 2, 2)) ** 2 * 10**60 // math.factorial(n)) / 10**30
        assert found[n] == pytest.approx(-size / math.sqrt(2 * math.pi), rel=1e-10)
        assert abs(found[n - 1]) < 1e-15


def test_a_polynomial_has_exact_zeros():
    result = tc.hermite("x^2-1")
    assert result.coefficients == (0, 0, math.sqrt(2), 0, 0, 0, 0)
    assert result.closed_forms == {"mu0": 0, "mu1": 0, "mu2": sympy.sqrt(2)}


def test_a_closed_form_keeps_tiny_coefficients_accurate():
    assert tc.hermite("sin(10x)").mu1 == pytest.approx(10 * math.exp(-50), rel=1e-14, abs=0)


def test_parseval():
    result = tc.hermite("mish(x+0.5)", order=400)
    assert math.hypot(*result.coefficients[2:]) == pytest.approx(result.mu2, rel=1e-13)


def test_a_nearly_linear_activation_keeps_the_digits_of_mu2():
    assert tc.hermite("x+1e-9*tanh(x)").mu2 == pytest.approx(1e-9 * tc.hermite("tanh").mu2, rel=1e-12, abs=0)


def test_a_callable_with_a_jump():
    found, true = tc.hermite(lambda x: np.sign(x - 0.3), order=50), tc.hermite("sign(x-0.3)", order=50)
    assert np.abs(np.subtract(found.coefficients, true.coefficients)).max() <= found.error < 1e-12


@pytest.mark.parametrize("text", ["exp(x^2/4)", "abs(x)^-0.5", "sign(x)*abs(x)^(-2/3)*sign(x)"])
def test_no_second_moment(text):
    with pytest.raises(tc.InputError, match="no finite second moment"):
        tc.hermite(text)


@pytest.mark.parametrize("order", [-1, 2.5, 10**9, "six"])
def test_bad_order(order):
    with pytest.raises(tc.InputError, match="order"):
        tc.hermite("tanh", order=order)
