"""The language on batches of floats, with estimates of their rounding. They guide a search, and decide nothing."""
