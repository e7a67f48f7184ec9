"""Gaussian integrals in closed form, by rules."""
