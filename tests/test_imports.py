"""Imports go one way: from the interfaces down to the schema."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import plaintree

PACKAGE = Path(plaintree.__file__).parent
LAYERS = [
    ["errors", "atomic", "kernel", "typeset", "values", "letter_case", "progress"],
    ["limits", "schema", "threads"],
    ["files"],
    ["table"],
    ["tree"],
    ["learn", "show", "export"],
    ["judge"],
    ["scale"],
    ["fitting"],
    ["assessing", "monitoring"],
    ["editing", "sklearn_trees"],
    ["estimators", "cli"],
    ["__main__"],
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
OWNERS = {"sklearn": {"estimators"}, "numba": {"kernel", "learn", "cli"}, "pyspark": {"scale"}}
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"  # It names everything, and imports it on first use.
}


def imports_of(module):
    """All that it imports, even inside a function; but a Tree's methods may call its readers."""
    source = ast.parse(SOURCES[module].read_text("utf-8"))
    for statement in source.body if module == "plaintree.tree.model" else ast.walk(source):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                inner = f"{statement.module}.{alias.name}"
                yield inner if inner in SOURCES else statement.module


@pytest.mark.parametrize("module", SOURCES)
def test_direction_of_imports(module):
    own = module.split(".")[1]
    for name in imports_of(module):
        library, part, *_ = [*name.split("."), ""]
        assert own in OWNERS.get(library, {own}), name
        if library == "plaintree" and part not in ("", own):
            assert HEIGHT[part] < HEIGHT[own], name


def test_no_import_runs_in_a_circle():
    graph = {module: set(imports_of(module)) & SOURCES.keys() for module in SOURCES}
    assert set(TopologicalSorter(graph).static_order()) == set(SOURCES)


def test_no_two_files_or_classes_share_a_name():
    names = Counter(path.name for path in SOURCES.values() if path.name != "__init__.py")
    for path in SOURCES.values():
        body = ast.parse(path.read_text("utf-8")).body
        names.update(part.name for part in body if isinstance(part, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
