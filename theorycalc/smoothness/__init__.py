"""γ-smooth function spaces (Okumoto and Suzuki): complexities, convergence rates and network sizes."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "complexities": ["complexity", "complexity_table"],
        "rates": ["rate"],
        "closed": ["symbolic_rate"],
        "networks": ["network_size"],
        "comparison": ["compare"],
    },
)
