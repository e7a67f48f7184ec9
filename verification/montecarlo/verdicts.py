"""The three verdicts of a check, and the base of every record that carries one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from theorycalc.core.results import Record, Row

Verdict = Literal["agrees", "disagrees", "inconclusive"]


class CheckRecord(Record):
    """The outcome of a check: what it measured, and then its ``verdict`` with the ``reason``.

    A subclass is a dataclass that declares both fields again, because their place among its own is their place in
    its JSON.
    """

    verdict: Verdict
    reason: str

    def title(self) -> str:
        return "Monte Carlo check"

    def rows(self) -> list[Row]:
        return [*self._measurements(), Row("verdict", self.verdict, f"({self.reason})")]

    def _measurements(self) -> list[Row]:
        """The rows above the verdict."""
        return []


@dataclass(frozen=True, kw_only=True, repr=False)
class Unavailable(CheckRecord):
    """A check that could not be run."""

    value: None = None
    stderr: None = None
    verdict: Verdict = "inconclusive"
    reason: str


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict of several checks: the least favourable one."""
    found = set(verdicts)
    return "disagrees" if "disagrees" in found else "agrees" if found == {"agrees"} else "inconclusive"


def exit_status(verdicts: Iterable[Verdict]) -> int:
    """A command's exit status: 1 if any of its checks disagrees, and otherwise 0."""
    return 1 if overall(verdicts) == "disagrees" else 0
