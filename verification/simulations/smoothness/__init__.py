"""γ-smooth functions, the regression (1.1) and constructed networks: checks of Okumoto and Suzuki's theorems."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "basis": ["psi", "block_frequencies"],
        "space": ["FourierSeries", "space_norm"],
        "targets": ["random_function", "worst_case_function"],
        "enumeration": ["verify_complexity"],
        "truncation": ["verify_truncation"],
        "regression": ["verify_rate"],
        "fitting": ["fit_rate"],
        "models": ["ReluNetwork", "DilatedCNN"],
        "construction": ["construct_network"],
        "networks": ["verify_network"],
    },
)
