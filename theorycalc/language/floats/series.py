"""Infinite and very long sums and products on a batch.

The first terms are added up. The rest is negligible, or alternates and is summed by Euler's transformation, or is an
integral with Gregory's corrections: the Euler–Maclaurin formula with differences in place of derivatives.
"""

from functools import cache, reduce
from math import comb
from operator import add, mul

import numpy as np

from theorycalc.core.floats import EPS, Array
from theorycalc.formula import singularities, tree
from theorycalc.formula.numbers.rounding import Noisy
from theorycalc.formula.tree import Expr
from theorycalc.language import binders
from theorycalc.language.floats import matrices, sequences
from theorycalc.language.floats.batch import Batch, Rows, stacked
from theorycalc.language.floats.integrals import integrated
from theorycalc.language.floats.segments import affordable, body_at, end_values, placed
from theorycalc.language.parts import Part, free, fresh, substituted

_HEAD = 64  # terms, after which a power law's tenth differences are below rounding
_LONG_HEAD = 1024  # for terms that have no values between the whole numbers
_LONGEST_DIRECT = 2000  # terms of a finite sum; beyond, the integral is cheaper
_ORDER = 10  # of the differences
_AVERAGINGS = 24  # of the partial sums of an alternating series
_PROBES = np.array([2.0, 4, 16, 256, 2**16, 2**32])  # multiples of the head at which the terms must have fallen
_WINDOW = 8  # terms whose total is compared with that of the ones before
_SQUARINGS = 50  # of a matrix, after which its powers must have died out


def sum_or_product(batch: Batch, part: Part) -> Noisy:
    if binders.is_endless(part):
        if part.kind == "product" and part.shape:
            return placed(batch, part, np.arange(0), Noisy(np.zeros(0), np.zeros(0)))
        runs = (_endless(batch, run) for run in binders.upward_runs(part))
        return reduce(add if part.kind == "sum" else mul, runs)
    if part.kind == "product" and part.shape:
        return sequences.matrix_product(batch, part)
    body, low, high = part.operands
    tabled = part.kind == "sum" and free(body) <= {part.bound} and not free(low)
    long = batch.numbers(high) - batch.numbers(low) > (batch.reading.work // 8 if tabled else _LONGEST_DIRECT)
    if not long.any() or not _is_smooth(body, part.bound):
        return sequences.finite_sum(batch, part)
    result = _long(batch, part, np.flatnonzero(long))
    rest = np.flatnonzero(~long | ~(result.error <= np.sqrt(EPS) * np.abs(result.value)).all(axis=(1, 2)))
    if len(rest):
        direct = sequences.finite_sum(batch.inner(rest, {}), part)
        read = ~np.isnan(direct.value).any(axis=(1, 2))
        result.value[rest[read]], result.error[rest[read]] = direct.value[read], direct.error[read]
    return result


def _is_smooth(body: Expr, bound: str) -> bool:
    """Whether the sum may be compared with an integral."""
    varying = (node for node in tree.nodes(body) if bound in node.symbols)
    rough = any(singularities.has_jumps(node.op) or singularities.is_wave(node) for node in varying)
    return not rough and not binders.moving_parts(body, bound)


def _endless(batch: Batch, part: Part) -> Noisy:
    matrix = binders.geometric_matrix(part)
    return _long(batch, part, np.arange(batch.count)) if matrix is None else _neumann(batch, part, batch(matrix))


def _neumann(batch: Batch, part: Part, matrix: Noisy) -> Noisy:
    far = reduce(lambda power, _: power @ power, range(_SQUARINGS), matrix.value)
    converges = np.abs(far).sum(axis=(1, 2), keepdims=True) < 1 / 2
    first = matrices.power(matrix, np.ceil(batch(part.operands[1]).value))
    total = matrices.matmul(first, matrices.inverse(stacked(np.eye(far.shape[1])[None]) - matrix))
    return Noisy(np.where(converges, total.value, np.nan), total.error)


def _long(batch: Batch, part: Part, wanted: Rows) -> Noisy:
    body, low, high = part.operands
    rows = affordable(batch, part, wanted)
    cases = batch.inner(rows, {})
    first, last = np.ceil(end_values(cases, low)), np.floor(end_values(cases, high))
    if part.kind == "sum":
        return placed(batch, part, rows, _summed(cases, body, part.bound, first, last))
    head = _terms(cases, body, part.bound, first, np.arange(_HEAD, dtype=float))
    value = head.value.prod(axis=1)
    spread = (np.abs(head.value) + head.error).prod(axis=1) * (1 + _HEAD * EPS) - np.abs(value)
    logs = _summed(cases, binders.log_of_factor(body), part.bound, first + _HEAD, last)
    rest = np.exp(logs.value)
    return placed(batch, part, rows, Noisy(value, spread) * Noisy(rest, rest * (np.expm1(logs.error) + EPS)))


def _terms(batch: Batch, body: Expr, bound: str, first: Array, offsets: Array) -> Noisy:
    return body_at(batch, body, bound, np.arange(batch.count), first[:, None] + offsets, whole=True)


def _total(terms: Noisy, weights: Array) -> Noisy:
    spread = terms.error + 4 * EPS * np.abs(terms.value)
    return Noisy(weights @ terms.value, np.abs(weights) @ spread)


def _summed(batch: Batch, body: Expr, bound: str, first: Array, last: Array) -> Noisy:
    """The sum of each entry, in the shape (cases, entries)."""
    terms = _terms(batch, body, bound, first, np.arange(_HEAD, dtype=float))
    head, sizes = _total(terms, np.ones(_HEAD)), np.abs(terms.value)
    result = Noisy(head.value.copy(), head.error + _geometric_tail(sizes))
    mass, falls = sizes.sum(axis=1), np.ones(batch.count, dtype=bool)
    settled = (result.error <= 2 * head.error).all(axis=1) & (mass > 0).any(axis=1)
    if not binders.moving_parts(body, bound):
        far = np.abs(_terms(batch, body, bound, first, _HEAD * _PROBES).value)
        settled &= ~(far * _HEAD * _PROBES[:, None] > EPS * mass[:, None]).any(axis=(1, 2))
        settled &= ~(_late_terms(batch, body, bound, first + _HEAD) > EPS * mass).any(axis=1)
        falls = (far[:, -1] <= (1 - np.sqrt(EPS)) * far[:, -2]).all(axis=1) & np.isfinite(far[:, -2]).all(axis=1)
    for power in binders.signed_powers(body, bound):  # the powers of 0 have not underflowed
        settled |= (batch(power.args[0]).value == 0).all(axis=(1, 2)) & (mass == 0).all(axis=1)
    late = np.sign(terms.value[:, -_AVERAGINGS - 2 :])
    alternates = (late[:, 1:] * late[:, :-1] < 0).all(axis=(1, 2)) & np.isinf(last) & ~settled
    if alternates.any():
        euler, coarser = (_total(terms, _euler_weights(n)) for n in (_AVERAGINGS, _AVERAGINGS - 2))
        error = np.where(falls[:, None], euler.error + np.abs(euler.value - coarser.value), np.inf)
        result.value[alternates], result.error[alternates] = euler.value[alternates], error[alternates]
        settled |= alternates & ((error <= np.sqrt(EPS) * mass).all(axis=1) | ~falls)
    if len(rows := np.flatnonzero(~settled & np.isfinite(head.value).all(axis=1))):
        cases, start = batch.inner(rows, {}), first[rows] + _HEAD
        if _is_smooth(body, bound):
            rest = _by_parity(cases, body, bound, start, last[rows])
        else:
            more = _terms(cases, body, bound, start, np.arange(_LONG_HEAD, dtype=float))
            rest = _total(more, np.ones(_LONG_HEAD))
            rest.error += _geometric_tail(np.abs(more.value))
            if not binders.moving_parts(body, bound):
                ending = np.abs(more.value[:, -_LONG_HEAD // 4 :]).max(axis=1)
                rest.error[_late_terms(cases, body, bound, start + _LONG_HEAD) > ending + EPS * mass[rows]] = np.inf
        result.value[rows], result.error[rows] = head.value[rows] + rest.value, head.error[rows] + rest.error
    return result


def _late_terms(batch: Batch, body: Expr, bound: str, start: Array) -> Array:
    """The largest term met from the start on: far out, and where an argument vanishes, since terms may set in there."""
    marks = [np.round(batch.numbers(mark)) + step for mark in binders.landmarks(body, bound) for step in (-1, 0, 1)]
    offsets = np.stack([*(mark - start for mark in marks), *(0 * start + far for far in _HEAD * _PROBES)], axis=1)
    sizes = np.abs(_terms(batch, body, bound, start, np.fmax(offsets, 0)).value)
    return np.asarray(np.fmax.reduce(sizes, axis=1, initial=0))


def _geometric_tail(sizes: Array) -> Array:
    """What follows the terms if they go on falling as their last quarter did, with room for a power law."""
    quarter = sizes.shape[1] // 4
    before, last = sizes[:, -2 * quarter : -quarter].sum(axis=1), sizes[:, -quarter:].sum(axis=1)
    ending = sizes[:, -_WINDOW:].mean(axis=1) * quarter
    # Over these two stretches, 1/k falls to 0.71 of itself.
    return np.where(last == 0, 0, 4 * np.minimum(last, ending) / np.maximum(0.7 - last / before, 0))


@cache
def _euler_weights(count: int) -> Array:
    """The terms' weights in the last partial sums, averaged with their neighbours so many times."""
    shares = np.array([comb(count, k) / 2**count for k in range(count + 1)])
    return np.concatenate([np.ones(_HEAD - count - 1), np.cumsum(shares)[::-1]])


def _by_parity(batch: Batch, body: Expr, bound: str, first: Array, last: Array) -> Noisy:
    """A negative base has no powers between the whole numbers, so then every other term is summed apart."""
    powers = binders.signed_powers(body, bound)
    if not any((batch(power.args[0]).value < 0).any() for power in powers):
        return _gregory(batch, body, bound, first, last)
    k, start, rows = tree.symbol(bound), fresh("[first]", free(body)), np.arange(batch.count)

    def unsigned(node: Expr) -> Expr:
        if node not in powers:
            return node
        base, exponent = node.args
        sign = tree.call("sign", base) ** tree.substitute(exponent, {bound: tree.symbol(start)})
        return sign * tree.call("abs", base) ** exponent

    halved = substituted(tree.rewritten(body, unsigned), {bound: tree.symbol(start) + 2 * k})
    even, odd = (
        _gregory(batch.inner(rows, {start: stacked(a)}), halved, bound, 0 * a, np.floor((last - a) / 2))
        for a in (first, first + 1)
    )
    return even + odd


@cache
def _gregory_weights(order: int) -> Array:
    """The weights of the first terms in the sum minus the integral."""
    series, weights = [1.0], np.zeros(_ORDER + 1)  # of t/log(1 + t)
    for n in range(1, order + 2):
        series.append(-sum(c * (-1) ** (n - k) / (n - k + 1) for k, c in enumerate(series)))
        weights[:n] += series[n] * np.array([(-1) ** (n - 1 - k) * comb(n - 1, k) for k in range(n)])
    return weights


def _gregory(batch: Batch, body: Expr, bound: str, first: Array, last: Array) -> Noisy:
    def correction(end: Array, side: int) -> Noisy:
        terms = _terms(batch, body, bound, end, side * np.arange(_ORDER + 1.0))
        fine, coarse = (_total(terms, _gregory_weights(order)) for order in (_ORDER, _ORDER - 2))
        return Noisy(fine.value, fine.error + 8 * np.abs(fine.value - coarse.value))

    ends = correction(first, 1)
    if np.isfinite(last).any():  # the last terms may change as fast as the first
        ends += _total(_terms(batch, body, bound, last, -np.arange(_HEAD, dtype=float)), np.ones(_HEAD))
        ends += correction(last := last - _HEAD, -1)
    return ends + integrated(batch, body, bound, first, last, ends.value.shape[1])
