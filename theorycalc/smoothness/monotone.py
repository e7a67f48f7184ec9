"""Whether a formula in i is positive and non-decreasing: by its form if possible, otherwise by a search."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import islice, pairwise

from flint import arb

from theorycalc.core.bisection import first_integer
from theorycalc.core.errors import AccuracyError, InputError
from theorycalc.core.precision import working_precision
from theorycalc.formula import singularities, tree
from theorycalc.formula.calculus import derivative
from theorycalc.formula.exact.signs import rational, sign
from theorycalc.formula.facts import Primitive
from theorycalc.formula.numbers.balls import ball_function
from theorycalc.formula.primitives import primitive
from theorycalc.formula.tree import Expr

SCANNED = 100_000
_MAX_BOXES = 3_000
_MAX_JUMPS = 10
_OCTAVES = tuple(pairwise(SCANNED * 2**k for k in range(48)))  # up to about 2⁶⁴


def rises_by_form(expr: Expr) -> bool:
    """Whether the formula is built only from steps that keep it real and non-decreasing on i ≥ 1."""
    op, args = expr.op, expr.args
    if op == "symbol" or not expr.symbols:
        return True
    if op == "mul":
        scale = tree.mul(*(arg for arg in args if not arg.symbols))
        varying = [arg for arg in args if arg.symbols]
        if len(varying) == 1 and singularities.is_staircase(varying[0]) and sign(scale) < 0:  # a ceiling
            return rises_by_form(-varying[0].args[0])
        signs_allow = sign(scale) >= 0 and all(map(rises_by_form, varying))
        return signs_allow and (len(varying) == 1 or all(_first_sign(arg) >= 0 for arg in varying))
    if not all(map(rises_by_form, args)):
        return False
    if op == "pow":
        base, exponent = args
        if not exponent.symbols:
            return sign(exponent) > 0 and _first_sign(base) >= 0
        return _first_sign(base - 1) >= 0 and (not base.symbols or _first_sign(exponent) >= 0)
    facts = primitive(op)
    return _rises_from(facts, args[0]) if facts else op in ("add", "max", "min")


def _rises_from(facts: Primitive, argument: Expr) -> bool:
    """Whether a function rises for good from the first value of its argument on."""
    if not facts.monotony or facts.monotony[-1][1:] != (math.inf, 1):
        return False
    start = facts.monotony[-1].low
    if math.isinf(start):
        return True
    side = _first_sign(argument - Fraction(start))
    return side > 0 or (side == 0 and facts.total)


def first_fault(expr: Expr) -> int | None:
    """The least index found at which the formula is undefined, not positive, or less than the term before."""
    faults = (i for i in _suspects(expr) if _is_fault(expr, i))
    found = next(faults, None)
    if found is None or found <= SCANNED:
        return found
    # A decrease usually goes on once it has begun, so bisection finds where it begins.
    return first_integer(lambda i: _is_fault(expr, i), SCANNED, found)


def _first_sign(expr: Expr) -> int:
    return sign(tree.substitute(expr, {"i": 1}))


def _is_fault(expr: Expr, i: int) -> bool:
    try:
        term = tree.substitute(expr, {"i": i})
        return sign(term) <= 0 or (i > 1 and sign(term - tree.substitute(expr, {"i": i - 1})) < 0)
    except AccuracyError:
        return False
    except (ArithmeticError, InputError):
        # Far out, a sequence such as exp(exp(i)) outgrows every number format without being at fault.
        return i <= 8 or not _is_huge(expr, i)


def _is_huge(expr: Expr, i: int) -> bool:
    with working_precision(128):
        parts = [ball_function(node, ("i",))(arb(i)) for node in tree.nodes(expr)]
        return any(part.is_finite() and abs(part) > arb(2) ** 200 for part in parts)


def _suspects(expr: Expr) -> Iterator[int]:
    """Indices worth an exact test: the first few, those that floats or balls leave in doubt, and far jumps."""
    import numpy as np

    from theorycalc.formula.numbers.arrays import array_function

    yield from range(1, 9)
    values = array_function(expr, ("i",))(np.arange(1.0, SCANNED + 1))
    doubtful = ~(values > 0) | np.isinf(values)
    doubtful[1:] |= values[1:] < values[:-1]
    yield from (int(k) + 1 for k in np.flatnonzero(doubtful)[:20])
    for node in tree.nodes(expr):
        if singularities.has_jumps(node.op) and node.symbols:
            yield from (i + k for i in islice(_jumps(node), _MAX_JUMPS) for k in (0, 1))
    yield from _unproved(expr)
    yield from (3**k for k in range(3, 80, 2))


def _jumps(node: Expr) -> Iterator[int]:
    """An index at which a floor, sign or step changes, in each octave that has one. No slope shows these."""
    value = cache(lambda i: rational(tree.substitute(node, {"i": i})))

    def change(low: int, high: int) -> int:
        return first_integer(lambda i: value(i) != value(low), low, high)

    with suppress(ArithmeticError, AccuracyError, InputError):
        yield from (change(low, high) for low, high in _OCTAVES if value(low) != value(high))


def _unproved(expr: Expr) -> list[int]:
    """The far indices next to which balls cannot show a non-negative slope, within a budget of boxes."""
    found: list[int] = []
    with working_precision(128):
        slope = ball_function(derivative(expr, "i"), ("i",))
        boxes = list(reversed(_OCTAVES))
        for _ in range(_MAX_BOXES):
            if not boxes or len(found) >= 20:
                break
            low, high = boxes.pop()
            enclosure = slope(arb(low).union(arb(high)))
            if high - low == 1 or enclosure < 0:
                found += [] if enclosure >= 0 else [low + 1]
            elif not enclosure >= 0:
                boxes += [((low + high) // 2, high), (low, (low + high) // 2)]
    return found
