"""Results go to standard output. Notes, and progress on a terminal, go to standard error."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, RLock, Thread

_TICK = 1.0  # Seconds.


class _ProgressLine:
    """One line on a terminal, which the next output replaces. Any thread may change it."""

    def __init__(self) -> None:
        self.lock, self.stage, self._shown, self._since = RLock(), "", "", 0.0

    def set(self, stage: str) -> None:
        with self.lock:
            self.stage, self._since = stage, time.monotonic()
            self.draw()

    def draw(self) -> None:
        """A stage that cannot say how far it is shows its seconds, so that it is seen to live."""
        with self.lock:
            seconds = int((time.monotonic() - self._since) / _TICK)
            line = self.stage + f" ({seconds} s)" * bool(self.stage and seconds)
            line = line[: shutil.get_terminal_size().columns - 1] if line else ""
            if line != self._shown:
                _write_aside(f"\r{line.ljust(len(self._shown))}" + ("" if line else "\r"))
                self._shown = line


_line = _ProgressLine()


def progress(stage: str, share: float | None = None) -> None:
    """Show what is being done."""
    if sys.stderr.isatty():
        _line.set(f"{stage}..." if share is None else f"{stage}... {share:.0%}")


@contextmanager
def progress_shown() -> Iterator[None]:
    done = Event()

    def tick() -> None:
        while not done.wait(_TICK):
            _line.draw()

    if sys.stderr.isatty():
        Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        clear_progress()


def clear_progress() -> None:
    _line.set("")


@contextmanager
def progress_hidden() -> Iterator[None]:
    """For writing to the terminal while work goes on."""
    with _line.lock:
        stage = _line.stage
        clear_progress()
        yield
        _line.set(stage)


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
    with progress_hidden():
        _write_aside("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) + "\n")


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
