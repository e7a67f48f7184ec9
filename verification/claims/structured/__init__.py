"""Statements with arrays, sums and other parts: the search in floats, and the judgement of exact cases."""
