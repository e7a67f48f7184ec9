"""Which hypotheses of Assumption 10 and Lemma 4 of Ba et al. a pair of activations fails."""

import math

import numpy as np

from theorycalc.gaussian.careful import EPS
from theorycalc.gaussian.traits import traits
from theorycalc.onestep.tau.loss import Loss


def teacher_moments(loss: Loss) -> tuple[float, float]:
    """μ₁*, and μ₂*² = ‖P>1 f*‖², the risk below which no kernel goes."""
    rule = loss.rule
    mu1 = float(rule.weights * rule.nodes @ rule.values)
    residue = float(np.linalg.norm((rule.values - loss.teacher_mean - mu1 * rule.nodes) * np.sqrt(rule.weights)))
    return mu1, residue**2 if residue > 16 * EPS * loss.teacher_norm else 0.0


def failed_hypotheses(loss: Loss, teacher_mu1: float) -> tuple[str, ...]:
    h = loss.h
    student, teacher = traits(loss.student, getattr(h, "source", None)), traits(loss.teacher, loss.rule.mesh)
    noise = 64 * EPS * loss.teacher_norm + float(loss.rule.weights @ loss.rule.noise)
    mean_error, slope_error = 8 * loss.student_errors
    curvature, curvature_error = (np.abs(rows[2]) for rows in h.jets(np.array([-2.3, -0.7, 0.4, 1.1, 3.1]), 3))
    affine = (curvature <= 8 * curvature_error).all() and not len(student.mesh.kinks)
    checks = (
        (
            not loss.center and abs(loss.student_mean) > mean_error + 1e-15 * h.floor,
            f"the student is not centred: μ₀ = {loss.student_mean:.4g} (--center removes it)",
        ),
        (
            not loss.center and abs(loss.teacher_mean) > noise,
            f"the teacher is not centred: μ₀* = {loss.teacher_mean:.4g} (--center removes it)",
        ),
        (not student.bounded, "the student is not bounded"),
        (not student.smooth, "the student is not smooth: its first three derivatives are not all bounded"),
        (abs(loss.student_mu1) <= slope_error or loss.student_parity == 1, "the student has μ₁ = 0"),
        (affine, "the student has μ₂ = 0: it is linear"),
        (not teacher.lipschitz, "the teacher is not Lipschitz"),
        (math.fabs(teacher_mu1) <= noise, "the teacher has μ₁* = 0"),
    )
    return tuple(sentence for fails, sentence in checks if fails)
