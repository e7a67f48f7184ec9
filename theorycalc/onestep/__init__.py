"""Two-layer networks after one gradient step (Ba et al.): τ*, the risk after a small or a large step, and its bound."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
