"""Gaussian integrals of activations: means, Hermite coefficients, smoothing and dual kernels."""
