"""Formulas with their like terms collected, so that a derivative's size grows only like a power of its order.

Collecting keeps the value wherever the formula is defined, but may widen where that is: x/x becomes 1.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache

from theorycalc.core.ratios import plus, times
from theorycalc.formula import tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.tree import Expr

Monomial = tuple[tuple[Expr, Fraction], ...]
Sum = dict[Monomial, Fraction]
_MOST_TERMS = 250
_ONE, _MINUS_ONE = Fraction(1), Fraction(-1)


@lru_cache(maxsize=1024)
def collected_derivative(expr: Expr, variable: str, order: int) -> Expr | None:
    """The derivative of a formula that has no kink, or None if it is too long. Order 0 only collects terms."""
    terms = _derivative_terms(expr, variable, order)
    return None if terms is None else _formula(terms)


@lru_cache(maxsize=8192)
def collected(expr: Expr, *, expand: bool = False) -> Expr:
    """The formula with like terms added up. With ``expand``, sums are first multiplied out, unless that is long."""
    terms = _terms(expr)
    return _formula(_multiplied_out(terms) if expand else terms)


def _gather(total: Sum, monomial: Monomial, c: Fraction) -> None:
    """Add a term. A new one is hashed only once, which for its fractions is slow."""
    count = len(total)
    held = total.setdefault(monomial, c)
    if len(total) == count:
        total[monomial] = plus(held, c)


def _without_zeros(total: Sum) -> Sum:
    return total if all(total.values()) else {monomial: c for monomial, c in total.items() if c}


def _multiplied_out(terms: Sum) -> Sum:
    total: Sum = {}
    pending = list(terms.items())
    for _ in range(8 * _MOST_TERMS):
        if not pending:
            return _without_zeros(total)
        monomial, c = pending.pop()
        inner = next((base for base, n in monomial if base.op == "add" and n >= 1 and n.denominator == 1), None)
        if inner is None:
            _gather(total, monomial, c)
        else:
            rest = _product(monomial, ((inner, _MINUS_ONE),))
            pending += [(_product(rest, m), times(c, d)) for m, d in _terms(inner).items()]
    return terms


def _formula(terms: Sum) -> Expr:
    return tree.add(
        *(tree.mul(c, *(base if n is _ONE else base**n for base, n in monomial)) for monomial, c in terms.items())
    )


@lru_cache(maxsize=1024)
def _derivative_terms(expr: Expr, variable: str, order: int) -> Sum | None:
    if order == 0:
        return _terms(expr)
    previous = _derivative_terms(expr, variable, order - 1)
    if previous is None:
        return None
    total: Sum = {}
    for monomial, c in previous.items():
        for base, n in monomial:
            for inner, d in _slope(base, variable).items():
                _gather(total, _product(monomial, ((base, _MINUS_ONE),), inner), c * n * d)
    return _without_zeros(total) if len(total) <= _MOST_TERMS else None


@lru_cache(maxsize=1024)
def _slope(base: Expr, variable: str) -> Sum:
    return _terms(derivative(base, variable))


def _terms(expr: Expr) -> Sum:
    """The formula as a sum of products. Only a number is multiplied into a sum, since expanding loses signs."""
    total: Sum = {}
    for term in tree.terms(expr):
        factors = term.args if term.op == "mul" else (term,)
        c, rest = (factors[0].value, factors[1:]) if factors[0].op == "number" else (_ONE, factors)
        if len(rest) == 1 and rest[0].op == "add":
            for monomial, d in _terms(rest[0]).items():
                _gather(total, monomial, times(c, d))
        else:
            powers = [pair for factor in rest for pair in _powers(factor, _ONE)]
            whole = [(base, n) for base, n in powers if base.op == "number" and base.value and n in range(-20, 21)]
            if whole:
                c *= math.prod(base.value ** int(n) for base, n in whole)
                powers = [pair for pair in powers if pair not in whole]
            _gather(total, _product(tuple(powers)), c)
    return _without_zeros(total)


def _powers(node: Expr, power: Fraction) -> list[tuple[Expr, Fraction]]:
    """A power of a node, as powers of its factors. Only a whole power goes inside: (x²)^(1/2) is not x."""
    if power.denominator == 1 and node.op == "pow" and node.args[1].op == "number":
        base, exponent = node.args[0], node.args[1].value
        return _powers(base, power * exponent) if exponent.denominator == 1 else [(base, power * exponent)]
    if power.denominator == 1 and node.op == "mul":
        return [pair for factor in node.args for pair in _powers(factor, power)]
    return [(node, power)]


def _product(*monomials: Monomial) -> Monomial:
    powers: dict[Expr, Fraction] = {}
    for monomial in monomials:
        for base, n in monomial:
            powers[base] = powers[base] + n if base in powers else n
    if len(powers) == 1:
        return tuple(pair for pair in powers.items() if pair[1])
    return tuple(sorted(((base, n) for base, n in powers.items() if n), key=lambda pair: _name(pair[0])))


_name = lru_cache(maxsize=4096)(repr)
