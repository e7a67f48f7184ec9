"""Gaussian integrals in float64, by rules that are fitted to the integrand."""
