"""A calculator for the theory of feature learning in neural networks. It draws no random numbers."""

from theorycalc.core.errors import AccuracyError, InputError, TheoryCalcError
from theorycalc.core.lazy import exports

__version__ = "0.1.0"

__getattr__, __dir__ = exports(
    __name__,
    {
        "gaussian.activation": ["activation"],
        "gaussian.means": ["gaussian_mean"],
        "gaussian.expansion": ["hermite"],
        "gaussian.kernels": ["dual_kernel"],
        "onestep.tau.solve": ["tau_star"],
        "onestep.tau.tables": ["tau_table", "tau_curve"],
        "onestep": ["one_step_risk", "large_step_risk"],
        "periodic": ["population_gradient", "alignment_probability", "sample_size"],
        "smoothness": ["complexity", "rate", "network_size"],
    },
    packages=("onestep", "periodic", "smoothness"),
)

__all__ = ["AccuracyError", "InputError", "TheoryCalcError"]
