"""Handing a matrix of any memory layout to a kernel, so that one compilation serves them all."""

import numpy as np


def flat(matrix: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Read-only cells and two steps: [row, column] is cell row * step + column * other step."""
    size = matrix.itemsize
    if not matrix.flags.aligned or any(step < 0 or step % size for step in matrix.strides):
        matrix = matrix.copy()
    row_step, column_step = (step // size for step in matrix.strides)
    if matrix.flags.forc:
        cells = matrix.ravel("K").view()
        cells.setflags(write=False)
    else:
        span = (matrix.shape[0] - 1) * row_step + (matrix.shape[1] - 1) * column_step + 1
        cells = np.lib.stride_tricks.as_strided(matrix, (span,), (size,), writeable=False)
    return cells, row_step, column_step
