"""Whether a mean may be sampled in float32, which is quicker, without its result being any worse for that.

Both types draw the same random numbers, so they differ by rounding alone. Its effect on the mean is bounded over
nested boxes of the samples, each weighted by the chance that it is the least to hold a sample.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache

import numpy as np

from theorycalc.core.precision import working_precision
from theorycalc.formula.numbers.intervals import Interval
from theorycalc.formula.numbers.single_precision import Single, error_bound
from theorycalc.formula.tree import Expr
from theorycalc.language.floats.batch import Batch
from theorycalc.language.laws import Random, randoms_of
from theorycalc.language.parts import Part, free, leaves_of

# Fewer samples take less time than the bound saves.
LEAST_SAMPLES = 500_000
# Of a standard error. A bias of this size would take a 95% interval to 94.3%, and the true one is some thousand
# times less than its bound.
LARGEST_BIAS = 0.25
_REACH = 7.0  # neither back end draws a normal number beyond it
_MOST_BOXES = 12
_LARGEST_FORMULA = 200  # nodes
_PRECISION = 64


def float32_biases(batch: Batch, mean: Part) -> Iterator[float]:
    """Ever closer bounds on how far float32 moves the mean, for a batch of one case.

    There are none unless the body is a formula in normal and uniform numbers, with no random array or sum.
    """
    body, randoms = mean.operands[0], {random.name: random for random in randoms_of(mean)}
    leaves = leaves_of(body)
    if mean.shape or body.size > _LARGEST_FORMULA or not all(_is_plain(leaf, randoms) for leaf in leaves):
        return
    normals = [leaf for leaf in leaves if leaf.name in randoms and randoms[leaf.name].law == "normal"]
    # The batch may sample a mean of its own, on threads, which is not to be done under the lock of the precision.
    ends = {leaf: _ends(batch, leaf, randoms) for leaf in leaves if leaf not in normals}
    if not all(np.isfinite(values).all() for values in ends.values()):
        return
    with working_precision(_PRECISION):
        bound = error_bound(body, [leaf.name for leaf in leaves])
        others = {leaf: _between(*values) for leaf, values in ends.items()}

    @cache
    def error_within(reach: float) -> float:
        with working_precision(_PRECISION):
            box = Single(Interval(-Fraction(reach), Fraction(reach)))
            return bound(*(others.get(leaf, box) for leaf in leaves))

    if math.isinf(error_within(_REACH)):
        return
    reaches = [0.0, _REACH]
    for _ in range(_MOST_BOXES if normals else 1):
        inside = [0, *(math.erf(reach / math.sqrt(2)) ** len(normals) for reach in reaches[1:-1]), 1]
        shares = np.diff(inside) * [error_within(reach) for reach in reaches[1:]]
        yield float(shares.sum())
        worst = int(shares.argmax())
        reaches.insert(worst + 1, (reaches[worst] + reaches[worst + 1]) / 2)


def _is_plain(leaf: Expr, randoms: Mapping[str, Random]) -> bool:
    """Whether it is a normal number, a uniform one, or a number that is not random."""
    if isinstance(leaf, Part):
        return not leaf.shape and free(leaf).isdisjoint(randoms)
    return leaf.name not in randoms or randoms[leaf.name].law in ("normal", "uniform")


def _ends(batch: Batch, leaf: Expr, randoms: Mapping[str, Random]) -> list[float]:
    """The two ends of a uniform number, or the one value of a fixed one."""
    formulas = randoms[leaf.name].parameters if leaf.name in randoms else [leaf]
    return [batch(formula).value.item() for formula in formulas]


def _between(*ends: float) -> Single:
    """A fixed number, or a uniform one by the steps in which it is drawn."""
    first, *last = (Single.of(Interval(Fraction(end)), end) for end in ends)
    return first + (last[0] - first) * Single(Interval(0, 1)).rounded(2) if last else first
