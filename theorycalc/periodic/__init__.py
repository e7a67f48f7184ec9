"""Periodic targets, after Hwang, Kim and Yang: the population gradient, exact risks, alignment and sample sizes.

Inputs are x ~ N(0, I), the target is f*(⟨u, x⟩), and a risk is half the mean squared error.
"""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "gradient": ["population_gradient", "gradient_jacobian"],
        "derivation": ["derive_gradient"],
        "risk": ["network_risk", "best_second_layer", "risk_decomposition"],
        "predictors": ["single_neuron_fit", "baseline_risks"],
        "alignment": ["alignment_probability"],
        "random_features": ["random_feature_probability"],
        "conditions": ["sample_size", "alignment_sample_size"],
        "bounds": ["concentration_bound", "rademacher_bound", "generalization_bound", "risk_bound"],
    },
)
