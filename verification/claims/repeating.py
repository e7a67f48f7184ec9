"""The command that repeats a refutation, and the verdict at the one case that such a command names."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from theorycalc.core.errors import InputError
from theorycalc.formula.tree import Expr
from theorycalc.language.balls.evaluate import Value
from theorycalc.language.logic import AT_MOST_OF_ORDER, STRICT, Claim, Link
from theorycalc.language.parts import is_scalar
from theorycalc.language.writing import domain_entries
from verification.claims.exact_cases import in_floats, numbers_of, read_case, value_text
from verification.claims.means.check import judged_in_closed_form
from verification.claims.question import Question
from verification.claims.relation import beyond_floats
from verification.claims.structured.judge import CaseJudge
from verification.claims.structured.shrinking import refuted, side_labels
from verification.claims.structured.simpler import entries_in
from verification.claims.verdict import Verdict

_LONGEST_CASE = 30_000  # characters: systems refuse command lines not much longer
_ORDER = ("refuted", "inconclusive", "held")


def case_texts(
    template: Question, cases: Sequence[tuple[Link, ...]], claims: Sequence[Claim], witness: Mapping[str, Value]
) -> list[str]:
    """The witness as the values of ``--at``; none if they are too long, or would not refute the claims."""
    values = [f"{name}={value_text(name, value, template.scope)}" for name, value in witness.items()]
    is_partial = not template.scope.arrays.keys() <= witness.keys()
    if _is_of_order(claims) or is_partial or sum(map(len, values)) > _LONGEST_CASE:
        return []
    if all(not isinstance(item, Expr) or item.op == "number" for item in entries_in(witness)):
        return values
    # A formula, such as a tower of powers, may be past the limits on what a user types.
    with suppress(InputError):
        if verdict_at(template, cases, claims, read_case(values, template.scope)).verdict == "refuted":
            return values
    return []


def _is_of_order(claims: Sequence[Claim]) -> bool:
    return any(link.relation == AT_MOST_OF_ORDER for claim in claims for link in claim.alternatives)


def command(question: Question, entries: Sequence[str], given: Sequence[str], values: Sequence[str]) -> str:
    """A line for a POSIX shell. It names the case with these ``values``, and without any it repeats the search.

    ``entries`` are the domain as the user wrote it, if that was text.
    """
    entries = entries or domain_entries(question.scope)
    if values:
        drawing = _search_options(question.seed, question.effort) if question.scope.laws else []
        return _line(question.statement, entries, given, [*(("--at", text) for text in values), *drawing])
    return search_command(
        question.statement,
        entries,
        given,
        question.constant_depends_on,
        seed=question.seed,
        effort=question.effort,
        prove=question.prove,
    )


def search_command(
    statement: str,
    entries: Sequence[str],
    given: Sequence[str],
    constant_depends_on: Sequence[str],
    *,
    seed: int,
    effort: float,
    prove: bool,
) -> str:
    """A line for a POSIX shell that repeats a search."""
    options = [("--constant-depends-on", name) for name in constant_depends_on]
    options += _search_options(seed, effort)
    options += [("--prove", "")] if prove else []
    return _line(statement, entries, given, options)


def _search_options(seed: int, effort: float) -> list[tuple[str, str]]:
    return ([("--seed", str(seed))] if seed else []) + ([("--effort", repr(float(effort)))] if effort != 1 else [])


def _line(statement: str, entries: Sequence[str], given: Sequence[str], others: Sequence[tuple[str, str]]) -> str:
    options = [*(("--for", entry) for entry in entries), *(("--given", text) for text in given), *others]
    words = [word for option in options for word in option if word]
    statement = statement.strip()
    words = [*words, "--", statement] if statement.startswith("-") else [statement, *words]
    return " ".join(["theorycalc lemma", *map(_quoted, words)])


def _quoted(word: str) -> str:
    """One word for the shell, in double quotes where nothing is special in them, since A' is common."""
    word = " ".join(word.split())
    return shlex.quote(word) if shlex.quote(word) == word or re.search(r'["$`\\!]', word) else f'"{word}"'


def verdict_at(
    template: Question, cases: Sequence[tuple[Link, ...]], claims: Sequence[Claim], case: Mapping[str, Value]
) -> Verdict:
    """The verdict on the claims at one case, which must meet one of the ``cases`` of the side conditions."""
    if _is_of_order(claims):
        raise InputError("<~ speaks of the whole domain, so one case cannot decide it. Give no case.")
    faults = [CaseJudge(replace(template, conditions=conditions)).fault(case) for conditions in cases]
    if all(faults):
        raise InputError(f"the case is outside the domain: {faults[0]}.")
    verdicts = [_on_claim(template, claim, case, named=len(claims) > 1) for claim in claims]
    return min(verdicts, key=lambda verdict: (_ORDER.index(verdict.verdict), verdict.slack is None, verdict.slack))


def _on_claim(template: Question, claim: Claim, case: Mapping[str, Value], *, named: bool) -> Verdict:
    """A claim holds if one of its alternatives does, or one of its conditions does not."""
    verdicts = []
    for link in (*(condition.negated() for condition in claim.conditions), *claim.alternatives):
        verdict = _on_link(replace(template, link=link), case)
        if verdict and link not in claim.alternatives:
            note = f"the premise does not apply to this case, in which {link.text}."
            return replace(verdict, left=None, right=None, slack=None, notes=(note,))
        verdicts.append(replace(verdict, part=link.text if named else None))
        if verdict:
            return verdicts[-1]
    return next((verdict for verdict in verdicts if verdict.verdict == "inconclusive"), verdicts[-1])


def _on_link(question: Question, case: Mapping[str, Value]) -> Verdict:
    link, found = question.link, judged_in_closed_form(question, case)
    shown = in_floats(case, question.scope)
    verdict = Verdict(statement=question.statement, verdict="inconclusive", cases=1, tightest=shown)
    if found.status == "undefined":
        return replace(verdict, tightest=None, undefined=1, undefined_at=shown, notes=("a side has no value there.",))
    if found.status == "violated":
        verdict = refuted(verdict, question, case, found)
    elif found.status == "holds" or (found.status == "tie" and link.relation not in (*STRICT, "!=")):
        notes: tuple[str, ...] = (
            (f"the sides agree to within {max(found.error, 1e-300):.1g}.",) if found.status == "tie" else ()
        )
        notes = (*notes, found.basis) if found.basis else notes
        verdict = replace(verdict, verdict="held", left=found.left, right=found.right, slack=found.slack, notes=notes)
        verdict = replace(verdict, _labels=side_labels(link))
    else:
        note = "the case could not be decided: it is beyond the precision or the work allowed."
        return replace(verdict, notes=(found.basis, note) if found.basis else (note,))
    if not is_scalar(link.left, link.right):
        return verdict
    return beyond_floats(link, verdict, numbers_of(case))
