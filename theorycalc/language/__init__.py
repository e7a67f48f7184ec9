"""Statements and domains as users write them, above the scalar formulas."""
