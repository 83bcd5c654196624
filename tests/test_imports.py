"""Imports go one way: from the interfaces down to the schema."""

import ast
from pathlib import Path

import pytest

import plaintree

PACKAGE = Path(plaintree.__file__).parent
LAYERS = [
    ["errors", "atomic", "kernel"],
    ["limits", "schema", "threads"],
    ["table", "files"],
    ["tree"],
    ["learn", "show", "export"],
    ["judge"],
    ["scale"],
    ["estimators", "cli"],
    ["__init__", "__main__"],
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
# A Tree's methods call its readers, and import them only then.
WHEN_CALLED = {"tree/model.py": {"show", "export", "scale"}, "tree/findings.py": {"show"}}
OWNERS = {"sklearn": {"estimators"}, "numba": {"kernel", "learn", "cli"}, "pyspark": {"scale"}}


@pytest.mark.parametrize("path", [p.relative_to(PACKAGE).as_posix() for p in PACKAGE.rglob("*.py")])
def test_direction_of_imports(path):
    own = path.partition("/")[0].removesuffix(".py")
    module = ast.parse((PACKAGE / path).read_text("utf-8"))
    for statement in ast.walk(module):
        if isinstance(statement, ast.Import):
            names = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            names = [f"{statement.module}.{alias.name}" for alias in statement.names]
        else:
            continue
        for name in names:
            library, part, *_ = [*name.split("."), ""]
            assert own in OWNERS.get(library, {own}), name
            excused = statement not in module.body and part in WHEN_CALLED.get(path, ())
            if library == "plaintree" and part in HEIGHT and part != own and not excused:
                assert HEIGHT[part] < HEIGHT[own], name
