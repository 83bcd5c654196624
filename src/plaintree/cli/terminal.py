"""Results go to standard output. Notes, and progress on a terminal, go to standard error."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

_progress_line = ""


def progress(stage: str, share: float | None = None) -> None:
    """Show what is being done, on one line that the next output replaces."""
    if sys.stderr.isatty():
        line = f"{stage}..." if share is None else f"{stage}... {share:.0%}"
        _show_progress(line[: shutil.get_terminal_size().columns - 1])


@contextmanager
def progress_shown() -> Iterator[None]:
    try:
        yield
    finally:
        clear_progress()


def clear_progress() -> None:
    _show_progress("")


def _show_progress(line: str) -> None:
    global _progress_line
    if line != _progress_line:
        _write_aside(f"\r{line.ljust(len(_progress_line))}" + ("" if line else "\r"))
        _progress_line = line


def _write_aside(text: str) -> None:
    with suppress(OSError):  # Work goes on, though no one reads the notes.
        sys.stderr.write(text)
        sys.stderr.flush()


def show(text: str) -> None:
    clear_progress()
    sys.stdout.write(text if text.endswith("\n") else f"{text}\n")
    sys.stdout.flush()


def tell(line: str) -> None:
    """One line on standard error. Users' text in it cannot act on the terminal."""
    stage = _progress_line
    clear_progress()
    _write_aside("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) + "\n")
    _show_progress(stage)


def note(notes: Iterable[str]) -> None:
    for line in notes:
        tell(f"Note: {line}")


def warn(message: str) -> None:
    note([as_options(message)])


def as_options(message: str) -> str:
    """A message of the Python interface, with its remedy as the command line spells it."""
    message = re.sub(r"categorical=\[(.+?)\]", r"--categorical \1", message)
    message = message.replace("as `positive`", "with --positive")
    message = message.replace("objective='probability'", "--objective probability")
    message = re.sub("^positive names", "--positive names", message)
    return message.replace("in `categorical`", "with --categorical")


def has_colour() -> bool:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return wanted and sys.stdout.isatty()


@contextmanager
def compiling_announced() -> Iterator[None]:
    """Say so if Numba has to compile. It sends no such event for code that it has cached."""
    from numba.core import event

    class Announcer(event.Listener):
        told = False

        def on_start(self, _: event.Event) -> None:
            if not self.told:
                self.told = True
                tell("Compiling plaintree's inner loops for this machine. This happens once.")

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
