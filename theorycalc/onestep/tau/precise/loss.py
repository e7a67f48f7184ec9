"""L(κ), its first two derivatives and its limits, as balls."""

import math

from flint import arb

from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.balls import upper
from theorycalc.formula.tree import Expr
from theorycalc.gaussian.precise.integrals import within
from theorycalc.gaussian.precise.rules import MAX_NODES, MAX_PANELS
from theorycalc.onestep.tau.precise.far_field import far_field
from theorycalc.onestep.tau.precise.pair import metered_pair, pair_of, precision_for
from theorycalc.onestep.tau.precise.waves import closed_loss


class PreciseLoss:
    """L(κ) = E (σ*(x) − h(κx))² for two formulas, with radii of about 2^−bits times E σ*² + h(0)²."""

    def __init__(
        self, student: Expr, teacher: Expr, *, center: bool = False, bits: int = 128, most_nodes: float = math.inf
    ) -> None:
        """``most_nodes`` limits the quadrature points of all values together, those of the smoothing included."""
        self._most_nodes, self._nodes = most_nodes, 0
        self._bits, pair = bits, (student, teacher, center)
        self._pair = pair_of(*pair) if math.isinf(most_nodes) else metered_pair(*pair, self._spend)

    def _spend(self, nodes: int) -> None:
        self._nodes += nodes
        if self._nodes > self._most_nodes:
            raise AccuracyError(
                f"float64 does not settle the minimum, and ball arithmetic would take over {self._most_nodes:,} "
                "quadrature points, the limit."
            )

    def at(self, kappa: arb | float) -> tuple[arb, arb, arb]:
        """L, L′ and L″ at a float, or over a narrow ball."""
        pair, kappa = self._pair, arb(kappa)
        with working_precision(64):
            # L″ shrinks like κ⁻³ for a saturating student.
            tolerance = upper(pair.scale * arb(2) ** -self._bits / kappa.abs_upper().max(1) ** 3)
            precision = precision_for(pair.scale, tolerance)

        def compute() -> list[arb]:
            closed = closed_loss(pair)
            if closed is not None:
                return closed.jet(kappa)
            panels = int(MAX_PANELS * min(self._most_nodes / MAX_NODES, 1.0))
            samples = pair.samples(kappa, tolerance / 2, derivatives=True, most_panels=panels)
            self._spend(len(samples.nodes))
            return pair.jet(samples, kappa)

        if kappa.is_exact():
            value, slope, curvature = within(compute, tolerance, precision)
        else:
            with working_precision(precision):
                value, slope, curvature = compute()
        return value, slope, curvature

    def limit(self, sign: int) -> arb:
        """L(sign·∞), which is +∞ for a student that grows."""
        with working_precision(-(-(self._bits + 16) // 64) * 64):
            return far_field(self._pair).limit(sign)
