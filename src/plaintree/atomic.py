"""Writing a file so that a failure leaves the earlier one intact."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only if the block succeeds."""
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or device cannot be swapped.
        with open(path, "wb") as file:
            yield file
        return
    final = Path(path).resolve()
    draft = final.with_name(f".plaintree-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
