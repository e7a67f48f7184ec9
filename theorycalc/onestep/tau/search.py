"""The global minimum of L, in three steps: classify the student's tails, bracket the minima, and refine them."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from theorycalc.onestep.tau import brackets
from theorycalc.onestep.tau.closed_grid import closed_loss
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint
from theorycalc.onestep.tau.refine import Precision, refine
from theorycalc.onestep.tau.tails import Tails, classify

Status = Literal["unique", "tied", "flat", "unattained"]


class Minimum(NamedTuple):
    """Where L is least. The status and the list of minimisers follow from this record, and are decided nowhere else.

    ``best`` is the point to report, and ``others`` are the κ that tie with it. If L is ``symmetric``, the mirror
    images of the positive ones tie too.
    """

    best: LossPoint
    others: tuple[float, ...] = ()
    symmetric: bool = False
    flat: bool = False

    @property
    def kappa(self) -> float:
        return self.best.kappa + 0.0  # never −0.0

    @property
    def minimizers(self) -> tuple[float, ...]:
        if math.isinf(self.kappa):
            return ()
        kappas = [self.kappa, *self.others]
        return tuple(sorted(kappas + [-kappa for kappa in kappas if self.symmetric and kappa > 0]))

    @property
    def status(self) -> Status:
        if self.flat:
            return "flat"
        if not self.minimizers:
            return "unattained"
        return "unique" if len(self.minimizers) == 1 else "tied"

    def with_best(self, best: LossPoint) -> "Minimum":
        """The same minimum with better values for its best point, and for a mirror image that ties with it."""
        others = tuple(-best.kappa if kappa == -self.kappa else kappa for kappa in self.others)
        return self._replace(best=best, others=others)


class LossSearch(NamedTuple):
    """The minimum, with what found it: ``evaluate`` gives L at any κ."""

    minimum: Minimum
    evaluate: Evaluator
    tails: Tails


def minimise(loss: Loss, is_exact: Callable[[LossPoint], bool]) -> LossSearch:
    """``is_exact`` tells whether an exact form makes more digits of a point needless."""
    closed = closed_loss(loss)
    evaluate = loss.evaluator() if closed is None else closed.evaluate

    tails = classify(loss.h) if closed is None else closed.tails
    if loss.h.is_constant:
        return LossSearch(Minimum(evaluate(0.0)._replace(step_error=0.0), flat=True), evaluate, tails)

    landscape = brackets.scanned(loss, tails) if closed is None else brackets.closed_form(loss, closed)

    precision = Precision.FLOAT if closed is None else Precision.BALLS
    points = refine(loss, tails, landscape, precision, evaluate, is_exact)

    # A limit counts only if no finite κ ties with it. Of a tie, the least positive κ is reported.
    points = [point for point in points if math.isfinite(point.kappa)] or points
    best, *others = sorted(points, key=lambda point: (point.kappa <= 0, abs(point.kappa)))
    return LossSearch(Minimum(best, tuple(point.kappa for point in others), loss.symmetric), evaluate, tails)
