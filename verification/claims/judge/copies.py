"""A copy of a user's function that finds stand-ins for the libraries it calls.

The original keeps its code and its names. The two share its dictionaries and lists, so what a call of the copy adds to
one of those is taken out again.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial, wraps
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = ("math", "numpy", "scipy")

Lift = Callable[[Any], Any]


class Proxy:
    """A module or an object whose members are replaced as they are asked for."""

    def __init__(self, original: Any, lift: Lift) -> None:
        self._original, self._lift = original, lift

    def __getattr__(self, name: str) -> object:
        member = vars(self)[name] = self._lift(getattr(self._original, name))
        return member

    def __call__(self, *args: Any, **options: Any) -> object:
        return self._lift(self._original(*args, **options))


def home_of(value: object) -> str:
    """The name of the module that a function, a method or an object comes from."""
    owner = getattr(value, "__self__", None)
    if isinstance(value, np.ufunc) or isinstance(owner, np.ufunc):
        return "numpy" if getattr(np, getattr(owner or value, "__name__", ""), None) else "scipy.special"
    return str(value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", ""))


def is_library_function(value: object) -> bool:
    """Whether the value is a function or a method of ``math``, NumPy or SciPy."""
    is_function = callable(value) and not isinstance(value, (type, Proxy)) and hasattr(value, "__name__")
    return is_function and home_of(value).partition(".")[0] in _LIBRARIES


def _has_library_members(value: object) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES
    return type(value).__module__.startswith("scipy.stats") and hasattr(value, "cdf")


def copied(
    function: Callable[..., Any], stand_in: Lift, builtins: Mapping[str, object], recode: Callable[[CodeType], CodeType]
) -> Callable[..., Any]:
    """The copy, in which the functions of its own module that it calls are copied too.

    Every other value that it looks up, in a library's modules and distributions too, goes through ``stand_in``.
    """
    if isinstance(function, partial):
        return partial(copied(function.func, stand_in, builtins, recode), *function.args, **function.keywords)
    if not isinstance(function, FunctionType):
        return function
    namespace = dict(builtins)
    copies: dict[FunctionType, FunctionType] = {}

    def lift(value: object) -> object:
        if not isinstance(value, FunctionType) or value.__globals__ is not function.__globals__:
            replaced = stand_in(value)
            return Proxy(value, lift) if replaced is value and _has_library_members(value) else replaced
        if value not in copies:
            cells = tuple(CellType() for _ in value.__closure__ or ())
            copies[value] = FunctionType(recode(value.__code__), namespace, value.__name__, value.__defaults__, cells)
            copies[value].__kwdefaults__ = value.__kwdefaults__
            for cell, original in zip(cells, value.__closure__ or (), strict=True):
                with contextlib.suppress(ValueError):  # a variable that has no value yet
                    cell.cell_contents = lift(original.cell_contents)
        return copies[value]

    namespace.update({name: lift(value) for name, value in list(function.__globals__.items())})
    return _forgetting(lift(function), _containers(function))  # type: ignore[no-any-return]


def _containers(function: FunctionType) -> list[Any]:
    """The plain dictionaries and lists that the function names, or the functions of its module that it names."""
    found: dict[int, Any] = {}
    pending: list[Any] = [function]
    while pending:
        if id(value := pending.pop()) in found:
            continue
        found[id(value)] = value
        if isinstance(value, CodeType):
            pending += [*value.co_consts, *map(function.__globals__.get, value.co_names)]
        elif isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            pending += [value.__code__, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            for cell in value.__closure__ or ():
                with contextlib.suppress(ValueError):
                    pending.append(cell.cell_contents)
    return [value for value in found.values() if type(value) in (dict, defaultdict, list)]


def _forgetting(function: Any, containers: list[Any]) -> Any:
    """The function, after which the containers lose what it has added: a cache must keep none of our numbers."""

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        lengths = list(map(len, containers))
        try:
            return function(*args, **options)
        finally:
            for container, length in zip(containers, lengths, strict=True):
                while len(container) > length:
                    container.pop() if isinstance(container, list) else container.popitem()

    return call if containers else function
