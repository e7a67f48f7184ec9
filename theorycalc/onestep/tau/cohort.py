"""The search for many students of one family against one teacher: a *cohort*.

Each student takes the usual steps, and all decisions are the usual ones. But the three costly pieces of arithmetic are
done once for them all: the smoothing, the scan, and the first value of L in each well.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.memory import keep_freed_memory
from theorycalc.formula import tree
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.activation import Activation, member
from theorycalc.gaussian.cancellation import has_cancelling_growth
from theorycalc.gaussian.quadrature import fitted
from theorycalc.gaussian.quadrature.panels import ORDER
from theorycalc.gaussian.smoothing.stack import Stack, StackedSmoothing
from theorycalc.gaussian.smoothing.templates import Template
from theorycalc.onestep.tau import brackets, log_wells, spans
from theorycalc.onestep.tau.exact import may_have_forms
from theorycalc.onestep.tau.joint_scan import JointScan
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint, cut_off, loss_sums
from theorycalc.onestep.tau.refine import Precision
from theorycalc.onestep.tau.result import TauStar
from theorycalc.onestep.tau.search import Bracketed
from theorycalc.onestep.tau.solve import Settings, concluded
from theorycalc.onestep.tau.tails import Tails, classify
from theorycalc.onestep.tau.teacher import Teacher


class _Student(NamedTuple):
    place: int
    loss: Loss
    tails: Tails
    span: spans.ScanRange


def solved_together(
    family: Activation, template: Template, points: Sequence[Mapping[str, Expr]], teacher: Teacher, settings: Settings
) -> dict[int, TauStar]:
    """The result at each point of the parameters, by its place in the list.

    A point is left out if it needs anything that the others do not share, or has no result: it is then searched alone.
    """
    keep_freed_memory()
    results = {}
    for place, (loss, start) in _started(family, template, points, teacher, center=settings.center).items():
        with suppress(TheoryCalcError):
            result = concluded(loss, settings, start)
            if not may_have_forms(loss, LossPoint(result.kappa, result.tau, result.error, 0.0)):
                results[place] = result
    return results


def _started(
    family: Activation, template: Template, points: Sequence[Mapping[str, Expr]], teacher: Teacher, *, center: bool
) -> dict[int, tuple[Loss, Bracketed]]:
    with suppress(TheoryCalcError):
        if len(teacher.rule.mesh.poles):
            return {}
        coefficients = np.array([_coefficients(template, values) for values in points])
        stack = Stack(template, coefficients, teacher.scale)
        students = []
        for place in np.flatnonzero(stack.sound).tolist():
            with suppress(TheoryCalcError):
                f = member(family, points[place])
                if template.may_cancel and has_cancelling_growth(f.formula("a family")):
                    continue
                h = StackedSmoothing(stack, place, f, tree.substitute(template.constant, points[place]))
                loss = Loss(f, teacher, center=center, h=h)
                tails = classify(h)
                students.append(_Student(place, loss, tails, spans.plain_span(loss, tails)))
        if students:
            return _bracketed(stack, students)
    return {}


def _coefficients(template: Template, values: Mapping[str, Expr]) -> list[float]:
    try:
        return template.coefficients(values)
    except TheoryCalcError:
        return [np.nan] * template.size


def _bracketed(stack: Stack, students: list[_Student]) -> dict[int, tuple[Loss, Bracketed]]:
    lows, highs, reaches = zip(*(student.span for student in students), strict=True)
    places, losses = np.array([student.place for student in students]), [student.loss for student in students]
    scan = JointScan(losses, stack, places, min(lows), max(highs), max(reaches))
    landscapes = {}
    for row, student in enumerate(students):
        with suppress(TheoryCalcError):
            found = student.loss, student.tails, [scan.of_student(row)]
            landscapes[row] = brackets.scanned(*found, log_wells.floors(*found))
    starts = [(row, well.guess) for row, landscape in landscapes.items() for well in landscape.wells if well.guess]
    known = dict(zip(starts, _points(stack, [(students[row], kappa) for row, kappa in starts]), strict=True))

    def evaluator(row: int) -> Evaluator:
        alone = losses[row].evaluator()
        return lambda kappa: known.get((row, kappa)) or alone(kappa)

    return {
        students[row].place: (losses[row], Bracketed(students[row].tails, landscape, evaluator(row), Precision.FLOAT))
        for row, landscape in landscapes.items()
    }


def _points(stack: Stack, starts: list[tuple[_Student, float]]) -> list[LossPoint]:
    """L for each student at its own κ. Each row has the edges of its usual rule, filled up with the last."""
    if not starts:
        return []
    losses, kappas = [student.loss for student, _ in starts], np.array([[kappa] for _, kappa in starts])
    # The range of x that matters at the end of a scan serves within it too.
    reach, mesh = max(student.span.reach for student, _ in starts), losses[0].rule.mesh
    own = np.abs(stack.table.edges) < np.abs(kappas).max() * reach
    teacher = fitted.normal_edges(reach, mesh.edges)
    edges = np.hstack([np.tile(teacher, (len(starts), 1)), stack.table.edges[own] / kappas])
    edges = np.sort(np.where(np.abs(edges) <= reach, edges, reach), axis=1)
    rule = fitted.rule_on(mesh, edges[:, : (edges < reach).sum(axis=1).max() + 1])
    places = np.array([student.place for student, _ in starts])
    jets, errors = stack.panel_jets((kappas * rule.nodes).reshape(len(starts), -1, ORDER), places)
    offsets, offset_errors = np.array([(loss.offset, loss.offset_error) for loss in losses]).T[:, :, None]
    sums = loss_sums(rule, kappas, jets, errors, offsets, offset_errors)
    sums[5] += cut_off(rule.nodes, rule.values - offsets - jets[0], jets[1])
    return [loss.point(kappa, *row) for loss, (_, kappa), row in zip(losses, starts, sums.T.tolist(), strict=True)]
