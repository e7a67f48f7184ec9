"""Proofs of inequalities by interval branch and bound."""
