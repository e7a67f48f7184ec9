"""Exact decisions about real constants: the sign of one, and its floor.

Balls settle every comparison but a tie. A tie is recognised by a normal form in which radicals and logarithms of
rationals are split over the primes, so that √8 = 2√2 and log 6 = log 2 + log 3. Equal forms prove equal values.
"""

import math
from collections.abc import Hashable
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

from flint import arb, fmpz

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError, quoted
from theorycalc.core.precision import working_precision
from theorycalc.core.text import is_symbolic
from theorycalc.formula import tree
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.parser import parse
from theorycalc.formula.tree import Expr

JUMPS = frozenset({"floor", "sign", "step"})
_MAX_FACTORED_BITS = 80
_MAX_TERMS = 2_000
_MAX_DENOMINATORS = 8

# An atom is a whole number under a radical, or a tuple that starts with "log", "exp", "pi" or "opaque". Only an
# opaque atom can be negative.
_Monomial = frozenset[tuple[Hashable, Fraction]]
_Form = dict[_Monomial, Fraction]
_UNIT: _Monomial = frozenset()


def constant(name: str, value: object) -> Expr:
    """A number, or a formula without variables such as ``3*sqrt(2)``, kept exact."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, str):
        return parse(value, (), what=name)
    if is_symbolic(value):
        from theorycalc.formula.numbers.symbolic import from_sympy

        return from_sympy(value, (), what=name)
    return tree.number(checks.exact(name, value))


def positive(name: str, value: object) -> Expr:
    """A constant between 1e-300 and 1e300."""
    expr = constant(name, value)
    if sign(expr) <= 0:
        raise InputError(f"{name} must be greater than 0, but it is {shown(expr)}.")
    if not 1e-300 <= to_float(expr) <= 1e300:
        raise InputError(f"{name} must lie between 1e-300 and 1e300, but it is {shown(expr)}.")
    return expr


def ball(expr: Expr) -> Any:
    """A ball around the constant, at the precision in force."""
    return ball_function(_settled(expr), ())()


def accurate_ball(expr: Expr, bits: int) -> Any:
    """A ball with that many correct bits, however much cancels in the formula."""
    for extra in (32, 512, 32_768):
        with working_precision(bits + extra):
            value = ball(expr)
        if value.is_finite() and value.rel_accuracy_bits() >= bits:
            return value
        if extra > 32 and sign(expr) == 0:
            return arb(0)
    raise AccuracyError(f"the constant {quoted(repr(expr))} cannot be evaluated accurately.")


def to_float(expr: Expr) -> float:
    """The nearest float; ±inf if it overflows."""
    if expr.op == "number" and abs(expr.value.numerator).bit_length() < 1000:
        return float(expr.value)
    return float(accurate_ball(expr, 60).mid())


def shown(expr: Expr) -> str:
    """A constant as a message shows it."""
    number = to_float(expr)
    return (
        f"{number:.15g}"
        if 1e-300 < abs(number) < 1e300 or not sign(expr)
        else accurate_ball(expr, 30).str(6, radius=False)
    )


def sign(expr: Expr) -> int:
    """-1, 0 or 1. Raises ArithmeticError if the constant is not a real number."""
    expr = _settled(expr)
    if expr.op == "number":
        return (expr.value.numerator > 0) - (expr.value.numerator < 0)
    for bits in (128, 1024, 32_768):
        with working_precision(bits):
            value = ball_function(expr, ())()
        if value.is_finite() and not value.contains(0):
            return 1 if value > 0 else -1
        if bits == 128 and value.is_finite() and (value.is_zero() or rational(expr) == 0):
            return 0
    if not value.is_finite():
        raise ArithmeticError(f"{expr!r} is not a real number")
    if _simplifies_to_zero(expr):
        return 0
    raise AccuracyError(
        f"{quoted(repr(expr))} is zero to 9,000 digits but cannot be proved zero, so a tie stays open. "
        "Simplify the formula, or move T a little."
    )


def floor(expr: Expr) -> int:
    """The largest whole number that is at most the constant."""
    expr = _settled(expr)
    if expr.op == "number":
        return math.floor(expr.value)
    for bits in (128, 1024, 32_768):
        with working_precision(bits):
            value = ball_function(expr, ())()
            if value.is_finite() and value.rad() < 0.125 and abs(value) < arb(2) ** min(bits - 8, tree.MAX_BITS):
                nearest = int((value.mid() + 0.5).floor().unique_fmpz())
                below = value < nearest or (not value >= nearest and sign(expr - nearest) < 0)
                return nearest - below
    raise AccuracyError(f"{quoted(repr(expr))} is too large to round exactly: the limit is 4,500 digits.")


def ceil(expr: Expr) -> int:
    """The smallest whole number that is at least the constant."""
    return math.ceil(expr.value) if expr.op == "number" else -floor(-expr)


def rational(expr: Expr) -> Fraction | None:
    """The constant as a fraction, if its normal form shows it to be one."""
    if expr.op == "number":
        return expr.value
    expr = _settled(expr)
    if (form := _form(expr)).keys() <= {_UNIT}:
        return form.get(_UNIT, Fraction(0))
    # A form cannot divide by a sum such as 1 + √2 or log 6, so the denominators are cleared.
    top, bottom = map(_form, _quotient(expr))
    if not top:
        return Fraction(0)
    ratios = {top[monomial] / bottom[monomial] for monomial in top} if top.keys() == bottom.keys() else set()
    return ratios.pop() if len(ratios) == 1 else None


def _quotient(expr: Expr) -> tuple[Expr, Expr]:
    """The constant as a numerator and a denominator."""
    if expr.op == "mul":
        tops, bottoms = zip(*map(_quotient, expr.args), strict=True)
        return tree.mul(*tops), tree.mul(*bottoms)
    if expr.op == "pow" and expr.args[1].op == "number":
        base, exponent = expr.args[0], expr.args[1].value
        top, bottom = _quotient(base) if exponent.denominator == 1 else (base, tree.ONE)
        top, bottom = top ** abs(exponent), bottom ** abs(exponent)
        return (bottom, top) if exponent < 0 else (top, bottom)
    if expr.op == "add":
        over: dict[Expr, list[Expr]] = {}
        for top, bottom in map(_quotient, expr.args):
            over.setdefault(bottom, []).append(top)
        if len(over) <= _MAX_DENOMINATORS:
            terms = (tree.mul(tree.add(*over[own]), *(other for other in over if other != own)) for own in over)
            return tree.add(*terms), tree.mul(*over)
    return expr, tree.ONE


def _simplifies_to_zero(expr: Expr) -> bool:
    """The last resort, for identities such as sin(π/6) = 1/2. SymPy gets nothing large: it might never return."""
    with working_precision(64):
        arguments = [arg for node in tree.nodes(expr) if node.op not in ("add", "mul") for arg in node.args]
        if expr.size > 100 or not all(abs(ball(arg)) < 1000 for arg in arguments):
            return False
    import sympy

    from theorycalc.formula.numbers.symbolic import to_sympy

    return bool(sympy.simplify(to_sympy(expr)) == 0)


def _settled(expr: Expr) -> Expr:
    """The constant with its jumps decided: a ball that touches a jump covers both sides at any precision."""
    if not expr.args:
        return expr
    args = tuple(map(_settled, expr.args))
    if expr.op == "floor":
        return tree.number(floor(args[0]))
    if expr.op in JUMPS:
        side = sign(args[0])
        return tree.number(side if expr.op == "sign" else Fraction(1 + side, 2))
    return expr if args == expr.args else tree.rebuilt(expr, args)


@lru_cache(maxsize=4096)
def _form(expr: Expr) -> _Form:
    """The constant as a rational combination of products of atoms. The caller must not change the result."""
    op, args = expr.op, expr.args
    if op == "number":
        return {_UNIT: expr.value} if expr.value else {}
    if op == "pi":
        return _atom(("pi",))
    if op in ("max", "min"):
        return _form(args[(sign(args[0] - args[1]) < 0) == (op == "max")])
    if op == "abs":
        return _form(sign(args[0]) * args[0])
    if op == "log1p":
        return _form(tree.call("log", 1 + args[0]))
    forms = [_form(arg) for arg in args]
    result: _Form | None = None
    if op == "add":
        result = _sum(forms)
    elif op == "mul" and math.prod(map(len, forms)) <= _MAX_TERMS:
        result = reduce(_product, forms)
    elif op == "pow" and forms[1].keys() <= {_UNIT}:
        result = _power(forms[0], forms[1].get(_UNIT, Fraction(0)))
    elif op == "pow" and sign(args[0]) > 0:
        result = _form(tree.call("exp", args[1] * tree.call("log", args[0])))
    elif op == "exp":
        result = _exponential(forms[0])
    elif op == "log":
        result = _logarithm(forms[0])
    arguments = tuple(frozenset(form.items()) for form in forms)
    return _atom(("opaque", op, arguments)) if result is None else result


def _atom(atom: Hashable, exponent: Fraction = Fraction(1)) -> _Form:
    return {frozenset({(atom, exponent)}): Fraction(1)}


def _sum(forms: list[_Form]) -> _Form:
    total: _Form = {}
    for form in forms:
        for monomial, coefficient in form.items():
            total[monomial] = total.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def _term(coefficient: Fraction, powers: list[tuple[Hashable, Fraction]]) -> _Form:
    """One product, with the whole part of each radical moved into the coefficient."""
    exponents: dict[Hashable, Fraction] = {}
    for atom, exponent in powers:
        exponents[atom] = exponents.get(atom, 0) + exponent
    for atom, exponent in exponents.items():
        if isinstance(atom, int) and abs(exponent) * atom.bit_length() < 4 * tree.MAX_BITS:
            coefficient *= Fraction(atom) ** math.floor(exponent)
            exponents[atom] = exponent % 1
    return {frozenset(item for item in exponents.items() if item[1]): coefficient}


def _product(left: _Form, right: _Form) -> _Form:
    return _sum([_term(c * d, [*m, *n]) for m, c in left.items() for n, d in right.items()])


def _factors(form: _Form) -> list[tuple[Hashable, Fraction]] | None:
    """The atoms and exponents of a single product that is positive atom by atom."""
    if len(form) != 1:
        return None
    ((monomial, coefficient),) = form.items()
    if coefficient < 0 or any(isinstance(atom, tuple) and atom[0] == "opaque" for atom, _ in monomial):
        return None
    factors = list(monomial)
    for whole, side in ((coefficient.numerator, 1), (coefficient.denominator, -1)):
        primes = fmpz(whole).factor() if whole.bit_length() <= _MAX_FACTORED_BITS else [(whole, 1)]
        factors += [(int(prime), Fraction(side * count)) for prime, count in primes]
    return factors


def _power(base: _Form, exponent: Fraction) -> _Form | None:
    if factors := _factors(base):
        return _term(Fraction(1), [(atom, own * exponent) for atom, own in factors])
    if exponent.denominator == 1 and 0 <= exponent <= 12 and len(base) ** exponent <= _MAX_TERMS:
        return reduce(_product, [base] * int(exponent), {_UNIT: Fraction(1)})
    return base if base == {_UNIT: 1} or (not base and exponent > 0) else None


def _exponential(form: _Form) -> _Form:
    powers: list[tuple[Hashable, Fraction]] = []
    for monomial, coefficient in form.items():
        atom, exponent = next(iter(monomial)) if len(monomial) == 1 else (None, 0)
        is_logarithm = exponent == 1 and isinstance(atom, tuple) and atom[0] == "log"
        powers.append((atom[1] if is_logarithm and isinstance(atom, tuple) else ("exp", monomial), coefficient))
    return _term(Fraction(1), powers)


def _logarithm(form: _Form) -> _Form | None:
    factors = _factors(form)
    if factors is None:
        return None
    terms: list[_Form] = []
    for atom, exponent in factors:
        if isinstance(atom, tuple) and atom[0] == "exp":
            terms.append({atom[1]: exponent})
        else:
            head = "log" if isinstance(atom, int) else "opaque"
            terms.append({frozenset({((head, atom), Fraction(1))}): exponent})
    return _sum(terms)
