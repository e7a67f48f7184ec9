"""Simulations of the papers' procedures. None takes the quantity under test from the formula under test."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
