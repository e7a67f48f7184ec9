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
from theorycalc.onestep.tau.precise.pair import pair_of, precision_for
from theorycalc.onestep.tau.precise.waves import closed_loss


class PreciseLoss:
    """L(κ) = E (σ*(x) − h(κx))² for two formulas, with radii of about 2^−bits times E σ*² + h(0)²."""

    def __init__(
        self, student: Expr, teacher: Expr, *, center: bool = False, bits: int = 128, most_nodes: float = math.inf
    ) -> None:
        """``most_nodes`` limits the quadrature points of all values together."""
        self._most_nodes, self._nodes = most_nodes, 0
        self._pair, self._bits = pair_of(student, teacher, center), bits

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
            self._nodes += len(samples.nodes)
            if self._nodes > self._most_nodes:
                raise AccuracyError(
                    f"float64 does not settle the minimum near κ = {float(kappa):.6g}, and ball arithmetic would take "
                    f"over {self._most_nodes:,} quadrature points, the limit."
                )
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
