"""Running the command line, in this process or as a real one."""

import csv
import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from plaintree.cli import main

LOANS = Path(__file__).parents[1] / "examples" / "loans.csv"
ALGORITHMS = ["auto", "cart", "id3", "c45"]
COMMAND = [sys.executable, "-m", "plaintree"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def column(self, name):
        return [row[name] for row in self.rows]


def attempt(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    out.flush()
    return Result(status, out.buffer.getvalue().decode(), err.getvalue())


def run(*arguments):
    result = attempt(*arguments)
    assert result.status == 0, result.err
    return result


def refusal(*arguments):
    """The one message of a command that must fail with status 2 and no result."""
    status, out, err = attempt(*arguments)
    messages = [line for line in err.splitlines() if not line.startswith(("Note: ", "Compiling"))]
    assert (status, out, len(messages)) == (2, "", 1), err
    assert messages[0].startswith("Error: ")
    return messages[0]


def spawn(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)


def write_csv(path, columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path
