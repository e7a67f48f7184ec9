"""Assemble the page. Every text is escaped here, and nothing in it depends on the time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

import theorycalc
from theorycalc.core.files import atomic
from verification.papers.catalogue.entry import PAPERS, Flaw
from verification.papers.report.charts import chart
from verification.papers.report.typeset import Typesetter
from verification.papers.runner import Finding

_TITLE = "An audit of the papers' statements"
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_VERDICTS = {
    "proved": "true on its whole domain, by ball arithmetic or algebra.",
    "held": "true in every case tried. This is not a proof.",
    "refuted": "false at the witness, by more than rounding or sampling explains.",
    "outside-setting": "it fails at the witness, which lies outside the statement's own setting. That refutes nothing.",
    "inconclusive": "the check could not tell.",
    "not-checkable": "no computation can decide it. What can be tested has entries of its own.",
}
_KINDS = {
    Flaw.FALSE: ("False statements", "They fail in ordinary cases."),
    Flaw.EDGE: ("Missing edge conditions", "With a hypothesis added, they held in every case tried."),
    Flaw.SLIP: ("Slips inside proofs", "A step fails, which does not make its result false."),
    Flaw.CONJECTURE: (
        "Evidence against a conjecture",
        "Simulations outside its setting speak against it. This is no disproof.",
    ),
}


def write_page(findings: Sequence[Finding], path: Path, *, seed: int, thorough: bool) -> None:
    """Write the findings as one page, which appears whole or not at all."""
    text = render(findings, seed=seed, thorough=thorough)
    with atomic(path) as scratch:
        scratch.write_bytes(text.encode())


def render(findings: Sequence[Finding], *, seed: int, thorough: bool) -> str:
    typesetter, shown = Typesetter(), {finding.entry.id for finding in findings}
    body = [*_overview(findings, seed, thorough), *_failures(findings), *_contents(findings)]
    for paper in PAPERS:
        if own := [finding for finding in findings if finding.entry.paper == paper]:
            body.append(f"<section><h2>{escape(paper.authors)}</h2>")
            body.append(f'<p class="soft"><cite>{escape(paper.title)}</cite>. {escape(paper.numbering)}</p>')
            body += [*(_article(finding, typesetter, shown) for finding in own), "</section>"]
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(_TITLE)}</title>",
        f"<style>{files(__package__).joinpath('style.css').read_text(encoding='utf-8')}</style>",
    ]
    content = ["<body>", typesetter.definitions(), "<main>", *body, "</main>", "</body>"]
    return "\n".join(["<!DOCTYPE html>", '<html lang="en">', "<head>", *head, "</head>", *content, "</html>", ""])


def _overview(findings: Sequence[Finding], seed: int, thorough: bool) -> Iterator[str]:
    yield f"<h1>{escape(_TITLE)}</h1>"
    entries = f"{len(findings)} {'entry' if len(findings) == 1 else 'entries'}"
    search = "thorough" if thorough else "default"
    yield f'<p class="soft">{entries}; theorycalc {theorycalc.__version__}, seed {seed}, {search} search.</p>'
    if surprises := [finding for finding in findings if not finding.as_expected]:
        yield f'<p class="surprise">Not as expected: {", ".join(_link(f.entry.id, f.entry.id) for f in surprises)}.</p>'
    else:
        yield "<p>Every verdict is the one that the catalogue expects.</p>"
    counts = Counter(finding.result.verdict for finding in findings)
    for verdict, meaning in _VERDICTS.items():
        if counts[verdict]:
            yield f'<p><span class="badge {verdict}">{counts[verdict]} {verdict}</span> {meaning}</p>'
    if unclaimed := sum(finding.unclaimed for finding in findings):
        yield f"<p>Those refuted include {unclaimed} that no paper claims: the controls.</p>"


def _failures(findings: Sequence[Finding]) -> Iterator[str]:
    failing = [f.entry for f in findings if f.flaw in _KINDS]
    if not failing:
        return
    yield "<h2>What fails as printed</h2>"
    yield '<p class="soft">Each has a repair. The texts were read from scans, so a slip may be the scan\'s.</p>'
    yield '<div class="kinds">'
    for flaw, (heading, meaning) in _KINDS.items():
        if links := [_link(entry.id, entry.source) for entry in failing if entry.flaw == flaw]:
            yield f'<div><h3>{heading}</h3><p class="soft">{meaning}</p><ul>{_each("li", links)}</ul></div>'
    yield "</div>"


def _contents(findings: Sequence[Finding]) -> Iterator[str]:
    yield "<details><summary>All entries at a glance</summary><table><tr><th>Statement</th><th>Verdict</th></tr>"
    for finding in findings:
        yield f"<tr>{_each('td', [_link(finding.entry.id, finding.entry.source), _badge(finding)])}</tr>"
    yield "</table></details>"


def _article(finding: Finding, typesetter: Typesetter, shown: set[str]) -> str:
    entry, name = finding.entry, escape(finding.entry.id)
    heading = ", ".join(filter(None, (entry.label, entry.aspect)))
    facts = [(label, escape(text)) for label, text in [("Hypotheses", entry.hypotheses), *finding.evidence()]]
    if repair := entry.repaired:
        pointer = _link(repair.id, repair.id) if repair.id in shown else escape(repair.id)
        facts.append(("Repair", f"{escape(repair.statement)} See {pointer}."))
    kind = f'<span class="soft">{escape(finding.flaw)}</span>' if finding.flaw else ""
    parts = [
        f'<article id="{name}" class="{escape(finding.result.verdict)}">',
        f"<header><h3>{escape(heading[0].upper() + heading[1:])}</h3>{_badge(finding)}{kind}",
        f'<a class="id" href="#{name}">{name}</a></header>',
        "" if finding.as_expected else f'<p class="surprise">The expected verdict is {entry.expected}.</p>',
        f"<p>{escape(entry.statement)}</p>",
        f'<div class="formula">{typesetter.display(entry.formula)}</div>',
        _each("p", map(escape, finding.notes)),
        f'<div class="evidence"><dl>{"".join(f"<dt>{label}</dt><dd>{html}</dd>" for label, html in facts)}</dl>',
        f"{chart(finding)}</div></article>",
    ]
    return "\n".join(filter(None, parts))


def _badge(finding: Finding) -> str:
    verdict = escape(finding.result.verdict)
    return f'<span class="badge {verdict}">{verdict}</span>'


def _link(target: str, text: str) -> str:
    return f'<a href="#{escape(target)}">{escape(text)}</a>'


def _each(tag: str, fragments: Iterable[str]) -> str:
    return "".join(f"<{tag}>{fragment}</{tag}>" for fragment in fragments)
