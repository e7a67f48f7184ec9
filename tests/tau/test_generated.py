"""A small sample of generated pairs against the oracle; ``benchmarks/tau_pairs.py`` runs thousands."""

import numpy as np
import pytest

import theorycalc as tc
from tests.tau import generator, oracle

SEED = 7


def named(name):
    found = next(f for f in generator.ACTIVATIONS if f.text == f"{name}(@)")
    return found._replace(text=name)


@pytest.mark.parametrize("index", range(12))
def test_a_generated_pair_meets_the_oracle(index):
    student, teacher = generator.pair(SEED, index)
    assert oracle.verdict(student, teacher, tc.tau_star(student.text, teacher.text)) is None


def test_the_text_of_a_generated_function_has_its_values():
    x = np.linspace(-3, 3, 14) + 0.01234
    for index in range(60):
        for f in generator.pair(SEED, index):
            assert tc.activation(f.text)(x) == pytest.approx(f.values(x), rel=1e-9, abs=1e-12), f.text


def test_the_oracle_objects_to_a_wrong_value_and_to_a_wrong_well():
    tanh = named("tanh")
    tau, kappa = 9.4526506632769097e-5, 1.58826795092911
    assert oracle.objection(tanh, tanh, tau, kappa) is None
    assert "is given as" in oracle.objection(tanh, tanh, tau * (1 + 1e-8), kappa)
    assert "below" in oracle.objection(tanh, tanh, oracle.Loss(tanh, tanh)(-kappa), -kappa)
