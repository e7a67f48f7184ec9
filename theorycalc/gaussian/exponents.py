"""The information and generative exponents of an activation, and whether the zeros before them are exact.

With heₖ = Heₖ/√k!, the first is the least k ≥ 1 with E[σ(z)·heₖ(z)] ≠ 0. The second is the least k for which
E[heₖ(z) | σ(z)] is not zero (Damian et al., arXiv 2403.05529), and so it is never the larger.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from theorycalc.core.caching import cached_property
from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.precision import working_precision
from theorycalc.formula import calculus, singularities, tree
from theorycalc.formula.constants import constant_sign, constant_value
from theorycalc.formula.like_terms import collected
from theorycalc.formula.tree import Expr, X
from theorycalc.gaussian.activation import Activation
from theorycalc.gaussian.closed import recognition, terms

MAX_EXPONENT = 128  # above the highest Hermite polynomial that a formula can name
_MARGIN = 4  # a coefficient that exceeds so many times its error estimate is not zero
_BALL_BITS, _BALL_ORDER = 128, 12  # balls settle the low orders of a formula down to 1e-38 of its norm
_POWERS = (2, 1, 4, 3)  # of Heₖ₋₁·φ that a formula is searched for
_MOST_NODES = 200  # of a formula in which algebra looks for a reason


class Exponent(NamedTuple):
    """The least ``order`` that does not vanish, or None. It is ``exact`` if the lower ones are proved to.

    ``witness`` is what does not vanish: E[heₖ(z)·σ(z)] or, with a ``level``, E[heₖ(z)·1{σ(z) ≤ level}].
    """

    order: int | None
    exact: bool
    witness: float = 0.0
    level: float | None = None


def information_exponent(
    f: Activation, known: Sequence[float], error: float, more: Callable[[int], tuple[Sequence[float], float]]
) -> Exponent:
    """From the ``known`` coefficients and their error. ``more`` gives both up to any order."""
    zeros, exact = _Zeros(f.expr), True
    for k in range(1, MAX_EXPONENT + 1):
        if k >= len(known) and zeros.closed is None:
            try:
                known, error = more(_BALL_ORDER if k <= _BALL_ORDER else MAX_EXPONENT)
            except TheoryCalcError:
                return Exponent(None, False)
        if k < len(known) and abs(known[k]) > _MARGIN * error:
            return Exponent(k, exact, known[k])
        vanishes, value = zeros.decide(k)
        if vanishes is False:
            return Exponent(k, exact, value)
        exact &= bool(vanishes)
    return Exponent(None, exact and zeros.is_constant)


def generative_exponent(f: Activation, information: Exponent) -> Exponent:
    """Only the orders below the information exponent are in question, so most activations need no work."""
    if information.order is None and information.exact:
        return information
    zeros = _Zeros(f.expr)
    orders = [k for k in range(1, information.order or MAX_EXPONENT + 1) if not zeros.by_parity(k)]
    found = information._replace(exact=True)
    if orders:
        from theorycalc.gaussian.level_sets import first_moment

        try:
            if moment := first_moment(f, orders):
                found = Exponent(moment.order, True, moment.value, moment.level)
        except TheoryCalcError:
            return Exponent(None, False)
    if found.order is None:
        return Exponent(None, False)
    return found._replace(exact=all(zeros.given_value(k) for k in orders if k < found.order))


class _Zeros:
    """The reasons for which an order of a formula vanishes. A callable offers none."""

    def __init__(self, expr: Expr | None) -> None:
        self._expr = expr

    def decide(self, k: int) -> tuple[bool | None, float]:
        """Whether the coefficient is exactly 0, or None if that stays open; and its value if it is not."""
        if self._expr is None:
            return None, 0.0
        if self.by_parity(k):
            return True, 0.0
        # The terms of the other parity add nothing, and the rest may have a closed form.
        whole = collected(self._expr)
        kept = [
            term for term in (whole.args if whole.op == "add" else [whole]) if calculus.parity(term) != (-1) ** (k + 1)
        ]
        form = self.closed if self.closed is not None else recognition.smoothed_form(tree.add(*kept))
        if form is not None:
            with suppress(TheoryCalcError):
                for _ in range(k):
                    form = terms.derivative(form)
                value = terms.to_expr(form, terms.ZERO)
                return not constant_sign(value), constant_value(value / tree.power(math.factorial(k), terms.HALF))
        if self.given_value(k):
            return True, 0.0
        return (False, self._certain[k]) if k <= _BALL_ORDER and k in self._certain else (None, 0.0)

    @cached_property
    def closed(self) -> terms.Form | None:
        """The smoothed formula, whose derivative of order k at 0 is √k! times the coefficient."""
        return recognition.smoothed_form(self._expr)

    @property
    def is_constant(self) -> bool:
        return self.closed is not None and not terms.derivative(self.closed)

    @cached_property
    def _certain(self) -> dict[int, float]:
        """The low coefficients that ball arithmetic shows not to be 0."""
        from theorycalc.gaussian.precise import hermite_coefficients

        assert self._expr is not None
        with suppress(TheoryCalcError), working_precision(_BALL_BITS):
            balls = hermite_coefficients(self._expr, _BALL_ORDER, bits=_BALL_BITS)
            return {k: float(ball.mid()) for k, ball in enumerate(balls) if not ball.contains(0)}
        return {}

    def by_parity(self, k: int) -> bool:
        """Whether σ is even and k odd, which makes both kinds of moment vanish."""
        return k % 2 == 1 and self._is_even

    @cached_property
    def _is_even(self) -> bool:
        if self._expr is None:
            return False
        if calculus.parity(self._expr) == 1:
            return True
        gap = self._expr - tree.substitute(self._expr, {"x": -X})
        with suppress(TheoryCalcError):
            # Algebra does not see through max and min, but the closed mean of the gap's square does.
            return _vanishes(gap) or (
                (mean := recognition.smoothed(gap * gap, at=terms.ZERO)) is not None and not constant_sign(mean)
            )
        return False

    def given_value(self, k: int) -> bool:
        """Whether σ is, by its form, a function of w = Heₖ₋₁·φ, as x²·exp(−x²) is for k = 2.

        Then E[Heₖ·T(σ)] = −∫ T(σ) dw = 0 for every T, because w is 0 at both ends of the line.
        """
        if self._expr is None or self._expr.size > _MOST_NODES or k > _BALL_ORDER:
            return False
        lower, upper = (tree.call("He", X, degree) for degree in (k - 1, k))

        def only_through_w(node: Expr) -> bool:
            if not node.symbols or not node.args:
                return not node.symbols
            if not singularities.may_jump(node):
                slope = calculus.derivative(node)  # that of c·wᵖ is −p·Heₖ/Heₖ₋₁ times itself
                if any(_vanishes(slope * lower + p * node * upper) for p in _POWERS):
                    return True
            return all(map(only_through_w, node.args))

        return only_through_w(self._expr)


def _vanishes(expr: Expr) -> bool:
    from theorycalc.formula.exact.identities import vanishes

    return expr.size <= 10 * _MOST_NODES and vanishes(expr)
