"""Cases that are simpler than a witness, and may be witnesses too."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from theorycalc.core.floats import Array
from theorycalc.formula.tree import Expr
from theorycalc.language.balls.evaluate import Exact, Value
from theorycalc.language.declarations import Scope, SetKind
from verification.claims.drawing import arrays
from verification.claims.exact_cases import nearest_float
from verification.claims.structured import exact_points
from verification.claims.structured.constraints import SEMIDEFINITE_SETS, SYMMETRIC

ExactValues = dict[str, Value]

_FORMULA_BITS = 24  # what an entry such as √2 counts for
_FRACTION_BITS = 4  # what a stroke or a decimal point counts for
_SIGN_BITS = 0.25
_TOPS = (1, 2, 3, 4, 5, 6, 8, 10, 20, 50, 100, 1000, 10**4, 10**6)  # the largest entry of an array that is made whole
_DIGITS = (1, 2, 3, 4, 6, 9, 12)
_ROUND: tuple[Fraction | int, ...] = (0, 1, -1, 2, Fraction(1, 2), 3, -2, 10, Fraction(1, 10))
_MOST_DROPPED = 8  # indices of one size
_RUNGS = 16  # of each of the two ladders below a whole number
_EIGENVALUE_NOISE = 1e-9  # for a matrix of small whole numbers


def rows_of(value: Value) -> Sequence[Sequence[Exact]]:
    return value if isinstance(value, Sequence) else ((value,),)


def floats_of(value: Value) -> Array:
    return np.array([[nearest_float(item) for item in row] for row in rows_of(value)])


def entries_in(case: Mapping[str, Value]) -> list[Exact]:
    return [item for value in case.values() for row in rows_of(value) for item in row]


def case_complexity(case: Mapping[str, Value], scope: Scope) -> tuple[int, int, float]:
    """Orders cases from the simplest: by their entries, their whole variables, and the bits it takes to write them."""
    counts = (case[name] for name, extent in scope.extents.items() if extent.integer)
    items = entries_in(case)
    return len(items), sum(abs(int(n)) for n in counts if isinstance(n, (int, Fraction))), math.fsum(map(_bits, items))


def _bits(item: Exact) -> float:
    if isinstance(item, Expr):
        return _bits(item.value) if item.op == "number" else _FORMULA_BITS
    above, below = item.as_integer_ratio()
    bits = math.log2(1 + abs(above)) + (_SIGN_BITS if above < 0 else 0)
    return bits if below == 1 else bits + _FRACTION_BITS + math.log2(below)


def _value(name: str, array: exact_points.Fractions, scope: Scope) -> Value:
    return tuple(map(tuple, array.tolist())) if name in scope.arrays else array.item()


def _kind(name: str, scope: Scope) -> SetKind:
    return scope.arrays[name].kind if name in scope.arrays else "box"


def movable(scope: Scope) -> list[str]:
    """The real numbers and the arrays."""
    return [*(name for name, extent in scope.extents.items() if not extent.integer), *scope.arrays]


def one_size_less(case: ExactValues, size: str, scope: Scope) -> Iterator[ExactValues]:
    """The case without one of the first or last indices of a size."""
    count = int(floats_of(case[size]).item())
    names = [name for name, members in scope.arrays.items() if size in members.shape]
    if count == 1 or any(isinstance(item, Expr) for item in entries_in(case)):
        return
    for index in {*range(min(count, _MOST_DROPPED) // 2), *range(max(count - _MOST_DROPPED // 2, 0), count)}:
        smaller: ExactValues = {size: count - 1}
        for name in names:
            array = np.array(case[name], dtype=object) * Fraction(1)
            for axis in (axis for axis, own in enumerate(scope.arrays[name].shape) if own == size):
                array = np.delete(array, index, axis)
            smaller[name] = _value(name, arrays.onto(_kind(name, scope), array, arrays.FINE), scope)
        yield case | smaller


def lower_counts(case: ExactValues, name: str) -> Iterator[ExactValues]:
    """The case with a whole number nearer to 0: at even steps, at even ratios, and just below."""
    value = case[name]
    if not isinstance(value, (int, Fraction)):
        return
    top, sign = abs(int(value)), 1 if value > 0 else -1
    ladder = {top * k // _RUNGS for k in range(_RUNGS)} | {top >> k for k in range(1, _RUNGS)}
    ladder |= {top - (top >> k) for k in range(top.bit_length())[:60]} | {*range(min(top, _RUNGS))}
    yield from (case | {name: sign * count} for count in ladder if count < top)


def roundings(case: ExactValues, names: Sequence[str], scope: Scope) -> Iterator[ExactValues]:
    """The named variables to a few digits, and scaled to whole numbers, by one factor or each by its own."""
    floats = {name: floats_of(case[name]) for name in names}
    sizes = {name: float(np.abs(array).max()) or 1.0 for name, array in floats.items()}
    if not all(1e-290 < size < 1e290 for size in sizes.values()):
        return
    scaled = [name for name in names if name in scope.arrays] or names
    largest = max(sizes[name] for name in scaled)
    plans: list[dict[str, tuple[float, Fraction]]] = []  # the step to round to, and what it then stands for
    for digits in _DIGITS:
        units = {name: Fraction(10) ** (math.floor(math.log10(size)) + 1 - digits) for name, size in sizes.items()}
        plans.append({name: (float(unit), unit) for name, unit in units.items()})
    plans.append(dict.fromkeys(names, (1.0, Fraction(1))))
    for top in _TOPS:
        plans.append(dict.fromkeys(scaled, (largest / top, Fraction(1))))
        plans += [{name: (sizes[name] / top, Fraction(1)) for name in scaled}] if scaled[1:] else []
    plans += [dict.fromkeys(scaled, (largest / top, Fraction(1, top))) for top in (10, 100)]
    for plan in plans:
        yield case | {name: _rounded(name, floats[name], *steps, scope) for name, steps in plan.items()}
    signs = {name: _value(name, arrays.fractions(np.sign(floats[name]).tolist()), scope) for name in scaled}
    yield case | signs
    constant = [name for name in scaled if _kind(name, scope) != "orthogonal"]
    yield case | {name: _rounded(name, np.ones_like(floats[name]), 1, Fraction(1), scope) for name in constant}


def _rounded(name: str, array: Array, step: float, unit: Fraction, scope: Scope) -> Value:
    kind, wholes = _kind(name, scope), np.round(np.clip(array / step, -1e15, 1e15))
    top = max(int(np.abs(wholes).max()), 1)
    if kind == "orthogonal":
        return _value(name, exact_points.orthogonal(array, len(str(top))), scope)
    if kind in SEMIDEFINITE_SETS:
        least = np.linalg.eigvalsh(wholes)[0] + (_EIGENVALUE_NOISE if kind == "psd" else -_EIGENVALUE_NOISE)
        wholes += max(math.ceil(-least), 0) * np.eye(len(wholes))
    exact = arrays.fractions(wholes.astype(int).tolist()) * unit
    return _value(name, arrays.onto(kind, exact, 2 * top), scope)


def simpler_entry(case: ExactValues, name: str, place: tuple[int, int], scope: Scope) -> Iterator[ExactValues]:
    """The case with one entry, and its mirror image in a symmetric matrix, round or shorter."""
    array = np.array(rows_of(case[name]), dtype=object)
    old = nearest_float(array[place])
    if not math.isfinite(old):
        return
    whole = math.trunc(old)
    options = {*_ROUND, whole, round(old), whole // 2, whole - (1 if whole > 0 else -1), abs(whole)}
    for digits in _DIGITS[:-1] if old else ():
        unit = Fraction(10) ** (math.floor(math.log10(abs(old))) + 1 - digits)
        options |= {(math.floor(Fraction(old) / unit) + k) * unit for k in (0, 1)}
    for option in sorted(option for option in options if _bits(option) < _bits(array[place])):
        changed = array.copy()
        changed[place] = Fraction(option)
        if _kind(name, scope) in SYMMETRIC:
            changed[place[::-1]] = Fraction(option)
        yield case | {name: _value(name, changed, scope)}


def whole_stacks(case: ExactValues, scope: Scope, rng: np.random.Generator, count: int) -> dict[str, Array]:
    """Many cases of the same sizes with small whole entries. Variables whose sets have few such stay as they are."""
    stacks = {name: np.repeat(floats_of(value)[None], count, axis=0) for name, value in case.items()}
    top = rng.choice([1, 1, 2, 2, 3, 5], (count, 1, 1))
    bottom = np.choose(rng.choice(3, (count, 1, 1), p=[0.5, 0.4, 0.1]), [-top, 0, 1])
    for k, name in enumerate(names := movable(scope)):
        kind, own = _kind(name, scope), stacks[name]
        if kind not in ("box", *SYMMETRIC):
            continue
        stack = rng.integers(bottom, top + 1, own.shape).astype(float)
        if kind in SYMMETRIC:
            mirrored = np.triu(stack) + np.triu(stack, 1).mT
            stack = mirrored if kind == "sym" else np.where(_is_definite(mirrored, kind), mirrored, stack @ stack.mT)
            stack += np.where(kind == "pd" and ~_is_definite(stack, kind), np.eye(len(own[0])), 0)
        # Sums of like arrays are nearly equal, or in the semidefinite order.
        alike = [other for other in names[:k] if name in scope.arrays and scope.arrays.get(other) == scope.arrays[name]]
        if alike:
            stack += np.where(rng.random((count, 1, 1)) < 1 / 3, stacks[alike[-1]], 0)
        stacks[name] = stack if name in scope.arrays else np.where(rng.random(own.shape) < 1 / 2, stack, own)
    return stacks


def _is_definite(stack: Array, kind: SetKind) -> NDArray[np.bool_]:
    least = np.linalg.eigvalsh(stack)[:, :1, None]
    return np.asarray(least > (-_EIGENVALUE_NOISE if kind == "psd" else _EIGENVALUE_NOISE))


def case_in_stacks(case: ExactValues, stacks: Mapping[str, Array], row: int, scope: Scope) -> ExactValues:
    """One of the ``whole_stacks`` as an exact case."""
    changed = {name: stack[row] for name, stack in stacks.items() if not (stack[row] == floats_of(case[name])).all()}
    return case | {name: _value(name, arrays.fractions(array.tolist()), scope) for name, array in changed.items()}
