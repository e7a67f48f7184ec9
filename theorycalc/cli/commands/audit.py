"""theorycalc audit"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from theorycalc.cli.options import Seed
from theorycalc.cli.output import Report
from theorycalc.cli.progress import progress_bar
from theorycalc.core.errors import InputError, quoted
from theorycalc.core.files import writable

if TYPE_CHECKING:
    from verification.papers.runner import Finding

_MOST_IN_FULL = 8


def command(
    pattern: Annotated[str, typer.Argument(help='Which entries: a glob on their ids, such as "hwang-lemma-6*".')] = "*",
    thorough: Annotated[bool, typer.Option("--thorough", help="Search longer, and over more cases.")] = False,
    report: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="Also write a self-contained page (.html).")
    ] = None,
    list_only: Annotated[bool, typer.Option("--list", help="List the entries without checking them.")] = False,
    seed: Seed = 0,
) -> Report:
    """Check the statements of the papers, and the repairs of those that fail.

    A verdict is proved, held, refuted, outside-setting, inconclusive or not-checkable. The exit status is 1 if any
    differs from the one that the catalogue expects. Up to 8 entries are described in full. With no pattern, all are
    checked.

    Example:
      theorycalc audit --list
      theorycalc audit "hwang-lemma-15*"
      theorycalc audit "*lemma-14*" --report lemma-14.html
    """
    if report is not None and list_only:
        raise InputError("--list checks nothing, so there is no report to write. Leave out --list or --report.")
    page = None if report is None else _page_path(str(report).strip())

    from verification.papers import runner

    entries = runner.select(pattern)
    if list_only:
        return Report(runner.listing(entries), headings={"id": "id", "expected": "expected", "statement": "statement"})
    with progress_bar("Checking") as progress:
        findings = runner.examine(entries, seed=seed, thorough=thorough, progress=progress)
    notes = [*_details(findings), _summary(findings)]
    if page is not None:
        from verification.papers.report.page import write_page

        write_page(findings, page, seed=seed, thorough=thorough)
        notes.append(f"Wrote {page}.")
    return Report(
        runner.table(findings),
        headings={"id": "id", "verdict": "verdict", "flaw": "kind of failure"},
        notes=notes,
        exit_status=int(not all(finding.as_expected for finding in findings)),
    )


def _page_path(path: str) -> Path:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes a web page, so its file must end in .html, but it is {quoted(path)}.")
    return writable(path)


def _details(findings: Sequence["Finding"]) -> Iterator[str]:
    in_full = len(findings) <= _MOST_IN_FULL
    if not in_full and any(finding.fails for finding in findings):
        yield ""
    for finding in findings:
        entry = finding.entry
        if in_full or not finding.as_expected:
            yield from ("", f"{entry.id} ({entry.source})", f"Statement: {entry.statement}")
            yield f"Hypotheses: {entry.hypotheses}"
            surprise = "" if finding.as_expected else f", but {entry.expected} was expected"
            yield f"Verdict: {finding.result.verdict}{surprise}"
            yield from (f"{label}: {text}" for label, text in finding.evidence())
            yield from [f"Repair: {entry.repaired.statement} See {entry.repaired.id}."] if entry.repaired else []
            yield from (f"Note: {note}" for note in finding.notes)
        elif finding.fails:
            where = "" if finding.result.verdict == "refuted" else ", outside its setting,"
            yield f"{entry.id} fails{where} at {finding.case}: {finding.sides}."
    yield ""


def _summary(findings: Sequence["Finding"]) -> str:
    counts = Counter(finding.result.verdict for finding in findings)
    unclaimed = sum(finding.unclaimed for finding in findings)
    asides = {"refuted": f" ({unclaimed} that no paper claims)"} if unclaimed else {}
    tally = ", ".join(f"{count} {verdict}{asides.get(verdict, '')}" for verdict, count in counts.most_common())
    surprises = [finding.entry.id for finding in findings if not finding.as_expected]
    outcome = f"Not as expected: {', '.join(surprises)}." if surprises else "Every verdict is the expected one."
    return f"{tally}. {outcome}" + " Held is not a proof." * ("held" in counts)
