"""Linear inequalities with alternatives, solved exactly: the dual simplex method on fractions, and branching.

The systems are small, but their coefficients span dozens of digits and "no solution" has to be a proof, which rules
out a solver in floats. Each branch adds a few rows to a solved tableau, so it costs a pivot or two.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from theorycalc.formula.asymptotics.scales import Undecided

MAX_BRANCHES = 3000

Point = Mapping[int, Fraction]  # unknowns are numbered, and those left out are 0
_Row = dict[int, Fraction]
_CONSTANT = -1  # the column of a row's constant term


@dataclass(frozen=True)
class LinearForm:
    """A sum of multiples of unknowns."""

    coefficients: Point = field(default_factory=dict)

    def __add__(self, other: LinearForm) -> LinearForm:
        return LinearForm(_plus(self.coefficients, Fraction(1), other.coefficients))

    def __sub__(self, other: LinearForm) -> LinearForm:
        return self + -1 * other

    def __rmul__(self, factor: Fraction | int) -> LinearForm:
        return LinearForm(_plus({}, Fraction(factor), self.coefficients))

    def at(self, point: Point) -> Fraction:
        return sum((c * point[k] for k, c in self.coefficients.items() if k in point), Fraction(0))


class AtLeast(NamedTuple):
    """``form`` ≥ ``level``."""

    form: LinearForm
    level: int = 0


Clause = Sequence[Sequence[AtLeast]]  # all the inequalities of at least one alternative hold


def solutions(clauses: Sequence[Clause], unknowns: int) -> Iterator[Point]:
    """Points that meet every clause, each of least 1-norm for its choice of alternatives; none only if there is none.

    Raises Undecided after ``MAX_BRANCHES`` linear programs.
    """
    start = _Tableau.empty(unknowns).meeting([row for clause in clauses if len(clause) == 1 for row in clause[0]])
    pending, tried = [start] if start else [], 0
    while pending:
        tableau = pending.pop()
        point = tableau.point()
        fewest: list[_Tableau] | None = None
        for clause in clauses:
            if any(all(form.at(point) >= level for form, level in rows) for rows in clause):
                continue
            if (tried := tried + len(clause)) > MAX_BRANCHES:
                raise Undecided(f"the linear program has over {MAX_BRANCHES:,} branches.")
            branches = [branch for rows in clause if (branch := tableau.meeting(rows))]
            fewest = branches if fewest is None or len(branches) < len(fewest) else fewest
            if len(fewest) <= 1:
                break
        if fewest is None:
            yield point
        else:
            pending += sorted(fewest, key=lambda branch: -branch.cost.get(_CONSTANT, 0))


@dataclass
class _Tableau:
    """Each basic variable, and the cost, in terms of the others, which are 0. No variable may be negative.

    Unknown k is variable 2k less variable 2k + 1. The variables after those are the slacks of the inequalities.
    """

    unknowns: int
    rows: dict[int, _Row]
    cost: _Row

    @classmethod
    def empty(cls, unknowns: int) -> _Tableau:
        return cls(unknowns, {}, dict.fromkeys(range(2 * unknowns), Fraction(1)))

    def point(self) -> Point:
        values = {k: row.get(_CONSTANT, Fraction(0)) for k, row in self.rows.items() if k < 2 * self.unknowns}
        return {k // 2: -value if k % 2 else value for k, value in values.items() if value}

    def meeting(self, inequalities: Sequence[AtLeast]) -> _Tableau | None:
        """The optimum with further inequalities; None if they cannot be met. Bland's rule keeps it from cycling."""
        new = _Tableau(self.unknowns, dict(self.rows), self.cost)
        for form, level in inequalities:
            row = {_CONSTANT: Fraction(-level)}
            for k, coefficient in form.coefficients.items():
                for variable, factor in ((2 * k, coefficient), (2 * k + 1, -coefficient)):
                    row = _plus(row, factor, new.rows.get(variable, {variable: Fraction(1)}))
            new.rows[2 * self.unknowns + len(new.rows)] = row
        while negative := [k for k, row in new.rows.items() if row.get(_CONSTANT, 0) < 0]:
            leaving = min(negative)
            prices = [(new.cost.get(k, 0) / c, k) for k, c in new.rows[leaving].items() if c > 0]
            if not prices:
                return None
            new._pivot(leaving, min(prices)[1])
        return new

    def _pivot(self, leaving: int, entering: int) -> None:
        old = self.rows.pop(leaving)
        # This combination is 0, and adding a multiple of it to a row takes the entering variable out.
        identity = _plus({}, -1 / old[entering], {**old, leaving: Fraction(-1)})
        for k, row in self.rows.items():
            if entering in row:
                self.rows[k] = _plus(row, row[entering], identity)
        self.cost = _plus(self.cost, self.cost.get(entering, Fraction(0)), identity)
        self.rows[entering] = _plus({entering: Fraction(1)}, Fraction(1), identity)


def _plus(row: Point, factor: Fraction, other: Point) -> _Row:
    total = dict(row)
    for k, value in other.items():
        total[k] = total.get(k, 0) + factor * value
        if not total[k]:
            del total[k]
    return total
