"""Gaussian integrals in ball arithmetic: every radius covers the quadrature error, the tails and the rounding."""

from theorycalc.gaussian.precise.integrals import (
    HermiteDigits,
    hermite_coefficients,
    hermite_digits,
    mean,
    mean_digits,
)

__all__ = ["HermiteDigits", "hermite_coefficients", "hermite_digits", "mean", "mean_digits"]
