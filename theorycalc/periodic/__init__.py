"""Periodic targets, after Hwang, Kim and Yang: the population gradient, exact risks, alignment and sample sizes.

Inputs are x ~ N(0, I), the target is f*(⟨u, x⟩), and a risk is half the mean squared error.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
