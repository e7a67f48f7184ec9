import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import linprog

from theorycalc.formula import tree
from theorycalc.formula.asymptotics.linear_systems import AtLeast, LinearForm, solutions
from theorycalc.formula.asymptotics.regions import Ordering, Region
from theorycalc.formula.asymptotics.scales import Undecided
from theorycalc.formula.asymptotics.tropical import excess_rays
from theorycalc.formula.parser import parse

NAMES = ("x", "y")
POSITIVE = [Ordering(tree.ZERO, tree.symbol(name), strict=True) for name in NAMES]
ROWS = st.lists(
    st.tuples(st.lists(st.integers(-3, 3), min_size=3, max_size=3), st.integers(-2, 2)), min_size=1, max_size=6
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(ROWS)
def test_the_simplex_method_agrees_with_highs(rows):
    forms = [AtLeast(LinearForm({k: Fraction(c) for k, c in enumerate(row) if c}), level) for row, level in rows]
    matrix, levels = np.array([row for row, _ in rows]), np.array([level for _, level in rows])
    reference = linprog(np.ones(6), A_ub=-np.hstack([matrix, -matrix]), b_ub=-levels)
    point = next(solutions([[[form]] for form in forms], 3), None)
    assert (point is not None) == reference.success
    if point is not None:
        assert all(form.at(point) >= level for form, level in forms)
        assert float(sum(map(abs, point.values()))) == pytest.approx(reference.fun, abs=1e-9)


def monomial(factor, a, b):
    return factor * tree.symbol("x") ** a * tree.symbol("y") ** b


def joined(kind, left, right):
    return {"add": tree.add, "mul": tree.mul}.get(kind, lambda *args: tree.call(kind, *args))(left, right)


FORMULAS = st.recursive(
    st.builds(monomial, st.integers(1, 5), st.integers(-2, 2), st.integers(-2, 2)),
    lambda inner: st.builds(joined, st.sampled_from(["add", "mul", "max", "min"]), inner, inner),
    max_leaves=3,
)
# Every corner of those formulas has coordinates of at most 12, so twice that meets each cone between two of them.
DIRECTIONS = np.array(list(itertools.product(range(-24, 25), repeat=2))).T


def degree(node, powers):
    """The power of t that a formula grows like when each variable is a power of t."""
    if node.op in ("number", "symbol"):
        return powers[NAMES.index(node.name)] if node.name else 0 * powers[0]
    if node.op == "pow":
        return int(node.args[1].value) * degree(node.args[0], powers)
    return {"mul": np.sum, "min": np.min}.get(node.op, np.max)([degree(arg, powers) for arg in node.args], axis=0)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(FORMULAS, FORMULAS, st.lists(st.tuples(FORMULAS, FORMULAS), max_size=1))
def test_a_ray_is_found_just_where_brute_force_finds_one(f, g, conditions):
    def diverges(powers):
        met = [degree(small, powers) <= degree(large, powers) for small, large in conditions]
        return np.all([degree(f, powers) > degree(g, powers), *met], axis=0)

    ray = next(excess_rays(f, g, Region(NAMES, [*POSITIVE, *(Ordering(*pair) for pair in conditions)])), None)
    if ray is not None:
        assert diverges(np.array([int(ray[name].power(0).value) if name in ray else 0 for name in NAMES]))
    elif diverges(DIRECTIONS).any():
        # The constants of a condition can rule out a direction that its powers allow, as in 2·x ≤ x.
        ((small, large),) = conditions
        assert np.all((degree(small, DIRECTIONS) == degree(large, DIRECTIONS))[diverges(DIRECTIONS)])


def rays(f, g, *inequalities, fixed=()):
    pairs = (text.split("<=") for text in inequalities)
    region = Region(NAMES, [Ordering(*(parse(side, NAMES) for side in pair)) for pair in pairs])
    return excess_rays(parse(f, NAMES), parse(g, NAMES), region, fixed)


@pytest.mark.parametrize(
    ("f", "g", "true", "false"),
    [
        ("log(x)^1000", "x^(1/1000)*y", ("1 <= x", "1 <= y"), ("1 <= x", "0 <= y")),
        ("log(y)", "log(x)", ("2 <= x", "2 <= y", "y <= x^10"), ("2 <= x", "2 <= y", "y <= exp(x)")),
        ("1", "log(x)", ("2 <= x",), ("1 <= x",)),
        ("x", "x - 1", ("2 <= x",), ("1 <= x",)),
        ("x", "log(1 + x)", ("0 <= x", "x <= 9"), ("0 <= x",)),
        ("x", "floor(x)", ("1 <= x",), ("0 <= x",)),
        ("x^3", "exp(y)", ("0 <= x", "x <= y"), ("0 <= x", "0 <= y")),
        ("1", "x", ("1 <= x", "x <= x^2"), ("0 <= x", "x <= x^2")),
        ("x", "y", ("0 <= x", "x <= y"), ("0 <= x", "0 <= y", "x*y <= y^2")),
    ],
)
def test_logarithms_differences_and_zeros(f, g, true, false):
    assert next(rays(f, g, *true), None) is None
    assert next(rays(f, g, *false), None) is not None


def test_a_ray_can_tie_a_variable_to_a_logarithm():
    ray = next(rays("y^2", "log(x) + y^4/log(x)^2", "2 <= x", "1 <= y"))
    assert ray["x"].power(0).value > 0
    assert ray["y"].power(0) == tree.ZERO
    assert Fraction(1, 2) < ray["y"].power(1).value < 1


def test_a_fixed_variable_is_a_constant_unless_it_may_be_zero():
    assert next(rays("x", "x*y/(1 + y^2)", "0 <= x", "1 <= y", fixed=["y"]), None) is None
    assert next(rays("x", "x*y/(1 + y^2)", "0 <= x", "0 <= y", fixed=["y"]), None) is not None


@pytest.mark.parametrize(("f", "g"), [("x^2", "-x^2"), ("log(x)", "log(x)")])
def test_nothing_is_decided_of_a_bound_that_may_be_negative_or_undefined(f, g):
    with pytest.raises(Undecided):
        list(rays(f, g, "0 <= x"))
