"""Exact algebra: whether a formula is zero, and the sign and floor of a constant."""
