"""Relations, and statements that combine them, brought to one form: claims under conditions."""

from __future__ import annotations

import itertools
from typing import NamedTuple, TypeVar

from theorycalc.core.errors import InputError
from theorycalc.formula import tree
from theorycalc.formula.tree import ZERO, Expr
from theorycalc.language import operations, shapes
from theorycalc.language.parts import shape_of
from theorycalc.language.shapes import described

T = TypeVar("T")

STRICT = ("<", ">")
RELATIONS = ("<=", "<", ">=", ">", "==")
SEMIDEFINITE = "<<="  # right − left is symmetric, and has no negative eigenvalue
AT_MOST_OF_ORDER = "<~"  # one constant C gives left ≤ C·right on the whole domain
MAX_CLAIMS = 32

_OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}


class Link(NamedTuple):
    """A relation, and its sides as text. Arrays are compared entry by entry; ``!=`` asks for one that differs."""

    left: Expr
    relation: str
    right: Expr
    left_text: str = ""
    right_text: str = ""

    @property
    def text(self) -> str:
        return f"{self.left_text} {self.relation} {self.right_text}"

    def between_numbers(self) -> Link:
        """A relation between two numbers that holds just where this one does."""
        gap = self.right - self.left
        if self.relation == SEMIDEFINITE:
            return Link(
                operations.least_eigenvalue(gap), ">=", ZERO, f"eigmin({self.right_text} - ({self.left_text}))", "0"
            )
        if not shape_of(gap):
            return self
        if self.relation in ("==", "!="):
            worst, text = operations.largest(tree.call("abs", gap)), "max(abs({} - ({})))"
        elif self.relation.startswith("<"):
            worst, text = operations.largest(-gap), "max({} - ({}))"
        else:
            worst, text = operations.smallest(-gap), "min({} - ({}))"
        return Link(worst, self.relation, ZERO, text.format(self.left_text, self.right_text), "0")

    def negated(self) -> Link:
        if self.relation == AT_MOST_OF_ORDER:
            raise InputError(f'"{self.text}" speaks of the whole domain, so it cannot be a condition or be denied.')
        plain = self.between_numbers()
        return plain._replace(relation=_OPPOSITE[plain.relation])


def compared(link: Link) -> Link:
    """The relation with the shapes of its sides checked, and each I given its size."""
    left, right = link.left, link.right
    if link.relation == SEMIDEFINITE:
        if not all(shapes.is_square(shape) for shape in map(shape_of, (left, right)) if shape) or not shape_of(
            left * right
        ):
            found = " and ".join(described(shape_of(side)) for side in (left, right))
            raise InputError(f"<<= compares square matrices, but these are {found}. Write <= for entries")
        # As in papers, a number c beside a matrix stands for c·I.
        left, right = (side if shape_of(side) else side * operations.identity() for side in (left, right))
    left, right = operations.aligned("compared", left, right)
    if operations.sized(left * right) and link.relation == AT_MOST_OF_ORDER:
        raise InputError("<~ compares numbers, not arrays. Take a norm of each side")
    return link._replace(left=left, right=right)


def indicator(link: Link) -> Expr:
    """1 at each entry where the relation holds, and 0 where it fails."""
    left, right = operations.aligned("compared", link.left, link.right)
    side = tree.call("sign", left - right if link.relation.startswith(">") else right - left)
    if link.relation in STRICT:
        return tree.call("max", side, 0)
    if link.relation in ("<=", ">="):
        return 1 + tree.call("min", side, 0)
    return tree.call("abs", side) if link.relation == "!=" else 1 - tree.call("abs", side)


class Claim(NamedTuple):
    """Wherever all the ``conditions`` hold, at least one of the ``alternatives`` does."""

    alternatives: tuple[Link, ...]
    conditions: tuple[Link, ...] = ()


class Statement(NamedTuple):
    """Statements joined by ``and``, ``or`` or ``implies``, or one that is denied by ``not``."""

    word: str
    operands: tuple[Statement | Link, ...]


def claims(statement: Statement | Link) -> list[Claim]:
    """Claims that together say what the statement says."""
    if isinstance(statement, Link):
        return [Claim((statement,))]
    word, operands = statement
    if word == "and":
        found = [claim for operand in operands for claim in claims(operand)]
    elif word == "not":
        found = [Claim(tuple(link.negated() for link in case)) for case in cases(operands[0])]
    elif word == "implies":
        premise, conclusion = operands
        found = [Claim(c.alternatives, case + c.conditions) for case in cases(premise) for c in claims(conclusion)]
    else:
        found = [
            Claim(sum((c.alternatives for c in choice), ()), sum((c.conditions for c in choice), ()))
            for choice in itertools.product(*map(claims, operands))
        ]
    return _few(found)


def cases(statement: Statement | Link) -> list[tuple[Link, ...]]:
    """Sets of relations, such that the statement holds just where all those of one set do."""
    if isinstance(statement, Link):
        if statement.relation == AT_MOST_OF_ORDER:
            statement.negated()
        return [(statement,)]
    word, operands = statement
    if word == "and":
        return _few([sum(choice, ()) for choice in itertools.product(*map(cases, operands))])
    if word == "or":
        return _few([case for operand in operands for case in cases(operand)])
    denied = [(*c.conditions, *(link.negated() for link in c.alternatives)) for c in claims(operands[0])]
    return _few(denied if word == "not" else denied + cases(operands[1]))


def _few(found: list[T]) -> list[T]:
    if len(found) > MAX_CLAIMS:
        raise InputError(f"its and, or and implies make over {MAX_CLAIMS} cases, the limit. Check them apart.")
    return found
