"""The language at one exact case: in fractions as far as they go, and then in balls."""
