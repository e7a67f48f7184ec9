"""Record the entrywise operations that a function performs on NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Dtype = np.dtype[Any]
Substitutes = Mapping[str, Callable[..., Any]]
"""For the name of a ufunc, a function to record in its place. It may return None, to keep the ufunc."""


@dataclass(frozen=True, eq=False)
class Step:
    """One value: an argument if it has no ``operation``, and otherwise a ufunc or a like routine of its operands.

    An operand is a step or a NumPy scalar, and already has the type that the operation works in.
    """

    dtype: Dtype
    operation: Any = None
    operands: tuple[Any, ...] = ()

    @property
    def sources(self) -> list[Step]:
        return [operand for operand in self.operands if isinstance(operand, Step)]

    def run(self, values: Mapping[Step, Any], out: Any) -> None:
        self.operation(*[values[item] if isinstance(item, Step) else item for item in self.operands], out=out)


@dataclass(frozen=True)
class Tape:
    """The ``steps`` that lead from the ``arguments`` to a result, which is the last step."""

    arguments: tuple[Step, ...]
    steps: tuple[Step, ...]


def record(function: Callable[..., Any], dtypes: Sequence[Dtype], substitutes: Substitutes) -> Tape:
    """What the function does to arrays of these types. It may use ufuncs, ``where``, ``clip`` and ``astype``."""
    recorder, arguments = _Recorder(substitutes), tuple(map(Step, dtypes))
    with np.errstate(all="ignore"):
        result = _operand(function(*(_Traced(recorder, argument) for argument in arguments)))
    if not isinstance(result, Step) or result in arguments:
        result = result if isinstance(result, Step) else np.asarray(result)[()]
        result = Step(result.dtype, cast, (result,))
    return Tape(arguments, _in_order(result))


def cast(value: Any, out: Any) -> None:
    np.copyto(out, value, casting="unsafe")


def where(condition: Any, chosen: Any, other: Any, out: Any) -> None:
    out[...] = np.where(condition, chosen, other)


def branches(steps: Sequence[Step]) -> dict[Step, Step]:
    """The steps that serve only the first choice of a ``where``, each with the outermost such ``where``."""
    served: dict[Step, set[Step | None]] = {}
    found: dict[Step, Step] = {}
    for step in reversed(steps):
        owner, *others = served.get(step, [None])
        if owner is not None and not others:
            found[step] = owner
        for place, operand in enumerate(step.operands):
            if isinstance(operand, Step):
                is_choice = step.operation is where and place == 1
                served.setdefault(operand, set()).add(found.get(step, step if is_choice else None))
    return found


def _in_order(result: Step) -> tuple[Step, ...]:
    """The steps that the result needs, each just before its first use: a long sum then holds one term at a time."""
    done: dict[Step, None] = {}
    pending = [result]
    while pending:
        missing = [source for source in pending[-1].sources if source.operation and source not in done]
        if missing:
            pending.append(missing[0])
        else:
            done[pending.pop()] = None
    return tuple(done)


class _Recorder:
    """Makes steps. It reuses an equal one, and applies only rewritings that leave every rounding as it is."""

    def __init__(self, substitutes: Substitutes) -> None:
        self.substitutes = substitutes
        self._known: dict[tuple[Any, ...], Step] = {}

    def ufunc(self, ufunc: np.ufunc, operands: Sequence[Any]) -> Step:
        given = [float if _is_weak(operand) else operand.dtype for operand in operands]
        *wanted, dtype = ufunc.resolve_dtypes((*given, None))
        return self._simplified(ufunc, dtype, *map(self.typed, operands, wanted))

    def where(self, condition: Any, *choices: Any) -> Step:
        dtype = np.result_type(*(choice if _is_weak(choice) else choice.dtype for choice in choices))
        return self._step(where, dtype, self.typed(condition, np.dtype(bool)), *(self.typed(c, dtype) for c in choices))

    def routine(self, routine: Callable[[Any, Any], None], operand: Step) -> Step:
        return self._step(routine, operand.dtype, operand)

    def typed(self, operand: Any, dtype: Dtype) -> Any:
        if not isinstance(operand, Step):
            return dtype.type(operand)
        return operand if operand.dtype == dtype else self._step(cast, dtype, operand)

    def _simplified(self, ufunc: np.ufunc, dtype: Dtype, *operands: Any) -> Step:
        """Formulas write a − b as a + (−1)·b. The sign is carried outwards until a sum or a constant absorbs it."""
        if ufunc is np.negative and (inner := _negated(operands[0])):
            return inner
        for one, other in (operands, operands[::-1]) if ufunc in (np.add, np.multiply) else ():
            inner = _negated(one)
            if ufunc is np.add:
                if inner:
                    return self._step(np.subtract, dtype, other, inner)
            elif not isinstance(other, Step):
                if inner:
                    return self._simplified(ufunc, dtype, -other, inner)
                if abs(other) == 1:
                    return one if other == 1 else self._step(np.negative, dtype, one)
                return self._step(ufunc, dtype, other, one)
            elif inner:
                return self._simplified(np.negative, dtype, self._simplified(ufunc, dtype, inner, other))
        return self._step(ufunc, dtype, *operands)

    def _step(self, operation: Any, dtype: Dtype, *operands: Any) -> Step:
        # Bytes tell 0 from −0, and make NaN equal to itself.
        key = (operation, dtype, *(item if isinstance(item, Step) else item.tobytes() for item in operands))
        return self._known.setdefault(key, Step(dtype, operation, operands))


class _Traced(NDArrayOperatorsMixin):
    """What the function gets in place of an array."""

    def __init__(self, recorder: _Recorder, step: Step) -> None:
        self._recorder, self.step, self.dtype = recorder, step, step.dtype

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # The only ``out`` that can be recorded is that of ``a += b``, which names its result a anyway.
        out = options.pop("out", inputs)
        if method != "__call__" or options or out[0] is not inputs[0]:
            return NotImplemented
        substitute = self._recorder.substitutes.get(ufunc.__name__)
        if substitute and (value := substitute(*inputs)) is not None:
            return value
        return _Traced(self._recorder, self._recorder.ufunc(ufunc, list(map(_operand, inputs))))

    def __array_function__(self, function: Any, _: object, arguments: Sequence[Any], options: object) -> Any:
        if function is np.where:
            return _Traced(self._recorder, self._recorder.where(*map(_operand, arguments)))
        if function is np.clip:
            return np.minimum(np.maximum(*arguments[:2]), arguments[2])
        if function in (np.zeros_like, np.ones_like):
            return self.dtype.type(function is np.ones_like)
        return NotImplemented

    def __pow__(self, exponent: Any) -> Any:
        return self * self if type(exponent) is int and exponent == 2 else super().__pow__(exponent)

    def __bool__(self) -> bool:
        raise TypeError("a fused function cannot branch on its arguments")

    def through(self, routine: Callable[[Any, Any], None]) -> _Traced:
        """For the processor: the result, in the same type, that ``routine(x, out)`` writes. ``out`` may be ``x``."""
        return _Traced(self._recorder, self._recorder.routine(routine, self.step))

    def astype(self, dtype: Any, *, copy: bool = True) -> _Traced:
        return _Traced(self._recorder, self._recorder.typed(self.step, np.dtype(dtype)))


def _operand(value: Any) -> Any:
    if isinstance(value, _Traced):
        return value.step
    if isinstance(value, (bool, np.ndarray)):
        return np.reshape(value, ())[()]
    return float(value) if isinstance(value, int) else value


def _is_weak(operand: Any) -> bool:
    """Whether it takes the other operand's type, as Python's floats do and NumPy's do not."""
    return type(operand) is float


def _negated(operand: Any) -> Step | None:
    return operand.operands[0] if isinstance(operand, Step) and operand.operation is np.negative else None
