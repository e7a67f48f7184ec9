"""Simulations of Hwang, Kim and Yang's setting: the sampled gradient, one neuron's step, and Algorithm 1."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
