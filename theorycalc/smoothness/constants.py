"""The constants of a sequence that Theorems 6, 8 and 9 speak of, and the hypotheses that they put on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from numbers import Rational

from flint import arb

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError, as_word, quoted
from theorycalc.core.precision import raise_precision, working_precision
from theorycalc.formula import tree
from theorycalc.formula.arguments import positive_constant
from theorycalc.formula.asymptotics.leading import leading_term
from theorycalc.formula.asymptotics.scales import Scale, compare
from theorycalc.formula.constants import constant_value, shown
from theorycalc.formula.exact import signs
from theorycalc.formula.numbers.balls import rational_ball
from theorycalc.formula.tree import Expr
from theorycalc.smoothness import series
from theorycalc.smoothness.sequences import Smoothness

FLOAT_BITS = 58
PROMISED_BITS = 43  # twelve digits, with room to round
GUARD_BITS = 20  # how far the working precision exceeds the accuracy that is asked of a sum


@dataclass(frozen=True)
class Order:
    """The growth order q of Assumption 7, with what fails of that assumption. ``exact`` is None for q = ∞."""

    q: float
    exact: Expr | None
    failures: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def float_precision() -> working_precision:
    """The precision at which to compute a constant that is wanted as a float, to ``FLOAT_BITS``."""
    return working_precision(FLOAT_BITS + GUARD_BITS)


def index(name: str, value: object) -> Fraction | float:
    """The argument p or θ of the space: exact, or infinite."""
    if is_infinity(value):
        return math.inf
    exact = checks.exact(name, value)
    if not 1 <= exact <= 10**100:
        raise InputError(f"{name} must be at least 1 (up to 1e100, or inf), but it is {quoted(value)}.")
    return exact


def is_infinity(value: object) -> bool:
    """Whether the value is +∞, as a number or as text."""
    return not isinstance(value, Rational) and as_word(value) in (
        "inf",
        "infinity",
        "oo",
        "∞",
    )


def embedding_loss(p: Fraction | float) -> Fraction:
    """v = (1/p − 1/2)₊."""
    return 1 / Fraction(min(p, 2)) - Fraction(1, 2)


def growth_order(a: Smoothness, q: object = None) -> Order:
    """The greatest q with aᵢ = Ω(i^q), or the user's own, checked against it."""
    given = None if q is None else positive_constant("q", q)
    chosen = Order(math.inf, None) if given is None else Order(constant_value(given), given)
    lead = a.lead
    if a.formula is not None and lead is None:
        if given is None:
            raise AccuracyError(f"the growth of {quoted(a.text)} cannot be worked out from its form. Give its order q.")
        return Order(
            chosen.q, given, notes=(f"q = {chosen.q:g} is taken on trust: the formula's form does not show it.",)
        )
    if lead is None or lead.scale.beyond_powers:
        note = "every q satisfies Assumption 7, so q = ∞ stands for the limit: the bounds hold with any finite q."
        return chosen if given else Order(math.inf, None, notes=(note,))
    own = lead.scale.power(0)
    if signs.sign(own) <= 0:
        return Order(0.0, tree.ZERO, ("Assumption 7: a has no polynomial growth (aᵢ = Ω(i^q) holds for no q > 0).",))
    attained = compare(lead.scale, Scale((own,))) >= 0
    if given is None:
        note = f"a falls short of i^{shown(own)} by logarithms, so the bounds hold with any smaller q."
        return Order(constant_value(own), own, notes=() if attained else (note,))
    if signs.sign(given - own) >= attained:
        limit = f"{'at most' if attained else 'less than'} {shown(own)}"
        return Order(chosen.q, given, (f"Assumption 7: aᵢ = Ω(i^q) fails for q = {chosen.q:g}; q must be {limit}.",))
    return chosen


def ties_at_start(a: Smoothness) -> bool:
    """Whether a₁ = a₂."""
    return a.length != 1 and signs.sign(a.term(2) - a.first) == 0


def failed_hypotheses(kind: str, a: Smoothness, v: Fraction, order: Order) -> list[str]:
    """What fails of the hypotheses of Theorems 8 and 9."""
    failures = list(order.failures)
    if kind == "mixed":
        failures += ["Assumption 7: a₁ < a₂ is needed, but a₁ = a₂."] * ties_at_start(a)
    if kind == "anisotropic" and not reciprocals_converge(a, order):
        failures.append("v < ã is needed, but ã = 0, because Σ 1/aᵢ diverges.")
    elif not is_smooth_enough(kind, a, v, order):
        with float_precision():
            name, value = "a₁" if kind == "mixed" else "ã", float(1 / alpha(kind, a, order, FLOAT_BITS))
        failures.append(f"v < {name} is needed, but v = {float(v):.6g} ≥ {name} = {value:.6g}.")
    return failures


def is_smooth_enough(kind: str, a: Smoothness, v: Fraction, order: Order | None) -> bool:
    """Whether vα < 1, where 0·∞ is 0."""
    if v == 0 or kind == "mixed":
        return signs.sign(a.first - v) > 0

    def attempt(precision: int) -> bool | None:
        total = alpha(kind, a, order, precision - GUARD_BITS)
        if not total.is_finite():
            return False
        margin = 1 - rational_ball(v) * total
        return _is_exactly_smooth_enough(a, v) if margin.contains(0) else margin > 0

    answer = raise_precision(attempt, (FLOAT_BITS + GUARD_BITS, 400 + GUARD_BITS))
    if answer is None:
        raise AccuracyError(
            f"ã and v agree to 100 digits for {quoted(a.text)}, so v < ã cannot be decided. Move p a little."
        )
    return answer


def _is_exactly_smooth_enough(a: Smoothness, v: Fraction) -> bool | None:
    """Whether v·Σ 1/aᵢ < 1, if the sum is finite in length or known to be rational."""
    if a.formula is None:
        return signs.sign(1 - tree.add(*(v / term for term in a.terms))) > 0
    from theorycalc.smoothness import exact_forms

    exact = exact_forms.reciprocal_sum(a)
    return v * Fraction(exact.p, exact.q) < 1 if exact is not None and exact.is_Rational else None


def reciprocals_converge(a: Smoothness, order: Order | None) -> bool:
    """Whether Σ 1/aᵢ is finite."""
    if a.formula is None:
        return True
    lead = leading_term(1 / a.formula, "i")
    if lead is None and (order is None or order.q <= 1):
        raise AccuracyError(f"whether Σ 1/aᵢ converges cannot be told from the form of {quoted(a.text)}. Give a q > 1.")
    return lead is None or lead.scale.integrable


def alpha(kind: str, a: Smoothness, order: Order | None, bits: int) -> arb:
    """A ball around α = sup |s|/γ(s): 1/a₁, or Σ 1/aᵢ, which may be +∞."""
    if kind == "mixed":
        reciprocal: arb = signs.accurate_ball(1 / a.first, bits)
        return reciprocal
    return _reciprocal_sum(a, bits) if reciprocals_converge(a, order) else arb.pos_inf()


@lru_cache(maxsize=32)
def _reciprocal_sum(a: Smoothness, bits: int) -> arb:
    return sum_over(lambda term: 1 / term, a, 1, bits, "Σ 1/aᵢ")


def log_product(gaps: Smoothness, start: int, bits: int) -> arb:
    """A ball around −Σ log(1 − 2^(−gᵢ)) over i ≥ start, for positive gᵢ; +∞ if it diverges."""
    if gaps.formula is not None:
        against_log = compare(gaps.lead.scale, Scale.iterated_log(1)) if gaps.lead else None
        lead = None if against_log else leading_term(tree.power(2, -gaps.formula), "i")
        if not against_log and lead is None:
            raise AccuracyError("whether the infinite product converges cannot be told from the formula's form.")
        if not (against_log > 0 if against_log else lead and lead.scale.integrable):
            return arb.pos_inf()
        # Terms below 2^(−2⁶⁰) have exponents too long to work with, and change no printed digit.
        if gaps.ball(start) > 2**60:
            return arb(0)

    def term(gap: Expr) -> Expr:
        return -tree.call("log1p", -tree.call("exp", -gap * tree.call("log", 2)))

    return sum_over(term, gaps, start, bits, "the logarithm of the infinite product")


def log_product_constant(a: Smoothness, order: Order, bits: int) -> arb:
    """A ball around log ∏ 1/(1 − 2^(−(aᵢ − a₁)/a₁)) over i ≥ 2, with an absolute error of about 2^(−bits)."""
    if ties_at_start(a):
        return arb.pos_inf()
    gaps = a.mapped(lambda term: term / a.first - 1)
    if a.formula is not None and a.lead is None and order.exact is not None:
        gaps.lead = leading_term(tree.symbol("i") ** order.exact, "i")
    value = log_product(gaps, 2, bits)
    if value.is_finite() and not value < 1e300:
        raise AccuracyError("even the logarithm of the product constant is over 1e300.")
    if value.is_finite() and value > 2 and value < 1e15:
        return log_product(gaps, 2, bits + math.ceil(math.log2(float(value))))
    return value


def sum_over(transform: Callable[[Expr], Expr], a: Smoothness, start: int, bits: int, what: str) -> arb:
    """A ball around the convergent Σ transform(aᵢ) over i ≥ start."""
    if a.formula is not None:
        least = bits - FLOAT_BITS + PROMISED_BITS if bits < FLOAT_BITS + 12 else None
        total: arb = series.total(transform(a.formula), bits, start=start, least=least, what=what)
        return total
    with working_precision(bits + 40):
        return sum((signs.accurate_ball(transform(term), bits + 4) for term in a.terms[start - 1 :]), arb(0))
