"""Messages are written for Python, and the command line respells their remedies as its options."""

import re
from pathlib import Path

import pytest
from command_line import attempt

import plaintree
from plaintree.cli.terminal import as_options

THREE_CLASSES = "x,y\n" + "".join(f"{at / 4},{'abc'[at % 3]}\n" for at in range(60))
CASES = [
    (THREE_CLASSES, "--cutoff 0.3", "Name one with --positive,"),
    (THREE_CLASSES, "--positive d", "--positive names the class 'd'"),
    (THREE_CLASSES, "--max-depth 0", "--max-depth must be a whole number"),
    (
        THREE_CLASSES,
        "--algorithm id3",
        "with --categorical",
    ),
    ("x,y\n" + "1,a\n1,a\n1,b\n" * 20, "--recall 0.9", "--objective probability"),
    (f"x,y\n{2**60},a\n{2**60 + 1},b\n5,a\n", "", "--categorical 'x'"),
]
PYTHON_SPELLING = re.compile(r"`(?:categorical|positive)`|categorical=|objective=")


@pytest.mark.parametrize(("table", "options", "remedy"), CASES, ids=[case[2] for case in CASES])
def test_a_remedy_is_an_option(table, options, remedy, tmp_path):
    (path := tmp_path / "table.csv").write_text(table)
    said = attempt("fit", path, *options.split()).err
    assert remedy in said and not PYTHON_SPELLING.search(said)


def test_every_python_spelling_in_a_message_is_respelled():
    source = Path(plaintree.__file__).parent
    messages = [
        line
        for path in source.rglob("*.py")
        if path.parent.name != "cli"
        for line in re.sub(r'(?s)""".*?"""', "", path.read_text("utf-8")).splitlines()
        if any(map(PYTHON_SPELLING.search, re.findall(r'"[^"]*"', line)))
    ]
    assert len(messages) > 8
    assert [line for line in messages if PYTHON_SPELLING.search(as_options(line))] == []
