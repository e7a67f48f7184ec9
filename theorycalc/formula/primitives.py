"""Every function that stays a single node of the tree, with all that is known of it.

Quadrature, the prover, the asymptotics and the lemma search read these entries, and list no function themselves.
The only other nodes with arguments are add, mul, pow, max, min, He and E.
"""

import math
from fractions import Fraction
from functools import cache

from theorycalc.formula import tree
from theorycalc.formula.facts import Asymptote, Bend, Integers, Primitive, Range, Stairs, Stretch
from theorycalc.formula.tree import PI, Expr

_INF = math.inf
_REALS, _POSITIVE, _NONNEGATIVE = map(Range.of, ("(-inf, inf)", "(0, inf)", "[0, inf)"))
_UNIT, _OPEN_UNIT, _PROBABILITIES = map(Range.of, ("[-1, 1]", "(-1, 1)", "(0, 1)"))
_RISING = (Stretch(-_INF, _INF, 1),)
_VALLEY = (Stretch(-_INF, 0, -1), Stretch(0, _INF, 1))

_NONPOSITIVE_INTEGERS = Integers(-_INF, 0)
_GAMMA_DIP = (1.461632144968, 1.461632144969)  # Γ has its one minimum for x > 0 between these
_GAMMA_VALLEY = (Stretch(0, _GAMMA_DIP[0], -1), Stretch(_GAMMA_DIP[1], _INF, 1))
_GAMMA_ACTIVE = (-_INF, 180)
_STIRLING = "(x - 1/2)*log(x) - x + log(2*pi)/2 + 1/(12*x) - 1/(360*x^3) + 1/(1260*x^5)"
_MILLS = "phi(x)*(1/x - 1/x^3 + 3/x^5 - 15/x^7)"  # the normal tail beyond x
_ERFC = "exp(-x^2)/sqrt(pi)*(1/x - 1/(2*x^3) + 3/(4*x^5) - 15/(8*x^7))"
_MOST_FACTORS = 1400  # of a factorial that is written out: 1400! has 3,800 digits
_HIGHEST_BERNOULLI = 200


def _gamma_value(x: Fraction) -> Expr | None:
    if x == Fraction(1, 2):
        return PI ** Fraction(1, 2)
    return tree.number(math.factorial(int(x) - 1)) if x.denominator == 1 and 0 < x <= _MOST_FACTORS else None


def _reciprocal_gamma_value(x: Fraction) -> Expr | None:
    if x.denominator == 1 and x <= 0:
        return tree.ZERO
    value = _gamma_value(x)
    return None if value is None else 1 / value


def _zeta_value(x: Fraction) -> Expr | None:
    """Euler's values at the whole numbers that are even or not positive."""
    n = int(x)
    if x != n or abs(n) > _HIGHEST_BERNOULLI or (n > 0 and n % 2):
        return None
    if n == 0:
        return tree.number(Fraction(-1, 2))
    from flint import fmpq

    exact = fmpq.bernoulli(n if n > 0 else 1 - n)
    bernoulli = Fraction(int(exact.p), int(exact.q))
    return abs(bernoulli) * 2 ** (n - 1) / math.factorial(n) * PI**n if n > 0 else tree.number(bernoulli / (n - 1))


# fmt: off
PRIMITIVES = {
    "exp": Primitive(
        derivative="exp(x)", active=(-745, 710),
        domain=_REALS, poles=None, kinks=None, range=_POSITIVE, monotony=_RISING, explosive=True,
        limits=(Asymptote("0", "exp(x)"), Asymptote("inf", "exp(x)")),
    ),
    "expm1": Primitive(
        derivative="exp(x)", definition="exp(x) - 1", active=(-40, 710),
        domain=_REALS, poles=None, kinks=None, range=Range.of("(-1, inf)"), monotony=_RISING, explosive=True,
        limits=(Asymptote("-1", "exp(x) - 1"), Asymptote("inf", "exp(x) - 1")),
    ),
    "log": Primitive(
        derivative="1/x",
        domain=_POSITIVE, poles=None, kinks=None, range=_REALS, monotony=(Stretch(0, _INF, 1),), explosive=False,
        limits=(None, Asymptote("inf", "log(x)")),
    ),
    "log1p": Primitive(
        derivative="1/(1 + x)", definition="log(1 + x)",
        domain=Range.of("(-1, inf)"), poles=None, kinks=None, range=_REALS, monotony=(Stretch(-1, _INF, 1),),
        explosive=False, limits=(None, Asymptote("inf", "log(1 + x)")),
    ),
    "sin": Primitive(
        derivative="cos(x)", parity=-1, active=(-_INF, _INF),
        domain=_REALS, poles=None, kinks=None, range=_UNIT, monotony=(), explosive=False, limits=(None, None),
    ),
    "cos": Primitive(
        derivative="-sin(x)", parity=1, active=(-_INF, _INF), exact={Fraction(0): tree.ONE}.get,
        domain=_REALS, poles=None, kinks=None, range=_UNIT, monotony=(), explosive=False, limits=(None, None),
    ),
    "sinh": Primitive(
        derivative="cosh(x)", definition="(exp(x) - exp(-x))/2", parity=-1, active=(-711, 711),
        domain=_REALS, poles=None, kinks=None, range=_REALS, monotony=_RISING, explosive=True,
        limits=(Asymptote("-inf", "(exp(x) - exp(-x))/2"), Asymptote("inf", "(exp(x) - exp(-x))/2")),
    ),
    "cosh": Primitive(
        derivative="sinh(x)", definition="(exp(x) + exp(-x))/2", parity=1, active=(-711, 711),
        domain=_REALS, poles=None, kinks=None, range=Range.of("[1, inf)"), monotony=_VALLEY, explosive=True,
        limits=(Asymptote("inf", "(exp(x) + exp(-x))/2"), Asymptote("inf", "(exp(x) + exp(-x))/2")),
    ),
    "tanh": Primitive(
        derivative="1 - tanh(x)^2", definition="(exp(2*x) - 1)/(exp(2*x) + 1)", parity=-1, active=(-20, 20),
        domain=_REALS, poles=None, kinks=None, range=_OPEN_UNIT, monotony=_RISING, explosive=False,
        limits=(Asymptote("-1", "1 - 2/(1 + exp(2*x))"), Asymptote("1", "2/(1 + exp(-2*x)) - 1")),
        split="1 - 2*sigmoid(-2*x)",
    ),
    "asin": Primitive(
        derivative="1/sqrt(1 - x^2)", parity=-1, exact={Fraction(1): PI / 2, Fraction(1, 2): PI / 6}.get,
        domain=_UNIT, poles=None, kinks=None, range=Range.of("[-pi/2, pi/2]"), monotony=(Stretch(-1, 1, 1),),
        explosive=False, limits=(None, None),
    ),
    "acos": Primitive(
        derivative="-1/sqrt(1 - x^2)", definition="pi/2 - asin(x)",
        domain=_UNIT, poles=None, kinks=None, range=Range.of("[0, pi]"), monotony=(Stretch(-1, 1, -1),),
        explosive=False, limits=(None, None),
    ),
    "atan": Primitive(
        derivative="1/(1 + x^2)", parity=-1, active=(-1, 1), exact={Fraction(1): PI / 4}.get,
        domain=_REALS, poles=None, kinks=None, range=Range.of("(-pi/2, pi/2)"), monotony=_RISING, explosive=False,
        limits=(Asymptote("-pi/2", "-pi/2 - atan(1/x)"), Asymptote("pi/2", "pi/2 - atan(1/x)")),
        split="pi/2 - atan(1/x)",
    ),
    "asinh": Primitive(
        derivative="1/sqrt(1 + x^2)", definition="log(x + sqrt(x^2 + 1))", parity=-1, active=(-1, 1),
        domain=_REALS, poles=None, kinks=None, range=_REALS, monotony=_RISING, explosive=False,
        limits=(Asymptote("-inf", "-log(sqrt(x^2 + 1) - x)"), Asymptote("inf", "log(x + sqrt(x^2 + 1))")),
        split="log(2*x) + log1p(1/(2*x*(x + sqrt(x^2 + 1))))",
    ),
    "acosh": Primitive(
        derivative="1/sqrt(x^2 - 1)", definition="log(x + sqrt(x^2 - 1))",
        domain=Range.of("[1, inf)"), poles=None, kinks=None, range=_NONNEGATIVE, monotony=(Stretch(1, _INF, 1),),
        explosive=False, limits=(None, Asymptote("inf", "log(x + sqrt(x^2 - 1))")),
    ),
    "atanh": Primitive(
        derivative="1/(1 - x^2)", definition="log((1 + x)/(1 - x))/2", parity=-1,
        domain=_OPEN_UNIT, poles=None, kinks=None, range=_REALS, monotony=(Stretch(-1, 1, 1),), explosive=False,
        limits=(None, None),
    ),
    "erf": Primitive(
        derivative="2/sqrt(pi)*exp(-x^2)", parity=-1, active=(-6, 6),
        domain=_REALS, poles=None, kinks=None, range=_OPEN_UNIT, monotony=_RISING, explosive=False,
        limits=(Asymptote("-1", f"-1 - {_ERFC}", "exp(-x^2)/x^9"), Asymptote("1", f"1 - {_ERFC}", "exp(-x^2)/x^9")),
        split="1 - 2*Phi(-sqrt(2)*x)",
    ),
    "Phi": Primitive(
        derivative="exp(-x^2/2)/sqrt(2*pi)", definition="(1 + erf(x/sqrt(2)))/2", active=(-39, 9),
        domain=_REALS, poles=None, kinks=None, range=_PROBABILITIES, monotony=_RISING, explosive=False,
        limits=(Asymptote("0", f"-{_MILLS}", "phi(x)/x^9"), Asymptote("1", f"1 - {_MILLS}", "phi(x)/x^9")),
        split="1 - Phi(-x)",
    ),
    "sigmoid": Primitive(
        derivative="sigmoid(x)*sigmoid(-x)", definition="1/(1 + exp(-x))", active=(-40, 40),
        domain=_REALS, poles=None, kinks=None, range=_PROBABILITIES, monotony=_RISING, explosive=False,
        limits=(Asymptote("0", "exp(x)/(1 + exp(x))"), Asymptote("1", "1/(1 + exp(-x))")),
        split="1 - sigmoid(-x)",
    ),
    "softplus": Primitive(
        derivative="sigmoid(x)", definition="log1p(exp(x))", active=(-40, 40),
        domain=_REALS, poles=None, kinks=None, range=_POSITIVE, monotony=_RISING, explosive=False,
        limits=(Asymptote("0", "log1p(exp(x))"), Asymptote("inf", "x + log1p(exp(-x))")),
        split="x + softplus(-x)",
    ),
    "abs": Primitive(
        derivative="sign(x)", parity=1,
        domain=_REALS, poles=None, kinks=Bend("-x", "0", "x", jumps=False), range=_NONNEGATIVE, monotony=_VALLEY,
        explosive=False, limits=(Asymptote("inf", "-x"), Asymptote("inf", "x")),
    ),
    "sign": Primitive(
        derivative="0", parity=-1,
        domain=_REALS, poles=None, kinks=Bend("-1", "0", "1", jumps=True), range=_UNIT, monotony=_RISING,
        explosive=False, limits=(Asymptote("-1", "-1"), Asymptote("1", "1")),
    ),
    "step": Primitive(
        derivative="0", definition="(1 + sign(x))/2",
        domain=_REALS, poles=None, kinks=Bend("0", "1/2", "1", jumps=True), range=Range.of("[0, 1]"), monotony=_RISING,
        explosive=False, limits=(Asymptote("0", "0"), Asymptote("1", "1")),
    ),
    "floor": Primitive(
        derivative="0",
        domain=_REALS, poles=None, kinks=Stairs(), range=_REALS, monotony=_RISING, explosive=False,
        limits=(Asymptote("-inf", "x", "1"), Asymptote("inf", "x", "1")),
    ),
    "Gamma": Primitive(
        derivative="Gamma(x)*digamma(x)", active=_GAMMA_ACTIVE, exact=_gamma_value,
        domain=_REALS, poles=_NONPOSITIVE_INTEGERS, kinks=None, range=_REALS, monotony=_GAMMA_VALLEY, explosive=True,
        limits=(None, Asymptote("inf", f"exp({_STIRLING})", f"exp({_STIRLING})/x^7")),
    ),
    # 1/Γ, which is 0 at the poles of Γ, as a binomial coefficient needs.
    "rgamma": Primitive(
        derivative="-rgamma(x)*digamma(x)", active=_GAMMA_ACTIVE, exact=_reciprocal_gamma_value,
        domain=_REALS, poles=None, kinks=None, range=_REALS, explosive=True,
        monotony=(Stretch(0, _GAMMA_DIP[0], 1), Stretch(_GAMMA_DIP[1], _INF, -1)),
        limits=(None, Asymptote("0", f"exp(-({_STIRLING}))", f"exp(-({_STIRLING}))/x^7")),
    ),
    "lgamma": Primitive(
        derivative="digamma(x)", definition="log(abs(Gamma(x)))", active=(-_INF, 2),
        domain=_REALS, poles=_NONPOSITIVE_INTEGERS, kinks=None, range=_REALS, monotony=_GAMMA_VALLEY, explosive=False,
        limits=(None, Asymptote("inf", _STIRLING, "1/x^7")),
    ),
    "digamma": Primitive(
        derivative="polygamma1(x)", active=(-_INF, 2),
        domain=_REALS, poles=_NONPOSITIVE_INTEGERS, kinks=None, range=_REALS, monotony=(Stretch(0, _INF, 1),),
        explosive=False, limits=(None, Asymptote("inf", "log(x) - 1/(2*x) - 1/(12*x^2) + 1/(120*x^4)", "1/x^6")),
    ),
    "zeta": Primitive(
        derivative="dzeta1(x)", active=(-_INF, 54), exact=_zeta_value,
        domain=_REALS, poles=Integers(1, 1), kinks=None, range=_REALS, explosive=True,
        monotony=(Stretch(-2, 1, -1), Stretch(1, _INF, -1)),
        limits=(None, Asymptote("1", "1 + 2^(-x) + 3^(-x) + 4^(-x)", "5^(-x)")),
    ),
}


def _polygamma(n: int) -> Primitive:
    """The n-th derivative of digamma."""
    sign = (-1) ** (n + 1)
    series = f"{math.factorial(n - 1)}/x^{n} + {math.factorial(n)}/(2*x^{n + 1})"
    return Primitive(
        derivative=f"polygamma{n + 1}(x)", active=(-_INF, 2),
        domain=_REALS, poles=_NONPOSITIVE_INTEGERS, kinks=None, range=_POSITIVE if n % 2 else _REALS,
        monotony=(Stretch(0, _INF, -sign),), explosive=False,
        limits=(None, Asymptote("0", f"{sign}*({series})", f"1/x^{n + 2}")),
    )


def _zeta_derivative(n: int) -> Primitive:
    """The n-th derivative of zeta."""
    return Primitive(
        derivative=f"dzeta{n + 1}(x)", active=(-_INF, 54),
        domain=_REALS, poles=Integers(1, 1), kinks=None, range=_REALS, monotony=(Stretch(1, _INF, (-1) ** (n + 1)),),
        explosive=True, limits=(None, Asymptote("0", f"(-log(2))^{n}*2^(-x) + (-log(3))^{n}*3^(-x)", "4^(-x)")),
    )
# fmt: on


# Functions whose name ends in their order, from 1. They arise only as derivatives.
FAMILIES = {"polygamma": _polygamma, "dzeta": _zeta_derivative}


def family_member(name: str) -> tuple[str, int] | None:
    """The family and the order that a name such as ``polygamma2`` stands for."""
    family = name.rstrip("0123456789")
    return (family, int(name[len(family) :])) if family in FAMILIES and family != name else None


@cache
def primitive(name: str) -> Primitive | None:
    """The entry for a node's ``op``; None if the node is not a primitive."""
    member = family_member(name)
    return FAMILIES[member[0]](member[1]) if member else PRIMITIVES.get(name)


def facts_of(name: str) -> Primitive:
    """The entry for a name that is known to be a primitive's."""
    return primitive(name) or PRIMITIVES[name]
