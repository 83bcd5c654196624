"""A short cut for a large CSV: Arrow parses columns of plain decimals straight to numbers.

It gives what reading them as text would. Wherever it might not, it is not taken.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plaintree.files.numbers import EITHER_MARK, EXACT
from plaintree.files.parts import File

WORTHWHILE_BYTES = 2**23


def decimal_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> set[int]:
    """The columns whose first cells are plain, with a point that can only mark decimals."""
    whole_rows = [row for row in rows if len(row) == len(header)]
    return {
        at
        for at, cells in enumerate(zip(*whole_rows, strict=True))
        # A repeated header must fail to parse, or it would pass for a row.
        if (re.match(r"(?i)(?!(?:nan|inf|infinity)$)[^\W\d]", header[at]) or not any(header))
        and all(re.fullmatch(r"(?:-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)?", cell) for cell in cells)
        and any("." in cell and not re.search(EITHER_MARK, cell) for cell in cells)
    }


def may_hold_codes(file: File, separator: str) -> bool:
    """Whether any cell may start with a leading zero, which parsing would lose."""
    carried = b"\n"
    with file.open() as stream:
        while block := stream.read(2**17):
            data, carried = np.frombuffer(carried + block, np.uint8), (carried + block[-2:])[-2:]
            starts = data[:-2] <= ord(",")  # Line ends, spaces and quotes come before the comma.
            if separator > ",":
                starts |= data[:-2] == ord(separator)
            if (starts & (data[1:-1] == ord("0")) & (data[2:] - np.uint8(ord("0")) < 10)).any():
                return True
    return False


def are_exact(table: pa.Table) -> bool:
    """Whether no number is so large that parsing may have rounded a whole one."""
    numbers = (column for column in table.columns if column.type == pa.float64())
    ends = (end for column in numbers for end in pc.min_max(column).as_py().values())
    return all(abs(end or 0) < EXACT for end in ends)
