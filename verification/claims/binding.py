"""Call a user's function with the variables that it names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from theorycalc.core.errors import InputError, quoted
from theorycalc.core.floats import EVERY_INTEGER


def describe(function: object) -> str:
    """A claim's title: the first line of its docstring, or its name."""
    name = getattr(function, "__name__", "<lambda>")
    return "claim" if name == "<lambda>" else (function.__doc__ or name).strip().split("\n")[0]


def bind(what: str, function: object, names: list[str], leading: int = 0) -> Callable[..., Any]:
    """The function, called with ``leading`` arguments and then a case, of which it gets the variables it names."""
    if not callable(function):
        raise InputError(f"{what} must be a Python function, but it is {quoted(function)}.")
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        raise InputError(f"{what} must name its variables. Wrap {quoted(function)} in a lambda.") from None
    if len(parameters) < leading:
        raise InputError(f"{what} must take at least {leading} arguments, but it takes {len(parameters)}.")
    parameters = parameters[leading:]
    for p in parameters:
        if p.name not in names and p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL):
            raise InputError(f"the variable {quoted(p.name)} of {what} has no range. Add it to the domain.")
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
    wanted = names if takes_all else [p.name for p in parameters if p.name in names]
    return lambda *args: function(*args[:-1], **{name: args[-1][name] for name in wanted})


def bind_condition(given: object, names: list[str]) -> Callable[..., Any]:
    return (lambda case: True) if given is None else bind("given", given, names)


def sides_of(answer: Any) -> tuple[Any, Any, Any]:
    """The left side, the right side and their stated error, or None. A true bool is 0 ≤ ½, and a false one 1 ≤ ½."""
    if is_boolean(answer):
        return int(not np.all(answer)), 0.5, None
    if not isinstance(answer, (tuple, list)) or len(answer) not in (2, 3):
        raise InputError(f"the claim must return (left, right), (left, right, error) or a bool, not {quoted(answer)}.")
    return answer[0], answer[1], answer[2] if len(answer) == 3 else None


def is_undefined(fault: Exception) -> bool:
    """Whether the error only says that a function has no value there, as ``math.log(0)`` does."""
    return isinstance(fault, ZeroDivisionError) or "domain" in str(fault) or "expected a" in str(fault)


def outgrows_numpy(fault: Exception, values: Mapping[str, Any]) -> bool:
    """Whether the error is an overflow, or may come of an int too large for NumPy, as in ``np.log(10**20)``."""
    if isinstance(fault, OverflowError):
        return True
    is_refusal = isinstance(fault, (TypeError, AttributeError, ValueError)) and not is_undefined(fault)
    return is_refusal and any(isinstance(value, int) and abs(value) > EVERY_INTEGER for value in values.values())


def is_boolean(answer: object) -> bool:
    return isinstance(answer, (bool, np.bool_)) or getattr(answer, "dtype", None) == np.bool_
