"""The papers' experiments. Each module here has a dictionary ``EXPERIMENTS`` of those that name it below."""

# An experiment's name, its module, and what it shows.
REGISTRY = {
    "figure1": ("periodic", "Hwang et al., Figure 1: risk and alignment by dimension, |u| = 1"),
    "figure2": ("periodic", "Hwang et al., Figure 2: risk for several norms of u"),
    "figure3": ("periodic", "Hwang et al., Figure 3: targets that are polynomials of a sine"),
    "figure4": ("periodic", "Hwang et al., Figure 4: as Figure 1, with |u| = 2"),
    "figure5": ("periodic", "Hwang et al., Figure 5: as Figure 1, with |u| = 1/2"),
    "figure6": ("periodic", "Hwang et al., Figure 6: a multi-index target"),
    "small-step": ("onestep", "Learning curves after one small step, theory over simulation"),
    "large-step": ("onestep", "Learning curves after one large step, theory over simulation"),
    "smooth-rate": ("smoothness", "The rate for γ-smooth functions, theory over simulation"),
}
