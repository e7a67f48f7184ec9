"""The papers' statements, each with a check that can fail. To add one, add an ``Entry`` to its paper's module."""
