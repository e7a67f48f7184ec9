"""Simulations and claim checks that test theorycalc's answers. Everything that samples lives here."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "simulations.periodic": ["estimate_gradient", "simulate_layerwise"],
        "simulations.onestep": ["simulate_one_step"],
        "claims": ["check_lemma"],
        "claims.catalogue": ["audit"],
        "experiments": ["sweep"],
    },
    packages=("simulations.onestep", "simulations.periodic", "simulations.smoothness", "claims", "experiments"),
)
