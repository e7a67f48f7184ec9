"""The cases of a Python claim that could not be read, and what they leave of its verdict."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from theorycalc.core.floats import Array
from verification.claims.search.space import Space, complexity
from verification.claims.verdict import Verdict, written

Cases = dict[bytes, Array]


class Unread:
    """The cases that neither floats nor balls could read, by what went wrong in floats.

    Floats differ grossly from balls at the case ``misread_at``, so that no reading in floats is trusted, and the
    ``untrusted`` cases have no other. ``fault`` is what linear algebra raised in the first of the ``singular`` cases.
    The ``overflowed`` cases lost their value to an overflow or an underflow, and the ``exposed`` ones may have.
    ``out_of_work`` says that the operations allowed on balls were spent before some case was reached.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self.overflowed: Cases = {}
        self.underflowed: Cases = {}
        self.exposed: Cases = {}
        self.untrusted: Cases = {}
        self.singular: Cases = {}
        self.misread_at: Array | None = None
        self.fault: Exception | None = None
        self.out_of_work = False

    def add_singular(self, point: Array, fault: Exception) -> None:
        self.singular[point.tobytes()], self.fault = point, self.fault or fault

    def qualify(self, verdict: Verdict) -> Verdict:
        """The verdict with a note on each kind, and ``inconclusive`` where they leave part of the domain unsearched."""
        if verdict.verdict == "refuted":
            return verdict
        notes = []
        unread = "could not be read in high precision" + (" within the work allowed" if self.out_of_work else "")
        if self.overflowed:
            notes.append(
                f"{self._some(self.overflowed)} overflow or underflow and {unread}. Narrow the ranges, or compare "
                "logarithms."
            )
        if self.untrusted and self.misread_at is not None:
            notes.append(
                f"floats give the wrong sides at {written(self._space.values(self.misread_at))}, as when NumPy's "
                f"integers wrap around or digits cancel, and {self._some(self.untrusted)} {unread}. Narrow the ranges, "
                "or compute with Python's integers."
            )
        # A search of an unbounded range has to end somewhere, so it may as well end where floats do.
        nearby = {key: point for key, point in self.singular.items() if not self._space.remote(point[None])[0]}
        searched = not (notes or nearby)
        if self.singular:
            notes.append(
                f"in {self._some(self.singular, nearby)} linear algebra fails in floats ({self.fault}), and they are "
                "not counted. Narrow the ranges, or leave out with given the cases that have no value."
            )
        if self.exposed and searched and verdict.verdict == "held":
            notes.append(
                f"a step overflows or underflows in some cases, such as {self._simplest(self.exposed)}, which were "
                "read in floats all the same."
            )
        if self.underflowed and searched and verdict.verdict == "held":
            notes.append(
                f"both sides underflow floats in some cases, such as {self._simplest(self.underflowed)}, and a failure "
                "there would not show."
            )
        return replace(verdict, verdict=verdict.verdict if searched else "inconclusive", notes=(*verdict.notes, *notes))

    def _some(self, cases: Cases, examples: Cases | None = None) -> str:
        return f"{len(cases):,} of the cases tried, such as {self._simplest(examples or cases)},"

    def _simplest(self, cases: Cases) -> str:
        return written(self._space.values(min(cases.values(), key=complexity)))


def is_breakdown(fault: Exception) -> bool:
    """Whether linear algebra failed on a matrix's values, as rounding can make it do, and not on its shape."""
    signs = ("singular", "positive definite", "converge") if isinstance(fault, np.linalg.LinAlgError) else ()
    return any(sign in str(fault).lower() for sign in (*signs, "infs or nans"))
