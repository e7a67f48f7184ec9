"""Monte Carlo checks of Gaussian means, Hermite coefficients, dual kernels and τ*."""
