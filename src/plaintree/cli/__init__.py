"""The command line. Each command imports what it needs only when it runs, so it starts at once."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence

import click

from plaintree.cli import terminal
from plaintree.cli.commands import commands
from plaintree.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status. With no arguments, it takes over the process."""
    if arguments is None:
        _prepare_process()
        arguments = sys.argv[1:]
    try:
        with warnings.catch_warnings(), terminal.progress_shown():
            warnings.showwarning = lambda message, *_, **__: terminal.warn(str(message))
            with commands.make_context("plaintree", list(arguments) or ["--help"]) as context:
                commands.invoke(context)
            sys.stdout.flush()
    except click.exceptions.Exit as stop:
        _discard_output()
        return stop.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader has all that it wants.
        _discard_output()
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "plaintree"
        message = error.format_message()
        message += "" if message.endswith((".", "?", "?)")) else "."
        return _refuse(f"{message} See `{command} --help`.")
    except InputError as error:
        return _refuse(terminal.as_options(str(error)))
    except OSError as error:
        if error.filename is None:
            _discard_output()
        place = f"{error.filename}: " if error.filename else ""
        return _refuse(f"{place}{error.strerror or error}.")
    except MemoryError:
        return _refuse("There is not enough memory. Use fewer rows or columns, or a smaller tree.")
    return 0


class _Absent:
    """PyArrow and Numba load these packages if they can, which takes longer than a small job.

    A None in `sys.modules` would not do: PyArrow's compiled import takes it for the module.
    """

    def find_spec(self, name: str, *_: object) -> None:
        if name in ("pandas", "scipy"):
            raise ModuleNotFoundError(f"The command line does without {name}.", name=name)


def _prepare_process() -> None:
    for name in ("stdin", "stdout", "stderr"):
        # A stream was closed, and a file opened later must not take its number.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin at the start.
    sys.meta_path.insert(0, _Absent())
    # Most of a small job is importing, and the collector would search those objects in vain.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Leaving by an exception removes any half-written draft.
    for ending in (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP", "SIGQUIT")):
        if ending and signal.getsignal(ending) != signal.SIG_IGN:  # nohup asks to ignore it.
            signal.signal(ending, lambda number, _: sys.exit(128 + number))


def _refuse(message: str) -> int:
    terminal.tell(f"Error: {message}")
    return BAD_INPUT


def _discard_output() -> None:
    """Python flushes on exit, and would complain again of what cannot be written."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
