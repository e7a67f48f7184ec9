"""Select entries, run their checks, and tabulate the findings."""

from __future__ import annotations

import fnmatch
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from theorycalc.core import checks
from theorycalc.core.errors import AccuracyError, InputError, quoted, suggestion
from theorycalc.core.progress import Progress
from theorycalc.core.text import plain
from verification.claims.verdict import Verdict, written
from verification.montecarlo.streams import check_seed, derive_seed
from verification.montecarlo.threads import serial_blas
from verification.papers.catalogue.checks import Trend
from verification.papers.catalogue.entry import FAILING, PAPERS, Entry, Flaw

if TYPE_CHECKING:
    import pandas as pd

_MODULES = ("gradient", "alignment", "second_layer", "sample_size", "random_features", "onestep", "smoothness")
_LONGEST_PATTERN = 200


def audit(
    pattern: str = "*", *, seed: int = 0, thorough: bool = False, progress: Progress | None = None
) -> pd.DataFrame:
    """Check the papers' statements whose ids match the glob ``pattern``, in either case. There is a row for each.

    ``verdict`` is what the check found: ``proved``, ``held`` (no proof), ``refuted`` or ``inconclusive``; it is
    ``not-checkable`` where no computation can decide, and ``outside-setting`` for a failure that lies outside the
    statement's own setting. ``expected`` is what the catalogue records. A row depends on the seed, and not on which
    other rows are selected. ``thorough`` searches longer and over more cases.
    """
    return table(examine(select(pattern), seed=seed, thorough=thorough, progress=progress))


@cache
def catalogue() -> tuple[Entry, ...]:
    """Every entry, paper by paper, with each repair after the statement that it mends."""
    listed = (entry for name in _MODULES for entry in import_module(f"{__package__}.catalogue.{name}").ENTRIES)
    entries = [each for entry in listed for each in entry.with_repair()]
    return tuple(sorted(entries, key=lambda entry: PAPERS.index(entry.paper)))


def select(pattern: object) -> list[Entry]:
    """The entries whose ids match a glob."""
    if not isinstance(pattern, str) or len(pattern) > _LONGEST_PATTERN:
        raise InputError(f'pattern must be a short text such as "hwang-lemma-6*", but it is {quoted(pattern)}.')
    if chosen := _matching(pattern):
        return chosen
    raise InputError(
        f"no entry's id matches the pattern {quoted(pattern)}.{_hint(pattern)} "
        'Ids look like "hwang-lemma-6", and "theorycalc audit --list" prints them all.'
    )


def _hint(pattern: str) -> str:
    words = pattern.lower().replace("_", " ").strip("* ").split()
    if _matching(wider := f"*{'-'.join(words)}*"):
        return f" Did you mean {quoted(wider)}?"
    if named := [entry for entry in catalogue() if entry.label.lower().split() == words]:
        return f" For {named[0].label}, see {', '.join(quoted(entry.id) for entry in named)}."
    return suggestion(pattern, (entry.id for entry in catalogue()))


def _matching(pattern: str) -> list[Entry]:
    return [entry for entry in catalogue() if fnmatch.fnmatchcase(entry.id, pattern.lower())]


@dataclass(frozen=True)
class Finding:
    """An entry with the ``result`` of its check. ``notes`` holds the entry's remarks and then the check's."""

    entry: Entry
    result: Verdict
    searched: str
    notes: tuple[str, ...]

    @property
    def as_expected(self) -> bool:
        return self.result.verdict == self.entry.expected

    @property
    def fails(self) -> bool:
        """Whether the check found a witness, inside the statement's setting or outside it."""
        return self.result.verdict in FAILING

    @property
    def flaw(self) -> Flaw | None:
        """The kind of failure that the catalogue records, if the check did find one."""
        return self.entry.flaw if self.fails else None

    @property
    def unclaimed(self) -> bool:
        """Whether this refutes something that no paper says."""
        return self.flaw is Flaw.CONTROL

    @property
    def case(self) -> str:
        """The witness, or else the tightest case, with every digit."""
        case, check = dict(self.result.witness or self.result.tightest or {}), self.entry.check
        span = ""
        if case and isinstance(check, Trend):
            span = "{} from {:,} to {:,}".format(check.size, *case.pop(check.size))
        return ", ".join(filter(None, [written(case).replace("'", ""), span]))

    @property
    def sides(self) -> str:
        """The two sides at the reported case."""
        result = self.result
        if result.interval is None:
            return f"left side {plain(result.left, 6)}, right side {plain(result.right, 6)}"
        check = self.entry.check
        quantity, relation = ("slope", check.relation) if isinstance(check, Trend) else ("probability", ">=")
        left, low, high, right = (plain(number, 3) for number in (result.left, *result.interval, result.right))
        return f"{quantity} {left} in [{low}, {high}], claimed {relation} {right}"

    @property
    def sharpest(self) -> float | None:
        """The factor by which the bound can be scaled so that it just holds in the cases tried."""
        found, stated = self.result.constant, self.result.stated_constant
        return found / stated if found is not None and math.isfinite(found) and stated else None

    def evidence(self) -> list[tuple[str, str]]:
        """What was done and what was found, as labelled lines."""
        result, check = self.result, self.entry.check
        if check is None:
            return []
        refuted = self.fails
        lines = [("Method", check.method), ("Searched", self.searched)]
        if result.part:
            lines.append(("Part shown", result.part))
        if self.case:
            lines.append(("Witness" if refuted else "Tightest case", self.case))
        if result.left is not None and result.slack is not None:
            lines.append(("Values", self.sides))
            gap = plain(abs(result.slack), 4)
            if isinstance(check, Trend):
                gap += f", after a tolerance of {check.tolerance:g} on the slope"
            if refuted or result.slack >= 0:
                lines.append(("Fails by" if refuted else "Slack", gap))
            else:
                lines.append(("Differ by", f"{gap}, which is within the error of the sides"))
        if self.sharpest is not None:
            lines.append(("Sharpest bound", f"{self.sharpest:.6g} times the stated one, in the cases tried"))
        return [*lines, ("Cases", f"{result.cases:,}")]


def examine(
    entries: Sequence[Entry], *, seed: int = 0, thorough: bool = False, progress: Progress | None = None
) -> list[Finding]:
    """Run each entry's check, on a seed of its own."""
    checks.callback("progress", progress)
    seed, thorough = check_seed(seed), checks.flag("thorough", thorough)
    findings = []
    for entry in entries:
        with serial_blas():
            findings.append(_examined(entry, derive_seed(seed, "audit", entry.id), thorough))
        if progress:
            progress(len(findings), len(entries))
    return findings


def _examined(entry: Entry, seed: int, thorough: bool) -> Finding:
    remarks = [entry.remark, entry.figures() if entry.figures else ""]
    if entry.check is None:
        result, searched = Verdict(statement=entry.statement, verdict="not-checkable"), ""
    else:
        searched = entry.check.searched(thorough)
        try:
            result = entry.check.run(seed, thorough)
        except AccuracyError as error:
            result = Verdict(statement=entry.statement, verdict="inconclusive", notes=(str(error),))
    if result.verdict == "refuted" and entry.flaw:
        result = replace(result, verdict=entry.flaw.verdict)
    remarks += [note[0].upper() + note[1:] if note[0].isascii() else note for note in result.notes]
    return Finding(entry, result, searched, tuple(filter(None, remarks)))


def table(findings: Sequence[Finding]) -> pd.DataFrame:
    """The findings as rows. A column has the same type whichever rows there are."""
    import pandas as pd

    frame = pd.DataFrame([_row(finding) for finding in findings], dtype=object)
    return frame.astype({**dict.fromkeys(("left", "right", "slack", "sharpest"), float), "cases": int})


def listing(entries: Sequence[Entry]) -> pd.DataFrame:
    """What the catalogue records of the entries, with nothing run."""
    import pandas as pd

    return pd.DataFrame([_recorded(entry) for entry in entries], dtype=object)


def _recorded(entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.id,
        "source": entry.source,
        "expected": entry.expected,
        "flaw": entry.flaw.value if entry.flaw else "",
        "statement": entry.statement,
        "hypotheses": entry.hypotheses,
        "repair": entry.repaired.id if entry.repaired else "",
    }


def _row(finding: Finding) -> dict[str, Any]:
    entry, result = finding.entry, finding.result
    witness = result.witness and {k: v.tolist() if hasattr(v, "tolist") else v for k, v in result.witness.items()}
    return {
        "id": entry.id,
        "source": entry.source,
        "verdict": result.verdict,
        **_recorded(entry),
        "flaw": finding.flaw.value if finding.flaw else "",
        "method": entry.check.method if entry.check else "",
        "searched": finding.searched,
        "cases": result.cases,
        "case": finding.case,
        "left": result.left,
        "right": result.right,
        "slack": result.slack,
        "sharpest": finding.sharpest,
        "notes": " ".join(finding.notes),
        "witness": witness,
    }
