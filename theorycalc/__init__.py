"""A calculator for the theory of feature learning in neural networks. It draws no random numbers."""

import lazy_loader

__version__ = "0.2.5"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
