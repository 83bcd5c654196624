"""Numbers that look random but depend only on a row's content, so row order cannot matter."""

import numpy as np

from plaintree.kernel import inline, kernel
from plaintree.table.matrix import flat
from plaintree.threads import Workers

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio.
_CHUNK_CELLS = 2**20


def mix(bits: np.ndarray) -> np.ndarray:
    """Scatter 64 bits, so that near values get unrelated ones."""
    bits = (bits ^ bits >> np.uint64(32)) * _MIXER
    bits = (bits ^ bits >> np.uint64(29)) * _MIXER
    return bits ^ bits >> np.uint64(32)


_mix_one = inline(mix)


def label_bits(labels: np.ndarray) -> np.ndarray:
    """A class's position, or a number's own bits."""
    return labels.view(np.uint64) if labels.dtype == float else labels.astype(np.uint64)


def row_hashes(
    matrix: np.ndarray, labels: np.ndarray | None = None, workers: Workers | None = None
) -> np.ndarray:
    """64 bits for each row, from its cells and any label."""
    hashes = np.zeros(len(matrix), np.uint64) if labels is None else mix(label_bits(labels))
    cells, step = flat(matrix), max(64, _CHUNK_CELLS // matrix.shape[1])
    (workers or Workers(1)).share(
        lambda start, _: _add_cells(*cells, start, matrix.shape[1], hashes[start : start + step]),
        range(0, len(matrix), step),
    )
    return hashes


@kernel
def _add_cells(
    cells: np.ndarray, row_step: int, column_step: int, first: int, width: int, hashes: np.ndarray
) -> None:
    for start in range(0, hashes.size, 256):  # These rows stay in the cache for each column.
        for column in range(width):
            salt = np.uint64(column + 1) * _MIXER
            for row in range(start, min(start + 256, hashes.size)):
                cell = cells[np.uint64((first + row) * row_step + column * column_step)]
                # Adding turns -0.0 into 0.0, and there are many bit patterns of NaN.
                value = np.float64(np.nan if np.isnan(cell) else np.float64(cell) + 0.0)
                hashes[np.uint64(row)] += _mix_one(value.view(np.uint64) + salt)
