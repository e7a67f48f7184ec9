"""Exact cases of a domain, built from a sequence of choices. The lower the choices, the simpler the case."""
