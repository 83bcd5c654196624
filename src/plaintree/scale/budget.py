"""How a limit on memory is shared out."""

import math
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from plaintree.errors import InputError
from plaintree.files.sizing import estimate_size
from plaintree.files.sources import Location

Size = str | int | None  # Such as "2GB", or bytes.

_FIXED = 400 * 10**6  # The interpreter, the libraries, Numba's compiler and the file reader.
_LEAST = 500 * 10**6
_MOST_THREADS = 16  # With more threads, a pass would only wait for memory or the disk.


@dataclass(frozen=True)
class Budget:
    """Bytes for data, beyond what a process needs before it holds any."""

    working: int
    collected: float = math.inf  # Bytes of rows that may be brought to one place.
    workers: int = 1  # Processes that each have this budget, and finish nodes side by side.

    @classmethod
    def of(cls, memory: Size, processes: int = 1) -> "Budget":
        """From a limit on the whole process; by default, its share of half the machine's memory."""
        share = max(_machine_memory() // (2 * processes), _LEAST)
        size = share if memory is None else parse_size(memory)
        if size < _LEAST:
            raise InputError(
                f"A memory limit of {memory!r} is too small: the libraries alone take up to "
                f"{_FIXED // 10**6}MB. Give at least {_LEAST // 10**6}MB."
            )
        return cls(size - _FIXED)

    @property
    def block(self) -> int:
        """Bytes in a block, which should stay in the processor's cache while it is worked on."""
        return min(self.working // 32, 2**23)

    @property
    def summary(self) -> int:
        """Bytes in the result of a pass. Several are held at once, to be merged."""
        return min(self.largest_summary, 2**24)

    @property
    def largest_summary(self) -> int:
        """What one node's counts may take, where categories leave no choice."""
        return self.working // (2 * _MOST_THREADS)

    @property
    def model(self) -> int:
        """Bytes in the tree, or in its categories. Assembling either makes copies."""
        return max(self.working // 6, 2**22)

    @property
    def counts(self) -> int:
        """How many counts (nodes or rows, times classes) may be held, with their copies."""
        return max(self.working // 64, 2**20)

    def threads(self, wanted: int) -> int:
        """How many can each hold a block and a summary, with their temporary copies."""
        return max(1, min(wanted, _MOST_THREADS, self.working // (6 * (self.block + self.summary))))

    def rows(self, width: int, n_classes: int, depth: int | None) -> int:
        """How many rows the in-memory grower can take, with so many levels to go."""
        per_row = 22 * width + 80  # The values, their sorted entries, and keys while sorting.
        per_node = 8 * width + 24 * n_classes + 300
        room = self.working * 4 // 5
        with_every_node = room // (per_row + per_node // 2)
        if depth is None or depth > 30:
            return max(with_every_node, 1)
        return max(with_every_node, (room - per_node * 2 ** (depth + 1)) // per_row, 1)


def fits_in_memory(path: Location, budget: Budget) -> bool:
    """Whether to read a source whole. A pipe or a workbook cannot be read any other way."""
    size = estimate_size(path)
    fits = 4 * size.bytes + 300 * size.rows <= budget.working
    if not fits and not size.streams:
        warnings.warn(
            "This format is read whole, which may take more than the memory limit. "
            "CSV and Parquet files are streamed.",
            stacklevel=4,
        )
    return fits or not size.streams


def parse_size(size: str | int) -> int:
    """Bytes. A GB is a thousand MB, and a GiB is 1,024 MiB."""
    found = re.fullmatch(r"(\d+\.?\d*) *(?:([kmgt])(i)?)?b?", str(size).strip().lower())
    if not found:
        raise InputError(f"memory must be a size such as 600MB or 2GB, not {size!r}.")
    number, prefix, binary = found.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))


def _machine_memory() -> int:
    """A container's limit counts, where there is one."""
    limits = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits)
