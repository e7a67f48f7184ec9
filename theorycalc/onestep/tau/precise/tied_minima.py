"""The wells that may be the lowest, where the float64 search cannot tell them apart. Each is only a place to refine."""

import math

from flint import arb, fmpq_poly

from theorycalc.core.digits import bits_for
from theorycalc.core.errors import AccuracyError
from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.balls import real_roots
from theorycalc.gaussian.precise.integrals import hermite_coefficients
from theorycalc.onestep.tau.precise.branch_and_bound import PRECISION, BranchAndBound
from theorycalc.onestep.tau.precise.pair import BallPair

_FLOAT_DIGITS = 10  # so many digits of τ* are the same in every well that float64 cannot tell from the lowest
_SEARCH_DIGITS = 60
_NEAR = 2.0**-6
_MAX_ORDER = 128


def rivals(pair: BallPair, kappa: float, status: str, digits: int) -> list[arb]:
    """Exact balls at the candidates for κ*, the preferred one first. An infinite one stands for a limit."""
    places = [arb(kappa)]
    if status == "tied" or (status == "unattained" and digits > _FLOAT_DIGITS):
        with working_precision(PRECISION + pair.extra):
            places = _searched(pair, kappa, digits) or places
    if any(place.is_zero() for place in places):
        places = [near for place in places for near in (_beside_zero(pair, digits) if place.is_zero() else [place])]
    return places


def _searched(pair: BallPair, kappa: float, digits: int) -> list[arb]:
    """The wells that branch and bound leaves, nearest to ``kappa`` first; none if it finds none below L's limits."""
    search = None
    try:
        search = BranchAndBound(pair, kappa)
        if math.isfinite(kappa):
            search.enclose_value()
        if not search.attained:
            search.enclose_value(digits=min(digits + 3, _SEARCH_DIGITS))
    except AccuracyError as error:
        in_doubt = not pair.even if math.isfinite(kappa) else search is not None and search.attained
        if in_doubt and digits > _FLOAT_DIGITS:
            raise AccuracyError(f"L has wells that float64 cannot rank, and {error}") from None
        return []
    if not search.attained:
        return []
    search.enclose_minimiser()
    places = [well.ball().mid() if well.sign else arb(0) for well in search.wells() if well.finite]
    return sorted(places, key=lambda place: abs(float(place) - kappa) if math.isfinite(kappa) else -float(place))


def _beside_zero(pair: BallPair, digits: int) -> list[arb]:
    """0, after the lowest point of L's Taylor polynomial close by, if that is another.

    A term such as −1e-50·κ³ moves a flat minimum off zero, and changes neither L′(0) nor L″(0).
    """
    bits = bits_for(digits + _SEARCH_DIGITS)
    with working_precision(bits + 64):
        change = fmpq_poly([0, *(0 if term.contains(0) else term.mid().fmpq() for term in _series(pair, bits))])
        roots = real_roots(change.derivative()) if change.degree() > 1 else []
        places = [root.mid() for root in roots if abs(root) < _NEAR]
    lowest = min(places, key=lambda place: (change(place.fmpq()), place < 0), default=arb(0))
    return [abs(lowest) if pair.even else lowest, arb(0)] if change(lowest.fmpq()) < 0 else [arb(0)]


def _series(pair: BallPair, bits: int) -> list[arb]:
    """The coefficients of κ, κ², ... in L, to just past the first one that the square of h − h(0) adds to."""
    order = 4
    while True:
        h = [c / arb.fac_ui(n).sqrt() for n, c in enumerate(hermite_coefficients(pair.student, order, bits=bits))]
        if order >= _MAX_ORDER or not all(term.contains(0) for term in h[1 : order // 2]):
            break
        order *= 2
    residual = hermite_coefficients(pair.teacher, order, bits=bits)
    residual[0] = arb(0) if pair.center else residual[0] - h[0]
    return [
        _moment(n, 0) * sum(h[j] * h[n - j] for j in range(1, n))
        - 2 * h[n] * sum(residual[k] * _moment(n, k) for k in range(n + 1))
        for n in range(1, order + 1)
    ]


def _moment(n: int, k: int) -> arb:
    """E xⁿ·Heₖ(x)/√k!."""
    pairs, odd = divmod(n - k, 2)
    return arb(0) if odd else arb(math.factorial(n) // (math.factorial(pairs) << pairs)) / arb.fac_ui(k).sqrt()
