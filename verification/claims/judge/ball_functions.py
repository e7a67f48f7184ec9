"""A copy of a claim that finds ball versions of its libraries' functions, and integers that cannot overflow."""

from __future__ import annotations

import dis
import math
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, MethodType
from typing import Any

import numpy as np
from flint import arb

from verification.claims.judge.ball_library import ELEMENTWISE, OTHERS, BallNormal
from verification.claims.judge.ball_numbers import ABSORBING, Precise, TypedFloat, rounded, spend, whole
from verification.claims.judge.copies import copied, home_of, is_library_function
from verification.claims.judge.disturbance import ARITHMETIC, Disturbed


def _counting(function: Callable[..., int]) -> Callable[..., object]:
    def count(*args: Any) -> int | Precise:
        if not any(isinstance(arg, Precise) for arg in args):
            return function(*args)
        return Precise(arb(function(*map(whole, args))))

    return count


_COUNTING = (math.factorial, math.comb, math.perm)


def _range(*ends: Any) -> range | list[Precise]:
    """A range whose members are balls if its ends are, so that a sum over it is not worked out in floats."""
    members = range(*(whole(end) if isinstance(end, Precise) else end for end in ends))
    spend(len(members))
    return [Precise(arb(k)) for k in members] if any(isinstance(end, Precise) for end in ends) else members


def _arange(*ends: Any) -> object:
    if any(isinstance(end, float) for end in ends):
        return np.arange(*ends)
    return np.array(_range(*ends), dtype=object)


def _unbounded(value: object) -> object:
    """The value with Python's integers in place of NumPy's, which wrap around in silence."""
    if isinstance(value, np.integer):
        return int(value)
    return value.astype(object) if isinstance(value, np.ndarray) and value.dtype.kind in "iu" else value


# NumPy's functions whose integers are indices.
_INDICES = ("arg", "searchsorted", "flatnonzero")


def _lifted_numpy(function: Any) -> Callable[..., Any]:
    name, in_floats = function.__name__, Disturbed(function)

    def call(*args: Any, **options: Any) -> object:
        if name in ARITHMETIC:
            operands = 1 if name.endswith(("prod", "sum")) else 2
            args = (*(np.asarray(_unbounded(np.asarray(arg))) for arg in args[:operands]), *args[operands:])
        return _unbounded(in_floats(*args, **options))

    return function if name.startswith(_INDICES) else _arange if name == "arange" else call


class _Conversion:
    """``int`` or ``float`` for balls, which still serves as a dtype and in ``isinstance``."""

    def __init__(self, kind: type, convert: Callable[..., object]) -> None:
        self._kind, self._convert, self.dtype = kind, convert, np.dtype(kind)

    def __call__(self, *args: Any) -> object:
        return self._convert(*args)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._kind)


def _int(value: Any, *base: int) -> object:
    return rounded("trunc", value) if isinstance(value, (Precise, float)) else int(value, *base)


def _round(value: Any, *digits: int) -> object:
    return rounded("rint", value) if isinstance(value, (Precise, float)) and not digits else round(value, *digits)


_BUILTINS = {
    "float": _Conversion(float, lambda x: x if isinstance(x, Precise) else float(x)),
    "int": _Conversion(int, _int),
    "round": _round,
    "range": _range,
}


def _with_options_in_floats(on_balls: Callable[..., Any], function: Any) -> Callable[..., Any]:
    return lambda *args, **options: function(*args, **options) if options else on_balls(*args)


def _is_normal(value: object) -> bool:
    return type(value).__name__ == "norm_gen" and type(value).__module__.startswith("scipy.stats")


def _stand_in(value: Any) -> object:
    if isinstance(value, type) and issubclass(value, np.integer):
        return int
    if any(value is builtin for builtin in (int, float, round)):
        return _BUILTINS[value.__name__]
    if _is_normal(value):
        return BallNormal()
    if not is_library_function(value):
        return _unbounded(value)
    name, home = value.__name__, home_of(value)
    if name in ELEMENTWISE and (isinstance(value, np.ufunc) or home == "math"):
        return ELEMENTWISE[name]
    if isinstance(value, BuiltinFunctionType) and value in _COUNTING:
        return _counting(value)
    if not isinstance(value, MethodType) and (other := OTHERS.get((".".join(home.split(".")[:2]), name))):
        return _with_options_in_floats(other, Disturbed(value))
    return _lifted_numpy(value) if getattr(np, name, None) is value else Disturbed(value)


def lifted(claim: Callable[..., Any]) -> Callable[..., Any]:
    """The copy. A library's function that has no ball version stays in floats, which a trial may disturb."""
    return copied(claim, _stand_in, _BUILTINS, _with_typed_floats)


def _with_typed_floats(code: CodeType) -> CodeType:
    """The code with its 0.0 and 1.0 marked as exact, unless the compiler worked them out from a longer expression."""
    folded = [
        step.argval
        for step in dis.get_instructions(code)
        if (span := step.positions) and (span.end_col_offset or 0) - (span.col_offset or 0) > len("-1.0")
        if isinstance(step.argval, float)
    ]

    def marked(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _with_typed_floats(constant)
        if isinstance(constant, float) and abs(constant) in ABSORBING and constant not in folded:
            return TypedFloat(constant)
        return constant

    return code.replace(co_consts=tuple(map(marked, code.co_consts)))
