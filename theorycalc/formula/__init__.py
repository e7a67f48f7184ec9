"""A user's text, as a checked expression that NumPy, CuPy, mpmath, SymPy and ball arithmetic can evaluate."""
