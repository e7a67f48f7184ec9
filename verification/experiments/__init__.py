"""Sweeps that resume and scale out, their summaries, and the papers' experiments."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__, {"sweeps": ["sweep"], "summaries": ["summarize"], "figures.frame": ["reproduce"]}
)
