import itertools
import math

import numpy as np
import pytest
from scipy.integrate import quad

import theorycalc as tc
import verification as vf

smooth = vf.smoothness


def test_the_basis_is_as_defined_and_orthonormal():
    value = smooth.psi([-3, 0, 2], [0.1, 0.7, 0.4])
    assert value == pytest.approx(2 * math.cos(0.6 * math.pi) * math.sin(1.6 * math.pi))
    grid = np.indices((16, 16)).reshape(2, -1).T / 16
    values = smooth.psi(list(itertools.product(range(-7, 8), repeat=2)), grid)
    assert values.T @ values / len(grid) == pytest.approx(np.eye(225), abs=1e-13)


def test_the_blocks_partition_the_frequencies():
    blocks = {s: smooth.block_frequencies(s) for s in itertools.product(range(4), repeat=2)}
    assert all(len(rows) == 2 ** sum(s) for s, rows in blocks.items())
    assert sorted(map(tuple, np.vstack(list(blocks.values())))) == list(itertools.product(range(-7, 8), repeat=2))


def test_a_function_is_the_sum_of_its_blocks():
    f, X = smooth.random_function("anisotropic", [1, 2], 4), np.random.default_rng(0).random((9, 2))
    assert sum(f.block(s)(X) for s in itertools.product(range(5), range(3))) == pytest.approx(f(X))
    assert sorted(f.block([2]).frequencies[:, 0]) == [-3, -2, 2, 3]
    assert f.block([0, 0, 1]).norm() == 0


@pytest.mark.parametrize("p", [1, 1.5, 2, 4])
def test_lp_norms_match_quadrature(p):
    f = smooth.FourierSeries([[0], [-1], [2], [-3]], [0.3, 1, -0.5, 0.2])

    def by_hand(x):
        turn = 2 * math.pi * x
        return 0.3 + math.sqrt(2) * (math.cos(turn) - 0.5 * math.sin(2 * turn) + 0.2 * math.cos(3 * turn))

    assert f.norm(p) == pytest.approx(quad(lambda x: abs(by_hand(x)) ** p, 0, 1, limit=200)[0] ** (1 / p), rel=1e-6)


def test_the_norm_of_the_space_by_hand():
    f = smooth.FourierSeries([[0, 0], [-1, 0], [2, 1]], [1, 0.5, 0.25])
    assert smooth.space_norm(f, "mixed", "i^2") == pytest.approx(math.hypot(1, 2 * 0.5, 2**6 * 0.25))
    mean = 2 * math.sqrt(2) / math.pi
    expected = 1 + 2 * 0.5 * mean + 2**4 * 0.25 * mean**2
    assert smooth.space_norm(f, "anisotropic", "i^2", p=1, theta=1) == pytest.approx(expected, rel=1e-6)
    assert smooth.space_norm(f, "mixed", [1]) == math.inf


@pytest.mark.parametrize("kind", ["mixed", "anisotropic"])
@pytest.mark.parametrize(("p", "theta"), [(2, 2), (1, 1), (3, 5)])
def test_sampled_and_worst_functions_have_norm_one(kind, p, theta):
    drawn = smooth.random_function(kind, "i^2", 5, p=p, theta=theta, seed=1)
    assert len(drawn.coefficients) == tc.complexity(kind, "i^2", 5).G
    for f in (drawn, smooth.worst_case_function(kind, "i^2", 5, p=p)):
        assert smooth.space_norm(f, kind, "i^2", p=p, theta=theta) == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(("kind", "p"), [("mixed", 2), ("mixed", 1), ("mixed", 1.5), ("anisotropic", 2)])
def test_worst_functions_reach_the_slope_of_theorem_6(kind, p):
    errors = [smooth.worst_case_function(kind, "i^2", T, p=p).norm() for T in (5, 12)]
    bounds = [tc.network_size(kind, "i^2", T, p=p).error_bound for T in (5, 12)]
    assert math.log2(errors[0] / errors[1]) / 7 == pytest.approx(math.log2(bounds[0] / bounds[1]) / 7, abs=0.01)


@pytest.mark.parametrize(
    "call",
    [
        lambda: smooth.FourierSeries([[1], [1]], [1, 2]),
        lambda: smooth.FourierSeries([[1.5]], [1]),
        lambda: smooth.psi([[1, 1]], [[0.5]]),
        lambda: smooth.block_frequencies([-1]),
        lambda: smooth.space_norm(np.sin, "mixed", "i"),
        lambda: smooth.random_function("mixed", "i", 3, theta=0.5),
    ],
)
def test_bad_input(call):
    with pytest.raises(tc.InputError):
        call()


def test_a_function_too_large_to_hold_is_refused():
    with pytest.raises(tc.AccuracyError, match="limit"):
        smooth.random_function("mixed", "i^2", 60)
