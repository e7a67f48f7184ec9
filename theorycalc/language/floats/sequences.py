"""Finite sums, products and recursions on a batch. Their lengths may differ from case to case."""

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.language.floats import matrices, stepping
from theorycalc.language.floats.batch import Batch, Rows, stacked
from theorycalc.language.floats.matrices import each
from theorycalc.language.parts import Part, Recursion, all_parts, free

_CHUNK = 1 << 16  # terms that are evaluated at once, so that they stay in the cache
_STEP_COST = 400  # one step of a loop in Python takes as long as so many terms
_QUICK_STEP_COST = 20  # and one on bare floats
_HISTORY = 1 << 19  # terms of a recursion that are kept at once


def _blank(batch: Batch, part: Part, fill: float = np.nan) -> Noisy:
    shape = (batch.count, *batch.dimensions(part))
    return Noisy(np.full(shape, fill), np.zeros(shape))


def _put(result: Noisy, rows: Rows | int | tuple[int, Rows], value: Noisy) -> None:
    result.value[rows], result.error[rows] = value.value, value.error


def _ranges(batch: Batch, part: Part) -> tuple[Array, Array]:
    """Each case's first index, and the number of its terms; NaN if an end has no value."""
    first, last = np.ceil(batch.numbers(part.operands[1])), np.floor(batch.numbers(part.operands[2]))
    return first, np.maximum(last - first + 1, 0)


def _affordable(batch: Batch, lengths: Array, cost: float, longest: float = np.inf) -> Rows:
    """The cases, the shortest first, whose terms together are within the work allowed."""
    order = np.argsort(lengths, kind="stable")
    within = (np.cumsum(lengths[order]) * cost <= batch.reading.work) & (lengths[order] <= longest)
    batch.reading.unread += int((~within & ~np.isnan(lengths[order])).sum())
    return order[within]


def finite_sum(batch: Batch, part: Part) -> Noisy:
    """A sum, or a product of numbers."""
    first, lengths = _ranges(batch, part)
    if part.kind == "sum" and free(part.operands[0]) <= {part.bound} and not free(part.operands[1]):
        return _from_partial_sums(batch, part, float(first[0]), lengths)
    size = int(np.prod(batch.dimensions(part)))
    result, cases = _blank(batch, part), _affordable(batch, lengths, size)
    result.value[lengths == 0] = 0 if part.kind == "sum" else 1
    cases = cases[lengths[cases] > 0]
    for rows in np.split(cases, np.flatnonzero(np.diff(np.cumsum(lengths[cases]) * size // _CHUNK)) + 1):
        if len(rows):
            counts = lengths[rows].astype(np.intp)
            starts = np.cumsum(counts) - counts
            index = np.arange(counts.sum()) + np.repeat(first[rows] - starts, counts)
            terms = batch.inner(np.repeat(rows, counts), {part.bound: stacked(index)})(part.operands[0])
            terms = each(terms, lambda stack: np.broadcast_to(stack, (len(index), *stack.shape[1:])))  # noqa: B023
            _put(result, rows, (_sums if part.kind == "sum" else _products)(terms, starts, counts[:, None, None]))
    return result


def _sums(terms: Noisy, starts: Rows, counts: Rows) -> Noisy:
    value, error, size = (np.add.reduceat(a, starts) for a in (terms.value, terms.error, np.abs(terms.value)))
    return Noisy(value, error + EPS * np.sqrt(counts) * size)


def _products(terms: Noisy, starts: Rows, counts: Rows) -> Noisy:
    size = np.abs(terms.value)
    value, most = (np.multiply.reduceat(a, starts) for a in (terms.value, size + terms.error))
    return Noisy(value, most - np.abs(value) + 2 * EPS * counts * most + 1e-300)


def _from_partial_sums(batch: Batch, part: Part, first: float, lengths: Array) -> Noisy:
    """Where only the last index varies, one running sum serves every case and every batch."""
    size = int(np.prod(batch.dimensions(part)))
    readable = lengths * size <= batch.reading.work
    batch.reading.unread += int((lengths * size > batch.reading.work).sum())
    needed = int(lengths[readable].max(initial=0))
    key = part.operands[:2], tuple(batch.sizes.items())
    if (table := batch.reading.tables.get(key)) is None or len(table.value) <= needed:
        index = np.asarray(first + np.arange(_table_length(needed, table, batch.reading.work)), dtype=float)
        terms = batch.inner(np.zeros(len(index), dtype=np.intp), {part.bound: stacked(index)})(part.operands[0])
        spread = terms.error + EPS * np.sqrt(len(index)) * np.abs(terms.value)

        def running(stack: Array) -> Array:
            sums = np.cumsum(np.broadcast_to(stack, (len(index), *stack.shape[1:])), axis=0)
            return np.concatenate([np.zeros((1, *sums.shape[1:])), sums])

        table = batch.reading.tables[key] = each(Noisy(terms.value, spread), running)
    picks = np.where(readable, lengths, 0).astype(np.intp)
    return each(table, lambda stack: np.where(readable[:, None, None], stack[picks], np.nan))


def matrix_product(batch: Batch, part: Part) -> Noisy:
    """The factors stand from left to right by rising index."""
    first, lengths = _ranges(batch, part)
    side = batch.dimensions(part)[0]
    result, rows = _blank(batch, part), _affordable(batch, lengths, side**3, batch.reading.work / _STEP_COST)
    result.value[rows] = np.eye(side)
    for step in range(int(lengths[rows].max(initial=0))):
        rows = rows[lengths[rows] > step]
        factor = batch.inner(rows, {part.bound: stacked(first[rows] + step)})(part.operands[0])
        _put(result, rows, matrices.matmul(Noisy(result.value[rows], result.error[rows]), factor))
    return result


def recursion(batch: Batch, part: Part) -> Noisy:
    assert isinstance(part.data, Recursion)
    members, wanted = part.data
    index = batch.numbers(part.operands[-1])
    start = min(member.first for member in members)
    own_first = next(member.first for member in members if member.name == wanted)
    steps = np.where((index == np.round(index)) & (index >= own_first), index - start + 1, np.nan)
    quick, size = stepping.can_step(part), int(np.prod(batch.dimensions(part)))
    result, longest = _blank(batch, part), batch.reading.work / (_QUICK_STEP_COST if quick else _STEP_COST)
    if any(free(operand) - part.binds for operand in part.operands[:-1]):
        rows = _affordable(batch, steps, size, longest)
        if not quick:
            _run(batch, part, rows, steps, result)
        while quick and len(rows):
            # The longest cases are run together with as many of the others as fit.
            total = int(steps[rows[-1]])
            rows, some = np.split(rows, [max(len(rows) - 1 - _HISTORY // (total * size), 0)])
            history, last = stepping.histories(batch, part, some, total), steps[some].astype(np.intp) - 1
            picks = last, np.arange(len(some))
            _put(result, some, Noisy(history.value[picks], history.error[picks]))
        return result
    # The sequence is the same in every case, so it is run once, and kept.
    rows, first = np.flatnonzero(steps <= longest), np.zeros(1, dtype=np.intp)
    batch.reading.unread += int((steps > longest).sum())
    needed, key = int(steps[rows].max(initial=1)), (part.operands[:-1], part.data)
    if (table := batch.reading.tables.get(key)) is None or len(table.value) < needed:
        count = _table_length(needed, table, longest)
        if quick:
            history = stepping.histories(batch, part, first, count)
        else:
            history = _run(batch.inner(first, {}), part, first, np.array([float(count)]), None)
        table = batch.reading.tables[key] = each(history, lambda stack: stack[:, 0])
    _put(result, rows, each(table, lambda stack: stack[steps[rows].astype(np.intp) - 1]))
    return result


def _table_length(needed: int, table: Noisy | None, longest: float) -> int:
    """A table that has to grow at least doubles, so that it is not worked out again and again."""
    return max(needed, 1 if table is None else int(min(2 * len(table.value), longest)))


def _memory(part: Part) -> int | None:
    """How many steps back the rules reach; None if that varies."""
    recalls = (recall for recall in all_parts(*part.operands[: part.scoped]) if recall.kind == "recall")
    lags = [stepping.lag(recall, part.bound) for recall in recalls]
    return None if None in lags else max((lag or 0 for lag in lags), default=0)


def _run(batch: Batch, part: Part, rows: Rows, steps: Array, result: Noisy | None) -> Noisy:
    """Run the cases at the rows, and put each one's last term in the result. Without one, give the whole history.

    A history has the shape (steps, cases, rows, columns), and is a ring if the rules reach back only so far.
    """
    assert isinstance(part.data, Recursion)
    members, wanted = part.data
    start, total = min(member.first for member in members), int(steps[rows].max(initial=0))
    memory = None if result is None else _memory(part)
    kept, firsts, histories = (
        max(total, 1) if memory is None else memory + 1,
        iter(part.operands[len(members) : -1]),
        {},
    )
    given = {member.name: [next(firsts) for _ in range(member.given)] for member in members}
    for member in members:
        shape = (kept, len(rows), *batch.dimensions(Part("ones", shape=member.shape)))
        histories[f"{member.name}[]"] = Noisy(np.full(shape, np.nan), np.zeros(shape))
    frame = batch.inner(rows, {**histories, "[start]": stacked(start)})
    ends = np.searchsorted(steps[rows], np.arange(1, total + 2))  # the cases are in order of length
    for step in range(total):
        active = np.arange(ends[step], len(rows))
        now = frame.inner(active, {part.bound: stacked(start + step)})
        for member, rule in zip(members, part.operands, strict=False):
            if (place := start + step - member.first) >= 0:
                value = now(rule) if place >= member.given else frame.inner(active, {})(given[member.name][place])
                _put(histories[f"{member.name}[]"], (step % kept, active), value)
        if result is not None and ends[step + 1] > ends[step]:
            done = slice(ends[step], ends[step + 1])
            history = histories[f"{wanted}[]"]
            _put(result, rows[done], Noisy(history.value[step % kept, done], history.error[step % kept, done]))
    return histories[f"{wanted}[]"]


def recall(batch: Batch, part: Part) -> Noisy:
    frame, rows = batch.home(frozenset([f"{part.data}[]"]))
    history = frame.values[f"{part.data}[]"]
    step = batch.numbers(part.operands[0]) - frame.values["[start]"].value[0, 0, 0]
    valid = (step >= 0) & (step == np.round(step))
    place = (
        np.where(valid, step, 0).astype(np.intp) % len(history.value),
        np.arange(batch.count) if rows is None else rows,
    )
    return each(history, lambda stack: np.where(valid[:, None, None], stack[place], np.nan))
