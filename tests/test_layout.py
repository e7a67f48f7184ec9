"""The two packages have no circle of imports among their files, and no class name twice."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def trees():
    """Each file's syntax tree by its dotted path, in which a package's own file is ``package.__init__``."""
    paths = [path for package in ("theorycalc", "verification") for path in sorted((ROOT / package).rglob("*.py"))]
    assert paths
    return {".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes()) for path in paths}


def running_imports(node):
    """The import statements at any depth, but for those that only a type checker reads."""
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        yield node
    for_types = isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
    for child in node.orelse if for_types else ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from running_imports(child)


def imported_files(name, trees):
    for node in running_imports(trees[name]):
        for alias in node.names:
            modules = [alias.name]
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                modules = [f"{base}.{alias.name}", base]
            files = [file for module in modules for file in (module, f"{module}.__init__") if file in trees]
            yield from files[:1]


def circle(trees):
    try:
        TopologicalSorter({name: list(imported_files(name, trees)) for name in trees}).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def repeated_classes(trees):
    homes = defaultdict(list)
    for name, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(name)
    return {name: files for name, files in homes.items() if len(files) > 1}


def test_no_files_import_each_other_in_a_circle(trees):
    assert circle(trees) == []


def test_no_class_name_is_defined_twice(trees):
    assert repeated_classes(trees) == {}


@pytest.mark.parametrize(
    ("source", "closes"),
    [
        ("import p.a", True),
        ("from . import a", True),
        ("def f():\n    from p.a import g", True),
        ("if TYPE_CHECKING:\n    import p.a", False),
        ("if TYPE_CHECKING:\n    pass\nelse:\n    import p.a", True),
    ],
)
def test_a_circle_is_found_however_it_is_written(source, closes):
    assert bool(circle({"p.a": ast.parse("from p import b"), "p.b": ast.parse(source)})) == closes


def test_a_repeated_class_is_found():
    tree = ast.parse("class A: ...")
    assert repeated_classes({"p.a": tree, "p.b": tree}) == {"A": ["p.a", "p.b"]}
