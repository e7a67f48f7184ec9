"""Two-layer networks after one gradient step (Ba et al.): τ*, the risk after a small or a large step, and its bound."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "small_step": ["one_step_risk"],
        "large_step": ["large_step_risk"],
        "curves": ["learning_curve"],
        "threshold": ["kernel_threshold", "threshold_table"],
        "bound": ["risk_bound"],
    },
)
