"""A copy of a claim that finds ball versions of NumPy's and ``math``'s functions, and integers that cannot overflow.

The original is untouched.
"""

from __future__ import annotations

import contextlib
import dis
import math
import operator
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from flint import arb

from verification.claims.judge.ball_numbers import ABSORBING, FUNCTIONS, Precise, TypedFloat, ball_of, spend


def _on_balls(function: Callable[..., arb]) -> Callable[..., object]:
    def lifted(*args: object) -> Precise:
        balls = [ball_of(arg) for arg in args]
        return Precise(function(*balls) if all(ball.is_finite() for ball in balls) else arb.nan())

    return lambda *args: np.frompyfunc(lifted, len(args), 1)(*args)


_BALL_FUNCTIONS: dict[str, Callable[..., arb]] = {
    **FUNCTIONS,
    **{name.replace("arc", "a"): function for name, function in FUNCTIONS.items()},
    **{name: operator.methodcaller(name) for name in ("erf", "erfc", "gamma")},
    "log": lambda x, base=None: x.log() if base is None else x.log() / base.log(),
    **dict.fromkeys(("lgamma", "gammaln"), lambda x: x.lgamma() if x > 0 else abs(x.gamma()).log()),
    "beta": lambda x, y: x.gamma() * y.gamma() / (x + y).gamma(),
    "expit": lambda x: 1 / (1 + (-x).exp()),
    "exp2": lambda x: arb(2) ** x,
    "logaddexp": lambda x, y: (x.exp() + y.exp()).log(),
    "ndtr": lambda x: (-x / arb(2).sqrt()).erfc() / 2,
    "hypot": lambda *xs: sum((x * x for x in xs), arb(0)).sqrt(),
}


def _whole(value: object) -> int:
    integer = ball_of(value).unique_fmpz()
    if integer is None:
        raise TypeError("a whole number is needed")
    return int(integer)


def _counting(function: Callable[..., int]) -> Callable[..., object]:
    def count(*args: Any) -> int | Precise:
        if not any(isinstance(arg, Precise) for arg in args):
            return function(*args)
        return Precise(arb(function(*map(_whole, args))))

    return count


_LIFTED: dict[str, Callable[..., object]] = {
    **{name: _on_balls(function) for name, function in _BALL_FUNCTIONS.items()},
    "pow": pow,
    "fsum": sum,
}
_COUNTING = (math.factorial, math.comb, math.perm)


def _range(*ends: Any) -> range | list[Precise]:
    """A range whose members are balls if its ends are, so that a sum over it is not worked out in floats."""
    members = range(*(_whole(end) if isinstance(end, Precise) else end for end in ends))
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


# NumPy's functions that can overflow an integer, and those whose integers are indices.
_ARITHMETIC = {"prod", "cumprod", "sum", "cumsum", "dot", "outer", "power", "pow", "square", "multiply", "left_shift"}
_INDICES = ("arg", "searchsorted", "flatnonzero")


def _lifted_numpy(function: Any) -> Callable[..., Any]:
    name = function.__name__

    def call(*args: Any, **options: Any) -> object:
        if name in _ARITHMETIC:
            operands = 1 if name.endswith(("prod", "sum")) else 2
            args = (*(np.asarray(_unbounded(np.asarray(arg))) for arg in args[:operands]), *args[operands:])
        return _unbounded(function(*args, **options))

    return function if name.startswith(_INDICES) else _arange if name == "arange" else call


class _LiftedModule:
    """A module whose members are lifted as they are asked for."""

    def __init__(self, module: ModuleType, lift: Callable[[object], object]) -> None:
        self._module, self._lift = module, lift

    def __getattr__(self, name: str) -> object:
        member = vars(self)[name] = self._lift(getattr(self._module, name))
        return member


_NUMPY_FUNCTIONS: Any = (np.ufunc, BuiltinFunctionType, FunctionType, type(np.prod), type(np.arange))
_BUILTINS = {"float": lambda x: x if isinstance(x, Precise) else float(x), "range": _range}


def lifted(claim: Callable[..., Any]) -> Callable[..., Any]:
    """The copy. The functions of its own module that it calls are copied too."""
    if isinstance(claim, partial):
        return partial(lifted(claim.func), *claim.args, **claim.keywords)
    if not isinstance(claim, FunctionType):
        return claim
    namespace: dict[str, object] = dict(_BUILTINS)
    copies: dict[FunctionType, FunctionType] = {}

    def lift(value: object) -> object:
        if isinstance(value, ModuleType) and value.__name__ in ("math", "numpy", "scipy", "scipy.special"):
            return _LiftedModule(value, lift)
        if isinstance(value, (np.ufunc, BuiltinFunctionType)) and _is_library_function(value):
            return _LIFTED[value.__name__]
        if isinstance(value, BuiltinFunctionType) and value in _COUNTING:
            return _counting(value)
        if isinstance(value, type) and issubclass(value, np.integer):
            return int
        if isinstance(value, _NUMPY_FUNCTIONS) and getattr(np, value.__name__, None) is value:
            return _lifted_numpy(value)
        if not isinstance(value, FunctionType) or value.__globals__ is not claim.__globals__:
            return _unbounded(value)
        if value not in copies:
            cells = tuple(CellType() for _ in value.__closure__ or ())
            code = _with_typed_floats(value.__code__)
            copies[value] = FunctionType(code, namespace, value.__name__, value.__defaults__, cells)
            copies[value].__kwdefaults__ = value.__kwdefaults__
            for cell, original in zip(cells, value.__closure__ or (), strict=True):
                with contextlib.suppress(ValueError):  # a variable that has no value yet
                    cell.cell_contents = lift(original.cell_contents)
        return copies[value]

    namespace.update({name: lift(value) for name, value in list(claim.__globals__.items())})
    return lift(claim)  # type: ignore[return-value]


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


def _is_library_function(value: np.ufunc | BuiltinFunctionType) -> bool:
    return value.__name__ in _LIFTED and (isinstance(value, np.ufunc) or value.__module__ == "math")
