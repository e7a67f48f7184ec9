"""A formula rewritten, exactly, for the x beyond a point, so that what cancels there has cancelled already.

In float64, relu(x) − relu(x − 1) is 0 at x = 1e17. Beyond x = 1 it is x − (x − 1), which collects to 1.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import permutations

from flint import arb

from theorycalc.core.errors import TheoryCalcError
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.asymptotics.envelopes import tail
from theorycalc.formula.calculus import affine_parts, split_constant
from theorycalc.formula.constants import constant_value
from theorycalc.formula.grammar import instance
from theorycalc.formula.like_terms import collected
from theorycalc.formula.numbers.balls import INFINITY
from theorycalc.formula.numbers.interval_functions import values_over
from theorycalc.formula.numbers.intervals import EVERYTHING, Interval
from theorycalc.formula.primitives import facts_of, primitive
from theorycalc.formula.respelling import respelt
from theorycalc.formula.tree import Expr

_BITS = 96


def split_form(op: str) -> str | None:
    """A function as its asymptote plus a remainder, if its entry has such a form."""
    return facts.split if (facts := primitive(op)) else None


def half_line(side: int, start: float) -> Interval:
    """The x for which side·x ≥ start."""
    span = Interval(arb(start), INFINITY, open_high=True)
    return span if side > 0 else -span


def values_beyond(expr: Expr, side: int, start: float) -> Interval:
    """The values for side·x ≥ start. Intervals alone cannot bound a factor that grows times one that vanishes."""
    values = values_over(expr, half_line(side, start))
    return values if values.finite or not values.defined else values.meet(tail(expr, side, arb(start)).span)


def far_form(expr: Expr, side: int, start: float) -> Expr:
    """A formula that equals this one wherever side·x ≥ start and this one has a value."""
    return _rewritten(expr, side, start)[0]


def far_forms(expr: Expr, side: int, starts: Iterable[float]) -> Iterator[tuple[float, Expr]]:
    """Rising starts with their ``far_form``, up to the first that leaves nothing open for a later one."""
    for start in starts:
        form, is_final = _rewritten(expr, side, start)
        yield start, form
        if is_final:
            return


@lru_cache(maxsize=1024)
def _rewritten(expr: Expr, side: int, start: float) -> tuple[Expr, bool]:
    span, open_points = half_line(side, start), []

    def sign(u: Expr) -> int:
        """The sign of u throughout, or 0. Multiplied out, terms can cancel, but also lose a sign that they had."""
        ranges = (values_over(form, span) for form in _spellings(u))
        found = next((1 if values.above() else -1 for values in ranges if values.nonzero), 0)
        if not (found := found or _sign_of_exponentials(u, side, start)):
            open_points.append(u)
        return found

    def without_kinks(node: Expr) -> Expr:
        if node.symbols and (parts := singularities.branches(node)):
            if found := sign(parts.switch):
                return parts.on_side(found)
            if parts.jumps and parts.switch.op == "mul" and parts.switch == node.args[0]:
                # Only the signs of the factors count, and one that underflows would lose its own.
                return tree.call(node.op, tree.mul(*(sign(factor) or factor for factor in parts.switch.args)))
            return node
        if node.symbols and singularities.is_staircase(node):
            values = values_beyond(u := node.args[0], side, start)
            for k in [int(values.low.floor().fmpz()) + k for k in (0, 1)] if abs(values.low) < 2**53 else []:
                if (values.above(k) or sign(u - k) == 1) and (
                    values.below(k + 1, strictly=True) or sign(u - k - 1) < 0
                ):
                    return tree.number(k)
            open_points.append(u)
        return node

    def without_cancellation(node: Expr) -> Expr:
        if (split := split_form(node.op)) and not values_over(u := node.args[0], span).finite:
            found = sign(u)
            splits = found > 0 or (found < 0 and facts_of(node.op).parity == -1)
            return found * tree.rewritten(instance(split, found * u), log_apart) if splits else node
        if node.op != "add" or not node.symbols:
            return without_kinks(log_apart(exponent_apart(node)))
        return collected(node, expand=not any(map(_is_power_of_wave, node.args)))

    def exponent_apart(node: Expr) -> Expr:
        """The logarithm of a sum of exponentials, as the largest exponent plus what vanishes."""
        terms = _exponentials(node.args[0]) if node.op == "log" and node.symbols else []
        for k, (weight, u) in enumerate(terms):
            rest = [(other / weight, collected(v - u, expand=True)) for other, v in (*terms[:k], *terms[k + 1 :])]
            if constant_value(weight) > 0 and all(sign(gap) < 0 for _, gap in rest):
                small = tree.add(*(share * tree.call("exp", gap) for share, gap in rest))
                return u + tree.call("log", weight) + tree.call("log1p", small)
        return node

    def log_apart(node: Expr) -> Expr:
        """The logarithm of a line that is near its leading term, as log |x| plus a constant plus what vanishes."""
        if node.op != "log" or not node.symbols or (line := affine_parts(node.args[0])) is None:
            return node
        slope, offset = line
        if not 2 * abs(constant_value(offset)) < side * constant_value(slope) * start:
            open_points.append(node)
            return node
        small = tree.ZERO if offset == tree.ZERO else tree.call("log1p", offset / (slope * tree.X))
        return tree.call("log", side * tree.X) + tree.call("log", side * slope) + small

    try:
        with working_precision(_BITS):
            return tree.rewritten(tree.rewritten(respelt(expr), without_kinks), without_cancellation), not open_points
    except TheoryCalcError:  # a number grew too long
        return expr, False


def _exponentials(expr: Expr) -> list[tuple[Expr, Expr]]:
    """The constant weights and the exponents of a sum of exponentials and constants; none for any other formula."""
    found = []
    for term in tree.terms(expr):
        factors = term.args if term.op == "mul" else (term,)
        varying = [factor for factor in factors if factor.symbols]
        if any(factor.op != "exp" for factor in varying):
            return []
        weight = tree.mul(*(factor for factor in factors if not factor.symbols))
        found.append((weight, tree.add(*(factor.args[0] for factor in varying))))
    return found if len(found) > 1 else []


def _spellings(u: Expr) -> Iterator[Expr]:
    yield u
    yield collected(u, expand=True)
    if (divided := tree.rewritten(u, divided_out)) != u:
        yield collected(divided, expand=True)


def divided_out(node: Expr) -> Expr:
    """A quotient like u/(1 + u) as a constant plus what vanishes, which then keeps its sign and its slope far out."""
    factors = [factor for factor in node.args if factor.symbols] if node.op == "mul" else []
    for above, inverse in permutations(factors, 2):
        if singularities.whole_exponent(inverse) != -1:
            continue
        below = collected(inverse.args[0], expand=True)
        first = tree.terms(split_constant(collected(above, expand=True))[1])[0]
        for ratio in (collected(first / term) for term in tree.terms(below) if term.symbols):
            if ratio.op == "number" and not (rest := collected(above - ratio * below, expand=True)).symbols:
                others = list(node.args)
                others.remove(above)
                others.remove(inverse)
                return tree.mul(*others, ratio + rest * inverse)
    return node


def _is_power_of_wave(term: Expr) -> bool:
    """Whether it is a high power of a bounded wave, which would cancel near each zero if it were multiplied out."""
    factors = term.args if term.op == "mul" else (term,)
    bases = [factor.args[0] for factor in factors if (singularities.whole_exponent(factor) or 0) > 2]
    return any(any(map(singularities.is_wave, tree.nodes(u))) and values_over(u, EVERYTHING).finite for u in bases)


def _sign_of_exponentials(u: Expr, side: int, start: float) -> int:
    """The sign of a sum of exponentials of lines, as elu(x) − elu(x − 1) is on the left, or 0. Floats lose it early."""

    def factored(node: Expr) -> Expr:
        if not node.symbols or not singularities.is_explosive(node) or not (facts := primitive(node.op)):
            return node
        if node.op != "exp":
            return tree.rewritten(instance(facts.definition, *node.args), factored) if facts.definition else node
        line = affine_parts(node.args[0])
        return tree.call("exp", line[1]) * tree.call("exp", line[0] * tree.X) if line else node

    if (form := tree.rewritten(u, factored)) == u:
        return 0
    growth = tail(collected(form, expand=True), side, arb(start))
    return growth.form.factor.sign if growth.form else 0
