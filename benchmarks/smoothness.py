"""Exact mixed G against plain recursion, and the largest cases that must stay interactive."""

import math
import sys

import theorycalc as tc
from benchmarks.harness import best_time, peak_memory, report, speedup
from theorycalc.formula.exact import identities, signs
from theorycalc.smoothness import sequences

# The formula, its terms as one would write them by hand, the T at which recursion takes about a second, the target.
RACES = [
    ("i", lambda i: i, 59, 1000),
    ("i^2", lambda i: i * i, 250, 1000),
    ("i^1.5", lambda i: i**1.5, 128, 10),
    ("sqrt(i)", math.sqrt, 20, 10),
]
LARGE = [("i", 5_000, True), ("i^2", 40_000, True), ("i^1.5", 10_000, False)]
INTERACTIVE_SECONDS = 2


def recursion(term, T):
    """Σ 2^|s| over ⟨a, s⟩ < T, with one call for each block."""
    a = []
    while term(len(a) + 1) < T:
        a.append(term(len(a) + 1))
    a.append(math.inf)

    def count(first, left):
        total, i = 1, first
        while a[i] < left:
            total += 2 * count(i, left - a[i])
            i += 1
        return total

    return count(0, T)


def afresh(formula, T):
    """The public call, with nothing remembered from an earlier one: it parses and checks the formula again."""
    sequences._from_text.cache_clear()
    for cached in (signs._sign, identities.vanishes, identities.rational_value):
        cached.cache_clear()
    return tc.complexity("mixed", formula, T)


def race(formula, term, T, target):
    answers = []
    baseline = best_time(lambda: answers.append(recursion(term, T)), repeats=2)
    if answers[0] != afresh(formula, T).G:
        return report(f"mixed G for {formula} at T = {T}", "another G than recursion's", "the same G", False)
    return speedup(f"mixed G for {formula} at T = {T}", baseline, best_time(lambda: afresh(formula, T), 30), target)


def large(formula, T, exact):
    seconds, result = best_time(lambda: afresh(formula, T)), afresh(formula, T)
    megabytes = peak_memory(f"import theorycalc; theorycalc.complexity('mixed', {formula!r}, {T})")
    spread = 2 ** (result.log2_G_bracket[1] - result.log2_G_bracket[0]) - 1
    return report(
        f"mixed G for {formula} at T = {T:,}",
        f"{seconds:.2f} s, {megabytes:.0f} MB, " + ("exact" if result.G else f"G within {100 * spread:.2g}%"),
        f"{INTERACTIVE_SECONDS} s, 1,000 MB, " + ("exact" if exact else "0.1%"),
        seconds < INTERACTIVE_SECONDS and megabytes < 1000 and (result.G is not None if exact else spread < 1e-3),
    )


if __name__ == "__main__":
    sys.exit(not all([race(*case) for case in RACES] + [large(*case) for case in LARGE]))
