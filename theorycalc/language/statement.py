"""Statements, side conditions and ranges as text. None of it is evaluated as Python."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from theorycalc.core.errors import InputError, quoted
from theorycalc.formula import tree
from theorycalc.formula.constants import constant_value
from theorycalc.formula.functions import is_reserved
from theorycalc.formula.parser import Parser
from theorycalc.formula.tokens import Token, error_at, tokenize
from theorycalc.formula.tree import Expr

STRICT = ("<", ">")
RELATIONS = ("<=", "<", ">=", ">", "==")
MAX_RELATIONS = 12
_KEYWORDS = ("if", "else", "for", "in", "and", "or", "not")
_INFINITE = ("inf", "oo", "infinity", "Inf", "infty")
_INTEGERS = ("integer", "integers", "int", "Z", "ℤ")
_REALS = ("real", "reals", "R", "ℝ")
_FORMS = 'Write a range as "x in [0, 3]", "x > 0", "x in R" or, for integers, "n in 1..10"'


class Link(NamedTuple):
    """One relation, and the text of its sides."""

    left: Expr
    relation: str
    right: Expr
    left_text: str = ""
    right_text: str = ""

    @property
    def text(self) -> str:
        return f"{self.left_text} {self.relation} {self.right_text}"


@dataclass(frozen=True)
class Extent:
    """The range of one variable, with exact ends. ``None`` is an infinite end; an end may hold other variables."""

    low: Expr | None = None
    high: Expr | None = None
    open_low: bool = False
    open_high: bool = False
    integer: bool = False


class _Reader(Parser):
    """The formula parser, with what a grammar that has words in it needs."""

    def word(self, words: Collection[str]) -> bool:
        """Consume the next token if it is one of the words."""
        return self.token.kind == "name" and self.token.text in words and bool(self._advance())

    def separator(self) -> bool:
        comma = self.take(",") is not None
        return self.word(("and",)) or comma

    def remaining(self) -> list[Token]:
        return self._tokens[self._index :]


def parse_relations(text: object, variables: Collection[str], *, what: str = "statement") -> list[Link]:
    """The relations of chains such as ``a <= b < c``, joined by ``and`` or commas. Only a condition may use ``!=``."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, but it is {quoted(text)}.")
    _require_ranges(text, variables, what)
    parser = _Reader(text, variables, what=what, expectations=True)
    links: list[Link] = []

    def side() -> tuple[Expr, str]:
        start = parser.token.start
        return parser.expression(), " ".join(text[start : parser.token.start].split())

    while True:
        left, count = side(), len(links)
        while (token := parser.token) and (relation := parser.take(*RELATIONS, "=", "!=")):
            if relation == "!=" and what == "statement":
                raise parser.error('"!=" can only be a side condition. State |a - b| > 0 instead', token)
            if len(links) == MAX_RELATIONS:
                raise parser.error(f"it has over {MAX_RELATIONS} relations, the limit", token)
            right = side()
            links.append(Link(left[0], "==" if relation == "=" else relation, right[0], left[1], right[1]))
            left = right
        if len(links) == count:
            if parser.token.kind != "end":
                parser.finish()
            raise parser.error("a relation is missing. Compare two formulas with <=, <, >=, > or ==")
        if not parser.separator():
            parser.finish()
            return links


def _require_ranges(text: str, variables: Collection[str], what: str) -> None:
    """Point at the first variable that has no range."""
    depth = 0
    for token, following in pairwise(tokenize(text, what)):
        name = token.text
        depth += (name == "[") - (name == "]")
        if name == "z" and depth and name in variables:
            cause = "inside E[...], z is the standard normal variable. Give your own variable z another name"
        elif name == "E" and following.text == "(" and name not in variables:
            cause = "an expectation takes square brackets, as in E[tanh(z)^2]"
        elif token.kind != "name" or name in variables or following.text in ("(", "[") or (name == "z" and depth):
            continue
        elif name in _INFINITE:
            cause = "infinity can only be the end of a range. Compare with a number"
        elif not (is_reserved(name) or name.lower() in ("pi", "π") or name in ("e", *_KEYWORDS)):
            cause = f"the variable {quoted(name)} has no range. Give it one, such as {quoted(f'{name} in [0, 1]')}"
        else:
            continue
        raise error_at(what, text, token.start, cause)


def parse_ranges(text: object, variables: Collection[str] | None = None) -> list[tuple[str, Extent]]:
    """The variables that the text names, each with its range. Ends may hold ``variables``; ``None`` allows any."""
    if not isinstance(text, str):
        raise InputError(f"a range must be text, but it is {quoted(text)}. {_FORMS}.")
    shown = text.replace("∈", " in ").replace("∞", "inf").replace(";", ",").replace("…", "..")
    shown = re.sub(r"(?:, ?)?\.{2,3}(?: ?,)?", "..", shown)
    # The tokenizer would read 1..10 as two numbers, so a sign of the same length stands in for the dots.
    hidden = shown.replace("..", "!=")
    if variables is not None:
        _require_ranges(hidden, (*variables, *_INFINITE, *_INTEGERS, *_REALS), "range")
    parser = _Reader(hidden, None if variables is None else (*variables, *_INFINITE), what="range")
    parser.text = shown
    found = _RangeReader(parser).ranges()
    if parser.token.kind != "end":
        raise parser.error(f"the range should end here. {_FORMS}")
    return found


class _RangeReader:
    def __init__(self, parser: _Reader) -> None:
        self._parser = parser

    def ranges(self) -> list[tuple[str, Extent]]:
        parser, found = self._parser, []
        while True:
            start = parser.token
            integer = parser.word(_INTEGERS[:3])
            count, following = self._names_ahead()
            names, extent = self._membership() if count > 1 or following == "in" else self._inequality()
            extent = replace(extent, integer=parser.word(_INTEGERS[:3]) or integer or extent.integer)
            found += [(name, self._checked(extent, start)) for name in names]
            if not parser.separator():
                return found

    def _names_ahead(self) -> tuple[int, str]:
        """How many names come next, with commas between them, and the token after those."""
        ahead = self._parser.remaining()
        k = 0
        while ahead[k].kind == "name" and ahead[k + 1].text == ",":
            k += 2
        return (k // 2 + 1, ahead[k + 1].text) if ahead[k].kind == "name" else (0, "")

    def _name(self) -> str:
        token = self._parser.token
        if token.kind != "name" or token.text in (*_KEYWORDS, *_INFINITE):
            raise self._parser.error(f"a variable's name is expected here. {_FORMS}")
        self._parser.word((token.text,))
        return token.text

    def _names(self) -> list[str]:
        names = [self._name()]
        while self._parser.take(","):
            names.append(self._name())
        return names

    def _membership(self) -> tuple[list[str], Extent]:
        parser = self._parser
        names = self._names()
        if not parser.word(("in",)):
            return names, self._one_sided(Extent())
        integer = parser.word(_INTEGERS)
        if (integer or parser.word(_REALS)) and parser.token.text not in ("[", "("):
            return names, Extent(integer=integer)
        opening = parser.token
        if opening.text in ("N", "ℕ") and parser.remaining()[1].text in ("", ",", "and"):
            raise parser.error("write 0..inf or 1..inf, to say whether 0 is a natural number")
        bracket = parser.take("[", "(")
        braces = parser.text[opening.start : opening.end] == "{"
        low = self._end(-1)
        dots = parser.take("!=") is not None
        if not dots and (braces or not bracket or not parser.take(",")):
            raise parser.error(f"this is not a range. {_FORMS}", opening)
        high = self._end(1)
        if dots and any(end is not None and end.value.denominator > 1 for end in (low, high)):
            raise parser.error(f"dots make a range of integers, but an end is not one. {_FORMS}", opening)
        closing = parser.take("]", ")") if bracket else "]"
        if closing is None:
            raise parser.error(f'"]" or ")" is expected, to close the range. {_FORMS}')
        return names, Extent(low, high, bracket == "(" and not braces, closing == ")" and not braces, integer or dots)

    def _inequality(self) -> tuple[list[str], Extent]:
        parser = self._parser
        ahead = [token.text for token in parser.remaining()]
        last = next(k for k, word in enumerate(ahead) if word in ("", "and") or (word == "," and k > 2))
        if parser.token.kind == "name" and sum(word in RELATIONS for word in ahead[:last]) < 2:
            return [self._name()], self._one_sided(Extent())
        start = parser.token
        end = self._value()
        relation = parser.take(*RELATIONS[:4])
        if relation is None:
            raise parser.error(f"this is not a range. {_FORMS}", start)
        extent = self._bounded(Extent(), relation.translate(str.maketrans("<>", "><")), end, start)
        count, following = self._names_ahead()
        names = self._names() if count and following.startswith(relation[0]) else [self._name()]  # 0 < x, y < 1
        return names, self._one_sided(extent) if parser.token.text in RELATIONS else extent

    def _one_sided(self, extent: Extent) -> Extent:
        parser, start = self._parser, self._parser.token
        relation = parser.take(*RELATIONS, "=")
        if relation is None:
            raise parser.error(f'"in" or a relation is expected here. {_FORMS}')
        end = self._value()
        if "<" in relation or ">" in relation:
            return self._bounded(extent, relation, end, start)
        return self._bounded(self._bounded(extent, "<=", end, start), ">=", end, start)

    def _bounded(self, extent: Extent, relation: str, end: Expr | int, place: Token) -> Extent:
        upper = relation.startswith("<")
        if (extent.high if upper else extent.low) is not None:
            raise self._parser.error(f"both relations bound the variable from the same side. {_FORMS}", place)
        value = self._finite(end, 1 if upper else -1, place)
        if upper:
            return replace(extent, high=value, open_high=relation == "<")
        return replace(extent, low=value, open_low=relation == ">")

    def _value(self) -> Expr | int:
        """A formula, or the sign of an infinity."""
        start = self._parser.token
        value = self._parser.expression()
        infinite = value.symbols.intersection(_INFINITE)
        for name in infinite:
            if value in (tree.symbol(name), -tree.symbol(name)):
                return 1 if value.op == "symbol" else -1
        if infinite:
            raise self._parser.error("infinity can only stand alone, as inf or -inf", start)
        return value

    def _end(self, side: int) -> Expr | None:
        start = self._parser.token
        return self._finite(self._value(), side, start)

    def _finite(self, end: Expr | int, side: int, place: Token) -> Expr | None:
        if isinstance(end, Expr):
            return end
        if end != side:
            raise self._parser.error("the range is reversed. Put the smaller end first", place)
        return None

    def _checked(self, extent: Extent, place: Token) -> Extent:
        if fault := extent_fault(extent):
            raise self._parser.error(fault, place)
        return extent


def extent_fault(extent: Extent) -> str | None:
    """Why the range cannot be searched, if it cannot."""
    ends = [end for end in (extent.low, extent.high) if end is not None and not end.symbols]
    if any(abs(constant_value(end)) > 1e300 for end in ends):
        return "an end of the range is over 1e300 in size. Write inf for an unbounded range"
    if any(end.value and abs(constant_value(end)) < 1e-300 for end in ends):
        return "an end of the range is under 1e-300 in size. Scale the variable"
    if len(ends) < 2:
        return None
    width = ends[1] - ends[0]
    size = width.value if width.op == "number" else constant_value(width)
    if size < 0:
        return "the range is reversed. Put the smaller end first"
    if size > 0 and constant_value(ends[0]) == constant_value(ends[1]):
        return "the ends of the range agree to 16 digits, so it cannot be searched. Shift and scale the variable"
    return "the range is empty" if size == 0 and (extent.open_low or extent.open_high) else None
