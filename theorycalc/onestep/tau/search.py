"""The global minimum of L, in three steps: classify the student's tails, bracket the minima, and refine them."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from theorycalc.gaussian.activation import Activation
from theorycalc.onestep.tau import brackets, far_wells, late_turns, log_waves, log_wells
from theorycalc.onestep.tau.closed_grid import closed_loss
from theorycalc.onestep.tau.coverage import covering_scans
from theorycalc.onestep.tau.far_loss import Handover
from theorycalc.onestep.tau.loss import Evaluator, Loss, LossPoint
from theorycalc.onestep.tau.refine import Precision, refine
from theorycalc.onestep.tau.rescale.landscape import landscape as rescaled_landscape
from theorycalc.onestep.tau.rescale.loss import ScaledLoss
from theorycalc.onestep.tau.tails import Tails, classify
from theorycalc.onestep.tau.teacher import Teacher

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
        if self.best.is_limit:
            return ()
        kappas = [self.kappa, *self.others]
        return tuple(sorted(kappas + [-kappa for kappa in kappas if self.symmetric and kappa > 0 and not self.flat]))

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


def loss_of(student: Activation, teacher: Teacher, *, center: bool, rescale: bool) -> Loss:
    return (ScaledLoss if rescale else Loss)(student, teacher, center=center)


class Bracketed(NamedTuple):
    """What the first two steps leave to the third. A flat loss has no landscape. ``evaluate`` has the ``precision``."""

    tails: Tails
    landscape: brackets.Landscape | None
    evaluate: Evaluator
    precision: Precision
    handover: Handover | None = None


def _bracketed(loss: Loss) -> Bracketed:
    if (closed := closed_loss(loss)) is not None:
        return Bracketed(closed.tails, brackets.closed_form(loss, closed), closed.evaluate, Precision.BALLS)
    evaluate = loss.evaluator()
    if not loss.rescaled and (wave := log_waves.log_wave(loss.h)):
        return Bracketed(wave.tails, log_waves.landscape(loss, wave, evaluate), evaluate, Precision.FLOAT)
    tails = classify(loss.h)
    landscape: brackets.Landscape | None
    handover = None
    if loss.h.is_constant:
        landscape = None
    elif isinstance(loss, ScaledLoss):
        landscape = rescaled_landscape(loss, tails, evaluate)
    else:
        handover = Handover(loss)
        scans, evaluate = covering_scans(loss, tails, handover), handover.evaluator()
        if handover.is_taken and handover.far is not None:
            landscape = far_wells.landscape(handover.far, tails, scans)
        else:
            landscape = brackets.scanned(loss, tails, scans, log_wells.floors(loss, tails, scans))
    return Bracketed(tails, landscape, evaluate, Precision.FLOAT, handover)


def minimise(loss: Loss, is_exact: Callable[[LossPoint], bool] | None, start: Bracketed | None = None) -> LossSearch:
    """``is_exact`` tells whether an exact form makes more digits of a point needless. With None, no digits are added
    to those of the first pass. ``start`` is given if the first two steps have been taken together with others."""
    tails, landscape, evaluate, precision, handover = start or _bracketed(loss)
    if landscape is None:
        return LossSearch(Minimum(_on_flat(loss, evaluate), flat=True), evaluate, tails)
    points = refine(loss, tails, landscape, precision, evaluate, is_exact, handover)

    # A limit counts only if no finite κ ties with it. Of a tie, the least positive κ is reported.
    points = [point for point in points if not point.is_limit] or points
    best, *others = sorted(points, key=lambda point: (point.kappa <= 0, abs(point.kappa), point.log_kappa or 0))
    if landscape.remote is None:
        late_turns.check_beyond(loss, tails, best)
    if loss.rescaled and not best.is_limit and best.log_kappa is None:
        best = best._replace(scale=evaluate(best.kappa).scale)
    return LossSearch(Minimum(best, tuple(point.kappa for point in others), loss.symmetric), evaluate, tails)


def _on_flat(loss: Loss, evaluate: Evaluator) -> LossPoint:
    """The point that stands for a flat loss: κ = 0, unless no scale can make up for a student that vanishes there."""
    point = evaluate(0.0)
    if isinstance(loss, ScaledLoss) and loss.vanishes and (other := evaluate(1.0)).below(point):
        point = other
    is_fitted = not loss.rescaled or -float(point.change) > point.change_error
    return point._replace(step_error=0.0, scale=point.scale if is_fitted else 0.0)
