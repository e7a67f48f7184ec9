"""What the loss knows of its two activations, held against Assumption 10."""

from dataclasses import replace

import numpy as np

from theorycalc.formula.tree import ZERO
from theorycalc.gaussian import heuristics
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.smoothing import Smoothing
from theorycalc.gaussian.traits import Traits, traits
from theorycalc.onestep import assumption
from theorycalc.onestep.assumption import Facts
from theorycalc.onestep.tau import tolerances as tol
from theorycalc.onestep.tau.loss import Loss


def failed_hypotheses(loss: Loss) -> tuple[str, ...]:
    return assumption.failed_hypotheses(_student(loss), _teacher(loss), needs_bounded=True)


def _student(loss: Loss) -> Facts:
    h = loss.h
    found = traits(_varying(h), h.own_mesh)
    mean_error, slope_error = (tol.MOMENT_ERRORS * error for error in loss.student_errors)
    centred = loss.center or abs(loss.student_mean) <= mean_error + tol.ZERO_MEAN * h.floor
    mu1 = 0.0 if loss.student_parity == 1 else loss.student_mu1
    return Facts(found, mu1, slope_error, 0.0 if centred else loss.student_mean, _is_linear(loss, found))


def _varying(h: Smoothing) -> Activation:
    """The student without its constant term, but with any fast wave that h was spared."""
    if h.f.expr is None:
        return h.f
    # A constant in disguise, such as floor(x + 2 − x), shows kinks that are only rounding.
    return replace(h.f, expr=ZERO) if h.is_constant else h.activation.split()[1]


def _teacher(loss: Loss) -> Facts:
    moments = loss.moments
    centred = loss.center or abs(loss.teacher_mean) <= moments.error
    return Facts(
        loss.shared.traits, moments.mu1, moments.error, 0.0 if centred else loss.teacher_mean, moments.mu2 == 0
    )


def _is_linear(loss: Loss, student: Traits) -> bool:
    """h shows a curvature far below σ's rounding, and σ shows a fast wave that smoothing wipes out."""
    h = loss.h
    if h.is_constant:
        return True
    if student.bounded or len(student.kinks):
        return False
    curvature, error = (np.abs(rows[2]) for rows in loss.probed)
    straight = (curvature <= np.minimum(tol.MOMENT_ERRORS * error, tol.STRAIGHT * h.floor)).all()
    return bool(straight) and heuristics.is_straight(h.outline if h.form is None else _varying(h))
