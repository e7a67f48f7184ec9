"""Simulations of Hwang, Kim and Yang's setting: the sampled gradient, one neuron's step, and Algorithm 1."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "gradient": ["estimate_gradient"],
        "alignment": ["verify_alignment", "verify_random_features"],
        "layerwise": ["simulate_layerwise"],
        "needs": ["needed_samples"],
    },
)
