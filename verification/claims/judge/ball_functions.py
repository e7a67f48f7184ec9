"""A copy of a claim that finds ball versions of ``math``'s functions under their names. The original is untouched."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from flint import arb

from verification.claims.judge.ball_numbers import FUNCTIONS, Precise, ball_of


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
    "lgamma": lambda x: abs(x.gamma()).log(),
    "ndtr": lambda x: (-x / arb(2).sqrt()).erfc() / 2,
    "hypot": lambda *xs: sum((x * x for x in xs), arb(0)).sqrt(),
}
_LIFTED = {name: _on_balls(function) for name, function in _BALL_FUNCTIONS.items()} | {"pow": pow, "fsum": sum}


def _whole(value: object) -> int:
    integer = ball_of(value).unique_fmpz()
    if integer is None:
        raise TypeError("the ends of a range must be whole numbers")
    return int(integer)


def _range(*ends: Any) -> range | list[Precise]:
    """A range whose members are balls if its ends are, so that a sum over it is not worked out in floats."""
    if not any(isinstance(end, Precise) for end in ends):
        return range(*ends)
    return [Precise(arb(k)) for k in range(*(_whole(end) for end in ends))]


_BUILTINS = {"float": lambda x: x if isinstance(x, Precise) else float(x), "range": _range}


def lifted(claim: Callable[..., Any]) -> Callable[..., Any]:
    """The copy. The functions of its own module that it calls are copied too."""
    if not isinstance(claim, FunctionType):
        return claim
    namespace: dict[str, object] = dict(_BUILTINS)
    copies: dict[FunctionType, FunctionType] = {}

    def lift(value: object) -> object:
        if isinstance(value, ModuleType) and value.__name__ in ("math", "scipy.special"):
            return SimpleNamespace(**{name: lift(member) for name, member in vars(value).items() if name[0] != "_"})
        if isinstance(value, (np.ufunc, BuiltinFunctionType)) and _is_library_function(value):
            return _LIFTED[value.__name__]
        if not isinstance(value, FunctionType) or value.__globals__ is not claim.__globals__:
            return value
        if value not in copies:
            cells = tuple(CellType() for _ in value.__closure__ or ())
            copies[value] = FunctionType(value.__code__, namespace, value.__name__, value.__defaults__, cells)
            copies[value].__kwdefaults__ = value.__kwdefaults__
            for cell, original in zip(cells, value.__closure__ or (), strict=True):
                with contextlib.suppress(ValueError):  # a variable that has no value yet
                    cell.cell_contents = lift(original.cell_contents)
        return copies[value]

    namespace.update({name: lift(value) for name, value in list(claim.__globals__.items())})
    return lift(claim)  # type: ignore[return-value]


def _is_library_function(value: np.ufunc | BuiltinFunctionType) -> bool:
    return value.__name__ in _LIFTED and (isinstance(value, np.ufunc) or value.__module__ == "math")
