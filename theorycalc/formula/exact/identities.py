"""Exact algebra: a formula as a ratio of polynomials in its variables and its transcendental parts.

Trigonometric and hyperbolic functions become exponentials, roots and absolute values get their defining relations, and
logarithms split over factors that are known to be positive. Each step keeps the value wherever the formula is defined,
so a numerator that reduces to 0 proves an identity there. The converse fails: "not shown to vanish" means nothing.
SymPy's ``simplify`` is not used because it has no bound on its time and makes no such promise.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from fractions import Fraction
from functools import lru_cache

from flint import fmpq_mpoly, fmpz

from theorycalc.formula import tree
from theorycalc.formula.evaluate import hermite_polynomial
from theorycalc.formula.exact.ratios import (
    GENERATORS,
    HIGHEST_POWER,
    RING,
    Ratio,
    TooLarge,
    as_fraction,
    bounded_product,
)
from theorycalc.formula.grammar import instance, template
from theorycalc.formula.primitives import facts_of, primitive
from theorycalc.formula.tree import Expr

_MOST_FACTORED = 200

_REWRITES = {"max": "(x + a + abs(x - a))/2", "min": "(x + a - abs(x - a))/2"}
_LONGEST_SHIFT = 40  # of the argument of Γ, by its recurrence


class _Finer(Exception):
    """A generator has to be replaced by a root of it, so the conversion starts again."""


class _Algebra:
    """One conversion. A later generator is larger in the ring's order, so division by its relation lowers its degree.

    With ``real``, sine and cosine stay generators, and every polynomial can be written as a formula again.
    """

    def __init__(self, positive: Collection[str], fineness: dict[str, int], *, real: bool) -> None:
        self._positive_names, self._fineness, self._real = positive, fineness, real
        self._index: dict[str, int] = {}
        self._formulas: dict[int, Callable[[], Expr]] = {}
        self._positive: set[int] = set()
        self._complex: set[int] = set()
        self._logarithm: dict[str, Callable[[], Ratio]] = {}
        self._exponential: dict[str, Ratio] = {}
        self._relations: list[tuple[int, int, Ratio]] = []
        self._done: dict[Expr, Ratio] = {}
        self._pi = self._generator("pi", lambda: tree.PI, positive=True)
        self._i = self._generator("i", lambda: tree.ZERO, power=(2, Ratio.of(-1)))
        self._complex.add(self._index["i"])

    def _generator(
        self, key: str, formula: Callable[[], Expr], *, positive: bool = False, power: tuple[int, Ratio] | None = None
    ) -> Ratio:
        if key not in self._index:
            if len(self._index) == GENERATORS:
                raise TooLarge
            index = self._index[key] = GENERATORS - 1 - len(self._index)
            self._formulas[index] = formula
            self._positive.update([index] * positive)
            self._relations += [(index, *power)] if power else []
        return Ratio(RING.gen(self._index[key]))

    def convert(self, expr: Expr) -> Ratio:
        for node in tree.nodes(expr):
            if node not in self._done:
                self._done[node] = self._node(node, [self._done[arg] for arg in node.args])
        return self._done[expr]

    def reduced(self, value: Ratio) -> Ratio:
        """The same value, with each generator that has a relation below the degree of it."""
        for index, degree, power in reversed(self._relations):
            parts = []
            for part in value:
                scale = (Ratio(power.bottom) ** (max(int(part.degrees()[index]), 0) // degree)).top
                if (
                    part.degrees()[index] >= degree
                    and len(part) * len(power.top) ** min(part.degrees()[index] // degree, 4) > 10**6
                ):
                    raise TooLarge
                parts.append(
                    (bounded_product(part, scale) % (power.bottom * RING.gen(index) ** degree - power.top), scale)
                )
            value = Ratio.lowest(bounded_product(parts[0][0], parts[1][1]), bounded_product(parts[1][0], parts[0][1]))
        return value

    def _node(self, node: Expr, args: list[Ratio]) -> Ratio:
        op = node.op
        if op in ("number", "pi"):
            return self._pi if op == "pi" else Ratio.of(node.value)
        if op == "symbol" and node.name in self._positive_names:
            degree = self._fineness.get(key := f"variable {node.name}", 1)
            return self._generator(key, lambda: node ** Fraction(1, degree), positive=True) ** degree
        if op in ("symbol", "E"):
            return self._generator(f"{op} {node!r}", lambda: node)
        if op in ("add", "mul"):
            return sum(args[1:], args[0]) if op == "add" else math.prod(args[1:], start=args[0])
        if definition := (facts.definition if (facts := primitive(op)) else _REWRITES.get(op)):
            return self.convert(instance(definition, *node.args))
        if op == "He":
            return hermite_polynomial(int(node.args[1].value), args[0])  # type: ignore[no-any-return]
        x = self.reduced(args[0])
        if op == "pow":
            return self._power(node, x, self.reduced(args[1]))
        if op in ("exp", "log"):
            return self._exp(x) if op == "exp" else self._log(x)
        if op in ("sin", "cos") and not self._real:
            turn = self._exp(self._i * x)
            return (turn + turn**-1 if op == "cos" else self._i * (turn**-1 - turn)) * Fraction(1, 2)
        if op in ("Gamma", "rgamma"):
            return self._reciprocal_gamma(x) ** (1 if op == "rgamma" else -1)
        return self._opaque(op, x)

    def _reciprocal_gamma(self, x: Ratio) -> Ratio:
        """By 1/Γ(x) = x/Γ(x + 1), in terms of the argument whose constant term lies in (0, 1]."""
        constant = as_fraction(x.top(*[0] * GENERATORS)) if x.bottom.is_constant() else Fraction(1)
        shift = math.ceil(constant) - 1
        base = x - shift
        # A shift divides by base + k. That may vanish on a half-line if it holds a root or an absolute value, and a
        # product of factors must be right even at the one point where it does.
        may_vanish = self._real or any(part.degrees()[index] > 0 for part in base for index, _, _ in self._relations)
        if abs(shift) > _LONGEST_SHIFT or (shift > 0 and may_vanish and not all(map(self._is_positive, base))):
            return self._opaque("rgamma", x)
        steps = math.prod((base + k for k in range(min(shift, 0), max(shift, 0))), start=Ratio.of(1))
        return self._opaque("rgamma", base) * steps ** (-1 if shift > 0 else 1)

    def _opaque(self, op: str, x: Ratio) -> Ratio:
        facts = facts_of(op)
        if facts.parity and x.top.leading_coefficient() < 0:
            return self._opaque(op, x * -1) * facts.parity
        if x.top.is_zero() and facts.parity < 0:
            return x
        if x.rational is not None and (value := facts.exact(x.rational)) is not None:
            return self.convert(value)
        if op == "abs" and x.top.is_zero():
            return x
        if op in ("abs", "sign") and all(map(self._is_positive, x)):
            return x if op == "abs" else Ratio.of(1)
        if op == "floor" and x.rational is not None:
            return Ratio.of(math.floor(x.rational))
        power = (2, x * x) if op == "abs" else None
        positive = op == "rgamma" and all(map(self._is_positive, x))
        return self._generator(f"{op} {x}", lambda: tree.call(op, self.formula(x)), positive=positive, power=power)

    def _power(self, node: Expr, base: Ratio, exponent: Ratio) -> Ratio:
        if exponent.rational is not None:
            return self._root(base, exponent.rational)
        if all(map(self._is_positive, base)):
            return self._exp(self.reduced(exponent * self._log(base)))
        return self._generator(f"pow {base} {exponent}", lambda: node)

    def _units(self, key: str, amount: Fraction) -> tuple[int, int]:
        """(k, n) with amount = k/n, for the n of the generator that is the n-th root of the key's quantity."""
        fineness = self._fineness.get(key, 1)
        if fineness % amount.denominator:
            self._fineness[key] = math.lcm(fineness, amount.denominator)
            raise _Finer
        return int(amount * fineness), fineness

    def _root(self, base: Ratio, exponent: Fraction) -> Ratio:
        if exponent.denominator == 1 or base.top.is_zero():
            return base**exponent.numerator
        result = Ratio.of(1)
        for factor, multiplicity in self._split(base):
            if (exponent * multiplicity).denominator == 1:
                result *= factor ** int(exponent * multiplicity)
            else:
                result *= self._root_of_factor(factor, exponent * multiplicity)
        return result

    def _root_of_factor(self, factor: Ratio, exponent: Fraction) -> Ratio:
        key = self._key(factor)
        if key.startswith("exp") and key in self._logarithm:
            return self._exp(self._logarithm[key]() * exponent)
        if key.startswith("variable"):
            # The variable becomes a power of its root, so that x − 2√x + 1 factors.
            self._fineness[key] = self._fineness.get(key, 1) * exponent.denominator
            raise _Finer
        count, degree = self._units(key := f"root {factor}", exponent)
        if degree > HIGHEST_POWER:
            raise TooLarge
        positive = all(map(self._is_positive, factor))
        root = self._generator(
            key, lambda: self.formula(factor) ** Fraction(1, degree), positive=positive, power=(degree, factor)
        )
        self._logarithm[key] = lambda: self._log(factor) * Fraction(1, degree)
        return root**count

    def _key(self, value: Ratio) -> str:
        """The key of the generator that the value is; empty if it is none."""
        return next((key for key, index in self._index.items() if value == Ratio(RING.gen(index))), "")

    def _log(self, x: Ratio) -> Ratio:
        total = Ratio.of(0)
        for factor, multiplicity in self._split(x):
            if logarithm := self._logarithm.get(self._key(factor)):
                total += logarithm() * multiplicity
                continue
            generator = self._generator(f"log {factor}", lambda f=factor: tree.call("log", self.formula(f)))  # type: ignore[misc]
            self._exponential[str(generator)] = factor
            total += generator * multiplicity
        return total

    def _exp(self, x: Ratio) -> Ratio:
        result = Ratio.of(1)
        for exponents, coefficient in x.top.terms():
            unit, amount = Ratio.lowest(RING.term(exp_vec=exponents), x.bottom), as_fraction(coefficient)
            if str(unit) in self._exponential:
                result *= self._root(self._exponential[str(unit)], amount)
            elif unit == self._i * self._pi and 12 % amount.denominator == 0:
                cos, sin = (self.convert(template(f"(sqrt(6) {sign} sqrt(2))/4")) for sign in "+-")
                result *= self.reduced(self.reduced(cos + self._i * sin) ** (int(12 * amount) % 24))
            else:
                result *= self._exp_of_term(unit, amount)
        return result

    def _exp_of_term(self, unit: Ratio, amount: Fraction) -> Ratio:
        if max(abs(amount.numerator), amount.denominator) > 24:
            unit, amount = unit * abs(amount), Fraction(1 if amount > 0 else -1)
        count, degree = self._units(key := f"exp {unit}", amount)
        argument = unit * Fraction(1, degree)
        real = not any(part.degrees()[index] > 0 for part in unit for index in self._complex)
        generator = self._generator(key, lambda: tree.call("exp", self.formula(argument)), positive=real)
        if real:
            self._logarithm[key] = lambda: argument
        else:
            self._complex.add(self._index[key])
        return generator**count

    def _is_positive(self, polynomial: fmpq_mpoly) -> bool:
        """Whether no term can be negative, and one is surely positive."""
        terms = [([(k, n) for k, n in enumerate(powers) if n], c) for powers, c in polynomial.terms()]
        signed = all(
            c > 0 and all(k in self._positive or (n % 2 == 0 and k not in self._complex) for k, n in powers)
            for powers, c in terms
        )
        return signed and any(all(k in self._positive for k, _ in powers) for powers, _ in terms)

    def factors(self, value: Ratio) -> tuple[Fraction, list[tuple[fmpq_mpoly, int]]]:
        """A number, and irreducible polynomials with their multiplicities, whose product is the value."""
        if value.top.is_zero() or any(len(part) > _MOST_FACTORED or part.total_degree() > 100 for part in value):
            raise TooLarge
        (above, upper), (below, lower) = value.top.factor(), value.bottom.factor()
        return as_fraction(above / below), [(f, int(n)) for f, n in upper] + [(f, -int(n)) for f, n in lower]

    def _split(self, value: Ratio) -> list[tuple[Ratio, int]]:
        """A value that is not negative as a product of powers of values that are not: all but one are positive."""
        number, factors = self.factors(value)
        parts = [(Ratio(f), n) for f, n in factors if self._is_positive(f)]
        rest = math.prod((Ratio(f) ** n for f, n in factors if not self._is_positive(f)), start=Ratio.of(1))
        rest *= 1 if number > 0 else -1
        for whole, sign in ((abs(number.numerator), 1), (number.denominator, -1)):
            primes = fmpz(whole).factor() if whole < 2**64 else [(whole, 1)]
            parts += [(Ratio.of(int(prime)), sign * int(n)) for prime, n in primes]
        return parts if rest.rational == 1 else [*parts, (rest, 1)]

    def formula(self, value: Ratio) -> Expr:
        def polynomial(part: fmpq_mpoly) -> Expr:
            return tree.add(
                *(
                    tree.mul(as_fraction(c), *(self._formulas[k]() ** int(n) for k, n in enumerate(powers) if n))
                    for powers, c in part.terms()
                )
            )

        return polynomial(value.top) / polynomial(value.bottom)


def _converted(expr: Expr, positive: Collection[str], *, real: bool) -> tuple[_Algebra, Ratio]:
    fineness: dict[str, int] = {}
    for _ in range(30):
        try:
            algebra = _Algebra(positive, fineness, real=real)
            return algebra, algebra.reduced(algebra.convert(expr))
        except _Finer:
            continue
    raise TooLarge


@lru_cache(maxsize=2048)
def vanishes(expr: Expr, positive: frozenset[str] = frozenset()) -> bool:
    """Whether algebra shows the formula to be 0 wherever it is defined and the ``positive`` variables are so."""
    try:
        return bool(_converted(expr, positive, real=False)[1].top.is_zero())
    except (TooLarge, ValueError, RecursionError):
        return False


@lru_cache(maxsize=4096)
def rational_value(expr: Expr) -> Fraction | None:
    """The fraction that algebra shows a constant to be, if any."""
    try:
        value = _converted(expr, (), real=False)[1]
    except (TooLarge, ValueError, RecursionError):
        return None
    return Fraction(0) if value.top.is_zero() else value.rational


@lru_cache(maxsize=256)
def factored(expr: Expr, positive: frozenset[str] = frozenset()) -> tuple[tuple[Expr, int], ...] | None:
    """Formulas and powers whose product equals the formula wherever it is defined; the first is a number."""
    try:
        algebra, value = _converted(expr, positive, real=True)
        number, factors = algebra.factors(value)
        return (tree.number(number), 1), *((algebra.formula(Ratio(f)), n) for f, n in factors)
    except (TooLarge, ValueError, RecursionError):
        return None
