"""The hypotheses of Assumption 10 and Lemma 4 of Ba et al., and which of them a pair of activations fails."""

from typing import NamedTuple

from theorycalc.formula.calculus import parity
from theorycalc.formula.constants import constant_sign
from theorycalc.formula.tree import ZERO, X
from theorycalc.gaussian.closed import recognition
from theorycalc.gaussian.traits import Traits

UNBOUNDED_STUDENT = "the student is not bounded"


class Facts(NamedTuple):
    """What a calculation knows of one activation. ``mean`` is 0 if it is centred, and ``mu1`` is right to ``error``."""

    traits: Traits
    mu1: float
    error: float = 0.0
    mean: float = 0.0
    linear: bool = False


def failed_hypotheses(student: Facts, teacher: Facts, *, needs_bounded: bool) -> tuple[str, ...]:
    """A sentence for each hypothesis that fails. Only the results on τ* need a bounded student."""
    failures = (
        (student.mean != 0, f"the student is not centred: μ₀ = {student.mean:.4g} (--center removes it)"),
        (teacher.mean != 0, f"the teacher is not centred: μ₀* = {teacher.mean:.4g} (--center removes it)"),
        (needs_bounded and not student.traits.bounded, UNBOUNDED_STUDENT),
        (not student.traits.smooth, "the student is not smooth: its first three derivatives are not all bounded"),
        (_mu1_vanishes(student), "the student has μ₁ = 0"),
        (student.linear, "the student has μ₂ = 0: it is linear"),
        (not teacher.traits.lipschitz, "the teacher is not Lipschitz"),
        (_mu1_vanishes(teacher), "the teacher has μ₁* = 0"),
    )
    return tuple(sentence for fails, sentence in failures if fails)


def _mu1_vanishes(facts: Facts) -> bool:
    """Where float64 cannot tell μ₁ from zero, a closed form decides: sin(40x) has μ₁ = 40·exp(−800)."""
    if abs(facts.mu1) > facts.error:
        return False
    expr = facts.traits.f.expr
    if expr is None or parity(expr) == 1:
        return True
    mu1 = recognition.smoothed(expr * X, at=ZERO)
    return mu1 is None or constant_sign(mu1) == 0
