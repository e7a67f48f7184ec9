"""The leading term of a formula in i as i → ∞, worked out from its form.

Convergence is decided from this and never from partial sums, which cannot tell Σ i^(-1.01) from Σ 1/i.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cmp_to_key, lru_cache

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.exact.reals import floor, sign
from theorycalc.formula.functions import PRIMITIVES
from theorycalc.formula.parser import template
from theorycalc.formula.tree import ONE, ZERO, Expr

_SCALES = 4
_FLAT = (ZERO,) * _SCALES
_THROUGH_EXP = {"sinh": "(exp(x) - exp(-x))/2", "cosh": "(exp(x) + exp(-x))/2", "expm1": "exp(x) - 1"}
_AT_INFINITY = {
    **dict.fromkeys(("tanh", "erf", "Phi", "sigmoid"), "1"),
    **dict.fromkeys(("asinh", "acosh"), "log(x)"),
    **_THROUGH_EXP,
    "atan": "pi/2",
    "softplus": "x",
}


class _UnknownError(ArithmeticError):
    """The rules do not reach this formula."""


@dataclass(frozen=True)
class Lead:
    """coefficient · exp(exponent) · i^powers[0] · (log i)^powers[1] · (log log i)^powers[2] ⋯

    ``exponent`` is absent or outgrows log i. A ``coefficient`` of None marks a mere upper bound, as for sin(i).
    """

    coefficient: Expr | None
    powers: tuple[Expr, ...] = _FLAT
    exponent: Expr | None = None

    @property
    def direction(self) -> int:
        """1 if the size tends to infinity, -1 if to zero, and 0 if to a constant."""
        return compare(self, Lead(ONE))

    @property
    def summable(self) -> bool:
        """Whether a series with such terms converges: Bertrand's test."""
        return compare(self, Lead(ONE, (-ONE,) * _SCALES)) < 0


LOG = Lead(ONE, (ZERO, ONE, *_FLAT[2:]))


@lru_cache(maxsize=256)
def leading_term(expr: Expr) -> Lead | None:
    """The leading term, or None where it cannot be worked out."""
    for expand in (False, True):
        try:
            lead = _lead(_expanded(expr) if expand else expr)
        except (ArithmeticError, InputError):
            continue
        if lead.coefficient is not None:
            return lead
    return None


def _expanded(expr: Expr) -> Expr:
    """The first term of SymPy's expansion, for a formula whose leading terms cancel."""
    ops = {node.op for node in tree.nodes(expr)}
    if expr.size > 60 or not ops <= {"number", "symbol", "pi", "add", "mul", "pow", "log", "log1p", "exp"}:
        raise _UnknownError
    import sympy

    from theorycalc.formula.numbers.symbolic import from_sympy, to_sympy

    small, index = sympy.Symbol("t", positive=True), sympy.Symbol("i", positive=True)
    try:
        first = to_sympy(expr, {"i": 1 / small}).as_leading_term(small)
    except (ValueError, NotImplementedError, sympy.PoleError):
        raise _UnknownError from None
    return from_sympy(first.subs(small, 1 / index), ("i",))


def _known(lead: Lead) -> Expr:
    if lead.coefficient is None:
        raise _UnknownError
    return lead.coefficient


def compare(left: Lead, right: Lead) -> int:
    """The sign of lim log(|left| / |right|), counting a finite limit as 0."""
    if left.exponent != right.exponent:
        gap = _lead((left.exponent or ZERO) - (right.exponent or ZERO))
        if compare(gap, LOG) <= 0:
            raise _UnknownError
        return sign(_known(gap))
    return next((side for p, q in zip(left.powers, right.powers, strict=True) if (side := sign(p - q))), 0)


def _lead(expr: Expr) -> Lead:
    op, args = expr.op, expr.args
    if not expr.symbols:
        return Lead(expr if sign(expr) else None)
    if op == "symbol":
        return Lead(ONE, (ONE, *_FLAT[1:]))
    if op == "add":
        return _sum([_lead(arg) for arg in args])
    if op == "mul":
        return _product([_lead(arg) for arg in args])
    if op == "pow":
        return _power(*args)
    if op in ("max", "min"):
        return _extreme(expr)
    if op == "exp":
        return _exponential(args[0])
    if op in ("log", "log1p"):
        return _logarithm(args[0] if op == "log" else 1 + args[0])
    return _function(expr, _lead(args[0]))


def _sum(leads: list[Lead]) -> Lead:
    top = max(leads, key=cmp_to_key(compare))
    peers = [lead.coefficient for lead in leads if compare(lead, top) == 0]
    total = tree.add(*(peer for peer in peers if peer is not None))
    return replace(top, coefficient=total if None not in peers and sign(total) else None)


def _extreme(expr: Expr) -> Lead:
    first, second = map(_lead, expr.args)
    if first.coefficient and second.coefficient and compare(first, second) == 0:
        ahead = sign(first.coefficient - second.coefficient)
    else:
        ahead = sign(_known(_lead(expr.args[0] - expr.args[1])))
    return first if (ahead > 0) == (expr.op == "max") else second


def _product(leads: list[Lead]) -> Lead:
    factors = [lead.coefficient for lead in leads if lead.coefficient is not None]
    exponents = [lead.exponent for lead in leads if lead.exponent is not None]
    if len(exponents) > 1 and compare(_lead(tree.add(*exponents)), LOG) <= 0:
        raise _UnknownError
    return Lead(
        tree.mul(*factors) if len(factors) == len(leads) else None,
        tuple(tree.add(*column) for column in zip(*(lead.powers for lead in leads), strict=True)),
        tree.add(*exponents) if exponents else None,
    )


def _power(base: Expr, exponent: Expr) -> Lead:
    if base == -ONE:
        return Lead(None)
    if exponent.symbols:
        return _exponential(exponent * tree.call("log", base))
    if not sign(exponent):
        return Lead(ONE)
    lead = _lead(base)
    coefficient = None if lead.coefficient is None and sign(exponent) > 0 else _known(lead) ** exponent
    return Lead(coefficient, tuple(p * exponent for p in lead.powers), lead.exponent and lead.exponent * exponent)


def _exponential(argument: Expr) -> Lead:
    lead = _lead(argument)
    if lead.direction <= 0:
        return Lead(ONE if lead.direction else lead.coefficient and tree.call("exp", lead.coefficient))
    if compare(lead, LOG) > 0:
        _known(lead)
        return Lead(ONE, exponent=argument)
    # An argument of the order of log i gives a power of i, whose coefficient depends on the later terms.
    if argument.op == "add":
        return _product([_exponential(term) for term in argument.args])
    factors = list(argument.args) if argument.op == "mul" else [argument]
    for k, factor in enumerate(factors):
        rest = tree.mul(*factors[:k], *factors[k + 1 :])
        if factor.op == "add":
            return _product([_exponential(rest * term) for term in factor.args])
        if factor.op in ("log", "log1p") and not rest.symbols:
            return _power(factor.args[0] + int(factor.op == "log1p"), rest)
    raise _UnknownError


def _logarithm(argument: Expr) -> Lead:
    lead = _lead(argument)
    coefficient = _known(lead)
    if lead.exponent is not None:
        return _lead(lead.exponent)
    for k, power in enumerate(lead.powers):
        if sign(power):
            if k + 1 == _SCALES:
                raise _UnknownError
            return Lead(power, tuple(ONE if j == k + 1 else ZERO for j in range(_SCALES)))
    return Lead(tree.call("log", coefficient)) if sign(coefficient - 1) else _lead(argument - 1)


def _function(expr: Expr, inner: Lead) -> Lead:
    op, argument = expr.op, expr.args[0]
    if op in ("abs", "sign", "step"):
        side = sign(_known(inner))
        return _lead(side * argument if op == "abs" else tree.number(side if op == "sign" else int(side > 0)))
    if op == "floor":
        if inner.direction == 0 and inner.coefficient and sign(inner.coefficient - floor(inner.coefficient)):
            return _lead(tree.number(floor(inner.coefficient)))
        return inner if inner.direction > 0 else Lead(None)
    if inner.direction <= 0 and inner.coefficient is not None:
        limit = ZERO if inner.direction else inner.coefficient
        value = tree.call(op, limit, *expr.args[1:])
        if sign(value) or not inner.direction or op == "He":
            return _lead(value)
        return _product([_lead(tree.substitute(template(PRIMITIVES[op].derivative), {"x": 0})), inner])
    if op in ("sin", "cos"):
        return Lead(None)
    if op == "He":
        return _power(argument, expr.args[1])
    if PRIMITIVES[op].parity == -1 and sign(_known(inner)) < 0:
        return _lead(-tree.call(op, -argument))
    if op in _THROUGH_EXP or (op in _AT_INFINITY and sign(_known(inner)) > 0):
        return _lead(tree.substitute(template(_AT_INFINITY[op]), {"x": argument}))
    raise _UnknownError
