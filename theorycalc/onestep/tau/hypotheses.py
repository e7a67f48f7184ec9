"""Which hypotheses of Assumption 10 and Lemma 4 of Ba et al. a pair of activations fails."""

import numpy as np

from theorycalc.gaussian.smoothing import Smoothing
from theorycalc.gaussian.traits import traits
from theorycalc.onestep.tau.loss import Loss


def failed_hypotheses(loss: Loss) -> tuple[str, ...]:
    h, moments = loss.h, loss.moments
    student, teacher = traits(h.f, getattr(h, "source", None)), traits(loss.teacher.split()[1], moments.mesh)
    mean_error, slope_error = 8 * loss.student_errors
    affine = h.is_constant or (not student.bounded and not len(student.kinks) and _is_straight(h))
    checks = (
        (
            not loss.center and abs(loss.student_mean) > mean_error + 1e-15 * h.floor,
            f"the student is not centred: μ₀ = {loss.student_mean:.4g} (--center removes it)",
        ),
        (
            not loss.center and abs(loss.teacher_mean) > moments.error,
            f"the teacher is not centred: μ₀* = {loss.teacher_mean:.4g} (--center removes it)",
        ),
        (not student.bounded, "the student is not bounded"),
        (not student.smooth, "the student is not smooth: its first three derivatives are not all bounded"),
        (abs(loss.student_mu1) <= slope_error or loss.student_parity == 1, "the student has μ₁ = 0"),
        (affine, "the student has μ₂ = 0: it is linear"),
        (not teacher.lipschitz, "the teacher is not Lipschitz"),
        (abs(moments.mu1) <= moments.error, "the teacher has μ₁* = 0"),
    )
    return tuple(sentence for fails, sentence in checks if fails)


def _is_straight(h: Smoothing) -> bool:
    curvature, error = (np.abs(rows[2]) for rows in h.jets(np.array([-2.3, -0.7, 0.4, 1.1, 3.1]), 3))
    return bool((curvature <= np.minimum(8 * error, 1e-6 * h.floor)).all())
