"""Proved enclosures of τ* and κ*, and the inequality behind Corollary 6 of Ba et al."""

from dataclasses import dataclass

from flint import arb

from theorycalc.core.digits import outward
from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import raise_precision, working_precision
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.precise.integrals import nonlinear_variance
from theorycalc.onestep.tau.precise.branch_and_bound import PRECISION, BranchAndBound
from theorycalc.onestep.tau.precise.pair import BallPair, pair_of

_DIGITS = 30


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """What is proved of a pair. The ends of each interval are decimal strings, rounded outward.

    ``enclosure`` holds the infimum of L over all real κ. ``kappa_enclosure`` holds every minimiser; it is None if
    the infimum may be unattained or wells may tie. ``beats_linear`` says whether 10τ* < ‖P>1 f*‖², and is None if
    the enclosures of the two sides overlap. ``argument`` is the class of student that bounds L at large |κ|.
    ``kappa``, which is no part of the proof, is about where the lowest value was met; it may be infinite.
    """

    enclosure: tuple[str, str]
    kappa_enclosure: tuple[str, str] | None
    beats_linear: bool | None
    nonlinear_norm_squared: tuple[str, str]
    argument: str
    kappa: float


def certify(student: Expr, teacher: Expr, *, center: bool = False, kappa: float = 0.0) -> Certificate:
    """Prove an enclosure of τ*. ``kappa`` is a guess that may shorten the search, and is never trusted."""
    try:
        pair = pair_of(student, teacher, center)
        with working_precision(PRECISION + pair.extra):
            tau, minimiser, best, argument = _enclose(pair, kappa)
            norm = _nonlinear_norm_squared(teacher)
            verdict = True if 10 * tau.high < norm.low else False if 10 * tau.low >= norm.high else None
    except AccuracyError as error:
        raise AccuracyError(f"τ* cannot be certified: {error}") from None
    return Certificate(
        enclosure=_ends(tau),
        kappa_enclosure=None if minimiser is None else _ends(minimiser),
        beats_linear=verdict,
        nonlinear_norm_squared=_ends(norm),
        argument=argument,
        kappa=best,
    )


def _enclose(pair: BallPair, hint: float) -> tuple[Interval, Interval | None, float, str]:
    if pair.constant:
        value: arb = pair.square(pair.h.values()(arb(0)))
        return Interval(value).meet(Interval(0, arb.pos_inf())), None, 0.0, "constant"
    search = BranchAndBound(pair, hint)
    search.enclose_value()
    minimiser = search.enclose_minimiser()
    return Interval(search.floor, search.ceiling), minimiser, search.best, search.far.argument


def _nonlinear_norm_squared(teacher: Expr) -> Interval:
    """‖P>1 f*‖², with more bits for a nearly linear teacher, in which it is a small difference."""
    value = raise_precision(
        lambda bits: nonlinear_variance(teacher, bits=bits),
        (192, 512),
        until=lambda ball: ball.rel_accuracy_bits() >= 100,
    )
    return Interval(value).meet(Interval(0, arb.pos_inf()))


def _ends(span: Interval) -> tuple[str, str]:
    return outward(span.low, span.high, _DIGITS)
