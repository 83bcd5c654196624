"""Sorting each column once, exactly, into the entries that records.py describes.

The top bits of a value and its row share 64 bits, because NumPy sorts plain integers several
times faster than it sorts by a key. The few values that those bits cannot tell apart are then
put into exact order. A long column of few values is sorted by counting them instead.
"""

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.records import FLAG_BITS, MISSING, NEW_VALUE
from plaintree.table.matrix import flat
from plaintree.threads import Workers

_ALL_BITS = np.uint64(2**64 - 1)
_SIGN = np.uint64(2**63)
_ONE = np.uint64(1)
_ROWS_WORTH_COUNTING = 20_000
_FEW_VALUES, _SLOT_BITS = 512, 12  # The table of them is mostly empty, so that few collide.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which hashes well.


def sort_columns(
    matrix: np.ndarray, labels: np.ndarray, entries: np.ndarray, workers: Workers
) -> None:
    """Fill entries[column, :rows], with each row as its own item."""
    n_rows, width = matrix.shape
    cells = flat(matrix)
    row_bits = n_rows.bit_length() + 1
    # Several columns at a time, since reading one fetches its neighbours from memory anyway.
    group = min(width, max(2**16 // n_rows, min(8, -(-width // (2 * workers.size)))))
    buffers = np.empty((workers.size, group + 1, n_rows), np.uint64)

    def sort_group(first: int, worker: int) -> None:
        keys = buffers[worker, : min(group, width - first)]
        dropped = np.zeros(len(keys), np.uint64)
        _pack(*cells, first, labels, row_bits, keys, dropped)
        if n_rows < _ROWS_WORTH_COUNTING:
            keys.sort()
        for at, column in enumerate(range(first, first + len(keys))):
            own = keys[at]
            if n_rows >= _ROWS_WORTH_COUNTING:
                own = _sorted(own, row_bits, buffers[worker, -1], entries[column])
            unsure = _unpack(*cells, column, row_bits, own, dropped[at] > 0, entries[column])
            if unsure:
                _settle(matrix[:, column], entries[column], own[:unsure])

    workers.share(sort_group, range(0, width, group))


def _sorted(keys: np.ndarray, row_bits: int, spare: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The keys in order, in their own array or in `spare`. `slots` is scratch space."""
    values, counts = np.zeros(2**_SLOT_BITS, np.uint64), np.zeros(2**_SLOT_BITS, np.int64)
    if not _count_values(keys, np.uint64(row_bits), values, counts, slots):
        keys.sort()
        return keys
    order = np.flatnonzero(counts)
    order = order[values[order].argsort()]
    counts[order] = counts[order].cumsum() - counts[order]
    _place(keys, slots, counts, spare)
    return spare


@kernel
def _count_values(
    keys: np.ndarray, row_bits: np.uint64, values: np.ndarray, counts: np.ndarray, slots: np.ndarray
) -> bool:
    """Fill a hash table, and note each key's slot in it. Give up if the values are not few."""
    n_values = 0
    for at in range(keys.size):
        value = keys[at] >> row_bits
        slot = value * _SCATTER >> np.uint64(64 - _SLOT_BITS)
        while values[slot] != value and counts[slot]:
            slot = (slot + _ONE) & np.uint64(2**_SLOT_BITS - 1)
        n_values += counts[slot] == 0
        if n_values > _FEW_VALUES:
            return False
        values[slot], counts[slot], slots[at] = value, counts[slot] + 1, slot
    return True


@kernel
def _place(keys: np.ndarray, slots: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for at in range(keys.size):
        out[np.uint64(starts[slots[at]])] = keys[at]
        starts[slots[at]] += 1


def _settle(values: np.ndarray, entries: np.ndarray, places: np.ndarray) -> None:
    unsettled = entries[places] & ~np.uint32(NEW_VALUE)
    exact = values[unsettled >> FLAG_BITS]
    order = exact.argsort()
    exact = exact[order]
    entries[places] = unsettled[order] | np.concatenate([[True], exact[1:] != exact[:-1]])


@kernel
def _pack(
    cells: np.ndarray,
    row_step: int,
    column_step: int,
    first: int,
    labels: np.ndarray,
    row_bits: int,
    keys: np.ndarray,
    dropped: np.ndarray,
) -> None:
    """Keys that sort as the values do. `dropped` gathers the bits that did not fit, per column."""
    low_bits = (_ONE << np.uint64(row_bits)) - _ONE
    for start in range(0, labels.size, 256):  # These rows stay in the cache for each column.
        for at in range(keys.shape[0]):
            column_keys, lost = keys[at], np.uint64(0)
            for row in range(start, min(start + 256, labels.size)):
                cell = np.uint64(row * row_step + (first + at) * column_step)
                value = np.float64(np.float64(cells[cell]) + 0.0)  # Adding makes -0.0 into 0.0.
                bits = value.view(np.uint64)
                lost |= bits & low_bits
                key = ~bits if bits & _SIGN else bits | _SIGN
                key = _ALL_BITS if np.isnan(value) else key
                row_and_class = np.uint64(2 * row + (labels[np.uint64(row)] & 1))
                column_keys[np.uint64(row)] = key & ~low_bits | row_and_class
            dropped[at] |= lost


@kernel
def _unpack(
    cells: np.ndarray,
    row_step: int,
    column_step: int,
    column: int,
    row_bits: int,
    keys: np.ndarray,
    inexact: bool,
    entries: np.ndarray,
) -> int:
    """Turn sorted keys into entries. Leave in `keys` the places of runs that mix values."""
    low_bits = (_ONE << np.uint64(row_bits)) - _ONE
    for place in range(keys.size):
        key = keys[place]
        entry = (key & low_bits) >> _ONE << np.uint64(FLAG_BITS) | (key & _ONE) << _ONE
        entry |= np.uint64(MISSING if key | low_bits == _ALL_BITS else 0)
        starts_run = place == 0 or key ^ keys[np.uint64(max(place - 1, 0))] > low_bits
        entries[place] = entry | np.uint64(starts_run)
    unsure, place = 0, 1 if inexact else keys.size
    while place < keys.size:
        if entries[np.uint64(place)] & (NEW_VALUE | MISSING):
            place += 1
            continue
        start, mixed = place - 1, False
        value = cells[np.int64(entries[start] >> FLAG_BITS) * row_step + column * column_step]
        while place < keys.size and not entries[place] & NEW_VALUE:
            row = np.int64(entries[place] >> FLAG_BITS)
            mixed |= cells[row * row_step + column * column_step] != value
            place += 1
        for unsettled in range(start, place if mixed else start):
            keys[unsure] = unsettled
            unsure += 1
    return unsure
