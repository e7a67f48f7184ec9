"""Exports that are imported on first use, so that a command pays only for what it runs."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any


def exports(
    package: str, modules: Mapping[str, Sequence[str]], *, packages: Sequence[str] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's ``__getattr__`` and ``__dir__``, given the names that each of its modules supplies.

    Each of ``packages`` is itself exported, under the last part of its name. No other name may equal that of a
    module beside it, because importing the module would overwrite it.
    """
    homes = {name: module for module, names in modules.items() for name in names}
    submodules = {path.rpartition(".")[2]: path for path in packages}

    def load(name: str) -> Any:
        if name in submodules:
            return import_module(f"{package}.{submodules[name]}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{homes[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return load, lambda: sorted({*homes, *submodules})
