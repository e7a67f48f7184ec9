"""The stand-in against the real CuPy package, which can be inspected on a machine with no GPU."""

import ast
import importlib.util
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

from tests import cupy_standin as standin

pytestmark = [
    pytest.mark.skipif(importlib.util.find_spec("cupy") is None, reason="needs the CuPy package"),
    pytest.mark.filterwarnings("ignore"),
]


def public(holder):
    return {name for name in vars(holder) if not name.startswith("_")}


def parameters(function):
    """The names of the parameters. A compiled function has them on its docstring's first line."""
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        listed = re.search(r"\((.*)\)", function.__doc__.strip().splitlines()[0])[1]
        return [item.split("=")[0].split(":")[0].split()[-1] for item in listed.split(",") if item.strip() != "*"]


@pytest.mark.parametrize("name", [name for name in standin.MODULES if name != "cupyx.scipy.linalg"])
def test_every_name_exists(name):
    real = import_module(name)
    submodules = {child.rpartition(".")[2] for child in standin.MODULES if child.rpartition(".")[0] == name}
    assert not [member for member in public(standin.MODULES[name]) - submodules if not hasattr(real, member)]


def test_every_method_exists():
    import cupy

    for ours, real in (
        (standin.ndarray, cupy.ndarray),
        (standin.Generator, cupy.random.Generator),
        (standin.MemoryPool, cupy.cuda.MemoryPool),
    ):
        assert public(ours) <= set(dir(real))
    assert hasattr(cupy.cuda.Device, "mem_info")


def test_our_own_signatures_begin_as_cupys_do():
    import cupy
    import cupyx

    pairs = [(standin.asarray, cupy.asarray), (standin.asnumpy, cupy.asnumpy)]
    pairs += [(getattr(standin.Generator, n), getattr(cupy.random.Generator, n)) for n in public(standin.Generator)]
    for ours, real in pairs:
        assert parameters(real)[: len(parameters(ours))] == parameters(ours)
    assert "linalg" in parameters(cupyx.errstate)
    assert parameters(cupy.random.Philox4x3210) == parameters(standin.Philox4x3210)


def test_the_triangular_solver_takes_our_arguments():
    # Its module loads cuBLAS, which may be absent, so its source is read instead.
    import cupyx

    source = Path(cupyx.__file__).with_name("scipy") / "linalg" / "_solve_triangular.py"
    (real,) = (n for n in ast.parse(source.read_text()).body if getattr(n, "name", "") == "solve_triangular")
    names, ours = [argument.arg for argument in real.args.args], parameters(standin.solve_triangular)
    assert names[:4] == ours[:4]
    assert set(ours) <= set(names)


def test_every_keyword_that_the_stand_in_lets_through_is_cupys():
    import cupy
    import numpy as np

    strays = {}
    for name in (*standin.FUNCTIONS, *standin.JOINS, *standin.CREATORS):
        try:
            offered, real = (inspect.signature(getattr(xp, name)).parameters for xp in (np, cupy))
        except ValueError:
            continue
        optional = {key for key, p in offered.items() if p.default is not p.empty and p.kind != p.POSITIONAL_ONLY}
        if stray := optional - set(real) - standin.refused_keywords(name):
            strays[name] = stray
    assert not strays


def test_the_real_package_runs_or_explains_why_not():
    from theorycalc.core.errors import InputError
    from verification.montecarlo.backends import get_backend

    try:
        outcome = get_backend("cupy").name
    except InputError as error:
        outcome = str(error)
    assert outcome == "cupy" or "found no working GPU" in outcome
