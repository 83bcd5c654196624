"""Checking, before any work, that outputs can be written and would replace no input."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from plaintree.errors import InputError


def check_outputs(outputs: Mapping[str, str | None], inputs: Iterable[str]) -> None:
    """`outputs` has each option with its path, or None where it was not given."""
    read = {_identity(path) for path in inputs}
    written: dict[str, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path in ("", "-") or os.path.isdir(path) or path.endswith(("/", os.sep)):
            raise InputError(f"{option} needs the name of a file, and {path!r} is not one.")
        if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device.
            continue
        final = os.path.realpath(path)
        folder = os.path.dirname(final)
        if os.path.exists(final) and _identity(final) in read:
            raise InputError(f"{option} {path} would overwrite an input. Choose another name.")
        if (other := written.setdefault(final, option)) != option:
            raise InputError(f"{other} and {option} both name {path}. Give each its own file.")
        if not os.path.isdir(folder):
            raise InputError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
        if not all(os.access(part, os.W_OK) for part in (folder, final) if os.path.exists(part)):
            raise InputError(f"Cannot write {path}: permission is denied. Choose another place.")


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):  # Reading will say what is wrong with it.
        found = os.fstat(0) if path == "-" else os.stat(path)
        return found.st_dev, found.st_ino
    return None


def table_name(path: str) -> str:
    """Without its folder and its endings. Standard input has none."""
    name = os.path.basename(os.path.normpath(path)) if path != "-" else ""
    return os.path.splitext(re.sub(r"(?i)\.(gz|bz2|xz|zst|zip)$", "", name))[0]
