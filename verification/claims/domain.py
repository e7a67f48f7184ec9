"""The domain of a statement: exact ranges and side conditions, and the floats that stand for its cases."""

from __future__ import annotations

import math
import operator
import re
import sys
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from theorycalc.core import checks
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import Array
from theorycalc.core.precision import working_precision
from theorycalc.formula import tree
from theorycalc.formula.calculus import affine_parts
from theorycalc.formula.constants import constant_value
from theorycalc.formula.exact import signs
from theorycalc.formula.numbers.interval_functions import interval_function
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.parser import parse
from theorycalc.formula.tree import Expr, replaced
from theorycalc.language.statement import Extent, Link, extent_fault, parse_ranges, parse_relations
from verification.claims.judge.cases import means_in
from verification.claims.ranges import Integer, Real, scalar_range, whole_number
from verification.claims.search.space import Space

MAX_VARIABLES = 30
REACH = 300
_DECIMAL_DIGITS = 4500
_WRITTEN_OUT = 10**21  # larger numbers get an exponent in place of their last zeros
_UNKNOWN = "(unknown)"
_ROOT = Fraction(1, 2)
_SIGNS = {">=": operator.ge, ">": operator.gt, "!=": operator.ne}
_SQUARE = 1  # its place in the list below
# The functions of a variable that an equation can be solved for, each with its inverse and the sign of its values.
_INVERTIBLE: list[tuple[Callable[[Expr], Expr], Callable[[Expr], Expr], str | None]] = [
    (lambda x: x, lambda y: y, None),
    (lambda x: x**2, lambda y: y**_ROOT, ">="),
    (lambda x: x**-1, lambda y: y**-1, "!="),
    (lambda x: x**_ROOT, lambda y: y**2, ">="),
    (lambda x: tree.call("exp", x), lambda y: tree.call("log", y), ">"),
    (lambda x: tree.call("log", x), lambda y: tree.call("exp", y), None),
]


class Domain:
    """``extents`` are the ranges that are searched, all with constant ends, and ``conditions`` cut them down.

    Random cases never meet an equation, so each one is solved for a variable, whose formula is then in ``solved``.
    ``range_texts`` and ``condition_texts`` are the domain as it was stated, in a form that can be read again.
    """

    def __init__(self, ranges: object, given: object = ()) -> None:
        self.extents = _extents(ranges)
        self.names = list(self.extents)
        if len(self.names) > MAX_VARIABLES:
            raise InputError(f"the domain has {len(self.names)} variables; the limit is {MAX_VARIABLES}.")
        self.conditions = [
            link for text in _texts("given", given) for link in parse_relations(text, self.names, what="condition")
        ]
        self.range_texts = {name: _range_text(extent) for name, extent in self.extents.items()}
        self.condition_texts = tuple(link.text for link in self.conditions)
        self._integers = {name for name, extent in self.extents.items() if extent.integer}
        self.solved: dict[str, Expr] = {}
        for name in self.names:
            self._detach_ends(name)
        while equation := next((link for link in self.conditions if self._needs_solving(link)), None):
            self._solve(equation)
        self.space = Space({name: _range(name, extent) for name, extent in self.extents.items()}, REACH)
        self._ends = {
            name: {constant_value(end): end for end in (extent.high, extent.low) if end and _may_be_case(end, extent)}
            for name, extent in self.extents.items()
        }

    def reduced(self, link: Link) -> Link:
        """The relation in the variables that are searched."""
        try:
            left, right = (tree.substitute(side, self.solved) for side in (link.left, link.right))
        except InputError as error:
            raise InputError(f"under the side conditions, {quoted(link.text)} is undefined: {error}.") from None
        return link._replace(left=left, right=right)

    def exact(self, point: Array) -> dict[str, Expr]:
        """The case that the floats stand for: the shortest decimal of each, or an end such as π that rounds to it."""
        return {name: self.exact_value(name, x) for name, x in zip(self.extents, point.tolist(), strict=True)}

    def exact_value(self, name: str, x: float) -> Expr:
        return self._ends[name].get(x) or tree.number(Fraction(Decimal(repr(x))))

    def shown(self, case: Mapping[str, Any]) -> dict[str, float]:
        """A case in the user's own variables. Integers, and whole numbers that no float reaches, are ints."""
        needed = frozenset().union(*(formula.symbols for formula in self.solved.values()))
        if any(case[name] in (math.inf, -math.inf) for name in needed):
            solved = dict.fromkeys(self.solved, math.nan)
        else:
            exact = {name: checks.exact(name, case[name]) for name in needed}
            solved = {name: _value_at(formula, exact) for name, formula in self.solved.items()}
        values = {**case, **solved}
        return {name: self._number(name, values[name]) for name in self.names}

    def _number(self, name: str, value: float) -> float:
        if isinstance(value, int) and (name in self._integers or abs(value) > sys.float_info.max):
            return value
        return whole_number(value) if name in self._integers and math.isfinite(value) else float(value)

    def limits(self, name: str) -> list[Link]:
        """A variable's range, as conditions."""
        extent, variable = self.extents[name], tree.symbol(name)
        ends = ((extent.low, ">" if extent.open_low else ">="), (extent.high, "<" if extent.open_high else "<="))
        return [Link(variable, relation, end, name, repr(end)) for end, relation in ends if end is not None]

    def _detach_ends(self, name: str) -> None:
        """Turn an end that holds variables into a condition, and put a constant beyond it in its place."""
        extent = self.extents[name]
        self.conditions += [link for link in self.limits(name) if link.right.symbols]
        low, high = (
            self._beyond(end, side) if end is not None and end.symbols else end
            for end, side in ((extent.low, -1), (extent.high, 1))
        )
        self.extents[name] = Extent(
            low, high, extent.open_low and low == extent.low, extent.open_high and high == extent.high, extent.integer
        )
        if fault := extent_fault(self.extents[name]):
            raise InputError(f"{name} has no value for any value of the other variables: {fault}.")

    def _beyond(self, end: Expr, side: int) -> Expr | None:
        names = sorted(end.symbols)
        ends = [(self.extents[name].low, self.extents[name].high) for name in names]
        with working_precision(64):
            box = [Interval.between(*(None if e is None or e.symbols else e for e in pair)) for pair in ends]
            bound = interval_function(end, names)(*box).floats()[side > 0]
        return tree.number(Fraction(bound)) if not bound or 1e-300 < abs(bound) < 1e300 else None

    def _needs_solving(self, link: Link) -> bool:
        symbols = link.left.symbols | link.right.symbols
        return link.relation == "==" and not all(self.extents[name].integer for name in symbols)

    def _solve(self, equation: Link) -> None:
        difference = equation.left - equation.right
        options = []
        for name in [name for name in reversed(self.extents) if not self.extents[name].integer]:
            for form, (function, _, _) in enumerate(_INVERTIBLE):
                parts = affine_parts(replaced(difference, function(tree.symbol(name)), tree.symbol(_UNKNOWN)), _UNKNOWN)
                if not parts or parts[0] == tree.ZERO or any(name in part.symbols for part in parts):
                    continue
                # Where a slope that varies vanishes with the rest, the equation has solutions that would be missed.
                if any(not part.symbols and not means_in(part) and constant_value(part) for part in parts):
                    options.append((form, bool(parts[0].symbols), name, parts))
        if not options:
            raise InputError(
                f"the condition {quoted(equation.text)} is an equation that cannot be solved for a variable, or for "
                "its square, reciprocal, root, exp or log. Parametrise its solutions and put them into the statement."
            )
        form, _, name, (slope, rest) = min(options, key=lambda option: option[:2])
        value = -rest / slope
        self.conditions = [*(link for link in self.conditions if link is not equation), *self.limits(name)]
        self.conditions += [Link(slope, "!=", tree.ZERO, repr(slope), "0")] if slope.symbols else []
        del self.extents[name]
        function, inverse, sign = _INVERTIBLE[form]
        if value.op == "number" and sign and not _SIGNS[sign](value.value, 0):
            raise InputError(f"the condition {quoted(equation.text)} has no solution, so the domain is empty.")
        self.conditions += [Link(value, sign, tree.ZERO, repr(function(tree.symbol(name))), "0")] if sign else []
        value = inverse(value)
        if form == _SQUARE:
            self.extents[f"[{name} ≥ 0]"] = Extent(tree.ZERO, tree.ONE, integer=True)
            value = (2 * tree.symbol(f"[{name} ≥ 0]") - 1) * value
        self.solved = {**{k: tree.substitute(v, {name: value}) for k, v in self.solved.items()}, name: value}
        self.conditions = [self.reduced(link) for link in self.conditions]
        if any(link.left.size + link.right.size > 20_000 for link in self.conditions):
            raise InputError("the equations among the conditions grow too large when solved. Give fewer of them.")


def _value_at(formula: Expr, values: Mapping[str, Fraction]) -> float:
    try:
        return constant_value(tree.substitute(formula, values))
    except InputError:  # a value that underflowed to 0 is divided by
        return math.nan


def _may_be_case(end: Expr, extent: Extent) -> bool:
    return not extent.integer or (end.op == "number" and end.value.denominator == 1)


def _range_text(extent: Extent) -> str:
    if extent.integer:
        if extent.low is None and extent.high is None:
            return "Z"
        first = "-inf" if extent.low is None else _whole_end(extent.low, 1, is_open=extent.open_low)
        return f"{first}..{'inf' if extent.high is None else _whole_end(extent.high, -1, is_open=extent.open_high)}"
    low = "(-inf" if extent.low is None else ("(" if extent.open_low else "[") + exact_text(extent.low)
    high = "inf)" if extent.high is None else exact_text(extent.high) + (")" if extent.open_high else "]")
    return f"{low}, {high}"


def _whole_end(end: Expr, inward: int, *, is_open: bool) -> str:
    """The first whole number inside an end."""
    if not end.symbols:
        return str(inward * (signs.floor(inward * end) + 1 if is_open else signs.ceil(inward * end)))
    if not is_open:
        return repr(end)
    return repr(inward * (tree.call("floor", inward * end) + 1))


def exact_text(value: Expr) -> str:
    """A formula as text, and a number as a decimal if it is one."""
    if value.op != "number":
        return repr(value)
    context = Context(prec=_DECIMAL_DIGITS)
    decimal = context.divide(value.value.numerator, value.value.denominator)
    if Fraction(decimal) != value.value:
        return repr(value)
    return f"{decimal if abs(decimal) < _WRITTEN_OUT else decimal.normalize(context):g}"


def _texts(what: str, source: object) -> list[Any]:
    if source is None or isinstance(source, str):
        return [] if source is None else [source]
    return checks.items(what, source, "text or a list of texts")


def _extents(ranges: object) -> dict[str, Extent]:
    if isinstance(ranges, Mapping):
        for name in ranges:
            if not isinstance(name, str) or not name.isidentifier():
                raise InputError(f"a variable's name must be a word such as x or beta, but one is {quoted(name)}.")
        pairs = [(name, _extent(name, source, list(ranges))) for name, source in ranges.items()]
    else:
        texts = _texts("domain", ranges)
        names = [name for text in texts for name, _ in parse_ranges(text)]
        pairs = [pair for text in texts for pair in parse_ranges(text, names)]
    extents: dict[str, Extent] = {}
    for name, extent in pairs:
        if name in extents:
            raise InputError(f"{name} has two ranges. Keep one, and give the other as a side condition.")
        extents[name] = extent
    return extents


def _extent(name: str, source: object, names: list[str]) -> Extent:
    def end(value: object, infinite: float) -> Expr | None:
        value = str(value) if type(value).__module__.startswith("sympy.") else value
        if isinstance(value, str) and value.strip().lstrip("+").replace("oo", "inf") != str(infinite):
            return parse(value, names, what=f"an end of {name}'s range")
        if value is None or isinstance(value, str) or (isinstance(value, float) and value == infinite):
            return None
        return tree.number(checks.exact(f"an end of {name}'s range", value))

    if isinstance(source, str):
        whole = re.search(r"[<>=≤≥∈]|\bin\b", source)
        found = parse_ranges(source if whole else f"{name} in {source}", names)
        if [variable for variable, _ in found] != [name]:
            raise InputError(f"the range of {name} must be a single one, of {name}, but it is {quoted(source)}.")
        return found[0][1]
    if isinstance(source, np.ndarray):
        source = source.tolist()
    if isinstance(source, (tuple, list)) and len(source) == 2:
        extent = Extent(end(source[0], -math.inf), end(source[1], math.inf))
    else:
        r = scalar_range(name, source)
        extent = Extent(end(r.low, -math.inf), end(r.high, math.inf), r.open_low, r.open_high, isinstance(r, Integer))
    if fault := extent_fault(extent):
        raise InputError(f"the range {quoted(source)} of {name}: {fault}.")
    return extent


def _range(name: str, extent: Extent) -> Real:
    low = -math.inf if extent.low is None else constant_value(extent.low)
    high = math.inf if extent.high is None else constant_value(extent.high)
    try:
        return (Integer if extent.integer else Real)(low, high, open_low=extent.open_low, open_high=extent.open_high)
    except InputError as error:
        narrow = " It is too narrow for floats: shift and scale the variable." * (not extent.integer)
        raise InputError(f"{name}: {error}{narrow}") from None
