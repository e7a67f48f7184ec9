"""The lemma checker: search for a counterexample to a statement, and confirm it beyond rounding."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
