"""Formulas of the language on batches of floats."""

from collections.abc import Mapping

from theorycalc.core.floats import Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.language.floats import sequences
from theorycalc.language.floats.batch import ARRAY_RULES, Batch, Reading, Rule, stacked
from theorycalc.language.parts import Part

WORK = 2_000_000  # terms of one sum or recursion, for a whole batch


def _product(batch: Batch, part: Part) -> Noisy:
    return (sequences.matrix_product if part.shape else sequences.finite_sum)(batch, part)


RULES: dict[str, Rule] = {
    **ARRAY_RULES,
    "sum": sequences.finite_sum,
    "product": _product,
    "recursion": sequences.recursion,
    "recall": sequences.recall,
}


def new_reading(work: int = WORK) -> Reading:
    return Reading(RULES, work)


def batch_of(
    count: int, sizes: Mapping[str, int], values: Mapping[str, Array], reading: Reading | None = None
) -> Batch:
    """The cases with these sizes. A number has the shape (count,), and an array (count, rows, columns)."""
    return Batch(count, sizes, {name: stacked(value) for name, value in values.items()}, reading or new_reading())
