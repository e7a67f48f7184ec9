import math

import numpy as np
import pytest
from scipy import integrate

import theorycalc as tc
from tests.periodic.oracles import printed_gradient, relative

jacobian = tc.periodic.gradient_jacobian
# Both sides of the switch from Mehler's series to the inner integral, and all the way to parallel vectors.
ANGLES = [0, 1e-9, 1e-4, 0.1, 0.41, 0.44, 1.2, math.pi / 2, 2.6, math.pi - 1e-3, math.pi]


def pair(angle, w_norm=2.0, u_norm=3.0):
    frame = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    return w_norm * (math.cos(angle) * frame[0] + math.sin(angle) * frame[1]), u_norm * frame[0]


def relu(x):
    return np.maximum(x, 0)


@pytest.mark.parametrize("angle", ANGLES)
@pytest.mark.parametrize("f", ["relu", relu])
def test_relu_gives_the_arc_cosine_kernel(angle, f):
    w, u = pair(angle)
    exact = ((math.pi - angle) * u + 1.5 * math.sin(angle) * w) / (2 * math.pi)
    assert np.linalg.norm(tc.population_gradient(w, u, target=f, activation=f) - exact) < 1e-12


@pytest.mark.parametrize("angle", ANGLES)
def test_a_target_with_a_jump(angle):
    w, u = pair(angle)
    exact = (w / 2 + u / 3) / (2 * math.sqrt(2 * math.pi))
    assert np.linalg.norm(tc.population_gradient(w, u, target="step", activation="relu") - exact) < 1e-13


@pytest.mark.parametrize("angle", ANGLES[:-1])
def test_callable_sines_give_the_closed_form(angle):
    w, u = pair(angle, 2.5, 3)
    value = tc.population_gradient(w, u, target=np.sin, activation=np.sin)
    assert np.linalg.norm(value - printed_gradient(w, u)) < 1e-12


@pytest.mark.parametrize("angle", [1e-4, 1e-2, 0.3, 1.0])
@pytest.mark.parametrize(
    ("target", "function", "breaks"),
    [
        ("floor(x)", math.floor, range(-9, 10)),
        ("tanh(1000*x - 300)", lambda z: math.tanh(1000 * z - 300), [0.28, 0.3, 0.32]),
        ("abs(x - 0.3)^0.5", lambda z: abs(z - 0.3) ** 0.5, [0.3]),
    ],
)
def test_rough_targets_against_a_line_integral(target, function, breaks, angle):
    """Given z = ⟨u,x⟩, the means of cos⟨w,x⟩·x are elementary, which leaves one integral for QUADPACK."""
    a, b = 1.5 * math.cos(angle), 1.5 * math.sin(angle)

    def mean(factor):
        def integrand(z):
            return factor(z) * function(z) * math.exp(-(z * z + b * b) / 2) / math.sqrt(2 * math.pi)

        return integrate.quad(integrand, -9.5, 9.5, points=breaks, epsabs=1e-13, epsrel=1e-13, limit=200)[0]

    exact = np.array([mean(lambda z: z * math.cos(a * z)), mean(lambda z: -b * math.sin(a * z))])
    assert np.linalg.norm(tc.population_gradient([a, b], [1, 0], target=target) - exact) < 1e-12


def test_a_matrix_of_neurons_of_every_size():
    """For a linear target, Stein's lemma gives g = u·E σ′ + w·⟨w,u⟩·E σ‴, and σ′ = Φ makes that elementary."""
    rng = np.random.default_rng(1)
    w, u = rng.normal(size=(9, 4)) * np.array([0, 1e-12, 1e-6, 0.1, 0.2, 1, 1, 30, 1e3])[:, None], rng.normal(size=4)
    values = tc.population_gradient(w, u, target="x", activation="(x - 1)*Phi(x - 1) + exp(-(x - 1)^2/2)/sqrt(2*pi)")
    for neuron, value in zip(w, values, strict=True):
        spread = math.sqrt(1 + neuron @ neuron)
        third = math.exp(-0.5 / spread**2) / math.sqrt(2 * math.pi) / spread**3
        assert relative(value, u * math.erfc(1 / spread / math.sqrt(2)) / 2 + neuron * (neuron @ u) * third) < 1e-12


@pytest.mark.parametrize(("w_norm", "u_norm"), [(1e-12, 1e-12), (1e-12, 1e-6), (1e-5, 1e-12), (1, 1e-12), (0, 1e-12)])
def test_constants_do_not_swamp_tiny_norms(w_norm, u_norm):
    w, u = pair(1.0, w_norm, u_norm)
    exact = math.exp((w + u) @ (w + u) / 2) * (w + u)
    assert relative(tc.population_gradient(w, u, target="exp", activation="exp"), exact) < 1e-12
    assert relative(tc.population_gradient(w, u, target="1 + x + x^2/1e99"), printed_gradient(w, u)) < 1e-11


@pytest.mark.parametrize("angle", [0.2, 1.0])
@pytest.mark.parametrize(
    ("activation", "target"), [("relu", "exp"), ("hardtanh", "sign(x - 1)"), ("max(x^2 - 2.25, 0)", "relu")]
)
def test_jacobian_holds_the_point_masses_of_kinks(activation, target, angle):
    w, u = pair(angle, 1.5, 1.2)
    options, steps = {"target": target, "activation": activation}, 1e-5 * np.eye(3)
    change = tc.population_gradient(w + steps, u, **options) - tc.population_gradient(w - steps, u, **options)
    assert relative(jacobian(w, u, **options), change / 2e-5) < 1e-8


STAIRS = np.arange(-30.0, 31)


@pytest.mark.parametrize("angle", [1e-9, 0.1, 2])
@pytest.mark.parametrize(
    ("activation", "w_norm", "places", "size", "smooth"),
    [
        ("sign", 1e-12, [0], 2, 0),
        (np.sign, 2, [0], 2, 0),
        ("sin(x) + floor(x)", 2, STAIRS, 1, 1),
        (lambda x: np.sin(x) + (x > 0.3), 0.7, [0.3], 1, 1),
        ("sin(x) + 1e-7*step(x - 1)", 1, [1], 1e-7, 1),
        ("step(x^3 - 10^6)", 100, [100], 1, 0),
    ],
)
def test_a_jump_of_the_activation_is_a_point_mass(activation, w_norm, places, size, smooth, angle):
    """With s along w, the means of sin⟨u,x⟩·x given s are elementary."""
    w, u, s = [w_norm, 0], 1.2 * np.array([math.cos(angle), math.sin(angle)]), np.array(places) / w_norm
    masses = size / w_norm * np.exp(-(s * s + u[1] ** 2) / 2) / math.sqrt(2 * math.pi)
    exact = [masses @ (s * np.sin(u[0] * s)), masses @ np.cos(u[0] * s) * u[1]] + smooth * printed_gradient(w, u)
    assert np.linalg.norm(tc.population_gradient(w, u, activation=activation) - exact) < 1e-12 * max(1, 1 / w_norm)


def test_two_signs_give_the_gradient_of_their_angle():
    """E sign⟨w,x⟩·sign⟨u,x⟩ = 1 − 2θ/π, which has a crease at θ = 0."""
    signs = {"target": "sign", "activation": "sign"}
    assert tc.population_gradient([2, 0], [1, 1], **signs) == pytest.approx([0, 1 / math.pi], abs=1e-14)
    assert tc.population_gradient([2], [1], **signs) == [0]
    with pytest.raises(tc.AccuracyError, match="crease"):
        tc.population_gradient([2, 2], [1, 1], **signs)
    with pytest.raises(tc.InputError, match="Jacobian needs a continuous"):
        jacobian([2, 0], [1, 1], **signs)


def test_a_jump_beside_a_nearly_constant_target():
    value = tc.population_gradient([2, 0], [1e-9, 0], target="exp", activation="step(x - 2)")
    assert value == pytest.approx([math.exp(1e-9 - 0.5) / math.sqrt(8 * math.pi), 0], abs=1e-14)


def test_zero_vectors():
    assert tc.population_gradient([0, 0], [2, 0], target="x", activation="relu") == pytest.approx([1, 0], abs=1e-14)
    value = tc.population_gradient([3, 0], [0, 0], target="exp", activation="relu")
    assert value == pytest.approx([1 / math.sqrt(2 * math.pi), 0], abs=1e-14)
    with pytest.raises(tc.InputError, match="no Jacobian at w = 0"):
        jacobian([0, 0], [1, 0], activation="relu")


def test_too_many_oscillations_are_refused():
    with pytest.raises(tc.AccuracyError, match="limit"):
        tc.population_gradient([1e3, 300], [1e3, 0], target="abs(sin(x))", activation="abs(sin(x))")
