"""What the searches for the constant of an order bound have in common."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from verification.claims.question import Question
from verification.claims.search.sharpness import STILL_RISING
from verification.claims.verdict import CONSTANT_DIGITS, Verdict, written

# A relative gain in the last half of the search, in digits. That of log log log n is 6%, and noise stays far below.
SLOWEST_GROWTH = 1e-6
SHORT_DIGITS = 3  # of a constant that need not be the best
GROWING = "the ratio of the sides was still growing where the search ended, but no path is shown to diverge."
NO_CONSTANT = "no constant was found that serves all the cases tried, but none of them rules out every constant."


def shortened(factor: float) -> float:
    return float(f"{factor:.{SHORT_DIGITS}g}")


def with_factor(question: Question, factor: float) -> Question:
    """Whether left ≤ factor·right, for the decimal that the factor prints as."""
    link = question.link
    bound = link._replace(relation="<=", right=Fraction(repr(factor)) * link.right)
    return replace(question, link=bound, constant_depends_on=())


def proved_constant(factor: float) -> str:
    return f"it is proved with the constant {factor:.{CONSTANT_DIGITS}g}."


def failing_constant(factor: float, case: Mapping[str, Any]) -> str:
    return f"the constant {factor:.{CONSTANT_DIGITS}g} fails at {written(case)}, but no path is shown to diverge."


def inconclusive(verdict: Verdict, reason: str) -> Verdict:
    notes = (reason, *(note for note in verdict.notes if note != STILL_RISING))
    return replace(verdict, verdict="inconclusive", constant=None, notes=notes)
