"""Simulations of the papers' procedures. None takes the quantity under test from the formula under test."""
