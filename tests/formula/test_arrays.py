import numpy as np
from scipy.special import erf

from theorycalc.formula.numbers.arrays import array_function
from theorycalc.formula.parser import parse

ERF = array_function(parse("erf(x)", ("x",)))


def test_erf_in_float32_is_accurate_odd_and_bounded():
    x = np.concatenate([np.geomspace(1e-30, 1e30, 50_000), np.linspace(1e-3, 6, 150_000)]).astype(np.float32)
    x = x.reshape(400, 500).T
    given, found = x.copy(), ERF(x)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, erf(x.astype(float)), rtol=5e-7)
    np.testing.assert_array_equal(ERF(-x), -found)
    np.testing.assert_array_equal(x, given)
    assert found.max() == 1


def test_erf_in_float32_keeps_the_special_values():
    np.testing.assert_array_equal(ERF(np.float32([0, 4, np.inf, -np.inf, np.nan])), [0, 1, 1, -1, np.nan])
    assert ERF(np.float32([])).shape == (0,)
