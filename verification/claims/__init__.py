"""The lemma checker: search for a counterexample to a statement, and confirm it beyond rounding."""

from theorycalc.core.lazy import exports

__getattr__, __dir__ = exports(
    __name__,
    {
        "lemma": ["check_lemma"],
        "functions": ["check_claim"],
        "probability": ["check_probability"],
        "trend": ["check_trend"],
        "ranges": ["Integer", "Real", "Vector"],
        "verdict": ["Verdict"],
    },
)
