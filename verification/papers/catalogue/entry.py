"""What the catalogue records of a statement."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from enum import StrEnum
from typing import Literal, NamedTuple

from verification.papers.catalogue.checks import Check

Expected = Literal["held", "proved", "refuted", "outside-setting", "not-checkable"]
# The verdicts that come with a witness.
FAILING = ("refuted", "outside-setting")


class Paper(NamedTuple):
    """``key`` starts the id of each of the paper's entries."""

    key: str
    authors: str
    title: str
    numbering: str = ""


HWANG = Paper("hwang", "Hwang, Kim and Yang", "Analysing feature learning of gradient descent using periodic functions")
BA = Paper(
    "ba",
    "Ba et al.",
    "High-dimensional asymptotics of feature learning: How one gradient step improves the representation",
    "Numbered as in section 2 of Suzuki's survey.",
)
OKUMOTO = Paper(
    "okumoto",
    "Okumoto and Suzuki",
    "Learnability of convolutional neural networks for infinite dimensional input via mixed and anisotropic smoothness",
    "Numbered as in section 1 of Suzuki's survey.",
)
CONTROLS = Paper("control", "Controls", "Statements made false on purpose, to show that the checks can fail")
PAPERS = (HWANG, BA, OKUMOTO, CONTROLS)


class Flaw(StrEnum):
    """Why an entry fails. Only the first four concern what a paper prints."""

    FALSE = "false statement"
    EDGE = "edge condition"
    SLIP = "slip in a proof"
    CONJECTURE = "numerical evidence"
    EXTENSION = "not claimed"
    CONTROL = "control"

    @property
    def verdict(self) -> Expected:
        """The word for such a failure. Evidence from outside a statement's own setting does not refute it."""
        return "outside-setting" if self in (Flaw.CONJECTURE, Flaw.EXTENSION) else "refuted"


@dataclass(frozen=True)
class Repair:
    """A version of a refuted statement that stands. Without ``hypotheses``, it keeps those of the statement."""

    statement: str
    formula: str
    check: Check
    _: KW_ONLY
    hypotheses: str | None = None
    expected: Expected = "held"


@dataclass(frozen=True)
class Entry:
    """One statement. ``label`` is its name in the paper, and ``aspect`` says which part or step of it is meant.

    ``formula`` is TeX that Matplotlib's mathtext can set, with a line of the display on each line. An entry without a
    ``check`` is not checkable, and its ``remark`` says why. ``figures`` computes a further remark when the audit runs.
    """

    paper: Paper
    name: str
    label: str
    aspect: str = ""
    _: KW_ONLY
    statement: str
    formula: str
    hypotheses: str
    check: Check | None
    expected: Expected = "held"
    flaw: Flaw | None = None
    repair: Repair | None = None
    remark: str = ""
    figures: Callable[[], str] | None = None

    @property
    def id(self) -> str:
        return f"{self.paper.key}-{self.name}"

    @property
    def source(self) -> str:
        return ", ".join(part for part in (self.paper.authors, self.label, self.aspect) if part)

    @property
    def repaired(self) -> Entry | None:
        """The repair as an entry of its own."""
        if self.repair is None:
            return None
        return replace(
            self,
            name=f"{self.name}-repaired",
            aspect=f"{self.aspect}, repaired" if self.aspect else "repaired",
            statement=self.repair.statement,
            formula=self.repair.formula,
            hypotheses=self.repair.hypotheses or self.hypotheses,
            check=self.repair.check,
            expected=self.repair.expected,
            flaw=None,
            repair=None,
            remark="",
            figures=None,
        )

    def with_repair(self) -> Iterator[Entry]:
        yield self
        if self.repaired:
            yield self.repaired


def control(name: str, label: str, *, of: Entry, statement: str, formula: str, check: Check) -> Entry:
    """A false variant of the true entry ``of``, which the same kind of search must refute."""
    return Entry(
        CONTROLS,
        name,
        label,
        statement=statement,
        formula=formula,
        hypotheses=of.hypotheses,
        check=check,
        expected="refuted",
        flaw=Flaw.CONTROL,
        remark=f"No paper claims this. It is a variant of {of.id}.",
    )
