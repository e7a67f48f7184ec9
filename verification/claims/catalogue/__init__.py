"""The papers' statements, each with a check that can fail. To add one, add an ``Entry`` to its paper's module."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(__name__, {"runner": ["audit"]})
