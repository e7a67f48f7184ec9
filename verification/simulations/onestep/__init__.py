"""Simulations of one gradient step followed by ridge regression (Ba et al.)."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "risk": ["simulate_one_step", "simulate_curve"],
        "verify": ["verify_risk", "verify_curve"],
        "equivalence": ["measure_equivalence"],
        "spike": ["measure_spike"],
        "separation": ["measure_second_layer", "measure_corollary"],
    },
)
